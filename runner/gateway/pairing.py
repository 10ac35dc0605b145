"""Chooses the two submissions of a battle."""

import random
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from fastapi import HTTPException

from runner.arena import race_state
from runner.arena.matching import choose_contenders, choose_pair
from runner.registry.registry import Registry
from runner.serving.directory import Serving
from runner.serving.routing import ready_members

_SHARE_OF_RACES = 0.8
"""Submissions that are in no race need battles too. If there are none such, races get all."""


def pair_for_a_battle(
    registry: Registry,
    serving: Serving,
    ranking_group: str | None,
    alias: str | None,
    chance: random.Random,
    failing: Collection[str] = (),
) -> tuple[str, str]:
    """One that is `failing` gets no vote, and so would be drawn the most. It is passed over while others can meet."""
    if failing:
        rows = {name: row for name, row in serving.rows.items() if name not in failing}
        with suppress(HTTPException):
            return pair_for_a_battle(registry, replace(serving, rows=rows), ranking_group, alias, chance)
    ready = {name: row.ranking_group for name, row in serving.rows.items() if row.health == "ready"}
    if alias:
        if alias not in serving.aliases:
            raise HTTPException(404, f"There is no alias {alias[:80]!r}. Name one, or leave `model` out.")
        ready = {name: ready[name] for name in ready_members(serving.aliases[alias], serving.states)}
    groups = defaultdict(list)
    for name, group in ready.items():
        if ranking_group in (None, group):
            groups[group].append(name)
    contested = [names for names in groups.values() if len(names) > 1]
    races = [
        (race, racing)
        for race in registry.races.open()
        if not race.ended and ranking_group in (None, race.ranking_group)
        if len(racing := ready.keys() & race.racing) > 1
    ]
    in_no_race = {name for names in contested for name in names}.difference(*(racing for _, racing in races))
    if races and (not in_no_race or chance.random() < _SHARE_OF_RACES):
        race, racing = chance.choice(races)
        return race_state.next_pair(race, registry.races.field(race), racing, chance)
    if not contested:
        two = f"members of {alias}" if alias else "submissions"
        raise HTTPException(409, f"A battle needs two deployed {two} in one ranking group.")
    names = choose_contenders(contested, serving.asleep, chance)
    tallies = registry.votes.tallies(*names)
    return choose_pair({name: tallies[name][1] if name in tallies else 0 for name in names}, chance)
