"""The layer of the host evaluator that decides which loops are unrolled, and records those around a launch."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from gridcheck.host.focus import Focus
from gridcheck.host.library import foundation, loops, maps
from gridcheck.host.metal.state import is_encoder_cell
from gridcheck.host.objects import Objects
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import PointerType, RecordType
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.launch import Barrier, BufferSlice, HostLoop, Launch, Pipeline, Placed
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.induction import made_since, trip_count
from gridcheck.symbolic.evaluator.loops import Checkpoint, Round, _Pass
from gridcheck.symbolic.evaluator.memory import GapKind
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.rewrite import Rewriter, mentions, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Record, Value, map_terms, terms_in

SUMMARY_STEPS = 40  # what summarizing a loop costs, in statements
MAX_ROUNDS = 70
_DEEPEST_RERUN = 2
LOOP_STEPS = 2_000
MAX_REPEATED_LAUNCHES = 8
MAX_STAGES = 16  # launches of a loop that doubles or halves, whose exact strides prove best


@dataclass
class _Unrolling:
    """The counters at the start of a loop, and how far its test was from failing."""

    steps: int
    pipelines: int
    launches: int
    geometric: bool
    first_distance: int | None = None


@dataclass
class _Summarizing:
    """The counters at the start of a loop, and the cells of the buffers and encoders that its iteration made."""

    launches: int
    serial: int
    barriers: int = 0
    made: dict[Hashable, Value] = field(default_factory=dict)


class HostLoops(Objects):
    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__(program, knowledge, focus)
        self._unrolling = _Unrolling(0, 0, 0, False)
        self._summarizing = _Summarizing(0, 0)
        self.last_rounds: dict[Term, Term] = {}  # the counter of a loop's last iteration, with that of any

    def _unroll(self, round_: Round, before: Checkpoint, geometric: bool) -> bool:
        outer, self._unrolling = (
            self._unrolling,
            _Unrolling(self.steps, self.pipelines_made, len(self.metal.launches), geometric),
        )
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
        if any(len(log) > length for log, length in before.lengths if log is self.metal.launches or log is self.queued):
            staged = loop.geometric and len(self.metal.launches) - loop.launches <= MAX_STAGES
            return staged or (distance is not None and total <= MAX_REPEATED_LAUNCHES)
        cheap = total <= MAX_ROUNDS and (self.steps - loop.steps) * total // rounds <= LOOP_STEPS
        return (cheap or loop.pipelines < self.pipelines_made) and super().worth_unrolling(before, rounds)

    def after_loop(self, cell: Hashable, before: Value, last: Value, counter: Term) -> Value:
        if not (isinstance(cell, tuple) and cell[0] == "contents") or counter.value is not None:
            return None
        # What stays in a buffer was written by the last iteration, which need not be the one that is being checked.
        other = t.symbol(self.fresh_name("last " + show(counter)), counter.lo, counter.hi, t.INPUT)
        self.last_rounds[other] = counter
        resolve, rename = self.resolver(), Rewriter({counter: other})
        result: Value = map_terms(last, lambda term: rename(resolve(term)))
        return result

    def is_made_once(self, value: Value) -> bool:
        return isinstance(value, Pipeline) and not any(term.kinds & t.PENDING for term in terms_in(value))

    def summarize(self, round_: Round) -> bool:
        self.steps += SUMMARY_STEPS
        entry, serial, earlier = self.state.copy(), self.serial, len(self.metal.launches)
        outer, self._summarizing = self._summarizing, _Summarizing(earlier, serial, len(self.metal.encoders.barriers))
        own = self._summarizing
        try:
            exact = super().summarize(round_)
        finally:
            self._summarizing = outer
        self.state.heap.update(own.made)
        # Within nested loops, each further level would double the work.
        inside = [each for each in self.metal.launches[earlier:] if len(each.loops) <= _DEEPEST_RERUN]
        if self._swaps_buffers(inside, serial):
            self._run_first_rounds(round_, entry, 2)
        elif self._sized_by_lost_values(inside, serial):
            self._run_first_rounds(round_, entry, 1 + any(launch.concurrent is t.TRUE for launch in inside))
        return exact

    def _run_pass(self, round_: Round, heap: dict[Hashable, Value], reached: Term) -> _Pass:
        """An object that an iteration makes is new each time, so its cell is not carried to the next."""
        done, loop = super()._run_pass(round_, heap, reached), self._summarizing
        of_objects = (cell for cell in done.end.heap if isinstance(cell, tuple) and isinstance(cell[1], Term))
        loop.made = {cell: done.end.heap.pop(cell) for cell in list(of_objects) if made_since(cell[1], loop.serial)}
        return done

    def _leave(self, done: _Pass, entry: State, serial: int, final: Rewriter, counter: Term, held: Term) -> None:
        if counter.value is None and (inside := self.metal.launches[self._summarizing.launches :]):
            tests = (part for part in t.conjuncts(self.resolver()(held)) if mentions(part, counter))
            loop = HostLoop(counter, None if done.breaks else trip_count(tests, counter), self.at)
            barriers = [barrier for _, barrier in self.metal.encoders.barriers[self._summarizing.barriers :]]
            made = tuple(buffer for buffer in self.metal.allocations if made_since(buffer, serial))
            for launch in inside:
                # What each round makes for itself, a buffer or the encoder, is shared with no other round.
                apart = made_since(launch.encoder, serial)
                own = Barrier(t.TRUE, launch.stack[-1], buffers=apart, textures=apart, resources=made)
                launch.loops = (replace(loop, barriers=(*barriers, own)), *launch.loops)
        super()._leave(done, entry, serial, final, counter, held)
        for cell, lost in list(self.state.heap.items()):
            if is_encoder_cell(cell) and isinstance(lost, Term):  # it changed on a way out of the loop
                before = entry.heap.get(cell) or self.initial(cell)
                ends = [state.heap.get(cell, before) for state in (done.end, *done.breaks, *done.returns)]
                parts = before.items.items() if isinstance(before, Record) else ()
                same = {name: part for name, part in parts if all(self.member(end, str(name)) is part for end in ends)}
                self.state.heap[cell] = Record(same, lost)

    def _sized_by_lost_values(self, launches: list[Launch], serial: int) -> bool:
        sizes = map(self.resolver(), (size for each in launches for size in (*(each.grid or ()), *each.threads)))
        lost = (symbol for symbol in symbols(*sizes, kinds=t.LOST) if made_since(symbol, serial))
        return any(gap and gap.kind is GapKind.LOOP_NUMBER for gap in map(self.origin, lost))

    def _swaps_buffers(self, launches: list[Launch], serial: int) -> bool:
        """Whether a round binds a buffer that the one before it chose."""
        # A slot that an earlier round left set is lost too, but as a whole.
        slots = (slot for each in launches for slot in each.bindings.items.values() if isinstance(slot, Placed))
        bound = symbols(
            *terms_in(tuple(slot.value for slot in slots if isinstance(slot.value, BufferSlice))), kinds=t.LOST
        )
        carried = (symbol for symbol in bound if symbol.kinds & t.HANDLE and made_since(symbol, serial))
        return any(gap and gap.kind is GapKind.LOOP_STATE for gap in map(self.origin, carried))

    def _run_first_rounds(self, round_: Round, entry: State, count: int) -> None:
        """For their launches alone. Their values are exact, so a witness may rest on them."""
        state, self.state, returns = self.state, entry, len(self.frame.returns)
        for _ in range(count):
            if self.state.alive:
                self.state.assume(self.state.decide(round_.test()))
            if self.state.alive:
                self._iterate(round_)
        del self.frame.returns[returns:]
        self.state = state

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
