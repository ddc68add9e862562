"""The lines of the checked project that a report quotes."""

import os
import re
from pathlib import Path

from gridcheck.project.discovery import HOST_SUFFIXES
from gridcheck.project.disk import Disk
from gridcheck.project.text import text_or_nothing

_WIDEST = 160
_METAL = re.compile(r"<metal_\w+>|\[\[kernel\]\]|\bkernel void\b|\b(?:device|threadgroup) \w+ ?\*|\bnamespace metal;")


class Sources:
    def __init__(self, root: Path, disk: Disk | None = None) -> None:
        self.root = root
        self._disk = disk or Disk()
        self._lines: dict[str, list[str]] = {}

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            with self._disk.in_use():
                whole = os.path.normpath(self.root / path)
                text = text_or_nothing(whole) if self._disk.find(whole) else ""
            self._lines[path] = text.removesuffix("\n").split("\n") if text else []
        return self._lines[path]

    def line(self, path: str, number: int) -> str | None:
        """None if there is no such line."""
        return self.lines(path)[number - 1] if 0 < number <= len(self.lines(path)) else None

    def column(self, path: str, number: int) -> int:
        """Where the line's code starts, counted from 1."""
        text = self.line(path, number) or ""
        return len(text) - len(text.lstrip()) + 1

    def is_metal(self, path: str) -> bool:
        """A guess, for a header. It decides only where an excerpt is placed."""
        return not path.lower().endswith(HOST_SUFFIXES) and any(map(_METAL.search, self.lines(path)))

    def around(self, path: str, number: int, context: int) -> list[tuple[int, str]]:
        """Numbered lines for display: without their shared indentation, and cut to a readable width."""
        found = ((at, self.line(path, at)) for at in range(number - context, number + context + 1))
        lines = [(at, text.expandtabs(4).rstrip()) for at, text in found if text is not None]
        indent = min((len(text) - len(text.lstrip()) for _, text in lines if text), default=0)
        return [(at, _shorten(text[indent:])) for at, text in lines]


def _shorten(text: str) -> str:
    return text if len(text) <= _WIDEST else text[: _WIDEST - 3] + "..."
