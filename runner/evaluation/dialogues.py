"""Played conversations as they are stored, their figures, and whether one model's are worse than another's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

from runner.artifacts.manifest import Stored
from runner.chat.conversation import Conversation, Turn
from runner.evaluation.dialogue_flags import FLAGS, FLAWS, NEED_AN_EARLIER_REPLY, Examined, examine
from runner.evaluation.summary import flags_text
from runner.evaluation.users import Said, User, UserSet, text_of
from runner.registry.tables import MeasurementRow
from runner.results.dialogue import DialogueFigures, ShownDialogue, ShownTurn, TurnFigures

_DIALOGUES_SHOWN, _TURNS_SHOWN, _CHARACTERS_SHOWN = 3, 20, 400
_LEAST_GAP, _GAP_THAT_FEW_SHOW = 0.1, 0.45
_ERRORS_APART = 2


class Exchange(Stored):
    said: Said
    reply: str
    was_stopped: bool = False
    """The evaluation stopped the reply, which a user would have got more of."""

    @property
    def message(self) -> str:
        return text_of(self.said)


@dataclass(frozen=True)
class Played:
    user: User
    exchanges: Sequence[Exchange]
    system_prompt: str | None = None
    """The submission's own, which may give it a character."""

    @property
    def pairs(self) -> list[tuple[str, str]]:
        return [(exchange.message, exchange.reply) for exchange in self.exchanges]

    @property
    def conversation(self) -> Conversation:
        bot = self.user.start.bot_name
        return self.user.start.followed_by(
            tuple(turn for exchange in self.exchanges for turn in (*exchange.said, Turn(bot, exchange.reply)))
        )

    @property
    def turns(self) -> Iterator[tuple[Conversation, str]]:
        """Yields each reply after the conversation that it answers."""
        for number, exchange in enumerate(self.exchanges):
            yield Played(self.user, self.exchanges[:number]).conversation.followed_by(exchange.said), exchange.reply

    @cached_property
    def examined(self) -> list[Examined]:
        return examine([exchange.reply for exchange in self.exchanges], self.user.start.after(self.system_prompt))

    @property
    def faults(self) -> float:
        return fmean(reply.has_a_fault for reply in self.examined)

    @property
    def characters(self) -> int:
        return sum(len(exchange.reply) for exchange in self.exchanges)


def dialogues_in(row: MeasurementRow | None, users: UserSet, system_prompt: str | None) -> list[Played]:
    """With no row, each has yet to begin."""
    stored = [item["exchanges"] for item in row.items] if row else [[]] * len(users.users)
    return [
        Played(user, list(map(Exchange.model_validate, one)), system_prompt)
        for user, one in zip(users.users, stored, strict=True)
    ]


def is_finished(row: MeasurementRow | None, users: UserSet) -> bool:
    return row is not None and tuple(len(item["exchanges"]) for item in row.items) == users.turns


def figures_of(dialogues: Sequence[Played]) -> DialogueFigures:
    replies = [reply for dialogue in dialogues for reply in dialogue.examined]
    by_turn = []
    for turn in range(max(len(dialogue.exchanges) for dialogue in dialogues)):
        reached = [dialogue for dialogue in dialogues if turn < len(dialogue.exchanges)]
        examined = [dialogue.examined[turn] for dialogue in reached]
        characters = fmean(len(dialogue.exchanges[turn].reply) for dialogue in reached)
        by_turn.append(
            TurnFigures(
                conversations=len(reached),
                repetition=_repetition(examined) if turn else None,
                flags=_shares(examined),
                characters=characters,
            )
        )
    return DialogueFigures(
        repetition=_repetition(replies),
        flags=_shares(replies),
        faults=fmean(reply.has_a_fault for reply in replies),
        flaws=fmean(not set(FLAWS).isdisjoint(reply.flags) for reply in replies),
        faults_by_conversation=[round(dialogue.faults, 4) for dialogue in dialogues],
        growth=_growth(dialogues),
        by_turn=by_turn,
    )


