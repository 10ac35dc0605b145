"""The gateway before the replicas of one service, as they come and go."""

import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import httpx2
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from testbed.entered import enter
from testbed.pod_list import OVERRIDES, PORT, listing_pods, new_address
from testbed.slots import serving_slots
from tests.command import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="each replica needs a loopback address of its own")
WHOLE = "Hello there, my old friend."
DIED = {"status": 500, "refusal": {"message": "EngineCore encountered an issue. See stack trace (above)."}}


@pytest.fixture
def site(tiny_model, tmp_path, monkeypatch):
    def add(name, **settings):
        address = new_address()
        replica = stack.enter_context(serving_slots(host=address, port=PORT, reply=lambda _: WHOLE, **settings))
        pods.ready[name] = address
        return replica

    def ask(user, turns=1, **more):
        said = [f"I am {user}. " * 20, *["Go on."] * (2 * turns - 2)]
        messages = [{"role": ("user", "assistant")[place % 2], "content": text} for place, text in enumerate(said)]
        return client.post("/v1/chat/completions", json={"model": name, "messages": messages, **more})

    registry = Registry.open()
    with ExitStack() as stack:
        pods = stack.enter_context(listing_pods(tmp_path, registry.id))
        monkeypatch.setenv("KUBECONFIG", str(pods.kubeconfig))
        name = enter(registry, "chat", tiny_model, None, *OVERRIDES, "cluster.request_timeout=5", replicas=2)
        url = stack.enter_context(running_gateway(registry, compose([]).config, Tokens()))
        client = stack.enter_context(httpx2.Client(base_url=url, trust_env=False, timeout=60))
        yield SimpleNamespace(add=add, ask=ask, pods=pods, client=client, name=name)


def text_of(answer):
    return answer.raise_for_status().json()["choices"][0]["message"]["content"]


def test_a_conversation_stays_on_one_replica_and_its_cached_tokens_are_told(site):
    replicas = [site.add(name, cached_tokens=7) for name in "ab"]
    for user in range(12):
        before = [len(replica.bodies) for replica in replicas]
        answers = [site.ask(user, turns) for turns in (1, 2, 3)]
        assert sorted(len(replica.bodies) - count for replica, count in zip(replicas, before, strict=True)) == [0, 3]
    assert all(len(replica.connections) < len(replica.bodies) / 3 for replica in replicas), "both are used, and kept"
    assert answers[0].json()["usage"]["prompt_tokens_details"] == {"cached_tokens": 7}
    assert f'modelyard_cached_input_tokens_total{{submission="{site.name}"}} 252.0' in site.client.get("/metrics").text


def test_a_new_replica_gets_its_share_and_one_that_stops_gets_none(site):
    def shares():
        before = len(old.bodies), len(new.bodies)
        assert {text_of(site.ask(user)) for user in range(40)} == {WHOLE}
        return len(old.bodies) - before[0], len(new.bodies) - before[1]

    old = site.add("old")
    site.ask(0)
    new = site.add("new")
    eventually(lambda: min(shares()) >= 14)
    del site.pods.ready["old"]
    eventually(lambda: shares() == (0, 40))


def test_one_busy_conversation_spills_over(site):
    replicas = [site.add(name, seconds=3) for name in "ab"]
    with ThreadPoolExecutor(16) as pool:
        assert set(map(text_of, pool.map(site.ask, [0] * 16))) == {WHOLE}
    assert sorted(len(replica.bodies) for replica in replicas) == [2, 14]


@pytest.mark.parametrize("fault", [None, {"finish_reason": "abort"}, {"stream_ends_in": ""}, {"status": 503}, DIED])
def test_another_replica_answers_for_one_that_goes_away(site, fault):
    site.add("well")
    if fault:
        sick = site.add("sick", **fault)
    else:
        site.pods.ready["sick"] = new_address()
    assert {text_of(site.ask(user)) for user in range(10)} == {WHOLE}
    assert not fault or sick.bodies
    counted = [
        line for line in site.client.get("/metrics").text.split("\n") if line.startswith("modelyard_requests_total")
    ]
    assert Counter(line.split()[-1] for line in counted) == {"10.0": 1, "0.0": 4}


def test_a_stream_that_has_begun_is_not_begun_again(site):
    replicas = [site.add(name, finish_reason="abort") for name in "ab"]
    events = site.ask(0, stream=True).text
    assert (events.count("Hello"), "engine_failed" in events) == (1, True)
    assert sum(len(replica.bodies) for replica in replicas) == 1


def test_with_no_replica_to_reach_the_service_is_asked_on_a_new_connection_each_time(site, server):
    site.pods.service_url = server.url
    site.pods.ready |= {f"walled off {number}": new_address() for number in range(5)}
    assert [site.ask(user).status_code for user in range(3)] == [200] * 3
    assert len(server.connections) == 3


@pytest.mark.parametrize(("fault", "status"), [({"status": 500}, 502), ({"seconds": 60}, 504)], ids=["fails", "hangs"])
def test_a_conversation_leaves_a_replica_that_failed_it_and_the_others_stay(site, fault, status):
    site.add("well")
    sick = site.add("sick")

    def goes_to_it(user):
        sick.bodies.clear()
        return text_of(site.ask(user)) and sick.bodies

    first, second, *_ = filter(goes_to_it, range(12))
    vars(sick).update(fault)
    assert [site.ask(user).status_code for user in (first, first, second, second)] == [status, 200, status, 200]
