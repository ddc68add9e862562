"""Types, with typedefs resolved and top-level qualifiers dropped. Sizes are in bytes."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property


class Type:
    """Base of all types. `size` and `alignment` are None for an incomplete type."""

    size: int | None

    @property
    def alignment(self) -> int | None:
        return self.size


@dataclass(eq=False, slots=True)
class Expr:
    """Base of all expressions. It is here because a field has one as its default."""

    type: Type


@dataclass(frozen=True)
class IntType(Type):
    """An integer, character, enum or bool. Only bool (and Objective-C's BOOL) has `bits == 1`."""

    bits: int
    signed: bool
    enum_name: str = ""
    enumerators: tuple[tuple[str, int], ...] = field(default=(), compare=False)

    @property
    def size(self) -> int:  # type: ignore[override]
        return max(1, self.bits // 8)

    @cached_property
    def lowest(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @cached_property
    def highest(self) -> int:
        return (1 << (self.bits - self.signed)) - 1


@dataclass(frozen=True)
class FloatType(Type):
    """IEEE's format of that size, or with `bfloat` the upper half of a float."""

    size: int
    bfloat: bool = False


@dataclass(frozen=True)
class OtherType(Type):
    """void, a function type, or anything else that holds no value of interest."""

    spelling: str
    size: int | None = None


@dataclass(frozen=True)
class PointerType(Type):
    """Also a block pointer, and an Objective-C object pointer, whose target is a record such as `id<MTLBuffer>`."""

    target: Type
    const: bool = False
    size: int = 8


@dataclass(frozen=True)
class ReferenceType(Type):
    """Only variables, fields and results have this type. An expression has the type referred to."""

    target: Type
    const: bool = False
    size: int = 8


@dataclass(frozen=True)
class ArrayType(Type):
    element: Type
    length: int | None
    size: int | None

    @property
    def alignment(self) -> int | None:
        return self.element.alignment


@dataclass(frozen=True)
class VectorType(Type):
    """A Metal or simd vector, packed or not."""

    element: Type
    lanes: int
    size: int
    packed: bool = field(default=False, compare=False)  # only the alignment tells a `packed_float4` from a `float4`

    @property
    def alignment(self) -> int | None:
        return self.element.size if self.packed else self.size


@dataclass(frozen=True, eq=False)
class Field:
    """A data member. `default` lowers its in-class initializer, if it has one.

    `offset` is None where the bytes cannot be addressed: in a later base, an Objective-C class or a bit-field. The
    last has its first bit and its width in `bits`, and each store to it is lowered with the value cut to fit.
    `attributes` are as a variable's. A member that hides an inherited one is named `Class::member`.
    """

    name: str
    type: Type
    offset: int | None
    default: Callable[[], Expr] | None = None
    bits: tuple[int | None, int] | None = None
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False)
class RecordType(Type):
    """A struct, class, union or Objective-C class.

    `name` is qualified and has no template arguments (`std::vector`); `spelling` has them. `arguments` holds the
    template arguments that are types. `library` is true for what our stub headers declare. `fields` lists inherited
    members first, and the members of anonymous structs and unions as the record's own.
    """

    name: str
    spelling: str
    size: int | None
    library: bool = False
    union: bool = False
    arguments: tuple[Type, ...] = ()
    load_fields: Callable[[], tuple[Field, ...]] = field(default=tuple, repr=False)
    aligned_to: int | None = None

    def __post_init__(self) -> None:
        self.load_bases: Callable[[], tuple[RecordType, ...]] = tuple

    @property
    def alignment(self) -> int | None:
        return self.aligned_to

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return self.load_fields()

    @cached_property
    def bases(self) -> tuple[RecordType, ...]:
        """The direct ones, or an Objective-C class's superclass."""
        return self.load_bases()

    def finish(self) -> None:
        """Lowers what was put off, and lets go of what it is lowered from."""
        for member in self.fields:
            if member.default:
                member.default()
        _ = self.bases
        self.load_fields = self.load_bases = tuple


BOOL = IntType(1, False)
INT = IntType(32, True)
UINT = IntType(32, False)
LONG = IntType(64, True)
SIZE = IntType(64, False)
HALF = FloatType(2)
BFLOAT = FloatType(2, bfloat=True)
FLOAT = FloatType(4)
DOUBLE = FloatType(8)
VOID = OtherType("void")


def template_numbers(type_: Type | None) -> list[int]:
    """The integer arguments of a class of Metal's library, such as the sides of a matrix."""
    spelling = type_.spelling if isinstance(type_, RecordType) else ""
    return [int(number) for number in re.findall(r"(?<=[<, ])(-?\d+)[UL]*(?=[,>])", spelling)]
