"""The fifth layer of the evaluator: loops, which are either unrolled or summarized by one symbolic iteration."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import BOOL, LONG, ArrayType, IntType, RecordType, ReferenceType, Type
from gridcheck.ir.walk import walk
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.evaluator.induction import (
    MAX_ITERATIONS,
    Generalizer,
    bounded_like,
    held_before,
    iteration_bound,
    made_since,
    scaled,
    stepped,
    trip_count,
    whole_chunks,
)
from gridcheck.symbolic.evaluator.memory import Gap, GapKind, as_key
from gridcheck.symbolic.evaluator.state import RESULT, State
from gridcheck.symbolic.evaluator.statements import Exits, Statements
from gridcheck.symbolic.rewrite import Rewriter, subterms, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Address,
    Choice,
    Key,
    Pointer,
    Record,
    Sequence,
    Value,
    child,
    handle,
    length_of,
    map_terms,
)

MAX_GEOMETRIC = 66  # a 64-bit value is doubled or halved to a fixed point by then
MAX_SHORT = 32
MAX_LONG = 1024
_MAX_PASSES = 8
_MAX_ROWS = 16
_SCALING = ("*", "/", "<<", ">>")


@dataclass
class Round:
    """The pieces of one iteration. `variables` are the locals that the loop's own text changes."""

    test: Callable[[], Term]
    body: Callable[[], None]
    step: Callable[[], None]
    variables: tuple[ir.Variable, ...] = ()
    looks_up: bool = False  # its test reads memory at a place that the loop moves


@dataclass
class _Pass:
    """One symbolic iteration: its states at the start, after the test, on failing the test, and at the end."""

    start: dict[Hashable, Value]
    tested: int
    stopped: State
    end: State
    breaks: list[State] = field(default_factory=list)
    returns: list[State] = field(default_factory=list)


@dataclass
class Checkpoint:
    state: State
    frame: Frame
    depth: int
    exits: Exits
    lengths: list[tuple[list[Any], int]]


@cache
def _changed_variables(loop: ir.Loop) -> tuple[tuple[ir.Variable, ...], bool]:
    """The locals that a loop assigns, its counter first, and whether it scales one that its condition reads."""
    tested = {n.variable for n in walk(loop.condition) if isinstance(n, ir.Local)} if loop.condition else set()
    changed: dict[ir.Variable, None] = {}
    geometric = False
    for node in (node for part in (loop.step, loop.body, loop.condition) if part for node in walk(part)):
        if isinstance(node, ir.Assign | ir.Increment) and isinstance(node.target, ir.Local):
            changed[node.target.variable] = None
            if isinstance(node, ir.Assign) and node.target.variable in tested:
                geometric |= node.op in _SCALING or (not node.op and _scales(node.value, node.target.variable))
    return tuple(changed), geometric


@cache
def _looks_up(loop: ir.Loop) -> bool:
    moved = _changed_variables(loop)[0]
    reads = (node for node in walk(loop.condition) if isinstance(node, ir.Index | ir.Deref)) if loop.condition else ()
    return any(isinstance(node, ir.Local) and node.variable in moved for read in reads for node in walk(read))


def _scales(value: ir.Expr, variable: ir.Variable) -> bool:
    return any(
        isinstance(node, ir.Binary)
        and node.op in _SCALING
        and any(isinstance(inner, ir.Local) and inner.variable is variable for inner in walk(node))
        for node in walk(value)
    )


