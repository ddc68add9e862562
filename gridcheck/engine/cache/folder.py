"""A folder of JSON files. Whatever goes wrong with it costs only time."""

import hashlib
import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from gridcheck.files import replace_file

FOLDER_NAME = ".gridcheck_cache"
_FORMAT = "v1"
_ROOT_MARK = "<gridcheck-root>"
_MAX_BYTES = 512 << 20
_KEPT_FILES = 48
_OUR_FILE = re.compile(r"[0-9a-f]{32}-\w+\.json|\.gridcheck-\w+\.tmp")
_ANALYSIS_LIBRARY = re.compile(r"(?:libclang|clang|z3_solver|numpy)-.*\.dist-info")
_MARKERS = {".gitignore": b"*\n", "CACHEDIR.TAG": b"Signature: 8a477f597d28d172789f06886806bc55\n"}

_root = ContextVar("root", default="")  # as JSON spells it


@contextmanager
def rooted_at(root: Path) -> Iterator[None]:
    """Digests and cache files made within do not depend on where the project is, so they serve any checkout."""
    token = _root.set(json.dumps(str(root))[1:-1] if root.name else "")
    try:
        yield
    finally:
        _root.reset(token)


def _portable(text: str) -> str:
    root = _root.get()
    # The root comes first in the pattern, so that `re` can search for it as a literal.
    return re.sub(rf'{re.escape(root)}(?<![\w./]{re.escape(root)})(?=[/"])', _ROOT_MARK, text) if root else text


def digest(*parts: object) -> str:
    """`parts` are JSON values, or sets of them."""
    return digest_bytes(_portable(json.dumps(parts, default=sorted)).encode())


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@cache
def tool_digest() -> str:
    """Our own code and stub headers, by content, with the versions of Python and of the libraries that decide."""
    total = hashlib.sha256(sys.version.encode())
    for folder, subfolders, names in os.walk(Path(__file__).resolve().parents[2]):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__", "_data", "parity"})
        for name in sorted(names):
            with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
                total.update(name.encode() + file.read())
    # importlib.metadata would take longer than the rest of an unchanged run.
    for entry in sys.path:
        with suppress(OSError):
            total.update(" ".join(sorted(filter(_ANALYSIS_LIBRARY.fullmatch, os.listdir(entry)))).encode())
    return total.hexdigest()


class Cache:
    """`scope` names the project and its settings. A file's first line is a checksum of its key and its value."""

    def __init__(self, folder: Path, scope: str, salt: object = None) -> None:
        self._folder = folder / _FORMAT
        self._scope = scope
        self._salt = salt

    def load(self, name: str, key: str) -> Any:
        """What was saved under this name and key, or None."""
        path = self._path(name)
        try:
            if not path.is_file() or path.stat().st_size > _MAX_BYTES:
                return None
            checksum, _, payload = path.read_bytes().partition(b"\n")
            if checksum != self._checksum(key, payload):
                return None
            return json.loads(payload.replace(_ROOT_MARK.encode(), _root.get().encode()))
        except (OSError, ValueError, RecursionError):
            return None

    def save(self, name: str, key: str, value: object) -> None:
        payload = _portable(json.dumps(value, separators=(",", ":"))).encode()
        with suppress(OSError):
            replace_file(self._path(name), self._checksum(key, payload) + b"\n" + payload)
            self._prune()

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._scope}-{name}.json"

    def _checksum(self, key: str, payload: bytes) -> bytes:
        return f'"{digest(tool_digest(), self._salt, self._scope, key, digest_bytes(payload))}"'.encode()

    def _prune(self) -> None:
        """Each set of flags and each config has files of its own, so the oldest must go."""
        ours = [path for path in self._folder.iterdir() if _OUR_FILE.fullmatch(path.name)]
        if len(ours) > _KEPT_FILES:
            for path in sorted(ours, key=lambda path: path.lstat().st_mtime)[:-_KEPT_FILES]:
                path.unlink()


def open_cache(root: Path, chosen: Path | None, scope: str) -> Cache | None:
    """The cache in the `chosen` folder, or else the one inside the project. None if there is no usable one."""
    folder = chosen or root / FOLDER_NAME
    files = folder / _FORMAT
    if chosen is None and (os.path.islink(folder) or os.path.islink(files)):
        return None
    try:
        # A folder that the user already had may hold their own files, which git must go on seeing.
        marked = files if folder.is_dir() and chosen else folder
        files.mkdir(parents=True, exist_ok=True)
        for name, content in _MARKERS.items():
            with suppress(OSError):
                if not os.path.lexists(marked / name):
                    replace_file(marked / name, content)
        # A cache that came with a clone could claim anything. Tied to its folder's inode, no copy of it is believed.
        return Cache(folder, scope, None if chosen else folder.stat().st_ino)
    except OSError:
        return None
