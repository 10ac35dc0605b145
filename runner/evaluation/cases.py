"""The conversations that a model is evaluated on, each with the reply that it should have given."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from runner.chat.conversation import Conversation, Turn
from runner.config.testing import Evaluated
from runner.errors import InputError
from runner.evaluation.held_out import Case, Sample, sample_of
from runner.results.stages import MEASURE
from runner.rows.data_sets import without_its_split
from runner.storage.hashes import Stamp

BUILT_IN_VERSION = 1


@dataclass(frozen=True)
class CaseSet:
    name: str
    cases: tuple[Case, ...] = field(compare=False)
    """Sets are compared by their names, which hold a digest of these."""
    replies: int
    """The model replies to this many of the cases, from the first."""
    output_tokens: int | None = None
    skipped: Mapping[str, int] = field(default_factory=dict, compare=False)
    """The number of the file's other rows, for each reason."""


@cache
def built_in_set() -> CaseSet:
    """Every model is scored on these, whatever else it is evaluated on."""
    lines = Path(__file__).with_name(f"built_in_v{BUILT_IN_VERSION}.txt").read_text(encoding="utf-8").splitlines()
    cases = []
    for line in lines[1:]:
        message, reference = line.split("|")
        history = (Turn(sender="You", message=message),)
        cases.append(Case(Conversation(memory="You are friendly.", bot_name="Sam", chat_history=history), reference))
    return CaseSet(f"{MEASURE}/built-in/{BUILT_IN_VERSION}", tuple(cases), replies=0)


def case_set(settings: Evaluated) -> CaseSet:
    part, most, source = settings.part, settings.max_conversations, settings.conversations
    skipped: dict[str, int] = {}
    if source is None:
        name = built_in_set().name if part == "all" else f"{MEASURE}/{part}/built-in/{BUILT_IN_VERSION}"
        cases = tuple(built_in_set().cases[place] for place in _places_in(part, built_in_set().cases)[:most])
    else:
        sample = _sample(source, most if part == "all" else 3 * most, settings.ignore_fields, _stamps(source))
        if not sample.cases:
            raise InputError(f"{source} has no row to use: {skipped_text(sample.skipped)}.", "Add good answers.")
        digests = list(sample.cases)
        chosen = [digests[place] for place in _places_in(part, sample.cases.values())[:most]]
        name = f"{MEASURE}/{hashlib.sha256(b''.join(chosen)).hexdigest()[:16]}"
        cases = tuple(sample.cases[digest] for digest in chosen)
        reason = "evaluation.max_conversations" if part == "all" else "evaluation.part or .max_conversations"
        skipped = {**sample.skipped, f"being outside the sample of {reason}": sample.distinct - len(cases)}
    if not cases:
        raise InputError(f"{source} has too few conversations to be split.", "Give it at least three.")
    replies = len(cases) if settings.replies is None else min(settings.replies, len(cases))
    limit = f"/{settings.output_tokens}" if settings.output_tokens else ""
    skipped = {reason: count for reason, count in skipped.items() if count}
    return CaseSet(f"{name}/{len(cases)}/{replies}{limit}", cases, replies, settings.output_tokens, skipped)


def skipped_text(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} skipped for {reason}" for reason, count in skipped.items())


@lru_cache(maxsize=4)
def _sample(source: str, size: int, ignored: tuple[str, ...], stamps: tuple[Stamp, ...]) -> Sample:
    return sample_of(source, size, ignored)


def _stamps(source: str) -> tuple[Stamp, ...]:
    path = Path(without_its_split(source)[0])
    return tuple(Stamp.of(file) for file in (path, *path.rglob("*")) if file.is_file())


def _places_in(part: str, cases: Collection[Case]) -> list[int]:
    """Cases that differ only in their reference stay together."""
    prompts: dict[Conversation, int] = {}
    numbers = [prompts.setdefault(case.conversation, len(prompts)) for case in cases]
    return [place for place, number in enumerate(numbers) if is_in_part(number, part)]


def is_in_part(number: int, part: str) -> bool:
    """Every third is held out."""
    return part in ("all", "held_out" if number % 3 == 2 else "search")
