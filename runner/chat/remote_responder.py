"""Replies from a model that someone else serves, which has its own tokenizer and chat template."""

import json
import time

from runner.chat.conversation import Conversation
from runner.chat.engine_client import EngineClient, Json
from runner.chat.formatter import ModelInput
from runner.chat.reply_form import ReplyForm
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

    async def reply(self, conversation: Conversation, max_tokens: int | None = None) -> Answer:
        generation, started = self._generation, time.perf_counter()
        messages = _messages(conversation, generation.max_input_tokens * _CHARACTERS_A_TOKEN)
        usual = {"temperature": 1, "top_p": 1, "presence_penalty": 0, "frequency_penalty": 0}
        sampling = {name: value for name in usual if (value := getattr(generation, name)) != usual[name]}
        limit = min(generation.max_output_tokens, max_tokens or generation.max_output_tokens)
        completed = await self._engine.post(
            "/chat/completions", {"messages": messages, "max_tokens": limit, **sampling}
        )
        try:
            choice, usage = completed["choices"][0], completed.get("usage") or {}
            reading = ReplyForm().read((choice["message"].get("content") or "").lstrip(), generation.stopping_words)
            read, written = (int(usage.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        except (LookupError, TypeError, ValueError, AttributeError):
            raise ModelyardError(f"{self.name} does not answer as OpenAI's API does.", "Check model.url.") from None
        sent = json.dumps(messages, ensure_ascii=False)
        return Answer(
            model_input=ModelInput(sent, []),
            reward_input=sent,
            text=reading.text,
            ran_out=choice.get("finish_reason") == "length" and not reading.stopped,
            candidates=[(reading.text, None)],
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
