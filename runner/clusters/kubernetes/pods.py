"""The pods of one job or service: their logs, and why they fail."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from runner.clusters.cluster import NoRoom, start_failed
from runner.clusters.kubernetes.api import Api, label_selector
from runner.clusters.kubernetes.manifests import Object, manifests, selector
from runner.clusters.kubernetes.settings_checks import ADD_THE_AGENT
from runner.clusters.service import Job, Service
from runner.clusters.vllm import PACKAGE
from runner.config.cluster import KubernetesCluster
from runner.errors import ModelyardError
from runner.runtime.jobs import Event
from runner.runtime.threads import interruptible

_BAD_IMAGE = ("ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull")
_NO_SUCH_IMAGE = ("not found", "denied", "unauthorized", "manifest unknown")
_CANNOT_START = ("CreateContainerError", "RunContainerError", "StartError")
_BUSY_REGISTRY = re.compile(r"\b(429|502|503|504)\b|too ?many ?requests|rate limit|QPS exceeded", re.IGNORECASE)
SECONDS_TO_PULL = 1800
_SECONDS_TO_STOP = 180
_LINES_READ = 5000


@dataclass(frozen=True)
class Problem:
    cause: str
    fix: str
    unschedulable: bool = False


def diagnose(pod: Object, pods: str, now: datetime, grace: float, events: Callable[[], list[Object]]) -> Problem | None:
    """`pods` is the config section that sizes it."""
    if is_ready(pod) or pod["metadata"].get("deletionTimestamp"):
        return None
    scheduled = _condition(pod, "PodScheduled")
    if scheduled.get("status") == "False" and age(pod, now) > grace:
        return Problem(
            f"could not be scheduled in {grace:g} s: {scheduled.get('message', '').partition(' preemption')[0]}",
            f"Free a GPU, or check cluster.gpu and {pods}. A slow autoscaler needs more cluster.scheduling_timeout.",
            unschedulable=True,
        )
    for container in _containers(pod):
        if _waits_for_a_busy_registry(container, events) and age(pod, now) < SECONDS_TO_PULL:
            continue
        if problem := _probe_problem(container, events) or _container_problem(container, pods):
            return problem
        if container["state"].get("waiting", {}).get("reason") == "ContainerCreating" and age(pod, now) > 3:
            for event in events():
                if event.get("reason") == "FailedMount" and "not found" in event.get("message", ""):
                    return Problem(f"cannot mount a volume: {event['message']}", f"Create it, or mend {pods}.volumes.")
    return None


def disk_problem(pods: list[Object]) -> Problem | None:
    """A Job replaces an evicted pod without counting it, so one that fills the disk would be replaced for ever."""
    messages = [pod["status"].get("message", "") for pod in pods if pod["status"].get("reason") == "Evicted"]
    for_disk = [message for message in messages if re.search("ephemeral|emptydir|diskpressure", message, re.IGNORECASE)]
    if len(for_disk) < 2:  # one may be a neighbour's doing
        return None
    return Problem(f"was evicted {len(for_disk)} times: {for_disk[-1].strip()}", "Raise cluster.jobs.disk_gib.")


def is_ready(pod: Object) -> bool:
    return _condition(pod, "Ready").get("status") == "True" and not pod["metadata"].get("deletionTimestamp")


def progress(pod: Object) -> str:
    if not pod["spec"].get("nodeName"):
        return "waiting for a node"
    return "loading the model" if pod["status"].get("phase") == "Running" else "pulling the image"


def exit_status(pod: Object) -> int | None:
    endings = [container["state"].get("terminated") for container in _containers(pod)]
    return max((ending["exitCode"] for ending in endings if ending), default=None)


def timings(pod: Object) -> dict[str, float]:
    """Kubernetes keeps these times to the second."""
    runs = [container["state"].get("running") for container in _containers(pod)]
    started = [run["startedAt"] for run in runs if run]
    times = [
        pod["metadata"]["creationTimestamp"],
        _condition(pod, "PodScheduled")["lastTransitionTime"],
        max(started),
        _condition(pod, "Ready")["lastTransitionTime"],
    ]
    seconds = [datetime.fromisoformat(time).timestamp() for time in times]
    steps = ("scheduling", "image_pull", "model_load")
    return {step: max(0.0, seconds[i + 1] - seconds[i]) for i, step in enumerate(steps)}


def age(each: Object, now: datetime) -> float:
    created = datetime.fromisoformat(each["metadata"]["creationTimestamp"])
    return (now - created).total_seconds()


def _waits_for_a_busy_registry(container: Object, events: Callable[[], list[Object]]) -> bool:
    waiting = container["state"].get("waiting", {})
    if waiting.get("reason") != "ImagePullBackOff":
        return False
    # An older kubelet gives the reason only in an event.
    messages = [waiting.get("message", ""), *(event.get("message", "") for event in events())]
    return any(_BUSY_REGISTRY.search(message.replace(container["image"], "")) for message in messages)


def _probe_problem(container: Object, events: Callable[[], list[Object]]) -> Problem | None:
    """The kubelet restarts a container that loads too slowly, which looks like a crash. It would do so again."""
    if not container["restartCount"] or container.get("started"):
        return None
    messages = " ".join(event.get("message", "") for event in events())
    if "failed startup probe" not in messages:
        return None
    if "statuscode: 404" in messages:
        return Problem("has no route for its probes", "Set cluster.engine.health_path=/health.")
    return Problem("did not load before its start-up probe ran out", "Raise cluster.startup_timeout.")


def _container_problem(container: Object, pods: str) -> Problem | None:
    state = container["state"].get("waiting") or container["state"].get("terminated") or {}
    reason, message = state.get("reason"), state.get("message", "")
    ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated") or {}
    if reason in _BAD_IMAGE or (reason == "ErrImagePull" and any(sign in message for sign in _NO_SUCH_IMAGE)):
        return Problem(f"cannot pull {container['image']}: {message}", "Check cluster.images, and its pull_secrets.")
    if reason == "CreateContainerConfigError":
        return Problem(f"cannot be configured: {message}", "Create it, or mend cluster.secrets.")
    if reason in _CANNOT_START or ended.get("reason") == "StartError":
        return Problem(f"cannot start: {ended.get('message') or message}", f"Check {pods}.command and the image.")
    if ended.get("reason") == "OOMKilled" and not container["state"].get("running"):
        return Problem("was killed for using too much memory (OOMKilled)", f"Raise {pods}.memory_gib.")
    if ended and state and container["restartCount"]:  # it has ended twice, and is not running now
        return Problem(
            f"keeps crashing, with exit status {ended['exitCode']}", f"Check {pods}.args and the checkpoint."
        )
    return None


def _containers(pod: Object) -> Iterator[Object]:
    for key in ("initContainerStatuses", "containerStatuses"):
        yield from pod["status"].get(key, ())


def _condition(pod: Object, kind: str) -> Object:
    return next((condition for condition in pod["status"].get("conditions", ()) if condition["type"] == kind), {})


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
