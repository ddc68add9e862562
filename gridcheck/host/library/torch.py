"""Models of PyTorch's tensors.

A tensor has the members `shape`, `strides`, `dtype`, `storage`, `storage_offset` and `is_contiguous`. Those of one from
outside are inputs.
"""

from __future__ import annotations

from gridcheck.host.library.containers import product_of, size_of
from gridcheck.host.machine import Machine, MetalMachine
from gridcheck.host.metal.buffers import as_buffer, note_filled
from gridcheck.host.models import NotModelled, model
from gridcheck.host.writers import last_word
from gridcheck.ir.types import BOOL, LONG, IntType, RecordType, Type
from gridcheck.records.resources import Allocation
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.state import is_one_of
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Record, Sequence, Slice, Value, handle

_MAX_RANK = 5
_MAX_LISTED = 64
_ELEMENT_SIZES = {
    2: ("Short", "Half", "BFloat16", "UInt16"),
    4: ("Int", "Float", "ComplexHalf", "UInt32"),
    8: ("Long", "Double", "ComplexFloat", "UInt64"),
    16: ("ComplexDouble",),
}


def _part(host: Machine, tensor: Value, name: str, type_: Type = LONG) -> Term:
    return host.integer(host.typed(host.member(tensor, name), type_))


def _own(host: Machine, call: Invocation) -> Value:
    return host.load(call.receiver, call.receiver_type)


def _rank(host: Machine, shape: Value) -> Term:
    rank = size_of(host, shape)
    known = host.state.domains.get(rank, ())
    return t.const(min(known)) if len(known) == 1 else rank


def _sides(host: Machine, shape: Value, first: int, end: int) -> Term:
    return t.product(host.integer(host.typed(host.member(shape, t.const(axis)), LONG)) for axis in range(first, end))


def _count(host: Machine, shape: Value) -> Term:
    rank = _rank(host, shape).value
    return product_of(host, shape) if rank is None else _sides(host, shape, 0, rank)


@model("tensor", "dim")
def _dim(host: MetalMachine, call: Invocation) -> Value:
    """Once the code has fixed the rank, a count that it took earlier is the product of the sides."""
    shape = host.member(_own(host, call), "shape")
    rank = size_of(host, shape)
    if isinstance(shape, Term) and (count := product_of(host, shape)).op == "sym":
        for each in range(1, _MAX_RANK + 1):
            axiom = t.either(t.negate(t.equal(rank, each)), t.equal(count, _sides(host, shape, 0, each)))
            host.inputs.axioms[axiom] = (count,)
    return rank


@model("tensor", "numel")
def _numel(host: Machine, call: Invocation) -> Value:
    return _count(host, host.member(_own(host, call), "shape"))


@model("tensor", "size", "stride")
def _along_axis(host: Machine, call: Invocation) -> Value:
    tensor, given = _own(host, call), host.integer(call.arguments[0])
    shape = host.member(tensor, "shape")
    rank = _rank(host, shape)
    axis = t.ite(t.less(given, 0), given + rank, given)
    host.state.assume(host.state.decide(t.within(axis, rank)))  # or it throws
    if call.function.short_name == "size":
        return host.typed(host.member(shape, axis), LONG)
    if host.state.decide(t.truth(_part(host, tensor, "is_contiguous", BOOL))) is t.TRUE:
        if axis.value is not None and rank.value is not None:
            return _sides(host, shape, axis.lo + 1, rank.lo)
        return t.ONE if (rank - axis).value == 1 else product_of(host, Slice(shape, axis + 1, rank - axis - 1))
    return host.typed(host.member(host.member(tensor, "strides"), axis), LONG)


@model("tensor", "sizes", "strides", "scalar_type", "storage_offset", "is_contiguous")
def _property(host: Machine, call: Invocation) -> Value:
    name = call.function.short_name
    return host.typed(
        host.member(_own(host, call), {"sizes": "shape", "scalar_type": "dtype"}.get(name, name)), call.result
    )


@model("tensor", "storage")
def _storage(host: Machine, call: Invocation) -> Value:
    return Record({"address": host.member(_own(host, call), "storage")})


@model("tensor", "defined", "is_mps", "is_cpu", "is_cuda", "requires_grad")
def _flag(host: Machine, call: Invocation) -> Value:
    return _part(host, _own(host, call), call.function.short_name, BOOL)


@model("tensor", "data_ptr", "mutable_data_ptr", "const_data_ptr")
def _data(host: MetalMachine, call: Invocation) -> Value:
    tensor = _own(host, call)
    note_filled(host, as_buffer(host, host.member(tensor, "storage")))
    return host.member(tensor, "data")


@model("tensor", "item")
def _item(host: Machine, call: Invocation) -> Value:
    return host.unknown(call.result, "an item of a tensor", t.DATA)


def _packed(host: Machine, parts: dict[str | int, Value]) -> Record:
    strides = host.lost_handle("the strides of a new tensor")
    known: dict[str | int, Value] = {
        "storage_offset": t.ZERO,
        "is_contiguous": t.TRUE,
        "defined": t.TRUE,
        "strides": strides,
    }
    return Record(known | parts, handle(host.fresh_name("a new tensor"), t.INPUT))


