"""Models of Metal's devices, libraries, functions and pipeline states."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from gridcheck.host.library.strings import as_text
from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.caches import missed_key
from gridcheck.host.metal.descriptors import describe, described, described_number
from gridcheck.host.metal.encoders import range_in
from gridcheck.host.models import NotModelled, model
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import (
    BOOL,
    SIZE,
    VOID,
    FloatType,
    IntType,
    OtherType,
    PointerType,
    RecordType,
    Type,
    VectorType,
)
from gridcheck.records.launch import (
    MAX_THREADS,
    PIPELINE_LIMIT,
    PRECOMPILED,
    Constant,
    Library,
    Pipeline,
    Promises,
)
from gridcheck.records.resources import MAX_THREADGROUP_MEMORY, static_memory
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, Text, either_text, literal_text, text_of
from gridcheck.symbolic.values import (
    Choice,
    Pointer,
    Record,
    Sequence,
    Value,
    handle,
    map_choices,
    merge,
)

# Each scalar MTLDataType. Its vectors of two, three and four follow it.
_SCALARS: dict[int, IntType | FloatType] = {
    3: FloatType(4),
    16: FloatType(2),
    121: FloatType(2),
    53: BOOL,
    **{number: IntType(bits, True) for number, bits in ((29, 32), (37, 16), (45, 8), (81, 64))},
    **{number: IntType(bits, False) for number, bits in ((33, 32), (41, 16), (49, 8), (85, 64))},
}
_DATA_TYPES: dict[int | None, Type] = {
    number + lanes - 1: scalar if lanes == 1 else VectorType(scalar, lanes, scalar.size * (4 if lanes == 3 else lanes))
    for number, scalar in _SCALARS.items()
    for lanes in (1, 2, 3, 4)
}
_MAX_CONSTANTS = 64
_ANY = OtherType("object")


@model("object", "newLibrary", "newLibraryWithSource:options:error:")
def _new_library(host: MetalMachine, call: Invocation) -> Value:
    if call.function.short_name == "newLibrary" and len(call.arguments) < 3:
        return PRECOMPILED
    return Library(_macro_lines(host, call.arguments[1]) + as_text(host, call.arguments[0]))


@model("object", "newDefaultLibrary", "newDefaultLibraryWithBundle:error:", "newLibraryWithURL:error:")
@model("object", "newLibraryWithFile:error:", "newLibraryWithData:error:")
def _load_library(host: MetalMachine, call: Invocation) -> Value:
    return PRECOMPILED


@model("free", "MTLCreateSystemDefaultDevice", "CreateSystemDefaultDevice")
@model("object", "newCommandQueue", "commandBuffer", "commandBufferWithUnretainedReferences", "device")
def _system_object(host: MetalMachine, call: Invocation) -> Value:
    """Making one is taken to succeed, since nothing is launched otherwise."""
    return handle(call.function.short_name + "()", t.INPUT, nullable=False)


def _macro_lines(host: MetalMachine, options: Value) -> Text:
    """The macros of a library's compile options, as the lines that would define them."""
    macros = described(host, options, "preprocessorMacros") if isinstance(options, Pointer) else None
    table = host.load(macros, _ANY) if isinstance(macros, Pointer) else None
    lines = Text()
    for held, entry in table.items if isinstance(table, Sequence) else ():
        name, value = (host.member(entry, part) for part in ("first", "second"))
        number = isinstance(value, Term) and not value.kinds & t.HANDLE
        body = text_of([Decimal(host.integer(value))]) if number else as_text(host, value)
        line = literal_text("#define ") + as_text(host, name) + literal_text(" ") + body + literal_text("\n")
        lines += either_text(held, line, Text())
    return lines


def constant_table(host: MetalMachine, values: Value) -> Value:
    """A copy of what a function-constant object holds now."""
    if isinstance(values, Choice):
        return map_choices(values, lambda leaf: constant_table(host, leaf))
    table = t.ZERO if values is None or values is t.ZERO else host.load(values, _ANY)
    return Record({}, table) if isinstance(table, Term) else table


@model("object", "setConstantValue", "setConstantValue:type:atIndex:", "setConstantValue:type:withName:")
def _set_constant(host: MetalMachine, call: Invocation) -> Value:
    target = host.pointer_to(call.receiver, _ANY)
    if not isinstance(target, Pointer):
        raise NotModelled
    table = constant_table(host, target)
    key = call.arguments[2] if isinstance(call.types[2], IntType) else as_text(host, call.arguments[2])
    host.store(target, _ANY, with_constant(host, table, call.arguments[0], call.arguments[1], key))
    return None


