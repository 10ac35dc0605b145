"""The GPUs, the command and the environment of one `vllm serve` on this machine."""

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.clusters.cluster import NoRoom
from runner.clusters.engine_folder import EngineFolder
from runner.clusters.service import Service
from runner.clusters.vllm import CPU_FLAGS, KEY_CHECK_FLAG, operating_environment, operating_flags, placement_flags
from runner.clusters.workstation.discovery import FoundGpu, visibility_variables
from runner.config.cluster import VISIBILITY_VARIABLES, WorkstationCluster, WorkstationGpus
from runner.errors import ModelyardError

_CONTEXT_GIB = 0.5
"""Each process takes about this much of a GPU besides what vLLM counts."""
_NOT_FOR_AN_ENGINE = re.compile(
    r"HF_TOKEN|HUGGING_FACE_HUB_TOKEN|VLLM_API_KEY|MODELYARD_EXTERNAL_\w+|MODELYARD_\w*(TOKEN|KEY|URL)"
    r"|PROMETHEUS_MULTIPROC_DIR"  # a gateway's worker has it, and vLLM would keep its own counts there
)
_REMEMBERED = ("PATH", *VISIBILITY_VARIABLES)
_ON_LOOPBACK = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
_ON_A_CPU = {"VLLM_CPU_KVCACHE_SPACE": "2", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
"""Left to itself, each engine takes most of the machine's memory, and pins its threads to the same cores."""


@dataclass(frozen=True)
class Holder:
    """An engine that is running."""

    service: str
    gpu_ids: Sequence[str]
    shares: bool


def choose_gpus(
    service: Service, settings: WorkstationGpus, gpus: Sequence[FoundGpu], holders: Sequence[Holder]
) -> list[FoundGpu]:
    """Returns none for a service that was planned on the CPU."""
    if not service.gpu_types:
        return []
    shares = service.gpus == 0
    taken = {gpu_id for holder in holders if holder.shares == shares for gpu_id in holder.gpu_ids}
    free = [gpu for gpu in gpus if gpu.id not in taken and _has_the_memory(service, settings, gpu)]
    for name in service.gpu_types:
        alike = [gpu for gpu in free if gpu.name == name]
        if len(alike) >= max(1, service.gpus):
            return alike[: max(1, service.gpus)]
    uses = [f"{gpu.name} has {gpu.used_gib:.1f} of {gpu.memory_gib:.0f} GiB in use{_by(gpu, holders)}" for gpu in gpus]
    wanted = f"{settings.reward_gib:g} GiB of a GPU" if shares else f"{service.gpus} x {' or '.join(service.gpu_types)}"
    raise NoRoom(
        f"{service.name} needs {wanted}, which is not free: {'; '.join(uses) or 'no GPU is to be seen'}.",
        "Tear a submission down, end the other program, or lower cluster.gpu.memory_utilization. "
        "A sweep takes turns if you set batch.max_gpus.",
    )


def memory_share(service: Service, settings: WorkstationGpus, gpu: FoundGpu) -> float:
    if service.gpus:
        return settings.share_for_a_model(gpu.memory_gib)
    return round((settings.reward_gib - _CONTEXT_GIB) / gpu.memory_gib, 3)


def _has_the_memory(service: Service, settings: WorkstationGpus, gpu: FoundGpu) -> bool:
    """A training run or a desktop may be using it."""
    return gpu.used_gib + memory_share(service, settings, gpu) * gpu.memory_gib <= gpu.memory_gib


def _by(gpu: FoundGpu, holders: Sequence[Holder]) -> str:
    names = [holder.service for holder in holders if gpu.id in holder.gpu_ids]
    return f", by {' and '.join(names)}" if names else ""


def owners_shell(folder: EngineFolder) -> dict[str, str]:
    """Returns where to look for vLLM, and which GPUs may be used. A manager's shell may not say, so it is kept."""
    path = folder.path / "shell.json"
    present = {name: os.environ[name] for name in _REMEMBERED if name in os.environ}
    if not path.exists():
        path.write_text(json.dumps(present))
    first: dict[str, str] = json.loads(path.read_text())
    chooser = present if present.keys() & set(VISIBILITY_VARIABLES) else first  # one variable counts within another
    return chooser | {"PATH": os.pathsep.join(shell["PATH"] for shell in (first, present) if "PATH" in shell)}


def find_program(settings: WorkstationCluster, path: str | None = None) -> Path:
    name = settings.engine.command[0]
    found = shutil.which(Path(name).expanduser(), path=path)
    if found is None:
        raise ModelyardError(
            f"cluster=workstation runs vLLM, and there is no program {name}.",
            "Install it in an environment of its own: `python3 -m venv ~/vllm && ~/vllm/bin/pip install vllm`, or for "
            "AMD or a CPU as docs.vllm.ai says. Then put it on PATH, or set "
            "cluster.engine.command=[~/vllm/bin/vllm,serve]. cluster=local needs no vLLM.",
        )
    return Path(found).absolute()


def arguments(service: Service, settings: WorkstationCluster, gpus: list[FoundGpu], port: int) -> list[str]:
    """Returns all that follows the program's name."""
    share = memory_share(service, settings.gpu, gpus[0]) if gpus else None
    return [
        *settings.engine.command[1:],
        *service.engine_arguments(),
        *placement_flags(service, "127.0.0.1", port, share),
        *operating_flags(service, settings.engine.drain_seconds),
        *([] if service.gpus else CPU_FLAGS),
        *settings.engine.args,
        KEY_CHECK_FLAG,
    ]


def environment(service: Service, settings: WorkstationCluster, gpus: list[FoundGpu], program: Path) -> dict[str, str]:
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in VISIBILITY_VARIABLES and not _NOT_FOR_AN_ENGINE.fullmatch(name)
    }
    defaults = {"VLLM_NO_USAGE_STATS": "1"} | operating_environment(service, gpus[0].vendor if gpus else None)
    defaults |= {} if gpus else _ON_A_CPU
    tools = {"PATH": f"{program.parent}{os.pathsep}{os.environ.get('PATH', '')}"}  # it runs ninja from there
    ours = _ON_LOOPBACK | tools | service.artifact.environment()
    return defaults | inherited | ours | settings.engine.env | visibility_variables(gpus)
