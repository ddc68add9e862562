"""Math, integer, relational, geometric and packing functions. Floats are computed in double and rounded once."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.flow import Value, plain
from gridcheck.interpreter.gpu import Gpu
from gridcheck.interpreter.layout import layout_of, scalar_of
from gridcheck.interpreter.library.signature import Maker, Model, Signature, items
from gridcheck.interpreter.private import Private
from gridcheck.interpreter.scalars import Number, Scalar
from gridcheck.ir.types import VectorType

Formula = Callable[..., Number]


def _smoothstep(low: Number, high: Number, x: Number) -> Number:
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def _median(a: Number, b: Number, c: Number) -> Number:
    return np.fmax(np.fmin(a, b), np.fmin(np.fmax(a, b), c))


_NUMPY_NAMES = "ceil cos cosh exp exp2 fabs floor log log2 log10 rint sin sinh sqrt tan tanh trunc copysign fmod"
_REAL: dict[str, Formula] = {
    **{name: getattr(np, name) for name in _NUMPY_NAMES.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("cos", "cosh", "sin", "sinh", "tan", "tanh", "tan2")},
    "cospi": lambda x: np.cos(np.pi * x),
    "sinpi": lambda x: np.sin(np.pi * x),
    "tanpi": lambda x: np.tan(np.pi * x),
    "exp10": lambda x: np.power(10.0, x),
    "fract": lambda x: x - np.floor(x),
    "round": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "saturate": lambda x: np.fmin(np.fmax(x, 0), 1),
    "sign": lambda x: np.nan_to_num(np.sign(x)),
    "divide": lambda x, y: np.divide(x, y),
    "fdim": lambda x, y: np.fmax(x - y, 0),
    "pow": lambda x, y: np.power(x, y),
    "powr": lambda x, y: np.power(x, y),
    "step": lambda edge, x: x >= edge,
    "fma": lambda a, b, c: a * b + c,
    "mix": lambda x, y, a: x + (y - x) * a,
    "smoothstep": _smoothstep,
    "ldexp": lambda x, exponent: x * np.exp2(exponent),
    "ilogb": lambda x: np.frexp(x)[1] - 1,
    **{name: getattr(np, name) for name in ("isfinite", "isinf", "isnan", "signbit")},
    "isordered": lambda x, y: ~(np.isnan(x) | np.isnan(y)),
    "isunordered": lambda x, y: np.isnan(x) | np.isnan(y),
}
_ARITIES = {"atan2": 2, "copysign": 2, "fmod": 2, "smoothstep": 3}

# These round nothing, and so work in the type of the result.
_EXACT: dict[str, tuple[int, Formula]] = {
    **dict.fromkeys(("min", "fmin"), (2, np.fmin)),
    **dict.fromkeys(("max", "fmax"), (2, np.fmax)),
    **dict.fromkeys(("min3", "fmin3"), (3, lambda a, b, c: np.fmin(np.fmin(a, b), c))),
    **dict.fromkeys(("max3", "fmax3"), (3, lambda a, b, c: np.fmax(np.fmax(a, b), c))),
    **dict.fromkeys(("median3", "fmedian3"), (3, _median)),
    "clamp": (3, lambda x, low, high: np.fmin(np.fmax(x, low), high)),
    "abs": (1, np.abs),
    "nextafter": (2, np.nextafter),
}


def _saturated(value: int, scalar: Scalar) -> int:
    limits = np.iinfo(scalar.make)
    return max(int(limits.min), min(int(limits.max), value))


def _unsigned(value: int, scalar: Scalar) -> int:
    return value % (1 << 8 * scalar.size)


def _rotated(scalar: Scalar, value: int, count: int) -> int:
    bits, width = _unsigned(value, scalar), 8 * scalar.size
    return bits << count % width | bits >> width - count % width


def _extracted(scalar: Scalar, value: int, offset: int, count: int) -> int:
    field = value >> offset & (1 << count) - 1
    return field - (field >> count - 1 << count) if scalar.signed and count else field


# On Python's integers, which do not overflow. The first argument is the type of the first operand.
_WHOLE: dict[str, Callable[..., int]] = {
    "addsat": lambda k, a, b: _saturated(a + b, k),
    "subsat": lambda k, a, b: _saturated(a - b, k),
    "madsat": lambda k, a, b, c: _saturated(a * b + c, k),
    "hadd": lambda k, a, b: a + b >> 1,
    "rhadd": lambda k, a, b: a + b + 1 >> 1,
    "mulhi": lambda k, a, b: a * b >> 8 * k.size,
    "madhi": lambda k, a, b, c: (a * b >> 8 * k.size) + c,
    "mul24": lambda k, a, b: a * b,
    "mad24": lambda k, a, b, c: a * b + c,
    "absdiff": lambda k, a, b: abs(a - b),
    "rotate": _rotated,
    "reverse_bits": lambda k, a: int(f"{_unsigned(a, k):0{8 * k.size}b}"[::-1], 2),
    "extract_bits": _extracted,
    "insert_bits": lambda k, base, new, at, n: base & ~((1 << n) - 1 << at) | (new & (1 << n) - 1) << at,
    "popcount": lambda k, a: _unsigned(a, k).bit_count(),
    "clz": lambda k, a: 8 * k.size - _unsigned(a, k).bit_length(),
    "ctz": lambda k, a: (a & -a).bit_length() - 1 if a else 8 * k.size,
}


def lanewise(call: Signature, formula: Formula, count: int | None = None) -> Model:
    """Applies a formula to each component of the first `count` arguments. A scalar stands for all components."""
    width = call.result.lanes if isinstance(call.result, VectorType) else 0

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        if not width:
            return m.flow.apply(formula, *arguments[:count])
        columns = [each if type(each) is list else [each] * width for each in arguments[:count]]
        return [m.flow.apply(formula, *row) for row in zip(*columns, strict=True)]

    return run


def _real(call: Signature) -> Model:
    formula, result = _REAL[call.name], scalar_of(call.result)
    count = _ARITIES.get(call.name, formula.__code__.co_argcount if hasattr(formula, "__code__") else 1)
    return lanewise(call, lambda *numbers: result.of(formula(*map(s.DOUBLE.of, numbers))), count)


def _exact(call: Signature) -> Model | None:
    if not call.types:
        return None  # a type's own `max()` or `min()`
    (count, formula), result = _EXACT[call.name], scalar_of(call.result)
    conversions = [s.conversion(scalar_of(type_), result) for type_ in call.types[:count]]

    def compute(*numbers: Number) -> Number:
        operands = [convert(number) for convert, number in zip(conversions, numbers, strict=True)]
        return result.of(formula(*(result.make(each) if type(each) is int else each for each in operands)))

    return lanewise(call, compute, count)


def _whole(call: Signature) -> Model:
    formula, first, result = _WHOLE[call.name], scalar_of(call.types[0]), scalar_of(call.result)
    each = np.frompyfunc(lambda *numbers: result.wrap(formula(first, *map(int, numbers))), len(call.types), 1)
    return lanewise(call, lambda *numbers: result.of(each(*numbers)))


def _select(call: Signature) -> Model:
    result = scalar_of(call.result)
    first, second = (s.conversion(scalar_of(type_), result) for type_ in call.types[:2])
    return lanewise(call, lambda a, b, c: s.choose(s.BOOL.of(c != 0), second(b), first(a), result))


def _is_normal(call: Signature) -> Model:
    smallest = np.finfo(scalar_of(call.types[0]).make).tiny
    return lanewise(call, lambda x: s.BOOL.of(np.isfinite(x) & (np.abs(x) >= smallest)))


def _vote(call: Signature) -> Model:
    combine = np.logical_and if call.name == "all" else np.logical_or
    return lambda m, this, arguments: m.flow.apply(
        lambda *lanes: s.BOOL.of(reduce(combine, [lane != 0 for lane in lanes])), *items(arguments[0])
    )


_PAIRS: dict[str, tuple[Formula, Formula]] = {
    "frexp": (lambda x: np.frexp(x)[0], lambda x: np.frexp(x)[1]),
    "modf": (lambda x: np.modf(x)[0], np.trunc),
    "sincos": (np.sin, np.cos),
}


def _pair(call: Signature) -> Model:
    """One result is returned, and the other stored through the second argument."""
    other = getattr(call.types[1], "target", call.types[1])
    returned, stored = (
        lanewise(call, partial(lambda f, k, x: k.of(f(s.DOUBLE.of(x))), formula, scalar_of(type_)), 1)
        for formula, type_ in zip(_PAIRS[call.name], (call.result, other), strict=True)
    )

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        m.store(arguments[1], layout_of(other), stored(m, this, arguments))
        return returned(m, this, arguments)

    return run


def _dot(a: list[Number], b: list[Number]) -> Number:
    return sum(x * y for x, y in zip(a, b, strict=True))


def _difference(a: list[Number], b: list[Number]) -> list[Number]:
    return [x - y for x, y in zip(a, b, strict=True)]


def _refracted(i: list[Number], n: list[Number], eta: list[Number]) -> list[Number]:
    k = 1 - eta[0] ** 2 * (1 - _dot(n, i) ** 2)
    return [np.where(k < 0, 0, eta[0] * a - (eta[0] * _dot(n, i) + np.sqrt(k)) * b) for a, b in zip(i, n, strict=True)]


_GEOMETRIC: dict[str, Formula] = {
    "dot": _dot,
    "length_squared": lambda a: _dot(a, a),
    "length": lambda a: np.sqrt(_dot(a, a)),
    "distance_squared": lambda a, b: _dot(_difference(a, b), _difference(a, b)),
    "distance": lambda a, b: np.sqrt(_dot(_difference(a, b), _difference(a, b))),
    "normalize": lambda a: [x / np.sqrt(_dot(a, a)) for x in a],
    "cross": lambda a, b: [a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)],
    "reflect": lambda i, n: [a - 2 * _dot(n, i) * b for a, b in zip(i, n, strict=True)],
    "refract": _refracted,
    "faceforward": lambda n, i, reference: [np.where(_dot(reference, i) < 0, x, -x) for x in n],
}


def on_whole_values(call: Signature, formula: Formula, m: Gpu, operands: list[Value]) -> Value:
    """A formula that takes each operand as a list of doubles. Every part of its result depends on all of them."""
    flat = [item for operand in operands for item in items(operand)]
    numbers = [[s.DOUBLE.of(plain(item)) for item in items(operand)] for operand in operands]
    layout = layout_of(call.result)
    parts = zip(items(formula(*numbers)), layout.parts, strict=True)
    values = [m.flow.derived(scalar.of(number), flat) for number, (_, scalar) in parts]
    return values[0] if layout.single else values


def _geometric(call: Signature) -> Model:
    formula = _GEOMETRIC[call.name]
    return lambda m, this, arguments: on_whole_values(call, formula, m, arguments)


_FORMATS = {"4x8": (8, 8, 8, 8), "2x16": (16, 16), "10a2": (10, 10, 10, 2), "565": (5, 6, 5)}


def _packing(call: Signature, widths: tuple[int, ...], signed: bool) -> Model:
    fields = [(sum(widths[:index]), width, (1 << width - signed) - 1) for index, width in enumerate(widths)]

    def pack(lanes: list[Number]) -> Number:
        levels = [np.rint(np.clip(x, -signed, 1) * most) for x, (_, _, most) in zip(lanes, fields, strict=True)]
        return sum(level % (1 << width) * (1 << at) for level, (at, width, _) in zip(levels, fields, strict=True))

    def unpack(word: list[Number]) -> list[Number]:
        levels = [(word[0] // (1 << at) % (1 << width), width, most) for at, width, most in fields]
        return [np.fmax((level - (level > most) * (1 << width)) / most, -1) for level, width, most in levels]

    return lambda m, this, arguments: on_whole_values(call, pack if call.name[0] == "p" else unpack, m, arguments)


def _as_type(call: Signature) -> Model:
    source, target = layout_of(call.types[0]), layout_of(call.result)

    def run(m: Gpu, this: Value, arguments: list[Value]) -> Value:
        bits = Private("the operand of as_type", max(source.extent, target.extent), 1, 0, m.mask)
        m.put(bits, 0, source, arguments[0])
        return m.get(bits, 0, target)

    return run


def _number(value: float) -> Maker:
    return lambda call: lambda m, this, arguments: scalar_of(call.result).of(value)


MODELS: dict[str, Maker] = {
    **dict.fromkeys(_REAL, _real),
    **dict.fromkeys(_EXACT, _exact),
    **dict.fromkeys(_WHOLE, _whole),
    **dict.fromkeys(_PAIRS, _pair),
    **dict.fromkeys(_GEOMETRIC, _geometric),
    **dict.fromkeys(("all", "any"), _vote),
    **dict.fromkeys(("inf", "inff", "inff16", "huge_val", "huge_valf", "huge_valf16"), _number(math.inf)),
    **dict.fromkeys(("nan", "nanf", "nanf16", "nans", "nansf", "nansf16"), _number(math.nan)),
    **{
        name: partial(_packing, widths=widths, signed=sign == "s")
        for form, widths in _FORMATS.items()
        for sign in "su"
        for real in ("float", "half")
        for name in (f"pack_{real}_to_{sign}norm{form}", f"unpack_{sign}norm{form}_to_{real}")
    },
    "select": _select,
    "isnormal": _is_normal,
    "as_type": _as_type,
    "expect": lambda call: lambda m, this, arguments: arguments[0],
    "assume": lambda call: lambda m, this, arguments: None,
}
