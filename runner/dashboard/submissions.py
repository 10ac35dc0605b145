"""The list of submissions, each one's own page, and any of them side by side."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, NamedTuple

from fastapi import HTTPException, Query, Request

from runner import api, units
from runner.api import browsing
from runner.config.config import MAX_ENTRANTS
from runner.dashboard.admin_routes import KnownId
from runner.dashboard.rendering import ADMIN, PageNumber, Paging, SearchText, named, page_router, render
from runner.errors import InputError
from runner.reports import traffic
from runner.reports.comparison import differing_settings, leading_keys, measured_figures
from runner.reports.document import blocks_as_html
from runner.reports.explanations import STAGES
from runner.reports.pages import Subject, single
from runner.reports.side_by_side import details
from runner.results.record import Record, StageRun

router = page_router()
_PAGE = 50
_OTHER_VERSIONS = 8
_REPLIES = 5
MOST_COMPARED = MAX_ENTRANTS
"""All the entrants of a race fit in one comparison."""


class Share(NamedTuple):
    alias: str
    percent: str
    is_the_last: bool
    """No other member of the alias has users."""


class Exchange(NamedTuple):
    message: str | None
    reply: str
    flaws: list[str]


@router.get("/ui/submissions", dependencies=ADMIN)
def listing(
    request: Request,
    search: SearchText = "",
    status: SearchText = "",
    owner: SearchText = "",
    page: PageNumber = 1,
    picked: Annotated[tuple[SearchText, ...], Query(alias="id")] = (),
) -> str:
    """What has been picked stays picked when the filter or the page changes."""
    registry: api.Registry = request.app.state.registry
    lines, total, counts = browsing.page(registry, _PAGE, page, status=status, owner=owner, search=search)
    listed = {line.submission_id for line in lines}
    picked_elsewhere = [name for name in dict.fromkeys(picked) if name not in listed][: _PAGE + MOST_COMPARED]
    return render(
        "submissions",
        lines=lines,
        picked=picked,
        picked_elsewhere=browsing.summaries(registry, picked_elsewhere),
        paging=Paging(page, _PAGE, total),
        filters={"search": search, "status": status, "owner": owner},
        counts=counts,
    )


@router.get("/ui/submissions/{submission_id}", dependencies=ADMIN)
def one(name: KnownId, request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    found = browsing.details(registry, name, request.app.state.site, _OTHER_VERSIONS)
    subject = found.subject
    shares = [
        Share(alias.name, traffic.percent_text(member.actual_percent), is_the_last=member.actual_percent == 100)
        for alias in api.aliases(rollouts=False, registry=registry)
        for member in alias.members
        if member.submission_id == name and member.actual_percent
    ]
    return render(
        "submission",
        record=subject.record,
        summary=found.summary,
        grace=units.in_words(found.grace),
        shares=shares,
        stages=list(_stages(subject.record)),
        figures=measured_figures([subject.record]),
        exchanges=_exchanges(subject),
        settings=found.settings,
        versions=found.versions,
        actions=found.actions,
    )


@router.get("/ui/submissions/{submission_id}/report", dependencies=ADMIN)
def report(name: KnownId, request: Request) -> str:
    return single(browsing.compared(request.app.state.registry, [name])[0]).html()


def _stages(record: Record) -> Iterator[StageRun]:
    """Yields the stages of its last run, and then those that the run has not reached."""
    yield from record.stages
    reached = {stage.name for stage in record.stages}
    is_under_way = record.status == "pending" or any(stage.status == "running" for stage in record.stages)
    if is_under_way or record.status == "failed":
        status = "waiting" if is_under_way else "not reached"
        yield from (
            StageRun(name=name, status=status, seconds=None, reason=None) for name in STAGES if name not in reached
        )


def _exchanges(subject: Subject) -> list[Exchange]:
    """Returns some of the evaluation's replies, or else the load test's, whose messages are not kept."""
    evaluated = [Exchange(item.message, item.reply, item.flags) for item in subject.evaluated if item.reply is not None]
    evaluation = subject.record.evaluation
    examples = [Exchange(kept.message, kept.reply, kept.flags) for kept in (evaluation.examples if evaluation else ())]
    under_load = [
        Exchange(None, sample.reply, [sample.error] if sample.error else [])
        for sample in subject.samples
        if sample.reply is not None
    ]
    return (evaluated or examples or under_load)[:_REPLIES]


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
    records, verdict = [subject.record for subject in compared], browsing.verdict(registry, compared)
    baselines = [record.evaluation.baseline for record in records if record.evaluation and record.evaluation.baseline]
    names = browsing.display_names(registry, {*ids, *baselines})
    settings = differing_settings([subject.config for subject in compared])
    choices = {key: values for key, values in settings.items() if key.endswith((".mode", ".profile"))}
    leading = leading_keys(choices | settings)
    return render(
        "compare",
        records=records,
        labels=[names.get(name, name) for name in ids],
        verdict=[replace(block, text=named(block.text, names)) for block in verdict.blocks],
        settings={key: values for key, values in settings.items() if key in leading},
        further_settings={key: values for key, values in settings.items() if key not in leading},
        figures=measured_figures(records),
        details=blocks_as_html(list(details(compared, verdict, names))),
    )
