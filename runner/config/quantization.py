from typing import Annotated, Literal

from pydantic import Field

from runner.config.strict import Count, Strict, Text

GroupSize = Literal[32, 64, 128] | None


class CalibrationSettings(Strict):
    conversations: Text | None
    samples: Count
    tokens: Annotated[int, Field(ge=16, le=10**7)]


class PlainQuantization(Strict):
    mode: Literal["none", "fp8", "fp8_block", "int8", "mxfp4", "nvfp4a16"]


class GroupedQuantization(Strict):
    mode: Literal["w4a16"]
    group_size: GroupSize


class OptimizedQuantization(Strict):
    mode: Literal["w4a16_opt"]
    group_size: GroupSize
    calibration: CalibrationSettings


class TunedQuantization(Strict):
    mode: Literal["w4a16_tuned"]
    group_size: GroupSize
    iterations: Count
    calibration: CalibrationSettings


class RecipeQuantization(Strict):
    mode: Literal["recipe"]
    file: Text | None
    calibration: CalibrationSettings


Calibrated = OptimizedQuantization | TunedQuantization | RecipeQuantization
Quantization = Annotated[PlainQuantization | GroupedQuantization | Calibrated, Field(discriminator="mode")]
