"""Models of Metal's encoders and of what is bound to them, in Objective-C and in metal-cpp."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace

from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.buffers import as_buffer, note_filled
from gridcheck.host.metal.state import OUTER_CELL, TABLES, ComputedSlot, EncoderCell
from gridcheck.host.models import model
from gridcheck.ir.types import SIZE, IntType, OtherType, PointerType, Type
from gridcheck.records.launch import (
    Barrier,
    BufferSlice,
    Launch,
    Placed,
    Step,
    is_null_test,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Pointer,
    Record,
    Value,
    alternatives,
    handle,
    map_choices,
    merge,
)

_MAX_SLOTS = 128
_ANY = OtherType("object")
_OBJECTS = PointerType(_ANY)


def cells_of(host: MetalMachine, encoder: Value) -> list[tuple[Term, EncoderCell]]:
    """The cells that an encoder may have, each with its condition. None stands for the one last used."""
    known = host.metal.encoders
    found: dict[EncoderCell, Term] = {}
    for held, leaf in alternatives(host.narrowed(as_buffer(host, encoder))) if encoder is not None else ():
        if isinstance(leaf, Term) and leaf is not t.ZERO:
            if leaf not in known.cells:
                known.cells[leaf] = known.latest if leaf.kinds & t.LOST else _cell_for(host, leaf)
            found[known.cells[leaf]] = t.either(found.get(known.cells[leaf], t.FALSE), held)
    known.latest = next(iter(found), known.latest)
    return [(held, cell) for cell, held in found.items()] or [(t.TRUE, known.latest)]


def _cell_for(host: MetalMachine, encoder: Term) -> EncoderCell:
    """For one from outside. Two parameters hold two encoders, and so do two fields of one class."""
    cells, own = host.metal.encoders.cells, host.slots_of(encoder)
    beside = {slot: cell for other, cell in cells.items() for slot in host.slots_of(other)}
    if own and own[0] in beside:
        return beside[own[0]]
    second_field = own and own[0].record and any(slot.record == own[0].record for slot in beside)
    second_parameter = encoder in host.parameters and not host.parameters.isdisjoint(cells)
    return ("encoder", encoder) if second_field or second_parameter else OUTER_CELL


def part_of(host: MetalMachine, encoder: Value, name: str) -> Value:
    result: Value = None
    for held, cell in reversed(cells_of(host, encoder)):
        result = merge(held, host.follow(cell, (name,)), result)
    return result


def set_part(host: MetalMachine, encoder: Value, name: str, value: Value) -> None:
    """A variable that holds one of several encoders has replaced the others, so all are given the same state."""
    for _, cell in cells_of(host, encoder):
        host.store(Pointer(cell, (name,), _ANY), _ANY, value)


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


def put_slot(host: MetalMachine, cell: Pointer, index: Term, value: Value) -> None:
    """Set one slot of a table whose index may be a choice among constants."""
    cases = t.value_cases(index)
    table = host.follow(cell.root, cell.path)
    table = Record({}, table) if isinstance(table, Term) else table
    if isinstance(table, Record) and not cases:
        host.metal.computed_slots.append(
            ComputedSlot(cell.path[0], index, table, host.lost_handle("a binding at a computed index"))
        )
        return
    if not isinstance(table, Record) or not cases:
        host.store(cell, _ANY, Record({}, host.lost_handle("a binding at a computed index")))
        return
    changed = {slot: merge(host.state.decide(held), value, table.get(slot)) for slot, held in cases.items()}
    host.store(cell, _ANY, Record({**table.items, **changed}, table.rest))  # type: ignore[dict-item]


def _put(host: MetalMachine, encoder: Value, table: str, index: Value, value: Value) -> None:
    set_part(host, encoder, table, part_of(host, encoder, table))
    place = Pointer(host.metal.encoders.latest, (table,), _ANY)
    put_slot(host, place, host.integer(index), value)
    set_part(host, encoder, table, host.follow(place.root, place.path))


def bind(host: MetalMachine, encoder: Value, table: str, index: Value, value: Value) -> None:
    placed, host.metal.encoders.unlaunched = Placed(value, host.site_step()), True
    if (filling := _argument_buffer(host, encoder)) is None:
        _put(host, encoder, table, index, placed)
    else:
        put_slot(host, Pointer(encoded_cell(filling), (), _ANY), host.integer(index), placed)


def encoded_cell(buffer: Hashable) -> tuple[str, Hashable]:
    """The heap cell for what an argument encoder has put in a buffer."""
    return ("encoded", buffer)


def _argument_buffer(host: MetalMachine, encoder: Value) -> Term | None:
    """The buffer that is being filled, if this is an argument encoder."""
    return (
        host.metal.encoders.filling.get(as_buffer(host, encoder)) if encoder and host.metal.encoders.filling else None
    )


@model("object", "setArgumentBuffer", "setArgumentBuffer:offset:", "setArgumentBuffer:startOffset:arrayElement:")
def _set_argument_buffer(host: MetalMachine, call: Invocation) -> Value:
    buffer = as_buffer(host, call.arguments[0])
    note_filled(host, buffer)
    if any(host.integer(place) is not t.ZERO for place in call.arguments[1:]):
        host.state.heap[encoded_cell(buffer)] = Record({}, host.lost_handle("arguments encoded at an offset"))
        buffer = host.lost_handle("a part of an argument buffer")
    elif host.cell(encoded_cell(buffer)) is None:
        host.state.heap[encoded_cell(buffer)] = Record(
            {}, t.ZERO if buffer in host.metal.allocations else host.lost_handle("arguments encoded earlier")
        )
    host.metal.encoders.filling[as_buffer(host, call.receiver)] = buffer
    return None


@model("object", "setSamplerState", "setSamplerState:atIndex:", "setSamplerState:lodMinClamp:lodMaxClamp:atIndex:")
def _set_sampler(host: MetalMachine, call: Invocation) -> Value:
    bind(host, call.receiver, "samplers", call.arguments[-1], as_buffer(host, call.arguments[0]))
    return None


@model("object", "setAccelerationStructure", "setIntersectionFunctionTable", "setVisibleFunctionTable")
@model("object", "setAccelerationStructure:atBufferIndex:", "setIntersectionFunctionTable:atBufferIndex:")
@model("object", "setVisibleFunctionTable:atBufferIndex:")
def _set_in_buffer_slot(host: MetalMachine, call: Invocation) -> Value:
    bind(host, call.receiver, "bindings", call.arguments[-1], BufferSlice(as_buffer(host, call.arguments[0]), t.ZERO))
    return None


def table_of(host: MetalMachine, encoder: Value, name: str) -> Record:
    table = part_of(host, encoder, name)
    table = host.follow(table.root, table.path) if isinstance(table, Pointer) else table
    return table if isinstance(table, Record) else Record({}, host.lost_handle("the encoder's bindings"))


def doubt_unset_slots(host: MetalMachine, reason: str) -> None:
    """Code that is not followed may have set any slot that is still empty, and may have placed a barrier."""
    for cell in dict.fromkeys((OUTER_CELL, *host.metal.encoders.cells.values())):
        for name in TABLES if cell is OUTER_CELL or cell in host.state.heap else ():
            if isinstance(table := host.follow(cell, (name,)), Record):
                host.store(Pointer(cell, (name,), _ANY), _ANY, doubted(host, table, reason))
    if host.metal.encoders.concurrent:
        _add_barrier(host, Barrier(host.unknown_condition(reason), host.site_step()))


def doubt_set_slots(host: MetalMachine, reason: str) -> None:
    """Code that launches and is not followed may have replaced what the encoder holds, and placed a barrier."""
    for name in TABLES:
        table = host.follow(host.metal.encoders.latest, (name,))
        if isinstance(table, Record) and table.items:
            replaced = Record(dict.fromkeys(table.items, host.lost_handle(reason)), table.rest)
            host.store(Pointer(host.metal.encoders.latest, (name,), _ANY), _ANY, replaced)
    if host.metal.encoders.concurrent:
        _add_barrier(host, Barrier(host.unknown_condition(reason), host.site_step()))


def doubted(host: MetalMachine, table: Record, reason: str) -> Record:
    return Record(table.items, host.lost_handle(reason)) if table.rest is t.ZERO else table


@model("object", "computeCommandEncoder", "computeCommandEncoderWithDescriptor:")
@model("object", "computeCommandEncoderWithDispatchType:")
def _new_encoder(host: MetalMachine, call: Invocation) -> Value:
    encoder = handle(host.fresh_name("an encoder"), t.INPUT, nullable=False)
    # One that a wrapper opens on first use takes the place of the caller's.
    on_first_use = any(map(is_null_test, host.state.path[len(host.frame_path()) :][-1:]))
    cell = host.metal.encoders.latest = host.metal.encoders.cells[encoder] = (
        OUTER_CELL if on_first_use else ("encoder", encoder)
    )
    if call.function.name.startswith("MTL4") and not on_first_use:
        host.metal.encoders.concurrent[cell] = t.TRUE
    elif call.arguments and not on_first_use:
        kind = call.arguments[0]
        if not isinstance(call.types[0], IntType):
            kind = host.typed(host.member(host.load(kind, _ANY), "dispatchType"), SIZE)
        host.metal.encoders.concurrent[cell] = t.truth(host.integer(kind))
    return encoder


def _add_barrier(host: MetalMachine, barrier: Barrier) -> None:
    held = t.both(host.state.condition, barrier.condition)
    host.metal.encoders.barriers.append((len(host.metal.launches), replace(barrier, condition=held)))


@model("object", "memoryBarrier", "memoryBarrierWithScope:", "memoryBarrierWithResources:count:")
def _barrier(host: MetalMachine, call: Invocation) -> Value:
    barrier, last = Barrier(t.TRUE, host.site_step()), host.integer(call.arguments[-1]).value
    if last is not None and len(call.arguments) == 1:
        barrier = replace(barrier, buffers=bool(last & 1), textures=bool(last & 2))
    elif last is not None and last <= _MAX_SLOTS:
        listed = tuple(as_buffer(host, each) for each in items_at(host, call.arguments[0], last))
        barrier = replace(barrier, buffers=False, textures=False, resources=listed)
    _add_barrier(host, barrier)
    return None


@model("object", "barrierAfterEncoderStages", "barrierAfterEncoderStages:beforeEncoderStages:visibilityOptions:")
def _stage_barrier(host: MetalMachine, call: Invocation) -> Value:
    _add_barrier(host, Barrier(t.TRUE, host.site_step()))
    return None


def items_at(host: MetalMachine, pointer: Value, count: int, type_: Type = _OBJECTS) -> list[Value]:
    return [host.load(host.moved(pointer, t.const(index), type_), type_) for index in range(count)]


def range_in(host: MetalMachine, call: Invocation, index: int) -> tuple[Term, Term]:
    """The start and the length of an argument that is an `NSRange`."""
    span = host.operand(call, index)
    first, count = (host.integer(host.typed(host.member(span, name), SIZE)) for name in ("location", "length"))
    return first, count


def bind_range(host: MetalMachine, call: Invocation, table: str, values: Callable[[int], list[Value]]) -> None:
    """Sets the slots in the range that is the call's last argument."""
    first, count = range_in(host, call, len(call.arguments) - 1)
    if count.value is None or count.lo > _MAX_SLOTS:
        bind(host, call.receiver, table, first + host.integer(host.unknown(SIZE, "a range of bindings")), None)
        return
    for index, value in enumerate(values(count.lo)):
        bind(host, call.receiver, table, first + index, value)


