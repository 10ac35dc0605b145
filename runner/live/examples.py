"""Turns logged replies into rows for TRL's trainers, by what users did next and by their scores."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple

from runner.chat.conversation import Conversation
from runner.chat.training_prompt import as_a_prompt
from runner.errors import InputError, suggest
from runner.live.entries import Reply
from runner.live.reading import Filter, Rated, by_user, texts_of, values_of_scores
from runner.registry.database import Database

Form = Literal["pairs", "kto", "messages"]
Row = dict[str, Any]
_THUMBS = {-1, 0, 1}
_TEXTS_AT_ONCE = 200


@dataclass(frozen=True)
class Labels:
    """Says which replies were good. With a `score`, that alone does."""

    thumbs: Mapping[str, float]
    """These scores are only ever up or down. Each has the value that means down, since 0 may lie between."""
    passed_over: frozenset[str] = frozenset()
    score: str | None = None
    least: float | None = None

    @classmethod
    def of(cls, log: Database, where: Filter, score: str | None, least: float | None) -> "Labels":
        values = values_of_scores(log, Filter(app=where.app, alias=where.alias))
        thumbs = {name: min(0, *seen) for name, seen in values.items() if seen <= _THUMBS}
        if least is not None and (score is None or not math.isfinite(least)):
            raise InputError("--min-score needs a number and a score.", "Write it like --score stars --min-score 4.")
        if score is None:
            return cls(thumbs, frozenset(values.keys() - thumbs))
        if score not in values:
            raise InputError(f"No reply has a score {score!r}.", suggest(score, values) if values else "None has any.")
        if least is not None:
            return cls({}, score=score, least=least)
        if score not in thumbs:
            scale = f"{score} runs from {min(values[score]):g} to {max(values[score]):g}."
            raise InputError(scale, "Say with --min-score from which value a reply is good.")
        return cls({score: thumbs[score]}, score=score)

    def of_copies(self, copies: Sequence[Rated]) -> bool | None:
        """They are the same reply to the same question. A thumb outweighs what the user did, and down outweighs up."""
        given = [(name, value) for one in copies for name, value in one.scores.items()]
        verdicts = [value == 1 for name, value in given if name in self.thumbs and value in (1, self.thumbs[name])]
        verdicts += [value >= self.least for name, value in given if name == self.score and self.least is not None]
        if verdicts or self.score:
            return all(verdicts) if verdicts else None
        if any(one.reply.chosen for one in copies):
            return True
        return False if any(one.reply.retried or one.reply.rejected for one in copies) else None


class Labelled(NamedTuple):
    reply: Reply
    label: bool | None
    is_wanted: bool
    """It matches the filter, and is the last of its copies that does."""


Example = tuple[Reply, Reply | bool | None]
"""A reply, with its label or with the reply that it was preferred to."""


def rows_for_training(
    log: Database, where: Filter, form: Form, labels: Labels, left_out: Counter[str]
) -> Iterator[Row]:
    """Counts why any reply gives no row."""
    conversations = partial(_conversations, bool(labels.score))
    select = _pairs if form == "pairs" else _each_with_a_label if form == "kto" else conversations
    examples = (one for theirs in by_user(log, where) for one in select(_labelled(theirs, labels, left_out), left_out))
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


def _labelled(theirs: list[Rated], labels: Labels, left_out: Counter[str]) -> list[Labelled]:
    alike, labelled = defaultdict[tuple[int, int | None], list[Rated]](list), list[Labelled]()
    for one in theirs:
        if one.reply.question_hash is None:
            left_out["were text completions"] += one.matches
        else:
            alike[one.reply.question_hash, one.reply.text_hash].append(one)
    for copies in alike.values():
        label, matching = labels.of_copies(copies), [one for one in copies if one.matches]
        left_out["repeat another word for word"] += len(matching[1:])
        labelled += [Labelled(one.reply, label, one.matches and one is matching[-1]) for one in copies]
    return sorted(labelled, key=lambda one: one.reply.time)


def _each_with_a_label(labelled: list[Labelled], left_out: Counter[str]) -> Iterator[Example]:
    left_out["are not known to be good or bad"] += sum(one.is_wanted and one.label is None for one in labelled)
    return ((one.reply, one.label) for one in labelled if one.is_wanted and one.label is not None)


def _pairs(labelled: list[Labelled], left_out: Counter[str]) -> Iterator[Example]:
    """Each bad reply goes with the good one to the same question that is nearest in time."""
    wanted = [one for one in labelled if one.is_wanted]
    good, paired = defaultdict[int | None, list[Reply]](list), set[str]()
    for reply in (one.reply for one in wanted if one.label):
        good[reply.question_hash].append(reply)
    for bad in (one.reply for one in wanted if one.label is False and one.reply.question_hash in good):
        better = min((abs(reply.time - bad.time), reply.id, reply) for reply in good[bad.question_hash])[2]
        paired |= {better.id, bad.id}
        yield better, bad
    left_out["have no better or worse reply to the same question"] += len(wanted) - len(paired)


def _conversations(needs_a_label: bool, labelled: list[Labelled], left_out: Counter[str]) -> Iterator[Example]:
    """A trainer learns from every turn. So each conversation comes once, and ends before its first bad reply."""
    by_id, spoilt, kept = {one.reply.id: one.reply for one in labelled}, set[str](), dict[str, Reply]()
    for reply, label, is_wanted in labelled:
        if label is False or reply.parent in spoilt:
            spoilt.add(reply.id)
            left_out["are bad, or come after one that is"] += is_wanted
        elif label is None and (needs_a_label or reply.flaws):
            left_out["have no such score" if needs_a_label else "have a flaw"] += is_wanted
        elif is_wanted:
            last = kept[reply.id] = reply
            while (before := by_id.get(last.parent or "")) and before.depth < last.depth:  # the row holds that one too
                if kept.pop(before.id, None):
                    break
                last = before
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
