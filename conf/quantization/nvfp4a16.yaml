# 4-bit float weights, in groups of 16, for NVIDIA's GPUs. The activations keep 16 bits.
mode: nvfp4a16