@model("object", "setComputePipelineState", "setComputePipelineState:")
def _set_pipeline(host: MetalMachine, call: Invocation) -> Value:
    given = map_choices(
        host.narrowed(call.arguments[0]), lambda leaf: host.caches.last_miss if leaf is t.ZERO else leaf
    )
    options, host.caches.last_miss = alternatives(given), t.ZERO
    # A cached pipeline is the one that the other path makes, and a null one would have stopped the program.
    real = [(held, leaf) for held, leaf in options if leaf is not t.ZERO and leaf not in host.caches.overwritten]
    result: Value = None
    for held, leaf in real or options:
        result = merge(held, leaf, result)
    if real and len(real) < len(options):
        host.state.assume(host.state.decide(t.any_of(held for held, _ in real)))
    set_part(host, call.receiver, "pipeline", result)
    return None


@model("object", "setBuffer", "setBuffer:offset:atIndex:", "setKernelBuffer", "setKernelBuffer:offset:atIndex:")
def _set_buffer(host: MetalMachine, call: Invocation) -> Value:
    buffer, offset = as_buffer(host, call.arguments[0]), host.integer(call.arguments[1])
    bind(host, call.receiver, "bindings", call.arguments[-1], BufferSlice(buffer, offset))
    return None


@model("object", "setBufferOffset", "setBufferOffset:atIndex:")
def _set_offset(host: MetalMachine, call: Invocation) -> Value:
    def moved(placed: Value) -> Value:
        if isinstance(placed, Placed) and isinstance(placed.value, BufferSlice):
            return replace(placed.value, offset=host.integer(call.arguments[0]))
        return host.lost_handle("a moved binding")

    old = host.member(part_of(host, call.receiver, "bindings"), host.integer(call.arguments[-1]))
    bind(host, call.receiver, "bindings", call.arguments[-1], map_choices(old, moved))
    return None


