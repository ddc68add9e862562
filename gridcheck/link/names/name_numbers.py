"""Learns from the instantiations which template parameter each number in a kernel's name stands for."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel

_NUMBER = re.compile(r"(?:([A-Za-z]+)_?)?(\d+)")
_LITERAL = re.compile(r"\(?(\d+)[uUlL]*\)?")

# The letters before a number, and how many numbers with those letters come before and after it.
Slot = tuple[str, int, int]


class Number(NamedTuple):
    slot: Slot
    value: int
    start: int
    end: int


class Reading(NamedTuple):
    """A number in a name, and the template argument that it stands for."""

    number: Number
    parameter: str
    argument: int


def numbers_in(name: str) -> list[Number]:
    found = [((match[1] or "").lower(), match) for match in _NUMBER.finditer(name)]
    totals, seen = Counter(label for label, _ in found), Counter[str]()
    numbers = []
    for label, match in found:
        numbers.append(Number((label, seen[label], totals[label] - seen[label] - 1), int(match[2]), *match.span(2)))
        seen[label] += 1
    return numbers


class NameNumbers:
    def __init__(self, library: KernelLibrary) -> None:
        self._library = library
        self._meanings: dict[str, dict[Slot, str]] = {}
        self._pairs: dict[str, dict[tuple[Slot, str], set[tuple[int, int, tuple[int, ...]]]]] = {}

    def readings(self, kernel: Kernel) -> Iterator[Reading]:
        arguments = self.arguments(kernel)
        meanings = self._meanings_of(kernel.template) if arguments else {}
        for number in numbers_in(kernel.name) if meanings else ():
            if (parameter := meanings.get(number.slot)) in arguments:
                yield Reading(number, parameter, arguments[parameter])

    def arguments(self, kernel: Kernel) -> dict[str, int]:
        """The template arguments that are written as numbers, by parameter."""
        parameters = self._library.template_parameters(kernel)
        written = [*kernel.arguments, *(default or "" for _, _, default in parameters[len(kernel.arguments) :])]
        literals = zip(parameters, map(_LITERAL.fullmatch, written), strict=False)
        return {name: int(literal[1]) for (name, _, _), literal in literals if literal}

    def _pairs_of(self, template: str) -> dict[tuple[Slot, str], set[tuple[int, int, tuple[int, ...]]]]:
        """For each slot and parameter, the values that they have together, once for each tile."""
        if template not in self._pairs:
            pairs = self._pairs[template] = defaultdict(set)
            rows: set[tuple[Slot, int, *tuple[tuple[str, int], ...]]] = set()
            # A number that the template's own name has is part of that name, and stands for no parameter.
            fixed = {(number.slot[0], number.value) for number in numbers_in(template)}
            for kernel in self._library.table.instances_of(template):
                if arguments := self.arguments(kernel):
                    own = (n for n in numbers_in(kernel.name) if (n.slot[0], n.value) not in fixed)
                    rows.update((n.slot, n.value, *arguments.items()) for n in own)
            for slot, value, *items in rows:
                tile = tuple(argument for _, argument in items)
                for parameter, argument in items:
                    pairs[slot, parameter].add((value, argument, tile))
        return self._pairs[template]

    def _meanings_of(self, template: str) -> dict[Slot, str]:
        if template not in self._meanings:
            best: dict[Slot, tuple[tuple[bool, float], str]] = {}
            for (slot, parameter), seen in sorted(self._pairs_of(template).items()):
                agreeing = [value for value, argument, _ in seen if value == argument]
                share = len(agreeing) / len(seen)
                named = slot[0] == parameter.lower() and len(parameter) > 1 and slot[1:] == (0, 0)
                # A number that is the same in every name may be the parameter's usual value only by chance.
                chance = len({value for value, _, _ in seen}) == 1 and not named
                if chance and share < 1 and self._is_spelled_elsewhere(template, slot, parameter):
                    continue
                usual = share > 0.5 and len(agreeing) > 1 and (len(set(agreeing)) > 1 or agreeing[0] > 2)
                if share == 1 or usual or (named and self._could_be(template, slot, parameter, share)):
                    rank = (named, share)
                elif agreeing and self._is_custom(template, slot, parameter):
                    rank = (False, share)
                else:
                    continue
                if slot not in best or rank > best[slot][0]:
                    best[slot] = rank, parameter
            # A parameter that one number spells throughout is not also what another stands for now and then.
            spelled = {parameter for (_, share), parameter in best.values() if share == 1}
            self._meanings[template] = {
                slot: parameter for slot, ((named, share), parameter) in best.items()
                if share == 1 or named or parameter not in spelled
            }  # fmt: skip
        return self._meanings[template]

    def _is_spelled_elsewhere(self, template: str, slot: Slot, parameter: str) -> bool:
        """Whether each kernel that disagrees with the slot has the parameter's value in another number of its name."""
        pairs = self._pairs_of(template)
        others = (seen for (other, own), seen in pairs.items() if own == parameter and other != slot)
        spelled = {tile for seen in others for value, argument, tile in seen if value == argument}
        return all(tile in spelled for value, argument, tile in pairs[slot, parameter] if value != argument)

    def _could_be(self, template: str, slot: Slot, parameter: str, share: float) -> bool:
        """A number that is labelled with a parameter's name is that parameter, unless it is in other units."""
        seen = self._pairs_of(template)[slot, parameter]
        ratios = {value / argument if argument else 0 for value, argument, _ in seen}
        elsewhere = any(
            other == slot and all(value == argument for value, argument, _ in values)
            for (other, _), values in self._pairs_of(template).items()
        )
        return share > 0 or elsewhere or len(ratios) > 1

    def _is_custom(self, template: str, slot: Slot, parameter: str) -> bool:
        """Whether other templates spell a parameter of this name with these letters, always and with several values."""
        if not slot[0]:
            return False
        others = [self._pairs_of(other).get((slot, parameter)) for other in self._having[parameter] - {template}]
        seen = {(value, argument) for values in others for value, argument, _ in values or ()}
        return len(seen) > 1 and all(value == argument for value, argument in seen)

    @cached_property
    def _having(self) -> dict[str, set[str]]:
        """The templates that have a parameter of each name."""
        having = defaultdict(set)
        for name, template in self._library.templates().items():
            for parameter, _, _ in template.parameters:
                having[parameter].add(name)
        return having
