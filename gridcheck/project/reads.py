"""Records what a piece of work looks at, so that its result can be kept for as long as all of that looks the same.

Work learns about the project only by asking questions. The simplest are the disk's. A search of the whole tree is a
question too, and stands for the reads behind it, so an edit that leaves its answer alone costs nothing. Whatever keeps
a result in memory must tell its reads again each time that it is used: that is `memoized`, or `Reads.replay`.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, Token
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Query(NamedTuple):
    """A question by its qualified name. Its arguments are strings, None, or tuples of those."""

    question: str
    arguments: tuple[Any, ...] = ()


class Reads:
    """Gathers the reads made within `with`, which may be entered many times. All of them count for the outer work too.

    Reads that only serve `lowering` kernels can be left out, by work that compares the lowered code instead.
    """

    def __init__(self, *, lowering: bool = False) -> None:
        self._lowering = lowering
        self._own: set[Query] = set()
        self._inner: set[Reads] = set()
        self._failure: str | None = None
        self._entered: list[Token[Reads | None]] = []

    def __enter__(self) -> Reads:
        self.replay()
        self._entered.append(_recorder.set(self))
        return self

    def __exit__(self, *_: object) -> None:
        _recorder.reset(self._entered.pop())

    def replay(self) -> None:
        if outer := _recorder.get():
            outer._inner.add(self)

    def all(self, *, lowering: bool = True) -> set[Query]:
        return set().union(*(each._own for each in self._closure(lowering)))

    @property
    def failure(self) -> str | None:
        """Why this work, or some that it used, cannot be trusted."""
        return min((each._failure for each in self._closure(True) if each._failure), default=None)

    def _closure(self, lowering: bool) -> set[Reads]:
        reached, frontier = {self}, {self}
        while frontier := {new for old in frontier for new in old._inner - reached if lowering or not new._lowering}:
            reached |= frontier
        return reached


_recorder: ContextVar[Reads | None] = ContextVar("recorder", default=None)


def note(*reads: Query) -> None:
    if recorder := _recorder.get():
        recorder._own.update(reads)


def spoil(reason: str) -> None:
    """The machine failed, rather than the project. Work that goes on regardless is not believed, and never stored."""
    if recorder := _recorder.get():
        recorder._failure = reason


@contextmanager
def unrecorded() -> Iterator[None]:
    """For reads that a question stands for, or that can change only how long the work takes."""
    token = _recorder.set(None)
    try:
        yield
    finally:
        _recorder.reset(token)


class Oracle:
    """Has `question` and `memoized` methods, which take positional arguments only."""

    def __init__(self) -> None:
        self.answers: dict[Query, Any] = {}
        self.memory: dict[Hashable, tuple[Any, Reads]] = {}

    def __init_subclass__(cls) -> None:
        for member in vars(cls).values():
            if hasattr(ask := getattr(member, "fget", member), "asks"):
                QUESTIONS[ask.__qualname__] = cls, ask


QUESTIONS: dict[str, tuple[type[Oracle], Callable[..., Any]]] = {}


def question(method: _Method) -> _Method:
    """The method is cheap, answers in plain data, and depends on nothing but its arguments and the project's files.

    A later run asks it again, to see whether the work that asked it still stands.
    """
    name = method.__qualname__

    @wraps(method)
    def ask(oracle: Oracle, *arguments: Any) -> Any:
        read = Query(name, arguments)
        note(read)
        if read not in oracle.answers:
            with unrecorded():
                oracle.answers[read] = method(oracle, *arguments)
        return oracle.answers[read]

    vars(ask)["asks"] = True
    return cast(_Method, ask)


def memoized(method: _Method) -> _Method:
    """The method runs once for its arguments, and each caller depends on all that it read."""

    @wraps(method)
    def recall(oracle: Oracle, *arguments: Hashable) -> Any:
        key = (method, arguments)
        if key not in oracle.memory:
            with Reads() as reads:
                oracle.memory[key] = method(oracle, *arguments), reads
        answer, reads = oracle.memory[key]
        reads.replay()
        return answer

    return cast(_Method, recall)
