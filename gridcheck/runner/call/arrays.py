"""The buffers of a call: what users call them, and how an array becomes the bytes that a kernel reads."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.interpreter.scalars import BFLOAT, Array, Scalar
from gridcheck.planner.settings import abbreviates

Key = TypeVar("Key")

_ACCESSOR = re.compile(r"^\w+\((.+)\)$")  # The buffer of a tensor, as in `buffer(x)`.


@dataclass
class BufferRole:
    """`name` is the host's, and `parameters` are the kernels' names for it. `element` is None for bytes or structs."""

    name: str
    parameters: list[str] = field(default_factory=list)
    element: Scalar | None = None


def find_buffer(name: str, roles: Mapping[Key, BufferRole]) -> Key:
    """By the host's name, a unique part of it, or else a kernel's name."""
    for found in (
        [key for key, role in roles.items() if role.name == name],
        [key for key, role in roles.items() if abbreviates(name, role.name)],
        [key for key, role in roles.items() if abbreviates(name, _ACCESSOR.sub(r"\1", role.name))],
        [key for key, role in roles.items() if name in role.parameters],
    ):
        if len(found) > 1:
            raise GridcheckError(f"`{name}` may mean {' or '.join(roles[key].name for key in found)}")
        if found:
            return found[0]
    raise GridcheckError(f"no launch has a buffer `{name}`; they have {listed([r.name for r in roles.values()])}")


def listed(names: Collection[str]) -> str:
    return ", ".join(f"`{name}`" for name in names) or "none"


def as_array(name: str, given: object) -> Array:
    array = np.frombuffer(given, np.uint8) if isinstance(given, bytes | bytearray) else np.asarray(given)
    if array.dtype.hasobject or array.dtype.kind in "SUMm":
        raise GridcheckError(f"`{name}` must be an array of numbers, not of {array.dtype}")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def python_shapes(arrays: Mapping[str, Array]) -> dict[str, int | str]:
    """What Python code reads of the arrays that it is called with. numpy's default types are left open."""
    found: dict[str, int | str] = {}
    for name, array in arrays.items():
        found[f"{name}.ndim"] = array.ndim
        found.update((f"{name}.shape[{axis}]", size) for axis, size in enumerate(array.shape))
        if array.dtype.kind in "biuf" and array.dtype.itemsize < 8:
            found[f"{name}.dtype"] = array.dtype.name
    return found


def as_bytes(name: str, array: Array, role: BufferRole) -> bytes:
    """Numbers are converted to the kernel's type. What is packed, such as quantized weights, is taken as it is."""
    element, kind, size = role.element, array.dtype.kind, array.dtype.itemsize
    is_packed = kind in "Vc" or array.dtype == np.uint8 or (element is BFLOAT and array.dtype == np.uint16)
    if element is not None and element.floating and not is_packed:
        with np.errstate(over="ignore"):
            return bytes(element.encode(element.of(array.ravel())).tobytes())
    if element is not None and kind in "iu" and size == 8 > element.size:  # numpy's default for whole numbers
        if not np.array_equal(narrowed := array.astype(element.stored), array):
            raise GridcheckError(f"`{name}` has values that the kernel's {element.name} cannot hold")
        return narrowed.tobytes()
    if array.dtype == np.float64 and role.parameters:
        raise GridcheckError(
            f"`{name}` is an array of float64, which Metal lacks; give it the type that the kernel reads"
        )
    return array.tobytes()
