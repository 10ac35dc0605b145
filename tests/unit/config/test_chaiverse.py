import ast
import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runner.config.chaiverse import import_record
from runner.config.compose import Composer, compose
from runner.config.folders import Folders
from runner.errors import InputError
from tests.command import DATA

KANIWARA = (DATA / "records/kaniwara.txt").read_text()


@pytest.fixture(scope="module")
def composer():
    return Composer(Folders((Path(__file__).parents[3] / "conf",)))


@pytest.fixture
def resolve(composer, write):
    def resolve(text):
        write("conf/submission/imported.yaml", import_record(text, composer).yaml)
        return compose(["submission=imported"]).config

    return resolve


def fields(text):
    found = dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
    return found | {key: ast.literal_eval(found[key]) for key in ("generation_params", "formatter")}


@pytest.mark.parametrize(
    "form", [str, lambda text: json.dumps(fields(text), indent=2), lambda text: text.replace("', '", "',\n  '")]
)
@pytest.mark.parametrize("name", ["kaniwara", "linear"])
def test_a_record_resolves_to_exactly_its_settings(resolve, name, form):
    text = (DATA / f"records/{name}.txt").read_text()
    submission, record = resolve(form(text)), fields(text)
    assert submission.generation.model_dump(mode="json") == record["generation_params"] | {
        "repetition_penalty": 1,
        "overflow": "cut",
        "window_step": 0,
    }
    assert submission.formatter.model_dump(mode="json") == record["formatter"]
    assert (submission.model.repo, submission.developer_uid) == (record["model_repo"], "someone")


def test_the_file_is_minimal_and_says_that_there_was_no_mode(modelyard):
    result = modelyard("import", DATA / "records/linear.txt")
    assert "override /formatter: chatml" in result.stdout
    assert not [
        word for word in ("best_of", "stopping_words", "template", "override /quantization") if word in result.stdout
    ]
    assert "no log to take a quantization mode from" in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        "x-uploader: Using quantization_mode: w4a16",
        "Checking if ChaiML/Kaniwara-Japan-Future-RPG260223150837_sft-W4A16 exists",
    ],
)
def test_the_mode_comes_from_the_log(resolve, line):
    assert resolve(f"{KANIWARA}Running pipeline stage VLLMUploader\n{line}\n").quantization.mode == "w4a16"


def test_an_older_record_gets_defaults_for_what_it_lacks(resolve):
    found = resolve("model_repo: a/b\nbest_of: 4\ngeneration_params: {'top_k': 9, 'reward_max_token_input': 256}\n")
    assert (found.generation.best_of, found.generation.top_k, found.generation.min_p) == (4, 9, 0)


def test_backslashes_and_dollars_survive(resolve):
    words = ["\\n", "${x}", "\\${oc.env:HOME}", "a\\", "\t"]
    assert resolve(
        f"model_repo: a/b\ngeneration_params: {{'stopping_words': {words!r}}}"
    ).generation.stopping_words == tuple(words)


@pytest.mark.parametrize("value", ["{'top_k': open('ran', 'w')}", "{'top_k': 4", "{'a': " + "[" * 9000 + "}"], ids=len)
def test_a_record_is_never_evaluated(composer, value):
    with pytest.raises(InputError, match="plain values"):
        import_record(f"model_repo: a/b\ngeneration_params: {value}\n", composer)
    assert not Path("ran").exists()


@pytest.mark.long
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(at=st.integers(0, len(KANIWARA)), cut=st.integers(0, 30), text=st.text("{}[]'\":,\\\n x0.-None", max_size=6))
def test_a_damaged_record_is_imported_or_explained(composer, at, cut, text):
    try:
        assert "repo:" in import_record(KANIWARA[:at] + text + KANIWARA[at + cut :], composer).yaml
    except InputError as error:
        assert error.fix
