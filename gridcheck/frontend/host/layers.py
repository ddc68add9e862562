"""Parses C++ sources on top of precompiled headers: our stubs, and then the headers that many of them open with."""

import os
from collections import Counter
from collections.abc import Hashable

from gridcheck.frontend.clang.precompiled import Precompiled, precompile, release_pages
from gridcheck.frontend.clang.unit import Unit
from gridcheck.frontend.host.options import STUBS, Invocation
from gridcheck.project.shared_headers import SharedHeaders
from gridcheck.project.tree import SourceTree

_STUBS_WORTH_SAVING_AT = 3  # uses; a unit reads the same with the stubs precompiled or not
_MOST_KEPT = 64  # each holds a file open


class HostLayers:
    def __init__(self, tree: SourceTree) -> None:
        self._shared = SharedHeaders(tree)
        self._uses: Counter[Hashable] = Counter()
        self._saved: dict[Hashable, Precompiled | None] = {}

    def parse(self, path: str, invocation: Invocation) -> Unit | None:
        """None if there is nothing to share, or if what is shared has errors."""
        flags, unsaved = invocation
        # Clang wraps the initializers that it loads, which hides the messages behind an Objective-C property.
        if flags[1] != "c++":
            return None
        headers = self._shared.first_read(path)
        without_folders = tuple(_without(flags, "-iquote", "-I"))
        self._uses[without_folders] += 1
        if not headers and self._uses[without_folders] < _STUBS_WORTH_SAVING_AT:
            return None
        if len(self._saved) >= _MOST_KEPT:
            self._saved.clear()
        beneath = self._layer(without_folders, "", Invocation(list(without_folders), unsaved), None)
        flags = _without(flags, "-include")
        for header in headers:
            if beneath:
                eager = Invocation([*flags, "-fpch-instantiate-templates"], unsaved)
                beneath = self._layer((beneath, header, *flags), f'#include "{header}"\n', eager, beneath)
        unit = beneath.parse(path, flags, unsaved) if beneath else None
        release_pages()
        return unit

    def _layer(
        self, key: Hashable, text: str, invocation: Invocation, beneath: Precompiled | None
    ) -> Precompiled | None:
        if key not in self._saved:
            path = os.path.join(STUBS, f"layer{len(self._saved)}.h")
            self._saved[key] = precompile(path, invocation.flags, {**invocation.unsaved, path: text}, beneath)
        return self._saved[key]


def _without(flags: list[str], option: str, prefix: str | None = None) -> list[str]:
    """Drops each `option` with its value, and each flag that starts with `prefix`."""
    pairs = zip(["", *flags], flags, strict=False)
    return [flag for before, flag in pairs if option not in (before, flag) and not (prefix and flag.startswith(prefix))]
