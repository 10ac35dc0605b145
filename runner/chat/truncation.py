"""Cuts a conversation down to a window, by counting the tokens of the real input."""

import math
from collections.abc import Callable

from runner.chat.conversation import Conversation, Turn
from runner.chat.cuts import BYTES_A_TOKEN, LONGEST_TOKEN, Cuts, History, Size, in_steps, least_cut
from runner.chat.reply_errors import ContextExceeded
from runner.chat.tokenizer import Tokenizer
from runner.errors import InputError

Render = Callable[[Conversation], str]
_AROUND_A_MESSAGE = 8  # tokens that a template may write for each


class Inputs:
    """Renders and encodes each cut of one request's conversation once."""

    def __init__(self, render: Render, encode: Callable[[str], list[int]]) -> None:
        self._render, self._encode = render, encode
        self._made: list[tuple[Conversation, tuple[str, list[int]]]] = []

    def of(self, conversation: Conversation) -> tuple[str, list[int]]:
        for earlier, made in self._made:
            if earlier is conversation:
                return made
        text = self._render(conversation)
        self._made.append((conversation, (text, self._encode(text))))
        return self._made[-1][1]

    def size(self, conversation: Conversation) -> int:
        return len(self.of(conversation)[1])


def fit(
    conversation: Conversation,
    tokenizer: Tokenizer,
    input_size: Size,
    render_memory: Render,
    window: int,
    by_message: bool,
    step: float = 0,
) -> Conversation:
    """Only users' text is cut, so every template keeps its markers."""
    conversation, instructions = conversation.without_closing_instructions()

    def size(candidate: Conversation) -> int:
        return input_size(candidate.followed_by(instructions))

    def memory_size(candidate: Conversation) -> int:
        return len(tokenizer.encode(render_memory(candidate)))

    whole, conversation = conversation, _within_reach(conversation, window)
    if memory_size(conversation) > window // 2:
        conversation = least_cut(_memory_cuts(conversation, tokenizer), memory_size, window // 2)[0]
    if instructions:
        instructions = _first_instructions(instructions, tokenizer, (window - memory_size(conversation)) // 2)
    if whole.memory != conversation.memory:
        whole = whole.model_copy(update={"memory": conversation.memory})
    if kept := in_steps(whole, size, window, step):
        return kept.followed_by(instructions)
    conversation, fits = _cut_history(conversation, tokenizer, size, window, by_message)
    if not fits:  # the end of the newest turn matters more than the rest of the memory
        conversation, fits = least_cut(_memory_cuts(conversation, tokenizer), size, window)
    if not fits:
        raise InputError(
            f"The names and templates alone take {size(conversation)} tokens, and the window has {window}.",
            "Shorten the names, or raise generation.max_input_tokens.",
        )
    return conversation.followed_by(instructions)


def drop_history(conversation: Conversation, size: Size, window: int, most: int, step: float) -> Conversation:
    """Cuts no text. The prompt goes, and then the oldest exchanges, until the input's `size` is within the `window`.

    The memory, the tools, every instruction, and the user's newest message with all that follows it, stay. They may
    take up to `most` tokens. So may the user's messages just before that one, such as a document that it asks about.
    """
    if kept := in_steps(conversation, size, window, step, keeps_instructions=True):
        return kept
    turns, history = conversation.chat_history, History(conversation, keeps_instructions=True)
    asked = [place for place, turn in enumerate(turns) if conversation.role_of(turn) == "user"]
    newest, reach = asked[-1] if asked else 0, most * LONGEST_TOKEN
    if history.from_turn(newest).characters > reach:
        raise ContextExceeded(None, most)
    replied = max((place + 1 for place, turn in enumerate(turns[:newest]) if conversation.is_bot(turn)), default=0)
    is_in_reach = history.length_from(replied) <= reach
    if replied < newest and is_in_reach and window < size(history.from_turn(replied)) <= most:
        return history.from_turn(replied)
    kept, fits = least_cut(history.cuts(sorted({0, *asked}), reach), size, window)
    if not fits and (needed := size(kept)) > most:
        raise ContextExceeded(needed, most)
    return kept


def first_tokens(tokenizer: Tokenizer, text: str, tokens: int) -> str:
    """Cuts the text down to its first tokens. A cut can change how the rest is encoded, so it counts again."""
    while (excess := len(tokenizer.encode(text)) - max(tokens, 1)) > 0:
        dropped_starts = tokenizer.boundaries(text)[-excess:]
        text = text[: dropped_starts[0]]
    return text


def _first_instructions(instructions: tuple[Turn, ...], tokenizer: Tokenizer, room: int) -> tuple[Turn, ...]:
    """Instructions after the history have room of their own. Past it they are cut from their end."""
    kept = []
    for instruction in instructions:
        if room > 0:
            text = first_tokens(tokenizer, instruction.message[: room * LONGEST_TOKEN], room)
            kept.append(instruction.with_message(text))
            room -= len(tokenizer.encode(text)) + _AROUND_A_MESSAGE
    return tuple(kept)


def _within_reach(conversation: Conversation, window: int) -> Conversation:
    """Drops what is far outside the window, so that the work does not grow with the request."""
    room = reach = window * LONGEST_TOKEN
    if conversation.characters <= reach:
        return conversation
    turns: list[Turn] = []
    for turn in reversed(conversation.chat_history):
        if room > 0:
            turns.append(turn.with_message(turn.message[-reach:]))
            room -= len(turn.message)
    kept = {"memory": conversation.memory[:reach], "prompt": conversation.prompt[-reach:] if room > 0 else ""}
    return conversation.model_copy(update=kept | {"chat_history": tuple(reversed(turns))})


def _memory_cuts(conversation: Conversation, tokenizer: Tokenizer) -> Cuts:
    memory = conversation.memory
    ends = [len(memory), *reversed(tokenizer.boundaries(memory))]
    return lambda index: conversation.model_copy(update={"memory": memory[: ends[index]]}), ends


def _cut_history(
    conversation: Conversation, tokenizer: Tokenizer, size: Size, window: int, by_message: bool
) -> tuple[Conversation, bool]:
    """The prompt goes from its start, then the turns from the oldest, down to the newest one's last token.

    It finds how many whole parts have to go, and then how much of the last of them can stay.
    """
    prompt, turns = conversation.prompt, conversation.chat_history

    def from_character(part: int, start: int) -> Conversation:
        if part == 0:
            return conversation.model_copy(update={"prompt": prompt[start:]})
        first = turns[part - 1].with_message(turns[part - 1].message[start:])
        return conversation.model_copy(update={"prompt": "", "chat_history": (first, *turns[part:])})

    history = History(conversation, keeps_instructions=False)
    whole, fits = least_cut(history.cuts(range(max(len(turns), 1)), math.inf), size, window)
    if fits and whole is conversation:
        return whole, True
    part = len(turns) - len(whole.chat_history) if fits else len(turns)
    if fits and part and by_message:
        return whole, True
    starts = tokenizer.boundaries(turns[part - 1].message.rstrip() if part else prompt)
    after = size(whole) if fits else 0
    lengths = [(after + left) * BYTES_A_TOKEN for left in range(len(starts), 0, -1)]
    partial, partly_fits = least_cut((lambda index: from_character(part, starts[index]), lengths), size, window)
    if fits and not partly_fits:
        return whole, True
    return partial, partly_fits
