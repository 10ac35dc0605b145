"""What every section of the config is made of."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from runner.units import is_duration


class Strict(BaseModel):
    """A section of the config. Its defaults are in conf/.

    A default here is what a stored config means if it lacks the key.
    """

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _no_password(url: str) -> str:
    if re.match(r"\w+://[^/]*@", url):
        raise ValueError("holds credentials. Remove them from the URL, and set them in the environment.")
    return url


def _http(url: str) -> str:
    if not re.fullmatch(r"https?://[^/\s]+\S*", url):
        raise ValueError("is not a URL. Start it with http:// or https://.")
    return url.rstrip("/")


def _duration(text: object) -> str:
    if not isinstance(text, str) or not is_duration(text):
        cause = f"cannot be {text}" if isinstance(text, int | float) else "is not a duration"
        raise ValueError(f"{cause}. Write a number and s, m, h or d, such as 30m, 12h or 7d.")
    return text


Text = Annotated[str, Field(min_length=1)]
Url = Annotated[Text, AfterValidator(_no_password)]
HttpUrl = Annotated[Url, AfterValidator(_http)]
Count = Annotated[int, Field(ge=1, le=10**7)]
Positive = Annotated[float, Field(gt=0, le=10**7)]
Seconds = Positive
Duration = Annotated[str, BeforeValidator(_duration)]
UNLESS_UNSET = Field(exclude_if=lambda value: value is None)
"""A search is named after whole sections, so a key that is added to them is left out until it is set."""
UNLESS_EMPTY = Field(exclude_if=lambda value: not value)
