"""Modelyard for programs. The command line and the dashboard call these same functions.

    from runner import api

    (record,) = api.run(["model.repo=./output", "quantization=fp8"])
    print(record.submission_id, record.status, record.stress.percentiles["50"])

Everything that a user can mend is raised as a `ModelyardError`, with its `cause` and its `fix`.
`docs/python.md` is the manual. Importing this package is quick: each name is imported when it is first used.
"""

import ast
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from runner.api.apps import create_key, keys, revoke_key
    from runner.api.checking import check, doctor, preview
    from runner.api.configs import import_record, init, select, site_settings
    from runner.api.looking import (
        aliases,
        engine_logs,
        ids,
        listing,
        logs,
        open_registry,
        races,
        report,
        settings,
        status,
        usage,
    )
    from runner.api.managing import gc, manage, reconcile, serve, verify
    from runner.api.planning import manifests, plan
    from runner.api.progress import OnProgress, Progress
    from runner.api.results import RunFailed, RunResult
    from runner.api.rollouts import resume_rollout, stop_rollout
    from runner.api.running import redeploy, resubmit, run
    from runner.api.stopping import TornDown, deactivate, teardown
    from runner.api.testing import chat, evaluate, safety, score_texts, stress, stress_server
    from runner.api.traffic import export_replies, forget_replies, live, predictions, replies, reply
    from runner.api.uploading import upload
    from runner.api.voting import (
        VoteImport,
        export_votes,
        forget_texts,
        import_votes,
        leaderboard,
        remove_imports,
        remove_voter,
        vote_imports,
    )
    from runner.config.selection import Selection
    from runner.errors import InputError, ModelyardError
    from runner.registry.registry import Registry
    from runner.registry.submissions import Line
    from runner.results.engines import SiteUsage
    from runner.results.live import AppKey, Live, LoggedReply
    from runner.results.predictions import Predictions
    from runner.results.race import Race
    from runner.results.record import Record
    from runner.results.review import Review
    from runner.results.search import Search
    from runner.results.traffic import Alias
    from runner.runtime.fencing import LeaseLost

__all__ = [
    "Alias",
    "AppKey",
    "InputError",
    "LeaseLost",
    "Line",
    "Live",
    "LoggedReply",
    "ModelyardError",
    "OnProgress",
    "Predictions",
    "Progress",
    "Race",
    "Record",
    "Registry",
    "Review",
    "RunFailed",
    "RunResult",
    "Search",
    "Selection",
    "SiteUsage",
    "TornDown",
    "VoteImport",
    "aliases",
    "chat",
    "check",
    "create_key",
    "deactivate",
    "doctor",
    "engine_logs",
    "evaluate",
    "export_replies",
    "export_votes",
    "forget_replies",
    "forget_texts",
    "gc",
    "ids",
    "import_record",
    "import_votes",
    "init",
    "keys",
    "leaderboard",
    "listing",
    "live",
    "logs",
    "manage",
    "manifests",
    "open_registry",
    "plan",
    "predictions",
    "preview",
    "races",
    "reconcile",
    "redeploy",
    "remove_imports",
    "remove_voter",
    "replies",
    "reply",
    "report",
    "resubmit",
    "resume_rollout",
    "revoke_key",
    "run",
    "safety",
    "score_texts",
    "select",
    "serve",
    "settings",
    "site_settings",
    "status",
    "stop_rollout",
    "stress",
    "stress_server",
    "teardown",
    "upload",
    "usage",
    "verify",
    "vote_imports",
]


@cache
def _modules() -> dict[str, str]:
    """Reads from the imports above where each name comes from."""
    imports = (node for node in ast.walk(ast.parse(Path(__file__).read_bytes())) if isinstance(node, ast.ImportFrom))
    return {alias.name: str(node.module) for node in imports for alias in node.names}


if not TYPE_CHECKING:  # or a type checker would take any misspelt name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"runner.api has no {name}")
        return getattr(import_module(_modules()[name]), name)

    def __dir__() -> list[str]:
        return __all__
