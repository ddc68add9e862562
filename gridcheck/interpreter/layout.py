"""Where the scalars of a type lie. A vector, an array or a record is held as the flat list of its scalars."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from gridcheck.interpreter import scalars as s
from gridcheck.interpreter.scalars import Scalar
from gridcheck.interpreter.stop import Stop, TooLarge
from gridcheck.ir.types import (
    ArrayType,
    Field,
    FloatType,
    IntType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
    VectorType,
)

_MOST_SCALARS = 1 << 16
_OBJECTS = ("metal::tensor", "metal::extents", "metal::cooperative_tensor")
MATRIX_SHARE = 2  # the elements of a SIMD-group matrix that one thread holds


@dataclass(frozen=True, eq=False)
class Packing:
    """`extent` ends with the last scalar, or with the fourth lane that a `float3` occupies.

    A value of a `single` type is that scalar itself, and not a list.
    """

    parts: tuple[tuple[int, Scalar], ...]
    extent: int
    single: bool = False


def is_closure(type_: Type | None) -> bool:
    return isinstance(type_, RecordType) and type_.name.endswith("(lambda)")


def scalar_of(type_: Type) -> Scalar:
    """The type itself, or a vector's element."""
    if isinstance(type_, IntType):
        return s.BOOL if type_.bits == 1 else s.integer(type_.size, type_.signed)
    if isinstance(type_, FloatType):
        return s.BFLOAT if type_.bfloat else {2: s.HALF, 4: s.FLOAT}.get(type_.size, s.DOUBLE)
    if isinstance(type_, PointerType | ReferenceType):
        return s.ADDRESS
    if isinstance(type_, VectorType):
        return scalar_of(type_.element)
    raise Stop(f"a value of type {getattr(type_, 'spelling', 'array')} is used as a number")


def field_named(record: Type, name: str) -> Field:
    for member in reversed(record.fields) if isinstance(record, RecordType) else ():
        if member.name == name:
            return member
    raise Stop(f"the field `{name}` is not known")


def offset_of(member: Field) -> int:
    if member.offset is None:
        raise Stop(f"the position of the field `{member.name}` is not known")
    return member.offset


def packed(scalar: Scalar, count: int) -> Packing:
    return Packing(tuple((index * scalar.size, scalar) for index in range(count)), count * scalar.size)


@lru_cache(maxsize=1 << 12)
def layout_of(type_: Type) -> Packing:
    if isinstance(type_, VectorType):
        lanes = packed(scalar_of(type_), type_.lanes)
        return Packing(lanes.parts, type_.size or lanes.extent)
    if isinstance(type_, ArrayType):
        inner, step = layout_of(type_.element), type_.element.size or 0
        if len(inner.parts) * (type_.length or 0) > _MOST_SCALARS:
            raise TooLarge(f"an array of more than {_MOST_SCALARS:,} values is copied")
        return _joined([(index * step, inner) for index in range(type_.length or 0)])
    if not isinstance(type_, RecordType):
        scalar = scalar_of(type_)
        return Packing(((0, scalar),), scalar.size, single=True)
    if is_closure(type_) or type_.name in _OBJECTS:
        return Packing(((0, s.OBJECT),), 1, single=True)
    if type_.name == "metal::simdgroup_matrix":
        return packed(scalar_of(type_.arguments[0]), MATRIX_SHARE)
    if type_.union:
        size = type_.size or 0
        word = next(width for width in (4, 2, 1) if size % width == 0)
        return packed(s.integer(word, False), size // word)
    return _joined([(offset_of(member), layout_of(member.type)) for member in type_.fields])


def _joined(members: list[tuple[int, Packing]]) -> Packing:
    parts = tuple((start + offset, scalar) for start, inner in members for offset, scalar in inner.parts)
    return Packing(parts, max((offset + scalar.size for offset, scalar in parts), default=0))
