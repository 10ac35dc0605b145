"""Replies from a model that someone else serves, which has its own tokenizer and chat template."""

import json
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from runner.chat.completions import Trimmer
from runner.chat.conversation import Conversation, Turn
from runner.chat.cuts import in_steps
from runner.chat.engine_responder import EngineResponder
from runner.chat.formatter import ModelInput
from runner.chat.reply import BEYOND_THE_WINDOW, Answer, Deadline, ReplyOptions
from runner.chat.reply_errors import ContextExceeded
from runner.chat.reply_form import ReplyForm
from runner.chat.responder import Responder
from runner.chat.sampling import NEUTRAL
from runner.chat.tools import Call, Json
from runner.chat.truncation import drop_history
from runner.clusters.service import Deployment
from runner.config.served import Generation, Submission
from runner.errors import ModelyardError

_CHARACTERS_A_TOKEN = 4
_FOR_A_ROLE = 16  # characters' worth of tokens around each message
_BLANK_LINES = re.compile(r"\A\s*\n")
_TAKEN_BY_ALL = ("temperature", "top_p", "presence_penalty", "frequency_penalty")


def responder_for(name: str, submission: Submission, deployment: Deployment) -> Responder:
    return (RemoteResponder if deployment.model.remote else EngineResponder)(name, submission, deployment)


class RemoteResponder(Responder):
    _completions_route = "/completions"

    def __init__(self, name: str, submission: Submission, deployment: Deployment) -> None:
        super().__init__(name, submission, deployment)
        self._system_prompt = submission.formatter.system_prompt

    async def _reply(
        self, conversation: Conversation, options: ReplyOptions, deadline: Deadline
    ) -> AsyncGenerator[str | Answer, None]:
        generation, started = options.applied_to(self._generation, {}), time.perf_counter()
        fitted = _fitted(conversation, generation, options.test_tokens is not None)
        messages = _messages(fitted.after(self._system_prompt))
        sent = json.dumps(messages, ensure_ascii=False)
        was_cut = fitted is not conversation and messages != _messages(conversation.after(self._system_prompt))
        answer = Answer(ModelInput(sent, [], was_cut=was_cut), sent)
        not_applied = {
            BEYOND_THE_WINDOW: was_cut,
            "messages.name": options.names_speakers,
            "stop": options.stop and options.schema,
        }
        options.not_applied.update(name for name, is_so in not_applied.items() if is_so)
        body = {"messages": messages, **_settings(generation, options), **options.as_sent}
        form, words = (ReplyForm(()), ()) if options.schema else (ReplyForm(), generation.stopping_words)
        trimmer, calls, ending = Trimmer(words, form), list[Json](), None
        async with aclosing(
            self._engine.choices("/chat/completions", body, options.stream or options.is_timed, deadline, answer)
        ) as choices:
            async for choice in choices:
                said = choice.get("delta") or choice.get("message") or {}
                ending = choice.get("finish_reason") or ending
                _take_all_but_the_text(choice, said, answer, calls)
                text = said.get("content") or ""
                if not trimmer.written.strip():  # a line break before the reply must not end it
                    text, trimmer.written = _BLANK_LINES.sub("", trimmer.written + text), ""
                if piece := trimmer.add(text):
                    answer.first_token_at = answer.first_token_at or time.perf_counter()
                    if options.stream:
                        yield piece
        if (piece := trimmer.add("", last=True)) and options.stream:
            yield piece
        reading = form.read(trimmer.written, words, is_streamed=options.stream)
        answer.text, answer.candidates = reading.text, [(reading.text, None)]
        answer.ran_out = ending == "length" and (bool(calls) or not reading.stopped)
        answer.calls = [] if ending in ("length", "content_filter") else list(map(_as_it_came, calls))
        answer.may_be_empty = bool(calls)
        answer.was_filtered = ending == "content_filter"
        answer.has_reasoned = answer.has_reasoned or bool(reading.reasoning) or not reading.text
        if not reading.text and not calls:
            answer.may_be_empty = self._has_text_but_for_the_request(options, form, [trimmer.written])
        answer.seconds["generation"] = time.perf_counter() - started
        yield answer

    async def _completion_request(self, asked: Json, options: ReplyOptions) -> Json:
        return _settings(options.applied_to(self._generation, {}), options) | asked

    def _misshapen(self) -> ModelyardError:
        return ModelyardError(f"{self.name} does not answer as OpenAI's API does.", "Check model.url.")


