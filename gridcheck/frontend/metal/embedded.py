"""Finds Metal source inside host files: in string literals, or in the argument of a stringifying macro."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gridcheck.project.text import mask

# The start of a kernel's definition or instantiation, with a name that is fixed.
KERNEL = re.compile(
    r"\bkernel\b[^;{}\"%]{0,200}?\bvoid[\s\\]++(?:\[\[[^\]]*+\]\]\s*+)?(\w++)[\s\\]*+\("
    r"|\btemplate\s*+\[\[\s*+host_name\s*+\(\s*+\"(\w++)\"\s*+\)"
)
# A kernel whose name the host completes at run time, with the part of the name that is fixed.
OPEN_KERNEL = re.compile(r'(?:\bkernel\b[\] ]++void ++|\bhost_name\(\\?")(\w*+)(?:%|\{|"\s*+[+<,])')
# Apart, because a pattern that starts with one literal is searched for many times faster.
_MENTIONS_KERNEL = re.compile(r"kernel(?:\s*+\]\]|\s++void\b|\s*+,\s*+(?:max_total|host_name))")
_MENTIONS_HOST_NAME = re.compile(r"host_name\s*+\(")
_TOKEN = re.compile(
    r"""//(?:[^\n\\]++|\\\n?)*+ | /\*.*?(?:\*/|\Z) | '(?:[^'\\\n]|\\.){1,8}'
    | R"(?P<tag>[^\s()\\]{0,16})\((?P<raw>.*?)(?:\)(?P=tag)"|\Z)
    | "(?P<plain>(?:[^"\\\n]++|\\.)*+)" """,
    re.DOTALL | re.VERBOSE,
)
# What may stand between two literals of one text: nothing, a stringified macro, or an append.
_GLUE = re.compile(
    r"[\s\\]*+(?:[A-Z_]\w*+\((?P<macro>\w++)\)|\+|<<|;\s*+\w++\s*+(?:\+=|<<))?[\s\\]*+(?:@|u8)?",
)
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": " ", "r": "", "0": "", "\n": ""}
_HOST_CONSTANT = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+[-\w()*/+<> \t]+$", re.MULTILINE)
_LOOKS_LIKE_METAL = re.compile(r"#\s*define\s+\w|\b(?:struct|inline|constant|typedef|using|template|device)\s+[\w<]")
_MACRO_CALL = re.compile(r"(\w++)\s*+\(|[()]")


@dataclass(frozen=True)
class Snippet:
    """One text. `pieces` pairs each stretch of it with the host line that it is written on."""

    pieces: tuple[tuple[int, str], ...]
    host_macros: tuple[tuple[int, str], ...] = ()

    @property
    def text(self) -> str:
        return "".join(text for _, text in self.pieces)

    @property
    def line(self) -> int:
        return self.pieces[0][0]

    @property
    def kernel_names(self) -> list[str]:
        return [match[1] or match[2] for match in KERNEL.finditer(mask(self.text, strings=False))]

    @property
    def whole(self) -> bool:
        """False for a fragment that the host completes at run time."""
        code = mask(self.text)
        balanced = code.count("{") == code.count("}") and code.count("(") == code.count(")")
        return balanced and not re.search(r"\)\s*+\{\{", code)


def may_hold_kernel(text: str) -> bool:
    """A quick test that spares most files a closer look."""
    return bool(_MENTIONS_KERNEL.search(text) or _MENTIONS_HOST_NAME.search(text))


def snippets(text: str) -> list[Snippet]:
    """The texts in a host file that look like Metal, in file order."""
    found = [*_literals(text), *_stringified(text)]
    return sorted((s for s in found if s.kernel_names or _LOOKS_LIKE_METAL.search(s.text)), key=lambda s: s.line)


def traced(text: str, host: str, fallback: int) -> Snippet:
    """Text that a host has put together, with each line at the likeliest line of the host's file."""
    lines = text.splitlines(keepends=True)
    matcher = difflib.SequenceMatcher(None, list(map(_gist, lines)), list(map(_gist, host.split("\n"))), False)
    places = {a + i: b + i + 1 for a, b, size in matcher.get_matching_blocks() for i in range(size)}
    places = {index: line for index, line in places.items() if len(_gist(lines[index])) > 3}
    first = min(places, default=0)
    line = max(0, places.get(first, fallback) - first - 1)
    pieces = []
    for index, piece in enumerate(lines):
        line = places.get(index, line + bool(places))
        pieces.append((line or 1, piece))
    return Snippet(tuple(pieces))


