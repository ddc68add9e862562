"""The one way to the project's files. Within a run, each question to the disk has one answer."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType

from gridcheck.project.reads import Oracle, question

MAX_FILE_BYTES = 64 << 20

# What stands in for files on disk, as in a commit: their content, or None where there is no such file.
Overlay = Mapping[str, bytes | None]


class Disk(Oracle):
    """`changed_at` has the time of each file's last change, as it was when the file was read."""

    def __init__(self, overlay: Overlay = MappingProxyType({})) -> None:
        super().__init__()
        self.overlay = overlay
        self.changed_at: dict[str, int] = {}
        self._entries: dict[str, dict[str, str]] = {}

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _in_use.set(self)
        try:
            yield
        finally:
            _in_use.reset(token)

    @question
    def content(self, path: str) -> bytes | str:
        """The bytes, or why there are none."""
        if path in self.overlay:
            given = self.overlay[path]
            return "No such file or directory" if given is None else given
        try:
            with open(path, "rb") as file:
                status = os.fstat(file.fileno())
                self.changed_at[path], size = status.st_ctime_ns, status.st_size
                data = b"" if size > MAX_FILE_BYTES else file.read(size + 1 if size else MAX_FILE_BYTES + 1)
        except OSError as error:
            return str(error.strerror)
        too_large = max(size, len(data)) > MAX_FILE_BYTES
        return f"it is over the file size limit of {MAX_FILE_BYTES >> 20} MiB" if too_large else data

    @question
    def find(self, path: str) -> str | None:
        """The real path of the file that `path` means on a disk that ignores letter case, as a Mac's does."""
        if path in self.overlay:
            return None if self.overlay[path] is None else path
        found = self._spelled(path)
        return os.path.realpath(found) if found and os.path.isfile(found) else None

    @question
    def matching(self, folder: str, pattern: str) -> list[str]:
        """The files in `folder` whose whole name matches."""
        given = (os.path.basename(path) for path in self.overlay if os.path.dirname(path) == folder)
        names = sorted(filter(re.compile(pattern).fullmatch, {*_names(folder), *given}))
        return [path for name in names if self.find(path := os.path.join(folder, name))]

    @question
    def withheld(self, name: str) -> str | None:
        """A file that an include of `name` could mean, and that is on disk but not in the commit."""
        ending = os.sep + os.path.normpath(name).lstrip("./").lower()
        return next(
            (path for path, data in self.overlay.items() if data is None and path.lower().endswith(ending)), None
        )

    def _spelled(self, path: str) -> str | None:
        if os.path.lexists(path):
            return path
        parent, name = os.path.split(path)
        if parent not in self._entries:
            folder = self._spelled(parent) if parent != path else None
            names = sorted(_names(folder), reverse=True) if folder else ()
            self._entries[parent] = {each.lower(): f"{folder}/{each}" for each in names}
        return self._entries[parent].get(name.lower())


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


_in_use: ContextVar[Disk | None] = ContextVar("disk", default=None)


def in_a_run() -> bool:
    return _in_use.get() is not None


def disk() -> Disk:
    """That of the run in progress. Outside a run, each call looks afresh."""
    return _in_use.get() or Disk()
