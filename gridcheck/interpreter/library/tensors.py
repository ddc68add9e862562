"""Metal 4's tensors over a pointer, and their matrix product.

How a cooperative tensor is shared among threads is the device's choice. Here the threads of an operation take its
elements in turn, and a kernel whose result depends on that order runs only on invented data.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import UnionType

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.events import Outlier
from gridcheck.interpreter.flow import Guess, Value, plain
from gridcheck.interpreter.gpu import Gpu, moved
from gridcheck.interpreter.lanes import Mask
from gridcheck.interpreter.layout import Packing, layout_of, packed
from gridcheck.interpreter.library.groups import from_whole_group
from gridcheck.interpreter.library.signature import Maker, Model, Signature, items
from gridcheck.interpreter.scalars import Array
from gridcheck.interpreter.stop import Stop
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import PointerType, RecordType, template_numbers

_OBJECT = Packing(((0, s.OBJECT),), 1, single=True)
_DYNAMIC = 0xFFFF
_add, _times = s.operation("+", s.LONG), s.operation("*", s.LONG)


@dataclass(frozen=True, eq=False)
class Extents:
    sizes: list[Value]


@dataclass(frozen=True, eq=False)
class View:
    """The innermost axis comes first. Strides are in elements.

    A slice may be given `static` extents. Nothing is then cut to its `extents`, which are what the tensor has left.
    """

    address: Value
    element: Packing
    extents: list[Value]
    strides: list[Value]
    static: tuple[int | None, ...] = (None, None)


class Held:
    """`threads` hold it together, each an element of every round. It is `dealt` once the order of those matters."""

    def __init__(self, m: Gpu, columns: int, rows: int, threads: int, element: Packing) -> None:
        self.columns, self.rows, self.threads, self.element = columns, rows, threads, element
        self.scalar, self.dealt = element.parts[0][1], False
        self.share = packed(self.scalar, math.ceil(columns * rows / threads))
        self.address = m.temporary([self.scalar.zero] * len(self.share.parts), self.share)


def _object(m: Gpu, address: Value, kind: type | UnionType) -> Value:
    found = plain(m.load(address, _OBJECT))
    if not isinstance(found, kind):
        raise Stop("a tensor that the host binds has no model")
    return found


def _longs(m: Gpu, values: list[Value]) -> list[Value]:
    return [m.flow.apply(s.LONG.of, value) for value in values]


def _extents(call: Signature) -> Model:
    fixed = template_numbers(call.owner)
    return lambda m, this, arguments: m.store(this, _OBJECT, Extents(_longs(m, arguments or list(fixed))))


def _view(call: Signature) -> Model:
    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        pointer, extents = call.types[0] if call.types else None, plain(arguments[1]) if arguments[1:] else None
        if not isinstance(pointer, PointerType) or not isinstance(extents, Extents):
            raise Stop("a tensor that is not made from a pointer and extents has no model")
        strides: list[Value] = [1]
        for size in extents.sizes[:-1]:
            strides.append(m.flow.apply(_times, strides[-1], size))
        strides = _longs(m, items(arguments[2])) if arguments[2:] else strides
        m.store(this, _OBJECT, View(arguments[0], layout_of(pointer.target), extents.sizes, strides))

    return run


def _address(m: Gpu, view: View, position: list[Value]) -> Value:
    address = view.address
    for index, stride in zip(position, view.strides, strict=True):
        address = moved(m, address, m.flow.apply(_times, index, stride), view.element.extent)
    return address


def _slice(call: Signature) -> Model:
    fixed = tuple(size if 0 <= size < 1 << 32 else None for size in template_numbers(call.result))

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        view, origin = _object(m, this, View), _longs(m, arguments)
        extents = [m.flow.apply(lambda a, b: _add(a, -b), *pair) for pair in zip(view.extents, origin, strict=True)]
        static = fixed if len(fixed) == len(extents) else (None,) * len(extents)
        return View(_address(m, view, origin), view.element, extents, view.strides, static)

    return run


def _shares(m: Gpu, view: View, columns: int, rows: int, threads: int) -> Iterator[Value]:
    """The addresses of a tile, a round at a time, with the mask set to the lanes whose element is inside the view."""
    if len(view.extents) != 2 or m.batch.width % threads:
        raise Stop("a tensor operation of this rank, or on part of its threads, has no model")
    whole, guess = m.mask, m.mask.guessed or Guess in map(type, view.extents)
    width, height = (
        tile if size else plain(left)
        for tile, size, left in zip((columns, rows), view.static, view.extents, strict=True)
    )
    m.steps += m.step_cost * math.ceil(columns * rows / threads)
    m.check_steps()
    for first in range(0, columns * rows, threads):
        y, x = np.divmod(first + m.batch.flat % threads, columns)
        m.mask = Mask(whole.on & (x < width) & (y < np.minimum(height, rows)), guess)
        yield _address(m, view, [x, y])
    m.mask = whole


def _loaded(m: Gpu, view: View, columns: int, rows: int, threads: int) -> list[Value]:
    scalar, shares = view.element.parts[0][1], _shares(m, view, columns, rows, threads)
    return [m.select(m.mask.on, m.load(at, view.element), scalar.zero, scalar) for at in shares]


def _stored(m: Gpu, view: View, tile: Held) -> None:
    convert, values = s.conversion(tile.scalar, view.element.parts[0][1]), m.load(tile.address, tile.share)
    for index, address in enumerate(_shares(m, view, tile.columns, tile.rows, tile.threads)):
        m.store(address, view.element, m.flow.apply(convert, values[index]))


def _dense(m: Gpu, values: list[Value], columns: int, rows: int, threads: int) -> Array:
    rounds = np.stack([m.spread(value, s.FLOAT).reshape(-1, threads) for value in values], axis=1)
    return rounds.reshape(len(rounds), -1)[:, : columns * rows].reshape(-1, rows, columns).astype(np.float32)


class _Operation:
    def __init__(self, call: Signature) -> None:
        self.bits, *groups = template_numbers(call.owner)
        self.m, self.n, self.k = (self.bits >> shift & _DYNAMIC for shift in (0, 16, 32))
        self.threads = groups[0] * SIMD_WIDTH if groups else 1
        if _DYNAMIC in (self.m, self.n):
            raise Stop("a tensor operation of dynamic size has no model")

    def run(self, m: Gpu, this: Value, arguments: list[Value]) -> None:
        m.exchange()
        left, right, target = (_object(m, argument, View | Held) for argument in arguments[:3])
        tile = target if isinstance(target, Held) else Held(m, self.n, self.m, self.threads, target.element)
        old = m.load(tile.address, tile.share) if tile is target else []
        if not self.bits >> 50 & 1:
            old = [s.FLOAT.zero] * len(tile.share.parts)
        old = old or _loaded(m, target, self.n, self.m, self.threads)
        if isinstance(left, View) and isinstance(right, View):
            operands, rounds = self._product(m, left, right)
        else:
            operands = _invented(m, left, right)
            rounds = [s.FLOAT.zero] * len(old)
        source = m.flow.derived(0, operands, from_whole_group(m.mask.on, self.threads))
        sums = [m.flow.derived(tile.scalar.of(new + plain(a)), (source, a)) for new, a in zip(rounds, old, strict=True)]
        m.store(tile.address, tile.share, sums)
        tile.dealt = True
        if tile is not target:
            _stored(m, target, tile)

    def _product(self, m: Gpu, left: View, right: View) -> tuple[list[Value], list[Array]]:
        flipped = [bool(self.bits >> 48 & 1), bool(self.bits >> 49 & 1)]
        depth = left.static[flipped[0]] or left.extents[flipped[0]]
        k = m.uniform(depth, "a tensor's extent") if self.k == _DYNAMIC else self.k
        operands, factors = [], []
        for view, inner, other, flip in ((left, 0, self.m, flipped[0]), (right, 1, self.n, flipped[1])):
            axis = inner ^ flip
            _check_depth(m, view.extents[axis], k)
            columns, rows = (other, k) if axis else (k, other)
            if self.k != _DYNAMIC:
                view = replace(view, static=(view.static[0], k) if axis else (k, view.static[1]))
            values = _loaded(m, view, columns, rows, self.threads) or [s.FLOAT.zero]
            dense = _dense(m, values, columns, rows, self.threads)
            operands += values
            factors.append(dense.swapaxes(1, 2) if flip else dense)
        product = (factors[0] @ factors[1]).reshape(-1, self.m * self.n)
        padded = np.pad(product, ((0, 0), (0, -product.shape[1] % self.threads)))
        return operands, [each.ravel() for each in padded.reshape(len(product), -1, self.threads).swapaxes(0, 1)]


def _check_depth(m: Gpu, extent: Value, k: int) -> None:
    """The rows and columns of a product are cut to its tensors, but a depth that its descriptor fixes is not."""
    short = np.flatnonzero(m.mask.on & (m.spread(extent, s.LONG) < k))
    if short.size and not m.mask.guessed and type(extent) is not Guess:
        lane = int(short[0])
        m.report(Outlier("a tensor", "tensor", m.line, False, lane, (k,), (int(m.spread(extent, s.LONG)[lane]),)))


def _invented(m: Gpu, *operands: View | Held) -> list[Value]:
    """Only the device knows which element is where, so only invented values can be followed."""
    values = [value for each in operands if isinstance(each, Held) for value in m.load(each.address, each.share)]
    if View in map(type, operands) or Guess not in map(type, values):
        raise Stop("the order of a cooperative tensor's elements has no model")
    return values


def _cooperative(call: Signature) -> Model:
    assert isinstance(call.result, RecordType)
    op, element = _Operation(call), layout_of(call.result.arguments[0])
    shape = (op.k, op.m) if "left" in call.name else (op.n, op.k) if "right" in call.name else (op.n, op.m)
    if _DYNAMIC in shape or call.types:
        raise Stop(f"this use of {call.name} has no model")
    return lambda m, this, arguments: Held(m, *shape, op.threads, element)


def _element(m: Gpu, this: Value, arguments: list[Value]) -> Value:
    tile = _object(m, this, Held)
    if tile.dealt:
        _invented(m, tile)
    return moved(m, tile.address, arguments[0], tile.element.extent)


def _position(m: Gpu, this: Value, arguments: list[Value]) -> Value:
    tile = _object(m, this, Held)
    return m.flow.apply(lambda index: s.INT.of(index * tile.threads + m.batch.flat % tile.threads), arguments[0])


def _is_valid(m: Gpu, this: Value, arguments: list[Value]) -> Value:
    tile = _object(m, this, Held)
    return m.flow.apply(lambda at: s.BOOL.of(at < tile.columns * tile.rows), _position(m, this, arguments))


def _coordinates(m: Gpu, this: Value, arguments: list[Value]) -> Value:
    """A kernel that asks where its elements are does not depend on their order."""
    tile, at = _object(m, this, Held), _position(m, this, arguments)
    tile.dealt = False
    return [m.flow.apply(lambda i: i % tile.columns, at), m.flow.apply(lambda i: i // tile.columns, at)]


def _store(m: Gpu, this: Value, arguments: list[Value]) -> None:
    _stored(m, _object(m, arguments[0], View), _object(m, this, Held))


MODELS: dict[str, Maker] = {
    "extents::extents": _extents,
    "tensor::tensor": _view,
    **dict.fromkeys(("tensor::slice", "tensor::static_slice"), _slice),
    **{
        f"matmul2d::get_{part}_cooperative_tensor": _cooperative
        for part in ("destination", "left_input", "right_input")
    },
    "matmul2d::run": lambda call: _Operation(call).run,
    "cooperative_tensor::store": lambda call: _store,
    "cooperative_tensor::is_valid_element": lambda call: _is_valid,
    "cooperative_tensor::get_multidimensional_index": lambda call: _coordinates,
    "cooperative_tensor::operator[]": lambda call: _element,
    "cooperative_tensor::get_capacity": lambda call: lambda m, this, arguments: len(_object(m, this, Held).share.parts),
}
