"""What the host evaluator records: Metal's objects, and one `Launch` for each dispatch that it reaches."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, either_text
from gridcheck.symbolic.values import Choice, Object, Record, Sequence, Value, alternatives, handle, map_terms, merge

AXES = "xyz"
MAX_THREADS = 1024
# Metal lowers a pipeline's limit for a kernel that needs many registers, in whole SIMD groups.
PIPELINE_LIMIT = t.symbol("pipeline limit", 512, MAX_THREADS, t.INPUT)

PRECOMPILED = handle("a precompiled library", t.INPUT, nullable=False)
THIS = handle("this", t.INPUT, nullable=False)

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


@dataclass(frozen=True, slots=True, eq=False)
class Pipeline(Object):
    """A function or a pipeline state.

    `constants` maps each function constant's index, or name, to its bytes. `key` is what a cache keeps it under.
    `queued` is the call stack that put it in a container, to be launched later.
    """

    name: Text
    constants: Value
    library: Value
    made: tuple[Step, ...]
    key: Text | None = None
    queued: tuple[Step, ...] = ()

    def joined(self, condition: Term, other: Pipeline) -> Value:
        if self.queued != other.queued:
            return None
        key = self.key and other.key and either_text(condition, self.key, other.key)
        constants = merge(condition, self.constants, other.constants)
        library = merge(condition, self.library, other.library)
        return Pipeline(either_text(condition, self.name, other.name), constants, library, self.made, key, self.queued)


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
        return Placed(merge(condition, self.value, other.value), self.at) if self.at == other.at else None


@dataclass(frozen=True)
class UsedFact:
    name: str
    source: str
    holds: Term


@dataclass(eq=False)
class Launch:
    """One dispatch, on the paths where `condition` holds.

    `pipeline` may be a choice, or a handle if it is unknown. `grid` is None when `indirect` holds it. `bindings` and
    `scratch` (threadgroup memory lengths) map an index to a `Placed` value, with 0 where nothing is set. `memory` has
    what the host has written into each buffer by the time that the GPU runs.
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

    @property
    def at(self) -> Location:
        return self.stack[-1].at


def rewritten(launch: Launch, change: Callable[[Term], Term]) -> Launch:
    """A copy of the launch with `change` applied to each of its terms."""
    names = ("condition", "pipeline", "grid", "indirect", "threads", "bindings", "scratch", "memory")
    parts = map_terms({name: getattr(launch, name) for name in names}, change)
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
    pipeline = launch.pipeline
    if not isinstance(pipeline, Term) or pipeline.op != "sym" or not pipeline.args[0].startswith("."):
        return False
    record, numbers = pipeline.args[1], [symbol for symbol in symbols(*_sizes(launch)) if symbol is not PIPELINE_LIMIT]
    in_record = bool(numbers) and all(comes_from(number, record) and not _in_kept_queue(number) for number in numbers)
    is_item = any(part.args[0] == "[]" for part in subterms(record) if part.op == "sym")
    return in_record and comes_from(pipeline, parameters) and (is_item or grid_is_given(launch, parameters))


def _in_kept_queue(size: Term) -> bool:
    """Whether it is read from a record in a container that is itself a field, as in `stream.jobs[i].grid`."""
    steps = "".join(part.args[0][0] for part in subterms([size]) if part.op == "sym" and part.args[0][0] in ".[")
    return ".[." in steps
