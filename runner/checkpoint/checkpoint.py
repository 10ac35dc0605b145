"""Finds the files of a source that make up the model, and reads their headers."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from runner.checkpoint.adapter import ADAPTER_CONFIG, ADAPTER_WEIGHTS, Adapter, Change
from runner.checkpoint.facts import quantized_as
from runner.checkpoint.runs import refuse_a_run
from runner.checkpoint.source import FolderSource, Source, confirm_unchanged, folder_above, read_whole
from runner.checkpoint.tensors import StoredTensor, encode_header, read_header
from runner.checkpoint.ties import Located
from runner.errors import InputError

CONFIG = "config.json"
INDEX = "model.safetensors.index.json"
SINGLE_SHARD = "model.safetensors"
_OF_A_TOKENIZER = ("tokenizer", "chat_template")
_COMPANIONS = (
    "tokenizer*.json",
    "tokenizer.model*",
    "*.model",
    "*.tiktoken",
    "tekken.json",
    "vocab.*",
    "merges.txt",
    "added_tokens.json",
    "special_tokens_map.json",
    "chat_template.*",
    "generation_config.json",
    "*processor_config.json",
    "*quant*_config.json",
    "LICENSE*",
    "NOTICE*",
)


@dataclass(frozen=True)
class Checkpoint:
    source: Source
    """This is the model or adapter that the user named."""
    weights: Source
    """The config and the shards come from here. It is the source itself, or an adapter's base."""
    config: Mapping[str, Any]
    shards: Mapping[str, tuple[StoredTensor, ...]]
    companions: Mapping[str, Source]
    """These files, such as the tokenizer's, are copied byte for byte."""
    changes: Mapping[str, Change] = field(default_factory=dict)
    """An adapter makes these changes to its base, by the name of the base's tensor."""
    dropped: frozenset[str] = frozenset()
    """These tensors of the shards are left out."""
    added: Mapping[str, tuple[Located, str]] = field(default_factory=dict)
    """An adapter has resized these tensors or made them new. Each has its values, and the type to store it in."""
    merged_by_peft: Adapter | None = None
    """This adapter cannot be streamed. The tensors are its base's until the uploader has merged it."""
    renamed: bool = False
    """Whether some tensors in `shards` have other names than they have in their files."""
    reconfigured: bool = False
    """Whether `config` differs from its file."""
    corrections: tuple[str, ...] = ()
    """These name what release 0.1 got wrong about such a source. They keep its artifacts from being reused."""
    notes: tuple[str, ...] = ()
    needs_full_install: bool = False
    """Whether reading it takes transformers or PEFT."""

    @classmethod
    def read(cls, source: Source, trust_remote_code: bool = False) -> "Checkpoint":
        """Reads the files as they are. `read_trained` also applies an adapter, and corrects what needs it."""
        names = _shard_names(source)
        config = read_config(source)
        with ThreadPoolExecutor(16) as pool:
            shards = dict(zip(names, pool.map(lambda name: read_header(source, name), names), strict=True))
        return cls(source, source, config, shards, companion_files(source, trust_remote_code))

    @property
    def tensors(self) -> Iterator[StoredTensor]:
        """Yields the tensors that the model has."""
        yield from (tensor for shard in self.shards.values() for tensor in shard if tensor.name not in self.dropped)
        for name, (values, dtype) in self.added.items():
            yield replace(values.tensor, name=name, dtype=dtype)

    @cached_property
    def used_files(self) -> dict[str, Source]:
        used = {**dict.fromkeys((CONFIG, *self.shards), self.weights), **self.companions}
        if self.weights is not self.source:
            used |= dict.fromkeys((ADAPTER_CONFIG, ADAPTER_WEIGHTS), self.source)
        return used

    @cached_property
    def digest(self) -> str:
        """Identifies the files that are used, by their content. A README commit leaves it alone."""
        hashes: dict[str, str] = {}
        for source in self.sources:
            if isinstance(source, FolderSource):
                names = [name for name, holder in self.used_files.items() if holder is source and name in source.files]
                hashes |= source.hashes(names)
        return self._digest(hashes)

    @cached_property
    def former_digest(self) -> str:
        """Release 0.1 knew a folder's files by their sizes and times. For other sources this is the digest."""
        return self._digest({})

    def _digest(self, hashes: Mapping[str, str]) -> str:
        digest = hashlib.sha256()
        for name, source in self.used_files.items():
            file = source.files.get(name)
            digest.update(json.dumps([name, file and file.size, file and hashes.get(name, file.version)]).encode())
            digest.update(encode_header(self.shards.get(name, ())))
        digest.update("".join(self.corrections).encode())
        return digest.hexdigest()

    def confirm_unchanged(self) -> None:
        """Raises SourceChanged if a file that matters has been written, added or removed since it was listed."""
        deciding = {*self.used_files, INDEX, SINGLE_SHARD, ADAPTER_CONFIG, ADAPTER_WEIGHTS}
        for source in self.sources:
            confirm_unchanged(source, lambda name: name in deciding or _is_a_companion(name, _COMPANIONS))

    @property
    def sources(self) -> tuple[Source, ...]:
        return tuple({id(each): each for each in (self.weights, self.source, *self.companions.values())}.values())

    def noting(self, note: str) -> "Checkpoint":
        return replace(self, notes=(*self.notes, note))

    def companion_hashes(self, besides: tuple[str, ...]) -> dict[str, str]:
        """Returns the SHA-256 of each companion whose name starts with none of `besides`."""
        return {name: sha256 for name, sha256 in self._companion_hashes.items() if not name.startswith(besides)}

    @cached_property
    def _companion_hashes(self) -> dict[str, str]:
        return {name: hashlib.sha256(self.companion(name) or b"").hexdigest() for name in self.companions}

    def companion(self, name: str) -> bytes | None:
        return read_whole(self.companions[name], name) if name in self.companions else None


