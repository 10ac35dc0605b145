import json

import pytest

from runner.chat.conversation import Conversation, Turn
from runner.chat.conversation_file import read_conversations
from runner.errors import InputError

SAID = [("system", "Kind."), ("user", "Which way?"), ("assistant", "Past the mill."), ("user", "Far?")]
MESSAGES = [{"role": role, "content": text} for role, text in SAID]
SHAREGPT = [{"from": {"user": "human", "assistant": "gpt"}.get(role, role), "value": text} for role, text in SAID]
EXPECTED = Conversation(
    memory="Kind.",
    bot_name="Assistant",
    chat_history=[Turn(sender="You" if role == "user" else "Assistant", message=text) for role, text in SAID[1:]],
)
FORMS = {
    "a chat request": EXPECTED.model_dump(mode="json"),
    "an OpenAI request": {"model": "any", "messages": MESSAGES, "temperature": 0},
    "bare messages": MESSAGES,
    "ShareGPT": {"id": "a1", "conversations": SHAREGPT},
    "ShareGPT with a system column": {"system": "Kind.", "conversations": SHAREGPT[1:]},
    "ShareGPT with OpenAI's keys": {"conversations": MESSAGES},
    "a prompt and its completion": {"prompt": MESSAGES[:2], "completion": MESSAGES[2:]},
    "an answer that repeats its prompt": {"prompt": MESSAGES[:2], "chosen": MESSAGES},
    "messages beside a memory": {"memory": "Kind.", "messages": MESSAGES[1:]},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_the_same_conversation_in_a_body_and_in_a_file(form, tmp_path):
    given, path = FORMS[form], tmp_path / "conversations.json"
    assert Conversation.model_validate(given) == EXPECTED
    for text, count in (
        (json.dumps(given, indent=2), 1),
        (json.dumps([given] * 2), 2),
        (f"{json.dumps(given)}\n" * 2, 2),
    ):
        path.write_text(text)
        assert read_conversations(path) == [EXPECTED] * count


def test_names_beside_the_messages_are_the_speakers():
    conversation = Conversation.model_validate({"messages": MESSAGES, "bot_name": "Wren", "user_name": "Ann"})
    assert [turn.sender for turn in conversation.chat_history] == ["Ann", "Wren", "Ann"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"conversations": [{"from": "narrator", "value": "{}"}]}, "0.role: Input should be 'system'"),
        ({"conversations": "hello"}, "conversations must be a list of turns"),
        ({"messages": None}, "messages must be a list of turns"),
        ({"text": "Hi. Hello."}, "no conversation is in the fields text"),
        ({"prompt": "Hi", "output": "Hello", "answer": "Go"}, "both output and answer could be the answer"),
        ({"messages": MESSAGES[:3], "answer": "Go"}, "both the last turn and the field beside it could be"),
    ],
)
def test_what_is_no_conversation_is_refused_with_its_line(tmp_path, row, cause):
    (tmp_path / "c.jsonl").write_text(f"{json.dumps(FORMS['ShareGPT'])}\n{json.dumps(row)}\n")
    with pytest.raises(InputError, match=f"c.jsonl:2: {cause}"):
        read_conversations(tmp_path / "c.jsonl")


def test_a_logs_other_keys_are_refused_only_when_asked(tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(FORMS["a chat request"] | {"model_output": "No."}))
    assert read_conversations(tmp_path / "c.json") == [EXPECTED]
    with pytest.raises(InputError, match="model_output"):
        read_conversations(tmp_path / "c.json", strict=True)


def test_a_request_with_two_histories_is_refused():
    with pytest.raises(ValueError, match="messages"):
        Conversation.model_validate(FORMS["a chat request"] | {"messages": []})


def test_a_logs_keys_may_be_named_like_a_turns(tmp_path):
    rows = [FORMS["a chat request"] | {"from": "ios"}, {"messages": MESSAGES, "system": True, "role": "tester"}]
    (tmp_path / "c.json").write_text(json.dumps(rows))
    assert read_conversations(tmp_path / "c.json") == [EXPECTED] * 2


@pytest.mark.parametrize("prompt", ["Which way?", MESSAGES[1:2]])
@pytest.mark.parametrize("answer", ["Past the mill.", MESSAGES[2:3]])
def test_a_prompt_and_its_answer_may_each_be_text(prompt, answer):
    assert (
        Conversation.model_validate({"prompt": prompt, "completion": answer}).chat_history == EXPECTED.chat_history[:2]
    )
