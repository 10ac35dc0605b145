"""What a person can do to a rollout. The fleet's file starts one, and the manager moves it."""

from collections.abc import Callable

from runner.api.looking import open_registry
from runner.errors import InputError
from runner.registry.registry import Registry
from runner.reports.traffic import read_aliases
from runner.results.routing import Rollout, Routing, with_a_share
from runner.results.traffic import Alias
from runner.runtime.clock import now
from runner.runtime.processes import who
from runner.serving.routing import deployed_members


def stop_rollout(alias: str, *, by: str | None = None, registry: Registry | None = None) -> Alias:
    """Rolls an alias's rollout back at once. It stays so, as if a guard had done it. `by` is for its history."""
    opened, by = registry or open_registry(), by or who()

    def stopped(routing: Routing, rollout: Rollout) -> Routing:
        if rollout.state == "rolled_back":
            return routing
        _require_one_of(opened, list(with_a_share(routing.weights)), f"{alias} would have nobody to go back to")
        return routing.model_copy(update={"rollout": rollout.rolled_back(now(), f"a request by {by}", {})})

    return _change(opened, alias, "stop", by, stopped)


def resume_rollout(alias: str, *, by: str | None = None, registry: Registry | None = None) -> Alias:
    """Starts a rollout that was rolled back, or is on shadow traffic, from its beginning and with no evidence."""
    opened = registry or open_registry()

    def resumed(routing: Routing, rollout: Rollout) -> Routing:
        if rollout.percent:
            raise InputError(f"The rollout of {alias} has not been rolled back.", f"`status {alias}` says where it is.")
        _require_one_of(opened, [rollout.member], "The rollout cannot begin")
        again = Rollout.beginning(rollout.member, rollout.settings, now())
        return routing.model_copy(update={"rollout": again, "counted_from": again.began})

    return _change(opened, alias, "resume", by or who(), resumed)


def _change(
    registry: Registry, alias: str, verb: str, by: str, changed: Callable[[Routing, Rollout], Routing]
) -> Alias:
    """It decides again if the manager comes between."""
    while True:
        seen = registry.fleets.require_alias(alias)
        if seen.rollout is None:
            raise InputError(f"The alias {alias} has no rollout.", f"`rollouts` in the fleet {seen.fleet} starts one.")
        routing, line = changed(seen, seen.rollout), f"{by} ran `rollout {verb} {alias}`"
        if routing == seen:
            break
        if registry.steering.change(seen, routing, by, seen.rollout.member, line):
            if routing.rollout and routing.rollout.reason:
                registry.journal.add_action(seen.rollout.member, "roll_back", routing.rollout.reason, {"alias": alias})
            break
    return read_aliases(registry, [alias])[0]


def _require_one_of(registry: Registry, names: list[str], consequence: str) -> None:
    if not deployed_members(dict.fromkeys(names, 1), registry.submissions.states(names)):
        raise InputError(
            f"{consequence}, as {' or '.join(names)} is not deployed.",
            f"`status {names[0]}` says how to bring it back.",
        )
