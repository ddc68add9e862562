"""Opens a project: its config, the profiles that apply to it, and the sources that they select."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from gridcheck.data import data_folder
from gridcheck.errors import GridcheckError, require_platform, suggest
from gridcheck.project.discovery import commit_overlay, compile_globs, discover, is_source
from gridcheck.project.disk import Overlay
from gridcheck.project.knowledge import Knowledge
from gridcheck.project.listing.git import is_committing
from gridcheck.project.listing.python import is_python
from gridcheck.project.settings import Settings, nearest_settings, read_settings, read_toml
from gridcheck.project.text import read_source
from gridcheck.project.tree import SourceTree

_TEST_FOLDER = r"(?i:(?:[^/]*[-_.])?(?:unit|unit_)?test(?:s|ing)?)|[^/]*[a-z]Tests?"
_TEST_STEM = r"(?i:tests?(?:[-_][^/]*)?|[^/]*[-_](?:unit)?tests?)|[^/]*[a-z]Tests?|Test[A-Z][^/]*"
_USUAL_TESTS = re.compile(rf"(?:.*/)?(?:(?:{_TEST_FOLDER})/.*|(?:{_TEST_STEM})\.[\w+]+)")
_PREFIXED = re.compile(r"Test[A-Z][^/]*")
_EXAMPLES = re.compile(r"(?:.*/)?(?:examples?|benchmarks?|docs?)/.*")
_DEFINE = re.compile(r"[A-Za-z_]\w*(?:\([\w\s,.]*\))?(?:=[^\n\0]*)?")


@dataclass(frozen=True)
class Project:
    """`tests` are the host files and headers that belong to tests. `settings` has the user's config first.

    `named_tests` would be among them, had the user not asked for them to be checked.
    """

    tree: SourceTree
    profiles: tuple[str, ...]
    tests: frozenset[str]
    config: Settings | None
    settings: tuple[Settings, ...]
    exhaustive: bool = False
    named_tests: frozenset[str] = frozenset()

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge([settings.config for settings in self.settings], self.exhaustive)

    def at_revision(self, revision: str) -> Project:
        """The sources of a commit, under today's settings."""
        old = self.tree
        found = _discover(old.root, self.settings, commit_overlay(old.root, revision))
        tree = replace(found, include_dirs=old.include_dirs, defines=old.defines, kernel_defines=old.kernel_defines)
        return replace(self, tree=tree, tests=_tests(tree, self.settings) - self.named_tests)

    def why_unlisted(self, path: str) -> str:
        if path in self.tree.excluded:
            return "the config's [sources] leaves it out"
        if not is_source(path) or (path in self.tree.foreign and not is_python(path)):
            return "it is not C, C++, Objective-C, Python or Metal source, and no launch depends on it"
        if is_committing():
            return "it is not being committed"
        return "git ignores it, or it is in a hidden or a build folder; name it in the config's `sources.include`"


def open_project(
    root: Path, config: Path | None = None, defines: Sequence[str] = (), include_dirs: Sequence[str | Path] = ()
) -> Project:
    """`defines` apply to both languages, and `include_dirs` are relative to the working directory."""
    project = survey_project(root, config, defines, include_dirs)
    _ = project.knowledge
    return project


def survey_project(
    root: Path, config: Path | None = None, defines: Sequence[str] = (), include_dirs: Sequence[str | Path] = ()
) -> Project:
    """Like `open_project`, but most of the config is validated only when `knowledge` is first read."""
    require_platform()
    given, root = root, Path(os.path.realpath(root))
    own = read_settings(config) if config else nearest_settings(root)
    for directory in include_dirs:
        if not os.path.isdir(directory):
            raise GridcheckError(f"the include directory {directory} does not exist")
    mine = [own] if own else []
    overlay = commit_overlay(root, None) if is_committing() else {}
    tree = _discover(given, mine, overlay)
    profiles = _profiles(tree, own)
    settings = (*mine, *profiles.values())
    if any(profile.names("sources", key) for profile in profiles.values() for key in ("include", "exclude")):
        tree = _discover(given, settings, overlay)
    declared_dirs = [each.base(root) / name for each in mine for name in each.names("sources", "include_dirs") or ()]
    declared_dirs += [root / name for each in profiles.values() for name in each.names("sources", "include_dirs") or ()]
    tree = replace(
        tree,
        include_dirs=tuple(dict.fromkeys(map(os.path.realpath, (*include_dirs, *declared_dirs)))),
        defines=_defines(settings, "defines", defines),
        kernel_defines=_defines(settings, "kernel_defines", defines),
    )
    return Project(tree, tuple(profiles), _tests(tree, settings), own, settings)


