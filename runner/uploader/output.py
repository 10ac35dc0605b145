"""The files that an artifact will have, and where each one's bytes come from."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runner.artifacts.manifest import Recipe
from runner.checkpoint import plain_lora
from runner.checkpoint.adapter import ADAPTER_CONFIG, ADAPTER_WEIGHTS
from runner.checkpoint.checkpoint import CONFIG, INDEX, SINGLE_SHARD, Checkpoint
from runner.checkpoint.facts import quantized_as
from runner.checkpoint.families import family_of
from runner.checkpoint.source import Source
from runner.checkpoint.tensors import StoredTensor, encode_header
from runner.formats.tensor import Tensor
from runner.formats.writer import RowWriter, ScalesWholeWeights
from runner.uploader import gpt_oss
from runner.uploader.families import (
    JOINED_ONLY_BY_VLLM,
    NARROW_GATES,
    Layers,
    Linear,
    find_layers,
    joined_name,
    require_a_usable_format,
)
from runner.uploader.formats import Dropped, Transposed, format_of

Patch = Callable[[StoredTensor, int, memoryview], memoryview]


@dataclass(eq=False)
class SharedPeak:
    """The engine joins these weights into one layer, so a format with a global scale has to give them the same."""

    items: list["Item"] = field(default_factory=list, repr=False)
    value: float | None = None
    """The largest size of any of their values. It is read when the first of them is about to be written."""


@dataclass(frozen=True)
class Item:
    """An item is a source tensor on its way to an output shard. It is copied if it has no format."""

    source: Source
    tensor: StoredTensor
    format: RowWriter | None = None
    patch: Patch | None = None
    stored_as: StoredTensor | None = None
    """If set, the tensor gets this name and type before it is patched."""
    peak: SharedPeak | None = None

    @property
    def outputs(self) -> list[Tensor]:
        return self.format.outputs(self.tensor) if self.format else [self.stored_as or self.tensor]


@dataclass(frozen=True)
class Piece:
    """Says which source file a shard holds a stretch of."""

    file: str
    is_first: bool
    is_last: bool


@dataclass(frozen=True)
class Shard:
    items: Sequence[Item]
    source: Source | None = None
    """This is set if the items make up the source's file of the same name, in order, so that it can be verified.

    Items that are stored under another name follow them, and are no part of that file.
    """
    renamed: bool = False
    piece: Piece | None = None
    """If this is set, the items are a stretch of that file instead, and its pieces together can be verified."""

    @property
    def keeps_its_header(self) -> bool:
        return not self.renamed and not any(item.format or item.stored_as for item in self.items)

    @property
    def header(self) -> bytes:
        return encode_header(output for item in self.items for output in item.outputs)

    @property
    def bytes_in(self) -> int:
        return sum(item.tensor.nbytes for item in self.items)

    @property
    def bytes_out(self) -> int:
        return sum(output.nbytes for item in self.items for output in item.outputs)


@dataclass(frozen=True)
class Output:
    shards: Mapping[str, Shard]
    copied: Mapping[str, Source]
    texts: Mapping[str, bytes] = field(default_factory=dict)
    libraries: Sequence[str] = ()
    notes: Sequence[str] = ()
    resumable: bool = True

    @property
    def size(self) -> int:
        """Counts the bytes of all files, leaving out the shards' headers."""
        copied = sum(source.files[name].size for name, source in self.copied.items() if name in source.files)
        return copied + sum(shard.bytes_out for shard in self.shards.values()) + sum(map(len, self.texts.values()))

    @classmethod
    def copy_of(cls, checkpoint: Checkpoint, patch: Patch | None = None) -> "Output":
        shards = _shards(checkpoint, {}, None, patch)
        texts = {CONFIG: json_file(checkpoint.config)} if checkpoint.reconfigured else {}
        if not all(shard.keeps_its_header for shard in shards.values()):
            texts |= index_of(shards)
        own_files = [CONFIG] if SINGLE_SHARD in shards else [CONFIG, INDEX]
        copied = {name: checkpoint.weights for name in own_files if name not in texts}
        return cls(shards, {**copied, **checkpoint.companions}, texts)

    @classmethod
    def adapter_alone(cls, checkpoint: Checkpoint) -> "Output":
        """The config and the tokenizer go with it, since the gateway formats its requests by them."""
        tensors = sorted(plain_lora.stored_tensors(checkpoint), key=lambda tensor: tensor.offset)
        shard = Shard([Item(checkpoint.source, tensor) for tensor in tensors], checkpoint.source, renamed=True)
        texts = {
            ADAPTER_CONFIG: json_file(plain_lora.stored_settings(checkpoint)),
            CONFIG: json_file(checkpoint.config),
        }
        return cls({ADAPTER_WEIGHTS: shard}, checkpoint.companions, texts)

    @classmethod
    def streamed(cls, checkpoint: Checkpoint, recipe: Recipe, patch: Patch | None = None) -> "Output | None":
        """Returns None for a family or a format that only a library knows."""
        layers, writer = layers_to_quantize(checkpoint, recipe), format_of(recipe)
        if layers is None or writer is None:
            return None
        require_a_usable_format(checkpoint, recipe.format)
        if checkpoint.config["model_type"] == "gpt_oss":
            shards = _shards(checkpoint, gpt_oss.fused_experts(checkpoint), gpt_oss.FusedMxfp4(), patch)
            config = gpt_oss.QUANTIZATION_CONFIG
        else:
            shards, config = _shards(checkpoint, layers.linears, writer, patch), writer.config(layers.ignore)
        return replace(cls.quantized(checkpoint, shards, config), libraries=("numba", "numpy"))

    @classmethod
    def quantized(
        cls, checkpoint: Checkpoint, shards: Mapping[str, Shard], quantization_config: Mapping[str, Any]
    ) -> "Output":
        texts = {CONFIG: json_file({**checkpoint.config, "quantization_config": quantization_config})}
        return cls(shards, checkpoint.companions, texts | index_of(shards))


