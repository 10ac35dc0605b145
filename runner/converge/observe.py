"""Reads what `decide` has to know from the registry, the stores and the back ends. It changes nothing."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from runner.artifacts.store import Artifact
from runner.clusters.connect import connect
from runner.clusters.service import Service
from runner.converge.rules.variants import is_measured
from runner.converge.state import (
    AliasState,
    ArtifactState,
    Change,
    Finding,
    Observed,
    Outcome,
    Seen,
    ServiceState,
    SubmissionState,
)
from runner.converge.wanted import Intent, entry_digest
from runner.errors import InputError, ModelyardError
from runner.operations.artifacts import Ensured, is_sound
from runner.operations.baseline import find_baseline
from runner.operations.dialogues import find_user
from runner.operations.engine_access import state_of
from runner.planning.artifact import ArtifactPlan
from runner.planning.plan import Plan
from runner.planning.services import served_from
from runner.registry.registry import Registry
from runner.registry.stored import live_deployment, stored_config, stored_gates, stored_result
from runner.registry.tables import SubmissionRow
from runner.reports.records import read_records
from runner.reports.verdict import read_verdict
from runner.results.record import is_stopped
from runner.results.stages import ArtifactResult, EvaluationResult, JobResult
from runner.results.traffic import leader_of
from runner.runtime.clock import monotonic
from runner.runtime.fencing import stop_if_lease_lost
from runner.stages.order import result_stages
from runner.stages.stage import Subject
from runner.stages.upload import UploadModel
from runner.storage.location import Location

T = TypeVar("T")
_SECONDS_THAT_AN_ANSWER_HOLDS = 5


@dataclass
class Observer:
    registry: Registry
    intent: Intent
    is_for_a_plan: bool = False
    """A plan passes over what is out of reach. It also looks at what a run leaves to its stages to look at."""
    _answers: dict[str, tuple[float, Any]] = field(default_factory=dict)
    _out_of_reach: dict[str, str] = field(default_factory=dict)
    rows_before: dict[str, SubmissionRow | None] = field(default_factory=dict)
    """Each variant's submission, as it was when the command began its work."""

    def observe(self, outcomes: Mapping[str, Outcome], done: Mapping[Change, bool]) -> Observed:
        registry, wanted = self.registry, self.intent.wanted
        if self.intent.fleet:
            registry.fleets.require_source(self.intent.fleet)
        rows = {name: self._row(name, outcomes.get(name)) for name in wanted.variants}
        rows |= self._stopped_members(rows)
        variants = {name: self.see(name, row, outcomes.get(name)) for name, row in rows.items()}
        aliases, members = read_alias_states(registry), registry.fleets.members(wanted.name) if wanted.name else {}
        submissions = {seen.submission.id: seen.submission for seen in variants.values() if seen.submission}
        pointed_at = {name for alias in aliases.values() if alias.fleet == wanted.name for name in alias.routing.shares}
        for name in (members.keys() | pointed_at) - submissions.keys():
            listing = frozenset(registry.fleets.listing(name))
            submissions[name] = replace(submission_state(registry.submissions.get(name)), fleets=listing)
        clusters = [plan.config.cluster for plan in self.intent.plans.values()]
        shapes = {variant.shape for variant in wanted.variants.values() if variant.shape}
        has_set_some_aside = wanted.kind == "sweep" and any(map(is_measured, variants.values()))
        return Observed(
            variants,
            aliases,
            members,
            submissions,
            in_fleets=frozenset(registry.fleets.in_fleets() if wanted.name else ()),
            holders=registry.holds.holders(),
            gpus_in_use=registry.holds.in_use({cluster.name for cluster in clusters if cluster.max_gpus}),
            spare_engines={name: shape for shape in shapes for name in registry.takeovers.spare_engines(shape)},
            best=self._best(rows) if has_set_some_aside else None,
            unknown_ids=self._unknown_ids(aliases),
            policies=registry.policies.all(),
            done=done,
        )

    def see(self, name: str, row: SubmissionRow | None, outcome: Outcome | None = None) -> Seen:
        registry, plan, unchecked = self.registry, self.intent.plans[name], list[str]()
        before = self.rows_before.setdefault(name, row)
        earlier = live_deployment(before) if before else None
        is_live = row is not None and row.status in ("deployed", "inactive")
        looks = outcome is None and (is_live or self.is_for_a_plan)
        findings = read_findings(Subject.of(row.id if row else "", self._as_measured(plan, row), registry), row)
        seen = Seen(
            findings=self._with_what_is_known(findings, plan, unchecked) if self.is_for_a_plan else findings,
            artifacts=self._artifacts(plan, unchecked) if looks else {},
            services=self._services(plan, unchecked) if looks else {},
            services_before=tuple(earlier.names) if earlier else (),
            outcome=outcome,
            unchecked=tuple(dict.fromkeys(unchecked)),
        )
        if row is None:
            return seen
        has_a_baseline = self.intent.wanted.variants[name].baseline is not None
        needs_its_past = has_a_baseline or row.status == "inactive"
        evaluation = stored_result(row, EvaluationResult) if has_a_baseline else None
        baseline = registry.submissions.find(evaluation.baseline) if evaluation and evaluation.baseline else None
        return replace(
            seen,
            submission=submission_state(row),
            has_other_settings=outcome is None and row.status == "deployed" and stored_config(row) != plan.config,
            stands_in=row.fingerprint != plan.fingerprint,
            compared_with=baseline.fingerprint if baseline else None,
            served_in=frozenset(registry.fleets.aliases_served(row.fingerprint) if needs_its_past else ()),
            succeeded_in=frozenset(registry.fleets.succeeded_in(row.fingerprint) if has_a_baseline else ()),
        )

    def ask(self, whom: str, what: str, question: Callable[[], T], unchecked: list[str]) -> T | None:
        """Returns None if a plan cannot reach `whom`, and then asks it nothing more. A run gets the error."""
        known = self._answers.get(what)
        if known and (self.is_for_a_plan or monotonic() - known[0] < _SECONDS_THAT_AN_ANSWER_HOLDS):
            answer: T = known[1]
            return answer
        if whom not in self._out_of_reach:
            try:
                answer = question()
            except ModelyardError as error:
                if not self.is_for_a_plan:
                    raise
                self._out_of_reach[whom] = error.cause
            else:
                self._answers[what] = monotonic(), answer
                return answer
        unchecked.append(self._out_of_reach[whom])
        return None

    def forget(self) -> None:
        """Is called when the stores or the engines may have been changed."""
        self._answers.clear()

    def _row(self, name: str, outcome: Outcome | None) -> SubmissionRow | None:
        wanted, submissions = self.intent.wanted, self.registry.submissions
        if known := (outcome.submission_id if outcome else wanted.submission_id):
            return submissions.get(known)
        return None if wanted.new_version else submissions.newest(wanted.variants[name].fingerprint)

    def _stopped_members(self, rows: Mapping[str, SubmissionRow | None]) -> dict[str, SubmissionRow]:
        """A variant that would be a new submission stands for the stopped one that has its name, entry and weights."""
        fleet, stand_ins = self.intent.fleet, {}
        for member, row in self.registry.fleets.stopped_members(fleet.name) if fleet else ():
            name, latest = self.intent.first_names.get(member.name), self.registry.submissions.newest(row.fingerprint)
            if fleet and name is not None and rows[name] is None and latest and is_stopped(latest):
                has_its_weights = row.source_digest == self.intent.plans[name].model.origin.digest
                if has_its_weights and member.entry in (None, entry_digest(fleet, member.name)):
                    stand_ins[name] = latest
        return stand_ins

    def _as_measured(self, plan: Plan, row: SubmissionRow | None) -> Plan:
        """What a sweep has set aside may be older than the Evaluator, whose defaults are no reason to start it."""
        is_set_aside = row and row.status in ("inactive", "torndown") and row.retired_because == "measured"
        if not (row and is_set_aside and self.intent.wanted.kind in ("sweep", "race")):
            return plan
        asked, stored = plan.config.evaluation, stored_config(row).evaluation
        is_spared = stored.kind == "none" and asked.kind != "none" and asked.is_all_default
        return replace(plan, config=plan.config.model_copy(update={"evaluation": stored})) if is_spared else plan

    def _with_what_is_known(self, findings: dict[str, Finding], plan: Plan, unchecked: list[str]) -> dict[str, Finding]:
        """An artifact that is in the store already says how much quantizing changed it."""
        finding, loaded = findings.get(ArtifactResult.field), plan.loaded
        if finding is None or not finding.stale_because or not loaded.parameters:
            return findings
        root = loaded.spec.destination
        manifest = self.ask(_store_of(root), f"manifest {root.uri}", lambda: loaded.find(root).manifest(), unchecked)
        if manifest is None:
            return findings
        result = Ensured(loaded.find(root), manifest, reused=True, hub_copy=None).result
        verdict = UploadModel().judge(result, Subject.of("", plan, self.registry))
        return findings | {result.field: replace(finding, verdict=verdict)}

    def _artifacts(self, plan: Plan, unchecked: list[str]) -> dict[str, ArtifactState]:
        return {
            root.uri: self._state(
                _store_of(root), root.uri, partial(_artifact_state, planned, root), "damaged", unchecked
            )
            for planned in plan.artifacts
            for root in (planned.spec.destination, served_from(planned, plan.config.cluster))
        }

    def _services(self, plan: Plan, unchecked: list[str]) -> dict[str, ServiceState]:
        whom = f"cluster {plan.config.cluster.name}"
        return {
            service.name: self._state(whom, service.name, partial(self._service_state, service), "failing", unchecked)
            for service in plan.deployment(self.registry.id).services
        }

    def _state(self, whom: str, what: str, look: Callable[[], Any], fault: str, unchecked: list[str]) -> Any:
        """In a run, what cannot be seen counts as a fault. Its stage then meets the error, and fails that variant."""
        try:
            return self.ask(whom, what, look, unchecked) or "unknown"
        except ModelyardError:
            stop_if_lease_lost()
            return fault

    def _service_state(self, service: Service) -> ServiceState:
        if self.registry.powers.is_resting(service.name):
            return "asleep"
        if self.registry.holds.is_half_removed(service.name):
            return "gone"
        known = self.registry.holds.service(service.name) if service.shape else None
        placed = {"server": connect(service.cluster).server, "engine": known and known.engine}
        return state_of(service.model_copy(update=placed))

    def _best(self, rows: Mapping[str, SubmissionRow | None]) -> str | None:
        standing = {name: row for name, row in rows.items() if row and row.status != "torndown"}
        names = {row.id: name for name, row in standing.items()}
        best = read_verdict(self.registry, read_records(self.registry, list(standing.values()))).favourite
        return names[best] if best else None

    def _unknown_ids(self, aliases: Collection[str]) -> dict[str, InputError]:
        variants, unknown = self.intent.wanted.variants.values(), {}
        named = {one.baseline: find_baseline for one in variants if one.baseline and one.baseline not in aliases}
        for name, find in (named | {one.user: find_user for one in variants if one.user}).items():
            try:
                find(self.registry, name)
            except InputError as error:
                unknown[name] = error
        return unknown


