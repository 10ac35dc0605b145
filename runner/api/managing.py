"""Looks at submissions, and takes them out of service."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from os import PathLike, fspath
from typing import TYPE_CHECKING, get_args

from runner import units
from runner.api.arguments import Ids, as_list, opened
from runner.api.progress import Announcer, OnProgress
from runner.clock import now
from runner.errors import InputError, ModelyardError, suggest
from runner.results.engines import SiteUsage
from runner.results.race import Race
from runner.results.record import Record, Status
from runner.results.traffic import Alias

if TYPE_CHECKING:
    from runner.registry.registry import Registry
    from runner.registry.submissions import Line


class TornDown(list[Record]):
    """The records of the submissions that were torn down."""

    def __init__(self, records: Iterable[Record], removed_services: list[str], errors: list[ModelyardError]) -> None:
        super().__init__(records)
        self.removed_services, self.errors = removed_services, errors

    def raise_for_failure(self) -> None:
        if self.errors:
            raise ModelyardError("\n".join(error.cause for error in self.errors), self.errors[0].fix)


def status(
    ids: Ids | None = None,
    *,
    statuses: Status | Iterable[Status] = (),
    owner: str | None = None,
    model: str | PathLike[str] | None = None,
    registry: "Registry | None" = None,
) -> list[Record]:
    """Returns the whole records of these ids, or with no ids the records of all that match the filters.

    It first brings in the results of background jobs, and closes the trials of runs that have died.
    """
    from runner.reports.records import read_records

    if ids is not None and (statuses or owner or model):
        raise InputError("Filters do not apply to ids.", "Give either some ids, or statuses, owner and model.")
    registry = _caught_up(registry)
    if ids is None:
        return read_records(registry, registry.submissions.all(*_known(statuses), owner=owner, model=_text(model)))
    return read_records(registry, [registry.submissions.get(name) for name in as_list(ids)], in_full=True)


def listing(
    *,
    statuses: Status | Iterable[Status] = (),
    owner: str | None = None,
    model: str | PathLike[str] | None = None,
    registry: "Registry | None" = None,
) -> list["Line"]:
    """Returns a few figures of each submission, several times as quickly as `status`."""
    return _caught_up(registry).submissions.listing(*_known(statuses), owner=owner, model=_text(model))


def usage(*, registry: "Registry | None" = None) -> SiteUsage:
    """Returns what each engine holds, and the GPU hours and their cost so far, by submission and by owner."""
    from runner.reports.usage import read_usage

    return read_usage(opened(registry))


def races(*, registry: "Registry | None" = None) -> list[Race]:
    """Returns the races that are under way or have ended in the last two weeks, the newest first."""
    from runner.reports.races import read_races

    return read_races(opened(registry))


def aliases(*, registry: "Registry | None" = None) -> list[Alias]:
    """Returns each alias with its members, the shares that were set for them, and the shares that they get now."""
    from runner.reports.traffic import read_aliases

    return read_aliases(opened(registry))


def deactivate(
    ids: Ids = (),
    *,
    owner: str | None = None,
    older_than: str | timedelta | None = None,
    on_progress: OnProgress | None = None,
    registry: "Registry | None" = None,
) -> list[Record]:
    """Stops serving submissions: those with these ids, or those of an owner and older than an age such as "7d".

    A submission that is pinned or behind an alias goes only by its id. Each keeps its services until the manager's
    grace time ends, and `redeploy` brings it back with its votes.
    """
    from runner.fencing import all_or_nothing
    from runner.lifecycle import retire
    from runner.reports.records import read_records

    names, say = as_list(ids), Announcer(on_progress).line
    if bool(names) == bool(owner or older_than not in (None, "")):
        raise InputError("Say what to deactivate.", "Give either some ids, or --owner and --older-than.")
    least_age, registry = _age("0s" if older_than in (None, "") else older_than), opened(registry)
    submissions, targets, reason = registry.submissions, registry.fleets.alias_targets(), "an admin request"
    chosen = [submissions.get(name).id for name in names]
    with all_or_nothing():
        for name in chosen:
            if not retire.deactivate(registry, name, "admin", reason, say):
                say(f"{name} is {submissions.get(name).status} already")
            elif name in targets:
                _say_what_its_aliases_do(registry, name, say)
        for row in () if names else submissions.all("deployed", owner=owner):
            if now() - row.created < least_age:
                continue
            if retire.deactivate(registry, row.id, "admin", reason, say, retire.is_pinned_or_behind_an_alias):
                chosen.append(row.id)
            elif submissions.get(row.id).status == "deployed":
                say(f"{row.id} is pinned or behind an alias, and goes only by its id")
    return read_records(registry, [submissions.get(name) for name in chosen])


def teardown(
    ids: Ids = (),
    *,
    all: bool = False,
    check: bool = True,
    on_progress: OnProgress | None = None,
    registry: "Registry | None" = None,
) -> TornDown:
    """Retires submissions for good, and removes the services that only they used. Records and artifacts stay.

    One that cannot go stops no other. It is then raised at the end, or with `check=False` listed in `errors`.
    """
    from runner.lifecycle.teardown import tear_down
    from runner.registry.statuses import LIVE
    from runner.reports.records import read_records

    names = as_list(ids)
    if bool(names) == all:
        raise InputError("Say what to tear down.", "Give either some ids or --all.")
    registry = opened(registry)
    rows = registry.submissions.all(*LIVE) if all else [registry.submissions.get(name) for name in names]
    say = Announcer(on_progress).line
    done = tear_down(registry, [row.id for row in rows], all, say)
    for row in rows:
        if row.status == "deployed" and row.id in done.torn_down:
            _say_what_its_aliases_do(registry, row.id, say)
    records = read_records(registry, [registry.submissions.get(name) for name in done.torn_down])
    result = TornDown(records, done.removed_services, done.errors)
    if check:
        result.raise_for_failure()
    return result


def _say_what_its_aliases_do(registry: "Registry", retired: str, say: Callable[[str], None]) -> None:
    for alias in aliases(registry=registry):
        if any(member.submission_id == retired and member.set_percent for member in alias.members):
            now_what = (
                "whose other targets now take its share"
                if alias.is_served
                else "which now has no deployed member, and refuses requests"
            )
            say(f"{retired} was behind the alias {alias.name}, {now_what}")


def _caught_up(registry: "Registry | None") -> "Registry":
    registry = opened(registry)
    registry.trials.close_abandoned()
    if registry.jobs.all():
        from runner.pipeline.background import advance_jobs

        advance_jobs(registry)
    return registry


def _known(statuses: Status | Iterable[Status]) -> list[Status]:
    wanted = [statuses] if isinstance(statuses, str) else list(statuses)
    for unknown in set(wanted) - set(get_args(Status)):
        raise InputError(f"There is no status {unknown!r}.", suggest(str(unknown), get_args(Status)))
    return wanted


def _text(model: str | PathLike[str] | None) -> str | None:
    return None if model is None else fspath(model)


def _age(given: object) -> timedelta:
    if isinstance(given, timedelta):
        return given
    if not isinstance(given, str) or not units.is_duration(given):
        raise InputError(f"{given!r} is not an age.", "Write it like 12h or 7d.")
    return timedelta(seconds=units.seconds(given))
