"""Which functions may change a field or a global."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from gridcheck.ir import nodes as ir
from gridcheck.ir.constants import constant_of
from gridcheck.ir.program import Program
from gridcheck.ir.types import ArrayType, PointerType, RecordType, ReferenceType, Type
from gridcheck.ir.walk import Node, walk

_NEAR = 6  # lines
_MAX_FILES = 24
_READING_METHODS = frozenset(("find", "end", "at", "count", "contains", "size", "empty", "c_str", "length", "get"))
_WRITING_MESSAGES = ("set", "add", "insert", "remove", "replace", "append")


class Slot(NamedTuple):
    """A field of a record or, when `record` is empty, a global that is declared in `path`."""

    record: str
    name: str
    path: str = ""


def last_word(name: str) -> str:
    return name.rpartition("::")[2]


def declaring(record: RecordType, name: str) -> RecordType:
    """The class that declares a field, which may be a base."""
    inherited = (base for base in record.bases if any(member.name == name for member in base.fields))
    return next((declaring(base, name) for base in inherited), record)


def _spellings(slot: Slot) -> list[str]:
    """The field behind an Objective-C property is also written through the property's own names."""
    word = last_word(slot.name)
    bare = word.lstrip("_")
    return [word, bare, f"set{bare[:1].upper()}{bare[1:]}"] if slot.record and bare not in ("", word) else [word]


def homes_of(program: Program, slot: Slot) -> list[str]:
    """The files that may declare the slot."""
    if not slot.record:
        return [slot.path]
    naming = (path for word in _spellings(slot) for path in program.files_naming(word, last_word(slot.record)))
    return program.remembered(("homes", slot), lambda: sorted(set(naming)))


def users(program: Program, slot: Slot, outside: frozenset[str] = frozenset()) -> list[ir.Function]:
    homes = homes_of(program, slot)
    return [function for word in _spellings(slot) for function in program.functions_naming(word, homes, outside)]


def writers(program: Program, slot: Slot, outside: frozenset[str] = frozenset()) -> list[ir.Function]:
    """The functions that assign the slot or a part of it, or hand out a way to, but for methods of `outside`."""
    homes, wanted = homes_of(program, slot), (slot.record, slot.name)
    naming = (function for word in _words(slot, outside) for function in program.functions_naming(word, homes, outside))
    found = [function for function in naming if wanted in _written_by(function)]
    return list({(function.key, function.at): function for function in found}.values())


def _words(slot: Slot, subclasses: frozenset[str]) -> list[str]:
    """A braced record writes its fields without naming them. The base of a hierarchy is not made that way."""
    return [*_spellings(slot), *([last_word(slot.record)] if slot.record and not subclasses else [])]


def is_widely_named(program: Program, slot: Slot, outside: frozenset[str]) -> bool:
    """Whether finding its writers would mean parsing much of the tree."""
    homes = homes_of(program, slot)
    return (
        len({path for word in _words(slot, outside) for path in program.files_to_search(word, homes, outside)})
        > _MAX_FILES
    )


def constructors(program: Program, record: str) -> list[ir.Function]:
    return [function for function in program.named(f"{record}::{last_word(record)}") if function.constructor]


def is_ever_written(program: Program, variable: ir.Global) -> bool:
    return any(writers(program, Slot("", variable.name, path)) for path in _declaring(program, variable))


def only_releases(function: ir.Function) -> bool:
    """Whether all that it assigns is null or zero."""
    nodes = list(walk(function.body.block)) if function.body else []
    assigned = [node.value for node in nodes if isinstance(node, ir.Assign)]
    leaves = (leaf for value in assigned for leaf in walk(value) if not isinstance(leaf, ir.Cast))
    zeros = all(isinstance(leaf, ir.Null) or (isinstance(leaf, ir.IntLiteral) and not leaf.value) for leaf in leaves)
    return function.short_name.startswith(("~", "dealloc")) or (
        bool(assigned)
        and zeros
        and not function.constructor
        and not any(isinstance(node, ir.Declare) for node in nodes)
    )


