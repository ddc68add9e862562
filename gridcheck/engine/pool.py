"""Spreads jobs over workers, keeping those that share a parse on one worker."""

from __future__ import annotations

import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any

from gridcheck.engine.worker import Limits, Worker
from gridcheck.errors import GridcheckError

# Told a title, how many jobs are done, and how many there are.
Progress = Callable[[str, int, int], None]

_MOST_DEFAULT_WORKERS = 8  # each parses the shared files for itself, so more cost memory and gain little
_TICK_SECONDS = 0.25


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_DEFAULT_WORKERS)


@dataclass(frozen=True)
class Workers:
    """How many processes a pool may have, and on what terms."""

    count: int
    limits: Limits = field(default_factory=Limits)
    progress: Progress | None = None


class Pool:
    """Workers are forked when first needed, so they see everything that `work` could see by then."""

    def __init__(self, work: Callable[[Any], object], workers: Workers) -> None:
        self._work = work
        self._size = workers.count
        self._limits = workers.limits
        self._progress = workers.progress
        self._workers: list[Worker] = []
        self._homes: dict[str, set[Worker]] = {}

    def __enter__(self) -> Pool:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in self._workers:
            worker.stop()

    def map(self, title: str, jobs: Sequence[object], files: Sequence[str]) -> list[Any]:
        """Each job's result or `Lost`, in order. `files` gives the one that each job is mostly about."""
        queues: dict[str, deque[int]] = {}
        for index in sorted(range(len(jobs)), key=lambda index: -_size(files[index])):
            queues.setdefault(files[index], deque()).append(index)
        results: dict[int, object] = {}
        running: dict[Worker, int] = {}
        while queues or running:
            while queues and (worker := self._idle(running, queues)):
                running[worker] = self._take(worker, queues)
                worker.start(jobs[running[worker]])
            ready = wait([worker.connection for worker in running], _TICK_SECONDS)
            for worker in list(running):
                if worker.connection in ready or time.monotonic() > worker.deadline:
                    results[running.pop(worker)] = worker.finish()
            if self._progress:
                self._progress(title, len(results), len(jobs))
        return [results[index] for index in range(len(jobs))]

    def _idle(self, running: dict[Worker, int], queues: dict[str, deque[int]]) -> Worker | None:
        self._workers = [worker for worker in self._workers if worker.alive]
        idle = [worker for worker in self._workers if worker not in running]
        if idle:
            return max(idle, key=lambda worker: any(worker in self._homes.get(file, ()) for file in queues))
        if len(self._workers) >= self._size:
            return None
        try:
            self._workers.append(Worker(self._work, self._limits, self._workers))
        except OSError as error:
            if not self._workers:
                raise GridcheckError(f"cannot start a worker process: {error.strerror}") from error
            self._size = len(self._workers)
            return None
        return self._workers[-1]

    def _take(self, worker: Worker, queues: dict[str, deque[int]]) -> int:
        """A job from a file that `worker` has parsed, else from one that nobody has, else from the longest queue."""

        def preference(file: str) -> tuple[bool, bool, int]:
            homes = self._homes.get(file, ())
            return worker in homes, not any(home.alive for home in homes), len(queues[file])

        file = max(queues, key=preference)
        self._homes.setdefault(file, set()).add(worker)
        index = queues[file].popleft()
        if not queues[file]:
            del queues[file]
        return index


def _size(path: str) -> int:
    """Large files go first, so that none is left to run alone at the end."""
    try:
        return os.path.getsize(path)
    except OSError:
        return 0
