"""Python's strings, and the files of Metal source that it reads."""

from __future__ import annotations

import inspect
import os
import re
import string
import textwrap
from collections.abc import Callable
from pathlib import PurePath

from gridcheck.host.frameworks.dtypes import DTYPES
from gridcheck.host.frameworks.reading import (
    MOST_ITEMS,
    Builtin,
    Python,
    Raised,
    Unfollowed,
    constant,
    contents,
    decided,
    each_of,
    function,
    integer,
    known,
    literal,
    method,
    new_list,
    one,
    outside,
    plain,
    remembered,
)
from gridcheck.host.frameworks.values import NONE, REAL, Boolean, CallArguments, ElementType, Entries, FilePath, Items
from gridcheck.project.disk import disk
from gridcheck.project.text import read_source
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Decimal, Part, Text, Wildcard, either_text, literal_text, text_of, unknown_text
from gridcheck.symbolic.values import Choice, Ratio, Value, handle

SOME_FLOAT = Wildcard(handle("a float#", t.INPUT))
_SOURCE_SUFFIXES = (".metal", ".msl", ".h", ".hpp", ".inc", ".metalh")
_FIRST_MARK = 0xF0000  # of Unicode's private planes
_MARK = re.compile("([\U000f0000-\U000ffffd])")
_PERCENT = re.compile(r"%(?:\((\w+)\))?([-+0-9.]*[a-z%])")
_LONGEST = 1 << 22


def text_from(host: Python, value: Value, specification: str = "") -> Text:
    """As `format` gives it."""
    match value := host.narrowed(value):
        case Choice(condition, then, otherwise):
            return either_text(condition, *(text_from(host, each, specification) for each in (then, otherwise)))
        case Text() if specification in ("", "s"):
            return value
        case Boolean(held) if not specification:
            return either_text(held, literal_text("True"), literal_text("False"))
        case FilePath(path):
            return literal_text(path)
        case ElementType(code) if (found := constant(host, code)) is not None:
            return literal_text(f"{_framework(host)}.{DTYPES[found].name}")
        case Ratio(top, bottom) if top.value is not None and bottom.value:
            return _formatted(top.lo / bottom.lo, specification)
        case Term() if value.value is not None:
            return _formatted(value.lo, specification)
        case Term() if specification in ("", "d", "s"):
            unknown = outside(value := one(host, value))
            return (
                unknown_text(unknown) if unknown and specification != "d" else text_of([Decimal(integer(host, value))])
            )
    if value is REAL or isinstance(value, Ratio) or specification[-1:] in ("e", "f", "g"):
        return Text((SOME_FLOAT,))
    return literal_text("None") if value is NONE else unknown_text(host.lost_handle("the text of an object"))


def _framework(host: Python) -> str:
    return "mlx.core" if "mlx" in read_source(host.at.path) else "torch"


def _formatted(number: float, specification: str) -> Text:
    try:
        return literal_text(format(number, specification if len(specification) < 8 else "?"))
    except ValueError:
        raise Raised from None


class _Marks:
    """Lets Python's own methods work on a text, with one private character for each part that is not known."""

    def __init__(self, host: Python) -> None:
        self._host = host
        self._parts: list[Part] = []

    def encode(self, value: Value) -> str:
        pieces = plain(self._host, text_from(self._host, one(self._host, value))).parts
        self._parts += [part for part in pieces if not isinstance(part, str) and part not in self._parts]
        return "".join(p if isinstance(p, str) else chr(_FIRST_MARK + self._parts.index(p)) for p in pieces)

    def decode(self, characters: str) -> Text:
        if len(characters) > _LONGEST:
            raise Unfollowed("a very long string")
        marks = {chr(_FIRST_MARK + index): part for index, part in enumerate(self._parts)}
        return text_of(marks.get(piece, piece) for piece in _MARK.split(characters))


def _through(change: Callable[..., object]) -> Builtin:
    def model(host: Python, given: CallArguments) -> Value:
        marks = _Marks(host)

        def native(value: Value) -> object:
            found = contents(host, value)
            if isinstance(found, Items):
                return tuple(map(native, found.items))
            return (
                known(host, found, "a count")
                if isinstance(found, Term | Boolean) and not outside(found)
                else marks.encode(found)
            )

        arguments = list(map(native, given.positional))
        keywords = {name: native(value) for name, value in given.keywords.items()}
        try:
            result = change(*arguments, **keywords)
        except (TypeError, ValueError, AttributeError):
            raise Unfollowed("a string's method with these arguments") from None
        if isinstance(result, list | tuple):
            return new_list(host, map(marks.decode, result))
        if isinstance(result, str):
            return marks.decode(result)
        if _MARK.search(str(arguments[0])) or not isinstance(result, int):
            raise Unfollowed("a test of a string that is not known")
        return Boolean(t.const(result)) if isinstance(result, bool) else t.const(result)

    return model


for _name in (
    *("replace", "strip", "lstrip", "rstrip", "lower", "upper", "removeprefix", "removesuffix", "split", "rsplit"),
    *("splitlines", "partition", "rpartition", "startswith", "endswith", "find", "count", "capitalize"),
):
    method(Text, _name)(_through(getattr(str, _name)))
function("textwrap.dedent")(_through(textwrap.dedent))
function("textwrap.indent")(_through(textwrap.indent))
function("inspect.cleandoc")(_through(inspect.cleandoc))


