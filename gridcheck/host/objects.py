"""The layer of the host evaluator that knows where pipelines are kept: in fields, globals and caches."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice, product

from gridcheck.host.focus import Focus
from gridcheck.host.models import family_of
from gridcheck.host.writers import Slot
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ArrayType, PointerType, RecordType, Type
from gridcheck.records.launch import THIS, Pipeline, holds_pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Evaluator, Invocation
from gridcheck.symbolic.evaluator.memory import as_key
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


def _is_table(type_: Type) -> bool:
    target = type_.target if isinstance(type_, PointerType) else type_
    if isinstance(target, RecordType):
        return target.name == "std::array" or family_of(target.name) in ("sequence", "map")
    return isinstance(target, ArrayType | PointerType)


def _is_collection_of_objects(type_: Type) -> bool:
    """Objective-C's, whose types do not say what they hold."""
    return isinstance(type_, PointerType) and _is_table(type_) and getattr(type_.target, "name", "").startswith("NS")


def may_hold_pipeline(type_: Type, depth: int = 4) -> bool:
    inner = type_.target if isinstance(type_, PointerType) else type_.element if isinstance(type_, ArrayType) else None
    if inner is not None or not isinstance(type_, RecordType):
        return inner is not None and may_hold_pipeline(inner, depth)
    parts = (*type_.arguments, *(member.type for member in type_.fields)) if depth else ()
    return "ComputePipelineState" in type_.spelling or any(may_hold_pipeline(part, depth - 1) for part in parts)


def _has_metal_object(record: RecordType) -> bool:
    targets = (member.type.target for member in record.fields if isinstance(member.type, PointerType))
    return any(
        isinstance(target, RecordType) and "MTL" in target.name and "Buffer" not in target.name for target in targets
    )


