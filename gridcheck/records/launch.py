"""What the host evaluator records: Metal's objects, and one `Launch` for each dispatch that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.ir.types import Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import branches, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, either_text
from gridcheck.symbolic.values import (
    Choice,
    Object,
    Record,
    Sequence,
    Value,
    alternatives,
    handle,
    is_handle,
    map_terms,
    merge,
    pointed_at,
)

AXES = "xyz"
MAX_THREADS = 1024
# Metal lowers a pipeline's limit for a kernel that needs many registers, in whole SIMD groups.
PIPELINE_LIMIT = t.symbol("pipeline limit", 256, MAX_THREADS, t.INPUT)

PRECOMPILED = handle("a precompiled library", t.INPUT, nullable=False)
THIS = handle("this", t.INPUT, nullable=False)
OUTER_ENCODER = handle("the caller's encoder", t.INPUT, nullable=False)
_MEMBERS = (Role.FIELD, Role.METHOD)

Triple = tuple[Term, Term, Term]


class Step(NamedTuple):
    """A function on the call stack, and the line in it that is being run."""

    function: str
    key: str
    at: Location


@dataclass(frozen=True, slots=True, eq=False)
class Library(Object):
    """A library that is compiled at run time."""

    source: Text


@dataclass(frozen=True, slots=True)
class Promises(Object):
    """What a pipeline's descriptor says of every launch. Each part is 0 where it says nothing."""

    max_threads: Term = t.ZERO
    whole_simd_groups: Term = t.FALSE
    required_threads: Triple = (t.ZERO, t.ZERO, t.ZERO)
    at: Step | None = None

    def either(self, condition: Term, other: Promises) -> Promises:
        x, y, z = (t.ite(condition, *pair) for pair in zip(self.required_threads, other.required_threads, strict=True))
        whole = t.choose(condition, self.whole_simd_groups, other.whole_simd_groups)
        return Promises(t.ite(condition, self.max_threads, other.max_threads), whole, (x, y, z), self.at or other.at)


@dataclass(frozen=True, slots=True, eq=False)
class Pipeline(Object):
    """A function or a pipeline state.

    `constants` maps each function constant's index, or name, to a `Constant`. `key` is what a cache keeps it under.
    `queued` is the call stack that put it in a container, to be launched later.
    """

    name: Text
    constants: Value
    library: Value
    made: tuple[Step, ...]
    key: Text | None = None
    queued: tuple[Step, ...] = ()
    promises: Promises = Promises()
    specialized: Term = t.TRUE  # whether it was made with constant values, even none
    kept: tuple[tuple[str, Term], ...] = ()  # the fields of its cache entry that only a miss computes

    def joined(self, condition: Term, other: Pipeline) -> Value:
        if self.queued != other.queued:
            return None
        key = self.key and other.key and either_text(condition, self.key, other.key)
        constants = merge(condition, self.constants, other.constants)
        library = merge(condition, self.library, other.library)
        name, promises = either_text(condition, self.name, other.name), self.promises.either(condition, other.promises)
        specialized = t.choose(condition, self.specialized, other.specialized)
        return Pipeline(name, constants, library, self.made, key, self.queued, promises, specialized)


@dataclass(frozen=True, slots=True)
class BufferSlice(Object):
    buffer: Term
    offset: Term

    def joined(self, condition: Term, other: BufferSlice) -> Value:
        return BufferSlice(t.ite(condition, self.buffer, other.buffer), t.ite(condition, self.offset, other.offset))


@dataclass(frozen=True, slots=True, eq=False)
class Placed(Object):
    """A value with the line that set it."""

    value: Value
    at: Step

    def joined(self, condition: Term, other: Placed) -> Value:
        return replace(self, value=merge(condition, self.value, other.value)) if self.at == other.at else None

    def spanning(self, end: Placed, number: Callable[[Term, Term], Term]) -> Value:
        first, last = self.value, end.value
        if isinstance(first, BufferSlice) and isinstance(last, BufferSlice) and first.buffer is last.buffer:
            return replace(self, value=BufferSlice(first.buffer, number(first.offset, last.offset)))
        return None


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Placed):
    """A function constant's bytes. `data_type` is the type that the host declared, if that is known."""

    data_type: Type | None = None
    stack: tuple[Step, ...] = ()

    def set_for(self, pipeline: Pipeline) -> Step:
        """The line that sets it, in the innermost function that also leads to the pipeline."""
        making = {step.key for step in pipeline.made}
        return next((step for step in reversed(self.stack) if step.key in making), self.at)

    def joined(self, condition: Term, other: Placed) -> Value:
        same = isinstance(other, Constant) and self.data_type == other.data_type
        return Placed.joined(self, condition, other) if same else None


@dataclass(frozen=True, slots=True)
class HostLoop(Object):
    """A host loop of which one iteration stands for all.

    `counter` counts iterations from 0, and the loop's variables are terms of it. It stays below `count`, which is None
    if there is no closed form. The launch's condition always says which values it takes. `barriers` are all that
    order a launch after its own earlier rounds.
    """

    counter: Term
    count: Term | None
    at: Location
    barriers: tuple[Barrier, ...] = ()


@dataclass(frozen=True, slots=True)
class Barrier(Object):
    """Orders the dispatches of an encoder, where `condition` holds. It fences `resources`, or else whole kinds."""

    condition: Term
    at: Step
    buffers: bool = True
    textures: bool = True
    resources: tuple[Term, ...] = ()


