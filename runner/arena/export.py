"""Votes and battles as files: the votes in the form that `votes import` reads, and pairs for TRL's trainers."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from runner.arena.vote_file import EXPORTED_COLUMNS
from runner.chat.conversation import Conversation
from runner.registry.registry import Registry
from runner.registry.tables import BattleRow, BattleTextRow, Json
from runner.registry.vote_lists import Cast

_WINNERS = {1.0: "left", 0.0: "right", 0.5: "tie"}


def vote_rows(registry: Registry) -> Iterator[Json]:
    """An imported vote has the time of its import."""
    for row, name, cast in registry.imports.counted():
        yield _vote_row(name, row.time, cast, f"import {row.number}")
    for battle in registry.votes.battles():
        yield _vote_row(battle.id, battle.time, ((battle.left, battle.right, battle.score or 0), battle.voter), "arena")


def preference_pairs(registry: Registry, left_out: Counter[str]) -> Iterator[Json]:
    """Yields TRL's conversational preference rows with an explicit prompt, and counts why any battle gives none."""
    for battle, texts in registry.battle_texts.voted_on():
        prompt = _messages(Conversation.model_validate(texts.conversation).without_tools())
        if reason := _why_it_teaches_nothing(battle, texts, prompt):
            left_out[reason] += 1
            continue
        sides = [(battle.left, texts.left), (battle.right, texts.right)]
        (winner, chosen), (loser, rejected) = sides if battle.score else reversed(sides)
        yield {
            "prompt": prompt,
            "chosen": [{"role": "assistant", "content": chosen}],
            "rejected": [{"role": "assistant", "content": rejected}],
            "id": battle.id,
            "chosen_model": winner,
            "rejected_model": loser,
        }


def _vote_row(name: str, time: datetime, cast: Cast, source: str) -> Json:
    (left, right, score), voter = cast
    cells = (name, time.isoformat(timespec="seconds"), left, right, _WINNERS[score], source, voter)
    return dict(zip(EXPORTED_COLUMNS, cells, strict=True))


def _messages(conversation: Conversation) -> list[Json]:
    """The persona and the example conversation are the system message, as they are for a model's chat template."""
    persona = "\n\n".join(part for part in (conversation.memory, conversation.prompt) if part.strip())
    turns: list[Json] = [
        {"role": conversation.role_of(turn), "content": turn.message} for turn in conversation.chat_history
    ]
    if closing := conversation.without_closing_instructions()[1]:
        # TRL takes no prompt that ends on a system message, so the instructions are the user's.
        del turns[-len(closing) :]
        said = turns.pop()["content"] if turns and turns[-1]["role"] == "user" else ""
        if text := "\n\n".join(filter(None, [said, *(turn.message for turn in closing)])):
            turns.append({"role": "user", "content": text})
    return [{"role": "system", "content": persona}, *turns] if persona else turns


def _why_it_teaches_nothing(battle: BattleRow, texts: BattleTextRow, prompt: list[Json]) -> str | None:
    if battle.score == 0.5:
        return "were ties"
    if texts.left.strip() == texts.right.strip():
        return "had the same reply on both sides"
    if not prompt or prompt[-1]["role"] != "user":  # a trainer would take the reply to continue the last message
        return "did not end on the user's message"
    return None
