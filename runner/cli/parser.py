"""The verbs and their arguments. Each verb's module is imported only when it runs."""

import argparse
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from runner import __version__
from runner.errors import InputError, suggest
from runner.reports.text import wrapped
from runner.units import is_duration

_VOTES = """actions:
  import FILE       count the new votes of a CSV or JSON Lines file with left,
                    right and winner
  list              show the imports
  remove NUMBER...  take imports back
  export [FILE]     write the votes, or with --format pairs the battles' texts
                    for TRL's DPO and reward trainers
  forget            delete battles' texts, by --user or --older-than; their
                    votes still count"""
_REPLIES = """actions:
  show ID        one reply, by its id or by its request's X-Request-Id
  list           the newest, by time, user, app, alias or model
  export [FILE]  write rows for TRL's trainers, to a .jsonl or .parquet file
  forget         delete replies, by --user or --older-than"""
TASKS = {
    "Set up": ("init", "doctor", "check", "import"),
    "Deploy": ("plan", "run", "upload"),
    "See what is there": ("status", "logs", "report"),
    "Try and measure": ("chat", "preview", "evaluate", "stress", "safety"),
    "Serve users and count their votes": ("serve", "leaderboard", "votes", "reconcile"),
    "Learn from live traffic": ("live", "predictions", "rollout", "replies", "keys"),
    "Retire and bring back": ("deactivate", "redeploy", "resubmit", "teardown"),
    "Look after the store": ("verify", "gc"),
}
_EXAMPLES = (
    "submission=demo quantization=w4a16",
    "-m submission=demo generation.temperature=0.6,0.8,1.0",
    "model.repo=./my-model formatter=chatml generation.top_k=20",
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}.", f"See `{self.prog} --help`.")


def _duration(text: str) -> str:
    if not is_duration(text):
        raise argparse.ArgumentTypeError("write it like 12h or 7d")
    return text


def _config_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config-dir", "-cd", type=Path, action="append", default=[], metavar="DIR", help="another conf/ folder"
    )


def _config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    _config_dir(parser)
    parser.add_argument("--multirun", "-m", action="store_true", help="sweep the overrides that have several values")
    parser.add_argument("--cfg", "-c", choices=["job"], help="print the composed config, and run nothing")


def _run(parser: argparse.ArgumentParser) -> None:
    _config(parser)
    parser.add_argument("--prune", action="store_true", help="retire what the fleet no longer lists")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="also write the comparison there")


def _check(parser: argparse.ArgumentParser) -> None:
    _config_dir(parser)
    parser.add_argument("--format", choices=["text", "github"], help="default: github in GitHub Actions")


def _import(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="the record, pasted or as JSON; - is standard input")


def _plan(parser: argparse.ArgumentParser) -> None:
    _config(parser)
    parser.add_argument("--base", metavar="REF", help="compare with the config at this git commit")
    parser.add_argument("--format", choices=["text", "markdown"], default="text")
    parser.add_argument("--prune", action="store_true", help="taken as a run takes it; a plan always lists these")
    only = parser.add_mutually_exclusive_group()
    only.add_argument("--manifests", action="store_true", help="print only the YAML that would be applied")
    only.add_argument("--gateway", action="store_true", help="print only the gateway's manifests")
    only.add_argument("--rbac", action="store_true", help="print only the account and role that a run needs")


def _gc(parser: argparse.ArgumentParser) -> None:
    _config(parser)
    parser.add_argument("--delete", "--yes", action="store_true", help="delete what is listed as unused")


def _verify(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="*", help="default: every deployed or inactive submission")


