"""Finds identifiers in host code without parsing it. Every test here errs towards yes: clang has the last word."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from operator import attrgetter
from typing import Literal, NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.project.includes import include_graph, shared_depth, vendored_library
from gridcheck.project.reads import memoized, question
from gridcheck.project.text import line_of, mask, read_source, text_or_nothing
from gridcheck.project.tree import SourceTree, TreeView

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
_LAST_TOKEN_REVERSED = re.compile(r"[\s\\]*(\w+|>-|::|\S|)")
_BEFORE_EXPRESSION = frozenset(
    ("return", "else", "do", "case", "throw", "new", "co_await", "co_return", "not", "and", "or")
)
_METHOD_HEAD = re.compile(r"^(?=\w)[^;{}()\n]*?(\w+)::\w+\s*\([^;{}]*\{", re.MULTILINE)
_QUALIFIER = re.compile(r"\b(\w+)::\Z")
_LOOK_BEHIND = 80

_EXTERN = re.compile(r"\s*extern\s[^={]*")
_ONLY_WORDS = bytes(byte if re.match(rb"\w", bytes([byte])) else 0x20 for byte in range(256))

# What a search looks for: a property of `Mention`. The narrower it is, the fewer edits change its answer.
Role = Literal["word", "may_use", "may_declare", "may_define_function", "may_define_variable", "macro"]


class Mention(NamedTuple):
    """A whole word at `start:end` of `code`, the masked text of `path`. It may be in the definition of a `macro`.

    The search that found it vouches for `path` and `macro`. Everything else goes through `code`, which is a read.
    """

    path: str
    word: str
    start: int
    macro: str | None
    read: Callable[[str], str]

    @property
    def code(self) -> str:
        return self.read(self.path)

    @property
    def end(self) -> int:
        return self.start + len(self.word)

    @property
    def line(self) -> int:
        return line_of(self.code, self.start)

    @property
    def may_use(self) -> bool:
        return not self.is_declaration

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
        code = self.code
        if _EXTERN.fullmatch(code[code.rfind("\n", 0, self.start) + 1 : code.find(";", self.end)]):
            return False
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
    def qualifier(self) -> str | None:
        """The plain name that is written before it with `::`."""
        found = _QUALIFIER.search(self.code, max(0, self.start - _LOOK_BEHIND), self.start)
        return found and found[1]

    @property
    def method_of(self) -> str | None:
        """The class, if this is surely within a method of it that is defined outside the class."""
        code = self.code
        for head in reversed([*_METHOD_HEAD.finditer(code, code.rfind("\n}", 0, self.start) + 1, self.start)]):
            since = code[head.start() : self.start]
            return head[1] if since.count("{") > since.count("}") else None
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
        token = _LAST_TOKEN_REVERSED.match(self.code[max(0, self.start - _LOOK_BEHIND) : self.start][::-1])
        return token[1][::-1] if token else ""

    @property
    def _logical_line_start(self) -> int:
        return _logical_line_start(self.code, self.start)


def _logical_line_start(code: str, offset: int) -> int:
    start = code.rfind("\n", 0, offset) + 1
    while start > 1 and code[start - 2] == "\\":
        start = code.rfind("\n", 0, start - 1) + 1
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


class HostText(TreeView):
    """The text of every file that is, or may be part of, a host translation unit."""

    def __init__(self, tree: SourceTree) -> None:
        super().__init__(tree)
        self.graph = include_graph(tree)
        self._found: dict[tuple[str, Role], list[Mention]] = {}

    @property
    @question
    def roots(self) -> frozenset[str]:
        """The files that are parsed by themselves: sources that no other includes, and headers that none does."""
        graph, sources = self.graph, self.tree.host_files
        included = {path for source in sources for path in graph.transitive(source)}
        roots = {source for source in sources if source not in included}
        reached = {path for root in roots for path in graph.transitive(root)}
        roots.update(source for source in sources if source not in reached)  # sources that include each other
        on_gpu = {path for kernel in self.tree.kernel_files for path in graph.transitive(kernel)}
        orphans = (path for path in self.tree.headers if path not in included and path not in on_gpu)
        return frozenset(roots.union(path for path in orphans if _is_host_header(path)))

    @property
    @question
    def unreadable(self) -> dict[str, str]:
        """Why each file that a source includes, or is, cannot be read."""
        reasons = {}
        for path in sorted(self.files_of(self.tree.host_files)):
            try:
                read_source(path)
            except GridcheckError as error:
                reasons[path] = str(error)
        return reasons

    @memoized
    def text(self, path: str) -> str:
        """Empty for a copy of a library that we have stubs for."""
        return "" if vendored_library(path) else text_or_nothing(path)

    def mentions(self, word: str, within: Collection[str] | None = None, role: Role = "word") -> list[Mention]:
        """Where `word` is written, outside comments and literals."""
        self._places(word, role)
        return [mention for mention in self._found[word, role] if within is None or mention.path in within]

    @question
    def _places(self, word: str, role: Role) -> list[tuple[str, str | None]]:
        """Makes the search. Its answer leaves out the offsets, so that it outlasts edits around them."""
        if role == "word":
            whole, found = _whole_word(word), []
            pieces = _pieces(word)
            for path in (path for path, held in self._index.items() if pieces <= held):
                code = self._code(path)
                for match in whole.finditer(code):
                    define = _DEFINE.match(code, _logical_line_start(code, match.start()))
                    found.append(Mention(path, word, match.start(), define[1] if define else None, self._code))
        else:
            found = list(filter(attrgetter(role), self.mentions(word)))
        self._found[word, role] = found
        return list(dict.fromkeys((mention.path, mention.macro) for mention in found))

    @question
    def macros_pasting(self, word: str) -> list[tuple[str, str, str]]:
        """The file and name of each macro that can build `word` with `##`, and the argument that takes, if known."""
        found = []
        for path, macro, pattern in self._pastes:
            if match := pattern.fullmatch(word):
                # With one parameter the argument is known, and it must be written or pasted somewhere too.
                argument = match[1] if pattern.groups == 1 else ""
                if not argument or self.macros_pasting(argument) or self.mentions(argument, role="macro"):
                    found.append((path, macro, ""))
                elif self.mentions(argument):
                    found.append((path, macro, argument))
        return found

    @question
    def macros_with(self, pattern: str) -> list[tuple[str, str, str]]:
        """The name, parameters and body of each macro whose body has a match of the pattern."""
        texts = (path for path, words in self._index.items() if b"define" in words)
        macros = (each for path in texts for each in _DEFINITION_OF_MACRO.findall(self._code(path)))
        return list(dict.fromkeys(macro for macro in macros if re.search(pattern, macro[2])))

    def roots_seeing(self, paths: Collection[str]) -> frozenset[str]:
        """The roots that are, or include, one of `paths`."""
        return frozenset(root for path in paths for root in self._roots_seeing(path))

    @question
    def _roots_seeing(self, path: str) -> list[str]:
        return [file for file in (path, *self.graph.includers(path)) if file in self.roots]

    def files_of(self, roots: Collection[str]) -> frozenset[str]:
        return self._files_of(tuple(sorted(roots)))

    @question
    def _files_of(self, roots: tuple[str, ...]) -> frozenset[str]:
        return frozenset(path for root in roots for path in (root, *self.graph.transitive(root)))

    def roots_for(self, path: str, among: Collection[str]) -> list[str]:
        """Those of `among` through which `path` can be parsed, best first: itself, its namesake, the nearest."""
        stem = os.path.splitext(os.path.basename(path))[0]
        wants_objc = "__OBJC__" in self.text(path)
        return sorted(
            (root for root in self._roots_seeing(path) if root in among),
            key=lambda root: (
                wants_objc and not root.lower().endswith((".m", ".mm")),
                root != path,
                os.path.splitext(os.path.basename(root))[0] != stem,
                -shared_depth(root, path),
            ),
        )

    @memoized
    def _code(self, path: str) -> str:
        return mask(self.text(path))

    @cached_property
    def _index(self) -> dict[str, set[bytes]]:
        return {path: _pieces(self.text(path)) for path in sorted(self.files_of(self.roots))}

    @cached_property
    def _pastes(self) -> list[tuple[str, str, re.Pattern[str]]]:
        texts = ((path, self.text(path)) for path in sorted(self.files_of(self.roots)))
        return [(path, *paste) for path, text in texts if "##" in text for paste in dict.fromkeys(pasted_names(text))]


def _pieces(text: str) -> set[bytes]:
    """The runs of ASCII letters, digits and underscores. A pattern would take several times as long."""
    return set(text.encode().translate(_ONLY_WORDS).split())


def _is_host_header(path: str) -> bool:
    if vendored_library(path):
        return False
    text = text_or_nothing(path)
    return not (_METAL_SYNTAX.search(text) and _METAL_SYNTAX.search(mask(text)))


def pasted_names(text: str) -> Iterator[tuple[str, re.Pattern[str]]]:
    """Each macro in `text` that uses `##`, with a pattern for the names that it can build."""
    for macro, parameters, body in _DEFINITION_OF_MACRO.findall(text):
        variable = {*re.findall(r"\w+", parameters), "__VA_ARGS__"}
        for paste in _PASTE.findall(body) if "##" in body else ():
            pieces = re.split(r"\s*##\s*", paste)
            # With no fixed letters it would match every name in the tree.
            if any(piece.strip("_") for piece in pieces if piece not in variable):
                yield macro, re.compile("".join(r"(\w*)" if piece in variable else piece for piece in pieces))
