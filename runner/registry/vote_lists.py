"""The votes of one file, in the form in which the registry keeps and compares them."""

import hashlib
import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from functools import cached_property

Vote = tuple[str, str, float]
"""A vote holds the left name, the right name, and the left's share of the win."""


@dataclass(frozen=True)
class VoteList:
    votes: Sequence[Vote]
    ids: Sequence[str] | None = None
    """Each vote's id, if the file has one for each."""
    details: Sequence[int] | None = None
    """A checksum of each row's other cells, such as its time and its voter, if the file has any."""
    repeated_rows: int = 0
    """The file had so many more rows, each of which repeated a vote together with its id."""
    rows_without_an_id: int = 0
    """In a file that has ids, so many rows lack one. They are given one that is made from their other cells."""

    @cached_property
    def keys(self) -> list[Vote]:
        """The votes as they are compared, which is without regard to letter case."""
        lowered = {vote: (vote[0].lower(), vote[1].lower(), vote[2]) for vote in set(self.votes)}
        return [lowered[vote] for vote in self.votes]

    @cached_property
    def has_row_numbers(self) -> bool:
        """Whether its ids only count its rows, as another file's may do as well."""
        ids = set(self.ids or ())
        return any(ids == set(map(str, range(first, first + len(self.votes)))) for first in (0, 1))

    def prefix_digests(self, lengths: Collection[int]) -> dict[str, int]:
        """Names the whole list and its beginnings of these lengths, as release 0.1 named an import."""
        digest, prefixes = hashlib.sha256(), {}
        for count, (left, right, score) in enumerate(self.votes, 1):
            digest.update(f"{left}\n{right}\n{score}\n".lower().encode())
            if count in lengths or count == len(self.votes):
                prefixes[digest.hexdigest()] = count
        return prefixes


@dataclass(frozen=True)
class StoredVotes:
    file: VoteList
    counted: Sequence[int]
    """The places in the file of the votes that were new."""
    was_forced: bool = False
    """It was counted whole at its user's word, so other imports may have the same ids."""

    @property
    def added(self) -> list[Vote]:
        return [self.file.votes[place] for place in self.counted]

    def packed(self) -> bytes:
        values = {field.name: getattr(self.file, field.name) for field in fields(VoteList)}
        return zlib.compress(
            json.dumps(values | {"counted": self.counted, "was_forced": self.was_forced}).encode(), level=1
        )

    @classmethod
    def unpack(cls, packed: bytes) -> "StoredVotes":
        values = json.loads(zlib.decompress(packed))
        votes = [(left, right, score) for left, right, score in values["votes"]]
        return cls(VoteList(votes, values["ids"], values["details"]), values["counted"], values["was_forced"])
