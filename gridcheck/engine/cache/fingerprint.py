"""Digests of evaluated launches and of lowered kernels that do not change when their lines move."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gridcheck.engine.cache.folder import digest
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import Field, IntType, RecordType
from gridcheck.kernel.library import Instance
from gridcheck.records.launch import Step
from gridcheck.records.run import HostRun
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import FLOAT

_PLAIN = frozenset((str, int, bool, float, type(None)))
_TREE_NODES = frozenset(
    kind for kind in vars(ir).values() if isinstance(kind, type) and issubclass(kind, ir.Expr | ir.Stmt)
)
_POSITION = re.compile(r":\d+:\d+")  # as in the spelling of a lambda's type
# A key may hold an offset in its file. What tells functions apart here is their identity.
_LEFT_OUT = frozenset(("key", "last_line", "load_body", "load_initializer", "load_fields", "default"))

_Declared = ir.Function | ir.Global | RecordType


class Fingerprint(NamedTuple):
    """Where two digests are equal, the places at each index correspond."""

    digest: str
    places: list[ir.Location]


class _Walk:
    """Spells out values. A declaration is only numbered, and listed in `declared`."""

    def __init__(self) -> None:
        self.words: list[object] = []
        self.places: dict[ir.Location, int] = {}
        self.declared: dict[_Declared, int] = {}
        self._seen: dict[int, tuple[int, object]] = {}  # holding the object keeps its id its own

    def add(self, value: Any) -> None:
        kind, words = type(value), self.words
        if kind in _TREE_NODES:
            self.add_fields(value)
        elif kind is IntType:
            words.append((value.bits, value.signed, value.enumerators))
        elif kind in _PLAIN:
            words.append(value)
        elif kind is Term:
            words.append((value.rank,))
        elif kind is ir.Location:
            words.append([self.places.setdefault(value, len(self.places))])
        elif kind is Step:
            self.add_all((value.function, value.at))
        elif kind is ir.Function or kind is ir.Global or kind is RecordType:
            words.append({0: self.declared.setdefault(value, len(self.declared))})
        elif isinstance(value, tuple | list):
            self.add_all(value)
        elif isinstance(value, dict):
            self.add_all(value.items())
        elif isinstance(value, set | frozenset):
            words.append(sorted(_spelled(item).text() for item in value))
        elif not dataclasses.is_dataclass(value):
            # Whatever this is, its text may hold its address, and then no other run has the same digest.
            words.append("a float" if value is FLOAT else repr(value))
        elif id(value) in self._seen:
            words.append({1: self._seen[id(value)][0]})
        else:
            if not kind.__dataclass_params__.eq:  # Whether equal values are one object is chance.
                self._seen[id(value)] = len(self._seen), value
            self.add_fields(value)

    def add_all(self, values: Iterable[Any]) -> None:
        self.words.append(b"(")
        for value in values:
            self.add(value)
        self.words.append(b")")

    def add_fields(self, value: Any) -> None:
        kind: type = type(value)
        self.words.append(kind.__name__)
        for name in _field_names(kind):
            part = getattr(value, name)
            if type(part) in _PLAIN:
                self.words.append(part)
            else:
                self.add(part)
        if type(value) is Field:
            self.add(value.default and value.default())

    def text(self) -> str:
        return ascii((self.words, [place.path for place in self.places]))


def _spelled(value: object) -> _Walk:
    walk = _Walk()
    walk.add(value)
    return walk


@cache
def _field_names(kind: type) -> tuple[str, ...]:
    declared = kind in (ir.Function, ir.Global, RecordType, Field)
    return tuple(field.name for field in dataclasses.fields(kind) if not (declared and field.name in _LEFT_OUT))


class _Part(NamedTuple):
    digest: str
    places: list[ir.Location]
    uses: list[_Declared]


def _part(declared: _Declared, with_code: bool) -> _Part:
    walk = _Walk()
    walk.add_fields(declared)
    if isinstance(declared, RecordType):
        walk.add(declared.fields if with_code else [(each.name, each.type, each.offset) for each in declared.fields])
    elif with_code:
        walk.add(declared.body if isinstance(declared, ir.Function) else declared.initializer)
    return _Part(digest(_POSITION.sub("", walk.text())), list(walk.places), list(walk.declared))


_kernel_parts: WeakKeyDictionary[_Declared, _Part] = WeakKeyDictionary()


def _whole(walk: _Walk, with_code: bool) -> Fingerprint:
    """The walk together with each declaration that it leads to."""
    digests: list[object] = [walk.text()]
    places, numbers, waiting = list(walk.places), dict(walk.declared), list(walk.declared)
    for declared in waiting:
        part = _kernel_parts.get(declared) if with_code else _part(declared, False)
        if part is None:
            part = _kernel_parts[declared] = _part(declared, True)
        for used in part.uses:
            if used not in numbers:
                numbers[used] = len(numbers)
                waiting.append(used)
        digests += (part.digest, [numbers[used] for used in part.uses])
        places += part.places
    return Fingerprint(digest(digests), places)


def of_run(run: HostRun) -> Fingerprint:
    """All that the rules can read of an evaluation. Judging adds to its inputs, so take this first."""
    host, body = run.memory, run.entry.body
    own = [getattr(run, name) for name in _field_names(HostRun) if name not in ("entry", "memory", "siblings", "wraps")]
    origins = {name: (gap.at, gap.reason) for name, gap in host.origins.items()}
    names = [parameter.name for parameter in body.parameters] if body else []
    inputs = (host.serial, host.inputs.known, host.inputs.signed)
    return _whole(_spelled((own, origins, names, inputs, run.wraps())), with_code=False)


def of_instance(instance: Instance) -> Fingerprint:
    """A kernel's code, and that of all it calls."""
    parts = (instance.function, instance.problem, instance.failed_asserts, instance.template_arguments, instance.files)
    return _whole(_spelled(parts), with_code=True)
