"""A cluster, its engines and a load runner that work in this process, on the scheduler's clock."""

import json
import math
import random
from dataclasses import dataclass, field

from runner.agent.key_check import KEY_CHECK_ROUTE
from runner.agent.settings import WEIGHTS_ROUTE
from runner.clusters.cluster import Endpoint, JobOutput, NoRoom, Unreachable
from runner.clusters.service import Service
from runner.errors import ModelyardError
from runner.runtime.fencing import confirm_leases
from runner.runtime.jobs import Event
from runner.runtime.threads import pause
from runner.stress.locust_process import Measured
from runner.stress.profiles import next_step
from runner.stress.statistics import Sample
from runner.uploader.spec import UploadSpec
from runner.uploader.upload import upload

SECONDS_TO_LOAD = 6
SECONDS_TO_SCORE = 30
LATENCY = 0.2
PERPLEXITIES = {"w4a16": 30.0, "fp8": 21.0, "": 20.0}


@dataclass
class Engine:
    service: Service
    ready_at: float | None = None
    """None while it waits for a GPU."""
    hangs: bool = False
    weights: str = ""
    """The artifact that it has loaded. `service` has the one that it would load if it started again."""
    started: float = 0


@dataclass
class StandInCluster:
    """It keeps the contract of `Cluster`. Uploads are real, and go to a folder."""

    scheduler: object
    on_change: object
    """Is told of everything that is started or removed."""
    server: str = "stand-in"
    gpus: float = math.inf
    away_until: float = 0
    engines: dict = field(default_factory=dict)
    jobs: dict = field(default_factory=dict)
    """Each started job, with the time at which it ends and its lines."""
    starts: list = field(default_factory=list)
    loads: list = field(default_factory=list)
    """The services whose weights were loaded, by a start or by a swap."""
    uploads: list = field(default_factory=list)
    most_engines: int = 0
    cannot_load: object = None
    """A function that says which services fail to start."""
    judge_is_down: bool = False
    swaps_fail: bool = False
    swaps: list = field(default_factory=list)
    seconds_to_load: float = SECONDS_TO_LOAD
    gpu_seconds: float = 0
    """Of the engines that have ended."""
    noise: float = 0
    """Each log-probability is off by about so much, as between a GPU's batches."""
    effect_of_an_adapter: float = 1
    checks_the_key: bool = True
    dice: random.Random = field(default_factory=lambda: random.Random(0))
    unfriendly_replies: int = 1
    repliers: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    says: object = lambda name, top_k, conversation: f"Reply {top_k} to n{len(conversation.chat_history)}"
    """It gives a reply in a dialogue."""
    """The submissions that were asked for replies, in order."""

    def checks(self):
        return []

    def free_gpus(self):
        return None

    def shortage(self, services):
        return None

    def run_job(self, job, on_line):
        self._request(seconds=3)
        upload(spec := UploadSpec.model_validate_json(job.spec), lambda event: None)
        self.uploads.append(spec.destination.uri)
        return 0

    def start_job(self, job):
        self._change(f"start {job.name}")
        spec = json.loads(job.spec)
        numbers = [number for number in range(spec["scoring"]["conversations"]) if number not in spec["done"]]
        events = [
            Event(result={"number": number, "reply": "Hi", "chance": float(number >= self.unfriendly_replies)})
            for number in numbers
        ]
        events.append(Event(message="scored", result={}))
        if self.judge_is_down:
            events = [Event(message="The judge answered HTTP 401.", fix="Check its key.")]
        self.jobs[job.name] = self.scheduler.seconds + SECONDS_TO_SCORE, [event.line() for event in events]

    def job_output(self, job):
        self._request()
        if job.name not in self.jobs:
            return JobOutput([], False, f"{job.name} is gone.")
        ends, lines = self.jobs[job.name]
        running = self.scheduler.seconds < ends
        return JobOutput(lines[:-1][:1] if running else lines, running)

    def remove_job(self, job):
        self._change(f"remove {job.name}")
        self.jobs.pop(job.name, None)

    def deploy(self, service):
        name = service.running_as
        self._change(f"deploy {name}")
        if name not in self.engines:
            self.engines[name] = Engine(service, weights=service.artifact.name, started=self.scheduler.seconds)
            self.starts.append(name)
            self.loads.append(service.name)
            self.most_engines = max(self.most_engines, len(self.engines))
        self.engines[name].service = service
        self._hand_out_gpus()

    def remove(self, service):
        self._end("remove", service)

    def sleep(self, service):
        self._end("sleep", service)

    def crash(self, name):
        """The kubelet starts it again."""
        engine = self.engines[name]
        engine.weights, engine.ready_at = engine.service.artifact.name, self.scheduler.seconds + self.seconds_to_load

    def gpu_hours(self):
        running = sum(self._gpu_seconds(engine) for engine in self.engines.values())
        return (self.gpu_seconds + running) / 3600

    def wait_until_ready(self, service, say):
        while (state := self.state(service)) != "ready":
            if state != "starting":
                raise ModelyardError(f"The service {service.name} is {state}.", "Run the submission again.")
            if self.engines[service.running_as].ready_at is None:
                raise NoRoom(f"No node has a GPU for {service.name}.", "Free one.")
            pause(SECONDS_TO_LOAD / 2)
        return {"model_load": SECONDS_TO_LOAD}

    def endpoint(self, service):
        return Endpoint(f"http://{service.name}.invalid")

    def addresses(self, service):
        return []

    def state(self, service):
        self._request()
        return self.seen(service.running_as)

    def is_hung(self, service):
        return service.running_as in self.engines and self.engines[service.running_as].hangs

    def restart(self, service):
        self.remove(service)
        self.deploy(service)

    def logs(self, service, follow):
        return iter(["a line of its log"])

    def seen(self, name):
        engine = self.engines.get(name)
        if engine is None:
            return "gone"
        if self.cannot_load and self.cannot_load(engine.service):
            return "failing"
        return "starting" if engine.ready_at is None or self.scheduler.seconds < engine.ready_at else "ready"

    def ask(self, service, route, body, timeout):
        if self.state(service) != "ready":
            raise Unreachable(f"{service.name} did not answer.", "See its log.")
        engine = self.engines[service.running_as]
        if engine.hangs and route != WEIGHTS_ROUTE:
            raise ModelyardError(f"{service.name} gave no answer in {timeout} s.", "See its log.")
        if route == KEY_CHECK_ROUTE and not self.checks_the_key:
            raise ModelyardError(f"{service.name} answered HTTP 404: Not Found", "See its log.")
        if route == WEIGHTS_ROUTE:
            return self._swap(engine, service, body["instead_of"])
        if engine.weights != service.artifact.name:
            raise ModelyardError(f"{service.name} answered HTTP 404: it holds {engine.weights}.", "See its log.")
        perplexity = next(value for mode, value in PERPLEXITIES.items() if mode in service.name)
        perplexity += bool(service.adapter) * self.effect_of_an_adapter
        tokens = body["prompt"] if "prompt_logprobs" in body else []
        scores = [{str(token): {"logprob": self.dice.gauss(-math.log(perplexity), self.noise)}} for token in tokens]
        return {"choices": [{"text": "Hi", "prompt_logprobs": scores}]}

    def reply(self, name, submission, deployment, conversations, tokens, on_reply, seeded):
        if self.state(deployment.model) != "ready":
            raise ModelyardError(f"{name} did not answer.", "See its log.")
        (self.turns if seeded else self.repliers).append(name)
        if seeded:
            return [(self.says(name, submission.generation.top_k, each), False) for each in conversations]
        return [(f"Reply {submission.generation.top_k}", False) for _ in conversations]

    def _swap(self, engine, service, instead_of):
        wanted = service.asked_as
        if engine.weights and instead_of == engine.weights != wanted:
            engine.weights = None if self.swaps_fail else wanted
            self.swaps.append(wanted)
            self.loads.append(service.name)
        return {"weights": engine.weights, "problem": None if engine.weights else "The swap failed"}

    def _end(self, how, service):
        self._change(f"{how} {service.running_as}")
        if engine := self.engines.pop(service.running_as, None):
            self.gpu_seconds += self._gpu_seconds(engine)
        self._hand_out_gpus()

    def _gpu_seconds(self, engine):
        return engine.service.total_gpus * (self.scheduler.seconds - engine.started)

    def _request(self, seconds=0):
        self.scheduler.give_way(seconds)
        if self.scheduler.seconds < self.away_until:
            raise ModelyardError("The cluster does not answer.", "Try again.")

    def _change(self, what):
        self._request()
        confirm_leases()
        self.on_change(what)

    def _hand_out_gpus(self):
        for engine in self.engines.values():
            in_use = sum(other.ready_at is not None for other in self.engines.values())
            if engine.ready_at is None and in_use < self.gpus:
                engine.ready_at = self.scheduler.seconds + self.seconds_to_load


@dataclass
class LoadTest:
    submission_id: str
    service: str
    started: float
    ended: float = math.inf


@dataclass
class StandInLoad:
    """Every request takes LATENCY, and fails if that is past the timeout or if its engine is not ready."""

    cluster: StandInCluster
    service_for: object
    """Finds the service that the gateway would send a target's requests to."""
    tests: list = field(default_factory=list)

    def __call__(self, url, stress, target, on_update):
        scheduler, measured = self.cluster.scheduler, Measured("seed")
        test = LoadTest(target.submission, self.service_for(target), scheduler.seconds)
        self.tests.append(test)
        while step := next_step(stress, measured.history):
            samples = []
            measured.history.append((step, samples))
            on_update(measured)
            pause(4)
            ok = stress.timeout >= LATENCY and self.cluster.seen(self.service_for(target)) == "ready"
            sample = Sample(seconds=LATENCY, ok=ok, reply="Hi" if ok else None, error=None if ok else "no answer")
            samples += [sample] * step.requests
            on_update(measured)
        test.ended = scheduler.seconds
        return measured
