"""Models of the Metal API, in Objective-C and in metal-cpp."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from gridcheck.host.buffers import contents_cell, write_buffer
from gridcheck.host.launch import (
    MAX_THREADS,
    PIPELINE_LIMIT,
    PRECOMPILED,
    BufferSlice,
    Launch,
    Library,
    Pipeline,
    Placed,
    Step,
    Triple,
)
from gridcheck.host.models import NotModelled, model
from gridcheck.host.strings import as_text
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import SIZE, VOID, IntType, OtherType, PointerType, RecordType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.evaluator import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, Text, either_text, literal_text, text_of
from gridcheck.symbolic.values import (
    Address,
    Choice,
    Key,
    Pointer,
    Record,
    Sequence,
    Value,
    alternatives,
    child,
    handle,
    is_handle,
    map_choices,
    merge,
    pointed_at,
)

if TYPE_CHECKING:
    from gridcheck.host.evaluator import HostEvaluator

ENCODER = "encoder"  # One heap cell serves all encoders: code sets up a dispatch and makes it before starting another.
MAX_THREADGROUP_MEMORY = 32768
# Bytes in each scalar MTLDataType.
_DATA_TYPE_SIZES = {3: 4, 16: 2, 29: 4, 33: 4, 37: 2, 41: 2, 45: 1, 49: 1, 53: 1, 81: 8, 85: 8, 121: 2}
_MAX_SLOTS = 31
_ANY = OtherType("object")


def fresh_encoder() -> Record:
    return Record({"pipeline": t.ZERO, "bindings": Record({}, t.ZERO), "scratch": Record({}, t.ZERO)})


class ComputedSlot(NamedTuple):
    """A store at an index whose range is known only once the loops around it are summarized."""

    table: Key
    position: Term
    before: Record
    lost: Term


def _set_at(slot: Value) -> set[Step]:
    return {placed.at for _, placed in alternatives(slot) if isinstance(placed, Placed)}


def blur_computed(launch: Launch, computed: ComputedSlot, lowest: int) -> None:
    """Forget the slots that the store may have hit, unless they were set again after it."""
    table = getattr(launch, str(computed.table))
    kept = {
        index: slot
        for index, slot in table.items.items()
        if index < lowest or (_set_at(slot) and _set_at(slot).isdisjoint(_set_at(computed.before.get(index))))
    }
    setattr(launch, str(computed.table), Record(kept, computed.lost))


def put_slot(host: HostEvaluator, cell: Pointer, index: Term, value: Value) -> None:
    """Set one slot of a table whose index may be a choice among constants."""
    cases = t.value_cases(index)
    table = host.follow(cell.root, cell.path)
    table = Record({}, table) if isinstance(table, Term) else table
    if isinstance(table, Record) and not cases:
        host.computed_slots.append(
            ComputedSlot(cell.path[0], index, table, host.lost_handle("a binding at a computed index"))
        )
        return
    if not isinstance(table, Record) or not cases:
        host.store(cell, _ANY, Record({}, host.lost_handle("a binding at a computed index")))
        return
    changed = {slot: merge(host.state.decide(held), value, table.get(slot)) for slot, held in cases.items()}
    host.store(cell, _ANY, Record({**table.items, **changed}, table.rest))  # type: ignore[dict-item]


def bind(host: HostEvaluator, table: str, index: Value, value: Value) -> None:
    put_slot(host, Pointer(ENCODER, (table,), _ANY), host.integer(index), Placed(value, host.site_step()))


def doubt_unset_slots(host: HostEvaluator, reason: str) -> None:
    """Code that is not followed may have set any slot that is still empty."""
    for name in ("bindings", "scratch"):
        table = _table(host, host.cell(ENCODER), name)
        host.store(Pointer(ENCODER, (name,), _ANY), _ANY, _doubted(host, table, reason))


def _doubted(host: HostEvaluator, table: Record, reason: str) -> Record:
    return Record(table.items, host.lost_handle(reason)) if table.rest is t.ZERO else table


def as_buffer(host: HostEvaluator, value: Value) -> Term:
    if isinstance(value, Choice):
        value = map_choices(value, lambda leaf: as_buffer(host, leaf))
    if isinstance(value, Pointer) and isinstance(value.root, Term):
        return value.root
    return value if isinstance(value, Term) else host.lost_handle("a buffer")


@model("object", "alloc", "new", "functionDescriptor")
@model("string", "alloc", "new")
@model("sequence", "alloc", "new")
@model("map", "alloc", "new")
def _allocate(host: HostEvaluator, call: Invocation) -> Value:
    made = call.result.target if isinstance(call.result, PointerType) else None
    if not isinstance(made, RecordType) or made.library:
        return host.allocated(RecordType("object", "object", None), Record({0: t.ZERO}))
    instance = host.allocated(made, Record({0: t.ZERO}))
    initializers = host.program.named(f"{made.name}::init") if call.function.short_name == "new" else []
    if not initializers:
        return instance
    return host.dispatch(Invocation(initializers[0], instance, [], [], call.result, call.at, made))


@model("object", "init", "retain", "autorelease", "self")
@model("sequence", "init", "initWithCapacity:", "retain", "autorelease")
@model("map", "init", "initWithCapacity:", "retain", "autorelease")
@model("string", "retain", "autorelease")
def _itself(host: HostEvaluator, call: Invocation) -> Value:
    return call.receiver


@model("object", "release", "setLabel", "setLabel:", "endEncoding", "lock", "unlock", "drain")
@model("string", "release")
def _nothing(host: HostEvaluator, call: Invocation) -> Value:
    return None


@model("object", "newLibrary", "newLibraryWithSource:options:error:")
def _new_library(host: HostEvaluator, call: Invocation) -> Value:
    if call.function.short_name == "newLibrary" and len(call.arguments) < 3:
        return PRECOMPILED
    return Library(_macro_lines(host, call.arguments[1]) + as_text(host, call.arguments[0]))


@model("object", "newDefaultLibrary", "newDefaultLibraryWithBundle:error:", "newLibraryWithURL:error:")
@model("object", "newLibraryWithFile:error:", "newLibraryWithData:error:")
def _load_library(host: HostEvaluator, call: Invocation) -> Value:
    return PRECOMPILED


@model("free", "MTLCreateSystemDefaultDevice", "CreateSystemDefaultDevice")
@model("object", "newCommandQueue", "commandBuffer", "commandBufferWithUnretainedReferences", "device")
def _system_object(host: HostEvaluator, call: Invocation) -> Value:
    """Making one is taken to succeed, since nothing is launched otherwise."""
    return handle(call.function.short_name + "()", t.INPUT, nullable=False)


def _macro_lines(host: HostEvaluator, options: Value) -> Text:
    """The macros of a library's compile options, as the lines that would define them."""
    macros = _property(host, options, "macros") if isinstance(options, Pointer) else None
    table = host.load(macros, _ANY) if isinstance(macros, Pointer) else None
    lines = Text()
    for held, entry in table.items if isinstance(table, Sequence) else ():
        name, value = (host.member(entry, part) for part in ("first", "second"))
        number = isinstance(value, Term) and not value.kinds & t.HANDLE
        body = text_of([Decimal(host.integer(value))]) if number else as_text(host, value)
        line = literal_text("#define ") + as_text(host, name) + literal_text(" ") + body + literal_text("\n")
        lines += either_text(held, line, Text())
    return lines


