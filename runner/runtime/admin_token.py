"""The token with which a run reaches a gateway."""

import os
import secrets

_OF_THIS_PROCESS = secrets.token_hex(16)


def admin_token() -> str:
    """Returns the site's token. With none, a run's own gateway still keeps this machine's other users out."""
    return os.environ.get("MODELYARD_ADMIN_TOKEN", "").strip() or _OF_THIS_PROCESS
