"""Finds identifiers in host code without parsing it. Every test here errs towards yes: clang has the last word."""

import os
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.project.includes import include_graph, shared_depth, vendored_library
from gridcheck.project.text import line_of, mask, read_source
from gridcheck.project.tree import SourceTree

_METAL_SYNTAX = re.compile(
    r"<metal_\w+>|\busing namespace metal\b|\[\[\s*(?:kernel|buffer|thread\w*_in_\w+)\b|\bkernel void\b"
)
_DEFINE = re.compile(r"[ \t]*#[ \t]*define[ \t]+(\w+)(?:\(([^)]*)\))?")
_DEFINITION_OF_MACRO = re.compile(r"^" + _DEFINE.pattern + r"((?:[^\n\\]+|\\\n?)*+)", re.MULTILINE)
_PASTE = re.compile(r"\b\w+(?:\s*##\s*\w+)+")
_PARENTHESIS = re.compile(r"[()]")
_CALL_AT_MARGIN = re.compile(r"^(?:\w+|[ \t]*[A-Z][A-Z0-9_]+)[ \t]*\(", re.MULTILINE)
_PARAMETERS = re.compile(r"\s*(?:<[^;{}()]*>)?\s*\)?\s*\(")
# What follows a call in a list of arguments or in an expression cannot follow a definition's parameters.
_BODY = re.compile(r"(?!\s*(?:[,*<>]|-(?!>)))(?:[\w\s&*<>:,\[\]\\#-]|\((?:[^()]|\([^()]*\))*\))*+\{")
_OBJC_HEAD = re.compile(r"[ \t]*[-+][ \t]*\(")
_OBJC_BODY = re.compile(r"[^;{]*;?\s*\{")
_AFTER_VARIABLE = re.compile(r"\s*[=;,\[({)]|\s+\w")
_LAST_TOKEN = re.compile(r"(\w+|->|::|\S)?[\s\\]*\Z")
_BEFORE_EXPRESSION = frozenset(
    ("return", "else", "do", "case", "throw", "new", "co_await", "co_return", "not", "and", "or")
)
_LOOK_BEHIND = 80

# A recorded search is a word, followed by one of these if only its definitions were looked for.
FUNCTION_DEFINITION = "{"
VARIABLE_DEFINITION = "="


class Mention(NamedTuple):
    """A whole word at `start:end` of `code`, which is the masked text of `path`."""

    path: str
    code: str
    start: int
    end: int

    @property
    def line(self) -> int:
        return line_of(self.code, self.start)

    @property
    def macro(self) -> str | None:
        """The macro whose definition this is in."""
        define = _DEFINE.match(self.code, self._logical_line_start)
        return define[1] if define else None

    @property
    def is_declaration(self) -> bool:
        """Surely the name in a function's declaration, and so no use of it."""
        if _OBJC_HEAD.match(self.code, self._logical_line_start):
            return re.search(r"[;{]", self.code[self._logical_line_start : self.start]) is None and self._at_margin
        before = self._previous
        follows_type = before.isidentifier() and not before.isupper() and before not in _BEFORE_EXPRESSION
        same_line = before in self.code[self.code.rfind("\n", 0, self.start) + 1 : self.start]
        return follows_type and same_line and self.code.startswith("(", self.end) and not self.macro

    @property
    def may_declare(self) -> bool:
        return self._follows_type or self._previous in ("", ";", "{", "}", ":", ")", "]") or self._in_macro_call

    @property
    def may_define_function(self) -> bool:
        if _OBJC_HEAD.match(self.code, self._logical_line_start):
            return _OBJC_BODY.match(self.code, self.end) is not None
        if self.code.startswith("operator", self.start) or self._in_macro_call:
            return True
        parameters = _PARAMETERS.match(self.code, self.end)
        return parameters is not None and _BODY.match(self.code, closing(self.code, parameters.end())) is not None

    @property
    def may_define_variable(self) -> bool:
        declarator = self._follows_type or self._previous in (",", "}")
        return (declarator and _AFTER_VARIABLE.match(self.code, self.end) is not None) or self._in_macro_call

    @property
    def macro_call_line(self) -> int | None:
        """Where a macro call that has this among its arguments starts, if that call may be outside any function."""
        for call in _CALL_AT_MARGIN.finditer(self.code, 0, self.start):
            if closing(self.code, call.end()) > self.start:
                return line_of(self.code, call.start())
        return None

    @property
    def _in_macro_call(self) -> bool:
        call = _CALL_AT_MARGIN.match(self.code, self._logical_line_start)
        return call is not None and self._at_margin and call.end() <= self.start

    @property
    def _at_margin(self) -> bool:
        return not self.code[self._logical_line_start].isspace()

    @property
    def _follows_type(self) -> bool:
        before = self._previous
        return before in ("*", "&", ">", "::") or (before.isidentifier() and before not in _BEFORE_EXPRESSION)

    @property
    def _previous(self) -> str:
        token = _LAST_TOKEN.search(self.code, max(0, self.start - _LOOK_BEHIND), self.start)
        return (token and token[1]) or ""

    @property
    def _logical_line_start(self) -> int:
        start = self.code.rfind("\n", 0, self.start) + 1
        while start > 1 and self.code[start - 2] == "\\":
            start = self.code.rfind("\n", 0, start - 1) + 1
        return start


def closing(code: str, inside: int) -> int:
    """The offset just past the parenthesis that closes the one before `inside`."""
    depth = 1
    for parenthesis in _PARENTHESIS.finditer(code, inside):
        depth += 1 if parenthesis[0] == "(" else -1
        if depth == 0:
            return parenthesis.end()
    return len(code)