class Objects(Evaluator):
    def __init__(self, focus: Focus) -> None:
        super().__init__()
        self.focus = focus
        self.owner = ""  # the class of the function that is being evaluated
        self.fields: dict[Term, Slot] = {}  # the field or global that a handle was read from
        self.instances: dict[str, set[Term]] = {}  # the unknown objects of each record that were looked into
        self.holders: list[Term] = []  # the fields and globals that were read and whose types have room for a pipeline
        self.tables: set[Slot] = set()
        self.engines: set[str] = set()  # records that hold an engine's state, as opposed to its arguments
        self.overwritten: set[Value] = set()  # handles whose place was given a pipeline: cached copies of it
        self.rival_objects: set[Term] = set()
        self.pipelines_kept: set[Hashable] = set()  # the places that were given one
        self.earlier_pipelines: set[Hashable] = set()  # the same, before the current function of a set-up
        self.replaced_pipeline = self.setting_up = False
        self._pipelines_stored = 0
        self._latest_instance: dict[str, Value] = {}
        self._filled_through: dict[Hashable, Value] = {}

    def singleton(self, record: str) -> Term:
        return handle("this" if record == self.owner else record.rpartition("::")[2], t.INPUT)

    def initial(self, cell: Hashable) -> Value:
        if isinstance(cell, tuple) and cell[0] == "singleton" and cell not in self.lasting:
            return self.singleton(cell[1])
        return super().initial(cell)

    def field(self, record: Value, outer: Type, name: str, fallback: Type) -> Value:
        if isinstance(record, Term) and is_handle(record):
            self.state.learn(t.truth(record))  # or the access would be undefined
        if not isinstance(outer, RecordType) or outer.library:
            return super().field(record, outer, name, fallback)
        if outer.name in self.focus.singletons:
            self._latest_instance[outer.name] = record
            record = Pointer(("singleton", outer.name), (), outer)
        pointer = super().field(record, outer, name, fallback)
        if isinstance(pointer, Pointer):
            held = self.follow(pointer.root, pointer.path)
            if isinstance(held, Term) and is_handle(held) and held not in self.fields and held.args[1]:
                self.fields[held] = Slot(outer.name, name)
                if may_hold_pipeline(fallback) or _is_collection_of_objects(fallback):
                    self.holders.append(held)
                if _is_table(fallback):
                    self.tables.add(Slot(outer.name, name))
                self.instances.setdefault(outer.name, set()).add(pointed_at(held.args[1][0]))
                if held.args[1][0] is THIS or _has_metal_object(outer):
                    self.engines.add(outer.name)
        return pointer

    def _value_aggregate(self, expression: ir.Aggregate) -> Value:
        value, type_ = super()._value_aggregate(expression), expression.type
        if isinstance(type_, RecordType) and type_.name in self.focus.singletons and isinstance(value, Record):
            instance = self.temporary(type_, None)
            for member in type_.fields:
                self.store(self.field(instance, type_, member.name, member.type), member.type, value.get(member.name))
        return value

    def store(self, pointer: Value, type_: Type, value: Value) -> None:
        kept = isinstance(pointer, Pointer) and isinstance(pointer.root, Term | tuple)
        if kept and isinstance(pointer, Pointer) and not isinstance(value, Term) and holds_pipeline(value):
            self._pipelines_stored += 1
            place = (pointer.root, pointer.path)
            self.pipelines_kept.add(place)
            old = self.follow(*place)
            self.replaced_pipeline |= (
                place in self.earlier_pipelines and holds_pipeline(old) and not _names(old) == _names(value) != set()
            )
            for path in {pointer.path, *_spelled_out(pointer.path)}:
                self._note_overwritten(self.follow(pointer.root, path), value)
            self._remember_index(pointer)
            value = self._with_slot_as_key(pointer, old, value)
            if isinstance(pointer.root, tuple) and pointer.root[0] == "singleton":
                value = self._beside_rivals(pointer, self._latest_instance.get(pointer.root[1]), value)
        super().store(pointer, type_, value)

    def _remember_index(self, pointer: Pointer) -> None:
        """A store at an index that is not one of a few constants is kept as an edit, so that it can be read back."""
        for depth, key in enumerate(pointer.path):
            if isinstance(key, Term) and not key.finite and not key.kinds & (t.PENDING | t.LOST | t.DATA):
                array = self.follow(pointer.root, pointer.path[:depth])
                if isinstance(array, Term) and is_handle(array) and not self.setting_up:
                    self.containers.add(array)

    def owned_by(self, item: Value) -> list[Pointer]:
        """The objects made here that a pointer, or a smart pointer, leads to and that hold a pipeline."""
        parts = item.items.values() if isinstance(item, Record) and len(item.items) == 1 else [item]
        made = (part for part in parts if isinstance(part, Pointer) and isinstance(part.root, int))
        return [pointer for pointer in made if holds_pipeline(self.cell(pointer.root))]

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
            self.overwritten.update(leaf for _, leaf in alternatives(old) if isinstance(leaf, Term))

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
            gap = self.origins.get(leaf.args[0]) if isinstance(leaf, Term) and leaf.op == "sym" else None
            return gap is not None and "loop" in gap.reason

        options = alternatives(result)
        if not any(is_hit(leaf) for _, leaf in options) or not holds_pipeline(result):
            return result
        made: Value = None
        for held, leaf in options:
            made = made if is_hit(leaf) else merge(held, leaf, made)
        return made


def _spelled_out(path: tuple[Key, ...]) -> list[tuple[Key, ...]]:
    """The path with each index that is a choice among constants replaced by each of them."""
    options: list[list[Key]] = [
        [*map(t.const, t.value_cases(key) or ())] if isinstance(key, Term) else [] for key in path
    ]
    return list(islice(product(*(each or [key] for each, key in zip(options, path, strict=True))), t.MAX_CASES))


def _names(value: Value) -> set[str | None]:
    return {leaf.name.literal for _, leaf in alternatives(value) if isinstance(leaf, Pipeline)} - {None}
