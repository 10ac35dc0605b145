"""A config is a submission, a site and a run's options."""

import hydra
import pytest
from hydra.core.global_hydra import GlobalHydra

from runner.config.compose import Composer, compose
from runner.config.config import Config, RunOptions
from runner.config.folders import Folders
from runner.config.served import Submission
from runner.config.site import Site
from runner.errors import InputError


def test_each_section_belongs_to_exactly_one_part():
    sections = [name for part in (Submission, Site, RunOptions) for name in part.model_fields]
    assert sorted(sections) == sorted(Config.model_fields)


def test_a_site_needs_no_model_and_a_mistake_anywhere_is_still_named():
    composer = Composer(Folders.find())
    site = composer.part(Site, ["cluster=amd", "arena.bar=900"])
    assert (type(site), site.cluster.name, site.arena.bar) == (Site, "amd", 900)
    with pytest.raises(InputError, match=r"^There is no key generation.topk\.$"):
        composer.part(Site, ["generation.topk=3"])


def test_the_keys_that_somebody_chose_are_told_from_the_defaults(write):
    write("conf/cluster/local.yaml", "defaults: [_local]\narena:\n  bar: 500\n")
    chosen = Composer(Folders.find()).chosen_keys(["manager.grace=2h", "arena={min_battles:3}"])
    assert {key for key in chosen if key.startswith(("arena.", "manager."))} == {
        "arena.bar",
        "arena.min_battles",
        "manager.grace",
    }


def test_composing_works_inside_another_hydra_program_and_leaves_it_alone(write):
    folder = write("theirs/train.yaml", "rate: 0.1").parent.absolute()
    with hydra.initialize_config_dir(str(folder), version_base="1.2"):
        theirs = GlobalHydra.instance().hydra
        assert compose(["generation.top_k=3"]).config.generation.top_k == 3
        assert GlobalHydra.instance().hydra is theirs
        assert hydra.compose("train").rate == 0.1
