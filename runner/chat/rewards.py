"""Ways to score candidate replies. The highest score is returned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from runner.chat.chat_template import ChatTemplate
from runner.chat.conversation import Conversation
from runner.chat.tokenizer import Tokenizer
from runner.chat.truncation import Inputs, first_tokens, fit
from runner.config.served import ModelReward

_MARGIN = 8  # tokens left for a pair's separators, and for merges where texts meet


@dataclass(frozen=True)
class RewardRequest:
    route: str
    body: dict[str, Any]
    context: str
    """The reward model sees this text besides the reply."""


class RewardModel(Protocol):
    def request(self, conversation: Conversation, replies: Sequence[str]) -> RewardRequest: ...


def reward_model(settings: ModelReward, tokenizer: Tokenizer, window: int, step: float = 0) -> RewardModel:
    if settings.kind == "relevance":
        return Relevance(tokenizer, window - _MARGIN)
    return Preference(tokenizer, window - _MARGIN, step)


def read_scores(answer: Mapping[str, Any]) -> list[float]:
    rows = sorted(answer["data"], key=lambda row: row["index"])
    return [float(row["score"] if "score" in row else row["probs"][0]) for row in rows]


@dataclass(frozen=True)
class Relevance:
    """Scores with a cross-encoder over the user's newest message and the reply.

    It goes to /score, because vLLM's /classify drops the token types that tell the two apart.
    """

    tokenizer: Tokenizer
    window: int

    def request(self, conversation: Conversation, replies: Sequence[str]) -> RewardRequest:
        turns = conversation.chat_history
        said = [turn for turn in turns if conversation.role_of(turn) == "user"] or turns
        query = self.tokenizer.defuse(said[-1].message if said else conversation.memory)
        query = _tail(self.tokenizer, query, self.window // 2)
        documents = [first_tokens(self.tokenizer, self.tokenizer.defuse(reply), self.window // 2) for reply in replies]
        return RewardRequest("/score", {"queries": query, "documents": documents, "use_activation": False}, query)


class Preference:
    """Scores with a Bradley-Terry reward model over the whole conversation, in its own chat template."""

    def __init__(self, tokenizer: Tokenizer, window: int, step: float = 0) -> None:
        self._tokenizer, self._window, self._step = tokenizer, window, step
        self._template = ChatTemplate(tokenizer, use_system_role=False)  # they are trained without one

    def request(self, conversation: Conversation, replies: Sequence[str]) -> RewardRequest:
        tokenizer, template = self._tokenizer, self._template
        replies = [first_tokens(tokenizer, reply, self._window // 2) for reply in replies]
        longest = max(replies, key=lambda reply: len(tokenizer.encode(reply)))
        # Cut once, so that every reply is judged in the same context.
        size = Inputs(partial(template.render, reply=longest), tokenizer.encode_input).size
        context = fit(conversation, tokenizer, size, template.memory, self._window, by_message=True, step=self._step)
        inputs = [tokenizer.encode_input(template.render(context, reply)) for reply in replies]
        body = {"input": inputs, "use_activation": False}
        return RewardRequest("/classify", body, tokenizer.unmark(template.render(context)))


def _tail(tokenizer: Tokenizer, text: str, tokens: int) -> str:
    """Cuts the text down to its last tokens."""
    while (excess := len(tokenizer.encode(text)) - tokens) > 0:
        starts = [*tokenizer.boundaries(text), len(text)]
        text = text[starts[min(excess, len(starts) - 1)] :]
    return text
