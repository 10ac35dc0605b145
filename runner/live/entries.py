"""What the log keeps of a request, and of a score."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

LONGEST_REQUEST_ID = 200


@dataclass(slots=True)
class Reply:
    """A row of the log. A request that failed has one too."""

    id: str
    time: datetime
    expires: datetime
    app: str
    status: int
    request_id: str | None = None
    user: str | None = None
    is_named: bool = False
    """If the request named no user, `user` stands for all who open a conversation with these words."""
    alias: str | None = None
    split: str | None = None
    """Names the shares by which the alias divided its users just then."""
    assigned: str | None = None
    """This member is the user's own."""
    submission_id: str | None = None
    """This one was asked last."""
    failed: bool | None = None
    """Whether the user's own member failed. None if it was not asked, or the fault was not its own."""
    seconds: float | None = None
    first_token_seconds: float | None = None
    input_tokens: int = 0
    cached_tokens: int = 0
    output_tokens: int = 0
    flaws: str = ""
    """Their names, with spaces between."""

    # The conversation's shape, and keyed hashes of its parts.
    depth: int = 0
    is_message: bool = False
    """Whether it ends on the user's words, and not on a tool's result."""
    question_hash: int | None = None
    """Of all that a retry would send again."""
    turn_hash: int | None = None
    """Of its newest turn."""
    text_hash: int | None = None
    """Of the reply."""
    last_turn_hash: int | None = None
    last_text_hash: int | None = None
    """These two are of the exchange before, as this request tells it."""

    # What `inference.py` finds.
    repeats: bool = False
    parent: str | None = None
    """The id of the reply before it in its conversation."""
    retried: bool = False
    chosen: bool = False
    rejected: bool = False
    went_on: datetime | None = None
    """When the conversation moved past this turn."""

    @property
    def is_whole(self) -> bool:
        return self.status == 200

    @property
    def is_one_persons(self) -> bool:
        """Strangers may open with the same words, but they do not go on from the same reply."""
        return self.question_hash is not None and (self.is_named or self.parent is not None)


@dataclass(frozen=True, slots=True)
class Entry:
    """A reply on its way to the log."""

    reply: Reply
    shares: Mapping[str, float] | None = None
    to_examine: tuple[str, bool, str] | None = None
    """The arguments of `flags_of`, which is too slow for the gateway's process. They are not stored."""
    texts: str | None = None
    """As JSON."""
    texts_expire: datetime | None = None


@dataclass(frozen=True, slots=True)
class Score:
    reply_id: str
    name: str
    value: float
    time: datetime
    expires: datetime
