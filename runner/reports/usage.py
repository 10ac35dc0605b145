"""Puts together what each engine holds and who has spent what, and writes it for a terminal."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from runner.clusters.service import Service
from runner.registry.registry import Registry
from runner.registry.usage import Used, price, running_gpus
from runner.reports.text import plain_table
from runner.results.engines import Engine, SiteUsage, Spending
from runner.storage.location import Location
from runner.units import some_of

Name = TypeVar("Name", str, str | None)


def read_usage(registry: Registry) -> SiteUsage:
    engines, holders = [], registry.holds.holders()
    for row in registry.holds.rows():
        service, gpus, each = Service.of(row.spec), running_gpus(row), price(row)
        adapters = registry.holds.adapters_on(row.name) if service.slots else ()
        engines.append(
            Engine(
                service=service.name,
                engine=service.running_as,
                role=service.role,
                cluster=row.cluster,
                power=row.power,
                gpus=gpus,
                gpu_type=_gpu_type(service),
                cost_per_hour=None if each is None else each * gpus,
                weights=None if service.remote else service.artifact.uri,
                adapters=sorted(adapters),
                max_adapters=service.slots.capacity if service.slots else None,
                submissions=holders.get(row.name, []),
            )
        )
    used = registry.usage.by_submission()
    return SiteUsage(engines=engines, by_submission=_ranked(used), by_owner=_ranked(registry.usage.by_owner(used)))


def holding(engine: Engine) -> str:
    if engine.weights is None:
        return "someone else's model"
    adapters = f" with {len(engine.adapters)} of {engine.max_adapters} adapters" if engine.max_adapters else ""
    return Location(uri=engine.weights).name + adapters


def hours(count: float) -> str:
    return f"{count:,.2f}"


def money(spent: Spending) -> str:
    if spent.cost is None:
        return "no price"
    return f"{spent.cost:,.2f}" + (f", and {hours(spent.unpriced_hours)} h unpriced" if spent.unpriced_hours else "")


def usage_text(usage: SiteUsage, submissions: Collection[str], width: int | None) -> str:
    """Shows the engines of these submissions, those that run for nobody, and the spending of every owner."""
    engines = [
        [engine.engine, engine.power, engine.gpus or None, holding(engine), some_of(engine.submissions) or "nobody"]
        for engine in usage.engines
        if not engine.submissions or any(name in submissions for name in engine.submissions)
    ]
    owners = [[owner.name or "(none)", hours(owner.gpu_hours), money(owner)] for owner in usage.by_owner]
    tables = ((["ENGINE", "STATE", "GPUS", "HOLDS", "FOR"], engines), (["OWNER", "GPU HOURS", "COST"], owners))
    return "\n\n".join(plain_table([header, *rows], width) for header, rows in tables if rows)


def _gpu_type(service: Service) -> str | None:
    return service.cluster.gpu.type if service.cluster.kind == "kubernetes" else next(iter(service.gpu_types), None)


def _ranked(usage: Mapping[Name, Used]) -> list[Spending]:
    ordered = sorted(usage.items(), key=lambda pair: -pair[1].gpu_hours)
    return [
        Spending(name=name, gpu_hours=used.gpu_hours, cost=used.cost, unpriced_hours=used.unpriced_hours)
        for name, used in ordered
    ]
