import json
import math
import re
from datetime import UTC, datetime, timedelta

import pytest

from runner import api
from runner.live.entries import Entry, Reply, Score
from runner.operations.retire import deactivate
from runner.reports.review import plan_markdown, plan_text
from runner.serving.routing import ranked

STABLE, CANARY = "tiny-chat_v1", "tiny-chat_v2"
MEMBERS = {"stable": ["generation.top_k=30"], "canary": ["generation.top_k=50"]}


def planned(world, members, aliases, *overrides):
    world.fleet_file(members, aliases)
    return world.call(api.plan, ["fleet=prod", *overrides], config_dirs=world.workshop.conf)


def shares(alias):
    return [(share.name, share.submission_id, share.before_percent, share.after_percent) for share in alias.members]


def test_a_change_of_weights_alone_leads_the_plan(world):
    world.fleet(MEMBERS, {"chat": {"stable": 7, "canary": 3}, "gone": "stable", "same": "canary"})
    review = planned(world, MEMBERS, {"chat": {"stable": 1, "canary": 99}, "beta": "canary", "same": {"canary": 5}})
    beta, chat, gone, same = review.aliases
    assert [alias.action for alias in review.aliases] == ["create", "change", "remove", "keep"]
    assert shares(chat) == [("stable", STABLE, 70, 1), ("canary", CANARY, 30, 99)]
    assert (shares(beta), shares(gone)) == ([("canary", CANARY, 0, 100)], [("stable", STABLE, 100, 0)])
    assert same.replacements == beta.replacements == []
    comment = plan_markdown(review)
    assert comment.index(f"| stable | {STABLE} | 70% | 1% |") < comment.index(
        "2 to keep, 0 to retire. Traffic changes for 3 aliases"
    )
    assert "How canary does against stable is not measured" in comment
    assert plan_text(review).startswith("The alias beta is new.")


def test_a_member_with_new_settings_replaces_the_one_that_had_its_name(world):
    aliases = {"chat": {"stable": 9999, "canary": 1}}
    world.fleet(MEMBERS, aliases)
    review = planned(world, MEMBERS | {"canary": ["generation.top_k=60"]}, aliases)
    assert shares(review.aliases[0])[1:] == [("canary", CANARY, 0.01, 0), ("canary", "tiny-chat_v3", 0, 0.01)]
    comment = plan_markdown(review)
    assert f"| stable | {STABLE} | 99.99% | 99.99% |" in comment
    assert "How canary does against canary (as it was) is not measured" in comment


def test_a_canary_that_replaces_another_is_also_compared_with_the_member_that_has_the_most_traffic(world):
    members = {"stable": ["quantization=none"], "canary": ["quantization=w4a16"], "next": []}
    world.fleet(members, {"chat": {"stable": 9, "canary": 1}}, ["evaluation=default"])
    (alias,) = planned(world, members, {"chat": {"stable": 9, "next": 1}}, "evaluation=default").aliases
    assert [(one.replaces.name, one.loss.own < one.loss.replaced) for one in alias.replacements] == [
        ("canary", True),
        ("stable", False),
    ]


def test_votes_the_win_rate_and_the_loss_are_from_the_side_of_the_member_that_gains(world, server):
    def prefer_the_higher_top_k(body):
        asked = json.loads(body["messages"][-1]["content"])
        return "A" if str(asked["A"]) > str(asked["B"]) else "B"

    server.reply = prefer_the_higher_top_k
    judged = ["evaluation=default", f"evaluation.judge={server.url}", "evaluation.baseline=chat"]
    members = MEMBERS | {"canary": [*MEMBERS["canary"], "quantization=w4a16"]}
    world.fleet(members, {"chat": {"stable": 7, "canary": 3}}, judged)
    votes = [(CANARY, STABLE, 1)] * 6 + [(STABLE, CANARY, 1)] * 3 + [(STABLE, CANARY, 0.5), (CANARY, "other", 0)]
    world.registry.votes.add_file(votes)

    review = planned(world, members, {"chat": "canary"}, *judged)
    (forward,) = review.aliases[0].replacements
    assert (forward.votes.wins, forward.votes.battles, forward.win_rate.rate) == (6.5, 10, 1)
    assert forward.loss.own / forward.loss.replaced == pytest.approx(math.log(30) / math.log(21), rel=1e-3)
    assert "it won 6.5 of 10 head to head (65%)" in plan_markdown(review)
    assert "which is worse" in plan_markdown(review)

    (back,) = planned(world, members, {"chat": "stable"}, *judged).aliases[0].replacements
    assert (back.votes.wins, back.win_rate.rate, back.loss.own) == (3.5, 0, forward.loss.replaced)
    assert back.win_rate.interval == pytest.approx([1 - end for end in reversed(forward.win_rate.interval)])


