"""Which slot each parameter of a kernel takes, and what its value is."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ArrayType, PointerType, RecordType, ReferenceType, Type
from gridcheck.records.footprint import Region, Space
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import Address, Record, Value

_ATTRIBUTES: dict[Space, str] = {
    "buffer": "buffer",
    "texture": "texture",
    "sampler": "sampler",
    "scratch": "threadgroup",
}
# These are bound like buffers, and so take a slot from them.
_IN_BUFFER_SLOTS = ("acceleration_structure", "intersection_function_table", "visible_function_table", "tensor")


def library_name(type_: Type) -> str:
    """The unqualified name of a class of Metal's library, or "" for any other type."""
    return type_.name.rpartition("::")[2] if isinstance(type_, RecordType) and type_.library else ""


def resource_space(type_: Type) -> Space | None:
    """The table in which an object of this type is bound, if it is a handle."""
    name = library_name(type_)
    if name.startswith(("texture", "depth")):
        return "texture"
    return "sampler" if name == "sampler" else "buffer" if name in _IN_BUFFER_SLOTS else None


def _elements(type_: Type) -> tuple[str, ArrayType] | None:
    """The member of a `metal::array` that holds its elements."""
    if isinstance(type_, RecordType) and library_name(type_) == "array" and isinstance(type_.fields[0].type, ArrayType):
        return type_.fields[0].name, type_.fields[0].type
    return None


def _slots(parameter: ir.Variable) -> tuple[Space | None, Type, int]:
    """The parameter's table, the type in each of its slots, and how many it takes."""
    type_ = parameter.type
    if isinstance(type_, PointerType | ReferenceType):
        if "threadgroup" in parameter.attributes:
            return "scratch", type_.target, 1
        if isinstance(type_, PointerType) or not {"device", "constant", "buffer"}.isdisjoint(parameter.attributes):
            return "buffer", type_.target, 1
        type_ = type_.target
    if elements := _elements(type_):
        return resource_space(elements[1].element), elements[1].element, elements[1].length or 1
    return resource_space(type_), type_, 1


def parameter_regions(parameters: Collection[ir.Variable]) -> dict[ir.Variable, list[Region]]:
    """A parameter with no index takes the first that are free. An array of textures has a region for each."""
    regions = {}
    for space, attribute in _ATTRIBUTES.items():
        members = {parameter: slots for parameter in parameters if (slots := _slots(parameter))[0] == space}
        first = {p: int(p.attributes[attribute]) for p in members if p.attributes.get(attribute, "").isdecimal()}
        taken = {index + step for p, index in first.items() for step in range(members[p][2])}
        for parameter, (_, type_, count) in members.items():
            index = first.get(parameter, 0)
            while parameter not in first and not taken.isdisjoint(range(index, index + count)):
                index += 1
            taken.update(range(index, index + count))
            regions[parameter] = list(_regions(parameter, space, index, type_, count))
    return regions


def _regions(parameter: ir.Variable, space: Space, first: int, type_: Type, count: int) -> Iterator[Region]:
    declared, constant = parameter.type, "constant" in parameter.attributes
    for step in range(count):
        yield Region(
            space,
            first + step,
            parameter.name if count == 1 else f"{parameter.name}[{step}]",
            type_,
            parameter.at,
            single=not isinstance(declared, PointerType),
            constant=constant,
            optional="function_constant" in parameter.attributes,
            writable=isinstance(declared, PointerType | ReferenceType) and not (declared.const or constant),
        )


def is_memory(region: Region) -> bool:
    """Whether the kernel has a pointer or a reference to it, rather than a handle."""
    return region.space not in ("texture", "sampler") and not resource_space(region.type)


def handle_value(type_: Type, regions: Sequence[Region]) -> Value:
    """The value of a texture or another handle, or of an array of them."""
    addresses = [Address(region, t.ZERO) for region in regions]
    elements = _elements(type_)
    return Record({elements[0]: Record(dict(enumerate(addresses)))}) if elements else addresses[0]


def argument_ids(layout: Type) -> dict[int | None, int]:
    """The id of each member of an argument buffer, by its byte offset. One with no `id` follows the one before."""
    ids: dict[int | None, int] = {}

    def number(type_: Type, offset: int, first: int) -> int:
        """Returns the next free id."""
        following = first
        if isinstance(type_, ArrayType):
            for index in range(type_.length or 0):
                following = number(type_.element, offset + index * (type_.element.size or 0), following)
        elif isinstance(type_, RecordType) and (not type_.library or _elements(type_)):
            for member in type_.fields:
                given = member.attributes.get("id", "")
                start = first + int(given) if given.isdecimal() else following
                following = number(member.type, offset + (member.offset or 0), start)
        else:
            ids[offset], following = first, first + 1
        return following

    number(layout, 0, 0)
    return ids


def unpacked(parameters: Iterable[ir.Variable]) -> dict[ir.Variable, list[ir.Variable]]:
    """Each parameter with its members, if it is a struct of parameters, and after it those members with their own."""
    found: dict[ir.Variable, list[ir.Variable]] = {}
    for parameter in parameters:
        type_, bundle = parameter.type, "stage_in" not in parameter.attributes
        fields = type_.fields if bundle and isinstance(type_, RecordType) and not type_.library else ()
        members = [ir.Variable(each.name, each.type, parameter.at, each.attributes) for each in fields]
        found |= {parameter: members} | unpacked(members)
    return found
