"""The users whom a model meets in its dialogues. They depend on the settings alone, so all variants meet the same."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import groupby, pairwise, takewhile
from pathlib import Path

from runner.chat.conversation import Conversation, Turn
from runner.config.defaults import section_defaults
from runner.config.testing import RECORDED, DialogueSettings, Evaluated
from runner.evaluation.cases import CaseSet, case_set, is_in_part
from runner.evaluation.held_out import Case
from runner.units import counted

_FEWEST_MESSAGES, _FEWEST_JOINED = 3, 5
_CHARACTERS_OF_A_PERSONA = 1000
_PLAY_THE_USER = (
    "You play a person who is chatting with {bot}. {persona}\n"
    "Write only that person's next message, in one or two sentences and in the language of the chat. "
    "React to what {bot} has said, and keep the chat going."
)
_BEFORE_THE_OPENING = "(The chat begins.)"
Said = tuple[Turn, ...]
"""All that the user's side says before one reply."""


@dataclass(frozen=True)
class User:
    start: Conversation
    """The bot's persona, and any greeting of the bot's."""
    messages: tuple[Said, ...]
    """A model that plays the user is given only the first, as its opening."""
    persona: str = ""

    def chat_for_its_player(self, played: Iterable[tuple[str, str]]) -> list[dict[str, str]]:
        """`played` has each message with its reply. The model that plays the user sees them with the roles swapped."""
        earlier = " / ".join(map(text_of, self.messages))[:_CHARACTERS_OF_A_PERSONA]
        persona = self.persona or f"You write in the manner, and about the things, of these messages: {earlier}"
        greeting = "\n".join(turn.message for turn in self.start.chat_history) or _BEFORE_THE_OPENING
        chat = [("system", _PLAY_THE_USER.format(bot=self.start.bot_name, persona=persona)), ("user", greeting)]
        for message, reply in played:
            chat += [("assistant", message), ("user", reply or "...")]
        return [{"role": role, "content": text} for role, text in chat]


@dataclass(frozen=True)
class UserSet:
    name: str
    users: tuple[User, ...]
    turns: tuple[int, ...]
    """The number of replies that each gets."""
    is_recorded: bool
    built_in: bool


def text_of(said: Said) -> str:
    return "\n".join(turn.message for turn in said if not turn.is_instruction)


def users_of(settings: Evaluated) -> UserSet | None:
    if not settings.dialogue.is_played:
        return None
    of_all_parts = settings.model_copy(update={"part": "all"})  # several rows may be of one user
    cases = case_set(of_all_parts) if settings.conversations else None
    return _users(cases, settings.part, settings.dialogue, settings.output_tokens)


@lru_cache(maxsize=8)
def _users(cases: CaseSet | None, part: str, asked: DialogueSettings, output_tokens: int | None) -> UserSet:
    is_recorded = asked.user == RECORDED
    rows = _distinct(case.conversation for case in cases.cases if not _needs_tools(case)) if cases else []
    everyone = _joined(rows, asked.turns) if is_recorded else rows
    held_out = [user for number, user in enumerate(everyone) if is_in_part(number, part)]
    found = sorted(held_out or _built_in_users(part), key=lambda user: -min(len(user.messages), asked.turns))
    users = tuple(replace(user, messages=user.messages[: asked.turns]) for user in found[: asked.conversations])
    turns = tuple(len(user.messages) if is_recorded else asked.turns for user in users)
    played_by = [] if is_recorded else [asked.user, asked.user_model, _PLAY_THE_USER]
    digest = hashlib.sha256(ascii([users, turns, output_tokens, played_by]).encode()).hexdigest()[:16]
    return UserSet(f"dialogue/{digest}", users, turns, is_recorded, built_in=not held_out)


def notes_on_the_users(settings: Evaluated) -> list[str]:
    """Says where the dialogues are not those that were asked for. Too few are noted only if the size was raised."""
    found, asked = users_of(settings), settings.dialogue
    if found is None:
        return []
    notes, usual = [], section_defaults("evaluation", {"kind": settings.kind})["dialogue"]
    if found.built_in and settings.conversations:
        notes.append("The dialogues are built-in ones, since the held-out rows are too short or need tools.")
    replies = asked.turns * asked.conversations
    if sum(found.turns) < replies and replies > usual["turns"] * usual["conversations"]:
        notes.append(
            f"There are users for only {counted(len(found.users), 'dialogue')} with {sum(found.turns):,} turns in all, "
            f"and not for {asked.conversations} of {asked.turns} turns each. Give more in evaluation.conversations, "
            "and raise evaluation.max_conversations if it is the limit."
        )
    return notes


def _needs_tools(case: Case) -> bool:
    """A dialogue can run no tool, so a good model would decline."""
    return bool(case.tools) or case.conversation.uses_tools


def _distinct(conversations: Iterable[Conversation]) -> list[User]:
    """A row whose user only says the start of what another's does is left out."""
    users = dict.fromkeys(user for user in map(_recorded, conversations) if user.messages)
    ordered = sorted(users, key=lambda user: (repr(user.start), list(map(repr, user.messages))))
    starts = {
        one
        for one, following in pairwise(ordered)
        if one == replace(following, messages=following.messages[: len(one.messages)])
    }
    return [user for user in users if user not in starts]


def _recorded(conversation: Conversation) -> User:
    """Of the bot's own turns, only its greeting stays."""

    def is_before_the_user(turn: Turn) -> bool:
        return conversation.role_of(turn) != "user"

    greeting = tuple(takewhile(is_before_the_user, conversation.chat_history))
    runs = groupby(conversation.chat_history[len(greeting) :], conversation.is_bot)
    messages = tuple(filter(text_of, (tuple(run) for is_bot, run in runs if not is_bot)))
    return User(conversation.model_copy(update={"chat_history": greeting}), messages)


def _joined(rows: Sequence[User], turns: int) -> list[User]:
    """Rows that are too short to be conversations follow each other, if they are said to the same persona."""
    fewest, short = min(_FEWEST_MESSAGES, turns), defaultdict[Conversation, list[Said]](list)
    for row in rows:
        if len(row.messages) < fewest:
            short[row.start] += row.messages
    joined = [
        User(start, tuple(messages[place : place + turns]))
        for start, messages in short.items()
        for place in range(0, len(messages) - min(_FEWEST_JOINED, turns) + 1, turns)
    ]
    return [*(row for row in rows if len(row.messages) >= fewest), *joined]


@cache
def _built_in_users(part: str) -> list[User]:
    """Each goes on with the messages of those that follow it, so that a dialogue can be long."""
    text = Path(__file__).with_name("built_in_users.txt").read_text(encoding="utf-8")
    blocks = [block.splitlines() for number, block in enumerate(text.split("\n\n")[1:]) if is_in_part(number, part)]
    users = []
    for number, (heading, *_) in enumerate(blocks):
        bot, memory, persona = heading.split("|")
        lines = [line for block in (*blocks[number:], *blocks[:number]) for line in block[1:]]
        start = Conversation(memory=memory, bot_name=bot, chat_history=())
        users.append(User(start, tuple((Turn(start.user_name, line),) for line in lines), persona))
    return users
