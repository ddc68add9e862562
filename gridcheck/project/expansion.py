"""Refuses macros that multiply each other, before clang spends minutes on them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from gridcheck.errors import GridcheckError
from gridcheck.project.text import mask

MAX_EXPANSION = 50_000_000

_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^)]*\))?((?:[^\n\\]+|\\\n?)*+)", re.MULTILINE)
_WORD = re.compile(r"\w+")


@lru_cache(maxsize=512)
def _macros(text: str) -> dict[str, list[str]]:
    return {name: _WORD.findall(body) for name, body in _DEFINITION.findall(mask(text))} if "define" in text else {}


def require_modest_macros(texts: Iterable[str]) -> None:
    """`texts` are a file and what it includes. Growth through a macro's arguments is left to the time limit."""
    sources = list(texts)
    bodies = {name: words for text in sources for name, words in _macros(text).items()}
    sizes: dict[str, int] = {}

    def size(word: str) -> int:
        if word in bodies and word not in sizes:
            sizes[word] = 1  # A macro is not expanded inside itself.
            sizes[word] = min(sum(map(size, bodies[word])), MAX_EXPANSION + 1)
        return sizes.get(word, 1)

    huge = {name for name in bodies if size(name) > MAX_EXPANSION}
    for text in sources if huge else ():
        if used := huge.intersection(_WORD.findall(_DEFINITION.sub("", mask(text)))):
            raise GridcheckError(f"`{min(used)}` passes the macro expansion limit of {MAX_EXPANSION:,} words")
