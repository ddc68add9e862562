"""Finds a project's sources. This runs on every commit, so it reads no source and imports nothing heavy."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.project.compile_commands import recorded_flags
from gridcheck.project.tree import SourceTree

HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".c++", ".m", ".mm")
KERNEL_SUFFIXES = (".metal", ".msl")
HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++", ".inc", ".inl", ".ipp", ".tpp", ".tcc", ".def")
# Languages that can launch kernels, and that we do not read.
FOREIGN_SUFFIXES = (".swift", ".py", ".rs", ".go", ".zig", ".jl", ".kt", ".cs")
_SOURCE_SUFFIXES = HOST_SUFFIXES + KERNEL_SUFFIXES + HEADER_SUFFIXES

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

    checked: list[str] = []
    excluded: list[str] = []
    for name in _without_aliases(root, names):
        keep = (not include or wanted.fullmatch(name)) and not (exclude and unwanted.fullmatch(name))
        (checked if keep else excluded).append(os.path.join(root, name))
    return SourceTree(
        root=root,
        host_files=tuple(path for path in checked if path.endswith(HOST_SUFFIXES)),
        kernel_files=tuple(path for path in checked if path.endswith(KERNEL_SUFFIXES)),
        headers=tuple(path for path in checked if path.endswith(HEADER_SUFFIXES)),
        include_dirs=tuple(os.path.realpath(root / directory) for directory in include_dirs),
        defines=tuple(defines),
        kernel_defines=tuple(kernel_defines),
        file_flags=recorded_flags(root),
        excluded=tuple(excluded),
    )


def is_source(name: str) -> bool:
    return name.lower().endswith(_SOURCE_SUFFIXES + FOREIGN_SUFFIXES)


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
    elif literal.endswith(_SOURCE_SUFFIXES):
        yield literal


def _git_files(root: Path, *options: str) -> list[str]:
    # A hook's variables describe the repository that is being committed to, as seen from the hook's own folder.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    if (index := environment.pop("GIT_INDEX_FILE", None)) and root.is_relative_to(Path.cwd()):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", *options]
    try:
        listing = subprocess.run(command, cwd=root, env=environment, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return []
    return os.fsdecode(listing).split("\0")[:-1]


def _listed_by_git(root: Path) -> list[str]:
    """Tracked sources and new ones, or nothing if git tracks no source here."""
    tracked = _git_files(root, "--cached", "--recurse-submodules")
    names = [name for name in tracked if name.endswith(_SOURCE_SUFFIXES)]
    if not any(os.path.isfile(root / name) for name in names):
        return []
    # A commit hook judges what is being committed: a kernel that was never added must not satisfy a launch.
    if "GIT_INDEX_FILE" in os.environ:
        return names
    for name in _git_files(root, "--others", "--exclude-standard"):
        nested_repository = name.endswith("/")
        if (nested_repository or name.endswith(_SOURCE_SUFFIXES)) and not _in_generated_folder(root, name):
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
                if entry.name.endswith(_SOURCE_SUFFIXES) and not entry.name.startswith("."):
                    yield prefix + entry.name
            elif not _is_generated(Path(entry)) and not (entry.is_symlink() and _overlaps(root, Path(entry))):
                pending.append(f"{prefix}{entry.name}/")


def _overlaps(root: Path, link: Path) -> bool:
    target = link.resolve()
    return target.is_relative_to(root) or root.is_relative_to(target)


def _without_aliases(root: Path, names: Iterable[str]) -> list[str]:
    """Drops deleted files, and links to files that are listed under their own name."""
    paths = {os.path.join(root, name): name for name in names}
    return sorted(
        name
        for path, name in paths.items()
        if os.path.isfile(path) and not (os.path.islink(path) and os.path.realpath(path) in paths)
    )
