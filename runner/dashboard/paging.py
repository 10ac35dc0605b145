"""One page of a long list."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Query

PageNumber = Annotated[int, Query(ge=1)]


@dataclass(frozen=True)
class Paging:
    number: int
    size: int
    total: int

    @property
    def start(self) -> int:
        """Counts the lines on the earlier pages."""
        return (self.number - 1) * self.size

    @property
    def end(self) -> int:
        return min(self.number * self.size, self.total)
