"""The pages on which people talk to models: the playground, and the blind vote."""

import asyncio
from typing import Annotated

from fastapi import Depends, Request

from runner import units
from runner.api import browsing
from runner.dashboard.rendering import ANYONE, page_router, render
from runner.serving.access import Caller, Role
from runner.serving.directory import Serving
from runner.serving.dispatch import Dispatch

router = page_router()


def _status_of_the_model(request: Request, model: str = "") -> str | None:
    return browsing.status_of(request.app.state.registry, model) if model else None


ItsStatus = Annotated[str | None, Depends(_status_of_the_model)]


async def _names(request: Request, serving: Serving, caller: Role | None) -> dict[str, str]:
    ids = list(serving.rows) if caller == "admin" else []
    return await asyncio.to_thread(browsing.display_names, request.app.state.registry, ids) if ids else {}


@router.get("/ui/chat", dependencies=ANYONE)
async def playground(
    request: Request, dispatcher: Dispatch, model: str = "", caller: Caller = None, status: ItsStatus = None
) -> str:
    """If the model that was asked for cannot answer, the page says so and chooses no other."""
    serving = await dispatcher.directory.serving(fresh=bool(model))
    aliases, refusal = serving.aliases_that_answer(), None
    if model in serving.aliases and model not in aliases:
        refusal = f"The alias {model} has no deployed member, so it cannot answer."
    elif model and model not in aliases and model not in serving.rows:
        refusal = f"{model} is {status}, so it cannot answer." if status else f"There is no model {model[:80]!r}."
    names = await _names(request, serving, caller)
    replies = request.app.state.site.replies
    return render(
        "chat",
        aliases=aliases,
        submissions=list(serving.rows),
        names=names,
        chosen=model,
        refusal=refusal,
        takes_feedback=bool(replies.keep),
        kept_for=replies.keep and replies.keep_texts and units.in_words(replies.keep_texts),
    )


@router.get("/ui/vote", dependencies=ANYONE)
async def voting(dispatcher: Dispatch, request: Request, caller: Caller) -> str:
    serving = await dispatcher.directory.serving()
    groups, names = {row.ranking_group for row in serving.rows.values()}, await _names(request, serving, caller)
    kept_for = request.app.state.site.arena.keep_texts
    return render("vote", groups=sorted(groups), names=names, kept_for=kept_for and units.in_words(kept_for))
