"""The gateway's metrics, and the shipped rules and dashboard in a real Prometheus that scrapes it."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from itertools import count

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from runner.api import stop_rollout
from runner.clusters.kubernetes.manifests import waiting_requests
from runner.config.compose import compose
from runner.config.rollout import RolloutSettings
from runner.dashboard.server import running_gateway
from runner.errors import ModelyardError
from runner.registry.connections import RegistryAway
from runner.registry.registry import Registry
from runner.registry.tables import ServiceRow
from runner.results.routing import Ejection
from runner.runtime.clock import now
from runner.serving.access import Tokens
from runner.serving.routing import ranked
from testbed.entered import enter
from testbed.prometheus import serving_prometheus
from testbed.slots import serving_slots
from tests.command import ROOT, eventually

RULES = (ROOT / "monitoring/alerts.yaml").read_text()
DASHBOARD = json.loads((ROOT / "monitoring/grafana-dashboard.json").read_text())
CACHED_SHARE = "modelyard_cached_input_tokens_total / modelyard_input_tokens_total"
GOOD, OTHER = "org-good_v1", "org-other_v1"


@pytest.fixture
def other_server():
    with serving_slots() as slots:
        yield slots


@pytest.fixture
def registry(tiny_model, server, other_server):
    registry = Registry.open()
    enter(registry, "good", tiny_model, server.url, "generation.best_of=1")
    enter(registry, "other", tiny_model, other_server.url)
    registry.fleets.set_aliases("prod", {"chat": {GOOD: 1, OTHER: 999_999}, "lone": {OTHER: 1}})
    return registry


@pytest.fixture
def client(registry, stack):
    site = compose(["gateway.max_running=1"]).config
    url = stack.enter_context(running_gateway(registry, site, Tokens({"chat": "c", "admin": "a", "metrics": "m"})))
    with httpx2.Client(base_url=url, headers={"Authorization": "Bearer c"}, trust_env=False, timeout=60) as client:
        yield client


def ask(client, model, **fields):
    body = {"model": model, "messages": [{"role": "user", "content": "Hi"}], **fields}
    return client.post("/v1/chat/completions", json=body)


def scraped(client):
    return client.get("/metrics", headers={"Authorization": "Bearer m"}).raise_for_status().text


def value(client, name, **labels):
    families = text_string_to_metric_families(scraped(client))
    samples = [sample for family in families for sample in family.samples if sample.name == f"modelyard_{name}"]
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


def test_tokens_and_aliases_are_counted_once_for_the_member_that_answered(client, other_server):
    other_server.status = 500
    usage = ask(client, "chat").json()["usage"]
    assert [ask(client, name).status_code for name in ("lone", "nobody")] == [502, 404]
    assert value(client, "input_tokens_total", submission=GOOD) == usage["prompt_tokens"]
    assert value(client, "output_tokens_total") == usage["completion_tokens"] == 5
    assert value(client, "alias_requests_total", alias="chat", submission=GOOD, status="200") == 1
    assert value(client, "alias_requests_total", alias="lone", submission=OTHER, status="502") == 1
    assert value(client, "alias_requests_total") == 2
    assert [value(client, "alias_failovers_total", alias=alias) for alias in ("chat", "lone")] == [1, 0]
    assert value(client, "alias_share", submission=GOOD) == pytest.approx(1e-6)
    assert "nobody" not in scraped(client)


@pytest.mark.long
def test_a_streams_first_token_comes_before_its_end_and_a_queue_is_seen(client, server):
    server.seconds = 2
    with ThreadPoolExecutor(2) as pool:
        asked = [pool.submit(ask, client, GOOD, stream=True) for _ in range(2)]
        eventually(lambda: value(client, "waiting_requests") == 1)
    assert [response.result().status_code for response in asked] == [200, 200]
    assert value(client, "waiting_requests") == 0
    assert value(client, "first_token_seconds_count", stream="true") == value(client, "queue_seconds_count") == 2
    waited, to_first, to_last = (value(client, f"{name}_seconds_sum") for name in ("queue", "first_token", "request"))
    assert 0 < waited < to_first < to_last


def in_seconds(rules):
    """Shortens each rule's window and patience, and leaves its query as it is."""
    rules = re.sub(r"for: \d+m", "for: 1s", re.sub(r"\[\d+m\]", "[20s]", rules))
    return rules.replace("modelyard_registry_age_seconds > 60", "modelyard_registry_age_seconds > 10")


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("prometheus"), reason="prometheus is not on PATH")
def test_every_panel_has_data_and_every_alert_fires_on_its_fault_alone(
    client, stack, registry, server, other_server, tmp_path, monkeypatch
):
    def api(route, **query):
        with suppress(httpx2.TransportError):
            response = httpx2.get(f"{prometheus}/api/v1/{route}", params=query, trust_env=False)
            assert response.status_code in (200, 503), response.text
            return response.json()["data"] if response.is_success else None

    def has_data(query):
        query = re.sub(r"\$(alias|submission)", ".*", query).replace("$__rate_interval", "1m")
        return any(series["value"][1] != "NaN" for series in (api("query", query=query) or {}).get("result", ()))

    def firing():
        return {alert["labels"]["alertname"]: alert for alert in api("alerts")["alerts"] if alert["state"] == "firing"}

    def expect(*names, meanwhile=lambda: None):
        names = {f"Modelyard{name}" for name in names}
        assert not names & set(firing())
        alerts = eventually(lambda: (meanwhile(), names <= set(seen := firing()) and seen)[1], otherwise=names)
        fired.update(names)
        assert set(alerts) <= fired
        assert not re.search("<no value>|error expanding", json.dumps(alerts))

    def wake_up(outcome):
        """The cluster is stood in for. tests/integration/test_sharing.py counts a real wake."""

        def wake(_registry, _services, _seconds):
            registry.powers.begin_waking(["good"])
            registry.powers.end_waking("good", "awake")
            if outcome == "failed":
                raise ModelyardError("It failed to start.", "")

        monkeypatch.setattr("runner.serving.waker.wake", wake)
        with registry.database.write() as session:
            session.get(ServiceRow, "good").power = "asleep"
        eventually(lambda: has_data("modelyard_submission_asleep == 1"))
        ask(client, GOOD)

    fired = set()
    with serving_prometheus(tmp_path, str(client.base_url), "m", in_seconds(RULES)) as prometheus:
        eventually(lambda: has_data("up == 1"))
        wake_up("woke")
        registry.fleets.set_aliases(
            "prod", {"next": {GOOD: 1}}, rollouts={"next": (OTHER, RolloutSettings(to="other"))}
        )
        queries = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
        for query in queries:
            eventually(lambda: ask(client, "chat", stream=True) and has_data(query), otherwise=query)  # noqa: B023
        eventually(lambda: not firing())
        assert {rule["health"] for rule in api("rules")["groups"][0]["rules"]} == {"ok"}

        def steer(**changes):
            seen = registry.fleets.aliases()["next"]
            assert registry.steering.change(seen, seen.model_copy(update=changes), "a test", OTHER, "")

        ejection = Ejection(time=now(), until=now(), times=1, reason="loops", evidence={})
        expect("MemberTakenOut", meanwhile=lambda: steer(ejections={OTHER: ejection}))
        with monkeypatch.context() as later:
            later.setattr("runner.serving.metrics.now", lambda: now() + timedelta(hours=25))
            expect("RolloutStalled")
        expect("RolloutWentBack", meanwhile=lambda: stop_rollout("next", registry=registry))
        server.cached_tokens = ask(client, GOOD).json()["usage"]["prompt_tokens"]
        eventually(lambda: [ask(client, GOOD) for _ in range(50)] and has_data(f"{CACHED_SHARE} > 0.9"))
        server.cached_tokens = 0
        expect("CachedShareFell", meanwhile=lambda: ask(client, GOOD))

        other_server.status = 500
        expect("SubmissionErrors", meanwhile=lambda: ask(client, "chat"))
        expect("AliasErrors", meanwhile=lambda: ask(client, "lone"))
        registry.submissions.update(OTHER, health="failing")
        expect("EngineFailing", "AliasHasNoMember")
        wake_up("failed")
        expect("WakeFailed")
        registry.submissions.update(OTHER, health="ready")
        other_server.status, other_server.seconds = 200, 6
        with ThreadPoolExecutor(3) as pool:
            for _ in range(3):
                pool.submit(ask, client, OTHER, stream=True)
            expect("RequestsQueue", "SlowFirstToken")

        other_server.seconds, even = 0, {GOOD: 1, OTHER: 1}
        registry.fleets.set_aliases("prod", {"even": even})
        of_one_member = (user for user in map(str, count()) if ranked("even", user, even)[0] == GOOD)
        expect("SplitIsWrong", meanwhile=lambda: [ask(client, "even", user=next(of_one_member)) for _ in range(10)])
        monkeypatch.setattr("runner.serving.log_queue.MOST_BYTES", 0)
        expect("LogDropsEntries", meanwhile=lambda: ask(client, "even"))

        def away(*_):
            raise RegistryAway("The registry is away.", "")

        monkeypatch.setattr(type(registry.submissions), "all", away)
        expect("RegistryAway")
        stack.close()
        expect("GatewayDown")
    assert fired == set(re.findall(r"alert: (\w+)", RULES))


