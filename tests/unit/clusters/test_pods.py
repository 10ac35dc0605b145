"""States that take a real cluster too long to reach."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from runner.clusters.kubernetes.jobs import KubernetesJobs
from runner.clusters.kubernetes.pods import Pods, diagnose
from runner.errors import ModelyardError
from tests.references import reference_work

LONG_AGO = {"creationTimestamp": "2020-01-01T00:00:00Z", "uid": "u", "name": "p"}
NO_EVENTS = SimpleNamespace(items=lambda *_, **__: [])
pytestmark = pytest.mark.usefixtures("hub")


def pod(phase, **container):
    return {"metadata": LONG_AGO, "status": {"phase": phase, "containerStatuses": [container]}}


def test_an_old_job_gets_time_for_its_next_pod():
    job, owner = reference_work("kaniwara")[0], {"kind": "Job", "metadata": LONG_AGO, "status": {"startTime": "then"}}
    pods = Pods(NO_EVENTS, job.cluster, job)
    assert pods.failure([], owner) is None
    assert pods.failure([pod("Running", state={"running": {}}, restartCount=0)], owner) is None
    assert pods.failure([], owner) is None
    assert "No pod was made" in Pods(NO_EVENTS, job.cluster, job).failure([], owner | {"status": {}}).cause


def test_an_evicted_pod_does_not_fail_its_replacement():
    service = reference_work("kaniwara")[2]
    evicted = pod("Failed", state={"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}}, restartCount=1)
    loading = pod("Running", state={"running": {}}, restartCount=0)
    assert Pods(NO_EVENTS, service.cluster, service).failure([evicted, loading], {"metadata": LONG_AGO}) is None


def test_a_gateways_pod_does_not_take_another_cluster_for_its_own(monkeypatch):
    in_a_pod = SimpleNamespace(context=None, host="https://10.96.0.1")
    monkeypatch.setattr("runner.clusters.kubernetes.jobs.Api", lambda *_: in_a_pod)
    monkeypatch.setenv("MODELYARD_CLUSTERS", "nvidia")
    assert KubernetesJobs(reference_work("kaniwara")[0].cluster, None).server is None
    with pytest.raises(ModelyardError, match="in nvidia, not amd"):
        KubernetesJobs(reference_work("kaniwara", "cluster=amd")[0].cluster, None)


@pytest.mark.parametrize(
    ("event", "minutes", "is_fatal"),
    [("429 Too Many Requests", 1, False), ("429 Too Many Requests", 31, True), ("engine:429: not found", 1, True)],
)
def test_a_registry_that_limits_pulls_is_waited_for(event, minutes, is_fatal):
    state = {"waiting": {"reason": "ImagePullBackOff", "message": "Back-off pulling image"}}
    pulling, now = (
        pod("Pending", state=state, restartCount=0, image="engine:429"),
        datetime(2020, 1, 1, 0, minutes, tzinfo=UTC),
    )
    assert bool(diagnose(pulling, "cluster.engine", now, 600, lambda: [{"message": event}])) == is_fatal


def test_a_job_that_keeps_filling_the_disk_is_not_replaced_for_ever():
    job, evicted = reference_work("kaniwara")[0], pod("Failed", state={"terminated": {"exitCode": 137}}, restartCount=0)
    evicted["status"] |= {"reason": "Evicted", "message": "The node was low on resource: ephemeral-storage."}
    pods, owner = Pods(NO_EVENTS, job.cluster, job), {"kind": "Job", "metadata": LONG_AGO}
    assert pods.failure([evicted], owner) is None
    assert pods.failure([evicted, evicted], owner).fix == "Raise cluster.jobs.disk_gib."
