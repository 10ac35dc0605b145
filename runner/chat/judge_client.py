"""Asks a judge, or a model that plays a user, at an OpenAI-compatible URL, and waits out one that is busy."""

import json
import os
from contextlib import suppress
from typing import Any

from runner.chat.reply_form import ReplyForm
from runner.errors import ModelyardError
from runner.runtime.retries import with_retries

_TRIES = 10
_TRIES_UNTIL_REACHED = 6  # a wrong address fails in seconds


class _Refused(ModelyardError):
    """The judge would not take the request as it was."""


class JudgeClient:
    def __init__(self, url: str, model: str | None, setting: str, role: str = "judge") -> None:
        """`setting` is the config key that holds the URL. Each role has its own key, which no other's server gets."""
        import httpx2  # slow to import, and most runs have no judge

        self._url, self._setting, self._role, self._variable = url, setting, role, f"MODELYARD_{role.upper()}_API_KEY"
        key = os.environ.get(self._variable, "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx2.Client(base_url=f"{url.removesuffix('/v1')}/v1", headers=headers, timeout=120)
        self._model, self._tries, self._key = model, _TRIES_UNTIL_REACHED, key
        self._not_taken: set[str] = set()

    def complete(self, messages: list[dict[str, str]], **options: Any) -> tuple[str, dict[str, Any]]:
        """Returns what the judge said after any reasoning, and the whole choice."""
        try:
            self._model = self._model or self._ask("GET", "/models")["data"][0]["id"]
            choice = self._choice(messages, {"temperature": 0, **options})
            return ReplyForm().read(choice["message"]["content"] or "", ()).text, choice
        except (ValueError, LookupError, TypeError):
            raise self.misshapen() from None

    def _choice(self, messages: list[dict[str, str]], options: dict[str, Any]) -> dict[str, Any]:
        """A model that reasons refuses some options, or spends the limit on its reasoning. It is asked without them."""
        sent = {name: value for name, value in options.items() if name not in self._not_taken}
        try:
            answer = self._ask("POST", "/chat/completions", {"model": self._model, "messages": messages, **sent})
        except _Refused as refusal:
            if not sent:
                raise
            self._not_taken |= {name for name in sent if name.removeprefix("top_") in refusal.cause} or set(sent)
            return self._choice(messages, options)
        choice: dict[str, Any] = answer["choices"][0]
        is_silent = not ReplyForm().read(choice["message"]["content"] or "", ()).text
        if is_silent and choice.get("finish_reason") == "length" and "max_tokens" in sent:
            self._not_taken.add("max_tokens")
            return self._choice(messages, options)
        return choice

    def misshapen(self) -> ModelyardError:
        return ModelyardError(f"{self._url} does not answer as OpenAI's API does.", f"Check {self._setting}.")

    def _reason(self, body: str) -> str:
        """A server may repeat the key that it refuses."""
        with suppress(ValueError, LookupError, TypeError):
            body = str(json.loads(body)["error"]["message"])
        reason = " ".join((body.replace(self._key, "***") if self._key else body).split())[:300].rstrip(".")
        return reason and f": {reason}"

    def _ask(self, method: str, route: str, body: Any = None) -> Any:
        import httpx2

        def ask() -> Any:
            response = self._client.request(method, route, json=body)
            self._tries = _TRIES
            return response.raise_for_status().json()

        def tries(error: Exception) -> int:
            if isinstance(error, httpx2.HTTPStatusError):
                return self._tries if error.response.is_server_error or error.response.status_code in (408, 429) else 1
            return self._tries if isinstance(error, httpx2.HTTPError) else 1

        try:
            return with_retries(ask, tries)
        except httpx2.HTTPStatusError as error:
            kind = _Refused if error.response.status_code in (400, 403, 422) else ModelyardError
            problem = f"HTTP {error.response.status_code}{self._reason(error.response.text)}"
        except httpx2.HTTPError as error:
            kind, problem = ModelyardError, type(error).__name__
        raise kind(
            f"The {self._role} at {self._url} failed: {problem}.", f"Check {self._setting} and {self._variable}."
        )