def _element_type(call: Invocation) -> IntType | None:
    """The enum of element types, where the call names it."""
    last = call.types[-1] if call.types else None
    named = last.fields[0].type if isinstance(last, RecordType) and last.name == "c10::TensorOptions" else last
    return named if isinstance(named, IntType) and last_word(named.enum_name) == "ScalarType" else None


def _element_given(host: Machine, call: Invocation) -> Term | None:
    if (type_ := _element_type(call)) is None:
        return None
    given = host.operand(call, len(call.arguments) - 1)
    return host.integer(host.typed(given if call.types[-1] is type_ else host.member(given, "element"), type_))


@model("torch", "empty", "zeros", "ones", "full", "rand", "randn")
@model("torch", "empty_like", "zeros_like", "ones_like", "rand_like", "randn_like")
@model("tensor", "new_empty", "new_zeros")
def _new_tensor(host: MetalMachine, call: Invocation) -> Value:
    first, name = call.types[0], call.function.short_name
    type_, element = _element_type(call), _element_given(host, call)
    if not isinstance(first, RecordType) or (element is None and call.receiver is None):
        raise NotModelled  # an overload whose body leads to one of the others
    shape = host.operand(call, 0) if host.acts_as_vector(first) else host.member(host.operand(call, 0), "shape")
    buffer = handle(host.fresh_name("a new buffer"), t.INPUT, nullable=False)
    if type_ is not None and element is not None:
        size, numbers = t.ONE, dict(type_.enumerators)
        for each, names in _ELEMENT_SIZES.items():
            size = t.ite(
                host.state.decide(is_one_of(element, tuple(numbers[name] for name in names))), t.const(each), size
            )
        host.metal.allocations[buffer] = Allocation(_count(host, shape) * size, host.site_step(), dense=True)
    if "empty" not in name:
        note_filled(host, buffer)
    dtype = host.member(_own(host, call), "dtype") if element is None else element
    return _packed(host, {"shape": shape, "dtype": dtype, "storage": buffer})


@model("tensor", "contiguous", "clone", "cpu", "to", "toType", "type_as")
def _copy(host: Machine, call: Invocation) -> Value:
    """It has the same shape, in memory that may or may not be new. Only `contiguous` changes the order of that."""
    tensor, name = _own(host, call), call.function.short_name
    packed = t.truth(_part(host, tensor, "is_contiguous", BOOL))
    if name == "contiguous" and host.state.decide(packed) is t.TRUE:
        return tensor
    dtype = host.member(host.operand(call, 0) if name == "type_as" else tensor, "dtype")
    copy = handle(f".{name}()", t.INPUT, (host.identity(tensor),))
    parts: dict[str | int, Value] = {
        "shape": host.member(tensor, "shape"),
        "dtype": _element_given(host, call) or dtype,
    }
    return Record({**parts, "is_contiguous": t.TRUE if name == "contiguous" else packed}, copy)


@model("tensor", "detach", "zero_", "fill_", "copy_")
def _same_tensor(host: MetalMachine, call: Invocation) -> Value:
    if call.function.short_name == "detach":
        return _own(host, call)
    note_filled(host, as_buffer(host, host.member(_own(host, call), "storage")))
    return call.receiver


@model("tensor", "resize_")
def _resize(host: Machine, call: Invocation) -> Value:
    parts: dict[str | int, Value] = {
        "shape": host.operand(call, 0),
        "dtype": host.member(_own(host, call), "dtype"),
        "is_contiguous": t.TRUE,
    }
    host.store(call.receiver, call.receiver_type, Record(parts, handle(host.fresh_name("a resized tensor"), t.INPUT)))
    return call.receiver


@model("tensor", "view", "reshape")
def _reshape(host: Machine, call: Invocation) -> Value:
    tensor, wanted = _own(host, call), host.operand(call, 0)
    if not isinstance(wanted, Sequence) or wanted.rest or any(held is not t.TRUE for held, _ in wanted.items):
        raise NotModelled
    sides = [host.integer(host.typed(side, LONG)) for _, side in wanted.items]
    count, given = _count(host, host.member(tensor, "shape")), t.product(side for side in sides if side.value != -1)
    if any(side.value == -1 for side in sides):
        rest = exact_quotient(count, given) or host.integer_division(count, given)
        sides = [rest if side.value == -1 else side for side in sides]
    host.state.assume(host.state.decide(t.equal(t.product(sides), count)))  # or it throws
    kept = ("dtype", "storage", "storage_offset", "is_contiguous")
    parts: dict[str | int, Value] = {name: host.member(tensor, name) for name in kept}
    return _packed(host, parts | {"shape": Sequence(tuple((t.TRUE, side) for side in sides))})


@model("torch", "irange")
def _range(host: Machine, call: Invocation) -> Value:
    *starts, end = (host.integer(host.operand(call, index)) for index in range(len(call.arguments)))
    first = starts[0] if starts else t.ZERO
    if (end - first).hi > _MAX_LISTED:
        raise NotModelled
    return Sequence(tuple((t.less(first + step, end), first + step) for step in range((end - first).hi)))
