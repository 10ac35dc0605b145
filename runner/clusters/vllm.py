"""How `vllm serve` is started, in a pod and on a workstation alike."""

from runner.clusters.service import Service

_STREAMER_BYTES = 4 * 2**30


def placement_flags(service: Service, host: str, port: int, memory_share: float | None) -> list[str]:
    """With no `memory_share`, vLLM sizes its cache itself."""
    return [
        f"--host={host}",
        f"--port={port}",
        f"--tensor-parallel-size={max(1, service.gpus)}",
        *([f"--gpu-memory-utilization={memory_share}"] if memory_share else []),
        *(["--load-format=runai_streamer"] if service.artifact.is_s3 else []),
    ]


def operating_flags(service: Service, drain_seconds: int) -> list[str]:
    """Without the first, vLLM aborts its open requests when it is told to stop."""
    return [
        *([f"--shutdown-timeout={drain_seconds}"] if drain_seconds else []),
        *(["--language-model-only"] if service.has_vision_tower else []),
    ]


def operating_environment(service: Service, vendor: str | None) -> dict[str, str]:
    environment = {}
    # Each rank would otherwise buffer up to 40 GB. It has to hold a whole tensor, so that size has to be known.
    if service.artifact.is_s3 and service.largest_tensor_bytes:
        environment["RUNAI_STREAMER_MEMORY_LIMIT"] = str(max(_STREAMER_BYTES, service.largest_tensor_bytes + 2**20))
    if vendor == "amd":  # AMD's own kernels, which vLLM uses on the GPUs that have them
        environment["VLLM_ROCM_USE_AITER"] = "1"
    return environment
