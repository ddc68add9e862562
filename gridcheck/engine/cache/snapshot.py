"""The project as one run sees it, and whether what an earlier run saw still looks the same."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar

from gridcheck.engine.cache.folder import digest, digest_bytes, rooted_at
from gridcheck.errors import GridcheckError
from gridcheck.project.disk import Disk
from gridcheck.project.parsing import IncludeSearch, include_search
from gridcheck.project.reads import QUESTIONS, Query, Reads, unrecorded
from gridcheck.project.text import decode
from gridcheck.project.tree import LISTS, SourceTree, TreeView, listing

_Value = TypeVar("_Value")


class ReadSet(NamedTuple):
    """What some work read, and one digest of all the answers."""

    reads: tuple[Query, ...]
    stamp: str


@dataclass(frozen=True)
class Witnessed(Generic[_Value]):
    """A worker's result. `seen` has what the disk told that worker, and had not yet told its parent."""

    value: _Value
    evidence: ReadSet
    seen: list[tuple[Query, str]]


class Snapshot:
    """Use it within `in_use`."""

    def __init__(self, tree: SourceTree) -> None:
        self.tree = replace(tree)  # without the views, whose answers came from another time
        self.disk = Disk(tree.overlay)
        self._started = time.time_ns()
        self._digests: dict[Query, str] = {}
        self._seen: set[tuple[Query, str]] = set()
        for path in (*tree.listed, *tree.python_files):
            self.disk.content(path)
        self._read_first = dict(self.disk.changed_at)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.disk.in_use(), rooted_at(self.tree.root):
            yield

    def texts_naming_us(self) -> dict[str, str]:
        """The text of each checked file that may hold a suppression."""
        contents = ((path, self.disk.content(path)) for path in (*self.tree.listed, *self.tree.python_files))
        readable = ((path, data) for path, data in contents if isinstance(data, bytes))
        # UTF-16 has a zero byte beside each ASCII letter.
        found = ((path, data) for path, data in readable if b"gridcheck" in data.replace(b"\0", b"").lower())
        return {self.tree.relative(path): decode(data) for path, data in found}

    @property
    def files(self) -> list[str]:
        """Those that this process has read."""
        return [*self.disk.changed_at, *self.disk.overlay]

    def evidence(self, reads: Iterable[Query]) -> ReadSet:
        ordered = tuple(reads)
        return ReadSet(ordered, digest_bytes("".join(map(self._digest, ordered)).encode()))

    def holds(self, evidence: ReadSet) -> bool:
        return all(read.question in QUESTIONS for read in evidence.reads) and self.evidence(evidence.reads) == evidence

    def witness(self, work: Callable[[], _Value]) -> Witnessed[_Value]:
        """Does `work` in a worker. The parent must `accept` the result."""
        known = len(self.disk.answers)
        with Reads() as reads:
            value = work()
        if reads.failure:
            raise GridcheckError(reads.failure)
        evidence = self.evidence(reads.all())
        seen = [(read, self._digest(read)) for read in list(islice(self.disk.answers, known, None))]
        return Witnessed(value, evidence, seen)

    def accept(self, result: Witnessed[Any]) -> None:
        self._seen.update(result.seen)

    def whole(self) -> ReadSet:
        """All that the run took from the disk. Checking it needs no search, and so nothing heavy."""
        return self.evidence({*map(listing, LISTS), *self.disk.answers, *(read for read, _ in self._seen)})

    def is_steady(self) -> bool:
        """False if a file was saved during the run, even if it was then restored: clang may have read either text."""
        now = Disk(self.disk.overlay)
        seen = self._seen.union((read, self._digest(read)) for read in list(self.disk.answers))
        if any(_digest_of(QUESTIONS[read.question][1](now, *read.arguments)) != before for read, before in seen):
            return False
        first = self._read_first
        return all(at == first[path] if path in first else at < self._started for path, at in now.changed_at.items())

    def _digest(self, read: Query) -> str:
        if read not in self._digests:
            kind, ask = QUESTIONS[read.question]
            others = {Disk: self.disk, IncludeSearch: include_search(self.disk)}
            with unrecorded():
                oracle = kind.of(self.tree) if issubclass(kind, TreeView) else others[kind]
                self._digests[read] = _digest_of(ask(oracle, *read.arguments))
        return self._digests[read]


def _digest_of(answer: object) -> str:
    if answer is None:  # as for most of the places where a header is looked for
        return "-"
    return digest_bytes(answer) if isinstance(answer, bytes) else digest(answer)
