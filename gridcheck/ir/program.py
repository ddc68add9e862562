"""The questions that the analysis asks of host code, whatever its language. Each front end answers them in IR."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from gridcheck.ir.nodes import Function, Global, Location

_Answer = TypeVar("_Answer")


@dataclass(frozen=True)
class SourceProblem:
    """After a fatal problem the file's content cannot be trusted. Any other costs only the functions near it."""

    at: Location
    message: str
    fatal: bool


@dataclass
class Dependencies:
    """The files that an answer was read from, and those among them that were parsed by themselves."""

    files: set[str] = field(default_factory=set)
    parsed: set[str] = field(default_factory=set)


class Program(Protocol):
    """The host code of a tree. Paths are absolute, and lists are in source order."""

    @property
    def problems(self) -> list[SourceProblem]:
        """What is wrong with the files parsed so far, and with any that could not be searched."""

    def problems_of(self, paths: Iterable[str]) -> list[SourceProblem]:
        """What is wrong with those of `paths` that were parsed by themselves, and with what they include."""

    def recording(self) -> AbstractContextManager[Dependencies]:
        """Collects what the answers given inside it depend on, remembered answers included. It nests."""

    def remembered(self, question: Hashable, compute: Callable[[], list[_Answer]]) -> list[_Answer]:
        """The answer to a question, worked out once. What it depended on is recorded each time."""

    def mentions(self, identifier: str, path: str | None = None) -> list[Location]:
        """The lines that name `identifier`, or a macro that does. Evident declarations of a function are left out."""

    def files_naming(self, *words: str) -> list[str]:
        """The files whose code has all of the words."""

    def functions_calling(self, short_name: str, path: str | None = None) -> list[Function]:
        """The functions whose text names `short_name`. A template stands for the instantiations that are called."""

    def unread_uses(self, short_name: str, path: str | None = None) -> list[tuple[Location, str]]:
        """The uses that no function accounts for, each with the name of the template that it is in, if any.

        Such a template is never instantiated in view. Any other use is in code that did not compile.
        """

    def functions_naming(
        self, word: str, declared_in: Collection[str], outside: frozenset[str] = frozenset()
    ) -> list[Function]:
        """The functions whose text names `word`, among those that see one of the files that may declare it.

        The methods of the classes `outside` are left out.
        """

    def files_to_search(self, word: str, declared_in: Collection[str], outside: frozenset[str]) -> list[str]:
        """The files that `functions_naming` has to parse."""

    def function_at(self, location: Location) -> list[Function]:
        """The functions whose definitions hold this line. One in a header comes once for each way it is read."""

    def named(self, qualified_suffix: str) -> list[Function]:
        """The definitions whose qualified name ends with these whole components."""

    def methods(self, owner: str, short_name: str) -> list[Function]:
        """The definitions of this name in a class, which is named without scope or template arguments."""

    def definitions(self, function: Function) -> list[Function]:
        """`function` if it has a body, else each definition elsewhere. Alternative builds can give it several."""

    def global_definition(self, variable: Global) -> Global | None:
        """The one definition of `variable`. None if the tree has none, or several."""

    def callers(self, function: Function) -> list[Function]:
        """The functions that call, construct or take the address of `function`. A virtual call does not count."""

    def referring_globals(self, function: Function) -> list[Global]:
        """The globals whose initializers use `function`, as a table of handlers does. `callers` cannot show those."""

    def subclasses(self, name: str) -> list[str]:
        """The classes that derive directly from one. Names have neither scope nor template arguments."""
