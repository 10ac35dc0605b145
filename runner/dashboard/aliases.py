"""An alias's page, which says how it is going, and the routes that stop and resume its rollout."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Depends, HTTPException, Request

from runner import api
from runner.api import browsing
from runner.config.metrics import BUILT_IN, figure, interval_text
from runner.dashboard.rendering import ADMIN, page_router, render
from runner.reports import rollouts, traffic
from runner.reports.live import alarms, users_needed
from runner.results.live import AliasMove, LiveMember
from runner.results.rollout import RolloutStatus
from runner.runtime.clock import now
from runner.serving.access import administrator

router = page_router()
actions = APIRouter(prefix="/aliases/{alias}", dependencies=[Depends(administrator)], tags=["administration"])
_MOVES, _EVENTS = 24, 10
_BY = "an administrator, through the gateway"


class Plot(NamedTuple):
    """One metric of a member against the control's. Places are percentages of the width, with zero in the middle."""

    metric: str
    better: str
    control: str
    value: str
    difference: str | None
    verdict: str
    needs: str | None
    places: tuple[float, float, float] | None
    """Of the interval's lower end, the difference and the upper end."""


def _find(alias: str, request: Request) -> api.Alias:
    if found := browsing.alias(request.app.state.registry, alias):
        return found
    raise HTTPException(404, f"There is no alias {alias[:80]!r}.")


Found = Annotated[api.Alias, Depends(_find)]


@actions.post("/rollout/{verb}")
def steer(found: Found, verb: Literal["stop", "resume"], request: Request) -> dict[str, Any]:
    """Does what `rollout stop` and `rollout resume` do, and returns the alias as `status --json` prints it."""
    change = api.stop_rollout if verb == "stop" else api.resume_rollout
    return change(found.name, by=_BY, registry=request.app.state.registry).as_json()


@router.get("/ui/aliases/{alias}", dependencies=ADMIN)
def one(found: Found, request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    live = api.live(found.name, registry=registry)
    moves, (control, *others) = live.history[:_MOVES], live.members
    ids = [member.submission_id for member in found.members]
    ids = list(dict.fromkeys([*ids, *(member for move in moves for member in move.percents)]))
    taken_back = browsing.taken_back(registry, found.name, ids)[:_EVENTS]
    return render(
        "alias",
        alias=found,
        live=live,
        alarms=list(alarms(live)),
        plots=[(member, list(_plots(member, control))) for member in others],
        steps=list(_steps(found.rollout)) if found.rollout else [],
        periods=_periods(moves),
        series=ids,
        taken_back=taken_back,
        names=browsing.display_names(registry, {*ids, *(event.submission_id for event in taken_back)}),
        keeps_a_log=bool(request.app.state.site.replies.keep),
        figure=figure,
        traffic=traffic,
        rollouts=rollouts,
    )


def _steps(rollout: RolloutStatus) -> Iterator[tuple[str, str]]:
    """Yields each step's title, and how it stands."""
    is_back = rollout.state == "rolled_back"
    reached = rollout.evidence["percent"] if is_back else rollout.percent
    present = "taken back" if is_back else "done" if rollout.state in ("complete", "settled") else "now"
    for step in [*[0] * bool(rollout.settings.shadow), *rollout.settings.steps]:
        yield (
            f"{step:g}%" if step else "Shadow",
            "done" if step < reached else present if step == reached else "to come",
        )


def _periods(moves: Sequence[AliasMove]) -> list[tuple[AliasMove, float]]:
    """Returns each move with its share of the time since the first, the oldest first."""
    ends: list[datetime] = [now(), *(move.time for move in moves)]
    seconds = [max((end - move.time).total_seconds(), 1) for move, end in zip(moves, ends, strict=False)]
    return [(move, 100 * length / sum(seconds)) for move, length in zip(moves, seconds, strict=True)][::-1]


def _plots(member: LiveMember, control: LiveMember) -> Iterator[Plot]:
    for name, metric in member.metrics.items():
        theirs, places, difference = control.metrics[name], None, None
        if metric.value is None and theirs.value is None:
            continue
        if metric.difference is not None:
            difference = figure(name, metric.difference, "+")
        if metric.difference is not None and metric.interval:
            reach = max(map(abs, metric.interval))
            low, middle, high = (50 + 48 * at / reach for at in sorted([*metric.interval, metric.difference]))
            places, difference = (low, middle, high), f"{difference} ({interval_text(name, metric.interval)})"
        of_the_control, own = ("-" if one.value is None else figure(name, one.value) for one in (theirs, metric))
        better = "higher" if BUILT_IN.get(name, True) else "lower"
        needs = users_needed(metric, theirs)
        yield Plot(name, better, of_the_control, own, difference, str(metric.verdict), needs, places)
