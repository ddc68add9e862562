"""Stretches of source text, and just enough reading of them to place an edit."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gridcheck.project.text import mask

NAME = re.compile(r"\b[A-Za-z_]\w*")
_DEFINITION = re.compile(r"#[ \t]*define[ \t]+(\w+)[ \t]+|\b(\w+)(?:\[\w*\])?\s*(?:=(?!=)\s*|(?<=\w)(?=\{))")


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Stretch:
    """The lines `first` to `last` of a file whose whole content is `text`. `launches` are the lines that they serve."""

    path: str
    text: str
    first: int
    last: int
    launches: tuple[int, ...] = ()

    @cached_property
    def code(self) -> str:
        """The text up to the last line, with earlier lines, comments and the insides of strings blanked."""
        lines = mask(self.text).split("\n")
        return "\n".join([*(" " * len(line) for line in lines[: self.first - 1]), *lines[self.first - 1 : self.last]])

    @cached_property
    def start(self) -> int:
        return len(self.code) - len(self.code.lstrip())

    def find(self, pattern: str | re.Pattern[str], within: Span | None = None) -> Iterator[re.Match[str]]:
        return re.compile(pattern).finditer(self.code, *(within or (self.start, len(self.code))))

    def spelled(self, span: tuple[int, int]) -> str:
        return self.text[span[0] : span[1]]

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def until(self, start: int, stops: str) -> Span:
        """From `start` to the first of `stops` outside brackets, or to the bracket that closes around it."""
        depth, end = 0, start
        while end < len(self.code):
            depth += (self.code[end] in "([{") - (self.code[end] in ")]}")
            if depth < 0 or (depth == 0 and self.code[end] in stops):
                break
            end += 1
        return Span(start, end)

    def trimmed(self, span: Span) -> Span:
        inner = self.code[span.start : span.end]
        return Span(span.end - len(inner.lstrip()), span.start + len(inner.rstrip()))

    def arguments(self, opening: int) -> list[Span]:
        """What stands between the commas of the bracket at `opening`."""
        spans = [self.until(opening + 1, ",")]
        while self.code[spans[-1].end : spans[-1].end + 1] == ",":
            spans.append(self.until(spans[-1].end + 1, ","))
        return [self.trimmed(span) for span in spans]

    def names(self, span: Span) -> set[str]:
        return {match[0] for match in self.find(NAME, span)}

    @cached_property
    def definitions(self) -> list[tuple[str, Span]]:
        """Each name that is given a value, with that value."""
        return [
            (match[1] or match[2], self.trimmed(self.until(match.end(), "\n" if match[1] else ",;>")))
            if match[1] or self._in_template_head(match.start())
            else (match[2], self.trimmed(self.until(match.end(), ",;")))
            for match in self.find(_DEFINITION)
        ]

    def _in_template_head(self, offset: int) -> bool:
        head = self.code.rfind("template", self.start, offset)
        return head >= 0 and not re.search(r"[;{(>]", self.code[head:offset])


def feeding(stretches: Iterable[Stretch], names: set[str]) -> list[tuple[Stretch, Span]]:
    """The values from which any of `names` is computed, going by spelling alone."""
    definitions = [(name, stretch, span) for stretch in stretches for name, span in stretch.definitions]
    while True:
        found = [(stretch, span) for name, stretch, span in definitions if name in names]
        more = names.union(*(stretch.names(span) for stretch, span in found))
        if more == names:
            return found
        names = more
