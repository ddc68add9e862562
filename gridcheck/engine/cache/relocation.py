"""The source lines that a judgement names, as places or within its texts, and moving them."""

import dataclasses
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from gridcheck.proof.verdict.outcome import Judgement

Line = tuple[str, int]  # a relative path and a line in it

_LINE_NUMBER = re.compile(r":(\d+)")
_NO_LINES = ("kernels", "kernel_files", "files", "facts", "witness", "witnesses", "inputs", "coverage")


def lines_in(result: object, paths: Collection[str]) -> set[Line]:
    """`paths` are those that a text may name."""
    found: set[Line] = set()

    def note(line: Line) -> int:
        found.add(line)
        return line[1]

    _changed(result, paths, note)
    return found


def relocated(judgement: Judgement, moved: Mapping[Line, int]) -> Judgement:
    if all(line == number for (_, line), number in moved.items()):
        return judgement
    result: Judgement = _changed(judgement, {path for path, _ in moved}, lambda line: moved.get(line, line[1]))
    return result


def _changed(value: Any, paths: Collection[str], change: Callable[[Line], int]) -> Any:
    def in_text(match: re.Match[str]) -> str:
        path = max((path for path in paths if value.endswith(path, 0, match.start())), key=len, default=None)
        return match[0] if path is None else f":{change((path, int(match[1])))}"

    if isinstance(value, str):
        return _LINE_NUMBER.sub(in_text, value)
    if isinstance(value, list):
        return [_changed(item, paths, change) for item in value]
    if isinstance(value, dict):
        return {key: _changed(item, paths, change) for key, item in value.items()}
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return value
    names = (field.name for field in dataclasses.fields(value) if field.name not in _NO_LINES)
    parts = {name: _changed(getattr(value, name), paths, change) for name in names}
    if {"path", "line"} <= parts.keys():
        parts["line"] = change((parts["path"], parts["line"]))
    return dataclasses.replace(value, **parts)
