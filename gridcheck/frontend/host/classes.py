"""Reads from text alone which classes derive from which."""

import re
from collections.abc import Iterator

# Between `class` and its name there may be attributes and export macros, and after it a specialization's arguments.
_CXX_HEAD = re.compile(
    r"\b(?:class|struct)\s++(?:\[\[[^\]]*+\]\]\s*+|\w++\s*+\([^{};]*?\)\s++|\w++\s++(?!final\b|[:<]))*"
    r"(?:\w++::)*+(\w++)\s*+(?:<[^{};]*?>\s*+)?(?:final\s*+)?:(?!:)([^{};]*+)\{"
)
_OBJC_HEAD = re.compile(r"@interface\s++(\w++)\s*+(?:<[^<>]*+>\s*+)?:\s*+(\w++)")
_INNERMOST_ARGUMENTS = re.compile(r"<[^<>]*+>")
_LAST_WORD = re.compile(r"(\w++)\s*+(?:,|\Z)")


def class_heads(code: str) -> Iterator[tuple[str, list[str]]]:
    """Each class that has bases, with those. `code` has no comments or strings, and the names have no scope."""
    for name, bases in _CXX_HEAD.findall(code):
        removed = 1
        while removed:
            bases, removed = _INNERMOST_ARGUMENTS.subn("", bases)
        yield name, _LAST_WORD.findall(bases)
    for name, base in _OBJC_HEAD.findall(code):
        yield name, [base]
