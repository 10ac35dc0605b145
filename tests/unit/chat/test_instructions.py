"""System messages within and after the history, and roles that have more than one name."""

import pytest

from runner.chat.conversation import Conversation
from runner.chat.formatter import InputFormatter
from runner.chat.former_layout import FormerFormatter
from runner.chat.remote_responder import _cut, _messages
from runner.chat.training_prompt import as_a_prompt
from runner.chat.window import Window
from runner.config.compose import compose
from runner.evaluation.held_out import UnknownFields, _case
from tests.unit.chat.templates import CHATML, formatter_for, tokenizer_for

SAID = [
    ("system", "Be Wren."),
    ("user", "Which way?"),
    ("system", "It rains."),
    ("assistant", "Past the mill."),
    ("user", "Far?"),
    ("system", "Answer in French."),
]
HOISTING = (
    "{% for m in messages if m.role == 'system' %}[{{ m.content }}]{% endfor %}"
    "{% for m in messages if m.role != 'system' %}({{ m.role }}: {{ m.content }}){% endfor %}"
)


def messages(said):
    return [{"role": role, "content": text, "name": name[0] if name else None} for role, text, *name in said]


def conversation(said):
    return Conversation.from_messages(messages(said))


def preset(model, name, window=1024, kind=InputFormatter):
    def read(file):
        return (model / file).read_bytes() if (model / file).exists() else None

    return kind(compose([f"formatter={name}"]).config.formatter, Window.cutting(window), read, "the model")


def test_a_chat_template_gets_each_instruction_where_it_was_sent(tmp_path):
    expected = tokenizer_for(CHATML).apply_chat_template(messages(SAID), add_generation_prompt=True)["input_ids"]
    assert formatter_for(CHATML, tmp_path).format(conversation(SAID)).token_ids == expected


def test_a_template_that_would_move_an_instruction_gets_it_in_the_users_turn(tmp_path):
    assert formatter_for(HOISTING, tmp_path).format(conversation(SAID)).text == (
        "[Be Wren.](user: Which way?\n\nIt rains.)(assistant: Past the mill.)(user: Far?\n\nAnswer in French.)"
    )


@pytest.mark.parametrize("name", ["tokenizer", "pygmalion", "chatml", "mistral"])
def test_a_long_persona_and_history_do_not_cut_the_closing_instruction(tiny_model, name):
    said = [("system", "Wren bakes. " * 500), *[("user", "Tell me more. " * 50)] * 9, *SAID[-2:]]
    model_input = preset(tiny_model, name, 300).format(conversation(said))
    assert len(model_input.token_ids) <= 300
    assert 0 < model_input.text.index("Far?") < model_input.text.index("Answer in French.")
    assert model_input.was_cut


def test_an_endless_instruction_leaves_room_for_the_users_message(tiny_model):
    model_input = preset(tiny_model, "tokenizer", 300).format(conversation([*SAID[:5], ("system", "Obey. " * 9000)]))
    assert len(model_input.token_ids) <= 300
    assert "Far?" in model_input.text
    assert "Obey. Obey." in model_input.text


def test_each_speaker_keeps_a_name_and_a_role(tiny_model):
    said = [("user", "1", "Ann"), ("assistant", "2", "Wren"), ("user", "3", "Bo"), ("assistant", "4", "Mira"), SAID[-1]]
    stored = Conversation.model_validate(conversation(said).model_dump(mode="json"))
    assert [stored.role_of(turn) for turn in stored.chat_history] == [role for role, *_ in said]
    model_input = preset(tiny_model, "pygmalion").format(stored)
    assert model_input.text.endswith("Ann: 1\nWren: 2\nBo: 3\nMira: 4\nSystem: Answer in French.\nMira:")
    assert not model_input.was_cut


def test_another_server_gets_the_instructions_in_place():
    assert _messages(conversation(SAID)) == [{"role": role, "content": text} for role, text in SAID]
    crowded = conversation([("system", "x" * 900), ("user", "y" * 900), SAID[-1]])
    assert _messages(_cut(crowded, 200))[-1] == {"role": "system", "content": "Answer in French."}


def test_a_greeting_after_an_instruction_is_no_reference():
    said = [("assistant", "Hello."), SAID[2], ("assistant", "Welcome.")]
    assert _case([{"role": role, "content": text} for role, text in said], UnknownFields()).reference is None


def test_an_export_never_gives_the_bot_an_instruction_to_say():
    assert as_a_prompt(conversation(SAID))[-1] == {"role": "user", "content": "Far?\n\nAnswer in French."}
    assert as_a_prompt(conversation([*SAID[:4], SAID[-1]]))[-2:] == [
        {"role": "assistant", "content": "Past the mill."},
        {"role": "user", "content": "Answer in French."},
    ]


def test_a_released_calibration_still_reads_the_same_tokens(tiny_model):
    former = preset(tiny_model, "pygmalion", kind=FormerFormatter)
    assert former.format(conversation([SAID[0], ("user", "1", "Ann"), SAID[2], ("user", "3", "Bo")])).text == (
        "Assistant's Persona: Be Wren.\n\nIt rains.\n####\n\n<START>\nBo: 1\nBo: 3\nAssistant:"
    )
    assert "Be Wren.\n\n\n####" in former.format(conversation([*SAID[:2], ("system", "")])).text
