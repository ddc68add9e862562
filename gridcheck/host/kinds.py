"""What a type says of the values that it holds."""

from __future__ import annotations

from gridcheck.host.models import family_of
from gridcheck.ir.types import ArrayType, IntType, PointerType, RecordType, ReferenceType, Type, VectorType


def is_table(type_: Type) -> bool:
    target = type_.target if isinstance(type_, PointerType) else type_
    if isinstance(target, RecordType):
        return target.name == "std::array" or family_of(target.name) in ("sequence", "map")
    return isinstance(target, ArrayType | PointerType)


def is_collection_of_objects(type_: Type) -> bool:
    """Objective-C's, whose types do not say what they hold."""
    return isinstance(type_, PointerType) and is_table(type_) and getattr(type_.target, "name", "").startswith("NS")


def may_hold_pipeline(type_: Type, depth: int = 4) -> bool:
    inner = type_.target if isinstance(type_, PointerType) else type_.element if isinstance(type_, ArrayType) else None
    if inner is not None or not isinstance(type_, RecordType):
        return inner is not None and may_hold_pipeline(inner, depth)
    parts = (*type_.arguments, *(member.type for member in type_.fields)) if depth else ()
    return "ComputePipelineState" in type_.spelling or any(may_hold_pipeline(part, depth - 1) for part in parts)


def has_metal_object(record: RecordType) -> bool:
    targets = (member.type.target for member in record.fields if isinstance(member.type, PointerType))
    return any(
        isinstance(target, RecordType) and "MTL" in target.name and "Buffer" not in target.name for target in targets
    )


def record_in(type_: Type) -> RecordType | None:
    target = type_.target if isinstance(type_, PointerType | ReferenceType) else type_
    return target if isinstance(target, RecordType) else None


def is_buffer(type_: Type) -> bool:
    record = record_in(type_)
    return record is not None and record.library and "Buffer" in record.name and "Command" not in record.name


def holds_encoder(type_: Type, depth: int = 0) -> bool:
    while isinstance(type_, PointerType | ReferenceType):
        type_ = type_.target
    if not isinstance(type_, RecordType):
        return False
    members = type_.fields if depth else ()
    return "ComputeCommandEncoder" in type_.spelling or any(holds_encoder(each.type, depth - 1) for each in members)


def holds_numbers(type_: Type) -> bool:
    """Whether it is an integer, an array of them, or a plain record of the library such as a size."""
    if isinstance(type_, ArrayType | VectorType):
        return holds_numbers(type_.element)
    if isinstance(type_, RecordType):
        return type_.library and bool(type_.fields) and all(holds_numbers(member.type) for member in type_.fields)
    return isinstance(type_, IntType)


def is_resource(type_: Type) -> bool:
    record = record_in(type_)
    return is_buffer(type_) or (record is not None and record.library and "Texture" in record.name)


def is_error(type_: Type) -> bool:
    """Foundation's, which a call that succeeds leaves null."""
    record = record_in(type_)
    return record is not None and record.library and record.name.endswith("Error")
