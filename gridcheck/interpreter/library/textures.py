"""Textures and samplers. A texture's handle is the address of its texels, and a sampler's holds its options."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.buffers import TEXEL_BYTES, Texels
from gridcheck.interpreter.events import Outlier, Window
from gridcheck.interpreter.flow import Guess, Value, guessed, plain
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.lanes import Mask
from gridcheck.interpreter.layout import Packing, layout_of, packed, scalar_of
from gridcheck.interpreter.library.signature import Maker, Model, Signature, items
from gridcheck.interpreter.scalars import Array, Number, Scalar
from gridcheck.interpreter.stop import Stop
from gridcheck.interpreter.windows import garbage
from gridcheck.ir.types import IntType, RecordType, Type

_HANDLE = packed(s.integer(8, False), 1)
_AXES = {"1d": 1, "1d_array": 1, "_buffer": 1, "2d": 2, "2d_array": 2, "3d": 3}
# Each option of a sampler has four bits of its handle. A handle that the host made is a Guess.
_OPTIONS = {"coord": (0,), "filter": (1,), "mag_filter": (1,), "address": (2, 3, 4)}
_OPTIONS |= {"s_address": (2,), "t_address": (3,), "r_address": (4,)}
_TO_ZERO, _TO_EDGE, _REPEAT, _MIRROR = range(4)


def is_texture(type_: Type | None) -> bool:
    return isinstance(type_, RecordType) and type_.name.startswith(("metal::texture", "metal::depth"))


def _shape(call: Signature) -> tuple[int, bool]:
    """The number of coordinates, and whether a slice follows them."""
    assert isinstance(call.owner, RecordType)
    kind = call.owner.name.removeprefix("metal::texture").removeprefix("metal::depth")
    if kind not in _AXES:
        raise Stop(f"{call.owner.name} has no model")
    return _AXES[kind], kind.endswith("_array")


def _word(call: Signature) -> Scalar:
    assert isinstance(call.owner, RecordType)
    element = scalar_of(call.owner.arguments[0])
    return s.FLOAT if element.floating else s.integer(4, element.signed)


def _bound(m: Gpu, this: Value) -> tuple[Window, Texels]:
    address = m.uniform(m.load(this, _HANDLE)[0], "a texture")
    for window in m.windows:
        if window.address == address and window.slot is not None:
            return window, m.batch.dispatch.textures[window.slot]
    raise Stop("the kernel uses a texture that is not bound")


def _position(m: Gpu, call: Signature, arguments: list[Value]) -> list[Value]:
    axes, sliced = _shape(call)
    if any(m.uniform(level, "a texture's level") for level in arguments[1 + sliced :]):
        raise Stop("a texture's further levels have no model")
    position = [*items(arguments[0]), 0, 0][:3]
    position[2] = arguments[1] if sliced else position[2] if axes == 3 else 0
    return [m.flow.apply(s.LONG.of, each) for each in position]


def _visit(m: Gpu, this: Value, position: list[Value], store: bool | None, act: Callable[[Value], Value]) -> Value:
    """Calls `act` with the texels' addresses, for the lanes that are inside. The rest are strays, unless sampling."""
    (window, texture), whole = _bound(m, this), m.mask
    x, y, z = coordinates = [m.spread(each, s.LONG) for each in position]
    inside = np.logical_and.reduce([(c >= 0) & (c < size) for c, size in zip(coordinates, texture.size, strict=True)])
    certain = not whole.guessed and Guess not in map(type, position)
    strays = np.flatnonzero(whole.on & ~inside)
    if strays.size and certain and texture.stated and store is not None:
        lane = int(strays[0])
        m.report(
            Outlier(window.name, "texture", m.line, store, lane, tuple(int(c[lane]) for c in coordinates), texture.size)
        )
    m.mask = Mask(whole.on & inside, whole.guessed)
    result = act(
        m.flow.derived(window.address + ((z * texture.size[1] + y) * texture.size[0] + x) * TEXEL_BYTES, position)
    )
    m.mask = whole
    return result, inside if strays.size else None


