"""The list of submissions, from which any can be picked, and each one's own page."""

from collections.abc import Iterator
from typing import Annotated, NamedTuple

from fastapi import Query, Request

from runner import api
from runner.api import browsing
from runner.dashboard.admin_routes import KnownId
from runner.dashboard.comparing import MOST_COMPARED
from runner.dashboard.paging import PageNumber, Paging
from runner.dashboard.rendering import ADMIN, SearchText, page_router, render
from runner.reports import traffic
from runner.reports.comparison import measured_figures
from runner.reports.explanations import STAGES
from runner.reports.pages import Subject, single
from runner.results.record import Record, StageRun

router = page_router()
_PAGE = 50
_OTHER_VERSIONS = 8
_REPLIES = 5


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
    details = browsing.details(registry, name, request.app.state.site.arena, _OTHER_VERSIONS)
    subject = details.subject
    shares = [
        (alias.name, traffic.percent_text(member.actual_percent))
        for alias in api.aliases(registry=registry)
        for member in alias.members
        if member.submission_id == name and member.actual_percent
    ]
    return render(
        "submission",
        record=subject.record,
        summary=details.summary,
        shares=shares,
        stages=list(_stages(subject.record)),
        figures=measured_figures([subject.record]),
        exchanges=_exchanges(subject),
        settings=details.settings,
        versions=details.versions,
        actions=details.actions,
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
