"""A forked process that does one job at a time, so that a crash or a hang costs only that job."""

from __future__ import annotations

import faulthandler
import gc
import os
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe
from types import FunctionType
from typing import Any, NoReturn

from gridcheck.errors import GridcheckError

_STACK_BYTES = 512 << 20
_RECURSION_LIMIT = 50_000
_FRAME_SLOTS = 1 << 20
_WATCH_SECONDS = 0.5
_ALLOCATIONS_PER_COLLECTION = 100_000


@dataclass(frozen=True)
class Limits:
    """For one job. Time is the processor's, so that a busy machine gives the same answers as an idle one."""

    seconds: float = 400
    memory_mib: int = 4096
    retire_mib: int = 700  # a worker that has grown past this is replaced, along with the parses that it holds

    @property
    def patience(self) -> float:
        """How long to wait for a job that is blocked, and so uses no processor time."""
        return 10 * self.seconds


@dataclass(frozen=True)
class Lost:
    """Stands for the result of a job that gave none. A worker that `died` with it is replaced."""

    reason: str
    died: bool


class Worker:
    def __init__(self, work: Callable[[Any], object], limits: Limits, siblings: Iterable[Worker]) -> None:
        self.connection, theirs = Pipe()
        self.alive = True
        self.deadline = 0.0
        self._limits = limits
        parent = os.getpid()
        self._pid = os.fork()
        if self._pid == 0:
            # A worker ends when its pipe does, so only the parent may hold the other end.
            _live(work, theirs, limits, parent, [self.connection, *(sibling.connection for sibling in siblings)])
        theirs.close()

    def start(self, job: object) -> None:
        self.deadline = time.monotonic() + self._limits.patience
        with suppress(OSError):  # `finish` reports a worker that is gone.
            self.connection.send(job)

    def finish(self) -> object:
        """The job's result, or `Lost`. Call it when the connection is ready or the deadline has passed."""
        if not self.connection.poll():
            self.stop()
            return Lost(f"there was no answer within the time limit of {self._limits.patience:g} s", died=True)
        try:
            result, retiring = self.connection.recv()
        except (EOFError, OSError):
            return Lost(self._cause(self.stop()), died=True)
        if retiring:
            self.stop()
        return result

    def stop(self) -> int:
        """Ends the process, and returns its exit code."""
        if not self.alive:
            return 0
        self.alive = False
        self.connection.close()
        with suppress(ProcessLookupError, ChildProcessError):
            os.kill(self._pid, signal.SIGKILL)
            return os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return 0

    def _cause(self, code: int) -> str:
        if code == -signal.SIGPROF:
            return f"the work passed the time limit of {self._limits.seconds:g} s"
        how = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        return f"the worker crashed ({how}) or passed the memory limit of {self._limits.memory_mib} MiB"


def _live(
    work: Callable[[Any], object], connection: Connection, limits: Limits, parent: int, others: list[Connection]
) -> NoReturn:
    try:
        for other in others:
            other.close()
        _prepare(limits)
        # The evaluator recurses deeply, and only a new thread's stack can be given a size.
        threading.stack_size(_STACK_BYTES)
        thread = threading.Thread(target=copy_context().run, args=(_with_room(_serve), work, connection, limits))
        thread.start()
        while thread.is_alive() and os.getppid() == parent:  # A parent that is killed outright cannot stop us.
            thread.join(_WATCH_SECONDS)
    finally:
        os._exit(1)


def _with_room(function: Callable[..., None]) -> Callable[..., None]:
    """CPython maps and unmaps a block of its frame stack each time a call crosses the end of one.

    One huge frame makes it map a block of twice that size, in which all the calls beneath then fit.
    """
    return FunctionType(function.__code__.replace(co_stacksize=_FRAME_SLOTS), function.__globals__)


def _prepare(limits: Limits) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    for ending in (signal.SIGTERM, signal.SIGHUP, signal.SIGPROF):
        signal.signal(ending, signal.SIG_DFL)
    faulthandler.disable()
    if not os.environ.get("GRIDCHECK_DEBUG"):
        # A crashing clang prints paths and source text, unescaped.
        silence = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(silence, descriptor)
    # Nothing here multiplies matrices, and a BLAS thread for each core would take address space.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError), open("/proc/self/statm") as sizes:
        ceiling = int(sizes.read().split()[0]) * resource.getpagesize() + _STACK_BYTES + (limits.memory_mib << 20)
        resource.setrlimit(resource.RLIMIT_AS, (ceiling, ceiling))
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION, 20, 100)


def _peak_mib() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def _serve(work: Callable[[Any], object], connection: Connection, limits: Limits) -> None:
    # A large parent, such as a test suite that calls the API, must not make every worker look spent.
    retire_at = max(limits.retire_mib, _peak_mib() + limits.retire_mib // 2)
    with suppress(EOFError, OSError):
        while True:
            job = connection.recv()
            # The signal's default action ends the process, even inside clang or z3.
            signal.setitimer(signal.ITIMER_PROF, limits.seconds)
            result = _attempt(work, job, limits)
            spent = limits.seconds - signal.setitimer(signal.ITIMER_PROF, 0)[0]
            if os.environ.get("GRIDCHECK_DEBUG"):
                about = getattr(job, "name", None) or getattr(job, "path", "")
                os.write(2, f"{spent:6.2f} s {_peak_mib():5} MiB  {os.getpid()}  {about!a}\n".encode())
            connection.send((result, _peak_mib() > retire_at or (isinstance(result, Lost) and result.died)))


def _attempt(work: Callable[[Any], object], job: object, limits: Limits) -> object:
    try:
        return work(job)
    except GridcheckError as error:
        return Lost(str(error), died=False)
    except MemoryError:
        return Lost(f"the work passed the memory limit of {limits.memory_mib} MiB", died=True)
    except RecursionError:
        return Lost(f"the code nests deeper than the limit of {_RECURSION_LIMIT:,} frames", died=False)
    except Exception as error:
        if os.environ.get("GRIDCHECK_DEBUG"):
            traceback.print_exc()
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
        return Lost(f"internal error in gridcheck ({where}): {type(error).__name__}: {str(error)[:200]}", died=False)
