"""What the kernel evaluator needs to know of a type."""

from functools import cache

from gridcheck.ir.types import ArrayType, FloatType, IntType, PointerType, RecordType, Type, VectorType


@cache
def holds_only_floats(type_: Type) -> bool:
    if isinstance(type_, ArrayType | VectorType):
        return holds_only_floats(type_.element)
    if isinstance(type_, RecordType):
        return type_.size is not None and all(holds_only_floats(member.type) for member in type_.fields)
    return isinstance(type_, FloatType)


def is_float_data(type_: Type) -> bool:
    if type(type_) is IntType or type(type_) is PointerType:
        return False
    return holds_only_floats(type_) and not (isinstance(type_, RecordType) and not type_.fields)


def scalar_size(type_: Type) -> int:
    return scalar_size(type_.element) if isinstance(type_, ArrayType | VectorType) else type_.size or 1
