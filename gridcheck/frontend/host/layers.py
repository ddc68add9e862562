"""Parses C++ sources on top of precompiled headers: our stubs, and then the headers that many of them open with."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence

from gridcheck.frontend.clang.precompiled import Precompiled, precompile, release_pages
from gridcheck.frontend.clang.unit import Unit
from gridcheck.frontend.host.options import PRELUDE, ParseCommand
from gridcheck.frontend.host.stub_headers import STUBS
from gridcheck.project.shared_headers import SharedHeaders
from gridcheck.project.tree import SourceTree

_STUBS_WORTH_SAVING_AT = 3  # uses; a unit reads the same with the stubs precompiled or not
_MOST_KEPT = 64  # each holds a file open


class HostLayers:
    def __init__(self, tree: SourceTree) -> None:
        self._shared = SharedHeaders(tree)
        self._uses: Counter[Hashable] = Counter()
        self._saved: dict[Hashable, Precompiled | None] = {}

    def parse_on_headers(self, path: str, invocation: ParseCommand) -> Unit | None:
        """None if there are no headers to share, or if they have errors."""
        headers = self._shared.first_read(path) if invocation.is_cxx else ()
        beneath = self._stubs(invocation) if headers else None
        eager = [*invocation.flags(), "-fpch-instantiate-templates"]
        for index, header in enumerate(headers):
            if beneath:
                text = f'{"" if index else invocation.settings}#include "{header}"\n'
                beneath = self._layer((beneath, text, *eager), text, eager, invocation, beneath)
        return _continued(beneath, path, invocation.flags(), invocation)

    def parse_on_stubs(self, path: str, invocation: ParseCommand, first: Sequence[str]) -> Unit | None:
        """`first` are the headers that come between the stubs and the file. None until the stubs are worth saving."""
        self._uses[invocation.language] += 1
        worth_saving = invocation.is_cxx and self._uses[invocation.language] >= _STUBS_WORTH_SAVING_AT
        return _continued(self._stubs(invocation) if worth_saving else None, path, invocation.flags(*first), invocation)

    def _stubs(self, invocation: ParseCommand) -> Precompiled | None:
        if len(self._saved) >= _MOST_KEPT:
            self._saved.clear()
        flags = invocation._replace(folders=()).flags()
        return self._layer(invocation.language, invocation.unsaved[PRELUDE], flags, invocation, None)

    def _layer(
        self, key: Hashable, text: str, flags: list[str], invocation: ParseCommand, beneath: Precompiled | None
    ) -> Precompiled | None:
        if key not in self._saved:
            path = os.path.join(STUBS, f"layer{len(self._saved)}.h")
            self._saved[key] = precompile(path, flags, {**invocation.unsaved, path: text}, beneath)
        return self._saved[key]


def _continued(beneath: Precompiled | None, path: str, flags: list[str], invocation: ParseCommand) -> Unit | None:
    if beneath is None:
        return None
    unit = beneath.parse(path, flags, invocation.unsaved)
    release_pages()
    return unit
