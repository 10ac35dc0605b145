"""Hides the control tokens in users' text from a chat template, and from the marking of what it writes."""

import re
import secrets
from collections.abc import Collection

_PRIVATE_USE = range(0x100000, 0x10FFFE)


class Disguise:
    """A control token's first character is swapped for characters that nobody can guess, and later swapped back."""

    def __init__(self, markers: Collection[str]) -> None:
        nonce = "".join(chr(secrets.choice(_PRIVATE_USE)) for _ in range(4))
        self._masks = {
            first: nonce + chr(_PRIVATE_USE[index]) for index, first in enumerate({marker[0] for marker in markers})
        }
        self._originals = {mask: first for first, mask in self._masks.items()}
        self._mask = re.compile(f"{nonce}.")
        self._marker_start = re.compile(f"(?={any_of(markers)}).", re.DOTALL)
        self._any_first = re.compile(any_of(self._masks))

    def would_hide(self, text: str) -> bool:
        """Says whether `hide` could change this text, or any part of it."""
        return self._any_first.search(text) is not None

    def hide(self, text: str, every_first_character: bool = False) -> str:
        """With `every_first_character`, no template can make a control token of the text, however it joins it."""
        pattern = self._any_first if every_first_character else self._marker_start
        return pattern.sub(lambda match: self._masks[match[0]], text)

    def reveal(self, text: str) -> str:
        return self._mask.sub(lambda match: self._originals.get(match[0], match[0]), text)


def any_of(texts: Collection[str]) -> str:
    """Returns a regular expression for the longest of these texts."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
