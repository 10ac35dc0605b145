"""What real traffic has left: the verdicts, the reply log, and data for the next fine-tune."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, get_args

from runner.api.arguments import age_of, time_of
from runner.api.looking import open_registry
from runner.errors import InputError, ModelyardError, suggest
from runner.live import reading, writing
from runner.live.entries import LONGEST_REQUEST_ID
from runner.live.examples import Form, Labels, is_held_out, rows_for_training
from runner.live.hashes import A_USERS_HASH, Hashes
from runner.live.tables import open_the_log
from runner.registry.registry import Registry
from runner.results.live import Live, LoggedReply
from runner.results.predictions import Predictions
from runner.rows.saving import saving_rows
from runner.runtime.clock import now
from runner.serving.live import read_live

When = str | datetime | timedelta | None
LISTED, MOST_LISTED = 50, 10_000


@dataclass(frozen=True)
class ExportedReplies:
    files: dict[Path, int]
    """The number of rows in each. With no file, they are in `rows`."""
    rows: list[dict[str, Any]]
    left_out: dict[str, int]
    """The number of replies for each reason."""
    thumbs: list[str]
    """These scores were read as up or down."""
    unused_scores: list[str]
    """These are on a scale, so they label replies only if `score` names one."""


@dataclass(frozen=True)
class Forgotten:
    replies: int
    battles: int | None
    """So many battles lost their texts. They are kept by name, so for a user's hash this is None."""


def live(alias: str, *, control: str | None = None, registry: Registry | None = None) -> Live:
    """Compares each member with the control, which has the file's largest share unless another is named."""
    registry = registry or open_registry()
    registry.fleets.require_alias(alias)
    return read_live(registry, [alias], control)[0]


def predictions(*, registry: Registry | None = None) -> Predictions:
    """Says how often each figure of the evaluation has favoured the submission that live traffic found better."""
    from runner.reports.predictions import read_predictions  # it takes long to import

    return read_predictions(registry or open_registry())


def reply(id: str, *, registry: Registry | None = None) -> LoggedReply:
    """Finds a reply by its own id, or by the X-Request-Id that its request had. It has any texts that were kept."""
    log, found = open_the_log((registry or open_registry()).database), list[LoggedReply]()
    for where in (reading.Filter(id=id.strip()), reading.Filter(request_id=id.strip()[:LONGEST_REQUEST_ID])):
        found = found or (reading.newest(log, where, 2, with_texts=True) if log else [])
    if not found:
        raise InputError(
            f"The log has no reply or request {id[:LONGEST_REQUEST_ID]!r}.",
            "A reply is there from a second after its end, until replies.keep has passed. See `replies list`.",
        )
    if len(found) > 1:
        raise InputError("Several requests had that X-Request-Id.", "`replies list --request-id ID` shows their ids.")
    return found[0]


def replies(
    *,
    since: When = None,
    until: When = None,
    user: str | None = None,
    app: str | None = None,
    alias: str | None = None,
    model: str | None = None,
    request_id: str | None = None,
    limit: int = LISTED,
    registry: Registry | None = None,
) -> list[LoggedReply]:
    """Returns the newest that meet every condition, the newest first. `model` is a submission's id, or an alias."""
    if not 1 <= limit <= MOST_LISTED:
        raise InputError(f"The limit is {limit}.", f"Give 1 to {MOST_LISTED:,}, and --until for those before.")
    registry = registry or open_registry()
    where = _filter(registry, since, until, user, app, alias, model)
    where = replace(where, request_id=request_id and request_id[:LONGEST_REQUEST_ID])
    return reading.newest(log, where, limit) if (log := open_the_log(registry.database)) else []


