"""The preprocessor flags that a build recorded in `compile_commands.json`."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.project.text import read_source

_DIRECTORY_FLAGS = ("-isystem", "-iquote", "-idirafter", "-I")
_MACRO_FLAGS = ("-D", "-U")


def recorded_flags(root: Path) -> dict[str, tuple[str, ...]]:
    """Each compiled file's `-I`, `-D` and `-U` flags, from the database in `root` or else in a build folder."""
    for pattern in ("", "build*/", "cmake-build*/"):
        for database in sorted(root.glob(f"{pattern}compile_commands.json")):
            if database.is_file():
                return _read_database(database)
    return {}


def _read_database(database: Path) -> dict[str, tuple[str, ...]]:
    flags: dict[str, tuple[str, ...]] = {}
    try:
        entries = json.loads(read_source(database))
        if not isinstance(entries, list):
            raise ValueError("expected a list of commands")
        for entry in entries:
            directory = os.path.join(database.parent, entry.get("directory", ""))
            path = os.path.realpath(os.path.join(directory, entry["file"]))
            if path not in flags:
                words = entry["arguments"] if "arguments" in entry else _split(entry["command"])
                flags[path] = tuple(_preprocessor_flags(words, directory))
    except KeyError as error:
        raise GridcheckError(f"{database}: a command has no {error} key") from error
    except (ValueError, TypeError, AttributeError) as error:
        raise GridcheckError(f"{database} is not a compilation database: {error}") from error
    return flags


def _split(command: str) -> list[str]:
    # shlex reads one character at a time, and most commands quote nothing.
    return shlex.split(command) if any(mark in command for mark in "\"'\\") else command.split()


def _preprocessor_flags(words: Sequence[str], directory: str) -> Iterator[str]:
    remaining = iter(words)
    for word in remaining:
        flag = next((flag for flag in (*_DIRECTORY_FLAGS, *_MACRO_FLAGS) if word.startswith(flag)), None)
        if flag is None or not (value := word.removeprefix(flag) or next(remaining, "")):
            continue
        yield flag + value if flag in _MACRO_FLAGS else "-I" + os.path.normpath(os.path.join(directory, value))
