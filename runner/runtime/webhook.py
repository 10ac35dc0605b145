"""Posts to MODELYARD_WEBHOOK_URL. The URL is a secret for most receivers, and is never repeated."""

import logging
import os
from collections.abc import Mapping

from runner.runtime.diagnosis import redacted


def webhook_url() -> str | None:
    return os.environ.get("MODELYARD_WEBHOOK_URL", "").strip() or None


def post_to_webhook(text: str, fields: Mapping[str, object]) -> str | None:
    """Returns what went wrong, if anything did. With no URL it does nothing."""
    url = webhook_url()
    if url is None:
        return None
    import httpx2  # slow to import, and few runs need it

    logging.getLogger("httpx2").addFilter(_without_secrets)  # it logs each URL, and the caller's program may show that
    try:
        response = httpx2.post(url, json=_redacted_texts({"text": f"Modelyard: {text}", **fields}), timeout=10)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        return type(error).__name__
    return None if response.is_success else f"HTTP {response.status_code}"


def _without_secrets(record: logging.LogRecord) -> bool:
    record.msg, record.args = redacted(record.getMessage()), ()
    return True


def _redacted_texts(value: object) -> object:
    """An error can quote an engine's log."""
    if isinstance(value, dict):
        return {key: _redacted_texts(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_redacted_texts(inner) for inner in value]
    return redacted(value) if isinstance(value, str) else value
