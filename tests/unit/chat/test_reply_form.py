import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.chat.completions import Trimmer, completion_request, read_candidates
from runner.chat.reply_form import COMMON, Reasoning, ReplyForm
from runner.config.compose import compose
from tests.unit.chat.templates import CHANNELS, CHATML, TEMPLATES, formatter_for

ANALYSIS = "<|channel|>analysis<|message|>Hm.\nWell.<|end|><|start|>assistant"


@pytest.mark.parametrize(
    ("template", "written", "reply"),
    [
        ("plain", "<think>\nHm.\n</think>\n\nHello\nmore", "Hello"),
        ("plain", "<think>\nIt ran out", ""),
        ("plain", "Hello <thinking>Hm.\n</thinking>friend", "Hello friend"),
        ("plain", "Hm.</think>Hello", "Hello"),
        ("plain", "I <3 you, I think", "I <3 you, I think"),
        ("always thinking", "Hm.\nWell.\n</think>\n\nHello", "Hello"),
        ("always thinking", "It ran out", ""),
        ("with channels", f"{ANALYSIS}<|channel|>final<|message|>Hello<|return|>", "Hello"),
        ("with channels", "<|channel|>final<|message|>Hello<|end|><|start|>user", "Hello"),
        ("with channels", ANALYSIS, ""),
        ("with tags around the answer", "<answer>\nHello\n</answer>", "Hello"),
    ],
)
def test_only_the_answer_is_the_reply(template, written, reply, tmp_path):
    formatter = formatter_for(TEMPLATES[template], tmp_path)
    form = formatter.reply_form.after("assistant\n<think>\n" if template == "always thinking" else "assistant")
    assert form.read(written, ["\n"]).text == reply


@pytest.mark.parametrize(
    ("template", "stop_tokens", "stop_strings"),
    [
        (CHATML, ["<|im_end|>"], []),
        (CHANNELS, ["<|return|>"], []),
        (TEMPLATES["ending at the next turn"], ["<|start|>"], []),
        (TEMPLATES["in plain words"], [], ["\nUser:"]),
        (CHATML.replace("<|im_end|>", "<|not_a_token|>"), ["<|im_start|>"], ["<|not_a_token|>"]),
    ],
)
def test_the_engine_stops_where_the_template_ends_a_turn(template, stop_tokens, stop_strings, tmp_path):
    formatter = formatter_for(template, tmp_path)
    generation = compose(["model.repo=a/b", "generation=chaiverse", "generation.stopping_words=[]"]).config.generation
    sent = completion_request([0], generation, formatter.tokenizer.markers, False, formatter.reply_form)
    assert sent["stop_token_ids"] == [formatter.tokenizer.markers[token] for token in stop_tokens]
    assert sent["stop"] == stop_strings
    assert sent["skip_special_tokens"] == (template != CHANNELS)


def test_a_first_line_of_code_keeps_its_indent():
    read = [ReplyForm().read(written, words).text for written in (" Hi\n", "    x = 1\n") for words in ([], ["\n"])]
    assert read == ["Hi", "Hi", "    x = 1", "x = 1"]


def test_a_preset_ends_a_reply_at_its_own_marker(tmp_path):
    assert formatter_for(CHATML, tmp_path, "formatter=chatml").reply_form.turn_ends == ("<|im_end|>",)
    assert formatter_for(CHATML, tmp_path, "formatter=pygmalion").reply_form.turn_ends == ()


def test_likelihood_leaves_the_reasoning_out():
    logprobs = {"text_offset": [0, 7, 9, 17, 19], "token_logprobs": [-9.0, -9.0, -9.0, -1.0, -2.0]}
    (candidate,) = read_candidates({"choices": [{"text": "<think>Hm</think>Hi!", "logprobs": logprobs}]}, [])
    assert (candidate.text, candidate.mean_logprob) == ("Hi!", pytest.approx(-1.5))


WITH_CHANNELS = ReplyForm(
    (*COMMON, Reasoning("<|channel|>", "<|channel|>final<|message|>", "<|end|>")),
    turn_ends=("<|end|>",),
    opening="<answer>",
    special_tokens=frozenset({"<|channel|>", "<|message|>", "<|end|>", "<|start|>"}),
)
PARTS = ["<think>Hm\n</think>", "<think>", f"{ANALYSIS}<|channel|>final<|message|>", "<|end|>", "<|start|>", "<answer>"]


@given(
    parts=st.lists(st.sampled_from([*PARTS, "\n", " ", "Hi", "<", "You", ":"]), max_size=8),
    size=st.integers(1, 9),
    words=st.sampled_from([[], ["\n"], ["You:", "\n\n"]]),
)
def test_a_stream_gives_the_whole_replys_text(parts, size, words):
    written, trimmer = "".join(parts), Trimmer(words, WITH_CHANNELS)
    pieces = [trimmer.add(written[start : start + size]) for start in range(0, len(written), size)]
    streamed = "".join([*pieces, trimmer.add("", last=True)])
    assert streamed == WITH_CHANNELS.read(written, words).text
    assert "Hm" not in streamed


def test_reasoning_that_the_template_has_begun_in_words_is_left_out(tmp_path):
    formatter = formatter_for(CHATML + "{% if add_generation_prompt %}<think>\nOkay,{% endif %}", tmp_path)
    form = formatter.reply_form.after("assistant\n<think>\nOkay,")
    assert form.read(" they say hi.\n</think>\n\nHello", ["\n"]).text == "Hello"


@pytest.mark.parametrize(
    ("opener", "closer"), [("<thought>\n", "</thought>"), ("<start_working_out>", "<end_working_out>")]
)
def test_a_tag_that_the_template_leaves_open_is_reasoning(opener, closer, tmp_path):
    formatter = formatter_for(CHATML + f"{{% if add_generation_prompt %}}{opener}{{% endif %}}", tmp_path)
    assert formatter.reply_form.after(opener).read(f"Musing\n{closer}Hello", ["\n"]).text == "Hello"