def index_of(shards: Mapping[str, Shard]) -> dict[str, bytes]:
    if SINGLE_SHARD in shards:
        return {}
    weight_map = {
        output.name: name for name, shard in shards.items() for item in shard.items for output in item.outputs
    }
    total = sum(shard.bytes_out for shard in shards.values())
    return {INDEX: json_file({"metadata": {"total_size": total}, "weight_map": weight_map})}


def layers_to_quantize(checkpoint: Checkpoint, recipe: Recipe) -> Layers | None:
    layers, writer = find_layers(checkpoint), format_of(recipe)
    if layers and writer and writer.row_multiple > 1:
        return layers.with_rows_in_multiples_of(writer.row_multiple)
    if layers and writer and writer.rows_together > 1:
        return layers.without(NARROW_GATES)
    if layers and isinstance(writer, ScalesWholeWeights):
        return layers.without(JOINED_ONLY_BY_VLLM)
    return layers


def _shards(
    checkpoint: Checkpoint,
    linears: Mapping[str, Sequence[Linear]],
    writer: RowWriter | None,
    patch: Patch | None,
) -> dict[str, Shard]:
    peaks: dict[str, SharedPeak] = defaultdict(SharedPeak)

    def items_of(tensor: StoredTensor) -> Iterator[Item]:
        tensor_patch = patch if tensor.name in checkpoint.changes else None
        if tensor.name in checkpoint.dropped:
            yield Item(checkpoint.weights, tensor, Dropped())
            return
        if writer is None or tensor.name not in linears:
            yield Item(checkpoint.weights, tensor, None, tensor_patch)
            return
        for linear in linears[tensor.name]:
            linear_writer = Transposed(writer, linear.turns_into) if linear.turns_into else writer
            peak = peaks[joined_name(linear.weights[0].name)] if isinstance(writer, ScalesWholeWeights) else None
            item = Item(checkpoint.weights, linear.stored, linear_writer, tensor_patch, peak=peak)
            if peak:
                peak.items.append(item)
            yield item

    items = {name: [item for tensor in shard for item in items_of(tensor)] for name, shard in checkpoint.shards.items()}
    for name, (values, dtype) in checkpoint.added.items():
        stored_as = replace(values.tensor, name=name, dtype=dtype)
        items[max(items)].append(Item(values.source, values.tensor, None, patch, stored_as))
    return {name: Shard(shard_items, checkpoint.weights, checkpoint.renamed) for name, shard_items in items.items()}


def json_file(value: Mapping[str, Any]) -> bytes:
    return (json.dumps(value, indent=2) + "\n").encode()


def fits_the_light_install(checkpoint: Checkpoint, recipe: Recipe) -> bool:
    """Says whether the checkpoint can be checked and written without torch."""
    if not family_of(checkpoint.config) or checkpoint.needs_full_install or checkpoint.merged_by_peft:
        return False
    if recipe.mode == "none" or quantized_as(checkpoint.config):
        return True
    return recipe.repeatable and Output.streamed(checkpoint, recipe) is not None