def _id(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", help="a submission's id, or enough of it to tell it from the others")


def _preview(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a conversation as JSON; - is standard input")
    _config(parser)


def _status(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID", nargs="?", help="a submission's id, which may be shortened, or an alias")
    parser.add_argument("--owner", help="only this developer_uid's")
    parser.add_argument(
        "--status",
        action="append",
        type=str.lower,
        choices=["pending", "deployed", "failed", "inactive", "torndown"],
        metavar="STATUS",
        help="only those that are one of: %(choices)s",
    )
    parser.add_argument("--model", help="only those whose repo holds this text")


def _logs(parser: argparse.ArgumentParser) -> None:
    _id(parser)
    parser.add_argument("--engine", action="store_true", help="the engine's log, not the pipeline's")
    parser.add_argument("--reward", action="store_true", help="the log of the reward model's engine")
    parser.add_argument("--follow", "-f", action="store_true", help="keep printing new lines")


def _chat(parser: argparse.ArgumentParser) -> None:
    _id(parser)
    parser.add_argument("message", metavar="MESSAGE", nargs="?", help="without one, a message a line is read")
    parser.add_argument("--memory", default="", help="the character's persona")
    parser.add_argument("--bot-name", default="Assistant", help="default: %(default)s")
    parser.add_argument("--user-name", default="You", help="default: %(default)s")


def _teardown(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="*", help="the submissions' ids")
    parser.add_argument("--all", action="store_true", help="every submission that is pending or live")
    _asking(parser)


def _asking(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only say what would stop")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask first")


def _site(parser: argparse.ArgumentParser, overrides: str = "Hydra overrides, such as arena.min_battles=100") -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help=overrides)
    _config_dir(parser)


def _serve(parser: argparse.ArgumentParser) -> None:
    _site(parser)
    parser.add_argument("--host", default="127.0.0.1", help="any other needs tokens; default: %(default)s")
    parser.add_argument("--port", type=int, default=8080, help="default: %(default)s")
    parser.add_argument("--no-manager", action="store_true", help="only serve")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes, for as many cores; default: 1")
    parser.add_argument("--worker-of", type=int, help=argparse.SUPPRESS)  # the socket that it shares


def _reconcile(parser: argparse.ArgumentParser) -> None:
    _site(parser)
    parser.add_argument("--dry-run", action="store_true", help="say what it would do")


def _leaderboard(parser: argparse.ArgumentParser) -> None:
    _site(parser)
    parser.add_argument("--group", help="only this ranking group")


def _votes(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _VOTES
    parser.add_argument("action", choices=["import", "list", "remove", "export", "forget"])
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="for `remove`, an import's number")
    parser.add_argument("more", nargs="*", help=argparse.SUPPRESS)
    alike = parser.add_mutually_exclusive_group()
    alike.add_argument("--add", action="store_true", help="import: count every vote, although it looks like an old one")
    alike.add_argument("--replace", action="store_true", help="import: take back the imports that this file repeats")
    parser.add_argument("--format", choices=["csv", "jsonl", "pairs"], help="export: default csv, or as FILE ends")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help="export: the same as FILE")
    parser.add_argument(
        "--user",
        "--voter",
        metavar="NAME",
        help="remove: all of this voter's votes; forget: the texts of their battles",
    )
    parser.add_argument("--older-than", type=_duration, metavar="AGE", help="forget: such as 7d")


def _live(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("alias", metavar="ALIAS")
    parser.add_argument(
        "--control",
        metavar="MEMBER",
        help="its name or id; default: the one with the largest share, or that a rollout replaces",
    )


def _rollout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", choices=["stop", "resume"], help="roll it back now, or start it again from its beginning"
    )
    parser.add_argument("alias", metavar="ALIAS")


def _replies(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _REPLIES
    parser.add_argument("action", choices=["show", "list", "export", "forget"])
    parser.add_argument("what", nargs="?", metavar="ID|FILE")
    parser.add_argument("--since", metavar="TIME", help="such as 2h, or 2027-01-31T14:30")
    parser.add_argument("--until", metavar="TIME")
    parser.add_argument(
        "--user", metavar="NAME", help="list, forget: as the app sent it, or the hash that `show` gives"
    )
    parser.add_argument("--app", metavar="NAME", help="a key's name, chat-token or admin-token")
    parser.add_argument("--alias")
    parser.add_argument("--model", metavar="ID", help="the submission that answered")
    parser.add_argument("--request-id", metavar="ID", help="list: the request's X-Request-Id")
    parser.add_argument("--limit", type=int, metavar="N", help="list: default 50")
    parser.add_argument("--format", choices=["pairs", "kto", "messages"], help="export: for DPO, KTO or SFT")
    parser.add_argument("--output", "-o", metavar="FILE", help="export: the same as FILE")
    parser.add_argument("--score", metavar="NAME", help="export: only replies with this score, which alone labels them")
    parser.add_argument("--min-score", type=float, metavar="X", help="export: a reply is good from this value")
    parser.add_argument(
        "--held-out", type=float, metavar="SHARE", help="export: such as 0.1 of users, to a second file"
    )
    parser.add_argument("--older-than", type=_duration, metavar="AGE", help="forget: such as 7d")


def _keys(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["create", "list", "revoke"])
    parser.add_argument("name", nargs="?", metavar="NAME", help="the app's")
    parser.add_argument("--alias", action="append", help="create: it may ask only these; give it once for each")
    parser.add_argument("--rate", help="create: such as 60/minute, on all gateways together")


def _deactivate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="*", help="the submissions' ids")
    parser.add_argument("--owner", help="all of this developer_uid's")
    parser.add_argument("--older-than", type=_duration, metavar="AGE", help="all that are older, such as 7d")
    _asking(parser)


def _evaluate(parser: argparse.ArgumentParser) -> None:
    _site(parser, "submissions' ids, and overrides such as evaluation.conversations=held-out.jsonl")
    parser.add_argument("--fresh", action="store_true", help="generate and score again, in place of what is stored")


def _stress(parser: argparse.ArgumentParser) -> None:
    _site(parser, "a submission's id, and overrides such as stress=steady stress.rate=2")
    parser.add_argument("--url", help="any OpenAI-compatible server, in place of an id")
    parser.add_argument("--model", help="with --url; default: the first that it lists")
    parser.add_argument("--stream", action="store_true", help="with --url: also time its tokens")
    parser.add_argument("--gpus", type=int, default=0, help="with --url: what it runs on, for the rate of each")
    parser.add_argument("--cost-per-hour", type=float, help="with --url: of the whole server")


def _safety(parser: argparse.ArgumentParser) -> None:
    _site(parser, "a submission's id, and overrides such as safety.conversations=240")
    parser.add_argument("--texts", type=Path, metavar="FILE", help="score a JSON list of texts, in place of an id")


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="+", help="several are compared")
    parser.add_argument("--format", choices=["html", "markdown", "csv"], help="default: html, or as FILE ends")
    parser.add_argument("--output", "-o", type=Path, metavar="FILE")


