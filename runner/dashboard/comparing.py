"""Any submissions side by side: which is the best, how their settings differ, and what each has cost."""

from typing import Annotated

from fastapi import HTTPException, Query, Request

from runner import api
from runner.api import browsing
from runner.config.run_options import MAX_ENTRANTS
from runner.dashboard.rendering import ADMIN, SearchText, page_router, render
from runner.errors import InputError
from runner.reports.comparison import differing_settings, leading_keys, measured_figures
from runner.reports.document import blocks_as_html
from runner.reports.pages import side_by_side

router = page_router()
MOST_COMPARED = MAX_ENTRANTS
"""All the entrants of a race fit in one comparison."""


@router.get("/ui/compare", dependencies=ADMIN)
def compare(request: Request, picked: Annotated[tuple[SearchText, ...], Query(alias="id")] = ()) -> str:
    registry: api.Registry = request.app.state.registry
    ids = list(dict.fromkeys(picked))
    if not 2 <= len(ids) <= MOST_COMPARED:
        raise InputError(
            f"A comparison takes 2 to {MOST_COMPARED} submissions, and this one has {len(ids)}.",
            "Go back, and tick those that you want to compare.",
        )
    known = {summary.submission_id for summary in browsing.summaries(registry, ids)}
    if unknown := [name for name in ids if name not in known]:
        raise HTTPException(404, f"There is no submission {unknown[0][:80]!r}.")
    compared = browsing.compared(registry, ids, request.app.state.site.arena)
    records, blocks = [subject.record for subject in compared], side_by_side(compared).blocks
    # The report's first table has a row for each submission. This page turns it round, and splits it in two.
    table = next(place for place, block in enumerate(blocks) if block.kind == "table")
    settings = differing_settings([subject.config for subject in compared])
    choices = {key: values for key, values in settings.items() if key.endswith((".mode", ".profile"))}
    leading = leading_keys(choices | settings)
    return render(
        "compare",
        records=records,
        verdict=blocks_as_html(blocks[:table]),
        settings={key: values for key, values in settings.items() if key in leading},
        further_settings={key: values for key, values in settings.items() if key not in leading},
        figures=measured_figures(records),
        details=blocks_as_html(blocks[table + 1 :]),
    )