def _declaring(program: Program, variable: ir.Global) -> list[str]:
    return [variable.at.path] if variable.internal else program.files_naming(last_word(variable.name))


@lru_cache(maxsize=256)
def nodes_of(function: ir.Function) -> list[Node]:
    """Everything in a function's body and in its member initializers."""
    body = function.body
    roots: list[Node] = [*(value for _, value in body.initializers), body.block] if body else []
    return [node for root in roots for node in walk(root)]


@cache
def _written_by(function: ir.Function) -> frozenset[tuple[str, str]]:
    """What it changes, and the fields of the records that it makes."""
    owner = function.owner.name if isinstance(function.owner, RecordType) else ""
    slots = {(owner, name) for name, _ in function.body.initializers if name} if function.body else set()
    for node in nodes_of(function):
        if isinstance(node, ir.Aggregate) and isinstance(node.type, RecordType):
            slots.update((node.type.name, str(name)) for name, _ in node.items)
    return frozenset(slots.union(*map(slots_in, _changed_places(function))))


def _changed_places(function: ir.Function) -> Iterator[ir.Expr]:
    nodes = nodes_of(function)
    # Passing `&x` as a pointer to const, as `setBytes` takes it, only reads.
    only_read = {id(argument) for node in nodes for argument in _const_pointers(node)}
    for node in nodes:
        if id(node) not in only_read:
            yield from _targets(node, function.result)
        if isinstance(node, ir.Assign) and isinstance(node.type, RecordType) and not node.type.library:
            yield from (ir.Member(member.type, node.target, member.name) for member in node.type.fields)


def _is_in_local(place: ir.Expr) -> bool:
    while isinstance(place, ir.Member) or (isinstance(place, ir.Index) and isinstance(place.base.type, ArrayType)):
        place = place.base
    return isinstance(place, ir.Local) and not isinstance(place.variable.type, ReferenceType)


@cache
def assigned_by(function: ir.Function) -> frozenset[tuple[str, str]]:
    """The fields and globals that it changes or hands out a way to change, other than those of its own locals."""
    return frozenset(slot for place in _changed_places(function) if not _is_in_local(place) for slot in slots_in(place))


@cache
def locals_written_by(function: ir.Function) -> list[ir.Variable]:
    """The variables that a closure assigns, wholly or in part."""
    found: dict[ir.Variable, None] = {}
    for target in (target for node in nodes_of(function) for target in _targets(node, function.result)):
        while isinstance(target, ir.Member | ir.Index):
            target = target.base
        if isinstance(target, ir.Local):
            found[target.variable] = None
    return list(found)


def _operands(node: Node) -> Iterator[tuple[ir.Expr, Type]]:
    callee = (
        node.function if isinstance(node, ir.Call) else node.constructor if isinstance(node, ir.Construct) else None
    )
    if callee is not None and isinstance(node, ir.Call | ir.Construct):
        yield from zip(node.arguments, callee.parameter_types, strict=False)
    elif isinstance(node, ir.Declare) and node.value is not None:
        yield node.value, node.variable.type


def _const_pointers(node: Node) -> Iterator[ir.Expr]:
    for operand, declared in _operands(node):
        if isinstance(declared, PointerType) and declared.const:
            while isinstance(operand, ir.Cast):
                operand = operand.operand
            yield operand


def _is_mutable_reference(type_: Type) -> bool:
    return isinstance(type_, ReferenceType) and not type_.const


def _targets(node: Node, result: Type) -> Iterator[ir.Expr]:
    yield from (operand for operand, declared in _operands(node) if _is_mutable_reference(declared))
    if isinstance(node, ir.Assign | ir.Increment):
        yield node.target
    elif isinstance(node, ir.AddressOf):
        yield node.operand
    elif isinstance(node, ir.ForEach) and _is_mutable_reference(node.variable.type):
        yield node.sequence
    elif isinstance(node, ir.Return) and node.value is not None and _is_mutable_reference(result):
        yield node.value
    elif isinstance(node, ir.Call) and node.receiver is not None and _may_change_receiver(node.function):
        yield node.receiver


