"""Makes plans. What variants have in common is read and worked out once."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from runner.chat.conversation_file import read_conversations
from runner.chat.formatter import InputFormatter
from runner.chat.tokenizer import Tokenizer
from runner.checkpoint.checkpoint import Checkpoint
from runner.checkpoint.facts import architecture, has_another_task
from runner.clusters.cluster import Say
from runner.clusters.connect import render
from runner.clusters.workstation.discovery import FoundGpu, find_gpus
from runner.config.cluster import KubernetesCluster, WorkstationCluster
from runner.config.config import Config
from runner.config.selection import Selection, Variant, naming
from runner.config.served import Calibrated, Model, ModelReward, PlainQuantization, Quantization
from runner.config.testing import GuardSafety
from runner.errors import InputError, ModelyardError
from runner.planning.artifact import ArtifactPlan, as_an_adapter_alone, plan_artifact
from runner.planning.config_checks import (
    cautions_for_a_cpu,
    cautions_for_pods,
    check_chat_model,
    check_evaluation,
    check_reward_model,
    check_where_it_is_served,
    notes_on_the_held_out_data,
    try_formatter,
    window_of,
)
from runner.planning.default_generation import live_under_the_preset
from runner.planning.folder_names import FolderNames
from runner.planning.other_modes import modes_that_fit
from runner.planning.plan import Plan
from runner.planning.reading import read_model, sketch_model, unread
from runner.planning.services import capped
from runner.planning.sharing import Sharing, plan_sharing, why_it_has_to_be_merged
from runner.planning.swapping import shape_of_the_model, why_it_starts_cold
from runner.registry.registry import Registry
from runner.safety.guard import GuardInput
from runner.safety.scorers import check_scoring
from runner.safety.scoring import fixed_set
from runner.sizing.gpus import CannotRun, GpuPlan, fit, plan_gpus
from runner.sizing.workstation import plan_model, plan_reward
from runner.stress.profiles import require_few_enough_requests

T = TypeVar("T")


class Planner:
    def __init__(self, sketch: bool = False, offline: bool = False, registry: Registry | None = None) -> None:
        """With `sketch`, a model that is out of reach or does not fit is reported in the plan, and is no error."""
        self._sketch, self._offline = sketch, offline
        self._registry = cache(lambda: registry or Registry.open(create=False))
        self._folder_names = FolderNames(self._registry, sketch)
        self._results: dict[tuple[str, str], Any] = {}

    def plan_all(self, selection: Selection) -> dict[str, Plan]:
        plans = {}
        for variant in selection.variants:
            try:
                plans[variant.name] = self.plan_variant(variant)
            except ModelyardError as error:
                raise naming(variant.name, error) from None
        return plans

    def plan_variant(self, variant: Variant) -> Plan:
        plan, arguments = self.plan(variant.config), variant.composed.own_arguments
        if (commit := plan.model.origin.commit) and commit != variant.config.model.revision:
            arguments.append(f"model.revision={commit}")
        if row := None if self._offline else live_under_the_preset(variant.composed, plan, self._registry(), self.plan):
            warning = (
                f"This would be a new submission only because the default generation is not the one that {row.id} has. "
                "Add generation=chaiverse to keep that one, with its id and votes."
            )
            plan = replace(plan, warnings=(*plan.warnings, warning))
        command = shlex.join(["python", "-m", "runner", *arguments])
        return replace(plan, command=command, chosen_keys=variant.composed.chosen_keys)

    def plan(self, submission: Config) -> Plan:
        check_where_it_is_served(submission)
        if not submission.cluster.has_weights:
            nothing = plan_artifact(unread(submission.model), submission.quantization, submission)
            notes = [*self._check_the_tests(submission), *notes_on_the_held_out_data(submission, None, 0)]
            return Plan(submission, nothing, None, None, tuple(notes))
        checkpoint, gap = self._read(submission.model, submission)
        warnings: list[str] = []
        (model, sharing), formatter = self.own_artifact(checkpoint, submission, warnings.append), submission.formatter
        may_swap = submission.serving.warm_swap and sharing is None
        model_shape = self._shape(model, submission, warnings.append) if may_swap else None
        loaded = sharing.base if sharing else model
        check_chat_model(submission, checkpoint)
        unchecked = [gap] if gap else []
        layout = None
        if gap and not checkpoint.companions:
            unchecked.append("The formatter was not tried, as there is no tokenizer to try it on.")
        else:
            layout = self._once(
                "formatter", lambda: input_formatter(submission, model.checkpoint), model.key, formatter
            )
            cluster = submission.cluster
            if layout.tokenizer.was_converted and isinstance(cluster, KubernetesCluster) and cluster.images.light:
                warnings.append(
                    f"A gateway in the light image cannot read the tokenizer of {submission.model.name}. "
                    "Save it again with transformers, or set cluster.images.light=null."
                )
            tried_on = (model.key, formatter, submission.generation, submission.serving.max_model_len)
            warnings += self._once(
                "trial input", lambda: list(try_formatter(submission, model.checkpoint, layout)), *tried_on
            )
        context = capped(submission.serving.max_model_len, model.checkpoint)
        cut_by = (model.key, formatter, window_of(submission, model.checkpoint), submission.evaluation)
        warnings += self._once("held out", lambda: notes_on_the_held_out_data(submission, layout, context), *cut_by)
        reward = None
        if ranker := submission.reward_model:
            reward, gap = self._once("reward", lambda: self._reward(submission, ranker), ranker, submission.storage)
            unchecked += [gap] if gap else []
        guard = guard_gpu = None
        if isinstance(safety := submission.safety, GuardSafety):
            guard, gap = self._once("guard", lambda: self._guard(submission, safety), safety, submission.storage)
            unchecked += [gap] if gap else []
            guard_gpu = self._one_gpu(submission, guard, safety.max_input_tokens)
        warnings += self._check_the_tests(submission)
        adapter_bytes = sharing.gpu_bytes if sharing else 0
        try:
            gpu = self._gpus(submission, loaded, adapter_bytes)
        except CannotRun as error:
            fix = f"{error.fix} {self._other_modes(submission, loaded, adapter_bytes)}"
            raise CannotRun(error.cause, fix.strip()) from None
        reward_gpu = self._reward_gpus(submission, reward) if reward else None
        warnings += [gpu.caution] if gpu and gpu.caution else []
        if isinstance(submission.cluster, KubernetesCluster):
            warnings += cautions_for_pods(submission, submission.cluster)
        elif isinstance(submission.cluster, WorkstationCluster) and gpu is None:
            warnings += cautions_for_a_cpu(loaded, submission.cluster)
        shortfalls = [gpu.shortfall] if gpu and gpu.shortfall else []
        shortfalls += [f"For the reward model, {reward_gpu.shortfall}"] if reward_gpu and reward_gpu.shortfall else []
        shortfalls += [f"For the guard, {guard_gpu.shortfall}"] if guard_gpu and guard_gpu.shortfall else []
        refusal = None
        if shortfalls:
            on_a_workstation = submission.cluster.kind == "workstation"
            gpus = "Lower cluster.gpu.reward_gib" if on_a_workstation else "Choose more or larger GPUs in cluster.gpu"
            others = self._other_modes(submission, loaded, adapter_bytes) if gpu and gpu.shortfall else ""
            refusal = CannotRun(shortfalls[0], f"{gpus}, or lower serving.max_model_len. {others}".strip())
            if not self._sketch:
                raise refusal
        plan = Plan(
            submission,
            model,
            reward,
            gpu,
            (*shortfalls, *warnings),
            tuple(unchecked),
            reward_gpu=reward_gpu,
            guard=guard,
            guard_gpu=guard_gpu,
            sharing=sharing,
            model_shape=model_shape,
            refusal=refusal,
        )
        if getattr(submission.cluster, "templates", None):
            self._once("templates", lambda: render(plan.deployment("trial").model), submission.cluster)
        return plan

    def artifact(self, checkpoint: Checkpoint, quantization: Quantization, config: Config) -> ArtifactPlan:
        store = config.storage.location
        may_be_older = (
            isinstance(quantization, Calibrated) and checkpoint.shards and not config.formatter.template_options
        )
        if may_be_older and (stored := self._folder_names.artifacts_made_from(checkpoint)):
            with suppress(InputError):
                former = plan_artifact(checkpoint, quantization, config, calibrated_as_formerly=True)
                former = self._folder_names.name(former, store)
                if former.spec.destination.uri in stored:  # it keeps its name, and its submissions their ids
                    return former
        return self._folder_names.name(plan_artifact(checkpoint, quantization, config), store)

    def own_artifact(self, checkpoint: Checkpoint, config: Config, warn: Say) -> tuple[ArtifactPlan, Sharing | None]:
        """Returns the submission's own artifact, and how it is shared if it is an adapter that can be."""
        if config.serving.adapter == "merged" or checkpoint.weights is checkpoint.source:
            return self._quantized(checkpoint, config.model, config), None
        weights, store = checkpoint.weights, config.storage.location
        alone = {"repo": weights.repo, "revision": weights.commit, "base_repo": None, "base_revision": None}
        named = config.model.model_copy(update=alone | {"ignore_adapter": True})
        base, _ = self._read(named, config)
        if reason := self._once("mergeable", lambda: why_it_has_to_be_merged(checkpoint, base), config.model):
            warn(f"{config.model.name} has to be merged, and gets an engine of its own: {reason}.")
            return self._quantized(checkpoint, config.model, config), None

        def adapter() -> ArtifactPlan:
            copied = plan_artifact(checkpoint, PlainQuantization(mode="none"), config)
            return self._folder_names.name(as_an_adapter_alone(copied, store), store)

        stored = self._quantized(base, named, config)
        sharing = self._once(
            "sharing",
            lambda: plan_sharing(checkpoint, stored, config),
            config.model,
            stored.spec,
            config.serving,
            config.cluster,
        )
        return self._once("adapter", adapter, config.model, config.storage), sharing

    def _shape(self, model: ArtifactPlan, config: Config, warn: Say) -> str | None:
        """Returns None for a model that cannot be swapped in."""
        if reason := why_it_starts_cold(model, config):
            if model.checkpoint.shards:  # of a model that was not read, nothing is known
                warn(f"serving.warm_swap does not apply to {config.model.name}: {reason}.")
            return None
        return self._once("shape", lambda: shape_of_the_model(model), model.key)

    def _quantized(self, checkpoint: Checkpoint, model: Model, config: Config) -> ArtifactPlan:
        quantization = config.quantization
        settings = [quantization, config.storage, config.hub, isinstance(quantization, Calibrated) and config.formatter]
        return self._once("artifact", lambda: self.artifact(checkpoint, quantization, config), model, settings)

    def _check_the_tests(self, config: Config) -> list[str]:
        """Returns warnings."""
        if config.safety.kind != "none":
            check_scoring(config.safety)
        require_few_enough_requests(config.stress)
        if path := config.stress.conversations:
            self._once("conversations", lambda: len(read_conversations(path)), path)
        return list(check_evaluation(config, self._sketch or self._offline))

    def _once(self, step: str, work: Callable[[], T], *inputs: object) -> T:
        """Does the work, unless this step was done before for the same inputs."""
        key = (step, repr(inputs))
        if key not in self._results:
            self._results[key] = work()
        result: T = self._results[key]
        return result

    def _read(self, model: Model, config: Config) -> tuple[Checkpoint, str | None]:
        if self._offline:
            return unread(model), f"{model.repo} was not read."
        store = config.storage.location
        if self._sketch:
            return self._once("sketch", lambda: sketch_model(model, store), model)
        return self._once("read", lambda: read_model(model, store), model), None

    def _gpus(self, config: Config, model: ArtifactPlan, adapter_bytes: int) -> GpuPlan | None:
        cluster, window = config.cluster, capped(config.serving.max_model_len, model.checkpoint)
        if isinstance(cluster, WorkstationCluster):
            found = self._found_gpus()
            return self._once(
                "gpus",
                lambda: plan_model(model, cluster, found, window, adapter_bytes),
                model.key,
                cluster,
                window,
                adapter_bytes,
            )
        if not isinstance(cluster, KubernetesCluster):
            return None
        if not config.storage.location.is_s3:
            raise InputError(f"Pods cannot read {config.storage.uri}.", "Set storage.uri to s3://bucket/prefix.")
        return self._once(
            "gpus",
            lambda: plan_gpus(model, cluster, window, adapter_bytes),
            model.key,
            cluster.gpu,
            cluster.engine,
            window,
            adapter_bytes,
        )

    def _other_modes(self, config: Config, model: ArtifactPlan, adapter_bytes: int) -> str:
        def plan_in(quantization: Quantization) -> GpuPlan | None:
            return self._gpus(config, self.artifact(model.checkpoint, quantization, config), adapter_bytes)

        return self._once(
            "other modes", lambda: modes_that_fit(model, plan_in), model.key, config.cluster, config.serving
        )

    def _reward_gpus(self, config: Config, reward: ArtifactPlan) -> GpuPlan | None:
        assert config.reward_model
        cluster, window = config.cluster, capped(config.reward_model.max_input_tokens, reward.checkpoint)
        if isinstance(cluster, WorkstationCluster):
            found = self._found_gpus()
            return self._once(
                "ranking", lambda: plan_reward(reward, cluster, found, window), reward.key, cluster, window
            )
        return self._one_gpu(config, reward, window)

    def _one_gpu(self, config: Config, artifact: ArtifactPlan, window: int) -> GpuPlan | None:
        """Plans a model that the whole site shares on a GPU of its own."""
        cluster, window = config.cluster, capped(window, artifact.checkpoint)
        if isinstance(cluster, WorkstationCluster):
            on_one = cluster.model_copy(update={"gpu": cluster.gpu.model_copy(update={"count": 1})})
            return plan_model(artifact, on_one, self._found_gpus(), window)
        if isinstance(cluster, KubernetesCluster):
            gpu = cluster.for_the_reward_model().gpu.model_copy(update={"count": 1})
            return self._once("one GPU", lambda: fit(artifact, gpu, (), window), artifact.key, gpu, window)
        return None

    def _guard(self, config: Config, guard: GuardSafety) -> tuple[ArtifactPlan, str | None]:
        try:
            checkpoint, gap = self._read(Model.whole(guard.repo, guard.revision), config)
            if not gap:
                if has_another_task(checkpoint.config):
                    raise InputError(
                        f"{guard.repo} is a {architecture(checkpoint.config)}, which writes no verdict.", ""
                    )
                tokenizer, window = (
                    Tokenizer(checkpoint.companion, guard.repo),
                    capped(guard.max_input_tokens, checkpoint),
                )
                GuardInput(tokenizer, guard.template_options, window).tokens(fixed_set()[0], "Hi.")
        except ModelyardError as error:
            fix = "" if "formatter" in error.fix else error.fix
            raise type(error)(
                f"The guard cannot be used. {error.cause}", f"{fix} safety=default needs none.".strip()
            ) from None
        return self.artifact(checkpoint, PlainQuantization(mode="none"), config), gap

    def _found_gpus(self) -> list[FoundGpu]:
        """`check` may run anywhere, so it does not go by this machine's."""
        return [] if self._offline else self._once("found GPUs", find_gpus)

    def _reward(self, config: Config, reward: ModelReward) -> tuple[ArtifactPlan, str | None]:
        try:
            checkpoint, gap = self._read(Model.whole(reward.repo, reward.revision), config)
            if not gap:
                check_reward_model(reward, checkpoint)
        except ModelyardError as error:
            others = "reward=relevance is a small reward model, and reward=likelihood needs none."
            raise type(error)(
                f"The reward model cannot be used. {error.cause}", f"{error.fix} {others}".strip()
            ) from None
        return self.artifact(checkpoint, PlainQuantization(mode="none"), config), gap


def input_formatter(submission: Config, checkpoint: Checkpoint) -> InputFormatter:
    return InputFormatter(
        submission.formatter, window_of(submission, checkpoint), checkpoint.companion, checkpoint.source.repo
    )
