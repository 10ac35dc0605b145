"""What has to hold whatever the schedule. It is read from the tables and the cluster, not from the code under test."""

import json
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from runner.registry.leases import Leases
from runner.runtime.fencing import LeaseLost
from tests.orchestration.world import World

WITHOUT_SERVICES = "a deployed submission lacks a service"
CAME_BACK = "a torn-down submission came back"
STALE_WRITE = "a stale run wrote"
ALIAS_WENT_BACK = "an alias went back"
UNTESTED = "a submission is deployed on what did not pass"
LEAK = "something leaked"
WRONG_WEIGHTS = "a deployed submission's engine holds other weights, or would after a restart"
UNSTOPPED = "a fleet's member that a person had stopped came back by itself"
TAKEN_OVER = "a second config repo changed the fleet"
COLLECTED = "a deployed submission's artifact was deleted"
OVER_THE_CAP = "more engines run than cluster.max_gpus allows"


def _engine(service):
    return service["engine"] or service["name"]


class _WatchedLeases(Leases):
    @contextmanager
    def hold(self, name, *arguments, **options):
        world = self.database.world
        process = world.scheduler.current
        world.blocks[process].append(name)
        try:
            with super().hold(name, *arguments, **options):
                yield
        finally:
            world.blocks[process].remove(name)
            world.revoked[process].discard(name)


