"""The request that asks an engine for candidates, and how its answer is read."""

import secrets
from collections.abc import AsyncIterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from runner.chat.reply_form import Reading, ReplyForm
from runner.chat.sampling import NEUTRAL
from runner.chat.tools import Json
from runner.config.served import Generation

MAX_STOP_STRINGS = 4  # vLLM's default for VLLM_MAX_STOP_STRINGS
MOST_LIKELIEST = 20  # vLLM gives no more
_PLAIN = ReplyForm()


@dataclass(frozen=True)
class Candidate:
    text: str
    mean_logprob: float | None
    ran_out: bool
    interrupted: bool
    """The engine stopped at a stopping word that came before the reply, such as a line break in the reasoning."""
    has_reasoned: bool
    logprobs: list[Json] | None


def sampling_of(generation: Generation, seed: int | None) -> Json:
    """Every key is sent, since an engine fills a missing one from the model that it started with.

    So is a seed, since every vLLM starts from the same one, and replicas would draw the same numbers.
    """
    values = {name: getattr(generation, name) for name in NEUTRAL}
    return values | {"top_k": max(values["top_k"], 0), "seed": secrets.randbits(62) if seed is None else seed}


def completion_request(
    token_ids: list[int],
    generation: Generation,
    markers: Mapping[str, int],
    logprobs: bool,
    form: ReplyForm = _PLAIN,
    seed: int | None = None,
) -> Json:
    """No sampling key of `generation` may be left open."""
    words = list(dict.fromkeys([*generation.stopping_words, *form.final_turn_ends]))
    strings = [word for word in words if word not in markers]
    needed = [word for word in strings if not any(word != other and word.startswith(other) for other in strings)]
    return {
        "prompt": token_ids,
        "n": generation.candidates,
        "max_tokens": generation.max_output_tokens,
        **sampling_of(generation, seed),
        "stop": [] if form.opened else needed[:MAX_STOP_STRINGS],  # the others are applied to the answer
        "stop_token_ids": [markers[word] for word in words if word in markers],  # never in the decoded text
        "include_stop_str_in_output": True,
        "skip_special_tokens": not form.special_tokens,
        "logprobs": 0 if logprobs else None,
    }


def join(whole: Json, piece: Json) -> None:
    """Adds a piece of a streamed choice to those before it."""
    logprobs = whole.get("logprobs")
    if added := piece.get("logprobs"):
        logprobs = logprobs or {key: [] for key in added}
        for key, values in added.items():
            logprobs[key] += values or ()
    whole |= piece | {"text": whole.get("text", "") + piece["text"], "logprobs": logprobs}


async def joined(pieces: AsyncIterable[Json]) -> list[Json]:
    """Returns the whole choices, in order."""
    by_index: dict[int, Json] = {}
    async for piece in pieces:
        join(by_index.setdefault(piece["index"], {}), piece)
    return [by_index[index] for index in sorted(by_index)]


def read_candidates(
    answer: Mapping[str, Any], stopping_words: Sequence[str], form: ReplyForm = _PLAIN, likeliest: int | None = None
) -> list[Candidate]:
    """With `likeliest`, each candidate has its tokens' log-probabilities."""
    candidates = []
    for choice in answer["choices"]:
        reading = form.read(choice["text"], stopping_words)
        mean = None
        if logprobs := choice.get("logprobs"):
            # The mean includes the token that ended the reply, and none after it.
            pairs = zip(logprobs["text_offset"], logprobs["token_logprobs"], strict=True)
            mean = fmean([logprob for offset, logprob in pairs if reading.start <= offset <= reading.end] or [-9999.0])
        candidates.append(
            Candidate(
                reading.text,
                mean,
                ran_out=not reading.stopped and choice.get("finish_reason") == "length",
                interrupted=not reading.stopped and met_a_stop_string(choice),
                has_reasoned=bool(reading.reasoning),
                logprobs=None if likeliest is None else token_logprobs(choice, reading, likeliest),
            )
        )
    return candidates


def token_logprobs(choice: Mapping[str, Any], reading: Reading, likeliest: int) -> list[Json]:
    """Returns the reply's own tokens as OpenAI's chat API has them, and none of the reasoning's."""

    def entry(token: str, logprob: float) -> Json:
        return {"token": token, "logprob": logprob, "bytes": list(token.encode(errors="replace"))}

    columns = (choice["logprobs"][key] for key in ("text_offset", "tokens", "token_logprobs", "top_logprobs"))
    return [
        entry(token, logprob)
        | {"top_logprobs": [entry(*other) for other in sorted(top.items(), key=lambda other: -other[1])[:likeliest]]}
        for offset, token, logprob, top in zip(*columns, strict=True)
        if reading.start <= offset < reading.end and not any(offset in stretch for stretch in reading.reasoning)
    ]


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
