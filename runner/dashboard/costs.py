"""What the engines hold, and what they have cost."""

from fastapi import Request

from runner import api
from runner.api import browsing
from runner.dashboard.rendering import ADMIN, page_router, render
from runner.reports.usage import holding, hours, money

router = page_router()
_LARGEST = 100


@router.get("/ui/gpus", dependencies=ADMIN)
def gpus(request: Request) -> str:
    registry: api.Registry = request.app.state.registry
    usage = api.usage(registry=registry)
    largest = usage.by_submission[:_LARGEST]
    named = {str(spent.name) for spent in largest}.union(*(engine.submissions for engine in usage.engines))
    words = {"holding": holding, "hours": hours, "money": money}
    return render("gpus", usage=usage, largest=largest, names=browsing.display_names(registry, named), **words)