def _texel(m: Gpu, this: Value, position: list[Value], word: Scalar, sampling: bool = False) -> list[Value]:
    layout = packed(word, 4)
    texel, inside = _visit(m, this, position, None if sampling else False, lambda address: m.load(address, layout))
    if inside is None:
        return list(texel)
    beyond = word.zero if sampling else Guess(word.of(garbage(word, m.at in m.loud)))
    return [m.select(inside, part, beyond, word) for part in texel]


def _as_result(m: Gpu, texel: list[Value], layout: Packing) -> Value:
    values = [m.flow.apply(scalar.of, part) for part, (_, scalar) in zip(texel, layout.parts, strict=False)]
    return values[0] if layout.single else values


def _read(call: Signature) -> Model:
    word, layout = _word(call), layout_of(call.result)
    return lambda m, this, arguments: _as_result(m, _texel(m, this, _position(m, call, arguments), word), layout)


def _write(call: Signature) -> Model:
    word = _word(call)

    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        texel = [m.flow.apply(word.of, part) for part in items(arguments[0])]
        layout = packed(word, len(texel))
        _visit(m, this, _position(m, call, arguments[1:]), True, lambda address: m.store(address, layout, texel))

    return run


def _addressed(index: Array, size: int, mode: int) -> Number:
    mirrored = np.minimum(index % (2 * size), (-1 - index) % (2 * size))
    return {_TO_EDGE: np.clip(index, 0, size - 1), _REPEAT: index % size, _MIRROR: mirrored}.get(mode, index)


def _sample(call: Signature) -> Model:
    word, layout, (axes, sliced) = _word(call), layout_of(call.result), _shape(call)
    if len(call.types) > 2 + sliced:
        raise Stop("sampling with an offset or a level has no model")

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        (handle,), size = arguments[0], _bound(m, this)[1].size
        in_pixels, linear, *modes = (m.uniform(plain(handle), "a sampler") >> 4 * index & 15 for index in range(5))
        taps = []
        for axis, given in enumerate(items(arguments[1])[:axes]):
            point = m.spread(given, s.FLOAT) * (1.0 if in_pixels else size[axis]) - (0.5 if linear else 0)
            first = s.conversion(s.FLOAT, s.INT)(np.floor(point)).astype(np.int64)
            weights = [1 - (point - first), point - first] if linear else [1]
            indices = (m.flow.derived(_addressed(first + i, size[axis], modes[axis]), (given,)) for i in (0, 1))
            taps.append(list(zip(indices, weights, strict=False)))
        total: list[Value] = [0] * 4
        for corner in itertools.product(*taps):
            position = [*(index for index, _ in corner), 0, 0][:3]
            if sliced:
                position[2] = m.flow.apply(lambda index: np.clip(s.LONG.of(index), 0, size[2] - 1), arguments[2])
            weight, texel = math.prod(weight for _, weight in corner), _texel(m, this, position, word, sampling=True)
            total = [m.flow.apply(lambda a, b, w: a + b * w, a, b, weight) for a, b in zip(total, texel, strict=True)]
        result = _as_result(m, total, layout)
        return guessed(result) if type(handle) is Guess else result

    return run


def sampler(call: Signature) -> Model:
    names = [type_.enum_name.removeprefix("metal::") if isinstance(type_, IntType) else "" for type_ in call.types]

    def run(m: Gpu, this: Value, arguments: list[Value]) -> None:
        options = [0, 0, _TO_EDGE, _TO_EDGE, _TO_EDGE]
        for name, value in zip(names, arguments, strict=True):
            for index in _OPTIONS.get(name, ()):
                options[index] = m.uniform(value, "a sampler's option")
        m.store(this, _HANDLE, [sum(option << 4 * index for index, option in enumerate(options))])

    return run


def _size(axis: int) -> Maker:
    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        size = _bound(m, this)[1].size[axis]
        return m.flow.apply(lambda level: s.UINT.of(np.maximum(size >> level, 1)), *arguments or [0])

    return lambda call: run


METHODS: dict[str, Maker] = {
    "read": _read,
    "write": _write,
    "sample": _sample,
    **{f"get_{name}": _size(axis) for name, axis in (("width", 0), ("height", 1), ("depth", 2), ("array_size", 2))},
    "fence": lambda call: lambda m, this, arguments: None,
}
