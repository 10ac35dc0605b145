"""Says what a run would do."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any, Literal

from runner.api.arguments import Paths, overrides_of
from runner.api.configs import Overrides, composer_for
from runner.api.looking import open_registry
from runner.api.progress import Announcer, OnProgress
from runner.clusters.cluster import Say
from runner.clusters.service import Job, Service
from runner.config.cluster import KubernetesCluster
from runner.config.compose import Composer
from runner.config.fleet import read_fleet
from runner.config.folders import Folders
from runner.config.history import folders_at
from runner.config.selection import Selection
from runner.config.selection import select as select_variants
from runner.config.site import Site
from runner.converge.preview import preview
from runner.converge.wanted import Intent, of_submissions
from runner.errors import InputError
from runner.experiments.sweeps import intent_of
from runner.planning.adapter_placement import spread_over_engines
from runner.planning.duplicate_variants import distinct_on_each_gpu
from runner.planning.plan import Plan
from runner.planning.planner import Planner
from runner.planning.services import upload_job
from runner.registry.registry import Registry
from runner.results.review import Review
from runner.results.traffic import AliasChange
from runner.storage.folder import trusted_endpoints


class Manifests(list[dict[str, Any]]):
    def as_yaml(self) -> str:
        from runner.clusters.kubernetes.manifests import as_yaml

        return as_yaml(self)


@dataclass(frozen=True)
class _Sketch:
    selection: Selection
    plans: dict[str, Plan]
    base: Intent | None = None
    is_the_base_valid: bool = True


def plan(
    overrides: Overrides = (),
    *,
    multirun: bool = False,
    base: str | None = None,
    config_dirs: Paths = (),
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> Review:
    """Returns the changes that `run` would make, and what they would cost. It changes nothing.

    It raises what the run would be refused with. A variant that is known to fail has a `refusal`.
    With `base`, a git commit, each variant is compared with the config as it was there.
    """
    composer, say = composer_for(config_dirs), Announcer(on_progress).line

    def work() -> Review:
        opened = registry or open_registry()
        sketch = _sketch(composer, overrides, multirun, base, say, opened)
        if sketch.selection.search:
            say("A search proposes its variants as it runs. These are the edges of its ranges.")
        first, alternatives = _split(sketch.selection, sketch.plans)
        aliases = _aliases_of_all_fleets(composer.folders) if base else set()
        review = preview(intent_of(sketch.selection, first, True, opened), opened, sketch.base, aliases)
        entries = list(review.submissions)
        for name, twin in alternatives.items():
            alone = of_submissions({name: sketch.plans[name]}, opened)
            (entry,) = preview(alone, opened, sketch.base, aliases).submissions
            warnings = [*entry.warnings, *_about_an_alternative(sketch.plans[name], twin, sketch.plans[twin])]
            entries.insert(list(sketch.plans).index(name), entry.model_copy(update={"warnings": warnings}))
        traffic = review.aliases if sketch.is_the_base_valid else list(map(_with_no_past, review.aliases))
        return review.model_copy(update={"submissions": entries, "aliases": traffic})

    return copy_context().run(work)  # so that a later call does not inherit this one's distrust of new stores


def manifests(
    overrides: Iterable[str] = (),
    *,
    of: Literal["run", "gateway", "rbac"] = "run",
    multirun: bool = False,
    base: str | None = None,
    config_dirs: Paths = (),
    on_progress: OnProgress | None = None,
    registry: Registry | None = None,
) -> Manifests:
    """Returns the Kubernetes objects of a run, those of the gateway, or the account and role that a run needs."""
    from runner.clusters.kubernetes import manifests as objects  # its client is slow to import

    words, composer, say = overrides_of(overrides), composer_for(config_dirs), Announcer(on_progress).line
    if of != "run":
        sites: list[Site] = [variant.config for variant in select_variants(composer, words, multirun).variants]
        sites = sites or [composer.part(Site, words)]
        clusters = {repr(site.cluster): _kubernetes(site) for site in sites}.values()
        if of == "gateway":
            return Manifests(objects.gateway(sites[0]))
        return Manifests(described for cluster in clusters for described in objects.rbac(cluster))
    registry = registry or open_registry()
    plans = copy_context().run(_sketch, composer, words, multirun, base, say, registry).plans.values()
    work: dict[str, Job | Service] = {}
    for planned in plans:
        _kubernetes(planned.config)
        jobs = [upload_job(artifact, artifact.spec, planned.config, registry.id) for artifact in planned.artifacts]
        placed: list[Job | Service] = [*jobs, *planned.deployment(registry.id).services]
        work |= {item.name: item for item in placed if item.cluster.runs_pods}
    for reason in dict.fromkeys(reason for planned in plans for reason in planned.unchecked):
        say(f"Names and sizes are placeholders: {reason}")
    return Manifests(described for item in work.values() for described in objects.manifests(item))


def _sketch(
    composer: Composer, overrides: Overrides, multirun: bool, base: str | None, say: Say, registry: Registry
) -> _Sketch:
    """From then on only the base's stores are contacted."""
    if isinstance(overrides, Selection) and base is not None:
        raise InputError("A selection cannot be composed again for the base.", "Give the overrides themselves.")
    words = [] if isinstance(overrides, Selection) else overrides_of(overrides)
    selection = overrides if isinstance(overrides, Selection) else select_variants(composer, words, multirun)
    planner = Planner(sketch=True, registry=registry)
    before, is_valid = None, True
    if base is not None:
        before = of_submissions({}, registry)
        with folders_at(composer.folders, base) as earlier:
            try:
                if selection.fleet is None or selection.fleet.name in earlier.options("fleet"):
                    then = select_variants(Composer(earlier), words, multirun)
                    plans, _ = _split(then, spread_over_engines(planner.plan_all(then), registry))
                    before = intent_of(then, plans, True, registry)
            except InputError as error:  # this change may be what mends it
                is_valid = False
                say(f"Compared with nothing, as the base is not valid: {error.cause}")
        trusted_endpoints.set(frozenset(one.config.storage.endpoint_url for one in before.plans.values()))
    return _Sketch(selection, spread_over_engines(planner.plan_all(selection), registry), before, is_valid)


