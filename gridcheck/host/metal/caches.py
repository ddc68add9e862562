"""Follows a pipeline into a cache: the key that it is kept under, and the numbers that are kept beside it.

A cache is taken to miss. That is right only if the key determines all that the miss computes, which a rule checks.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from gridcheck.host.effects import stores_in_map
from gridcheck.host.machine import Lookup, MetalMachine
from gridcheck.ir import nodes as ir
from gridcheck.ir.walk import walk
from gridcheck.records.launch import Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.expressions import Frame
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import Pointer, Record, Value, map_choices


def note_lookup(host: MetalMachine, key: Text | None) -> None:
    last = host.caches.last_lookup
    if key is None:
        host.caches.last_lookup = None
    elif last is not None and last.key == key:
        last.lines, last.near = _running_lines(host) | last.lines, host.frames[-2:]
    else:
        host.caches.last_lookup = Lookup(key, _running_lines(host), host.frames[-2:])


def note_entry(host: MetalMachine, key: Text | None, entry: Pointer) -> None:
    if (last := host.caches.last_lookup) is not None and last.key == key:
        last.entry, host.caches.filled[last.key] = entry, last


def note_store(host: MetalMachine, pointer: Pointer, value: Term) -> None:
    """A number that is put into an entry on a hit as well is never stale."""
    for lookup in host.caches.filled.values():
        if (place := _record_of(host, lookup)) and place.root == pointer.root and not _after_miss(host, lookup):
            lookup.refreshed.add(value)


def missed_key(host: MetalMachine) -> Text | None:
    """The key whose miss has led here, or that a running function has looked up and will store under."""
    if (last := host.caches.last_lookup) is None:
        return None
    running = (frame.function for frame in last.near if frame.function and frame in host.frames)
    return last.key if any(map(stores_in_map, running)) or _after_miss(host, last) else None


def with_kept_numbers(host: MetalMachine, pipeline: Value) -> Value:
    def completed(leaf: Value) -> Value:
        lookup = host.caches.filled.get(leaf.key) if isinstance(leaf, Pipeline) and leaf.key else None
        place = lookup and _record_of(host, lookup)
        record = host.follow(place.root, place.path) if place else None
        if not (lookup and isinstance(leaf, Pipeline) and isinstance(record, Record)):
            return leaf
        numbers = ((str(name), item) for name, item in record.items.items() if isinstance(item, Term))
        kept = ((name, n) for name, n in numbers if n.kinds and not n.kinds & t.HANDLE and n not in lookup.refreshed)
        return replace(leaf, kept=tuple(kept))

    return map_choices(pipeline, completed) if host.caches.filled else pipeline


def _record_of(host: MetalMachine, lookup: Lookup) -> Pointer | None:
    """Where an entry's value is, or what it points to."""
    if (entry := lookup.entry) is None:
        return None
    own = Pointer(entry.root, (*entry.path, "second"), entry.type)
    value = host.narrowed(host.follow(own.root, own.path))
    return value if isinstance(value, Pointer) else own


def _running_lines(host: MetalMachine) -> dict[Frame, int]:
    lines = [*(frame.called_at.line for frame in host.frames[1:]), host.at.line]
    return dict(zip(host.frames, lines, strict=True))


def _after_miss(host: MetalMachine, lookup: Lookup) -> bool:
    running = _running_lines(host).items()
    return any(f.function and f in lookup.lines and now in _governed(f.function, lookup.lines[f]) for f, now in running)


@cache
def _governed(function: ir.Function, asked: int) -> range:
    """The lines that run or not by the test of a lookup's result: its branches, and all after one that returns."""
    nodes = list(walk(function.body.block)) if function.body else []
    results = {node.variable for node in nodes if isinstance(node, ir.Declare) and node.at.line == asked}
    assigned = (node.target for node in nodes if isinstance(node, ir.Assign) and node.at.line == asked)
    results.update(part.variable for target in assigned for part in walk(target) if isinstance(part, ir.Local))
    for test in (node for node in nodes if isinstance(node, ir.If) and node.at.line >= asked):
        read = (part.variable for part in walk(test.condition) if isinstance(part, ir.Local))
        if test.at.line == asked or not results.isdisjoint(read):
            ending = test.then.statements[-1:] if isinstance(test.then, ir.Block) else (test.then,)
            last = max(part.at.line for part in walk(test) if isinstance(part, ir.Stmt))
            returns = any(isinstance(statement, ir.Return) for statement in ending)
            return range(test.at.line, (function.last_line if returns else last) + 1)
    return range(0)
