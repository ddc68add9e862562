"""What one kernel touches, in terms of its own thread ids and arguments. No launch is known yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from gridcheck.ir.nodes import Location
from gridcheck.ir.types import IntType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.terms import Term

Space = Literal["buffer", "scratch", "shared"]
_LAST_INDEX = (1 << 32) - 1


def _triple(name: str, lo: int, hi: int, kind: int) -> tuple[Term, ...]:
    return tuple(t.symbol(f"{name}.{axis}", lo, hi, kind) for axis in "xyz")


GROUP = _triple("threadgroup", 0, _LAST_INDEX, t.THREAD)
LOCAL = _triple("thread", 0, 1023, t.THREAD)
POSITION = _triple("position", 0, _LAST_INDEX, t.THREAD)
FLAT = t.symbol("thread index", 0, 1023, t.THREAD)
GROUP_SIZE = _triple("threads_per_threadgroup", 1, 1024, t.ARGUMENT)
ASKED_GROUP_SIZE = _triple("dispatch_threads_per_threadgroup", 1, 1024, t.ARGUMENT)
GROUP_COUNT = _triple("threadgroups_per_grid", 1, _LAST_INDEX, t.ARGUMENT)
GRID_SIZE = _triple("threads_per_grid", 1, _LAST_INDEX, t.ARGUMENT)
IDS = frozenset((*GROUP, *LOCAL, *POSITION, FLAT))
LAUNCH_SIZES = frozenset((*GROUP_SIZE, *ASKED_GROUP_SIZE, *GROUP_COUNT, *GRID_SIZE))


@dataclass(frozen=True)
class Region:
    """A buffer parameter, threadgroup memory that the host sizes (`scratch`), or a threadgroup variable (`shared`)."""

    space: Space
    index: int
    name: str = field(compare=False)
    type: Type = field(compare=False)
    at: Location = field(compare=False)
    single: bool = field(compare=False, default=False)  # declared as one object, not as a pointer
    constant: bool = field(compare=False, default=False)  # in the constant address space
    optional: bool = field(compare=False, default=False)  # a function constant says whether it is there


Loop = tuple[str, Location]  # the function tells apart the loops that one macro call makes


@dataclass(slots=True, unsafe_hash=True)
class Call:
    """A line being run. `entry` is the condition on entering its function, in which loops are not yet resolved."""

    function: str
    at: Location
    defined: Location | None = field(compare=False, default=None)
    entry: Term = field(compare=False, default=t.TRUE)


@dataclass(slots=True, unsafe_hash=True)
class Access:
    """`size` bytes at `offset`, for each value of the THREAD symbols for which `guard` holds.

    `scalar` is the size of one lane of a vector. `calls` runs from the kernel to the access itself.
    """

    region: Region
    offset: Term
    size: int
    guard: Term
    store: bool
    scalar: int = field(compare=False)
    calls: tuple[Call, ...] = field(compare=False)
    value: Term | None = field(compare=False, default=None)
    atomic: bool = False


@dataclass(slots=True, unsafe_hash=True)
class Narrowing:
    """A value that may not fit the type in which it is computed, or to which it is `converted`."""

    value: Term
    type: IntType
    converted: bool
    guard: Term
    calls: tuple[Call, ...] = field(compare=False)


@dataclass(frozen=True)
class Argument:
    """An integer that the host supplies: from a buffer, or with no `region` as the function constant at `slot`."""

    label: str
    type: IntType
    region: Region | None = None
    slot: int | str = 0
    presence: bool = False  # whether the function constant is set at all


@dataclass(eq=False)
class Footprint:
    """An ARGUMENT symbol is described in `arguments` under its name. One read from a buffer has the offset as its part.

    Reads of threadgroup memory are left out. With `gaps`, the kernel may do more than `accesses` say.
    `simdgroups` holds the counts that its tensor operations are declared for.
    """

    function: str
    at: Location
    regions: list[Region] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    narrowings: list[Narrowing] = field(default_factory=list)
    arguments: dict[str, Argument] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    origins: dict[str, Gap] = field(default_factory=dict)
    constant_reads: list[tuple[Argument, Term, Call]] = field(default_factory=list)  # each with its guard
    simdgroups: dict[int, Call] = field(default_factory=dict)
    max_threads: int | None = None
    storeless: set[Loop] = field(default_factory=set)  # loops that ran and wrote no buffer
    steps: int = 0
    resolve: Callable[[Term], Term] = field(default=lambda term: term, repr=False)

    @cached_property
    def outputs(self) -> list[Access]:
        return [access for access in self.accesses if access.store and access.region.space == "buffer"]

    @cached_property
    def output_arguments(self) -> list[Term]:
        return self.arguments_in(self.outputs)

    def arguments_in(self, accesses: Iterable[Access]) -> list[Term]:
        parts = subterms((term for access in accesses for term in (access.offset, access.guard)), t.ARGUMENT)
        return [part for part in parts if part.op == "sym" and part.args[0] in self.arguments]


def contents_name(region: Region) -> str:
    return f"`{region.name}`"


def is_loaded(symbol: Term) -> bool:
    """Whether a symbol stands for a word of a buffer as it was read, and so has a `contents_name`."""
    return bool(symbol.kinds & t.DATA) and str(symbol.args[0]).startswith("`")
