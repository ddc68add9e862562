"""Precompiles the starts that Metal sources have in common: the prelude, and then the header that comes first.

A unit reads the same with or without them, so it does not matter which sources came before.
"""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from gridcheck.frontend.clang.precompiled import Precompiled, precompile
from gridcheck.project.text import mask

_WORTH_SAVING_AT = 3  # uses; saving takes as long as parsing
_MOST_KEPT = 32
_OPENING_INCLUDE = re.compile(r'\s*+(?:#[ \t]*+pragma[ \t]++once\s++)?#[ \t]*+include[ \t]*+"([^"\n]++)"')
_ONCE = re.compile(r"\s*+#[ \t]*+pragma[ \t]++once\b")


class SharedStart(NamedTuple):
    """`text` is parsed as the file `path`, and `texts` are the files that it includes."""

    path: str
    text: str
    flags: tuple[str, ...]
    texts: tuple[tuple[str, str], ...] = ()


_uses: Counter[int] = Counter()
_saved: dict[Hashable, Precompiled | None] = {}


def precompiled_start(layers: Sequence[SharedStart]) -> tuple[Precompiled | None, int]:
    """As many of the first layers as have been asked for often enough, and how many that is."""
    keys = [tuple(layers[: index + 1]) for index in range(len(layers))]
    _uses.update(map(hash, keys))
    beneath = None
    for count, (key, layer) in enumerate(zip(keys, layers, strict=True)):
        if key not in _saved and _uses[hash(key)] >= _WORTH_SAVING_AT:
            if len(_saved) >= _MOST_KEPT:
                _saved.clear()
                return precompiled_start(layers)
            _saved[key] = precompile(layer.path, layer.flags, {**dict(layer.texts), layer.path: layer.text}, beneath)
        if _saved.get(key) is None:
            return beneath, count
        beneath = _saved[key]
    return beneath, len(layers)


def opening_include(text: str) -> str | None:
    """The name of the header that `text` includes before it does anything else."""
    found = _OPENING_INCLUDE.match(mask(text[:4096], strings=False))
    return found[1] if found else None


def is_read_once(header: str) -> bool:
    return _ONCE.match(mask(header[:4096])) is not None
