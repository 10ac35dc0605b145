import pytest
import torch
import transformers
from fastapi.testclient import TestClient

from runner.engine.adapters import LoadedAdapters
from runner.engine.classification import Classifier
from runner.engine.completion import Completer, penalise, sample
from runner.engine.lifetime import Activity
from runner.engine.loading import load
from runner.engine.protocol import CompletionRequest
from runner.engine.server import create_app
from testbed import tiny

PROMPT = list(range(300, 330))


def client(folder, classify=False):
    served = (Classifier if classify else Completer)(*load(folder, classify, False), 128)
    return TestClient(create_app(served, "m", Activity()))


def choices(engine, **request):
    response = engine.post("/v1/completions", json={"prompt": PROMPT, "return_token_ids": True, **request})
    assert response.status_code == 200, response.text
    return response.json()["choices"]


def reference(folder):
    return transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)


@pytest.fixture(scope="module")
def engine(tiny_model):
    return client(tiny_model)


@pytest.mark.long
def test_greedy_output_of_a_real_model_is_that_of_transformers(smollm):
    tokenizer = transformers.AutoTokenizer.from_pretrained(smollm)
    prompt = tokenizer.encode("<|im_start|>user\nName three rivers.<|im_end|>\n<|im_start|>assistant\n")
    expected = reference(smollm).generate(torch.tensor([prompt]), do_sample=False, max_new_tokens=20)
    expected = expected[0, len(prompt) :].tolist()
    (choice,) = choices(client(smollm), prompt=prompt, temperature=0, max_tokens=20)
    assert choice["token_ids"] == expected
    assert choice["text"] == tokenizer.decode(expected, skip_special_tokens=True)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {}),
        ("qwen2", {}),
        ("qwen3", {}),
        ("mistral", {"sliding_window": 8}),
        ("gemma2", {}),
        ("gpt2", {}),
    ],
)
def test_each_candidate_has_the_log_probabilities_that_transformers_gives_it(tmp_path, family, settings):
    """Candidates end at different steps here, so the batch shrinks on the way."""
    folder = tiny.chat_model(tmp_path, family, initializer_range=0.1, **settings)
    stops = list(range(300, 640, 8))
    found = choices(client(folder), n=6, seed=1, max_tokens=12, logprobs=0, stop_token_ids=stops)
    assert len({len(choice["token_ids"]) for choice in found}) > 1
    model = reference(folder)
    for choice in found:
        tokens = torch.tensor(choice["token_ids"])
        logits = model(torch.cat([torch.tensor(PROMPT), tokens])[None]).logits[0, len(PROMPT) - 1 : -1]
        expected = logits.log_softmax(-1).gather(1, tokens[:, None])[:, 0].tolist()
        assert choice["logprobs"]["token_logprobs"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("family", "settings", "keeps"),
    [("llama", {}, True), ("mistral", {"sliding_window": 100}, True), ("mistral", {"sliding_window": 8}, False)],
)
def test_a_prompt_goes_on_from_the_last_one_with_the_same_result(tmp_path, family, settings, keeps):
    folder = tiny.chat_model(tmp_path, family, initializer_range=0.1, **settings)
    engine, model = client(folder), reference(folder)
    for prompt, cached in [(PROMPT, 0), ([*PROMPT, 400, 401], 30), ([*PROMPT[:9], 5, 6], 9), (PROMPT[:9], 8), ([7], 0)]:
        asked = {"prompt": prompt, "n": 2, "max_tokens": 4, "logprobs": 0, "return_token_ids": True}
        answer = engine.post("/v1/completions", json=asked).json()
        assert answer["usage"]["prompt_tokens_details"]["cached_tokens"] == cached * keeps
        tokens = torch.tensor(answer["choices"][1]["token_ids"])
        logits = model(torch.cat([torch.tensor(prompt), tokens])[None]).logits[0, len(prompt) - 1 : -1]
        expected = logits.log_softmax(-1).gather(1, tokens[:, None])[:, 0].tolist()
        assert answer["choices"][1]["logprobs"]["token_logprobs"] == pytest.approx(expected, abs=1e-3)


