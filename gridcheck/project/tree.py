"""The checked tree as the front end sees it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, cast

from gridcheck.project.disk import Overlay
from gridcheck.project.listing.python import is_python
from gridcheck.project.reads import Oracle, Query, note, question, unrecorded

# The other fields are settings, and each choice of those has a cache of its own.
LISTS = ("host_files", "kernel_files", "headers", "excluded", "foreign", "file_flags")


@dataclass(frozen=True)
class SourceTree:
    """Source files by role, and how to preprocess them. Paths are absolute and sorted.

    `defines` apply to host code and `kernel_defines` to Metal code, each as `NAME` or `NAME=VALUE`. `file_flags` holds
    the `-I`, `-D` and `-U` flags that `compile_commands.json` gives a file, each as one word (`-I/abs`, `-DN=1`).
    `excluded` holds what the user's globs left out: such a file is read only when a checked file includes it.
    `foreign` sources are in other languages. `overlay` has what differs from the disk, if the tree is a commit's.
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
    foreign: tuple[str, ...] = ()
    overlay: Overlay = field(default_factory=dict, repr=False)
    views: dict[type, TreeView] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __getattribute__(self, name: str) -> Any:
        """To look at a list of files is to depend on it."""
        if name in LISTS:
            note(listing(name))
        return object.__getattribute__(self, name)

    @property
    def listed(self) -> tuple[str, ...]:
        return (*self.host_files, *self.kernel_files, *self.headers)

    @property
    def python_files(self) -> tuple[str, ...]:
        """They are `foreign` to clang, and have a front end of their own."""
        return tuple(filter(is_python, self.foreign))

    def relative(self, path: str) -> str:
        """`path` as reports spell it."""
        prefix = os.path.join(self.root, "")
        return path[len(prefix) :] if path.startswith(prefix) else os.path.relpath(path, self.root)


class TreeView(Oracle):
    """Answers questions about a tree. What its constructor takes from the tree's lists may serve only `question`s."""

    def __init__(self, tree: SourceTree) -> None:
        super().__init__()
        self.tree = tree

    @classmethod
    def of(cls, tree: SourceTree) -> Self:
        """The tree's one view of this kind."""
        if cls not in tree.views:
            with unrecorded():
                tree.views[cls] = cls(tree)
        return cast(Self, tree.views[cls])


class Lists(TreeView):
    @question
    def field(self, name: str) -> object:
        return getattr(self.tree, name)


def listing(name: str) -> Query:
    return Query(Lists.field.__qualname__, (name,))
