"""Finds the input or local that each given name means, and refuses one that means none."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from gridcheck.errors import GridcheckError
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import FloatType, IntType, PointerType, RecordType, ReferenceType, Type
from gridcheck.planner.point import launch_terms, open_names
from gridcheck.planner.settings import abbreviates
from gridcheck.planner.trial import Given, Trial
from gridcheck.records.run import HostRun

Evaluate = Callable[[Given], tuple[HostRun, Trial]]

_MAX_ROUNDS = 6
_DEEPEST_FIELD = 3
_LISTED = 12


def resolve(function: ir.Function, given: Given, evaluate: Evaluate) -> tuple[HostRun, Trial, list[str]]:
    """The evaluation with each name in its place, and the names that exist but that it does not read."""
    declared = list(_declared_paths(function))
    for _ in range(_MAX_ROUNDS):
        run, trial = evaluate(given)
        read = _paths_read(run, trial)
        used = trial.used | {given.name_for(path) for path in read}
        unused = [name for name in given.names if name not in used]
        found = {path: name for path, name in trial.copies.items() if given.name_for(path) is None}
        for name in unused:
            if name not in given.aliases.values() and (path := _expanded(name, given, read, trial.locals, declared)):
                found[path] = name
        if not found:
            break
        given = replace(given, aliases={**given.aliases, **found})
    doubtful = [name for name in unused if name not in (*declared, *function.parameter_names, *given.aliases.values())]
    if doubtful:
        _require_names(function, doubtful, *evaluate(Given()))
    return run, trial, unused


def _paths_read(run: HostRun, trial: Trial) -> list[str]:
    return list(dict.fromkeys([*trial.met, *open_names(*(t for each in run.launches for t in launch_terms(each)))]))


def _declared_paths(function: ir.Function) -> Iterator[str]:
    """The numbers within the parameters. One may matter although only the kernel reads it."""

    def inside(path: str, type_: Type, depth: int) -> Iterator[str]:
        type_ = type_.target if isinstance(type_, ReferenceType | PointerType) else type_
        if isinstance(type_, IntType | FloatType):
            yield path
        elif isinstance(type_, RecordType) and not type_.library and depth < _DEEPEST_FIELD:
            for member in type_.fields:
                yield from inside(f"{path}.{member.name}", member.type, depth + 1)

    for name, type_ in zip(function.parameter_names, function.parameter_types, strict=False):
        yield from inside(name, type_, 0)


def _expanded(name: str, given: Given, *groups: Collection[str]) -> str | None:
    for paths in groups:
        matches = [path for path in paths if path != name and abbreviates(name, path) and not given.name_for(path)]
        matches = [path for path in matches if path.endswith(name)] or matches
        if len(matches) > 1:
            raise GridcheckError(f"`{name}` may mean {' or '.join(matches[:_LISTED])}; give more of the name")
        if matches:
            return matches[0]
    return None


def _require_names(function: ir.Function, names: list[str], run: HostRun, trial: Trial) -> None:
    """`run` has nothing given, so it meets every name on any path."""
    inputs = _paths_read(run, trial)
    known = [*inputs, *trial.locals]
    for name in names:
        own = name.rpartition("::")[2]
        if not any(Given({own: 0}).name_for(path) or abbreviates(own, path) for path in known):
            words = {path.rpartition(".")[2].lower(): path for path in known} | {path.lower(): path for path in known}
            nearest = difflib.get_close_matches(own.lower(), words, n=1)
            listed = ", ".join(inputs[:_LISTED]) + (", ..." if inputs[_LISTED:] else "")
            advice = f"did you mean `{words[nearest[0]]}`?" if nearest else f"it reads {listed or 'no input'}"
            raise GridcheckError(f"{function.name} has no parameter, field, local or probe `{name}`; {advice}")