def test_what_other_weights_have_read_is_not_used(tiny_model):
    model, tokenizer = load(tiny_model, False, False)
    adapters = LoadedAdapters(model, 8)
    layer = model.get_submodule(name := "model.layers.0.self_attn.v_proj")
    rows, columns = layer.weight.shape
    adapters.by_name["tuned"] = {name: (torch.ones(1, columns), torch.ones(rows, 1))}
    engine = TestClient(create_app(Completer(model, tokenizer, 128), "m", Activity(), adapters))
    answers = [
        engine.post("/v1/completions", json={"model": name, "prompt": PROMPT, "max_tokens": 1}).json()
        for name in ("m", "m", "tuned", "tuned", "m")
    ]
    assert [answer["usage"]["prompt_tokens_details"]["cached_tokens"] for answer in answers] == [0, 29, 0, 29, 0]


def test_a_seed_repeats_and_candidates_differ(engine):
    first = choices(engine, n=4, seed=7)
    assert first == choices(engine, n=4, seed=7) != choices(engine, n=4, seed=8)
    assert len({choice["text"] for choice in first}) == 4


def test_a_stop_string_ends_the_reply_even_across_tokens(engine):
    (whole,) = choices(engine, temperature=0, logprobs=0)
    edge = whole["logprobs"]["text_offset"][3]
    stop = whole["text"][edge - 1 : edge + 2]
    (cut,) = choices(engine, temperature=0, stop=stop)
    assert (cut["text"], cut["stop_reason"]) == (whole["text"].partition(stop)[0], stop)
    assert (whole["finish_reason"], cut["finish_reason"]) == ("length", "stop")


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({}, 4),
        ({"top_k": 2}, 2),
        ({"top_p": 0.85}, 3),
        ({"top_p": 0.1}, 1),
        ({"min_p": 0.5}, 2),
        ({"temperature": 0}, 1),
    ],
)
def test_each_filter_keeps_the_right_tokens_at_their_own_odds(settings, kept):
    chances = torch.tensor([0.5, 0.3, 0.15, 0.05])
    request = CompletionRequest(prompt=[0], **settings)
    drawn = sample(chances.log().expand(20_000, 4), request, torch.Generator().manual_seed(0))
    expected = chances[:kept] / chances[:kept].sum()
    assert (drawn.bincount() / 20_000).tolist() == pytest.approx(expected.tolist(), abs=0.01)


def test_penalties_follow_vllms_formula():
    request = CompletionRequest(prompt=[0], presence_penalty=0.5, frequency_penalty=0.25, repetition_penalty=2)
    logits = penalise(torch.full((1, 4), 4.0), torch.tensor([0]), torch.tensor([[1, 2, 2]]), request)
    assert logits.tolist() == [[2.0, 1.25, 1.0, 4.0]]


@pytest.mark.parametrize(
    ("request_", "status", "message"),
    [
        ({"prompt": [10**6]}, 400, "out of the vocabulary"),
        ({"max_tokens": 100}, 400, "room for 1 to 28"),
        ({"best_of": 2}, 400, "best_of"),
        ({"n": 2, "temperature": 0}, 400, "n must be 1"),
        ({"model": "other"}, 404, "does not exist"),
    ],
)
def test_a_bad_request_is_refused(engine, request_, status, message):
    response = engine.post("/v1/completions", json={"prompt": PROMPT, **request_})
    assert response.status_code == status
    assert message in response.json()["error"]["message"]


def test_classify_gives_the_models_own_scores(tiny_reward):
    inputs = [PROMPT, PROMPT[:7]]
    answer = client(tiny_reward, True).post("/classify", json={"input": inputs, "use_activation": False})
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_reward, dtype=torch.float32)
    expected = [model(torch.tensor([tokens])).logits.item() for tokens in inputs]
    assert [row["probs"][0] for row in answer.json()["data"]] == pytest.approx(expected, abs=1e-5)
