"""Finds this machine's GPUs, through their vendors' own tools."""

import csv
import json
import math
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from runner.errors import InputError, ModelyardError, first_line

_COMPUTE_CAPABILITIES = {
    **dict.fromkeys(("fp8", "fp8_block", "w4a16", "nvfp4a16"), (7.5, math.inf)),
    "int8": (7.5, 10),
    "mxfp4": (8, math.inf),
}
"""vLLM has kernels for each format on NVIDIA's GPUs from the first of these, and below the second."""
_AMD_ARCHITECTURES = {
    **dict.fromkeys(("fp8", "fp8_block"), ("gfx94", "gfx95", "gfx12")),
    **dict.fromkeys(("w4a16", "int8"), ("gfx",)),
    "mxfp4": ("gfx95",),
}


@dataclass(frozen=True)
class FoundGpu:
    id: str
    """What the variable of visible devices calls it."""
    vendor: Literal["nvidia", "amd"]
    name: str
    memory_gib: float
    used_gib: float
    formats: tuple[str, ...]


def find_gpus(environment: Mapping[str, str] = os.environ) -> list[FoundGpu]:
    """Returns those that this process may use. A machine that has both vendors' uses NVIDIA's."""
    chosen = environment.get("CUDA_VISIBLE_DEVICES")
    if chosen == "":
        return []
    if nvidia := _nvidia():
        return _visible(nvidia, chosen)
    return _visible(_amd(), environment.get("HIP_VISIBLE_DEVICES") or chosen)


def visibility_variables(gpus: list[FoundGpu]) -> dict[str, str]:
    """Returns what lets an engine see only these. On AMD, vLLM insists that the two variables agree."""
    ids = ",".join(gpu.id for gpu in gpus)
    return {"CUDA_VISIBLE_DEVICES": ids} | ({"HIP_VISIBLE_DEVICES": ids} if gpus and gpus[0].vendor == "amd" else {})


def _visible(gpus: list[FoundGpu], chosen: str | None) -> list[FoundGpu]:
    if chosen is None or not gpus:
        return gpus
    words = [word.strip() for word in chosen.split(",")]
    uuids = tuple(word for word in words if word.startswith("GPU-"))  # CUDA also takes the start of one
    visible = [gpu for index, gpu in enumerate(gpus) if str(index) in words or gpu.id.startswith(uuids)]
    if not visible:
        raise InputError(
            f"The visible devices are {chosen!r}, which names none of this machine's {len(gpus)} GPUs.",
            'Number them from 0 in CUDA_VISIBLE_DEVICES, or set it to "" to run on the CPU.',
        )
    return visible


def _nvidia() -> list[FoundGpu]:
    """They go by UUID, since CUDA numbers GPUs of different kinds in another order than this tool."""
    query = "--query-gpu=uuid,name,memory.total,memory.used,compute_cap"
    text = _output("nvidia-smi", query, "--format=csv,noheader,nounits")
    try:
        return [
            FoundGpu(
                uuid,
                "nvidia",
                name,
                float(total) / 1024,
                float(used) / 1024,
                tuple(kind for kind, (low, high) in _COMPUTE_CAPABILITIES.items() if low <= float(capability) < high),
            )
            for uuid, name, total, used, capability in csv.reader(text.splitlines(), skipinitialspace=True)
        ]
    except ValueError:
        raise _unreadable("nvidia-smi", text) from None


def _amd() -> list[FoundGpu]:
    """HIP numbers them in the order of their nodes, which need not be that of this tool's cards."""
    text = _output("rocm-smi", "--showproductname", "--showmeminfo", "vram", "--json")
    try:
        cards = [
            {key.lower(): value for key, value in card.items()}
            for name, card in json.loads(text or "{}").items()
            if name.startswith("card")
        ]
        return [
            FoundGpu(
                str(index),
                "amd",
                card["card series"],
                int(card["vram total memory (b)"]) / 2**30,
                int(card["vram total used memory (b)"]) / 2**30,
                tuple(kind for kind, able in _AMD_ARCHITECTURES.items() if card["gfx version"].startswith(able)),
            )
            for index, card in enumerate(sorted(cards, key=lambda card: int(card["node id"])))
        ]
    except (ValueError, KeyError, AttributeError):
        raise _unreadable("rocm-smi", text) from None


def _output(program: str, *arguments: str) -> str:
    """A tool that is there and fails is an error, or a broken driver would quietly mean the CPU."""
    if not shutil.which(program):
        return ""
    try:
        ended = subprocess.run([program, *arguments], capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise _unreadable(program, first_line(error)) from None
    if ended.returncode:
        raise _unreadable(program, ended.stdout + ended.stderr)
    return ended.stdout.strip()


def _unreadable(program: str, said: str) -> ModelyardError:
    return ModelyardError(
        f"{program} does not list this machine's GPUs. It says: {' '.join(said.split())[:300]}",
        'Check the driver. To run on the CPU instead, set CUDA_VISIBLE_DEVICES="".',
    )
