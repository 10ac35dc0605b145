"""What the gateway tells Prometheus. docs/monitoring.md lists it, and monitoring/ holds the rules that read it."""

import os
import time
from collections.abc import Callable, Iterator, Sequence

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from runner.results.routing import percentages
from runner.runtime.clock import now
from runner.serving.directory import Serving
from runner.serving.routing import ready_members

_REQUEST_BUCKETS = (0.1, 0.25, 0.5, 1, 2, 3, 5, 8, 13, 20, 60)
_QUEUE_BUCKETS = (0.01, 0.05, *_REQUEST_BUCKETS)
_WAKE_BUCKETS = (5, 15, 30, 60, 120, 300, 600, 900)
_EXPECTED_STATUSES = (200, 429, 502, 503, 504)
_PREFIX = "modelyard_"
METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
"""Where this variable is set, the workers of one gateway keep their counts in that folder."""
NOBODY = "none"
"""This stands for the submission of a request that an alias had no member for."""


class Metrics:
    def __init__(self, serving: Callable[[], Serving], is_private: bool) -> None:
        """A run's own gateway may be in a worker's process. Its counts get other names, to stay out of the sums."""
        self._serving, self._prefix = serving, "private_" if is_private else _PREFIX
        self.registry = prometheus.CollectorRegistry()
        self.registry.register(_WhatIsLive(serving))
        self.requests = self._counter("requests", "Requests to a submission; 499 is a hang-up", "submission", "status")
        self.open = self._gauge("open_requests", "Requests that are running or waiting")
        self.waiting = self._gauge("waiting_requests", "Those that wait for a place at the engine", "engine")
        self.request_seconds = self._histogram("request_seconds", "The time to a whole reply", _REQUEST_BUCKETS)
        self.queue_seconds = self._histogram("queue_seconds", "The wait for a place at the engine", _QUEUE_BUCKETS)
        self.first_token_seconds = self._histogram(
            "first_token_seconds",
            "Until text could go to the client, with queueing, waking and failing over",
            _QUEUE_BUCKETS,
            "stream",
        )
        self.input_tokens = self._counter("input_tokens", "Tokens in answered requests' inputs", "submission")
        self.cached_tokens = self._counter(
            "cached_input_tokens", "The input tokens that an engine had cached", "submission"
        )
        self.output_tokens = self._counter("output_tokens", "Tokens written, for every candidate", "submission")
        self.alias_requests = self._counter(
            "alias_requests",
            "Each request to an alias, with the last member that was asked",
            "alias",
            "submission",
            "status",
        )
        self.failovers = self._counter("alias_failovers", "Times that a member failed and the next was tried", "alias")
        self.texts_not_kept = self._counter("battle_texts_not_kept", "Battles whose texts were past a limit")
        self.log_written = self._counter("log_entries_written", "Replies and scores that went to the reply log")
        self.log_dropped = self._counter("log_entries_dropped", "Those that the log could not take")
        self.wakes = self._counter(
            "wakes", "Wakes that this gateway waited for: woke, failed or timed_out", "submission", "outcome"
        )
        self.wake_seconds = self._histogram("wake_seconds", "The time of a wake that succeeded", _WAKE_BUCKETS)

    def exposition(self) -> bytes:
        self._start_at_zero(self._serving())
        if METRICS_FOLDER not in os.environ:
            return prometheus.generate_latest(self.registry)
        of_all_workers = prometheus.CollectorRegistry()
        of_all_workers.register(_WhatIsLive(self._serving))
        of_all_workers.register(_SumsOfTheWorkers())
        return prometheus.generate_latest(of_all_workers)

    def _start_at_zero(self, serving: Serving) -> None:
        """Prometheus sees no increase in a series' first value, so a first failure would raise no alert."""
        for name in serving.rows:
            self.waiting.labels(name, serving.engine_of(name))
            for status in _EXPECTED_STATUSES:
                self.requests.labels(name, status)
            for of_a_submission in (self.open, self.input_tokens, self.cached_tokens, self.output_tokens):
                of_a_submission.labels(name)
            for outcome in ("woke", "failed", "timed_out"):
                self.wakes.labels(name, outcome)
        for alias, routing in serving.aliases.items():
            self.failovers.labels(alias)
            for name in routing.members & serving.rows.keys():
                for status in _EXPECTED_STATUSES:
                    self.alias_requests.labels(alias, name, status)
        for name in serving.asleep:
            self.wake_seconds.labels(name)

    def _counter(self, name: str, meaning: str, *labels: str) -> prometheus.Counter:
        return prometheus.Counter(self._prefix + name, meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> prometheus.Gauge:
        return prometheus.Gauge(
            self._prefix + name, meaning, ["submission", *labels], registry=self.registry, multiprocess_mode="livesum"
        )

    def _histogram(self, name: str, meaning: str, buckets: Sequence[float], *labels: str) -> prometheus.Histogram:
        return prometheus.Histogram(
            self._prefix + name, meaning, ["submission", *labels], registry=self.registry, buckets=buckets
        )


class _SumsOfTheWorkers(Collector):
    def collect(self) -> Iterator[prometheus.Metric]:
        families = MultiProcessCollector(None).collect()  # type: ignore[no-untyped-call]
        return (family for family in families if family.name.startswith(_PREFIX))


class _WhatIsLive(Collector):
    """These gauges are read anew at each scrape, so a retired submission or a removed alias leaves none behind."""

    def __init__(self, serving: Callable[[], Serving]) -> None:
        self._serving = serving

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(_PREFIX + name, meaning, labels=labels)

        serving = self._serving()
        ready = gauge("submission_ready", "1 unless the manager finds its engine failing", "submission")
        asleep = gauge("submission_asleep", "1 if it has to wake before it answers", "submission")
        for name, row in serving.rows.items():
            ready.add_metric([name], row.health == "ready")
            asleep.add_metric([name], name in serving.asleep)
        share = gauge(
            "alias_share", "The share of users that its fleet or its rollout gives a member", "alias", "submission"
        )
        members = gauge("alias_ready_members", "Members with a share that are deployed and ready", "alias")
        out = gauge("alias_member_taken_out", "1 while the manager keeps a harmful member out", "alias", "submission")
        rollout_age = gauge(
            "rollout_state_seconds",
            "Since a rollout took its step, or came into its state",
            "alias",
            "submission",
            "state",
        )
        for alias, routing in serving.aliases.items():
            if rollout := routing.rollout:
                rollout_age.add_metric([alias, rollout.member, rollout.state], (now() - rollout.since).total_seconds())
            for name, percent in percentages(routing.shares).items():
                share.add_metric([alias, name], percent / 100)
                out.add_metric([alias, name], name in routing.taken_out)
            members.add_metric([alias], len(ready_members(serving.routes[alias].members, serving.states)))
        age = gauge("registry_age_seconds", "Since this gateway last read the registry")
        age.add_metric([], time.monotonic() - serving.read_at)
        yield from (ready, asleep, share, members, out, rollout_age, age)
