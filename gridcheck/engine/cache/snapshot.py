"""The content of a tree at the start of a run, as digests."""

import os
from functools import cached_property

from gridcheck.engine.cache.folder import digest, digest_bytes
from gridcheck.errors import GridcheckError
from gridcheck.project.text import decode, read_bytes, wide_encoding
from gridcheck.project.tree import SourceTree

_ABSENT = "absent"


class Snapshot:
    def __init__(self, tree: SourceTree) -> None:
        self.tree = tree
        self.listed = (*tree.host_files, *tree.kernel_files, *tree.headers)
        self.commented: dict[str, str] = {}  # the text of each checked file that may hold a suppression
        self._digests: dict[str, str] = {}
        for path in self.listed:
            data = self._read(path)
            if data and (b"gridcheck" in data.lower() or wide_encoding(data)):
                self.commented[tree.relative(path)] = decode(data)
        self.whole = digest([(path, self._digests[path]) for path in self.listed], tree.excluded, tree.file_flags)

    def _read(self, path: str) -> bytes | None:
        data, self._digests[path] = _content(path)
        return data

    def content(self, path: str) -> str:
        """The digest of any file, listed or not, existing or not."""
        if path not in self._digests:
            self._read(path)
        return self._digests[path]

    def still_current(self) -> bool:
        """False if a file was saved during the run, whose results may then mix two versions of it."""
        return all(_content(path)[1] == before for path, before in self._digests.items())

    @cached_property
    def stamps(self) -> dict[str, str]:
        """For each file that is listed or included, all that decides how it is read."""
        from gridcheck.project.search import HostText

        text = HostText(self.tree)
        on_host = text.files_of(text.roots)
        return {
            path: digest(
                *(self.content(path), text.graph.transitive(path), self.tree.file_flags.get(path)),
                *(path in text.roots, path in on_host),
            )
            for path in sorted(text.files_of(self.listed))
        }

    @cached_property
    def names(self) -> list[str]:
        """The relative path of each file that is listed or included."""
        return list(map(self.tree.relative, self.stamps))

    def stamp(self, path: str) -> str:
        return self.stamps.get(path) or self.content(path)


def _content(path: str) -> tuple[bytes | None, str]:
    if not os.path.isfile(path):
        return None, _ABSENT
    try:
        data = read_bytes(path)
    except GridcheckError as error:
        return None, str(error)
    return data, digest_bytes(data)
