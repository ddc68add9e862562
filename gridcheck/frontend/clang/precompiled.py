"""A parsed unit saved as a precompiled header, so that what is parsed on top of it costs little more than itself."""

from __future__ import annotations

import ctypes
import mmap
import os
import shutil
import tempfile
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress

from clang import cindex

from gridcheck.errors import GridcheckError
from gridcheck.frontend.clang.unit import Purpose, Unit

_NAME = "gridcheck.pch"


class Precompiled:
    """The file is unlinked at once and read through its descriptor, so even a killed worker leaves nothing behind."""

    def __init__(self, descriptor: int, includes: Sequence[str], beneath: Precompiled | None) -> None:
        self._flags = ["-include-pch", f"/dev/fd/{descriptor}", "-Xclang", "-fno-validate-pch"]
        self.includes = includes
        self._beneath = beneath  # the file names it by its descriptor, which must stay open
        weakref.finalize(self, os.close, descriptor)

    def parse(
        self, path: str, flags: Sequence[str], unsaved: Mapping[str, str], purpose: Purpose = Purpose.READ
    ) -> Unit | None:
        """A unit that continues this one. None if clang cannot load it."""
        try:
            unit = Unit(path, [*flags, *self._flags], unsaved, purpose, self.includes)
        except GridcheckError:
            return None
        unit.beneath = self if unit.errors else None
        return unit

    @staticmethod
    def of(unit: Unit, beneath: Precompiled | None = None) -> Precompiled | None:
        """None if the unit has errors or cannot be written, which only costs time."""
        if unit.errors:
            return None
        try:
            folder = tempfile.mkdtemp(prefix="gridcheck-")
        except OSError:
            return None
        try:
            path = os.path.join(folder, _NAME)
            unit.tu.save(path)
            return Precompiled(os.open(path, os.O_RDONLY), unit.includes, beneath)
        except (OSError, cindex.TranslationUnitSaveError):
            return None
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def precompile(
    path: str, flags: Sequence[str], unsaved: Mapping[str, str], beneath: Precompiled | None
) -> Precompiled | None:
    """`path` as the start of other units."""
    try:
        unit = (
            beneath.parse(path, flags, unsaved, Purpose.START) if beneath else Unit(path, flags, unsaved, Purpose.START)
        )
    except GridcheckError:
        return None
    return Precompiled.of(unit, beneath) if unit else None


def release_pages() -> None:
    """Each unit maps the headers anew, and Linux counts a page once for each mapping. They come back when read."""
    with suppress(OSError), open("/proc/self/maps", "rb") as maps:
        spans = [line.split()[0] for line in maps if line.endswith(f"/{_NAME} (deleted)\n".encode())]
        advise = ctypes.CDLL(None).madvise
        for start, end in ((int(number, 16) for number in span.split(b"-")) for span in spans):
            advise(ctypes.c_size_t(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)
