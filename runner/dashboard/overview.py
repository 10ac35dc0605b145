"""The site at a glance: what is live, where the traffic goes, what has failed, and what the engines cost."""

from fastapi import Request

from runner import api
from runner.api import browsing
from runner.dashboard.rendering import ADMIN, named, page_router, render
from runner.reports import races, traffic
from runner.reports.rollouts import rollout_sentences
from runner.reports.usage import holding, hours, money

_LINES, _ENDED_RACES = 5, 3
_LIVE_LINES = 12
router = page_router()
_LARGEST = 100


def overview(request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    seen, aliases = (
        browsing.overview(registry, request.app.state.site.arena, _LINES, _LIVE_LINES),
        api.aliases(registry=registry),
    )
    ids = [row["submission_id"] for row in seen.best]
    ids += [member.submission_id for alias in aliases for member in alias.members]
    return render(
        "overview",
        **vars(seen),
        engines=api.usage(registry=registry).engines,
        aliases=aliases,
        traffic=traffic,
        rollout_sentences=rollout_sentences,
        names=browsing.display_names(registry, ids),
        races=race_news(registry, is_admin=True),
    )


def race_news(registry: api.Registry, is_admin: bool) -> list[str]:
    """Has a line for each race that is under way, and for the last few that have ended."""
    recent = api.races(registry=registry)
    shown = [*(race for race in recent if not race.ended), *[race for race in recent if race.ended][:_ENDED_RACES]]
    entrants = [entrant.submission_id for race in shown for entrant in race.entrants]
    names = browsing.display_names(registry, entrants) if is_admin else {}
    return [named(races.headline(race), names) for race in shown]


@router.get("/ui/gpus", dependencies=ADMIN)
def gpus(request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    usage = api.usage(registry=registry)
    largest = usage.by_submission[:_LARGEST]
    ids = {str(spent.name) for spent in largest}.union(*(engine.submissions for engine in usage.engines))
    words = {"holding": holding, "hours": hours, "money": money}
    names, owners = browsing.display_names(registry, ids), browsing.owners(registry, ids)
    return render("gpus", usage=usage, largest=largest, names=names, owners=owners, **words)
