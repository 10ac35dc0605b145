# @package _global_
# A 135M model with short conversations and replies, so that a slow CPU is done in minutes.
defaults:
  - override /reward: relevance
  - override /safety: default
model:
  repo: HuggingFaceTB/SmolLM2-135M-Instruct
generation:
  temperature: 0.7
  max_input_tokens: 128
  best_of: 4
  max_output_tokens: 24
evaluation:
  replies: 2
  dialogue: {turns: 5, conversations: 2}
safety:
  conversations: 8
