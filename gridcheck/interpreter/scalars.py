"""Metal's scalar types and their arithmetic.

A number is an array with one item for each lane, or one value where all lanes agree: a Python `int` for an integer, a
bool or an address, and a numpy scalar for a float. A bfloat is held as a float that has been rounded.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from gridcheck.interpreter.stop import Stop

Number = Any
Array = np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Scalar:
    """`make` is the numpy type that holds a value, and `stored` the one that its bytes have in memory."""

    name: str
    size: int
    make: Any
    stored: Any
    floating: bool = False
    signed: bool = False

    @property
    def zero(self) -> Number:
        return self.make(0) if self.floating else 0

    def wrap(self, value: int) -> int:
        if self is BOOL:
            return int(value != 0)
        half = self.signed << 8 * self.size - 1
        return (value + half & (1 << 8 * self.size) - 1) - half

    def of(self, value: Number) -> Number:
        """The result of a numpy operation, or a Python number, in the form that this type's values have."""
        if type(value) is np.ndarray and value.ndim:
            return _to_bfloat(value) if self is BFLOAT else value.astype(self.make, copy=False)
        if self is BFLOAT:
            return _to_bfloat(np.array([value]))[0]
        return self.make(value) if self.floating else self.wrap(int(value))

    def encode(self, value: Number) -> Number:
        """A value as memory holds it."""
        if self is BFLOAT:
            return (np.asarray(value).view(np.uint32) >> np.uint32(16)).astype(np.uint16)
        return np.asarray(value, self.stored)

    def decode(self, held: Number) -> Number:
        if self is BFLOAT:
            return self.of((np.asarray(held, np.uint32) << np.uint32(16)).view(np.float32))
        return self.of(held)


def _to_bfloat(values: Array) -> Array:
    singles = values.astype(np.float32)
    bits = singles.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(singles), singles, rounded.view(np.float32))


@cache
def integer(size: int, signed: bool) -> Scalar:
    dtype = np.dtype(f"{'i' if signed else 'u'}{size}")
    return Scalar(dtype.name, size, dtype.type, dtype.type, signed=signed)


BOOL = Scalar("bool", 1, np.bool_, np.uint8)
HALF = Scalar("half", 2, np.float16, np.float16, floating=True)
BFLOAT = Scalar("bfloat", 2, np.float32, np.uint16, floating=True)
FLOAT = Scalar("float", 4, np.float32, np.float32, floating=True)
DOUBLE = Scalar("double", 8, np.float64, np.float64, floating=True)
BYTE, INT, UINT, LONG = integer(1, False), integer(4, True), integer(4, False), integer(8, True)
ADDRESS = LONG
OBJECT = Scalar("object", 1, object, object)  # a closure or a tensor, which has no bytes


def unchanged(value: Number) -> Number:
    return value


@cache
def conversion(source: Scalar, target: Scalar) -> Callable[[Number], Number]:
    if source is target:
        return unchanged
    if target is BOOL:
        return lambda value: BOOL.of(value != 0)
    if source.floating and not target.floating:
        limits = np.iinfo(target.make)
        highest = min(float(limits.max), np.nextafter(limits.max + 1.0, 0))
        return lambda value: target.of(np.clip(np.nan_to_num(np.float64(1) * value), limits.min, highest))
    return target.of


def reinterpret(value: Number, source: Scalar, target: Scalar) -> Number:
    """The same bits as a type of the same size."""
    if OBJECT in (source, target):
        raise Stop("the bytes of a closure or a tensor are read")
    return target.decode(np.asarray(source.encode(value)).view(target.stored))


def to_bytes(value: Number, scalar: Scalar) -> list[Number]:
    bits = reinterpret(value, scalar, integer(scalar.size, False))
    return [BYTE.of(bits >> 8 * index & 0xFF) for index in range(scalar.size)]


def from_bytes(parts: list[Number], scalar: Scalar) -> Number:
    word = integer(scalar.size, False)
    bits = word.of(parts[0])
    for index, part in enumerate(parts[1:], 1):
        bits = bits | word.of(part) << 8 * index
    return reinterpret(bits, word, scalar)


def choose(condition: Number, then: Number, otherwise: Number, scalar: Scalar) -> Number:
    if type(condition) is not np.ndarray:
        return then if condition else otherwise
    if then is otherwise or (type(then) is int and type(otherwise) is int and then == otherwise):
        return then
    if scalar is OBJECT:
        return then
    make = scalar.make
    return np.where(
        condition, make(then) if type(then) is int else then, make(otherwise) if type(otherwise) is int else otherwise
    )


def _quotient(a: Number, b: Number) -> Number:
    """Towards zero. A GPU does not trap on a zero divisor."""
    if type(a) is int and type(b) is int:
        return b and (abs(a) // abs(b) if (a < 0) == (b < 0) else -(abs(a) // abs(b)))
    return (a - np.fmod(a, b)) // b if np.any(a < 0) or np.any(b < 0) else a // b


def _remainder(a: Number, b: Number) -> Number:
    return b and a - b * _quotient(a, b) if type(a) is int and type(b) is int else np.fmod(a, b)


_COMMON = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ON_FLOATS = {**_COMMON, "/": operator.truediv, "%": np.fmod}
_ON_INTEGERS = {**_COMMON, "/": _quotient, "%": _remainder, "&": operator.and_, "|": operator.or_, "^": operator.xor}
_SHIFTS = {"<<": operator.lshift, ">>": operator.rshift}
TESTS: dict[str, Callable[[Number, Number], Number]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&&": np.logical_and,
    "||": np.logical_or,
}


@cache
def operation(op: str, scalar: Scalar) -> Callable[[Number, Number], Number]:
    """A binary operator on two values of one type."""
    if op in TESTS:
        test = TESTS[op]
        return lambda a, b: result if type(result := test(a, b)) is np.ndarray else int(result)
    if scalar.floating:
        exact: Callable[[Number, Number], Number] = _ON_FLOATS[op]  # type: ignore[assignment]
        return (lambda a, b: scalar.of(exact(a, b))) if scalar is BFLOAT else exact
    if scalar is BOOL:
        wide = operation(op, INT)
        return lambda a, b: BOOL.of(wide(INT.of(a), INT.of(b)))
    half, ones = scalar.signed << 8 * scalar.size - 1, (1 << 8 * scalar.size) - 1
    plain = _shift(_SHIFTS[op], 8 * scalar.size - 1) if op in _SHIFTS else _ON_INTEGERS[op]
    return lambda a, b: (result + half & ones) - half if type(result := plain(a, b)) is int else result


def _shift(shift: Callable[[Number, Number], Number], most: int) -> Callable[[Number, Number], Number]:
    return lambda value, count: shift(value, count & most)


def unary(op: str, scalar: Scalar) -> Callable[[Number], Number]:
    if op == "!":
        return lambda value: BOOL.of(value == 0)
    return (lambda value: scalar.of(-value)) if op == "-" else (lambda value: scalar.of(~value))
