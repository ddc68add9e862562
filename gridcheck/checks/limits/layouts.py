"""Compares the bytes that a host passes inline with the type that the kernel reads them as."""

from __future__ import annotations

from typing import NamedTuple

from gridcheck.ir.types import BOOL, ArrayType, FloatType, IntType, OtherType, RecordType, Type, VectorType
from gridcheck.records.footprint import Access, Region
from gridcheck.symbolic.evaluator.memory import components
from gridcheck.symbolic.values import Bytes

_MOST_SCALARS = 256
_OPEN_ARRAY = 8  # elements that are compared of an array with no length

Scalar = tuple[str, Type]


class Misread(NamedTuple):
    """`low_half` says that the kernel takes the low bytes of a wider integer, which is right while the value fits."""

    message: str
    reads: list[Access]
    low_half: bool = False


def misread(region: Region, accesses: list[Access], copied: Bytes) -> Misread | None:
    raw = isinstance(region.type, IntType) and region.type.size == 1 and not region.single
    if copied.offset.value is None or raw or _is_raw(copied.type) or not _is_known(copied.type):
        return None
    given = _scalars(copied.type, -copied.offset.lo)
    mild = None  # a later field may show that the layouts do not agree at all
    for offset, (name, wanted) in _scalars(region.type).items():
        reads = [a for a in accesses if a.offset.value is not None and a.offset.lo <= offset < a.offset.lo + a.size]
        reads += [a for a in accesses if a.offset.value is None and not region.single]
        what = f"`{name}`" if name else "it"
        if reads and offset not in given:
            inside = any(at < offset < at + (other.size or 0) for at, (_, other) in given.items())
            if inside and (isinstance(wanted, FloatType) or isinstance(region.type, RecordType | VectorType)):
                return Misread(f"{what} is at byte {offset} for the kernel, where no field of the host's starts", reads)
        elif reads and (type(other := given[offset][1]) is not type(wanted) or other.size != wanted.size):
            low_half = isinstance(other, IntType) and isinstance(wanted, IntType) and other.size > wanted.size
            if not (low_half and wanted == BOOL) and not _is_half_bits(other, wanted):
                message = f"the kernel reads {what} as {_describe(wanted)}, and the host passes {_describe(other)}"
                if not (low_half and region.single):
                    return Misread(message, reads)
                mild = mild or Misread(message, reads, low_half=True)
    return mild


def _is_known(type_: Type) -> bool:
    """False if a part has a type whose header is absent, so that sizes and offsets are in doubt."""
    if isinstance(type_, ArrayType):
        return _is_known(type_.element)
    if isinstance(type_, RecordType):
        return type_.size is not None and all(each.offset is not None and _is_known(each.type) for each in type_.fields)
    return not isinstance(type_, OtherType)


def _scalars(type_: Type, start: int = 0, name: str = "") -> dict[int, Scalar]:
    """Each number in a type by its byte offset. A union has no single layout, and gives none."""
    if isinstance(type_, IntType | FloatType):
        return {start: (name, type_)}
    found: dict[int, Scalar] = {}
    if isinstance(type_, ArrayType) and type_.length is None and type_.element.size:
        type_ = ArrayType(type_.element, _OPEN_ARRAY, None)
    if not (isinstance(type_, RecordType) and type_.union):
        for key, inner, offset in components(type_)[:_MOST_SCALARS]:
            found.update(_scalars(inner, start + offset, key if isinstance(key, str) else name))
    return found


def _describe(type_: Type) -> str:
    return (
        f"{'a float' if isinstance(type_, FloatType) else 'an integer'} of {type_.size} byte{'s' * (type_.size != 1)}"
    )


def _is_raw(type_: Type) -> bool:
    """Bytes that the host assembled itself."""
    return isinstance(type_, ArrayType) and (type_.element.size or 1) == 1


def _is_half_bits(host: Type, kernel: Type) -> bool:
    """Hosts with no 16-bit float keep its bits in an integer."""
    return isinstance(kernel, FloatType) and kernel.size == host.size == 2
