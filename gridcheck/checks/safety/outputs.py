"""Holds a run to what the launch must write. This cross-examines a proof, and may refute where the prover gave up."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from gridcheck.checks.safety.runs import Runs
from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.scalars import Array
from gridcheck.proof.coverage.box import Box
from gridcheck.proof.coverage.other_launches import others_on
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.replay.rehearsal import Rehearsal
from gridcheck.symbolic import terms as t

_MOST_ELEMENTS = 1 << 20
_MOST_ALONGSIDE = 4


def unwritten(coverage: Coverage, runs: Runs, run: Rehearsal) -> Iterator[Fault]:
    if not run.whole or coverage.defects:
        return
    for box in dict.fromkeys((*coverage.whole, *coverage.sized)):
        if (bound := run.bound(box.region)) and bound.buffer.length is not None and _is_of(run, box):
            unit = box.region.type.size or 1
            count = (bound.buffer.length - bound.offset) // unit
            if count <= _MOST_ELEMENTS and run.saw_all(bound.buffer, True):
                offsets = np.arange(count) * unit
                written = _written_by_each(runs, run, box, bound.buffer, bound.offset + offsets, unit)
                if written and (box in coverage.whole or _leave_no_padding(written)):
                    yield from _faults(run, box, offsets[~np.any(written, axis=0)])
    for box in coverage.boxes if coverage.clean else ():
        if _is_of(run, box) and run.model(box.context) and not any(side.outranked for side in box.sides):
            bound, required = run.bound(box.region), box.required(run.model)
            if bound is not None and required is not None and run.saw_all(bound.buffer, True):
                reached = run.touches.reach(bound.buffer, True, bound.offset + required, box.layout.unit)
                yield from _faults(run, box, required[~reached])


def _is_of(run: Rehearsal, box: Box) -> bool:
    own = box.pairing.launch is run.shapes.pairing.launch and run.kernel in box.pairing.kernels
    return own and bool(run.model(box.pairing.context))


def _written_by_each(runs: Runs, run: Rehearsal, box: Box, own: Buffer, offsets: Array, unit: int) -> list[Array]:
    """Which of a buffer's offsets each launch of the call writes. Empty if this one writes all, or one is not seen."""
    written = [run.touches.reach(own, True, offsets, unit)]
    if written[0].all() or len(others := others_on(runs.subject, box)) > _MOST_ALONGSIDE:
        return []
    handle = next(key for key, buffer in run.memory.items() if buffer is own)
    for launch in others:
        if launch.loops or launch.gaps or launch.condition.kinds & (t.LOST | t.DATA):
            return []
        if launch is not box.pairing.launch and run.model(launch.condition):
            other = runs.alongside(run, launch)
            if other is None or not other.places(handle) or not other.saw_all(other.memory[handle], True):
                return []
            written.append(other.touches.reach(other.memory[handle], True, offsets, unit))
    return written


def _leave_no_padding(written: list[Array]) -> bool:
    """Whether the launches' parts add up to the whole. One that lies within another is a second pass, and no part."""
    nested = any(first.any() and not (first & ~second).any() for first, second in permutations(written, 2))
    return not nested and sum(int(each.sum()) for each in written) == written[0].size


def _faults(run: Rehearsal, box: Box, missed: Array) -> Iterator[Fault]:
    bound, region = run.bound(box.region), box.region
    if missed.size and bound and (stores := run.touches.of(bound.buffer, True)):
        first = f"`{region.name}[{int(missed.min()) // (region.type.size or 1)}]`"
        message = f"{first} is never written" + (f", nor are {missed.size - 1:,} more" if missed.size > 1 else "")
        yield Fault("grid-undercover", "error", message, stores[0].line, region.name, "device", region.index)
