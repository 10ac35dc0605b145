"""Best-of-n for one deployed submission."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Self

from runner.artifacts.store import Artifact
from runner.chat.completions import Candidate, Trimmer, completion_request, met_a_stop_string, read_candidates
from runner.chat.conversation import Conversation
from runner.chat.engine_client import EngineClient, Json
from runner.chat.formatter import InputFormatter, ModelInput
from runner.chat.reply_form import ReplyForm
from runner.chat.reply_options import BEYOND_THE_WINDOW, ReplyOptions
from runner.chat.rewards import RewardModel, read_scores, reward_model
from runner.chat.tokenizer import Tokenizer
from runner.clusters.service import Deployment
from runner.config.formatter import Formatter
from runner.config.served import Submission
from runner.errors import ModelyardError
from runner.storage.location import Location

_FORMATTED_INLINE = 20_000
"""Characters. A longer conversation is formatted on a thread, so that it holds up no other request."""


@dataclass
class Answer:
    model_input: ModelInput
    reward_input: str
    text: str = ""
    ran_out: bool = False
    candidates: list[tuple[str, float | None]] = field(default_factory=list)
    """Each distinct reply with its reward, the best first."""
    output_tokens: int = 0
    seconds: dict[str, float] = field(default_factory=dict)
    input_tokens: int | None = None
    """Another server's own count, where we have no token ids."""
    was_emptied_by_request: bool = False
    """The model did write a reply, and a `stop` of the request's left nothing of it."""
    others: list["Answer"] = field(default_factory=list)
    """These are the further replies of a request that asked for several."""

    @property
    def tokens_read(self) -> int:
        return self.input_tokens or len(self.model_input.token_ids)

    @property
    def tokens_written(self) -> int:
        """Every candidate's tokens count, as each was generated."""
        return sum(answer.output_tokens for answer in (self, *self.others))


