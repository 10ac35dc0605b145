"""The names that trainers give to tensors, and the names that a model knows them by."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from runner.checkpoint.tensors import StoredTensor
from runner.errors import InputError

Shards = Mapping[str, tuple[StoredTensor, ...]]
_WRAPPER = re.compile(
    r"(?<![^.])(?:_orig_mod"  # torch.compile
    r"|_fsdp_wrapped_module|_checkpoint_wrapped_module"  # FSDP, and activation checkpointing
    r"|_forward_module)\."  # Lightning
)
_OUTER_WRAPPER = re.compile(r"^(?:module\.|base_model\.model\.)+")  # DDP and DeepSpeed, and PEFT


def unwrapped(name: str) -> str:
    """Drops what the wrappers around a model add to its tensors' names."""
    return _OUTER_WRAPPER.sub("", _WRAPPER.sub("", name))


def unnested(name: str) -> str:
    """Checkpoints and modules nest a multimodal model's parts differently."""
    return re.sub(r"^(model\.|language_model\.|transformer\.)+", "", name)


def renamed(shards: Shards, new_names: Mapping[str, str]) -> Shards:
    return {
        file: tuple(
            replace(tensor, name=new_names[tensor.name]) if tensor.name in new_names else tensor for tensor in shard
        )
        for file, shard in shards.items()
    }


def by_name(tensors: Iterable[StoredTensor], repo: str) -> dict[str, StoredTensor]:
    """Refuses two tensors of one name, since loaders differ in which of them they take."""
    named: dict[str, StoredTensor] = {}
    for tensor in tensors:
        if (first := named.setdefault(tensor.name, tensor)) is not tensor:
            files = " and ".join(dict.fromkeys([first.file, tensor.file]))
            raise InputError(f"{repo} holds {tensor.name} twice, in {files}.", "Save it again, into an empty folder.")
    return named
