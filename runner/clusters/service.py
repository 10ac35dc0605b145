"""A service: one artifact, loaded by one engine, that any number of submissions and their adapters share."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from runner.artifacts.manifest import Stored
from runner.checkpoint.plain_lora import MODULES
from runner.config.cluster import ClusterConfig
from runner.config.lenient import read_leniently
from runner.storage.location import Location

POD_VERSION = 3
"""Part of the name of each vLLM service. Raise it when they start differently, so that the next run replaces them."""


class Recorded(Stored):
    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> Self:
        return read_leniently(cls, stored, f"a stored {cls.__name__.lower()}")

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class Placed(Recorded):
    """A job or a service, with all that any machine needs to start it again, or to remove it."""

    name: str
    registry_id: str
    cluster: ClusterConfig
    server: str | None = None
    """The API server, or the machine, that it went to. A kubeconfig's current context may move on."""
    templates: dict[str, str] = Field(default_factory=dict)
    """The templates that the site has replaced, by file name."""
    gpus: int = 0

    @property
    def running_as(self) -> str:
        """The name of its folder on a machine, or of its objects on a cluster."""
        return self.name


class Job(Placed):
    module: str
    spec: str
    memory: int = 0
    """The bytes that it needs, if that can be more than the cluster gives a job."""
    disk: int = 0
    """The same for the files that it holds."""
    is_light: bool = False
    """It runs without torch, and so in the light image if the cluster has one."""
    needs_the_key: bool = False
    """It sends requests to pods that ask for one."""


class Remote(Stored):
    """A model that someone else serves."""

    url: str
    model: str
    key_variable: str | None


class AdapterSlots(Stored):
    """The room that an engine has for adapters."""

    rank: int
    per_batch: int
    capacity: int
    bytes_each: int
    """An adapter of that rank, on every layer, has this size."""
    number: int = 0
    """The engines of one base are counted, and each takes what those before it have no room for."""


class SharedAdapter(Stored):
    artifact: Location
    end_tokens: tuple[int, ...] = ()
    """These end its replies and not its base's, so the engine has to be told them."""


