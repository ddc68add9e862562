"""Finds a host's tile tables in its text: rows that give a piece of a kernel's name and numbers side by side."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from gridcheck.project.text import line_of, mask

_STRING = r'@?"\w*\d\w*"'
_PLAIN = rf"(?:{_STRING}|[\w:.]++)"
_ITEM = rf"\s*+(?:\.\w++\s*+=\s*+)?{_PLAIN}\s*+"
_LISTED = re.compile(rf"(?P<callee>\b\w++\s*+\(|\{{)(?P<items>{_ITEM}(?:,{_ITEM})++),?\s*+[)}}]")
_ASSIGNED = re.compile(rf"(?:(?:[\w.]|->)++\s*+=\s*+{_PLAIN}\s*+[;,]\s*+){{2,}}")
_ENTRY = re.compile(rf"(?:(\w++)\s*+=\s*+)?({_PLAIN})\s*+(?:[;,]|\Z)")
_INTEGER = re.compile(r"(\d+)[uUlL]*")
_STRUCT = re.compile(r"\bstruct\b\s*+(?P<tag>\w*+)\s*+\{(?P<body>[^{}()]*+)\}\s*+(?P<alias>\w*+)")
_MOST_COLUMNS = 16
_LINE_REACH = 600


class Row(NamedTuple):
    """`numbers` are by column. `labels` names the columns where the row itself does."""

    line: int
    text: str
    text_column: int
    numbers: dict[int, int]
    labels: tuple[str, ...]


@lru_cache(maxsize=256)
def tables_in(source: str) -> list[list[Row]]:
    """The rows, grouped by their form and by the top-level declaration that holds them."""
    if not re.search(_STRING, source):
        return []
    code = mask(source, strings=False)
    tables: dict[object, list[Row]] = defaultdict(list)
    seen = set()
    for string in re.finditer(_STRING, code):
        start, end = max(0, string.start() - _LINE_REACH), string.end() + _LINE_REACH
        if not (
            code[start : string.start()].rstrip().endswith((",", "{", "(", "=")) and code[string.end() : end].strip()
        ):
            continue
        for pattern in (_LISTED, _ASSIGNED):
            match = next((m for m in pattern.finditer(code, start, end) if m.start() <= string.start() < m.end()), None)
            if match is None or match.end() in seen:
                continue
            seen.add(match.end())
            parts = match.groupdict()
            if row := _row(parts.get("items") or match[0], line_of(code, string.start())):
                form = (row.text_column, *row.numbers, row.labels, "".join(parts.get("callee", "").split()))
                tables[code.rfind("\n}", 0, string.start()), form].append(row)
    return list(tables.values())


def _row(text: str, line: int) -> Row | None:
    entries = _ENTRY.findall(text.strip())
    strings = [index for index, (_, value) in enumerate(entries) if value.endswith('"')]
    numbers = {i: int(number[1]) for i, (_, value) in enumerate(entries) if (number := _INTEGER.fullmatch(value))}
    if len(strings) != 1 or not numbers or len(entries) > _MOST_COLUMNS:
        return None
    return Row(line, entries[strings[0]][1].strip('@"'), strings[0], numbers, tuple(label for label, _ in entries))


def column_names(row: Row, home: str, sources: list[str]) -> tuple[str, ...]:
    """The row's own labels, or else the fields of a struct of its form: the one that `home` names last before it."""
    if any(row.labels):
        return row.labels
    before = "\n".join(mask(home).split("\n")[: row.line])
    fitting = []
    for match in (match for source in sources if "struct" in source for match in _STRUCT.finditer(mask(source))):
        fields = [
            (name, bool(re.search(r"char|[sS]tring", declaration)))
            for declaration in match["body"].split(";")
            for name in re.findall(r"(\w+)\s*(?:=[^,]*)?(?:,|\Z)", declaration.strip())
        ]
        if len(fields) == len(row.labels) and [i for i, (_, text) in enumerate(fields) if text] == [row.text_column]:
            mentions = (use.start() for use in re.finditer(rf"\b{match['alias'] or match['tag']}\b", before))
            fitting.append((max(mentions, default=-1), tuple(name for name, _ in fields)))
    return max(fitting)[1] if len(fitting) == 1 or (fitting and max(fitting)[0] >= 0) else row.labels