def _property(host: HostEvaluator, target: Value, name: str) -> Value:
    return host.member(host.load(target, _ANY), name)


def _store_property(host: HostEvaluator, call: Invocation, name: str) -> Value:
    target = host.pointer_to(call.receiver, _ANY)
    if isinstance(target, Pointer):
        host.store(Pointer(target.root, (*target.path, name), _ANY), _ANY, call.arguments[0])
    return None


def _set_property(name: str, *selectors: str) -> None:
    model("object", *selectors)(partial(_store_property, name=name))


_set_property("macros", "setPreprocessorMacros", "setPreprocessorMacros:")
_set_property("name", "setName", "setName:")
_set_property("constants", "setConstantValues:")
_set_property("library", "setLibrary", "setLibrary:")
_set_property("descriptor", "setComputeFunctionDescriptor", "setComputeFunctionDescriptor:")
_set_property("descriptor", "setFunctionDescriptor", "setFunctionDescriptor:")
_set_property("function", "setComputeFunction", "setComputeFunction:")


def constant_table(host: HostEvaluator, values: Value) -> Value:
    """A copy of what a function-constant object holds now."""
    if isinstance(values, Choice):
        return map_choices(values, lambda leaf: constant_table(host, leaf))
    table = t.ZERO if values is None or values is t.ZERO else host.load(values, _ANY)
    return Record({}, table) if isinstance(table, Term) else table


