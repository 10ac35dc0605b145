"""Finds the modes in which a model would run on the GPUs that it does not run on now."""

from collections.abc import Callable
from contextlib import suppress

from pydantic import TypeAdapter

from runner.checkpoint.facts import quantized_as
from runner.config.served import Quantization
from runner.errors import InputError
from runner.formats.catalog import FORMATS
from runner.planning.artifact import ArtifactPlan
from runner.sizing.gpus import GpuPlan


def modes_that_fit(model: ArtifactPlan, plan_in: Callable[[Quantization], GpuPlan | None]) -> str:
    """Returns a sentence that lists those which need no calibration, or nothing if there is none."""
    if quantized_as(model.checkpoint.config):
        return ""
    choices: list[dict[str, str | None]] = [{"mode": "none"}]
    choices += [{"mode": one.name, **({"group_size": None} if one.group_sizes else {})} for one in FORMATS]
    fitting = []
    for choice in choices:
        with suppress(InputError):
            gpus = plan_in(TypeAdapter(Quantization).validate_python(choice))
            if gpus and gpus.fits:
                fitting.append(f"quantization={choice['mode']} on {gpus.count}")
    return f"These would fit: {', '.join(fitting)}." if fitting else ""
