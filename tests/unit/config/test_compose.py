from pathlib import Path

import pytest
from pydantic import ValidationError

from runner.config.compose import compose
from runner.config.folders import GROUPS, Folders
from runner.errors import InputError

MINE = "conf/submission/mine.yaml"
HEAD = "# @package _global_\nmodel:\n  repo: org/model\n"


def submission(*overrides):
    return compose(overrides).config


def refusal(*overrides):
    with pytest.raises(InputError) as caught:
        compose(overrides)
    return f"{caught.value.cause} {caught.value.fix}"


def test_with_nothing_named_it_is_the_demo():
    assert submission() == submission("submission=demo")
    assert submission().model.repo == "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_the_preset_has_chaiverses_values():
    assert submission("model.repo=org/model", "generation=chaiverse").generation.model_dump() == {
        "temperature": 1.0,
        "top_p": 1.0,
        "min_p": 0.0,
        "top_k": 40,
        "presence_penalty": 0.0,
        "frequency_penalty": 0.0,
        "stopping_words": ("\n",),
        "max_input_tokens": 1024,
        "best_of": 8,
        "max_output_tokens": 64,
        "repetition_penalty": 1.0,
        "overflow": "cut",
        "window_step": 0,
    }


@pytest.mark.parametrize("chosen", ["", "defaults: [{override /generation: default}]\n"])
def test_the_preset_keeps_what_a_file_sets_as_the_default_of_release_0_2_did(write, chosen):
    write(MINE, f"{HEAD}{chosen}generation: {{temperature: 0.7, max_output_tokens: 200}}\n")
    found = submission("submission=mine", "generation=chaiverse").generation
    assert (found.temperature, found.max_output_tokens, found.top_k, found.best_of) == (0.7, 200, 40, 8)
    assert submission("model.repo=a", "cluster=external", "generation=chaiverse").generation.best_of == 1
    assert submission("submission=kaniwara", "generation=default").generation.stopping_words == ()


def test_a_repo_alone_gets_the_production_defaults():
    found = submission("model.repo=org/model")
    assert found.generation.model_dump(exclude_none=True) == {
        "stopping_words": (),
        "best_of": 1,
        "overflow": "refuse",
        "window_step": 0.3,
    }
    assert (found.cluster.name, found.quantization.mode, found.reward.name) == ("local", "fp8", "default")
    assert (found.stress.requests, found.stress.timeout, found.formatter.templates) == (30, 300, {})


def test_a_submission_is_frozen():
    with pytest.raises(ValidationError):
        submission().generation.temperature = 0.1


@pytest.mark.parametrize("group", ["formatter", "quantization", "reward", "stress", "safety"])
def test_every_option_composes_and_differs(group):
    assert group in GROUPS
    options = [name for name in Folders.find().options(group) if not name.startswith("_")]
    assert len({submission(f"{group}={name}").model_dump_json(include={group}) for name in options}) == len(options)


def test_the_command_line_wins_over_the_file(write):
    write(MINE, HEAD + "generation:\n  top_k: 5\n  best_of: 3\n")
    found = submission("submission=mine", "generation.top_k=7").generation
    assert (found.top_k, found.best_of) == (7, 3)


def test_a_group_on_the_command_line_replaces_the_whole_section(write):
    write(MINE, HEAD + "defaults:\n  - override /formatter: vicuna\nformatter:\n  bot_template: '{message}'\n")
    assert submission("submission=mine").formatter.bot_template == "{message}"
    assert submission("submission=mine", "formatter=chatml").formatter == submission("formatter=chatml").formatter


def test_the_users_folder_wins_and_can_extend_a_built_in_file(write):
    write("conf/cluster/local.yaml", "defaults: [_local]\ncluster:\n  idle_timeout: 7\n")
    assert (submission().cluster.idle_timeout, submission().cluster.request_timeout) == (7, 300)
    write("other/cluster/local.yaml", "defaults: [_local]\ncluster:\n  idle_timeout: 8\n")
    assert compose([], [Path("other")]).config.cluster.idle_timeout == 8


def test_a_file_that_extends_itself_is_told_what_to_extend(write):
    write("conf/cluster/local.yaml", "# @package _global_\ndefaults: [local]\n")
    assert "[_local]" in refusal()


def test_composing_leaves_no_litter():
    submission()
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (r"['\n', '\t', 'a\\nb']", ("\n", "\t", "a\\nb")),
        ('["\\n"]', ("\n",)),
        ("\n    - You:\n    - no\n    - 007", ("You:", "no", "007")),
        ("[You:, </s>]", ("You:", "</s>")),
        ("'####'", ("####",)),
    ],
)
def test_stop_words_mean_what_was_typed(write, text, words):
    write(MINE, f"{HEAD}generation:\n  stopping_words: {text}\n")
    assert submission("submission=mine").generation.stopping_words == words


def test_an_escape_on_the_command_line_is_the_character():
    assert submission(r'generation.stopping_words=["\n","You:"]').generation.stopping_words == ("\n", "You:")
    assert submission("formatter=vicuna", r"formatter.response_template=\n{bot_name}:").formatter.templates[
        "response_template"
    ] == ("\n{bot_name}:")


@pytest.mark.parametrize("commit", ["1234567", "0123456", "123e456"])
def test_a_commit_of_digits_stays_text(write, commit):
    write(MINE, f"{HEAD}  revision: {commit}\n")
    assert submission("submission=mine").model.revision == commit
    assert submission(f"model.revision={commit}").model.revision == commit