@model("object", "setConstantValues", "setConstantValues:type:withRange:")
def _set_constants(host: MetalMachine, call: Invocation) -> Value:
    if len(call.arguments) == 1:  # a descriptor's setter has the same name in metal-cpp
        return describe(host, call, "constantValues")
    target, (first, count) = host.pointer_to(call.receiver, _ANY), range_in(host, call, 2)
    if not isinstance(target, Pointer):
        raise NotModelled
    size = _DATA_TYPES.get(host.integer(call.arguments[1]).value, VOID).size
    table = constant_table(host, target)
    if size is None or count.value is None or count.lo > _MAX_CONSTANTS:
        table = Record({}, host.lost_handle("a range of function constants"))
    else:
        for index in range(count.lo):
            pointer = host.moved(call.arguments[0], t.const(index), IntType(8 * size, False))
            table = with_constant(host, table, pointer, call.arguments[1], first + index)
    host.store(target, _ANY, table)
    return None


def with_constant(host: MetalMachine, table: Value, pointer: Value, data_type: Value, key: Value) -> Value:
    declared = _DATA_TYPES.get(host.integer(data_type).value)
    size = declared and declared.size
    slot = key.literal if isinstance(key, Text) else host.integer(key).value
    if not isinstance(table, Record) or slot is None:
        return Record({}, host.lost_handle("a function constant at a computed index"))
    length = t.const(size) if size else host.integer(host.unknown(SIZE, "the size of a function constant"))
    constant = Constant(host.bytes_from(pointer, length), host.site_step(), declared, host.stack())
    return Record({**table.items, slot: constant}, table.rest)


@model("object", "newFunction", "newFunctionWithName:", "newFunctionWithName:constantValues:error:")
@model("object", "newFunctionWithDescriptor:error:")
def _new_function(host: MetalMachine, call: Invocation) -> Value:
    first = call.types[0].target if isinstance(call.types[0], PointerType) else call.types[0]
    name, values = call.arguments[0], call.arguments[1] if len(call.arguments) == 3 else None
    if isinstance(first, RecordType) and "Descriptor" in first.name:
        name, values = described(host, name, "name"), described(host, name, "constantValues")
    made = host.new_pipeline(as_text(host, name), constant_table(host, values), call.receiver, missed_key(host))
    return replace(made, specialized=t.FALSE) if len(call.arguments) == 1 else made


def _described_function(host: MetalMachine, descriptor: Value, constants: Value) -> Value:
    """In Metal 4 a descriptor names a function of a library, or gives constants to another descriptor."""
    if isinstance(inner := described(host, descriptor, "functionDescriptor"), Pointer):
        return _described_function(host, inner, described(host, descriptor, "constantValues"))
    name, library = as_text(host, described(host, descriptor, "name")), described(host, descriptor, "library")
    return host.new_pipeline(name, constant_table(host, constants), library, missed_key(host))


@model("object", "newComputePipelineState", "newComputePipelineStateWithFunction:error:")
@model("object", "newComputePipelineStateWithFunction:options:reflection:error:")
@model("object", "newComputePipelineStateWithDescriptor:options:reflection:error:")
@model("object", "newComputePipelineStateWithDescriptor:error:")
@model("object", "newComputePipelineStateWithDescriptor:compilerTaskOptions:error:")
def _new_pipeline(host: MetalMachine, call: Invocation) -> Value:
    source = call.arguments[0]
    if call.function.name.startswith("MTL4"):
        made = _described_function(host, described(host, source, "computeFunctionDescriptor"), None)
    elif isinstance(source, Pointer):
        made = described(host, source, "computeFunction")
    else:
        return source
    required = described(host, source, "requiredThreadsPerThreadgroup")
    x, y, z = (host.integer(host.typed(host.member(required, side), SIZE)) for side in ("width", "height", "depth"))
    whole = t.truth(described_number(host, source, "threadGroupSizeIsMultipleOfThreadExecutionWidth"))
    promises = Promises(
        described_number(host, source, "maxTotalThreadsPerThreadgroup"), whole, (x, y, z), host.site_step()
    )
    return map_choices(made, lambda leaf: replace(leaf, promises=promises) if isinstance(leaf, Pipeline) else leaf)


@model("object", "newComputePipelineStateWithFunction:completionHandler:")
@model("object", "newComputePipelineStateWithFunction:options:completionHandler:")
@model("object", "newComputePipelineStateWithDescriptor:options:completionHandler:")
def _new_pipeline_later(host: MetalMachine, call: Invocation) -> Value:
    """The program must wait for the handler before it can launch."""
    pointer = PointerType(_ANY)
    results = [host.temporary(pointer, value) for value in (_new_pipeline(host, call), t.ZERO, t.ZERO)]
    host.call_value(call.arguments[-1], list(results), [pointer] * 3, VOID)
    return None


