"""Finds a project's sources. This runs on every commit, so it reads no source and imports nothing heavy."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import MappingProxyType

from gridcheck.errors import GridcheckError
from gridcheck.project.disk import Overlay
from gridcheck.project.listing import git
from gridcheck.project.listing.compile_commands import recorded_flags
from gridcheck.project.listing.foreign import LANGUAGES
from gridcheck.project.tree import SourceTree

HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".m", ".mm")
KERNEL_SUFFIXES = (".metal", ".msl")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def")
_READ_SUFFIXES = HOST_SUFFIXES + KERNEL_SUFFIXES + HEADER_SUFFIXES
_SOURCE_SUFFIXES = (*_READ_SUFFIXES, *LANGUAGES)
_UNDECODED = re.compile("[\udc80-\udcff]")

_GENERATED_FOLDER = re.compile(
    r"\..*|_?build(?:[-_.].*)?|cmake-build.*|dist|venv|node_modules|site-packages|__pycache__|DerivedData|CMakeFiles"
)
_GENERATED_FOLDER_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_GLOB_PIECES = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def discover(
    root: Path,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    include_dirs: Sequence[str | Path] = (),
    defines: Sequence[str] = (),
    kernel_defines: Sequence[str] = (),
    overlay: Overlay = MappingProxyType({}),
) -> SourceTree:
    """The sources under `root`. Globs and include directories are relative to it.

    A glob that names a folder covers what is in it, and one without a slash matches at any depth.
    """
    if not os.path.isdir(root):
        raise GridcheckError(f"{root} is not a folder" if os.path.exists(root) else f"{root} does not exist")
    if not os.access(root, os.R_OK | os.X_OK):
        raise GridcheckError(f"cannot read {root}: permission denied")
    root = root.resolve()
    wanted, unwanted = compile_globs(include), compile_globs(exclude)
    names = set(_listed_by_git(root) or _walk(root, ""))
    for glob in include:
        names.update(_named_outright(root, glob))
    inside = (Path(path) for path in overlay if path.startswith(os.path.join(root, "")))
    names.update(path.relative_to(root).as_posix() for path in inside if is_source(path.name))

    checked: list[str] = []
    excluded: list[str] = []
    for name in _without_aliases(root, names, overlay):
        keep = (not include or wanted.fullmatch(name)) and not (exclude and unwanted.fullmatch(name))
        (checked if keep else excluded).append(os.path.join(root, name))
    for path in _ending(checked, _READ_SUFFIXES):
        if _UNDECODED.search(path):
            raise GridcheckError(
                f"the name of {os.fsencode(path)!r} is not UTF-8, which clang needs: rename or exclude it"
            )
    return SourceTree(
        root=root,
        host_files=_ending(checked, HOST_SUFFIXES),
        kernel_files=_ending(checked, KERNEL_SUFFIXES),
        headers=_ending(checked, HEADER_SUFFIXES),
        include_dirs=tuple(os.path.realpath(root / directory) for directory in include_dirs),
        defines=tuple(defines),
        kernel_defines=tuple(kernel_defines),
        file_flags=recorded_flags(root),
        excluded=_ending(excluded, _READ_SUFFIXES),
        foreign=_ending(checked, tuple(LANGUAGES)),
        overlay=overlay,
    )


def commit_overlay(root: Path, revision: str | None) -> Overlay:
    """How `revision`, or else what is staged, differs from the disk."""
    commit = None if revision is None else git.commit_named(root, revision)
    top = git.repository_root(root)
    if top is None or not (commit or _tracked(root)):
        return {}
    return git.differences(top, commit, lambda path: not _in_generated_folder(top, path.relative_to(top).as_posix()))


def is_source(name: str) -> bool:
    """In any language. Endings match in any letter case, as on a Mac's disk."""
    return name.lower().endswith(_SOURCE_SUFFIXES)


def _ending(paths: list[str], suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in paths if path.lower().endswith(suffixes))