def _repetition(replies: Sequence[Examined]) -> float:
    return fmean(reply.repetition for reply in replies if reply.repetition is not None)


def _shares(replies: Sequence[Examined]) -> dict[str, float]:
    later = [reply for reply in replies if reply.repetition is not None]
    could_have = {flag: later if flag in NEED_AN_EARLIER_REPLY else replies for flag in FLAGS}
    return {flag: fmean(flag in reply.flags for reply in among) for flag, among in could_have.items() if among}


def _growth(dialogues: Sequence[Played]) -> float | None:
    """It is not known if the evaluation has stopped most of the replies of both halves."""
    first = [one for dialogue in dialogues for one in dialogue.exchanges[: len(dialogue.exchanges) // 2]]
    second = [one for dialogue in dialogues for one in dialogue.exchanges[-(len(dialogue.exchanges) // 2) :]]
    before, after = (sum(len(one.reply) for one in half) for half in (first, second))
    are_stopped = all(fmean(one.was_stopped for one in half) > 0.5 for half in (first, second))
    return after / before if before and not are_stopped else None


def has_more_faults(own: DialogueFigures, other: DialogueFigures) -> bool:
    """Says whether it has clearly more with the same users.

    Each conversation is a paired observation. A few may agree by luck, so the error is at least that of the replies.
    """
    gaps = [
        ours - theirs for ours, theirs in zip(own.faults_by_conversation, other.faults_by_conversation, strict=True)
    ]
    replies = sum(turn.conversations for turn in own.by_turn)
    of_the_replies = math.sqrt(sum(side.faults * (1 - side.faults) for side in (own, other)) / replies)
    of_the_conversations = stdev(gaps) / math.sqrt(len(gaps)) if len(gaps) > 1 else 0
    between_conversations = min(_ERRORS_APART * of_the_conversations, _GAP_THAT_FEW_SHOW)
    return fmean(gaps) > max(_LEAST_GAP, _ERRORS_APART * of_the_replies, between_conversations)


def more_faults(name: str, own: DialogueFigures, other: str, theirs: DialogueFigures) -> str | None:
    """Puts it in words, if it has clearly more."""
    share = f"{own.faults:.0%} of its dialogues' replies ({flags_text(own)})"
    return (
        f"{name} has a fault in {share}, against {theirs.faults:.0%} for {other}"
        if has_more_faults(own, theirs)
        else None
    )


def worst_of(dialogues: Sequence[Played], baseline: Sequence[Played], scores: Sequence[float]) -> list[ShownDialogue]:
    """Those with the most faults come first, then those that lost before the judge, and then the most repetitive."""

    def badness(number: int) -> tuple[float, ...]:
        return dialogues[number].faults, -scores[number] if scores else 0, _repetition(dialogues[number].examined)

    shown = []
    for number in sorted(range(len(dialogues)), key=badness, reverse=True)[:_DIALOGUES_SHOWN]:
        own = dialogues[number]
        first_fault = next((turn for turn, reply in enumerate(own.examined) if reply.has_a_fault), 0)
        start = max(0, min(first_fault - _TURNS_SHOWN // 2, len(own.exchanges) - _TURNS_SHOWN))
        shown.append(
            ShownDialogue(
                persona=_cut(own.user.start.memory),
                turns=_shown(own, start),
                baseline_turns=_shown(baseline[number], start) if baseline else None,
            )
        )
    return shown


def _shown(dialogue: Played, start: int) -> list[ShownTurn]:
    return [
        ShownTurn(turn=turn, message=_cut(said.message), reply=_cut(said.reply), flags=list(examined.flags))
        for turn, (said, examined) in enumerate(zip(dialogue.exchanges, dialogue.examined, strict=True), 1)
    ][start : start + _TURNS_SHOWN]


def _cut(text: str) -> str:
    return text if len(text) <= _CHARACTERS_SHOWN else f"{text[:_CHARACTERS_SHOWN]}…"
