"""Rewrites Metal source into C++ that means the same, line for line. The prelude defines the macros that it emits."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from gridcheck.project.text import mask

Edit = tuple[int, int, str]

# A pattern that starts with a literal, and only then looks behind, is searched for many times faster.
_DIRECTIVE = re.compile(r"^[ \t]*+#(?:[^\n\\]++|\\\n?)*+", re.MULTILINE)
_MACRO_PARAMETERS = re.compile(r"[ \t]*#[ \t]*define[ \t]+\w+\(([^()]*)\)")
_SYSTEM_HEADER = (
    r"(?:metal_\w+|MetalPerformancePrimitives/[\w./]+"
    r"|(?:TargetConditionals|Availability|stdint|stddef|stdbool|limits|float|assert)\.h|cstdint|cstddef)"
)
_SYSTEM_INCLUDE = re.compile(rf'#[ \t]*(?:include|import)[ \t]*(?:<{_SYSTEM_HEADER}>|"metal_stdlib")')
_SIMD_INCLUDE = re.compile(r"<simd/\w+\.h>")
_HAS_INCLUDE = re.compile(rf"__has_include[ \t]*\([ \t]*<{_SYSTEM_HEADER}>[ \t]*\)")
_SHORT_FLOAT = re.compile(
    r"(?<![\w.])((?:\d++\.\d*+|\.\d++|\d++)(?:[eE][+-]?\d++)?|0[xX][\da-fA-F.]++[pP][+-]?\d++)([hH]|bf|BF)\b"
)
_SHORT_FLOAT_SUFFIX = re.compile(r"[hHbB](?<=[\d.].)[fF]?\b")
_COHERENT = re.compile(
    r"coherent(?<!\wcoherent)\b(?:[ \t]*\([ \t]*\w+[ \t]*\))?"
    r"(?=[\s\\]++(?:device|volatile|const)\b|[ \t]++\w++[ \t]*+[*&])"
)
_STAGE = re.compile(r"^[ \t]*+(vertex|fragment)(?=\s++[\w:]++(?:<[^<>;\n]*+>)?\s++\w++\s*+\()", re.MULTILINE)
_STAGE_AFTER_TYPE = re.compile(r"^[ \t]*+[\w:]++[ \t]++(vertex|fragment)(?=\s++\w++\s*+\()", re.MULTILINE)
_ATTRIBUTES = re.compile(r"\[[ \t]*+\[(?=[\s\\]*+[A-Za-z_])((?:[^\[\];{}]++|\[[^\[\];{}]*+\])*+)\][ \t]*+\]")
_ATTRIBUTE = re.compile(r"[\s\\]*+([\w:]++)[\s\\]*+(?:\((.*)\))?[\s\\]*+", re.DOTALL)
_STANDARD_ATTRIBUTES = frozenset(
    ["maybe_unused", "nodiscard", "noreturn", "fallthrough", "deprecated", "likely", "unlikely", "no_unique_address"]
)
_STATEMENT = re.compile(r"[\s\\]*+(?:for|while|do|if|switch)\b")
_METHOD_SPACE = re.compile(
    r"\)(?:[\s\\]*+(?:const|volatile)\b){0,2}+[\s\\]*+(?P<space>thread|threadgroup|device|constant)\b"
    r"(?P<qualifiers>(?:[\s\\]*+(?:(?:const|volatile|noexcept)\b|&&?)){0,4}+)(?=[\s\\]*+(?P<next>[{;=]|:(?!:)|->))"
)
# An object is most often in thread memory, so that overload wins.
_METHOD_RANK = {"thread": 4, "threadgroup": 3, "device": 2, "constant": 1}
_PARAMETER_RANK = ("thread", "constant", "threadgroup", "device")
_MOST_OVERLOADS = 16
_SPECIALIZATION = re.compile(
    r"\b(?:(?:struct|class)\s++\w++|(?:constexpr|bool)\s++\w++)\s*+<([^;{}()=]{1,200}?)>\s*+[{:;=]"
)
_SPACE = re.compile(r"\b(?:device|constant|threadgroup)\b")
_SPACE_NUMBER = {"device": 1, "constant": 2, "threadgroup": 3}
_INSTANTIATION = re.compile(r"template(?<!\wtemplate)\b(?![\s\\]*+(?:<|struct\b|class\b))")
_NO_INSTANTIATION = re.compile(r"\.\Z|->\Z|::\Z|\bextern\Z")
_END_OF_DECLARATION = re.compile(r"[;{}]|\btemplate\b")
_CONSTANT_KEYWORD = re.compile(r"\b(?:constant|constexpr|static)\b")
_SPECIFIER_MACRO = re.compile(r"\b([A-Z_][A-Z\d_]*+)(?:[\s\\]++[\w:]++){2,3}+[\s\\]*+\Z")
_FUNCTION = re.compile(
    r"\b(?P<name>operator\s*+(?:\(\)|[^\s\w(){};]{1,3})|\w++)\s*+\((?P<parameters>[^(){};]*+)\)"
    r"(?P<qualifiers>(?:\s*+(?:const|noexcept|thread|threadgroup|device|constant)\b){0,3}+)\s*+(?P<next>[{;:])"
)
_ANY_SPACE = re.compile(r"\b(?:thread|threadgroup|constant|device)\b")
_PARAMETER_NAME = re.compile(r"(?<=[\s*&])\w++\s*+(?:=[^,]*+)?(?=,|\Z)")
_BRACE = re.compile(r"[{}]")
_RECORD = re.compile(r"\b(?:struct|class)\s++(\w++)")
_SWIZZLE = re.compile(r"(?:\.|->)[ \t]*+([xyzw]{2,4}|[rgba]{2,4})\b")
_NOT_LAYOUT = re.compile(r"\\(?!\n)|[^\n\\]")
_LONGEST_DECLARATION = 300
_LONGEST_BODY = 20_000


def rewrite(text: str) -> str:
    """`text` as C++, with every token on the line where it was."""
    text = _apply(text, _MetalText(text).spellings())
    return _apply(text, _MetalText(text).instantiations())


def swizzles(text: str) -> frozenset[str]:
    """Every member name in `text` that could pick several lanes of a vector."""
    return frozenset(_SWIZZLE.findall(text))


def _apply(text: str, edits: Iterator[Edit]) -> str:
    pieces = []
    done = 0
    for start, end, replacement in sorted(edits):
        if start >= done:
            pieces += [text[done:start], replacement]
            done = end
    return "".join([*pieces, text[done:]])


def _line_breaks(text: str) -> str:
    """Only the line breaks of `text`, with their continuation marks."""
    return _NOT_LAYOUT.sub("", text)


def _on_lines_with(clue: re.Pattern[str], pattern: re.Pattern[str], code: str) -> Iterator[re.Match[str]]:
    """The matches of a slow pattern that spans no lines, and always holds a quick one."""
    end = 0
    while found := clue.search(code, end):
        end = code.find("\n", found.end()) + 1 or len(code)
        yield from pattern.finditer(code, code.rfind("\n", 0, found.start()) + 1, end)


def split_arguments(text: str, brackets: str = "()") -> list[tuple[int, int]]:
    """The spans between the commas of `text` that are outside `brackets`, which lists opening and closing pairs."""
    spans = []
    depth = start = 0
    for match in re.finditer(f"[,{re.escape(brackets)}]", text):
        if match[0] != ",":
            depth += 1 if match[0] in brackets[::2] else -1
        elif depth == 0:
            spans.append((start, match.start()))
            start = match.end()
    return [*spans, (start, len(text))]


class _MetalText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.code = mask(text)
        self._directives = [match.span() for match in _DIRECTIVE.finditer(self.code)]
        self._directive_starts = [start for start, _ in self._directives]

    def directive_at(self, offset: int) -> tuple[int, int] | None:
        index = bisect_right(self._directive_starts, offset) - 1
        return self._directives[index] if index >= 0 and offset < self._directives[index][1] else None

    def spellings(self) -> Iterator[Edit]:
        for match in _SYSTEM_INCLUDE.finditer(self.text):
            if self.code[match.start()] == "#":
                yield *match.span(), ""
        for match in _SIMD_INCLUDE.finditer(self.code):
            yield *match.span(), "<simd/simd.h>"
        for match in _HAS_INCLUDE.finditer(self.code):
            yield *match.span(), "1"
        for match in _on_lines_with(_SHORT_FLOAT_SUFFIX, _SHORT_FLOAT, self.code):
            point = "." if match[1].isdigit() else ""
            yield *match.span(), f"{match[1]}{point}f16" if match[2] in "hH" else f"((bfloat){match[1]}{point}f)"
        for match in _COHERENT.finditer(self.code):
            yield *match.span(), ""
        for match in (*_STAGE.finditer(self.code), *_STAGE_AFTER_TYPE.finditer(self.code)):
            yield *match.span(1), ""
        for match in _ATTRIBUTES.finditer(self.code):
            yield from self._attributes(match)
        for match in _METHOD_SPACE.finditer(self.code):
            if self.directive_at(match.start()) == self.directive_at(match.start("next")):
                yield from self._method_space(match)
        yield from self._overloads()
        for match in _SPECIALIZATION.finditer(self.code):
            # Only a real address space keeps `S<device T*>` and `S<threadgroup T*>` apart.
            if "*" in match[1] or "&" in match[1]:
                for space in _SPACE.finditer(self.code, *match.span(1)):
                    yield *space.span(), f"__attribute__((address_space({_SPACE_NUMBER[space[0]]})))"

    def instantiations(self) -> Iterator[Edit]:
        for match in _INSTANTIATION.finditer(self.code):
            before = match.start()
            while before and (self.code[before - 1].isspace() or self.code[before - 1] == "\\"):
                before -= 1
            if _NO_INSTANTIATION.search(self.code, max(before - len("extern"), 0), before):
                continue
            directive = self.directive_at(match.start())
            limit = directive[1] if directive else len(self.code)
            stop = _END_OF_DECLARATION.search(self.code, match.end(), limit)
            if (stop and stop[0] != ";") or (not stop and not directive):
                continue
            # A macro may leave the semicolon to its user.
            end = stop.start() if stop else match.end() + len(self.code[match.end() : limit].rstrip("\\\n \t"))
            if end > match.end():
                yield *match.span(), "__GC_INSTANCE("
                yield end, end, ")"

    def _method_space(self, match: re.Match[str]) -> Iterator[Edit]:
        # An object in constant memory is const here, so its methods must be. A constructor cannot be.
        const = match["space"] == "constant" and not re.search(r"\bconst\b", match[0])
        if const:
            name = re.search(
                r"(\w++)\s*+\([^()]*+\Z", self.code[max(match.start() - _LONGEST_DECLARATION, 0) : match.start()]
            )
            const = match["next"] != ":" and not (name and name[1] in self._records)
        yield *match.span("space"), "const" if const else ""
        if match["next"] != "->":
            yield match.end(), match.end(), " __GC_RANK" * _METHOD_RANK[match["space"]] + " "

    @cached_property
    def _records(self) -> frozenset[str]:
        return frozenset(_RECORD.findall(self.code))

    def _overloads(self) -> Iterator[Edit]:
        """Ranks functions that differ only by their parameters' address spaces. Device memory ranks highest.

        If their bodies differ too, each is marked, because a call may now reach another body than it does in Metal.
        """
        groups: dict[tuple[str, ...], list[tuple[tuple[int, ...], re.Match[str]]]] = defaultdict(list)
        for match in _FUNCTION.finditer(self.code):
            if spaces := _ANY_SPACE.findall(match["parameters"]):
                types = _PARAMETER_NAME.sub("", re.sub(r"\bconstant\b", "const", match["parameters"]))
                words = sorted(re.findall(r"\w+|\S", _ANY_SPACE.sub("", types).replace("const const", "const")))
                order = tuple(_PARAMETER_RANK.index(space) for space in spaces)
                groups[match["name"], match["qualifiers"].strip(), *words].append((order, match))
        for group in groups.values():
            orders = sorted({order for order, _ in group})
            if 1 < len(orders) <= _MOST_OVERLOADS:
                differ = len({self._body(match) for _, match in group if match["next"] == "{"}) > 1
                mark = ' __attribute__((annotate("address_space_overload")))' if differ else ""
                for order, match in group:
                    yield (
                        match.start("next"),
                        match.start("next"),
                        mark + " __GC_RANK" * (1 + orders.index(order)) + " ",
                    )

    def _body(self, function: re.Match[str]) -> tuple[str | int, ...]:
        """The function's tokens without address spaces, and with each parameter as its position."""
        start = function.end()
        code = self.code[start : min(self._closing.get(start, start), start + _LONGEST_BODY)]
        names = [name.partition("=")[0].strip() for name in _PARAMETER_NAME.findall(function["parameters"])]
        positions: dict[str, str | int] = {name: index for index, name in enumerate(names)}
        tokens = re.findall(r"\w+|[^\s\\]", _ANY_SPACE.sub("", code))
        return tuple(positions.get(token, token) for token in tokens if token != "const")

    @cached_property
    def _closing(self) -> dict[int, int]:
        closing, opened = {}, []
        for brace in _BRACE.finditer(self.code):
            if brace[0] == "{":
                opened.append(brace.end())
            elif opened:
                closing[opened.pop()] = brace.start()
        return closing

    def _attributes(self, match: re.Match[str]) -> Iterator[Edit]:
        source = self.text[match.start() : match.end()]
        annotations = []
        if not _STATEMENT.match(self.code, match.end()):
            inside = mask(self.text[match.start(1) : match.end(1)], strings=False)
            for start, end in split_arguments(match[1]):
                item = _ATTRIBUTE.fullmatch(inside[start:end])
                if item is None:
                    return
                name, argument = item[1], item[2] and item[2].replace("\\\n", " ").replace("\n", " ")
                if "::" not in name and name not in _STANDARD_ATTRIBUTES:
                    annotations.append(self._annotation(name, argument, match.start()))
                if name == "function_constant":
                    yield from self._function_constant(match)
        replacement = f" __attribute__(({', '.join(annotations)})) " if annotations else " "
        yield *match.span(), replacement + _line_breaks(source)

    def _annotation(self, name: str, argument: str | None, offset: int) -> str:
        directive = self.directive_at(offset)
        parameters = directive and _MACRO_PARAMETERS.match(self.code, directive[0], offset)
        from_macro = not name.islower() or (parameters and name in re.findall(r"\w+", parameters[1]))
        label = f"__GC_TEXT({name})" if from_macro else f'"{name}"'
        if argument is None:
            return f"annotate({label})"
        value = argument if name == "host_name" else f"__GC_TEXT({argument})"
        return f'annotate({label} ":" {value})'

    def _function_constant(self, match: re.Match[str]) -> Iterator[Edit]:
        """Makes the variable `extern`, so that clang cannot fold it. An optional parameter or field is left alone."""
        directive = self.directive_at(match.start())
        low = max(match.start() - _LONGEST_DECLARATION, directive[0] if directive else 0)
        high = min(match.end() + _LONGEST_DECLARATION, directive[1] if directive else len(self.code))
        start = max(low, *(self.code.rfind(mark, low, match.start()) + 1 for mark in ";{},"))
        if not directive and (above := bisect_right(self._directive_starts, match.start())):
            start = max(start, self._directives[above - 1][1])
        stop = re.compile(r"[;,){=]").search(self.code, match.end(), high)
        if (stop and stop[0] != ";") or (not stop and not directive):
            return
        end = stop.start() if stop else high
        declaration = self.code[start : match.start()] + self.code[match.end() : end]
        if "*" in declaration or "&" in declaration:
            return
        keywords = list(_CONSTANT_KEYWORD.finditer(self.code, start, end))
        for keyword in keywords:
            yield *keyword.span(), "extern constant" if keyword is keywords[0] else ""
        if not keywords and (macro := _SPECIFIER_MACRO.search(self.code, start, match.start())):
            yield *macro.span(1), "extern constant"
