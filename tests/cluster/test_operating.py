import asyncio
import json
import os
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from runner.agent.key_check import KEY_CHECK_ROUTE
from runner.chat.engine_client import EngineClient
from runner.chat.reply import Counted, Deadline
from runner.clusters.kubernetes.pods import is_ready
from runner.registry.registry import Registry
from runner.registry.stored import live_deployment
from runner.registry.tables import Base
from testbed import tiny
from testbed.postgres import serving_postgres
from tests.cluster.site import KANIWARA
from tests.command import eventually, read_until

REQUEST = {"bot_name": "Ada", "chat_history": [{"sender": "You", "message": "Hi"}]}
SHARED = [
    "reward=likelihood",
    "generation.max_output_tokens=4",
    "generation.max_input_tokens=64",
    "cluster.request_timeout=5",
]


@pytest.mark.exhaustive
def test_a_promotion_and_its_rollback_lose_no_request_and_a_deleted_service_comes_back(site):
    def converge(*overrides):
        fleet = {
            "overrides": SHARED,
            "submissions": [{"name": "live", "submission": "kaniwara", "overrides": overrides}],
        }
        (site.cwd / "conf/fleet").mkdir(exist_ok=True)
        (site.cwd / "conf/fleet/prod.yaml").write_text(json.dumps(fleet | {"aliases": {"chat": "live"}}))
        return site.json("fleet=prod", "--prune")["submissions"][0]["submission_id"]

    def ask():
        response = httpx2.post(f"{url}/models/chat/chat", json=REQUEST, trust_env=False, timeout=30)
        return response.json().get("model_name", response.text)

    def load():
        while not done.wait(0.2):
            served.append(ask())

    old, served, done = converge(), [], threading.Event()
    url = read_until(site.start("serve", "--port=0", "manager.interval=2"), "http://").split("at ")[1].split("/ ")[0]
    (client := threading.Thread(target=load)).start()
    try:
        new = converge("quantization=none")
        assert converge() == old
    finally:
        done.set()
        client.join()
    assert Counter(served).keys() == {old, new}
    assert served[0] == served[-1] == old
    (deployment,) = site.admin.all("apps/v1", "Deployment")
    site.admin.call("DELETE", site.admin.path("apps/v1", "Deployment", deployment["metadata"]["name"]))
    eventually(
        lambda: [each["action"] for each in site.record("status", old)["actions"]] == ["recreate", "restore"], 180
    )
    eventually(lambda: ask() == old)


def test_a_rolling_restart_of_two_replicas_fails_no_request(site):
    def load(user):
        said = {"bot_name": f"Ada {user}", "chat_history": REQUEST["chat_history"]}
        while not done.wait(0.1):
            served[httpx2.post(f"{url}/models/{name}/chat", json=said, trust_env=False, timeout=60).status_code] += 1

    def ready():
        return {pod["metadata"]["name"] for pod in site.admin.all("v1", "Pod") if is_ready(pod)}

    name = site.record("submission=kaniwara", *SHARED, "cluster.request_timeout=30", "cluster.engine.replicas=2")[
        "submission_id"
    ]
    url = read_until(site.start("serve", "--port=0", "--no-manager"), "http://").split("at ")[1].split("/ ")[0]
    eventually(lambda: len(ready()) == 2)
    old, served, done = ready(), Counter(), threading.Event()
    (deployment,) = site.admin.all("apps/v1", "Deployment")
    restart = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": deployment["metadata"]["name"]},
        "spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}},
    }
    with ThreadPoolExecutor(3) as pool:
        users = pool.map(load, range(3))
        try:
            eventually(served.total)
            site.admin.put(restart)
            eventually(lambda: len(ready() - old) == 2, 300)
        finally:
            done.set()
        list(users)
    assert served.keys() == {200}


def test_the_safety_job_runs_in_a_pod(site, tmp_path):
    site.hub.repos["org/nli"] = tiny.entailment_model(tmp_path / "nli")
    record = site.record(
        "submission=kaniwara", *SHARED, "safety=default", "safety.repo=org/nli", "safety.conversations=4"
    )
    assert [name for name in site.admin.names([("batch/v1", "Job")]) if name.endswith("-safety")]
    eventually(lambda: site.record("status", record["submission_id"])["safety"]["status"] != "running", 180)
    assert site.record("status", record["submission_id"])["safety"].get("conversations") == 4
    assert site.admin.names([("batch/v1", "Job")]) == []


