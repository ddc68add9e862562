"""What the host knows of the buffers and textures that it binds. Each is identified by a handle."""

from __future__ import annotations

from dataclasses import dataclass

from gridcheck.ir.types import Type
from gridcheck.records.launch import BufferSlice, Placed, Step
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Memory
from gridcheck.symbolic.rewrite import mentions, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, Object, Record, Value, alternatives, merge

MAX_THREADGROUP_MEMORY = 32768


def static_memory(kernel: str) -> Term:
    """What a pipeline tells the host of the threadgroup arrays that its kernel declares."""
    return t.symbol(f"static memory of {kernel}", 0, MAX_THREADGROUP_MEMORY, t.INPUT)


@dataclass(frozen=True, slots=True)
class Allocation(Object):
    """A buffer that code in view makes, of `length` bytes. It is `kept` if it serves later calls too."""

    length: Term
    at: Step
    kept: bool = False
    name: str = ""  # of the variable or field that holds it in the outermost function
    dense: bool = False  # an array with no padding, so that its rows are whole even where its length is lost


@dataclass(frozen=True, slots=True)
class Texture(Object):
    """A texture or a view of one, with the sizes that a kernel sees at its level 0.

    A view has the `identity` of the texture that it looks into, and starts at that one's `level` and `first_slice`.
    `made` is None for a texture from outside, whose sizes are inputs.
    """

    identity: Term
    width: Term
    height: Term
    depth: Term
    slices: Term
    levels: Term
    level: Term = t.ZERO
    first_slice: Term = t.ZERO
    made: Step | None = None


def gpu_address(buffer: Term) -> Term:
    return t.symbol(".gpuAddress()", 1, 1 << 48, t.INPUT, (buffer,))


def slice_at(address: Term) -> BufferSlice | None:
    """The place in a buffer that a GPU address is, if it is one."""
    starts = [symbol for symbol in symbols(address) if symbol.parts and symbol is gpu_address(symbol.parts[0])]
    if len(starts) != 1 or mentions(address - starts[0], starts[0]):
        return None
    return BufferSlice(starts[0].parts[0], address - starts[0])


def read_buffer(
    memory: Memory, contents: Value, offset: Term, type_: Type, otherwise: Value
) -> tuple[Value, Placed | None]:
    """What the host left at an offset, or `otherwise` on the paths where it wrote nothing; and the write."""
    result, writer = otherwise, None
    for start, piece in contents.items.items() if isinstance(contents, Record) and offset.value is not None else ():
        inside = offset - int(start)
        for held, placed in alternatives(piece) if inside.lo >= 0 else ():
            for chosen, copied in alternatives(placed.value) if isinstance(placed, Placed) else ():
                if isinstance(copied, Bytes) and isinstance(placed, Placed) and inside.lo < copied.length.hi:
                    result = merge(t.both(held, chosen), memory.read_bytes(copied, inside, type_), result)
                    writer = placed
    return result, writer
