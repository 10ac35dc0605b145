"""The leaderboard, and votes that come from files or go to them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any

from runner.api.arguments import Paths, age_of
from runner.api.looking import open_registry
from runner.arena.standings import BoardRow, best_first, standings
from runner.arena.standings import leaderboard as rated_rows
from runner.arena.vote_file import preference_pairs, read_vote_list, vote_rows
from runner.errors import InputError, suggest
from runner.registry.imports import WhenAlike
from runner.registry.registry import Registry
from runner.registry.tables import VoteFileRow
from runner.results.record import TakenAction
from runner.runtime.clock import now

_WORTH_A_FIT = 10_000


class Leaderboard(list[BoardRow]):
    """A row for each model that has had a battle or is deployed."""

    def __init__(self, rows: Iterable[BoardRow], display_names: dict[str, str]) -> None:
        super().__init__(rows)
        self.display_names = display_names

    def best_first(self) -> list[BoardRow]:
        return best_first(self)


@dataclass(frozen=True)
class VoteImport:
    number: int | None
    """Release 0.1 kept only an import's totals. Such a one has no number, and cannot be taken back."""
    time: datetime
    file: str | None
    votes: int
    added: int | None


@dataclass(frozen=True)
class ImportedVotes:
    number: int | None
    """None if no vote was new."""
    added: int
    already_imported: int
    voters: int
    models: int
    outside_models: int
    new_outside_models: list[str]
    known_models: set[str]
    """Every name that has had a battle or is a submission's id, in lower case."""
    identical_rows: int
    repeated_rows: int
    rows_without_an_id: int
    rows_without_a_rival: int
    replaced: list[VoteImport]
    actions: list[TakenAction]
    """What these votes have decided in races."""


@dataclass(frozen=True)
class ExportedVotes:
    rows: list[dict[str, Any]]
    left_out: dict[str, int]
    """The number of battles for each reason."""
    lacks_release_0_1: bool
    """That release imported votes of which it kept only the totals."""


def leaderboard(
    overrides: Iterable[str] = (),
    *,
    group: str | None = None,
    config_dirs: Paths = (),
    registry: Registry | None = None,
) -> Leaderboard:
    """Returns each model's rank, rating and battles, by the site's `arena` settings."""
    from runner.api.configs import site_settings  # Hydra is slow to import, and the rest of this file needs none

    registry, arena = registry or open_registry(), site_settings(overrides, config_dirs=config_dirs).arena
    if arena.anchor and (known := registry.votes.tallies()) and arena.anchor.lower() not in known:
        raise InputError(f"The anchor {arena.anchor} has had no battle.", suggest(arena.anchor, known))
    rows = rated_rows(registry, arena, ranking_group=group)
    labels = registry.browsing.labels([row["submission_id"] for row in rows])
    return Leaderboard(rows, {one: name for one, (name, _, _) in labels.items() if name})


def import_votes(
    file: str | PathLike[str], *, when_alike: WhenAlike = "ask", registry: Registry | None = None
) -> ImportedVotes:
    """Counts the new votes of a file. One that looks like an earlier import is refused, short of `add` or `replace`."""
    votes, registry = read_vote_list(Path(file)), registry or open_registry(create=True)
    submissions = registry.submissions.ids().keys()
    before = submissions | registry.votes.tallies().keys()
    imported, actions = registry.imports.add(votes, Path(file).name, when_alike), []
    if imported.added >= _WORTH_A_FIT:
        standings(registry, None)  # so that the next to look need not wait for it
    if registry.races.open():
        from runner.experiments.races import judge_races  # it is slow to import

        actions = judge_races(registry)
    names = {name.lower(): name for left, right, _ in reversed(votes.votes) for name in (left, right)}
    return ImportedVotes(
        number=imported.number,
        added=imported.added,
        already_imported=len(votes.votes) - imported.added,
        voters=len(set(filter(None, votes.voters or ()))),
        models=len(names),
        outside_models=len(names.keys() - submissions),
        new_outside_models=sorted(name for key, name in names.items() if key not in before),
        known_models=before | names.keys(),
        identical_rows=votes.identical_rows,
        repeated_rows=votes.repeated_rows,
        rows_without_an_id=votes.rows_without_an_id,
        rows_without_a_rival=votes.rows_without_a_rival,
        replaced=list(map(_described, imported.replaced)),
        actions=actions,
    )


def vote_imports(*, registry: Registry | None = None) -> list[VoteImport]:
    """Returns the imports, the oldest first."""
    imports = (registry or open_registry()).imports
    old = [VoteImport(None, row.time, None, row.votes, None) for row in imports.of_release_0_1()]
    return [*old, *map(_described, imports.listing())]


def remove_imports(numbers: Iterable[int], *, registry: Registry | None = None) -> list[VoteImport]:
    """Takes back the votes that these imports added."""
    return list(map(_described, (registry or open_registry()).imports.remove(list(numbers))))


def remove_voter(voter: str, *, registry: Registry | None = None) -> int:
    """Takes back all the votes of one voter, and returns their number."""
    if not (count := (registry or open_registry()).votes.remove_voter(voter)):
        raise InputError("No vote is by that voter.", "Give their name, or the hash that `votes export` shows.")
    return count


def export_votes(*, pairs: bool = False, registry: Registry | None = None) -> ExportedVotes:
    """Returns the votes as `import_votes` reads them, or with `pairs` the battles' texts for TRL's trainers."""
    registry, left_out = registry or open_registry(), Counter[str]()
    rows = list(preference_pairs(registry, left_out) if pairs else vote_rows(registry))
    return ExportedVotes(rows, dict(left_out), not pairs and bool(registry.imports.of_release_0_1()))


def forget_texts(
    *, user: str | None = None, older_than: str | timedelta | None = None, registry: Registry | None = None
) -> int:
    """Deletes the texts of battles, and returns how many had any. Their votes still count."""
    if older_than in (None, "") and not user:
        raise InputError("Say whose texts to delete.", "Give --user NAME or --older-than AGE. An age of 0s means all.")
    before = None if older_than in (None, "") else now() - age_of(older_than)
    return (registry or open_registry()).battle_texts.forget(before, user)


def _described(row: VoteFileRow) -> VoteImport:
    return VoteImport(row.number, row.time, row.file, row.votes, row.added)