def require_an_unquantized_base(adapter: Source, base: Source, config: Mapping[str, Any]) -> None:
    if quantized_as(config):
        original = re.sub(r"(?i)(-unsloth)?-bnb-[48]bit$", "", base.repo)
        guess = f", which is probably {original}" if original != base.repo else ""
        raise InputError(
            f"{base.repo}, the base of {adapter.repo}, is quantized.",
            f"Set model.base_repo to the unquantized model{guess}.",
        )


def companion_files(source: Source, trust_remote_code: bool) -> dict[str, Source]:
    patterns = (*_COMPANIONS, "*.py") if trust_remote_code else _COMPANIONS
    return {
        name: source
        for name in sorted(source.files)
        if _is_a_companion(name, patterns) and (trust_remote_code or not name.endswith(".py"))
    }


def _is_a_companion(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns) and not name.startswith(".")


def adapters_companions(source: Source) -> dict[str, Source]:
    """PEFT saves an adapter that has a name in a subfolder, and a trainer puts the tokenizer in the folder above."""
    own = companion_files(source, False)
    if any(name.startswith(_OF_A_TOKENIZER) for name in own) or (above := folder_above(source)) is None:
        return own
    theirs = {} if has_whole_weights(above) else companion_files(above, False)
    is_a_trainers = any(name.startswith(_OF_A_TOKENIZER) for name in theirs)
    return theirs | own if is_a_trainers else own


def has_whole_weights(source: Source) -> bool:
    return SINGLE_SHARD in source.files or INDEX in source.files


def has_an_adapter_beside_whole_weights(source: Source) -> bool:
    has_an_adapter = ADAPTER_CONFIG in source.files and not {ADAPTER_WEIGHTS, "adapter_model.bin"}.isdisjoint(
        source.files
    )
    return has_an_adapter and has_whole_weights(source)


def named_base(source: Source) -> tuple[str, str | None] | None:
    """Returns the repo and revision that an adapter says it was trained on, or None for a whole model."""
    if ADAPTER_CONFIG not in source.files or has_whole_weights(source):
        return None
    settings = read_json(source, ADAPTER_CONFIG)
    if "adapters.safetensors" in source.files or "lora_parameters" in settings:
        raise InputError(
            f"{source.repo} is an adapter in MLX's layout, which Modelyard does not read.",
            "Fuse it with `mlx_lm.fuse --model BASE --adapter-path ADAPTER --save-path FUSED`, and submit that folder. "
            "If its base is quantized, add --dequantize.",
        )
    return str(settings.get("base_model_name_or_path") or ""), settings.get("revision") or None


def read_config(source: Source) -> dict[str, Any]:
    if CONFIG not in source.files:
        raise InputError(f"{source.repo} has no {CONFIG}.", "Name a model that was saved with `save_pretrained`.")
    config = read_json(source, CONFIG)
    if not isinstance(config.get("model_type"), str):
        raise InputError(f"{source.repo}/{CONFIG} has no model_type.", "Save the model with transformers.")
    return config


def read_json(source: Source, name: str) -> dict[str, Any]:
    try:
        value = json.loads(read_whole(source, name))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.repo}/{name} is not valid JSON: {error}.", "Mend or restore it.") from None
    if not isinstance(value, dict):
        raise InputError(f"{source.repo}/{name} is not a JSON object.", "Mend or restore it.")
    return value


def _shard_names(source: Source) -> list[str]:
    """Lists only the files that the index names, since repos often carry the same weights in other files too."""
    if SINGLE_SHARD in source.files:  # as in transformers, it wins over an index left by an earlier save
        return [SINGLE_SHARD]
    if INDEX not in source.files:
        raise _no_weights(source)
    weight_map = read_json(source, INDEX).get("weight_map")
    if not isinstance(weight_map, dict) or not weight_map:
        raise InputError(f"{source.repo}/{INDEX} has no weight_map.", "Save the model again.")
    names = sorted({str(name) for name in weight_map.values()})
    for name in names:
        if "/" in name or "\\" in name:
            raise InputError(
                f"{source.repo}/{INDEX} names {name}, which is outside the model's folder.",
                "Keep the shards beside the index.",
            )
        if name not in source.files:
            raise InputError(f"{source.repo}/{INDEX} names {name}, which is missing.", "Finish the upload or download.")
    return names


def _no_weights(source: Source) -> InputError:
    def has(*endings: str) -> bool:
        return any(name.endswith(endings) for name in source.files)

    if isinstance(source, FolderSource) and not has(".safetensors", ".gguf"):
        refuse_a_run(Path(source.repo))
    if ADAPTER_CONFIG in source.files:
        return InputError(f"{source.repo} is an adapter, not a whole model.", "Name a whole model as the base.")
    if has(".gguf"):
        return InputError(f"{source.repo} has only GGUF weights.", "Name the repo that it was converted from.")
    if has(".safetensors"):
        return InputError(
            f"{source.repo} has neither {SINGLE_SHARD} nor {INDEX}.", "Save the model with `save_pretrained`."
        )
    if has(".bin", ".pt", ".pth", ".ckpt"):
        return InputError(
            f"{source.repo} has only pickled weights, which can run code when they are loaded.",
            "Save the model as safetensors.",
        )
    return InputError(f"{source.repo} holds no model weights.", "Name a model saved with `save_pretrained`.")
