"""Describes the changes that `decide` gives, with their sizes, costs and shares of traffic. It decides nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from runner.checkpoint.facts import architecture
from runner.clusters.connect import connect
from runner.clusters.service import Deployment, Service
from runner.config.differences import differences
from runner.converge.base_commit import as_left_by
from runner.converge.decide import decide
from runner.converge.observe import Observer
from runner.converge.rules.batches import MakeWay
from runner.converge.rules.traffic import (
    AliasVerdict,
    HoldAlias,
    MoveAlias,
    Prune,
    RemoveAlias,
    id_of,
    routing_after,
    why_it_cannot_move,
)
from runner.converge.rules.variants import (
    Create,
    Fail,
    Reinstate,
    RunStage,
    StartService,
    StayRetired,
    StoreArtifact,
    Try,
    Visit,
    is_left_out,
    why_it_is_not_run,
)
from runner.converge.state import Change, Observed
from runner.converge.wanted import Intent
from runner.errors import ModelyardError
from runner.planning.artifact import ArtifactPlan
from runner.planning.hub_copies import matching_copy
from runner.planning.plan import Plan
from runner.planning.sharing import Sharing
from runner.registry.ids import slug, submission_id
from runner.registry.registry import Registry
from runner.registry.stored import live_deployment
from runner.reports.head_to_head import replacements
from runner.reports.rollouts import read_rollout
from runner.reports.traffic import shares_text
from runner.results.record import Action, Problem
from runner.results.review import (
    Forecast,
    PlannedArtifact,
    PlannedChange,
    PlannedGpus,
    PlannedService,
    PlannedSharing,
    PlannedStep,
    Review,
    Savings,
    Totals,
)
from runner.results.rollout import RolloutStatus
from runner.results.routing import Routing, percentages
from runner.results.traffic import AliasChange, ShareChange
from runner.serving.live import read_live
from runner.serving.routing import States, route_of
from runner.sizing.gpus import GpuPlan

_NO_GPUS = PlannedGpus(type=None, count=0, fits=None, kv_cache_tokens=None)
_UNKNOWN_PROGRESS = (
    "This registry cannot tell how far the base commit's rollout has got, or whether it was rolled back. "
    "It is taken to be at its beginning."
)


def preview(
    intent: Intent, registry: Registry, base: Intent | None = None, other_aliases: Iterable[str] = ()
) -> Review:
    """Raises what a run would be refused with. Where the registry does not know the fleet, the base counts as live.

    `other_aliases` are those of the other fleets' files, of which such a registry knows nothing either.
    """
    observer = Observer(registry, intent, is_for_a_plan=True)
    observed, unchecked = observer.observe({}, {}), list[str]()
    is_assumed = base is not None and not (intent.fleet and observed.members)
    if base and is_assumed:
        observed = as_left_by(base, intent, observed, registry)
        if not registry.submissions.ids():
            unseen = [name for name in observed.unknown_ids if name in other_aliases or "_v" in name]
            unchecked = [f"Not checked: this registry cannot tell whether {name} exists." for name in unseen]
            known = {name: error for name, error in observed.unknown_ids.items() if name not in unseen}
            observed = replace(observed, unknown_ids=known)
    changes = [change for step in decide(intent.wanted, observed) for change in step]
    return _Preview(observer, observed, changes, base, is_assumed, unchecked).review()


@dataclass
class _Preview:
    observer: Observer
    observed: Observed
    changes: Sequence[Change]
    base: Intent | None
    is_assumed: bool
    warnings: list[str]

    def __post_init__(self) -> None:
        self._registry, self._intent = self.observer.registry, self.observer.intent
        self._visits = {change.subject: change for change in self.changes if isinstance(change, Visit)}
        self._ids = self._ids_to_come()
        made: set[Change] = set()
        self._steps: dict[str, list[Change]] = {}
        for name, visit in self._visits.items():  # a variant finds there what those before it have made
            steps = visit.steps if isinstance(visit, Try) else ()
            self._steps[name] = [step for step in steps if isinstance(step, RunStage) or step not in made]
            made.update(steps)

    def review(self) -> Review:
        plans, observed, registry_id = self._intent.plans, self.observed, self._registry.id
        entries = [self._forecast(name, plan) for name, plan in plans.items()]
        entries += [
            Forecast(
                name=observed.members[one.subject], submission_id=self._shown(one.subject), action="retire", warnings=[]
            )
            for one in self.changes
            if isinstance(one, Prune)
        ]
        live = [plan for name, plan in plans.items() if not isinstance(self._visits.get(name), StayRetired)]
        assumed = self.base.plans.values() if self.base and self.is_assumed else ()
        rows = map(
            self._registry.submissions.get, observed.members if self._intent.fleet and not self.is_assumed else ()
        )
        before = [*(plan.deployment(registry_id) for plan in assumed), *filter(None, map(live_deployment, rows))]
        return Review(
            submissions=entries,
            changes=list(self._described()),
            before=totals(before) if self.base or (self._intent.fleet and observed.members) else None,
            after=totals(plan.deployment(registry_id) for plan in live),
            saved_by_sharing=_savings(live, registry_id),
            aliases=sorted(self._aliases(), key=lambda alias: (alias.action == "keep", alias.name)),
        )

    def _ids_to_come(self) -> dict[str, str | None]:
        ids = {
            name: self._shown(seen.submission.id) for name, seen in self.observed.variants.items() if seen.submission
        }
        versions: dict[str, int] = {}
        for name, visit in self._visits.items():
            if isinstance(visit, Create):
                stem = self._intent.plans[name].config.model.id_stem
                version = versions.get(slug(stem)) or self._registry.submissions.next_version(stem)
                versions[slug(stem)], ids[name] = version + 1, submission_id(stem, version)
        is_a_guess = any(one.id == one.fingerprint for one in self.observed.submissions.values())
        return ids | {name: None for name, visit in self._visits.items() if is_a_guess and isinstance(visit, Create)}

    def _shown(self, name: str) -> str | None:
        """Returns None for a submission that is taken to be live, under an id which this registry does not know."""
        known = self.observed.submissions.get(name)
        return None if known and known.id == known.fingerprint and self.is_assumed else name

    def _described(self) -> Iterator[PlannedChange]:
        for change in self.changes:
            of_a_variant = isinstance(change, Visit | Reinstate | MakeWay)
            variant = change.subject if of_a_variant else self.observed.members.get(change.subject)
            subject = (self._ids[change.subject] if of_a_variant else self._shown(change.subject)) or variant
            steps = self._steps[change.subject] if isinstance(change, Try) else ()
            reason = self._shares_text(change) if isinstance(change, MoveAlias) else change.reason
            if change.kind:
                yield PlannedChange(
                    kind=change.kind,
                    subject=subject or "it",
                    variant=variant,
                    reason=reason,
                    depends_on=change.depends_on,
                    steps=[
                        PlannedStep(
                            kind=str(one.kind), subject=one.subject, reason=one.reason, depends_on=one.depends_on
                        )
                        for one in steps
                    ],
                )

    def _shares_text(self, move: MoveAlias) -> str:
        wanted, variants = self._intent.wanted, self.observed.variants
        shares = shares_text({name: w for name, w in move.weights.items() if not is_left_out(wanted, variants[name])})
        shares += f", with a rollout to {move.rollout.to}" if move.rollout else ""
        return f"{shares}, at once" if move.at_once else shares

    def _forecast(self, name: str, plan: Plan) -> Forecast:
        config, model, gpu, seen = plan.config, plan.model, plan.gpu, self.observed.variants[name]
        deployment, visit, unchecked = (
            plan.deployment(self._registry.id),
            self._visits[name],
            [*plan.unchecked, *seen.unchecked],
        )
        is_back = any(isinstance(change, Reinstate) and change.subject == name for change in self.changes)
        action: Action = (
            "create" if isinstance(visit, Create) else "resume" if isinstance(visit, Try) or is_back else "keep"
        )
        notes = [f"{config.model.repo} is served at {config.model.url}"] if config.model.url else _notes(plan)
        warnings = [*plan.warnings, *self.warnings, *self._about_room(name, deployment, unchecked)]
        if visit.failed_gate:
            outcome = (
                f"leave {self._ids[name] or 'it'} {seen.status} as it is"
                if isinstance(visit, Fail)
                else "not deploy it"
            )
            warnings.append(f"A run would fail, and {outcome}. {visit.failed_gate.reason_for_a_review}")
        refusal, is_served = plan.refusal or self._failure(name, visit), not isinstance(visit, StayRetired)
        forecast = Forecast(
            name=name,
            submission_id=self._ids[name],
            action=action,
            model_repo=config.model.repo,
            model_revision=model.origin.commit,
            model_architecture=architecture(model.checkpoint.config) if model.parameters else None,
            model_num_parameters=model.parameters,
            quantization=config.quantization.mode,
            cluster=config.cluster.name,
            generation_params=config.generation,
            formatter=config.formatter,
            artifact=self._artifact(name, model, unchecked) if is_served and not deployment.model.remote else None,
            sharing=self._sharing(name, plan.sharing, unchecked) if plan.sharing else None,
            service=self._service(name, deployment.model, gpu) if is_served else None,
            reward_service=self._service(name, deployment.reward, plan.reward_gpu) if deployment.reward else None,
            guard_service=self._service(name, deployment.guard, plan.guard_gpu) if deployment.guard else None,
            gpu=PlannedGpus(type=gpu.type, count=gpu.count, fits=gpu.fits, kv_cache_tokens=gpu.kv_cache_tokens)
            if gpu
            else _NO_GPUS,
            refusal=Problem(cause=refusal.cause, fix=refusal.fix) if refusal else None,
            notes=notes if is_served else [f"it {visit.reason}"],
            warnings=[*warnings, *(f"Not checked: {reason}" for reason in dict.fromkeys(unchecked))],
        )
        return forecast.model_copy(update={"changes": _differences(name, plan, self.base.plans)} if self.base else {})

    def _failure(self, name: str, visit: Visit) -> ModelyardError | None:
        """Returns the error with which a run would end for this variant, if that is known."""
        seen = self.observed.variants[name]
        if gate := visit.failed_gate:
            return ModelyardError(gate.reason_for_a_review, gate.fix or "")
        if isinstance(visit, StayRetired) and seen.submission and self._intent.wanted.kind == "one":
            return why_it_is_not_run(seen.submission)
        blocked = (one.subject for one in self.changes if isinstance(one, HoldAlias) and name in one.stopped)
        return next((why_it_cannot_move(alias, seen) for alias in blocked), None)

    def _reuses(self, name: str, subject: str, kind: type[Change], state: str | None) -> bool | None:
        is_made = any(isinstance(step, kind) and step.subject == subject for step in self._steps[name])
        return None if is_made and state == "unknown" else not is_made or state == "asleep"

    def _artifact(self, name: str, planned: ArtifactPlan, unchecked: list[str]) -> PlannedArtifact:
        spec, hub, copy = planned.spec, self._intent.plans[name].config.hub, None
        uri = spec.destination.uri
        reused = self._reuses(name, uri, StoreArtifact, self.observed.variants[name].artifacts.get(uri))
        if planned.parameters and not reused:
            copy = self.observer.ask(
                "hub", f"{uri} {hub}", lambda: matching_copy(spec.source, spec.recipe, hub), unchecked
            )
        return PlannedArtifact(uri=uri, bytes=planned.size, reused=reused, hub_copy=copy.repo if copy else None)

    def _sharing(self, name: str, sharing: Sharing, unchecked: list[str]) -> PlannedSharing:
        return PlannedSharing(
            base=self._artifact(name, sharing.base, unchecked),
            rank=sharing.slots.rank,
            max_adapters=sharing.slots.capacity,
            adapters_per_batch=sharing.slots.per_batch,
            gpu_bytes=sharing.gpu_bytes,
        )

    def _service(self, name: str, service: Service, gpu: GpuPlan | None) -> PlannedService:
        return PlannedService(
            name=service.name,
            reused=self._reuses(name, service.name, StartService, self.observed.variants[name].services[service.name]),
            gpus=service.total_gpus,
            cost_per_hour=service.cost_per_hour,
            gpu_type=gpu.type if gpu else None,
        )

    def _about_room(self, name: str, deployment: Deployment, unchecked: list[str]) -> Iterator[str]:
        seen, new, settings = self.observed.variants[name], deployment.model, deployment.model.cluster
        whom, old = f"cluster {settings.name}", seen.services_before[0] if seen.services_before else None
        if isinstance(self._visits[name], Try) and old is None:
            what = f"room for {' '.join(deployment.names)}"
            shortage = self.observer.ask(whom, what, lambda: connect(settings).shortage(deployment.services), unchecked)
            yield from filter(None, [shortage])
        elif old and old != new.name and new.gpus and StartService(new.name) in self._steps[name]:
            free = self.observer.ask(whom, f"free on {whom}", lambda: connect(settings).free_gpus(), unchecked)
            if free is not None and free >= new.gpus:
                yield f"{new.name} replaces {old}: beside it, or in place if other namespaces have the free GPUs."
                return
            wait = (
                f"Unless a node comes within {settings.scheduling_timeout:g} s it"
                if settings.kind == "kubernetes"
                else "It"
            )
            yield (
                f"{new.name} replaces {old}, and no GPU is seen to be spare. "
                f"{wait} is replaced in place, and is down while it loads."
            )

    def _aliases(self) -> Iterator[AliasChange]:
        observed, wanted = self.observed, self._intent.wanted
        verdicts = {one.subject: one for one in reversed(self.changes) if isinstance(one, AliasVerdict)}
        states = {name: (one.status, one.health) for name, one in observed.submissions.items()}
        live = {
            one.alias: one
            for one in (read_live(self._registry, verdicts) if verdicts and not self.is_assumed else [])
            if sum(bool(member.users) for member in one.members) > 1
        }
        for alias, verdict in verdicts.items():
            known = observed.aliases[alias].routing if alias in observed.aliases else None
            listed = [*verdict.weights, *([verdict.rollout.to] if verdict.rollout else [])]
            active = [name for name in listed if not is_left_out(wanted, observed.variants[name])]
            names = {id_of(name, observed, self._visits): name for name in active}
            held = known if isinstance(verdict, HoldAlias) else None
            routing = routing_after(wanted, observed, self._visits, verdict) if verdict.weights else held
            states_after = states | dict.fromkeys(names, ("deployed", "ready"))
            shares = self._shares(_routed(known, states), _routed(routing, states_after), names)
            rollout = self._rollout_of(routing, states_after, names) if routing else None
            moves = any(share.gain for share in shares) or (
                isinstance(verdict, MoveAlias) and rollout and not rollout.since
            )
            action: Literal["create", "change", "keep", "remove"] = "change" if moves else "keep"
            if alias not in observed.aliases and isinstance(verdict, MoveAlias):
                action = "create"
            unread = [
                f"{name} could not be read in full, so the plan cannot tell whether it is a submission that is "
                "live already. It is shown as a new one."
                for name in active
                if self._intent.plans[name].unchecked and isinstance(self._visits[name], Create)
            ]
            yield AliasChange(
                name=alias,
                action="remove" if isinstance(verdict, RemoveAlias) else action,
                before_from="base" if self.is_assumed else "registry",
                members=shares,
                replacements=list(replacements(self._registry, shares)),
                live=live.get(alias),
                rollout=rollout,
                warnings=[
                    *unread,
                    *verdict.warnings,
                    *[_UNKNOWN_PROGRESS] * bool(self.is_assumed and known and known.rollout),
                ],
            )

    def _rollout_of(self, alias: Routing, states: States, names: Mapping[str, str]) -> RolloutStatus | None:
        rollout = read_rollout(self._registry, alias, states, {**self.observed.members, **names})
        if rollout is None or rollout.member is None:
            return None
        member = self._ids[names[rollout.member]] if rollout.member in names else self._shown(rollout.member)
        return rollout.model_copy(update={"member": member})

    def _shares(
        self, before: Mapping[str, float], after: Mapping[str, float], names: Mapping[str, str]
    ) -> list[ShareChange]:
        """`names` has the variant's name for each member that the file gives a share."""
        old, new, shares = percentages(before), percentages(after), []
        for key in {**before, **after}:
            earlier = self.observed.members.get(key, key) if key in before else None
            name = names.get(key) or earlier or key
            shares.append(
                ShareChange(
                    name=name,
                    submission_id=self._ids[name] if key in names else self._shown(key),
                    before_percent=old.get(key, 0.0),
                    after_percent=new.get(key, 0.0),
                    is_replaced=key not in after and name in names.values(),
                    earlier_name=earlier if earlier != name else None,
                )
            )
        return shares


