"""Models of Metal's textures and their views."""

from __future__ import annotations

from gridcheck.host.machine import MetalMachine
from gridcheck.host.metal.buffers import as_buffer, note_filled
from gridcheck.host.metal.descriptors import described_number
from gridcheck.host.metal.encoders import (
    bind,
    bind_range,
    items_at,
    range_in,
)
from gridcheck.host.models import NotModelled, model
from gridcheck.ir.types import RecordType
from gridcheck.records.resources import Texture
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div, power_of_two
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Logarithm, Record, Value, alternatives, handle, merge, pointed_at

_MAX_SIDE = 16384
# Each property, with its field in `Texture` and the most that Metal allows.
_SIZES = {
    "width": ("width", _MAX_SIDE),
    "height": ("height", _MAX_SIDE),
    "depth": ("depth", 2048),
    "arrayLength": ("slices", 2048),
    "mipmapLevelCount": ("levels", _MAX_SIDE.bit_length()),
}


def _texture(host: MetalMachine, held: Term) -> Texture:
    if held in host.metal.textures:
        return host.metal.textures[held]
    width, height, depth, slices, levels = (
        t.symbol(f".{name}", 1, most, 0, (pointed_at(held),)) for name, (_, most) in _SIZES.items()
    )
    return Texture(held, width, height, depth, slices, levels)


def _textures(host: MetalMachine, value: Value) -> list[tuple[Term, Texture | None]]:
    """What a value may be, with None for null."""
    leaves = alternatives(host.narrowed(as_buffer(host, value)))
    return [
        (held, _texture(host, leaf) if isinstance(leaf, Term) and leaf is not t.ZERO else None) for held, leaf in leaves
    ]


def _named(host: MetalMachine, texture: Texture | None) -> Term:
    made = handle(host.fresh_name("a new texture"), t.INPUT, nullable=False)
    if texture is not None:
        host.metal.textures[made] = texture
    return made


@model("object", "texture2DDescriptor", "texture2DDescriptorWithPixelFormat:width:height:mipmapped:")
def _flat_descriptor(host: MetalMachine, call: Invocation) -> Value:
    width, height = map(host.integer, call.arguments[1:3])
    return _descriptor(host, width, height, host.condition_of(call.arguments[3]))


@model("object", "textureCubeDescriptor", "textureCubeDescriptorWithPixelFormat:size:mipmapped:")
def _cube_descriptor(host: MetalMachine, call: Invocation) -> Value:
    side = host.integer(call.arguments[1])
    return _descriptor(host, side, side, host.condition_of(call.arguments[2]))


@model("object", "textureBufferDescriptor", "textureBufferDescriptorWithPixelFormat:width:resourceOptions:usage:")
def _line_descriptor(host: MetalMachine, call: Invocation) -> Value:
    return _descriptor(host, host.integer(call.arguments[1]), t.ONE, t.FALSE)


def _descriptor(host: MetalMachine, width: Term, height: Term, mipmapped: Term) -> Value:
    levels = t.ONE if mipmapped is t.FALSE else Logarithm(t.maximum(width, height)).rounded(up=False) + 1
    sizes = Record({"width": width, "height": height, "mipmapLevelCount": t.ite(mipmapped, levels, t.ONE)}, t.ZERO)
    return host.allocated(RecordType("object", "object", None), Record({0: sizes}))


@model("object", "newTexture", "newTextureWithDescriptor:", "newTextureWithDescriptor:offset:bytesPerRow:")
@model("object", "newTextureWithDescriptor:offset:", "newTextureWithDescriptor:iosurface:plane:")
def _new_texture(host: MetalMachine, call: Invocation) -> Value:
    sizes = (described_number(host, call.arguments[0], name) for name in _SIZES)
    width, height, depth, slices, levels = (t.ONE if size is t.ZERO else size for size in sizes)
    made = _named(host, None)
    host.metal.textures[made] = Texture(made, width, height, depth, slices, levels, made=host.site_step())
    if len(call.arguments) == 3:  # it shares the memory of a buffer or a surface
        note_filled(host, made)
    return made


@model("object", "newTextureView", "newTextureViewWithPixelFormat:")
@model("object", "newTextureViewWithPixelFormat:textureType:levels:slices:")
@model("object", "newTextureViewWithPixelFormat:textureType:levels:slices:swizzle:")
def _new_view(host: MetalMachine, call: Invocation) -> Value:
    result: Value = None
    for held, whole in _textures(host, call.receiver):
        view = whole
        if whole is not None and len(call.arguments) > 1:
            (level, levels), (first, slices) = range_in(host, call, 2), range_in(host, call, 3)
            sides = (whole.width, whole.height, whole.depth)
            width, height, depth = (t.maximum(t.ONE, floor_div(side, power_of_two(level))) for side in sides)
            start = whole.level + level, whole.first_slice + first
            view = Texture(whole.identity, width, height, depth, slices, levels, *start, host.site_step())
        result = merge(held, _named(host, view) if view else t.ZERO, result)
    return result


@model("object", *_SIZES)
def _size(host: MetalMachine, call: Invocation) -> Value:
    owner, name = call.function.name.rpartition("::")[0], call.function.short_name
    if "Texture" not in owner:
        raise NotModelled
    if "Descriptor" in owner:
        size = described_number(host, call.receiver, name)
        return t.ONE if size is t.ZERO else size
    result: Value = None
    for held, texture in _textures(host, call.receiver):
        result = merge(held, texture and getattr(texture, _SIZES[name][0]), result)
    return result or t.ZERO


@model("object", "replaceRegion", "replaceRegion:mipmapLevel:withBytes:bytesPerRow:")
@model("object", "replaceRegion:mipmapLevel:slice:withBytes:bytesPerRow:bytesPerImage:")
def _fill(host: MetalMachine, call: Invocation) -> Value:
    for _, texture in _textures(host, call.receiver):
        note_filled(host, texture and texture.identity)
    return None


def _bound(host: MetalMachine, value: Value) -> Value:
    result: Value = None
    for held, texture in _textures(host, value):
        result = merge(held, texture or t.ZERO, result)
    return result


@model("object", "setTexture", "setTexture:atIndex:")
def _set_texture(host: MetalMachine, call: Invocation) -> Value:
    bind(host, call.receiver, "textures", call.arguments[-1], _bound(host, call.arguments[0]))
    return None


@model("object", "setTextures", "setTextures:withRange:")
def _set_textures(host: MetalMachine, call: Invocation) -> Value:
    bind_range(
        host, call, "textures", lambda count: [_bound(host, each) for each in items_at(host, call.arguments[0], count)]
    )
    return None
