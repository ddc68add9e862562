"""Copies kernel families into a project. A record of what was copied tells an edited file from an outdated one."""

import hashlib
import json
import os
from collections.abc import Collection
from enum import Enum
from pathlib import Path

from gridcheck.data import data_folder
from gridcheck.errors import GridcheckError
from gridcheck.files import replace_file
from gridcheck.parity.families import FAMILIES, files_of
from gridcheck.version import __version__

RECORD = "gridcheck-vendor.json"


class Copying(Enum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    KEPT = "kept, with your edits"


def vendor(folder: Path, families: Collection[str]) -> dict[str, Copying]:
    """Copies all or nothing, since files of two releases need not work together.

    For that reason the families that the folder already has are brought up to date too.
    """
    if os.path.lexists(folder) and not folder.is_dir():
        raise GridcheckError(f"{folder} is not a folder")
    recorded = _read_record(folder / RECORD)
    present = [each for each in FAMILIES if f"{each}.metal" in recorded and (folder / f"{each}.metal").exists()]
    names = sorted({name for family in (*families, *present) for name in files_of(family)})
    shipped = {name: (data_folder("metal") / name).read_bytes() for name in names}
    steps = {name: _step(folder, name, _digest(shipped[name]), recorded.get(name)) for name in names}
    if clashes := [name for name, step in steps.items() if step is None]:
        raise GridcheckError(
            f"nothing was copied, because these files in {folder} are your own, or edits of another release's: "
            f"{', '.join(clashes)}. Vendor into an empty folder, and merge from there"
        )
    for name, step in steps.items():
        if step in (Copying.ADDED, Copying.UPDATED):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            replace_file(folder / name, shipped[name])
    record = {"version": 1, "gridcheck": __version__, "files": {name: _digest(shipped[name]) for name in names}}
    replace_file(folder / RECORD, (json.dumps(record, indent=1) + "\n").encode())
    return {name: step for name, step in steps.items() if step is not None}


def _step(folder: Path, name: str, shipped: str, recorded: str | None) -> Copying | None:
    """None if the file can be neither replaced nor kept."""
    path = folder / name
    if os.path.lexists(path.parent) and not path.parent.is_dir():
        return None
    if not os.path.lexists(path):
        return Copying.ADDED
    found = _digest(path.read_bytes()) if path.is_file() else None
    if found == shipped:
        return Copying.UNCHANGED
    if recorded == shipped:
        return Copying.KEPT
    return Copying.UPDATED if recorded is not None and found == recorded and not path.is_symlink() else None


def _digest(data: bytes) -> str:
    """Git may change line endings, which is no edit."""
    return hashlib.sha256(b"\n".join(data.splitlines())).hexdigest()


def _read_record(path: Path) -> dict[str, str]:
    if not os.path.lexists(path):
        return {}
    try:
        return dict(json.loads(path.read_bytes())["files"])
    except (ValueError, TypeError, KeyError):
        raise GridcheckError(f"{path} is damaged; restore it, or vendor into an empty folder") from None
