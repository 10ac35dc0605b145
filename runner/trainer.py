"""A callback for transformers' `Trainer`, which submits each checkpoint as it is saved.

trainer.add_callback(SubmitCheckpoints(trainer, ["evaluation.conversations=held-out.jsonl"]))
"""

import logging
import queue
import shutil
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from transformers import Trainer, TrainerCallback
from transformers.trainer_utils import PREFIX_CHECKPOINT_DIR

from runner.api.arguments import overrides_of
from runner.api.checkpoints import Checkpoints
from runner.api.results import RunResult
from runner.errors import ModelyardError
from runner.reports.comparison import DIALOGUE, FIGURES, PREFERENCE, QUALITY, comparison
from runner.reports.text import plain_table
from runner.results.record import Record
from runner.runtime.diagnosis import as_known_error

_PREFIX = "eval_modelyard_"
_log = logging.getLogger(__name__)


class _Saved(NamedTuple):
    folder: Path
    step: int
    epoch: float | None


class SubmitCheckpoints(TrainerCallback):  # type: ignore[misc]
    """`overrides` are the command line's. The best `keep` checkpoints stay deployed, and the others become inactive."""

    def __init__(self, trainer: Trainer, overrides: Iterable[str] = (), *, keep: int = 1) -> None:
        self.result: RunResult | None = None
        """The checkpoints' records so far, the best first."""
        self.errors: dict[int, ModelyardError] = {}
        """Why a checkpoint failed, by its step."""
        self._trainer, self._checkpoints = trainer, Checkpoints.checked(overrides_of(overrides), keep)
        self._waiting, self._measured = queue.Queue[_Saved](), queue.Queue[tuple[_Saved, dict[str, float]]]()
        threading.Thread(target=self._work, name="modelyard", daemon=True).start()

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.is_world_process_zero:
            folder = Path(args.output_dir, f"{PREFIX_CHECKPOINT_DIR}-{state.global_step}").absolute()
            self._waiting.put(_Saved(folder, state.global_step, state.epoch))

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        """At a step's end, logging would make the trainer skip a log of its own."""
        self._log_figures(state)

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        """The training's summary comes before `on_train_end`, by when the trackers would have closed their runs."""
        if state.is_world_process_zero and "train_runtime" in (logs or {}):
            if left := self._waiting.unfinished_tasks:
                print(f"\nModelyard: waiting for {left} of the checkpoints to be tested.", flush=True)
            self._waiting.join()
            self._log_figures(state)
            if result := self.result:
                configs = [config.model_dump(mode="json") for config in result.configs]
                table = plain_table(
                    comparison(result, configs, for_people=True), shutil.get_terminal_size((0, 0)).columns
                )
                print("", *result.verdict, table, f"Report: {result.report}", sep="\n", flush=True)

    def _log_figures(self, state: Any) -> None:
        """Trackers take the step from the state, so for this moment it is the checkpoint's."""
        while not self._measured.empty():
            (_, step, epoch), figures = self._measured.get()
            now, (state.global_step, state.epoch) = (state.global_step, state.epoch), (step, epoch)
            try:
                Trainer.log(self._trainer, figures)  # a subclass would add its own running means, and reset them
            finally:
                state.global_step, state.epoch = now

    def _work(self) -> None:
        while saved := self._waiting.get():
            try:
                self._submit(saved)
            except Exception as error:  # nothing may stop the training
                self._has_failed(saved, as_known_error(error))
            finally:
                self._waiting.task_done()

    def _submit(self, saved: _Saved) -> None:
        try:
            record = self._checkpoints.submit(saved.folder)
        except ModelyardError:
            if saved.folder.exists():
                raise
            raise self._rotated_away() from None
        if record.error and record.artifact is None and not saved.folder.exists():
            raise self._rotated_away()
        self._measured.put((saved, _figures_of(record)))
        if record.error:
            self._has_failed(saved, ModelyardError(record.error.cause, record.error.fix))
        self.result = self._checkpoints.ranked()

    def _rotated_away(self) -> ModelyardError:
        return ModelyardError(
            "It was deleted before Modelyard had stored it. "
            f"The trainer deletes old checkpoints, with save_total_limit={self._trainer.args.save_total_limit}.",
            "Raise save_total_limit, or save less often.",
        )

    def _has_failed(self, saved: _Saved, error: ModelyardError) -> None:
        self.errors[saved.step] = error
        _log.warning("Modelyard: %s failed. %s\n%s", saved.folder.name, error.cause, error.fix)


def _figures_of(record: Record) -> dict[str, float]:
    values = {name: figure.of(record) for name, figure in (QUALITY | PREFERENCE | DIALOGUE | FIGURES).items()}
    values["passed"] = record.error is None
    return {_PREFIX + name: float(value) for name, value in values.items() if isinstance(value, int | float)}
