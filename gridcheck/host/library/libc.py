"""Models of the C library and of the numeric helpers."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from gridcheck.host.library.strings import as_text
from gridcheck.host.machine import Machine
from gridcheck.host.models import NotModelled, model
from gridcheck.ir.types import ArrayType, FloatType, IntType, OtherType, PointerType, RecordType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, floor_div, power_of_two
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.text import Wildcard, expansions, literal_text
from gridcheck.symbolic.values import FLOAT, Address, Logarithm, Pointer, Ratio, Record, Value, handle, merge

_MAX_COPIED = 64  # items; a longer array is kept as bytes
_RAW = OtherType("allocated memory")


@model("free", "min", "max")
def _extreme(host: Machine, call: Invocation) -> Value:
    if len(call.arguments) != 2 or not isinstance(call.result, IntType):
        raise NotModelled
    a, b = (host.observed(host.integer(host.operand(call, index)), call.result) for index in (0, 1))
    return host.returned(call, t.minimum(a, b) if call.function.short_name == "min" else t.maximum(a, b))


@model("free", "abs", "labs", "llabs")
def _absolute(host: Machine, call: Invocation) -> Value:
    if not isinstance(call.result, IntType):
        return FLOAT
    number = host.integer(call.arguments[0])
    return t.maximum(number, -number)


@model("free", "ceil", "ceilf", "floor", "floorf")
def _rounded(host: Machine, call: Invocation) -> Value:
    value = host.converted(call.arguments[0], call.types[0], FloatType(8))
    if isinstance(call.arguments[0], Logarithm):
        return Ratio(call.arguments[0].rounded(up=call.function.short_name.startswith("ceil")), t.ONE)
    if not isinstance(value, Ratio):
        return FLOAT
    rounding = ceil_div if call.function.short_name.startswith("ceil") else floor_div
    quotient = rounding(value.numerator, value.denominator)
    numerator = value.numerator + value.denominator - 1 if rounding is ceil_div else value.numerator
    return Ratio(host.divided(quotient, numerator, value.denominator), t.ONE)


@model("free", "round", "roundf", "lround", "lroundf", "llround", "trunc", "truncf")
def _already_whole(host: Machine, call: Invocation) -> Value:
    value = host.converted(call.arguments[0], call.types[0], FloatType(8))
    if not isinstance(value, Ratio) or value.denominator is not t.ONE:
        raise NotModelled
    return value.numerator if isinstance(call.result, IntType) else value


@model("free", "log2", "log2f")
def _logarithm(host: Machine, call: Invocation) -> Value:
    value = host.converted(call.arguments[0], call.types[0], FloatType(8))
    return Logarithm(value.numerator) if isinstance(value, Ratio) and value.denominator is t.ONE else FLOAT


@model("free", "pow", "powf", "exp2", "exp2f")
def _power(host: Machine, call: Invocation) -> Value:
    *bases, exponent = (
        host.converted(v, type_, FloatType(8)) for v, type_ in zip(call.arguments, call.types, strict=True)
    )
    whole = isinstance(exponent, Ratio) and exponent.denominator is t.ONE and exponent.numerator.lo >= 0
    if not whole or not isinstance(exponent, Ratio) or any(base != Ratio(t.const(2), t.ONE) for base in bases):
        return FLOAT
    return Ratio(power_of_two(exponent.numerator), t.ONE)


@model("free", "bit_ceil", "bit_floor", "bit_width", "__builtin_clz", "__builtin_clzl", "__builtin_clzll")
def _bits(host: Machine, call: Invocation) -> Value:
    name, number = call.function.short_name, host.integer(call.arguments[0])
    exponent = Logarithm(number).rounded(up=name == "bit_ceil")
    if "clz" in name:
        return t.const((call.function.parameter_types[0].size or 4) * 8 - 1) - exponent
    result = exponent + 1 if name == "bit_width" else power_of_two(exponent)
    return result if name == "bit_ceil" else t.ite(t.truth(number), result, t.ZERO)


@model("free", "gcd")
def _common_divisor(host: Machine, call: Invocation) -> Value:
    a, b = (host.integer(argument) for argument in call.arguments)
    if a.value is not None and b.value is not None:
        return t.const(math.gcd(a.lo, b.lo))
    lost = host.lost_handle("a greatest common divisor")
    return t.symbol(lost.name, 1, max(-a.lo, a.hi, -b.lo, b.hi), t.LOST, (a, b))


@model("free", "__builtin_expect")
def _expected(host: Machine, call: Invocation) -> Value:
    return call.arguments[0]


@model("free", "getenv")
def _getenv(host: Machine, call: Invocation) -> Value:
    name = as_text(host, call.arguments[0]).literal
    if name is None:
        raise NotModelled
    if host.environment is None:
        return handle(f"${name}", t.INPUT)
    return literal_text(host.environment[name]) if name in host.environment else t.ZERO


@model("free", "atoi", "atol", "atoll", "strtol", "strtoul", "strtoll", "strtoull", "stoi", "stol", "stoul")
def _parse_integer(host: Machine, call: Invocation) -> Value:
    text = as_text(host, call.arguments[0])
    if text.literal is not None and isinstance(call.result, IntType):
        digits = re.match(r"\s*[-+]?[0-9]{1,30}", text.literal)
        return host.fitted(t.const(int(digits[0]) if digits else 0), call.result)
    if len(text.parts) != 1 or not isinstance(text.parts[0], Wildcard) or not isinstance(call.result, IntType):
        raise NotModelled
    return t.symbol("int()", call.result.lowest, call.result.highest, 0, (text.parts[0].handle,))


@model("free", "sscanf")
def _scan(host: Machine, call: Invocation) -> Value:
    """Numbers that are read out of one of a few known strings, as a tile is out of its kernel's name."""
    texts, format_ = expansions(as_text(host, call.arguments[0]), t.MAX_CASES), as_text(host, call.arguments[1]).literal
    pieces = re.split(r"%(?:l|ll|z|h)?[du]", format_ or "%")
    if not texts or any("%" in piece or " " in piece for piece in pieces) or len(pieces) != len(call.arguments) - 1:
        raise NotModelled
    rows = [(held, re.match(r"(\d{1,9})".join(map(re.escape, pieces)), text.literal or "")) for held, text in texts]
    if not all(found for _, found in rows):
        raise NotModelled
    for index, (pointer, type_) in enumerate(zip(call.arguments[2:], call.types[2:], strict=True)):
        number: Value = None
        for held, found in rows:
            number = merge(held, t.const(int(found[index + 1])) if found else None, number)
        host.store(pointer, getattr(type_, "target", type_), number)
    return t.const(len(pieces) - 1)


