"""The deployment manager. One pass runs at a time, on any number of machines, and each step checks before it acts."""

import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial

from runner import units
from runner.arena.standings import standings_by_people
from runner.clock import now
from runner.clusters.cluster import Say
from runner.config.site import Site
from runner.diagnosis import as_known_error
from runner.errors import ModelyardError
from runner.fencing import stop_if_lease_lost
from runner.lifecycle.decisions import Action, Contender, is_below_the_bar, retirements
from runner.lifecycle.monitor import call_webhook, monitor
from runner.lifecycle.races import announce_late, judge_races
from runner.lifecycle.retention import drop_what_is_old
from runner.lifecycle.retire import deactivate
from runner.lifecycle.site_choice import SiteChoice
from runner.lifecycle.sleep import tend_sleep
from runner.lifecycle.teardown import retire_for_good
from runner.pipeline.background import advance_jobs
from runner.pipeline.release import remove_unheld, resize
from runner.registry.leases import Taken
from runner.registry.registry import Registry
from runner.registry.stored import stored_config
from runner.registry.submissions import Protections
from runner.registry.tables import SubmissionRow

_BATTLES_STAY_OPEN = timedelta(days=1)


def reconcile(
    registry: Registry, site: Site, say: Say, dry_run: bool = False, chosen: Collection[str] | None = None
) -> list[Action]:
    """Raises Taken if another manager is in a pass. `chosen` names the site's keys that are no mere defaults."""
    actions = []
    with nullcontext() if dry_run else registry.leases.hold("manager/the deployment manager"):
        if not dry_run:
            registry.trials.close_abandoned()
            advance_jobs(registry)
            registry.votes.drop_unvoted(now() - _BATTLES_STAY_OPEN)
            registry.battle_texts.drop_expired()
        for action in _race_actions(registry, dry_run):
            say(_line(action, dry_run))
            actions.append(action)
        for action in _Pass(registry, site, chosen, dry_run).actions():
            stop_if_lease_lost()
            is_real = action.action != "skip" and not dry_run
            if is_real and action.action in ("sideline", "restore", "restart") and (problem := call_webhook(action)):
                action = replace(action, evidence=action.evidence | {"webhook_failed": problem})
            if is_real:
                registry.journal.add_action(action.subject, action.action, action.reason, action.evidence)
            say(_line(action, dry_run))
            actions.append(action)
        if site.manager.retention and not dry_run:
            drop_what_is_old(registry, site.manager.retention, say)
    return actions


def _line(action: Action, dry_run: bool) -> str:
    would = "would " if dry_run and action.action != "skip" else ""
    return f"{would}{action.action} {action.subject}: {action.reason}"


def _race_actions(registry: Registry, dry_run: bool) -> list[Action]:
    """Races record their own actions. One that cannot be judged must not keep the pass from looking after engines."""
    try:
        if not dry_run:
            announce_late(registry)
        return judge_races(registry, dry_run)
    except ModelyardError as error:
        stop_if_lease_lost()
        return [Action("skip", "the races", error.cause)]


def manage(
    registry: Registry, site: Site, say: Say, stop: threading.Event, chosen: Collection[str] | None = None
) -> None:
    while not stop.is_set():
        try:
            with suppress(Taken):
                reconcile(registry, site, say, chosen=chosen)
        except Exception as raised:  # the next pass may go better, and the gateway has to stay up
            error = as_known_error(raised)
            say(f"the manager's pass failed: {error.cause} {error.fix}")
        stop.wait(site.manager.interval)


@dataclass(frozen=True)
class _Pass:
    registry: Registry
    site: Site
    chosen: Collection[str] | None
    dry_run: bool

    def actions(self) -> Iterator[Action]:
        yield from monitor(self.registry, self.registry.submissions.all("deployed"), self.dry_run)
        choice = SiteChoice(self.site, self.chosen, self.registry.submissions.all("deployed"))
        yield from tend_sleep(self.registry, choice.deployed, self.dry_run)
        yield from self._retire_losers(choice)
        yield from self._tear_down_after_grace(choice)
        for service in self.registry.holds.services():
            if not self.registry.holds.is_held(service):
                action = Action("remove_service", service, "its last user having gone")
                yield from self._attempt(action, partial(remove_unheld, self.registry, [service], _quiet))
            elif self.registry.holds.has_the_wrong_size(service):
                action = Action("resize", service, "its users asking for another number of replicas")
                yield from self._attempt(action, partial(resize, self.registry, service))

    def _retire_losers(self, choice: SiteChoice) -> Iterator[Action]:
        registry, arena = self.registry, self.site.arena
        rows, rated = {row.id: row for row in choice.deployed}, cache(partial(standings_by_people, registry))

        def objection(contender: Contender) -> str | None:
            for other in choice.arenas(rows[contender.id]):
                if not is_below_the_bar(contender.id, rated(other.anchor), other):
                    differing = ", ".join(
                        f"arena.{key}={value}" for key, value in other if value != getattr(arena, key)
                    )
                    return (
                        f"it has lost by this manager's defaults, but not by the site's {differing}. "
                        "Start the manager with the site's cluster file, or set these on its command line"
                    )
            return None

        contenders, targets = list(map(_contender, rows.values())), registry.fleets.alias_targets()
        for action in retirements(contenders, rated(arena.anchor), targets, arena, now(), objection):
            if action.action == "skip":
                yield action
                continue
            spare = partial(_has_changed_since, _contender(rows[action.subject]))
            retire = partial(
                deactivate, registry, action.subject, action.evidence["cause"], action.reason, _quiet, spare
            )
            yield from self._attempt(action, retire)

    def _tear_down_after_grace(self, choice: SiteChoice) -> Iterator[Action]:
        for row in self.registry.submissions.all("inactive"):
            grace = choice.grace(row)
            if (now() - row.changed).total_seconds() >= units.seconds(grace):
                reason = f"the end of its grace time of {grace}"
                action = Action("teardown", row.id, reason, {"inactive_since": row.changed.isoformat()})
                retire = partial(retire_for_good, self.registry, row.id, reason, _quiet, True, row.changed)
                yield from self._attempt(action, retire)

    def _attempt(self, action: Action, work: Callable[[], object]) -> Iterator[Action]:
        """Yields the action if the work was done, and a skip with the reason if it failed."""
        try:
            done = self.dry_run or work()
        except ModelyardError as error:
            yield Action("skip", action.subject, error.cause)
        else:
            yield from [action] if done else []


def _contender(row: SubmissionRow) -> Contender:
    config = stored_config(row)
    return Contender(row.id, row.ranking_group, row.changed, config.pinned, config.ttl, row.health == "ready")


def _has_changed_since(decided_on: Contender, protections: Protections) -> bool:
    """The submission may have been pinned, aliased, or deployed anew since the pass read it."""
    return protections.behind_an_alias or _contender(protections.row) != decided_on


def _quiet(line: str) -> None:
    """The manager says each action once, itself."""
