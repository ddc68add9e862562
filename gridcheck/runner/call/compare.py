"""Compares a buffer with what is expected of it, and says which tiles are wrong and who wrote them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.interpreter.dispatch import Size
from gridcheck.interpreter.scalars import BFLOAT, FLOAT, HALF, Array, Scalar, integer
from gridcheck.report.wording import count
from gridcheck.runner.call.arrays import BufferRole

# Four units in the last place of the narrow types. A float is given more, since long sums round in another order.
_TOLERANCES = {FLOAT.name: 2e-5, HALF.name: 4e-3, BFLOAT.name: 3e-2}
_TILES_SHOWN = 4
NOBODY = -1


@dataclass
class Authors:
    """`of_byte` numbers the threadgroups of all `launches` in turn. Each launch is a kernel's name and its grid."""

    of_byte: Array
    launches: list[tuple[str, Size]] = field(default_factory=list)

    def name(self, number: int) -> str:
        for kernel, (x, y, z) in self.launches:
            if number < x * y * z:
                return f"threadgroup ({number % x}, {number // x % y}, {number // (x * y)}) of {kernel}"
            number -= x * y * z
        raise IndexError(number)


@dataclass
class Contents:
    """A buffer after a run. Bytes are `written` by a kernel, or `unset` if nothing ever gave them a value."""

    role: BufferRole
    data: Array
    written: Array
    unset: Array
    authors: Authors | None = None

    def values(self, element: Scalar | None = None) -> Array:
        """An unset float is NaN."""
        element = element or self.role.element or integer(1, False)
        whole = self.data.size // element.size * element.size
        values: Array = element.decode(self.data[:whole].view(element.stored)).copy()
        if element.floating:
            values[_any_byte(self.unset, element)] = np.nan
        return values


def _any_byte(flags: Array, element: Scalar) -> Array:
    return np.asarray(flags[: flags.size // element.size * element.size].reshape(-1, element.size).any(axis=1))


def _sized(array: Array, size: int, fill: int) -> Array:
    return np.pad(array[:size], (0, max(size - array.size, 0)), constant_values=fill)


def _element_for(contents: Contents, expected: Array) -> Scalar:
    """The kernel's type, unless it has none, or what is expected is plainly the bits of something else."""
    own, dtype = contents.role.element, expected.dtype
    if own is not None and (own.floating or (dtype.kind != "f" and dtype.itemsize in (own.size, 8))):
        return own
    if dtype.kind == "f":
        return HALF if dtype.itemsize == 2 else FLOAT
    return integer(dtype.itemsize, dtype.kind == "i")


def differences(contents: Contents, name: str, expected: Array, rtol: float | None, atol: float | None) -> list[str]:
    if any(limit is not None and not 0 <= limit < np.inf for limit in (rtol, atol)):
        raise GridcheckError("a tolerance must be a number that is not negative")
    if expected.dtype.kind in "Vc":
        expected = np.ascontiguousarray(expected).view(expected.real.dtype if expected.dtype.kind == "c" else np.uint8)
    element = _element_for(contents, expected)
    shape, wanted = expected.shape, expected.ravel()
    actual = _sized(contents.values(element), wanted.size, 0)
    unset = _sized(_any_byte(contents.unset, element), wanted.size, True)
    wrong = ~_close(actual, wanted, _TOLERANCES.get(element.name, 0) if rtol is None else rtol, atol) & ~unset
    problems = []
    if unset.any():
        problems.append(f"`{name}`: {count(int(unset.sum()), 'element')} never written, within {_box(unset, shape)}")
    if (beyond := np.flatnonzero(_any_byte(contents.written, element)[wanted.size :])).size:
        last = wanted.size + beyond[-1]
        problems.append(f"`{name}` is written as far as element {last}, and {wanted.size:,} are expected")
    if not wrong.any():
        return problems
    problems.append(f"`{name}`: {int(wrong.sum()):,} of {wanted.size:,} elements wrong, within {_box(wrong, shape)}")
    written = _sized(_any_byte(contents.written, element), wanted.size, False)
    authors = contents.authors
    numbers = _sized(authors.of_byte[:: element.size], wanted.size, NOBODY) if authors else np.where(written, 0, NOBODY)
    culprits = np.unique(numbers[wrong]).tolist()
    for number in culprits[:_TILES_SHOWN]:
        bad = wrong & (numbers == number)
        at = int(bad.argmax())
        index = ", ".join(map(str, np.unravel_index(at, shape)))
        first = f"[{index}] is {actual[at]:.7g} instead of {wanted[at]:.7g}"
        if number == NOBODY:
            problems.append(f"  no kernel writes {_box(bad, shape)}: {first}")
        elif authors:
            tile = f"tile {_box(numbers == number, shape)}, written by {authors.name(number)}"
            problems.append(f"  {tile}: {int(bad.sum()):,} wrong; {first}")
        else:
            problems.append(f"  {first}")
    if more := len(culprits[_TILES_SHOWN:]):
        problems.append(f"  and {count(more, 'more tile')}")
    return problems


def _close(actual: Array, wanted: Array, rtol: float, atol: float | None) -> Array:
    if not rtol and not atol and actual.dtype.kind != "f":
        same: Array = actual == wanted
        return same
    wide = wanted.astype(np.float64)
    finite = wide[np.isfinite(wide)]
    # An element that cancels to nearly nothing carries the rounding of terms of the usual size.
    atol = rtol * float(np.sqrt(np.mean(finite**2))) if atol is None and finite.size else atol or 0
    return np.isclose(actual.astype(np.float64), wide, rtol, atol, equal_nan=True)


def _box(flags: Array, shape: tuple[int, ...]) -> str:
    """The smallest slice that holds the flagged elements, as numpy writes it."""
    axes = np.unravel_index(np.flatnonzero(flags), shape)
    spans = ((int(axis.min()), int(axis.max())) for axis in axes)
    return "[" + ", ".join(str(low) if low == high else f"{low}:{high + 1}" for low, high in spans) + "]"
