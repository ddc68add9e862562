"""The cache file of memos. Each task's stay JSON text until a worker needs them, since few do in a usual run."""

import json
from collections.abc import Iterable

from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import Cache, digest
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.tasks import Memo, Task

_NAME = "judgements"


class MemoStore:
    def __init__(self, cache: Cache, shape: str, snapshot: Snapshot) -> None:
        self.snapshot, self.shape = snapshot, shape
        self._cache = cache
        loaded = cache.load(_NAME, "")
        self._earlier: dict[str, str] = loaded if isinstance(loaded, dict) else {}
        self._current: dict[str, str] = {}

    def earlier(self, task: Task) -> list[Memo]:
        try:
            memos: list[Memo] = codec(list[Memo]).decode(json.loads(self._earlier.get(_slot(task), "[]")))
        except (TypeError, ValueError, RecursionError):
            return []
        return memos

    @staticmethod
    def encoded(memos: Iterable[Memo]) -> str:
        return json.dumps(codec(list[Memo]).encode(memos), separators=(",", ":"))

    def keep(self, tasks: Iterable[Task]) -> None:
        """The memos of tasks that no longer exist are dropped, so the file does not grow."""
        self._current |= {slot: self._earlier[slot] for slot in map(_slot, tasks) if slot in self._earlier}

    def put(self, task: Task, encoded: str) -> None:
        self._current[_slot(task)] = encoded

    def save(self) -> None:
        if self._current != self._earlier:
            self._cache.save(_NAME, "", self._current)


def _slot(task: Task) -> str:
    return digest(task.path, task.key, len(task.wrappers))
