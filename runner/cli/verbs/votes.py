import json
import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Callable
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path

from runner import units
from runner.arena.export import preference_pairs, vote_rows
from runner.arena.standings import standings
from runner.arena.vote_file import EXPORTED_COLUMNS, read_vote_list
from runner.cli.output import Output
from runner.clock import now
from runner.errors import InputError, ModelyardError
from runner.registry.imports import WhenAlike
from runner.registry.registry import Registry
from runner.registry.tables import Json, VoteFileRow
from runner.reports.text import csv_table, plain_table
from runner.textfile import save

_MOST_NAMES_TO_MATCH = 200
_WORTH_A_FIT = 10_000


def main(arguments: Namespace, output: Output) -> None:
    action, flags = _ACTIONS[arguments.action]
    for name in {flag for _, theirs in _ACTIONS.values() for flag in theirs} - set(flags):
        if getattr(arguments, name, None):
            given = {"file": "file or number", "more": "further file or number"}.get(
                name, f"--{name.replace('_', '-')}"
            )
            raise InputError(f"`votes {arguments.action}` takes no {given}.", "See `votes --help`.")
    action(arguments, output)


def _import(arguments: Namespace, output: Output) -> None:
    if arguments.file is None:
        raise InputError("`votes import` needs a file.", "Give CSV or JSON Lines, with left, right and winner.")
    file, registry = read_vote_list(arguments.file), Registry.open()
    submissions = {row["submission_id"] for row in registry.submissions.overview()}
    before = submissions | registry.votes.tallies().keys()
    when_alike: WhenAlike = "add" if arguments.add else "replace" if arguments.replace else "ask"
    imported = registry.imports.add(file, arguments.file.name, when_alike)
    if imported.added >= _WORTH_A_FIT:
        standings(registry, None)  # so that the next to look need not wait for it
    names = {name.lower(): name for left, right, _ in reversed(file.votes) for name in (left, right)}
    new = sorted(name for key, name in names.items() if key not in before)
    outside, known = len(names.keys() - submissions), len(file.votes) - imported.added
    lines = [f"Imported {imported.added} votes on {len(names)} models, of which {outside} are not submissions."]
    if known:
        lines[0] += f" {known} had been imported before."
    if voters := len(set(filter(None, file.voters or ()))):
        lines.append(f"They are by {voters} voters.")
    else:
        lines.append("No column names the voters, so each vote counts as another person's.")
    if file.identical_rows:
        lines.append(f"{file.identical_rows} rows equal another row in every cell. With no ids, each has been counted.")
    if file.repeated_rows:
        lines.append(f"{file.repeated_rows} rows repeat a vote together with its id, and were left out.")
    if file.rows_without_an_id:
        lines.append(f"{file.rows_without_an_id} rows have no id, and are known only by their other cells.")
    if file.rows_without_a_rival:
        lines.append(f"{file.rows_without_a_rival} rows rate one model alone, and were left out.")
    lines += [f"It replaces {_described(row)}." for row in imported.replaced]
    if new:
        lines += ["New outside models:", *_with_lookalikes(new, before | names.keys())]
    if imported.number:
        lines.append(f"`votes remove {imported.number}` takes this import back.")
    if registry.races.open():
        from runner.lifecycle.races import judge_races  # it imports the whole pipeline

        lines += [f"{action.action} {action.subject}: {action.reason}" for action in judge_races(registry)]
    document = {
        "imported": imported.added,
        "already_imported": known,
        "models": len(names),
        "outside_models": outside,
        "new_outside_models": new,
        "repeated_rows": file.repeated_rows,
        "rows_without_a_rival": file.rows_without_a_rival,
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
    imports = Registry.open(create=False).imports
    old = [
        {
            "import": None,
            "time": row.time.isoformat(timespec="seconds"),
            "file": None,
            "votes": row.votes,
            "added": None,
        }
        for row in imports.of_release_0_1()
    ]
    rows = [*old, *map(_as_json, imports.listing())]
    text = plain_table([["IMPORT", "TIME", "FILE", "VOTES", "NEW"], *(list(row.values()) for row in rows)])
    if old:
        text += "\nRelease 0.1 made those with no number. It kept only their totals, so they cannot be taken back."
    output.result({"imports": rows}, text if rows else "No votes have been imported.")


def _remove(arguments: Namespace, output: Output) -> None:
    words = [str(word) for word in (arguments.file, *arguments.more) if word]
    if bool(words) == bool(arguments.user):
        raise InputError("`votes remove` needs an import's number, or --voter.", "`votes list` shows the imports.")
    if arguments.user:
        if not (count := Registry.open(create=False).votes.remove_voter(arguments.user)):
            raise InputError("No vote is by that voter.", "Give their name, or the hash that `votes export` shows.")
        output.result({"removed_votes": count}, f"Took back the {count} votes of that voter.")
        return
    imports = Registry.open(create=False).imports
    rows = imports.listing()
    removed = imports.remove([_number(word, rows) for word in words])
    text = "\n".join(f"Took back {_described(row)}." for row in removed)
    output.result({"removed": list(map(_as_json, removed))}, text)


def _number(word: str, rows: list[VoteFileRow]) -> int:
    """A file's name will do too, if it was imported once."""
    if word.isdecimal():
        return int(word)
    numbers = [row.number for row in rows if row.file == Path(word).name]
    if len(numbers) != 1:
        raise InputError(f"{len(numbers)} imports are of a file {word}.", "Give its number, which `votes list` shows.")
    return numbers[0]


def _described(row: VoteFileRow) -> str:
    return f"import {row.number}, of {row.file or 'no file'}, with its {row.added} votes"


def _as_json(row: VoteFileRow) -> Json:
    time = row.time.isoformat(timespec="seconds")
    return {"import": row.number, "time": time, "file": row.file, "votes": row.votes, "added": row.added}


def _export(arguments: Namespace, output: Output) -> None:
    if arguments.file and arguments.output:
        raise InputError("`votes export` writes one file.", "Name it once.")
    path, registry = arguments.file or arguments.output, Registry.open(create=False)
    path = None if path == Path("-") else path
    form = arguments.format or ("jsonl" if path and path.suffix.lower() in (".jsonl", ".json") else "csv")
    if form == "pairs" and path and path.suffix.lower() == ".csv":
        raise InputError(f"Pairs are JSON Lines, and {path} is named as CSV.", "Let its name end in .jsonl.")
    left_out = Counter[str]()
    rows = list(preference_pairs(registry, left_out) if form == "pairs" else vote_rows(registry))
    notes = [f"Left out: {count} that {reason}." for reason, count in left_out.items()]
    if form != "pairs" and registry.imports.of_release_0_1():
        notes.append("Left out: the votes that release 0.1 imported, of which it kept only the totals.")
    if not rows:
        fix = "A battle keeps its texts only if the gateway runs with arena.keep_texts, and only for that long."
        cause = " ".join([f"There are no {'pairs' if form == 'pairs' else 'votes'} to export.", *notes])
        raise ModelyardError(cause, fix if form == "pairs" else "`serve` has a page for voting.")
    if form == "csv":
        text = csv_table([EXPORTED_COLUMNS, *(list(row.values()) for row in rows)])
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
    if not (arguments.older_than or arguments.user):
        raise InputError("Say whose texts to delete.", "Give --user NAME or --older-than AGE. An age of 0s means all.")
    before = arguments.older_than and now() - timedelta(seconds=min(units.seconds(arguments.older_than), 10**10))
    deleted = Registry.open(create=False).battle_texts.forget(before, arguments.user)
    output.result({"deleted": deleted}, f"Deleted the texts of {deleted} battles. Their votes still count.")


_ACTIONS: dict[str, tuple[Callable[[Namespace, Output], None], tuple[str, ...]]] = {
    "import": (_import, ("file", "add", "replace")),
    "list": (_list, ()),
    "remove": (_remove, ("file", "more", "user")),
    "export": (_export, ("file", "output", "format")),
    "forget": (_forget, ("older_than", "user")),
}
"""Each action's function, and the arguments that it takes."""
