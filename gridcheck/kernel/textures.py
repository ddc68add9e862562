"""Models of the methods of Metal's textures."""

from __future__ import annotations

from collections.abc import Callable

from gridcheck.ir import nodes as ir
from gridcheck.ir.parameters import handle_table, library_name
from gridcheck.ir.types import UINT, IntType, VectorType
from gridcheck.kernel.natives import NativeModel
from gridcheck.kernel.recorder import Recorder
from gridcheck.records.footprint import Argument, Measure, Region, Texel
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div, power_of_two
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.evaluator.memory import Gap
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT, Address, Record, Value

_ONE_TEXEL = IntType(8, False)
_FACES = t.const(6)
_SIDES: tuple[Measure, ...] = ("width", "height", "depth")
_GETTERS: dict[str, Measure] = {
    "get_width": "width",
    "get_height": "height",
    "get_depth": "depth",
    "get_array_size": "slices",
    "get_num_mip_levels": "levels",
    "get_num_samples": "samples",
}


def find(function: ir.Function) -> NativeModel | None:
    name = function.short_name
    if name == "is_null_texture":
        return lambda kernel, call: t.negate(kernel.condition_of(kernel.operand(call, 0)))
    if function.owner is None or function.constructor or handle_table(function.owner) != "texture":
        return None
    if name in _GETTERS:
        return _size
    if name in ("read", "write") or name.startswith("atomic_"):
        return _access
    return None if name == "fence" else _sample


def _on_texture(kernel: Recorder, call: Invocation, action: Callable[[Region | None], Value]) -> Value:
    """Runs the action for each texture that the receiver may be, and with None for one that is not followed."""

    def on_leaf(leaf: Value) -> Value:
        return action(leaf.region if isinstance(leaf, Address) and isinstance(leaf.region, Region) else None)

    return kernel.for_each_choice(kernel.load(call.receiver, call.receiver_type), on_leaf)


def _measured(kernel: Recorder, region: Region, measure: Measure, level: Term = t.ZERO) -> Term:
    size = kernel.about(region, Argument(f"the {measure} of {region.name}", UINT, region, measure=measure))
    return size if level.value == 0 else t.maximum(floor_div(size, power_of_two(level)), t.ONE)


def _size(kernel: Recorder, call: Invocation) -> Value:
    level = kernel.integer(kernel.operand(call, 0)) if call.arguments else t.ZERO

    def size(region: Region | None) -> Value:
        if region is None:
            return kernel.unknown(UINT, "the size of a texture that cannot be followed")
        kernel.use(region)
        return _measured(kernel, region, _GETTERS[call.function.short_name], level)

    return _on_texture(kernel, call, size)


def _sample(kernel: Recorder, call: Invocation) -> Value:
    """A sampler keeps any coordinate within the texture."""
    sampler = kernel.operand(call, 0) if call.arguments else None

    def sample(region: Region | None) -> Value:
        for used in (region, sampler.region if isinstance(sampler, Address) else None):
            if isinstance(used, Region):
                kernel.use(used)
        return _color(kernel, call, None, t.ZERO)

    return _on_texture(kernel, call, sample)


def _access(kernel: Recorder, call: Invocation) -> Value:
    name = call.function.short_name
    store = name not in ("read", "atomic_load")
    # A write has its color first, and an atomic its operand last.
    indices = range(name == "write", len(call.arguments) - (store and name != "write"))

    def access(region: Region | None) -> Value:
        if region is None:
            if store and kernel.state.alive:
                kernel.gaps.append(Gap(call.at, "the kernel writes a texture that cannot be followed"))
            return _color(kernel, call, None, t.ZERO)
        texel = _texel(kernel, call, region, indices)
        offset = t.total(place * t.product(texel.extents[:axis]) for axis, place in enumerate(texel.coordinates))
        atomic = name.startswith("atomic_") and name != "atomic_store"
        kernel.touch(Address(region, offset), _ONE_TEXEL, store, atomic=atomic, texel=texel)
        return _color(kernel, call, region, offset)

    return _on_texture(kernel, call, access)


def _texel(kernel: Recorder, call: Invocation, region: Region, indices: range) -> Texel:
    """After the coordinates come a cube's face, an array's slice, and then the mip level or the sample."""
    kind, given = library_name(region.type), call.types[indices[0]]
    count = given.lanes if isinstance(given, VectorType) else 1
    places = [kernel.integer(lane) for lane in kernel.lanes(kernel.operand(call, indices[0]), given, count)]
    rest = [kernel.integer(kernel.operand(call, index)) for index in indices[1:]]
    layers = [_FACES] * ("cube" in kind)
    layers += [_measured(kernel, region, "slices")] if kind.endswith("_array") else []
    places += rest[: len(layers)]
    level = rest[-1] if len(rest) > len(layers) and "_ms" not in kind else t.ZERO
    extents = [*(_measured(kernel, region, side, level) for side in _SIDES[:count]), *layers]
    return Texel(tuple(places), tuple(extents[: len(places)]), level)


def _color(kernel: Recorder, call: Invocation, region: Region | None, offset: Term) -> Value:
    result = call.result
    if result.size is None:
        return None
    kernel.met_data()
    if not (isinstance(result, VectorType) and isinstance(channel := result.element, IntType)):
        return FLOAT
    if region is None:
        return kernel.unknown(result, "a texel", t.DATA)
    return Record({lane: kernel.word_of(region, offset, channel) for lane in range(result.lanes)})
