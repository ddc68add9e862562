"""Holds a run to what the launch must write. This cross-examines a proof, and may refute where the prover gave up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gridcheck.checks.safety.runs import Runs
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.scalars import Array
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.coverage.other_launches import others_on
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.replay.rehearsal import Rehearsal
from gridcheck.symbolic import terms as t

_MOST_ELEMENTS = 1 << 20
_MOST_ALONGSIDE = 4
_NONE = np.zeros(0, np.int64)


def unwritten(coverage: Coverage, runs: Runs, run: Rehearsal) -> Iterator[Fault]:
    if not run.whole or coverage.defects:
        return
    for box in coverage.whole:
        if (bound := run.bound(box.region)) and bound.buffer.length is not None and _is_of(run, box):
            unit = box.region.type.size or 1
            count = (bound.buffer.length - bound.offset) // unit
            missed = _missed(run, box, np.arange(count) * unit if count <= _MOST_ELEMENTS else None, unit)
            yield from _faults(run, box, _left_by_others(runs, run, box, missed, unit))
    for box in coverage.boxes if coverage.clean else ():
        if _is_of(run, box) and run.model(box.context) and not any(side.outranked for side in box.sides):
            yield from _faults(run, box, _missed(run, box, box.required(run.model), box.layout.unit))


def _is_of(run: Rehearsal, box: Box) -> bool:
    own = box.pairing.launch is run.shapes.pairing.launch and run.kernel in box.pairing.kernels
    return own and bool(run.model(box.pairing.context))


def _missed(run: Rehearsal, box: Box, offsets: Array | None, unit: int) -> Array:
    bound = run.bound(box.region)
    if bound is None or offsets is None or not run.saw_all(bound.buffer, True):
        return _NONE
    missed: Array = offsets[~run.touches.reach(bound.buffer, True, bound.offset + offsets, unit)]
    return missed


def _left_by_others(runs: Runs, run: Rehearsal, box: Box, missed: Array, unit: int) -> Array:
    """Those of the offsets that the call's other launches are seen not to write either."""
    bound, others = run.bound(box.region), others_on(runs.subject, box) if missed.size else []
    if bound is None or len(others) > _MOST_ALONGSIDE:
        return _NONE
    handle = next(key for key, buffer in run.memory.items() if buffer is bound.buffer)
    for launch in others:
        if launch.loops or launch.gaps or launch.condition.kinds & (t.LOST | t.DATA):
            return _NONE
        if missed.size and run.model(launch.condition):
            other = runs.alongside(run, launch)
            if other is None or not other.places(handle) or not other.saw_all(other.memory[handle], True):
                return _NONE
            missed = missed[~other.touches.reach(other.memory[handle], True, bound.offset + missed, unit)]
    return missed


def _faults(run: Rehearsal, box: Box, missed: Array) -> Iterator[Fault]:
    bound, region = run.bound(box.region), box.region
    if missed.size and bound and (stores := run.touches.of(bound.buffer, True)):
        first = f"`{region.name}[{int(missed.min()) // (region.type.size or 1)}]`"
        message = f"{first} is never written" + (f", nor are {missed.size - 1:,} more" if missed.size > 1 else "")
        yield Fault("grid-undercover", "error", message, stores[0].line, region.name, "device", region.index)
