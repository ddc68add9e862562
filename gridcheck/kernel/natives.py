"""Models of the functions of Metal's library that touch memory or compute an index."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gridcheck.ir import nodes as ir
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import INT, IntType, PointerType, RecordType, ReferenceType, Type, VectorType, template_numbers
from gridcheck.kernel.builtins import LANE, QUAD_LANE, SIMD_GROUP
from gridcheck.kernel.recorder import Recorder
from gridcheck.records.footprint import GROUP
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap, components
from gridcheck.symbolic.rewrite import Rewriter, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Object, Record, Value

NativeModel = Callable[[Recorder, Invocation], Value]
_MODELS: dict[str, NativeModel] = {}
_FRAGMENT = 8
_DYNAMIC = 0xFFFF


@dataclass(frozen=True, slots=True)
class _TensorView(Object):
    """A tensor over memory. Strides are in elements."""

    data: Value
    element: Type
    extents: tuple[Term, ...]
    strides: tuple[Term, ...]


@dataclass(frozen=True, slots=True)
class _Tile(Object):
    """A cooperative tensor, which the threads of an operation hold between them. `element` is any place in it."""

    element: tuple[Term, ...]


def _model(*names: str) -> Callable[[NativeModel], NativeModel]:
    def register(model: NativeModel) -> NativeModel:
        _MODELS.update(dict.fromkeys(names, model))
        return model

    return register


def find(function: ir.Function) -> NativeModel | None:
    name = function.name.removeprefix("metal::").removeprefix("fast::").removeprefix("precise::")
    if name.startswith("atomic_") and name.endswith("_explicit"):
        return _atomic
    return _MODELS.get(name.removeprefix("mpp::tensor_ops::"))


def opaque(kernel: Recorder, call: Invocation) -> Value:
    """A library function with no model computes on data. It reads what it is given by reference."""
    operands = [kernel.operand(call, index) for index in range(len(call.arguments))]
    numbers = tuple(operand for operand in operands if isinstance(operand, Term) and operand.value is None)
    for argument, declared in zip(call.arguments, call.function.parameter_types, strict=False):
        if isinstance(declared, ReferenceType) and not declared.const:
            kernel.store(argument, declared.target, kernel.unknown(declared.target, "a result", t.DATA))
    if call.function.result.size is None:
        return None
    on_indices = numbers and not any(operand is FLOAT for operand in operands)
    # What threads exchange is mostly summed in a loop, and so may turn out to be data.
    from_data = t.DATA | (t.LOST | t.PENDING if "simd" in call.function.name else 0)
    kind = t.LOST if on_indices and not any(number.kinds & from_data for number in numbers) else t.DATA
    return kernel.returned(call, kernel.unknown(call.result, f"the call to {call.function.short_name}", kind, numbers))


def _number(kernel: Recorder, call: Invocation, index: int) -> Term:
    return kernel.integer(kernel.operand(call, index))


def _lanewise(combine: Callable[..., Term]) -> NativeModel:
    def model(kernel: Recorder, call: Invocation) -> Value:
        result = call.result
        element, count = (result.element, result.lanes) if isinstance(result, VectorType) else (result, 1)
        if not isinstance(element, IntType):
            return FLOAT
        columns = []
        for index, type_ in enumerate(call.types):
            source = type_.element if isinstance(type_, VectorType) else type_
            lanes = kernel.lanes(kernel.operand(call, index), type_, count)
            fitted = (kernel.integer(kernel.converted(lane, source, element)) for lane in lanes)
            columns.append([kernel.observed(lane, element) for lane in fitted])
        values = [combine(*row) for row in zip(*columns, strict=True)]
        return Record(dict(enumerate(values))) if isinstance(result, VectorType) else values[0]

    return model


_MODELS.update(
    min=_lanewise(t.minimum),
    max=_lanewise(t.maximum),
    clamp=_lanewise(lambda x, low, high: t.minimum(t.maximum(x, low), high)),
    mul24=_lanewise(lambda a, b: a * b),
    mad24=_lanewise(lambda a, b, c: a * b + c),
    __metal_get_thread_index_in_simdgroup=lambda kernel, call: LANE,
    __metal_get_simdgroup_size=lambda kernel, call: t.const(SIMD_WIDTH),
    simd_is_first=lambda kernel, call: t.equal(LANE, 0),
    quad_is_first=lambda kernel, call: t.equal(QUAD_LANE, 0),
    threadgroup_barrier=lambda kernel, call: None,
    simdgroup_barrier=lambda kernel, call: None,
)


@_model("any", "all")
def _reduce_lanes(kernel: Recorder, call: Invocation) -> Value:
    type_ = call.types[0]
    lanes = kernel.lanes(kernel.operand(call, 0), type_, type_.lanes if isinstance(type_, VectorType) else 1)
    return (t.any_of if call.function.short_name == "any" else t.all_of)(map(kernel.condition_of, lanes))


@_model("simd_broadcast_first", "simd_broadcast", "simd_shuffle", "simd_min", "simd_max", "simd_any", "simd_all")
def _among_lanes(kernel: Recorder, call: Invocation) -> Value:
    """A value that the whole SIMD group shares comes back as it is, and a thread's own vote counts."""
    value = kernel.operand(call, 0)
    if isinstance(value, Term) and not value.kinds & (t.DATA | t.LOST | t.PENDING):
        rest = Rewriter({SIMD_GROUP: t.symbol("a SIMD group", 0, SIMD_GROUP.hi, t.ARGUMENT)}, t.THREAD)(value)
        if all(symbol in GROUP for symbol in symbols(rest, kinds=t.THREAD)):
            return value
        if vote := {"simd_any": t.either, "simd_all": t.both}.get(call.function.short_name):
            return vote(t.truth(value), kernel.condition_of(opaque(kernel, call)))
    return opaque(kernel, call)


