"""What the votes say: the leaderboard and the races."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from fastapi import Request

from runner import api
from runner.api import browsing
from runner.dashboard.overview import overview, race_news
from runner.dashboard.rendering import ANYONE, PageNumber, Paging, SearchText, page_router, render
from runner.reports import races
from runner.serving.access import Caller

router = page_router()
_PAGE = 100
_CURRENT = ("deployed", "pending", "failed", "inactive")
_SECTIONS = ("own", "ranked", "unranked")
_OF_THE_BOARD = {"search", "status", "owner", "group", "page", "together"}


@router.get("/", dependencies=ANYONE)
@router.get("/ui/leaderboard", dependencies=ANYONE)
def board(
    request: Request,
    caller: Caller,
    search: SearchText = "",
    status: SearchText = "",
    owner: SearchText = "",
    group: SearchText = "",
    page: PageNumber = 1,
    together: bool = False,
) -> str:
    """At `/` an administrator gets the overview, unless the query filters the leaderboard."""
    is_admin = caller == "admin"
    if is_admin and request.url.path == "/" and _OF_THE_BOARD.isdisjoint(request.query_params):
        return overview(request)
    registry: api.Registry = request.app.state.registry
    arena = request.app.state.site.arena
    filters = {"status": status, "developer_uid": owner, "ranking_group": group}
    rows = browsing.board(registry, arena, [status] if status else _CURRENT, search, filters, is_admin)
    rows.sort(key=lambda row: _place(row, together))
    paging = Paging(page, _PAGE, len(rows))
    shown = rows[paging.start : paging.end]
    low, high = _axis(shown, arena.bar)
    return render(
        "leaderboard",
        sections=[(name, list(group)) for name, group in groupby(shown, lambda row: _section(row, together))],
        names=browsing.display_names(registry, [row["submission_id"] for row in shown]) if is_admin else {},
        paging=paging,
        link=lambda **changes: f"/ui/leaderboard?{request.url.include_query_params(**changes).query}",
        filters={"search": search, "status": status, "owner": owner, "group": group},
        together=together,
        place=lambda rating: round(100 * (rating - low) / (high - low), 1),
        arena=arena,
        races=race_news(registry, is_admin),
    )


@router.get("/ui/races", dependencies=ANYONE)
def all_races(request: Request, caller: Caller) -> str:
    registry: api.Registry = request.app.state.registry
    recent = [race if caller == "admin" else race.for_voters() for race in api.races(registry=registry)]
    entrants = [entrant.submission_id for race in recent for entrant in race.entrants]
    names = browsing.display_names(registry, entrants) if caller == "admin" else {}
    return render("races", races=recent, words=races, names=names)


def _section(row: Mapping[str, Any], together: bool) -> str:
    if row["status"] in _CURRENT and not together:
        return "own"
    return "ranked" if row["rank"] else "unranked"


def _place(row: Mapping[str, Any], together: bool) -> tuple[int, int]:
    """Among the site's own that have no rank, the live ones come first, however many old failures there are."""
    section = _section(row, together)
    return _SECTIONS.index(section), _CURRENT.index(row["status"]) if section == "own" and not row["rank"] else -1


def _axis(rows: Sequence[Mapping[str, Any]], bar: float) -> tuple[float, float]:
    ends = [bar - 1, bar + 1, *(end for row in rows for end in row["celo_interval"] or ())]
    return min(ends), max(ends)
