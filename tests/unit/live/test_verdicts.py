import gzip
import json
import math
import random
from collections import defaultdict
from itertools import permutations
from statistics import fmean, variance

import pytest

from runner.live.sums import Changes, Split, apply
from runner.live.verdicts import compare_members
from testbed.traffic import CANARY, CONTROL, EVEN, Alias, looks, looks_at_a_ramp


def rated(alias, users, shares, value_of, name="rating", times=1):
    for user in map(str, users):
        reply, changes = alias.reply_to(user, shares), Changes()
        changes.count_reply(reply)
        for _ in range(times):
            changes.count_score(reply, name, value_of(reply.assigned, user))
        alias.add(user, changes)
    return alias


def test_the_interval_is_the_normal_mixtures_on_the_users_means():
    values = {CONTROL: [], CANARY: []}

    def value_of(member, user):
        values[member].append(random.Random(user).gauss(0.3 * (member == CANARY), 1))
        return values[member][-1]

    metric = rated(Alias(), range(2000), EVEN, value_of).look()["rating"]
    spread = variance([*values[CONTROL], *values[CANARY]])
    error = math.sqrt(sum(max(variance(own), spread) / len(own) for own in values.values()))
    size, risk = len(values[CONTROL]) * len(values[CANARY]) / 2000, 0.025 / 6
    margin = error / math.sqrt(size) * math.sqrt((size + 15) * math.log((size + 15) / 15 / risk**2))
    difference = fmean(values[CANARY]) - fmean(values[CONTROL])
    assert metric.interval == pytest.approx([difference - margin, difference + margin])
    assert (metric.verdict, metric.more_users) == ("better", None)


def test_more_retries_are_worse_and_fewer_are_better():
    for rate, verdict in ((0.3, "worse"), (0.03, "better")):
        *_, (_, alias) = looks(0, rate, 800)
        assert alias.look()["retry_rate"].verdict == verdict


def test_one_user_weighs_as_one_however_much_they_send():
    alias = rated(Alias(), range(100), EVEN, lambda member, user: int(user) % 2)
    before = alias.look()["rating"]
    after = rated(alias, range(5), EVEN, lambda member, user: int(user) % 2, times=5000).look()["rating"]
    assert after == before


def test_a_bad_week_in_which_the_canary_had_more_users_is_not_held_against_it():
    alias = rated(Alias(), range(2000), {CONTROL: 95, CANARY: 5}, lambda member, user: 4 + int(user) % 2)
    rated(alias, range(2000, 4000), {CONTROL: 5, CANARY: 95}, lambda member, user: 1 + int(user) % 2)
    metric = alias.look()["rating"]
    assert (metric.verdict, alias.has_an_alarm, metric.value < 2, abs(metric.difference) < 0.1) == (
        ("undecided", False, True, True)
    )


def test_the_same_users_under_new_shares_are_no_new_evidence():
    def width(alias):
        low, high = alias.look()["rating"].interval
        return high - low

    def opinion(member, user):
        return random.Random(user).random()

    same, new = (rated(Alias(), range(1000), EVEN, opinion) for _ in range(2))
    once = width(same)
    for step in (1, 2, 3):
        shares = {CONTROL: 50 + step / 1000, CANARY: 50}
        rated(same, range(1000), shares, opinion)
        rated(new, range(1000 * step, 1000 * step + 1000), shares, opinion)
    assert width(same) >= once > 1.8 * width(new)


def test_equal_members_get_no_verdict_through_a_ramp():
    verdicts = {metric.verdict for _, alias in looks_at_a_ramp(0, 500) for metric in alias.look().values()}
    assert verdicts == {"undecided"}


def test_a_few_users_or_users_who_are_all_alike_decide_nothing():
    few = rated(Alias(), range(3000), {CONTROL: 999, CANARY: 1}, lambda member, user: member == CONTROL).look()
    assert (few["rating"].difference, few["rating"].verdict, few["rating"].interval) == (-1, "undecided", None)
    alike = rated(Alias(), range(200), EVEN, lambda member, user: 1).look()
    assert (alike["rating"].verdict, alike["rating"].interval, alike["rating"].more_users) == ("undecided", None, None)
    assert alike["error_rate"].interval[1] > 0.03, "no error in 100 users leaves room for 3%"


def test_it_gets_its_verdict_with_as_many_more_users_as_it_asked_for():
    def split(users):
        sums = {
            member: {"#requests": [users, users, 0], "rating": [users, users * mean, users * (mean**2 + 10**18)]}
            for member, mean in ((CONTROL, 0), (CANARY, 10**8))
        }
        return compare_members([Split("x", "chat", EVEN, sums)], list(EVEN), CONTROL)[CANARY]["rating"]

    needed = 200 + split(200).more_users
    assert (split(int(needed * 0.93)).verdict, split(int(needed * 1.07)).verdict) == ("undecided", "better")


def test_a_split_that_lost_users_raises_the_alarm_and_gives_no_verdict():
    alias = Alias()
    kept = [user for user in range(2000) if user % 3 or alias.reply_to(str(user), EVEN).assigned == CONTROL]
    rated(alias, kept, EVEN, lambda member, user: (member == CANARY) + int(user) % 2)
    assert (alias.has_an_alarm, alias.look()["rating"].verdict) == (True, "undecided")


PUBLISHED = ["A", "B", "A_p", "C", "C_p", "B_p", "D", "D_p", "E_p", "E", "QualityControl"]
"""The order that Ji, Graham, Jones, Lyu and Liu found, the best first."""


def test_peoples_ratings_find_the_degraded_bot_and_contradict_no_published_rank(test_data):
    """Each worker rated several bots, and is a user of each. `overall` is the mean of their seven scales."""
    alias, changes = Alias(), Changes()
    for line in gzip.decompress((test_data / "chats/rated-chats.jsonl.gz").read_bytes()).splitlines():
        chat = json.loads(line)
        reply = alias.reply_to(chat["user"], dict.fromkeys(PUBLISHED, 1))
        reply.assigned = reply.submission_id = chat["model"]
        changes.count_reply(reply)
        changes.count_score(reply, "overall", fmean(chat["ratings"].values()))
    apply(changes.by_cell, {}, alias.splits)
    (split,) = alias.splits.values()
    split.shares = {bot: split.users(bot) for bot in PUBLISHED}  # everybody was given the degraded one
    found = defaultdict(set)
    for control, member in permutations(PUBLISHED, 2):
        found[compare_members([split], [control, member], control)[member]["overall"].verdict].add((member, control))
    assert found["worse"] >= {("QualityControl", bot) for bot in PUBLISHED[:6]}
    assert all(PUBLISHED.index(member) > PUBLISHED.index(control) for member, control in found["worse"])
    assert all(PUBLISHED.index(member) < PUBLISHED.index(control) for member, control in found["better"])