def _may_change_receiver(function: ir.Function) -> bool:
    name = function.short_name
    if function.message:
        return name.startswith(_WRITING_MESSAGES)
    return not function.const and not (function.library and (name in _READING_METHODS or name.startswith("operator[")))


def slots_in(target: ir.Expr | None) -> Iterator[tuple[str, str]]:
    """The fields and the global that a place is, or is reached through."""
    while target is not None:
        match target:
            case ir.GlobalRef(variable=variable):
                yield "", variable.name
                return
            case ir.Member(base=base, name=name):
                yield declaring(base.type, name).name if isinstance(base.type, RecordType) else "", name
                target = base
            case ir.Index(base=inner) | ir.Deref(pointer=inner) | ir.Cast(operand=inner) | ir.AddressOf(operand=inner):
                target = inner
            case ir.Call(function=function, receiver=receiver):
                if (
                    function.message
                    and not function.library
                    and not target.arguments
                    and isinstance(function.owner, RecordType)
                ):
                    yield function.owner.name, f"_{function.short_name}"  # a property that another file synthesizes
                target = receiver
            case _:
                return


def is_counter(function: ir.Function, slot: Slot) -> bool:
    """A value that is stepped, unlike one that is set, depends on how often its writer has run."""
    nodes = nodes_of(function)
    stepped = (n.target for n in nodes if isinstance(n, ir.Increment) or (isinstance(n, ir.Assign) and n.op))
    return any((slot.record, slot.name) in slots_in(target) for target in stepped)


def assigns_whole(function: ir.Function, slot: Slot) -> bool:
    """Whether it replaces all that the slot holds, as opposed to changing a part or taking a reference."""
    return any(_assigned_values(function, slot))


def _assigned_values(function: ir.Function, slot: Slot) -> Iterator[ir.Expr]:
    if function.body and isinstance(function.owner, RecordType) and function.owner.name == slot.record:
        yield from (value for name, value in function.body.initializers if name == slot.name)
    for node in nodes_of(function):
        if isinstance(node, ir.Assign) and isinstance(node.target, ir.Member | ir.GlobalRef) and not node.op:
            if next(slots_in(node.target)) == (slot.record, slot.name):
                yield node.value
        elif isinstance(node, ir.Aggregate) and isinstance(node.type, RecordType) and node.type.name == slot.record:
            yield from (value for name, value in node.items if name == slot.name)


def copied_property(program: Program, slot: Slot, properties: Iterable[str]) -> str | None:
    """The library's property, of those given, that is all which is ever put in the slot, zero aside."""
    for name in properties:
        # Reading all the writers is dear, so first one must be found near a line that asks for the property.
        files = {path for word in _spellings(slot) for path in program.files_naming(word, name)}
        named = [at for word in _spellings(slot) for at in program.mentions(word) if at.path in files] if files else []
        asked = program.mentions(name) if named else []
        near = (at for at in asked if any(at.path == use.path and -1 <= use.line - at.line <= _NEAR for use in named))
        if any(name in _sources(function, slot) for at in near for function in program.function_at(at)):
            return name if all(_sources(function, slot) <= {name} for function in writers(program, slot)) else None
    return None


def _sources(function: ir.Function, slot: Slot) -> set[str | None]:
    """The library's properties that the function puts in the slot, with None for anything else but zero."""
    values = [_source(function, value) for value in _assigned_values(function, slot)]
    if not values or is_counter(function, slot):
        return {None}
    calls = (value if isinstance(value, ir.Call) else None for value in values if constant_of(value) != 0)
    return {call.function.short_name if call and call.function.library else None for call in calls}


def _source(function: ir.Function, value: ir.Expr) -> ir.Expr:
    """The expression without its casts, and with the value of a local that never changes."""
    while isinstance(value, ir.Cast):
        value = value.operand
    if isinstance(value, ir.Local) and value.variable not in locals_written_by(function):
        for node in nodes_of(function):
            if isinstance(node, ir.Declare) and node.variable is value.variable and node.value is not None:
                return _source(function, node.value)
    return value