class Service(Placed):
    task: Literal["generate", "classify"]
    artifact: Location
    max_model_len: int
    trust_remote_code: bool
    replicas: int = 1
    max_replicas: int | None = None
    """If this is set, KEDA chooses the number, and `replicas` is the fewest."""
    weight_bytes: int = 0
    largest_tensor_bytes: int = 0
    has_vision_tower: bool = False
    gpu_types: tuple[str, ...] = ()
    """On a workstation, the kinds of its GPUs that the model fits. With no `gpus`, it shares another engine's."""
    remote: Remote | None = None
    """If this is set, nothing is started, and there is no artifact."""
    is_a_guard: bool = False
    store: str | None = None
    """The engine's agent takes artifacts from here."""
    slots: AdapterSlots | None = None
    adapter: SharedAdapter | None = None
    """In a submission's deployment, this is the adapter that its requests ask the engine for."""
    shape: str | None = None
    """If this is set, it can take over the engine of any service of the same shape."""
    engine: str | None = None
    """An engine that can be taken over has a name of its own, which the registry gives it."""
    has_a_key: bool = False
    """Its pods ask for the namespace's key, which those of release 0.2 do not. A process gets its own as it starts."""

    @property
    def running_as(self) -> str:
        return self.engine or self.name

    @property
    def has_an_earlier_pod(self) -> bool:
        """An earlier release stored it. A change to its manifests would restart it."""
        return self.cluster.runs_pods and not self.has_a_key

    @property
    def shares_or_swaps(self) -> bool:
        return self.store is not None

    @property
    def trained(self) -> Location:
        """The artifact of the model that answers, with its tokenizer."""
        return self.adapter.artifact if self.adapter else self.artifact

    @property
    def loaded_as(self) -> str:
        """The engine's own name for its model. If it shares or swaps, that is not the service's, which a client of
        an earlier release would ask for, and get the wrong weights."""
        return f"{self.running_as}-loaded" if self.shares_or_swaps else self.name

    @property
    def asked_as(self) -> str:
        """The `model` of a request. An artifact's name holds its key, so no other weights can answer to it."""
        if self.remote:
            return self.remote.model
        return self.trained.name if self.adapter or self.shape else self.loaded_as

    @property
    def role(self) -> Literal["model", "reward", "guard"]:
        """Names its field in a deployment."""
        if self.task == "classify":
            return "reward"
        return "guard" if self.is_a_guard else "model"

    @property
    def host(self) -> str:
        """The name of its Kubernetes Service."""
        kserve = self.cluster.kind == "kubernetes" and self.cluster.serving == "kserve"
        return f"{self.running_as}-predictor" if kserve else self.running_as

    @property
    def configured_url(self) -> str | None:
        """Its address by `cluster.url`, if that is set."""
        if self.cluster.kind != "kubernetes" or not self.cluster.url:
            return None
        return self.cluster.url.replace("{service}", self.host).replace("{namespace}", self.cluster.namespace)

    @property
    def may_have_several_replicas(self) -> bool:
        return max(self.replicas, self.max_replicas or 1) > 1

    @property
    def replies_at_once(self) -> int:
        """How many replies an evaluation asks for together. The CPU engine writes one at a time, unlike vLLM."""
        return 8 if self.gpus or self.remote or self.cluster.kind == "workstation" else 1

    @property
    def total_gpus(self) -> int:
        return self.gpus * self.replicas

    @property
    def footprint(self) -> int:
        """The most that it takes of a GPU budget. A chat model's engine on a CPU counts as one."""
        return self.gpus * max(self.replicas, self.max_replicas or 0) or int(self.role == "model" and not self.remote)

    @property
    def cost_per_hour(self) -> float | None:
        per_gpu = self.cluster.price_of_a_gpu
        return per_gpu and per_gpu * self.total_gpus

    @property
    def smallest_request(self) -> tuple[str, dict[str, Any]]:
        """A route and a body that make the engine run its model."""
        if self.remote:
            return "/chat/completions", {"messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 16}
        if self.task == "generate":
            return "/v1/completions", {"prompt": "Hello", "max_tokens": 1}
        return "/classify", {"input": "Hello"}

    def engine_arguments(self) -> list[str]:
        """What follows `vllm serve`. The CPU engine takes the same."""
        return [
            self.artifact.uri,
            f"--served-model-name={self.loaded_as}",
            f"--max-model-len={self.max_model_len}",
            *(["--runner=pooling", "--convert=classify"] if self.task == "classify" else []),
            *(["--trust-remote-code"] if self.trust_remote_code else []),
            *(self._adapter_flags(self.slots) if self.slots else []),
            *(["--middleware=modelyard_agent.middleware.Agent"] if self.shares_or_swaps else []),
        ]

    @staticmethod
    def _adapter_flags(slots: AdapterSlots) -> list[str]:
        """With the head among its targets, vLLM 0.32 crashes if it scores a text while it answers other requests."""
        return [
            *("--lora-target-modules", *MODULES),
            "--enable-lora",
            f"--max-lora-rank={slots.rank}",
            f"--max-loras={slots.per_batch}",
            f"--max-cpu-loras={slots.capacity}",
        ]


class Deployment(Recorded):
    """The services that answer for one submission."""

    model: Service
    reward: Service | None
    guard: Service | None = None

    @property
    def services(self) -> list[Service]:
        return list(filter(None, [self.model, self.reward, self.guard]))

    @property
    def answering(self) -> list[Service]:
        """Users' requests reach these. A guard serves only the safety job."""
        return list(filter(None, [self.model, self.reward]))

    @property
    def names(self) -> list[str]:
        return [service.name for service in self.services]

    def named(self, name: str) -> Service | None:
        return next((service for service in self.services if service.name == name), None)

    def replacing(self, name: str, successor: Service) -> "Deployment":
        role, old = next((role, service) for role, service in self if service and service.name == name)
        its_own = {"replicas": old.replicas, "adapter": old.adapter}
        return self.model_copy(update={role: successor.model_copy(update=its_own)})

    @property
    def load_leases(self) -> list[str]:
        """The leases of a load test, in the order to take them. Engines with no GPU share the cores, and a lease."""
        if not self.model.gpus and not self.model.remote:
            return [f"load/{self.model.cluster.name}"]
        return sorted(f"load/{service.name}" for service in self.answering)
