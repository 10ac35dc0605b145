"""Corrects a tokenizer class with which an engine would garble every reply.

Given Llama's class, transformers can put SentencePiece's handling of spaces around a byte-level vocabulary, as in
DeepSeek's distillations. An engine then decodes `hello friend` as `helloĠfriend`.
"""

import json
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version

from runner.checkpoint.checkpoint import CONFIG, Checkpoint
from runner.checkpoint.companions import WrittenFile
from runner.checkpoint.families import family_of
from runner.runtime.home import recall, remember
from runner.runtime.install import NeedsFullInstall, is_full_install

_SETTINGS = "tokenizer_config.json"
_PLAIN_CLASS = "PreTrainedTokenizerFast"
PASS_OVER_THE_CLASS = (
    *("deepseek_v2", "deepseek_v3", "deepseek_v32", "glm4_moe", "glm4_moe_lite", "granite", "granitemoe"),
    *("minimax_m2", "ministral3", "mistral", "mistral3", "mixtral", "olmo2", "olmo3", "phi3"),
    *("qwen2", "qwen3_5", "qwen3_5_moe", "qwen3_5_moe_text"),
)
"""For these of the streamed families, transformers does not use the class that the checkpoint names."""
_PROBE = "hello there, my friend"


def with_a_working_tokenizer_class(checkpoint: Checkpoint) -> Checkpoint:
    with suppress(ValueError, LookupError, TypeError, AttributeError):  # the formatter says what is wrong with a file
        settings = json.loads(checkpoint.companion(_SETTINGS) or "{}")
        named = settings["tokenizer_class"]
        if named.startswith("Llama") and "tokenizer.json" in checkpoint.companions and _garbles(checkpoint, settings):
            corrected = json.dumps(settings | {"tokenizer_class": _PLAIN_CLASS}, indent=2).encode()
            written = WrittenFile(checkpoint.source.repo, _SETTINGS, corrected)
            return replace(checkpoint, companions={**checkpoint.companions, _SETTINGS: written}).noting(
                f"{named} would garble this vocabulary, so the stored tokenizer's class is {_PLAIN_CLASS}"
            )
    return checkpoint


def _garbles(checkpoint: Checkpoint, settings: dict[str, object]) -> bool:
    vocabulary = checkpoint.companion("tokenizer.json") or b""
    if b'"ByteLevel"' not in vocabulary:
        return False
    if family_of(checkpoint.config):
        return checkpoint.config["model_type"] not in PASS_OVER_THE_CLASS
    if not is_full_install():  # a correction is part of the artifact's name, so it cannot be left to a Job
        raise NeedsFullInstall.since(f"To check the tokenizer's class of {checkpoint.source.repo} takes transformers")
    question = ("garbles", version("transformers"), checkpoint.config["model_type"], settings["tokenizer_class"])
    if (answer := recall(*question)) is None:
        from runner.checkpoint.auto_tokenizer import tokenizer_from_files  # transformers is slow to import

        files = {_SETTINGS: json.dumps(settings).encode(), CONFIG: json.dumps(checkpoint.config).encode()}
        tokenizer = tokenizer_from_files(files | {"tokenizer.json": vocabulary})
        decoded = tokenizer.decode(tokenizer.encode(_PROBE, add_special_tokens=False))
        remember(answer := decoded.strip() != _PROBE, *question)
    return bool(answer)
