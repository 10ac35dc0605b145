"""Finds a live submission that a config would still name, if `generation=chaiverse` were the default as it once was."""

import json
from collections.abc import Callable
from contextlib import suppress

from runner.config.compose import Composed
from runner.config.config import Config
from runner.config.served import Generation
from runner.config.yaml_file import YamlFile
from runner.errors import ModelyardError
from runner.planning.plan import Plan
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.tables import SubmissionRow
from runner.runtime.home import built_in


def live_under_the_preset(
    composed: Composed, planned: Plan, registry: Registry, plan: Callable[[Config], Plan]
) -> SubmissionRow | None:
    digests = {str(planned.model.origin.digest), planned.model.checkpoint.former_digest}
    of_the_model = [row for digest in digests for row in registry.submissions.of_source(digest)]
    live = {row.fingerprint: row for row in of_the_model if row.status == "deployed"}
    if not live or planned.fingerprint in live:
        return None
    folder, config = built_in("conf") / "generation", composed.config
    preset = YamlFile.read(folder / "chaiverse.yaml").values
    unset = [key for key in preset if composed.origins.get(("generation", key), "").startswith(f"{folder}/default.")]
    values = config.generation.model_dump() | {key: preset[key] for key in unset}
    generation = Generation.model_validate_json(json.dumps(values))
    if unset and any(stored_config(row).generation == generation for row in live.values()):
        with suppress(ModelyardError):  # the preset may need a reward model that cannot be read
            return live.get(plan(config.model_copy(update={"generation": generation})).fingerprint)
    return None
