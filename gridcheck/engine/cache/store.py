"""Answers from the last run, each kept for as long as what it depended on is unchanged."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from gridcheck.engine.cache.changes import Changes
from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import Cache
from gridcheck.engine.cache.snapshot import Snapshot

_Value = TypeVar("_Value")


class _Entry(NamedTuple):
    files: list[str]
    identifiers: list[str]
    value: Any


class Store:
    """One cache file. Saving keeps only the answers that this run used, so the file does not grow."""

    def __init__(self, cache: Cache | None, name: str, key: str, snapshot: Snapshot) -> None:
        self._cache = cache
        self._name, self._key = name, key
        self._snapshot = snapshot
        self._used: dict[str, _Entry] = {}
        self._added = False
        self._stamps: dict[str, str] = {}
        self._entries: dict[str, _Entry] = {}
        try:
            stamps, entries = (cache and cache.load(name, key)) or ({}, {})
            names = codec(list[str]).decode
            self._entries = {key: _Entry(names(a), names(b), value) for key, (a, b, value) in entries.items()}
            self._stamps = dict(stamps.items())
        except (TypeError, ValueError, AttributeError):
            self._entries = {}

    @cached_property
    def _changes(self) -> Changes:
        return Changes(self._snapshot, self._stamps)

    @property
    def files(self) -> set[str]:
        """Every file that the answers of this run depend on."""
        return {path for entry in self._used.values() for path in entry.files}

    def get(self, key: str, kind: type[_Value]) -> _Value | None:
        entry = self._used.get(key)
        if entry is None:
            entry = self._entries.get(key)
            if entry is None or self._changes.touch(entry.files, entry.identifiers):
                return None
        try:
            value: _Value = codec(kind).decode(entry.value)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            return None
        self._used[key] = entry
        return value

    def put(self, key: str, value: object, files: Iterable[str], identifiers: Iterable[str] = ()) -> None:
        if self._cache:
            root = self._snapshot.tree.root
            absolute = {path if path.startswith("/") else str(root / path) for path in files}
            encoded = codec(type(value)).encode(value)  # type: ignore[arg-type]
            self._used[key] = _Entry(sorted(absolute), sorted(identifiers), encoded)
            self._added = True

    def save(self) -> None:
        # With nothing added, the old file is as good: it is compared with the tree that it was made from.
        if self._cache and self._added:
            stamps = self._snapshot.stamps | {path: self._snapshot.stamp(path) for path in sorted(self.files)}
            self._cache.save(self._name, self._key, [stamps, self._used])
