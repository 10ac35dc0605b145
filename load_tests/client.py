"""One request, read to its end and judged by its content."""

import json
import os
import time
from typing import Any
from urllib.parse import quote, urlsplit

import gevent
import requests

from load_tests.replies import flaw
from load_tests.role_play import shortened
from runner.stress.protocol import Target
from runner.stress.statistics import Sample

_REPLY_KEPT = 300


class Failure(Exception):
    pass


class Client:
    def __init__(self, host: str, target: Target, timeout: float, allow_loops: bool = False) -> None:
        self._allow_loops = allow_loops
        self._host, self._target, self._timeout = host.rstrip("/").removesuffix("/v1"), target, timeout
        self._session = session = requests.Session()
        session.mount(self._host, requests.adapters.HTTPAdapter(pool_maxsize=2000))
        settings = session.merge_environment_settings(host, {}, None, None, None)
        session.verify = settings["verify"]
        if urlsplit(host).hostname not in ("127.0.0.1", "localhost"):
            session.proxies = settings["proxies"]
        session.trust_env = False  # it would read the environment again for every request
        names = ["MODELYARD_ADMIN_TOKEN", "MODELYARD_CHAT_TOKEN"] if target.submission else ["MODELYARD_API_KEY"]
        if token := next(filter(None, map(os.environ.get, names)), None):
            session.headers["Authorization"] = f"Bearer {token.strip()}"

    def discover(self) -> Target:
        """Finds which model and which API another server has. The request that finds out also warms it up."""
        target = self._target
        if target.submission:
            return target
        try:
            if target.model is None:
                listed = self._session.get(f"{self._host}/v1/models", timeout=self._timeout)
                target.model = listed.json()["data"][0]["id"] if listed.ok else "default"
            probe = self.body({"memory": "", "bot_name": "A", "chat_history": [{"sender": "B", "message": "Hello"}]})
            response = self._session.post(self._url(), data=probe, headers=_JSON, timeout=self._timeout)
            if response.status_code in (404, 405):
                target.api = "completions"
        except (requests.RequestException, ValueError, LookupError, TypeError) as error:
            raise Failure(f"Cannot use {self._host}: {type(error).__name__}.") from None
        return target

    def body(self, conversation: dict[str, Any]) -> bytes:
        target = self._target
        if target.submission:
            return json.dumps(conversation).encode()
        sent = conversation if target.grows else shortened(conversation, target.input_tokens)  # no other server cuts it
        turns = [{"role": role_of(turn, conversation), "content": turn["message"]} for turn in sent["chat_history"]]
        if len(turns) > 1 and turns[0]["role"] == "assistant":
            del turns[0]
        messages = [{"role": "system", "content": conversation["memory"]}, *turns]
        prompt = "".join(f"{message['role']}: {message['content']}\n" for message in messages) + "assistant:"
        asked: dict[str, Any] = {"messages": messages} if target.api == "chat" else {"prompt": prompt}
        asked |= {"stream_options": {"include_usage": True}} if target.grows else {}
        return json.dumps(
            {"model": target.model, "max_tokens": target.output_tokens, "stream": target.stream, **asked}
        ).encode()

    def send(self, body: bytes, due: float) -> tuple[Sample, str]:
        """Returns the whole reply too."""
        sample, reply = Sample(seconds=0, ok=False, lag=max(0, time.perf_counter() - due)), ""
        try:
            deadline = gevent.Timeout(self._timeout, Failure(f"no answer in {self._timeout:g} s"))
            with deadline, self._session.post(self._url(), data=body, headers=_JSON, stream=True) as response:
                reply = self._read(response, sample, due)
            sample.reply, sample.error = reply[:_REPLY_KEPT], flaw(reply, loops=not self._allow_loops)
        except Failure as failure:
            sample.error = str(failure)
        except (requests.RequestException, OSError):
            sample.error = "the connection failed"
        except (ValueError, LookupError, TypeError, AttributeError):
            sample.error = "an unreadable answer"
        sample.seconds, sample.ok = time.perf_counter() - due, sample.error is None
        return sample, reply

    def _url(self) -> str:
        target = self._target
        if target.submission:
            if target.trial:
                query = "&trial=true"
            elif target.deadline:
                query = ""
            else:
                query = "&deadline=false"
            query += "&timed=true" if target.grows else ""
            return f"{self._host}/models/{quote(target.submission)}/chat?test_tokens={target.output_tokens}{query}"
        route = "chat/completions" if target.api == "chat" else "completions"
        return f"{self._host}/v1/{route}"

    def _read(self, response: requests.Response, sample: Sample, due: float) -> str:
        if response.status_code != 200:
            raise Failure(f"HTTP {response.status_code}: {_reason(response)}")
        for part in filter(None, response.headers.get("Server-Timing", "").split(",")):
            name, _, milliseconds = part.strip().partition(";dur=")
            if self._target.submission:
                sample.split |= {name: float(milliseconds) / 1000}
        if self._target.submission:
            answer = response.json()
            if timing := answer.get("timing"):
                sample.first_token = time.perf_counter() - due - timing["seconds_after_first_token"]
                sample.input_tokens, sample.cached_tokens = timing["input_tokens"], timing["cached_tokens"]
            return str(answer["model_output"])
        if not self._target.stream:
            return _text(response.json()["choices"][0])
        pieces, times, ended = [], [], False
        for line in response.iter_lines(chunk_size=65536 if response.raw.chunked else 1):
            done = line.startswith(b"data:") and line[5:].strip() == b"[DONE]"
            ended = ended or done
            if done or not line.startswith(b"data:"):
                continue
            event = json.loads(line[5:])
            if event.get("error"):
                raise Failure("the stream ended in an error")
            if usage := event.get("usage"):
                sample.input_tokens = usage.get("prompt_tokens")
                sample.cached_tokens = (usage.get("prompt_tokens_details") or {}).get("cached_tokens")
            for choice in (event.get("choices") or [])[:1]:
                ended = ended or bool(choice.get("finish_reason"))
                if text := _text(choice):
                    pieces.append(text)
                    times.append(time.perf_counter())
        if not ended:
            raise Failure("the stream was cut short")
        sample.first_token = times[0] - due if times else None
        sample.between_tokens = (times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else None
        return "".join(pieces)


_JSON = {"Content-Type": "application/json"}


def role_of(turn: dict[str, Any], conversation: dict[str, Any]) -> str:
    return turn.get("speaks_as") or ("assistant" if turn["sender"] == conversation["bot_name"] else "user")


def _text(choice: dict[str, Any]) -> str:
    message = choice.get("delta") or choice.get("message") or {}
    return str(
        choice.get("text")
        or message.get("content")
        or message.get("reasoning_content")
        or message.get("reasoning")
        or ""
    )


def _reason(response: requests.Response) -> str:
    """A refusal of a key may quote the key."""
    try:
        body = response.json()
        if response.status_code in (401, 403):
            return response.reason
        return str(body.get("detail") or body["error"]["message"])[:200]
    except (ValueError, LookupError, TypeError, AttributeError):
        return response.reason
