"""Atomics. Where several lanes update one place, they do so in the order of the lanes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.flow import Value, guessed
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.layout import Packing, layout_of
from gridcheck.interpreter.library.signature import Maker, Model, Signature
from gridcheck.interpreter.scalars import Array, Number
from gridcheck.ir.types import PointerType, RecordType

_UPDATES: dict[str, Callable[[Number, Number], Number]] = {
    "add": np.add,
    "sub": np.subtract,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "exchange": lambda old, new: new,
}


def _held(call: Signature) -> Packing:
    pointer = call.types[0]
    assert isinstance(pointer, PointerType) and isinstance(pointer.target, RecordType)
    return layout_of(pointer.target.arguments[0])


def _queues(m: Gpu, address: Value) -> tuple[Array, Array]:
    """The current lanes, sorted so that those with one target are neighbours, and each one's place in its queue."""
    lanes = m.mask.lanes
    addresses = m.spread(address, s.ADDRESS)[lanes]
    groups = m.batch.group[lanes] * m.in_threadgroup(addresses)
    order = np.lexsort((addresses, groups))
    addresses, groups, index = addresses[order], groups[order], np.arange(lanes.size)
    starts = np.ones(lanes.size, bool)
    starts[1:] = (addresses[1:] != addresses[:-1]) | (groups[1:] != groups[:-1])
    return lanes[order], index - np.maximum.accumulate(index * starts)


def _serially(
    m: Gpu, address: Value, layout: Packing, update: Callable[..., Number], operands: list[Value], sums: bool = False
) -> Value:
    """Gives what each lane found there. All the lanes of a queue store its last value."""
    scalar = layout.parts[0][1]
    loaded = m.load(address, layout, atomic=True)
    lanes, ranks = _queues(m, address)
    found, given = m.spread(loaded, scalar)[lanes], [m.spread(each, scalar)[lanes] for each in operands]
    left = found.copy()
    by_rank = np.argsort(ranks, kind="stable")
    for rank, turn in enumerate(np.split(by_rank, np.cumsum(np.bincount(ranks))[:-1])):
        if rank:
            found[turn] = left[turn - 1]
        left[turn] = update(found[turn], *(each[turn] for each in given))
    m.steps += int(ranks.max(initial=0)) // 4
    last = np.flatnonzero(np.append(ranks[1:] == 0, True))
    old, new = np.zeros(m.batch.size, scalar.make), np.zeros(m.batch.size, scalar.make)
    if lanes.size:
        old[lanes], new[lanes] = found, left[last[np.cumsum(ranks == 0) - 1]]
    m.store(address, layout, m.flow.derived(new, (loaded, *operands)), atomic=True, sums=sums)
    result = m.flow.derived(old, (loaded, *operands))
    return guessed(result) if m.mask.guessed else result


def _fetch(call: Signature) -> Model:
    layout, update = _held(call), _UPDATES[call.name.split("_")[-2]]
    sums = update is not _UPDATES["exchange"]
    return lambda m, this, arguments: _serially(m, arguments[0], layout, update, arguments[1:2], sums)


def _compare_exchange(call: Signature) -> Model:
    layout = _held(call)
    scalar = layout.parts[0][1]

    def same(a: Number, b: Number) -> Number:
        bits = s.integer(scalar.size, False)
        return s.BOOL.of(s.reinterpret(a, scalar, bits) == s.reinterpret(b, scalar, bits))

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        expected = m.load(arguments[1], layout)
        found = _serially(
            m, arguments[0], layout, lambda old, a, b: np.where(same(old, a), b, old), [expected, arguments[2]]
        )
        m.store(arguments[1], layout, found)
        return m.flow.apply(same, found, expected)

    return run


def _load(call: Signature) -> Model:
    layout = _held(call)
    return lambda m, this, arguments: m.load(arguments[0], layout, atomic=True)


def _store(call: Signature) -> Model:
    layout = _held(call)
    return lambda m, this, arguments: m.store(arguments[0], layout, arguments[1], atomic=True)


MODELS: dict[str, Maker] = {
    **{f"atomic_{form}{name}_explicit": _fetch for name in _UPDATES for form in ("", "fetch_")},
    "atomic_compare_exchange_weak_explicit": _compare_exchange,
    "atomic_load_explicit": _load,
    "atomic_store_explicit": _store,
}
