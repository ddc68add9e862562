"""Holds a run to what the launch must write. This cross-examines a proof, and may refute where the prover gave up."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.scalars import Array
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.records.footprint import Region
from gridcheck.replay.rehearsal import Rehearsal

_MOST_ELEMENTS = 1 << 20


def unwritten(coverage: Coverage, run: Rehearsal) -> Iterator[Fault]:
    if not run.whole or coverage.defects:
        return
    for pairing, region in coverage.whole:
        if (bound := run.bound(region)) and bound.buffer.length is not None and _is_of(run, pairing):
            unit = region.type.size or 1
            count = (bound.buffer.length - bound.offset) // unit
            yield from _missed(run, region, np.arange(count) * unit if count <= _MOST_ELEMENTS else None, unit)
    for box in coverage.boxes if coverage.clean else ():
        if _is_of(run, box.pairing) and run.model(box.context) and not any(side.outranked for side in box.sides):
            yield from _missed(run, box.region, box.required(run.model), box.layout.unit)


def _is_of(run: Rehearsal, pairing: Pairing) -> bool:
    own = pairing.launch is run.shapes.pairing.launch and run.kernel in pairing.kernels
    return own and bool(run.model(pairing.context))


def _missed(run: Rehearsal, region: Region, offsets: Array | None, unit: int) -> Iterator[Fault]:
    bound = run.bound(region)
    if bound is None or offsets is None or not run.saw_all(bound.buffer, True):
        return
    stores = run.touches.of(bound.buffer, True)
    missed = offsets[~run.touches.reach(bound.buffer, True, bound.offset + offsets, unit)]
    if missed.size and stores:
        first = f"`{region.name}[{int(missed.min()) // (region.type.size or 1)}]`"
        message = f"{first} is never written" + (f", nor are {missed.size - 1:,} more" if missed.size > 1 else "")
        yield Fault("grid-undercover", "error", message, stores[0].line, region.name, "device", region.index)
