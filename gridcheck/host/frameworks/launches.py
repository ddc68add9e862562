"""What the launches of both frameworks share: spelling the source, binding arrays, and the record that is left."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gridcheck.host.frameworks import arrays, evidence, shapes
from gridcheck.host.frameworks.dtypes import DTYPES, item_size
from gridcheck.host.frameworks.operators import is_real, ratio
from gridcheck.host.frameworks.reading import (
    Python,
    Unfollowed,
    constant,
    integer,
    is_trial,
    one,
    outside,
    plain,
    real,
    remembered,
    split,
    why_lost,
)
from gridcheck.host.frameworks.strings import SOME_FLOAT
from gridcheck.host.frameworks.values import Array, Items
from gridcheck.host.frameworks.variants import Variant
from gridcheck.host.metal.buffers import note_filled, write_buffer
from gridcheck.ir.nodes import Location
from gridcheck.ir.types import INT, ArrayType, FloatType, Type
from gridcheck.project.text import text_or_nothing
from gridcheck.records.launch import BufferSlice, Constant, HostFault, Launch, Library, Pipeline, Placed, Step, Triple
from gridcheck.records.resources import Allocation
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.rewrite import branches
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, Text, Wildcard, literal_text, text_of, unknown_text
from gridcheck.symbolic.values import FLOAT, Address, Bytes, Ratio, Record, Value

_FIRST_CONSTANT = 4000  # an index that no source is likely to use for a function constant of its own
_SUFFIX = re.compile(r"(?:[uU]|(\.0*[fF]?))(?![\w.])")


def whence(host: Python, value: Value) -> str:
    unknown = outside(value)
    return why_lost(host, value, f"`{show(unknown)}`" if unknown else "something that is no kernel")


def is_number(host: Python, value: Value) -> bool:
    """Whether a value from outside has been used as an integer."""
    return isinstance(value, Term) and (outside(value) is None or (value.name, value.parts) in host.inputs.known)


def followed(host: Python, launch: Callable[[], Value]) -> Value:
    def attempt() -> Value:
        try:
            return launch()
        except Unfollowed as reason:
            return unfollowed(host, str(reason))

    return split(host, attempt, Solver())


def unfollowed(host: Python, reason: str, condition: Term = t.TRUE) -> Value:
    """Records a launch of a kernel that is not known."""
    lost = host.lost_handle(reason)
    size = integer(host, host.lost_handle(reason))
    _append(
        host, Launch((), condition, lost, (size,) * 3, None, (t.ONE,) * 3, True, Record({}, lost), Record({}, t.ZERO))
    )
    return lost


def _append(host: Python, launch: Launch) -> None:
    """A launch that sets a global is no part of the function that reads the global."""
    if host.frame.function is not None:
        launch.stack, launch.condition = host.stack(), t.both(host.state.condition, launch.condition)
        launch.gaps += [gap for gap in host.gaps if host.state.decide(t.all_of(gap.path)) is not t.FALSE]
        launch.facts = host.facts_here(launch.bindings)
        host.metal.launches.append(launch)
        host.metal.computed_before[launch] = []


def source_text(host: Python, value: Value) -> Text:
    """With its choices decided, so that what is left open are numbers."""
    value = one(host, value)
    if not isinstance(value, Text) and not outside(value):
        raise Unfollowed("a source that is no string")
    text = plain(host, value if isinstance(value, Text) else unknown_text(host.integer(value)))
    parts = list(text.parts)
    for index, part in enumerate(parts):
        if isinstance(part, Wildcard) and part != SOME_FLOAT and not part.handle.kinds & t.LOST:
            before, after = (
                "".join(each for each in side if isinstance(each, str))
                for side in (parts[index - 1 : index], parts[index + 1 : index + 2])
            )
            kind = int if is_number(host, part.handle) else evidence.number_kind(before[-80:], after)
            parts[index] = Decimal(integer(host, part.handle)) if kind is int else SOME_FLOAT if kind else part
    for part in parts:
        if isinstance(part, Wildcard) and (part != SOME_FLOAT or is_trial(host)):
            raise Unfollowed(f"a source that depends on {whence(host, part.handle)}")
    fixed = ((part, constant(host, part.value) if isinstance(part, Decimal) else None) for part in parts)
    return text_of(part if number is None else str(number) for part, number in fixed)


@dataclass
class Spelling:
    """`numbers` are the open sizes by the names that they got. Those in `glued` are parts of longer words."""

    variant: Variant
    numbers: dict[str, Term] = field(default_factory=dict)
    glued: set[str] = field(default_factory=set)
    assumed: list[str] = field(default_factory=list)

    def of(self, text: Text) -> str:
        spelled = ""
        pending = list(text.parts)
        while pending:
            part = pending.pop(0)
            if isinstance(part, Wildcard):
                self.assumed.append("a float that the host writes into the source is 1.0")
            if not isinstance(part, Decimal):
                spelled += part if isinstance(part, str) else "1.0"
            elif (value := self.variant.value(part.value)) is not None:
                spelled += str(value)
            else:
                name = next(
                    (n for n, term in self.numbers.items() if term is part.value), f"formatted_{len(self.numbers)}"
                )
                self.numbers[name] = part.value
                after = pending.pop(0) if pending and isinstance(pending[0], str) else ""
                suffix = _SUFFIX.match(after := str(after))
                if re.fullmatch(r"[\w.]", spelled[-1:]) or (not suffix and re.match(r"[\w.]", after)):
                    self.glued.add(name)
                cast = "float" if suffix and suffix[1] else "uint"
                spelled += f"{cast}({name}){after[suffix.end() :]}" if suffix else name + after
        return spelled


def declarations(names: Sequence[str]) -> str:
    return " ".join(f"constant int {n} [[function_constant({_FIRST_CONSTANT + i})]];" for i, n in enumerate(names))


def copied(host: Python, value: Value, type_: Type) -> Bytes:
    """A number, or several, as bytes of that type."""

    def scalar(each: Value) -> Value:
        if isinstance(type_, FloatType):
            unknown = None if is_number(host, each) else outside(each)
            return ratio(host, real(host, unknown) if unknown else each) or FLOAT
        if isinstance(each, Ratio):
            return host.integer_division(each.numerator, each.denominator)
        return integer(host, host.lost_handle("a float as an integer") if is_real(each) else each)

    size = type_.size or 1
    if not isinstance(value, Items):
        return Bytes(scalar(value), type_, t.ZERO, t.const(size))
    count = len(value.items)
    whole = Record({index: scalar(one(host, each)) for index, each in enumerate(value.items)})
    return Bytes(whole, ArrayType(type_, count, size * count), t.ZERO, t.const(size * count))


def taken_as_contiguous(host: Python, variant: Variant, array: Array, name: str) -> Variant:
    """For an array that is passed as it lies, to a kernel that is not told its strides."""
    buffers = branches(array.buffer)
    if any((".is_contiguous()", (each,)) in host.inputs.known for each in buffers):
        return variant
    if array.view:
        return replace(
            variant, doubts=(*variant.doubts, f"{name} may not be contiguous, and the kernel has no strides")
        )
    is_given = any(each.role is not Role.MADE for each in buffers)
    return replace(variant, assumed=(*variant.assumed, f"{name} is contiguous")) if is_given else variant


def bound(host: Python, array: Array, is_stated: bool) -> BufferSlice:
    """With `is_stated`, the array's shape says how long its buffer is. The first launch settles that."""
    length = t.product(shapes.product(host, [each]) for each in array.shape) * item_size(array.dtype)
    notes, allocations = remembered(host), host.metal.allocations
    for buffer in branches(array.buffer):
        if buffer in notes.made and buffer not in notes.launched:
            size = length if is_stated else integer(host, host.lost_handle("the size of an array"))
            allocations[buffer] = replace(allocations[buffer], length=size, dense=True)
        elif buffer not in notes.made and not is_stated:
            allocations.pop(buffer, None)
        elif buffer not in notes.launched:
            allocations[buffer] = Allocation(length, host.site_step(), name=arrays.name_of(buffer))
            note_filled(host, buffer)
        notes.launched.add(buffer)
    if array.contents and array.dtype.value is not None and array.buffer not in remembered(host).overwritten:
        write_buffer(host, Address(array.buffer, t.ZERO), copied(host, array.contents, DTYPES[array.dtype.lo].type))
    return BufferSlice(array.buffer, t.ZERO)


