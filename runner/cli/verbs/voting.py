"""`leaderboard` and `votes`."""

import json
import sys
from argparse import Namespace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from runner import api
from runner.cli.actions import Actions, run_action
from runner.cli.output import Output
from runner.errors import InputError, ModelyardError
from runner.reports.text import csv_table, plain_table, wrapped
from runner.runtime.textfile import save

_MOST_NAMES_TO_MATCH = 200


_KEY = (
    "Only a model with a rating has a rank. It is one more than the number of models whose whole interval is higher.\n"
    "An outside model is named in imported votes, and is no submission here."
)


def leaderboard(arguments: Namespace, output: Output) -> None:
    rows = api.leaderboard(arguments.overrides, group=arguments.group, config_dirs=arguments.config_dir)
    names = rows.display_names
    table = [
        [
            row["rank"],
            row["submission_id"],
            *([names.get(row["submission_id"])] if names else []),
            row["status"],
            None if row["celo_rating"] is None else f"{row['celo_rating']:.0f}",
            row["celo_interval"] and "{:.0f} to {:.0f}".format(*row["celo_interval"]),
            row["num_battles"],
            None if row["win_ratio"] is None else f"{row['win_ratio']:.1%}",
            row["celo_note"],
        ]
        for row in rows.best_first()
    ]
    heading = [
        "RANK",
        "MODEL",
        *(["NAME"] if names else []),
        "STATUS",
        "RATING",
        "95% INTERVAL",
        "BATTLES",
        "WINS",
        "NOTE",
    ]
    text = f"{plain_table([heading, *table], output.width)}\n\n{wrapped(_KEY, output.width)}"
    output.result({"rows": rows}, text if rows else "No votes yet. `serve` has a voting page.")


def votes(arguments: Namespace, output: Output) -> None:
    run_action(_ACTIONS, arguments, output, {"file": "file or number", "more": "further file or number"})


def _import(arguments: Namespace, output: Output) -> None:
    if arguments.file is None:
        raise InputError("`votes import` needs a file.", "Give CSV or JSON Lines, with left, right and winner.")
    imported = api.import_votes(
        arguments.file, when_alike="add" if arguments.add else "replace" if arguments.replace else "ask"
    )
    models, outside, new = imported.models, imported.outside_models, imported.new_outside_models
    lines = [f"Imported {imported.added} votes on {models} models, of which {outside} are not submissions."]
    if imported.already_imported:
        lines[0] += f" {imported.already_imported} had been imported before."
    if imported.voters:
        lines.append(f"They are by {imported.voters} voters.")
    else:
        lines.append("No column names the voters, so each vote counts as another person's.")
    odd_rows = {
        "equal another row in every cell. With no ids, each has been counted": imported.identical_rows,
        "repeat a vote together with its id, and were left out": imported.repeated_rows,
        "have no id, and are known only by their other cells": imported.rows_without_an_id,
        "rate one model alone, and were left out": imported.rows_without_a_rival,
    }
    lines += [f"{count} rows {what}." for what, count in odd_rows.items() if count]
    lines += [f"It replaces {_described(row)}." for row in imported.replaced]
    if new:
        lines += ["New outside models:", *_with_lookalikes(new, imported.known_models)]
    if imported.number:
        lines.append(f"`votes remove {imported.number}` takes this import back.")
    lines += [f"{action.action} {action.subject}: {action.reason}" for action in imported.actions]
    document = {
        "imported": imported.added,
        "already_imported": imported.already_imported,
        "models": models,
        "outside_models": outside,
        "new_outside_models": new,
        "repeated_rows": imported.repeated_rows,
        "rows_without_a_rival": imported.rows_without_a_rival,
        "import": imported.number,
        "replaced": [row.number for row in imported.replaced],
    }
    output.result(document, "\n".join(lines))


