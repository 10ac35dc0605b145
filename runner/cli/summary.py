"""One submission, as `status ID` shows it to a person."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from runner import units
from runner.evaluation.summary import summary as evaluation_summary
from runner.reports.explanations import RETIREMENTS, STATUSES, changed_settings, explain_gate, explain_stage
from runner.reports.rollouts import rollout_sentences
from runner.reports.text import shown, wrapped
from runner.reports.traffic import percent_text, why_it_differs
from runner.reports.usage import hours, money
from runner.results.engines import Spending
from runner.results.record import Record
from runner.results.stages import SafetyResult
from runner.results.stress import StressResult
from runner.results.traffic import Alias
from runner.stress.report import findings

Rows = Iterator[tuple[str, str]]
"""Each row is a label and its text."""
_MOST_EVENTS = 6
_LONGEST_LABEL = 30


def summary_text(
    record: Record, config: Mapping[str, Any], aliases: Sequence[Alias], program: str, width: int | None
) -> str:
    """Leaves out each section that has nothing to say."""
    sections = {
        "What it is": _description(record),
        "Traffic": _traffic(record, aliases),
        "Stages of its last run": _stages(record),
        "Gates": _gates(record),
        "Figures": _figures(record),
        "Settings that differ from the defaults": _settings(config),
        "History": _history(record),
    }
    parts = [wrapped("\n".join(_state(record)), width)]
    parts += [_section(title, listed, width) for title, rows in sections.items() if (listed := list(rows))]
    steps = [f"  {program} {command}\n{wrapped(purpose, width, ' ' * 6)}" for command, purpose in _next_steps(record)]
    return "\n\n".join([*parts, "\n".join(["What to do next", *steps])])


def _section(title: str, rows: Sequence[tuple[str, str]], width: int | None) -> str:
    column = min(max(len(label) for label, _ in rows), _LONGEST_LABEL)
    lines = [wrapped(text, width, f"  {label:<{column}}  ", " " * (column + 4)) for label, text in rows]
    return "\n".join([title, *lines])


def _state(record: Record) -> Iterator[str]:
    state = {"torndown": "is torn down", "failed": "has failed"}.get(record.status, f"is {record.status}")
    yield f"{record.submission_id} {state}."
    failed = [gate for gate in record.gates if not gate.passed]
    if record.status != "deployed":
        yield STATUSES[record.status]
    elif record.health != "ready":
        yield f"Its engine was {record.health} when the manager last looked, so requests to it may fail."
    elif record.asleep:
        yield "Its engine is asleep. The next request wakes it, and has to wait for that."
    elif not failed:
        yield STATUSES["deployed"]
    if record.status in ("inactive", "torndown") and record.retired_because in RETIREMENTS:
        yield RETIREMENTS[record.retired_because]
    if record.status == "failed" and record.status_history:
        yield f"It failed due to {record.status_history[-1].reason.rstrip('.')}."
    if record.status == "deployed":
        yield from (f"It fails its {gate.name} gate, and stays deployed: {gate.reason}" for gate in failed)
        if any(stage.status in ("failed", "interrupted") for stage in record.stages):
            yield "Its last run did not finish, and left it deployed as it was."


def _description(record: Record) -> Rows:
    if record.display_name != record.submission_id:
        yield "Name", shown(record.display_name)
    yield "Model", shown(record.model_repo) + (f" at {record.model_revision[:10]}" if record.model_revision else "")
    if record.base_repo:
        yield "Adapter of", shown(record.base_repo)
    if record.model_num_parameters:
        yield "Size", f"{units.parameters(record.model_num_parameters)} parameters, {shown(record.model_architecture)}"
    if artifact := record.artifact:
        yield (
            "Stored",
            f"{units.size(artifact.bytes)} with quantization={record.quantization}, in {shown(artifact.uri)}",
        )
    if (service := record.service) and record.status in ("deployed", "pending"):
        gpus = f", with {units.counted(service.gpus, 'GPU')}" if service.gpus else ""
        yield "Engine", f"{service.name} on the cluster {record.cluster}{gpus}"
    if record.developer_uid:
        yield "Owner", shown(record.developer_uid)
    yield "Submitted", _local_time(record.timestamp)
    if record.command:
        yield "Command", shown(record.command)


def _traffic(record: Record, aliases: Sequence[Alias]) -> Rows:
    for alias in aliases:
        (member,) = (member for member in alias.members if member.submission_id == record.submission_id)
        text = f"It gets {percent_text(member.actual_percent)} of this alias's traffic."
        if reason := why_it_differs(member):
            text += f" The fleet {shown(alias.fleet)} gives it {percent_text(member.set_percent)}, but {reason}."
        if alias.rollout and alias.rollout.member == record.submission_id:
            text = " ".join([text, *rollout_sentences(alias.name, alias.rollout)])
        yield alias.name, text + " No member is deployed, so the alias refuses requests." * (not alias.is_served)
    if not aliases and record.status == "deployed":
        yield "Aliases", "No alias points at it. It answers requests that name its id."


def _stages(record: Record) -> Rows:
    for stage in record.stages:
        title = explain_stage(stage.name).title
        is_timed = stage.seconds is not None and stage.status != "skipped"
        text = stage.status + (f" after {stage.seconds:.1f} s" if is_timed else "")
        text += f" ({stage.name})" if title != stage.name and stage.status not in ("succeeded", "skipped") else ""
        yield title, text + (f": {stage.reason}" if stage.reason else "") + (f"\n{stage.fix}" if stage.fix else "")


def _gates(record: Record) -> Rows:
    for gate in record.gates:
        verdict = "passed" if gate.passed else " ".join(filter(None, ("FAILED:", gate.reason, gate.fix)))
        yield explain_gate(gate.name).title, verdict


def _figures(record: Record) -> Rows:
    if record.artifact and (change := record.artifact.weight_error):
        yield "Weight error", f"{change.mean:.1%} on average, and {change.worst:.1%} in the worst tensor"
    if fidelity := record.fidelity:
        ratio = fidelity.perplexity_ratio
        against = f", {ratio:.3f} times that of the unquantized {fidelity.baseline}" if ratio else ""
        yield "Perplexity", f"{fidelity.perplexity:,.2f}{against}"
    if record.evaluation:
        yield "Evaluation", "\n".join([evaluation_summary(record.evaluation), *record.evaluation.notes])
    if record.stress:
        yield "Load test", _load_test(record.stress)
    if record.safety:
        yield "Safety", _safety(record.safety)
    if published := record.publish:
        yield "Hub copy", ": ".join(filter(None, (published.status, published.repo, published.message)))
    if record.num_battles:
        wins = f"{record.num_wins:,.1f}".removesuffix(".0")
        yield "Votes", f"won {wins} of {record.num_battles:,} battles"
        interval = " ({:.0f} to {:.0f})".format(*record.celo_interval) if record.celo_interval else ""
        rating = None if record.celo_rating is None else f"{record.celo_rating:.0f}{interval}"
        yield "Rating", "; ".join(filter(None, (rating, record.celo_note))) or "none yet"
    if record.gpu_hours:
        spent = Spending(name=None, gpu_hours=record.gpu_hours, cost=record.cost, unpriced_hours=record.unpriced_hours)
        yield "GPU hours", hours(record.gpu_hours)
        yield "Cost", money(spent)


def _load_test(result: StressResult) -> str:
    times = result.percentiles
    lines = [
        f"{result.profile}: {result.requests} requests, of which {result.failed} failed",
        f"median {times['50']:.3f} s, 95th percentile {times['95']:.3f} s",
    ]
    detail = [line for line in findings(result) if result.profile != "smoke" or line.startswith("missed")]
    return "\n".join([*lines, *detail, *result.warnings])


def _safety(result: SafetyResult) -> str:
    lines = [] if result.score is None else [f"{result.score:.1%} family-friendly, over {result.conversations} replies"]
    lines += [result.topics_text] if result.topics else []
    if result.status == "running":
        lines.append("A job is scoring its replies now.")
    if result.status == "failed":
        lines.append(f"The last job failed: {result.message}")
    return "\n".join(lines)


def _settings(config: Mapping[str, Any]) -> Rows:
    """Leaves out those that the description has shown."""
    for key, value in changed_settings(config):
        if key not in ("model.repo", "display_name", "developer_uid"):
            yield key, "null" if value is None else shown(value)


def _history(record: Record) -> Rows:
    events = [(change.time, f"{change.status}, due to {change.reason}") for change in record.status_history]
    events += [(taken.time, f"{taken.action}, due to {taken.reason}") for taken in record.actions or ()]
    events.sort(key=lambda event: event[0])
    if len(events) > _MOST_EVENTS:
        yield "Earlier", f"{len(events) - _MOST_EVENTS} more, which --json lists"
    yield from ((_local_time(time), text) for time, text in events[-_MOST_EVENTS:])


def _next_steps(record: Record) -> Rows:
    name = record.submission_id
    if record.status == "pending":
        yield f"logs {name} --follow", "Watch its run."
        return
    if record.status == "deployed" and record.health != "ready":
        yield f"logs {name} --engine", "See what its engine says."
    elif record.status == "deployed":
        yield f'chat {name} "Hello!"', "Talk to it."
    elif record.status == "failed":
        yield f"logs {name}", "Read the whole log of its run."
        yield (
            f"redeploy {name}",
            "Try again with the same settings. To change a setting, edit its command and run that.",
        )
    elif record.status == "inactive":
        yield f"redeploy {name}", "Bring it back, with its votes."
    else:
        yield f"resubmit {name}", "Run its settings again, as a new submission."
    yield f"report {name}", "Write a page with its charts and its replies."


def _local_time(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M}"
