"""A config that another release stored opens without a migration."""

from copy import deepcopy

import pytest

from runner.clusters.service import Job
from runner.config.compose import Composer
from runner.config.config import Config
from runner.config.folders import GROUPS, Folders
from runner.config.lenient import read_leniently
from runner.config.problems import key_path
from runner.errors import DamagedRecord
from runner.runtime.home import built_in

composer = Composer(Folders((built_in("conf"),)))
OPTIONS = [
    f"{group}={name}"
    for group in GROUPS
    for name in composer.folders.options(group)
    if name[0] != "_" and group not in ("submission", "formatter")
]
SAYS_WHICH_OPTION = {"kind", "mode", "profile", "type"}
HAS_NO_PLAIN_DEFAULT = {("model", "repo"), ("storage", "uri")}


def stored(*overrides):
    return composer.compose(["model.repo=org/model", *overrides]).config.model_dump(mode="json")


def paths(tree, prefix=()):
    for key, value in tree.items():
        if isinstance(value, dict) and key not in ("objectives", "topics"):
            yield from paths(value, (*prefix, key))
        elif key not in SAYS_WHICH_OPTION:
            yield (*prefix, key)


def without(tree, path):
    inner = tree = deepcopy(tree)
    for key in path[:-1]:
        inner = inner[key]
    del inner[path[-1]]
    return tree


@pytest.mark.parametrize("option", OPTIONS)
def test_any_key_that_is_missing_gets_the_default_of_its_option(option):
    whole = stored(option)
    if whole["cluster"]["kind"] == "kubernetes":  # these get their old values, and not their defaults
        whole["cluster"]["gpu"]["products"] = []
        whole["cluster"] |= {"restricted": False, "disruption_budget": False}
        whole["cluster"]["network_policy"] = {"enabled": False, "allow": []}
    whole["generation"] |= {"repetition_penalty": 1.0, "overflow": "cut", "window_step": 0.0}  # and so do these
    if "topics" in whole["safety"]:
        whole["safety"]["topics"] = {}
    for path in set(paths(whole)) - HAS_NO_PLAIN_DEFAULT:
        assert read_leniently(Config, without(whole, path), "it").model_dump(mode="json") == whole, path


def test_a_missing_section_is_filled_in_and_an_unknown_key_is_passed_over():
    whole = stored("arena.anchor_rating=900", "cluster.request_timeout=7")
    older = without(without(without(whole, ["batch"]), ["arena", "bar"]), ["stress", "timeout"]) | {"gone": 1}
    config = read_leniently(Config, older, "it")
    assert (config.batch.max_parallel, config.arena.bar, config.stress.timeout) == (4, 900, 7)


def test_the_cluster_inside_a_stored_job_is_filled_in_too():
    cluster = without(stored("cluster=amd")["cluster"], ["engine", "shared_memory_gib"])
    job = Job.of({"name": "j", "registry_id": "r", "cluster": cluster, "module": "m", "spec": "{}"})
    assert job.cluster.engine.shared_memory_gib == 8


@pytest.mark.parametrize("damage", [{"generation": "text"}, {"model": {}}, {"cluster": {"kind": "other"}}])
def test_what_no_default_can_mend_is_named(damage):
    with pytest.raises(DamagedRecord, match=rf"the config of x cannot be read \({next(iter(damage))}"):
        read_leniently(Config, stored() | damage, "the config of x")


def test_a_results_section_that_has_its_profiles_name_is_named():
    problem = {"type": "float_type", "loc": ("stress", "capacity", "rate")}
    stress = {"profile": "capacity", "rate": 1, "capacity": {"rate": "fast"}}
    assert key_path(problem, {"stress": stress}) == problem["loc"]
