"""The region and the value of each parameter of a kernel."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from gridcheck.ir import nodes as ir
from gridcheck.ir.parameters import Table, array_elements, handle_table, slots_of
from gridcheck.ir.types import ArrayType, PointerType, RecordType, ReferenceType, Type
from gridcheck.records.footprint import Region, Space
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import Address, Record, Value

_SPACES: dict[Table, Space] = {"buffer": "buffer", "texture": "texture", "sampler": "sampler", "threadgroup": "scratch"}


def parameter_regions(parameters: Collection[ir.Variable]) -> dict[ir.Variable, list[Region]]:
    """An array of textures has a region for each."""
    return {
        parameter: list(_regions(parameter, _SPACES[taken.table], taken.first, taken.type, taken.width))
        for parameter, taken in slots_of(parameters).items()
    }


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
    return region.space not in ("texture", "sampler") and not handle_table(region.type)


def handle_value(type_: Type, regions: Sequence[Region]) -> Value:
    """The value of a texture or another handle, or of an array of them."""
    addresses = [Address(region, t.ZERO) for region in regions]
    elements = array_elements(type_)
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
        elif isinstance(type_, RecordType) and (not type_.library or array_elements(type_)):
            for member in type_.fields:
                given = member.attributes.get("id", "")
                start = first + int(given) if given.isdecimal() else following
                following = number(member.type, offset + (member.offset or 0), start)
        else:
            ids[offset], following = first, first + 1
        return following

    number(layout, 0, 0)
    return ids
