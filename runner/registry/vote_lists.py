"""The votes of one file, in the form in which the registry keeps them."""

import hashlib
import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

Vote = tuple[str, str, float]
"""A vote holds the left name, the right name, and the left's share of the win."""
Cast = tuple[Vote, str | None]
"""A vote, and the hash of its voter if that is known."""
ONLY_A_VOTER = "voter"
"""The `columns` of a file that has no other."""
_STORED = ("votes", "ids", "details", "voters")


@dataclass(frozen=True)
class VoteList:
    votes: Sequence[Vote]
    ids: Sequence[str] | None = None
    """Each vote's id, if the file has one for each."""
    details: Sequence[int] | None = None
    """A checksum of each row's other cells, such as its time and its voter, if the file has any."""
    voters: Sequence[str | None] | None = None
    columns: str | None = None
    """Names those other cells and how their dates are written. Only then can two files' checksums be compared."""
    repeated_rows: int = 0
    """The file had so many more rows, each of which repeated a vote together with its id."""
    rows_without_an_id: int = 0
    """In a file that has ids, so many rows lack one. They are given one that is made from their other cells."""
    rows_without_a_rival: int = 0
    """The file had so many more rows, each of which rated one model alone."""

    @property
    def identical_rows(self) -> int:
        """So many rows equal an earlier one, in a file whose other cells mostly tell its rows apart."""
        if self.ids or not self.details or self.columns == ONLY_A_VOTER or 2 * len(set(self.details)) < len(self.votes):
            return 0
        return len(self.votes) - len(set(zip(self.votes, self.details, strict=True)))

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
    """It was counted at its user's word, although other imports have the same ids."""

    def cast(self, place: int) -> Cast:
        return self.file.votes[place], self.file.voters[place] if self.file.voters else None

    @property
    def added(self) -> list[Cast]:
        return list(map(self.cast, self.counted))

    def packed(self) -> bytes:
        values = {name: getattr(self.file, name) for name in _STORED}
        return zlib.compress(
            json.dumps(values | {"counted": self.counted, "was_forced": self.was_forced}).encode(), level=1
        )

    @classmethod
    def unpack(cls, packed: bytes) -> "StoredVotes":
        values = json.loads(zlib.decompress(packed))
        votes = [(left, right, score) for left, right, score in values["votes"]]
        file = VoteList(votes, values["ids"], values["details"], values.get("voters"))
        return cls(file, values["counted"], values["was_forced"])


def in_order(vote: Vote) -> Vote:
    """Returns the vote as it is compared and counted: with its names in lower case, and in their order."""
    left, right, score = vote[0].lower(), vote[1].lower(), float(vote[2])
    return (left, right, score) if left < right else (right, left, 1 - score)
