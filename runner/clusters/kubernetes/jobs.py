"""Jobs on a cluster."""

import hashlib
import json
import os

from runner.clusters.cluster import JobOutput, Say
from runner.clusters.kubernetes.api import Api, NoCluster
from runner.clusters.kubernetes.manifests import Object
from runner.clusters.kubernetes.pods import Pods, exit_status
from runner.clusters.service import Job
from runner.config.cluster import KubernetesCluster
from runner.errors import ModelyardError
from runner.runtime.jobs import Event

_DIGEST = "modelyard/digest"


class KubernetesJobs:
    def __init__(self, settings: KubernetesCluster, server: str | None) -> None:
        self._settings, self._api = settings, Api(settings.context, server, settings.namespace)
        here = os.environ.get("MODELYARD_CLUSTERS")
        if self._api.context is None and here and settings.name not in here.split(","):
            raise NoCluster(f"This pod is in {here}, not {settings.name}.", "Use that cluster's own gateway.")
        self.server = self._api.host if self._api.context else None

    def run_job(self, job: Job, on_line: Say) -> int:
        pods = Pods(self._api, self._settings, job)
        try:
            return self._follow(pods, self._submit(pods, on_line), on_line)
        except (KeyboardInterrupt, NoCluster):
            self._api.patient = False  # nor should the clean-up wait for a cluster that is away
            raise

    def start_job(self, job: Job) -> None:
        self._submit(Pods(self._api, self._settings, job), lambda line: None)

    def job_output(self, job: Job) -> JobOutput:
        pods = Pods(self._api, self._settings, job)
        live = self._api.own(pods.objects[0])
        if live is None:
            return JobOutput([], False, f"{job.name} is gone.")
        current_pods = pods.now()
        lines = [line for pod in current_pods for line in pods.new_lines(pod, follow=False, whole=True)]
        if _ending(live) == "Complete":
            return JobOutput(lines, False, "It finished, and its log went with its pod before anyone had read it.")
        failure = pods.failure(current_pods, live)
        return JobOutput(lines, not failure and _ending(live) is None, failure.cause if failure else None)

    def remove_job(self, job: Job) -> None:
        Pods(self._api, self._settings, job).remove()

    def _submit(self, pods: Pods, on_line: Say) -> Object:
        """A Job cannot be changed, so one that differs or has ended makes way."""
        described = pods.objects[0]
        digest = hashlib.sha256(json.dumps(described["spec"], sort_keys=True).encode()).hexdigest()[:16]
        described["metadata"].setdefault("annotations", {})[_DIGEST] = digest
        if live := self._api.own(described):
            if live["metadata"].get("annotations", {}).get(_DIGEST) == digest and _ending(live) is None:
                on_line(Event(message="picking up the Job that is running").line())
                return live
            pods.remove()
        applied = [self._api.apply(manifest) for manifest in pods.objects]
        return applied[0]

    def _follow(self, pods: Pods, live: Object, on_line: Say) -> int:
        finished: dict[str, int] = {}
        for current_pods in pods.watch():
            if failure := pods.failure(current_pods, live):
                raise failure
            for pod in current_pods:
                uid, phase = pod["metadata"]["uid"], pod["status"].get("phase")
                if uid not in finished and phase in ("Running", "Succeeded", "Failed"):
                    for line in pods.new_lines(pod, follow=phase == "Running"):
                        on_line(line)
                    if phase != "Running":
                        finished[uid] = 0 if phase == "Succeeded" else exit_status(pod) or 137
            if 0 in finished.values():
                return 0
            if all(pod["metadata"]["uid"] in finished for pod in current_pods):
                current = self._api.own(pods.objects[0])
                if current is None:
                    raise ModelyardError(f"{live['metadata']['name']} was deleted.", "Run the command again.")
                ending = _ending(current)
                if ending == "Complete":
                    return 0
                if ending:
                    statuses = list(finished.values())
                    return statuses[-1] if statuses else 137
        raise AssertionError("a watch never ends")


def _ending(job: Object) -> str | None:
    conditions = job.get("status", {}).get("conditions", ())
    met = {condition["type"] for condition in conditions if condition["status"] == "True"}
    return next((kind for kind in ("Complete", "Failed") if kind in met), None)
