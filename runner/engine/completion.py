"""Answers a completion request."""

import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import torch
from llguidance import LLMatcher, LLTokenizer
from tokenizers.decoders import DecodeStream

from runner.engine.batch import Batch, PromptCache
from runner.engine.protocol import CompletionRequest
from runner.errors import InputError, first_line

GREEDY_BELOW = 1e-5
# With free white space, a small model writes line breaks until it runs out.
_OPTIONS: Any = {"whitespace_pattern": r" |\n[ \t]{0,40}", "coerce_one_of": True}
_VALUES = {"const", "enum", "default", "examples"}
_COMBINING = {"allOf", "anyOf", "oneOf", "$ref"}
_CONTEXT_TOKENS = 4  # decoded along with the reply, or its leading space would be lost
OnChoice = Callable[[dict[str, Any]], object]


def penalise(
    logits: torch.Tensor, prompt: torch.Tensor, replies: torch.Tensor, request: CompletionRequest
) -> torch.Tensor:
    """Presence and frequency count the reply's tokens only; repetition also counts the prompt's."""
    if (request.presence_penalty, request.frequency_penalty, request.repetition_penalty) == (0, 0, 1):
        return logits
    counts = torch.zeros_like(logits).scatter_add_(1, replies, torch.ones_like(replies, dtype=logits.dtype))
    seen = (counts > 0).index_fill(1, prompt, True)
    factor = torch.where(seen, request.repetition_penalty, 1.0)
    logits = torch.where(logits > 0, logits / factor, logits * factor)
    return logits - request.frequency_penalty * counts - request.presence_penalty * (counts > 0)


def sample(logits: torch.Tensor, request: CompletionRequest, generator: torch.Generator) -> torch.Tensor:
    """Picks a token for each row."""
    if request.temperature < GREEDY_BELOW:
        return logits.argmax(dim=-1)
    if request.top_k <= 0 and request.top_p == 1 and request.min_p == 0:  # so the vocabulary need not be sorted
        reach = (logits / request.temperature).softmax(dim=-1).double().cumsum(dim=-1)
        drawn = torch.rand(len(logits), 1, generator=generator, dtype=torch.double) * reach[:, -1:]
        return torch.searchsorted(reach, drawn, right=True)[:, 0]
    vocabulary = logits.shape[-1]
    best, tokens = logits.topk(min(request.top_k, vocabulary) if request.top_k > 0 else vocabulary)
    chances = (best / request.temperature).softmax(dim=-1)
    chances = chances * (chances >= request.min_p * chances[:, :1])
    if request.top_p < 1:
        before = chances.cumsum(dim=-1) - chances
        chances = chances * (before < request.top_p * chances.sum(dim=-1, keepdim=True))
    return tokens.gather(1, torch.multinomial(chances, 1, generator=generator))[:, 0]


class Grammar:
    def __init__(self, matcher: LLMatcher) -> None:
        self._matcher = matcher

    def mask(self, logits: torch.Tensor) -> torch.Tensor:
        allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
        if self._matcher.is_error():
            raise InputError(f"The schema cannot be followed: {first_line(ValueError(self._matcher.get_error()))}.", "")
        return logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)

    def take(self, token: int) -> None:
        self._matcher.consume_token(token)


class Grammars:
    def __init__(self, tokenizer: Any, vocabulary: int, ends: Collection[int]) -> None:
        self._tokenizer, self._vocabulary, self._ends = tokenizer, vocabulary, sorted(ends)

    def for_schema(self, schema: dict[str, Any]) -> Grammar:
        return Grammar(
            LLMatcher(
                self._tokens, LLMatcher.grammar_from_json_schema(_closed(schema), overrides=_OPTIONS), log_level=0
            )
        )

    @cached_property
    def _tokens(self) -> LLTokenizer:
        from llguidance.hf import from_tokenizer

        return from_tokenizer(self._tokenizer, max(self._vocabulary, len(self._tokenizer)), self._ends)


def _closed(schema: Any) -> Any:
    """As under vLLM, an object gets no keys but those that its schema lists, unless that allows more."""
    if isinstance(schema, list):
        return list(map(_closed, schema))
    if not isinstance(schema, dict) or "allOf" in schema:
        return schema
    listed = schema.get("properties") if schema.get("type") == "object" else None
    if listed is not None and not _COMBINING.isdisjoint(schema):
        return schema
    is_whole = isinstance(listed, dict) and listed and listed.keys() >= set(schema.get("required", ()))
    return ({"additionalProperties": False} if is_whole else {}) | {
        key: value if key in _VALUES else _closed(value) for key, value in schema.items()
    }


