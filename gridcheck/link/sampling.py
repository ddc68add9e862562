"""Picks the kernels that stand for the others, where a template has too many to follow."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cache

from gridcheck.kernel.table import Kernel

_USUALLY_WHOLE = 6
_FEW_NAMES = 3
_NUMBER = re.compile(r"\b\d")
_SCALAR = re.compile(r"\b(?:(?:u?int|b?float)(8|16|32|64)_t|u?(char|short|int|long)|(half|bfloat|float))\b")
_BITS = {"char": 8, "short": 16, "half": 16, "bfloat": 16, "int": 32, "float": 32, "long": 64}

Row = tuple[str, ...]


def families(kernels: Sequence[Kernel]) -> list[list[Kernel]]:
    grouped: dict[Hashable, list[Kernel]] = defaultdict(list)
    for kernel in dict.fromkeys(kernels):
        grouped[family_of(kernel)].append(kernel)
    return list(grouped.values())


def family_of(kernel: Kernel) -> Hashable:
    return kernel.template, kernel.unit, tuple(kernel.defines.items()), len(kernel.arguments)


def representatives(family: list[Kernel], shapes: Callable[[list[Kernel]], list[Hashable]]) -> dict[Kernel, Kernel]:
    """For each kernel of one template, an analysed one that writes the same. `shapes` analyses kernels.

    Template arguments are varied one at a time. Those that change what is written are *deciding*, and every
    combination of them is analysed. Scalar types of one size count as one, until two of them are seen to differ.
    """
    first, probes = family[0], _neighbours(family)
    known = dict(zip([first, *probes], shapes([first, *probes]), strict=True))
    distant = sorted(family, key=lambda kernel: -len(_differences(kernel, first)))
    deciding: set[int] = set()
    while True:
        deciding = _deciding(known, deciding)
        sized = {_key(kernel, deciding, True): shape for kernel, shape in known.items()}
        by_size = all(sized[_key(kernel, deciding, True)] == shape for kernel, shape in known.items())
        keys = {kernel: _key(kernel, deciding, by_size) for kernel in family}
        by_key = {keys[kernel]: kernel for kernel in reversed(known)}
        unseen: dict[Row, Kernel] = {}
        # Each is as unlike the first as can be, which tests the arguments that seemed not to matter once more.
        for kernel in distant:
            if keys[kernel] not in by_key:
                unseen.setdefault(keys[kernel], kernel)
        if not unseen:
            return {kernel: kernel if kernel in known else by_key[keys[kernel]] for kernel in family}
        known.update(zip(unseen.values(), shapes(list(unseen.values())), strict=True))


def first_needed(family: list[Kernel]) -> list[Kernel]:
    """The kernels that are sure to be analysed, so that they can be instantiated together."""
    return [family[0], *_neighbours(family), *varied(family)[:_USUALLY_WHOLE]]


def varied(kernels: list[Kernel]) -> list[Kernel]:
    """Kernels that between them show each number, and a few names, at each position. The most telling come first."""
    unseen: set[tuple[int, str]] = set()
    for index, column in enumerate(zip(*(kernel.arguments for kernel in kernels), strict=True)):
        unseen.update((index, value) for value in _worth_trying(list(dict.fromkeys(column)), 2 * _FEW_NAMES))
    chosen = kernels[:1]
    while unseen := unseen.difference(enumerate(chosen[-1].arguments)):
        chosen.append(max(kernels, key=lambda kernel: len(unseen.intersection(enumerate(kernel.arguments)))))
    return chosen


def may_be_tile(argument: str) -> bool:
    """A number, or a name with numbers in it."""
    return _NUMBER.search(argument) is not None


def _worth_trying(values: list[str], names: int) -> list[str]:
    """Of names that are no tiles, such as operators, a few are tried."""
    sizes = {_by_size(value): value for value in reversed(values) if not may_be_tile(value)}
    others = sorted(sizes.values(), key=values.index)
    return [*filter(may_be_tile, values), *others[:names]]


@cache
def _by_size(argument: str) -> str:
    return _SCALAR.sub(lambda found: f"bits{found[1] or _BITS[found[2] or found[3]]}", argument)


def _key(kernel: Kernel, positions: set[int], by_size: bool) -> Row:
    values = (kernel.arguments[index] for index in sorted(positions))
    return tuple(map(_by_size, values) if by_size else values)


def _differences(left: Kernel, right: Kernel) -> set[int]:
    return {index for index, (a, b) in enumerate(zip(left.arguments, right.arguments, strict=True)) if a != b}


def _neighbours(family: list[Kernel]) -> list[Kernel]:
    """For each value of each argument, the kernel with that value that is most like the first."""
    first = family[0]
    ordered = sorted(family[1:], key=lambda kernel: len(_differences(kernel, first)))
    chosen: dict[Kernel, None] = {}
    for index, own in enumerate(first.arguments):
        nearest = {kernel.arguments[index]: kernel for kernel in reversed(ordered) if kernel.arguments[index] != own}
        others = sorted(nearest, key=lambda value: (nearest[value] not in chosen, value))
        chosen.update(dict.fromkeys(nearest[value] for value in _worth_trying(others, _FEW_NAMES)))
    return list(chosen)


def _deciding(known: dict[Kernel, Hashable], deciding: set[int]) -> set[int]:
    """Adds positions until kernels that agree at all of them have the same shape. The closest pairs speak first."""
    pairs = [_differences(a, b) for a, b in itertools.combinations(known, 2) if known[a] != known[b]]
    alike = (_differences(a, b) for a, b in itertools.combinations(known, 2) if known[a] == known[b])
    # An argument that only ever changes along with a deciding one, as a tile may with a type, decides too.
    deciding = deciding | (set().union(*pairs) - set().union(*alike))
    for differences in sorted(pairs, key=len):
        if deciding.isdisjoint(differences):
            deciding = deciding | differences
    return deciding
