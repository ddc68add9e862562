"""What Python's values are to the evaluator. An integer is a term, and a value from outside is a handle."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from gridcheck.records.launch import Step
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import Object, Value, merge


@dataclass(frozen=True, slots=True)
class Marker(Object):
    name: str


NONE, ELLIPSIS = Marker("None"), Marker("Ellipsis")
MISSING = Marker("missing")  # an argument that was left out
REAL = Marker("float")  # one whose value is not followed


@dataclass(frozen=True, slots=True)
class Boolean(Object):
    """A bool."""

    held: Term

    def joined(self, condition: Term, other: Boolean) -> Value:
        return Boolean(t.choose(condition, self.held, other.held))


@dataclass(frozen=True, slots=True)
class Axes(Object):
    """`array.shape[start:stop]` where the rank is unknown. `stop` counts back from the end, which is 0."""

    array: Term
    start: int = 0
    stop: int = 0


@dataclass(frozen=True, slots=True)
class Items(Object):
    """A tuple, or what a list or a set holds. In a shape, one item may be `Axes`."""

    items: tuple[Value, ...] = ()

    def joined(self, condition: Term, other: Items) -> Value:
        pairs = list(zip(self.items, other.items, strict=False))
        if len(self.items) != len(other.items) or any(Axes in map(type, pair) and pair[0] != pair[1] for pair in pairs):
            return None
        return Items(tuple(merge(condition, *pair) for pair in pairs))


@dataclass(frozen=True, slots=True)
class Entries(Object):
    """What a dict holds. It is a `cache` if it outlasts the call, and is read as it is on first use."""

    pairs: tuple[tuple[Value, Value], ...] = ()
    cache: bool = False


@dataclass(frozen=True, slots=True)
class Mutable(Object):
    """A list, a set or a dict, whose contents are in a cell of the heap."""

    cell: Hashable


@dataclass(frozen=True, slots=True)
class Spread(Object):
    value: Value


@dataclass(frozen=True, slots=True)
class Cut(Object):
    """A slice."""

    start: Value
    stop: Value
    step: Value


@dataclass(frozen=True, slots=True)
class Range(Object):
    start: Term
    step: Term
    count: Term


@dataclass(frozen=True, slots=True)
class Foreign(Object):
    """A module, a function or a constant from outside the tree, by its dotted name."""

    name: str


@dataclass(frozen=True, slots=True)
class Method(Object):
    """A method of a built-in or a framework's type, bound to its object."""

    owner: Value
    name: str


@dataclass(frozen=True, slots=True)
class Partial(Object):
    """A function with its first arguments, as a bound method is."""

    function: Value
    first: tuple[Value, ...]
    keywords: tuple[tuple[str, Value], ...] = ()


@dataclass(frozen=True, slots=True, eq=False)
class PythonClass(Object):
    name: str
    bases: tuple[Value, ...]
    members: dict[str, Value]


@dataclass(frozen=True, slots=True)
class PythonObject(Object):
    """An object of a class in view. Its fields are a record in `cell`, and any other is a member of `outside`.

    With `above`, it is what `super()` gives within that class.
    """

    cell: Hashable
    of: PythonClass
    outside: Term
    above: PythonClass | None = None


@dataclass(frozen=True, slots=True)
class FilePath(Object):
    path: str


@dataclass(frozen=True, slots=True)
class ElementType(Object):
    """A dtype, by its place in `dtypes.DTYPES`."""

    code: Term

    def joined(self, condition: Term, other: ElementType) -> Value:
        return ElementType(t.ite(condition, self.code, other.code))


Dimensions = tuple[Term | Axes, ...]


@dataclass(frozen=True, slots=True)
class Array(Object):
    """An MLX array or a PyTorch tensor. A `view` does not lie in one piece from the start of its buffer.

    `contents` has the numbers of one that was made from a list.
    """

    buffer: Term
    shape: Dimensions
    dtype: Term
    contents: Items | None = None
    view: bool = False

    def joined(self, condition: Term, other: Array) -> Value:
        shape = Items(self.shape).joined(condition, Items(other.shape))
        if not isinstance(shape, Items) or self.contents != other.contents:
            return None
        return Array(
            t.ite(condition, self.buffer, other.buffer),
            tuple(each for each in shape.items if isinstance(each, Term | Axes)),
            t.ite(condition, self.dtype, other.dtype),
            self.contents,
            self.view or other.view,
        )


@dataclass(frozen=True, slots=True, eq=False)
class Shaders(Object):
    """What `torch.mps.compile_shader` gives or, with a `name`, one kernel of it."""

    source: Value
    made: tuple[Step, ...]
    name: Text | None = None

    def kernel(self, name: Text) -> Shaders:
        return replace(self, name=name)


@dataclass(frozen=True, slots=True, eq=False)
class CustomKernel(Object):
    """What `mx.fast.metal_kernel` gives."""

    name: Value
    inputs: Value
    outputs: Value
    source: Value
    header: Value
    contiguous: Value
    atomic: Value
    made: tuple[Step, ...]


@dataclass(slots=True)
class CallArguments:
    """The arguments of a call."""

    positional: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)

    def get(self, position: int | None, name: str = "", default: Value = NONE) -> Value:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return self.keywords.get(name, default)

    @property
    def all(self) -> list[Value]:
        return [*self.positional, *self.keywords.values()]
