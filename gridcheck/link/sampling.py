"""Shares one analysis between the specializations of a kernel that differ only in what no output index depends on."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from gridcheck.kernel.table import Kernel

ALL_UP_TO = 6
_FEW_NAMES = 3

Row = tuple[str, ...]


def families(kernels: Sequence[Kernel]) -> list[list[Kernel]]:
    grouped: dict[Hashable, list[Kernel]] = defaultdict(list)
    for kernel in dict.fromkeys(kernels):
        grouped[kernel.template, kernel.unit, tuple(kernel.defines.items()), len(kernel.arguments)].append(kernel)
    return list(grouped.values())


def representatives(family: list[Kernel], shapes: Callable[[list[Kernel]], list[Hashable]]) -> dict[Kernel, Kernel]:
    """For each kernel of one template, an analysed one that writes the same. `shapes` analyses kernels.

    Template arguments are varied one at a time. Those that change what is written are *deciding*, and every
    combination of them is analysed.
    """
    if len(family) <= ALL_UP_TO:
        shapes(family)
        return {kernel: kernel for kernel in family}
    first, probes = family[0], _neighbours(family)
    known = dict(zip([first, *probes], shapes([first, *probes]), strict=True))
    deciding: set[int] = set()
    while True:
        deciding = _deciding(known, deciding)
        by_key = {_key(kernel, deciding): kernel for kernel in reversed(known)}
        unseen: dict[Row, Kernel] = {}
        # Each is as unlike the first as can be, which tests the arguments that seemed not to matter once more.
        for kernel in sorted(family, key=lambda kernel: -len(_differences(kernel, first))):
            if _key(kernel, deciding) not in by_key:
                unseen.setdefault(_key(kernel, deciding), kernel)
        if not unseen:
            return {kernel: kernel if kernel in known else by_key[_key(kernel, deciding)] for kernel in family}
        known.update(zip(unseen.values(), shapes(list(unseen.values())), strict=True))


def first_needed(family: list[Kernel]) -> list[Kernel]:
    """The kernels that are sure to be analysed, so that they can be instantiated together."""
    return family if len(family) <= ALL_UP_TO else [family[0], *_neighbours(family), *varied(family)[:2]]


def varied(kernels: list[Kernel]) -> list[Kernel]:
    """The kernels, those first that show the most argument values not yet seen. The rest show none."""
    unseen = {pair for kernel in kernels for pair in enumerate(kernel.arguments)}
    chosen = kernels[:1]
    while unseen := unseen.difference(enumerate(chosen[-1].arguments)):
        chosen.append(max(kernels, key=lambda kernel: len(unseen.intersection(enumerate(kernel.arguments)))))
    return chosen


def _key(kernel: Kernel, positions: set[int]) -> Row:
    return tuple(kernel.arguments[index] for index in sorted(positions))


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
        # A number, or a name with numbers in it, may be a tile. Of other names, such as operators, a few are tried.
        numeric = [value for value in others if value[:1].isdigit() or "<" in value]
        chosen.update(dict.fromkeys(nearest[value] for value in (*numeric, *others[:_FEW_NAMES])))
    return list(chosen)


def _deciding(known: dict[Kernel, Hashable], deciding: set[int]) -> set[int]:
    """Adds positions until kernels that agree at all of them have the same shape. The closest pairs speak first."""
    pairs = [_differences(a, b) for a, b in itertools.combinations(known, 2) if known[a] != known[b]]
    for differences in sorted(pairs, key=len):
        if deciding.isdisjoint(differences):
            deciding = deciding | differences
    return deciding
