"""A header means one thing for each way in which its includers set the macros and constants that it uses."""

from __future__ import annotations

import re

from gridcheck.project.includes import include_graph
from gridcheck.project.reads import memoized, question
from gridcheck.project.text import mask, text_or_nothing
from gridcheck.project.tree import TreeView

_MACRO = re.compile(r"^[ \t]*+#[ \t]*+define[ \t]++(\w++)((?:[^\n\\]++|\\\n?)*+)", re.MULTILINE)
_CONSTANT = re.compile(
    r"^(?:static |inline )*+(?:const|constexpr|using|enum)\b[^=;(\n]*?(\w++)\s*+=([^;]*+);", re.MULTILINE
)
_CONDITION = re.compile(r"^[ \t]*+#[ \t]*+(?:el)?if.*", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w*+")


class HeaderReadings(TreeView):
    @question
    def groups(self, header: str, sources: tuple[str, ...]) -> list[list[str]]:
        """The sources, in order, put together where they read the header alike."""
        graph = include_graph(self.tree)
        own = {header, *graph.transitive(header)}
        tested = " ".join(line for path in own for line in _CONDITION.findall(self._code(path)))
        used = set(_WORD.findall(f"{self._code(header)} {tested}"))
        groups: dict[frozenset[tuple[str, str]], list[str]] = {}
        for source in sources:
            outside = {source, *graph.transitive(source)} - own
            given = [each for path in outside for each in self._definitions(path)]
            flags = (flag[2:].partition("=") for flag in self.tree.file_flags.get(source, ()) if flag.startswith("-D"))
            given += ((name, value) for name, _, value in flags)
            groups.setdefault(frozenset(each for each in given if each[0] in used), []).append(source)
        return list(groups.values())

    @memoized
    def _code(self, path: str) -> str:
        return mask(text_or_nothing(path), strings=False)

    @memoized
    def _definitions(self, path: str) -> list[tuple[str, str]]:
        found = (*_MACRO.findall(self._code(path)), *_CONSTANT.findall(self._code(path)))
        return [(name, "".join(value.split())) for name, value in found]
