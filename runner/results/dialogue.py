"""What whole conversations have shown of a model."""

from runner.results.result import Figures


class TurnFigures(Figures):
    """Of one turn, over the conversations that reached it. A first reply has nothing to repeat."""

    conversations: int
    repetition: float | None
    flags: dict[str, float]
    characters: float
    """The mean length of a reply."""


class DialogueFigures(Figures):
    repetition: float
    """The mean, from 0 to 1, of each reply's largest overlap of words with an earlier one of its conversation."""
    flags: dict[str, float]
    """Of the replies that could have each, the share that has it."""
    faults: float
    """The share of the replies with any flag but `opens_alike`, which may be a voice."""
    flaws: float
    """The share that speaks for the user, is empty, loops or leaks markers."""
    faults_by_conversation: list[float]
    growth: float | None
    """The length of the replies in the conversations' second halves, over that in their first."""
    by_turn: list[TurnFigures]


class ShownTurn(Figures):
    turn: int
    message: str
    reply: str
    flags: list[str]


class ShownDialogue(Figures):
    persona: str
    turns: list[ShownTurn]
    baseline_turns: list[ShownTurn] | None
    """The baseline met the same user."""


class DialogueResult(DialogueFigures):
    set: str
    """Names the users. Results with the same name can be compared, conversation by conversation."""
    built_in: bool
    user: str
    conversations: int
    turns: int
    """The longest conversation has so many replies."""
    replies: int
    worst: list[ShownDialogue]
    measurement: int | None = None
    """The registry keeps all that was said under this number."""

    baseline_figures: DialogueFigures | None
    verdicts_won: float | None
    """Its share of the judge's verdicts, with no allowance for length."""
    win_rate: float | None
    win_interval: list[float] | None
    judge: str | None
