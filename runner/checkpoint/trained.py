"""Reads a source as the model that was trained, or refuses it."""

from dataclasses import replace

from runner.checkpoint.accounting import account
from runner.checkpoint.adapting import adapted
from runner.checkpoint.checkpoint import INDEX, SINGLE_SHARD, Checkpoint, has_an_adapter_beside_whole_weights
from runner.checkpoint.names import by_name, renamed, unwrapped
from runner.checkpoint.plain_families import needed_shapes
from runner.checkpoint.source import Source
from runner.checkpoint.ties import Located, differ, with_text_setting
from runner.checkpoint.tokenizer_class import with_a_working_tokenizer_class
from runner.errors import InputError


def read_trained(
    source: Source,
    trust_remote_code: bool = False,
    base: Source | None = None,
    ignore_adapter: bool = False,
    in_full: bool = False,
) -> Checkpoint:
    """A plan reads only headers and samples. The uploader asks for tensors to be compared `in_full`."""
    if base is None and not ignore_adapter and has_an_adapter_beside_whole_weights(source):
        raise InputError(
            f"{source.repo} holds both an adapter and whole weights, which may or may not have it merged in.",
            "If they have, set model.ignore_adapter=true. If they are its base, set model.base_repo to the same place.",
        )
    if base and base.repo != source.repo and not ignore_adapter and has_an_adapter_beside_whole_weights(base):
        raise InputError(
            f"{base.repo}, the base of {source.repo}, holds both an adapter and whole weights.",
            "If the weights alone are the base, set model.ignore_adapter=true. Otherwise merge the two, and name that.",
        )
    checkpoint = _with_plain_names(Checkpoint.read(base or source, trust_remote_code))
    repo = checkpoint.weights.repo
    if (chosen := checkpoint.config.get("transformers_weights")) not in (None, INDEX, SINGLE_SHARD):
        raise InputError(
            f"The config of {repo} names {chosen} as its weights.",
            f"Rename that file to {SINGLE_SHARD}, and remove transformers_weights from config.json.",
        )
    audit = account(repo, checkpoint.config, by_name(checkpoint.tensors, repo), trust_remote_code)
    checkpoint = replace(checkpoint, needs_full_install=audit.needs_full_install)
    if reason := audit.not_checked_because:
        checkpoint = checkpoint.noting(f"the tensors of {repo} were not checked, as {reason}")
    if audit.tied:
        checkpoint = _with_a_true_tie(checkpoint, *audit.tied, in_full)
    if SINGLE_SHARD in checkpoint.shards and INDEX in checkpoint.weights.files:
        checkpoint = checkpoint.noting(f"{repo} has {SINGLE_SHARD}, so the shards that its index names are not used")
    return with_a_working_tokenizer_class(adapted(checkpoint, source, audit, in_full) if base else checkpoint)


def _with_plain_names(checkpoint: Checkpoint) -> Checkpoint:
    needed = needed_shapes(checkpoint.config) or {}
    new_names = {}
    for tensor in checkpoint.tensors:
        name = unwrapped(tensor.name).replace(".base_layer.", ".")
        name = f"model.{name}" if f"model.{name}" in needed else name  # it was saved without its head
        if name != tensor.name:
            new_names[tensor.name] = name
    if not new_names:
        return checkpoint
    old, new = next(iter(new_names.items()))
    note = f"{len(new_names)} tensors were saved under a wrapper's names: {old} is stored as {new}"
    return replace(checkpoint, shards=renamed(checkpoint.shards, new_names), renamed=True).noting(note)


def _with_a_true_tie(checkpoint: Checkpoint, embedding: str, head: str, in_full: bool) -> Checkpoint:
    stored = {tensor.name: Located(checkpoint.weights, tensor) for tensor in checkpoint.tensors}
    if head not in stored:
        return checkpoint
    if embedding not in stored:  # safetensors keeps either name of a shared tensor, and vLLM reads the embedding's
        return replace(checkpoint, shards=renamed(checkpoint.shards, {head: embedding}), renamed=True)
    if differ(stored[embedding], stored[head], in_full=False):
        checkpoint = replace(checkpoint, corrections=(*checkpoint.corrections, "untied"))
    elif not (in_full and differ(stored[embedding], stored[head], in_full=True)):
        return checkpoint
    config = with_text_setting(checkpoint.config, "tie_word_embeddings", False)
    note = f"{head} was trained apart from {embedding}, so the stored config does not tie them"
    return replace(checkpoint, config=config, reconfigured=True).noting(note)