@dataclass
class Request:
    """One form of a launch. `numbers` are the values of the function constants, in the order of their declarations."""

    name: Text
    source: str
    made: tuple[Step, ...]
    grid: Triple
    threads: Triple
    bindings: Mapping[int, Value]
    numbers: Sequence[Term] = ()
    scratch: Sequence[Term] = ()
    faults: Sequence[HostFault] = ()


def record(host: Python, variant: Variant, request: Request) -> None:
    here = host.stack()[-1]
    numbers = enumerate(request.numbers, _FIRST_CONSTANT)
    constants = Record({index: Constant(copied(host, each, INT), here, INT) for index, each in numbers}, t.ZERO)
    made = (*request.made[:-1], request.made[-1]._replace(at=_home(host, request)))
    buffers = (each.buffer for each in request.bindings.values() if isinstance(each, BufferSlice))
    launch = Launch(
        stack=(),
        condition=t.all_of([variant.condition, *map(t.truth, buffers)]),
        pipeline=Pipeline(request.name, constants, Library(literal_text(request.source)), made),
        grid=request.grid,
        indirect=None,
        threads=request.threads,
        counts_threads=True,
        bindings=Record({slot: Placed(each, here) for slot, each in request.bindings.items()}, t.ZERO),
        scratch=Record({slot: Placed(each, here) for slot, each in enumerate(request.scratch)}, t.ZERO),
        gaps=[Gap(host.at, reason) for reason in variant.doubts],
        assumed=variant.assumptions,
        faults=(*request.faults, *(f for held, f in remembered(host).faults if host.state.decide(held) is not t.FALSE)),
    )
    _append(host, launch)


def _home(host: Python, request: Request) -> Location:
    """The file in which most of the source is written, so that findings name its lines."""
    at = request.made[-1].at
    paths = [at.path, *remembered(host).files, *(g.at.path for g in host.globals.values())]
    lines = {line.strip() for line in request.source.split("\n") if len(line.strip()) > 12}
    home = max(dict.fromkeys(paths), key=lambda path: sum(map(text_or_nothing(path).__contains__, lines)))
    return at if home == at.path else Location(home, 1)
