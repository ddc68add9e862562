"""The tile, the output, the threadgroup memory and the constants of a launch at one point."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from gridcheck.ir.types import IntType
from gridcheck.kernel.table import Kernel
from gridcheck.link.arguments import constant_options, options
from gridcheck.planner.models import Axis
from gridcheck.planner.point import Point
from gridcheck.proof.coverage.box import Box, Side
from gridcheck.proof.layout.dimensions import digits_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import AXES, Launch, Pipeline
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, alternatives

_MOST_KERNELS_SIZED = 8


def output_axes(boxes: Sequence[Box], kernels: Collection[Kernel], point: Point) -> tuple[str | None, list[Axis]]:
    """The name and dimensions of the output that the grid divides most, if all the kernels agree on them."""
    best: dict[int, tuple[str, list[Axis]]] = {}
    covered: set[Kernel] = set()
    for box in boxes:
        pairing = box.pairing
        own = {target.kernel for target in pairing.targets}.intersection(kernels)
        if own and point(pairing.condition) is not t.FALSE and point(box.enabled) is not t.FALSE:
            covered |= own
            axes = [axis for side in box.sides if (axis := _axis(box, side, point))]
            known = best.get(id(pairing))
            if len(axes) == len(box.sides) and (known is None or _divided(axes) > _divided(known[1])):
                best[id(pairing)] = box.region.name, axes
    found = list(best.values())
    if not found or len(covered) < len(kernels) or any(axes != found[0][1] for _, axes in found):
        return None, []
    return found[0]


def _divided(axes: list[Axis]) -> int:
    return sum(bool(axis.grid_axes) for axis in axes)


def _axis(box: Box, side: Side, point: Point) -> Axis | None:
    pairing = box.pairing
    pairs = zip(box.layout.pieces, side.dimension.coordinates, strict=True)
    steps = {
        piece.variables[symbol]: point(step).value
        for piece, coordinate in pairs
        for symbol, step in digits_of(coordinate, piece, pairing.bind)
    }
    extent = point(side.extent.size).value
    moving = [variable for variable in steps if variable.role in ("grid", "fold")]
    if not moving:
        return Axis(side.name, "", extent, extent, None, None) if extent else None
    inner = min(moving, key=lambda variable: steps[variable] or math.inf)
    # Where the kernel indexes by a thread's position in the grid, a threadgroup takes as many steps as it has threads.
    widths = [point(pairing.group[AXES.index(v.axes)]).value if v.single else 1 for v in (inner, *moving)]
    if not (step := steps[inner]) or step < 0 or not all(widths):
        return None
    tile = step * (widths[0] or 1)
    sizes = [point(variable.size).value for variable in moving]
    counts = [-(-size // (width or 1)) for size, width in zip(sizes, widths[1:], strict=True) if size is not None]
    launched = math.prod(counts) if len(counts) == len(moving) else None
    strides_on = any(variable.role == "loop" and (size or 0) >= tile for variable, size in steps.items())
    needed = None if extent is None or strides_on else -(-extent // tile)
    return Axis(side.name, "".join(side.evidence.axes), extent, tile, launched, needed)


def tile_of(axes: Sequence[Axis]) -> list[int]:
    """Outermost first, as in rows × columns. An outer dimension of which a threadgroup takes one entry is left out."""
    return [axis.tile for index, axis in enumerate(axes) if index < 2 or axis.tile > 1][::-1]


def real_share(axes: Sequence[Axis]) -> float | None:
    """The part of the launched tiles that lies within the output, along the dimensions whose sizes are known."""
    known = [(axis.extent, axis.launched * axis.tile) for axis in axes if axis.extent is not None and axis.launched]
    return math.prod(min(extent, span) / span for extent, span in known) if known else None


def threadgroup_memory(subject: Subject, launch: Launch, kernels: Collection[Kernel], point: Point) -> int | None:
    """What the kernel declares and uses, and what the host sets aside for it."""
    totals = set()
    for kernel in kernels if len(kernels) <= _MOST_KERNELS_SIZED else ():
        footprint = subject.footprints.of(kernel)
        if footprint is None or footprint.gaps:
            return None
        used = {access.region for access in footprint.accesses}
        total = t.const(sum(r.type.size or 0 for r in footprint.regions if r.space == "shared" and r in used))
        lengths = (options(launch.scratch, r.index) for r in footprint.regions if r.space == "scratch")
        for option in (option for found in lengths for option in found):
            total += t.ite(option.condition, option.value, t.ZERO) if isinstance(option.value, Term) else 0
        totals.add(point(total).value)
    return totals.pop() if len(totals) == 1 else None


def function_constants(
    subject: Subject, run: HostRun, launch: Launch, kernels: Sequence[Kernel], point: Point
) -> dict[str, bool | int | None]:
    """By the kernel's names for them. One that is a float, or that depends on an open value, is None."""
    footprints = (subject.footprints.of(kernel) for kernel in kernels[:_MOST_KERNELS_SIZED])
    pipelines = [each for held, each in alternatives(launch.pipeline) if point(held) is not t.FALSE]
    found: dict[str, bool | int | None] = {}
    for constant in dict.fromkeys(each for footprint in footprints if footprint for each in footprint.constants):
        values = set()
        for pipeline in (each for each in pipelines if isinstance(each, Pipeline)):
            for option in constant_options(pipeline, constant.slot, constant.name):
                if isinstance(option.value, Bytes) and point(option.condition) is not t.FALSE:
                    value = run.memory.read_bytes(option.value, t.ZERO, constant.type)
                    values.add(point(value).value if isinstance(value, Term) else None)
        if values:
            number = values.pop() if len(values) == 1 else None
            is_bool = isinstance(constant.type, IntType) and constant.type.bits == 1
            found[constant.name] = bool(number) if is_bool and number is not None else number
    return found
