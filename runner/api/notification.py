"""Tells the site's webhook how a run has ended."""

from collections.abc import Callable, Sequence

from runner.api.progress import Announcer
from runner.api.results import RunResult
from runner.errors import first_line
from runner.results.record import Record
from runner.runtime.webhook import post_to_webhook, webhook_url

_FIELDS = {"submission_id", "name", "status", "action", "gates", "error"}
_MOST_NAMED = 10


def notifying(work: Callable[[], RunResult], announcer: Announcer) -> RunResult:
    try:
        result = work()
    except KeyboardInterrupt:
        _post("interrupted", f"a run was interrupted{_working_on(announcer)}", [], announcer)
        raise
    except Exception as error:
        _post("failed", f"a run failed{_working_on(announcer)}: {first_line(error)}", [], announcer)
        raise
    statuses = ", ".join(f"{record.submission_id} is {record.status}" for record in result[:_MOST_NAMED])
    statuses += f", and {len(result) - _MOST_NAMED} more" if len(result) > _MOST_NAMED else ""
    if failure := result.failure:
        _post("failed", f"a run failed: {first_line(failure)}. {statuses}", result, announcer)
    else:
        _post("passed", f"a run passed: {statuses or 'it lists nothing'}", result, announcer)
    return result


def _working_on(announcer: Announcer) -> str:
    """A run that was cut short has no records, so its text names the submissions that it had reached."""
    ids = announcer.submission_ids
    more = f", and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else ""
    return f" ({', '.join(ids[:_MOST_NAMED])}{more})" if ids else ""


def _post(verdict: str, text: str, records: Sequence[Record], announcer: Announcer) -> None:
    """A webhook that fails changes nothing about the run's own verdict."""
    if webhook_url() is None:
        announcer.line("webhook.runs is on, but MODELYARD_WEBHOOK_URL is not set, so nobody was told of this run")
        return
    submissions = [record.model_dump(mode="json", include=_FIELDS) for record in records]
    if problem := post_to_webhook(text, {"action": "run_ended", "verdict": verdict, "submissions": submissions}):
        announcer.line(f"the webhook was not told of this run: {problem}")