@dataclass(frozen=True)
class UsedFact:
    name: str
    source: str
    holds: Term


@dataclass(frozen=True, slots=True)
class HostVariable(Object):
    """A number of the launching `function`, as it is at the launch, and where it is declared."""

    name: str
    value: Term
    function: str
    at: Location
    is_member: bool = False  # of one of Metal's structs, such as a size


class HostFault(NamedTuple):
    """An error that a framework's model sees by itself."""

    rule: str
    message: str
    advice: str


@dataclass(eq=False)
class Launch:
    """One dispatch, on the paths where `condition` holds.

    `pipeline` may be a choice, or a handle if it is unknown. `grid` is None when `indirect` holds it. `bindings`,
    `textures`, `samplers` and `scratch` (threadgroup memory lengths) map an index to a `Placed` value, with 0 where
    nothing is set. `encoded` has such a table, by id, for each buffer that an argument encoder filled.

    By the time that the GPU runs, the host may have written to the resources in `filled`, and `memory` has what is
    known of that. Any other buffer that it allocated starts as zeros.

    Launches with one `encoder` term share an encoder. `barriers` are those encoded since the launch before this one in
    the run, and `loops` the summarized loops around it, outermost first.
    """

    stack: tuple[Step, ...]
    condition: Term
    pipeline: Value
    grid: Triple | None
    indirect: BufferSlice | None
    threads: Triple
    counts_threads: bool
    bindings: Record
    scratch: Record
    facts: list[UsedFact] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    memory: dict[Term, Value] | None = None
    filled: tuple[Term, ...] = ()
    textures: Record = field(default_factory=lambda: Record({}, t.ZERO))
    samplers: Record = field(default_factory=lambda: Record({}, t.ZERO))
    encoded: dict[Term, Value] = field(default_factory=dict)
    encoder: Term = OUTER_ENCODER
    concurrent: Term = t.FALSE
    barriers: tuple[Barrier, ...] = ()
    loops: tuple[HostLoop, ...] = ()
    assumed: tuple[str, ...] = ()  # what the host's model had to take for granted, in plain words
    faults: tuple[HostFault, ...] = ()
    variables: tuple[HostVariable, ...] = ()
    limit_of: str | None = None  # another kernel, if the host has read its thread limit and not this one's

    def contents(self, buffer: Term) -> Value:
        """What `memory` has for a buffer, which may be a choice among several."""
        result: Value = None
        for leaf, held in branches(buffer).items() if self.memory else ():
            result = merge(held, (self.memory or {}).get(pointed_at(leaf), Record({}, t.ZERO)), result)
        return result

    @property
    def at(self) -> Location:
        return self.stack[-1].at


def rewritten(launch: Launch, change: Callable[[Term], Term]) -> Launch:
    """A copy of the launch with `change` applied to each of its terms."""
    parts = map_terms({name: part for name, part in vars(launch).items() if name != "stack"}, change)
    del parts["facts"]
    return replace(launch, **parts, facts=[replace(fact, holds=change(fact.holds)) for fact in launch.facts])


def holds_pipeline(value: Value) -> bool:
    if isinstance(value, Choice):
        return any(holds_pipeline(leaf) for _, leaf in alternatives(value))
    if isinstance(value, Sequence):
        return any(holds_pipeline(item) for _, item in value.items)
    return isinstance(value, Pipeline) or (isinstance(value, Record) and any(map(holds_pipeline, value.items.values())))


def comes_from(term: Term, roots: Collection[Term]) -> bool:
    """Whether the term mentions one of the handles, or the integer that one turned out to be."""
    names = {root.args[:2] for root in roots}
    return any(part.op == "sym" and part.args[:2] in names for part in subterms([term]))


def _sizes(launch: Launch) -> tuple[Term, ...]:
    return launch.grid or ((launch.indirect.buffer, launch.indirect.offset) if launch.indirect else ())


def grid_is_given(launch: Launch, parameters: Collection[Term]) -> bool:
    """Whether the whole grid is an argument that is passed on untouched."""
    return all(
        size.op == "sym" and comes_from(size, parameters) and not _in_kept_queue(size) for size in _sizes(launch)
    )


def replays_record(launch: Launch, parameters: Collection[Term]) -> bool:
    """Whether the pipeline and the grid come in one record, which is an argument or an item of one."""
    record = launch.pipeline
    numbers = [symbol for symbol in symbols(*_sizes(launch)) if symbol is not PIPELINE_LIMIT]
    if not isinstance(record, Term) or not comes_from(record, parameters) or any(map(_in_kept_queue, numbers)):
        return False
    while numbers and record.role in _MEMBERS:
        record = record.parts[0]
        if all(comes_from(number, [record]) for number in numbers):
            is_item = any(part.role is Role.ELEMENT for part in subterms([record]))
            return is_item or grid_is_given(launch, parameters)
    return False


def _in_kept_queue(size: Term) -> bool:
    """Whether it is read from a record in a container that is itself a field, as in `stream.jobs[i].grid`."""
    is_member = [part.role in _MEMBERS for part in subterms([size]) if part.role in (*_MEMBERS, Role.ELEMENT)]
    return any(is_member[index : index + 3] == [True, False, True] for index in range(len(is_member)))


def is_null_test(condition: Term) -> bool:
    return condition.op == "eq" and is_handle(condition.args[0])
