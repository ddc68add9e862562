"""A recorded launch with a value for each of its inputs. Nothing here reads the kernel."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gridcheck.interpreter.dispatch import Size
from gridcheck.interpreter.layout import scalar_of
from gridcheck.ir.types import FloatType, IntType, Type
from gridcheck.link.arguments import Option, options
from gridcheck.records.launch import BufferSlice, Launch, Pipeline
from gridcheck.records.resources import Texture
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, Ratio, Record, Value, alternatives, pointed_at

_MOST_COPIED = 1 << 12


class Unsettled(Exception):
    """A part of a launch has no value. `symbol` is what it depends on, if that is known."""

    def __init__(self, what: str, symbol: Term | None = None) -> None:
        super().__init__(what)
        self.what, self.symbol = what, symbol

    def __str__(self) -> str:
        return f"{self.what} is not known" if self.symbol is None else f"{self.what} depends on {show(self.symbol)}"


class Values(Model):
    """What terms come to under a model. Data and lost values have none, and with no model nor has any input.

    An input that is not `trusted` may steer the host's choices, but the kernel is not told a number made from it.
    """

    def __init__(self, model: Model | None = None, trusted: Callable[[Term], bool] | None = None) -> None:
        super().__init__(model.values if model else {})
        self._modelled = model is not None
        self._open: dict[Term, Term | None] = {}  # failures are remembered too, since terms share their parts
        self.passed: Model = _Trusting(self, trusted) if trusted else self

    def __call__(self, term: Term) -> int:
        if term in self._open:
            raise Unsettled("a value", self._open[term])
        try:
            return super().__call__(term)
        except Unsettled as unsettled:
            self._open[term] = unsettled.symbol
            raise

    def value_of(self, symbol: Term) -> int:
        if symbol.kinds & (t.LOST | t.DATA) or not (self._modelled or symbol.kinds & t.HANDLE):
            raise Unsettled("a value", symbol)
        return super().value_of(symbol)

    def _evaluate(self, term: Term) -> int:
        deciding = int(term.op == "or")
        if term.op in ("and", "or") and any(self.known(part) == deciding for part in term.args):
            return deciding
        return super()._evaluate(term)

    def known(self, term: object) -> int | None:
        try:
            return self(term) if isinstance(term, Term) else None
        except Unsettled:
            return None

    def number(self, term: Term, what: str) -> int:
        try:
            return self(term)
        except Unsettled as unsettled:
            raise Unsettled(what, unsettled.symbol) from None

    def size(self, terms: Collection[Term], what: str) -> Size:
        x, y, z = (self.number(term, what) for term in terms)
        return x, y, z

    def chosen(self, value: Value, what: str) -> Value:
        """The outcome of a choice."""
        return next((leaf for held, leaf in alternatives(value) if self.number(held, what)), None)

    def option(self, table: Value, slot: int | str) -> Option | None:
        """What is set at an index of a table, or None if that is not known."""
        return next((option for option in options(table, slot) if self.known(option.condition)), None)


class _Trusting(Model):
    def __init__(self, whole: Values, trusted: Callable[[Term], bool]) -> None:
        super().__init__(whole.values)
        self._whole, self._trusted = whole, trusted

    def _evaluate(self, term: Term) -> int:
        if term.op == "sym" and not self._trusted(term):
            raise Unsettled("a value", term)
        return self._whole(term) if term.op == "sym" or term.op in t.CONDITIONS else super()._evaluate(term)


class Word(NamedTuple):
    """One scalar that the host copies. It has no `data` if it depends on `open`, or is a float that is not followed."""

    offset: int
    data: bytes | None
    open: Term | None = None


@dataclass(frozen=True)
class Copy:
    """Bytes that the host passes by value. `type` is that of a function constant."""

    length: int | None
    words: tuple[Word, ...]
    type: Type | None = None

    @property
    def data(self) -> bytes | None:
        """All of it, with zeros for padding, or None if a part has no value."""
        if self.length is None or not self.words or any(word.data is None for word in self.words):
            return None
        image = bytearray(self.length)
        for offset, data, _ in self.words:
            image[offset : offset + len(data or b"")] = data or b""
        return bytes(image[: self.length])


UNKNOWN = Copy(None, ())


class BufferPlace(NamedTuple):
    """A place in the buffer that a handle names. `start` is the value of `offset`, if it has one."""

    buffer: Term
    offset: Term
    start: int | None


class Image(NamedTuple):
    identity: Term
    size: Size | None
    stated: bool
    part: tuple[Term, Term] = (t.ZERO, t.ZERO)  # a view's first level and slice


@dataclass(frozen=True)
class ConcreteLaunch:
    """A slot that holds nothing is left out. One that holds something unknown has `UNKNOWN`, or None for a length."""

    pipeline: Pipeline
    grid: Size | BufferPlace
    threads: Size
    counts_threads: bool
    bindings: dict[int, Copy | BufferPlace]
    scratch: dict[int, int | None]
    constants: dict[int | str, Copy]
    textures: dict[int, Image]


def concrete(run: HostRun, launch: Launch, values: Values) -> ConcreteLaunch:
    """Raises Unsettled unless the pipeline and the sizes have values. The launch's condition is not looked at."""
    pipeline = values.chosen(launch.pipeline, "the pipeline")
    if not isinstance(pipeline, Pipeline):
        raise Unsettled("the pipeline")
    grid = _slice(launch.indirect, values) if launch.indirect else values.size(launch.grid or (), "the grid")
    if grid is None:
        raise Unsettled("the buffer of the indirect grid")
    bindings = {int(slot): _bound(run, option, values) for slot, option in _set_in(launch.bindings, values)}
    return ConcreteLaunch(
        pipeline,
        grid,
        values.size(launch.threads, "the threadgroup"),
        launch.counts_threads,
        {slot: bound for slot, bound in bindings.items() if bound is not None},
        {int(slot): values.known(option and option.value) for slot, option in _set_in(launch.scratch, values)},
        {slot: _copy(run, option, values) for slot, option in _set_in(pipeline.constants, values)},
        {int(slot): _image(option, values) for slot, option in _set_in(launch.textures, values)},
    )


