"""The cluster section: where uploads and engines run."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runner import __version__
from runner.config.identity import Identity, NotIdentity
from runner.config.storage import Storage
from runner.config.strict import Count, HttpUrl, Positive, Seconds, Strict, Text

VISIBILITY_VARIABLES = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_LONGEST_KSERVE_NAMESPACE = 40
_PLANNED_FLAGS = {
    "--tensor-parallel-size": "cluster.gpu.count",
    "-tp": "cluster.gpu.count",
    "--gpu-memory-utilization": "cluster.gpu.memory_utilization",
    "--max-model-len": "serving.max_model_len",
    **dict.fromkeys(("--host", "--port", "--served-model-name")),
}
_SEVERAL_SERVERS = re.compile(r"(-asc|--api-s|-dp|--data-p).*|--config")
_SLACK_GIB = 1
"""For what an engine's process takes of a GPU besides its share, and for a desktop."""


def _dns_label(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise ValueError("is not a Kubernetes name. Use up to 63 lower-case letters, digits and dashes.")
    return name


def _object_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", name):
        raise ValueError("is not a Kubernetes name. Give the object's name, never its content.")
    return name


def _no_secrets(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if re.search(r"(^|_)(TOKEN|PASSWORD|SECRET|API_KEY|ACCESS_KEY)$", name.upper()):
            raise ValueError(f"sets {name}, which is a secret. Put it in a Secret under cluster.secrets.")
    return env


def _no_secret_flags(arguments: tuple[str, ...]) -> tuple[str, ...]:
    for argument in arguments:
        if flag := re.match(r"--(api.key|hf.token)\b", argument):
            raise ValueError(f"sets {flag[0]}, which is a secret. Remove it: Modelyard gives engines a key.")
    return arguments


def _only_the_version_is_filled_in(image: str) -> str:
    if re.search("[{}]", image.replace("{version}", "")):
        raise ValueError("has braces that stand for nothing. Write {version} for the release.")
    return image


def overruled_flags(arguments: tuple[str, ...]) -> dict[str, str | None]:
    """Returns those of a site's flags that would undo what was planned, each with the key to use instead."""
    return {flag: _PLANNED_FLAGS[flag] for flag in _flags(arguments) if flag in _PLANNED_FLAGS}


def _flags(arguments: tuple[str, ...]) -> list[str]:
    return [re.split("[= ]", argument)[0].replace("_", "-") for argument in arguments]


Name = Annotated[str, AfterValidator(_object_name)]
OwnImage = Annotated[Text, AfterValidator(_only_the_version_is_filled_in)]
Objects = tuple[dict[str, Any], ...]
Command = Annotated[tuple[Text, ...], Field(min_length=1)]
Flags = Annotated[tuple[Text, ...], AfterValidator(_no_secret_flags)]
Environment = Annotated[dict[str, str], AfterValidator(_no_secrets)]
GpuCount = Annotated[int, Field(ge=1, le=64)]
Share = Annotated[float, Field(gt=0, le=1)]
DrainSeconds = Annotated[int, Field(ge=0, le=150), Identity("service", old=30)]


class BackEndSettings(Strict):
    """Says what its back end can do, so that callers need not ask which kind it is."""

    runs_pods: ClassVar[bool] = False
    """Its jobs and engines outlive a run, can be reached from any machine, and cannot read this one's files."""
    runs_vllm: ClassVar[bool] = False
    requests_wait_for_engines: ClassVar[bool] = False
    """A request to an engine that is starting waits for it, and does not fail."""
    has_weights: ClassVar[bool] = True

    @property
    def engine_args(self) -> tuple[str, ...]:
        return ()

    @property
    def price_of_a_gpu(self) -> float | None:
        return None

    def served_from(self, storage: Storage) -> Storage:
        """Returns the store that its engines read, given the one that artifacts are written to."""
        return storage


class LocalCluster(BackEndSettings):
    requests_wait_for_engines: ClassVar[bool] = True

    kind: Literal["local"]
    name: Text
    max_gpus: Count | None
    request_timeout: Seconds
    startup_timeout: Seconds
    idle_timeout: Seconds


class ExternalCluster(BackEndSettings):
    has_weights: ClassVar[bool] = False

    kind: Literal["external"]
    name: Text
    max_gpus: None
    request_timeout: Seconds


class WorkstationGpus(Strict):
    count: GpuCount | None
    memory_utilization: Share
    cost_per_hour: Positive | None
    reward_gib: Annotated[float, Field(ge=0, le=1000), Identity("service", old=3)]

    def share_for_a_model(self, memory_gib: float) -> float:
        """Returns how much of its own GPU an engine takes, which leaves room for a small reward model."""
        return round(max(0.01, min(self.memory_utilization, 1 - (self.reward_gib + _SLACK_GIB) / memory_gib)), 3)


class VllmProcesses(Strict):
    command: Command
    args: Flags
    env: Environment
    drain_seconds: DrainSeconds

    @model_validator(mode="after")
    def _leaves_the_placement_alone(self) -> Self:
        for flag, key in overruled_flags(self.args).items():
            raise ValueError(f"sets {flag}, which Modelyard sets itself. Remove it{f', and set {key}' if key else ''}.")
        for name in self.env.keys() & set(VISIBILITY_VARIABLES):
            raise ValueError(f"sets {name}, but Modelyard chooses each engine's GPUs. Export it in your shell instead.")
        return self


class WorkstationCluster(BackEndSettings):
    runs_vllm: ClassVar[bool] = True

    kind: Literal["workstation"]
    name: Text
    max_gpus: Count | None
    request_timeout: Seconds
    startup_timeout: Seconds
    hang_timeout: Annotated[Seconds, NotIdentity()]
    gpu: WorkstationGpus
    engine: VllmProcesses

    @property
    def engine_args(self) -> tuple[str, ...]:
        return self.engine.args

    @property
    def price_of_a_gpu(self) -> float | None:
        return self.gpu.cost_per_hour


class Gpu(Strict):
    type: Text
    resource: Text
    count: GpuCount | None
    memory_utilization: Share | None
    cost_per_hour: Positive | None
    match_nodes: Annotated[bool, Identity("service", old=False)] = False
    # The rest is the type's row of cluster.gpu_types.
    vendor: Literal["nvidia", "amd"]
    memory_gib: Positive
    formats: tuple[Text, ...]
    products: Annotated[tuple[Text, ...], NotIdentity()] = ()

    @property
    def product_label(self) -> str:
        """The label that the vendor's labeller gives a node."""
        return "nvidia.com/gpu.product" if self.vendor == "nvidia" else "amd.com/gpu.product-name"

    @model_validator(mode="after")
    def _can_be_matched(self) -> Self:
        if self.match_nodes and not self.products:
            raise ValueError(
                f"is to match nodes, and the type {self.type} lists no products. "
                f"Put the values of their label {self.product_label} in its row of cluster.gpu_types."
            )
        return self


class RewardPlacement(Strict):
    gpu: Gpu | None
    node_selector: dict[str, str] | None


class Images(Strict):
    engine: OwnImage
    modelyard: OwnImage
    light: Annotated[OwnImage | None, NotIdentity()] = None
    pull_secrets: tuple[Name, ...]

    def of_this_release(self) -> Self:
        """A stored config keeps `{version}`, so that its pods run the same release as whatever starts them."""
        own = {"engine": self.engine, "modelyard": self.modelyard, "light": self.light}
        return self.model_copy(
            update={name: image and image.replace("{version}", __version__) for name, image in own.items()}
        )


class Secrets(Strict):
    storage: Name | None
    hub: Name | None


class Pods(Strict):
    command: Command
    cpu: Positive
    memory_gib: Positive
    env: Environment
    node_selector: dict[str, str]
    tolerations: Objects
    volumes: Objects
    volume_mounts: Objects
    disk_gib: Annotated[Positive, NotIdentity()] = 4
    security_context: Annotated[dict[str, Any], NotIdentity()] = Field(default_factory=dict)


class EnginePods(Pods):
    args: Flags
    replicas: Count
    reward_replicas: Count
    shared_memory_gib: Positive
    cache_claim: Name | None
    drain_seconds: DrainSeconds = 30
    disk_gib: Annotated[Positive, Identity("service", old=10)] = 10
    health_path: Annotated[Annotated[str, Field(pattern="^/")] | None, Identity("service", old=None)] = None
    security_context: Annotated[dict[str, Any], Identity("service", old={})] = Field(default_factory=dict)
    # These three name a chat model's service, and only if it scales.
    max_replicas: Annotated[Count | None, NotIdentity()] = None
    queue_per_replica: Annotated[Count, NotIdentity()] = 5
    prometheus_url: Annotated[HttpUrl | None, NotIdentity()] = None

    @property
    def scales(self) -> bool:
        return (self.max_replicas or 0) > self.replicas

    @model_validator(mode="after")
    def _can_scale(self) -> Self:
        if self.max_replicas and self.max_replicas < self.replicas:
            raise ValueError(f"has {self.replicas} replicas, which is over its max_replicas. Raise max_replicas.")
        if self.scales and not self.prometheus_url:
            raise ValueError("sets max_replicas, and KEDA has nowhere to read the queue. Set prometheus_url.")
        return self


class NetworkPolicy(Strict):
    enabled: Annotated[bool, Identity("service", old=False)] = False
    allow: Annotated[Objects | None, Identity("service", old=())] = ()

    @property
    def names_its_clients(self) -> bool:
        return self.enabled and self.allow is not None


class KubernetesCluster(BackEndSettings):
    runs_pods: ClassVar[bool] = True
    runs_vllm: ClassVar[bool] = True

    kind: Literal["kubernetes"]
    name: Text
    context: Text | None
    namespace: Annotated[str, AfterValidator(_dns_label)]
    serving: Literal["kserve", "deployment"]
    access: Literal["auto", "direct", "proxy"]
    url: HttpUrl | None
    templates: Text | None
    max_gpus: Count | None
    request_timeout: Seconds
    scheduling_timeout: Seconds
    startup_timeout: Seconds | None
    site_storage: Storage | None
    gpu: Gpu
    images: Images
    secrets: Secrets
    service_account: Name | None
    labels: dict[str, str]
    annotations: dict[str, str]
    engine: EnginePods
    jobs: Pods
    restricted: Annotated[bool, Identity("service", old=False)] = False
    runtime_class: Annotated[Name | None, Identity("service", old=None)] = None
    disruption_budget: Annotated[bool, Identity("service", old=False)] = False
    network_policy: NetworkPolicy = NetworkPolicy()
    reward: Annotated[RewardPlacement, NotIdentity()] = RewardPlacement(gpu=None, node_selector=None)
    """It names the reward model's service by way of `for_the_reward_model`, and no other."""

    def for_the_reward_model(self) -> Self:
        selector = self.engine.node_selector if self.reward.node_selector is None else self.reward.node_selector
        engine = self.engine.model_copy(update={"node_selector": selector})
        return self.model_copy(update={"gpu": self.reward.gpu or self.gpu, "engine": engine})

    @property
    def longest_service_name(self) -> int:
        """KServe makes one DNS label of `<name>-predictor-<namespace>`."""
        return min(45, 63 - len(f"-predictor-{self.namespace}")) if self.serving == "kserve" else 45

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.serving == "kserve" and len(self.namespace) > _LONGEST_KSERVE_NAMESPACE:
            raise ValueError(
                f"has a namespace of over {_LONGEST_KSERVE_NAMESPACE} characters, too long for KServe's names. "
                "Choose a shorter one, or cluster.serving=deployment."
            )
        if self.gpu.resource.startswith(("nvidia.", "amd.")) and not self.gpu.resource.startswith(self.gpu.vendor):
            raise ValueError(
                f"asks for {self.gpu.resource}, which {self.gpu.type} is not. Use cluster={self.gpu.vendor}."
            )
        if self.reward.gpu and self.reward.gpu.vendor != self.gpu.vendor:
            raise ValueError(f"gives the reward model a {self.reward.gpu.type}. Choose one of {self.gpu.vendor}'s.")
        if self.reward.gpu and self.reward.gpu.count not in (None, 1):
            raise ValueError("gives the reward model several GPUs, and it runs on one. Remove reward.gpu.count.")
        if self.site_storage and self.gpu.vendor != "amd":
            raise ValueError("sets site_storage, which only AMD clusters use. Set storage.uri.")
        return self

    @property
    def engine_args(self) -> tuple[str, ...]:
        return self.engine.args

    @property
    def price_of_a_gpu(self) -> float | None:
        return self.gpu.cost_per_hour

    def served_from(self, storage: Storage) -> Storage:
        return self.site_storage or storage


ClusterConfig = Annotated[
    LocalCluster | ExternalCluster | WorkstationCluster | KubernetesCluster, Field(discriminator="kind")
]


def flag_for_several_servers(cluster: ClusterConfig) -> str | None:
    """Returns a flag with which vLLM may start several API servers. Their agents know nothing of each other."""
    return next((flag for flag in _flags(cluster.engine_args) if _SEVERAL_SERVERS.fullmatch(flag)), None)