class Responder:
    _options: ReplyOptions | None = None
    _own_stopping_words: tuple[str, ...] = ()

    def __init__(self, name: str, submission: Submission, deployment: Deployment) -> None:
        """Reads the tokenizers from the store, which takes a moment."""
        self.name, self._generation = name, submission.generation
        model, reward = deployment.model, deployment.reward
        self.timeout = model.cluster.request_timeout
        self._formatter = _formatter(model.trained, submission.formatter).with_window(self._generation.max_input_tokens)
        self._engine = EngineClient(model)
        self._reward: tuple[RewardModel, EngineClient] | None = None
        if reward and submission.reward_model:
            ranker = reward_model(submission.reward_model, _tokenizer(reward.artifact), reward.max_model_len)
            self._reward = (ranker, EngineClient(reward))

    @property
    def can_stream(self) -> bool:
        """With several candidates, no word is certain until the reward has chosen."""
        return self._generation.candidates == 1

    def with_options(self, options: ReplyOptions) -> Self:
        """Returns a responder for one request. It shares this one's tokenizers and connections."""
        other = copy(self)
        other._options, other._generation = options, options.applied_to(self._generation)
        other._own_stopping_words = self._generation.stopping_words
        options.not_applied.update(options.overruled_by(other._generation), other._cannot_apply(options))
        return other

    def _cannot_apply(self, options: ReplyOptions) -> set[str]:
        return {"messages.name"} if options.names_speakers and not self._formatter.writes_names else set()

    def _has_text_but_for_the_request(self, form: ReplyForm, written: Iterable[str]) -> bool:
        if not (self._options and self._options.stop):
            return False
        return any(form.read(text, self._own_stopping_words).text for text in written)

    def _output_limit(self, max_tokens: int | None, model_input: ModelInput) -> int:
        """Also notes whether the request asks for more than the submission reads or writes."""
        most = self._generation.max_output_tokens
        if self._options and max_tokens and max_tokens > most:
            self._options.not_applied.add("max_tokens")
        if self._options and model_input.was_cut:
            self._options.not_applied.add(BEYOND_THE_WINDOW)
        return min(most, max_tokens or most)

    async def reply(self, conversation: Conversation, max_tokens: int | None = None) -> Answer:
        """If stopping words ended every candidate in its reasoning, the engine is asked again without them."""
        answer, request, form = await self._begin(conversation, max_tokens)
        started = time.perf_counter()
        try:
            candidates = await self._candidates(request, form, answer)
            if any(each.interrupted for each in candidates) and not any(each.text for each in candidates):
                candidates = await self._candidates(request | {"stop": []}, form, answer)
            answer.seconds["generation"] = time.perf_counter() - started
            spoken = list({each.text: each for each in candidates if each.text}.values()) or [Candidate("", None)]
            scores = await self._scores(conversation, spoken, answer)
            ranked = sorted(zip(spoken, scores, strict=True), key=lambda pair: -(pair[1] or 0))
        except (LookupError, TypeError, ValueError):
            raise ModelyardError(
                f"An engine of {self.name} gave an answer of the wrong shape.", "See its log."
            ) from None
        answer.seconds["reward"] = time.perf_counter() - started - answer.seconds["generation"]
        answer.text, answer.ran_out = ranked[0][0].text, ranked[0][0].ran_out
        answer.candidates = [(candidate.text, score) for candidate, score in ranked]
        return answer

    async def stream(self, conversation: Conversation, max_tokens: int | None = None) -> AsyncIterator[str | Answer]:
        """Yields the reply's pieces as they come, and last the whole answer."""
        answer, request, form = await self._begin(conversation, max_tokens)
        attempts: list[list[str]] = [request["stop"], []]
        for stop_strings in attempts:
            trimmer, is_interrupted = Trimmer(self._generation.stopping_words, form), False
            body = request | {"stop": stop_strings, "stream_options": {"include_usage": True}}
            async with aclosing(self._engine.stream("/v1/completions", body)) as events:
                async for event in events:
                    answer.output_tokens = (event.get("usage") or {}).get("completion_tokens", answer.output_tokens + 1)
                    for choice in event["choices"]:
                        answer.ran_out = choice.get("finish_reason") == "length"
                        is_interrupted = met_a_stop_string(choice)
                        if piece := trimmer.add(choice["text"]):
                            yield piece
                    if trimmer.stopped and not stop_strings:
                        break
            if piece := trimmer.add("", last=True):
                yield piece
            if trimmer.given or trimmer.stopped or not is_interrupted:
                break
        answer.text, answer.ran_out = trimmer.given, answer.ran_out and not trimmer.stopped
        answer.was_emptied_by_request = not answer.text and self._has_text_but_for_the_request(form, [trimmer.written])
        yield answer

    async def close(self) -> None:
        await self._engine.close()
        if self._reward:
            await self._reward[1].close()

    async def _begin(self, conversation: Conversation, max_tokens: int | None) -> tuple[Answer, Json, ReplyForm]:
        started, generation = time.perf_counter(), self._generation
        if conversation.characters > _FORMATTED_INLINE:
            model_input = await asyncio.to_thread(self._formatter.format, conversation)
        else:
            model_input = self._formatter.format(conversation)
        by_likelihood = self._reward is None and generation.candidates > 1
        form, markers = self._formatter.reply_form.after(model_input.text), self._formatter.tokenizer.markers
        request = completion_request(model_input.token_ids, generation, markers, by_likelihood, form)
        request["max_tokens"] = self._output_limit(max_tokens, model_input)
        if self._options and self._options.seed is not None:
            request["seed"] = self._options.seed
        answer = Answer(model_input, model_input.text, seconds={"formatting": time.perf_counter() - started})
        return answer, request, form

    async def _candidates(self, request: Json, form: ReplyForm, answer: Answer) -> list[Candidate]:
        completed = await self._engine.post("/v1/completions", request)
        answer.output_tokens += (completed.get("usage") or {}).get("completion_tokens", 0)
        candidates = read_candidates(completed, self._generation.stopping_words, form)
        if not any(candidate.text for candidate in candidates):
            written = (choice["text"] for choice in completed["choices"])
            answer.was_emptied_by_request = self._has_text_but_for_the_request(form, written)
        return candidates

    async def _scores(self, conversation: Conversation, spoken: list[Candidate], answer: Answer) -> list[float | None]:
        if self._reward is None:
            return [candidate.mean_logprob for candidate in spoken]
        model, engine = self._reward
        conversation = _without_reasoning(conversation, self._formatter.reply_form)
        asked = await asyncio.to_thread(model.request, conversation, [candidate.text for candidate in spoken])
        answer.reward_input = asked.context
        return [*read_scores(await engine.post(asked.route, asked.body))] if len(spoken) > 1 else [None]


def _without_reasoning(conversation: Conversation, form: ReplyForm) -> Conversation:
    """A client may send the bot's earlier turns with their reasoning."""
    plain = ReplyForm(form.reasoning)
    turns = [
        turn.with_message(plain.read(turn.message, ()).text) if conversation.is_bot(turn) else turn
        for turn in conversation.chat_history
    ]
    return conversation.model_copy(update={"chat_history": tuple(turns)})


@lru_cache(maxsize=32)
def _formatter(artifact: Location, settings: Formatter) -> InputFormatter:
    return InputFormatter(settings, 0, Artifact(artifact).read, artifact.uri)


@lru_cache(maxsize=4)
def _tokenizer(artifact: Location) -> Tokenizer:
    return Tokenizer(Artifact(artifact).read, artifact.uri)
