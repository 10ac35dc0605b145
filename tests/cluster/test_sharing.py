"""Engines that outlive a model, in real pods: a second replica, a swap, sleep, and KEDA's object."""

import gzip
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import yaml

from runner.agent.key_check import KEY_HEADER
from runner.clusters.kubernetes.api import Refusal
from runner.clusters.kubernetes.backend import engine_key
from runner.clusters.kubernetes.manifests import manifests
from runner.clusters.kubernetes.pods import is_ready
from runner.storage.location import Location
from testbed import tiny
from tests.cluster.site import install_crd, on_vllm
from tests.command import QUICK, eventually, read_until
from tests.references import reference_work
from tests.vllm.engines import SHAPE, by_engine, by_transformers, distance

TOKENS = list(range(300, 400))
BRIEF = ["cluster=nvidia", *QUICK[:-1], "evaluation=none", "quantization=none"]
KEDA = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/scaledobjects.keda.sh"


def ready_pods(site):
    pods = site.admin.all("v1", "Pod")
    return [pod for pod in pods if is_ready(pod) and "job-name" not in pod["metadata"]["labels"]]


def client_of(site, pod):
    key = {KEY_HEADER: engine_key(site.admin)}
    return httpx2.Client(base_url=f"http://{pod['status']['podIP']}:8080", headers=key, trust_env=False, timeout=300)


def name_of(record):
    return Location(uri=record["artifact"]["uri"]).name


@pytest.mark.xdist_group("vllm")
@pytest.mark.exhaustive
def test_a_replica_that_is_added_answers_for_every_adapter(site, tmp_path):
    site, base = on_vllm(site), tiny.chat_model(tmp_path / "base", **SHAPE)
    folders = [tiny.adapter(base, tmp_path / f"lora{n}", n) for n in range(3)]
    shared = [*BRIEF, "serving.adapter=shared"]
    records = site.json("-m", f"model.repo={folders[0]},{folders[1]}", *shared, seconds=1200)["submissions"]
    (first,) = ready_pods(site)
    records.append(site.record(f"model.repo={folders[2]}", *shared, "cluster.engine.replicas=2", seconds=1200))
    pods = eventually(lambda: len(ready_pods(site)) == 2 and ready_pods(site), seconds=600)
    (kept,) = (pod for pod in pods if pod["metadata"]["uid"] == first["metadata"]["uid"])
    assert kept["status"]["containerStatuses"][0]["restartCount"] == 0
    for pod in pods:
        with client_of(site, pod) as client:
            for record in records:
                expected = by_transformers(base, TOKENS, record["model_repo"])
                assert distance(by_engine(client, TOKENS, name_of(record)), expected) < 0.05
    site("teardown", "--all", "--yes")
    assert site.admin.names() == []


@pytest.mark.xdist_group("vllm")
def test_a_swapped_pod_that_is_deleted_comes_back_with_its_present_weights(site, tmp_path):
    site, folders = on_vllm(site), [tiny.chat_model(tmp_path / f"tune{n}", seed=n, **SHAPE) for n in range(2)]
    old = site.record(f"model.repo={folders[0]}", *BRIEF, "serving.warm_swap=true", seconds=1200)
    (started,) = ready_pods(site)
    site("deactivate", old["submission_id"])
    new = site.record(f"model.repo={folders[1]}", *BRIEF, "serving.warm_swap=true", seconds=1200)
    assert list(new["service"]["seconds"]) == ["swap"]

    def check(pod):
        with client_of(site, pod) as client:
            assert distance(by_engine(client, TOKENS, name_of(new)), by_transformers(folders[1], TOKENS)) < 0.05
            assert client.post("/v1/completions", json={"model": name_of(old), "prompt": TOKENS}).status_code == 404
            assert client.post("/collective_rpc", json={"method": "reset_weights"}).status_code == 403

    assert [pod["metadata"]["uid"] for pod in ready_pods(site)] == [started["metadata"]["uid"]]
    check(started)
    site.admin.call("DELETE", site.admin.path("v1", "Pod", started["metadata"]["name"]))

    def its_successors():
        return [pod for pod in ready_pods(site) if pod["metadata"]["uid"] != started["metadata"]["uid"]]

    check(*eventually(its_successors, seconds=600))
    site("teardown", "--all", "--yes")


@pytest.mark.exhaustive
def test_no_request_is_lost_as_an_engine_falls_asleep_and_wakes(site, tiny_model):
    name = site.record(f"model.repo={tiny_model}", *BRIEF, "serving.idle_timeout=3s")["submission_id"]
    gateway = site.start("serve", "--port=0", "cluster=nvidia", "manager.interval=1")
    url = read_until(gateway, "dashboard").partition("is at ")[2].partition("/ ")[0]
    threading.Thread(target=gateway.stdout.read, daemon=True).start()

    def ask(delay):
        time.sleep(delay)
        body = {"model": name, "messages": [{"role": "user", "content": "Hi"}]}
        response = httpx2.post(f"{url}/v1/chat/completions", json=body, trust_env=False, timeout=600)
        return response.status_code, response.text

    def burst():
        dice = random.Random(0)
        with ThreadPoolExecutor(20) as pool:
            return list(pool.map(ask, [0, *(dice.uniform(0, 8) for _ in range(19))]))

    eventually(lambda: site.record("status", name)["asleep"] and not site.admin.names())
    assert site.record("status", name)["status"] == "deployed"
    answers = burst()
    eventually(lambda: not site.admin.all("apps/v1", "Deployment"))  # its pod is still stopping
    answers += burst()
    assert [answer for answer in answers if answer[0] != 200] == []
    assert site.record("status", name)["gpu_hours"] > 0


@pytest.mark.parametrize("serving", ["kserve", "deployment"])
def test_kedas_object_passes_its_crd(admin, hub, test_data, serving):
    install_crd(admin, test_data)
    if admin.get(KEDA) is None:
        crd = gzip.decompress((test_data / "keda/scaledobjects.crd.yaml.gz").read_bytes())
        admin.put(yaml.load(crd, yaml.CSafeLoader), KEDA)
    eventually(lambda: admin.get(admin.path("keda.sh/v1alpha1", "ScaledObject")))
    scaling = ["cluster.engine.max_replicas=4", "cluster.engine.prometheus_url=http://prometheus.invalid:9090"]
    *_, model, reward = reference_work(
        "kaniwara", f"cluster.namespace={admin.namespace}", f"cluster.serving={serving}", *scaling
    )
    objects = [*manifests(model), *manifests(reward)]
    for described in objects:
        assert admin.apply(described, dryRun="All")["kind"] == described["kind"]
    (scaled,) = (described for described in objects if described["kind"] == "ScaledObject")
    scaled["spec"]["triggers"][0]["metadata"]["threshold"] = 5
    with pytest.raises(Refusal, match="threshold"):
        admin.apply(scaled, dryRun="All")
