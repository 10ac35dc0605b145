"""`live`, `predictions`, `replies` and `keys`."""

import json
import sys
from argparse import Namespace
from datetime import datetime

from runner import api, units
from runner.api.traffic import LISTED
from runner.cli.actions import Actions, run_action
from runner.cli.output import Output
from runner.cli.short_ids import full_ids
from runner.errors import InputError
from runner.reports.live import live_text
from runner.reports.replies import afterwards, outcome_text, seconds_text, tokens_text
from runner.reports.text import plain_table, shown, wrapped


def live(arguments: Namespace, output: Output) -> None:
    found = api.live(arguments.alias, control=arguments.control)
    output.result(found.as_json(), live_text(found, output.width))


def predictions(arguments: Namespace, output: Output) -> None:
    from runner.reports.predictions import predictions_text  # it takes long to import

    found = api.predictions()
    output.result(found.as_json(), predictions_text(found, output.width))


def replies(arguments: Namespace, output: Output) -> None:
    if arguments.model:
        (arguments.model,) = full_ids([arguments.model], allow_aliases=True)
    run_action(_REPLIES, arguments, output, {"what": "id or file"})


def keys(arguments: Namespace, output: Output) -> None:
    if arguments.action != "list" and not arguments.name:
        raise InputError(
            f"`keys {arguments.action}` needs an app's name.", f"Write it like `keys {arguments.action} web`."
        )
    run_action(_KEYS, arguments, output, {"name": "name"})


def _show(arguments: Namespace, output: Output) -> None:
    if not arguments.what:
        raise InputError("`replies show` needs an id.", "Give a reply's id, or its request's X-Request-Id.")
    reply = api.reply(arguments.what)
    facts = {
        "id": reply.id,
        "request id": reply.request_id,
        "time": _time(reply.time),
        "app": reply.app,
        "user": reply.user,
        "alias": reply.alias,
        "submission": reply.submission_id,
        "outcome": outcome_text(reply)
        + (f" from {reply.assigned}" if reply.assigned not in (None, reply.submission_id) else ""),
        "latency": seconds_text(reply.seconds),
        "first token": seconds_text(reply.first_token_seconds),
        "tokens": tokens_text(reply),
        "flaws": ", ".join(reply.flaws) or "none",
        "afterwards": afterwards(reply),
    }
    parts = ["\n".join(f"{name:<13}{shown(value)}" for name, value in facts.items() if value)]
    for name, text in (reply.texts or {}).items():
        if text:
            written = text if isinstance(text, str) else json.dumps(text, indent=2, ensure_ascii=False)
            parts.append(f"{name.replace('_', ' ')}:\n{wrapped(written, None, '  ')}")
    if not reply.texts:
        parts.append("The log has no texts of it. replies.keep_texts says for how long they are kept.")
    output.result(reply.as_json(), "\n\n".join(parts))


def _list(arguments: Namespace, output: Output) -> None:
    found = api.replies(**{name: value for name in _OF_A_LIST if (value := getattr(arguments, name)) is not None})
    rows = [
        [
            _time(reply.time),
            reply.id,
            reply.app,
            reply.alias,
            reply.submission_id,
            outcome_text(reply),
            seconds_text(reply.seconds),
            ", ".join(filter(None, [*reply.flaws, afterwards(reply)])) or None,
        ]
        for reply in found
    ]
    text = plain_table(
        [["TIME", "ID", "APP", "ALIAS", "SUBMISSION", "OUTCOME", "LATENCY", "NOTES"], *rows], output.width
    )
    if len(found) == (arguments.limit or LISTED):
        text += f"\nThese are the newest {len(found):,}. --limit or --until shows others."
    output.result({"replies": [reply.as_json() for reply in found]}, text if found else "No reply in the log matches.")


