"""Runs a dispatch under all the checkers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gridcheck.interpreter.checkers.bounds import Bounds
from gridcheck.interpreter.checkers.counts import Counts
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.checkers.races import Races
from gridcheck.interpreter.dispatch import Dispatch, RunLimits
from gridcheck.interpreter.events import Observer
from gridcheck.interpreter.execute import DispatchRun
from gridcheck.interpreter.flow import Flow
from gridcheck.interpreter.stop import Stop
from gridcheck.ir.nodes import Location

_MOST_RERUNS = 4


@dataclass(frozen=True)
class Examination:
    """The faults stand even if the run `stopped`."""

    faults: list[Fault]
    counts: Counts
    stopped: Stop | None


def examine(
    dispatch: Dispatch, limits: RunLimits | None = None, observers: Sequence[Observer] = (), flow: Flow | None = None
) -> Examination:
    """Changes the dispatch's buffers as the GPU would."""
    before, limits = dispatch.copy(), limits or RunLimits()
    bounds, races, counts, stopped = Bounds(), Races(), Counts(), None
    execution = DispatchRun(dispatch, limits, [bounds, races, counts, *observers], flow or Flow())
    try:
        execution.run()
    except Stop as stop:
        stopped = stop
    counts.steps = execution.steps

    def matters(lines: Collection[Location]) -> bool:
        again = DispatchRun(before.copy(), limits, loud=lines)
        with suppress(Stop):
            again.run()
        counts.steps += again.steps
        pairs = zip(dispatch.memory, again.dispatch.memory, strict=True)
        return any(not np.array_equal(a.data[a.written], b.data[b.written]) for a, b in pairs)

    # A read that comes too early is one fault, and the race says more about it.
    raced = {(line.at, fault.memory) for fault in races.faults for line in (fault.line, fault.other) if line}
    faults = [
        f for f in bounds.faults if f.rule not in ("unset-read", "barrier-divergence") or (f.at, f.memory) not in raced
    ]
    lines = list(dict.fromkeys(fault.at for fault in faults if fault.by_value))
    harmful = lines if lines and matters(lines) else []
    if len(harmful) > 1:
        harmful = [line for line in lines[:_MOST_RERUNS] if matters([line])]
    graded = [replace(fault, severity="error") if fault.by_value and fault.at in harmful else fault for fault in faults]
    kept = [
        fault for fault in graded if not fault.by_value or fault.severity == "error" or fault.rule == "read-overrun"
    ]
    return Examination([*kept, *races.faults], counts, stopped)
