"""What the host knows of the buffers and textures that it binds. Each is identified by a handle."""

from __future__ import annotations

from dataclasses import dataclass

from gridcheck.records.launch import Step
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Object


@dataclass(frozen=True, slots=True)
class Allocation(Object):
    """A buffer that code in view makes, of `length` bytes. It is `kept` if it serves later calls too."""

    length: Term
    at: Step
    kept: bool = False


@dataclass(frozen=True, slots=True)
class Texture(Object):
    """A texture or a view of one, with the sizes that a kernel sees at its level 0.

    A view has the `identity` of the texture that it looks into, and starts at that one's `level` and `first_slice`.
    `made` is None for a texture from outside, whose sizes are inputs.
    """

    identity: Term
    width: Term
    height: Term
    depth: Term
    slices: Term
    levels: Term
    level: Term = t.ZERO
    first_slice: Term = t.ZERO
    made: Step | None = None