@model("object", "setConstantValue", "setConstantValue:type:atIndex:", "setConstantValue:type:withName:")
def _set_constant(host: HostEvaluator, call: Invocation) -> Value:
    target = host.pointer_to(call.receiver, _ANY)
    if not isinstance(target, Pointer):
        raise NotModelled
    table = constant_table(host, target)
    key = call.arguments[2] if isinstance(call.types[2], IntType) else as_text(host, call.arguments[2])
    host.store(target, _ANY, with_constant(host, table, call.arguments[0], call.arguments[1], key))
    return None


@model("object", "setConstantValues", "setConstantValues:type:withRange:")
def _set_constants(host: HostEvaluator, call: Invocation) -> Value:
    if len(call.arguments) == 1:  # a descriptor's setter has the same name in metal-cpp
        return _store_property(host, call, "constants")
    target, span = host.pointer_to(call.receiver, _ANY), host.operand(call, 2)
    first, count = (host.integer(host.typed(host.member(span, name), SIZE)) for name in ("location", "length"))
    if not isinstance(target, Pointer):
        raise NotModelled
    size = _DATA_TYPE_SIZES.get(host.integer(call.arguments[1]).value or 0)
    table = constant_table(host, target)
    if size is None or count.value is None or count.lo > _MAX_SLOTS:
        table = Record({}, host.lost_handle("a range of function constants"))
    else:
        for index in range(count.lo):
            pointer = host.moved(call.arguments[0], t.const(index), IntType(8 * size, False))
            table = with_constant(host, table, pointer, call.arguments[1], first + index)
    host.store(target, _ANY, table)
    return None


def with_constant(host: HostEvaluator, table: Value, pointer: Value, data_type: Value, key: Value) -> Value:
    size = _DATA_TYPE_SIZES.get(host.integer(data_type).value or 0)
    slot = key.literal if isinstance(key, Text) else host.integer(key).value
    if not isinstance(table, Record) or slot is None:
        return Record({}, host.lost_handle("a function constant at a computed index"))
    length = t.const(size) if size else host.integer(host.unknown(SIZE, "the size of a function constant"))
    return Record({**table.items, slot: Placed(host.bytes_from(pointer, length), host.site_step())}, table.rest)


@model("object", "newFunction", "newFunctionWithName:", "newFunctionWithName:constantValues:error:")
@model("object", "newFunctionWithDescriptor:error:")
def _new_function(host: HostEvaluator, call: Invocation) -> Value:
    first = call.types[0].target if isinstance(call.types[0], PointerType) else call.types[0]
    name, values = call.arguments[0], call.arguments[1] if len(call.arguments) == 3 else None
    if isinstance(first, RecordType) and "Descriptor" in first.name:
        name, values = _property(host, name, "name"), _property(host, name, "constants")
    return host.new_pipeline(as_text(host, name), constant_table(host, values), call.receiver, host.cache_key())


def _described_function(host: HostEvaluator, descriptor: Value, constants: Value) -> Value:
    """In Metal 4 a descriptor names a function of a library, or gives constants to another descriptor."""
    if isinstance(inner := _property(host, descriptor, "descriptor"), Pointer):
        return _described_function(host, inner, _property(host, descriptor, "constants"))
    name, library = as_text(host, _property(host, descriptor, "name")), _property(host, descriptor, "library")
    return host.new_pipeline(name, constant_table(host, constants), library, host.cache_key())


