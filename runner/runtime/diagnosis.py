"""Logging, and what becomes of an error that nobody expected. No secret reaches either."""

import logging
import os
import re
import sys
import tempfile
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from urllib.parse import unquote

from runner.errors import ModelyardError, first_line
from runner.runtime.home import home
from runner.runtime.install import lacking_library

VERBOSE = "MODELYARD_VERBOSE"
"""Set by --verbose, so that the programs which a run starts on this machine say more too."""
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY|WEBHOOK_URL|^MODELYARD_EXTERNAL_")
_SHORTEST_SECRET = 6
_PASSWORD_IN_URL = re.compile(r"(?<=://)([^/\s:@]*):([^/\s]*)(?=@)")
_QUERY_IN_URL = re.compile(r"""(://[^\s?"']*)\?[^\s"']*""")
_log = logging.getLogger(__name__)


class UnexpectedError(ModelyardError):
    """A fault in Modelyard or in a library. The fix names the file that holds its traceback."""


def is_verbose() -> bool:
    return os.environ.get(VERBOSE) == "1"


def configure_logging(verbose: bool) -> None:
    """Sends Modelyard's warnings to standard error. With `verbose`, its details and the libraries' output go too.

    The libraries stay above their debug level, at which they print signed requests.
    """
    handler = _ToStandardError()
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s" if verbose else "%(message)s"))
    if verbose:
        os.environ[VERBOSE] = "1"
    else:
        handler.addFilter(logging.Filter("runner"))
    logging.basicConfig(level=logging.INFO if verbose else logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("runner").setLevel(logging.DEBUG if verbose else logging.WARNING)
    logging.captureWarnings(True)


def quiet_unless_verbose(library: str, level: int = logging.ERROR) -> None:
    """Hides what a library logs about failures that Modelyard handles and explains itself."""
    if not is_verbose():
        logging.getLogger(library).setLevel(level)


def as_known_error(error: Exception) -> ModelyardError:
    """Returns an error that can be printed. An unexpected one gets its traceback saved."""
    if isinstance(error, ModelyardError):
        return error
    if lacking := lacking_library(error):
        return lacking
    _log.debug("an unexpected error", exc_info=error)
    cause = f"Modelyard met an unexpected {type(error).__name__}: {redacted(first_line(error))}."
    known = UnexpectedError(
        cause, f"{save_traceback(''.join(traceback.format_exception(error)))} Run it again, and report it if it stays."
    )
    known.__cause__ = error
    return known


def save_traceback(text: str) -> str:
    """Returns a sentence that says where it is."""
    prefix = f"modelyard-{datetime.now():%Y%m%d-%H%M%S}-"
    for folder in (home() / "errors", Path(tempfile.gettempdir())):  # the home may be what is wrong
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            descriptor, path = tempfile.mkstemp(".txt", prefix, folder)
            with os.fdopen(descriptor, "w", encoding="utf-8", errors="replace") as file:
                file.write(redacted(text))
            return f"Its traceback is in {path}."
    return "Its traceback could not be saved: --verbose shows it."


def redacted(text: str) -> str:
    """Removes the secrets of the environment, and the passwords and signatures that URLs can hold."""
    secrets = [value.strip() for name, value in os.environ.items() if _SECRET_NAME.search(name.upper())]
    secrets += [
        secret.partition("://")[2].partition("/")[2] for secret in secrets
    ]  # a URL's path is often logged alone
    if password := _PASSWORD_IN_URL.search(os.environ.get("MODELYARD_DATABASE_URL", "")):
        secrets += [password[2], unquote(password[2])]
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return _QUERY_IN_URL.sub(r"\1?***", _PASSWORD_IN_URL.sub(r"\1:***", text))


class _ToStandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        """It looks the stream up each time, because a terminal's live table replaces it while it is shown."""
        with suppress(OSError, ValueError):
            print(redacted(self.format(record)), file=sys.stderr, flush=True)