def read_findings(subject: Subject, row: SubmissionRow | None) -> dict[str, Finding]:
    """Asks each stage whether its result is current, and has it judge those that are by the subject's limits."""
    findings = {}
    for stage in result_stages(subject):
        result = stored_result(row, stage.result_type) if row else None
        finding = Finding(
            makes_something=stage.makes_something,
            outlives_services=stage.outlives_services,
            holds_up_traffic=stage.holds_up_traffic(subject),
        )
        if result is None:
            finding = replace(finding, stale_because="it has no result")
        elif stage.is_current(result, subject):
            finding = replace(finding, verdict=stage.judge(result, subject))
        elif result.key != stage.key(subject):
            finding = replace(finding, stale_because="its result is for other settings or services")
        elif isinstance(result, JobResult) and result.status == "running":
            finding = replace(finding, stale_because="its result is not in yet", depends_on="its job has not ended")
        else:
            finding = replace(finding, stale_because="its last result cannot be used")
        findings[stage.result_type.field] = finding
    return findings


def read_alias_states(registry: Registry) -> dict[str, AliasState]:
    states = {}
    for name, alias in registry.fleets.aliases().items():
        rows = {member: registry.submissions.get(member) for member in alias.established}
        served = {member: weight for member, weight in alias.established.items() if rows[member].status == "deployed"}
        leader = rows[leader_of(served or alias.established)].fingerprint
        states[name] = AliasState(alias, leader, registry.steering.rollbacks(name))
    return states


def submission_state(row: SubmissionRow) -> SubmissionState:
    services = tuple(
        service["name"] for role in ("model", "reward", "guard") if (service := (row.deployment or {}).get(role))
    )
    failed = tuple(gate.name for gate in stored_gates(row) if not gate.passed)
    return SubmissionState(row.id, row.fingerprint, row.status, row.retired_because, row.health, services, failed)


def _artifact_state(planned: ArtifactPlan, root: Location) -> ArtifactState:
    if not planned.parameters:  # the model was not read, so the name is a guess
        return "unknown"
    artifact = planned.find(root)
    if is_sound(Artifact(root), artifact):
        return "stored"
    return "damaged" if artifact.manifest() else "missing"


def _store_of(location: Location) -> str:
    return f"store {location.uri.removesuffix('/').rpartition('/')[0]}"
