# A sweep whose variants Optuna's Tree-structured Parzen Estimator proposes, from the evaluation's results so far.
kind: tpe
trials: 20           # a higher number carries the same search on
objective: win_rate  # against evaluation.baseline, or else against the submission as it is;
                     # or loss, dialogue_win_rate, dialogue_faults or repetition
keep: 3              # so many of the best stay deployed
seed: 0