class Loops(Statements):
    unroll_first = True

    def __init__(self) -> None:
        super().__init__()
        self.definitions: dict[Term, Term] = {}  # of placeholders, which recorded events may still mention
        self.logs: list[list[Any]] = [self.gaps, self.wraps]  # all that is recorded, so that it can be taken back
        self._needs_unrolling: set[ir.Loop] = set()

    def worth_unrolling(self, before: Checkpoint, rounds: int) -> bool:
        """Whether to go on with a loop that has a constant condition, after `rounds` iterations."""
        return rounds < (MAX_LONG if self.unroll_first else MAX_SHORT)

    def after_loop(self, cell: Hashable, before: Value, last: Value, counter: Term) -> Value:
        """A better value for a cell after a summarized loop than "unknown", given its value after one iteration."""
        return None

    def is_made_once(self, value: Value) -> bool:
        """Whether what the first iteration puts in place of a null may as well have been there before the loop."""
        return False

    def resolver(self) -> Rewriter:
        """Replaces the placeholders of finished loops."""

        def defined(term: Term) -> Term:
            return resolve(definitions[term]) if term in definitions else term

        definitions = self.definitions  # The rewriter may outlive the evaluator.
        resolve = Rewriter(kinds=t.PENDING, after=defined)
        return resolve

    def checkpoint(self) -> Checkpoint:
        growing = [*self.logs, self.frame.returns, self.exits.breaks, self.exits.continues, *self._catchers]
        return Checkpoint(self.state.copy(), self.frame, len(self.frames), self.exits, [(x, len(x)) for x in growing])

    def roll_back(self, to: Checkpoint) -> None:
        self.state, self.frame, self.exits = to.state.copy(), to.frame, to.exits
        del self.frames[to.depth :]
        for log, length in to.lengths:
            del log[length:]

    def _run_loop(self, loop: ir.Loop) -> None:
        variables, geometric = _changed_variables(loop)
        condition, step = loop.condition, loop.step
        round_ = Round(
            test=lambda: t.TRUE if condition is None else self.test(condition),
            body=lambda: self.execute(loop.body),
            step=lambda: None if step is None else self.discard(step),
            variables=variables,
            looks_up=_looks_up(loop),
        )
        left: list[State] = []
        if not loop.test_first:
            left = self._iterate(round_)
        if self.state.alive:
            self._repeat(loop, round_, geometric)
        self.state = self.merged([*left, self.state])

    def _repeat(self, loop: ir.Loop, round_: Round, geometric: bool) -> None:
        before = self.checkpoint()
        if self.unroll_first or geometric or not loop.test_first or loop in self._needs_unrolling:
            if self._unroll(round_, before, geometric):
                return
            self.roll_back(before)
            self.summarize(round_)
        elif not self.summarize(round_):
            self._needs_unrolling.add(loop)
            self.roll_back(before)
            self._repeat(loop, round_, geometric)

    def _iterate(self, round_: Round) -> list[State]:
        """Run the body and the step. Returns the states that broke out."""
        outer, self.exits = self.exits, Exits()
        round_.body()
        inner, self.exits = self.exits, outer
        self.state = self.merged([*inner.continues, self.state])
        if self.state.alive:
            round_.step()
        return inner.breaks

    def _unroll(self, round_: Round, before: Checkpoint, geometric: bool) -> bool:
        left: list[State] = []
        rounds = undecided = 0
        sought: Term | None = None
        while self.state.alive:
            condition = self.state.decide(round_.test())
            if condition.value is None:
                undecided += 1
                sought = self.last_compared if sought is None else sought
                # One value is compared with the numbers of a table in turn.
                same = (self.last_compared - sought).value is not None
                searches = round_.looks_up and same and undecided <= _MAX_ROWS
                bounded = (geometric or searches) and self.unroll_first
                if not bounded and not _ends_soon(condition, self.last_compared):
                    return False
            left.append(self.state.fork(t.negate(condition)))
            if not self.state.alive:
                break
            if undecided > MAX_GEOMETRIC or not self.worth_unrolling(before, rounds):
                return False
            heap = dict(self.state.heap)
            broke = self._iterate(round_)
            left += broke
            undecided += bool(broke) * 8
            rounds += 1
            if geometric and all(self.state.heap.get(cell) is value for cell, value in heap.items()):
                self.state.alive = False  # nothing changes any more, so this path never leaves the loop
        self.state = self.merged([*left, self.state])
        return True

    def _run_foreach(self, loop: ir.ForEach) -> None:
        pointer, outer = self.place(loop.sequence), loop.sequence.type
        if isinstance(outer, RecordType) and outer.name == "std::array" and outer.fields:
            inner = outer.fields[0]
            pointer, outer = self.field(pointer, outer, inner.name, inner.type), inner.type
        sequence = self.load(pointer, outer)
        self.for_each_choice(sequence, lambda leaf: self._visit_items(loop, pointer, outer, leaf))

    def _visit_items(self, loop: ir.ForEach, pointer: Value, outer: Type, sequence: Value) -> None:
        declared = loop.variable.type
        element = declared.target if isinstance(declared, ReferenceType) else declared
        stored = outer.element if isinstance(outer, ArrayType) else element

        # A reference is to the item itself, so that its address and what is stored through it outlast the loop.
        refers = isinstance(declared, ReferenceType) and (not declared.const or isinstance(element, RecordType))
        in_place = refers and stored == element and isinstance(pointer, Pointer)
        in_place = in_place and not isinstance(self.load(pointer, outer), Choice)

        def visit(item: Value, key: Key | None = None) -> None:
            if key is not None and in_place and isinstance(pointer, Pointer):
                self.frame.scope[loop.variable] = Pointer(pointer.root, (*pointer.path, key), stored)
                self.execute(loop.body)
                return
            self.frame.scope[loop.variable] = self.temporary(element, self.converted(item, stored, element))
            self.execute(loop.body)
            if isinstance(declared, ReferenceType) and not declared.const:
                changed = self.load(self.frame.scope[loop.variable], element)
                if changed is not item and isinstance(pointer, Pointer):
                    self.store(pointer, outer, self._lost_in_loop("a container changed by a loop"))

        items: tuple[tuple[Term, Value], ...] = ()
        unknown: Value = sequence
        if isinstance(sequence, Sequence):
            items, unknown = sequence.items, sequence.rest
        elif isinstance(sequence, Record) and isinstance(outer, ArrayType) and (outer.length or 0) <= MAX_LONG:
            items, unknown = tuple((t.TRUE, sequence.get(index)) for index in range(outer.length or 0)), None
        if unknown is not None and unknown is not t.ZERO:
            self._visit_unknown(loop.variable.name, unknown, outer, lambda item: visit(self.typed(item, stored)))
        left: list[State] = []
        for index, (held, item) in enumerate(items):
            key = f"#{index}" if isinstance(sequence, Sequence) else t.const(index)
            absent = self.state.fork(t.negate(self.state.decide(held)))
            if self.state.alive:
                left += self._iterate(
                    Round(lambda: t.TRUE, partial(visit, self.typed(item, stored), key), lambda: None)
                )
            self.state = self.merged([self.state, absent])
        self.state = self.merged([*left, self.state])

    def _visit_unknown(self, name: str, sequence: Value, outer: Type, visit: Callable[[Value], None]) -> None:
        container = sequence if isinstance(sequence, Term) else self.lost_handle("a container")
        length = t.const(outer.length) if isinstance(outer, ArrayType) and outer.length else length_of(container)
        index = ir.Variable(f"position of {name}", LONG, self.at)
        cursor = self.frame.scope[index] = self.temporary(LONG, t.ZERO)

        def position() -> Term:
            return self.integer(self.load(cursor, LONG))

        def item() -> Term:
            return handle(f"{name}#", 0, (child(container, position()),))

        self.summarize(
            Round(
                test=lambda: t.less(position(), length),
                body=lambda: visit(item()),
                step=lambda: self.store(cursor, LONG, position() + 1),
                variables=(index,),
            )
        )

    def summarize(self, round_: Round) -> bool:
        """Run one iteration that stands for all. Returns whether every carried integer has a closed form."""
        before, serial, at = self.checkpoint(), self.serial, self.at
        general = Generalizer(self.fresh_name, self._lost_in_loop, self.is_made_once)
        reached = t.truth(t.symbol(self.fresh_name("reached"), 0, 1, t.PENDING))
        heap = dict(self.state.heap)
        self._seed(round_, heap, general)
        for _ in range(_MAX_PASSES):
            done = self._run_pass(round_, heap, reached)
            general.grew = False
            for cell, value in done.end.heap.items() if done.end.alive else ():
                if _outlives(cell, serial):
                    start = heap[cell] if cell in heap else self.initial(cell)
                    heap[cell] = general.covering(start, value)
            if not general.grew:
                break
            self.roll_back(before)
        else:
            self.gaps.append(Gap(self.at, "a loop that does not settle", kind=GapKind.LOOP_STATE))
        self.at = at
        if not done.end.alive:
            self._finish_single(general, reached, done)
            return True
        name = next((v.name for v in round_.variables if isinstance(v.type, IntType)), "iteration")
        return self._finish(general, reached, done, before.state, serial, name)

    def _lost_in_loop(self, reason: str) -> Term:
        return self.lost_handle(reason, GapKind.LOOP_STATE)

    def _seed(self, round_: Round, heap: dict[Hashable, Value], general: Generalizer) -> None:
        """Start from the variables that the loop's text changes, which usually saves a pass."""
        for variable in round_.variables:
            pointer = self.frame.scope.get(variable)
            if isinstance(pointer, Pointer) and not pointer.path and pointer.root in heap:
                value = heap[pointer.root]
                if isinstance(value, Term) and isinstance(variable.type, IntType):
                    start = self.integer(self.typed(value, variable.type))
                    heap[pointer.root] = general.placeholder(start, variable.name, variable.type.signed)
                elif isinstance(value, Address):
                    heap[pointer.root] = Address(value.region, general.placeholder(value.offset, variable.name))

    def _run_pass(self, round_: Round, heap: dict[Hashable, Value], reached: Term) -> _Pass:
        self.state.heap = dict(heap)
        self.state.assume(reached)
        earlier_returns = len(self.frame.returns)
        stopped = self.state.fork(t.negate(self.state.decide(round_.test())))
        tested = len(self.state.path)
        breaks = self._iterate(round_) if self.state.alive else []
        returns = self.frame.returns[earlier_returns:]
        del self.frame.returns[earlier_returns:]
        return _Pass(heap, tested, stopped, self.state, breaks, returns)

    def _finish_single(self, general: Generalizer, reached: Term, done: _Pass) -> None:
        """The loop never goes round, so its one iteration is exact."""
        known = {symbol: carried.start for symbol, carried in general.carried.items()}
        known[symbols(reached)[0]] = t.ONE
        self.definitions.update(known)
        rewrite = Rewriter(known, t.PENDING)

        def settled(state: State) -> State:
            result = State(map_terms(state.heap, rewrite), alive=state.alive)
            for condition in state.path:
                result.assume(rewrite(condition))
            return result

        self.frame.returns += map(settled, done.returns)
        self.state = self.merged([settled(state) for state in (*done.breaks, done.stopped)])

    def _finish(self, general: Generalizer, reached: Term, done: _Pass, entry: State, serial: int, name: str) -> bool:
        tested = {part for c in done.end.path[len(entry.path) + 1 : done.tested] for part in t.conjuncts(c)}
        whole = whole_chunks(general.carried, tested, serial)
        conditions, tested = tuple(map(whole, done.end.path[len(entry.path) + 1 :])), set(map(whole, tested))
        steps: dict[Term, Term] = {}
        for symbol, carried in general.carried.items():
            step = t.ZERO if carried.end is None else whole(carried.end) - symbol
            if not made_since(step, serial):
                steps[symbol] = step
        forms: dict[Term, Callable[[Term], Term]] = {
            symbol: partial(stepped, general.carried[symbol].start, step) for symbol, step in steps.items()
        }
        scaling = {s: form for s, carried in general.carried.items() if (form := scaled(s, carried))}
        if not self.on_device:  # where strides must be constants, so that only a bound is of use
            forms |= scaling

        # What a loop leaves behind is data if data decides when it stops.
        paths = (state.path[len(entry.path) :] for state in (done.end, *done.breaks))
        on_data = self.on_device and any(c.kinds & t.DATA for path in paths for c in path)
        driven = t.DATA if on_data else 0

        starts = [carried.start for symbol, carried in general.carried.items() if symbol not in forms]

        def values_at(count: Term, kind: int) -> dict[Term, Term]:
            values = {symbol: form(count) for symbol, form in forms.items()}
            for symbol, carried in general.carried.items():
                if symbol not in forms:
                    lost = self._havoc(carried.start, carried.end or symbol, kind | driven, sources=starts)
                    values[symbol] = bounded_like(scaling[symbol], lost) if symbol in scaling else lost
            return values

        steady = [part for c in conditions for part in t.conjuncts(c) if not _varies_freely(part, forms, serial)]
        erratic = [part for c in conditions for part in t.conjuncts(c) if part not in steady]
        probe = t.symbol("probe#", 0, MAX_ITERATIONS, self.counter_kind)
        at_probe = Rewriter({symbol: form(probe) for symbol, form in forms.items()}, t.PENDING)
        bound = iteration_bound((at_probe(part) for part in steady if part in tested), probe)
        counter = t.symbol(self.fresh_name(name), 0, bound, self.counter_kind) if bound else t.ZERO
        inside = values_at(counter, self.counter_kind & t.THREAD)
        earlier = [held_before(at_probe(part), probe, part in tested) for part in steady]
        held = t.all_of(Rewriter({probe: counter})(part) for part in earlier if part is not None)
        # That the test passes in some round does not show that the loop gets there.
        if None in earlier or (erratic and self.on_device):
            doubt = self._havoc(t.ZERO, t.all_of(erratic), self.counter_kind & t.THREAD, BOOL)
            held = t.both(held, t.either(t.equal(counter, 0), t.truth(doubt)))
        self.definitions.update(inside)
        self.definitions[symbols(reached)[0]] = held

        count = None if erratic or done.breaks else trip_count((at_probe(part) for part in tested), probe)
        if count is None:
            count = t.maximum(t.ZERO, self._havoc(t.ZERO, t.all_of(conditions), driven))
        final = values_at(count, 0)
        for symbol in steps:
            carried = general.carried[symbol]
            if carried.end is not None and whole(carried.end) is not carried.end:  # the last chunk may be short
                last = Rewriter({probe: count - 1})(at_probe(carried.end))
                final[symbol] = t.ite(t.at_least(count, 1), last, carried.start)
        self._leave(done, entry, serial, Rewriter(final, t.PENDING), counter, t.all_of(conditions))
        blind = any(value.kinds & t.LOST for value in (held, *inside.values())) or general.given_up
        return not (blind or general.blurred) or count.value is None or count.lo > MAX_SHORT

    def _havoc(self, start: Term, end: Term, kind: int, type_: IntType = LONG, sources: Iterable[Term] = ()) -> Term:
        """Stands for an integer without a closed form. It remembers the inputs that went into it."""
        per_thread = [source for source in sources if source.kinds & t.THREAD and not source.kinds & t.PENDING]
        inputs = (*per_thread, *(s for s in symbols(start, end) if not s.kinds & t.PENDING))[:16]
        kind |= t.DATA if (start.kinds | end.kinds | kind) & t.DATA else t.LOST
        return self.integer(self.unknown(type_, "a value computed by a loop", kind, inputs, GapKind.LOOP_NUMBER))

    def _leave(self, done: _Pass, entry: State, serial: int, final: Rewriter, counter: Term, held: Term) -> None:
        """Set the state after a summarized loop."""
        heap = dict(entry.heap)
        for cell, general in done.start.items():
            before = entry.heap[cell] if cell in entry.heap else self.initial(cell)
            if general is not before:
                last = done.end.heap.get(cell)
                better = self.after_loop(cell, before, last, counter)
                heap[cell] = _with_added_items(general, last, final) if better is None else better
        for state in (*done.breaks, *done.returns):
            for cell, value in state.heap.items():
                if cell == RESULT or not _outlives(cell, serial) or value is done.end.heap.get(cell):
                    continue
                start = done.start[cell] if cell in done.start else entry.heap.get(cell) or self.initial(cell)
                if value is not start:
                    by_data = self.on_device and any(c.kinds & t.DATA for c in state.path)
                    left = "a value set on leaving a loop"
                    lost = handle(self.fresh_name(left), t.DATA) if by_data else self._lost_in_loop(left)
                    heap[cell] = self._with_part_lost(heap.get(cell, start), value, start, lost)
        self.state = State(heap, entry.path, entry.known, domains=entry.domains)
        if done.returns:
            returned = self.state.fork(t.truth(self._havoc(t.ZERO, held, 0, BOOL)))
            results = {state.heap.get(RESULT) for state in done.returns if isinstance(state.heap.get(RESULT), Term)}
            same = len(results) == 1 and all(state.heap.get(RESULT) in results for state in done.returns)
            result = next(iter(results)) if same else None
            constant = isinstance(result, Term) and result.value is not None
            returned.heap[RESULT] = result if constant else self._lost_in_loop("a value returned from a loop")
            self.frame.returns.append(returned)

    def _with_part_lost(self, after: Value, left: Value, start: Value, lost: Term) -> Value:
        """What a loop leaves in a cell, without the parts that a way out of it changed since the round's `start`."""
        if left is start:
            return after
        after, start = (Record({}, each) if isinstance(each, Term) else each for each in (after, start))
        if not (isinstance(left, Record) and isinstance(after, Record) and isinstance(start, Record)):
            return lost
        if left.rest is not start.rest or start.items.keys() - left.items.keys():
            return lost
        parts = {
            key: self._with_part_lost(after.get(key), item, start.get(key), child(lost, as_key(key)))
            for key, item in left.items.items()
        }
        return Record(after.items | parts, after.rest)


