"""Submits a training run's checkpoints one after another, and keeps only the best of them deployed."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from runner.api.configs import select
from runner.api.looking import open_registry
from runner.api.progress import Announcer
from runner.api.results import RunResult
from runner.config.overrides import quote_value
from runner.config.testing import Evaluated
from runner.converge.command import Workplace
from runner.converge.run import converge
from runner.converge.wanted import of_submissions
from runner.errors import InputError, ModelyardError
from runner.operations.baseline import find_baseline
from runner.operations.dialogues import find_user
from runner.planning.config_checks import check_evaluation, check_where_it_is_served
from runner.registry.stored import stored_config
from runner.reports.files import write_report
from runner.reports.records import read_records
from runner.reports.verdict import read_verdict
from runner.results.record import Record
from runner.serving.own_gateway import gateway_for

_OF_THE_TRAINERS_PROCESSES = re.compile(
    r"(?:LOCAL_|GROUP_|ROLE_)?(?:RANK|WORLD_SIZE)|MASTER_(?:ADDR|PORT)|(?:TORCHELASTIC|ACCELERATE|FSDP)_\w+"
)
"""An engine that inherited these would take itself for one of the training's processes."""


@dataclass
class Checkpoints:
    overrides: list[str]
    keep: int
    records: dict[str, Record] = field(default_factory=dict)
    """As each one's run returned it, by its id."""

    @classmethod
    def checked(cls, overrides: Iterable[str], keep: int) -> "Checkpoints":
        words = list(overrides)
        if any(word.lstrip("+").startswith(("model.repo=", "fleet=", "sweep=", "search=")) for word in words):
            raise InputError(
                "Each checkpoint is one submission, and the callback sets model.repo.",
                "Leave out model.repo, fleet, sweep and search.",
            )
        if keep < 0:
            raise InputError(f"keep is {keep}.", "Give the number of checkpoints that stay deployed, or 0.")
        config, registry = select([*words, "model.repo=org/model"]).variants[0].config, open_registry()
        check_where_it_is_served(config)
        list(check_evaluation(config, is_a_sketch=False))
        if isinstance(evaluation := config.evaluation, Evaluated):
            for find, name in ((find_baseline, evaluation.baseline), (find_user, evaluation.dialogue.user_submission)):
                if name:
                    find(registry, name)
        return cls(words, keep)

    def submit(self, folder: Path) -> Record:
        """The run has a process of its own, so that it touches nothing of the training's, such as torch's state."""
        command = [sys.executable, "-m", "runner", "--json", *self.overrides, f"model.repo={quote_value(str(folder))}"]
        environment = {
            name: value for name, value in os.environ.items() if not _OF_THE_TRAINERS_PROCESSES.fullmatch(name)
        }
        with tempfile.TemporaryFile() as printed:  # with a pipe, the run would fail if the training ended first
            nowhere = subprocess.DEVNULL
            code = subprocess.call(command, stdin=nowhere, stdout=printed, stderr=nowhere, env=environment)
            printed.seek(0)
            document = json.loads(printed.read() or "{}")
        if "submissions" not in document:
            ended = {"cause": f"Its run ended with the code {code}.", "fix": f"See why with `{shlex.join(command)}`."}
            raise ModelyardError(**document.get("error", ended))
        record = Record.model_validate(document["submissions"][0], strict=False)
        self.records[record.submission_id] = record
        return record

    def ranked(self) -> RunResult:
        """Sets aside those that it has deployed and that are not among the best. Returns all, the best first."""
        registry, names = open_registry(), list(self.records)
        verdict = read_verdict(registry, list(self.records.values()))
        passed = [name for name in reversed(names) if not self.records[name].error]
        order = list(dict.fromkeys([*verdict.ranked, *passed, *names]))
        rows, in_use = list(map(registry.submissions.get, order)), registry.fleets.alias_targets()
        unwanted = {
            row.id: "better checkpoints of its training run"
            for row in [row for row in rows if row.status == "deployed"][self.keep :]
            if self.records[row.id].action == "create" and row.id not in in_use
        }
        if unwanted:
            with gateway_for(registry, []) as url:
                site = Workplace(registry, url, Announcer(None))
                converge(of_submissions({}, registry).with_wishes(unwanted=unwanted), site)
        records = [
            record.model_copy(update={"error": self.records[record.submission_id].error})
            for record in read_records(registry, list(map(registry.submissions.get, order)))
        ]
        report = write_report(registry, names)
        return RunResult(records, map(stored_config, rows), report, best=verdict.best, verdict=verdict.sentences)
