"""Finds where to cut a conversation, in as few renderings as it can."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from operator import neg

from runner.chat.conversation import Conversation

Size = Callable[[Conversation], int]
Cuts = tuple[Callable[[int], Conversation], Sequence[int]]
"""The function makes ever deeper cuts by number. The sequence has about how many bytes each leaves."""
BYTES_A_TOKEN = 4  # as in English
LONGEST_TOKEN = 32  # characters, on average over a whole window
_MOST_HALVINGS = 4


class History:
    def __init__(self, conversation: Conversation, keeps_instructions: bool) -> None:
        self._conversation, self._keeps_instructions = conversation, keeps_instructions
        self.ends = [0, *accumulate(turn.bytes for turn in conversation.chat_history)]
        """So many bytes come before each turn."""
        self._besides = conversation.model_copy(update={"prompt": "", "chat_history": ()}).characters
        self._made = {} if conversation.prompt else {0: conversation}
        """A cut that is asked for again is the same object, so that it is rendered once."""

    def length_from(self, start: int) -> int:
        return self._besides + self.ends[-1] - self.ends[start]

    def from_turn(self, start: int) -> Conversation:
        if start not in self._made:
            turns = self._conversation.chat_history
            instructions = [turn for turn in turns[:start] if turn.is_instruction] if self._keeps_instructions else []
            kept = {"prompt": "", "chat_history": (*instructions, *turns[start:])}
            self._made[start] = self._conversation.model_copy(update=kept)
        return self._made[start]

    def cuts(self, starts: Sequence[int], reach: float) -> Cuts:
        """The prompt goes first. What is far outside the window is left out, so the work does not grow with it."""
        prompt = self._conversation.prompt
        lengths: dict[int | None, int] = {None: self.length_from(0) + len(prompt)} if prompt else {}
        lengths |= {start: self.length_from(start) for start in starts}
        tried = [start for start, length in lengths.items() if length <= reach or start == starts[-1]]

        def cut(index: int) -> Conversation:
            start = tried[index]
            return self._conversation if start is None else self.from_turn(start)

        return cut, [lengths[start] for start in tried]


def in_steps(
    conversation: Conversation, size: Size, window: int, step: float, keeps_instructions: bool = False
) -> Conversation | None:
    """Drops history up to one of some marks, which are counted from its start and so stay where they are as it grows.

    They are counted in bytes, so that nothing outside the window is tokenized. A step may be too long: the bytes are
    dense in tokens, or the system prompt or the newest message leave little room. The marks then move closer. Returns
    None if none of them fits and keeps as much of the history's room as two steps would.
    """
    if not step:
        return None
    history, roles = History(conversation, keeps_instructions), map(conversation.role_of, conversation.chat_history)
    spoken = [(place, role) for place, role in enumerate(roles) if role != "system"]
    exchanges = [0, *(place for (_, before), (place, role) in pairwise(spoken) if role == "user" != before)]
    for halvings in range(_MOST_HALVINGS + 1):
        spacing, ends = max(window * step * BYTES_A_TOKEN / 2**halvings, 1), history.ends
        marks = [
            0,
            *(place for before, place in pairwise(exchanges) if ends[place] // spacing > ends[before] // spacing),
        ]
        if history.length_from(marks[-1]) <= window * LONGEST_TOKEN:
            kept, fits = least_cut(history.cuts(marks, window * LONGEST_TOKEN), size, window)
            if fits and kept is conversation:
                return kept
            if fits:
                least = size(history.from_turn(exchanges[-1]))
                if size(kept) - least >= (window - least) * (1 - step) ** 2:
                    return kept
    return None


def least_cut(cuts: Cuts, size: Size, limit: int) -> tuple[Conversation, bool]:
    """Returns the cut that fits where the one before it does not, and True. If none fits: the deepest, and False.

    Each try renders an input. Size follows length closely, so aiming by the length takes two or three.
    """
    cut, lengths = cuts
    over, within, tries = -1, len(lengths), 0
    kept: dict[int, Conversation] = {}
    aim, rate, last = float(limit * BYTES_A_TOKEN), float(BYTES_A_TOKEN), None
    while within - over > 1:
        tries += 1
        aimed = bisect_left(lengths, -aim, key=neg) if tries % 5 else (over + within) // 2  # halving bounds the tries
        index = min(max(aimed, over + 1), within - 1)
        kept[index] = cut(index)
        tokens = size(kept[index])
        over, within = (over, index) if tokens <= limit else (index, within)
        if last and (lengths[index] - last[0]) * (tokens - last[1]) > 0:
            rate = (lengths[index] - last[0]) / (tokens - last[1])
        aim, last = lengths[index] + (limit - tokens) * rate, (lengths[index], tokens)
    return (kept[within], True) if within < len(lengths) else (kept[over], False)
