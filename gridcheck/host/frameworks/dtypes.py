"""The element types of arrays."""

from __future__ import annotations

from typing import NamedTuple

from gridcheck.host.frameworks.reading import Python, Unfollowed, one, outside
from gridcheck.host.frameworks.values import ElementType, Foreign
from gridcheck.ir.types import BFLOAT, BOOL, DOUBLE, FLOAT, HALF, FloatType, IntType, OtherType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Value


class ArrayDtype(NamedTuple):
    """`metal` is the name that MLX writes into a kernel's signature."""

    name: str
    metal: str
    type: Type

    @property
    def size(self) -> int:
        return self.type.size or 1

    @property
    def is_float(self) -> bool:
        return isinstance(self.type, FloatType)


DTYPES = (
    ArrayDtype("float32", "float", FLOAT),
    ArrayDtype("float16", "float16_t", HALF),
    ArrayDtype("bfloat16", "bfloat16_t", BFLOAT),
    *(
        ArrayDtype(f"{sign}int{bits}", f"{sign}int{bits}_t", IntType(bits, not sign))
        for bits in (32, 8, 16, 64)
        for sign in ("", "u")
    ),
    ArrayDtype("bool", "bool", BOOL),
    ArrayDtype("float64", "double", DOUBLE),
    ArrayDtype("complex64", "complex64_t", OtherType("complex64_t", 8)),
)
CODES = {dtype.name: code for code, dtype in enumerate(DTYPES)}
_ENUM = IntType(32, True, "dtype", tuple(CODES.items()))
SHORT_NAMES = {"float": "float32", "half": "float16", "int": "int32", "long": "int64", "short": "int16"}
_OTHER_NAMES = SHORT_NAMES | {"bool_": "bool", "double": "float64", "cfloat": "complex64"}
_METAL_NAMES = {dtype.metal: dtype.name for dtype in DTYPES} | SHORT_NAMES
_METAL_NAMES |= {"bfloat": "bfloat16", "uint": "uint32", "uchar": "uint8", "char": "int8", "ushort": "uint16"}
_METAL_NAMES |= {"ulong": "uint64", "size_t": "uint64", "unsigned": "uint32", "atomic_uint": "uint32"}
_METAL_NAMES |= {"atomic_int": "int32", "atomic_float": "float32"}


def code_of(name: str) -> Term:
    return t.const(CODES[name])


def named_dtype(dotted: str) -> ElementType | None:
    package, _, name = dotted.rpartition(".")
    name = _OTHER_NAMES.get(name, name)
    return ElementType(code_of(name)) if package in ("mlx.core", "torch", "numpy") and name in CODES else None


def metal_dtype(word: str) -> int | None:
    """The code of a scalar type of Metal's."""
    return CODES.get(_METAL_NAMES.get(word, ""))


def dtype_input(host: Python, unknown: Term) -> Term:
    """A handle, read as a dtype."""
    return host.integer(host.typed(unknown, _ENUM))


def dtype_code(host: Python, value: Value) -> Term:
    value = one(host, value)
    if isinstance(value, Foreign) and value.name in ("float", "int", "bool"):
        return code_of({"float": "float32", "int": "int64"}.get(value.name, "bool"))
    if unknown := outside(value):
        return dtype_input(host, unknown)
    if not isinstance(value, ElementType):
        raise Unfollowed("a dtype that is not known")
    return value.code


def item_size(code: Term) -> Term:
    size = t.const(4)
    for other in (8, 2, 1):
        size = t.ite(t.any_of(t.equal(code, i) for i, d in enumerate(DTYPES) if d.size == other), t.const(other), size)
    return size
