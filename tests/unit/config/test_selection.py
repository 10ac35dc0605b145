import json

import jsonschema
import pytest
import yaml

from runner.config.compose import Composer, compose
from runner.config.folders import Folders
from runner.config.schema import schemas
from runner.config.selection import select
from runner.errors import InputError
from tests.command import ROOT

FLEET = "conf/fleet/prod.yaml"


def variants(*arguments, multirun=True):
    return select(Composer(Folders.find()), arguments, multirun).variants


def test_each_variant_is_what_its_own_command_would_be():
    found = variants("submission=kaniwara", "quantization=fp8,w4a16", "generation.temperature=0.7,0.85,1.0")
    assert len(found) == 6
    assert found[4].name == "quantization=w4a16 generation.temperature=0.85"
    for variant in found:
        assert variant.config == compose(["submission=kaniwara", *variant.name.split()]).config


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("range(1,7,2)", [1, 3, 5]),
        ("choice(3,4)", [3, 4]),
        ("sort(9,2,5,reverse=true)", [9, 5, 2]),
        ("int(range(1.0,3.0,1.0))", [1, 2]),
        ("tag(a,choice(1,2))", [1, 2]),
    ],
)
def test_hydras_sweep_grammar(sweep, values):
    assert [each.config.generation.top_k for each in variants(f"generation.top_k={sweep}")] == values


def test_globs_lists_and_references():
    assert [each.name for each in variants("quantization=glob(fp*,exclude=*block)", "reward=glob(*l*)")] == [
        f"reward={name}" for name in ("default", "likelihood", "relevance")
    ]
    found = variants(r"generation.stopping_words=['a,b'],['\n','You:']")
    assert [each.config.generation.stopping_words for each in found] == [("a,b",), ("\n", "You:")]
    assert [each.config.stress.timeout for each in variants("cluster.request_timeout=1,2")] == [1, 2]


def test_hydra_runs_once_for_each_choice_of_groups(monkeypatch):
    calls, real = [], Composer._call_hydra
    monkeypatch.setattr(Composer, "_call_hydra", lambda *arguments: calls.append(1) or real(*arguments))
    assert len(variants("formatter=chatml,vicuna", "generation.top_k=range(1,21)")) == 40
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["generation.temperature=1,3"], r"cannot be 3\. \(variant: generation.temperature=3\)"),
        (["generation.top_k=shuffle(range(1,1000000000000))"], "limit is 10,000"),
        (["generation.top_k=range(1,102)", "generation.max_input_tokens=range(1,101)"], "10,100 variants"),
        (["generation.top_p=interval(0,1)"], "is an interval"),
        (["generation.top_k=range(1,5,0)"], "step of 0"),
        (["formatter=glob(z*)"], "has no values"),
    ],
)
def test_a_bad_sweep_is_refused_whole(arguments, message):
    with pytest.raises(InputError, match=message):
        variants(*arguments)


def test_a_named_sweep(write):
    write("conf/sweep/hot.yaml", "overrides: [submission=linear, generation.temperature=0.5,1.5]\n")
    found = variants("sweep=hot", "generation.top_k=3", multirun=False)
    assert [(v.config.generation.temperature, v.config.generation.top_k) for v in found] == [(0.5, 3), (1.5, 3)]


def test_a_fleets_entries_in_each_form(write):
    write(
        FLEET,
        """
overrides: [developer_uid=team]
submissions:
  - kaniwara
  - linear quantization=none
  - name: hot
    submission: kaniwara
    revision: 0123456
    generation: {temperature: 1.2, stopping_words: ["\\n", "It's"]}
  - submission: leon
    overrides:
      - generation.top_k=1,2
aliases:
  chat: {kaniwara: 90, hot: 10}
""",
    )
    found = {each.name: each.config for each in variants("fleet=prod", multirun=False)}
    assert list(found) == [
        "kaniwara",
        "linear quantization=none",
        "hot",
        "leon generation.top_k=1",
        "leon generation.top_k=2",
    ]
    assert (found["hot"].model.revision, found["hot"].generation.stopping_words) == ("0123456", ("\n", "It's"))
    assert {each.developer_uid for each in found.values()} == {"team"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("submissions:\n  - kaniwara\n  - kaniwra\n", "prod.yaml:3: There is no submission named 'kaniwra'"),
        ("submissions:\n  - leon\n  - leon\n", "prod.yaml:3: leon is listed twice"),
        ("submissions:\n  - {generation.top_k: 3}\n", "prod.yaml:2: this entry names no model"),
        ("submission:\n  - leon\n", "prod.yaml:1: a fleet has no key submission"),
        ("submissions: [leon]\naliases:\n  chat: {lion: 1}\n", "prod.yaml:3: this fleet lists no 'lion'"),
        ("submissions: [leon]\naliases:\n  chat: {leon: -1}\n", "prod.yaml:3: chat has no valid weights"),
        ("submissions:\n  - leon display_name=${oc.env:HF_TOKEN}\n", "never reads the environment"),
        ("submissions:\n  - leon hydra.callbacks.x=y\n", "Hydra's own settings"),
        ("submissions: []\n#" + "x" * 10**6, "larger than 1.0 MB"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_fleet_is_named_with_its_line(write, text, message):
    write(FLEET, text)
    with pytest.raises(InputError, match=message):
        variants("fleet=prod", multirun=False)


def test_a_link_out_of_the_config_is_not_followed(write, tmp_path):
    (tmp_path / "secret").write_text("hf_marked: 1")
    write("conf/submission/x.yaml", "").unlink()
    (tmp_path / "cwd/conf/submission/x.yaml").symlink_to(tmp_path / "secret")
    with pytest.raises(InputError, match="outside the config folders"):
        compose(["submission=x"])


def test_the_shipped_schemas_are_current_and_can_tell_right_from_wrong():
    assert {name: (ROOT / "schemas" / name).read_text() for name in schemas()} == schemas(), "run `make schemas`"
    schema = json.loads(schemas()["submission.schema.json"])
    for path in [*ROOT.glob("conf/submission/*.yaml"), *ROOT.glob("conf/cluster/*.yaml")]:
        jsonschema.validate(yaml.safe_load(path.read_text()), schema)
    for wrong in ({"generation": {"temperature": 3}}, {"generation": {"topk": 1}}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, schema)
