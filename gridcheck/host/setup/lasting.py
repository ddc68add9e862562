"""What a set-up stored or checked still holds at the launch only if nothing else writes it."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import replace

from gridcheck.host.effects import makes_objects
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.kinds import may_hold_pipeline
from gridcheck.host.library.containers import owned_by
from gridcheck.host.metal.buffers import contents_cell
from gridcheck.host.metal.state import is_encoder_cell
from gridcheck.host.setup.plan import Setup
from gridcheck.host.virtuals import as_called, relatives
from gridcheck.host.writers import (
    Slot,
    assigned_by,
    assigns_whole,
    is_widely_named,
    last_word,
    nodes_of,
    only_releases,
    slots_in,
    users,
    writers,
)
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType, PointerType, RecordType, Type
from gridcheck.ir.walk import walk
from gridcheck.records.launch import holds_pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import State
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    handle,
    is_handle,
    map_terms,
    terms_in,
)


def keep_what_lasts(host: HostEvaluator, ran: Collection[str], setup: Setup) -> None:
    """Moves what lasts out of the heap, to be the value of its cell until something writes it."""
    keeper = _Keeper(host, ran, setup)
    _name_lost_numbers(host)
    for cell, value in host.state.heap.items():
        if isinstance(cell, tuple) and cell[0] == "global":
            variable = host.globals[cell[1]]
            value = keeper.kept(Slot("", variable.name, variable.at.path), variable.type, value)
        elif isinstance(cell, tuple) and cell[0] == "singleton" and isinstance(value, Record):
            types = host.singleton_fields[cell[1]]
            items = {
                name: keeper.kept(Slot(cell[1], str(name)), types[str(name)], item)
                for name, item in value.items.items()
            }
            value = Record(items, host.singleton(cell[1]))
        elif isinstance(cell, Term) and cell in host.fields and isinstance(value, Record):
            # An Objective-C collection, which a field only points to.
            listed = _without_unknown_items(host, value.get(0), host.fields[cell] in setup.queues)
            if listed is not None:
                host.lasting[cell] = Record({0: listed})
        if value is not None and not isinstance(cell, Term) and not is_encoder_cell(cell):
            host.lasting[cell] = value
    keeper.unset_fields()
    for cell in keeper.stale:
        del host.lasting[cell]
    checks = [part for condition in host.state.path for part in t.conjuncts(condition)]
    host.state = State()
    for check in checks:
        if not any(map(keeper.changes_later, host.slots_of(check))):
            host.state.assume(check)
    host.metal.encoders.start_over()
    host.metal.allocations = {buffer: replace(made, kept=True) for buffer, made in host.metal.allocations.items()}


def _name_lost_numbers(host: HostEvaluator) -> None:
    """A number that a set-up got from a file or a probe is an input, as it would be with no set-up in view."""
    inputs: dict[Term, Term] = {}

    def visit(name: str, value: Value) -> None:
        for key, item in value.items.items() if isinstance(value, Record) else ():
            visit(key if isinstance(key, str) else name, item)
        for lost in symbols(value, kinds=t.LOST) if isinstance(value, Term) and not value.kinds & t.HANDLE else ():
            if lost.own_kinds & t.LOST and not is_handle(lost) and lost not in inputs:
                inputs[lost] = t.symbol(host.fresh_name(name), max(lost.lo, 0), lost.hi, t.INPUT)

    for cell, value in host.state.heap.items():
        if isinstance(cell, tuple) and cell[0] in ("global", "singleton"):
            visit(last_word(host.globals[cell[1]].name) if cell[0] == "global" else "", value)
    if inputs:
        rename = Rewriter(inputs, t.LOST)
        host.state.heap, host.metal.allocations = map_terms((host.state.heap, host.metal.allocations), rename)
        host.quotients = {rename(each): (rename(a), rename(b)) for each, (a, b) in host.quotients.items()}


class _Keeper:
    """`stale` collects the cells of the buffers that other code may fill."""

    def __init__(self, host: HostEvaluator, ran: Collection[str], setup: Setup) -> None:
        self._host, self._ran, self._setup = host, ran, setup
        self.stale: set[Hashable] = set()
        self._on_heap: dict[Pointer, RecordType] = {}  # the objects that lasting pointers lead to

    def unset_fields(self) -> None:
        """A field that the set-up left zero in such an object is unknown, if another function writes it."""
        host = self._host
        for pointer, type_ in self._on_heap.items():
            whole = host.lasting.get(pointer.root)
            record = whole.get(0) if pointer.path and isinstance(whole, Record) else whole
            if not isinstance(record, Record) or not isinstance(whole, Record):
                continue
            unset = (Slot(type_.name, member.name) for member in type_.fields if record.get(member.name) is t.ZERO)
            later: dict[str | int, Value] = {s.name: self._unknown(s) for s in unset if self.changes_later(s)}
            record = Record(record.items | later, record.rest)
            host.lasting[pointer.root] = Record(whole.items | {0: record}, whole.rest) if pointer.path else record

    def _unknown(self, slot: Slot) -> Term:
        later = handle(self._host.fresh_name(last_word(slot.name)), t.INPUT)
        self._host.fields[later] = slot
        return later

    def _other_writers(self, slot: Slot) -> list[ir.Function]:
        host = self._host
        unrun = (each for each in writers(host.program, slot, relatives(host, slot)) if each.key not in self._ran)
        return [each for each in unrun if not only_releases(each) and as_called(host, each).key not in self._ran]

    def changes_later(self, slot: Slot) -> bool:
        """Whether a number that the set-up only read may be another at the launch."""
        if is_widely_named(self._host.program, slot, relatives(self._host, slot)):
            return True
        others = self._other_writers(slot)
        return any((slot.record, slot.name) in assigned_by(each) and not each.constructor for each in others)

    def kept(self, slot: Slot, type_: Type, value: Value) -> Value:
        host = self._host
        others = self._other_writers(slot)
        for _, leaf in alternatives(value):
            whole = isinstance(leaf, Pointer) and isinstance(leaf.root, int) and leaf.path in ((), (t.ZERO,))
            if whole and isinstance(leaf, Pointer) and isinstance(leaf.type, RecordType) and not leaf.type.library:
                self._on_heap[leaf] = leaf.type
        copiers = (function for function in others if not makes_objects(host.program, function))
        if holds_pipeline(value) and any(_copies_pipeline_to(slot, function) for function in copiers):
            return host.lost_handle(f"a pipeline that is assigned to `{slot.name}` elsewhere")
        if (listed := _without_unknown_items(host, value, slot in self._setup.queues)) is not None:
            return listed
        if filled := [cell for cell in map(contents_cell, terms_in(value)) if cell in host.state.heap]:
            followed = {*self._ran, self._setup.reader, *host.focus.skipped}
            using = users(host.program, slot, relatives(host, slot))
            if any(_may_fill_buffer(each) for each in using if each.key not in followed):
                self.stale.update(filled)
        return self._unchanged_part(slot, type_, value, others)

    def _unchanged_part(self, slot: Slot, type_: Type, value: Value, others: list[ir.Function]) -> Value:
        if isinstance(value, Record) and isinstance(type_, RecordType) and not type_.library:
            if holds_pipeline(value) or not any(assigns_whole(function, slot) for function in others):
                return self._field_by_field(type_, value, others)
        elif self._is_lasting_object(slot, value, others) or (
            not others and not (isinstance(value, Term) and value.kinds & t.LOST)
        ):
            return value
        # Not the symbol that the set-up read: `if (ready) return;` says nothing of the flag's later value.
        return self._unknown(slot)

    def _field_by_field(self, type_: RecordType, value: Record, outer: list[ir.Function]) -> Record:
        items = dict(value.items)
        for member in type_.fields:
            slot = Slot(type_.name, member.name)
            if outer and (item := value.get(member.name)) is not None:
                named = dict.fromkeys((*outer, *self._other_writers(slot)))
                changing = [each for each in named if (slot.record, slot.name) in assigned_by(each)]
                items[member.name] = self._unchanged_part(slot, member.type, item, changing)
        return Record(items, value.rest)

    def _is_lasting_object(self, slot: Slot, value: Value, others: list[ir.Function]) -> bool:
        host = self._host
        if isinstance(value, Pointer):
            pointee = host.follow(value.root, value.path)
            collects = pointee is t.ZERO or isinstance(pointee, Sequence)
            return not collects or _without_unknown_items(host, pointee, False) is not None
        leaves = [leaf for _, leaf in alternatives(value)]
        if any(isinstance(leaf, Term) and leaf in host.metal.allocations for leaf in leaves):
            return not any(assigns_whole(function, slot) for function in others)
        return holds_pipeline(value) or any(isinstance(leaf, Pointer) for leaf in leaves)


def _copies_pipeline_to(slot: Slot, function: ir.Function) -> bool:
    assignments = (node for node in nodes_of(function) if isinstance(node, ir.Assign) and may_hold_pipeline(node.type))
    copies = (
        node
        for node in assignments
        if any(isinstance(n, ir.Member | ir.Local | ir.GlobalRef) for n in walk(node.value))
    )
    return any((slot.record, slot.name) in slots_in(node.target) for node in copies)


def _may_fill_buffer(function: ir.Function) -> bool:
    """Whether it gets a pointer through which words of a buffer can be written."""
    casts = (node.type for node in nodes_of(function) if isinstance(node, ir.Cast))
    to_words = any(
        isinstance(to, PointerType)
        and not to.const
        and isinstance(to.target, IntType | RecordType)
        and not getattr(to.target, "library", False)
        for to in casts
    )
    return to_words or any(isinstance(n, ir.Call) and n.function.short_name == "memcpy" for n in nodes_of(function))


def _without_unknown_items(host: HostEvaluator, value: Value, is_queue: bool) -> Value:
    """A list of pipelines or of launches, whose writers have all run. None for anything else."""
    if isinstance(value, Sequence):
        owns = any(owned_by(host, item) for _, item in value.items)
        return replace(value, rest=None) if value.items and (is_queue or owns or holds_pipeline(value)) else None
    if isinstance(value, Record) and is_queue and value.items:
        return Record(value.items)
    return None
