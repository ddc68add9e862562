"""A progress bar that appears only on a terminal, and only once a run has turned out to be long."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 1.0


class ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: Progress | None = None

    def __enter__(self) -> ProgressBar:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def __call__(self, title: str, done: int, total: int) -> None:
        if self._bar is None:
            if time.monotonic() < self._due or not sys.stderr.isatty():
                return
            self._bar = _start()
        self._bar.update(self._bar.task_ids[0], description=title, completed=done, total=total, refresh=True)


def _start() -> Progress:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    # No refresh thread and no redirected streams: workers are forked while the bar is up.
    bar = Progress(
        *("{task.description}", BarColumn(), MofNCompleteColumn()),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    bar.add_task("")
    bar.start()
    return bar
