"""Replies from a model that someone else serves, which has its own tokenizer and chat template."""

import json
import sys
import time

from runner.chat.conversation import Conversation
from runner.chat.engine_client import EngineClient, Json
from runner.chat.formatter import ModelInput
from runner.chat.reply_form import ReplyForm
from runner.chat.reply_options import ReplyOptions
from runner.chat.responder import Answer, Responder
from runner.clusters.service import Deployment
from runner.config.served import Submission
from runner.errors import ModelyardError

_CHARACTERS_A_TOKEN = 4
_FOR_A_ROLE = 16  # characters' worth of tokens around each message


def responder_for(name: str, submission: Submission, deployment: Deployment) -> Responder:
    return (RemoteResponder if deployment.model.remote else Responder)(name, submission, deployment)


class RemoteResponder(Responder):
    def __init__(self, name: str, submission: Submission, deployment: Deployment) -> None:
        self.name, self._generation, self.timeout = (
            name,
            submission.generation,
            deployment.model.cluster.request_timeout,
        )
        self._engine, self._reward = EngineClient(deployment.model), None

    @property
    def can_stream(self) -> bool:
        return False

    def _cannot_apply(self, options: ReplyOptions) -> set[str]:
        """Another server is sent only what all of them take."""
        asked = {"seed": options.seed is not None, "messages.name": options.names_speakers}
        asked |= {name: options.sampling.get(name, 0) > 0 for name in ("top_k", "min_p")}
        return {name for name, is_asked in asked.items() if is_asked}

    async def reply(self, conversation: Conversation, max_tokens: int | None = None) -> Answer:
        generation, started = self._generation, time.perf_counter()
        messages = _messages(conversation, generation.max_input_tokens * _CHARACTERS_A_TOKEN)
        usual = {"temperature": 1, "top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
        sampling = {name: value for name in usual if (value := getattr(generation, name)) != usual[name]}
        sent = json.dumps(messages, ensure_ascii=False)
        model_input = ModelInput(sent, [], was_cut=messages != _messages(conversation, sys.maxsize))
        limit = self._output_limit(max_tokens, model_input)
        completed = await self._engine.post(
            "/chat/completions", {"messages": messages, "max_tokens": limit, **sampling}
        )
        try:
            choice, usage = completed["choices"][0], completed.get("usage") or {}
            said = (choice["message"].get("content") or "").lstrip()
            reading = ReplyForm().read(said, generation.stopping_words)
            read, written = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ModelyardError(f"{self.name} does not answer as OpenAI's API does.", "Check model.url.") from None
        return Answer(
            model_input=model_input,
            reward_input=sent,
            text=reading.text,
            ran_out=choice.get("finish_reason") == "length" and not reading.stopped,
            candidates=[(reading.text, None)],
            was_emptied_by_request=not reading.text and self._has_text_but_for_the_request(ReplyForm(), [said]),
            input_tokens=read,
            output_tokens=written,
            seconds={"generation": time.perf_counter() - started},
        )


def _messages(conversation: Conversation, room: int) -> list[Json]:
    """With no tokenizer to count by, it cuts by characters, in the order in which a formatter does."""
    memory = conversation.memory[: room // 2]
    room -= len(memory)
    conversation, instructions = conversation.without_closing_instructions()
    closing = "\n\n".join(turn.message for turn in instructions)[: room // 2]
    room -= len(closing)
    turns: list[Json] = []
    for turn in reversed(conversation.chat_history):
        if turns and len(turn.message) + _FOR_A_ROLE > room:
            room = 0
            break
        turns.append({"role": conversation.role_of(turn), "content": turn.message[-room:]})
        room -= len(turn.message) + _FOR_A_ROLE
    persona = "\n\n".join(filter(None, [memory, conversation.prompt[-room:] if room > 0 else ""]))
    before, after = ([{"role": "system", "content": text}] if text else [] for text in (persona, closing))
    return [*before, *reversed(turns), *after]
