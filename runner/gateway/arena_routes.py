"""Blind battles, their votes, and the leaderboard."""

import asyncio
import random
from collections import defaultdict
from datetime import timedelta
from typing import Any, Literal

from fastapi import APIRouter, Depends, HTTPException, Request
from pydantic import BaseModel

from runner import units
from runner.arena.matching import choose_contenders, choose_pair
from runner.arena.standings import leaderboard
from runner.chat.conversation import Conversation
from runner.errors import ModelyardError
from runner.gateway.access import chatter
from runner.gateway.dispatch import Dispatch
from runner.gateway.refusals import status_of
from runner.registry.battle_texts import Texts
from runner.registry.registry import Registry
from runner.web import while_connected

router = APIRouter(prefix="/arena", dependencies=[Depends(chatter)], tags=["arena"])
_chance = random.SystemRandom()


class Battle(BaseModel):
    battle_id: str
    left: str
    right: str
    texts_kept_for: str | None = None


class Ballot(BaseModel):
    winner: Literal["left", "right", "tie"]


class Revealed(Ballot):
    left: str
    right: str


@router.post("/battles")
async def battle(
    conversation: Conversation,
    request: Request,
    dispatcher: Dispatch,
    ranking_group: str | None = None,
    user: str | None = None,
) -> Battle:
    """Two anonymous replies, from two deployed submissions of one ranking group.

    If the site keeps battles' texts, `texts_kept_for` says for how long, and `user` is a name to delete them by.
    """
    registry: Registry = request.app.state.registry
    groups, serving = defaultdict(list), await dispatcher.directory.serving()
    for row in serving.rows.values():
        if row.health == "ready" and ranking_group in (None, row.ranking_group):
            groups[row.ranking_group].append(row.id)
    contested = [names for names in groups.values() if len(names) > 1]
    if not contested:
        raise HTTPException(409, "A battle needs two deployed submissions in one ranking group.")
    names = choose_contenders(contested, serving.asleep, _chance)
    tallies = await asyncio.to_thread(registry.votes.tallies, *names)
    pair = choose_pair({name: tallies[name][1] if name in tallies else 0 for name in names}, _chance)
    asked = [asyncio.ensure_future(dispatcher.answer(name, "", conversation)) for name in pair]
    try:
        (_, left), (_, right) = await while_connected(request, asyncio.gather(*asked))
    except (ModelyardError, HTTPException) as error:  # its message would name the submission
        status = status_of(error)
        raise HTTPException(status, str(error) if status == 422 else "One side did not answer. Try again.") from None
    finally:
        for task in asked:
            task.cancel()
    texts, kept_for = None, request.app.state.site.arena.keep_texts
    if kept_for:
        voter = user or _user_in(await request.json())
        duration = timedelta(seconds=units.seconds(kept_for))
        texts = Texts(conversation.model_dump(mode="json"), left.text, right.text, voter, duration)
    battle_id = await asyncio.to_thread(registry.votes.open_battle, *pair, texts)
    return Battle(battle_id=battle_id, left=left.text, right=right.text, texts_kept_for=kept_for)


def _user_in(body: object) -> str | None:
    """A request in OpenAI's form names its user in the body."""
    user = body.get("user") if isinstance(body, dict) else None
    return str(user) if isinstance(user, str | int) else None


@router.post("/battles/{battle_id}/vote")
def vote(battle_id: str, ballot: Ballot, request: Request) -> Revealed:
    """Takes a battle's one vote, and says who the two were."""
    registry: Registry = request.app.state.registry
    score = {"left": 1.0, "right": 0.0, "tie": 0.5}[ballot.winner]
    outcome = registry.votes.vote(battle_id, score) if battle_id.isalnum() else None
    if outcome is None:
        raise HTTPException(404, "There is no such battle. One that gets no vote is dropped after a day.")
    voted_on, is_first_vote = outcome
    if not is_first_vote:
        raise HTTPException(409, "This battle has had its vote.")
    return Revealed(winner=ballot.winner, left=voted_on.left, right=voted_on.right)


@router.get("/leaderboard")
def ratings(request: Request, ranking_group: str | None = None) -> dict[str, Any]:
    """As `leaderboard --json` prints it."""
    return {"rows": leaderboard(request.app.state.registry, request.app.state.site.arena, ranking_group=ranking_group)}
