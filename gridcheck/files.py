"""Writes a file whole or not at all."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from gridcheck.errors import GridcheckError


def replace_file(path: Path, data: bytes, mode: int | None = None) -> None:
    """Readers see the old content or the new. A link at `path` is replaced, not followed."""
    temporary = path.with_name(f".gridcheck-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            file.write(data)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            temporary.unlink()
        raise


def write_output(path: Path, text: str) -> None:
    """Writes a file that the user named, which may be a link, a pipe or a device."""
    data = text.encode(errors="backslashreplace")
    try:
        mode = path.stat().st_mode if path.exists() else None
        if mode is None or (stat.S_ISREG(mode) and not path.is_relative_to("/dev")):
            replace_file(Path(os.path.realpath(path)), data, mode and stat.S_IMODE(mode))
        else:
            with open(path, "ab") as stream:
                stream.write(data)
    except OSError as error:
        raise GridcheckError(f"cannot write {path}: {error.strerror}") from error