@model("object", "setBuffers", "setBuffers:offsets:withRange:")
def _set_buffers(host: MetalMachine, call: Invocation) -> Value:
    def slices(count: int) -> list[Value]:
        pairs = zip(
            items_at(host, call.arguments[0], count), items_at(host, call.arguments[1], count, SIZE), strict=True
        )
        return [BufferSlice(as_buffer(host, buffer), host.integer(offset)) for buffer, offset in pairs]

    bind_range(host, call, "bindings", slices)
    return None


@model("object", "setBytes", "setBytes:length:atIndex:")
def _set_bytes(host: MetalMachine, call: Invocation) -> Value:
    length = host.integer(call.arguments[1])
    if length is t.ZERO and host.state.path and is_null_test(host.state.path[-1]):
        # "A buffer, or else bytes" with neither: the caller gave a null buffer, which is not the launch's fault.
        _put(host, call.receiver, "bindings", call.arguments[-1], None)
        return None
    copied = map_choices(host.narrowed(call.arguments[0]), lambda leaf: host.bytes_from(leaf, length))
    bind(host, call.receiver, "bindings", call.arguments[-1], copied)
    return None


@model("object", "setThreadgroupMemoryLength", "setThreadgroupMemoryLength:atIndex:")
def _set_scratch(host: MetalMachine, call: Invocation) -> Value:
    bind(host, call.receiver, "scratch", call.arguments[1], host.integer(call.arguments[0]))
    return None
