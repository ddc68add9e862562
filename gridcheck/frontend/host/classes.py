"""Reads from text alone which classes derive from which."""

import re
from collections.abc import Iterator
from functools import lru_cache

from gridcheck.project.search import HostText, Mention, closing

# Between `class` and its name there may be attributes and export macros, and after it a specialization's arguments.
_CXX_HEAD = re.compile(
    r"\b(?:class|struct)\s++(?:\[\[[^\]]*+\]\]\s*+|\w++\s*+\([^{};]*?\)\s++|\w++\s++(?!final\b|[:<]))*"
    r"(?:\w++::)*+(\w++)\s*+(?:<[^{};]*?>\s*+)?(?:final\s*+)?:(?!:)([^{};]*+)\{"
)
_OBJC_HEAD = re.compile(r"@interface\s++(\w++)\s*+(?:<[^<>]*+>\s*+)?:\s*+(\w++)")
_INNERMOST_ARGUMENTS = re.compile(r"<[^<>]*+>")
_LAST_WORD = re.compile(r"(\w++)\s*+(?:,|\Z)")
_MAY_DERIVE = r"(?:\bclass|\bstruct|@interface)\b[^{};]*(?<!:):(?!:)"
_ALIAS = re.compile(r"\b(?:using|define)\s++(\w++)|\btypedef\b(?=[^;]*?\b(\w++)\s*+;)")
_NESTING = {"(": 1, ")": -1}
_MOST_EXPANSIONS = 4_000


def class_heads(code: str) -> Iterator[tuple[str, list[str]]]:
    """Each class that has bases, with those. `code` has no comments or strings, and the names have no scope."""
    for name, bases in _CXX_HEAD.findall(code):
        removed = 1
        while removed:
            bases, removed = _INNERMOST_ARGUMENTS.subn("", bases)
        yield name, _LAST_WORD.findall(bases)
    for name, base in _OBJC_HEAD.findall(code):
        yield name, [base]


def heads_in_macros(text: HostText) -> Iterator[tuple[str, list[str]]]:
    """The same for the classes that uses of macros declare."""
    macros = text.macros_with(_MAY_DERIVE)[:]
    for name, parameters, body in macros:  # which grows by each macro that uses one of them
        for use in text.mentions(name):
            expanded = _expanded(use, parameters, body)
            if not use.macro:
                yield from class_heads(expanded)
            elif use.macro != name and len(macros) < _MOST_EXPANSIONS:
                outer = (each for each in text.macros_with(rf"\b{name}\b") if each[0] == use.macro)
                macros += [new for each in outer if (new := (*each[:2], expanded)) not in macros]


def _expanded(use: Mention, parameters: str, body: str) -> str:
    call = re.compile(r"[\s\\]*\(").match(use.code, use.end)
    listed = use.code[call.end() : closing(use.code, call.end()) - 1] if call else ""
    arguments, depth = [""], 0
    for letter in listed:
        depth += _NESTING.get(letter, 0)
        if letter == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += letter
    names = re.findall(r"\w+", parameters)
    given = dict(zip(names, arguments, strict=False)) | {"__VA_ARGS__": ",".join(arguments[len(names) :])}
    filled = re.sub(rf"\b(?:{'|'.join(given)})\b", lambda word: given[word[0]].strip(), body).replace("\\\n", " ")
    return filled if use.macro else "".join(piece.strip() for piece in filled.split("##"))


@lru_cache(maxsize=4096)
def aliases_in(code: str) -> frozenset[str]:
    """The names that `using`, `typedef` or a macro may make stand for a class."""
    return frozenset(first or second for first, second in _ALIAS.findall(code))