def _pointee(type_: Type) -> Type:
    return type_.target if isinstance(type_, PointerType) else type_


def _touch(
    kernel: Recorder, pointer: Value, type_: Type, store: bool, atomic: bool = False, value: Value = None
) -> None:
    def touch(leaf: Value) -> Value:
        if isinstance(leaf, Address):
            kernel.touch(leaf, type_, store, value, atomic)
        elif store and leaf is not t.ZERO:
            kernel.stray_store()
        return None

    kernel.for_each_choice(pointer, touch)


def _atomic(kernel: Recorder, call: Invocation) -> Value:
    name = call.function.short_name
    found = None if call.function.result.size is None else kernel.unknown(call.result, "an atomic value", t.DATA)
    drawn = found if "_fetch_add_" in name and call.arguments[1] is t.ONE else None
    _touch(kernel, call.arguments[0], _pointee(call.types[0]), "_load_" not in name, "_store_" not in name, drawn)
    return found


def _element_index(kernel: Recorder, name: str, count: int) -> Term:
    return t.symbol(kernel.fresh_name(name), 0, count - 1, t.THREAD)


@_model("simdgroup_load", "simdgroup_store")
def _move_fragment(kernel: Recorder, call: Invocation) -> Value:
    element = _pointee(call.types[1])
    x, y = (kernel.integer(lane) for lane in kernel.lanes(kernel.operand(call, 3), call.types[3], 2))
    row, column = (_element_index(kernel, name, _FRAGMENT) for name in ("fragment row", "fragment column"))
    pointer = kernel.moved(call.arguments[1], (y + row) * _number(kernel, call, 2) + x + column, element)
    _touch(kernel, pointer, element, call.function.short_name == "simdgroup_store")
    return None


@_model("extents::extents")
def _extents(kernel: Recorder, call: Invocation) -> Value:
    given = [_number(kernel, call, index) for index in range(len(call.arguments))]
    sizes = given or [t.const(number) for number in template_numbers(call.receiver_type)]
    kernel.store(call.receiver, call.receiver_type, Record(dict(enumerate(sizes))))
    return None


def _terms(value: Value) -> list[Term]:
    if isinstance(value, Record):
        return [term for item in value.items.values() for term in _terms(item)]
    return [value] if isinstance(value, Term) else []


@_model("tensor::tensor")
def _tensor(kernel: Recorder, call: Invocation) -> Value:
    if len(call.arguments) >= 2:
        extents = _terms(kernel.operand(call, 1))
        dense = [t.product(extents[:axis]) for axis in range(len(extents))]
        strides = _terms(kernel.operand(call, 2)) if len(call.arguments) > 2 else dense
        if extents and len(strides) == len(extents):
            view = _TensorView(call.arguments[0], _pointee(call.types[0]), tuple(extents), tuple(strides))
            kernel.store(call.receiver, call.receiver_type, view)
    return None


@_model("tensor::slice", "tensor::static_slice")
def _slice(kernel: Recorder, call: Invocation) -> Value:
    view = kernel.load(call.receiver, call.receiver_type)
    if not isinstance(view, _TensorView) or len(call.arguments) != len(view.extents):
        return kernel.lost_handle("a slice of a tensor")
    origin = [_number(kernel, call, index) for index in range(len(view.extents))]
    data = kernel.moved(view.data, t.total(a * b for a, b in zip(origin, view.strides, strict=True)), view.element)
    extents = [extent - start for extent, start in zip(view.extents, origin, strict=True)]
    # A slice with static extents is not checked against the tensor's own.
    static = template_numbers(call.result)
    for axis, size in enumerate(static if len(static) == len(extents) else ()):
        extents[axis] = t.const(size) if 0 <= size < 1 << 32 else extents[axis]
    return _TensorView(data, view.element, tuple(extents), view.strides)


