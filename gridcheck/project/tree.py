"""The checked tree as the front end sees it."""

import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class SourceTree:
    """Source files by role, and how to preprocess them. Paths are absolute and sorted.

    `defines` apply to host code and `kernel_defines` to Metal code, each as `NAME` or `NAME=VALUE`. `file_flags` holds
    the `-I`, `-D` and `-U` flags that `compile_commands.json` gives a file, each as one word (`-I/abs`, `-DN=1`).
    `excluded` holds what the user's globs left out: such a file is read only when a checked file includes it.
    """

    root: Path
    host_files: tuple[str, ...]
    kernel_files: tuple[str, ...]
    headers: tuple[str, ...]
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    kernel_defines: tuple[str, ...] = ()
    file_flags: dict[str, tuple[str, ...]] = field(default_factory=dict)
    excluded: tuple[str, ...] = ()

    def relative(self, path: str) -> str:
        """`path` as reports spell it."""
        prefix = os.path.join(self.root, "")
        return path[len(prefix) :] if path.startswith(prefix) else os.path.relpath(path, self.root)
