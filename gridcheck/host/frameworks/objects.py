"""Python's calls, classes and attributes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gridcheck.host.frameworks import arrays, containers, mlx, strings, torch
from gridcheck.host.frameworks.caches import mutated
from gridcheck.host.frameworks.dtypes import item_size, named_dtype
from gridcheck.host.frameworks.operators import binary, is_real
from gridcheck.host.frameworks.reading import (
    FUNCTIONS,
    METHODS,
    Python,
    Raised,
    Unfollowed,
    decided,
    each_of,
    function,
    integer,
    literal,
    new_cell,
    new_list,
    one,
    outside,
    real,
    split,
    why_lost,
)
from gridcheck.host.frameworks.values import (
    ELLIPSIS,
    MISSING,
    NONE,
    REAL,
    Array,
    Boolean,
    CallArguments,
    CustomKernel,
    ElementType,
    Entries,
    FilePath,
    Foreign,
    Items,
    Method,
    Mutable,
    Partial,
    PythonClass,
    PythonObject,
    Shaders,
)
from gridcheck.ir.python import OBJECT, Note, Trait
from gridcheck.ir.types import BOOL, IntType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text, literal_text
from gridcheck.symbolic.values import Closure, Ratio, Record, Value, child, handle, terms_in

_OF_ARRAYS = frozenset(("shape", "ndim", "dtype", "nbytes", "size"))
_ARRAY_PACKAGES = ("mlx.core.", "torch.")
_TYPES: dict[str, tuple[type, ...]] = {
    "int": (Term, Boolean),
    "bool": (Boolean,),
    "float": (Ratio,),
    "str": (Text,),
    "tuple": (Items,),
    "list": (Mutable,),
    "dict": (Mutable,),
    "mlx.core.array": (Array,),
    "torch.Tensor": (Array,),
}
# The code is judged as it runs on a Mac.
_ON_A_MAC: dict[str, Value] = {
    **dict.fromkeys(("mlx.core.metal.is_available", "torch.mps.is_available"), Boolean(t.TRUE)),
    **dict.fromkeys(("torch.backends.mps.is_available", "torch.backends.mps.is_built"), Boolean(t.TRUE)),
    **dict.fromkeys(("mlx.core.cuda.is_available", "torch.cuda.is_available"), Boolean(t.FALSE)),
    "mlx.core.default_device": Foreign("mlx.core.gpu"),
    "platform.system": literal_text("Darwin"),
}
_HARMLESS = frozenset(("print", "id", "hash", "type", "mlx.core.eval", "mlx.core.async_eval"))


def external(name: str) -> Value:
    if name in ("math.inf", "math.pi", "math.e", "mlx.core.inf"):
        return REAL
    return named_dtype(name) or (NONE if name == "mlx.core.newaxis" else Foreign(name.replace(".DeviceType.", ".")))


def call(host: Python, target: Value, given: CallArguments) -> Value:
    match target := one(host, target):
        case Closure():
            return _call_defined(host, target, given)
        case Partial(inner, first, keywords):
            return call(host, inner, CallArguments([*first, *given.positional], dict(keywords) | given.keywords))
        case PythonClass() if _is_layer(target) and _is_being_built(host):
            return _result(host, target.name, CallArguments([]), nullable=False)
        case PythonClass():
            return _construct(host, target, given, handle(host.fresh_name(target.name), t.INPUT, nullable=False))
        case PythonObject():
            found = _member(target.of, "__call__") or _member(target.of, "forward")
            return call(host, Partial(found, (target,)), given) if found else _unknown(host, target.of.name, given)
        case CustomKernel():
            return mlx.launch(host, target, given)
        case Shaders():
            return torch.launch(host, target, given)
        case Foreign(name) if name in FUNCTIONS:
            return FUNCTIONS[name](host, given)
        case Foreign(name) if name.startswith(_ARRAY_PACKAGES) and name not in (*_ON_A_MAC, *_HARMLESS):
            arrays.overwritten(host, given.get(None, "out"))
            return _result(host, name.rpartition(".")[2], given, nullable=False)
        case Foreign(name):
            return _ON_A_MAC.get(name) or _unknown(host, name, CallArguments([]) if name in _HARMLESS else given)
        case Method(owner, name) if model := METHODS.get((type(owner), name)):
            return model(host, CallArguments([owner, *given.positional], given.keywords))
        case Method(Array() as array, name):
            if name.endswith("_"):
                arrays.overwritten(host, array)
                return array
            return handle(host.fresh_name(f"{name}(…)"), t.DATA if name in ("item", "tolist") else t.INPUT)
        case Method(owner, name):
            containers.forget(host, owner, f"the call to {name}")
            raise Unfollowed(f"the call to {name}")
    if target is NONE:
        raise Raised
    if (unknown := outside(target)) and not unknown.kinds & t.LOST:
        return _unknown(host, show(unknown), given)
    _unknown(host, "a function that is not known", given)
    raise Unfollowed(why_lost(host, target, "a call to something that is not known"))


def _unknown(host: Python, name: str, given: CallArguments) -> Value:
    """What it makes of numbers is lost. Of arrays and objects alone, it makes one more input."""
    for each in given.all:
        containers.forget(host, each, f"the call to {name}")
        arrays.handed_over(host, each)
    numbers = terms_in(tuple(each for each in given.all if not isinstance(each, Array | PythonObject)))
    if any(each.value is None and not each.kinds & t.HANDLE for each in numbers):
        return host.lost_handle(f"the call to {name}")
    return _result(host, name, given, nullable=True)


def _result(host: Python, name: str, given: CallArguments, nullable: bool) -> Term:
    """What is made of arrays is taken for an array."""
    result = handle(host.fresh_name(f"{name}(…)"), t.INPUT, nullable=nullable)
    if any(arrays.is_array(host, each) for each in given.all):
        arrays.from_outside(host, result)
    return result


def _call_defined(host: Python, closure: Closure, given: CallArguments) -> Value:
    callee = closure.function
    assert callee is not None
    names, traits = callee.parameter_names, callee.attributes
    count = int(traits[Trait.POSITIONAL])
    values = dict(zip(names[:count], given.positional, strict=False))
    others = {name: value for name, value in given.keywords.items() if name not in names}
    if (given.positional[count:] and Trait.REST not in traits) or (others and Trait.KEYWORDS not in traits):
        raise Raised
    values |= given.keywords
    if Trait.REST in traits:
        values[traits[Trait.REST]] = Items(tuple(given.positional[count:]))
    if Trait.KEYWORDS in traits:
        values[traits[Trait.KEYWORDS]] = new_cell(host, Entries(tuple((literal_text(k), v) for k, v in others.items())))
    arguments = [values.get(name, MISSING) for name in names]
    invocation = Invocation(callee, None, arguments, [OBJECT] * len(names), OBJECT, host.at)
    if closure.scope and host.can_inline(callee):
        return host.inline(invocation, callee, closure)
    return host.dispatch(invocation)


def _lineage(start: PythonClass) -> Iterator[PythonClass]:
    yield start
    for base in start.bases:
        if isinstance(base, PythonClass):
            yield from _lineage(base)


def _is_layer(owner: PythonClass) -> bool:
    bases = (base for each in _lineage(owner) for base in each.bases)
    return any(base in (Foreign("mlx.nn.Module"), Foreign("torch.nn.Module")) for base in bases)


def _is_being_built(host: Python) -> bool:
    """The layers within a layer are judged by themselves, and to build them all would build the whole model."""
    return any(frame.function and frame.function.short_name == "__init__" for frame in host.frames)


def _member(owner: PythonClass, name: str, above: PythonClass | None = None) -> Value:
    classes = list(_lineage(owner))
    after = next((index + 1 for index, each in enumerate(classes) if above and each.name == above.name), 0)
    return next((each.members[name] for each in classes[after:] if name in each.members), None)


def _noted(host: Python, owner: PythonClass, note: Note) -> list[str]:
    classes = reversed(list(_lineage(owner)))
    return list(dict.fromkeys(literal(host, name) for each in classes for name in each_of(host, each.members[note])))


def _fields(host: Python, built: PythonObject) -> dict[str | int, Value]:
    found = host.cell(built.cell)
    return found.items if isinstance(found, Record) else {}


def _construct(host: Python, owner: PythonClass, given: CallArguments, identity: Term) -> PythonObject:
    built = PythonObject(new_cell(host, Record({})).cell, owner, identity)
    if (start := _member(owner, "__init__")) is None:
        named = dict(zip(_noted(host, owner, Note.FIELDS), given.positional, strict=False)) | given.keywords
        host.state.heap[built.cell] = Record(dict(named.items()))
        start, given = _member(owner, "__post_init__"), CallArguments([])
    if start is not None:
        split(host, lambda: call(host, Partial(start, (built,)), given))
    return built


def receiver(host: Python, value: Value, owner: Value, *calls: Value) -> Value:
    """An object from outside is built as one of the `calls` does, or else from unknown arguments.

    What may have changed since then is unknown again.
    """
    unknown, owner = outside(value), one(host, owner)
    if unknown is None or not isinstance(owner, PythonClass):
        return value
    start = _member(owner, "__init__")
    names = _noted(host, owner, Note.FIELDS)
    if isinstance(start, Closure) and start.function:
        traits = start.function.attributes
        names = [n for n in start.function.parameter_names[1:] if n not in (traits.get("*"), traits.get("**"))]
    rebound, changed = (_noted(host, owner, note) for note in (Note.REBOUND, Note.MUTATED))
    given: dict[str, Value] = {
        n: handle(host.fresh_name(n), t.INPUT) if n in rebound else child(unknown, n) for n in names
    }
    if calls:
        chosen = host.integer_input(".construction", IntType(4, False), 0, (unknown,))
        call_ = next(
            (each for index, each in enumerate(calls[:-1]) if decided(host, t.equal(chosen, index))), calls[-1]
        )
        positional, keywords = each_of(host, call_)
        passed = dict(zip(names, each_of(host, positional), strict=False))
        passed.update((literal(host, key), each) for key, each in containers.entries_of(host, keywords).pairs)
        given = {n: given.get(n, each) if each is ELLIPSIS else each for n, each in passed.items()}
    before, gaps = host.state.copy(), len(host.gaps)
    built = _construct(host, owner, CallArguments([], dict(given)), unknown)
    fields = {name: each for name, each in _fields(host, built).items() if name not in rebound}
    if not host.state.alive:
        host.state.become(before)
        fields = {}
        del host.gaps[gaps:]
    for name, each in list(fields.items()):
        if isinstance(each, Array):  # weights are loaded and converted later
            fields[name] = replace(arrays.from_outside(host, child(unknown, str(name))), shape=each.shape)
        elif name in changed and isinstance(each, Mutable):
            fields[name] = mutated(host, each, str(name))
    host.state.heap[built.cell] = Record(fields | {name: child(unknown, name) for name in rebound})
    return built


def attribute(host: Python, owner: Value, name: str) -> Value:
    match owner := one(host, owner):
        case Foreign(dotted):
            return external(f"{dotted}.{name}")
        case PythonObject():
            return _of_object(host, owner, name)
        case PythonClass() if (found := _member(owner, name)) is not None:
            return _bound(host, found, None, owner)
        case Shaders(name=None):
            return owner.kernel(literal_text(name))
        case Shaders():
            return torch.attribute(host, name)
        case FilePath() if (found := strings.path_attribute(owner, name)) is not None:
            return found
        case ElementType(code) if name in ("size", "itemsize"):
            return item_size(code)
        case Closure() if name in ("vjp", "jvp", "vmap", "register_fake"):
            return Foreign("mlx.core.compile")
        case Term() | Text() if name == "value" and not outside(owner):  # of an enum's member
            return owner
    if owner is NONE:
        raise Raised
    if unknown := outside(owner):
        host.state.learn(t.truth(unknown))
        if name not in _OF_ARRAYS and not (name in ("T", "itemsize") and arrays.is_array(host, unknown)):
            return child(unknown, name)
    if isinstance(owner, Array | Term) or is_real(owner):
        array = arrays.as_array(host, owner)
        found = arrays.attribute(host, array, name)
        return Method(array, name) if found is None else found
    return Method(owner, name)


def method_of(host: Python, owner: Value, name: str) -> Value:
    """`size` is a number in MLX and a method in PyTorch, and `dim` is a field of many an object that is no array."""
    if isinstance(owner := one(host, owner), Array | Term) or is_real(owner):
        if (Term, name) in METHODS:
            return Method(owner, name)
        if (Array, name) in METHODS or (arrays.is_array(host, owner) and name.endswith("_")):
            return Method(arrays.as_array(host, owner), name)
    return attribute(host, owner, name)


def _of_object(host: Python, built: PythonObject, name: str) -> Value:
    if (found := _fields(host, built).get(name)) is not None and built.above is None:
        return found
    if (found := _member(built.of, name, built.above)) is not None:
        return _bound(host, found, replace(built, above=None), built.of)
    if not isinstance(host.cell(built.cell), Record):
        raise Unfollowed("an object that a loop changes")
    return Foreign("print") if built.above else child(built.outside, name)


def _bound(host: Python, member: Value, built: PythonObject | None, owner: PythonClass) -> Value:
    if not isinstance(member, Closure) or member.function is None or Trait.STATIC in member.function.attributes:
        return member
    if Trait.OF_CLASS in member.function.attributes:
        return Partial(member, (owner,))
    if built and Trait.PROPERTY in member.function.attributes:
        return call(host, member, CallArguments([built]))
    return Partial(member, (built,)) if built else member


def set_attribute(host: Python, owner: Value, name: str, value: Value) -> Value:
    if isinstance(owner := one(host, owner), PythonObject) and isinstance(host.cell(owner.cell), Record):
        host.state.heap[owner.cell] = Record({**_fields(host, owner), name: value})
    return NONE


def declared(host: Python, value: Value, kind: str) -> Value:
    """An argument from outside, as the type that its parameter is declared with."""
    unknown = outside(value)
    if unknown is None or unknown.kinds & t.LOST:
        return value
    if kind in ("array", "Tensor"):
        return arrays.from_outside(host, unknown)
    if kind == "bool":
        return Boolean(t.truth(host.integer(host.typed(unknown, BOOL))))
    return (
        integer(host, unknown)
        if kind == "int"
        else real(host, unknown)
        if kind == "float"
        else strings.text_from(host, unknown)
    )


@function("getattr")
def _get_attribute(host: Python, given: CallArguments) -> Value:
    owner = one(host, given.get(0))
    if isinstance(owner, Shaders):
        return owner.kernel(strings.text_from(host, given.get(1)))
    if given.positional[2:] and not decided(host, _has(host, owner, literal(host, given.get(1)))):
        return given.get(2)
    return attribute(host, owner, literal(host, given.get(1), "an attribute's name"))


@function("hasattr")
def _has_attribute(host: Python, given: CallArguments) -> Value:
    owner = one(host, given.get(0))
    return Boolean(t.TRUE if isinstance(owner, Shaders) else _has(host, owner, literal(host, given.get(1))))


def _has(host: Python, owner: Value, name: str) -> Term:
    """A private field that no code in view has set so far is one that is made on first use."""
    if isinstance(owner, PythonObject) and (
        name in _fields(host, owner) or _member(owner.of, name) or name.startswith("_")
    ):
        return t.const(name in _fields(host, owner) or _member(owner.of, name) is not None)
    unknown = owner.outside if isinstance(owner, PythonObject) else outside(owner)
    if unknown is None:
        return t.const(owner is not NONE and not isinstance(owner, Closure))
    return t.truth(host.integer_input(f".has {name}", BOOL, 0, (unknown,)))


@function("setattr", "object.__setattr__")
def _set_attribute(host: Python, given: CallArguments) -> Value:
    return set_attribute(host, given.get(0), literal(host, given.get(1)), given.get(2))


@function("isinstance")
def _is_instance(host: Python, given: CallArguments) -> Value:
    value, wanted = one(host, given.get(0)), one(host, given.get(1))
    kinds = [one(host, each) for each in wanted.items] if isinstance(wanted, Items) else [wanted]
    names = [each.name for each in kinds if isinstance(each, Foreign | PythonClass)]
    if unknown := value.outside if isinstance(value, PythonObject) else outside(value):
        if isinstance(value, PythonObject) and any(each.name in names for each in _lineage(value.of)):
            return Boolean(t.TRUE)
        is_one = t.truth(host.integer_input(f".is {' or '.join(names)}", BOOL, 0, (unknown,)))
        return Boolean(t.both(t.truth(unknown), is_one))
    if len(names) < len(kinds) or any(isinstance(each, Foreign) and each.name not in _TYPES for each in kinds):
        return Boolean(host.unknown_condition("a test of a type", t.INPUT))
    types = tuple(each for name in names for each in _TYPES.get(name, ()))
    return Boolean(t.const(isinstance(value, types) or (value is REAL and "float" in names)))


@function("functools.partial")
def _partial(host: Python, given: CallArguments) -> Value:
    return Partial(given.get(0), tuple(given.positional[1:]), tuple(given.keywords.items()))


@function("mlx.core.compile", "mlx.core.custom_function", "mlx.core.checkpoint", "torch.compile", "staticmethod")
@function("functools.cache", "functools.lru_cache")
def _transparent(host: Python, given: CallArguments) -> Value:
    return given.get(0) if isinstance(given.get(0), Closure | Partial) else Foreign("functools.cache")


@function("typing.cast")
def _cast(host: Python, given: CallArguments) -> Value:
    return given.get(1)


@function("map")
def _map(host: Python, given: CallArguments) -> Value:
    rows = list(zip(*(each_of(host, each) for each in given.positional[1:]), strict=False))
    return new_list(host, [_call_apart(host, given.get(0), list(row)) for row in rows])


@function("functools.reduce")
def _reduce(host: Python, given: CallArguments) -> Value:
    if given.get(0) == Foreign("operator.mul"):
        return binary(
            host, "*", FUNCTIONS["math.prod"](host, CallArguments([given.get(1)])), given.get(2, default=t.ONE)
        )
    result, *others = (*given.positional[2:], *each_of(host, given.get(1))) or (NONE,)
    for other in others:
        result = _call_apart(host, given.get(0), [result, other])
    return result


def _call_apart(host: Python, target: Value, arguments: list[Value]) -> Value:
    """For a model that makes several calls, and so cannot be run again from its start."""
    return split(host, lambda: call(host, target, CallArguments(arguments)))
