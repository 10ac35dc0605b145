"""Plain words for stages, statuses and gates, and the settings in which a submission departs from the defaults."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from runner.config.defaults import resolved, section_defaults
from runner.config.differences import differences
from runner.config.served import Submission
from runner.config.yaml_file import YamlFile
from runner.runtime.home import built_in


class Explanation(NamedTuple):
    title: str
    sentence: str


class Setting(NamedTuple):
    """The key is spelt as on the command line."""

    key: str
    value: Any


STAGES = {
    "VLLMUploader": Explanation("Store the model", "Reads the weights, quantizes them, and stores the result."),
    "VLLMUploaderAMD": Explanation(
        "Prepare for AMD", "Checks that the AMD GPUs can run the stored model. Other clusters skip this stage."
    ),
    "VLLMTemplater": Explanation("Describe the engine", "Writes the command or the manifest that starts the engine."),
    "VLLMDeployer": Explanation(
        "Start the engine", "Starts the engine or reuses one, and checks that it answers and that its model is intact."
    ),
    "Evaluator": Explanation("Evaluate", "Measures the model's loss and its replies on a set of conversations."),
    "StressChecker": Explanation("Load test", "Sends chat requests, and checks that the replies come quickly enough."),
    "OfflineFamilyFriendlyTriggerPipeline": Explanation(
        "Start safety scoring", "Starts a background job that scores how family-friendly the replies are."
    ),
}
STATUSES = {
    "pending": "A run is taking it through the stages. It answers no users yet.",
    "deployed": "It has been through every stage, and the gateway routes requests to it.",
    "failed": "A stage or a gate stopped its run. It answers no users.",
    "inactive": "It has been taken out of service. It keeps its id and its votes, and can be deployed again.",
    "torndown": "It has been retired for good. Only its record and its votes remain.",
}
GATES = {
    "artifact": Explanation("Weight error", "Quantizing must not move any tensor too far from the original."),
    "fidelity": Explanation("Perplexity", "The served model must still predict ordinary text well."),
    "evaluation": Explanation("Evaluation", "Its loss and its replies must stay within the limits that were set."),
    "stress": Explanation("Load test", "Its replies must come quickly enough, and few enough may fail."),
    "safety": Explanation("Safety", "Enough of its replies must be family-friendly."),
}
RETIREMENTS = {
    "admin": "Somebody took it out of service.",
    "stopped": "Somebody took it out of service, and its fleet leaves it out until it is brought back.",
    "pruned": "Its fleet no longer lists it.",
    "expired": "Its time to live ran out.",
    "lost": "It lost on votes.",
    "measured": "A sweep measured it, and then freed its engine for other variants.",
}
"""Why a submission was retired, by its record's `retired_because`."""

_KIND_KEYS = {"quantization": "mode", "reward": "kind", "evaluation": "kind", "stress": "profile", "safety": "kind"}
"""In each of these sections, one key decides which other keys there are."""


def explain_stage(name: str) -> Explanation:
    """A stage that a site has added keeps its own name, and has no sentence."""
    return STAGES.get(name, Explanation(name, ""))


def explain_gate(name: str) -> Explanation:
    return GATES.get(name, Explanation(name, ""))


def changed_settings(config: Mapping[str, Any]) -> list[Setting]:
    """Returns what a stored config, such as `row.config`, changes from the built-in defaults.

    It covers what is served and tested, and the cluster's name. The site's own settings, such as its store, are left
    out. A choice such as `stress=steady` is one entry, and the values that come with that choice are not repeated.
    """
    sections = [name for name in Submission.model_fields if name in config]
    changed = [setting for name in sections for setting in _changed_in(name, config)]
    cluster = config["cluster"]["name"]
    return changed if cluster == _default_options()["cluster"] else [*changed, Setting("cluster.name", cluster)]


def _changed_in(section: str, config: Mapping[str, Any]) -> Iterator[Setting]:
    stored, option = config[section], _default_options().get(section)
    if section == "formatter" and (layout := _named_layout(stored)) not in (None, option):
        yield Setting("formatter", layout)
        option = layout
    defaults = section_defaults(section, _option(section, option) if option else stored)
    kind = _KIND_KEYS.get(section)
    if kind and stored[kind] != defaults[kind]:
        yield Setting(f"{section}.{kind}", stored[kind])
        defaults = section_defaults(section, stored)
    for key, (default, value) in differences([{section: resolved(defaults, config)}, {section: stored}]).items():
        is_unset_in_both = default is None and value in (False, [])
        if _is_stored(key, config) and not is_unset_in_both:
            yield Setting(key, value)


def _is_stored(key: str, config: Mapping[str, Any]) -> bool:
    """A record from an earlier release lacks the keys that have been added since."""
    *parents, name = key.split(".")
    for parent in parents:
        config = config.get(parent) or {}
    return name in config


def _named_layout(formatter: Mapping[str, Any]) -> str | None:
    """Returns the built-in formatter that has these very templates."""
    templates = [key for key in formatter if key.endswith("_template")]
    names = (path.stem for path in sorted((built_in("conf") / "formatter").glob("[!_]*.yaml")))
    return next(
        (name for name in names if all(_option("formatter", name).get(key) == formatter[key] for key in templates)),
        None,
    )


@cache
def _default_options() -> dict[str, str]:
    entries = YamlFile.read(built_in("conf") / "config.yaml").values["defaults"]
    return {group: option for entry in entries if isinstance(entry, dict) for group, option in entry.items()}


@cache
def _option(group: str, name: str) -> Mapping[str, Any]:
    return YamlFile.read(built_in("conf") / group / f"{name}.yaml").values