@model("object", "newComputePipelineState", "newComputePipelineStateWithFunction:error:")
@model("object", "newComputePipelineStateWithFunction:options:reflection:error:")
@model("object", "newComputePipelineStateWithDescriptor:options:reflection:error:")
@model("object", "newComputePipelineStateWithDescriptor:error:")
@model("object", "newComputePipelineStateWithDescriptor:compilerTaskOptions:error:")
def _new_pipeline(host: HostEvaluator, call: Invocation) -> Value:
    source = call.arguments[0]
    if call.function.name.startswith("MTL4"):
        return _described_function(host, _property(host, source, "descriptor"), None)
    return _property(host, source, "function") if isinstance(source, Pointer) else source


@model("object", "newComputePipelineStateWithFunction:completionHandler:")
@model("object", "newComputePipelineStateWithFunction:options:completionHandler:")
@model("object", "newComputePipelineStateWithDescriptor:options:completionHandler:")
def _new_pipeline_later(host: HostEvaluator, call: Invocation) -> Value:
    """The program must wait for the handler before it can launch."""
    pointer = PointerType(_ANY)
    results = [host.temporary(pointer, value) for value in (_new_pipeline(host, call), t.ZERO, t.ZERO)]
    host.call_value(call.arguments[-1], list(results), [pointer] * 3, VOID)
    return None


@model("object", "staticThreadgroupMemoryLength")
def _static_memory(host: HostEvaluator, call: Invocation) -> Value:
    lost = host.lost_handle("a pipeline's own threadgroup memory")
    return t.symbol(lost.args[0], 0, MAX_THREADGROUP_MEMORY, t.LOST)


@model("object", "maxTotalThreadsPerThreadgroup")
def _thread_limit(host: HostEvaluator, call: Invocation) -> Value:
    host.axioms[t.equal(floor_mod(PIPELINE_LIMIT, t.const(SIMD_WIDTH)), 0)] = (PIPELINE_LIMIT,)
    return host.given.get("maxTotalThreadsPerThreadgroup", PIPELINE_LIMIT)


@model("object", "threadExecutionWidth")
def _simd_width(host: HostEvaluator, call: Invocation) -> Value:
    return t.const(SIMD_WIDTH)


@model("object", "maxThreadgroupMemoryLength")
def _memory_limit(host: HostEvaluator, call: Invocation) -> Value:
    return t.const(MAX_THREADGROUP_MEMORY)


@model("object", "maxBufferLength", "recommendedMaxWorkingSetSize")
def _memory_size(host: HostEvaluator, call: Invocation) -> Value:
    return t.symbol(call.function.short_name, 1 << 28, 1 << 40, t.INPUT)


@model("object", "name", "architecture")
def _name(host: HostEvaluator, call: Invocation) -> Value:
    receiver = host.narrowed(call.receiver)
    if isinstance(receiver, Pipeline):
        return receiver.name
    if not any(kind in call.function.name for kind in ("Device", "Architecture")):
        raise NotModelled
    return handle(f"the device's {call.function.short_name}", t.INPUT, nullable=False)


@model("object", "maxThreadsPerThreadgroup")
def _device_limit(host: HostEvaluator, call: Invocation) -> Value:
    return Record(dict.fromkeys(("width", "height", "depth"), t.const(MAX_THREADS)))


@model("object", "supportsFamily", "supportsFamily:", "hasUnifiedMemory", "respondsToSelector:")
@model("object", "isLowPower", "lowPower", "supportsFeatureSet", "supportsFeatureSet:")
def _probe(host: HostEvaluator, call: Invocation) -> Value:
    family = call.arguments[0] if call.arguments else None
    name = call.function.short_name.rstrip(":")
    if isinstance(family, Term) and isinstance(call.types[0], IntType):
        label = next((label for label, value in call.types[0].enumerators if value == family.value), family.value)
        name += f"({label})"
    return host.integer_input(name, IntType(1, False), t.INPUT, ())


@model("object", "newArgumentTable", "newArgumentTableWithDescriptor:error:")
def _new_table(host: HostEvaluator, call: Invocation) -> Value:
    return handle(host.fresh_name("an argument table"), t.INPUT, nullable=False)