def _gist(line: str) -> str:
    return re.sub(r"\\n|\W", "", line)


def lay_out(chosen: Sequence[Snippet]) -> str:
    """The snippets as one source in which each line of code has its host line's number.

    A directive needs a line to itself. If it shares one, what follows slips down until there is room again.
    """
    lines = [""]
    macros = sorted({macro for snippet in chosen for macro in snippet.host_macros})
    groups = [[(line, text + "\n")] for line, text in macros] + [list(snippet.pieces) for snippet in chosen]
    closed = False
    for pieces in sorted(groups):
        for statement in _logical_lines(pieces):
            directive = statement[0][1].lstrip().startswith("#")
            if directive and re.match(r"\s*#\s*(?:include|import)\s*<metal_", statement[0][1]):
                continue
            if closed or (directive and lines[-1].strip()):
                lines.append("")
            for index, (line, text) in enumerate(statement):
                if index == 0 or (not directive and _may_break(lines[-1], text)):
                    lines += [""] * (line - len(lines))
                lines[-1] += text
            closed = directive or lines[-1].endswith("\\")
            lines[-1] += "" if closed else " "
    return "\n".join(lines) + "\n"


def _may_break(before: str, after: str) -> bool:
    return before.count('"') % 2 == 0 and (before[-1:] in " \t;{}()," or after[:1] in " \t;{}(),")


def _logical_lines(pieces: list[tuple[int, str]]) -> Iterator[list[tuple[int, str]]]:
    """The pieces without comments, grouped by the text's own lines. Blank lines are dropped."""
    code = mask("".join(text for _, text in pieces), strings=False)
    current: list[tuple[int, str]] = []
    offset = 0
    for line, original in pieces:
        for index, text in enumerate(code[offset : offset + len(original)].split("\n")):
            if index and current:
                yield current
                current = []
            if current or text.strip():
                current.append((line, text))
        offset += len(original)
    if current:
        yield current


def _by_line(line: int, text: str) -> Iterator[tuple[int, str]]:
    yield from enumerate(re.findall(r"[^\n]*\n|[^\n]+", text), line)


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda match: _ESCAPED.get(match[1], match[1]), text)


def _host_macros(text: str, before: int, used: str) -> tuple[tuple[int, str], ...]:
    """The host's own constants that `used` needs, which its preprocessor would have written into the text."""
    code = mask(text[:before])
    names = set(re.findall(r"\w+", used))
    found = []
    for match in reversed(list(_HOST_CONSTANT.finditer(code))):
        if match[1] in names:
            names.update(re.findall(r"\w+", match[0]))
            found.append((code.count("\n", 0, match.start()) + 1, match[0]))
    return tuple(found)


def _literals(text: str) -> Iterator[Snippet]:
    pieces: list[tuple[int, str]] = []
    macros: list[tuple[int, str]] = []
    line, counted, end = 1, 0, 0
    for match in _TOKEN.finditer(text):
        group = "raw" if match["raw"] is not None else "plain"
        if match[group] is None:
            continue
        line += text.count("\n", counted, match.start(group))
        counted = match.start(group)
        glue = _GLUE.fullmatch(mask(text[end : match.start()])) if pieces else None
        if pieces and glue is None:
            yield Snippet(tuple(pieces), tuple(macros))
            pieces, macros = [], []
        elif glue and glue["macro"]:
            pieces.append((pieces[-1][0], glue["macro"]))
            macros += _host_macros(text, match.start(), glue["macro"])
        pieces += [(at, part if group == "raw" else _unescape(part)) for at, part in _by_line(line, match[group])]
        end = match.end()
    if pieces:
        yield Snippet(tuple(pieces), tuple(macros))


def _stringified(text: str) -> Iterator[Snippet]:
    code = mask(text)
    if not KERNEL.search(code):
        return
    opened: list[re.Match[str]] = []
    calls = []
    for match in _MACRO_CALL.finditer(code):
        if match[0] != ")":
            opened.append(match)
        elif opened:
            call = opened.pop()
            if call[1]:
                calls.append((call.end(), match.start(), call[1]))
    # The innermost call around a kernel is the macro; its other uses hold the kernel's helpers.
    macros = set()
    for kernel in KERNEL.finditer(code):
        around = [call for call in calls if call[0] <= kernel.start() < call[1]]
        if around:
            macros.add(max(around)[2])
    for start, end, name in calls:
        if name in macros and ";" in code[start:end]:
            pieces = tuple(_by_line(code.count("\n", 0, start) + 1, text[start:end]))
            yield Snippet(pieces, _host_macros(text, start, code[start:end]))
