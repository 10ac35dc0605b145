"""Turns an alias's shares and its members' health into a route. The gateway, `status` and a plan all go by it."""

import hashlib
import math
from collections.abc import Mapping

States = Mapping[str, tuple[str, str]]
"""The status and the health of submissions, by id."""


def routed_members(weights: Mapping[str, float], states: States) -> dict[str, float]:
    """The gateway routes to the deployed members that are ready, or to all the deployed ones if none is ready."""
    return ready_members(weights, states) or deployed_members(weights, states)


def ready_members(weights: Mapping[str, float], states: States) -> dict[str, float]:
    deployed = deployed_members(weights, states)
    return {member: weight for member, weight in deployed.items() if states[member][1] == "ready"}


def deployed_members(weights: Mapping[str, float], states: States) -> dict[str, float]:
    """Leaves out a member with no share. `states` need only hold the submissions that are deployed."""
    return {
        member: weight
        for member, weight in weights.items()
        if weight and member in states and states[member][0] == "deployed"
    }


def ranked(alias: str, user: str, weights: Mapping[str, float]) -> list[str]:
    """Weighted rendezvous hashing: every replica agrees, and a change of weights moves as few users as it can."""

    def draw(name: str) -> float:
        digest = hashlib.blake2b(f"{alias}\n{user}\n{name}".encode(errors="replace"), digest_size=6).digest()
        return -math.log((int.from_bytes(digest) + 0.5) / 2**48) / weights[name]

    return sorted(weights, key=draw)


def percentages(weights: Mapping[str, float]) -> dict[str, float]:
    largest = max(weights.values(), default=0)
    if not largest:
        return dict.fromkeys(weights, 0.0)
    scale = 2.0 ** (math.frexp(largest)[1] - 1)  # keeps huge weights from overflowing, and rounds nothing
    if sum(map(bool, weights.values())) == 1:
        return {name: 100.0 * bool(weight) for name, weight in weights.items()}
    total = math.fsum(weight / scale for weight in weights.values())
    most = math.nextafter(100, 0)
    return {name: min(weight / scale * 100 / total, most) for name, weight in weights.items()}