@model("object", "newBuffer", "newBufferWithLength:options:", "newBufferWithBytes:length:options:")
@model("object", "newBufferWithBytesNoCopy:length:options:deallocator:")
def _new_buffer(host: HostEvaluator, call: Invocation) -> Value:
    buffer = handle(host.fresh_name("a new buffer"), t.INPUT, nullable=False)
    filled = not isinstance(call.types[0], IntType)
    length = host.lengths[buffer] = host.integer(call.arguments[filled])
    if filled:
        write_buffer(host, Address(buffer, t.ZERO), host.bytes_from(call.arguments[0], length))
    return buffer


@model("object", "length")
def _buffer_length(host: HostEvaluator, call: Invocation) -> Value:
    buffer = as_buffer(host, call.receiver)
    return host.lengths.get(buffer) or host.typed(child(buffer, "length"), SIZE)


@model("object", "contents")
def _buffer_contents(host: HostEvaluator, call: Invocation) -> Value:
    result: Value = None
    for held, buffer in alternatives(as_buffer(host, call.receiver)):
        result = merge(held, Address(buffer, t.ZERO), result)
    return result


@model("object", "computeCommandEncoder", "computeCommandEncoderWithDescriptor:")
@model("object", "computeCommandEncoderWithDispatchType:")
def _new_encoder(host: HostEvaluator, call: Invocation) -> Value:
    # A wrapper that opens its encoder on first use would otherwise lose its bindings on one of its paths.
    if host.state.path == host.frame_path():
        host.state.heap[ENCODER] = fresh_encoder()
    return handle("an encoder", t.INPUT, nullable=False)


@model("object", "setComputePipelineState", "setComputePipelineState:")
def _set_pipeline(host: HostEvaluator, call: Invocation) -> Value:
    given = map_choices(host.narrowed(call.arguments[0]), lambda leaf: host.last_miss if leaf is t.ZERO else leaf)
    options, host.last_miss = alternatives(given), t.ZERO
    # A cached pipeline is the one that the other path makes, and a null one would have stopped the program.
    real = [(held, leaf) for held, leaf in options if leaf is not t.ZERO and leaf not in host.overwritten]
    result: Value = None
    for held, leaf in real or options:
        result = merge(held, leaf, result)
    if real and len(real) < len(options):
        host.state.assume(host.state.decide(t.any_of(held for held, _ in real)))
    host.store(Pointer(ENCODER, ("pipeline",), _ANY), _ANY, result)
    return None


@model("object", "setBuffer", "setBuffer:offset:atIndex:", "setKernelBuffer", "setKernelBuffer:offset:atIndex:")
def _set_buffer(host: HostEvaluator, call: Invocation) -> Value:
    buffer, offset = as_buffer(host, call.arguments[0]), host.integer(call.arguments[1])
    bind(host, "bindings", call.arguments[-1], BufferSlice(buffer, offset))
    return None


@model("object", "setTexture", "setTexture:atIndex:", "setSamplerState", "setSamplerState:atIndex:")
def _set_other(host: HostEvaluator, call: Invocation) -> Value:
    return None


@model("object", "setBufferOffset", "setBufferOffset:atIndex:")
def _set_offset(host: HostEvaluator, call: Invocation) -> Value:
    def moved(placed: Value) -> Value:
        if isinstance(placed, Placed) and isinstance(placed.value, BufferSlice):
            return replace(placed.value, offset=host.integer(call.arguments[0]))
        return host.lost_handle("a moved binding")

    old = host.follow(ENCODER, ("bindings", host.integer(call.arguments[-1])))
    bind(host, "bindings", call.arguments[-1], map_choices(old, moved))
    return None


@model("object", "setBuffers", "setBuffers:offsets:withRange:")
def _set_buffers(host: HostEvaluator, call: Invocation) -> Value:
    span = host.operand(call, 2)
    first, count = (host.integer(host.typed(host.member(span, name), SIZE)) for name in ("location", "length"))
    if count.value is None or count.lo > _MAX_SLOTS:
        bind(host, "bindings", first + host.integer(host.unknown(SIZE, "a range of bindings")), None)
        return None
    for index in range(count.lo):
        pointer = PointerType(_ANY)
        buffer = host.load(host.moved(call.arguments[0], t.const(index), pointer), pointer)
        offset = host.load(host.moved(call.arguments[1], t.const(index), SIZE), SIZE)
        bind(host, "bindings", first + index, BufferSlice(as_buffer(host, buffer), host.integer(offset)))
    return None