def _export(arguments: Namespace, output: Output) -> None:
    if arguments.what and arguments.output:
        raise InputError("`replies export` writes one file.", "Name it once.")
    if not arguments.format:
        raise InputError("`replies export` needs a format.", "Give --format pairs for DPO, kto, or messages for SFT.")
    path = arguments.what or arguments.output
    options = {name: getattr(arguments, name) for name in _OF_AN_EXPORT}
    exported = api.export_replies(arguments.format, None if path == "-" else path, **options)
    notes = [f"Left out: {count:,} that {reason}." for reason, count in exported.left_out.items()]
    if exported.thumbs:
        notes.append(f"Read as thumbs, with 1 for up: {', '.join(exported.thumbs)}.")
    if exported.unused_scores:
        notes.append(f"Not used: {units.some_of(exported.unused_scores)}. For a scale, give --score and --min-score.")
    document = {
        "exported": sum(exported.files.values()) or len(exported.rows),
        "files": {str(file): count for file, count in exported.files.items()},
        "left_out": exported.left_out,
        "thumbs": exported.thumbs,
        "unused_scores": exported.unused_scores,
    }
    if exported.files:
        written = [f"Wrote {units.counted(count, 'row')} to {file}." for file, count in exported.files.items()]
        output.result(document, "\n".join([*written, *notes]))
    else:
        output.result(document | {"rows": exported.rows}, "\n".join(map(json.dumps, exported.rows)))
        sys.stderr.writelines(f"{note}\n" for note in notes)


def _forget(arguments: Namespace, output: Output) -> None:
    gone = api.forget_replies(user=arguments.user, app=arguments.app, older_than=arguments.older_than)
    text = f"Deleted {gone.replies:,} of the log's replies, with their texts and scores."
    if gone.battles:
        text += f" Also deleted the texts of {units.counted(gone.battles, 'battle')}."
    if gone.battles is None:
        text += " The texts of battles are kept by name, so for those run it again with the name."
    if arguments.user and not gone.replies:
        text += " A name has to be exactly as the app sent it, in the same letter case."
    output.result({"deleted": gone.replies, "battles": gone.battles}, text)


def _create_key(arguments: Namespace, output: Output) -> None:
    key = api.create_key(arguments.name, aliases=arguments.alias or (), rate=arguments.rate)
    output.result({"key": key}, key)
    print(f"This is the key of {arguments.name}. It cannot be shown again.", file=sys.stderr)


def _list_keys(arguments: Namespace, output: Output) -> None:
    found = api.keys()
    rows = [
        [
            key.app,
            "revoked" if key.revoked else "valid",
            ", ".join(key.aliases) or "any",
            key.rate,
            *(f"{count:,}" for count in (key.requests, key.refused, key.input_tokens, key.output_tokens)),
            key.last_used and _time(key.last_used),
        ]
        for key in found
    ]
    heading = ["APP", "KEY", "ALIASES", "RATE", "REQUESTS", "REFUSED", "TOKENS IN", "TOKENS OUT", "LAST USED"]
    text = plain_table([heading, *rows], output.width) if found else "No app has a key. `keys create NAME` makes one."
    output.result({"keys": [key.as_json() for key in found]}, text)


def _revoke_key(arguments: Namespace, output: Output) -> None:
    key = api.revoke_key(arguments.name)
    output.result(
        {"revoked": key.as_json()}, f"The key of {key.app} is revoked. Every gateway refuses it within seconds."
    )


def _time(time: datetime) -> str:
    return time.astimezone().isoformat(timespec="seconds")


_OF_A_LIST = ("since", "until", "user", "app", "alias", "model", "request_id", "limit")
_OF_AN_EXPORT = ("since", "until", "app", "alias", "model", "score", "min_score", "held_out")
_REPLIES: Actions = {
    "show": (_show, ("what",)),
    "list": (_list, _OF_A_LIST),
    "export": (_export, ("what", "output", "format", *_OF_AN_EXPORT)),
    "forget": (_forget, ("user", "app", "older_than")),
}
_KEYS: Actions = {
    "create": (_create_key, ("name", "alias", "rate")),
    "list": (_list_keys, ()),
    "revoke": (_revoke_key, ("name",)),
}
