# 4-bit float weights, in groups of 32. On Blackwell the activations get 4 bits too. It is gpt-oss's own format.
mode: mxfp4
