"""The declared tensors behind a launch's buffers, and what its reads say of the grid."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.link.pairing import Pairing
from gridcheck.link.threads import ThreadVariable
from gridcheck.proof.layout.dimensions import Layout, by_stride
from gridcheck.proof.layout.guards import uniform_part, without_data
from gridcheck.records.footprint import GROUP, GROUP_SIZE, POSITION, Access, Region
from gridcheck.records.launch import AXES, BufferSlice
from gridcheck.records.resources import Texture
from gridcheck.records.run import TensorShape
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, branches, mentions
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Value


def buffer_of(region: Region, pairing: Pairing) -> BufferSlice | None:
    found = pairing.held(region)
    if len(found) > 1:
        found = [option for option in found if pairing.solver.possible(pairing.context, option.condition)]
    return memory_in(found[0].value) if len(found) == 1 else None


def memory_in(bound: Value) -> BufferSlice | None:
    """A texture counts as a buffer of texels. A view that starts elsewhere does not."""
    if isinstance(bound, Texture) and bound.level is t.ZERO and bound.first_slice is t.ZERO:
        return BufferSlice(bound.identity, t.ZERO)
    return bound if isinstance(bound, BufferSlice) else None


def written_shape(buffer: Term, layout: Layout, pairing: Pairing) -> TensorShape | None:
    """Of several tensors that an output may be, the one whose strides the kernel uses, or the one that it can write."""
    tensors = pairing.run.tensors
    if buffer.op != "ite" or buffer in tensors or not tensors:
        return tensors.get(buffer)
    choices = branches(buffer)
    used = {pairing.bind(d.stride) for d in layout.dimensions if d.stride is not None and d.stride.value is None}
    for shape in filter(None, map(tensors.get, choices)):
        if used and used <= set(map(pairing.narrow, shape.strides)):
            return shape
    enabled = t.any_of(without_data(pairing.bind(uniform_part(piece.guard))) for piece in layout.pieces)
    left = {leaf for leaf, held in choices.items() if pairing.solver.possible(pairing.context, enabled, held)}
    return tensors.get(left.pop()) if len(left) == 1 else None


def _reads(index: Term, pairing: Pairing, sampled: Sequence[Pairing]) -> Iterator[tuple[Pairing, Access]]:
    """The reads that move with a thread id. Only `sampled` pairings have reads, so one speaks for its template."""
    reader = next((each for each in sampled if each.targets[0] in pairing.targets), None)
    for read in dict.fromkeys(reader.footprint.accesses) if reader else ():
        if reader and not read.store and read.region.space == "buffer" and mentions(read.offset, index):
            yield reader, read


def read_extents(variable: ThreadVariable, pairing: Pairing, sampled: Sequence[Pairing]) -> list[Term]:
    """The extents of the inputs' dimensions that a whole axis of the grid indexes, with no test and no arithmetic."""
    if variable.role != "grid" or len(variable.axes) != 1 or variable.width.value != 1:
        return []
    axis, tensors = AXES.index(variable.axes), pairing.run.tensors
    if variable.size is not pairing.grid[axis] or not any(shape.strides for shape in tensors.values()):
        return []
    index = POSITION[axis] if variable.single else GROUP[axis]
    found: dict[Term, None] = {}
    for reader, read in _reads(index, pairing, sampled):
        held = (stride for stride, moved in by_stride(read.offset)[0].items() if moved is index)
        strides = [pairing.narrow(reader.arguments.bind(stride)) for stride in held]
        bound = buffer_of(read.region, pairing) if len(strides) == 1 and not mentions(read.guard, index) else None
        if shape := bound and tensors.get(bound.buffer):
            pairs = zip(shape.strides, shape.extents, strict=False)
            found.update({pairing.narrow(size): None for step, size in pairs if pairing.narrow(step) is strides[0]})
    return list(found)


def tile_reads(variable: ThreadVariable, tile: Term, pairing: Pairing, sampled: Sequence[Pairing]) -> list[Access]:
    """The reads that advance by `tile` elements, or rows, with each step that the host asks for along an axis."""
    if variable.role != "grid" or len(variable.axes) != 1:
        return []
    axis, found = AXES.index(variable.axes), []
    threads = t.ONE if variable.single else pairing.group[axis]
    sizes = Rewriter({GROUP_SIZE[axis]: pairing.group[axis]}, t.ARGUMENT)
    for index, count in ((POSITION[axis], threads), *([] if variable.single else [(GROUP[axis], t.ONE)])):
        for reader, read in _reads(index, pairing, sampled):
            for stride, moved in by_stride(read.offset)[0].items():
                step = count * t.polynomial(moved).get((index,), 0)
                steps = (step, step * pairing.narrow(reader.arguments.bind(sizes(stride))))
                if any((each - tile * size).value == 0 for each in steps for size in (read.scalar, read.size)):
                    found.append(read)
    return found
