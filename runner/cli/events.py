"""Puts the API's progress on the screen."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from runner.api import Progress
from runner.cli.display import show_event
from runner.cli.output import Output
from runner.results.progress import Display

if TYPE_CHECKING:
    from runner.cli.batch_display import Board


class BatchScreen(ExitStack):
    """Opens the board of a sweep or a fleet once its variants are known, and closes it with the block."""

    def __init__(self, output: Output) -> None:
        super().__init__()
        self._output = output
        self._board: Board | None = None
        self._displays: dict[str, Display] = {}

    def show(self, event: Progress) -> None:
        from runner.cli.batch_display import showing_batch

        board, name = self._board, event.variant
        if event.kind == "planned":
            self._board = self.enter_context(showing_batch(self._output, event.names))
        elif board is None:
            self._output.say(event.text)
        elif name is None:
            board.line(event.text)
        elif event.kind == "started":
            self._displays[name] = board.variant(name)
        elif event.kind == "claimed":
            board.named(name, str(event.submission_id))
        elif event.kind == "ended":
            board.ended(name, str(event.submission_id), event.error)
        else:
            show_event(self._displays[name], event)
