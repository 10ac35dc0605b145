"""What one variant needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

from runner.converge.state import Change, Finding, Seen, Variant, Wanted
from runner.errors import ModelyardError
from runner.results.record import Retirable, command_to_restore, is_stopped, stays_retired
from runner.results.result import Gate, Verdict

PASSING = "it has passed so far"
_STARTING = "its engine is starting"
_FAULTS = {"failing": "it is failing", "hung": "it hangs, or holds other weights"}


class Baseline(NamedTuple):
    """The submission that an alias in `evaluation.baseline` stands for, by its fingerprint."""

    fingerprint: str
    is_required: bool
    """A stored comparison with any other does not count."""


class StoreArtifact(Change):
    kind = "store"


class StartService(Change):
    kind = "start"


class RestartService(Change):
    kind = "restart"


class RunStage(Change):
    kind = "run_stage"


class Reinstate(Change):
    """Deploys an inactive submission again, with the results that it has, on engines that still run."""

    kind = "reinstate"


@dataclass(frozen=True, kw_only=True)
class Visit(Change):
    """A command comes to each variant once. It takes the submission's lease, and then decides again.

    A plain visit keeps the submission as it is.
    """

    submission_id: str | None = field(default=None, compare=False)
    baseline: Baseline | None = field(default=None, compare=False)
    revives: bool = False
    """It brings back a variant that has been measured and set aside."""
    joins: bool = field(default=False, compare=False)
    """The registry lists it as a member of this fleet or sweep."""
    verdicts: tuple[Verdict, ...] = field(default=(), compare=False)
    failed_gate: Gate | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Try(Visit):
    """Takes a submission through the stages, and makes it live if it passes."""

    kind: ClassVar[str] = "resume"
    steps: tuple[Change, ...] = field(default=(), compare=False)
    reuses: frozenset[str] = field(default=frozenset(), compare=False)
    """These results are current, and are only judged."""


class Create(Try):
    kind = "create"


class Update(Visit):
    """Stores settings that nothing has to be measured for, such as a display name or a limit that is met."""

    kind = "update"


class Fail(Visit):
    """A stored result fails a gate. The submission stays as it is, and its record shows the failure."""

    kind = "fail"


class Withdraw(Fail):
    """This command has deployed it, and then measured what it fails against. So the order of runs decides nothing."""

    kind = "withdraw"


class StayRetired(Visit):
    pass


def decide_variant(
    wanted: Wanted, variant: Variant, seen: Seen, baseline: Baseline | None = None, revives: bool = False
) -> Visit | None:
    """Returns None once this command has nothing more to do for it."""
    submission, outcome, findings = seen.submission, seen.outcome, _findings(variant, seen, baseline)
    verdicts = tuple(finding.verdict for finding in findings.values() if not finding.stale_because)
    gate = next((verdict.gate for verdict in verdicts if verdict.failed), None)

    def visit(kind: type[Visit], reason: str = "") -> Visit:
        known = submission.id if submission else None
        judged = {"verdicts": verdicts, "failed_gate": gate if issubclass(kind, Fail) else None}
        return kind(variant.name, reason, submission_id=known, baseline=baseline, revives=revives, **judged)  # type: ignore[arg-type]

    if submission and is_left_out(wanted, seen):
        return None if outcome else visit(StayRetired, why_it_stays_retired(seen))
    is_set_aside = wanted.kind in ("sweep", "race") and is_measured(seen) and len(verdicts) == len(findings)
    if outcome and (outcome.error or not (gate or revives)):
        return None
    if gate and (outcome or is_set_aside or seen.status == "deployed"):
        is_ours = outcome and outcome.went_live and seen.is_live
        return visit(Withdraw if is_ours else Fail, gate.reason_for_a_review)
    if is_set_aside and not revives:
        return visit(StayRetired, why_it_stays_retired(seen))
    trial = replace(_trial(variant, seen, findings), baseline=baseline, revives=revives)
    if trial.reason or trial.steps:
        return trial
    return visit(Update, "its settings have changed") if seen.has_other_settings else visit(Visit)


def is_fit_for_traffic(variant: Variant, seen: Seen, baseline: Baseline | None) -> bool:
    """Says whether it is running, and has passed the gates that are wanted. It may be inactive all the same."""
    if not seen.is_live or (seen.outcome and seen.outcome.error):
        return False
    findings = _findings(variant, seen, baseline).values()
    if any(finding.verdict.failed for finding in findings):
        return False
    if seen.outcome:
        return bool(seen.submission and not seen.submission.failed_gates)
    is_tested = not any(finding.stale_because and finding.holds_up_traffic for finding in findings)
    return is_tested and not _why_it_is_in_doubt(variant, seen) and not any(_repairs(variant, seen))


def is_left_out(wanted: Wanted, seen: Seen) -> bool:
    """Only `redeploy` and `resubmit` bring back what a person has stopped. A fleet or a race also leaves out losers."""
    if seen.submission is None or (wanted.submission_id and not seen.outcome):
        return False
    return (stays_retired if wanted.kind in ("fleet", "race") else is_stopped)(seen.submission)


def is_measured(seen: Seen) -> bool:
    return bool(seen.submission and seen.submission.retired_because == "measured") and (
        seen.status in ("inactive", "torndown")
    )


def why_it_stays_retired(seen: Seen) -> str:
    assert seen.submission
    state = f"{seen.status} ({seen.submission.retired_because})"
    return f"is {state}, and stays so until `{command_to_restore(seen.submission)}`"


def why_it_is_not_run(submission: Retirable) -> ModelyardError:
    cause = f"Somebody has stopped {submission.id}, which is a member of a fleet, so it stays {submission.status}."
    return ModelyardError(cause, f"`{command_to_restore(submission)}` brings it back.")


def _findings(variant: Variant, seen: Seen, baseline: Baseline | None) -> dict[str, Finding]:
    findings, evaluation = dict(seen.findings), seen.findings.get("evaluation")
    is_as_asked = baseline is None or seen.compared_with == baseline.fingerprint
    if baseline and evaluation and not evaluation.stale_because and not is_as_asked:
        if baseline.is_required:
            findings["evaluation"] = Finding("it has not been compared with the member that has the traffic")
        elif evaluation.verdict.failed:
            findings["evaluation"] = Finding("it is going back, so no comparison counts against it")
    return findings


def _trial(variant: Variant, seen: Seen, findings: dict[str, Finding]) -> Try:
    """Returns one with no reason and no steps if there is nothing to try."""
    submission = None if seen.status == "torndown" else seen.submission
    is_deployed = seen.status == "deployed"
    reuses = frozenset(
        name
        for name, finding in findings.items()
        if submission
        and not (finding.stale_because or finding.makes_something)
        and (is_deployed or (finding.outlives_services and submission.retired_because))
    )
    reason = _why_it_is_in_doubt(variant, seen) if is_deployed else f"it is {seen.status if submission else 'new'}"
    conditions = [finding.depends_on for finding in findings.values() if finding.stale_because]
    conditions += [None for _ in _repairs(variant, seen)]
    if reason:
        conditions.append("it has not started by then" if reason == _STARTING else None)
    steps, failed_gate = _steps(variant, seen, findings, reuses) if conditions else ((), None)
    return (Try if submission else Create)(
        variant.name,
        reason or "",
        depends_on=conditions[0] if conditions and all(conditions) else None,
        submission_id=submission.id if submission else None,
        steps=steps,
        reuses=reuses,
        failed_gate=failed_gate,
    )


def _steps(
    variant: Variant, seen: Seen, findings: dict[str, Finding], reuses: frozenset[str]
) -> tuple[tuple[Change, ...], Gate | None]:
    """Returns what a trial comes to, up to the first gate that it is known to fail, and that gate."""
    repairs, steps = list(_repairs(variant, seen, waking=True)), list[Change]()
    for name, finding in findings.items():
        own = [step for step in repairs if name == ("artifact" if isinstance(step, StoreArtifact) else "service")]
        is_due = finding.stale_because and seen.status == "deployed" if finding.makes_something else name not in reuses
        if is_due and not own:
            why = finding.stale_because or "a result counts only while it is deployed"
            own = [RunStage(name, why if seen.status not in (None, "torndown") else "", depends_on=finding.depends_on)]
        is_gated = any(isinstance(step, StoreArtifact | RunStage) for step in steps)
        steps += [replace(step, depends_on=step.depends_on or PASSING) if is_gated else step for step in own]
        if finding.verdict.failed and (name in reuses or finding.makes_something):
            return tuple(steps), finding.verdict.gate
    return tuple(steps), None


def _why_it_is_in_doubt(variant: Variant, seen: Seen) -> str | None:
    assert seen.submission
    if seen.submission.services != tuple(variant.services):
        return "its services change"
    if seen.status == "deployed" and seen.submission.health != "ready":
        return f"the manager has found its engine {seen.submission.health}"
    return _STARTING if "starting" in seen.services.values() else None


def _repairs(variant: Variant, seen: Seen, waking: bool = False) -> Iterator[Change]:
    """What a live submission has, and could not be seen, is taken to be sound."""
    own = seen.submission.services if seen.submission and seen.is_live else ()
    for uri, stored in seen.artifacts.items():
        if stored in ("missing", "damaged"):
            yield StoreArtifact(uri, "it is damaged" if stored == "damaged" else "it is not in the store")
        elif stored == "unknown" and own != tuple(variant.services):
            yield StoreArtifact(uri, depends_on="it is not in the store")
    for place, (name, state) in enumerate(seen.services.items()):
        replaces = f"it replaces {own[place]}" if seen.status == "deployed" and own[place:] and name not in own else ""
        if state in _FAULTS:
            yield RestartService(name, _FAULTS[state])
        elif state == "gone":
            yield StartService(
                name, replaces or ("it has vanished" if name in own and seen.status == "deployed" else "")
            )
        elif state == "unknown" and name not in own:
            yield StartService(name, replaces, depends_on="it is not running")
        elif state == "asleep" and waking:
            yield StartService(name, "it is asleep")
        elif state != "asleep" and "damaged" in seen.artifacts.values():
            yield RestartService(name, depends_on="it has loaded the damaged artifact")
