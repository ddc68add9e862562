"""Works out which project the paths on a command line mean, and which part of it to report on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.project.discovery import discover
from gridcheck.project.includes import transitive_includes, vendored_library
from gridcheck.project.listing.git import repository_root
from gridcheck.project.settings import nearest_settings
from gridcheck.project.tree import SourceTree


class Selection(NamedTuple):
    """`focus` is relative to `root`, and empty for the whole project."""

    root: Path
    focus: tuple[str, ...] = ()


def find_target(paths: Sequence[Path], config: Path | None = None) -> Selection:
    for path in paths:
        if not os.path.exists(path):
            raise GridcheckError(f"{path} does not exist")
    here = Path.cwd()
    folders = [path.resolve() for path in paths if path.is_dir()]
    files = [path.parent.resolve() / path.name for path in paths if not path.is_dir()]
    if not paths:
        return _focused(_enclosing(here, config), [here])
    if len(folders) == 1 and all(file.is_relative_to(folders[0]) for file in files):
        return _focused(folders[0], files)
    shared = Path(os.path.commonpath([*folders, *(file.parent for file in files)]))
    if shared.is_relative_to(here) and repository_root(shared) in (None, repository_root(here)):
        shared = _configured(shared, config) or here
    return _focused(_enclosing(shared, config), [*folders, *files])


def project_words(
    root: Path, config: Path | None, defines: Sequence[str], include_dirs: Sequence[str | os.PathLike[str]]
) -> list[str]:
    """The arguments with which another command, run from here, opens the same project."""
    here = Path.cwd()
    is_implied = here.is_relative_to(root) and _enclosing(here, config) == root
    relative = os.path.relpath(root)
    words = [] if is_implied else [f"./{relative}" if relative.startswith("-") else relative]
    words += [f"--config={config}"] if config else []
    return [*words, *(f"-D{define}" for define in defines), *(f"-I{os.fspath(each)}" for each in include_dirs)]


def _focused(root: Path, paths: list[Path]) -> Selection:
    if root in paths:
        return Selection(root)
    # Discovery lists a linked file under its own name when it has one in the tree.
    names = {name for path in paths for name in (path, path.resolve()) if name.is_relative_to(root)}
    return Selection(root, tuple(sorted(name.relative_to(root).as_posix() for name in names)))


def _configured(folder: Path, config: Path | None) -> Path | None:
    settings = None if config else nearest_settings(folder)
    return settings.path.parent if settings else None


def _enclosing(folder: Path, config: Path | None) -> Path:
    """The config's folder. Without a config, the nearest folder in the repository that is a project by itself."""
    if configured := _configured(folder, config):
        return configured
    top = repository_root(folder)
    if top is None or top == folder:
        return folder
    tree = discover(top)
    inner = (parent for parent in (folder, *folder.parents) if parent != top and parent.is_relative_to(top))
    return next((candidate for candidate in inner if _stands_alone(candidate, tree)), top)


def _stands_alone(folder: Path, tree: SourceTree) -> bool:
    """Whether `folder` has both host code and kernels, and includes nothing from the rest of `tree`."""
    prefix = os.path.join(folder, "")
    sides = [[path for path in side if path.startswith(prefix)] for side in (tree.host_files, tree.kernel_files)]
    included = (file for side in sides for path in side for file in transitive_includes(tree, path))
    return all(sides) and all(file.startswith(prefix) or vendored_library(file) for file in included)
