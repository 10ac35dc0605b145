"""Models that are scripted to reason before they answer, served by the real engine."""

import openai
import pytest

from runner.config.compose import compose
from runner.dashboard.server import running_gateway
from runner.registry.registry import Registry
from runner.serving.access import Tokens
from testbed import scripted
from tests.unit.chat.templates import CHANNELS, SWITCHED, tokenizer_for

pytestmark = pytest.mark.long
ASKED = [{"role": "user", "content": "Hi"}]
THINKING = [None, "<think>", "\nMusing", "</think>", "\n\n", "hello", " friend", "<|im_end|>", "More"]
IN_CHANNELS = [None, "<|channel|>analysis", "Musing\n", "<|end|>", "<|channel|>", "final", "<|message|>", "hello"]
MODELS = {
    "thinking off": (SWITCHED, THINKING, []),
    "thinking on": (SWITCHED, THINKING, ["formatter.template_options.enable_thinking=true"]),
    "channels": (CHANNELS, [*IN_CHANNELS, " friend", "<|return|>", "More"], []),
}


@pytest.mark.parametrize(
    "kind", ["thinking off", *(pytest.param(kind, marks=pytest.mark.exhaustive) for kind in list(MODELS)[1:])]
)
def test_the_reply_is_the_answer_alone(modelyard, tmp_path, kind):
    template, chain, overrides = MODELS[kind]
    tokenizer = tokenizer_for(template, [word for word in chain if word and not word.endswith("|>")])
    folder = scripted.save(tmp_path / "model", tokenizer, [chain])
    settings = [f"model.repo={folder}", "quantization=none", "reward=likelihood", "safety=none", "stress.requests=2"]
    record = modelyard.record(*settings, "generation.best_of=1", *overrides)
    assert modelyard("chat", record["submission_id"], "Hi").stdout.strip() == "hello friend"
    with running_gateway(Registry.open(), compose([]).config, Tokens({})) as url:
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)
        chunks = client.chat.completions.create(model=record["submission_id"], messages=ASKED, stream=True)
        assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "hello friend"
