"""Source files as text: decoding, masking of comments and literals, and signs that a file is not source at all."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import webencodings

from gridcheck.errors import GridcheckError
from gridcheck.project.disk import disk

_COUNTED_UP_TO = 20_000

# Every branch starts with a literal character, which lets `re` skip quickly over plain code.
_COMMENT_OR_LITERAL = re.compile(
    r"""
      //(?:[^\n\\]+|\\\n?)*+
    | /\*.*?(?:\*/|\Z)
    | "(?:(?<=\WR")|(?<=^R")|(?<=\W[LuU]R")|(?<=\Wu8R"))(?P<tag>[^\s()\\]{0,16})\(.*?\)(?P=tag)"
    | "(?:[^"\\\n]+|\\.)*+"
    | '(?:(?<![0-9A-Fa-f]')|(?<=u8')|(?<=\Wcase'))(?:[^'\\\n]+|\\.)++'
    """,
    re.DOTALL | re.VERBOSE,
)
_MERGE_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |$)", re.MULTILINE)


class TextDefect(NamedTuple):
    """Why a file cannot be read as source, and where."""

    line: int
    message: str


def read_bytes(path: str | Path) -> bytes:
    data = disk().content(os.fspath(path))
    if isinstance(data, str):
        raise GridcheckError(f"cannot read {path}: {data}")
    return data


@lru_cache(maxsize=2048)
def decode(data: bytes) -> str:
    """UTF-8, or what a byte-order mark names, with the lines that clang counts, each ended by a line feed."""
    text: str = webencodings.decode(data, "utf-8")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_source(path: str | Path) -> str:
    """The file's text. Split it on line feeds: `splitlines` also breaks at characters that clang does not."""
    return decode(read_bytes(path))


def text_or_nothing(path: str | Path) -> str:
    """For searches, which go on without an unreadable file. Whoever needs its content reports it."""
    data = disk().content(os.fspath(path))
    return decode(data) if isinstance(data, bytes) else ""


def _blank(text: str) -> str:
    if "\n" not in text:
        return " " * len(text)
    return "\n".join(" " * len(line) for line in text.split("\n"))


def mask(text: str, *, strings: bool = True) -> str:
    """Blanks comments and, with `strings`, what is between a literal's quotes. Offsets and lines do not move."""

    def replace(match: re.Match[str]) -> str:
        found = match[0]
        if found[0] == "/":
            return _blank(found)
        return found[0] + _blank(found[1:-1]) + found[-1] if strings else found

    return _COMMENT_OR_LITERAL.sub(replace, text)


def comments(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """The span of each comment. A raw string of several lines may be a kernel's source, so its comments count."""
    for match in _COMMENT_OR_LITERAL.finditer(text, start, len(text) if end is None else end):
        if match[0][0] == "/":
            yield match.span()
        elif match["tag"] is not None and "\n" in match[0] and end is None:
            yield from comments(text, match.end("tag") + 1, match.end() - len(match["tag"]) - 2)


def line_of(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1 if offset < _COUNTED_UP_TO else bisect_left(_line_ends(text), offset) + 1


@lru_cache(maxsize=16)
def _line_ends(text: str) -> list[int]:
    return [match.start() for match in re.finditer("\n", text)]


def find_defect(text: str) -> TextDefect | None:
    """Binary content, or a merge marker. A marker counts inside a literal too, where a kernel's source may be."""
    if (offset := text.find("\0")) >= 0:
        return TextDefect(line_of(text, offset), "binary content in a source file")
    if ("<<<<<<<" in text or ">>>>>>>" in text) and (marker := _MERGE_MARKER.search(mask(text, strings=False))):
        return TextDefect(line_of(text, marker.start()), "unresolved merge conflict")
    return None
