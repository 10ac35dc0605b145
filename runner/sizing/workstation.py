"""Plans a model against the GPUs that this machine has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from runner.clusters.workstation.discovery import FoundGpu
from runner.config.cluster import Gpu, WorkstationCluster
from runner.errors import InputError
from runner.sizing.gpus import GpuPlan, fit
from runner.sizing.weights import Sizable

_BESIDES_A_REWARDS_WEIGHTS = 1.5 * 2**30
"""A small reward model needs this many bytes for its process, its activations and its cache."""


def plan_model(
    artifact: Sizable,
    cluster: WorkstationCluster,
    found: Sequence[FoundGpu],
    max_model_len: int,
    adapter_bytes: int = 0,
) -> GpuPlan | None:
    """Takes the fewest GPUs of one kind, and the largest kind first. Returns None on a machine that has none."""
    numbers = Counter(gpu.name for gpu in found)
    kinds = sorted({gpu.name: gpu for gpu in found}.values(), key=lambda gpu: -gpu.memory_gib)
    plans, refusals = [], []
    for kind in kinds:
        try:
            described = _described(kind, cluster, numbers[kind.name])
            plans.append(
                fit(
                    artifact,
                    described,
                    cluster.engine.args,
                    max_model_len,
                    numbers[kind.name],
                    adapter_bytes=adapter_bytes,
                )
            )
        except InputError as error:
            refusals.append(error)
    if refusals and not plans:
        raise refusals[0]
    fitting = [plan for plan in plans if plan.fits is not False]
    if not fitting:
        return plans[0] if plans else None
    best = min(fitting, key=lambda plan: plan.count)
    return replace(best, fitting_types=tuple(plan.type for plan in fitting if plan.count == best.count))


def plan_reward(
    artifact: Sizable, cluster: WorkstationCluster, found: Sequence[FoundGpu], max_model_len: int
) -> GpuPlan | None:
    """A small one takes no GPU of its own."""
    if found and (artifact.size or 0) + _BESIDES_A_REWARDS_WEIGHTS <= cluster.gpu.reward_gib * 2**30:
        largest_first = sorted(found, key=lambda gpu: -gpu.memory_gib)  # as for a chat model, whose GPU it shares
        names = tuple(dict.fromkeys(gpu.name for gpu in largest_first if gpu.memory_gib > cluster.gpu.reward_gib))
        if names:
            return GpuPlan(names[0], 0, fits=True, fitting_types=names)
    on_one = cluster.model_copy(update={"gpu": cluster.gpu.model_copy(update={"count": 1})})
    return plan_model(artifact, on_one, found, max_model_len)


def _described(gpu: FoundGpu, cluster: WorkstationCluster, number: int) -> Gpu:
    settings = cluster.gpu
    if settings.count and settings.count > number:
        raise InputError(
            f"cluster.gpu.count is {settings.count}, and this machine has {number} x {gpu.name}.", "Lower it."
        )
    return Gpu(
        type=gpu.name,
        resource=f"{gpu.vendor}.com/gpu",
        count=settings.count,
        memory_utilization=settings.share_for_a_model(gpu.memory_gib),
        cost_per_hour=settings.cost_per_hour,
        vendor=gpu.vendor,
        memory_gib=round(gpu.memory_gib, 1),
        formats=gpu.formats,
    )
