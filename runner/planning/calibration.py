"""Turns the user's conversations into what a calibrated mode reads: the tokens that the model will be sent."""

import random
from pathlib import Path

import yaml

from runner.chat.conversation_file import read_conversations
from runner.chat.formatter import InputFormatter
from runner.chat.former_layout import FormerFormatter
from runner.chat.window import Window
from runner.checkpoint.checkpoint import Checkpoint
from runner.config.formatter import Formatter
from runner.config.served import Calibrated, CalibrationSettings, RecipeQuantization
from runner.config.yaml_file import nodes_in
from runner.errors import InputError
from runner.runtime.textfile import read_text
from runner.uploader.spec import Calibration


def calibration_for(
    quantization: Calibrated, formatter: Formatter, checkpoint: Checkpoint, as_formerly: bool = False
) -> Calibration:
    """With `as_formerly`, the conversations are laid out as release 0.1 did it."""
    settings = quantization.calibration
    recipe = _recipe(quantization) if isinstance(quantization, RecipeQuantization) else None
    if settings.conversations is None and recipe is None:
        raise InputError(
            f"quantization={quantization.mode} learns from your own conversations.",
            "Set quantization.calibration.conversations to a JSON Lines file, or use w4a16, which needs none.",
        )
    samples = _samples(settings, formatter, checkpoint, as_formerly) if settings.conversations else ()
    return Calibration(samples=samples, recipe=recipe)


def _recipe(quantization: RecipeQuantization) -> str:
    fix = "Set quantization.file to an llmcompressor recipe: a `*_stage` that holds `*_modifiers`."
    if quantization.file is None:
        raise InputError("quantization=recipe names no file.", fix)
    text = read_text(Path(quantization.file))
    try:
        valid = list(map(type, nodes_in(text, Path(quantization.file)))) == [yaml.MappingNode] and "Modifier" in text
    except (yaml.YAMLError, RecursionError):
        valid = False
    if not valid:
        raise InputError(f"{quantization.file} is not a recipe.", fix)
    return text


def _samples(
    settings: CalibrationSettings, formatter: Formatter, checkpoint: Checkpoint, as_formerly: bool
) -> tuple[tuple[int, ...], ...]:
    conversations = read_conversations(str(settings.conversations))
    if not checkpoint.companions:  # a plan that could not read the model
        return ()
    random.Random(0).shuffle(conversations)
    length, wanted = settings.tokens, settings.tokens * settings.samples
    kind = FormerFormatter if as_formerly else InputFormatter
    for_any_prompt = formatter.model_copy(update={"system_prompt": None})  # so that they all share the artifact
    layout = kind(for_any_prompt, Window.cutting(max(length, 256)), checkpoint.companion, checkpoint.source.repo)
    tokens: list[int] = []
    for conversation in conversations:
        if len(tokens) < wanted:
            tokens += layout.format(conversation).token_ids
    if len(tokens) < length:
        raise InputError(
            f"{settings.conversations} comes to {len(tokens)} tokens, less than one sample of {length}.",
            "Add conversations, or lower quantization.calibration.tokens.",
        )
    last_start = min(len(tokens), wanted) - length
    return tuple(tuple(tokens[start : start + length]) for start in range(0, last_start + 1, length))