def _operation_tile(kernel: Recorder, call: Invocation) -> Value:
    numbers = template_numbers(call.receiver_type)
    if len(numbers) > 1:
        kernel.footprint.simdgroups[numbers[1]] = kernel.calls()[-1]
    extents = (numbers[0] >> 16 & _DYNAMIC, numbers[0] & _DYNAMIC) if numbers else (_DYNAMIC,)
    if _DYNAMIC in extents:
        return kernel.lost_handle("a tile of dynamic size")
    return _Tile(tuple(_element_index(kernel, "tile index", size) for size in extents))


_MODELS["matmul2d::get_destination_cooperative_tensor"] = _operation_tile


def _store_tile(kernel: Recorder, tile: Value, view: Value) -> None:
    if not isinstance(tile, _Tile) or not isinstance(view, _TensorView) or len(view.extents) != len(tile.element):
        kernel.stray_store()
        return
    indices = tile.element
    offset = t.total(index * stride for index, stride in zip(indices, view.strides, strict=True))
    inside = t.all_of(t.less(index, extent) for index, extent in zip(indices, view.extents, strict=True))
    pointer, element = kernel.moved(view.data, offset, view.element), view.element

    def store() -> Value:
        _touch(kernel, pointer, element, store=True)
        return None

    kernel.branch(inside, store, lambda: None)


@_model("cooperative_tensor::get_capacity", "cooperative_tensor::is_valid_element", "cooperative_tensor::get_mask")
def _one_element(kernel: Recorder, call: Invocation) -> Value:
    """The threads hold each element of a tile between them, so one element, which may be any, stands for all."""
    return t.ONE if isinstance(kernel.follow_pointer(call.receiver), _Tile) else opaque(kernel, call)


@_model("cooperative_tensor::get_multidimensional_index")
def _element_place(kernel: Recorder, call: Invocation) -> Value:
    tile = kernel.follow_pointer(call.receiver)
    if not isinstance(tile, _Tile):
        return kernel.lost_handle("the place of an element of a cooperative tensor")
    return Record({components(call.result)[0][0]: Record(dict(enumerate(tile.element)))})


@_model("cooperative_tensor::store")
def _store_cooperative(kernel: Recorder, call: Invocation) -> Value:
    _store_tile(kernel, kernel.follow_pointer(call.receiver), kernel.operand(call, 0))
    return None


def _read_operands(kernel: Recorder, call: Invocation) -> None:
    """The rows and columns of a product are cut to its tensors, but a depth that its descriptor fixes is not."""
    bits = next(iter(template_numbers(call.receiver_type)), -1)
    rows, columns, depth = (bits >> shift & _DYNAMIC for shift in (0, 16, 32))
    for operand, breadth in enumerate((rows, columns)):
        view = kernel.follow_pointer(call.arguments[operand]) if call.by_reference(operand) else call.arguments[operand]
        if isinstance(view, _TensorView) and len(view.extents) == 2 and _DYNAMIC not in (breadth, depth):
            along = operand ^ (bits >> 48 + operand & 1)
            inner, outer = _element_index(kernel, "depth", depth), _element_index(kernel, "tile index", breadth)
            offset = inner * view.strides[along] + outer * view.strides[1 - along]
            read = partial(_touch, kernel, kernel.moved(view.data, offset, view.element), view.element, store=False)
            kernel.branch(t.less(outer, view.extents[1 - along]), read, lambda: None)


@_model("matmul2d::run")
def _run_matmul(kernel: Recorder, call: Invocation) -> Value:
    _read_operands(kernel, call)
    destination = call.types[2]
    if isinstance(destination, RecordType) and destination.name.endswith("::tensor"):
        _store_tile(kernel, _operation_tile(kernel, call), kernel.operand(call, 2))
    return None


@_model("tensor::set", "tensor::operator[]", "tensor::data_handle", "convolution2d::run")
def _unfollowed(kernel: Recorder, call: Invocation) -> Value:
    kernel.gaps.append(Gap(call.at, f"{call.function.name} is not followed"))
    return kernel.returned(call, kernel.unknown(call.result if call.result.size else INT, "a tensor element", t.DATA))