_SLOTS = range(31)


def _set_in(table: Value, values: Values) -> Iterator[tuple[int | str, Option | None]]:
    slots: dict[int | str, None] = {}
    for _, leaf in alternatives(table):
        rest = leaf.rest if isinstance(leaf, Record) else leaf
        slots.update(dict.fromkeys(leaf.items if isinstance(leaf, Record) else ()))
        slots.update(dict.fromkeys(() if rest is None or rest is t.ZERO else _SLOTS))
    for slot in slots:
        option = values.option(table, slot)
        if option is None or not (option.value is None or (option.value is t.ZERO and option.at is None)):
            yield slot, option


def _slice(bound: BufferSlice, values: Values) -> BufferPlace | None:
    """None for nil."""
    buffer = next((leaf for held, leaf in alternatives(bound.buffer) if values.known(held)), bound.buffer)
    assert isinstance(buffer, Term)
    return None if values.known(buffer) == 0 else BufferPlace(buffer, bound.offset, values.known(bound.offset))


def _bound(run: HostRun, option: Option | None, values: Values) -> Copy | BufferPlace | None:
    if option and option.value is t.ZERO:
        return None
    return (
        _slice(option.value, values) if option and isinstance(option.value, BufferSlice) else _copy(run, option, values)
    )


def _image(option: Option | None, values: Values) -> Image:
    texture = option and option.value
    if not isinstance(texture, Texture):
        return Image(t.ZERO, None, False)
    x, y, depth, slices = map(values.known, (texture.width, texture.height, texture.depth, texture.slices))
    size = None if x is None or y is None else (x, y, max(depth or 1, slices or 1))
    stated = texture.made is not None and None not in (size, depth, slices)
    return Image(texture.identity, size, stated, (texture.level, texture.first_slice))


def _copy(run: HostRun, option: Option | None, values: Values) -> Copy:
    if option is None or not isinstance(option.value, Bytes):
        return UNKNOWN
    length = values.known(option.value.length)
    return Copy(length, tuple(_words(run, option.value, length or 0, values)), option.data_type or option.value.type)


def _words(run: HostRun, copied: Bytes, length: int, values: Values) -> Iterator[Word]:
    start, offset = values.known(copied.offset), 0
    while start is not None and offset < min(length, _MOST_COPIED):
        found = run.memory.locate(copied.value, copied.type, t.const(start + offset))
        if found is not None:
            try:
                yield Word(offset, _encoded(run.memory.typed(*found), found[1], values))
            except Unsettled as unsettled:
                yield Word(offset, None, unsettled.symbol)
        offset += (found and found[1].size) or 1


def _encoded(value: Value, type_: Type, values: Values) -> bytes | None:
    value = value if isinstance(value, Term) else values.chosen(value, "a value")
    if isinstance(type_, IntType) and isinstance(value, Term):
        return (values.passed(value) % (1 << 8 * type_.size)).to_bytes(type_.size, "little")
    if isinstance(type_, FloatType) and (value is t.ZERO or isinstance(value, Ratio)):
        top, bottom = map(values.passed, (value.numerator, value.denominator)) if isinstance(value, Ratio) else (0, 1)
        with np.errstate(all="ignore"):
            return bytes(scalar_of(type_).encode(scalar_of(type_).of(np.float64(top) / bottom)).tobytes())
    return None


def host_writes(run: HostRun, launch: Launch, buffer: Term, values: Values) -> Iterator[Word]:
    """What the host is known to have left in a buffer."""
    contents = (launch.memory or {}).get(pointed_at(buffer))
    for start in contents.items if isinstance(contents, Record) else ():
        for word in _copy(run, values.option(contents, start), values).words:
            yield word._replace(offset=int(start) + word.offset)
