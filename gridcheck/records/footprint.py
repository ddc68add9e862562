"""What one kernel touches, in terms of its own thread ids and arguments. No launch is known yet."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.ir.types import IntType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import subterms
from gridcheck.symbolic.terms import Term

Space = Literal["buffer", "texture", "sampler", "scratch", "shared"]
Measure = Literal["width", "height", "depth", "slices", "levels", "samples"]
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
    """A parameter that the host binds, or a threadgroup variable (`shared`). `scratch` is threadgroup memory that the
    host sizes. One that the kernel finds in an argument buffer has that buffer's `index`, and a `holder`.
    """

    space: Space
    index: int
    name: str = field(compare=False)
    type: Type = field(compare=False)
    at: Location = field(compare=False)
    single: bool = field(compare=False, default=False)  # declared as one object, not as a pointer
    constant: bool = field(compare=False, default=False)  # in the constant address space
    optional: bool = field(compare=False, default=False)  # a function constant says whether it is there
    writable: bool = field(compare=False, default=False)
    holder: Holder | None = None

    @property
    def in_device(self) -> bool:
        return self.space in ("buffer", "texture")

    @property
    def in_threadgroup(self) -> bool:
        return self.space in ("scratch", "shared")


class Holder(NamedTuple):
    """The place in an argument buffer that names a resource."""

    region: Region
    offset: Term


LoopKey = tuple[str, Location]  # the function tells apart the loops that one macro call makes


@dataclass(slots=True, unsafe_hash=True)
class KernelLine:
    """A line being run. `entry` is the condition on entering its function, in which loops are not yet resolved."""

    function: str
    at: Location
    defined: Location | None = field(compare=False, default=None)
    entry: Term = field(compare=False, default=t.TRUE)


class Texel(NamedTuple):
    """A place in a texture, and the sizes of its mip level. Both run from x outwards, and end with face and slice."""

    coordinates: tuple[Term, ...]
    extents: tuple[Term, ...]
    level: Term


@dataclass(slots=True, unsafe_hash=True)
class Access:
    """`size` bytes at `offset`, for each value of the THREAD symbols for which `guard` holds.

    `scalar` is the size of one lane of a vector. `calls` runs from the kernel to the access itself. A texture counts as
    a dense array of texels of one byte each, in which `offset` is the place of `texel`. The `value` of an atomic
    increment is the number that it draws.
    """

    region: Region
    offset: Term
    size: int
    guard: Term
    store: bool
    scalar: int = field(compare=False)
    calls: tuple[KernelLine, ...] = field(compare=False)
    value: Term | None = field(compare=False, default=None)
    atomic: bool = False
    texel: Texel | None = None


@dataclass(slots=True, unsafe_hash=True)
class Narrowing:
    """A value that may not fit the type in which it is computed, or to which it is `converted`."""

    value: Term
    type: IntType
    converted: bool
    guard: Term
    calls: tuple[KernelLine, ...] = field(compare=False)
    parameter: str | None = None  # the built-in parameter that is declared with that type


@dataclass(frozen=True)
class FunctionConstant:
    name: str
    type: Type
    slot: int | str


@dataclass(slots=True, unsafe_hash=True)
class Use:
    """The kernel needs something of the host's at no place in particular, as when it samples a texture."""

    needed: Region | FunctionConstant
    guard: Term
    line: KernelLine = field(compare=False)


@dataclass(frozen=True)
class Argument:
    """An integer that the host supplies: from a buffer, or with no `region` as the function constant at `slot`."""

    label: str
    type: IntType
    region: Region | None = None
    slot: int | str = 0
    presence: bool = False  # whether the function constant is set at all, or the region is not null
    measure: Measure | None = None  # which size of a texture it is


@dataclass(eq=False)
class Footprint:
    """An ARGUMENT symbol is described in `arguments` under its name. One read from a buffer has the offset as its part.

    With `gaps`, the kernel may do more than `accesses` say. `simdgroups` holds the counts that its tensor operations
    are declared for. Kernels that do the same have the same terms, whatever else they compute.
    """

    function: str
    at: Location
    regions: list[Region] = field(default_factory=list)
    accesses: list[Access] = field(default_factory=list)
    narrowings: list[Narrowing] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    arguments: dict[str, Argument] = field(default_factory=dict)
    constants: dict[FunctionConstant, bool] = field(default_factory=dict)  # each with whether it may be left unset
    gaps: list[Gap] = field(default_factory=list)
    origins: dict[str, Gap] = field(default_factory=dict)
    sources: dict[str, Region] = field(default_factory=dict)
    simdgroups: dict[int, KernelLine] = field(default_factory=dict)
    max_threads: int | None = None
    required_threads: tuple[int, ...] | None = None
    storeless: set[LoopKey] = field(default_factory=set)  # loops that ran and wrote no buffer
    steps: int = 0
    resolve: Callable[[Term], Term] = field(default=lambda term: term, repr=False)

    @cached_property
    def outputs(self) -> list[Access]:
        return [access for access in self.accesses if access.store and access.region.in_device]

    @cached_property
    def output_arguments(self) -> list[Term]:
        return self.arguments_in(self.outputs)

    def arguments_in(self, accesses: Iterable[Access]) -> list[Term]:
        parts = subterms((term for access in accesses for term in terms_of(access)), t.ARGUMENT)
        return [part for part in parts if self.argument(part)]

    def argument(self, term: Term) -> Argument | None:
        return self.arguments.get(term.name) if term.op == "sym" else None

    def source_of(self, term: Term) -> Region | None:
        """The memory that a symbol was read from, if it stands for a word as it was read. Its part is the offset."""
        return self.sources.get(term.name) if term.op == "sym" else None


def terms_of(access: Access) -> tuple[Term, ...]:
    texel = access.texel
    return access.offset, access.guard, *((*texel.coordinates, *texel.extents, texel.level) if texel else ())