def is_null_test(condition: Term) -> bool:
    return condition.op == "eq" and is_handle(condition.args[0])


@model("object", "setBytes", "setBytes:length:atIndex:")
def _set_bytes(host: HostEvaluator, call: Invocation) -> Value:
    length = host.integer(call.arguments[1])
    if length is t.ZERO and host.state.path and is_null_test(host.state.path[-1]):
        # "A buffer, or else bytes" with neither: the caller gave a null buffer, which is not the launch's fault.
        put_slot(host, Pointer(ENCODER, ("bindings",), _ANY), host.integer(call.arguments[-1]), None)
        return None
    copied = map_choices(host.narrowed(call.arguments[0]), lambda leaf: host.bytes_from(leaf, length))
    bind(host, "bindings", call.arguments[-1], copied)
    return None


@model("object", "setThreadgroupMemoryLength", "setThreadgroupMemoryLength:atIndex:")
def _set_scratch(host: HostEvaluator, call: Invocation) -> Value:
    bind(host, "scratch", call.arguments[1], host.integer(call.arguments[0]))
    return None


def _size(host: HostEvaluator, call: Invocation, index: int) -> Triple:
    size = host.operand(call, index)
    x, y, z = (host.integer(host.typed(host.member(size, name), SIZE)) for name in ("width", "height", "depth"))
    return x, y, z


def _table(host: HostEvaluator, encoder: Value, name: str) -> Record:
    table = host.member(encoder, name)
    table = host.follow(table.root, table.path) if isinstance(table, Pointer) else table
    return table if isinstance(table, Record) else Record({}, host.lost_handle("the encoder's bindings"))


@model("object", "dispatchThreadgroups", "dispatchThreadgroups:threadsPerThreadgroup:")
@model("object", "concurrentDispatchThreadgroups", "concurrentDispatchThreadgroups:threadsPerThreadgroup:")
@model("object", "concurrentDispatchThreads", "concurrentDispatchThreads:threadsPerThreadgroup:")
@model("object", "dispatchThreads", "dispatchThreads:threadsPerThreadgroup:")
@model("object", "dispatchThreadgroupsWithIndirectBuffer:indirectBufferOffset:threadsPerThreadgroup:")
def _dispatch(host: HostEvaluator, call: Invocation) -> Value:
    indirect = None
    if len(call.arguments) == 3:
        indirect = BufferSlice(as_buffer(host, call.arguments[0]), host.integer(call.arguments[1]))
    encoder = host.cell(ENCODER)
    bindings, scratch = _table(host, encoder, "bindings"), _table(host, encoder, "scratch")
    gaps = [gap for gap in host.gaps if host.state.decide(t.all_of(gap.path)) is not t.FALSE]
    if gaps:
        bindings, scratch = _doubted(host, bindings, gaps[0].reason), _doubted(host, scratch, gaps[0].reason)
    launch = Launch(
        stack=host.stack(),
        condition=host.state.condition,
        pipeline=host.narrowed(host.member(encoder, "pipeline")),
        grid=None if indirect else _size(host, call, 0),
        indirect=indirect,
        threads=_size(host, call, len(call.arguments) - 1),
        counts_threads="ispatchThreadgroups" not in call.function.short_name,
        bindings=bindings,
        scratch=scratch,
        facts=host.facts_here(bindings),
        gaps=gaps,
    )
    host.launches.append(launch)
    host.computed_before[launch] = list(host.computed_slots)
    return None


@model("object", "commit")
def _commit(host: HostEvaluator, call: Invocation) -> Value:
    settle_memory(host)
    return None


def settle_memory(host: HostEvaluator) -> None:
    """The GPU reads buffers when the commands run, so a host write after encoding still counts."""
    prefix = contents_cell(None)[0]
    cells = {*host.state.heap, *host.lasting}
    memory = {pointed_at(cell[1]): host.cell(cell) for cell in cells if isinstance(cell, tuple) and cell[0] == prefix}
    for launch in host.launches:
        if launch.memory is None:
            launch.memory = dict(sorted(memory.items(), key=lambda item: item[0].rank))


def listed_constants(host: HostEvaluator, entries: Value) -> Value:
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