def export_replies(
    format: Form,
    output: str | PathLike[str] | None = None,
    *,
    since: When = None,
    until: When = None,
    app: str | None = None,
    alias: str | None = None,
    model: str | None = None,
    score: str | None = None,
    min_score: float | None = None,
    held_out: float | None = None,
    registry: Registry | None = None,
) -> ExportedReplies:
    """Writes rows for TRL. With `held_out`, that share of the users goes to a second file, NAME-held-out."""
    if format not in get_args(Form):
        raise InputError(f"There is no format {format!r}.", suggest(str(format), get_args(Form)))
    if held_out is not None and not (output and 0 < held_out < 1):
        raise InputError("--held-out needs a file, and a share between 0 and 1.", "Write it like --held-out 0.1.")
    registry, left_out = registry or open_registry(), Counter[str]()
    where = _filter(registry, since, until, None, app, alias, model)
    if (log := open_the_log(registry.database)) is None:
        raise _nothing_to_export(left_out)
    labels = Labels.of(log, where, score, min_score)

    def rows() -> Iterator[dict[str, Any]]:
        row = None
        for row in rows_for_training(log, where, format, labels, left_out):
            yield row
        if row is None:
            raise _nothing_to_export(left_out)

    files, kept = (_save(rows(), Path(output), held_out), []) if output else ({}, list(rows()))
    return ExportedReplies(files, kept, dict(+left_out), sorted(labels.thumbs), sorted(labels.passed_over))


def forget_replies(
    *,
    user: str | None = None,
    app: str | None = None,
    older_than: str | timedelta | None = None,
    registry: Registry | None = None,
) -> Forgotten:
    """Deletes replies with their texts, scores and part in `live`. A user's battles lose their texts too."""
    if (older_than is None and user is None) or user == "":
        raise InputError(
            "Say whose replies to delete.", "Give --user NAME or --older-than AGE. An age of 0s means all."
        )
    registry = registry or open_registry()
    before, log = None if older_than is None else now() - age_of(older_than), open_the_log(registry.database)
    deleted = writing.forget(log, reading.Filter(until=before, user=_hashed(registry, user), app=app)) if log else 0
    if user and A_USERS_HASH.fullmatch(user):
        return Forgotten(deleted, None)
    return Forgotten(deleted, registry.battle_texts.forget(before, user) if user else 0)


def _filter(
    registry: Registry,
    since: When,
    until: When,
    user: str | None,
    app: str | None,
    alias: str | None,
    model: str | None,
) -> reading.Filter:
    if model and not alias and model in registry.fleets.aliases():
        alias, model = model, None
    if alias is not None and not registry.fleets.moves(alias):  # the log may outlast an alias
        registry.fleets.require_alias(alias)
    submission_id = None if model is None else registry.submissions.get(model).id
    start, end = (None if given is None else time_of(given) for given in (since, until))
    return reading.Filter(start, end, user=_hashed(registry, user), app=app, alias=alias, submission_id=submission_id)


def _hashed(registry: Registry, user: str | None) -> str | None:
    """The hash that the log shows will do too."""
    if user is None or A_USERS_HASH.fullmatch(user):
        return user
    return Hashes(registry.apps.hash_key()).user(user)


def _save(rows: Iterator[dict[str, Any]], path: Path, held_out: float | None) -> dict[Path, int]:
    paths = [path, path.parent / f"{path.stem}-held-out{path.suffix}"] if held_out else [path]
    counts = dict.fromkeys(paths, 0)
    with ExitStack() as stack:
        files = {each: stack.enter_context(saving_rows(each)) for each in paths}
        for row in rows:
            its_path = paths[is_held_out(row["user"], held_out or 0)]
            files[its_path](row)
            counts[its_path] += 1
        if not all(counts.values()):
            raise ModelyardError(
                f"The {sum(counts.values()):,} rows are of too few users for both files to get some.",
                "Bring --held-out nearer to 0.5, or leave it out.",
            )
    return counts


def _nothing_to_export(left_out: Counter[str]) -> ModelyardError:
    if reasons := [f"{count:,} {reason}" for reason, count in (+left_out).items()]:
        return ModelyardError(f"No reply gives a row: {'; '.join(reasons)}.", "Try another --format, or wait for more.")
    return ModelyardError(
        "No reply that matches has its texts.",
        "They are kept only if the gateway runs with replies.keep_texts, and only for that long.",
    )
