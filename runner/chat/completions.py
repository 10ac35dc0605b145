"""The request that asks an engine for candidates, and how its answer is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from runner.chat.reply_form import ReplyForm
from runner.config.served import Generation

MAX_STOP_STRINGS = 4  # vLLM's default for VLLM_MAX_STOP_STRINGS
_PLAIN = ReplyForm()


@dataclass(frozen=True)
class Candidate:
    text: str
    mean_logprob: float | None
    ran_out: bool = False
    interrupted: bool = False
    """The engine stopped at a stopping word that came before the reply, such as a line break in the reasoning."""


def completion_request(
    token_ids: list[int], generation: Generation, markers: Mapping[str, int], logprobs: bool, form: ReplyForm = _PLAIN
) -> dict[str, Any]:
    """Every sampling field is sent, since vLLM fills a missing one from the model's own defaults."""
    words = list(dict.fromkeys([*generation.stopping_words, *form.final_turn_ends]))
    strings = [word for word in words if word not in markers]
    needed = [word for word in strings if not any(word != other and word.startswith(other) for other in strings)]
    return {
        "prompt": token_ids,
        "n": generation.candidates,
        "max_tokens": generation.max_output_tokens,
        "temperature": generation.temperature,
        "top_p": generation.top_p,
        "top_k": max(generation.top_k, 0),
        "min_p": generation.min_p,
        "presence_penalty": generation.presence_penalty,
        "frequency_penalty": generation.frequency_penalty,
        "repetition_penalty": 1.0,
        "stop": [] if form.opened else needed[:MAX_STOP_STRINGS],  # the others are applied to the answer
        "stop_token_ids": [markers[word] for word in words if word in markers],  # never in the decoded text
        "include_stop_str_in_output": True,
        "skip_special_tokens": not form.special_tokens,
        "logprobs": 0 if logprobs else None,
    }


def read_candidates(
    answer: Mapping[str, Any], stopping_words: Sequence[str], form: ReplyForm = _PLAIN
) -> list[Candidate]:
    candidates = []
    for choice in answer["choices"]:
        reading = form.read(choice["text"], stopping_words)
        mean = None
        if logprobs := choice.get("logprobs"):
            # The mean includes the token that ended the reply, and none after it.
            pairs = zip(logprobs["text_offset"], logprobs["token_logprobs"], strict=True)
            mean = fmean([logprob for offset, logprob in pairs if reading.start <= offset <= reading.end] or [-9999.0])
        ran_out = not reading.stopped and choice.get("finish_reason") == "length"
        candidates.append(Candidate(reading.text, mean, ran_out, not reading.stopped and met_a_stop_string(choice)))
    return candidates


def met_a_stop_string(choice: Mapping[str, Any]) -> bool:
    return isinstance(choice.get("stop_reason"), str)


class Trimmer:
    """Cuts a stream as `read_candidates` cuts a whole reply. It holds back what may yet turn out to be a stop."""

    def __init__(self, stopping_words: Sequence[str], form: ReplyForm = _PLAIN) -> None:
        self._words, self._form, self.written = stopping_words, form, ""
        self.given, self.stopped = "", False

    def add(self, piece: str, last: bool = False) -> str:
        self.written += piece
        text = self.written if last else self._form.settled(self.written, self._words)
        reading = self._form.read(text, self._words, is_streamed=True)
        self.stopped = reading.stopped
        earlier, self.given = self.given, reading.text
        return self.given[len(earlier) :]
