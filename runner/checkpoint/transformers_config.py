"""A config as transformers holds it. This never runs code that comes with a model."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import transformers

from runner.checkpoint.families import KNOWN_TO_TRANSFORMERS_AS
from runner.runtime.diagnosis import quiet_unless_verbose

quiet_unless_verbose("transformers")


def known_type(config: Mapping[str, Any]) -> str:
    return str(KNOWN_TO_TRANSFORMERS_AS.get(config["model_type"], config["model_type"]))


def config_object(config: Mapping[str, Any]) -> Any:
    settings = {key: value for key, value in config.items() if key not in ("auto_map", "model_type")}
    return transformers.AutoConfig.for_model(known_type(config), **deepcopy(settings))