@pytest.mark.long
@pytest.mark.skipif(not shutil.which("prometheus"), reason="prometheus is not on PATH")
def test_keda_counts_requests_in_the_engines_and_in_the_gateway(registry, client, server, tmp_path):
    """vLLM's series are made by rules: 40 candidates wait, and each request has had 8."""
    made_up = {"num_requests_waiting": "40", "request_params_n_count": "time()", "request_params_n_sum": "8 * time()"}
    rules = [
        {"record": f"vllm:{name}", "expr": f"vector({value})", "labels": {"model_name": model}}
        for model, names in (("good", made_up), ("new", ["num_requests_waiting"]))
        for name, value in made_up.items()
        if name in names
    ]
    service = registry.holds.service("good")

    def counted(name):
        query = waiting_requests(service.model_copy(update={"name": name}))
        with suppress(httpx2.HTTPError):
            answer = httpx2.get(f"{prometheus}/api/v1/query", params={"query": query}, trust_env=False)
            return [
                round(float(series["value"][1]), 2) for series in answer.raise_for_status().json()["data"]["result"]
            ]

    groups = json.dumps({"groups": [{"name": "vllm", "rules": rules}]})
    with serving_prometheus(tmp_path, str(client.base_url), "m", groups) as prometheus, ThreadPoolExecutor(3) as pool:
        eventually(lambda: counted("good") == [5])
        assert (counted("new"), counted("not-scraped")) == ([40], [])
        eventually(lambda: httpx2.get(f"{prometheus}/api/v1/query?query=up", trust_env=False).json()["data"]["result"])
        server.seconds = 3
        for _ in range(3):
            pool.submit(ask, client, GOOD)
        eventually(lambda: counted("good") == [5 + 2], seconds=20)
        server.seconds = 0