class WatchedWorld(World):
    """Checks the invariants after every transaction, and after every change to the cluster."""

    def __init__(self, workshop, seed):
        super().__init__(workshop, seed)
        self.broken = {}
        """The first example of each invariant that was broken."""
        self.may_replace_in_place, self.cap = False, None
        self.blocks, self.revoked = defaultdict(list), defaultdict(set)
        """For each process, the leases whose blocks it is in, and those of them that it has lost."""
        self._owners, self._gave_up = {}, set()
        self._torn_down, self._newest_version = set(), 0
        self.stopping, self._stopped, self._with_traffic, self._has_had_an_alias = set(), set(), {}, False
        """The processes that stop a submission by its id, and the fingerprints that they have taken traffic from."""

    def breaks(self, invariant, example):
        self.broken.setdefault(invariant, f"{example}, at {self.scheduler.seconds:.1f} s")

    @contextmanager
    def transaction(self):
        process, statements = self.scheduler.current, []
        self.sql.set_trace_callback(statements.append)
        try:
            yield
        except LeaseLost:
            self._gave_up.add(process)
            raise
        finally:
            self.sql.set_trace_callback(None)
        changes = [sql for sql in statements if sql.startswith(("INSERT", "UPDATE", "DELETE"))]
        if writes := [sql for sql in changes if " leases " not in sql[:20]]:
            self._check_it_is_not_stale(process, writes[0][:60])
            self._check_the_registry()
            self._check_what_was_stopped(process)
            self.check_the_artifacts()
        if changes:
            self._follow_leases(process)

    def cluster_changes(self, what):
        self._check_it_is_not_stale(self.scheduler.current, what)
        for name, services in self.services_of("deployed").items():
            if what in {f"remove {service}" for service in services} and not self.may_replace_in_place:
                self.breaks(WITHOUT_SERVICES, f"{what}, which {name} uses")
        verb, _, engine = what.partition(" ")
        if verb == "sleep" and engine in self.engines_that_are("awake"):
            self.breaks(WITHOUT_SERVICES, f"{what}, which the registry has as awake")
        if verb == "deploy" and self.cap and len({*self.cluster.engines, engine}) > self.cap:
            self.breaks(OVER_THE_CAP, f"{what}, beside {list(self.cluster.engines)}")

    def check_the_artifacts(self):
        for name, model in self.deployed_on():
            for user in filter(None, (model, model["adapter"])):
                if not Path(user["artifact"]["uri"], "modelyard-manifest.json").exists():
                    self.breaks(COLLECTED, name)

    def engines_that_are(self, *powers):
        rows = self.sql.execute("SELECT coalesce(spec ->> '$.engine', name), power FROM services")
        return {engine for engine, power in rows if power in powers}

    def deployed_on(self):
        """Yields each deployed submission's chat service."""
        rows = self.sql.execute("SELECT id, deployment FROM submissions WHERE status = 'deployed'").fetchall()
        return ((name, json.loads(text)["model"]) for name, text in rows)

    def services_of(self, status):
        """Returns the names of each one's engines."""
        rows = self.sql.execute("SELECT id, deployment FROM submissions WHERE status = ?", [status])
        return {name: {_engine(service) for service in json.loads(text).values() if service} for name, text in rows}

    def count(self, rows):
        return self.sql.execute(f"SELECT count(*) FROM {rows}").fetchone()[0]

    def start(self, name, work):
        def watched_work(registry):
            registry.leases = _WatchedLeases(registry.database)
            return work(registry)

        return super().start(name, watched_work)

    def _follow_leases(self, process):
        """A process is stale from when another removes one of its leases until it has left that lease's block."""
        leases = set(self.sql.execute("SELECT name, token FROM leases"))
        for name, token in self._owners.keys() - leases:
            owner = self._owners.pop((name, token))
            if owner is not process and not owner.ended and name in self.blocks[owner]:
                self.revoked[owner].add(name)
        self._owners |= dict.fromkeys(leases - self._owners.keys(), process)

    def _check_it_is_not_stale(self, process, what):
        if self.revoked[process] or process in self._gave_up:
            self.breaks(STALE_WRITE, f"{process.name}: {what}")

    def _check_what_was_stopped(self, process):
        newest = "SELECT fingerprint, id, status, max(number) FROM submissions GROUP BY fingerprint"
        rows = {fingerprint: (name, status) for fingerprint, name, status, _ in self.sql.execute(newest)}
        for fingerprint, (name, status) in rows.items():
            if process in self.stopping and self._with_traffic.get(fingerprint) == name and status != "deployed":
                self._stopped.add(fingerprint)
            elif fingerprint in self._stopped and status in ("pending", "deployed"):
                if process.name not in ("redeploy", "resubmit"):
                    self.breaks(UNSTOPPED, f"{process.name}: {name}")
                self._stopped.remove(fingerprint)
        targets = {
            name for (weights,) in self.sql.execute("SELECT weights FROM aliases") for name in json.loads(weights)
        }
        self._with_traffic = {
            key: name for key, (name, status) in rows.items() if status == "deployed" and name in targets
        }
        if self._has_had_an_alias and not targets:
            self.breaks(TAKEN_OVER, f"{process.name} removed the alias")
        self._has_had_an_alias = bool(targets)

    def _check_the_registry(self):
        rows = self.sql.execute(
            "SELECT id, status, config ->> '$.generation.top_k', config ->> '$.stress.timeout', "
            "results ->> '$.stress.passed' FROM submissions"
        ).fetchall()
        for name, status, _, timeout, passed in rows:
            if status == "torndown":
                self._torn_down.add(name)
            elif name in self._torn_down:
                self.breaks(CAME_BACK, f"{name} is {status}")
            if status == "deployed" and (timeout < 1 or not passed):
                self.breaks(UNTESTED, name)
        not_awake = self.engines_that_are("stopping", "asleep", "waking")
        for name, services in self.services_of("deployed").items():
            if services - self.cluster.engines.keys() - not_awake and not self.may_replace_in_place:
                self.breaks(WITHOUT_SERVICES, f"{name} has none of {services}")
        for name, model in self.deployed_on():
            engine, wanted = self.cluster.engines.get(_engine(model)), model["artifact"]["uri"].split("/")[-2]
            if engine and {engine.weights, engine.service.artifact.name} != {wanted}:
                self.breaks(WRONG_WEIGHTS, f"{name} is on {engine.weights}")
            asked_for = (model["adapter"] or {"artifact": model["artifact"]})["artifact"]["uri"].split("/")[-2]
            if not asked_for.startswith(name.rpartition("_")[0]):
                self.breaks(WRONG_WEIGHTS, f"{name} asks for {asked_for}")
        versions = {name: top_k for name, _, top_k, _, _ in rows}  # a fleet's version is its members' top_k
        for (weights,) in self.sql.execute("SELECT weights FROM aliases").fetchall():
            version = max(versions[name] for name in json.loads(weights))
            if version < self._newest_version:
                self.breaks(ALIAS_WENT_BACK, f"from version {self._newest_version} to {version}")
            self._newest_version = max(version, self._newest_version)
