"""Says what became of each row of the held-out data."""

from collections.abc import Sequence

from runner.config.served import Generation
from runner.evaluation.cases import CaseSet, skipped_text
from runner.evaluation.items import Cut
from runner.results.stages import Rows


def rows_of(cases: CaseSet, cuts: Sequence[Cut | None]) -> Rows:
    """`cuts` has an entry for each case."""
    whole = cuts.count(None)
    total = len(cuts) + sum(cases.skipped.values())
    return Rows(total=total, used=whole, cut=len(cuts) - whole, skipped=dict(cases.skipped))


def notes_on_the_rows(cases: CaseSet, cuts: Sequence[Cut | None], generation: Generation) -> list[str]:
    """Returns nothing if each row was used whole."""
    rows, count, said = rows_of(cases, cuts), len(cases.cases), []
    window = "generation.max_input_tokens" if generation.max_input_tokens else "fit serving.max_model_len"
    if rows.skipped:
        said.append(f"Of {rows.total:,} held-out rows, {count:,} are evaluated: {skipped_text(rows.skipped)}.")
    if cut := cuts.count("conversation"):
        said.append(f"{cut} of {count} conversations are cut to {window}.")
    if cut := cuts.count("answer"):
        said.append(f"In {cut} of {count} conversations the answer is too long, so only its start is scored.")
    if unanswered := sum(case.reference is None for case in cases.cases):
        said.append(f"{unanswered} of {count} conversations have no answer in words by the bot, and so give no loss.")
    return [" ".join(said)] if said else []