def _with_lookalikes(new: list[str], known: set[str]) -> list[str]:
    """Models of one family differ in a digit or a word, so only a name that differs in punctuation or a slip counts."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name.lower()))

    def digits(name: str) -> str:
        return "".join(filter(str.isdigit, name))

    lines = []
    for name in new:
        others = known - {name.lower()} if len(new) <= _MOST_NAMES_TO_MATCH else set()
        by_letters = {letters(other): other for other in others if digits(other) == digits(name)}
        near = get_close_matches(letters(name), by_letters, n=1, cutoff=0.9)
        lines.append(f"  {name}" + (f"  (is this {by_letters[near[0]]}?)" if near else ""))
    return lines


def _list(arguments: Namespace, output: Output) -> None:
    rows = list(map(_as_json, api.vote_imports()))
    text = plain_table(
        [["IMPORT", "TIME", "FILE", "VOTES", "NEW"], *(list(row.values()) for row in rows)], output.width
    )
    if any(row["import"] is None for row in rows):
        text += "\nRelease 0.1 made those with no number. It kept only their totals, so they cannot be taken back."
    output.result({"imports": rows}, text if rows else "No votes have been imported.")


def _remove(arguments: Namespace, output: Output) -> None:
    words = [str(word) for word in (arguments.file, *arguments.more) if word]
    if bool(words) == bool(arguments.user):
        raise InputError("`votes remove` needs an import's number, or --voter.", "`votes list` shows the imports.")
    if arguments.user:
        count = api.remove_voter(arguments.user)
        output.result({"removed_votes": count}, f"Took back the {count} votes of that voter.")
        return
    rows = api.vote_imports()
    removed = api.remove_imports([_number(word, rows) for word in words])
    text = "\n".join(f"Took back {_described(row)}." for row in removed)
    output.result({"removed": list(map(_as_json, removed))}, text)


def _number(word: str, rows: list[api.VoteImport]) -> int:
    """A file's name will do too, if it was imported once."""
    if word.isdecimal():
        return int(word)
    numbers = [row.number for row in rows if row.number and row.file == Path(word).name]
    if len(numbers) != 1:
        raise InputError(f"{len(numbers)} imports are of a file {word}.", "Give its number, which `votes list` shows.")
    return numbers[0]


def _described(row: api.VoteImport) -> str:
    return f"import {row.number}, of {row.file or 'no file'}, with its {row.added} votes"


def _as_json(row: api.VoteImport) -> dict[str, Any]:
    time = row.time.isoformat(timespec="seconds")
    return {"import": row.number, "time": time, "file": row.file, "votes": row.votes, "added": row.added}


def _export(arguments: Namespace, output: Output) -> None:
    if arguments.file and arguments.output:
        raise InputError("`votes export` writes one file.", "Name it once.")
    path = arguments.file or arguments.output
    path = None if path == Path("-") else path
    form = arguments.format or ("jsonl" if path and path.suffix.lower() in (".jsonl", ".json") else "csv")
    if form == "pairs" and path and path.suffix.lower() == ".csv":
        raise InputError(f"Pairs are JSON Lines, and {path} is named as CSV.", "Let its name end in .jsonl.")
    exported = api.export_votes(pairs=form == "pairs")
    rows, left_out = exported.rows, exported.left_out
    notes = [f"Left out: {count} that {reason}." for reason, count in left_out.items()]
    if exported.lacks_release_0_1:
        notes.append("Left out: the votes that release 0.1 imported, of which it kept only the totals.")
    if not rows:
        fix = "A battle keeps its texts only if the gateway runs with arena.keep_texts, and only for that long."
        cause = " ".join([f"There are no {'pairs' if form == 'pairs' else 'votes'} to export.", *notes])
        raise ModelyardError(cause, fix if form == "pairs" else "`serve` has a page for voting.")
    if form == "csv":
        text = csv_table([list(rows[0]), *(list(row.values()) for row in rows)])
    else:
        text = "".join(f"{json.dumps(row)}\n" for row in rows)
    document = {"exported": len(rows), "left_out": left_out, "file": path and str(path)}
    if path:
        save(path, text)
        output.result(
            document, " ".join([f"Wrote {len(rows)} {'pairs' if form == 'pairs' else 'votes'} to {path}.", *notes])
        )
    else:
        output.result(document | {"rows": rows}, text.removesuffix("\n"))
        sys.stderr.writelines(f"{note}\n" for note in notes)


def _forget(arguments: Namespace, output: Output) -> None:
    deleted = api.forget_texts(user=arguments.user, older_than=arguments.older_than)
    output.result({"deleted": deleted}, f"Deleted the texts of {deleted} battles. Their votes still count.")


_ACTIONS: Actions = {
    "import": (_import, ("file", "add", "replace")),
    "list": (_list, ()),
    "remove": (_remove, ("file", "more", "user")),
    "export": (_export, ("file", "output", "format")),
    "forget": (_forget, ("older_than", "user")),
}
