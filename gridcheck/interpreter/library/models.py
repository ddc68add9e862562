"""Finds the model of a library function."""

from __future__ import annotations

from gridcheck.interpreter.library import arithmetic, atomics, fragments, groups, matrices, tensors, textures
from gridcheck.interpreter.library.signature import Model, Signature
from gridcheck.ir.types import RecordType

_MODELS = (
    arithmetic.MODELS
    | groups.MODELS
    | fragments.MODELS
    | atomics.MODELS
    | tensors.MODELS
    | {"sampler::sampler": textures.sampler}
)


def model_of(call: Signature) -> Model | None:
    """None if the function has none, and so is run from its body."""
    owner = call.function.owner
    if any(map(matrices.is_matrix, (owner, *call.types))) and call.name != "as_type":
        return matrices.model(call)
    if call.name == "operator*" and fragments.is_fragment(call.result):
        return fragments.times(call)
    scope = owner.name.rpartition("::")[2] if isinstance(owner, RecordType) else ""
    if scope == "os_log":
        return lambda m, this, arguments: None
    make = (
        textures.METHODS.get(call.name)
        if textures.is_texture(owner)
        else _MODELS.get(f"{scope}::{call.name}" if scope else call.name)
    )
    return make(call) if make else None
