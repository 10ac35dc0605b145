"""In what order variants run, and what fits the GPUs. A batch must never wait for GPUs that only it can free."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, zip_longest
from typing import ClassVar

from runner.converge.rules.traffic import Visits, passing
from runner.converge.rules.variants import Try, is_left_out, is_measured
from runner.converge.state import Change, Observed, Step, Wanted
from runner.errors import InputError


class Announce(Change):
    """Tells the user how far the batch has got."""


class Wave(Announce):
    pass


class MakeWay(Change):
    """Retires a variant that has been measured, once the jobs that need its services have ended."""

    kind = "retire"


class SetAside(Change):
    """Retires and frees a variant that has been measured and is not needed, unless somebody relies on it."""

    kind = "retire"


@dataclass(frozen=True, kw_only=True)
class Free(Change):
    keep: tuple[str, ...] = ()
    """A coming variant will take over this service's engine."""


class Choose(Change):
    """Stands for changes that only the results of the batch can name. They take its place once those are in."""

    kind = "choose"


@dataclass(frozen=True, kw_only=True)
class UndoUpgrade(Change):
    """Those that have moved to new services go back, by the same checked path."""

    kind: ClassVar[str] = "undo_upgrade"
    failed: str = field(default="", compare=False)
    moved: tuple[str, ...] = field(default=(), compare=False)
    stopped: tuple[str, ...] = field(default=(), compare=False)
    """These have not failed themselves."""


def lack_of_room(wanted: Wanted, observed: Observed, visits: Visits) -> InputError | None:
    active = [name for name, seen in observed.variants.items() if not is_left_out(wanted, seen)]
    limit = min(wanted.budget, wanted.cap)
    if wanted.kind == "fleet" and (needed := _count(wanted, active)) > limit:
        return InputError(f"The fleet needs {needed} GPUs, and the budget is {limit:g}.", "Raise it, or list less.")
    if wanted.kind == "fleet":
        return None if any(seen.outcome for seen in observed.variants.values()) else _peak(wanted, observed, active)
    pending = _pending(observed, visits) if wanted.kind != "one" else []
    for name in active:
        needed = _count(wanted, [name])
        if name in pending and needed > limit:
            return InputError(
                f"{name or 'The variant'} needs {needed} GPUs with its reward model, and the budget is {limit:g}.",
                "Raise batch.max_gpus or cluster.max_gpus.",
            )
        if needed > wanted.cap:
            return InputError(
                f"It needs {needed} GPUs, and cluster.max_gpus is {wanted.cap:g}.", "Raise the cap, or use fewer."
            )
    has_to_fit = [*_running(wanted, observed, pending), *pending] if wanted.no_room and pending else []
    return wanted.no_room if len(waves(wanted, observed, has_to_fit)) > 1 else None


def waves(wanted: Wanted, observed: Observed, names: Iterable[str]) -> list[list[str]]:
    """Variants that share a service go together. If others fill the site's cap, each group waits on its own."""
    ours = {seen.submission.id for seen in observed.variants.values() if seen.submission}
    others = {service: gpus for service, gpus, users in observed.gpus_in_use if users - ours}
    planned, used = list[list[str]](), dict[str, int]()
    for group in _by_service(wanted, names):
        together = used | _gpus(wanted, group)
        if planned and sum(together.values()) <= wanted.budget and sum((others | together).values()) <= wanted.cap:
            planned[-1] += group
            used = together
        else:
            planned.append(group)
            used = _gpus(wanted, group)
    return planned


def in_waves(wanted: Wanted, observed: Observed, visits: Visits) -> Iterator[Step]:
    """What was live before the sweep takes none of its budget. It retires neither that nor a fleet's member."""
    pending = _pending(observed, visits)
    planned, running = waves(wanted, observed, pending), _running(wanted, observed, pending)
    others = [name for name in visits if name not in pending]
    earlier, joins = sum(isinstance(change, Wave) for change in observed.done), bool(planned[1:] or observed.members)
    spared = {
        n for n, seen in observed.variants.items() if seen.submission and seen.submission.id in observed.in_fleets
    }
    total, depends_on = earlier + len(planned), None
    for number, wave in enumerate(planned, earlier + 1):
        revived = [name for name in wave if visits[name].revives]
        leaving = [name for later in waves(wanted, observed, [*wave, *running])[1:] for name in later]
        if leaving and not revived:  # only the best takes no more room than it needs
            engines = {wanted.variants[name].chat_service for name in wave}
            leaving = [name for name in running if wanted.variants[name].chat_service not in engines]
        yield [
            Announce(name, f"{visits[name].submission_id} is the best, and is deployed again") for name in revived[:1]
        ]
        yield [visits[name] for name in others if name in leaving]
        yield [MakeWay(name, "the sweep's GPU budget", depends_on=depends_on) for name in leaving if name not in spared]
        yield _freeing(wanted, observed, wave)
        heading = [Wave(str(number), f"wave {number} of {total}: {len(wave)} variants")] if total > 1 else []
        names = interleaved(wanted, [*wave, *(name for name in others if name not in leaving)])
        yield [*heading * (not revived), *(replace(visits[name], joins=joins and name in wave) for name in names)]
        running, others = [name for name in running if name not in leaving] + wave, []
        depends_on = "it passes its gates"
    yield [visits[name] for name in others]
    yield _freeing(wanted, observed, [])
    has_left = bool(planned[1:]) or any(map(is_measured, observed.variants.values())) or bool(observed.members)
    if any(not visits[name].revives for name in pending) and wanted.kind == "sweep" and has_left:
        yield [Choose("the best", "it ends deployed, and others make way for it", depends_on="it has been retired")]
    elif planned and wanted.kind == "race" and not wanted.live:
        yield [Choose("the entrants", "they end deployed, and the others retired", depends_on="too many pass")]


