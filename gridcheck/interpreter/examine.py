"""Runs a dispatch under all the checkers."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from gridcheck.interpreter.checkers.bounds import Bounds
from gridcheck.interpreter.checkers.counts import Counts
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.checkers.races import Races
from gridcheck.interpreter.dispatch import Dispatch, RunLimits
from gridcheck.interpreter.events import Observer, Probe, Touch
from gridcheck.interpreter.execute import DispatchRun
from gridcheck.interpreter.flow import Flow
from gridcheck.interpreter.stop import Stop

_MOST_RERUNS = 4
_UNSET = ("unset-read", "barrier-divergence")


@dataclass(frozen=True)
class Examination:
    """The faults stand even if the run `stopped`."""

    faults: list[Fault]
    counts: Counts
    stopped: Stop | None


class _Outputs(Observer):
    """A checksum of all that a run stores outside its threadgroups."""

    def __init__(self) -> None:
        self.checksum = 0

    def access(self, access: Touch) -> None:
        if access.store and access.window.space != "threadgroup":
            self.checksum = zlib.crc32(access.offsets.tobytes(), self.checksum)
            for value, (_, scalar) in zip(access.values, access.layout.parts, strict=True):
                stored = np.broadcast_to(scalar.encode(value + scalar.zero), access.lanes.shape)  # −0 becomes 0
                self.checksum = zlib.crc32(stored.tobytes(), self.checksum)


def examine(
    dispatch: Dispatch, limits: RunLimits | None = None, observers: Sequence[Observer] = (), flow: Flow | None = None
) -> Examination:
    """Changes the dispatch's buffers as the GPU would."""
    before, limits = dispatch.copy(), limits or RunLimits()
    bounds, races, counts, usual, stopped = Bounds(), Races(), Counts(), _Outputs(), None
    execution = DispatchRun(dispatch, limits, [bounds, races, counts, usual, *observers], flow or Flow())
    try:
        execution.run()
    except Stop as stop:
        stopped = stop
    counts.steps = execution.steps

    def matter(*probed: Fault) -> bool:
        probes = [each.probe for each in probed if each.probe]
        return differs(probes) or differs([each._replace(plausible=True) for each in probes])

    def differs(probes: list[Probe]) -> bool:
        outputs = _Outputs()
        again = DispatchRun(before.copy(), limits, [outputs], probes=probes)
        with suppress(Stop):
            again.run()
        counts.steps += again.steps
        return outputs.checksum != usual.checksum

    # A read that comes too early is one fault, and the race says more about it.
    raced = {(line.at, fault.memory) for fault in races.faults for line in (fault.line, fault.other) if line}
    strays = [fault for fault in bounds.faults if fault.rule not in _UNSET or (fault.at, fault.memory) not in raced]
    faults = [*strays, *races.faults]
    reads = [fault for fault in faults if fault.probe]
    harmful = reads if reads and matter(*reads) else []
    if len(harmful) > 1:
        harmful = [fault for fault in reads[:_MOST_RERUNS] if matter(fault)]
    graded = (_graded(fault, fault in harmful) if fault.probe else fault for fault in faults)
    return Examination(list(filter(None, graded)), counts, stopped)


def _graded(fault: Fault, harmful: bool) -> Fault | None:
    """Two runs can show that a value matters, and never that it does not. So a read that seems harmless is a warning,
    unless kernels do the like on purpose: they read unset slots, or those of a neighbour in step, and discard them.
    """
    if harmful:
        return fault if fault.other else replace(fault, severity="error")
    return replace(fault, severity="warning") if fault.rule == "read-overrun" or fault.severity == "error" else None