def _globs(settings: Sequence[Settings], key: str, root: Path) -> list[str]:
    return [glob for each in settings for glob in each.globs(key, root)]


def _discover(root: Path, settings: Sequence[Settings], overlay: Overlay) -> SourceTree:
    real = Path(os.path.realpath(root))
    # The first list of sources wins, since adding a profile's to the user's would undo the user's choice.
    include = next(filter(None, (each.globs("include", real) for each in settings)), [])
    return discover(root, include=include, exclude=_globs(settings, "exclude", real), overlay=overlay)


def _defines(settings: Sequence[Settings], key: str, flags: Sequence[str]) -> tuple[str, ...]:
    """One definition of each macro: a flag overrides the config, and the config a profile."""
    defines = [*(define for each in reversed(settings) for define in each.names("sources", key) or ()), *flags]
    for define in defines:
        if not _DEFINE.fullmatch(define):
            raise GridcheckError(f"cannot define {define!r}: write NAME or NAME=VALUE")
    return tuple({re.split(r"[=(]", define)[0]: define for define in defines}.values())


def _tests(tree: SourceTree, settings: Sequence[Settings]) -> frozenset[str]:
    declaring = next((each for each in settings if each.names("sources", "tests") is not None), None)
    pattern = compile_globs(declaring.globs("tests", tree.root)) if declaring else _USUAL_TESTS
    hosts = (*tree.host_files, *tree.headers, *tree.foreign)
    # Beside an engine, Python examples show its users what to write, and are no part of it.
    shown = tree.python_files if tree.host_files and tree.kernel_files and not declaring else ()
    examples = (path for path in shown if _EXAMPLES.fullmatch(tree.relative(path)))
    tests = {path for path in hosts if pattern.fullmatch(tree.relative(path))}
    if not declaring and tests.issuperset(tree.host_files):
        # With nothing else to be a test of, `TestPattern.m` is the engine.
        # Nor does a folder mark tests if it holds the kernels too.
        sources = (*tree.host_files, *tree.kernel_files) if tree.host_files and tree.kernel_files else ()
        home = os.path.commonpath([*map(os.path.dirname, sources)] or [str(tree.root)])
        names = ((path, os.path.relpath(path, home)) for path in tests)
        tests = {path for path, name in names if pattern.fullmatch(name) and not _PREFIXED.fullmatch(name)}
    return frozenset((*examples, *tests))


class _Profile(Settings):
    def base(self, root: Path) -> Path:
        return root


@cache
def shipped_profiles() -> dict[str, Settings]:
    paths = sorted((data_folder("rules") / "profiles").glob("*.toml"))
    return {path.stem: _Profile(path, read_toml(path)) for path in paths}


def _profiles(tree: SourceTree, own: Settings | None) -> dict[str, Settings]:
    shipped = shipped_profiles()
    wanted = own.names("profiles") if own else None
    if own is None or wanted is None:
        return {name: profile for name, profile in shipped.items() if _applies(profile, tree)}
    for name in wanted:
        if name not in shipped:
            raise GridcheckError(f"{own.path}: there is no profile `{name}`; {suggest(name, shipped)}")
    return {name: shipped[name] for name in wanted}


def _applies(profile: Settings, tree: SourceTree) -> bool:
    globs, needles = profile.names("detect", "files"), profile.names("detect", "contains") or ()
    if not globs:
        return False
    # An engine may be vendored at any depth, or checked from one of its own folders, so whole paths are matched.
    pattern = compile_globs([f"**/{glob}" for glob in globs])
    for path in (*tree.host_files, *tree.kernel_files, *tree.headers, *tree.excluded):
        if pattern.fullmatch(path) and os.access(path, os.R_OK):
            text = read_source(path)
            if all(needle in text for needle in needles):
                return True
    return False
