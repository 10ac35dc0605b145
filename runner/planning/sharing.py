"""Whether an adapter can be served beside its base, and the room that it needs there."""

import hashlib
import json
import re
from dataclasses import dataclass

from runner.chat.tokenizer import read_tokenizer
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.plain_lora import LINEAR, RANKS, rank_of, why_it_is_not_plain
from runner.clusters.service import AdapterSlots
from runner.config.cluster import flag_for_several_servers
from runner.config.config import Config
from runner.errors import InputError
from runner.planning.artifact import ArtifactPlan
from runner.runtime.home import recall, remember

_BYTES_A_WEIGHT = 2
_UNDO_SHARING = re.compile(r"--(lora-target-modules|lora-modules|max-lora-rank|max-loras|max-cpu-loras)")
_NOT_THE_VOCABULARY = ("chat_template", "generation_config", "LICENSE", "NOTICE")


@dataclass(frozen=True)
class Sharing:
    base: ArtifactPlan
    slots: AdapterSlots
    end_tokens: tuple[int, ...]
    """These end the adapter's replies, and not the base's."""

    @property
    def gpu_bytes(self) -> int:
        return self.slots.per_batch * self.slots.bytes_each


def why_it_has_to_be_merged(adapted: Checkpoint, base: Checkpoint) -> str | None:
    """The engine turns tokens into text, and ends a reply, by its base's tokenizer."""
    if reason := why_it_is_not_plain(adapted):
        return reason
    if not base.companions:  # only a plan gets here, and it says that it had no tokenizer
        return None
    if _vocabulary(adapted)[0] != _vocabulary(base)[0]:
        return "its tokenizer has other tokens than its base's"
    if not end_tokens(base) <= end_tokens(adapted):
        return "its base ends a reply at a token that it does not"
    return None


def plan_sharing(adapted: Checkpoint, base: ArtifactPlan, config: Config) -> Sharing:
    serving, cluster = config.serving, config.cluster
    undoing = (found[0] for flag in cluster.engine_args if (found := _UNDO_SHARING.match(flag.replace("_", "-"))))
    if refused := next(undoing, flag_for_several_servers(cluster)):
        raise InputError(
            f"cluster.engine.args has {refused}, which an engine of shared adapters cannot take.",
            "Remove it: the keys under `serving` size such an engine. Or set serving.adapter=merged.",
        )
    rank = next(rank for rank in RANKS if rank >= max(rank_of(adapted), serving.adapter_rank))
    widths = sum(sum(tensor.shape) for tensor in base.checkpoint.tensors if LINEAR.fullmatch(tensor.name))
    slots = AdapterSlots(
        rank=rank,
        per_batch=min(serving.adapters_per_batch, serving.max_adapters),
        capacity=serving.max_adapters,
        bytes_each=rank * widths * _BYTES_A_WEIGHT,
    )
    its_own = end_tokens(adapted) - end_tokens(base.checkpoint) if base.checkpoint.companions else set()
    return Sharing(base, slots, tuple(sorted(its_own)))


def end_tokens(checkpoint: Checkpoint) -> set[int]:
    stored = checkpoint.companion("generation_config.json")
    try:
        declared = (json.loads(stored) if stored else checkpoint.config).get("eos_token_id")
    except (ValueError, AttributeError):
        raise InputError(f"Cannot read the generation_config.json of {checkpoint.source.repo}.", "Mend it.") from None
    tokens = [_vocabulary(checkpoint)[1], *(declared if isinstance(declared, list) else [declared])]
    return {token for token in tokens if token is not None}


def _vocabulary(checkpoint: Checkpoint) -> tuple[str, int | None]:
    """Returns a digest of all that decoding goes by, and the end token. Trainers save one tokenizer in many ways."""
    files = checkpoint.companion_hashes(besides=_NOT_THE_VOCABULARY)
    if known := recall("vocabulary", files):
        return known[0], known[1]
    tokenizer = read_tokenizer(checkpoint.companion, checkpoint.source.repo)
    backend = tokenizer.backend
    special = sorted(number for number, token in backend.get_added_tokens_decoder().items() if token.special)
    decoding = json.dumps([backend.get_vocab(), special], sort_keys=True)
    found = (
        hashlib.sha256(decoding.encode()).hexdigest(),
        backend.token_to_id(tokenizer.named_tokens.get("eos_token", "")),
    )
    remember(found, "vocabulary", files)
    return found
