"""Refuses a file to write that is hopeless, or that holds someone's work."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.project.discovery import is_source
from gridcheck.project.text import read_source

_NAMED_KINDS = {
    "a config": re.compile(r".*\.(?:toml|ya?ml)", re.IGNORECASE),
    "a model": re.compile(r".*\.(?:gguf|safetensors)", re.IGNORECASE),
    "a compiled library": re.compile(r".*\.metallib", re.IGNORECASE),
    "a build file": re.compile(
        r"CMakeLists\.txt|compile_commands\.json|(?:GNU)?Makefile|meson\.build|BUILD|.*\.(?:bazel|cmake|mk|sh|xcconfig)",
        re.IGNORECASE,
    ),
}
_LARGEST_BASELINE = 32 << 20


def require_output(path: Path | None, inputs: Iterable[str | Path | None] = ()) -> None:
    """Call it before the work. `inputs` are the files that the command reads, or writes as well."""
    if path is None:
        return
    _require_place(path, inputs)
    if _holds_anything(path) and (kind := _kind(path)):
        raise GridcheckError(f"writing {path} would overwrite {kind}; choose another name")


def require_baseline_output(path: Path, inputs: Iterable[str | Path | None] = ()) -> None:
    _require_place(path, inputs)
    if _holds_anything(path) and not _is_baseline(path):
        raise GridcheckError(f"writing {path} would overwrite {_kind(path) or 'a file'} that is not a baseline")


def _require_place(path: Path, inputs: Iterable[str | Path | None]) -> None:
    if os.path.isdir(path):
        raise GridcheckError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(path.parent):
        raise GridcheckError(f"cannot write {path}: the folder {path.parent} does not exist")
    if any(other and _is_same(path, other) for other in inputs):
        raise GridcheckError(f"writing {path} would overwrite a file that this command needs; choose another name")


def _is_same(first: Path, second: str | Path) -> bool:
    """Also through a link, or in another letter case on a disk that ignores it."""
    if os.path.exists(first) and os.path.exists(second):
        return os.path.isfile(first) and os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)


def _holds_anything(path: Path) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def _kind(path: Path) -> str | None:
    for name in (path.name, path.resolve().name):
        if is_source(name):
            return "a source file"
        for kind, pattern in _NAMED_KINDS.items():
            if pattern.fullmatch(name):
                return kind
    return "a baseline" if _is_baseline(path) else None


def _is_baseline(path: Path) -> bool:
    """By its keys, so that one with merge markers counts too."""
    text = read_source(path) if os.path.getsize(path) <= _LARGEST_BASELINE else ""
    return {*re.findall(r'"(findings|launches|summary)"\s*:', text)} == {"findings", "launches"}