def _init(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, nargs="?", default=Path(), metavar="DIR", help="default: this one")


@dataclass(frozen=True)
class Verb:
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    function: str
    """Its module in `verbs/`, and its name there."""


VERBS = {
    "run": Verb("Quantize, store, deploy and test a submission, a sweep or a fleet. The default.", _run, "running.run"),
    "plan": Verb("Show what a run would do, reuse and cost. Changes nothing.", _plan, "planning.plan"),
    "check": Verb("Validate every submission, fleet and sweep file. Needs no credentials.", _check, "configs.check"),
    "doctor": Verb("Test the cluster, permissions, store and models that a config needs.", _config, "configs.doctor"),
    "init": Verb("Write a starter config repository.", _init, "configs.init"),
    "import": Verb("Print a submission file for a Chaiverse record.", _import, "configs.import_record"),
    "upload": Verb("Quantize and store a model, and record no submission.", _config, "running.upload"),
    "preview": Verb("Print the exact model input for a chat request.", _preview, "configs.preview"),
    "status": Verb("List the submissions and aliases, or summarize one.", _status, "looking.status"),
    "logs": Verb("Print a submission's log.", _logs, "looking.logs"),
    "report": Verb("Write the report of one submission, or compare several.", _report, "looking.report"),
    "chat": Verb("Talk to a deployed submission.", _chat, "testing.chat"),
    "evaluate": Verb("Evaluate submissions again, and say which is the best.", _evaluate, "testing.evaluate"),
    "stress": Verb("Load-test a submission again, or any OpenAI-compatible server.", _stress, "testing.stress"),
    "safety": Verb("Score a submission's replies again, or a list of texts.", _safety, "testing.safety"),
    "serve": Verb("Run the gateway, the dashboard and the deployment manager.", _serve, "managing.serve"),
    "reconcile": Verb("Make one pass of the deployment manager.", _reconcile, "managing.reconcile"),
    "leaderboard": Verb("Print the ratings.", _leaderboard, "voting.leaderboard"),
    "votes": Verb("Import and export votes, take an import back, or delete battles' texts.", _votes, "voting.votes"),
    "live": Verb("Say what real traffic shows of each member of an alias.", _live, "traffic.live"),
    "predictions": Verb(
        "Say how well the evaluation's figures have predicted live results.", lambda _: None, "traffic.predictions"
    ),
    "rollout": Verb("Roll an alias's rollout back, or start it again.", _rollout, "looking.rollout"),
    "replies": Verb("Search the reply log, export it for training, or erase a user.", _replies, "traffic.replies"),
    "keys": Verb("Create, list and revoke the keys of apps.", _keys, "traffic.keys"),
    "resubmit": Verb("Run a submission again as its next version.", _id, "running.run_stored"),
    "deactivate": Verb("Stop serving submissions, by id, owner or age.", _deactivate, "managing.deactivate"),
    "redeploy": Verb("Bring an inactive submission back, with its votes.", _id, "running.run_stored"),
    "teardown": Verb(
        "Retire submissions for good, and stop the engines that only they used.", _teardown, "managing.teardown"
    ),
    "verify": Verb("Read stored artifacts in full, and compare them with their manifests.", _verify, "managing.verify"),
    "gc": Verb("List, or delete, the artifacts that no live submission uses.", _gc, "managing.gc"),
}


