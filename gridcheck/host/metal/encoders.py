"""Models of Metal's buffers and encoders, in Objective-C and in metal-cpp."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from gridcheck.host.metal.buffers import contents_cell, write_buffer
from gridcheck.host.models import model
from gridcheck.ir.types import SIZE, IntType, OtherType, PointerType, RecordType
from gridcheck.records.launch import (
    BufferSlice,
    Launch,
    Placed,
    Step,
    Triple,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Address,
    Choice,
    Key,
    Pointer,
    Record,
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
