"""Reads the explicit instantiations in Metal source that a host puts together at run time."""

from __future__ import annotations

import re
from typing import NamedTuple

from gridcheck.frontend.metal_declaration import Declaration, parse_declaration, unquote
from gridcheck.link.spelling import UNKNOWN
from gridcheck.symbolic.text import Text, all_parts

_HOST_NAME = re.compile(
    r'\btemplate\s*+\[\[[^\];"]*?\bhost_name\s*+\(((?:\s*+"[^"\n]*+")++)\s*+\)[^\];]*+\]\]([^;{]*+);'
)
_DECORATION = re.compile(r"\[\[.*?\]\]|\bkernel\b", re.DOTALL)


class Source(NamedTuple):
    """`declarations` has the text that follows each name. `sealed` says that no other instantiation can be hidden.

    Unknown text before the first instantiation is taken for the headers that declare the templates.
    """

    declarations: dict[str, str]
    sealed: bool

    def declaration(self, name: str) -> Declaration | None:
        text = self.declarations[name]
        return None if UNKNOWN in text else parse_declaration(" ".join(_DECORATION.sub(" ", text).split()))


def instantiates(source: Text) -> bool:
    """Whether the host itself writes instantiations, rather than passing on text that the name table has read."""
    return source.literal is None and any(isinstance(part, str) and "host_name" in part for part in all_parts(source))


def read_source(text: str) -> Source:
    found = list(_HOST_NAME.finditer(text))
    sealed = bool(found) and UNKNOWN not in text[found[0].start() :] and text.count("host_name") == len(found)
    return Source({unquote(match[1]): match[2] for match in found}, sealed)