def parse(argv: Sequence[str], program: str) -> argparse.Namespace:
    arguments = list(argv)
    flags = list(takewhile(lambda argument: argument in ("--json", "--verbose", "-v"), arguments))
    del arguments[: len(flags)]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:2], "--help"]
    if arguments == ["--version"]:
        print(f"modelyard {__version__}")
        raise SystemExit(0)
    named = bool(arguments) and "=" not in arguments[0] and not arguments[0].startswith(("-", "~"))
    verb = arguments.pop(0) if named else "run"
    if verb not in VERBS:
        raise InputError(f"There is no verb {verb!r}.", f"{suggest(verb, VERBS)} Settings are written key=value.")
    wants_help = bool({"-h", "--help"} & set(arguments))
    if wants_help and not named:
        print(overview(program, {name: described.summary for name, described in VERBS.items()}))
        raise SystemExit(0)
    parser = _Parser(
        prog=f"{program} {verb}" if named else program,
        description=paragraph(VERBS[verb].summary) if wants_help else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    VERBS[verb].add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document on standard output")
    parser.add_argument("--verbose", "-v", action="store_true", help="also show libraries' output, and tracebacks")
    if verb == "run" and wants_help:
        parser.epilog = settings_help(program)
    parser.set_defaults(verb=verb)
    return parser.parse_intermixed_args([*flags, *arguments])


def overview(program: str, summaries: Mapping[str, str]) -> str:
    tasks = [_section(task, {verb: summaries[verb] for verb in verbs}) for task, verbs in TASKS.items()]
    return "\n\n".join(
        [
            f"usage: {program} [VERB] [KEY=VALUE ...] [OPTIONS]",
            paragraph("Modelyard takes a language model from its checkpoint to a tested, live chat service."),
            *tasks,
            settings_help(program),
            paragraph(
                "Each verb has its own --help, and takes --json and --verbose. With no verb, the command is `run`. "
                "An id can be shortened, as in `status v2`, if it then matches only one submission. "
                "--version prints the release."
            ),
        ]
    )


def settings_help(program: str) -> str:
    from runner.config.folders import GROUPS, LISTS, Folders

    folders = Folders.find()
    options = {
        group: ", ".join(name for name in folders.options(group) if not name.startswith("_")) or "(none yet)"
        for group in (*GROUPS, *LISTS)
    }
    examples = "\n".join(f"  {program} {example}" for example in _EXAMPLES)
    return f"{_section('Config groups, chosen as GROUP=OPTION', options)}\n\nExamples:\n{examples}"


def paragraph(text: str, first: str = "") -> str:
    return wrapped(text, max(shutil.get_terminal_size().columns - 2, 40), first)


def _section(title: str, entries: Mapping[str, str]) -> str:
    return "\n".join([f"{title}:", *(paragraph(text, f"  {name:<14}") for name, text in entries.items())])