def _split(selection: Selection, plans: Mapping[str, Plan]) -> tuple[dict[str, Plan], dict[str, str]]:
    """Sets apart the variants that are an earlier one on other GPUs, each with that one's name."""
    if selection.fleet:
        return dict(plans), {}
    first_names, kept = dict[str, str](), distinct_on_each_gpu(plans)
    twins = {name: first_names.setdefault(one.fingerprint, name) for name, one in kept.items()}
    return {name: kept[name] for name in first_names.values()}, {
        name: twin for name, twin in twins.items() if name != twin
    }


def _about_an_alternative(plan: Plan, first_name: str, first: Plan) -> list[str]:
    warnings = [f"It is {first_name} on other GPUs. A run takes only one of them, and the totals count the first."]
    one, other = first.config.cluster, plan.config.cluster
    if one.kind == "kubernetes" and other.kind == "kubernetes" and one.gpu.type != other.gpu.type:
        same_price = one.gpu.cost_per_hour and one.gpu.cost_per_hour == other.gpu.cost_per_hour
        advice = "Both types have the same price. Move cluster.gpu.cost_per_hour to each row of cluster.gpu_types."
        warnings += [advice] if same_price else []
    return warnings


def _aliases_of_all_fleets(folders: Folders) -> set[str]:
    aliases: set[str] = set()
    for name in folders.options("fleet"):
        with suppress(InputError):  # `check` reports that
            aliases.update(read_fleet(folders, name).aliases)
    return aliases


def _with_no_past(alias: AliasChange) -> AliasChange:
    if alias.before_from == "registry":
        return alias
    members = [member.model_copy(update={"before_percent": None}) for member in alias.members]
    return alias.model_copy(update={"action": "unknown", "members": members})


def _kubernetes(site: Site) -> KubernetesCluster:
    if not isinstance(site.cluster, KubernetesCluster):
        raise InputError(
            f"cluster={site.cluster.kind} runs processes, and has no manifests.", "Add cluster=nvidia or cluster=amd."
        )
    return site.cluster
