"""Finds a C++ compiler, and the folder in which its products are kept."""

import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gridcheck.errors import GridcheckError

NATIVE = Path(__file__).parent / "runtime"
_ZIG = (sys.executable, "-m", "ziglang")
_MAX_MESSAGE_LINES = 8


class CompileError(Exception):
    """The compiler rejected its input. The message is its first errors."""


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


def default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gridcheck" / "parity"


@dataclass(frozen=True)
class Toolchain:
    command: tuple[str, ...]
    version: str
    folder: Path  # Specific to this compiler and to the native sources, so nothing in it is ever stale.

    @classmethod
    def find(cls, cache: Path) -> "Toolchain":
        """Take `CXX` (`zig` means the ziglang wheel), else the system's compiler, else the wheel."""
        chosen = os.environ.get("CXX", "").strip()
        for command in _candidates(chosen):
            if version := _version(command):
                native = [path.read_text("utf-8") for path in sorted(NATIVE.rglob("*.[ch]*")) if path.is_file()]
                folder = cache / digest(*command, version, *native)
                try:
                    folder.mkdir(parents=True, exist_ok=True)
                except OSError as error:
                    raise GridcheckError(f"cannot create the cache folder {cache}: {error.strerror}") from None
                return cls(command, version.splitlines()[0], folder.resolve())
        if chosen:
            raise GridcheckError(f"CXX is {chosen!r}, which does not run")
        raise GridcheckError("no C++ compiler found: install one, or install gridcheck with its `zig` extra")

    def run(self, arguments: Sequence[str], *, source: str = "") -> str:
        """Run the compiler and return its output."""
        done = subprocess.run(
            [*self.command, *arguments], input=source, capture_output=True, encoding="utf-8", errors="replace"
        )
        if done.returncode:
            lines = done.stderr.splitlines()
            raise CompileError("\n".join(([line for line in lines if "error" in line] or lines)[:_MAX_MESSAGE_LINES]))
        return done.stdout

    @contextmanager
    def workspace(self) -> Iterator[Path]:
        """A private folder from which finished files can be moved into the cache atomically."""
        try:
            work = tempfile.TemporaryDirectory(dir=self.folder, prefix="work-")
        except OSError as error:
            raise GridcheckError(f"cannot write to the cache folder {self.folder}: {error.strerror}") from None
        with work as name:
            yield Path(name)


def _candidates(chosen: str) -> Iterator[tuple[str, ...]]:
    if chosen and chosen != "zig":
        yield tuple(shlex.split(chosen))
        return
    if not chosen:
        yield from ((path,) for name in ("c++", "clang++", "g++") if (path := shutil.which(name)))
    if importlib.util.find_spec("ziglang"):
        yield (*_ZIG, "cc")


def _version(command: tuple[str, ...]) -> str:
    # A Mac without developer tools has a `c++` that only fails.
    try:
        done = subprocess.run([*command, "--version"], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    except OSError:
        return ""
    return "" if done.returncode else done.stdout.strip()