def _settings(generation: Generation, options: ReplyOptions) -> Json:
    """Another server is sent only what all of them take. Some refuse a sampling key even at its usual value."""
    values = {name: value for name in NEUTRAL if (value := getattr(generation, name)) is not None}
    unusual = {name for name, value in values.items() if value != NEUTRAL[name] and (name, value) != ("top_k", -1)}
    options.not_applied.update(unusual.intersection(options.sampling).difference(_TAKEN_BY_ALL))
    options.not_applied.update(["seed"] if options.seed is not None else [])
    wanted = unusual | (options.sampling.keys() - options.not_applied)
    limit = options.output_limit(generation.max_output_tokens)
    return {name: values[name] for name in _TAKEN_BY_ALL if name in wanted} | ({"max_tokens": limit} if limit else {})


def _take_all_but_the_text(choice: Json, said: Json, answer: Answer, calls: list[Json]) -> None:
    """A stream gives each call in pieces, under its index. Some servers number no call, or all alike."""
    for part in said.get("tool_calls") or ():
        index, function = part.get("index"), part.get("function") or {}
        call = next((begun for begun in reversed(calls) if begun["index"] == index), None)
        if call is None or (function.get("name") and call.get("name") and part.get("id") != call["id"]):
            calls.append(call := {"index": index})
        call["id"], call["name"] = call.get("id") or part.get("id"), call.get("name") or function.get("name")
        call["arguments"] = call.get("arguments", "") + (function.get("arguments") or "")
    if refusal := said.get("refusal"):
        answer.refusal = (answer.refusal or "") + refusal
    if tokens := (choice.get("logprobs") or {}).get("content"):
        answer.logprobs = [*(answer.logprobs or ()), *tokens]
    answer.has_reasoned = answer.has_reasoned or bool(said.get("reasoning") or said.get("reasoning_content"))


def _as_it_came(call: Json) -> Call:
    """Its arguments may be no JSON, which is for the client to find, as it would with that server."""
    return Call.model_validate(call | {"arguments": None}).model_copy(update={"arguments": call["arguments"] or "{}"})


def _fitted(conversation: Conversation, generation: Generation, is_for_a_test: bool) -> Conversation:
    """With no tokenizer, it counts by characters. With no window, the server is left to refuse what is too long."""
    window = generation.max_input_tokens
    if window is None:
        return conversation

    def size(kept: Conversation) -> int:
        return kept.characters // _CHARACTERS_A_TOKEN

    if generation.overflow == "refuse" or conversation.uses_tools:
        try:
            return drop_history(conversation, size, window, window, generation.window_step)
        except ContextExceeded:
            if not is_for_a_test:
                raise
    plain, room = conversation.without_tools(), window * _CHARACTERS_A_TOKEN
    return _cut(in_steps(plain, size, window, generation.window_step) or plain, room)


def _cut(conversation: Conversation, room: int) -> Conversation:
    """Cuts in the order in which a formatter does."""
    memory = conversation.memory[: room // 2]
    room -= len(memory)
    conversation, instructions = conversation.without_closing_instructions()
    closing = "\n\n".join(turn.message for turn in instructions)[: room // 2]
    room -= len(closing)
    turns: list[Turn] = []
    for turn in reversed(conversation.chat_history):
        if turns and len(turn.message) + _FOR_A_ROLE > room:
            room = 0
            break
        turns.append(turn.with_message(turn.message[-room:]))
        room -= len(turn.message) + _FOR_A_ROLE
    history = (*reversed(turns), *([Turn.instruction(closing)] if closing else []))
    prompt = conversation.prompt[-room:] if room > 0 else ""
    return conversation.model_copy(update={"memory": memory, "prompt": prompt, "chat_history": history})


def _messages(conversation: Conversation) -> list[Json]:
    def message(turn: Turn) -> Json:
        about_tools = {"tool_calls": [call.for_openai() for call in turn.calls], "tool_call_id": turn.call_id}
        content = turn.message or (None if turn.calls else "")
        return {"role": conversation.role_of(turn), "content": content} | {k: v for k, v in about_tools.items() if v}

    conversation, instructions = conversation.without_closing_instructions()
    persona = "\n\n".join(filter(None, [conversation.memory, conversation.prompt]))
    closing = "\n\n".join(turn.message for turn in instructions)
    before, after = ([{"role": "system", "content": text}] if text else [] for text in (persona, closing))
    return [*before, *map(message, conversation.chat_history), *after]
