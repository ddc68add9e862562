"""Which slots the parameters of a kernel take."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple, get_args

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ArrayType, PointerType, RecordType, ReferenceType, Type

Table = Literal["buffer", "texture", "sampler", "threadgroup"]  # also the attribute that gives an index in it

# These are bound like buffers, and so take a slot from them.
_IN_BUFFER_SLOTS = ("acceleration_structure", "intersection_function_table", "visible_function_table", "tensor")


class TakenSlots(NamedTuple):
    table: Table
    first: int
    width: int
    type: Type  # in each slot


def library_name(type_: Type) -> str:
    """The unqualified name of a class of Metal's library, or "" for any other type."""
    return type_.name.rpartition("::")[2] if isinstance(type_, RecordType) and type_.library else ""


def handle_table(type_: Type) -> Literal["buffer", "texture", "sampler"] | None:
    """The table in which an object of this type is bound, if it is a handle."""
    name = library_name(type_)
    if name.startswith(("texture", "depth")):
        return "texture"
    return "sampler" if name == "sampler" else "buffer" if name in _IN_BUFFER_SLOTS else None


def array_elements(type_: Type) -> tuple[str, ArrayType] | None:
    """The member of a `metal::array` that holds its elements."""
    if isinstance(type_, RecordType) and library_name(type_) == "array" and isinstance(type_.fields[0].type, ArrayType):
        return type_.fields[0].name, type_.fields[0].type
    return None


def _slots(parameter: ir.Variable) -> tuple[Table | None, Type, int]:
    """The parameter's table, the type in each of its slots, and how many it takes."""
    type_ = parameter.type
    if isinstance(type_, PointerType | ReferenceType):
        if "threadgroup" in parameter.attributes:
            return "threadgroup", type_.target, 1
        if isinstance(type_, PointerType) or not {"device", "constant", "buffer"}.isdisjoint(parameter.attributes):
            return "buffer", type_.target, 1
        type_ = type_.target
    if elements := array_elements(type_):
        return handle_table(elements[1].element), elements[1].element, elements[1].length or 1
    return handle_table(type_), type_, 1


def slots_of(parameters: Collection[ir.Variable]) -> dict[ir.Variable, TakenSlots]:
    """A parameter with no index takes the first that are free."""
    found = {}
    for table in get_args(Table):
        members = {parameter: slots for parameter in parameters if (slots := _slots(parameter))[0] == table}
        first = {p: int(p.attributes[table]) for p in members if p.attributes.get(table, "").isdecimal()}
        taken = {index + step for p, index in first.items() for step in range(members[p][2])}
        for parameter, (_, type_, count) in members.items():
            index = first.get(parameter, 0)
            while parameter not in first and not taken.isdisjoint(range(index, index + count)):
                index += 1
            taken.update(range(index, index + count))
            found[parameter] = TakenSlots(table, index, count, type_)
    return found


def unpacked(parameters: Iterable[ir.Variable]) -> dict[ir.Variable, list[ir.Variable]]:
    """Each parameter with its members, if it is a struct of parameters, and after it those members with their own."""
    found: dict[ir.Variable, list[ir.Variable]] = {}
    for parameter in parameters:
        type_, bundle = parameter.type, "stage_in" not in parameter.attributes
        fields = type_.fields if bundle and isinstance(type_, RecordType) and not type_.library else ()
        members = [ir.Variable(each.name, each.type, parameter.at, each.attributes) for each in fields]
        found |= {parameter: members} | unpacked(members)
    return found


def kernel_slots(function: ir.Function) -> dict[ir.Variable, TakenSlots]:
    return slots_of(unpacked(function.body.parameters if function.body else ()))
