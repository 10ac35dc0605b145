"""Everything about a submission that can be known before anything is started."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from runner.clusters.service import POD_VERSION, Deployment, Service, SharedAdapter
from runner.config.cluster import ClusterConfig
from runner.config.config import Config
from runner.config.identity import added_identity
from runner.config.testing import GuardSafety
from runner.errors import InputError
from runner.planning import keys
from runner.planning.artifact import ArtifactPlan
from runner.planning.services import remote_service, served_from, service, store_of
from runner.planning.sharing import Sharing
from runner.planning.swapping import shape_of_the_engine
from runner.sizing.gpus import GpuPlan


@dataclass(frozen=True)
class Plan:
    config: Config
    model: ArtifactPlan
    reward: ArtifactPlan | None
    gpu: GpuPlan | None
    warnings: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Why some of it is a guess. Such a plan can be shown, and not run."""

    command: str | None = None
    """A command that would make this variant alone, from these very commits."""
    chosen_keys: frozenset[str] = frozenset()
    """A file or the command line has set these dotted keys. A stored config has none."""
    reward_gpu: GpuPlan | None = field(default=None, kw_only=True)
    guard: ArtifactPlan | None = field(default=None, kw_only=True)
    guard_gpu: GpuPlan | None = field(default=None, kw_only=True)
    sharing: Sharing | None = field(default=None, kw_only=True)
    """If this is set, `model` is an adapter alone."""
    model_shape: str | None = field(default=None, kw_only=True)
    """If this is set, the model may be swapped into a running engine."""
    refusal: InputError | None = field(default=None, kw_only=True, compare=False)
    """A sketch is made even of a model that does not fit. A run would stop with this error."""
    _deployments: dict[str, Deployment] = field(default_factory=dict, compare=False, repr=False)

    @property
    def loaded(self) -> ArtifactPlan:
        """The artifact that the chat engine starts with."""
        return self.sharing.base if self.sharing else self.model

    @cached_property
    def fingerprint(self) -> str:
        reward_key = self.reward.key if self.reward else None
        model_key = keys.key("shared/1", self.model.key, self.loaded.key) if self.sharing else self.model.key
        return keys.fingerprint(self.config, model_key, reward_key, self.model.identifying_repo)

    @property
    def artifacts(self) -> list[ArtifactPlan]:
        planned = [self.model, self.loaded if self.sharing else None, self.reward, self.guard]
        return [] if self.config.model.url else list(filter(None, planned))

    @property
    def artifact_uris(self) -> list[str]:
        """Every place that its artifacts are stored in or served from, which `gc` has to spare."""
        stored = {artifact.spec.destination.uri for artifact in self.artifacts}
        return sorted(stored | {served_from(artifact, self.config.cluster).uri for artifact in self.artifacts})

    def deployment(self, registry_id: str) -> Deployment:
        if registry_id not in self._deployments:
            self._deployments[registry_id] = self._deployment(registry_id)
        return self._deployments[registry_id]

    def _deployment(self, registry_id: str) -> Deployment:
        config, cluster = self.config, self.config.cluster
        if config.model.url:
            return Deployment(model=remote_service(config, registry_id), reward=None)
        model, added_to_cluster = self._chat_service(registry_id), _added_to_a_name(cluster, cluster, "")
        guard = None
        if self.guard and isinstance(config.safety, GuardSafety):
            count, types = (self.guard_gpu.count, self.guard_gpu.fitting_types) if self.guard_gpu else (0, ())
            length = config.safety.max_input_tokens
            guard = service(
                self.guard,
                cluster,
                "generate",
                length,
                count,
                registry_id,
                None,
                added_to_cluster,
                types,
                is_a_guard=True,
            )
        if self.reward is None or config.reward_model is None:
            return Deployment(model=model, reward=None, guard=guard)
        window = config.reward_model.max_input_tokens
        gpus, types = (
            (self.reward_gpu.count, self.reward_gpu.fitting_types) if self.reward_gpu else (min(model.gpus, 1), ())
        )
        reward = service(self.reward, cluster, "classify", window, gpus, registry_id, None, added_to_cluster, types)
        return Deployment(model=model, reward=reward, guard=guard)

    def _chat_service(self, registry_id: str) -> Service:
        config, cluster, sharing = self.config, self.config.cluster, self.sharing
        owner = self.fingerprint if config.serving.dedicated else None
        gpus, types = (self.gpu.count, self.gpu.fitting_types) if self.gpu else (0, ())
        added = [*_added_to_a_name(config, cluster, "cluster."), *([sharing.slots.model_dump()] if sharing else [])]
        added += [{"swaps": True}] if self.model_shape else []
        window = config.serving.max_model_len
        model = service(self.loaded, cluster, "generate", window, gpus, registry_id, owner, added, types)
        if self.model_shape:
            model = model.model_copy(update={"store": store_of(config)})
            return model.model_copy(update={"shape": shape_of_the_engine(model, self.model_shape)})
        if sharing is None:
            return model
        adapter = SharedAdapter(artifact=served_from(self.model, cluster), end_tokens=sharing.end_tokens)
        return model.model_copy(update={"store": store_of(config), "slots": sharing.slots, "adapter": adapter})


def _added_to_a_name(section: BaseModel, cluster: ClusterConfig, path_to_the_cluster: str) -> list[dict[str, Any]]:
    """Returns the section's marked keys that name a service. With vLLM, the pod's version is one of them."""
    added = added_identity(section, "service")
    if not cluster.runs_vllm:
        return added
    return [{f"{path_to_the_cluster}engine.pod_version": POD_VERSION} | (added[0] if added else {})]