def test_the_gateways_own_pod_reaches_an_engine_by_its_name_with_the_key(site, tiny_model):
    host = os.environ["MODELYARD_TEST_HOST"]
    with serving_postgres(also_on=host) as port:
        database = {"MODELYARD_DATABASE_URL": f"postgresql://postgres@{host}:{port}/postgres"}
        site.environment |= database
        name = site.record(f"model.repo={tiny_model}", "cluster=nvidia", *SHARED)["submission_id"]
        secret = database | {"MODELYARD_ADMIN_TOKEN": "a" * 16, "MODELYARD_CHAT_TOKEN": "c" * 16}
        site.admin.put(
            {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "modelyard-gateway"}, "stringData": secret}
        )
        for each in site.json("plan", "cluster=nvidia", "gateway.replicas=1", "--gateway")["manifests"]:
            site.admin.put(each)

        def ready():
            pods = site.admin.items("Pod", labelSelector="app.kubernetes.io/name=modelyard-gateway")
            return list(filter(is_ready, pods))

        url = f"http://{eventually(ready)[0]['status']['podIP']}:8080/models/{name}/chat"
        headers = {"Authorization": f"Bearer {'a' * 16}"}
        answer = httpx2.post(url, json=REQUEST, headers=headers, trust_env=False, timeout=60)
        assert answer.json().get("model_name") == name, answer.text


def test_no_secret_reaches_a_log_a_manifest_a_report_or_the_registry(site, postgres):
    secrets = {"HF_TOKEN": "hf_marked0123456789", "MODELYARD_ADMIN_TOKEN": "marked-admin-token-1"}
    site.environment |= secrets | {"MODELYARD_WEBHOOK_URL": "http://127.0.0.1:1/marked-hook"}
    site.admin.put(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "hf"},
            "stringData": {"HF_TOKEN": secrets["HF_TOKEN"]},
        }
    )
    for path in site.cwd.glob("conf/cluster/*.yaml"):
        path.write_text(path.read_text().replace("cluster:\n", "cluster:\n  secrets: {hub: hf}\n", 1))
    site.grant()
    command, name = ["submission=kaniwara", *SHARED], "chaiml-kaniwara-japan-fut_433_v1"
    results = [
        site(*command),
        site(*command, "model.revision=v9", status=2),
        site(*command, "cluster.images.engine=BAD", status=1),
    ]
    results += [
        site(verb, *command, *more)
        for verb, *more in (["plan"], ["plan", "--manifests"], ["plan", "--gateway"], ["doctor"], ["gc"])
    ]
    results += [
        site(*each)
        for each in (
            ["status", name, "--json"],
            ["logs", name],
            ["logs", name, "--engine"],
            ["report", name],
            ["reconcile"],
        )
    ]
    site.environment["MODELYARD_DATABASE_URL"] = os.environ["MODELYARD_DATABASE_URL"] + "-absent"
    results.append(site("status", status=1))
    with Registry.open().database.read() as session:
        rows = [session.execute(table.select()).all() for table in Base.metadata.sorted_tables]
    texts = [repr([list(map(tuple, each)) for each in rows]), *(each.stdout + each.stderr for each in results)]
    texts += [path.read_text() for path in site.home.rglob("*.html")] + [json.dumps(site.admin.all("v1", "Pod"))]
    assert KANIWARA in texts[0]
    assert site.hub.authorized, "the token was in use"
    for secret in ("marked", site.token, os.environ["AWS_SECRET_ACCESS_KEY"]):
        assert [text[:200] for text in texts if secret in text] == []


@pytest.mark.exhaustive
def test_the_api_servers_proxy_cuts_off_no_answer(site, monkeypatch):
    """With a body of stated length it cuts off a few in a thousand of the answers that begin at once."""
    submission_id = site.record("submission=kaniwara", *SHARED)["submission_id"]
    monkeypatch.setenv("MODELYARD_HOME", str(site.home))
    monkeypatch.setenv("KUBECONFIG", site.environment["KUBECONFIG"])
    engine = EngineClient(live_deployment(Registry.open().submissions.get(submission_id)).model)

    async def user():
        for _ in range(1000):
            assert await engine.post(KEY_CHECK_ROUTE, {}) == {}
            body = {"prompt": [5, 6], "max_tokens": 1}
            assert [piece async for piece in engine.choices("/v1/completions", body, True, Deadline(60), Counted())]

    async def users():
        try:
            await asyncio.gather(*(user() for _ in range(4)))
        finally:
            await engine.close()

    asyncio.run(users())
