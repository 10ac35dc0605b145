"""What a report shows of whole conversations: each figure against the turn, and the worst ones to read."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from runner.config.testing import RECORDED
from runner.evaluation.dialogues import Exchange
from runner.evaluation.summary import flags_text, win_text
from runner.registry.registry import Registry
from runner.reports import charts
from runner.reports.document import Block
from runner.reports.quality import flagged
from runner.results.dialogue import DialogueFigures, DialogueResult, ShownDialogue
from runner.results.record import Record
from runner.units import counted

Dialogues = Sequence[Sequence[Exchange]]
_MOST_COMPARED, _SIDE_BY_SIDE, _TURNS_SHOWN = 6, 2, 20
_TITLES = {
    "repeats": "Repeats a reply",
    "opens_alike": "Opens as one did",
    "refuses": "Refuses",
    "breaks_character": "Breaks character",
    "speaks_as_user": "Speaks for the user",
    "empty": "Empty",
    "looping": "Loops",
    "leaks_markers": "Leaks markers",
}


def of_one(record: Record) -> Iterator[Block]:
    if record.evaluation is None or (result := record.evaluation.dialogue) is None:
        return
    baseline = str(record.evaluation.baseline)
    said = [_who_it_met("It", result), _in_words("Its", result)]
    if result.baseline_figures:
        said.append(_in_words("The baseline's", result.baseline_figures))
    if wins := win_text(result):
        said.append(f"It wins {wins} of whole dialogues against {baseline}, as judged by {result.judge}.")
    elif result.verdicts_won is not None:
        said.append(f"With no allowance for length, it won {result.verdicts_won:.0%} of the judge's verdicts.")
    yield Block("heading", "Dialogues")
    yield Block("text", " ".join(said))
    yield from _charts({record.submission_id: result} | _its_baseline(record, result))
    for number, shown in enumerate(result.worst):
        yield from _transcript("Its next worst dialogue" if number else "Its worst dialogue", record, shown, {})


def read_dialogues(registry: Registry, record: Record) -> Dialogues:
    """Returns none if the manager has dropped them."""
    number = record.evaluation.dialogue.measurement if record.evaluation and record.evaluation.dialogue else None
    items = [] if number is None else registry.measurements.get(number).items
    return [list(map(Exchange.model_validate, item["exchanges"])) for item in items]


def compared(records: Sequence[Record], said: Mapping[str, Dialogues], labels: Mapping[str, str]) -> Iterator[Block]:
    """The best record is first, and the columns are in the order of the labels. One that has failed is shown too."""
    played = [(one, one.evaluation.dialogue) for one in records if one.evaluation and one.evaluation.dialogue]
    alike = [(record, result) for record, result in played if result.set == played[0][1].set]
    if not alike:
        return
    shown = sorted(alike[:_MOST_COMPARED], key=lambda one: list(labels).index(one[0].submission_id))
    results = {labels[record.submission_id]: result for record, result in shown}
    of_how_many = f" These are the best {len(shown)} of {len(alike)}." if len(alike) > len(shown) else ""
    yield Block("heading", "Dialogues")
    yield Block("text", _who_it_met("Each", shown[0][1]) + of_how_many)
    yield from _charts(results | {labels.get(name, name): its for name, its in _its_baseline(*alike[0]).items()})
    kept = {labels[one.submission_id]: said[one.submission_id] for one, _ in shown if said[one.submission_id]}
    if len(kept) > 1:
        yield from _side_by_side(kept, results)
    for record, result in shown:
        if result.faults or len(kept) < 2:
            title = f"The worst dialogue of {labels[record.submission_id]}"
            yield from _transcript(title, record, result.worst[0], labels)


def _side_by_side(said: Mapping[str, Dialogues], results: Mapping[str, DialogueResult]) -> Iterator[Block]:
    """Shows those in which their shares of faults lie furthest apart."""
    faults = list(zip(*(results[label].faults_by_conversation for label in said), strict=True))
    most_unlike = sorted(range(len(faults)), key=lambda number: min(faults[number]) - max(faults[number]))
    for number in most_unlike[:_SIDE_BY_SIDE]:
        rows = [["user", *said]]
        turns = list(zip(*(dialogues[number] for dialogues in said.values()), strict=True))
        for turn, exchanges in enumerate(turns[:_TURNS_SHOWN], 1):
            message = exchanges[0].message
            rows.append([f"{turn}. {message}", *(_asked(one.message, message) + one.reply for one in exchanges)])
        rows.append(["Replies with a fault", *(f"{share:.0%} of {len(turns)}" for share in faults[number])])
        yield Block("text", f"Dialogue {number + 1}, side by side:")
        yield Block("replies", rows=rows)


def _asked(message: str, usual: str) -> str:
    """A model that plays the user says other things to each, which then stand above the reply."""
    return "" if message == usual else f"[user: {message}]\n"


def _who_it_met(who: str, result: DialogueResult) -> str:
    source = "built-in" if result.built_in else "held-out"
    played = f"{result.user} played the user, from {source} openings."
    user = f"The user's turns are {source} ones." if result.user == RECORDED else played
    return f"{who} held {counted(result.conversations, 'dialogue')} of up to {result.turns} turns. {user}"


def _in_words(whose: str, figures: DialogueFigures) -> str:
    growth = (
        "" if figures.growth is None else f", and later replies are {figures.growth:.2f} times as long as earlier ones"
    )
    flags = flags_text(figures) or "none is flagged"
    return f"{whose} repetition is {figures.repetition:.2f}{growth}. Of the replies: {flags}."


def _its_baseline(record: Record, result: DialogueResult) -> dict[str, DialogueFigures]:
    name = record.evaluation and record.evaluation.baseline
    return {name: result.baseline_figures} if name and result.baseline_figures else {}


def _charts(models: Mapping[str, DialogueFigures]) -> Iterator[Block]:
    turns = {name: figures.by_turn for name, figures in models.items()}
    overlaps = {name: [turn.repetition for turn in own] for name, own in turns.items()}
    lengths = {name: [turn.characters for turn in own] for name, own in turns.items()}
    panels = [
        partial(charts.lines_by_turn, "Repetition", overlaps, 1),
        partial(charts.lines_by_turn, "Characters in a reply", lengths, None),
    ]
    yield Block("chart", "Repetition and length, by turn", draw=partial(charts.svg, 2.8, *panels))
    panels = [
        partial(charts.lines_by_turn, title, {name: [t.flags.get(flag) for t in own] for name, own in turns.items()}, 1)
        for flag, title in _TITLES.items()
        if any(figures.flags[flag] for figures in models.values())
    ]
    if panels:
        yield Block("chart", "The share of the replies with each flag, by turn", draw=partial(charts.svg, 2.4, *panels))


def _transcript(title: str, record: Record, shown: ShownDialogue, labels: Mapping[str, str]) -> Iterator[Block]:
    rows = [["user", labels.get(record.submission_id, record.submission_id)]]
    rows += [[f"{turn.turn}. {turn.message}", flagged(turn.reply, turn.flags)] for turn in shown.turns]
    if shown.baseline_turns and record.evaluation:
        baseline = str(record.evaluation.baseline)
        rows[0].append(f"{labels.get(baseline, baseline)}, the baseline")
        for row, own, theirs in zip(rows[1:], shown.turns, shown.baseline_turns, strict=True):
            row.append(_asked(theirs.message, own.message) + flagged(theirs.reply, theirs.flags))
    yield Block("text", f"{title}, as “{shown.persona}”:" if shown.persona else f"{title}:")
    yield Block("replies", rows=rows)
