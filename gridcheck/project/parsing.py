"""Keeps clang, which opens files by itself, to what we read: hands it our text, and records what it looked at."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from gridcheck.project.disk import Disk, disk, in_a_run
from gridcheck.project.includes import directives, include_graph
from gridcheck.project.reads import Oracle, question, spoil
from gridcheck.project.text import decode, mask, text_or_nothing
from gridcheck.project.tree import SourceTree

_OURS = os.path.dirname(os.path.dirname(os.path.realpath(__file__))) + os.sep  # The cache is keyed on the stubs.
_FOLDER_FLAG = re.compile(r"(?:-I|-iquote|-isystem|-idirafter)(.*)")
_TESTED = re.compile(r'__has_include(?:_next)?\s*\(\s*["<]([^">\n]+)|#[ \t]*include_next[ \t]*["<]([^">\n]+)')
_COMPUTED = re.compile(r"(?:#[ \t]*(?:include|import)\w*[ \t\\\n]+|__has_include\w*\s*\(\s*)[A-Za-z_]")
_NOT_FOUND = re.compile(r"'([^']+)' file not found")
_NAME_IN_MACRO = re.compile(r"[\w./+-]+\.[\w+]+")


def stand_ins(files: Iterable[str]) -> dict[str, str]:
    """The text of each of `files` that clang would read otherwise from the disk, and of each that a commit replaces."""
    overlay = disk().overlay
    texts = {path: decode(data) for path, data in overlay.items() if data is not None}
    for path in files:
        if isinstance(data := disk().content(path), bytes) and (text := decode(data)).encode() != data:
            texts[path] = text
    return texts


def aliases(tree: SourceTree, files: Iterable[str]) -> dict[str, str]:
    """A forwarding header for each include in `files` that clang would not find under the name that it is given."""
    includes = (include for path in files for include in include_graph(tree).direct(path))
    return {each.alias: f'#include "{each.path}"\n' for each in includes if each.alias}


def note_parse(path: str, flags: Sequence[str], included: Sequence[str], errors: Iterable[str]) -> None:
    """Records the files of a parse, and each place where one of its includes could have been found."""
    if not in_a_run():
        return
    files = [file for file in (path, *included) if not file.startswith(_OURS)]
    given = ((_FOLDER_FLAG.fullmatch(flag), after) for flag, after in zip(flags, [*flags[1:], ""], strict=False))
    folders = tuple(each for match, after in given if match and not (each := match[1] or after).startswith(_OURS))
    search = include_search(disk())
    chosen = [found[0] for file in files for found in search.candidates(file, folders) if found]
    missing = [match[1] for error in errors if (match := _NOT_FOUND.match(error))]
    for file in files:
        disk().content(file)
    if any(map(search.computes_a_name, files)):
        # Such a name is written in a macro, or shows in the path that was found, or in the error.
        names = {name for text in (*flags, *map(text_or_nothing, files)) for name in _macro_names(text)}
        places = {*folders, *map(os.path.dirname, files)}
        names.update(file[len(place) + 1 :] for file in files for place in places if file.startswith(place + os.sep))
        search.named(tuple(sorted(names.union(missing))), tuple(sorted(places)))
    withheld = [file for file in (*files, *chosen) if disk().overlay.get(file, b"") is None]
    for file in (*withheld, *filter(None, map(disk().withheld, missing))):
        spoil(f"it includes {os.path.relpath(file)}, which is on disk but not in the commit")


def _macro_names(text: str) -> list[str]:
    lines = (line for line in text.replace("\\\n", "").split("\n") if line.lstrip().startswith(("#", "-D")))
    return [name for line in lines for name in _NAME_IN_MACRO.findall(line)]


class IncludeSearch(Oracle):
    @question
    def candidates(self, path: str, folders: tuple[str, ...]) -> list[list[str]]:
        """For each include in `path`, and each test for one, the files that it could mean, in order."""
        text = text_or_nothing(path)
        written = [(name, angled) for name, _, angled in directives(text)]
        written += [(tested or following, False) for tested, following in _TESTED.findall(text)]
        beside = (os.path.dirname(path), *folders)
        return [self.named((name,), folders if angled else beside) for name, angled in written]

    @question
    def computes_a_name(self, path: str) -> bool:
        text = text_or_nothing(path)
        return bool(_COMPUTED.search(text) and _COMPUTED.search(mask(text)))

    @question
    def named(self, names: tuple[str, ...], folders: tuple[str, ...]) -> list[str]:
        paths = (os.path.normpath(os.path.join(folder, name)) for name in names for folder in folders)
        return [path for path in paths if disk().find(path) or path in disk().overlay]


@lru_cache(maxsize=1)
def include_search(_: Disk) -> IncludeSearch:
    """The one for a disk, which must be in use."""
    return IncludeSearch()
