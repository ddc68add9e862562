"""Sizes that the host writes into a kernel's source, or passes as template arguments.

Each becomes a function constant, so that one proof covers all its values. Where the language needs a true constant,
it is `essential`, and its values are taken one at a time.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from gridcheck.host.frameworks.evidence import split_at_commas
from gridcheck.project.text import mask
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_div, floor_mod, power_of_two
from gridcheck.symbolic.terms import Term

_WORD = re.compile(r"[A-Za-z_]\w*")
_DEFINITION = re.compile(r"\b(?:constexpr|const|constant)\s+(?:[\w:]+\s+)+?(\w+\s*=[^;]+);")
_MACRO = re.compile(r"#[ \t]*define[ \t]+(\w+)([^\n]+)")
_NEEDS_CONSTANT = re.compile(
    r"\w<([^<>;{}=&|?]*)>|#[ \t]*(?:if|elif)\b([^\n]*)|\bcase\b([^:]*):|\benum\b[^{;]*\{([^}]*)"
)
_ARRAYS = re.compile(
    r"(?<=[;{}\n])(\s*)((?:(?:threadgroup|thread|const|static|volatile)\s+)*)"
    r"(?!return\b|else\b)([A-Za-z_][\w:]*(?:<[^;<>]*>)?)[ \t]+(\w+\s*(?:,[^;=]*)?\[[^;]*);"
)
_DECLARATOR = re.compile(r"(\s*\w+)((?:\s*\[[^\]]*\])+)(.*)", re.S)
_ASSERTION = re.compile(r"\bstatic_assert\s*\(((?:[^;\"]|\"[^\"]*\")*)\)\s*;")
_CAST = re.compile(
    r"\bstatic_cast<\w+>|\((?:u?int\w*|u?short|size_t|u?long)\)|\b(?:u?int\w*|size_t|u?long)(?=\()|metal::"
)
_PRIVATE_ROOM = (512, 32, 8)  # what stands for a private array's size, by its number of open dimensions

SizeOf = Callable[[str], int | None]


@dataclass
class Relaxed:
    """`shared` has each threadgroup array that became a parameter: its name, its type and its bytes."""

    text: str
    compiles: Term = t.TRUE
    shared: list[tuple[str, str, Term]] = field(default_factory=list)
    essential: set[str] = field(default_factory=set)


class Constants:
    """`numbers` are the open sizes, by their names in `text`. From `body` on, arrays can become parameters."""

    def __init__(
        self, text: str, numbers: Mapping[str, Term], size_of: SizeOf, body: int | None, fixed: Mapping[str, int]
    ) -> None:
        self._numbers, self._size_of, self._body = numbers, size_of, len(text) if body is None else body
        self._code = mask(text, strings=False) if numbers else text
        self._definitions: dict[str, list[str]] = {name: [str(value)] for name, value in fixed.items()}
        written = [each.partition("=") for m in _DEFINITION.finditer(self._code) for each in split_at_commas(m[1])]
        for name, value in [*((name, value) for name, _, value in written), *_MACRO.findall(self._code)]:
            self._definitions.setdefault(name.strip(), []).append(value)

    def _sources(self, expression: str) -> set[str]:
        """The open sizes that it depends on."""
        words = _WORD.findall(expression)
        for word in words:
            words += [
                new for value in self._definitions.get(word, ()) for new in _WORD.findall(value) if new not in words
            ]
        return self._numbers.keys() & words

    def relaxed(self) -> Relaxed:
        result = Relaxed(self._code)
        if not self._numbers:
            return result
        for match in _NEEDS_CONSTANT.finditer(self._code):
            inside = match[match.lastindex or 0]
            result.essential |= self._sources(inside) if inside.count("(") == inside.count(")") else set()
        text = _ARRAYS.sub(lambda match: self._arrays(match, result), self._code)
        text = _ASSERTION.sub(lambda match: self._assertion(match, result), text)
        text = re.sub(r"#[ \t]*pragma[^\n]*", lambda match: "" if self._sources(match[0]) else match[0], text)
        text = re.sub(r"\bif\s+constexpr\b(?=([^{;]*))", lambda m: "if" if self._sources(m[1]) else m[0], text)
        declaration = r"\b(?:static\s+)?((?:constant\s+|const\s+)?)constexpr\b(?=([^;(=]*=[^;]*;))"
        result.text = re.sub(declaration, lambda m: (m[1] or "const") if self._sources(m[2]) else m[0], text)
        return result

    def _assertion(self, match: re.Match[str], result: Relaxed) -> str:
        """Sizes that fail it never run."""
        condition = split_at_commas(match[1])[0]
        if not (sources := self._sources(condition)):
            return match[0]
        if (holds := self._value(condition)) is None:
            result.essential |= sources
        result.compiles = t.both(result.compiles, t.truth(holds or t.TRUE))
        return "\n" * match[0].count("\n")

    def _arrays(self, match: re.Match[str], result: Relaxed) -> str:
        space, qualifiers, type_, declarators = match.groups()
        kept = list(self._declarators(split_at_commas(declarators), qualifiers, type_, match.start(), result))
        return f"{space}{qualifiers}{type_} {','.join(kept)};" if kept else space + "\n" * declarators.count("\n")

    def _declarators(self, written: list[str], qualifiers: str, type_: str, at: int, result: Relaxed) -> Iterator[str]:
        for declarator in written:
            array = _DECLARATOR.fullmatch(declarator)
            if array is None or not (sources := self._sources(array[2])):
                yield declarator
                continue
            extents = re.findall(r"\[([^\]]*)\]", array[2])
            sizes = {extent: self._value(extent) for extent in extents if self._sources(extent)}
            result.compiles = t.all_of([result.compiles, *(t.at_least(size, 1) for size in sizes.values() if size)])
            if "threadgroup" not in qualifiers:
                room = _PRIVATE_ROOM[min(len(sizes), len(_PRIVATE_ROOM)) - 1]
                bounds = {extent: min(size.hi, room) if size else room for extent, size in sizes.items()}
                result.essential |= sources if re.search(rf"sizeof\W*{array[1].strip()}\b", self._code) else set()
                yield array[1] + "".join(f"[{bounds.get(extent, extent)}]" for extent in extents) + array[3]
            elif at >= self._body and len(extents) == 1 and (count := sizes[extents[0]]) and self._size_of(type_):
                result.shared.append((array[1].strip(), type_, count * (self._size_of(type_) or 1)))
            else:
                result.essential |= sources

    def _value(self, expression: str, depth: int = 0) -> Term | None:
        """Of a constant expression that Python's grammar can read too."""
        text = re.sub(r"(?<=\d)[uUlL]+\b", "", _CAST.sub("", " ".join(expression.split())))
        try:
            return self._of(
                ast.parse(text.replace("&&", " and ").replace("||", " or ").strip(), mode="eval").body, depth
            )
        except (SyntaxError, ValueError):
            return None

    def _of(self, node: ast.expr, depth: int) -> Term:
        match node:
            case ast.Constant(int(value)):
                return t.const(value)
            case ast.Name(name) if name in self._numbers:
                return self._numbers[name]
            case ast.Name(name) if len(set(self._definitions.get(name, ()))) == 1 and depth < len(self._definitions):
                if (found := self._value(self._definitions[name][0], depth + 1)) is not None:
                    return found
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._of(left, depth), self._of(right, depth))
            case ast.BoolOp(op, values):
                return (t.all_of if isinstance(op, ast.And) else t.any_of)(
                    [t.truth(self._of(v, depth)) for v in values]
                )
            case ast.Call(ast.Name("min" | "max" as name), [left, right]):
                return (t.minimum if name == "min" else t.maximum)(self._of(left, depth), self._of(right, depth))
        raise ValueError


_OPERATORS: dict[type, Callable[[Term, Term], Term]] = {
    ast.Add: lambda a, b: a + b,
    ast.Sub: lambda a, b: a - b,
    ast.Mult: lambda a, b: a * b,
    ast.Div: floor_div,
    ast.Mod: floor_mod,
    ast.LShift: lambda a, b: a * power_of_two(b),
    ast.RShift: lambda a, b: floor_div(a, power_of_two(b)),
    ast.Eq: t.equal,
    ast.NotEq: lambda a, b: t.negate(t.equal(a, b)),
    ast.Lt: t.less,
    ast.Gt: lambda a, b: t.less(b, a),
    ast.GtE: t.at_least,
    ast.LtE: lambda a, b: t.at_least(b, a),
}
