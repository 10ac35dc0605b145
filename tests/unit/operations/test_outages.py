"""What happens when a cluster refuses, or a service or job is somewhere else."""

import pytest

from runner import api
from runner.clusters.local import LocalProcesses
from runner.clusters.service import Deployment, Job
from runner.config.compose import compose
from runner.errors import InputError, ModelyardError
from runner.operations import jobs, services
from runner.registry.registry import Registry
from testbed.entered import enter


def forbidden(*_):
    raise ModelyardError("It is forbidden.", "Ask for the right.")


@pytest.fixture
def registry():
    return Registry.open()


@pytest.fixture
def job(registry, tiny_model):
    name = enter(registry, "one", tiny_model, None)
    job = Job(name="job", registry_id=registry.id, cluster=compose([]).config.cluster, module="this", spec="{}")
    jobs.queue_job(registry, job, "publish", "lease", name)
    (row,) = registry.jobs.all()
    row.waiting = False
    registry.jobs.add(row)
    return row


def test_a_service_that_cannot_be_recreated_is_sidelined_and_the_pass_goes_on(registry, tiny_model, monkeypatch):
    name, expired = enter(registry, "one", tiny_model, None), enter(registry, "two", tiny_model, None, "ttl=0s")
    monkeypatch.setattr(LocalProcesses, "deploy", forbidden)
    monkeypatch.setattr(LocalProcesses, "logs", forbidden)
    actions = {(each.action, each.subject): each for each in api.reconcile(registry=registry)}
    assert "cannot be recreated: It is forbidden." in actions["skip", "one"].reason
    assert actions["sideline", name].evidence["logs"] == ["Its log could not be read: It is forbidden."]
    assert registry.submissions.get(expired).status == "inactive"


def test_a_job_on_a_teammates_machine_is_left_to_that_machine(registry, job, monkeypatch):
    registry.database.is_shared = True
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("MODELYARD_HOME", "another")
        assert "Run `status` there" in jobs.advance_jobs(registry).fix
    assert registry.submissions.get(job.submission_id).results["publish"]["status"] == "running"


def test_waiting_for_a_job_ends_with_the_reason_that_it_is_out_of_reach(registry, job, monkeypatch):
    monkeypatch.setattr(LocalProcesses, "job_output", forbidden)
    monkeypatch.setattr(jobs, "PATIENCE_SECONDS", 0.5)
    with pytest.raises(ModelyardError, match="forbidden"):
        jobs.wait_for_jobs(registry, lease="lease")


@pytest.mark.parametrize(("here", "there"), [("gone", "ready"), ("ready", "ready"), ("gone", "gone")])
def test_a_service_is_not_started_on_a_second_cluster(registry, tiny_model, monkeypatch, here, there):
    class Clusters:
        def state(self, service):
            return here if service.server == "https://second" else there

    name = enter(registry, "one", tiny_model, "http://127.0.0.1:1")
    service = Deployment.of(registry.submissions.get(name).deployment).model
    registry.holds.respecify(services.service_row(service.model_copy(update={"server": "https://first"})))
    monkeypatch.setattr(services, "cluster_of", lambda service: Clusters())
    try:
        refusal = services.reject_duplicate_service(
            registry, service.model_copy(update={"server": "https://second"}), print
        )
    except InputError as error:
        refusal = error.cause
    expected = "one runs on https://first, and this context reaches https://second."
    assert refusal == (expected if here != there else None)
