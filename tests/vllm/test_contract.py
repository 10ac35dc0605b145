"""What Modelyard relies on in an engine. Every test runs against vLLM and against ours, so that ours cannot drift."""

import json

import pytest
import torch
import transformers
from huggingface_hub import snapshot_download

from runner.chat.completions import completion_request, join, read_candidates
from runner.chat.rewards import read_scores
from runner.config.compose import compose
from testbed import tiny
from tests.vllm.engines import SHAPE, WINDOW, by_engine, by_transformers, post, running

PROMPT = list(range(300, 330))
GREEDY = {"prompt": PROMPT, "temperature": 0, "max_tokens": 12, "return_token_ids": True}
ROUNDING = 0.06
"""vLLM computes in bfloat16, and the reference in float32."""


def engines(group):
    """The tests of one engine stay on one worker, which starts it once."""
    return [pytest.param(name, marks=pytest.mark.xdist_group(f"{group}-{name}")) for name in ("vllm", "ours")]


@pytest.fixture(scope="module")
def chat_model(tmp_path_factory):
    return tiny.chat_model(tmp_path_factory.mktemp("chat"), **SHAPE)


@pytest.fixture(scope="module", params=engines("chat"))
def chat(request, chat_model, tmp_path_factory):
    with running(request.param, chat_model, tmp_path_factory.mktemp("home")) as client:
        yield client


def choices(client, body):
    return post(client, "/v1/completions", body)["choices"]


def test_a_submissions_request_gives_distinct_candidates_with_likelihoods(chat):
    generation = compose(["submission=kaniwara", "generation.max_output_tokens=8"]).config.generation
    answer = post(chat, "/v1/completions", completion_request(PROMPT, generation, {}, logprobs=True))
    candidates = read_candidates(answer, generation.stopping_words)
    assert sorted(choice["index"] for choice in answer["choices"]) == list(range(8))
    assert len({candidate.text for candidate in candidates}) > 4
    assert all(-10 < candidate.mean_logprob < 0 for candidate in candidates)


def test_a_reply_that_runs_out_says_so_and_is_counted(chat):
    answer = post(chat, "/v1/completions", GREEDY | {"ignore_eos": True})
    (choice,) = answer["choices"]
    assert (choice["finish_reason"], choice["text"]) == ("length", tiny.tokenizer().decode(choice["token_ids"]))
    assert (answer["usage"]["prompt_tokens"], answer["usage"]["completion_tokens"]) == (30, 12)


def test_it_tells_how_much_of_an_input_it_had_cached(chat):
    def cached(tokens):
        usage = post(chat, "/v1/completions", {"prompt": tokens, "max_tokens": 1})["usage"]
        return (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)

    first, second = cached(list(range(200, 400))), cached(list(range(200, 420)))
    assert (first, second >= 128) == (0, True)


def test_seeded_inputs_that_overfill_a_batch_are_all_answered(chat):
    """A batch has 2,048 tokens."""
    prompts = [list(range(first, first + 200)) for first in range(300, 340)]
    assert len(choices(chat, {"prompt": prompts, "max_tokens": 1, "temperature": 1, "seed": 1})) == 40