@dataclass
class _Candidate:
    index: int
    grammar: Grammar | None = None
    tokens: list[int] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    logprobs: list[float | None] = field(default_factory=list)
    alternatives: list[dict[str, float] | None] = field(default_factory=list)
    """With `echo`, these three lists begin with the prompt's tokens."""
    echoed: str = ""
    text: str = ""
    finish_reason: str | None = None
    stop_reason: int | str | None = None
    sent: tuple[int, int, int] = (0, 0, 0)
    """A stream has had so many characters, pieces and tokens."""

    def take_what_is_new(self, request: CompletionRequest) -> dict[str, Any]:
        """Returns a choice, with what was added since the last one, short of what a stop string could take back."""
        text, (characters, pieces, tokens) = self.text, self.sent
        if not self.finish_reason:
            text = text.rstrip("\ufffd")
            held = 0 if request.include_stop_str_in_output else max(map(len, request.stops), default=0)
            text = text[: max(0, len(text) - held)]
        text = self.echoed + text
        self.sent = max(characters, len(text)), len(self.pieces), len(self.tokens)
        logprobs = None
        if request.logprobs is not None:
            logprobs = {
                "tokens": self.pieces[pieces:],
                "token_logprobs": self.logprobs[pieces:],
                "top_logprobs": self.alternatives[pieces:],
                "text_offset": [0, *accumulate(map(len, self.pieces))][pieces:-1],
            }
        return {
            "index": self.index,
            "text": text[characters:],
            "finish_reason": self.finish_reason,
            "stop_reason": self.stop_reason,
            "logprobs": logprobs,
            "token_ids": self.tokens[tokens:] if request.return_token_ids else None,
        }


