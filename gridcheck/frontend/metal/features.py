"""Feature macros: what the build may switch in Metal source, and which kernels each switch can change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gridcheck.frontend.metal.sources import MetalSources, defaulted_macros
from gridcheck.project.text import mask

_DIRECTIVE = re.compile(r"^[ \t]*+#[ \t]*+(\w++)((?:[^\n\\]++|\\\n?)*+)", re.MULTILINE)
_NAME = re.compile(r"\b[A-Za-z_]\w*")
_IS_METAL = re.compile(r"(?:defined\(?)?__METAL(?:_VERSION)?__\)?")
# A branch that holds only a mark such as `@embed-common.h@` is for a build step to fill in, and is no build by itself.
_PLACEHOLDER = re.compile(
    r"^[ \t]*+#[ \t]*+if(?:def| defined)?[ \t(]*+(\w++)\)?[ \t]*+\n\s*+\w*+[-.@$][-.@$\w]*+\s++#", re.MULTILINE
)
_TESTS = ("if", "ifdef", "ifndef", "elif", "elifdef", "elifndef")


class ConditionalLines(NamedTuple):
    """The lines from an `#if` to its `#endif`, and the features that any of its conditions test."""

    first: int
    last: int
    features: frozenset[str]


def find_features(sources: MetalSources) -> dict[str, str]:
    """Each macro that Metal source tests and never defines, and that host code or a build file sets, with its value.

    A macro that has a default counts too, if an option of the build replaces that.
    """
    paths = dict.fromkeys(path for part in sources.roots for path in sources.files(part))
    texts = [sources.text(path) for path in paths] + [sources.part_text(part) for part in sources.roots if part.line]
    codes = [mask(text) for text in texts if "#" in text]
    tested: set[str] = set()
    defined = {define.partition("=")[0] for define in sources.defines}
    for code in codes:
        defined.update(_PLACEHOLDER.findall(code))
        for word, rest in _DIRECTIVE.findall(code):
            if word in _TESTS:
                tested.update(_tested(rest))
            elif word == "define":
                defined.update(_NAME.findall(rest)[:1])
    open_names = {name for name in tested - defined if not name.startswith("__") and name != "defined"}
    features = {}
    for name in sorted(open_names):
        setting = sources.setting(name)
        numbers = sorted(value for value in setting.values if value.strip("0")) if setting else []
        # A macro that is used as a number has no value that is safe to guess.
        if setting and (numbers or not any(_used_as_value(name, code) for code in codes)):
            features[name] = numbers[0] if numbers else "1"
    given = {define.partition("=")[0] for define in sources.defines}
    for name in sorted({name for code in codes for name in defaulted_macros(code)} - given):
        if value := sources.optional_value(name):
            features[name] = value
    return features


def _tested(condition: str) -> list[str]:
    """The macros that can change the outcome. None can, where being Metal is enough."""
    alternatives = [] if "&&" in condition else ["".join(part.split()) for part in condition.split("||")]
    return [] if any(_IS_METAL.fullmatch(part) for part in alternatives) else _NAME.findall(condition)


def _used_as_value(name: str, code: str) -> bool:
    if name not in code:
        return False
    outside = _DIRECTIVE.sub(lambda match: "" if match[1] in (*_TESTS, "undef", "error") else match[0], code)
    return re.search(rf"\b{name}\b", outside) is not None


class Influence:
    """Which features can change a piece of code: those around it, in it, and in all that it mentions by name."""

    def __init__(self, texts: Mapping[str, str], features: Iterable[str]) -> None:
        self._features = frozenset(features)
        self._lines: dict[str, list[str]] = {}
        self._regions: dict[str, list[ConditionalLines]] = {}
        self._definitions: list[tuple[str, str, int, int]] = []
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._mentioned: dict[tuple[str, int, int], set[str]] = {}
        self._bearing: dict[tuple[str, int, str], frozenset[str]] = {}
        self._everywhere: set[str] = set()
        self.tested: set[str] = set()
        self.entangled = False  # one branch depends on several features, so that "none" and "all" may both miss it
        for path, text in texts.items():
            code = mask(text)
            self._lines[path] = code.split("\n")
            self._regions[path] = list(self._read(path, code))

    def _read(self, path: str, code: str) -> Iterator[ConditionalLines]:
        stack: list[tuple[int, set[str]]] = []
        line, counted = 1, 0
        for match in _DIRECTIVE.finditer(code):
            line += code.count("\n", counted, match.start())
            counted = match.start()
            word, names = match[1], _NAME.findall(match[2])
            if word.startswith("if"):
                stack.append((line, set()))
            if word in _TESTS and stack:
                stack[-1][1].update(self._features.intersection(_tested(match[2])))
                self.tested |= stack[-1][1]
                self.entangled |= len({name for _, tested in stack for name in tested}) > 1
            elif word == "endif" and stack:
                first, tested = stack.pop()
                if tested:
                    yield ConditionalLines(first, line, frozenset(tested))
            elif word == "define" and names:
                self._definitions.append((names[0], path, line, line + match[0].count("\n")))
            elif word in ("include", "import") and '"' in match[2]:
                self._everywhere.update(*(tested for _, tested in stack))

    def spread(self, definitions: Iterable[tuple[str, str, int, int]]) -> None:
        """Takes each declaration's name, path, first and last line, and follows mentions between them."""
        users: dict[str, set[str]] = defaultdict(set)
        self._by_name.clear()
        self._bearing.clear()
        for name, path, first, last in {*definitions, *self._definitions}:
            self._by_name[name] |= self._around(path, first, last)
            for mentioned in self._mentions(path, first, last):
                users[mentioned].add(name)
        pending = [name for name, features in self._by_name.items() if features]
        while pending:
            name = pending.pop()
            for user in users[name]:
                if not self._by_name[name] <= self._by_name[user]:
                    self._by_name[user] |= self._by_name[name]
                    pending.append(user)

    def on(self, path: str, line: int, text: str) -> frozenset[str]:
        """The features that bear on a declaration at that line, whose expanded form is `text`."""
        if (key := (path, line, text)) not in self._bearing:
            names = {*_NAME.findall(text), *self._mentions(path, line, line)}
            named = (self._by_name[name] for name in names if name in self._by_name)
            self._bearing[key] = frozenset(self._around(path, line, line).union(self._everywhere, *named))
        return self._bearing[key]

    def _around(self, path: str, first: int, last: int) -> set[str]:
        regions = self._regions.get(path, ())
        return {name for region in regions if region.first <= last and first <= region.last for name in region.features}

    def _mentions(self, path: str, first: int, last: int) -> set[str]:
        if (key := (path, first, last)) not in self._mentioned:
            self._mentioned[key] = set(_NAME.findall("\n".join(self._lines.get(path, [])[first - 1 : last])))
        return self._mentioned[key]
