"""Asks a judge at an OpenAI-compatible URL, and waits out one that is busy."""

import os
from collections.abc import Mapping
from itertools import count
from typing import Any

from runner.errors import ModelyardError
from runner.retries import back_off

_TRIES = 10
_TRIES_UNTIL_REACHED = 6  # a wrong address fails in seconds


class JudgeClient:
    def __init__(self, url: str, model: str | None, setting: str) -> None:
        """`setting` is the config key that holds the URL."""
        import httpx2  # slow to import, and most runs have no judge

        self._url, self._setting = url, setting
        key = os.environ.get("MODELYARD_JUDGE_API_KEY", "").strip()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._client = httpx2.Client(base_url=f"{url.removesuffix('/v1')}/v1", headers=headers, timeout=120)
        self._model, self._tries = model, _TRIES_UNTIL_REACHED

    def complete(self, messages: list[dict[str, str]], **options: Any) -> tuple[str, dict[str, Any]]:
        """Returns what the judge said, and the whole choice."""
        try:
            self._model = self._model or self._ask("GET", "/models")["data"][0]["id"]
            body = {"model": self._model, "messages": messages, "temperature": 0, **options}
            choice = self._ask("POST", "/chat/completions", body)["choices"][0]
            return str(choice["message"]["content"]), choice
        except (ValueError, LookupError, TypeError):
            raise self.misshapen() from None

    def misshapen(self) -> ModelyardError:
        return ModelyardError(f"{self._url} does not answer as OpenAI's API does.", f"Check {self._setting}.")

    def _ask(self, method: str, route: str, body: Any = None) -> Any:
        import httpx2

        for failures in count():
            headers: Mapping[str, str] = {}
            try:
                response = self._client.request(method, route, json=body)
                self._tries = _TRIES
                if response.is_success:
                    return response.json()
                problem, headers = f"HTTP {response.status_code}", response.headers
                if response.status_code < 500 and response.status_code not in (408, 429):
                    break
            except httpx2.HTTPError as error:
                problem = type(error).__name__
            if failures + 1 == self._tries:
                break
            back_off(failures, headers)
        raise ModelyardError(
            f"The judge at {self._url} failed: {problem}.", f"Check {self._setting} and MODELYARD_JUDGE_API_KEY."
        )
