"""Works out the model that a base and an adapter make together."""

import re
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version

from runner.checkpoint.adapter import (
    ADAPTER_CONFIG,
    Adapter,
    Change,
    has_a_row_for_each_token,
    is_complete,
    is_trained_whole,
    read_adapter,
    resizes,
    streamed_changes,
)
from runner.checkpoint.audit import Audit
from runner.checkpoint.checkpoint import Checkpoint, adapters_companions, read_json, require_an_unquantized_base
from runner.checkpoint.companions import with_an_adapters
from runner.checkpoint.source import Source
from runner.checkpoint.tensors import StoredTensor
from runner.checkpoint.ties import Located, differ, with_text_setting
from runner.errors import InputError
from runner.runtime.home import recall, remember
from runner.runtime.install import NeedsFullInstall, is_full_install

_WITH_TRANSPOSED_WEIGHTS = ("gpt2", "openai-gpt")


def adapted(base: Checkpoint, source: Source, audit: Audit, in_full: bool) -> Checkpoint:
    require_an_unquantized_base(source, base.source, base.config)
    if audit.needs_full_install and not is_full_install():
        raise NeedsFullInstall.since(f"An adapter on {base.weights.repo} is checked by transformers")
    adapter = read_adapter(source, read_json(source, ADAPTER_CONFIG))
    companions = with_an_adapters(adapters_companions(source), base.companions, source.repo)
    checkpoint = replace(base, source=source, companions=companions)
    is_transposed = base.config["model_type"] in _WITH_TRANSPOSED_WEIGHTS
    if bool(adapter.settings.get("fan_in_fan_out")) != is_transposed and not audit.not_checked_because:
        adapter = replace(adapter, settings={**adapter.settings, "fan_in_fan_out": is_transposed})  # as PEFT does
        checkpoint = replace(checkpoint, corrections=(*checkpoint.corrections, "transposed"))
    tensors = {tensor.name: tensor for tensor in base.tensors}
    tied = audit.tied if audit.tied and not base.reconfigured else None
    if tied:
        tensors[tied[1]] = replace(tensors[tied[0]], name=tied[1])
    try:
        changes = streamed_changes(adapter, tensors)
        complete = changes is not None and is_complete(adapter.settings, changes, tensors)
    except (TypeError, ValueError, AttributeError, ArithmeticError, re.error):  # PEFT says what is wrong with a setting
        changes, complete = None, False
    if not complete and not audit.not_checked_because:
        if not is_full_install():
            raise NeedsFullInstall.since(f"An adapter such as {source.repo} is checked by PEFT")
        _ask_peft(adapter, base)
        checkpoint = replace(checkpoint, needs_full_install=True)
    if changes is None or (not complete and audit.not_checked_because):
        return replace(checkpoint, merged_by_peft=adapter)
    checkpoint = replace(checkpoint, changes=changes)
    if tied and not changes.keys().isdisjoint(tied):
        checkpoint = _with_its_tied_pair(checkpoint, adapter, tensors, tied, in_full)
    return _resized(checkpoint, tensors)


def _ask_peft(adapter: Adapter, base: Checkpoint) -> None:
    shapes = {name: tensor.shape for name, tensor in adapter.tensors.items()}
    question = ("adapter", version("peft"), version("transformers"), base.config, adapter.settings, shapes)
    if not recall(*question):
        from runner.checkpoint import through_peft  # torch is slow to import

        through_peft.check(adapter, base.config)
        remember(True, *question)


def _with_its_tied_pair(
    checkpoint: Checkpoint, adapter: Adapter, base: Mapping[str, StoredTensor], tied: tuple[str, str], in_full: bool
) -> Checkpoint:
    """The embedding and the head stay one tensor only if training has left them equal."""
    embedding, head = tied
    changes = {name: checkpoint.changes.get(name, Change()) for name in tied}

    def is_a_copy(change: Change) -> bool:
        return is_trained_whole(adapter.settings, change.module) and not adapter.settings.get("ensure_weight_tying")

    shared = next(
        (change.replacement for change in changes.values() if change.replacement and not is_a_copy(change)), None
    )
    changes = {name: replace(change, replacement=change.replacement or shared) for name, change in changes.items()}
    values = [
        Located(checkpoint.source, change.replacement)
        if change.replacement
        else Located(checkpoint.weights, base[embedding])
        for change in changes.values()
    ]
    others = {name: change for name, change in checkpoint.changes.items() if name not in tied}
    checkpoint = replace(checkpoint, changes=others | {embedding: changes[embedding]}, dropped=frozenset([head]))
    if any(change.a for change in changes.values()) or differ(values[0], values[1], in_full=False):
        checkpoint = replace(checkpoint, corrections=(*checkpoint.corrections, "untied"))
    elif not (in_full and differ(values[0], values[1], in_full=True)):
        return checkpoint
    return replace(
        checkpoint,
        changes={**checkpoint.changes, head: replace(changes[head], replacement=None)},
        added={head: (values[1], base[embedding].dtype)},
        config=with_text_setting(checkpoint.config, "tie_word_embeddings", False),
        reconfigured=True,
    ).noting(f"{head} was trained apart from {embedding}, so the stored config does not tie them")


def _resized(checkpoint: Checkpoint, base: Mapping[str, StoredTensor]) -> Checkpoint:
    """A tensor with another number of rows cannot be patched as it passes, so it is taken from the adapter."""
    changes, added = dict(checkpoint.changes), dict(checkpoint.added)
    for name, change in checkpoint.changes.items():
        if change.replacement and resizes(change, base[name]):
            changes[name] = replace(change, replacement=None)
            added[name] = (Located(checkpoint.source, change.replacement), base[name].dtype)
    sizes = [values.tensor.shape[0] for name, (values, _) in added.items() if values.tensor.shape != base[name].shape]
    if not sizes:
        return checkpoint
    config = with_text_setting(checkpoint.config, "vocab_size", sizes[0])
    resized = replace(
        checkpoint,
        changes=changes,
        added=added,
        dropped=checkpoint.dropped | added.keys(),
        config=config,
        reconfigured=True,
    )
    for tensor in resized.tensors:
        if has_a_row_for_each_token(tensor) and tensor.shape[0] != sizes[0]:
            raise InputError(
                f"{checkpoint.source.repo} was trained with {sizes[0]} tokens, and lacks its resized {tensor.name}.",
                "Save the adapter with save_embedding_layers=True, or name the resized model in model.base_repo.",
            )
    return resized.noting(f"the adapter's vocabulary has {sizes[0]} tokens")
