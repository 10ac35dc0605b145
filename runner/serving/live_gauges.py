"""What `live` says of each alias, for Prometheus. Every replica gives the same, as it comes from the log."""

import asyncio
from collections.abc import Iterator, Sequence

import prometheus_client as prometheus
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from runner.errors import ModelyardError
from runner.registry.registry import Registry
from runner.results.live import Live
from runner.serving.live import read_live

_SECONDS_FOR_THE_LOG = 2
_SIGNS = {"better": 1, "undecided": 0, "worse": -1}


class LiveGauges:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._reading: asyncio.Task[bytes] | None = None

    async def exposition(self) -> bytes:
        """It is empty while the database is away, so that the other metrics can say so."""
        if self._reading is None or self._reading.done():
            self._reading = asyncio.create_task(asyncio.to_thread(self._read))
        done, _ = await asyncio.wait([self._reading], timeout=_SECONDS_FOR_THE_LOG)
        return done.pop().result() if done else b""

    def _read(self) -> bytes:
        try:
            return prometheus.generate_latest(Gauges(read_live(self._registry)))
        except ModelyardError:
            return b""


class Gauges(Collector):
    def __init__(self, aliases: Sequence[Live]) -> None:
        self._aliases = aliases

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"modelyard_live_{name}", meaning, labels=["alias", *labels])

        alarm = gauge("split_alarm", "1 if the split of users does not match today's shares")
        users = gauge("users", "Users in the log whom the alias gave to a member", "submission")
        value = gauge("value", "The mean of a member's users' own means", "submission", "metric")
        difference = gauge("difference", "Its difference from the control", "submission", "metric")
        verdict = gauge("verdict", "1 better than the control, -1 worse, 0 undecided", "submission", "metric")
        for live in self._aliases:
            alarm.add_metric([live.alias], any(split.is_current for split in live.split_alarms))
            for member in live.members:
                users.add_metric([live.alias, member.submission_id], member.users)
                for name, metric in member.metrics.items():
                    figures = (metric.value, metric.difference, _SIGNS.get(metric.verdict or ""))
                    for family, figure in zip((value, difference, verdict), figures, strict=True):
                        if figure is not None:
                            family.add_metric([live.alias, member.submission_id, name], figure)
        yield from (alarm, users, value, difference, verdict)