def as_a_fleet(wanted: Wanted, observed: Observed, visits: Visits) -> Iterator[Step]:
    """Baselines go first and then the other members. Changed services follow, a few at a time."""
    rolling = _rolling(wanted, observed)
    outcomes = {name: outcome for name in rolling if (outcome := observed.variants[name].outcome)}
    if failed := [name for name, outcome in outcomes.items() if outcome.error]:
        # One that failed has moved too, if its service was replaced in place for another.
        moved = [
            name
            for name, seen in observed.variants.items()
            if name in rolling and seen.submission and seen.submission.services != seen.services_before
        ]
        stopped = tuple(name for name in rolling if name not in failed)
        yield [UndoUpgrade(wanted.name, failed=outcomes[failed[0]].submission_id, moved=tuple(moved), stopped=stopped)]
    joining = {name: replace(visit, joins=True) for name, visit in visits.items()}
    others = [name for name in visits if name not in rolling]
    first = {
        name
        for name in others
        if (baseline := visits[name].baseline) and baseline.fingerprint == wanted.variants[name].fingerprint
    }
    yield [joining[name] for name in interleaved(wanted, (name for name in others if name in first))]
    yield [joining[name] for name in interleaved(wanted, (name for name in others if name not in first))]
    groups, awaited = _by_service(wanted, rolling), list[str]()
    for start in range(0, len(groups), wanted.max_rolling):
        end = min(start + wanted.max_rolling, len(groups))
        if names := [name for name in interleaved(wanted, chain(*groups[start:end])) if name in visits]:
            heading = Announce(f"upgrade {start}", f"replacing services {start + 1} to {end} of {len(groups)}")
            yield [heading, *(replace(joining[name], depends_on=passing(awaited)) for name in names)]
            awaited += names
    if awaited and len(rolling) > 1:
        yield [UndoUpgrade(wanted.name, "those that have moved go back", depends_on="one of them fails")]


def interleaved(wanted: Wanted, names: Iterable[str]) -> list[str]:
    """The first variant of each service goes first, so that the slow steps overlap."""
    return [name for name in chain(*zip_longest(*_by_service(wanted, names))) if name is not None]


def _pending(observed: Observed, visits: Visits) -> list[str]:
    """Returns those that take a part of a sweep's budget. The deployed ones hold theirs already, and so go first."""
    tried = [name for name, visit in visits.items() if isinstance(visit, Try)]
    waiting = [name for name in tried if observed.variants[name].status != "deployed"]
    return [name for name in tried if _is_ours(observed, name)] + waiting


def _running(wanted: Wanted, observed: Observed, pending: Collection[str]) -> list[str]:
    return [
        name
        for name, seen in observed.variants.items()
        if seen.submission and _is_ours(observed, name) and name not in pending
        if seen.submission.id not in wanted.unwanted
    ]


def _is_ours(observed: Observed, name: str) -> bool:
    submission = observed.variants[name].submission
    return bool(submission and submission.status == "deployed" and submission.id in observed.members)


def _freeing(wanted: Wanted, observed: Observed, coming: Iterable[str]) -> Step:
    starting = {one.chat_service: one.shape for one in map(wanted.variants.__getitem__, coming)}
    needed = Counter(shape for service, shape in starting.items() if service not in observed.holders)
    spare, changes = dict(observed.spare_engines), []
    for seen in filter(is_measured, observed.variants.values()):
        assert seen.submission
        held = {service for service, holders in observed.holders.items() if seen.submission.id in holders}
        keep = tuple(service for service in held & spare.keys() if needed[spare[service]])
        needed -= Counter(map(spare.pop, keep))
        if held - set(keep):
            changes.append(Free(seen.submission.id, keep=keep))
    return changes


def _rolling(wanted: Wanted, observed: Observed) -> list[str]:
    return [
        name
        for name, seen in observed.variants.items()
        if seen.services_before not in ((), tuple(wanted.variants[name].services)) and not is_left_out(wanted, seen)
    ]


def _peak(wanted: Wanted, observed: Observed, active: Collection[str]) -> InputError | None:
    """New members are deployed while those that are no longer listed still run."""
    running = {service: gpus for service, gpus, users in observed.gpus_in_use if users & observed.members.keys()}
    peak = sum((running | _gpus(wanted, set(active) - set(_rolling(wanted, observed)))).values())
    if peak <= max(wanted.cap, sum(running.values())):
        return None
    return InputError(
        f"The fleet needs {peak} GPUs until its new members have been checked, and cluster.max_gpus is {wanted.cap:g}.",
        "Raise it, or first run the fleet with --prune and without the new members.",
    )


def _by_service(wanted: Wanted, names: Iterable[str]) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(wanted.variants[name].chat_service, []).append(name)
    return list(groups.values())


def _gpus(wanted: Wanted, names: Iterable[str]) -> dict[str, int]:
    return {service: gpus for name in names for service, gpus in wanted.variants[name].services.items()}


def _count(wanted: Wanted, names: Iterable[str]) -> int:
    return sum(_gpus(wanted, names).values())
