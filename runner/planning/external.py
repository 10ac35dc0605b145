"""Checks the config of a model that someone else serves. It sends that server nothing."""

from runner.config.config import Config
from runner.config.evaluation import Evaluated
from runner.errors import InputError


def check_where_it_is_served(config: Config) -> None:
    model = config.model
    if config.cluster.has_weights:
        if model.url or model.key_variable:
            raise InputError("model.url is for a model that someone else serves.", "Add cluster=external.")
        return
    if model.url is None:
        raise InputError("cluster=external has no address.", "Set model.url, and model.repo to the model's name there.")
    needs_the_weights = {
        "quantization": config.quantization.mode != "none",
        "generation.best_of above 1": config.generation.candidates > 1,
        "generation.repetition_penalty": config.generation.repetition_penalty not in (None, 1),
        "a formatter": bool(config.formatter.templates or config.formatter.template_options),
        "safety=guard": config.safety.kind == "guard",
        "evaluation.tasks": isinstance(config.evaluation, Evaluated) and bool(config.evaluation.tasks),
        "model.revision or model.base_repo": bool(model.revision or model.base_repo),
    }
    for setting, is_set in needs_the_weights.items():
        if is_set:
            raise InputError(
                f"cluster=external cannot have {setting}, as it has only an address.", "Remove that setting."
            )
