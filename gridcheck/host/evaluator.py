"""Evaluates host code down to the Metal API."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gridcheck.host import calls
from gridcheck.host.declared import function_facts, tensor_facts
from gridcheck.host.effects import failing_returns, goes_on_after, stores_in_map
from gridcheck.host.focus import Focus
from gridcheck.host.formulas import Typed
from gridcheck.host.library import algorithms, foundation, libc, loops, maps, strings, substrings, variadics  # noqa: F401
from gridcheck.host.metal import argument_tables, dispatches, encoders, pipelines, textures  # noqa: F401
from gridcheck.host.metal.buffers import contents_cell, write_buffer
from gridcheck.host.models import family_of
from gridcheck.host.objects import Objects, may_hold_pipeline
from gridcheck.host.unknown_calls import holds_encoder
from gridcheck.host.writers import Slot, is_ever_written, only_releases, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import FloatType, IntType, OtherType, PointerType, RecordType, ReferenceType, Type
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.inputs import Inputs
from gridcheck.records.launch import THIS, HostLoop, Launch, Pipeline, Step, UsedFact, comes_from, is_null_test
from gridcheck.records.resources import Allocation, Texture, read_buffer
from gridcheck.records.run import TensorShape
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.evaluator.induction import made_since, trip_count
from gridcheck.symbolic.evaluator.loops import Checkpoint, Round, _Pass
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.rewrite import Rewriter, branches, mentions, symbols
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
    Logarithm,
    Pointer,
    Record,
    Sequence,
    Slice,
    Value,
    handle,
    map_choices,
    map_terms,
    pointed_at,
)

if TYPE_CHECKING:
    from gridcheck.frontend.host.program import HostProgram
    from gridcheck.project.schema import Fact

SUMMARY_STEPS = 40  # what summarizing a loop costs, in statements
CHOICE_STEPS = 2  # and what acting on one outcome of a choice does
MAX_ROUNDS = 70
LOOP_STEPS = 2_000
MAX_REPEATED_LAUNCHES = 8
_KEPT_FROM_SETUP = (
    *(
        "serial",
        "setup_failed",
        "origins",
        "containers",
        "globals",
        "lasting",
        "_initial_values",
        "definitions",
        "quotients",
    ),
    *(
        "allocations",
        "textures",
        "filled",
        "device_limits",
        "fields",
        "overwritten",
        "rival_objects",
        "tensors",
        "owners",
    ),
)


@dataclass
class _Unrolling:
    """The counters at the start of a loop, and how far its test was from failing."""

    steps: int
    pipelines: int
    geometric: bool
    first_distance: int | None = None


class HostEvaluator(Objects):
    exact_floats = True

    def __init__(self, program: HostProgram, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__(focus)
        self.program = program
        self.knowledge = knowledge
        self.launches: list[Launch] = []
        self.queued: list[None] = []  # one entry for each pipeline made, to tell loops that launch
        self.computed_slots: list[encoders.ComputedSlot] = []
        self.computed_before: dict[Launch, list[encoders.ComputedSlot]] = {}
        self.logs += [self.launches, self.queued, self.computed_slots]
        self.quotients: dict[Term, tuple[Term, Term]] = {}  # each division's numerator and divisor, as written
        self.allocations: dict[Term, Allocation] = {}
        self.textures: dict[Term, Texture] = {}  # those made here, and views
        self.filled: dict[Term, None] = {}  # the resources that the host may have written to
        self.device_limits: dict[Term, None] = {}
        self.encoders = encoders.Encoders()
        self.logs.append(self.encoders.barriers)
        self.tensors: dict[Term, TensorShape] = {}
        self.owners: dict[Term, Typed] = {}  # the tensor that each buffer belongs to
        self.tensor_facts: dict[Term, list[tuple[Fact, Term, list[Term]]]] = {}
        self.inputs = Inputs(knowledge, focus.signed)
        self.parameters: set[Term] = set()
        self.pointers: set[Term] = set()  # the parameters that are no numbers
        self.closures: dict[ir.Function, None] = {}
        self.inlined: set[str] = set()
        self.code_results: dict[Hashable, Value] = {}
        self.arrivals: dict[str, list[dict[Term, frozenset[int]]]] = {}  # what a scouting run knew at each call
        self.skipped_any = False
        self.stopped: Gap | None = None
        self.pipelines_made = 0
        self.last_made_under: tuple[Term, ...] = ()
        self.setup_failed = False
        self.missed_caches: list[Term] = []
        self.last_lookup: tuple[Text, list[Frame]] | None = None  # a cache's key, where it was asked and from where
        self.last_miss: Value = t.ZERO  # the pipeline that was asked of a table, where the table has none
        self.picked_items: dict[tuple[Sequence, Key], Term] = {}
        self.queue_slots: dict[Hashable, dict[Term, int]] = {}  # for each array that a set-up appends to
        self.environment: Mapping[str, str] | None = None
        self.given: dict[str, Term] = {}  # values that stand in for what Metal reports
        self.extra_arguments: dict[Frame, list[Value]] = {}  # of the calls to variadic functions
        self.too_long_for_a_caller: set[str] = set()
        self.first_step = 0
        self._loop_launches = 0  # how many there were before the innermost summarized loop
        self._arriving: list[Value] = []
        self._frame_paths: dict[Frame, tuple[Term, ...]] = {}
        self._unrolling = _Unrolling(0, 0, False)

    def resume(self, other: HostEvaluator) -> None:
        """Go on from where another evaluator finished a set-up, leaving that one as it is."""
        for name in _KEPT_FROM_SETUP:
            setattr(self, name, copy(getattr(other, name)))
        self.inputs, self.state = self.inputs.continuing(other.inputs), other.state.copy()

    def enter(self, function: ir.Function, prefix: str = "") -> None:
        """Run a function on unknown arguments, each named after its parameter."""
        self.at, self.first_step = function.at, self.steps
        self.inline(self._with_unknown_arguments(function, prefix), function)

    def _with_unknown_arguments(self, function: ir.Function, prefix: str) -> Invocation:
        assert function.body is not None
        arguments: list[Value] = []
        for index, parameter in enumerate(function.body.parameters):
            value = handle(prefix + (parameter.name or f"argument {index}"), t.INPUT)
            self.parameters.add(value)
            if not isinstance(parameter.type, IntType):
                self.pointers.add(value)
            declared = parameter.type
            arguments.append(self.temporary(declared.target, value) if isinstance(declared, ReferenceType) else value)
        receiver = None
        if function.owner is not None:
            receiver = self.pointer_to(THIS, function.owner)
        types = [parameter.type for parameter in function.body.parameters]
        return Invocation(function, receiver, arguments, types, function.result, function.at)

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

    def cache_key(self) -> Text | None:
        """The key that has just missed, if a function that looked it up, and will store under it, is still running."""
        key, frames = self.last_lookup or (None, [])
        running = (frame.function for frame in frames if frame.function and frame in self.frames)
        return key if any(map(stores_in_map, running)) else None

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
        name = next((leaf.args[0] for leaf in branches(value) if leaf.op == "sym"), None)
        return next((type_ for symbol, type_ in self.inputs.enums.items() if symbol.args[0] == name), None)

    def settled_by_range(self, difference: Term) -> None:
        """An input is taken to be non-negative until the code shows that it expects otherwise."""
        found = symbols(difference)
        if len(found) == 1 and found[0].lo == 0 and abs(difference.lo) <= 1 and found[0] not in self.inputs.enums:
            key = found[0].args[:2]
            if key in self.inputs.known and self.knowledge.range_of(show(found[0])) is None:
                self.focus.signed.add(key)

    def divided(self, quotient: Term, numerator: Term, divisor: Term) -> Term:
        if numerator.value is not None and divisor.value is not None and quotient.value is not None:
            return t.quotient_const(quotient.lo, numerator.lo, divisor.lo) if divisor.lo > 1 else quotient
        if divisor.value != 1:
            self.quotients.setdefault(quotient, (numerator, divisor))
        return quotient

    def converted(self, value: Value, source: Type, target: Type) -> Value:
        if isinstance(value, Logarithm):
            return value.rounded(up=False) if isinstance(target, IntType) else value
        if isinstance(target, PointerType) and isinstance(value, Pointer | Choice):
            return map_choices(value, lambda leaf: libc.given_a_type(self, leaf, target.target))
        return super().converted(value, source, target)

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

    def bytes_from(self, pointer: Value, length: Term) -> Bytes:
        pointer = self.pointer_to(self.narrowed(pointer), OtherType("void"))
        if isinstance(pointer, Pointer):
            return self.bytes_at(pointer, length)
        return Bytes(self.lost_handle("bytes from an unknown place"), OtherType("void"), t.ZERO, length)

    def initial(self, cell: Hashable) -> Value:
        if isinstance(cell, tuple) and cell[0] == "contents" and cell not in self.lasting:
            return Record({}, t.ZERO)
        return encoders.fresh_encoder() if encoders.is_encoder_cell(cell) else super().initial(cell)

    def global_value(self, variable: ir.Global) -> Value:
        defined = variable if variable.defined else self.program.global_definition(variable) or variable
        if defined.defined and defined.initializer and (defined.const or not is_ever_written(self.program, defined)):
            return self.evaluate_apart(defined.initializer, defined.type)
        if defined.defined and self._is_set_on_first_use(defined):
            return self.evaluate_apart(defined.initializer, defined.type) if defined.initializer else t.ZERO
        value = handle(variable.name.rpartition("::")[2], t.INPUT)
        self.fields[value] = Slot("", variable.name, variable.at.path)
        if may_hold_pipeline(variable.type):
            self.holders.append(value)
        return value

    def _is_set_on_first_use(self, variable: ir.Global) -> bool:
        """Whether it is a pointer that only the running set-up writes, which is then being run for the first time."""
        if not self.setting_up or not isinstance(variable.type, PointerType) or not may_hold_pipeline(variable.type):
            return False
        running = {frame.function.key for frame in self.frames if frame.function}
        found = writers(self.program, Slot("", variable.name, variable.at.path))
        return bool(found) and all(each.key in running or only_releases(each) for each in found)

    def member(self, value: Value, key: Key) -> Value:
        if isinstance(value, Text) and isinstance(key, Term):
            return strings.character_of(self, value, key)
        return super().member(value, key)

    def _updated(self, old: Value, path: tuple[Key, ...], new: Value) -> Value:
        if isinstance(old, Text) and len(path) == 1 and isinstance(path[0], Term):
            return strings.with_character(self, old, path[0], new)
        return super()._updated(old, path, new)

    def load(self, pointer: Value, type_: Type) -> Value:
        if isinstance(type_, FloatType) and not _is_own_cell(pointer):
            return FLOAT
        if isinstance(pointer, Choice):  # reading has no effect here, so the outcomes need no paths of their own
            return map_choices(self.narrowed(pointer), lambda leaf: None if leaf is t.ZERO else self.load(leaf, type_))
        return super().load(pointer, type_)

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        if isinstance(value, Pipeline) and isinstance(pointer, Pointer) and self._is_in_queue(pointer):
            value = replace(value, queued=self.stack())
        if isinstance(value, Term) and value in self.allocations and _outlasts_the_call(pointer):
            self.allocations[value] = replace(self.allocations[value], kept=True)
        if not isinstance(type_, FloatType) or _is_own_cell(pointer) or isinstance(pointer, Address):
            super().store(pointer, type_, value)

    def _is_in_queue(self, field: Pointer) -> bool:
        """Whether it is a field of an item that has been added to a list."""
        item = field.path[-2] if len(field.path) > 1 and field.path[-1] != "second" else None
        return (isinstance(item, str) and item.startswith("#")) or (field.root, field.path[:-2]) in self.queue_slots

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
        return read_buffer(self, self.cell(contents_cell(address.region)), address.offset, type_, unwritten)[0]

    def store_raw(self, address: Address, type_: Type, value: Value) -> None:
        write_buffer(self, address, Bytes(value, type_, t.ZERO, t.const(type_.size or 0)))

    def _unroll(self, round_: Round, before: Checkpoint, geometric: bool) -> bool:
        outer, self._unrolling = self._unrolling, _Unrolling(self.steps, self.pipelines_made, geometric)
        try:
            return super()._unroll(round_, before, geometric)
        finally:
            self._unrolling = outer

    def worth_unrolling(self, before: Checkpoint, rounds: int) -> bool:
        """A loop that launches is unrolled only if it is short, and another if it is cheap or makes pipelines."""
        loop, distance = self._unrolling, self.last_compared.value
        if rounds == 0:
            loop.first_distance = distance
            return True
        total = rounds
        if distance is not None and loop.first_distance not in (None, distance) and not loop.geometric:
            total += abs(distance) * rounds // abs(distance - (loop.first_distance or 0))
        if any(len(log) > length for log, length in before.lengths if log is self.launches or log is self.queued):
            return distance is not None and total <= MAX_REPEATED_LAUNCHES
        cheap = total <= MAX_ROUNDS and (self.steps - loop.steps) * total // rounds <= LOOP_STEPS
        return (cheap or loop.pipelines < self.pipelines_made) and super().worth_unrolling(before, rounds)

    def after_loop(self, cell: Hashable, before: Value, last: Value, counter: Term) -> Value:
        if not (isinstance(cell, tuple) and cell[0] == "contents") or counter.value is not None:
            return None
        # What stays in a buffer was written by the last iteration, which need not be the one that is being checked.
        other = t.symbol(self.fresh_name("last " + show(counter)), counter.lo, counter.hi, t.INPUT)
        resolve, rename = self.resolver(), Rewriter({counter: other})
        result: Value = map_terms(last, lambda term: rename(resolve(term)))
        return result

    def element(self, array: Value, outer: Type, index: Term, inner: Type) -> Value:
        """A set-up that appends to an array of launches, at a count that it keeps, is given the next free place."""
        counted = (
            self.setting_up and index.value is None and not index.kinds & (t.PENDING | t.LOST) and not index.finite
        )
        records = counted and isinstance(inner, RecordType) and not comes_from(index, self.parameters - self.pointers)
        if records and isinstance(array, Pointer) and isinstance(array.root, tuple):
            slots = self.queue_slots.setdefault((array.root, array.path), {})
            index = t.const(slots.setdefault(index, len(slots)))
        return super().element(array, outer, index, inner)

    def _construct_default(self, target: Value, type_: RecordType) -> None:
        if self.knowledge.alias(type_.name):
            return self.store(target, type_, t.ZERO)
        return super()._construct_default(target, type_)

    def _value_lambda(self, expression: ir.Lambda) -> Value:
        closure, function = super()._value_lambda(expression), expression.function
        if function is not None and isinstance(closure, Closure) and self.site_step().key in self.focus.wanted:
            self.closures[function] = None
            if function in self.focus.deferred:
                self._run_apart(closure, function)
        return closure

    def _run_apart(self, closure: Closure, function: ir.Function) -> None:
        """Run a closure that is kept for later, here and on unknown arguments, for its launches alone."""
        state, self.state = self.state, self.state.copy()
        self.inline(self._with_unknown_arguments(function, ""), function, closure)
        self.state = state

    def _value_aggregate(self, expression: ir.Aggregate) -> Value:
        aliased = isinstance(expression.type, RecordType) and self.knowledge.alias(expression.type.name)
        return t.ZERO if aliased and not expression.items else super()._value_aggregate(expression)

    def summarize(self, round_: Round) -> bool:
        self.steps += SUMMARY_STEPS
        entry, serial, earlier = self.state.copy(), self.serial, len(self.launches)
        outer, self._loop_launches = self._loop_launches, earlier
        try:
            exact = super().summarize(round_)
        finally:
            self._loop_launches = outer
        if self._sized_by_lost_values(self.launches[earlier:], serial):
            self._run_first_round(round_, entry)
        return exact

    def _leave(self, done: _Pass, entry: State, serial: int, final: Rewriter, counter: Term, held: Term) -> None:
        if counter.value is None and (inside := self.launches[self._loop_launches :]):
            tests = (part for part in t.conjuncts(self.resolver()(held)) if mentions(part, counter))
            loop = HostLoop(counter, None if done.breaks else trip_count(tests, counter), self.at)
            for launch in inside:
                launch.loops = (loop, *launch.loops)
        super()._leave(done, entry, serial, final, counter, held)

    def _sized_by_lost_values(self, launches: list[Launch], serial: int) -> bool:
        sizes = map(self.resolver(), (size for each in launches for size in (*(each.grid or ()), *each.threads)))
        lost = (symbol for symbol in symbols(*sizes, kinds=t.LOST) if made_since(symbol, serial))
        return any(symbol.args[0].startswith("a value computed by a loop") for symbol in lost)

    def _run_first_round(self, round_: Round, entry: State) -> None:
        """For its launches alone. Its values are exact, so a witness may rest on them."""
        state, self.state, returns = self.state, entry, len(self.frame.returns)
        self.state.assume(self.state.decide(round_.test()))
        if self.state.alive:
            self._iterate(round_)
        del self.frame.returns[returns:]
        self.state = state

    def _run_if(self, statement: ir.If) -> None:
        """A set-up is run as if for the first time, so `if (!device) open();` opens it."""
        if not self.setting_up or statement.otherwise is not None or not goes_on_after(statement.then):
            return super()._run_if(statement)
        condition = self.state.decide(self.test(statement.condition))
        first_use = is_null_test(condition) and condition.args[0] in self.fields
        self.branch(t.TRUE if first_use else condition, lambda: self.execute(statement.then), lambda: None)
        return None

    def _run_return(self, statement: ir.Return) -> None:
        """A set-up is taken to succeed."""
        if self.setting_up and len(self.frames) == 2 and statement in failing_returns(self.frame.function):
            self.state.alive = False
        else:
            super()._run_return(statement)

    def _run_foreach(self, loop: ir.ForEach) -> None:
        if isinstance(held := loop.sequence.type, PointerType):  # Objective-C's `for ... in`
            items = foundation.enumerated(self, self.value(loop.sequence), held.target)
            self.for_each_choice(items, lambda leaf: self._visit_items(loop, None, held.target, leaf))
        elif isinstance(held, RecordType) and held.name == "std::map":
            place = self.place(loop.sequence)
            ordered = maps.in_key_order(self, table := self.load(place, held))
            if ordered is not table:
                self.store(place, held, ordered)
            self.for_each_choice(ordered, lambda leaf: self._visit_items(loop, place, held, leaf))
        elif not loops.product_over_items(self, loop):
            super()._run_foreach(loop)

    def _run_loop(self, loop: ir.Loop) -> None:
        if not any(idiom(self, loop) for idiom in loops.LOOPS):
            super()._run_loop(loop)

    def is_set(self, pointer: Value) -> bool:
        return not isinstance(pointer, Pointer) or self.cell(pointer.root) is not None

    def facts_here(self, bindings: Record) -> list[UsedFact]:
        return [*function_facts(self), *tensor_facts(self, bindings)]

    def dispatch(self, call: Invocation) -> Value:
        return calls.dispatch(self, call)

    def call_defined(self, call: Invocation, function: ir.Function) -> Value:
        return calls.follow(self, call, function)

    def acts_as_vector(self, type_: Type) -> bool:
        return isinstance(type_, RecordType) and family_of(self.knowledge.alias(type_.name) or type_.name) == "sequence"

    def call_unknown(self, places: list[Value], types: list[Type], result: Type) -> Value:
        if any(map(holds_encoder, types)):
            encoders.doubt_unset_slots(self, "a call through an unknown pointer")
        return super().call_unknown(places, types, result)

    def inline(self, call: Invocation, function: ir.Function, closure: Closure | None = None) -> Value:
        self._arriving = call.arguments[len(function.parameter_types) :]
        return super().inline(call, function, closure)

    def entered(self, frame: Frame) -> None:
        self._frame_paths[frame] = self.state.path
        if self._arriving:
            self.extra_arguments[frame], self._arriving = self._arriving, []
        if frame.function is not None:
            self.inlined.add(frame.function.key)


def _is_written_in(inner: ir.Function, outer: ir.Function) -> bool:
    closure = inner.short_name in ("operator()", "") or "(" in inner.name or inner.name == outer.name
    return closure and inner.at.path == outer.at.path and outer.at.line <= inner.at.line <= outer.last_line


def _outlasts_the_call(pointer: Value) -> bool:
    """Whether it points into a global, or to a field of an object that was there before."""
    if not isinstance(pointer, Pointer):
        return False
    in_field = isinstance(pointer.root, Term) and any(isinstance(key, str) for key in pointer.path)
    return in_field or isinstance(pointer.root, tuple)


def _is_own_cell(pointer: Value) -> bool:
    """Whether it points to a variable or a field. Floats anywhere else are data, and are not followed."""
    return isinstance(pointer, Pointer) and (not pointer.path or isinstance(pointer.path[-1], str))
