"""What a plan cannot judge, and so only warns of."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from runner.formats.declaration import read_declaration

_NOT_COUNTED = re.compile(
    r"--(cpu-offload-gb|offload-[\w-]+|kv-cache-memory-bytes|kv-cache-dtype(?![= ](fp8|auto|b?float16))"
    r"|(pipeline|decode-context)-parallel-size)"
)
_METHODS_OF_VLLM = (
    *("auto-round", "awq", "compressed-tensors", "deepseek_v4_fp8", "experts_int8", "fbgemm_fp8", "fp8", "gptq"),
    *("humming", "inc", "modelopt", "moe_wna16", "mxfp4", "quark", "torchao", "w4afp8"),
)


def as_one_line(engine_flags: Sequence[str]) -> str:
    """vLLM takes an underscore in a flag for a hyphen."""
    return " ".join(engine_flags).replace("_", "-")


def flag_that_is_not_counted(engine_flags: Sequence[str]) -> str | None:
    """Returns one that changes the memory which vLLM needs, in a way that the plan does not follow."""
    found = _NOT_COUNTED.search(as_one_line(engine_flags))
    return found[0] if found else None


def caution_about_the_method(config: Mapping[str, Any]) -> str | None:
    """A site's image may have a plugin for it."""
    declared = read_declaration(config)
    if declared is None or declared.method.startswith(_METHODS_OF_VLLM):
        return None
    return f"The model is quantized with {declared.method}, which vLLM 0.35 does not load without a plugin."