def _routed(alias: Routing | None, states: States) -> dict[str, float]:
    return route_of(alias, states).members if alias else {}


def totals(deployments: Iterable[Deployment]) -> Totals:
    services = {service.name: service for deployment in deployments for service in deployment.services}.values()
    return _totals(list(services))


def _totals(services: Sequence[Service]) -> Totals:
    costs = [service.cost_per_hour for service in services if service.gpus]
    return Totals(
        services=len(services),
        gpus=sum(service.total_gpus for service in services),
        cost_per_hour=sum(filter(None, costs)) if None not in costs else None,
    )


def _savings(plans: Iterable[Plan], registry_id: str) -> Savings | None:
    """Variants of one adapter that differ in sampling would share a merged engine too, so they count once."""
    shared = [(plan, plan.deployment(registry_id).model) for plan in plans if plan.sharing]
    if not shared:
        return None
    as_merged = _totals(list({(engine.name, plan.model.key): engine for plan, engine in shared}.values()))
    as_shared = _totals(list({engine.name: engine for _, engine in shared}.values()))
    stored = {artifact.key: artifact.size or 0 for plan, _ in shared for artifact in (plan.model, plan.loaded)}
    stored_merged = {(plan.loaded.key, plan.model.key): plan.loaded.size or 0 for plan, _ in shared}
    is_priced = as_merged.cost_per_hour is not None and as_shared.cost_per_hour is not None
    return Savings(
        adapters=len({plan.model.key for plan, _ in shared}),
        engines=as_merged.services - as_shared.services,
        gpus=as_merged.gpus - as_shared.gpus,
        cost_per_hour=(as_merged.cost_per_hour or 0) - (as_shared.cost_per_hour or 0) if is_priced else None,
        bytes=sum(stored_merged.values()) - sum(stored.values()),
    )


def _differences(name: str, plan: Plan, base: Mapping[str, Plan]) -> dict[str, list[Any]] | None:
    before = base.get(name) or next((other for other in base.values() if other.fingerprint == plan.fingerprint), None)
    return differences([side.config.model_dump(mode="json") for side in (before, plan)]) if before else None


def _notes(plan: Plan) -> list[str]:
    timeout = plan.config.serving.idle_timeout
    sleep = [f"it may sleep after {timeout} with no request, while `serve` runs"] if timeout else []
    return list(dict.fromkeys([*plan.model.notes, *plan.loaded.notes, *sleep]))
