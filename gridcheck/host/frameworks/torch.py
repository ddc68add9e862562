"""`torch.mps.compile_shader`. The source has whole kernels, and each argument takes the slot of its position."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gridcheck.host.frameworks import arrays, containers, evidence, launches, shapes
from gridcheck.host.frameworks.constants import Constants, Relaxed
from gridcheck.host.frameworks.dtypes import CODES, DTYPES, metal_dtype
from gridcheck.host.frameworks.operators import is_real
from gridcheck.host.frameworks.reading import (
    Python,
    Unfollowed,
    contents,
    function,
    integer,
    items_of,
    known,
    literal,
    one,
    outside,
    plain,
    real,
)
from gridcheck.host.frameworks.values import NONE, Array, Axes, CallArguments, Items, Shaders
from gridcheck.host.frameworks.variants import LaunchForms, Variant
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.ir.types import FLOAT, LONG, IntType, Type
from gridcheck.records.launch import PIPELINE_LIMIT, BufferSlice, Triple
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import branches
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import Value, child, handle, terms_in

_CASTS = {"fp16": "float16", "bf16": "bfloat16", **{name: name for name in ("int32", "int16", "int8", "uint8")}}


@function("torch.mps.compile_shader")
def _compile(host: Python, given: CallArguments) -> Value:
    return Shaders(given.get(0, "source"), host.stack())


def _limit(host: Python) -> Term:
    if (given := host.metal.given.get("maxTotalThreadsPerThreadgroup")) is not None:
        return given
    host.inputs.axioms[t.equal(floor_mod(PIPELINE_LIMIT, t.const(SIMD_WIDTH)), 0)] = (PIPELINE_LIMIT,)
    host.metal.device_limits[PIPELINE_LIMIT] = None
    return PIPELINE_LIMIT


def attribute(host: Python, name: str) -> Value:
    """Of a kernel."""
    if name == "thread_execution_width":
        return t.const(SIMD_WIDTH)
    return _limit(host) if name == "max_threads_per_threadgroup" else host.lost_handle(f"a kernel's `{name}`")


def launch(host: Python, kernel: Shaders, given: CallArguments) -> Value:
    return launches.followed(host, lambda: _ShaderCall(host, kernel, given).run())


class _ShaderCall:
    """Its constructor reads the arguments, and so makes every decision between paths."""

    def __init__(self, host: Python, kernel: Shaders, given: CallArguments) -> None:
        self._host, self._kernel = host, kernel
        self._source, self._name = launches.source_text(host, kernel.source), plain(host, kernel.name or Text())
        code, name = ("0".join(p for p in text.parts if isinstance(p, str)) for text in (self._source, self._name))
        self._slots = evidence.slots_of(code, name)
        casts = self._casts(given.get(None, "arg_casts"), len(given.positional))
        self._arguments = [self._argument(index, each, casts[index]) for index, each in enumerate(given.positional)]
        tensors = [each for each in self._arguments if isinstance(each, Array)]
        threads = self._sizes(given.get(None, "threads")) or [shapes.product(host, each.shape) for each in tensors[:1]]
        group = self._sizes(given.get(None, "group_size"))
        if not 0 < len(threads) <= 3 or len(group) not in (0, len(threads)):
            raise Unfollowed("a call that PyTorch refuses: `threads` and `group_size` need one length, from 1 to 3")
        group = group or [t.minimum(threads[0], _limit(host)) if len(threads) == 1 else _limit(host)]
        self._grid, self._threads = _padded(threads), _padded(group)
        error_slot = one(host, given.get(None, "error_buf_idx"))
        self._error_slots = [] if error_slot is NONE else [known(host, error_slot, "a slot")]

    def _casts(self, value: Value, count: int) -> list[Type | None]:
        host, names = self._host, dict[int, Value]()
        if isinstance(value := one(host, value), Text):
            names = dict.fromkeys(range(count), value)
        elif value is not NONE:
            names = {known(host, key, "a position"): each for key, each in containers.entries_of(host, value).pairs}
        written = {index: literal(host, each, "a cast") for index, each in names.items()}
        if not _CASTS.keys() >= set(written.values()):
            raise Unfollowed("a call that PyTorch refuses, with a cast that it does not know")
        return [DTYPES[CODES[_CASTS[written[index]]]].type if index in written else None for index in range(count)]

    def _sizes(self, value: Value) -> list[Term]:
        host = self._host
        if (found := contents(host, value)) is NONE:
            return []
        if outside(found) and not launches.is_number(host, found):
            raise Unfollowed(f"a call whose threads are {launches.whence(host, found)}")
        sizes = [found] if isinstance(found, Term) else shapes.resolved(host, items_of(host, found))
        if any(isinstance(each, Axes) for each in sizes):
            raise Unfollowed("a call whose threads are a shape of unknown rank")
        return [integer(host, each) for each in sizes]

    def _argument(self, index: int, value: Value, cast: Type | None) -> Value:
        """A tensor, or the bytes that anything else is passed as."""
        host, slot = self._host, self._slots.get(index)
        value = arrays.either_array(host, value)
        if arrays.is_array(host, value):
            return arrays.as_array(host, value)
        if outside(value) and not launches.is_number(host, value):
            if slot is None or slot.is_pointer:
                return arrays.as_array(host, value)
            if (code := metal_dtype(slot.word)) is None:
                return value
            value = real(host, host.integer(value)) if DTYPES[code].is_float else value
        if value is NONE:
            raise Unfollowed(f"a call that PyTorch refuses, since argument {index} may be None")
        found = contents(host, value)
        items = (
            [one(host, each) for each in shapes.resolved(host, found.items)] if isinstance(found, Items) else [found]
        )
        if not items or any(isinstance(each, Axes) or arrays.is_array(host, each) for each in items):
            return host.lost_handle("a list of tensors, or a shape of unknown rank")
        usual = FLOAT if is_real(items[0]) else LONG
        code = metal_dtype(slot.word) if slot and not slot.is_pointer and usual is LONG and cast is None else None
        if code is not None and isinstance(narrow := DTYPES[code].type, IntType) and not isinstance(found, Items):
            # To read the low bytes is the custom, and is right for as long as the number fits.
            return launches.copied(
                host, host.fitted(integer(host, found), narrow) if narrow.bits > 1 else found, narrow
            )
        return launches.copied(host, Items(tuple(items)) if isinstance(found, Items) else found, cast or usual)

    def run(self) -> Value:
        host = self._host
        tensors = {index: each for index, each in enumerate(self._arguments) if isinstance(each, Array)}
        others = tuple(each for each in self._arguments if not isinstance(each, Array))
        sizes = (size for each in tensors.values() for size in each.shape if isinstance(size, Term))
        given = terms_in(
            (self._grid, self._threads, self._source, others, *(each.contents for each in tensors.values()))
        )
        variants = self._variants = LaunchForms(host, [*given, *sizes])
        self._told = given
        variants.fix_ranks([(each, 0) for each in tensors.values()])
        for each in tensors.values():
            words = [
                self._slots[i].word for i, other in tensors.items() if other.dtype is each.dtype and i in self._slots
            ]
            liked = [code for word in words if (code := metal_dtype(evidence.scalar_and_lanes(word)[0])) is not None]
            variants.fix_dtype(each.dtype, lambda _: liked[:1])  # noqa: B023
        spelling, relaxed = self._spelled(Variant())
        for name in sorted(spelling.glued | relaxed.essential):
            variants.fix_size(spelling.numbers[name])
        for variant in variants.all:
            if variant.unread:
                launches.unfollowed(host, variant.unread, variant.condition)
            else:
                self._record(variant)
        return NONE

    def _spelled(self, variant: Variant) -> tuple[launches.Spelling, Relaxed]:
        spelling = launches.Spelling(variant)
        return spelling, Constants(spelling.of(self._source), spelling.numbers, lambda _: None, None, {}).relaxed()

    def _record(self, variant: Variant) -> None:
        spelling, relaxed = self._spelled(variant)
        variant = replace(variant, assumed=tuple(spelling.assumed))
        for index, each in enumerate(self._arguments):
            if isinstance(each, Array) and not self._is_strided(each):
                name = arrays.name_of(next(iter(branches(each.buffer))))
                variant = launches.taken_as_contiguous(
                    self._host, variant, each, f"`{name}`" if name else f"argument {index}"
                )
        bindings = dict(enumerate(self._bound(variant)))
        bindings.update(
            dict.fromkeys(self._error_slots, BufferSlice(handle("errors#", t.INPUT, nullable=False), t.ZERO))
        )
        source = f"{launches.declarations(list(spelling.numbers))}\n".lstrip() + relaxed.text
        numbers = list(spelling.numbers.values())
        request = launches.Request(self._name, source, self._kernel.made, self._grid, self._threads, bindings, numbers)
        condition = t.both(variant.condition, relaxed.compiles)
        launches.record(self._host, replace(variant, condition=condition), request)

    def _is_strided(self, tensor: Array) -> bool:
        """Whether the code reads its strides."""
        asked = {part for _, parts in self._host.inputs.known for part in parts}
        return any(child(buffer, "stride()") in asked for buffer in branches(tensor.buffer))

    def _bound(self, variant: Variant) -> Iterator[Value]:
        host = self._host
        for each in self._arguments:
            if not isinstance(each, Array):
                yield each
                continue
            is_unread = any(variant.stand_ins[axes.array].is_unread for axes in each.shape if isinstance(axes, Axes))
            is_known = variant.value(each.dtype) is not None and not (variant.is_guess(each) or is_unread)
            is_made = all(b in host.metal.allocations and b not in host.metal.filled for b in branches(each.buffer))
            is_known = is_known and (is_made or self._variants.is_related(variant, each, self._told, self._grid))
            yield launches.bound(host, each, is_known and not (each.view or self._is_strided(each)))


def _padded(sizes: Sequence[Term]) -> Triple:
    x, y, z, *_ = (*sizes, t.ONE, t.ONE)
    return x, y, z