@model("free", "malloc", "calloc", "aligned_alloc")
def _allocate(host: Machine, call: Invocation) -> Value:
    zeroed = call.function.short_name == "calloc"
    return host.allocated(_RAW, Record({}, t.ZERO if zeroed else None))


def given_a_type(host: Machine, pointer: Value, type_: Type) -> Value:
    """Memory from `malloc` has the type of the first pointer that it is converted to."""
    if not isinstance(pointer, Pointer) or pointer.type != _RAW or pointer.offset is not t.ZERO or not type_.size:
        return pointer
    contents = host.cell(pointer.root)
    untouched = isinstance(contents, Record) and not contents.items
    return replace(pointer, type=type_) if untouched or isinstance(type_, RecordType | PointerType) else pointer


@model("free", "fread", "read", "pread")
@model("stream", "read")
def _read_file(host: Machine, call: Invocation) -> Value:
    """A number, a record or an array that is read from a file is an input."""
    place = int(call.receiver is None and call.function.short_name != "fread")
    target = host.narrowed(call.arguments[place]) if len(call.arguments) > place + 1 else None
    if (
        not isinstance(target, Pointer)
        or target.offset is not t.ZERO
        or not isinstance(target.type, IntType | RecordType)
    ):
        raise NotModelled
    counts = call.arguments[1:3] if call.function.short_name == "fread" else [call.arguments[place + 1]]
    length, size = t.product(map(host.integer, counts)), target.type.size or 1
    if target.path[-1:] == (t.ZERO,) and length.lo > size > 1:
        target = Pointer(target.root, target.path[:-1], ArrayType(target.type, None, None))
    elif length.value != size:
        raise NotModelled
    name = next((key for key in reversed(target.path) if isinstance(key, str)), "a file's value")
    host.store(target, target.type, handle(host.fresh_name(name), t.INPUT))
    return call.receiver or host.unknown(call.result, f"the result of {call.function.short_name}")


@model("free", "mmap")
def _map_file(host: Machine, call: Invocation) -> Value:
    return handle(host.fresh_name("a mapped file"), t.INPUT, nullable=False)


@model("free", "free", "printf", "fprintf", "puts", "fputs", "fflush", "NSLog", "CFRelease", "print", "println")
def _no_effect(host: Machine, call: Invocation) -> Value:
    return host.unknown(call.result, f"the result of {call.function.short_name}")


@model("free", "CFRetain", "CFBridgingRetain", "CFBridgingRelease", "_Block_copy")
def _same_object(host: Machine, call: Invocation) -> Value:
    return call.arguments[0]


@model("free", "memcpy", "memmove")
def _copy_memory(host: Machine, call: Invocation) -> Value:
    target, length = host.narrowed(call.arguments[0]), host.integer(call.arguments[2])
    source = host.bytes_from(call.arguments[1], length)
    if isinstance(target, Address):
        host.store(target, source.type, source)
    elif isinstance(target, Pointer) and target.offset is t.ZERO and length.value == target.type.size != 1:
        same = isinstance(source.type, RecordType) and source.type.size == length.value and source.offset is t.ZERO
        host.store(target, target.type, source.value if same else host.read_bytes(source, t.ZERO, target.type))
    elif isinstance(target, Pointer) and target.path[-1:] == (t.ZERO,) and target.offset is t.ZERO:
        whole = ArrayType(target.type, None, None)
        value: Value = source
        if target.type.size != 1 and length.value is not None and length.lo <= _MAX_COPIED * (target.type.size or 1):
            count = length.lo // (target.type.size or 1)
            old = host.follow(target.root, target.path[:-1])
            new = host.read_bytes(source, t.ZERO, ArrayType(target.type, count, length.lo))
            value = (
                Record({**old.items, **new.items}, old.rest)
                if isinstance(old, Record) and isinstance(new, Record)
                else new
            )
        host.store(Pointer(target.root, target.path[:-1], whole), whole, value)
    else:
        raise NotModelled
    return target


@model("free", "memset")
def _fill_memory(host: Machine, call: Invocation) -> Value:
    target, length = host.narrowed(call.arguments[0]), host.integer(call.arguments[2])
    if host.integer(call.arguments[1]).value != 0:
        raise NotModelled
    if isinstance(target, Pointer) and target.offset is t.ZERO and length.value == target.type.size:
        host.store(target, target.type, t.ZERO)
        return target
    raise NotModelled
