"""Compares members by their users' own means. It reads nothing and changes nothing.

The interval is an asymptotic confidence sequence, a normal mixture: it holds at every look at once.
"""

import math
from collections.abc import Collection, Sequence
from itertools import combinations

from runner.live.sums import UNIT, Split
from runner.results.live import BUILT_IN, Metric

RISK = 0.05
"""The chance that any verdict on an alias is ever wrong. The retry rate, as the main signal, gets half of it."""
FEWEST_USERS = 10
_TIGHT_FROM = 15
"""The mixture's scale, in users. The interval is narrowest at about 50 times as many, and changes little from there."""
_RATES = {name for name in BUILT_IN if name.endswith("_rate")}
_ODDS_FOR_AN_ALARM = 1000
_SPREAD_OF_WRONG_SPLITS = 10


def compare_members(splits: Sequence[Split], members: Collection[str], control: str) -> dict[str, dict[str, Metric]]:
    """Returns each member's metrics. A split that does not match its shares is no evidence."""
    found = {name for split in splits for member in members for name in split.sums.get(member, ()) if name[0] != "#"}
    names = [name for name in BUILT_IN if name in found or name != "first_token"] + sorted(found - BUILT_IN.keys())
    sound = [split for split in splits if not is_lopsided(split)]
    half = RISK / 2 / max(len(members) - 1, 1)
    risks = dict.fromkeys(names, half / (len(names) - 1)) | {"retry_rate": half}
    metrics = {}
    for member in members:
        rivals = set(members) - {control} if member == control else {control}
        shared = [split for split in sound if split.users(member) and any(map(split.users, rivals))]
        own = {name: _metric(shared or splits, member, name) for name in names}
        if member != control:
            own = {name: _against(control, shared, member, name, risks[name], own[name]) for name in names}
        metrics[member] = own
    return metrics


def is_lopsided(split: Split) -> bool:
    """Sets the shares against a Dirichlet mixture of others, which errs once in 1,000 however often it is asked."""
    total, seen = sum(split.shares.values()), {member: split.users(member) for member in split.shares}
    prior = _SPREAD_OF_WRONG_SPLITS
    log_odds = math.lgamma(prior) - math.lgamma(prior + sum(seen.values()))
    for member, users in seen.items():
        if users:
            share = split.shares[member] / total
            log_odds += math.lgamma(prior * share + users) - math.lgamma(prior * share) - users * math.log(share)
    return log_odds >= math.log(_ODDS_FOR_AN_ALARM)


def _metric(splits: Sequence[Split], member: str, name: str) -> Metric:
    users, total, _ = map(sum, zip([0, 0, 0], *(split.of(member, name) for split in splits), strict=True))
    value = total / users / UNIT if users else None
    return Metric(value=value, difference=None, interval=None, verdict=None, more_users=None)


def _against(control: str, splits: Sequence[Split], member: str, name: str, risk: float, own: Metric) -> Metric:
    """The difference is taken within each split, so a change of shares cannot pass for one between the members."""
    splits = [split for split in splits if split.of(member, name)[0] and split.of(control, name)[0]]
    if not splits:
        return own.model_copy(update={"verdict": "undecided", "more_users": FEWEST_USERS})
    pairs = [(split.of(member, name), split.of(control, name)) for split in splits]
    sizes = [ours[0] * theirs[0] / (ours[0] + theirs[0]) for ours, theirs in pairs]
    size = sum(sizes)
    gaps = [(ours[1] / ours[0] - theirs[1] / theirs[0]) / UNIT for ours, theirs in pairs]
    difference = sum(weight * gap for weight, gap in zip(sizes, gaps, strict=True)) / size
    error = math.sqrt(_variance(splits, sizes, member, control, name) + _variance(splits, sizes, control, member, name))
    error /= size
    users = sum(ours[0] for ours, _ in pairs)
    fewest = min(max(pair[side][0] for pair in pairs) for side in (0, 1))

    def margin(growth: float) -> float:
        ratio = growth * size / _TIGHT_FROM
        return error * math.sqrt((1 + 1 / ratio) * (math.log1p(ratio) - 2 * math.log(risk)) / growth)

    found: dict[str, object] = {"difference": difference, "verdict": "undecided"}
    growth = max(1.0, FEWEST_USERS / fewest)
    if growth == 1 and error:
        found["interval"] = [difference - margin(1), difference + margin(1)]
    while difference and margin(growth) >= abs(difference):
        growth *= 1.02
    if growth > 1:
        found["more_users"] = int(float(f"{math.ceil((growth - 1) * users):.2g}"))
    elif difference:
        found["verdict"] = "better" if (difference > 0) == BUILT_IN.get(name, True) else "worse"
    return own.model_copy(update=found)


def _variance(splits: Sequence[Split], weights: Sequence[float], member: str, other: str, name: str) -> float:
    """Of the weighted sum of a member's means. A user who is in two splits is taken to do the same in both."""
    users = [split.of(member, name)[0] for split in splits]
    steps = [
        weight * _spread(split.of(member, name), split.of(other, name), name in _RATES) / count
        for split, weight, count in zip(splits, weights, users, strict=True)
    ]
    variance = sum(count * step**2 for count, step in zip(users, steps, strict=True))
    for first, second in combinations(range(len(splits)), 2):
        both = min(splits[first].users_also_in(splits[second], member), users[first], users[second])
        variance += 2 * both * steps[first] * steps[second]
    return variance


def _spread(own: Sequence[int], other: Sequence[int], is_a_rate: bool) -> float:
    """A few users may all be alike by luck. So it is no less than that of both members' users together.

    A rate also allows for one more user at the far end, since no error in 100 users does not show that there are none.
    """

    def variance(users: int, total: int, squares: int) -> float:
        return (users * squares - total**2) / (users * max(users - 1, 1) * UNIT**2)

    together = variance(*(ours + theirs for ours, theirs in zip(own, other, strict=True)))
    return math.sqrt(max(variance(*own), together) + is_a_rate / own[0])