def test_evaluations_on_other_conversations_are_not_compared(world):
    members = {"stable": ["evaluation=default"], "canary": ["evaluation=default", "evaluation.max_conversations=3"]}
    members["canary"].append("quantization=w4a16")
    world.fleet(members, {"chat": "stable"})
    assert world.status(STABLE).evaluation.set != world.status(CANARY).evaluation.set
    (replacement,) = planned(world, members, {"chat": "canary"}).aliases[0].replacements
    assert (replacement.votes, replacement.win_rate, replacement.loss) == (None, None, None)


def test_a_member_that_has_lost_is_promised_no_traffic(world):
    world.fleet(MEMBERS, {"chat": "stable"})
    world.finish(world.start("manager", lambda registry: deactivate(registry, CANARY, "lost", "a test", print)))
    (alias,) = planned(world, MEMBERS, {"chat": {"stable": 1, "canary": 99}}).aliases
    assert (alias.action, shares(alias)) == ("keep", [("stable", STABLE, 100, 100)])
    assert "canary is inactive (lost)" in alias.warnings[0]


def test_a_promoted_canary_is_shown_with_the_name_that_it_had(world):
    world.fleet(MEMBERS, {"chat": {"stable": 9, "canary": 1}})
    comment = plan_markdown(planned(world, {"stable": MEMBERS["canary"]}, {"chat": "stable"}))
    assert f"| stable (was canary) | {CANARY} | 10% | 100% |" in comment


@pytest.mark.parametrize("is_inactive", [False, True])
def test_a_limit_that_will_keep_the_alias_from_moving_is_named_beside_its_shares(world, is_inactive):
    world.fleet(MEMBERS, {"chat": "stable"})
    if is_inactive:
        world.fleet({"stable": MEMBERS["stable"]}, {"chat": "stable"})
    assert planned(world, MEMBERS, {"chat": "canary"}).aliases[0].warnings == []

    stricter = MEMBERS | {"canary": [*MEMBERS["canary"], "fidelity.max_weight_error=0.001"]}
    review = planned(world, stricter, {"chat": "canary"})
    (warning,) = review.aliases[0].warnings
    assert warning.startswith("canary fails its artifact gate under the limits in this file")
    assert "The alias cannot move." in plan_markdown(review).partition("#### Submissions")[0]
    world.fleet(stricter, {"chat": "canary"})
    assert world.alias() == {STABLE: 1}


def test_a_member_whose_engine_is_failing_is_shown_with_no_traffic_now(world):
    world.fleet(MEMBERS, {"chat": {"stable": 7, "canary": 3}})
    world.registry.submissions.update(STABLE, health="failing")
    (alias,) = planned(world, MEMBERS, {"chat": "stable"}).aliases
    assert shares(alias) == [("canary", CANARY, 100, 0), ("stable", STABLE, 0, 100)]
    assert alias.warnings == [
        "stable has to be tested again, as the manager has found its engine failing. The alias moves only if it passes."
    ]


