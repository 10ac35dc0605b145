# 8-bit integer weights and activations, for GPUs that cannot compute in FP8, such as the A100 and the MI250.
mode: int8
