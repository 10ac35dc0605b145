"""What the engines hold, and what they have cost."""

from fastapi import Request

from runner.gateway.views.rendering import ADMIN, page_router, render
from runner.registry.registry import Registry
from runner.reports.usage import holding, hours, money, read_usage

router = page_router()
_LARGEST = 100


@router.get("/ui/gpus", dependencies=ADMIN)
def gpus(request: Request) -> str:
    registry: Registry = request.app.state.registry
    usage = read_usage(registry)
    largest = usage.by_submission[:_LARGEST]
    named = {str(spent.name) for spent in largest}.union(*(engine.submissions for engine in usage.engines))
    words = {"holding": holding, "hours": hours, "money": money}
    return render("gpus", usage=usage, largest=largest, names=registry.browsing.display_names(named), **words)