class Completer:
    def __init__(self, model: Any, tokenizer: Any, max_model_len: int) -> None:
        self._model, self._tokenizer, self._max_model_len = model, tokenizer, max_model_len
        declared = model.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])} - {None}
        self._grammars = Grammars(tokenizer, model.get_input_embeddings().num_embeddings, self._ends)
        self._last_prompt: PromptCache | None = None

    def forget_the_last_prompt(self) -> None:
        self._last_prompt = None

    @torch.inference_mode()
    def complete(
        self, request: CompletionRequest, cancelled: threading.Event, on_choice: OnChoice | None = None
    ) -> dict[str, Any]:
        """`on_choice` gets each candidate's pieces as they come. The answer then has the usage, and no choices."""
        prompts, choices, generated, cached = [self._checked(prompt, request) for prompt in request.prompts], [], 0, 0
        for number, (given, prompt) in enumerate(zip(request.prompts, prompts, strict=True)):
            limit = self._max_model_len - len(prompt) if request.max_tokens is None else request.max_tokens
            schema = request.response_format.json_schema.its_schema if request.response_format else None
            candidates = [
                _Candidate(number * request.n + index, None if schema is None else self._grammars.for_schema(schema))
                for index in range(request.n)
            ]
            scores_the_prompt = request.prompt_logprobs is not None or (request.echo and request.logprobs is not None)
            earlier, self._last_prompt = self._last_prompt, None  # a failure may leave it half written
            batch = Batch(self._model, prompt, len(prompt) + limit, scores_the_prompt, earlier)
            self._last_prompt, cached = batch.read, cached + batch.cached
            if request.echo:
                self._echo(candidates, given, prompt, batch, request)
            for _ in self._steps(candidates, batch, prompt, limit, request, cancelled):
                for candidate in candidates:
                    if on_choice and (len(candidate.pieces) > candidate.sent[1] or not limit):
                        on_choice(candidate.take_what_is_new(request))
            likeliest = request.prompt_logprobs
            scored = None if likeliest is None else _prompt_logprobs(batch.prompt_logits, prompt, likeliest)
            if not on_choice:
                choices += [each.take_what_is_new(request) | {"prompt_logprobs": scored} for each in candidates]
            generated += sum(len(candidate.tokens) for candidate in candidates)
        read = sum(map(len, prompts))
        usage = {"prompt_tokens": read, "completion_tokens": generated, "total_tokens": read + generated}
        return {
            "id": f"cmpl-{uuid.uuid4().hex}",
            "object": "text_completion",
            "created": int(time.time()),
            "choices": choices,
            "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
        }

    def _checked(self, prompt: str | list[int], request: CompletionRequest) -> list[int]:
        if isinstance(prompt, str):
            prompt = list(self._tokenizer.encode(prompt, add_special_tokens=request.add_special_tokens))
        check_tokens(self._model, prompt, self._max_model_len - (request.max_tokens or 1))
        if request.max_tokens == 0 and not request.echo:
            raise InputError("max_tokens can be 0 only with echo.", "Raise it.")
        if request.n > 1 and request.temperature < GREEDY_BELOW:
            raise InputError("n must be 1 when the temperature is 0.", "Raise the temperature.")
        return prompt

    def _steps(
        self,
        running: list[_Candidate],
        batch: Batch,
        prompt: list[int],
        limit: int,
        request: CompletionRequest,
        cancelled: threading.Event,
    ) -> Iterator[None]:
        """Yields each time that the unfinished candidates have another token."""
        if not limit:
            for candidate in running:
                candidate.finish_reason = "length"
            yield
            return
        generator = torch.Generator()
        generator.manual_seed(generator.seed() if request.seed is None else request.seed)
        rows = [0] * request.n
        logits = batch.logits[rows]
        while not cancelled.is_set():
            replies = torch.tensor([candidate.tokens for candidate in running], dtype=torch.long)
            allowed = penalise(logits, torch.tensor(prompt), replies, request)
            if request.response_format:
                allowed = torch.stack(
                    [each.grammar.mask(row) for each, row in zip(running, allowed, strict=True) if each.grammar]
                )
            tokens = sample(allowed, request, generator)
            for candidate, token, scores in zip(running, tokens.tolist(), logits, strict=True):
                self._extend(candidate, token, prompt, limit, request)
                if candidate.grammar and not candidate.finish_reason:
                    candidate.grammar.take(token)
                if request.logprobs is not None:
                    self._record_logprobs(candidate, token, candidate.pieces[-1], scores, request.logprobs)
            yield
            unfinished = [row for row, candidate in enumerate(running) if not candidate.finish_reason]
            if not unfinished:
                break
            batch.step([rows[row] for row in unfinished], tokens[unfinished])
            running = [running[row] for row in unfinished]
            rows = list(range(len(unfinished)))
            logits = batch.logits

    def _echo(
        self,
        candidates: list[_Candidate],
        given: str | list[int],
        prompt: list[int],
        batch: Batch,
        request: CompletionRequest,
    ) -> None:
        stream, first = DecodeStream(skip_special_tokens=False), candidates[0]
        first.pieces = [stream.step(self._tokenizer.backend_tokenizer, token) or "" for token in prompt]
        if request.logprobs is not None:
            first.logprobs, first.alternatives = [None], [None]  # nothing comes before the first token
            for token, piece, scores in zip(prompt[1:], first.pieces[1:], batch.prompt_logits, strict=False):
                self._record_logprobs(first, token, piece, scores, request.logprobs)
        for candidate in candidates:
            candidate.echoed = given if isinstance(given, str) else "".join(first.pieces)
            candidate.pieces, candidate.logprobs = list(first.pieces), list(first.logprobs)
            candidate.alternatives = list(first.alternatives)

    def _extend(
        self, candidate: _Candidate, token: int, prompt: list[int], limit: int, request: CompletionRequest
    ) -> None:
        candidate.tokens.append(token)
        if token in self._ends and not request.ignore_eos:
            candidate.finish_reason = "stop"
        elif token in (request.stop_token_ids or ()):
            candidate.finish_reason, candidate.stop_reason = "stop", token
        before = candidate.text
        if not candidate.finish_reason or request.include_stop_str_in_output:
            context, skip = prompt[-_CONTEXT_TOKENS:], request.skip_special_tokens
            start = len(self._decode(context, skip))
            candidate.text = self._decode(context + candidate.tokens, skip)[start:]
        whole = len(candidate.text.rstrip("\ufffd"))  # a character may take several tokens
        candidate.pieces.append(candidate.text[len(before.rstrip("\ufffd")) : whole])
        stop_matches = [(at + len(stop), at, stop) for stop in request.stops if (at := candidate.text.find(stop)) >= 0]
        if stop_matches:
            end, start, candidate.stop_reason = min(stop_matches, key=lambda match: match[0])
            candidate.text = candidate.text[: end if request.include_stop_str_in_output else start]
            candidate.finish_reason = "stop"
        elif not candidate.finish_reason and len(candidate.tokens) == limit:
            candidate.finish_reason = "length"

    def _record_logprobs(self, candidate: _Candidate, token: int, piece: str, logits: torch.Tensor, count: int) -> None:
        """Records the model's raw distribution, before penalties and temperature, as vLLM does."""
        logprobs = logits.log_softmax(dim=-1).clamp(min=-9999)
        own = logprobs[token].item()
        others = [other for other in logprobs.topk(count).indices.tolist() if other != token]
        named = {self._decode([other], False): logprobs[other].item() for other in reversed(others)}
        candidate.logprobs.append(own)
        candidate.alternatives.append(named | {piece: max(own, named.get(piece, own))})

    def _decode(self, tokens: list[int], skip_special: bool) -> str:
        options = {"skip_special_tokens": skip_special, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(tokens, **options))


def _prompt_logprobs(
    logits: torch.Tensor, prompt: list[int], likeliest: int
) -> list[dict[int, dict[str, float]] | None]:
    """Each place has the prompt's own token and the likeliest ones. Nothing comes before the first token."""
    logprobs = logits[:-1].log_softmax(dim=-1).nan_to_num(-9999).clamp(min=-9999)
    named = torch.cat([torch.tensor(prompt[1:], dtype=torch.long)[:, None], logprobs.topk(likeliest).indices], dim=1)
    places = zip(named.tolist(), logprobs.gather(1, named).tolist(), strict=True)
    return [None, *({token: {"logprob": value} for token, value in zip(*place, strict=True)} for place in places)]


def check_tokens(model: Any, tokens: list[int], room: int) -> None:
    if not 0 < len(tokens) <= room:
        raise InputError(
            f"The input has {len(tokens)} tokens, and there is room for 1 to {max(room, 0)}.",
            "Shorten the input or the output.",
        )
    if max(tokens) >= model.get_input_embeddings().num_embeddings:
        raise InputError(f"Token id {max(tokens)} is out of the vocabulary.", "Use this model's tokenizer.")
