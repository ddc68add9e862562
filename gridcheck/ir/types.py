"""Types, with typedefs resolved and top-level qualifiers dropped. Sizes are in bytes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gridcheck.ir.nodes import Expr


class Type:
    """Base of all types. `size` is None for an incomplete type."""

    size: int | None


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
    size: int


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


@dataclass(frozen=True)
class VectorType(Type):
    """A Metal or simd vector, packed or not."""

    element: Type
    lanes: int
    size: int


@dataclass(frozen=True, eq=False)
class Field:
    """A data member. `default` lowers its in-class initializer, if it has one."""

    name: str
    type: Type
    offset: int | None
    default: Callable[[], Expr] | None = None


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

    @cached_property
    def fields(self) -> tuple[Field, ...]:
        return self.load_fields()

    def finish(self) -> None:
        """Lowers what was put off, and lets go of what it is lowered from."""
        for member in self.fields:
            if member.default:
                member.default()
        self.load_fields = tuple


BOOL = IntType(1, False)
INT = IntType(32, True)
UINT = IntType(32, False)
LONG = IntType(64, True)
SIZE = IntType(64, False)
VOID = OtherType("void")
