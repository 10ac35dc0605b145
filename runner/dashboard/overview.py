"""The first page: what is live, where the traffic goes, and what is running or has failed."""

from fastapi import Request

from runner import api
from runner.api import browsing
from runner.dashboard.rendering import render
from runner.reports import races, traffic

_LINES = 5
_LIVE_LINES = 12


def overview(request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    seen, aliases = (
        browsing.overview(registry, request.app.state.site.arena, _LINES, _LIVE_LINES),
        api.aliases(registry=registry),
    )
    named = [row["submission_id"] for row in seen.best]
    named += [member.submission_id for alias in aliases for member in alias.members]
    return render(
        "overview",
        **vars(seen),
        engines=api.usage(registry=registry).engines,
        aliases=aliases,
        traffic=traffic,
        names=browsing.display_names(registry, named),
        races=[races.headline(race) for race in api.races(registry=registry) if not race.ended],
    )
