"""Results of the last run, each kept with the evidence that it rests on."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import Cache
from gridcheck.engine.cache.snapshot import ReadSet, Snapshot, Witnessed
from gridcheck.project.reads import Query

_Value = TypeVar("_Value")


class StoredResult(NamedTuple):
    """`value` is JSON."""

    value: Any
    evidence: tuple[ReadSet, ...]


def pack(entries: Mapping[str, StoredResult]) -> Any:
    """As JSON. Entries share most of their reads, so those are listed once and then numbered."""
    numbers: dict[Query, int] = {}
    rows = {
        key: [value, [[[numbers.setdefault(read, len(numbers)) for read in reads], stamp] for reads, stamp in evidence]]
        for key, (value, evidence) in entries.items()
    }
    return [list(numbers), rows]


def unpack(data: Any) -> dict[str, StoredResult]:
    """Nothing, for data that `pack` did not make."""
    with suppress(TypeError, ValueError, LookupError, AttributeError):
        table, rows = data
        reads = [Query(*_frozen(row)) for row in table]
        return {
            key: StoredResult(value, tuple(ReadSet(tuple(map(reads.__getitem__, at)), stamp) for at, stamp in evidence))
            for key, (value, evidence) in rows.items()
        }
    return {}


def _frozen(data: Any) -> Any:
    return tuple(map(_frozen, data)) if isinstance(data, list) else data


def encoded(value: object, *evidence: ReadSet) -> StoredResult:
    return StoredResult(codec(type(value)).encode(value), evidence)  # type: ignore[arg-type]


def decoded(entry: StoredResult, kind: type[_Value]) -> _Value | None:
    try:
        value: _Value = codec(kind).decode(entry.value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    return value


class Store:
    """One cache file. Saving keeps only the results that this run used, so the file does not grow."""

    def __init__(self, cache: Cache | None, name: str, key: str, snapshot: Snapshot) -> None:
        self._cache = cache
        self._name, self._key = name, key
        self._snapshot = snapshot
        self._earlier = unpack(cache and cache.load(name, key))
        self._used: dict[str, StoredResult] = {}
        self._added = False

    def get(self, key: str, kind: type[_Value]) -> _Value | None:
        entry = self._used.get(key) or self._earlier.get(key)
        if entry is None or not all(map(self._snapshot.holds, entry.evidence)):
            return None
        self._used[key] = entry
        return decoded(entry, kind)

    def put(self, key: str, result: Witnessed[Any]) -> None:
        if self._cache:
            self._snapshot.accept(result)
            self._used[key] = encoded(result.value, result.evidence)
            self._added = True

    def save(self) -> None:
        if self._cache and self._added:
            self._cache.save(self._name, self._key, pack(self._used))


class MemoStore:
    """The cache file of memos. Each task's stay packed until a worker needs them, since few do in a usual run."""

    _NAME = "judgements"

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        loaded = cache.load(self._NAME, "")
        self._earlier: dict[str, Any] = loaded if isinstance(loaded, dict) else {}
        self._current: dict[str, Any] = {}
        self._added = False

    def earlier(self, slot: str) -> dict[str, StoredResult]:
        return unpack(self._earlier.get(slot))

    def keep(self, slot: str) -> None:
        """The memos of tasks that no longer exist are dropped, so the file does not grow."""
        if slot in self._earlier:
            self._current.setdefault(slot, self._earlier[slot])

    def put(self, slot: str, packed: Any) -> None:
        self._current[slot] = packed
        self._added = True

    def save(self) -> None:
        if self._added:
            self._cache.save(self._NAME, "", self._current)
