"""A whole site in this process: the real API, pipeline and registry, with the clock and the cluster handed in."""

import copy
import io
import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import cache
from itertools import count

from sqlalchemy import URL, create_engine
from sqlalchemy.pool import StaticPool

from runner import api
from runner.api.managing import one_pass
from runner.clusters.connect import back_end
from runner.config.compose import Composer
from runner.config.folders import Folders
from runner.config.selection import select
from runner.config.site import Site
from runner.converge.manager import steer_the_traffic
from runner.live.entries import Entry, Reply
from runner.live.hashes import split_id
from runner.live.reading import Filter
from runner.live.tables import url_of_the_log
from runner.live.writing import forget, write
from runner.operations.engine_access import ask_engine, ask_for_replies, load_runner
from runner.operations.services import wake
from runner.planning.planner import Planner
from runner.registry.connections import RegistryAway
from runner.registry.database import Database
from runner.registry.registry import Registry
from runner.registry.stored import stored_deployment, trial_deployment
from runner.results.rollout import ShadowPair, ShadowReply
from runner.runtime.clock import clock
from runner.serving.routing import ranked, route_of
from testbed import tiny
from tests.orchestration.scheduler import Scheduler
from tests.orchestration.stand_ins import StandInCluster, StandInLoad

JUDGED = ["safety=judge", "safety.url=http://judge.invalid", "safety.conversations=4"]
TOO_SLOW = ["stress.timeout=0.01", "stress.rounds=1"]
"""These fail a load test."""
ON_GPUS = ["cluster=workstation", "cluster.gpu.cost_per_hour=3"]


class Keyboard(io.StringIO):
    def isatty(self):
        return True


class Workshop:
    """What worlds share, because it is slow to make and never changes: composed configs, plans and the schema."""

    def __init__(self, folder, model):
        self.model, self.store, self.conf = model, folder / "store", folder / "conf"
        (self.conf / "fleet").mkdir(parents=True)
        self.schema = folder / "empty.db"
        self.database = Database(URL.create("sqlite", database=str(self.schema)))
        self.composer, self.planner = Composer(Folders.find([self.conf])), Planner()
        self.usual = [
            *(f"model.repo={model}", f"storage.uri={self.store}", "reward=likelihood", "safety=none"),
            *("stress.requests=2", "generation.max_input_tokens=96", "batch.max_parallel=1", "evaluation=none"),
            "generation=chaiverse",
        ]
        self.selection, self.fleet, self.site = cache(self._selection), cache(self._fleet), cache(self._site)
        self.checkpoint, self.adapter = cache(self._checkpoint), cache(self._adapter)

    def _checkpoint(self, number):
        """Returns the override for another model of the same shape."""
        return f"model.repo={tiny.chat_model(self.conf.parent / f'tune{number}', seed=number)}"

    def _adapter(self, number):
        return f"model.repo={tiny.adapter(self.model, self.conf.parent / f'lora{number}', number)}"

    def _selection(self, overrides, multirun):
        return select(self.composer, [*self.usual, *overrides], multirun)

    def _fleet(self, text, overrides):
        """The file's text is an argument so that the cache tells its versions apart."""
        return select(self.composer, ["fleet=prod", *overrides])

    def _site(self, overrides):
        return self.composer.part(Site, overrides), self.composer.chosen_keys(overrides)


class _ScheduledDatabase(Database):
    """One process's view of the world's registry."""

    @contextmanager
    def read(self):
        self.world.scheduler.give_way()
        if self.world.scheduler.seconds < self.world.registry_away_until:
            raise RegistryAway("The registry does not answer.", "Wait.")
        with self.world.transaction(), super().read() as session:
            yield session