@pytest.mark.parametrize(
    ("first", "second", "moves"), [("none", "w4a16", True), ("w4a16", "none", False)], ids=["to worse", "to better"]
)
def test_a_verdict_against_an_aliass_former_member_predicts_nothing(world, first, second, moves):
    members = {"none": ["quantization=none"], "w4a16": ["quantization=w4a16"], "fp8": []}
    compared = ["evaluation=default", "evaluation.baseline=chat"]
    for name in (first, second):
        world.fleet(members, {"chat": name}, compared)
    members["fp8"] = ["evaluation.max_loss_increase=0.001"]
    review = planned(world, members, {"chat": "fp8"}, *compared)
    (warning,) = review.aliases[0].warnings
    assert warning.startswith("fp8 has to be tested again")
    assert (review.submissions[2].action, review.submissions[2].warnings) == ("resume", [])
    record = world.fleet(members, {"chat": "fp8"}, compared)[2]
    assert (world.alias() == {record.submission_id: 1}) == moves


def test_a_failed_gate_posts_no_conversation(world):
    members = {"stable": ["quantization=none"], "canary": ["quantization=w4a16"]}
    compared = ["evaluation=default", "evaluation.baseline=chat"]
    world.fleet(members, {"chat": "stable"}, compared)
    compared.append("evaluation.max_loss_increase=0.001")
    review = planned(world, members, {"chat": "canary"}, *compared)
    assert plan_markdown(review).count("the limit is +0.001") == 3
    assert "Reply 40" not in plan_markdown(review) + json.dumps(review.as_json())
    assert "Reply 40" in world.fleet(members, {"chat": "canary"}, compared)[1].error.cause


def test_an_alias_is_not_removed_while_another_alias_cannot_move(world):
    world.fleet(MEMBERS, {"chat": "stable", "old": "stable"})
    assert [alias.warnings for alias in planned(world, MEMBERS, {"chat": "canary"}).aliases] == [[], []]
    stricter = MEMBERS | {"canary": [*MEMBERS["canary"], "fidelity.max_weight_error=0.001"]}
    _, old = planned(world, stricter, {"chat": "canary"}).aliases
    assert (old.action, old.warnings) == ("keep", ["It is kept if the run cannot set chat."])
    world.fleet(stricter, {"chat": "canary"})
    assert set(world.registry.fleets.aliases()) == {"chat", "old"}


def test_a_member_whose_engine_would_not_load_is_named(world):
    world.cluster.cannot_load = lambda service: True
    world.fleet(MEMBERS, {"chat": "stable"})
    (warning,) = planned(world, MEMBERS, {"chat": "stable"}).aliases[0].warnings
    assert warning.startswith("stable has to be tested again, as it failed in its last run.")


def test_a_model_that_cannot_be_read_is_not_taken_for_a_new_one_in_silence(world, hub, tiny_model):
    hub.repos["org/tiny"] = tiny_model
    members = {"stable": ["model.repo=org/tiny"]}
    world.fleet(members, {"chat": "stable"})
    hub.refusal = lambda path: (404, "Not cached") if "/tree/" in path else None
    (warning,) = planned(world, members, {"chat": "stable"}).aliases[0].warnings
    assert warning.startswith("stable could not be read in full")


def test_the_comment_has_the_verdicts_of_live_traffic(world):
    aliases, weights = {"chat": {"stable": 1, "canary": 1}}, {STABLE: 1.0, CANARY: 1.0}
    world.fleet(MEMBERS, aliases)
    assert planned(world, MEMBERS, aliases).aliases[0].live is None
    entries, time = [], datetime.now(UTC)
    for user in map(str, range(100)):
        member = ranked("chat", user, weights)[0]
        reply = Reply(user, time, time + timedelta(1), "web", 200, user=user, alias="chat", split="even")
        reply.assigned = reply.submission_id = member
        entries += [Entry(reply, weights), Score(user, "a_ b", member == STABLE, time, reply.expires)]
    world.log(entries)
    review = planned(world, MEMBERS, {"chat": "canary"})
    assert re.search(r"\| a\\_ b \| 1 \| 0 \| -1 \| .* \| worse \|", plan_markdown(review))
    assert "On live traffic, canary (" in plan_text(review)
