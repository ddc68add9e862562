"""What a user's config and the detected profiles declare, indexed for the evaluator."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gridcheck.project.schema import Config, Fact, Meaning


@cache
def _pattern(glob: str) -> re.Pattern[str]:
    return re.compile(".*".join(map(re.escape, glob.split("*"))), re.DOTALL)


def path_matches(path: str, globs: Iterable[str]) -> bool:
    """Only `*` is special, since brackets and parentheses occur in the names of values."""
    return any(_pattern(glob).fullmatch(path) for glob in globs)


def name_matches(qualified: str, globs: Iterable[str]) -> bool:
    """Whether a glob matches a qualified C++ name, or its end after a `::`."""
    return _names_pattern(tuple(globs)).fullmatch(qualified) is not None


@cache
def _names_pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(f"(?:.*::)?(?:{'|'.join(_pattern(glob).pattern for glob in globs) or '(?!)'})", re.DOTALL)


class Knowledge:
    """Of two declarations that match, the earlier wins; the user's config comes first."""

    def __init__(self, configs: Sequence[Config] = (), exhaustive: bool = False) -> None:
        self.exhaustive = exhaustive  # whether every kernel of a large template is followed
        self.facts = [fact for config in configs for fact in config.facts]
        self.tensors = [tensor for config in configs for tensor in config.tensors]
        self.entries = [entry for config in configs for entry in config.entries]
        self.tensor_facts = [fact for fact in self.facts if fact.of]
        self.definitions = {
            name.partition("(")[0].strip(): (name, formula)
            for config in reversed(configs)
            for name, formula in config.definitions.items()
        }
        self.domains = [domain for config in configs for domain in config.domains]
        self.ranges = [(glob, low, high) for config in configs for glob, (low, high) in config.ranges.items()]
        self._meanings = [meaning for config in configs for meaning in config.meanings]
        self.declares_pipelines = any(meaning.pipeline for meaning in self._meanings)
        self._aliases = [alias for config in configs for alias in config.types]
        self._meanings_by_name: dict[str, list[Meaning]] = {}
        self._facts_by_function: dict[str, list[Fact]] = {}
        self._alias_by_name: dict[str, str | None] = {}

    def meaning(self, name: str, parameters: Sequence[str]) -> Meaning | None:
        """`parameters` picks among overloads: a list must start the function's own, and an empty one equal it."""
        if name not in self._meanings_by_name:
            self._meanings_by_name[name] = [m for m in self._meanings if name_matches(name, m.name)]
        for meaning in self._meanings_by_name[name]:
            wanted = meaning.parameters
            if wanted is None or list(parameters[: len(wanted) or None]) == wanted:
                return meaning
        return None

    def facts_in(self, function: str) -> list[Fact]:
        if function not in self._facts_by_function:
            self._facts_by_function[function] = [
                f for f in self.facts if not f.of and name_matches(function, f.functions)
            ]
        return self._facts_by_function[function]

    def alias(self, record: str) -> str | None:
        if record not in self._alias_by_name:
            found = (alias.acts_as for alias in self._aliases if name_matches(record, alias.name))
            self._alias_by_name[record] = next(found, None)
        return self._alias_by_name[record]

    def is_entry(self, function: str) -> bool:
        return any(name_matches(function, entry.name) for entry in self.entries)

    def is_covered(self, function: str) -> bool:
        return not self.is_entry(function) and any(name_matches(function, entry.covers) for entry in self.entries)

    def is_described(self, record: str) -> bool:
        """Whether the record is a tensor, of which a program has many."""
        return any(name_matches(record, tensor.type) for tensor in self.tensors)

    def range_of(self, path: str) -> tuple[int, int] | None:
        return next(((low, high) for glob, low, high in self.ranges if path_matches(path, (glob,))), None)
