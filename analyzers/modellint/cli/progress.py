"""A progress bar on stderr, for runs that turn out to be long."""

import sys
import time
from typing import TYPE_CHECKING

from modellint.cli.terminal import is_interactive, style_for

if TYPE_CHECKING:
    from rich.progress import Progress

_PATIENCE = 1.0
_REDRAW = 0.1


class ProgressBar:
    """Call it with (done, total). It appears after a second, on a terminal only, and leaves no trace."""

    def __init__(self, *, quiet: bool = False) -> None:
        self._wanted = not quiet and is_interactive(sys.stderr)
        self._next_draw = time.monotonic() + _PATIENCE
        self._bar: Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, done: int, total: int) -> None:
        if not self._wanted or time.monotonic() < self._next_draw:
            return
        bar = self._bar or self._start(done, total)
        bar.update(bar.task_ids[0], completed=done, total=total, refresh=True)
        self._next_draw = time.monotonic() + _REDRAW

    def _start(self, done: int, total: int) -> "Progress":
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        console = Console(stderr=True, color_system="auto" if style_for(sys.stderr).enabled else None)
        columns = ("Checking", BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn())
        self._bar = Progress(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False)
        self._bar.add_task("", completed=done, total=total)
        self._bar.start()
        return self._bar
