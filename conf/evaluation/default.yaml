# The Evaluator stage: loss on reference replies, flaws in the model's own replies, and a comparison with a baseline.
kind: default
conversations: null      # your held-out data: a file, a folder or a data set on the Hub; null: a small built-in set
ignore_fields: []        # fields of its rows that do not say which answer is good
max_conversations: 200   # a seeded sample of a larger file is used
part: all                # search: two thirds of them, as a search's trials use; held_out: the other third
replies: null            # how many of them the model replies to; null: all
output_tokens: null      # a reply is stopped there; null: generation.max_output_tokens, or else 128
baseline: null           # a submission's id, or an alias, to compare with
judge: reward            # reward: the submission's reward model; or an OpenAI-compatible URL; null: none
judge_model: null        # with a URL; null: the first that the server lists
control_length: true     # false: count the judge's verdicts as they are, although judges favour long replies
tasks: []                # lm-evaluation-harness task files; they need `pip install modelyard[tasks]`
task_limit: null         # the most examples of each task; null: all
# A model past any of these fails; null turns one off.
max_bits_per_byte: 1.5   # on built-in English text; a sound model needs about 1 or less
max_ratio_to_base: 1.75  # of an adapter's bits per byte, to those of a submission of its base
min_win_rate: null       # against the baseline, where 0.5 is a draw; it fails if its whole interval is lower
max_loss_increase: null  # over the baseline, in nats for each token
dialogue:                # whole conversations, with the model's own replies in the history
  turns: 6               # replies in each; 1: none are played, for a model that is meant to give one answer
  conversations: 4
  user: recorded         # the user's turns of evaluation.conversations, or built-in ones; or a submission's id, or a URL
  user_model: null       # with a URL; null: the first that the server lists
  # A model fails if a larger share of its replies than this has the fault; null turns one off.
  max_repeats: 0.75
  max_refusals: 0.4
  max_flaws: 0.6         # it speaks for the user, is empty, loops or leaks markers
