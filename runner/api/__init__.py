"""Modelyard for programs. The command line and the gateway call these same functions.

    from runner import api

    (record,) = api.run(["model.repo=./output", "quantization=fp8"])
    print(record.submission_id, record.status, record.stress.percentiles["50"])

Everything that a user can mend is raised as a `ModelyardError`, with its `cause` and its `fix`.
`docs/python.md` is the manual. Importing this package is quick: each function imports what it needs.
"""

from runner.api.managing import TornDown, aliases, deactivate, listing, races, status, teardown, usage
from runner.api.planning import plan
from runner.api.progress import OnProgress, Progress
from runner.api.results import RunFailed, RunResult
from runner.api.running import redeploy, resubmit, run
from runner.errors import InputError, ModelyardError
from runner.fencing import LeaseLost
from runner.results.engines import SiteUsage
from runner.results.race import Race
from runner.results.record import Record
from runner.results.review import Review
from runner.results.search import Search
from runner.results.traffic import Alias

__all__ = [
    "Alias",
    "InputError",
    "LeaseLost",
    "ModelyardError",
    "OnProgress",
    "Progress",
    "Race",
    "Record",
    "Review",
    "RunFailed",
    "RunResult",
    "Search",
    "SiteUsage",
    "TornDown",
    "aliases",
    "deactivate",
    "listing",
    "plan",
    "races",
    "redeploy",
    "resubmit",
    "run",
    "status",
    "teardown",
    "usage",
]
