# @package _global_
# A site can add its own types, and give any a price: cluster.gpu_types.H100.cost_per_hour.
#   memory_gib  the memory that a process sees
#   formats     those that vLLM runs on it
#   products    the values of nvidia.com/gpu.product or amd.com/gpu.product-name on its nodes
cluster:
  gpu_types:
    L4:
      vendor: nvidia
      memory_gib: 22
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-L4]
      cost_per_hour: null
    L40S:
      vendor: nvidia
      memory_gib: 44
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-L40S]
      cost_per_hour: null
    A100-40GB:  # FP8 for weights only
      vendor: nvidia
      memory_gib: 39
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-A100-SXM4-40GB, NVIDIA-A100-PCIE-40GB]
      cost_per_hour: null
    A100:  # FP8 for weights only
      vendor: nvidia
      memory_gib: 79
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-A100-SXM4-80GB, NVIDIA-A100-80GB-PCIe]
      cost_per_hour: null
    H100:
      vendor: nvidia
      memory_gib: 79
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-H100-80GB-HBM3, NVIDIA-H100-PCIe, NVIDIA-H100-NVL]
      cost_per_hour: null
    H200:
      vendor: nvidia
      memory_gib: 139
      formats: [fp8, fp8_block, int8, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-H200, NVIDIA-H200-NVL]
      cost_per_hour: null
    B200:  # vLLM's usual kernel for int8 does not run on Blackwell
      vendor: nvidia
      memory_gib: 178
      formats: [fp8, fp8_block, w4a16, mxfp4, nvfp4a16]
      products: [NVIDIA-B200]
      cost_per_hour: null
    MI250:  # each of its two dies is one GPU
      vendor: amd
      memory_gib: 63
      formats: [int8, w4a16]
      products: []
      cost_per_hour: null
    MI300X:
      vendor: amd
      memory_gib: 191
      formats: [fp8, fp8_block, int8, w4a16]
      products: [AMD_Instinct_MI300X_OAM, AMD_Instinct_MI300X_VF]
      cost_per_hour: null
    MI325X:
      vendor: amd
      memory_gib: 255
      formats: [fp8, fp8_block, int8, w4a16]
      products: [AMD_Instinct_MI325_OAM]
      cost_per_hour: null
    MI355X:  # mxfp4 only for a dense model, and for gpt-oss
      vendor: amd
      memory_gib: 287
      formats: [fp8, fp8_block, int8, w4a16, mxfp4]
      products: []
      cost_per_hour: null