@pytest.mark.parametrize(
    "content",
    [
        HEAD.replace("\n", "\r\n").encode("utf-8-sig"),
        HEAD.encode("utf-16"),
        b"model:\n  repo: org/model",
        b"---\nmodel.repo: org/model\n...\n",
        b"model:\n  repo: https://huggingface.co/org/model/\ngeneration:\n",
        b"quantization: FP8\nmodel: {repo: ' org/model '}\n",
    ],
)
def test_files_as_people_save_them(write, content):
    write(MINE, content)
    assert submission("submission=mine") == submission("model.repo=org/model")


def test_letter_case_of_an_option_does_not_matter():
    assert submission("quantization=W4A16").quantization.mode == "w4a16"


def test_a_hub_url_can_carry_the_revision():
    model = submission("model.repo=https://huggingface.co/org/model/tree/v2").model
    assert (model.repo, model.revision) == ("org/model", "v2")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("generation.temprature=1", "Did you mean generation.temperature?"),
        ("temperature=1", "Did you mean generation.temperature?"),
        ("quantisation=fp8", "Did you mean quantization?"),
        ("quantization=fp9", "Did you mean fp8?"),
        ("submission=dmo", "Did you mean demo?"),
        ("generation.temperature=2.5", "Give 2 or less."),
        ("generation.temperature=nan", "generation.temperature cannot be"),
        ("generation.top_p=0", "Give a value above 0."),
        ("generation.best_of=65", "Give 64 or less."),
        ("generation.best_of=1.5", "Give a whole number"),
        ("generation.top_k=-2", "Give -1 or more."),
        ("generation.stopping_words=['']", "Give at least one character."),
        ("formatter.bot_template=x", "Set all five"),
        ("generation.top_k", "Write key=value"),
        ("generation.top_k=[1", "Cannot read the override"),
        ("ttl=7", "ttl cannot be 7"),
        ("hydra.run.dir=x", "Hydra's own settings"),
        ("display_name=${oc.env:HOME}", "never reads the environment"),
        ("storage.uri=s3://key:secret@bucket", "holds credentials"),
    ],
)
def test_a_bad_override_gets_its_cause_and_fix(override, message):
    assert message in refusal(override)
    assert "secret" not in refusal(override)


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("generation:\n  topk: 3\n", 5, "Did you mean generation.top_k?"),
        ("generation:\n  top_k: 3\n  top_k: 4\n", 6, "already set on line 5"),
        ("generation:\n\ttop_k: 3\n", 5, "Use spaces"),
        ("generation:\n  top_k:\xa03\n", 5, "no-break space"),
        ("generation:\n\xa0\xa0top_k: 3\n", 5, "no-break space"),
        ("formatter:\n  response_template: {bot_name}:\n", 5, "double quotes"),
        ("formatter:\n  bot_template: '{msg}'\n", 5, "has no placeholder {msg}"),
        ("display_name: ${oc.env:HF_TOKEN}\n", 4, "never reads the environment"),
        ("hydra:\n  callbacks: {}\n", 4, "could run code"),
        ("stress:\n  _target_: os.system\n", 5, "could run code"),
        ("display_name: !!python/object/apply:os.getcwd []\n", 4, "is not allowed"),
        ("defaults:\n  - override /quantisation: fp8\n", 5, "Did you mean quantization?"),
        ("defaults: [{override /stress: conversations}]\nstress:\n  turns: 0\n", 6, "stress.turns"),
        ("x: " + "[" * 30 + "]" * 30, 4, "too deeply nested"),
        (
            "a: &a [1,1,1,1,1,1,1,1,1]\n"
            + "".join(f"{c}: &{c} [{f'*{p},' * 9}]\n" for p, c in zip("abcdefg", "bcdefgh", strict=True)),
            4,
            "too large",
        ),
    ],
)
def test_a_bad_file_is_named_with_its_line(write, text, line, message):
    write(MINE, HEAD + text)
    assert f"mine.yaml:{line}: " in refusal("submission=mine")
    assert message in refusal("submission=mine")


def test_a_no_break_space_in_a_value_stays(write):
    write(MINE, HEAD + "display_name: Ada\xa0:\xa02\n")
    assert submission("submission=mine").display_name == "Ada\xa0:\xa02"


def test_an_empty_file_does_not_blame_a_built_in_one(write):
    write(MINE, "")
    assert refusal("submission=mine").startswith("No model is named.")


@pytest.mark.parametrize("words", ["[\u201cYou:\u201d, \u2018###\u2019]", "[\u201eYou:\u201c,\u201c###\u201d]"])
def test_curly_quotes_are_quotes_unless_they_are_quoted(words, write):
    write("conf/submission/curly.yaml", f"generation:\n  stopping_words: {words.replace('###', 'End')}")
    assert compose(["submission=curly", "model.repo=a/b"]).config.generation.stopping_words == ("You:", "End")
    assert compose([f"generation.stopping_words={words}"]).config.generation.stopping_words == ("You:", "###")
    kept = compose(["generation.stopping_words=['\u201cYou:\u201d']"]).config.generation.stopping_words
    assert kept == ("\u201cYou:\u201d",)


def test_a_quoted_number_is_refused_for_its_quotes(write):
    write("conf/submission/quoted.yaml", 'generation:\n  temperature: "0.7"')
    with pytest.raises(InputError, match=r"quoted\.yaml:2: generation\.temperature is the text '0\.7', since it is in"):
        compose(["submission=quoted", "model.repo=a/b"])
