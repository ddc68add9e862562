"""The first layer of the host evaluator: inputs, the call stack, strings, floats and buffer contents."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from gridcheck.host.focus import Focus
from gridcheck.host.library.strings import character_of, with_character
from gridcheck.host.machine import Caches
from gridcheck.host.metal.buffers import contents_cell, write_buffer
from gridcheck.host.metal.state import MetalState, fresh_encoder, is_encoder_cell
from gridcheck.host.models import family_of
from gridcheck.host.writers import Slot, last_word
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import ArrayType, FloatType, IntType, OtherType, PointerType, RecordType, Type, VectorType
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.inputs import Inputs
from gridcheck.records.launch import Pipeline, Step, UsedFact
from gridcheck.records.resources import read_buffer
from gridcheck.records.run import Premise, TensorShape
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import MAX_CALL_DEPTH, Evaluator, Invocation
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.rewrite import branches, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import (
    FLOAT,
    Address,
    Bytes,
    Choice,
    Closure,
    Edited,
    Key,
    Pointer,
    Record,
    Sequence,
    Slice,
    Value,
    handle,
    map_choices,
    pointed_at,
    terms_in,
)

if TYPE_CHECKING:
    from gridcheck.project.schema import Fact

CHOICE_STEPS = 2  # what acting on one outcome of a choice costs, in statements


@dataclass
class DeclaredTensors:
    """What a config says of the buffers that were met. `facts` are kept with their `when` and the symbols of that."""

    shapes: dict[Term, TensorShape] = field(default_factory=dict)
    owners: dict[Term, tuple[Value, Type]] = field(default_factory=dict)  # the tensor that each buffer belongs to
    facts: dict[Term, list[tuple[Fact, Term, list[Term]]]] = field(default_factory=dict)
    code_results: dict[Hashable, Value] = field(default_factory=dict)


@dataclass
class Skipping:
    """What decides which calls are not followed. `arrivals` has what a scouting run knew at each call."""

    first_step: int = 0
    skipped_a_launcher: bool = False
    left_bindings: bool = False  # whether one of those may have, in the encoder that is used here
    handed: dict[str, set[Term]] = field(default_factory=dict)  # the buffers made here that each of those was given
    steps_taken: Counter[str] = field(default_factory=Counter)
    too_long_for_a_caller: set[str] = field(default_factory=set)
    arrivals: dict[str, list[dict[Term, frozenset[int]]]] = field(default_factory=dict)


class HostCore(Evaluator):
    exact_floats = True

    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__()
        self.program, self.knowledge, self.focus = program, knowledge, focus
        self.inputs = Inputs(knowledge, focus.signed)
        self.metal, self.caches = MetalState(), Caches()
        self.queued: list[None] = []  # one entry for each launch that is queued, to tell loops that launch
        self.logs += [self.metal.launches, self.metal.computed_slots, self.metal.encoders.barriers, self.queued]
        self.quotients: dict[Term, tuple[Term, Term]] = {}  # each division's numerator and divisor, as written
        self.parameters: set[Term] = set()
        self.arguments: dict[Term, tuple[ir.Function, int]] = {}  # those of set-ups too
        self.pointers: set[Term] = set()  # the parameters that are no numbers
        self.fields: dict[Term, Slot] = {}  # the field or global that a handle was read from
        self.numbers_read: dict[Pointer, Slot] = {}  # the fields and globals that hold numbers and have been used
        self.inlined: dict[str, ir.Function] = {}
        self.setting_up = False
        self.premises: dict[Premise, None] = {}
        self.pipelines_made = 0
        self.last_made_under: tuple[Term, ...] = ()
        self.picked_items: dict[tuple[Sequence, Key], Term] = {}
        self.environment: Mapping[str, str] | None = None
        self.extra_arguments: dict[Frame, list[Value]] = {}  # of the calls to variadic functions
        self.declared = DeclaredTensors()
        self.skipping = Skipping()
        self.direct_calls: set[tuple[ir.Function, ir.Location]] = set()  # such as `Base::f()` and `[super f]`
        self.left_to_subclasses: dict[ir.Function, Value] = {}  # what `this` answered, where its class decides that
        self._named_at_depth: dict[Term, int] = {}
        self._arriving: list[Value] = []
        self._frame_paths: dict[Frame, tuple[Term, ...]] = {}

    def facts_here(self, bindings: Record) -> list[UsedFact]:
        raise NotImplementedError

    def call_defined(self, call: Invocation, function: ir.Function) -> Value:
        raise NotImplementedError

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        if not isinstance(type_, FloatType) or _is_own_cell(pointer) or isinstance(pointer, Address):
            super().store(pointer, type_, value)

    def stack(self) -> tuple[Step, ...]:
        frames = self.frames[1:]
        lines = [frame.called_at for frame in frames[1:]] + [self.at]
        named = [(f.function, at) for f, at in zip(frames, lines, strict=True) if f.function and not f.function.library]
        steps: list[Step] = []
        for function, at in named:
            # A lambda or block is part of the function that it is written in.
            outer = next((f for f, _ in named if _is_written_in(function, f)), function)
            steps.append(Step(outer.name, outer.key, at))
        return tuple(steps) or (Step("", "", self.at),)

    def new_pipeline(self, name: Text, constants: Value, library: Value, key: Text | None) -> Pipeline:
        self.pipelines_made += 1
        self.last_made_under = self.state.path
        return Pipeline(name, constants, library, self.stack(), key)

    def site_step(self) -> Step:
        """The line of the function under study that is being run, rather than that of a helper within it."""
        steps = self.stack()
        return next((step for step in reversed(steps) if step.key in self.focus.wanted), steps[-1])

    def frame_path(self) -> tuple[Term, ...]:
        return self._frame_paths.get(self.frame, ())

    def since_loop_start(self) -> Term:
        """The condition to keep with an item added to a container: in a summarized loop, that of its iteration."""
        pending = [index for index, condition in enumerate(self.state.path) if condition.kinds & t.PENDING]
        return t.all_of(self.state.path[pending[0] :]) if pending else t.TRUE

    def integer_input(self, name: str, type_: IntType, kind: int, parts: tuple[Term, ...]) -> Term:
        return self.inputs.integer(name, type_, kind, parts)

    def enum_of(self, value: Term) -> IntType | None:
        """The enum that the code has read a handle as, or another member of the same name."""
        name = next((leaf.name for leaf in branches(value) if leaf.op == "sym"), None)
        return next((type_ for symbol, type_ in self.inputs.enums.items() if symbol.name == name), None)

    def settled_by_range(self, difference: Term) -> None:
        """An input is taken to be non-negative until the code shows that it expects otherwise."""
        found = symbols(difference)
        if len(found) == 1 and found[0].lo == 0 and abs(difference.lo) <= 1 and found[0] not in self.inputs.enums:
            key = (found[0].name, found[0].parts)
            if key in self.inputs.known and self.knowledge.range_of(show(found[0])) is None:
                self.focus.signed.add(key)

    def divided(self, quotient: Term, numerator: Term, divisor: Term) -> Term:
        if numerator.value is not None and divisor.value is not None and quotient.value is not None:
            return t.quotient_const(quotient.lo, numerator.lo, divisor.lo) if divisor.lo > 1 else quotient
        if divisor.value != 1:
            self.quotients.setdefault(quotient, (numerator, divisor))
        return quotient

    def identity(self, value: Value) -> Term:
        """A term that is the same whenever the value is, to be the argument of an unknown function."""
        value = self.narrowed(value)
        if isinstance(value, Pointer) and value.offset is t.ZERO:
            value = self.follow(value.root, value.path)
        if isinstance(value, Record) and value.rest is not None and value.rest.value is None:
            value = value.rest
        if isinstance(value, Sequence) and not value.repeats and all(held is t.TRUE for held, _ in value.items):
            parts = [*filter(None, [value.rest]), *(self.identity(item) for _, item in value.items)]
            return parts[0] if value.rest and not value.items else handle("list()", t.INPUT, tuple(parts))
        if isinstance(value, Edited):
            parts = [self.identity(value.base), value.position, t.const(value.removed)]
            return handle("edited()", t.INPUT, (*parts, *map(self.identity, value.inserted)))
        if isinstance(value, Slice):
            return handle("slice()", t.INPUT, (self.identity(value.base), value.start, value.length))
        if isinstance(value, Choice):
            return self.integer(map_choices(value, self.identity))
        if isinstance(value, Text) and value.literal is not None:
            return handle(f'"{value.literal}"', t.INPUT)
        return pointed_at(value) if isinstance(value, Term) else self.lost_handle("an object")

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        # A `void*` to numbers from outside keeps their layout, for whatever copies them.
        erased = isinstance(target, PointerType) and not target.target.size
        if erased and isinstance(value, Term) and isinstance(source, PointerType) and _is_numbers(source.target):
            return self.pointer_to(value, source.target)
        return super().converted(value, source, target)

    def bytes_from(self, pointer: Value, length: Term) -> Bytes:
        pointer = self.pointer_to(self.narrowed(pointer), OtherType("void"))
        if isinstance(pointer, Pointer):
            return self.bytes_at(pointer, length)
        return Bytes(self.lost_handle("bytes from an unknown place"), OtherType("void"), t.ZERO, length)

    def initial(self, cell: Hashable) -> Value:
        if isinstance(cell, tuple) and cell[0] == "contents" and cell not in self.lasting:
            return Record({}, t.ZERO)
        return fresh_encoder() if is_encoder_cell(cell) else super().initial(cell)

    def slots_of(self, term: Term) -> list[Slot]:
        """The fields and globals whose unknown values the term mentions."""
        handles = (handle(symbol.name, symbol.own_kinds, symbol.parts) for symbol in symbols(term))
        return [self.fields[each] for each in handles if each in self.fields]

    def member(self, value: Value, key: Key) -> Value:
        if isinstance(value, Text) and isinstance(key, Term):
            return character_of(self, value, key)
        return super().member(value, key)

    def _updated(self, old: Value, path: tuple[Key, ...], new: Value) -> Value:
        if isinstance(old, Text) and len(path) == 1 and isinstance(path[0], Term):
            return with_character(self, old, path[0], new)
        return super()._updated(old, path, new)

    def load(self, pointer: Value, type_: Type) -> Value:
        if isinstance(type_, FloatType) and not _is_own_cell(pointer):
            return FLOAT
        if isinstance(pointer, Choice):  # reading has no effect here, so the outcomes need no paths of their own
            return map_choices(self.narrowed(pointer), lambda leaf: None if leaf is t.ZERO else self.load(leaf, type_))
        return super().load(pointer, type_)

    def merged(self, states: list[State]) -> State:
        self.steps += len(states) // 2
        return super().merged(states)

    def for_each_choice(self, value: Value, action: Callable[[Value], Value]) -> Value:
        def counted(leaf: Value) -> Value:
            self.steps += CHOICE_STEPS * (leaf is not value)
            return action(leaf)

        return super().for_each_choice(value, counted)

    def load_raw(self, address: Address, type_: Type) -> Value:
        unwritten = self.unknown(type_, "a value read back from a buffer", t.DATA)

        def read(contents: Value) -> Value:
            return read_buffer(self, contents, address.offset, type_, unwritten)[0]

        value = read(self.cell(contents_cell(address.region)))
        # What a launch found there, its kernel may have replaced.
        for launch in () if value is unwritten else self.metal.launches:
            if found := launch.memory and isinstance(address.region, Term) and launch.memory.get(address.region):
                bound = {leaf for term in terms_in(launch.bindings) for leaf in branches(term)}
                if address.region in bound and read(found) == value:
                    return unwritten
        return value

    def store_raw(self, address: Address, type_: Type, value: Value) -> None:
        piece = value if isinstance(value, Bytes) else Bytes(value, type_, t.ZERO, t.const(type_.size or 0))
        write_buffer(self, address, piece)

    def _run_declare(self, declare: ir.Declare) -> None:
        super()._run_declare(declare)
        place = self.frame.scope[declare.variable]
        if self.metal.allocations and isinstance(place, Pointer) and not place.path:
            self._name_buffer(self.state.heap.get(place.root), declare.variable.name)

    def _assign(self, expression: ir.Assign) -> tuple[Value, Value]:
        place, value = super()._assign(expression)
        target = expression.target
        if self.metal.allocations and isinstance(target, ir.Member | ir.Local | ir.GlobalRef):
            self._name_buffer(value, last_word(target.name if isinstance(target, ir.Member) else target.variable.name))
        return place, value

    def _name_buffer(self, value: Value, name: str) -> None:
        """A helper's name for a buffer, or for a record that wraps one, gives way to its caller's."""
        parts = value.items.values() if isinstance(value, Record) else [value]
        buffers = [part for part in parts if isinstance(part, Term) and part in self.metal.allocations]
        if len(buffers) == 1 and len(self.frames) < self._named_at_depth.get(buffers[0], MAX_CALL_DEPTH + 1):
            self._named_at_depth[buffers[0]] = len(self.frames)
            self.metal.allocations[buffers[0]] = replace(self.metal.allocations[buffers[0]], name=name)

    def call(self, call: ir.Call | ir.IndirectCall) -> tuple[Value, bool]:
        if isinstance(call, ir.Call) and call.direct:
            self.direct_calls.add((call.function, call.at))
        return super().call(call)

    def is_set(self, pointer: Value) -> bool:
        return not isinstance(pointer, Pointer) or self.cell(pointer.root) is not None

    def acts_as_vector(self, type_: Type) -> bool:
        return isinstance(type_, RecordType) and family_of(self.knowledge.alias(type_.name) or type_.name) == "sequence"

    def inline(self, call: Invocation, function: ir.Function, closure: Closure | None = None) -> Value:
        self._arriving = call.arguments[len(function.parameter_types) :]
        return super().inline(call, function, closure)

    def entered(self, frame: Frame) -> None:
        self._frame_paths[frame] = self.state.path
        if self._arriving:
            self.extra_arguments[frame], self._arriving = self._arriving, []
        if frame.function is not None:
            self.inlined[frame.function.key] = frame.function


def _is_written_in(inner: ir.Function, outer: ir.Function) -> bool:
    closure = inner.short_name in ("operator()", "") or "(" in inner.name or inner.name == outer.name
    return closure and inner.at.path == outer.at.path and outer.at.line <= inner.at.line <= outer.last_line


def _is_numbers(type_: Type) -> bool:
    if isinstance(type_, RecordType):
        return bool(type_.fields) and all(_is_numbers(member.type) for member in type_.fields)
    if isinstance(type_, ArrayType | VectorType):
        return _is_numbers(type_.element)
    return isinstance(type_, IntType | FloatType) and (type_.size or 0) > 1


def _is_own_cell(pointer: Value) -> bool:
    """Whether it points to a variable or a field. Floats anywhere else are data, and are not followed."""
    return isinstance(pointer, Pointer) and (not pointer.path or isinstance(pointer.path[-1], str))
