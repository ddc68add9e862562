"""Asks git what it tracks, and how a commit differs from the files on disk. Nothing here writes."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.project.disk import MAX_FILE_BYTES

_SUBMODULE, _PLAIN = "160000", "100"  # modes, or how they start


def is_committing() -> bool:
    """Whether git started us, as a hook."""
    return "GIT_INDEX_FILE" in os.environ


def _git(folder: Path, *words: str, given: bytes = b"") -> bytes:
    # A hook's variables describe the repository that is being committed to, as seen from the hook's own folder.
    environment = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    if (index := environment.pop("GIT_INDEX_FILE", None)) and repository_root(folder) == repository_root(Path.cwd()):
        environment["GIT_INDEX_FILE"] = os.path.abspath(index)
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *words]
    try:
        return subprocess.run(command, cwd=folder, env=environment, input=given, capture_output=True, check=True).stdout
    except OSError as error:
        raise GridcheckError(f"cannot run git: {error.strerror}") from error
    except subprocess.CalledProcessError as error:
        raise GridcheckError(f"git {words[0]} failed in {folder}: {os.fsdecode(error.stderr).strip()}") from error


def repository_root(folder: Path) -> Path | None:
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def listed_files(folder: Path, *options: str) -> list[str]:
    """What `git ls-files` gives, or nothing where git does not apply."""
    try:
        return os.fsdecode(_git(folder, "ls-files", "-z", *options)).split("\0")[:-1]
    except GridcheckError:
        return []


def commit_named(folder: Path, revision: str) -> str:
    if repository_root(folder) is None:
        raise GridcheckError(f"cannot compare with {revision}: {folder} is not in a git repository")
    found = _git(folder, "cat-file", "--batch-check", given=os.fsencode(revision) + b"^{commit}\n").split()
    if len(found) != 3 or found[1] != b"commit":
        raise GridcheckError(f"git knows no commit `{revision}`; in a shallow clone, fetch it first")
    return found[0].decode()


def differences(top: Path, commit: str | None, matters: Callable[[Path], bool]) -> dict[str, bytes | None]:
    """Each file on disk that is otherwise in `commit`, or else in the index, with its content there.

    Untracked files are absent from it if they `matter`. Ignored ones, such as generated headers, stand as they are.
    """
    untracked = (top / name for name in listed_files(top, "--others", "--exclude-standard"))
    found: dict[str, bytes | None] = {str(path): None for path in untracked if matters(path)}
    command = ("diff-index", commit) if commit else ("diff-files",)
    fields = os.fsdecode(_git(top, *command, "--raw", "-z", "--no-renames", "--no-abbrev", "--")).split("\0")
    blobs = {}
    for row, name in zip(fields[::2], fields[1::2], strict=False):
        mode, _, identity, *_ = row.removeprefix(":").split()
        if mode == _SUBMODULE and commit and os.path.exists(top / name / ".git"):
            found |= differences(top / name, identity, matters)
        elif mode.startswith(_PLAIN):
            blobs[str(top / name)] = identity
        elif not mode.strip("0"):
            found[str(top / name)] = None
    return found | _contents(top, blobs)


def _contents(top: Path, blobs: dict[str, str]) -> dict[str, bytes]:
    """A blob that is too large to read is left out, and so stands as it is on disk."""

    def ask(option: str) -> bytes:
        return _git(top, "cat-file", option, given="".join(f"{each}\n" for each in blobs.values()).encode())

    if not blobs:
        return {}
    sizes = dict(zip(blobs, map(int, ask("--batch-check=%(objectsize)").split()), strict=True))
    blobs = {path: identity for path, identity in blobs.items() if sizes[path] <= MAX_FILE_BYTES}
    stream, start, contents = ask("--batch="), 0, {}
    for path in blobs:
        contents[path] = stream[start + 1 : start + 1 + sizes[path]]
        start += sizes[path] + 2  # a line feed on either side
    return contents
