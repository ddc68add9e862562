"""Finds and reads config files as plain TOML. Validation is apart, because it needs pydantic, which is slow to load."""

from __future__ import annotations

import fnmatch
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gridcheck.errors import GridcheckError
from gridcheck.project.listing.git import repository_root
from gridcheck.project.text import read_source

if TYPE_CHECKING:
    from gridcheck.project.schema import Config


@dataclass(frozen=True, eq=False)
class Settings:
    """A config file or a profile. `table` is its content, not yet validated."""

    path: Path
    table: dict[str, Any]

    @cached_property
    def config(self) -> Config:
        from gridcheck.project.validation import validate

        return validate(self.table, self.path)

    def require_valid(self) -> None:
        _ = self.config

    def names(self, *keys: str) -> list[str] | None:
        """The string or strings under these keys, or None if they are absent."""
        value: object = self.table
        for key in keys:
            if isinstance(value, dict) and key not in value:
                return None
            value = value[key] if isinstance(value, dict) else None
        names = [value] if isinstance(value, str) else value
        if isinstance(names, list) and all(isinstance(name, str) for name in names):
            if any("\0" in name for name in names):
                raise GridcheckError(f"{self.path}: `{'.'.join(keys)}` has a NUL character in it")
            return list(names)
        self.require_valid()  # Validation has the better message.
        raise GridcheckError(f"{self.path}: `{'.'.join(keys)}` must be a list of strings")

    def base(self, root: Path) -> Path:
        """What relative paths start from: the file's folder or, for a file kept outside the project, the root."""
        folder = self.path.parent
        return folder if folder.is_relative_to(root) or root.is_relative_to(folder) else root

    def globs(self, key: str, root: Path) -> list[str]:
        """The globs of `sources.KEY`, made relative to `root`."""
        rebased = (_rebase(glob, self.base(root), root) for glob in self.names("sources", key) or ())
        return [glob for glob in rebased if glob is not None]


def _rebase(glob: str, folder: Path, root: Path) -> str | None:
    """None if the glob matches nothing under `root`."""
    if folder == root or "/" not in glob.rstrip("/"):
        return glob
    pieces = list(Path(os.path.normpath(folder / glob.lstrip("/"))).parts)
    for depth, part in enumerate(root.parts):
        if not pieces or pieces[0] == "**":
            break
        piece = pieces.pop(0)
        if piece != part and (depth < len(folder.parts) or not fnmatch.fnmatchcase(part, piece)):
            return None
    return "./" + "/".join(pieces)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_source(path))
        repr(table)  # A number that Python refuses to print could appear in no message.
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise GridcheckError(f"{path} is not valid TOML: {error}") from error
    except ValueError as error:
        raise GridcheckError(f"{path} has a number with thousands of digits") from error
    return table


def _embedded(table: dict[str, Any]) -> dict[str, Any] | None:
    tools = table.get("tool")
    section = tools.get("gridcheck") if isinstance(tools, dict) else None
    return section if isinstance(section, dict) else None


def read_settings(path: Path) -> Settings:
    """A `gridcheck.toml`, or any TOML file with a `[tool.gridcheck]` table."""
    table = read_toml(path)
    embedded = _embedded(table)
    if embedded is None and path.name == "pyproject.toml":
        raise GridcheckError(f"{path} has no [tool.gridcheck] table")
    return Settings(path.parent.resolve() / path.name, table if embedded is None else embedded)


def _searched_folders(folder: Path) -> Iterator[Path]:
    top = repository_root(folder)
    for parent in (folder, *folder.parents):
        yield parent
        if parent == top:
            return


def nearest_settings(folder: Path) -> Settings | None:
    """The config in `folder` or above it, up to the root of its repository. Configs are never merged."""
    for parent in _searched_folders(folder):
        if os.path.lexists(parent / "gridcheck.toml"):
            return read_settings(parent / "gridcheck.toml")
        shared = parent / "pyproject.toml"
        mentions_us = os.path.isfile(shared) and "gridcheck" in read_source(shared)
        if mentions_us and (table := _embedded(read_toml(shared))) is not None:
            return Settings(shared, table)
    return None
