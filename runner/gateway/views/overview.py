"""The first page: what is live, where the traffic goes, and what is running or has failed."""

from fastapi import Request

from runner.arena.standings import leaderboard
from runner.gateway.views.rendering import render
from runner.gateway.views.summaries import summarise
from runner.registry.registry import Registry
from runner.reports import races, traffic
from runner.reports.usage import read_usage

_LINES = 5
_LIVE_LINES = 12


def overview(request: Request) -> str:
    registry: Registry = request.app.state.registry
    registry.trials.close_abandoned()
    browsing, aliases = registry.browsing, traffic.read_aliases(registry)
    running, failed = browsing.under_way(), browsing.page(_LINES, status="failed")[0]
    troubled = {row.id: row for row in (*browsing.with_a_failing_engine(), *registry.submissions.failing_a_gate())}
    board = leaderboard(registry, request.app.state.site.arena)
    best = [row for row in board if row["rank"] and row["status"] == "deployed"][:_LINES]
    named = [row["submission_id"] for row in best]
    named += [member.submission_id for alias in aliases for member in alias.members]
    return render(
        "overview",
        counts=browsing.counts(),
        engines=read_usage(registry).engines,
        aliases=aliases,
        traffic=traffic,
        live=summarise(registry, browsing.page(_LIVE_LINES, status="deployed")[0]),
        running=summarise(registry, browsing.with_ids(running[:_LINES])),
        running_count=len(running),
        failed=summarise(registry, failed),
        troubled=summarise(registry, list(troubled.values())),
        best=best,
        names=browsing.display_names(named),
        races=[races.headline(race) for race in races.read_races(registry) if not race.ended],
    )