def compile_globs(globs: Sequence[str]) -> re.Pattern[str]:
    patterns = []
    for glob in globs:
        anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
        relative = os.path.normpath(glob).lstrip("/")
        pieces = re.findall(r"\*\*/?|\[!?[^\]]+\]|.", "**" if relative == "." else relative)
        patterns.append(anywhere + "".join(map(_glob_piece, pieces)) + "(?:/.*)?")
    try:
        return re.compile("|".join(patterns))
    except re.error as error:
        raise GridcheckError(f"bad pattern among {', '.join(globs)}: {error.msg}") from error


def _glob_piece(piece: str) -> str:
    if piece in _GLOB_PIECES:
        return _GLOB_PIECES[piece]
    return piece.replace("[!", "[^", 1) if len(piece) > 1 else re.escape(piece)


def _named_outright(root: Path, glob: str) -> Iterator[str]:
    """Sources in an ignored or generated folder count when a glob spells that folder out."""
    literal = os.path.normpath(re.split(r"[^/]*[*?\[]", glob)[0]).lstrip("/")
    if literal.split("/")[0] in ("", ".", ".."):
        return
    if os.path.isdir(root / literal):
        yield from _walk(root, literal + "/")
    elif is_source(literal):
        yield literal


def _tracked(root: Path) -> list[str]:
    """The sources that git tracks, or nothing if none of them is one that we read."""
    names = list(filter(is_source, git.listed_files(root, "--cached", "--recurse-submodules")))
    return names if any(os.path.isfile(root / name) for name in _ending(names, (*_READ_SUFFIXES, ".py"))) else []


def _listed_by_git(root: Path) -> list[str]:
    """Tracked sources and new ones, or nothing if git tracks no source here."""
    names = _tracked(root)
    # A commit hook judges what is being committed: a kernel that was never added must not satisfy a launch.
    if not names or git.is_committing():
        return names
    for name in git.listed_files(root, "--others", "--exclude-standard"):
        nested_repository = name.endswith("/")
        if (nested_repository or is_source(name)) and not _in_generated_folder(root, name):
            names.extend(_walk(root, name) if nested_repository else [name])
    return names


def _is_generated(folder: Path) -> bool:
    return bool(_GENERATED_FOLDER.fullmatch(folder.name)) or any(
        os.path.exists(folder / marker) for marker in _GENERATED_FOLDER_MARKERS
    )


def _in_generated_folder(root: Path, name: str) -> bool:
    folders = name.split("/")[:-1]
    return any(_is_generated(root.joinpath(*folders[: depth + 1])) for depth in range(len(folders)))


def _walk(root: Path, start: str) -> Iterator[str]:
    """Source names under `start`, which is empty or ends in a slash. A link is followed only out of the tree."""
    pending = [start]
    visited = set()
    for prefix in pending:
        real = os.path.realpath(root / prefix)
        if real in visited:
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(real), key=lambda entry: entry.name)
        except OSError:
            continue
        for entry in entries:
            if not os.path.isdir(entry):
                if is_source(entry.name) and not entry.name.startswith("."):
                    yield prefix + entry.name
            elif not _is_generated(Path(entry)) and not (entry.is_symlink() and _overlaps(root, Path(entry))):
                pending.append(f"{prefix}{entry.name}/")


def _overlaps(root: Path, link: Path) -> bool:
    target = link.resolve()
    return target.is_relative_to(root) or root.is_relative_to(target)


def _without_aliases(root: Path, names: Iterable[str], overlay: Overlay) -> list[str]:
    """Drops deleted files, and links to files that are listed under their own name."""
    paths = {os.path.join(root, name): name for name in names}
    return sorted(
        name
        for path, name in paths.items()
        if (overlay[path] is not None if path in overlay else os.path.isfile(path))
        if not (os.path.islink(path) and os.path.realpath(path) in paths)
    )
