"""Real clients against `serve`, with SmolLM2 behind an alias. Each has to get what transformers writes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import openai
import pytest

from tests.command import ROOT, read_until

pytestmark = pytest.mark.long
CLIENTS = ROOT / ".venv/clients/bin/python"
TOKEN = "a-chat-token-of-this-test"
QUESTION, MOST_TOKENS = "What is the capital of France?", 16


def by_transformers(folder, question):
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    asked = tokenizer.apply_chat_template(
        [{"role": "user", "content": question}], add_generation_prompt=True, return_tensors="pt"
    )
    model = AutoModelForCausalLM.from_pretrained(folder, dtype="float32")
    (tokens,) = model.generate(**asked, do_sample=False, max_new_tokens=MOST_TOKENS)
    return tokenizer.decode(tokens[asked["input_ids"].shape[1] :], skip_special_tokens=True)


@pytest.fixture
def url(modelyard, smollm, write):
    brief = ["reward=likelihood", "safety=none", "evaluation=none", "quantization=none", "stress.requests=1"]
    brief += ["generation.best_of=2", "generation.max_input_tokens=128", f"generation.max_output_tokens={MOST_TOKENS}"]
    members = [{"name": "smol", "model.repo": str(smollm)}]
    write(
        "conf/fleet/prod.yaml",
        json.dumps({"overrides": brief, "submissions": members, "aliases": {"chat": {"smol": 1}}}),
    )
    modelyard("fleet=prod")
    modelyard.environment["MODELYARD_CHAT_TOKEN"] = TOKEN
    serve = modelyard.start("serve", "--port=0", "--no-manager", "gateway.request_sampling=true")
    return re.search(r"http://[\d.:]+/v1", read_until(serve, "/v1"))[0]


def run(*command, **variables):
    environment = os.environ | {"NO_PROXY": "127.0.0.1"} | variables
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.mark.skipif(not CLIENTS.exists(), reason="`make test-long` installs LiteLLM and LangChain")
def test_each_client_gets_the_models_own_reply(url, smollm, write):
    expected = by_transformers(smollm, QUESTION)
    assert "Paris" in expected
    official = openai.OpenAI(base_url=url, api_key=TOKEN)

    def ask(question, **fields):
        return official.chat.completions.create(
            model="chat", messages=[{"role": "user", "content": question}], **fields
        )

    whole = ask(QUESTION, temperature=0)
    assert whole.choices[0].message.content == expected
    assert ask(QUESTION, temperature=0, stop=" Paris").choices[0].message.content == expected.split(" Paris")[0]
    stories = [[choice.message.content for choice in ask("Invent a story.", n=2, seed=s).choices] for s in (1, 1, 2)]
    assert stories[0] == stories[1] != stories[2]
    assert stories[0][0] != stories[0][1]

    script = Path(__file__).with_name("other_clients.py")
    printed = run(CLIENTS, script, url, "chat", TOKEN, QUESTION, LITELLM_LOCAL_MODEL_COST_MAP="True")
    others = json.loads(printed.splitlines()[-1])
    assert list(others["texts"].values()) == [expected] * 5
    assert (others["tokens"], others["not_applied"]) == ([whole.usage.total_tokens] * 2, "tools")
    assert others["unknown_model"][0] == "NotFoundError"
    assert "free text" in others["structured"][1]

    rows = [{"question": QUESTION, "answer": expected}, {"question": "Say hello.", "answer": expected}]
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(write("rows.jsonl", "\n".join(map(json.dumps, rows))))}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "question",
        "doc_to_target": "answer",
        "generation_kwargs": {"until": ["\n\n"], "do_sample": False},
        "metric_list": [{"metric": "exact_match"}],
    }
    write("tasks/capitals.yaml", json.dumps(task))
    harness = [sys.executable, "-m", "lm_eval", "--model=local-chat-completions", "--apply_chat_template"]
    harness += [f"--model_args=model=chat,base_url={url}/chat/completions", "--tasks=tasks/capitals.yaml"]
    run(*harness, "--output_path=scores", OPENAI_API_KEY=TOKEN, HF_HUB_OFFLINE="1", HF_DATASETS_CACHE="datasets")
    (scores,) = Path("scores").rglob("results*.json")
    assert json.loads(scores.read_text())["results"]["capitals"]["exact_match,none"] == 0.5
