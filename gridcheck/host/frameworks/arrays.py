"""Arrays and tensors, as far as their shapes and types. What is not modelled gives an unknown array."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import dropwhile

from gridcheck.host.frameworks import shapes
from gridcheck.host.frameworks.dtypes import CODES, DTYPES, SHORT_NAMES, code_of, dtype_code, dtype_input, item_size
from gridcheck.host.frameworks.reading import (
    Builtin,
    Python,
    Raised,
    Unfollowed,
    contents,
    each_of,
    function,
    integer,
    is_trial,
    items_of,
    known,
    method,
    one,
    outside,
    remembered,
    truth,
)
from gridcheck.host.frameworks.values import (
    ELLIPSIS,
    NONE,
    REAL,
    Array,
    Axes,
    Boolean,
    CallArguments,
    Cut,
    Dimensions,
    ElementType,
    Items,
)
from gridcheck.host.metal.buffers import forget_contents, note_filled
from gridcheck.records.resources import Allocation
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, exact_quotient, floor_div, floor_mod
from gridcheck.symbolic.rewrite import branches
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Ratio, Value, alternatives, child, handle, map_choices

_PACKAGES = ("mlx.core", "mlx.nn", "torch", "torch.nn.functional")
_ELEMENTWISE = (
    *("abs", "exp", "log", "log1p", "sqrt", "rsqrt", "square", "sin", "cos", "tanh", "sigmoid", "erf", "negative"),
    *("floor", "ceil", "round", "clip", "clamp", "softmax", "softplus", "silu", "gelu", "relu", "cumsum", "sort"),
)
_WHOLE = Cut(NONE, NONE, NONE)
_MOST_FILLED = 2048
_ARRAY_FACTS = (".ndim", ".dtype")


def operation(*names: str) -> Callable[[Builtin], Builtin]:
    """A method of arrays, and a function of either framework."""
    return lambda model: function(*_spelled(*names))(method(Array, *names)(model))


def _spelled(*names: str) -> list[str]:
    return [f"{package}.{name}" for package in _PACKAGES for name in names]


def _buffer(host: Python, label: str) -> Term:
    return handle(host.fresh_name(label), t.INPUT, nullable=False)


def from_outside(host: Python, unknown: Term) -> Array:
    return Array(unknown, (Axes(unknown),), dtype_input(host, child(unknown, "dtype")))


def is_array(host: Python, value: Value) -> bool:
    """Whether it is one, or has been used as one."""
    unknown = outside(value)
    return isinstance(value, Array) or bool(unknown and any((n, (unknown,)) in host.inputs.known for n in _ARRAY_FACTS))


def either_array(host: Python, value: Value) -> Value:
    """The value with its choices decided. A choice between arrays is one array, if their shapes allow."""
    leaves = [leaf for _, leaf in alternatives(host.narrowed(value))]
    return as_array(host, value) if all(is_array(host, leaf) for leaf in leaves) else one(host, value)


def as_array(host: Python, value: Value) -> Array:
    def of_one(leaf: Value) -> Value:
        return from_outside(host, unknown) if (unknown := outside(leaf)) else leaf

    found = of_one(one(host, map_choices(host.narrowed(value), of_one)))
    if found is NONE:
        raise Raised
    if isinstance(found, Array):
        return replace(found, shape=shapes.dimensions(host, found.shape))
    return computed(host)


def computed(host: Python, shape: Dimensions | None = None, dtype: Term | None = None, label: str = "") -> Array:
    """A new array, of whose shape and type what is not given is unknown."""
    made = from_outside(host, _buffer(host, label or "a computed array"))
    note_filled(host, made.buffer)
    return replace(made, shape=made.shape if shape is None else shape, dtype=made.dtype if dtype is None else dtype)


def allocate(host: Python, shape: Dimensions, dtype: Term, fill: Value, name: str = "") -> Array:
    """`fill` is NONE, or what each element starts as. The length is set when a kernel gets the array."""
    made = Array(_buffer(host, name or "a new array"), shape, dtype)
    host.metal.allocations[made.buffer] = Allocation(t.ZERO, host.site_step(), name=name)
    remembered(host).made.add(made.buffer)
    if fill is NONE:
        return made
    note_filled(host, made.buffer)
    count = shapes.product(host, shape).value if is_trial(host) and isinstance(fill, Term | Ratio) else None
    return replace(made, contents=Items((fill,) * count)) if count and count <= _MOST_FILLED else made


def name_of(buffer: Term) -> str:
    """What a user calls it, or nothing if no code names it."""
    return "" if " " in show(buffer) or "…" in show(buffer) else show(buffer)


def named(host: Python, value: Value, name: str) -> Value:
    if isinstance(value, Array) and (made := host.metal.allocations.get(value.buffer)):
        host.metal.allocations[value.buffer] = replace(made, name=name)
    return value


def handed_over(host: Python, value: Value) -> None:
    """Code that is not followed may fill an array before a kernel gets it. After that, it is taken to read it."""
    if isinstance(value, Array) and value.buffer not in remembered(host).launched:
        overwritten(host, value)


def overwritten(host: Python, value: Value) -> None:
    if isinstance(value, Array):
        forget_contents(host, value.buffer)
        remembered(host).overwritten.add(value.buffer)


def attribute(host: Python, array: Array, name: str) -> Value:
    """None for a method."""
    match name:
        case "shape":
            return Items(array.shape)
        case "ndim":
            return shapes.count_of(host, array.shape)
        case "size":
            return shapes.product(host, array.shape)
        case "dtype":
            return ElementType(array.dtype)
        case "itemsize":
            return item_size(array.dtype)
        case "nbytes":
            return shapes.product(host, array.shape) * item_size(array.dtype)
        case "T":
            return _transpose(host, CallArguments([array]))
        case "data":
            return array
        case "device" | "is_mps" | "is_cuda" | "is_cpu" | "requires_grad" | "at":
            return child(array.buffer, name)
    return None


def duplicate(host: Python, array: Array, dtype: Term | None = None) -> Array:
    """The same numbers in a buffer of their own, which goes by the same name."""
    label = show(next(iter(branches(array.buffer))))
    made = computed(host, array.shape, array.dtype if dtype is None else dtype, label)
    return replace(made, contents=None if array.buffer in remembered(host).overwritten else array.contents)


def _cast(host: Python, array: Array, dtype: Term) -> Array:
    return array if dtype is array.dtype else duplicate(host, array, dtype=dtype)


@operation("astype", "to", "type", "mps", "cpu", "detach", "stop_gradient", "requires_grad_")
def _astype(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    named = [each for each in given.positional[1:] if isinstance(one(host, each), ElementType)]
    wanted = given.get(None, "dtype", named[0] if named else NONE)
    unknown = [each for each in given.positional[1:2] if (found := outside(each)) and found.name != ".device"]
    wanted = unknown[0] if unknown and wanted is NONE else wanted
    return array if wanted is NONE else _cast(host, array, dtype_code(host, wanted))


def _cast_to(name: str) -> Builtin:
    return lambda host, given: _cast(host, as_array(host, given.get(0)), code_of(name))


for _short, _name in (SHORT_NAMES | {"bfloat16": "bfloat16", "byte": "uint8", "bool": "bool"}).items():
    method(Array, _short)(_cast_to(_name))


@operation("contiguous", "clone")
def _contiguous(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    is_fresh = array.buffer in host.metal.allocations and array.buffer not in host.metal.filled
    return array if is_fresh and not array.view else duplicate(host, array)


@operation("numel", "nelement")
def _numel(host: Python, given: CallArguments) -> Value:
    return shapes.product(host, as_array(host, given.get(0)).shape)


@method(Array, "dim")
def _rank(host: Python, given: CallArguments) -> Value:
    return shapes.count_of(host, as_array(host, given.get(0)).shape)


@method(Array, "size")
def _size(host: Python, given: CallArguments) -> Value:
    shape, axis = as_array(host, given.get(0)).shape, given.get(1, "dim")
    if axis is NONE:
        return Items(shape)
    index = known(host, axis, "an axis")
    return shapes.around(host, shape, index)[index]


@method(Array, "element_size")
def _element_size(host: Python, given: CallArguments) -> Value:
    return item_size(as_array(host, given.get(0)).dtype)


@method(Array, "is_contiguous")
def _is_contiguous(host: Python, given: CallArguments) -> Value:
    return Boolean(truth(host, child(as_array(host, given.get(0)).buffer, "is_contiguous()")))


@method(Array, "stride")
def _stride(host: Python, given: CallArguments) -> Value:
    """Only a tensor that code in view lays out has known strides."""
    array, axis = as_array(host, given.get(0)), given.get(1, "dim")
    if axis is NONE or array.view or array.buffer not in host.metal.filled | host.metal.allocations:
        strides = child(array.buffer, "stride()")
        return strides if axis is NONE else integer(host, child(strides, integer(host, axis)))
    index = known(host, axis, "an axis")
    return shapes.product(host, shapes.around(host, array.shape, index)[index:][1:])


def _spread_shape(host: Python, values: Sequence[Value]) -> Dimensions:
    return shapes.shape_of(
        host, values[0] if len(values) == 1 and not isinstance(values[0], Axes) else Items((*values,))
    )


@operation("reshape", "view")
def _reshape(host: Python, given: CallArguments) -> Value:
    array, wanted = as_array(host, given.get(0)), given.positional[1:] or [given.get(None, "shape")]
    if isinstance(dtype := one(host, wanted[0]), ElementType):
        *outer, last = shapes.around(host, array.shape, -1)
        count = floor_div(integer(host, last) * item_size(array.dtype), item_size(dtype.code))
        return computed(host, shapes.dimensions(host, [*outer, count]), dtype.code)
    shape = _spread_shape(host, wanted)
    free = [index for index, size in enumerate(shape) if isinstance(size, Term) and size.value == -1]
    if free:
        total, others = shapes.product(host, array.shape), shapes.product(host, shape[: free[0]] + shape[free[0] + 1 :])
        if (size := exact_quotient(total, others)) is None:
            host.state.assume(host.state.decide(t.both(t.at_least(others, 1), t.equal(floor_mod(total, others), 0))))
            size = floor_div(total, others)
        shape = (*shape[: free[0]], size, *shape[free[0] + 1 :])
    elif not any(isinstance(size, Axes) for size in (*shape, *array.shape)):
        host.state.assume(host.state.decide(t.equal(shapes.product(host, shape), shapes.product(host, array.shape))))
    return replace(array, shape=shape)


@operation("flatten", "ravel")
def _flatten(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    first = known(host, given.get(1, "start_axis", given.get(None, "start_dim", t.ZERO)), "an axis")
    last = known(host, given.get(2, "end_axis", given.get(None, "end_dim", t.const(-1))), "an axis")
    items = shapes.opened(host, array.shape, max(first, last + 1, 0), max(-first, -last - 1, 0))
    end = last + 1 or len(items)
    return replace(
        array, shape=shapes.dimensions(host, [*items[:first], shapes.product(host, items[first:end]), *items[end:]])
    )


@operation("expand_dims", "unsqueeze")
def _expand_dims(host: Python, given: CallArguments) -> Value:
    array, index = as_array(host, given.get(0)), known(host, _axis(given, 1), "an axis")
    items = list(shapes.opened(host, array.shape, max(index, 0), max(-index - 1, 0)))
    items.insert(index if index >= 0 else len(items) + index + 1, t.ONE)
    return replace(array, shape=shapes.dimensions(host, items))


def _axis(given: CallArguments, position: int, default: Value = NONE) -> Value:
    return given.get(position, "axis", given.get(None, "dim", default))


def _with_axis(host: Python, shape: Dimensions, index: int, sizes: Sequence[Term]) -> Dimensions:
    items = list(shapes.around(host, shape, index))
    items[index : index + 1 or None] = sizes
    return shapes.dimensions(host, items)


@operation("squeeze")
def _squeeze(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    if not isinstance(axis := _axis(given, 1), Term):
        return computed(host, dtype=array.dtype)
    return replace(array, shape=_with_axis(host, array.shape, known(host, axis, "an axis"), []))


@operation("sum", "mean", "max", "min", "logsumexp", "amax")
def _reduce(host: Python, given: CallArguments) -> Value:
    array, keeps = as_array(host, given.get(0)), given.get(2, "keepdims", given.get(None, "keepdim"))
    if not isinstance(axis := _axis(given, 1), Term) or axis.value is None:
        return computed(host, () if axis is NONE and keeps is NONE else None)
    return computed(host, _with_axis(host, array.shape, axis.lo, [t.ONE] * known(host, truth(host, keeps), "a flag")))


@operation("swapaxes")
def _swap_axes(host: Python, given: CallArguments) -> Value:
    array, (a, b) = as_array(host, given.get(0)), (known(host, given.get(i), "an axis") for i in (1, 2))
    items = list(shapes.around(host, shapes.around(host, array.shape, a), b))
    items[a], items[b] = items[b], items[a]
    return replace(computed(host, shapes.dimensions(host, items), array.dtype), view=True)


@operation("transpose", "permute", "t")
def _transpose(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    order = [known(host, each, "an axis") for each in _spread_shape(host, given.positional[1:])]
    is_flat = not any(isinstance(size, Axes) for size in array.shape)
    if len(order) == 2 and not (is_flat and len(array.shape) == 2):  # PyTorch's, which names two axes
        return _swap_axes(host, CallArguments([array, *map(t.const, order)]))
    if len(order) == 2 and order[0] % 2 == 0:  # the two frameworks disagree on this one
        return replace(computed(host, dtype=array.dtype), view=True)
    items = shapes.with_count(host, array.shape, len(order)) if order else array.shape[::-1]
    shape = shapes.dimensions(host, [items[index] for index in order] if order else items) if order or is_flat else None
    return replace(computed(host, shape, array.dtype), view=True)


@operation("broadcast_to")
def _broadcast_to(host: Python, given: CallArguments) -> Value:
    return replace(
        computed(host, shapes.shape_of(host, given.get(1, "shape")), as_array(host, given.get(0)).dtype), view=True
    )


@operation(*_ELEMENTWISE)
def _elementwise(host: Python, given: CallArguments) -> Value:
    array = as_array(host, given.get(0))
    return computed(host, array.shape, array.dtype)


@operation("add", "subtract", "multiply", "divide", "maximum", "minimum")
def _combined(host: Python, given: CallArguments) -> Value:
    return broadcast(host, given.get(0), given.get(1))


def broadcast(host: Python, left: Value, right: Value) -> Array:
    """The result of an operator. An operand from outside may be an array of any shape."""
    operands = [one(host, each) for each in (left, right)]
    arrays = [as_array(host, each) for each in operands if isinstance(each, Array) or outside(each)]
    if not arrays:
        return computed(host, ())
    first, second = sorted((arrays[0].shape, arrays[-1].shape), key=len)
    dtype = arrays[0].dtype if arrays[0].dtype is arrays[-1].dtype else None
    if first == second or not first:
        return computed(host, second, dtype)
    if any(isinstance(size, Axes) for size in (*first, *second)):
        return computed(host, None, dtype)
    pairs = zip(first, second[-len(first) :], strict=True)
    return computed(
        host, (*second[: -len(first)], *(t.maximum(*(integer(host, n) for n in pair)) for pair in pairs)), dtype
    )


@function(*_spelled("concatenate", "cat", "concat"))
def _concatenate(host: Python, given: CallArguments) -> Value:
    arrays = [as_array(host, each) for each in each_of(host, given.get(0))]
    index = known(host, _axis(given, 1, t.ZERO), "an axis")
    total = t.total(integer(host, shapes.around(host, each.shape, index)[index]) for each in arrays)
    return (
        computed(host, _with_axis(host, arrays[0].shape, index, [total]), arrays[0].dtype) if arrays else computed(host)
    )


@function("mlx.core.pad")
def _pad(host: Python, given: CallArguments) -> Value:
    array, widths = as_array(host, given.get(0)), contents(host, given.get(1, "pad_width"))
    pairs = each_of(host, widths) if isinstance(widths, Items) else ()
    if not pairs or isinstance(pairs[0], Term):
        pairs = (widths if pairs[1:] else Items((pairs or (widths,)) * 2),) * known(host, _rank(host, given), "a rank")
    added = [t.total(integer(host, side) for side in each_of(host, pair)) for pair in pairs]
    sizes = shapes.with_count(host, array.shape, len(added))
    return computed(
        host, tuple(integer(host, size) + more for size, more in zip(sizes, added, strict=True)), array.dtype
    )


@function("torch.nn.functional.pad")
def _pad_from_last(host: Python, given: CallArguments) -> Value:
    array, widths = as_array(host, given.get(0)), [integer(host, each) for each in each_of(host, given.get(1, "pad"))]
    items = list(shapes.opened(host, array.shape, 0, len(widths) // 2))
    for index, width in enumerate(widths[: 2 * len(items)]):
        items[-1 - index // 2] = integer(host, items[-1 - index // 2]) + width
    return computed(host, shapes.dimensions(host, items), array.dtype)


def _maker(name: str) -> Builtin:
    like, on_array = name.endswith("_like"), name.startswith("new_")
    fills: dict[str, Value] = {"empty": NONE, "zeros": t.ZERO, "ones": t.ONE}
    fill = fills.get(name.removesuffix("_like").removeprefix("new_"), REAL)

    def make(host: Python, given: CallArguments) -> Value:
        model = as_array(host, given.get(0)) if like or on_array else None
        types = [each for each in given.positional[1:] if isinstance(one(host, each), ElementType)]
        sizes = [each for each in given.positional[on_array:] if each not in types][: 1 if "full" in name else None]
        if sizes[1:] and not isinstance(contents(host, sizes[0]), Term | Axes):
            sizes, types = sizes[:1], sizes[1:]
        named = given.get(None, "shape", given.get(None, "size"))
        shape = model.shape if like and model else _spread_shape(host, sizes or [named])
        wanted = one(host, given.get(None, "dtype", types[0] if types else NONE))
        dtype = dtype_code(host, wanted) if wanted is not NONE else model.dtype if model else code_of("float32")
        return allocate(host, shape, dtype, fill)

    return make


for _name in ("empty", "zeros", "ones", "full", "rand", "randn"):
    function(*_spelled(_name))(_maker(_name))
    function(*_spelled(f"{_name}_like"))(_maker(f"{_name}_like"))
    method(Array, f"new_{_name}")(_maker(f"new_{_name}"))


def _as_number(host: Python, value: Value) -> Value:
    """No proof follows a float, so a choice of one is not worth deciding."""
    leaves = [leaf for _, leaf in alternatives(host.narrowed(value))]
    if leaves[1:] and any(leaf is REAL or isinstance(leaf, Ratio) for leaf in leaves):
        return REAL
    return integer(host, value) if outside(value) else one(host, value)


def _from_numbers(whole: str) -> Builtin:
    def make(host: Python, given: CallArguments) -> Value:
        source, wanted = contents(host, given.get(0)), one(host, given.get(1, "dtype"))
        if isinstance(source, Array) or outside(source):
            return _astype(host, CallArguments([source], {"dtype": wanted}))
        numbers = shapes.resolved(host, source.items) if isinstance(source, Items) else (source,)
        numbers = tuple(_as_number(host, each) for each in numbers)
        if not all(isinstance(each, Term | Boolean | Ratio) or each is REAL for each in numbers):
            return computed(host, None, None if wanted is NONE else dtype_code(host, wanted))
        is_real = any(not isinstance(each, Term | Boolean) for each in numbers)
        usual = "float32" if is_real else "bool" if all(isinstance(each, Boolean) for each in numbers) else whole
        dtype = code_of(usual) if wanted is NONE else dtype_code(host, wanted)
        made = allocate(host, (t.const(len(numbers)),) if isinstance(source, Items) else (), dtype, REAL)
        return replace(made, contents=Items(numbers))

    return make


function("mlx.core.array", "mlx.core.asarray")(_from_numbers("int32"))
function("torch.tensor", "torch.as_tensor")(_from_numbers("int64"))


@function(*_spelled("arange"))
def _arange(host: Python, given: CallArguments) -> Value:
    dtype = None if given.get(None, "dtype") is NONE else dtype_code(host, given.keywords["dtype"])
    single = len(given.positional) == 1 and isinstance(given.get(0), Term)
    return computed(host, (integer(host, given.get(0)),) if single else None, dtype)


@function("mlx.core.issubdtype")
def _is_subtype(host: Python, given: CallArguments) -> Value:
    code, kind = dtype_code(host, given.get(0)), getattr(given.get(1), "name", "").rpartition(".")[2]
    if kind not in ("floating", "integer"):
        raise Unfollowed("a kind of dtype")
    fitting = (d for d in DTYPES if (d.is_float if kind == "floating" else "int" in d.name))
    return Boolean(t.any_of(t.equal(code, CODES[dtype.name]) for dtype in fitting))


def indexed(host: Python, array: Array, index: Value) -> Value:
    index = one(host, index)
    keys = [one(host, key) for key in (items_of(host, index) if isinstance(index, Items) else [index])]
    simple = all(isinstance(key, Cut | Term) or key in (NONE, ELLIPSIS) for key in keys)
    if not simple or any(is_array(host, key) for key in keys):
        return computed(host, dtype=array.dtype)
    if any(key not in (NONE, ELLIPSIS, _WHOLE) for key in keys):
        overwritten(host, array)  # the part may be stored into, or be all that is used
    at = keys.index(ELLIPSIS) if ELLIPSIS in keys else len(keys)
    front, back = (sum(key is not NONE for key in part) for part in (keys[:at], keys[at + 1 :]))
    items = list(shapes.opened(host, array.shape, front, back))
    if len(items) < front + back:
        raise Raised
    inner = list(dropwhile(lambda key: isinstance(key, Term), (key for key in keys if key is not NONE)))
    has_gaps = any(key not in (ELLIPSIS, _WHOLE) for key in inner[1:])
    has_gaps |= any(isinstance(key, Cut) and key.step is not NONE for key in inner)
    shape: list[Value] = []
    for key in keys:
        if key is ELLIPSIS:
            shape, items = shape + items[: len(items) - back], items[len(items) - back :]
        elif key is NONE:
            shape.append(t.ONE)
        elif (size := integer(host, items.pop(0))) and isinstance(key, Cut):
            shape.append(_cut_length(host, size, key))
    return replace(computed(host, shapes.dimensions(host, [*shape, *items]), array.dtype), view=array.view or has_gaps)


def _cut_length(host: Python, size: Term, cut: Cut) -> Term:
    def place(bound: Value, default: Term) -> Term:
        if one(host, bound) is NONE:
            return default
        at = integer(host, bound)
        return t.ite(t.less(at, 0), t.maximum(size + at, t.ZERO), t.minimum(at, size))

    step = 1 if cut.step is NONE else known(host, cut.step, "a step")
    if step < 0 and (cut.start, cut.stop) != (NONE, NONE):
        raise Unfollowed("a slice that runs backwards")
    return ceil_div(t.maximum(place(cut.stop, size) - place(cut.start, t.ZERO), t.ZERO), t.const(abs(step) or 1))
