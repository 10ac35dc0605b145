"""A key for each app that calls the gateway."""

import re
from collections.abc import Iterable

from runner import units
from runner.api.looking import open_registry
from runner.errors import InputError
from runner.registry.registry import Registry
from runner.registry.tables import AppKeyRow
from runner.results.live import PLAYGROUND, AppKey

_A_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_TAKEN = ("chat-token", "admin-token", PLAYGROUND)


def create_key(
    app: str, *, aliases: str | Iterable[str] = (), rate: str | None = None, registry: Registry | None = None
) -> str:
    """Returns the key, which cannot be shown again. With no aliases, it may ask any alias or submission."""
    if not _A_NAME.fullmatch(app) or app in _TAKEN:
        fix = f"Use up to 64 letters, digits and dashes, and none of {', '.join(_TAKEN)}."
        raise InputError(f"{app!r} cannot be an app's name.", fix)
    if rate is not None:
        try:
            units.rate(rate)
        except ValueError as error:
            raise InputError(f"{error}.", "The least is 1/day.") from None
    registry = registry or open_registry(create=True)
    allowed = sorted({aliases} if isinstance(aliases, str) else set(aliases))
    for alias in allowed:
        registry.fleets.require_alias(alias)
    return registry.apps.create_key(app, allowed, rate)


def keys(*, registry: Registry | None = None) -> list[AppKey]:
    """Returns each key's limits and all that it has used, the oldest first. Revoked keys are among them."""
    return list(map(_described, (registry or open_registry()).apps.all_keys()))


def revoke_key(app: str, *, registry: Registry | None = None) -> AppKey:
    """Every gateway refuses the app's key within two seconds."""
    return _described((registry or open_registry()).apps.revoke_key(app))


def _described(row: AppKeyRow) -> AppKey:
    return AppKey.model_validate(row, from_attributes=True)
