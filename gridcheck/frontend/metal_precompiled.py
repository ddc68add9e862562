"""A parsed Metal unit saved as a precompiled header, so that each batch of probes costs little more than itself."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref

from clang import cindex

from gridcheck.frontend.unit import Unit


class Precompiled:
    """The file is unlinked at once and read through its descriptor, so even a killed worker leaves nothing behind."""

    def __init__(self, descriptor: int) -> None:
        self.flags = ["-include-pch", f"/dev/fd/{descriptor}", "-Xclang", "-fno-validate-pch"]
        weakref.finalize(self, os.close, descriptor)

    @staticmethod
    def of(unit: Unit) -> Precompiled | None:
        """None if it cannot be written, which only costs time."""
        try:
            folder = tempfile.mkdtemp(prefix="gridcheck-")
        except OSError:
            return None
        try:
            path = os.path.join(folder, "unit.pch")
            unit.tu.save(path)
            return Precompiled(os.open(path, os.O_RDONLY))
        except (OSError, cindex.TranslationUnitSaveError):
            return None
        finally:
            shutil.rmtree(folder, ignore_errors=True)