@pytest.mark.parametrize("is_included", [True, False])
def test_a_stop_string_ends_the_reply(chat, is_included):
    text = choices(chat, GREEDY)[0]["text"]
    stop = text[len(text) // 2 :][:3]
    (choice,) = choices(chat, GREEDY | {"stop": [stop], "include_stop_str_in_output": is_included})
    assert choice["text"] == text[: text.index(stop)] + (stop if is_included else "")
    assert (choice["finish_reason"], choice["stop_reason"]) == ("stop", stop)


def test_a_stop_token_ends_the_reply(chat):
    tokens = choices(chat, GREEDY)[0]["token_ids"]
    (choice,) = choices(chat, GREEDY | {"stop_token_ids": [tokens[4]], "include_stop_str_in_output": True})
    assert choice["token_ids"] == tokens[: tokens.index(tokens[4]) + 1]
    assert choice["text"] == tiny.tokenizer().decode(choice["token_ids"])
    assert (choice["finish_reason"], choice["stop_reason"]) == ("stop", tokens[4])


def test_a_seed_repeats_a_reply_and_another_changes_it(chat):
    first, again, other = (choices(chat, GREEDY | {"temperature": 1, "seed": seed})[0]["text"] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("narrowing", [{"top_k": 1}, {"top_p": 1e-6}, {"min_p": 1.0}], ids=str)
def test_sampling_that_leaves_one_token_takes_the_likeliest(chat, narrowing):
    (choice,) = choices(chat, GREEDY | {"temperature": 1.5, "logprobs": 1} | narrowing)
    likeliest = [max(top.values()) for top in choice["logprobs"]["top_logprobs"]]
    assert choice["logprobs"]["token_logprobs"] == pytest.approx(likeliest)


def test_a_replys_logprobs_are_the_models_own_before_temperature_and_penalties(chat, chat_model):
    """With top_k it draws no single byte, which would have no place in the text."""
    sampling = {"temperature": 0.5, "top_k": 40, "frequency_penalty": 1, "seed": 1, "logprobs": 0}
    (choice,) = choices(chat, GREEDY | sampling)
    expected = by_transformers(chat_model, PROMPT + choice["token_ids"])[len(PROMPT) - 1 :]
    assert choice["logprobs"]["token_logprobs"] == pytest.approx(expected.tolist(), abs=ROUNDING)
    starts = [len(tiny.tokenizer().decode(choice["token_ids"][:count])) for count in range(len(expected))]
    assert choice["logprobs"]["text_offset"] == starts


def test_a_prompts_logprobs_are_the_models_own(chat, chat_model):
    expected = by_transformers(chat_model, PROMPT)
    assert expected.std() > 5 * ROUNDING, "or any model would pass"
    assert by_engine(chat, PROMPT).tolist() == pytest.approx(expected.tolist(), abs=ROUNDING)


def test_a_stream_adds_up_to_the_whole_reply(chat):
    body = {"model": "served", **GREEDY, "stream": True, "stream_options": {"include_usage": True}}
    *lines, last = [
        line.removeprefix("data: ") for line in chat.post("/v1/completions", json=body).text.split("\n") if line
    ]
    events = list(map(json.loads, lines))
    pieces = [choice for event in events for choice in event["choices"]]
    assert "".join(piece["text"] for piece in pieces) == choices(chat, GREEDY)[0]["text"]
    assert (pieces[-1]["finish_reason"], events[-1]["usage"]["completion_tokens"], last) == ("length", 12, "[DONE]")


def streamed(client, body):
    lines = client.post("/v1/completions", json={"model": "served", **body, "stream": True}).text.split("\n")
    by_index = {}
    for piece in (piece for line in lines if line.startswith("data: {") for piece in json.loads(line[6:])["choices"]):
        join(by_index.setdefault(piece["index"], {}), piece)
    return [by_index[index] for index in sorted(by_index)]


def test_several_candidates_are_streamed_with_their_logprobs(chat):
    candidates = streamed(chat, GREEDY | {"temperature": 1, "top_k": 40, "n": 3, "logprobs": 0, "ignore_eos": True})
    assert len({each["text"] for each in candidates}) == 3
    for each in candidates:
        tokens = each["logprobs"]["tokens"]
        assert ("".join(tokens), each["finish_reason"]) == (each["text"], "length")
        assert each["logprobs"]["text_offset"] == [len("".join(tokens[:count])) for count in range(12)]


@pytest.mark.parametrize("ask", [choices, streamed])
def test_echo_scores_each_of_several_prompts(chat, chat_model, ask):
    prompts = [PROMPT, PROMPT[::-1][:9]]
    scored = ask(chat, {"prompt": prompts, "echo": True, "logprobs": 1, "max_tokens": 0})
    for prompt, choice in zip(prompts, scored, strict=True):
        first, *others = choice["logprobs"]["token_logprobs"]
        assert (first, choice["text"]) == (None, tiny.tokenizer().decode(prompt))
        assert others == pytest.approx(by_transformers(chat_model, prompt).tolist(), abs=ROUNDING)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"model": "another"}, 404),
        ({"prompt": [300] * (WINDOW + 1)}, 400),
        ({"prompt": [10**6]}, 400),
        ({"prompt": []}, 400),
        ({"top_p": 7, "temperature": 1}, 400),
        ({"n": 2}, 400),
    ],
    ids=["unknown model", "past the context", "unknown token", "no prompt", "bad value", "two greedy replies"],
)
def test_a_bad_request_is_refused_with_a_message_and_harms_nothing(chat, change, status):
    response = chat.post("/v1/completions", json={"model": "served", **GREEDY, **change})
    assert (response.status_code, bool(response.json()["error"]["message"])) == (status, True)
    assert chat.get("/health").status_code == 200
    assert [model["id"] for model in chat.get("/v1/models").json()["data"]] == ["served"]


def test_a_reply_that_has_no_room_never_passes_for_a_whole_one(chat):
    """The one known difference: vLLM cuts it short, and ours refuses it. A plan makes sure that there is room."""
    body = {"model": "served", **GREEDY, "prompt": [300] * (WINDOW - 3), "ignore_eos": True}
    response = chat.post("/v1/completions", json=body)
    assert response.status_code == 400 or response.json()["choices"][0]["finish_reason"] == "length"


@pytest.mark.parametrize("engine", ["vllm", "ours"])
def test_classify_gives_a_preference_models_raw_scores(engine, tmp_path):
    folder = tiny.reward_model(tmp_path / "reward", "qwen3", head_dim=64, **SHAPE)
    inputs = [PROMPT, PROMPT[::-1][:9], [*PROMPT[:5], 400]]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32)
    expected = [model(torch.tensor([tokens])).logits.item() for tokens in inputs]
    with running(engine, folder, tmp_path, "classify") as client:
        scores = read_scores(post(client, "/classify", {"input": inputs, "use_activation": False}))
        too_long = client.post("/classify", json={"model": "served", "input": [[300] * (WINDOW + 1)]})
    assert max(expected) - min(expected) > 5 * ROUNDING
    assert (scores, too_long.status_code) == (pytest.approx(expected, abs=ROUNDING), 400)


@pytest.mark.parametrize("engine", ["vllm", "ours"])
def test_score_gives_a_cross_encoders_raw_scores(engine, tmp_path):
    patterns = ["config.json", "model.safetensors", "tokenizer*.json", "special_tokens_map.json", "vocab.txt"]
    folder = snapshot_download("cross-encoder/ms-marco-MiniLM-L6-v2", allow_patterns=patterns)
    query, documents = "Where is the ferry going?", ["Bananas are yellow.", "The ferry is going to the mainland."]
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    expected = [model(**tokenizer(query, document, return_tensors="pt")).logits.item() for document in documents]
    with running(engine, folder, tmp_path, "classify") as client:
        answer = post(client, "/score", {"queries": query, "documents": documents, "use_activation": False})
    assert read_scores(answer) == pytest.approx(expected, abs=0.2)