class World:
    """A method whose name begins with `start_` returns a process that has yet to run. The others wait for the end."""

    def __init__(self, workshop, seed=0):
        self.workshop, self.scheduler, self.registry_away_until, self.lines = workshop, Scheduler(seed), 0, []
        self.cluster = StandInCluster(self.scheduler, self.cluster_changes)
        self.load = StandInLoad(self.cluster, self._service_for)
        self.sql = sqlite3.connect(":memory:", check_same_thread=False)
        with closing(sqlite3.connect(workshop.schema)) as empty:
            empty.backup(self.sql)
        self._engine = create_engine("sqlite://", creator=lambda: self.sql, poolclass=StaticPool)
        self._engine.dialect = workshop.database._engine.dialect  # so that statements are compiled only once
        self._engine._compiled_cache = workshop.database._engine._compiled_cache
        self.registry = self._registry(Database)
        """The test's own view, which no fault touches."""

    def __enter__(self):
        shutil.rmtree(self.workshop.store, ignore_errors=True)
        handed_in = {
            clock: self.scheduler,
            back_end: lambda settings, server: self.cluster,
            ask_engine: self.cluster.ask,
            ask_for_replies: self.cluster.reply,
            load_runner: self.load,
        }
        self._users, self._log = count(), None
        self._tokens = [variable.set(value) for variable, value in handed_in.items()]
        return self

    def __exit__(self, *_):
        if self._log:  # all worlds have the same file
            forget(self._log, Filter())
        self.scheduler.close()
        for token in self._tokens:
            token.var.reset(token)
        self.sql.close()

    @contextmanager
    def transaction(self):
        """A subclass can watch each of a process's transactions."""
        yield

    def cluster_changes(self, what):
        """A subclass can watch each change to the cluster."""

    def start(self, name, work):
        """`work` is handed the process's own registry."""
        registry = self._registry(_ScheduledDatabase)
        return self.scheduler.start(name, lambda: work(registry))

    def finish(self, process):
        self.scheduler.run_until(lambda: process.ended)
        if process.error:
            raise process.error
        return process.result

    def start_call(self, function, *arguments, **options):
        """Calls a function of `runner.api`."""
        options = {"on_progress": self._note} | options
        return self.start(function.__name__, lambda registry: function(*arguments, registry=registry, **options))

    def call(self, function, *arguments, **options):
        return self.finish(self.start_call(function, *arguments, **options))

    def start_run(self, *overrides, multirun=False):
        return self.start_call(api.run, self.workshop.selection(overrides, multirun), check=False)

    def run(self, *overrides):
        (record,) = self.finish(self.start_run(*overrides))
        return record

    def sweep(self, *overrides):
        return self.finish(self.start_run(*overrides, multirun=True))

    def fleet_file(self, members, aliases=None, rollouts=None):
        """`members` has each one's overrides by its name."""
        model, shared = str(self.workshop.model), [*self.workshop.usual[1:], "cluster.request_timeout=4"]
        entries = [{"name": name, "model.repo": model, "overrides": list(own)} for name, own in members.items()]
        text = json.dumps({"overrides": shared, "submissions": entries, "aliases": aliases, "rollouts": rollouts})
        (self.workshop.conf / "fleet/prod.yaml").write_text(text)
        return text

    def fleet_selection(self, members, aliases=None, overrides=(), rollouts=None):
        selection = self.workshop.fleet(self.fleet_file(members, aliases, rollouts), tuple(overrides))
        return replace(selection, fleet=replace(selection.fleet, read=self.scheduler.now()))

    def start_fleet(self, members, aliases=None, overrides=(), prune=True, rollouts=None):
        """The file is read at once."""
        return self.start_call(
            api.run, self.fleet_selection(members, aliases, overrides, rollouts), prune=prune, check=False
        )

    def fleet(self, *arguments, **options):
        return self.finish(self.start_fleet(*arguments, **options))

    def start_manager(self, *overrides):
        site, chosen = self.workshop.site(overrides)
        return self.start("manager", lambda registry: one_pass(registry, site, chosen, self.lines.append))

    def start_steering(self):
        return self.start("steering", lambda registry: list(steer_the_traffic(registry)))

    def traffic(self, users, bad=()):
        """So many new users ask `chat` once each. The `bad` members loop. Returns how many each member got."""
        alias, time, entries = self.registry.fleets.aliases()["chat"], self.scheduler.now(), []
        members = route_of(alias, self.registry.submissions.states(alias.shares)).members
        split = split_id("chat", members, alias.attempt)
        for user in (f"user {next(self._users)}" for _ in range(users if members else 0)):
            member = ranked("chat", user, members)[0]
            facts = {"user": user, "alias": "chat", "split": split, "assigned": member, "submission_id": member}
            facts |= {"failed": False, "seconds": 1, "text_hash": 1, "flaws": "looping" * (member in bad)}
            entries.append(Entry(Reply(user, time, time + timedelta(30), "web", 200, **facts), members))
        if alias.rollout and alias.rollout.state == "shadowing":
            good, new = (
                ShadowReply(seconds=1, is_flawed=one, length=9) for one in (False, alias.rollout.member in bad)
            )
            for _ in entries[: alias.rollout.settings.shadow]:
                self.registry.steering.add_pair("chat", alias.attempt, ShadowPair(control=good, new=new))
        self.log(entries)
        return Counter(entry.reply.assigned for entry in entries)

    def log(self, entries):
        self._log = self._log or Database(url_of_the_log(self.registry.database))
        write(self._log, entries)

    def reconcile(self, *overrides):
        return [(action.action, action.subject) for action in self.finish(self.start_manager(*overrides))]

    def start_request(self, submission_id, patience=900):
        """Does with the registry and the engines what the gateway does for a request."""

        def request(registry):
            row = registry.submissions.deployed(submission_id)
            deployment = stored_deployment(row)
            wake(registry, deployment.answering, patience)
            self.cluster.ask(deployment.model, "/v1/completions", {"prompt": "Hi"}, 1)

        return self.start("request", request)

    def request(self, submission_id, patience=900):
        self.finish(self.start_request(submission_id, patience))

    def status(self, submission_id=None):
        records = self.finish(self.start("status", lambda registry: api.status(submission_id, registry=registry)))
        return records[0] if submission_id else records

    def statuses(self):
        return [row.status for row in self.registry.submissions.all()]

    def alias(self, name="chat"):
        return self.registry.fleets.aliases()[name].weights

    def until_it_says(self, text):
        """Runs until a process has said this, and no further."""
        seen = len(self.lines)
        self.scheduler.run_until(lambda: any(text in line for line in self.lines[seen:]))

    def dump(self):
        """Returns all that the registry and the cluster hold, apart from leases."""
        rows = [line for line in self.sql.iterdump() if not line.startswith('INSERT INTO "leases"')]
        return rows, dict(self.cluster.engines), dict(self.cluster.jobs)

    def _note(self, event):
        self.lines.append(str(event))

    def _registry(self, kind):
        database = copy.copy(self.workshop.database)
        database.__class__, database._engine, database.world = kind, self._engine, self
        return Registry(database)

    def _service_for(self, target):
        row = self.registry.submissions.get(target.submission)
        deployment = (target.trial and trial_deployment(row)) or stored_deployment(row)
        return deployment and deployment.model.running_as
