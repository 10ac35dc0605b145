"""Replies from one of our own engines, which is sent token ids: formatting, best-of-n and the reward."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache, lru_cache

from runner.artifacts.store import Artifact
from runner.chat.call_layouts import call_layout
from runner.chat.completions import (
    Candidate,
    Trimmer,
    completion_request,
    joined,
    met_a_stop_string,
    read_candidates,
    sampling_of,
)
from runner.chat.conversation import Conversation
from runner.chat.engine_client import EngineClient
from runner.chat.formatter import InputFormatter
from runner.chat.reply import BEYOND_THE_WINDOW, Answer, Deadline, ReplyOptions
from runner.chat.reply_errors import ContextExceeded, TakesNoTools
from runner.chat.reply_form import ReplyForm
from runner.chat.responder import Responder
from runner.chat.rewards import RewardModel, read_scores, reward_model
from runner.chat.sampling import own_sampling
from runner.chat.structured_replies import Draft, check_schemas, structured_reply
from runner.chat.tokenizer import Tokenizer
from runner.chat.tools import Json
from runner.chat.window import Window
from runner.clusters.service import Deployment
from runner.config.formatter import Formatter
from runner.config.served import Submission
from runner.storage.location import Location

_FORMATTED_INLINE = 20_000
"""Characters. A longer conversation is formatted on a thread, so that it holds up no other request."""


class EngineResponder(Responder):
    def __init__(self, name: str, submission: Submission, deployment: Deployment) -> None:
        """Reads the tokenizers from the store, which takes a moment."""
        super().__init__(name, submission, deployment)
        trained, reward = deployment.model.trained, deployment.reward
        self._context, self._formatter = deployment.model.max_model_len, _formatter(trained, submission.formatter)
        self._own = own_sampling(Artifact(trained).read, submission.generation, trained.uri)
        self._call_layout = cache(lambda: call_layout(self._formatter))
        self._reward: tuple[RewardModel, EngineClient] | None = None
        if reward and submission.reward_model:
            step = submission.generation.window_step
            ranker = reward_model(submission.reward_model, _tokenizer(reward.artifact), reward.max_model_len, step)
            self._reward = (ranker, EngineClient(reward))
            self._engines.append(self._reward[1])

    async def _reply(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[str | Answer, None]:
        layout = await asyncio.to_thread(self._call_layout) if conversation.tools else None
        if conversation.tools and layout is None:
            raise TakesNoTools
        if is_structured := bool(layout or options.schema):
            await asyncio.to_thread(check_schemas, conversation.tools, options.schema)
        draft = await self._begin(conversation, options, deadline, is_structured)
        if is_structured:
            writing = structured_reply(draft, conversation.tools, layout)
        elif options.stream and draft.generation.candidates == 1:
            writing = self._streamed(draft)
        else:  # with several candidates, no word is certain until the reward has chosen
            writing = self._best(draft, conversation)
        async with aclosing(writing):
            async for piece in writing:
                yield piece
        draft.answer.tokens_read = len(draft.answer.model_input.token_ids)
        yield draft.answer

    async def _completion_request(self, asked: Json, options: ReplyOptions) -> Json:
        tokenizer = self._formatter.tokenizer

        def length(prompt: str | list[int]) -> int:
            return len(tokenizer.encode_input(tokenizer.mark(prompt)) if isinstance(prompt, str) else prompt)

        longest = await asyncio.to_thread(max, map(length, asked["prompt"]))
        if longest >= self._context:
            raise ContextExceeded(longest, self._context - 1, "prompt")
        generation = options.applied_to(self._generation, self._own.values)
        limit = options.output_limit(generation.max_output_tokens, self._context - longest)
        return {"max_tokens": limit, **sampling_of(generation, options.seed), **asked}

    async def _begin(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline, is_structured: bool
    ) -> Draft:
        started, generation = time.perf_counter(), options.applied_to(self._generation, self._own.values)
        if is_structured:  # a reward cannot weigh a call against words
            generation = generation.model_copy(update={"best_of": 1})
        most = generation.max_output_tokens or options.max_tokens or self._own.max_new_tokens
        window = Window.of(generation, self._context, options.output_limit(most), options.test_tokens is not None)
        formatter = self._formatter.with_window(window)
        if conversation.characters > _FORMATTED_INLINE:
            model_input = await asyncio.to_thread(formatter.format, conversation)
        else:
            model_input = formatter.format(conversation)
        by_likelihood = self._reward is None and generation.candidates > 1
        form, tokens = formatter.reply_form.after(model_input.text), model_input.token_ids
        request = completion_request(tokens, generation, formatter.tokenizer.markers, by_likelihood, form, options.seed)
        request["max_tokens"] = options.output_limit(most, self._context - len(tokens))
        if options.logprobs is not None:
            request["logprobs"] = options.logprobs
        not_applied = {
            BEYOND_THE_WINDOW: model_input.was_cut,
            "messages.name": options.names_speakers and not formatter.writes_names,
            "messages.system": conversation.memory and not formatter.writes_the_memory,
            "messages.tool_calls": conversation.uses_tools and not (conversation.tools or formatter.writes_calls),
            "stop": options.stop and options.schema,
        }
        options.not_applied.update(name for name, is_so in not_applied.items() if is_so)
        answer = Answer(model_input, model_input.text, seconds={"formatting": time.perf_counter() - started})
        return Draft(
            answer,
            request,
            options,
            generation,
            formatter,
            form,
            self._context,
            self._engine,
            deadline,
            conversation.routing_key,
        )

    async def _streamed(self, draft: Draft) -> AsyncGenerator[str, None]:
        answer = draft.answer
        attempts: list[list[str]] = [draft.request["stop"], []]
        for stop_strings in attempts:
            trimmer, is_interrupted = Trimmer(draft.generation.stopping_words, draft.form), False
            async with aclosing(draft.choices({"stop": stop_strings}, stream=True)) as choices:
                async for choice in choices:
                    answer.ran_out, is_interrupted = choice.get("finish_reason") == "length", met_a_stop_string(choice)
                    if piece := trimmer.add(choice["text"]):
                        yield piece
                    if trimmer.stopped and not choice.get("finish_reason"):  # at a word that the engine was not sent
                        break
            if piece := trimmer.add("", last=True):
                yield piece
            if trimmer.given or trimmer.stopped or not is_interrupted:
                break
        answer.text, answer.ran_out = trimmer.given, answer.ran_out and not trimmer.stopped
        if not answer.text:
            written = [trimmer.written]
            answer.may_be_empty = self._has_text_but_for_the_request(draft.options, draft.form, written)

    async def _best(self, draft: Draft, conversation: Conversation) -> AsyncGenerator[str, None]:
        """If stopping words ended every candidate in its reasoning, the engine is asked again without them."""
        answer, started = draft.answer, time.perf_counter()
        candidates = await self._candidates(draft, {})
        if any(each.interrupted for each in candidates) and not any(each.text for each in candidates):
            candidates = await self._candidates(draft, {"stop": []})
        answer.seconds["generation"] = time.perf_counter() - started
        spoken = list({each.text: each for each in candidates if each.text}.values()) or candidates[:1]
        scores = await self._scores(conversation, spoken, draft)
        ranked = sorted(zip(spoken, scores, strict=True), key=lambda pair: -(pair[1] or 0))
        answer.seconds["reward"] = time.perf_counter() - started - answer.seconds["generation"]
        best = ranked[0][0]
        answer.text, answer.ran_out, answer.has_reasoned = best.text, best.ran_out, best.has_reasoned
        answer.logprobs, answer.candidates = best.logprobs, [(candidate.text, score) for candidate, score in ranked]
        if draft.options.stream and answer.text:
            yield answer.text

    async def _candidates(self, draft: Draft, changes: Json) -> list[Candidate]:
        is_timed = draft.options.is_timed and draft.generation.candidates == 1  # several are not streamed
        choices = await joined(_timed(draft, changes) if is_timed else draft.choices(changes, stream=False))
        words = draft.generation.stopping_words
        candidates = read_candidates({"choices": choices}, words, draft.form, draft.options.logprobs)
        if not any(candidate.text for candidate in candidates):
            written = (choice["text"] for choice in choices)
            draft.answer.may_be_empty = self._has_text_but_for_the_request(draft.options, draft.form, written)
        return candidates

    async def _scores(self, conversation: Conversation, spoken: list[Candidate], draft: Draft) -> list[float | None]:
        if self._reward is None:
            return [candidate.mean_logprob for candidate in spoken]
        model, engine = self._reward
        plain = _without_reasoning(conversation.without_tools(), self._formatter.reply_form)
        replies = [candidate.text for candidate in spoken]
        asked = await asyncio.to_thread(model.request, plain.after(self._formatter.system_prompt), replies)
        draft.answer.reward_input = asked.context
        if len(spoken) == 1:
            return [None]
        return [*read_scores(await engine.post(asked.route, asked.body, draft.routing_key, draft.deadline))]


async def _timed(draft: Draft, changes: Json) -> AsyncGenerator[Json, None]:
    answer, trimmer = draft.answer, Trimmer(draft.generation.stopping_words, draft.form)
    async with aclosing(draft.choices(changes, stream=True)) as choices:
        async for choice in choices:
            if answer.first_token_at is None and trimmer.add(choice["text"]):
                answer.first_token_at = time.perf_counter()
            yield choice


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
    """Each request gives it a window of its own."""
    return InputFormatter(settings, Window.cutting(0), Artifact(artifact).read, artifact.uri)


@lru_cache(maxsize=4)
def _tokenizer(artifact: Location) -> Tokenizer:
    return Tokenizer(Artifact(artifact).read, artifact.uri)
