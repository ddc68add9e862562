"""Barriers, and the functions by which the threads of a SIMD group or a quad exchange values."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.events import Arrival
from gridcheck.interpreter.flow import Guess, Route, Value, guessed, plain
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.lanes import QUAD_WIDTH
from gridcheck.interpreter.layout import layout_of, scalar_of
from gridcheck.interpreter.library.signature import Maker, Model, Signature, items
from gridcheck.interpreter.scalars import Array, Number, Scalar
from gridcheck.ir.metal import SIMD_WIDTH

_COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "all": np.logical_and,
    "any": np.logical_or,
}
# The lane that each lane reads, given its own, the argument and the width. Outside the group, it keeps its own value.
_SOURCES: dict[str, Callable[[Array, Number, int], Number]] = {
    "broadcast": lambda lane, given, width: given % width,
    "shuffle": lambda lane, given, width: given % width,
    "shuffle_xor": lambda lane, given, width: lane ^ given,
    "shuffle_up": lambda lane, given, width: lane - given,
    "shuffle_down": lambda lane, given, width: lane + given,
    "shuffle_rotate_up": lambda lane, given, width: (lane - given) % width,
    "shuffle_rotate_down": lambda lane, given, width: (lane + given) % width,
}


def _barrier(call: Signature) -> Model:
    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        barrier = Arrival(m.line, m.mask, m.running.on, m.uniform(arguments[0], "a barrier's flags"))
        for observer in m.observers:
            observer.barrier(barrier)

    return run


def _fence(m: Gpu, this: Value, arguments: list[Value]) -> None:
    for observer in m.observers:
        observer.fence()


def from_whole_group(on: Array, width: int) -> Route:
    """A result that matters in one lane makes the operand matter in all that took part."""
    return lambda live: (live & on).reshape(-1, width).any(axis=1).repeat(width) & on


def _each_component(call: Signature, compute: Callable[..., Value], count: int = 1) -> Model:
    """`compute` takes the machine, one component of each of the first `count` arguments, and the other arguments."""
    single = layout_of(call.result).single

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        m.exchange()
        rows = zip(*map(items, arguments[:count]), strict=True)
        values = [compute(m, *row, *arguments[count:]) for row in rows]
        result = values[0] if single else values
        return guessed(result) if m.mask.guessed else result  # invented data chose who takes part

    return run


def _identity(name: str, scalar: Scalar) -> Number:
    if name in ("min", "max"):
        limits = (np.inf, -np.inf) if scalar.floating else (np.iinfo(scalar.make).max, np.iinfo(scalar.make).min)
        return scalar.make(limits[name == "max"])
    return scalar.make(scalar.of({"product": 1, "all": 1, "and": -1}.get(name, 0)))


def _reduction(call: Signature, name: str, width: int, prefix: str = "") -> Model:
    scalar, combine = scalar_of(call.result), _COMBINE[name]
    identity = _identity(name, scalar)

    def compute(m: Gpu, value: Value) -> Value:
        rows = np.where(m.mask.on, m.spread(value, scalar), identity).reshape(-1, width)
        for observer in m.observers if type(value) is Guess and width == SIMD_WIDTH and not prefix else ():
            observer.reduce(value.node)
        if prefix == "exclusive":
            rows = np.concatenate([np.full_like(rows[:, :1], identity), rows[:, :-1]], axis=1)
        result = combine.accumulate(rows, axis=1).ravel() if prefix else combine.reduce(rows, axis=1).repeat(width)
        return m.flow.derived(scalar.of(result), (value,), from_whole_group(m.mask.on, width))

    return _each_component(call, compute)


def _gathered(m: Gpu, value: Value, sources: Array, scalar: Scalar) -> Value:
    """What a lane gets from one that is not taking part is undefined."""
    if type(plain(value)) is not np.ndarray and m.mask.count == m.batch.size and type(value) is not Guess:
        return value
    on = m.mask.on
    present = on[sources]

    def route(live: Array) -> Array:
        needed = np.zeros_like(live)
        needed[sources[live & on & present]] = True
        return needed

    number = np.where(present, m.spread(value, scalar)[sources], scalar.make(0))
    result = m.flow.derived(number, (value,), route)
    return result if (present | ~on).all() else guessed(result)


def _lane_argument(m: Gpu, value: Value) -> Number:
    return s.LONG.of(m.flow.decide(value, m.mask.on) if type(value) is Guess else value)


def _shuffle(call: Signature, name: str, width: int) -> Model:
    scalar = scalar_of(call.result)

    def compute(m: Gpu, value: Value, given: Value) -> Value:
        own = np.arange(m.batch.size)
        lane = own % width
        source = _SOURCES[name](lane, _lane_argument(m, given), width)
        result = _gathered(m, value, np.where((source >= 0) & (source < width), own - lane + source, own), scalar)
        return guessed(result) if type(given) is Guess else result

    return _each_component(call, compute)


def _shuffle_and_fill(call: Signature, sign: int, width: int) -> Model:
    scalar = scalar_of(call.result)

    def compute(m: Gpu, value: Value, filling: Value, delta: Value, modulo: Value = width) -> Value:
        own, span = np.arange(m.batch.size), m.uniform(modulo, "a shuffle's width")
        source = own % span + sign * m.uniform(delta, "a shuffle's distance")
        sources = own - own % span + source % span
        inside = (source >= 0) & (source < span)
        return m.select(inside, _gathered(m, value, sources, scalar), _gathered(m, filling, sources, scalar), scalar)

    return _each_component(call, compute, 2)


def _first_lanes(m: Gpu, width: int) -> Array:
    rows = m.mask.on.reshape(-1, width)
    first: Array = (rows.argmax(axis=1) + np.arange(len(rows)) * width).repeat(width)
    return first


def _broadcast_first(call: Signature, width: int) -> Model:
    scalar = scalar_of(call.result)
    return _each_component(call, lambda m, value: _gathered(m, value, _first_lanes(m, width), scalar))


def _is_first(call: Signature, width: int) -> Model:
    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        first = _first_lanes(m, width) == np.arange(m.batch.size)
        return guessed(first) if m.mask.guessed else first

    return run


def _ballot(call: Signature, width: int) -> Model:
    scalar = layout_of(call.result).parts[0][1]

    def compute(m: Gpu, vote: Value) -> Value:
        rows = (m.mask.on & m.spread(vote, s.BOOL)).reshape(-1, width)
        bits = (rows << np.arange(width)).sum(axis=1).repeat(width)
        return m.flow.derived(scalar.of(bits), (vote,), from_whole_group(m.mask.on, width))

    run = _each_component(call, compute)
    return lambda m, this, arguments: run(m, this, arguments or [1])


def _tally(call: Signature, width: int) -> Model:
    assert call.owner is not None
    layout, everyone = layout_of(call.owner), (1 << width) - 1

    def test(bits: Number) -> Number:
        return s.BOOL.of(bits & everyone == everyone if call.name == "all" else bits & everyone != 0)

    return lambda m, this, arguments: m.flow.apply(test, m.load(this, layout)[0])


def _of_group(group: str, width: int) -> dict[str, Maker]:
    makers: dict[str, Callable[..., Model]] = {
        **{name: partial(_reduction, name=name) for name in _COMBINE},
        **{name: partial(_shuffle, name=name) for name in _SOURCES},
        **{
            f"prefix_{prefix}_{name}": partial(_reduction, name=name, prefix=prefix)
            for prefix in ("inclusive", "exclusive")
            for name in ("sum", "product")
        },
        "shuffle_and_fill_up": partial(_shuffle_and_fill, sign=-1),
        "shuffle_and_fill_down": partial(_shuffle_and_fill, sign=1),
        "broadcast_first": _broadcast_first,
        "is_first": _is_first,
        **dict.fromkeys(("ballot", "active_threads_mask"), _ballot),
        **dict.fromkeys(("vote::all", "vote::any"), _tally),
    }
    return {f"{group}_{name}": partial(make, width=width) for name, make in makers.items()}


MODELS: dict[str, Maker] = {
    **_of_group("simd", SIMD_WIDTH),
    **_of_group("quad", QUAD_WIDTH),
    "threadgroup_barrier": _barrier,
    "simdgroup_barrier": lambda call: lambda m, this, arguments: m.exchange(),
    "atomic_thread_fence": lambda call: _fence,
    "get_simdgroup_size": lambda call: lambda m, this, arguments: SIMD_WIDTH,
    "get_thread_index_in_simdgroup": lambda call: (
        lambda m, this, arguments: scalar_of(call.result).of(m.batch.flat % SIMD_WIDTH)
    ),
}
