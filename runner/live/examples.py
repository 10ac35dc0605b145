"""Turns logged replies into rows for TRL's trainers, by what users did next and by their scores."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, Literal

from runner.chat.conversation import Conversation
from runner.chat.training_prompt import as_a_prompt
from runner.errors import InputError, suggest
from runner.live.entries import Reply
from runner.live.reading import Filter, texts_of, values_of_scores, with_kept_texts
from runner.registry.database import Database

Form = Literal["pairs", "kto", "messages"]
Row = dict[str, Any]
_THUMBS = {-1, 0, 1}
_TEXTS_AT_ONCE = 200


@dataclass(frozen=True)
class Labels:
    """Says which replies were good. With a `score`, that alone does."""

    thumbs: frozenset[str]
    """These scores are only ever up or down."""
    passed_over: frozenset[str]
    score: str | None = None
    least: float = 1

    @classmethod
    def of(cls, log: Database, score: str | None, least: float | None) -> "Labels":
        values = values_of_scores(log)
        thumbs = frozenset(name for name, seen in values.items() if seen <= _THUMBS)
        if score is None:
            if least is not None:
                raise InputError("--min-score needs a score.", "Name it with --score.")
            return cls(thumbs, frozenset(values) - thumbs)
        if score not in values:
            raise InputError(f"No reply has a score {score!r}.", suggest(score, values) if values else "None has any.")
        if least is None and score not in thumbs:
            scale = f"{score} runs from {min(values[score]):g} to {max(values[score]):g}."
            raise InputError(scale, "Say with --min-score from which value a reply is good.")
        return cls(thumbs, frozenset(), score, 1 if least is None else least)

    def of_copies(self, copies: Sequence[tuple[Reply, Mapping[str, float]]]) -> bool | None:
        """They are the same reply to the same question. A thumb outweighs what the user did, and down outweighs up."""
        names = {self.score} if self.score else self.thumbs
        if values := [value for _, rated in copies for name, value in rated.items() if name in names]:
            return min(values) >= self.least
        if self.score:
            return None
        if any(reply.chosen for reply, _ in copies):
            return True
        return False if any(reply.retried or reply.rejected for reply, _ in copies) else None


Labelled = tuple[Reply, bool | None]
Example = tuple[Reply, Reply | bool | None]
"""A reply, with its label or with the reply that it was preferred to."""


def rows_for_training(
    log: Database, chosen: Filter, form: Form, labels: Labels, left_out: Counter[str]
) -> Iterator[Row]:
    """Counts why any reply gives no row."""
    users = groupby(with_kept_texts(log, chosen), lambda found: found[0].user)
    select = {"pairs": _pairs, "kto": _each_with_a_label, "messages": _conversations}[form]
    examples = (one for _, theirs in users for one in select(_labelled(theirs, labels, left_out), labels, left_out))
    while page := list(islice(examples, _TEXTS_AT_ONCE)):
        texts = texts_of(log, [one.id for example in page for one in example if isinstance(one, Reply)])
        for example in page:
            if all(one.id in texts for one in example if isinstance(one, Reply)):  # they may just have been deleted
                row = _row(form, *example, texts)
                if isinstance(row, str):
                    left_out[row] += 1
                else:
                    yield row


def is_held_out(user: str, share: float) -> bool:
    """It goes by the user's hash alone, so a user stays on one side from one export to the next."""
    return int(user[:8], 16) < share * 16**8


def _labelled(
    found: Iterator[tuple[Reply, dict[str, float]]], labels: Labels, left_out: Counter[str]
) -> list[Labelled]:
    alike = defaultdict[tuple[int, int | None], list[tuple[Reply, dict[str, float]]]](list)
    for reply, rated in found:
        if reply.asked is None:
            left_out["were text completions"] += 1
        else:
            alike[reply.asked, reply.text].append((reply, rated))
    left_out["repeat another word for word"] += sum(len(copies) - 1 for copies in alike.values())
    return [(copies[0][0], labels.of_copies(copies)) for copies in alike.values()]


def _each_with_a_label(labelled: list[Labelled], labels: Labels, left_out: Counter[str]) -> Iterator[Example]:
    left_out["are not known to be good or bad"] += sum(label is None for _, label in labelled)
    return ((reply, label) for reply, label in labelled if label is not None)


def _pairs(labelled: list[Labelled], labels: Labels, left_out: Counter[str]) -> Iterator[Example]:
    """Each bad reply goes with the good one to the same question that is nearest in time."""
    good, paired = defaultdict[int | None, list[Reply]](list), set[str]()
    for reply in (reply for reply, label in labelled if label):
        good[reply.asked].append(reply)
    for bad in (reply for reply, label in labelled if label is False and reply.asked in good):
        better = min((abs(reply.time - bad.time), reply.id, reply) for reply in good[bad.asked])[2]
        paired |= {better.id, bad.id}
        yield better, bad
    left_out["have no better or worse reply to the same question"] += len(labelled) - len(paired)


def _conversations(labelled: list[Labelled], labels: Labels, left_out: Counter[str]) -> Iterator[Example]:
    """A trainer learns from every turn. So each conversation comes once, and ends before its first bad reply."""
    latest, spoilt, kept = dict[tuple[int | None, int | None], Reply](), set[str](), dict[str, Reply]()
    before: dict[str, Reply | None] = {}
    for reply, label in labelled:
        earlier = latest.get((reply.follows, reply.follows_text))
        before[reply.id] = earlier = earlier if earlier and earlier.depth < reply.depth else None
        latest[reply.turn, reply.text] = reply
        if label is False or (earlier and earlier.id in spoilt):
            spoilt.add(reply.id)
            left_out["are bad, or come after one that is"] += 1
        elif label is None and labels.score:
            left_out["have no such score"] += 1
        else:
            while earlier and kept.pop(earlier.id, None) is None:
                earlier = before[earlier.id]
            kept[reply.id] = reply
    return ((reply, True) for reply in kept.values())


def _row(form: Form, reply: Reply, other: Reply | bool | None, texts: Mapping[str, Row]) -> Row | str:
    """Returns the reason if there can be none."""

    def answer(one: Reply) -> list[Row]:
        return [{"role": "assistant", "content": texts[one.id]["reply"]}]

    said = [texts[one.id] for one in (reply, other) if isinstance(one, Reply)]
    conversation = Conversation.model_validate(said[0]["conversation"])
    if conversation.uses_tools or any(one["calls"] for one in said):
        return "use tools"
    if any(one["other_replies"] for one in said):
        return "were one of several replies to a request"
    prompt = as_a_prompt(conversation)
    if not prompt or prompt[-1]["role"] != "user":  # a trainer would take the reply to continue the last message
        return "do not answer a user's message"
    if other is not False and not said[0]["reply"].strip():
        return "are empty"
    about = {"id": reply.id, "user": reply.user}
    if isinstance(other, Reply):
        models = {"chosen_model": reply.submission_id, "rejected_model": other.submission_id}
        return {"prompt": prompt, "chosen": answer(reply), "rejected": answer(other)} | about | models
    about["model"] = reply.submission_id
    if form == "kto":
        return {"prompt": prompt, "completion": answer(reply), "label": other} | about
    return {"messages": prompt + answer(reply)} | about
