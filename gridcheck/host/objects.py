"""The layer of the host evaluator that knows where pipelines are kept: in fields, globals and caches."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice, product

from gridcheck.host.core import HostCore
from gridcheck.host.effects import failing_returns, goes_on_after
from gridcheck.host.focus import Focus
from gridcheck.host.kinds import has_metal_object, holds_numbers, is_collection_of_objects, is_table, may_hold_pipeline
from gridcheck.host.metal.caches import note_store
from gridcheck.host.writers import Slot, declaring, is_ever_written, only_releases, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.ir.types import PointerType, RecordType, Type
from gridcheck.project.knowledge import Knowledge
from gridcheck.records.launch import THIS, Pipeline, comes_from, holds_pipeline, is_null_test
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import GapKind, as_key
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, text_of
from gridcheck.symbolic.values import (
    Choice,
    Closure,
    Key,
    Pointer,
    Record,
    Value,
    alternatives,
    handle,
    is_handle,
    merge,
    pointed_at,
    terms_in,
)


class Objects(HostCore):
    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__(program, knowledge, focus)
        self.queue_slots: dict[Hashable, dict[Term, int]] = {}  # for each array that a set-up appends to
        self.owner = ""  # the class of the function that is being evaluated
        self.instances: dict[str, set[Term]] = {}  # the unknown objects of each record that were looked into
        self.holders: list[Term] = []  # the fields and globals that were read and whose types have room for a pipeline
        self.tables: set[Slot] = set()
        self.engines: set[str] = set()  # records that hold an engine's state, as opposed to its arguments
        self.rival_objects: set[Term] = set()
        self.made_records: set[str] = set()  # those of which the evaluation has used an object of its own
        self.singleton_fields: dict[str, dict[str, Type]] = {}
        self.stored: set[Hashable] = set()  # the places in which a set-up has put something
        self.stored_earlier: set[Hashable] = set()  # the same, before its current function
        self.replaced_earlier = False
        self._pipelines_stored = 0
        self._latest_instance: dict[str, Value] = {}
        self._filled_through: dict[Hashable, Value] = {}

    def singleton(self, record: str) -> Term:
        return handle("this" if record == self.owner else record.rpartition("::")[2], t.INPUT)

    def initial(self, cell: Hashable) -> Value:
        if isinstance(cell, tuple) and cell[0] == "singleton" and cell not in self.lasting:
            return self.singleton(cell[1])
        return super().initial(cell)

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

    def _is_in_queue(self, field: Pointer) -> bool:
        """Whether it is a field of an item that has been added to a list."""
        item = field.path[-2] if len(field.path) > 1 and field.path[-1] != "second" else None
        return (isinstance(item, str) and item.startswith("#")) or (field.root, field.path[:-2]) in self.queue_slots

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

    def field(self, record: Value, outer: Type, name: str, fallback: Type) -> Value:
        if isinstance(record, Term) and is_handle(record):
            self.state.learn(t.truth(record))  # or the access would be undefined
        if not isinstance(outer, RecordType) or outer.library:
            return super().field(record, outer, name, fallback)
        outer = declaring(outer, name)
        if outer.name in self.focus.singletons:
            self._latest_instance[outer.name] = record
            self.singleton_fields.setdefault(outer.name, {})[name] = fallback
            record = Pointer(("singleton", outer.name), (), outer)
        pointer = super().field(record, outer, name, fallback)
        if isinstance(pointer, Pointer):
            held = self.follow(pointer.root, pointer.path)
            if holds_numbers(fallback) and (
                not isinstance(pointer.root, int)
                or pointer.root in self.lasting
                or (isinstance(held, Term) and is_handle(held))
            ):
                self.numbers_read[pointer] = Slot(outer.name, name)
            if (
                isinstance(pointer.root, int)
                and pointer.root not in self.lasting
                and not (isinstance(held, Term) and is_handle(held))
            ):
                self.made_records.add(outer.name)
            if isinstance(held, Term) and is_handle(held) and held not in self.fields and held.parts:
                self.fields[held] = Slot(outer.name, name)
                if may_hold_pipeline(fallback) or is_collection_of_objects(fallback):
                    self.holders.append(held)
                if is_table(fallback):
                    self.tables.add(Slot(outer.name, name))
                self.instances.setdefault(outer.name, set()).add(pointed_at(held.parts[0]))
                if held.parts[0] is THIS or has_metal_object(outer):
                    self.engines.add(outer.name)
        return pointer

    def _place_globalref(self, expression: ir.GlobalRef) -> Value:
        place, variable = super()._place_globalref(expression), expression.variable
        if isinstance(place, Pointer) and not variable.const and holds_numbers(variable.type):
            self.numbers_read[place] = Slot("", variable.name, variable.at.path)
        return place

    def _value_aggregate(self, expression: ir.Aggregate) -> Value:
        value, type_ = super()._value_aggregate(expression), expression.type
        if isinstance(type_, RecordType) and type_.name in self.focus.singletons and isinstance(value, Record):
            instance = self.temporary(type_, None)
            for member in type_.fields:
                self.store(self.field(instance, type_, member.name, member.type), member.type, value.get(member.name))
        return value

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        if isinstance(value, Pipeline) and isinstance(pointer, Pointer) and self._is_in_queue(pointer):
            value = replace(value, queued=self.stack())
        if isinstance(value, Term) and value in self.metal.allocations and _outlasts_the_call(pointer):
            self.metal.allocations[value] = replace(self.metal.allocations[value], kept=True)
        kept = isinstance(pointer, Pointer) and isinstance(pointer.root, Term | tuple)
        if kept and isinstance(pointer, Pointer) and self.setting_up:
            self._note_stored(pointer, value)
        if kept and isinstance(pointer, Pointer) and not isinstance(value, Term) and holds_pipeline(value):
            self._pipelines_stored += 1
            old = self.follow(pointer.root, pointer.path)
            for path in {pointer.path, *_spelled_out(pointer.path)}:
                self._note_overwritten(self.follow(pointer.root, path), value)
            self._remember_index(pointer)
            value = self._with_slot_as_key(pointer, old, value)
            if isinstance(pointer.root, tuple) and pointer.root[0] == "singleton":
                value = self._beside_rivals(pointer, self._latest_instance.get(pointer.root[1]), value)
        if isinstance(pointer, Pointer) and pointer.path and isinstance(value, Term) and value.kinds:
            note_store(self, pointer, value)
        super().store(pointer, type_, value)

    def _note_stored(self, pointer: Pointer, value: Value) -> None:
        place, numeric = (pointer.root, pointer.path), holds_numbers(pointer.type)
        if place in self.stored_earlier and (old := self.narrowed(self.follow(*place))) is not value:
            if holds_pipeline(old):
                self.replaced_earlier |= holds_pipeline(value) and not _names(old) == _names(value) != set()
            else:
                self.replaced_earlier |= (numeric and old not in self.fields) or (
                    self._has_buffer(old) and self._has_buffer(value)
                )
        if self._has_buffer(value):
            self.last_made_under = self.state.path
        self.stored.add(place)

    def _has_buffer(self, value: Value) -> bool:
        """Whether it is a buffer that was made in view, or wraps one."""
        parts = value.items.values() if isinstance(value, Record) else [value]
        return any(isinstance(part, Term) and part in self.metal.allocations for part in parts)

    def _remember_index(self, pointer: Pointer) -> None:
        """A store at an index that is not one of a few constants is kept as an edit, so that it can be read back."""
        for depth, key in enumerate(pointer.path):
            if isinstance(key, Term) and not key.finite and not key.kinds & (t.PENDING | t.LOST | t.DATA):
                array = self.follow(pointer.root, pointer.path[:depth])
                if isinstance(array, Term) and is_handle(array) and not self.setting_up:
                    self.containers.add(array)

    def _with_slot_as_key(self, pointer: Pointer, old: Value, value: Value) -> Value:
        """A variable or an array that is filled on first use is a cache, and the index is its key."""
        shared = pointer.root is THIS or (isinstance(pointer.root, tuple) and pointer.root[0] == "global")
        if self.setting_up or not shared or not isinstance(value, Pipeline) or value.key is not None:
            return value
        indices = [key for key in pointer.path if isinstance(key, Term) and key.value is None]
        first_use = isinstance(old, Term) and old.value is None and self.state.decide(t.truth(old)) is t.FALSE
        chosen = value.name.literal is None and all(term.finite for term in terms_in(value.name))
        if not first_use or not (indices or chosen) or any(index.kinds & t.LOST for index in indices):
            return value
        return replace(value, key=text_of([part for index in indices for part in ("[", Decimal(index), "]")]))

    def _beside_rivals(self, pointer: Pointer, instance: Value, value: Value) -> Value:
        """If the record proves to have several objects, a launch may use the pipeline of any of them."""
        first = self._filled_through.setdefault((pointer.root, pointer.path), instance)
        old = self.follow(pointer.root, pointer.path)
        if first == instance or not holds_pipeline(old) or _names(old) == _names(value) != set():
            return value
        which = self.unknown_condition("which of several objects holds the pipeline")
        self.rival_objects.update(symbols(which))
        return merge(which, value, old)

    def _note_overwritten(self, old: Value, new: Value) -> None:
        if isinstance(new, Record):
            for key, item in new.items.items():
                self._note_overwritten(self.member(old, as_key(key)), item)
        else:
            self.caches.overwritten.update(leaf for _, leaf in alternatives(old) if isinstance(leaf, Term))

    def inline(self, call: Invocation, function: ir.Function, closure: Closure | None = None) -> Value:
        stored = self._pipelines_stored
        result = super().inline(call, function, closure)
        return (
            self._without_cache_hits(result)
            if stored < self._pipelines_stored and isinstance(result, Choice)
            else result
        )

    def _without_cache_hits(self, result: Choice) -> Value:
        """A function that searches a list, and else adds a new pipeline to it, finds what it would have made."""

        def is_hit(leaf: Value) -> bool:
            gap = self.origin(leaf)
            return gap is not None and gap.kind is not GapKind.OTHER

        options = alternatives(result)
        if not any(is_hit(leaf) for _, leaf in options) or not holds_pipeline(result):
            return result
        made: Value = None
        for held, leaf in options:
            made = made if is_hit(leaf) else merge(held, leaf, made)
        return made


def _outlasts_the_call(pointer: Value) -> bool:
    """Whether it points into a global, or to a field of an object that was there before."""
    if not isinstance(pointer, Pointer):
        return False
    in_field = isinstance(pointer.root, Term) and any(isinstance(key, str) for key in pointer.path)
    return in_field or isinstance(pointer.root, tuple)


def _spelled_out(path: tuple[Key, ...]) -> list[tuple[Key, ...]]:
    """The path with each index that is a choice among constants replaced by each of them."""
    options: list[list[Key]] = [
        [*map(t.const, t.value_cases(key) or ())] if isinstance(key, Term) else [] for key in path
    ]
    return list(islice(product(*(each or [key] for each, key in zip(options, path, strict=True))), t.MAX_CASES))


def _names(value: Value) -> set[str | None]:
    return {leaf.name.literal for _, leaf in alternatives(value) if isinstance(leaf, Pipeline)} - {None}