def _outlives(cell: Hashable, serial: int) -> bool:
    """Whether the cell was there before the iteration that began at `serial`."""
    if isinstance(cell, Term):
        return not made_since(cell, serial)
    return not isinstance(cell, int) or cell <= serial


def _with_added_items(general: Value, last: Value, final: Rewriter) -> Value:
    """The value after a loop. Containers keep the items that the symbolic iteration added."""
    if isinstance(general, Sequence) and isinstance(last, Sequence):
        return replace(last, repeats=True)
    if isinstance(general, Record) and isinstance(last, Record):
        return Record({k: _with_added_items(v, last.get(k), final) for k, v in general.items.items()}, general.rest)
    if general is None and last is not None:
        # Written for the first time inside the loop, so it holds what some iteration left there.
        return last if not isinstance(last, Term | Choice) else None
    result: Value = map_terms(general, final)
    return result


def _varies_freely(condition: Term, forms: Collection[Term], serial: int) -> bool:
    """Whether the condition depends on something made in the iteration, other than integers with a closed form."""
    return any(
        part.op == "sym" and part not in forms and made_since(part, serial) for part in subterms([condition], 0, False)
    )


def _ends_soon(condition: Term, compared: Term) -> bool:
    """Whether a counting loop can only run a few more times. `compared` is the difference that its test looked at."""
    if compared.finite and max(-compared.lo, compared.hi) <= MAX_SHORT:
        return True
    return any(part.op == "ge" and part.args[0].hi < MAX_SHORT // 2 for part in t.conjuncts(condition))
