"""The pods of one job or service: their logs, and why they fail."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial

from runner.clusters.agent import PACKAGE
from runner.clusters.cluster import NoRoom
from runner.clusters.kubernetes.api import Api, label_selector
from runner.clusters.kubernetes.diagnosis import age, diagnose, disk_problem
from runner.clusters.kubernetes.manifests import Object, manifests, selector
from runner.clusters.kubernetes.settings_checks import ADD_THE_AGENT
from runner.clusters.service import Job, Service
from runner.clusters.start_failure import start_failed
from runner.config.cluster import KubernetesCluster
from runner.errors import ModelyardError
from runner.runtime.jobs import Event
from runner.runtime.threads import interruptible

_SECONDS_TO_STOP = 180
_LINES_READ = 5000


class Pods:
    def __init__(self, api: Api, settings: KubernetesCluster, work: Job | Service) -> None:
        self._api, self._settings, self._work = api, settings, work
        self.objects = manifests(work)
        assert isinstance(work.cluster, KubernetesCluster)
        self._gpu_resource = work.cluster.gpu.resource  # a reward model may have its own
        self._last_had_one: datetime | None = None
        self._seen: dict[str, tuple[str, str]] = {}

    def now(self) -> list[Object]:
        pods = self._api.items("Pod", labelSelector=label_selector(selector(self._work)))
        return sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])

    def watch(self) -> Iterator[list[Object]]:
        return self._api.watch_pods(selector(self._work))

    def failure(self, pods: list[Object], owner: Object) -> ModelyardError | None:
        now, grace, name = datetime.now(UTC), self._settings.scheduling_timeout, self._work.name
        section = "cluster.jobs" if isinstance(self._work, Job) else "cluster.engine"
        if isinstance(self._work, Service):  # an evicted pod lingers beside its replacement
            pods = [pod for pod in pods if pod["status"].get("phase") not in ("Failed", "Succeeded")]
        elif problem := disk_problem(pods):
            return ModelyardError(f"The pod of {name} {problem.cause.rstrip('.')}.", problem.fix)
        if pods:
            self._last_had_one = now
        for pod in pods:
            events = partial(self._api.items, "Event", fieldSelector=f"involvedObject.uid={pod['metadata']['uid']}")
            if problem := diagnose(pod, section, now, grace, events):
                cause = f"The pod of {name} {problem.cause.rstrip('.')}."
                if problem.unschedulable and f"Insufficient {self._gpu_resource}" in problem.cause:
                    return NoRoom(cause, problem.fix)
                log = self._tail(pod)
                lacks_the_agent = any(f"No module named '{PACKAGE}" in line for line in log)
                return start_failed(cause, ADD_THE_AGENT if lacks_the_agent else problem.fix, log)
        # After an eviction a Job's next pod comes some seconds later.
        waited = (now - self._last_had_one).total_seconds() if self._last_had_one else age(owner, now)
        if not pods and waited > 3:
            warnings = [
                event["message"]
                for event in self._api.items("Event", fieldSelector="type=Warning")
                if event["involvedObject"].get("name", "").startswith(self._work.running_as)
                and event["involvedObject"].get("kind") != "Pod"
                and age(event, now) <= waited + 1
            ]
            # A quota may clear as other pods end, so it gets the time that a node would.
            refused = [text for text in warnings if "forbidden" in text or "is invalid" in text]
            timed_out = waited > grace and (refused or self._last_had_one or not _has_had_pods(owner))
            if timed_out or any("exceeded quota" not in text for text in refused):
                return ModelyardError(
                    f"No pod was made for {name}: {(refused or warnings or ['no controller acted on it'])[-1]}.",
                    "Check the namespace's quotas and policies, cluster.service_account, and that the controller runs.",
                )
        return None

    def new_lines(self, pod: Object, follow: bool, whole: bool = False) -> Iterator[str]:
        """Yields the lines that no earlier call has given, so that a broken stream repeats nothing."""
        uid = pod["metadata"]["uid"]
        last = self._seen.get(uid)
        query = {
            "timestamps": "true",
            "follow": str(follow).lower(),
            **({"sinceTime": f"{last[0]}Z"} if last else {}),
        }
        for line in interruptible(self._log(pod, whole, **query)):
            stamp, _, text = str(line).partition(" ")
            second, _, fraction = stamp.rstrip("Z").partition(".")
            if stamp.endswith("Z") and (last is None or (second, fraction.ljust(9, "0")) > last):
                self._seen[uid] = (second, fraction.ljust(9, "0"))
                yield text

    def remove(self) -> None:
        """Returns once its pods have gone, and their GPUs are free."""
        for described in self.objects:
            self._api.delete(described)
        deadline = datetime.now(UTC).timestamp() + _SECONDS_TO_STOP
        for pods in self.watch():
            if not pods:
                return
            if datetime.now(UTC).timestamp() > deadline:
                raise ModelyardError(
                    f"The pods of {self._work.name} are still there after {_SECONDS_TO_STOP} s.",
                    "Look at their nodes, and run `teardown` again.",
                )

    def _tail(self, pod: Object) -> list[str]:
        """A container that has just been started again has said nothing yet of why the one before it ended."""
        running = any("running" in status["state"] for status in pod["status"].get("containerStatuses", ()))
        attempts = [{"previous": "true"}, {}] if running else [{}, {"previous": "true"}]
        logs = (list(self._log(pod, False, tailLines=_LINES_READ, **attempt)) for attempt in attempts)
        lines = next(filter(None, logs), [])
        events = [Event.parse(line) for line in lines]
        texts = [event.message if event else line for event, line in zip(events, lines, strict=True)]
        return [text for text in texts if text]

    def _log(self, pod: Object, whole: bool = False, **query: object) -> Iterator[str]:
        names = [container["name"] for container in pod["spec"]["containers"]]
        not_sidecars = [name for name in names if name in ("job", "kserve-container")]
        main_container = not_sidecars[0] if not_sidecars else names[0]
        return self._api.lines(
            self._api.path("v1", "Pod", pod["metadata"]["name"]) + "/log", whole, container=main_container, **query
        )


def _has_had_pods(owner: Object) -> bool:
    """A single look can tell this only of a Job that its controller has started."""
    return owner["kind"] == "Job" and "startTime" in owner.get("status", {})
