"""Accesses outside a stated length, and reads of threadgroup memory that nothing wrote."""

from __future__ import annotations

from collections.abc import Hashable

from gridcheck.interpreter.checkers.faults import Fault, point, serial_of, thread_name
from gridcheck.interpreter.events import Arrival, Observer, Outlier, Probe, Space, Touch, Window
from gridcheck.interpreter.lanes import Batch
from gridcheck.interpreter.scalars import Array

_STORE_RULES: dict[Space, str] = {
    "device": "grid-overrun",
    "texture": "grid-overrun",
    "threadgroup": "threadgroup-memory",
    "thread": "edge-guard",
}


def element(window: Window, offset: int) -> str:
    """How the kernel would spell what is at an offset."""
    if window.space == "texture":
        return f"a texel of `{window.name}`"
    if window.unit == 1:
        return f"byte {offset - window.start} of `{window.name}`"
    return f"`{window.name}[{(offset - window.start) // window.unit}]`"


class Bounds(Observer):
    """Keeps the first fault of each line and memory."""

    def __init__(self) -> None:
        self._found: dict[Hashable, Fault] = {}

    @property
    def faults(self) -> list[Fault]:
        return list(self._found.values())

    def begin(self, batch: Batch) -> None:
        self._batch, self._skipped = batch, False

    def barrier(self, barrier: Arrival) -> None:
        self._skipped |= bool(barrier.skipping(self._batch).any())

    def access(self, access: Touch) -> None:
        if not access.certain:
            return
        window, key = access.window, (access.line.at, access.window.name, access.store)
        if access.outside is not None and window.buffer.length is not None and key not in self._found:
            self._found[key] = self._outside(access, access.outside, window.buffer.length)
        if access.unset is not None and (*key, "unset") not in self._found:
            index = int(access.unset.argmax())
            what = f"{self._thread(access.lanes[index])} reads {element(window, int(access.offsets[index]))}"
            rule = "barrier-divergence" if self._skipped else "unset-read"
            message = f"{what}, which nothing has written" + ", after a barrier that some threads skip" * self._skipped
            fault = Fault(
                rule,
                "warning",
                message,
                access.line,
                window.name,
                window.space,
                window.slot,
                probe=Probe(access.line.at),
            )
            self._found[*key, "unset"] = fault

    def _outside(self, access: Touch, outside: Array, length: int) -> Fault:
        window, index = access.window, int(outside.argmax())
        offset, room = int(access.offsets[index]), max(0, length - window.start)
        place = element(window, offset if offset < 0 else max(offset, length))
        whole = window.unit > 1 and room % window.unit == 0
        size = f"{room // window.unit:,} element{'s' * (room != window.unit)}" if whole else f"{room:,} bytes"
        what = f"{self._thread(access.lanes[index])} {'writes' if access.store else 'reads'} {place}"
        message = f"{what}, before its start" if offset < 0 else f"{what}, but `{window.name}` has {size}"
        where = (access.line, window.name, window.space, window.slot)
        if access.store:
            return Fault(_STORE_RULES[window.space], "error", message, *where)
        return Fault("read-overrun", "warning", message, *where, probe=Probe(access.line.at))

    def stray(self, stray: Outlier) -> None:
        key = (stray.line.at, stray.name, stray.store)
        if key in self._found:
            return
        if stray.space == "tensor":
            message = f"a product sums over {stray.index[0]} terms where its tensor has {stray.bound[0]} left"
            self._found[key] = Fault("edge-guard", "error", message, stray.line, stray.name, stray.space)
            return
        what, own = f"{self._thread(stray.lane)} {'writes' if stray.store else 'reads'}", stray.space == "thread"
        if own:
            message = (
                f"{what} `{stray.name}[{stray.index[0]}]`, but its own `{stray.name}` has {stray.bound[0]} elements"
            )
        else:
            size = " × ".join(map(str, stray.bound if stray.bound[2] > 1 else stray.bound[:2]))
            message = f"{what} texel {point(stray.index, stray.bound)} of `{stray.name}`, which is {size}"
        rule = _STORE_RULES[stray.space] if stray.store else "read-overrun"
        # A compiler keeps a thread's array in registers where it can, and then often drops such a store.
        self._found[key] = Fault(
            rule,
            "error" if stray.store and not own else "warning",
            message,
            stray.line,
            stray.name,
            stray.space,
            probe=None if stray.store else Probe(stray.line.at),
        )

    def _thread(self, lane: int) -> str:
        return thread_name(self._batch.dispatch, serial_of(self._batch, int(lane)))
