"""How `vllm serve` is started and gets its agent, in a pod and on a workstation alike."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import runner.agent
from runner.agent.key_check import KEY_FILE
from runner.agent.settings import Settings
from runner.clusters.engine_folder import EngineFolder
from runner.clusters.service import Service

_STREAMER_BYTES = 4 * 2**30
PACKAGE = "modelyard_agent"
KEY_CHECK_FLAG = f"--middleware={PACKAGE}.key_check.KeyCheck"
"""It goes after every other middleware, since the last one sees a request first."""
CPU_FLAGS = ("--enforce-eager", "--no-enable-chunked-prefill")
"""Compiling takes a CPU minutes. Its engine dies if it reads a seeded input in parts, and all of ours have a seed."""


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
        *(["--enable-prompt-tokens-details"] if service.task == "generate" and not service.has_an_earlier_pod else []),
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


@cache
def agent_files() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in sorted(Path(runner.agent.__file__).parent.glob("*.py"))}


def sharing_environment(service: Service, adapters: str) -> dict[str, str]:
    """`adapters` is the folder for their files."""
    if service.store is None:
        return {}
    capacity, per_batch = (service.slots.capacity, service.slots.per_batch) if service.slots else (0, 0)
    settings = Settings(service.loaded_as, service.store, capacity, per_batch, adapters)
    return settings.environment() | {
        "VLLM_ALLOW_RUNTIME_LORA_UPDATING" if service.slots else "VLLM_SERVER_DEV_MODE": "1"
    }


def python_path(code: str, others: Mapping[str, str]) -> dict[str, str]:
    """`code` is the folder that holds the package, and `others` are the variables that the engine would have had."""
    return {"PYTHONPATH": os.pathsep.join(filter(None, [code, others.get("PYTHONPATH")]))}


def with_an_agent(service: Service, folder: EngineFolder, environment: Mapping[str, str]) -> dict[str, str]:
    """Writes the agent and a new key into the folder of an engine on this machine. Returns its whole environment."""
    code = folder.path / "agent"
    (code / PACKAGE).mkdir(parents=True, exist_ok=True)
    for name, text in agent_files().items():
        (code / PACKAGE / name).write_text(text, "utf-8")
    return {
        **environment,
        **python_path(str(code), environment),
        **sharing_environment(service, str(folder.path / "adapters")),
        KEY_FILE: str(folder.new_key()),
    }