@method(Text, "join")
def _join(host: Python, given: CallArguments) -> Value:
    glue, pieces = text_from(host, given.get(0)), [text_from(host, each) for each in each_of(host, given.get(1))]
    return text_of(part for index, piece in enumerate(pieces) for part in (*glue.parts * bool(index), *piece.parts))


@method(Text, "format")
def _format(host: Python, given: CallArguments) -> Value:
    marks, following = _Marks(host), iter(range(len(given.positional)))
    pieces = []
    try:
        for before, name, specification, _ in string.Formatter().parse(marks.encode(given.get(0))):
            pieces.append(before)
            if name is not None:
                position = int(name) if name.isdecimal() else None if name else next(following, MOST_ITEMS)
                if (value := given.get(None if position is None else position + 1, name, None)) is None:
                    raise Unfollowed("a field of a format")
                pieces.append(marks.encode(text_from(host, value, specification or "")))
    except ValueError:
        raise Raised from None
    return marks.decode("".join(pieces))


@function("string.Template")
def _template(host: Python, given: CallArguments) -> Value:
    return given.get(0)


@method(Text, "substitute", "safe_substitute")
def _substitute(host: Python, given: CallArguments) -> Value:
    marks = _Marks(host)
    values = {name: marks.encode(value) for name, value in (_by_name(host, given.get(1)) | given.keywords).items()}
    return marks.decode(string.Template(marks.encode(given.get(0))).safe_substitute(values))


def _by_name(host: Python, value: Value) -> dict[str, Value]:
    found = contents(host, value)
    return {literal(host, key): each for key, each in found.pairs} if isinstance(found, Entries) else {}


def combined(host: Python, op: str, left: Value, right: Value) -> Value:
    if op == "+":
        return text_from(host, left) + text_from(host, right)
    marks = _Marks(host)
    if op == "*":
        text, times = (left, right) if isinstance(left, Text) else (right, left)
        return marks.decode(marks.encode(text) * min(known(host, times, "a count"), MOST_ITEMS))
    if op == "/":
        return inside(FilePath(literal(host, left)), literal(host, right))
    named, values = _by_name(host, right), iter(right.items if isinstance(right, Items) else [right])

    def filled(match: re.Match[str]) -> str:
        if match[2] == "%":
            return "%"
        if (value := named.get(match[1]) if match[1] else next(values, None)) is None:
            raise Unfollowed("a field of a format")
        return marks.encode(text_from(host, value, "" if match[2] in "sr" else re.sub("[iu]$", "d", match[2])))

    return marks.decode(_PERCENT.sub(filled, marks.encode(left)))


@function("str", "repr", "os.fspath")
def _str(host: Python, given: CallArguments) -> Value:
    value = one(host, given.get(0, default=Text()))
    if isinstance(value, Boolean):
        return literal_text(str(decided(host, value.held)))
    return text_from(host, value)


def inside(folder: FilePath, name: str) -> FilePath:
    return FilePath(os.path.normpath(os.path.join(folder.path, name)))


def _path(host: Python, values: list[Value]) -> str:
    return os.path.normpath(os.path.join("", *(literal(host, text_from(host, v), "a file's name") for v in values)))


@function("pathlib.Path", "open", "io.open")
@method(FilePath, "resolve", "absolute", "open", "expanduser")
def _file(host: Python, given: CallArguments) -> Value:
    is_mode = len(given.positional) > 1 and literal(host, given.get(1)) in ("r", "rt", "rb")
    return FilePath(_path(host, given.positional[: 1 if is_mode else None]))


@method(FilePath, "joinpath")
def _join_path(host: Python, given: CallArguments) -> Value:
    return FilePath(_path(host, given.positional))


@method(FilePath, "with_name")
def _with_name(host: Python, given: CallArguments) -> Value:
    return FilePath(_path(host, [given.get(0), literal_text(".."), given.get(1)]))


@method(FilePath, "with_suffix")
def _with_suffix(host: Python, given: CallArguments) -> Value:
    return FilePath(os.path.splitext(_path(host, [given.get(0)]))[0] + literal(host, given.get(1)))


@function("os.path.join", "os.path.abspath", "os.path.realpath", "os.path.normpath")
def _path_text(host: Python, given: CallArguments) -> Value:
    return literal_text(_path(host, given.positional))


@function("os.path.dirname")
def _folder(host: Python, given: CallArguments) -> Value:
    return literal_text(os.path.dirname(_path(host, given.positional)))


@method(FilePath, "read_text", "read")
def _read(host: Python, given: CallArguments) -> Value:
    """Only Metal source is read. A relative path may start from any folder above the code."""
    path = _path(host, [given.get(0)])
    places = (os.path.join(folder, path) for folder in PurePath(host.at.path).parents)
    found = next(filter(None, map(disk().find, places)), None) if path.lower().endswith(_SOURCE_SUFFIXES) else None
    if found is None or isinstance(disk().content(found), str):
        raise Unfollowed(f"the content of {os.path.basename(path)}")
    remembered(host).files[found] = None
    return literal_text(read_source(found))


def path_attribute(file: FilePath, name: str) -> Value:
    path = PurePath(file.path)
    if name == "parents":
        return Items(tuple(FilePath(str(each)) for each in path.parents))
    return (
        FilePath(str(path.parent))
        if name == "parent"
        else literal_text(getattr(path, name))
        if name in ("name", "stem")
        else None
    )
