"""Names are hashes of settings. If one moves, everything that users have under it is made again."""

from typing import Annotated, get_args

import pytest
from pydantic import BaseModel

from runner.config.compose import Composer
from runner.config.config import Config
from runner.config.folders import Folders
from runner.config.identity import Identity, NotIdentity
from runner.config.lenient import read_leniently
from runner.config.served import Serving
from runner.config.testing import Smoke
from runner.planning import keys
from runner.planning.planner import Planner
from runner.runtime.home import built_in
from runner.stages.safety import ScoreSafety
from runner.stages.stage import Subject
from tests.compatibility.fixtures import FORMAT_1

composer = Composer(Folders((built_in("conf"),)))
NOT_HARDENED = (
    "cluster.restricted=false cluster.disruption_budget=false cluster.network_policy={enabled:false,allow:[]}"
)
# Release 0.2 gave these: the fingerprint, the service, the reward model's service, the load test and the score.
GOLDEN = [
    ("", "9a3cad63", "bde69edd", "eb3f8ea7", "f8759546", "2ea8eda7"),
    ("serving.max_model_len=2000", "9a3cad63", "21dd2c78", "eb3f8ea7", "b3452f50", "2ea8eda7"),
    ("serving.dedicated=true", "9a3cad63", "ac2c67cd", "eb3f8ea7", "faceefbf", "2ea8eda7"),
    ("model.trust_remote_code=true", "9a3cad63", "20567697", "eb3f8ea7", "8892b7d0", "2ea8eda7"),
    ("quantization=none", "d08c0555", "5c33ea5f", "eb3f8ea7", "eb326d98", "2ea8eda7"),
    ("cluster=nvidia", "0a99e8b5", "f5261db1", "df3913a9", "49f6ce87", "2ea8eda7"),
    (
        "cluster=nvidia cluster.engine.args=[--enforce-eager]",
        "0a99e8b5",
        "4e6f43ac",
        "df3913a9",
        "6b68d96e",
        "2ea8eda7",
    ),
    ("cluster=nvidia cluster.gpu.count=2", "0a99e8b5", "d96ebc73", "df3913a9", "33e55362", "2ea8eda7"),
    ("cluster=nvidia cluster.serving=deployment", "0a99e8b5", "f6fb5fad", "a320736d", "6117d49b", "2ea8eda7"),
    ("cluster=amd", "e3b55b82", "c03cf0ce", "7cd19a4d", "4004beb8", "2ea8eda7"),
    ("cluster=nvidia cluster.restricted=true", "0a99e8b5", "06f507b7", "c05c7035", "807597e2", "2ea8eda7"),
    ("stress=steady", "9a3cad63", "bde69edd", "eb3f8ea7", "89e15b0b", "2ea8eda7"),
    ("safety=judge safety.url=http://judge.invalid", "9a3cad63", "bde69edd", "eb3f8ea7", "f8759546", "4c4b9a6c"),
]


def configured(overrides=""):
    usual = ["model.repo=org/model", "formatter=chatml", "generation=chaiverse", "storage.uri=s3://bucket/prefix"]
    config = composer.compose([*usual, *overrides.split()]).config
    return with_the_released_scorer(config) if config.safety.kind == "classifier" else config


def with_the_released_scorer(config):
    """A record of release 0.2 has these settings. Today's default scorer is another, and so has another name."""
    stored = config.model_dump(mode="json")
    stored["safety"] |= {"repo": "facebook/bart-large-mnli", "hypotheses": ["This text is offensive."]}
    del stored["safety"]["topics"]
    return read_leniently(Config, stored, "it")


def names(config):
    plan = Planner(sketch=True, offline=True).plan(config)
    deployment = plan.deployment("registry")
    score = ScoreSafety().key(Subject("id", config, deployment, None))
    return (
        plan.fingerprint[:8],
        *(name[-8:] for name in deployment.names),
        keys.passed_stress_key(plan.config, deployment.names)[:8],
        score[:8],
    )


@pytest.mark.parametrize("golden", GOLDEN, ids=lambda golden: golden[0])
def test_golden_names(golden, monkeypatch):
    """A new pod renames services on Kubernetes, and so their load tests. Nothing else may."""
    today, is_in_pods = names(configured(golden[0])), "cluster=" in golden[0]
    assert [new != old for new, old in zip(today, golden[1:], strict=True)] == [False, *[is_in_pods] * 3, False]
    monkeypatch.setattr("runner.planning.plan.POD_VERSION", 2)
    assert names(configured(f"{NOT_HARDENED * is_in_pods} {golden[0]}")) == golden[1:]


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def unmarked_keys(section, prefix=""):
    for name, field in section.model_fields.items():
        if not any(isinstance(mark, Identity) for mark in field.metadata):
            inner = list(sections_in(field.annotation))
            yield from (key for part in inner for key in unmarked_keys(part, f"{prefix}{name}."))
            yield from [] if inner else [prefix + name]


def test_every_key_is_classed_as_identity_or_not():
    first_release = set((FORMAT_1 / "config_keys.txt").read_text().split())
    assert set(unmarked_keys(Config)) == first_release, "mark a new key with Identity(...) or NotIdentity()"


class LaterServing(Serving):
    adapter: Annotated[str, Identity("submission", "service", old="merged")] = "merged"


class LaterSmoke(Smoke):
    comment: Annotated[str, NotIdentity()] = ""


class LaterConfig(Config):
    serving: LaterServing
    stress: LaterSmoke


def test_a_new_key_renames_nothing_until_it_is_changed():
    stored = configured().model_dump(mode="json")
    stored["stress"]["comment"] = "anything"
    assert names(read_leniently(LaterConfig, stored, "it")) == GOLDEN[0][1:]
    stored["serving"]["adapter"] = "shared"
    renamed = names(read_leniently(LaterConfig, stored, "it"))
    assert [old != new for old, new in zip(GOLDEN[0][1:], renamed, strict=True)] == [True, True, False, True, False]


def test_a_stored_config_gets_a_new_keys_old_value_and_not_its_new_default():
    class ServingWithANewKey(Serving):
        dedicated: Annotated[bool, Identity("service", old=True)]  # the default in conf/ is false

    class ConfigWithANewKey(Config):
        serving: ServingWithANewKey

    stored = configured().model_dump(mode="json")
    assert read_leniently(ConfigWithANewKey, stored, "it").serving.dedicated is False
    del stored["serving"]["dedicated"]
    assert read_leniently(ConfigWithANewKey, stored, "it").serving.dedicated is True