@model("object", "staticThreadgroupMemoryLength")
def _static_memory(host: MetalMachine, call: Invocation) -> Value:
    pipeline = host.narrowed(call.receiver)
    if isinstance(pipeline, Pipeline) and pipeline.name.literal:
        return _device_chosen(host, static_memory(pipeline.name.literal))
    lost = host.lost_handle("a pipeline's own threadgroup memory")
    return t.symbol(lost.name, 0, MAX_THREADGROUP_MEMORY, t.LOST)


@model("object", "maxTotalThreadsPerThreadgroup")
def _thread_limit(host: MetalMachine, call: Invocation) -> Value:
    def of_one(pipeline: Value) -> Value:
        limit = _pipeline_limit(host, pipeline)
        asked = pipeline.promises.max_threads if isinstance(pipeline, Pipeline) else t.ZERO
        return t.ite(t.truth(asked), t.minimum(asked, limit), limit)

    return map_choices(host.narrowed(call.receiver), of_one)


def kernel_name(pipeline: Value) -> str | None:
    return pipeline.name.literal if isinstance(pipeline, Pipeline) else None


def _pipeline_limit(host: MetalMachine, pipeline: Value = None) -> Term:
    """One symbol stands for the limit of whichever pipeline is launched."""
    host.metal.limits_read[kernel_name(pipeline)] = None
    host.inputs.axioms[t.equal(floor_mod(PIPELINE_LIMIT, t.const(SIMD_WIDTH)), 0)] = (PIPELINE_LIMIT,)
    return host.metal.given.get("maxTotalThreadsPerThreadgroup") or _device_chosen(host, PIPELINE_LIMIT)


DEVICE_LIMITS: dict[str, Callable[[MetalMachine], Term]] = {
    "maxTotalThreadsPerThreadgroup": _pipeline_limit,
    "threadExecutionWidth": lambda host: t.const(SIMD_WIDTH),
    "maxThreadgroupMemoryLength": lambda host: t.const(MAX_THREADGROUP_MEMORY),
}


@model("object", "threadExecutionWidth", "maxThreadgroupMemoryLength")
def _fixed_limit(host: MetalMachine, call: Invocation) -> Value:
    return DEVICE_LIMITS[call.function.short_name](host)


def _device_chosen(host: MetalMachine, symbol: Term) -> Term:
    host.metal.device_limits[symbol] = None
    return symbol


@model("object", "maxBufferLength", "recommendedMaxWorkingSetSize")
def _memory_size(host: MetalMachine, call: Invocation) -> Value:
    return _device_chosen(host, t.symbol(call.function.short_name, 1 << 28, 1 << 40, t.INPUT))


@model("object", "name", "architecture")
def _name(host: MetalMachine, call: Invocation) -> Value:
    receiver = host.narrowed(call.receiver)
    if isinstance(receiver, Pipeline):
        return receiver.name
    if not any(kind in call.function.name for kind in ("Device", "Architecture")):
        raise NotModelled
    return handle(f"the device's {call.function.short_name}", t.INPUT, nullable=False)


@model("object", "maxThreadsPerThreadgroup")
def _device_limit(host: MetalMachine, call: Invocation) -> Value:
    return Record(dict.fromkeys(("width", "height", "depth"), t.const(MAX_THREADS)))


@model("object", "supportsFamily", "supportsFamily:", "hasUnifiedMemory", "respondsToSelector:")
@model("object", "isLowPower", "lowPower", "supportsFeatureSet", "supportsFeatureSet:")
def _probe(host: MetalMachine, call: Invocation) -> Value:
    family = call.arguments[0] if call.arguments else None
    name = call.function.short_name.rstrip(":")
    if isinstance(family, Term) and isinstance(call.types[0], IntType):
        label = next((label for label, value in call.types[0].enumerators if value == family.value), family.value)
        name += f"({label})"
    return _device_chosen(host, host.integer_input(name, IntType(1, False), t.INPUT, ()))


def listed_constants(host: MetalMachine, entries: Value) -> Value:
    """A constant table from a container of (pointer, data type, index) tuples."""
    if isinstance(entries, Choice):
        return map_choices(entries, lambda leaf: listed_constants(host, leaf))
    table: Value = Record({}, t.ZERO)
    if entries is t.ZERO or (isinstance(entries, Record) and not entries.items):
        return table
    if not isinstance(entries, Sequence) or entries.rest is not None:
        return Record({}, entries if isinstance(entries, Term) else host.lost_handle("function constants"))
    for held, entry in entries.items:
        if not isinstance(entry, Record) or len(entry.items) != 3:
            return Record({}, host.lost_handle("function constants"))
        table = merge(held, with_constant(host, table, *entry.items.values()), table)
    return table
