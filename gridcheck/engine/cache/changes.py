"""How a tree differs from the one that a cached answer came from."""

import re
from collections.abc import Iterable
from functools import cached_property

from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.project.search import answers, pasted_names, searched_word
from gridcheck.project.text import mask


class Changes:
    def __init__(self, snapshot: Snapshot, stamps: dict[str, str]) -> None:
        self._paths = snapshot.stamps
        self._text = metal_sources(snapshot.tree).text
        self._files = {path for path in {*stamps, *self._paths} if stamps.get(path) != snapshot.stamp(path)}
        self._found: dict[str, bool] = {}

    def touch(self, files: Iterable[str], searches: Iterable[str]) -> bool:
        """Whether an answer that read `files` and made these searches of the tree may be different now."""
        return bool(self._files) and (not self._files.isdisjoint(files) or any(map(self._may_find, searches)))

    def _may_find(self, search: str) -> bool:
        if search not in self._found:
            self._found[search] = False  # A macro may paste a name from itself.
            word = searched_word(search)
            written = any(word in words and answers(code, search) for code, words in self._codes)
            self._found[search] = written or self._may_paste(word)
        return self._found[search]

    def _may_paste(self, word: str) -> bool:
        for changed, pattern in self._pastes:
            match = pattern.fullmatch(word)
            # With one parameter the argument is known. With more, the name can be split in many ways.
            if match and (changed or pattern.groups != 1 or not match[1] or self._may_find(match[1])):
                return True
        return False

    @cached_property
    def _codes(self) -> list[tuple[str, set[str]]]:
        """Each changed file as it is now, with its words."""
        codes = (mask(self._text(path)) for path in self._files if path in self._paths)
        return [(code, set(re.findall(r"\w+", code))) for code in codes]

    @cached_property
    def _pastes(self) -> set[tuple[bool, re.Pattern[str]]]:
        """The names that `##` can build, and whether the macro's own file changed."""
        texts = ((path, self._text(path)) for path in self._paths)
        return {(path in self._files, found) for path, text in texts if "##" in text for _, found in pasted_names(text)}
