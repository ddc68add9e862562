"""What the host writes into Metal buffers, kept piece by piece. This is how an indirect grid gets its value."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from gridcheck.ir.types import Type
from gridcheck.records.launch import Placed
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Memory
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Address, Bytes, Record, Value, alternatives, merge

if TYPE_CHECKING:
    from gridcheck.host.evaluator import HostEvaluator

_MAX_PIECES = 64


def contents_cell(buffer: Hashable) -> tuple[str, Hashable]:
    """The heap cell for a buffer. It holds a record from byte offset to `Placed` bytes, with 0 where unwritten."""
    return ("contents", buffer)


def _length(piece: Value) -> int:
    lengths = [
        copied.length.hi
        for _, placed in alternatives(piece)
        if isinstance(placed, Placed)
        for _, copied in alternatives(placed.value)
        if isinstance(copied, Bytes)
    ]
    return max(lengths, default=0)


def write_buffer(host: HostEvaluator, address: Address, piece: Bytes) -> None:
    cell = contents_cell(address.region)
    old = host.cell(cell)
    start = address.offset.value
    if start is None or not isinstance(old, Record) or len(old.items) > _MAX_PIECES:
        host.state.heap[cell] = Record({}, t.ZERO)
        return
    # A later piece hides the part of an earlier one that it overlaps, so reading tries the latest first.
    end = start + piece.length.lo
    kept = {at: item for at, item in old.items.items() if not start <= int(at) <= int(at) + _length(item) <= end}
    kept.pop(start, None)
    host.state.heap[cell] = Record({**kept, start: Placed(piece, host.stack()[-1])}, t.ZERO)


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
