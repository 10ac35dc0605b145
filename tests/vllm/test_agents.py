"""Real clients use a tool and ask for JSON through the gateway, in front of vLLM and of our engine."""

import json
import os
import subprocess
from pathlib import Path
from typing import Literal

import openai
import pydantic
import pytest

from runner.agent.key_check import KEY_FILE, KEY_HEADER
from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from testbed import scripted
from testbed.entered import enter
from tests.command import ROOT
from tests.unit.chat.templates import WITH_TOOLS, tokenizer_for
from tests.vllm.engines import SHAPE, running

CLIENTS = ROOT / ".venv/clients/bin/python"
ASKED = [{"role": "user", "content": "Is it wet in Oslo?"}]
CALL = '\n{"name": "weather", "arguments": {"city": "Oslo"}}\n'
# A scripted model sees only its last token, so the template ends on another one after a result.
TEMPLATE = WITH_TOOLS + "{% if add_generation_prompt and messages[-1].role == 'tool' %}<|answer|>{% endif %}"


class Place(pydantic.BaseModel):
    city: Literal["Oslo", "Rome"]


class Trip(pydantic.BaseModel):
    to: Place
    is_wet: bool


@pytest.fixture
def model(tmp_path):
    chains = [[None, "<tool_call>", CALL, "</tool_call>", "</s>"], ["<|answer|>", "It rains.", "</s>"]]
    tokenizer = tokenizer_for(TEMPLATE, ["<tool_call>", CALL, "</tool_call>", "<|answer|>", "It rains."])
    return scripted.save(tmp_path / "model", tokenizer, chains, **SHAPE)


@pytest.mark.parametrize("engine", ["vllm", "ours"])
def test_each_client_completes_a_round_trip_and_a_structured_output(engine, model, tmp_path, monkeypatch):
    with running(engine, model, tmp_path, window=2048) as served:
        (tmp_path / "key").write_text(served.headers[KEY_HEADER])
        monkeypatch.setenv(KEY_FILE, str(tmp_path / "key"))
        address, patient = str(served.base_url), "cluster.request_timeout=300"
        name = enter(Registry.open(), "a", model, address, patient, service="served", has_a_key=True)
        with running_gateway(Registry.open(), compose([]).config) as url:
            check_the_openai_client(openai.OpenAI(base_url=f"{url}/v1", api_key="any", max_retries=0), name)
            command = [CLIENTS, Path(__file__).with_name("langchain_agent.py"), f"{url}/v1", name]
            done = subprocess.run(command, env=os.environ | {"NO_PROXY": "127.0.0.1"}, capture_output=True, timeout=600)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    seen = json.loads(done.stdout)
    assert (seen["results"], seen["reply"], len(seen["cities"])) == (["rain in Oslo"], "It rains.", 2)


def check_the_openai_client(client, name):
    chat = client.chat.completions
    usual = {"model": name, "temperature": 0, "max_tokens": 200}
    tools = [openai.pydantic_function_tool(Place, name="weather"), openai.pydantic_function_tool(Trip, name="book")]
    calling = chat.create(messages=ASKED, tools=tools, **usual).choices[0].message
    (call,) = calling.tool_calls
    assert (call.function.name, json.loads(call.function.arguments)) == ("weather", {"city": "Oslo"})
    messages = [*ASKED, calling, {"role": "tool", "tool_call_id": call.id, "content": "rain"}]
    assert chat.create(messages=messages, tools=tools, **usual).choices[0].message.content == "It rains."

    assert isinstance(chat.parse(messages=ASKED, response_format=Trip, **usual).choices[0].message.parsed, Trip)
    for choice, kinds in (("required", (Place, Trip)), ({"type": "function", "function": {"name": "book"}}, Trip)):
        (forced,) = (
            chat.parse(messages=messages, tools=tools, tool_choice=choice, **usual).choices[0].message.tool_calls
        )
        assert isinstance(forced.function.parsed_arguments, kinds)