def _whole_word(word: str) -> re.Pattern[str]:
    # The word comes first in the pattern, so that `re` can search for it as a literal.
    return re.compile(rf"{re.escape(word)}(?<!\w{re.escape(word)})(?!\w)")


def searched_word(search: str) -> str:
    return search.rstrip(FUNCTION_DEFINITION + VARIABLE_DEFINITION)


def answers(code: str, search: str) -> bool:
    """Whether the masked text `code` has a mention that a recorded search would find."""
    mentions = (Mention("", code, *match.span()) for match in _whole_word(searched_word(search)).finditer(code))
    if search.endswith(FUNCTION_DEFINITION):
        return any(mention.may_define_function for mention in mentions)
    return any(mention.may_define_variable or not search.endswith(VARIABLE_DEFINITION) for mention in mentions)


class HostText:
    """The text of every file that is, or may be part of, a host translation unit."""

    def __init__(self, tree: SourceTree) -> None:
        self.graph = include_graph(tree)
        self.unreadable: dict[str, str] = {}
        self._tree = tree
        self._masked: dict[str, str] = {}
        self._mentions: dict[tuple[str, str], list[Mention]] = {}
        self._containing: dict[str, list[str]] = {}

    @cached_property
    def roots(self) -> frozenset[str]:
        """The files that are parsed by themselves: sources that no other includes, and headers that none does."""
        graph, sources = self.graph, self._tree.host_files
        included = {path for source in sources for path in graph.transitive(source)}
        roots = {source for source in sources if source not in included}
        reached = {path for root in roots for path in graph.transitive(root)}
        roots.update(source for source in sources if source not in reached)  # sources that include each other
        on_gpu = {path for kernel in self._tree.kernel_files for path in graph.transitive(kernel)}
        orphans = (path for path in self._tree.headers if path not in included and path not in on_gpu)
        return frozenset(roots.union(path for path in orphans if self._is_host_header(path)))

    @cached_property
    def texts(self) -> dict[str, str]:
        paths = {path for root in self.roots for path in (root, *self.graph.transitive(root))}
        return {path: self._read(path) for path in sorted(paths) if not vendored_library(path)}

    def mentions(self, word: str, within: Collection[str] | None = None) -> list[Mention]:
        """Where `word` is written, outside comments and literals."""
        if word not in self._containing:
            self._containing[word] = [path for path, text in self.texts.items() if word in text]
        paths = (path for path in self._containing[word] if within is None or path in within)
        return [mention for path in paths for mention in self._mentions_in(path, word)]

    def macros_pasting(self, word: str) -> list[tuple[str, str]]:
        """The file and name of each macro that can build `word` with `##`."""
        found = []
        for path, macro, pattern in self._pastes:
            if match := pattern.fullmatch(word):
                # With one parameter the argument is known, and it must be written or pasted somewhere too.
                argument = match[1] if pattern.groups == 1 else ""
                if not argument or self.mentions(argument) or self.macros_pasting(argument):
                    found.append((path, macro))
        return found

    def roots_seeing(self, paths: Collection[str]) -> frozenset[str]:
        """The roots that are, or include, one of `paths`."""
        return self.roots.intersection(file for path in paths for file in (path, *self.graph.includers(path)))

    def files_of(self, roots: Collection[str]) -> set[str]:
        return {path for root in roots for path in (root, *self.graph.transitive(root))}

    def roots_for(self, path: str, among: Collection[str]) -> list[str]:
        """Those of `among` through which `path` can be parsed, best first: itself, its namesake, the nearest."""
        stem = os.path.splitext(os.path.basename(path))[0]
        wants_objc = "__OBJC__" in self.texts.get(path, "")
        candidates = (file for file in (path, *self.graph.includers(path)) if file in among)
        return sorted(
            candidates,
            key=lambda root: (
                wants_objc and not root.endswith((".m", ".mm")),
                root != path,
                os.path.splitext(os.path.basename(root))[0] != stem,
                -shared_depth(root, path),
            ),
        )

    def _read(self, path: str) -> str:
        try:
            return read_source(path)
        except GridcheckError as error:
            self.unreadable[path] = str(error)
            return ""

    def _is_host_header(self, path: str) -> bool:
        if vendored_library(path):
            return False
        text = self._read(path)
        return not (_METAL_SYNTAX.search(text) and _METAL_SYNTAX.search(mask(text)))

    def _code(self, path: str) -> str:
        if path not in self._masked:
            self._masked[path] = mask(self.texts[path])
        return self._masked[path]

    def _mentions_in(self, path: str, word: str) -> list[Mention]:
        if (path, word) not in self._mentions:
            whole = _whole_word(word)
            code = self._code(path) if whole.search(self.texts[path]) else ""
            self._mentions[path, word] = [Mention(path, code, *match.span()) for match in whole.finditer(code)]
        return self._mentions[path, word]

    @cached_property
    def _pastes(self) -> list[tuple[str, str, re.Pattern[str]]]:
        return [
            (path, macro, pattern)
            for path, text in self.texts.items()
            if "##" in text
            for macro, pattern in dict.fromkeys(pasted_names(text))
        ]


def pasted_names(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    """Each macro in `text` that uses `##`, with a pattern for the names that it can build."""
    for macro, parameters, body in _DEFINITION_OF_MACRO.findall(text):
        variable = {*re.findall(r"\w+", parameters), "__VA_ARGS__"}
        for paste in _PASTE.findall(body) if "##" in body else ():
            pieces = re.split(r"\s*##\s*", paste)
            # With no fixed letters it would match every name in the tree.
            if any(piece.strip("_") for piece in pieces if piece not in variable):
                yield macro, re.compile("".join(r"(\w*)" if piece in variable else piece for piece in pieces))
