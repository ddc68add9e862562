"""The single edits. Each operator goes by the shape of the text, and knows no project's names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from mutating.source import Span, Stretch, feeding

# An edit is made only in the code of a launch on which its rule was proved.
TARGETED_RULE = {
    "host-tile": "grid-undercover",
    "kernel-tile": "grid-undercover",
    "kernel-stride": "grid-undercover",
    "grid-divisor": "grid-undercover",
    "ceiling-to-floor": "grid-undercover",
    "grid-extent": "grid-undercover",
    "swapped-axes": "grid-undercover",
    "modulus": "grid-overrun",
    "thread-count": "grid-undercover",
    "name-fragment": "missing-kernel",
    "buffer-index": "binding-mismatch",
    "dropped-guard": "grid-overrun",
    "shifted-guard": "grid-overrun",
}

_TILE = r"(?<![\w.])(?:2|4|8|16|32|64|128|256|512|1024)(?![\w.])"
_OPERAND = r"(?:\((?:[^()]|\([^()]*\))*\)|\w+(?:(?:\.|->|::)\w+)*(?:\((?:[^()]|\([^()]*\))*\))?)"
_SIZE = r"(?:MTL::Size|MTLSizeMake)\s*[({]"
_BINDING = r"\b(?:setBuffer|setBytes|\w*set_(?:buffer|bytes|\w+_array))\s*\("
_COMPARISON = re.compile(r"(?<![<>-])(<|>=)(?![<>=])")
_UNUSED_BUFFER = "30"


@dataclass(frozen=True)
class Edit:
    """Replaces `span` with `text`. `ordinal` tells apart the edits that one operator makes on one line."""

    stretch: Stretch
    span: Span
    text: str
    operator: str
    variant: str
    ordinal: int

    @property
    def line(self) -> int:
        return self.stretch.line_at(self.span.start)

    @property
    def name(self) -> str:
        variant = f"/{self.variant}" if self.variant else ""
        return f"{self.stretch.path}:{self.line} {self.operator}{variant}" + f"#{self.ordinal}" * (self.ordinal > 1)

    def applied(self) -> str:
        """The whole file. No line moves, so findings can be compared with those of the original."""
        whole, (start, end) = self.stretch.text, self.span
        return whole[:start] + self.text.replace("\n", " ") + "\n" * whole.count("\n", start, end) + whole[end:]


class _Change(NamedTuple):
    stretch: Stretch
    span: tuple[int, int]
    text: str
    operator: str
    variant: str = ""


def edits(host: Sequence[Stretch], kernel: Sequence[Stretch]) -> list[Edit]:
    unique = {(each.stretch.path, *each[1:3]): each for each in (*_host_changes(host), *_kernel_changes(kernel))}
    counts: Counter[object] = Counter()
    found = []
    for stretch, span, text, operator, variant in sorted(unique.values(), key=lambda c: (c.stretch.path, c.span)):
        if text != stretch.spelled(span):
            counts[key := (stretch.path, stretch.line_at(span[0]), operator, variant)] += 1
            found.append(Edit(stretch, Span(*span), text, operator, variant, counts[key]))
    return found


def _scaled(stretch: Stretch, span: tuple[int, int], operator: str) -> Iterator[_Change]:
    old = stretch.spelled(span)
    yield _Change(stretch, span, str(int(old) * 2) if old.isdigit() else f"(({old}) * 2)", operator, "double")
    if old != "1":
        yield _Change(stretch, span, str(int(old) // 2) if old.isdigit() else f"(({old}) / 2)", operator, "half")


def _tiles(stretch: Stretch, value: Span, operator: str) -> Iterator[_Change]:
    """A literal is a tile if it is a whole value, an arm of a conditional, a factor or an item of a table."""
    for match in stretch.find(_TILE, value):
        before = stretch.code[value.start : match.start()].rstrip()
        if not before or before[-1] in "?:{,*":
            yield from _scaled(stretch, match.span(), operator)


def _host_changes(stretches: Sequence[Stretch]) -> Iterator[_Change]:
    sizes: list[tuple[Stretch, Span]] = []
    for stretch in stretches:
        for grid, threads in _dispatches(stretch):
            sizes += [(stretch, span) for span in (*grid, *threads)]
            yield from _grid_changes(stretch, grid)
            for span in threads:
                if stretch.spelled(span) != "1":
                    yield from _scaled(stretch, span, "thread-count")
        yield from _moduli(stretch)
        yield from _name_fragments(stretch)
        yield from _host_indices(stretch)
        for row in stretch.find(r'\{" *",[^{}]*\}'):
            yield from _tiles(stretch, Span(*row.span()), "host-tile")
    values = feeding(stretches, set().union(*(stretch.names(span) for stretch, span in sizes)))
    for stretch, span in values:
        yield from _tiles(stretch, span, "host-tile")
        if re.fullmatch(r"[A-Z]\w*_[A-Z0-9_]+", stretch.spelled(span)):
            yield from _scaled(stretch, span, "host-tile")
    for stretch, span in (*sizes, *values):
        yield from _divisions(stretch, span)


def _dispatches(stretch: Stretch) -> Iterator[tuple[list[Span], list[Span]]]:
    """The sizes of each grid and threadgroup, where the text spells them out."""
    for call in stretch.find(r"(?i)dispatch_?thread\w*\s*([(:])"):
        if call[1] == ":":
            message = stretch.until(call.end(), ";")
            starts = [call.end(), *(each.end() for each in stretch.find("threadsPerThreadgroup:", message))]
        else:
            arguments = stretch.arguments(call.end() - 1)
            if len(arguments) >= 6:
                yield arguments[-6:-3], arguments[-3:]
                continue
            starts = [arguments[0].start, arguments[-1].start]
        yield _sizes(stretch, starts[0]), _sizes(stretch, starts[-1])


def _sizes(stretch: Stretch, start: int) -> list[Span]:
    if inline := re.compile(_SIZE).match(stretch.code, start):
        return stretch.arguments(inline.end() - 1)
    name = re.compile(r"\w*").match(stretch.code, start)
    pattern = rf"Size\s+{name and name[0]}\s*[({{]|\b{name and name[0]}\s*=\s*(?:{_SIZE}|\{{)"
    made = list(stretch.find(pattern, Span(stretch.start, start)))
    return stretch.arguments(made[-1].end() - 1) if made else []


def _grid_changes(stretch: Stretch, grid: list[Span]) -> Iterator[_Change]:
    for span in grid:
        if (old := stretch.spelled(span)) != "1":
            yield _Change(stretch, span, f"({old}) - 1", "grid-extent", "fewer")
            yield _Change(stretch, span, f"({old}) + 1", "grid-extent", "more")
    for first, second in pairwise(grid):
        swapped = f"{stretch.spelled(second)}, {stretch.spelled(first)}"
        yield _Change(stretch, (first.start, second.end), swapped, "swapped-axes", "host")


def _divisions(stretch: Stretch, within: Span) -> Iterator[_Change]:
    for match in stretch.find(rf"({_OPERAND})\s*/\s*({_OPERAND})", within):
        ceiling = re.fullmatch(r"\((.*)\+\s*(?:[^+]*-\s*1|\d+)\s*\)", match[1], re.DOTALL)
        if ceiling:
            yield _Change(stretch, match.span(1), f"({ceiling[1].strip()})", "ceiling-to-floor")
        for _, _, divisor, operator, variant in _scaled(stretch, match.span(2), "grid-divisor"):
            dividend = f"({ceiling[1]}+ {divisor} - 1)" if ceiling else match[1]
            yield _Change(stretch, match.span(), f"{dividend} / {divisor}", operator, variant)


def _moduli(stretch: Stretch) -> Iterator[_Change]:
    for match in stretch.find(rf"%\s*({_OPERAND})\s*\)?\s*[=!]=\s*0"):
        yield from (change for change in _scaled(stretch, match.span(1), "modulus") if change.variant == "half")


def _name_fragments(stretch: Stretch) -> Iterator[_Change]:
    for match in stretch.find(r'"( +)"'):
        old = stretch.spelled(match.span(1))
        if not re.fullmatch(r"[\w%]*_[\w%]*", old) or old.isupper():
            continue
        if flag := re.search("true|false", old):
            new = old.replace(flag[0], "false" if flag[0] == "true" else "true")
        elif number := re.search(r"\d+(?=\D*$)", old):
            new = old[: number.start()] + str(int(number[0]) * 2 or 1) + old[number.end() :]
        else:
            new = "".join(old.rsplit("_", 1))
        yield _Change(stretch, match.span(1), new, "name-fragment")


def _host_indices(stretch: Stretch) -> Iterator[_Change]:
    spans = [stretch.arguments(call.end() - 1)[-1] for call in stretch.find(_BINDING)]
    spans += [Span(*match.span(1)) for match in stretch.find(r"set(?:Buffer|Bytes):[^;]*atIndex:(\d+)")]
    for span in spans:
        if (old := stretch.spelled(span)).isdigit():
            yield _Change(stretch, span, str(int(old) + 1), "buffer-index", "host")


def _kernel_changes(stretches: Sequence[Stretch]) -> Iterator[_Change]:
    placing: set[str] = set()
    for stretch in stretches:
        positions = {match[1] for match in stretch.find(r"(\w+)\s*\[\[thread(?:group)?_position_in_grid\]\]")}
        positions |= {match[1] for match in stretch.find(r"\buint3\s+(\w+)\s*[,)]")}
        for position in sorted(positions):
            for use in stretch.find(rf"(?<![.\w]){position}\.([xyz])\b"):
                placing |= stretch.names(stretch.until(use.start(), ";")) - positions
                yield _Change(stretch, use.span(1), "x" if use[1] == "y" else "y", "swapped-axes", "kernel")
            for use in stretch.find(rf"(?<![.\w]){position}\.[xyz]\)?\s*\*\s*({_OPERAND})"):
                yield from _scaled(stretch, use.span(1), "kernel-stride")
            for alias, value in stretch.definitions:
                if re.fullmatch(rf"{position}\.[xyz]", stretch.spelled(value)):
                    for use in stretch.find(rf"=\s*\(?{alias}\s*\*\s*([A-Z]\w*)"):
                        placing.add(use[1])
                        yield from _scaled(stretch, use.span(1), "kernel-stride")
        for loop in stretch.find(r"\bfor\s*\([^;=]*=\s*[A-Za-z_][^;]*;[^;]*;\s*\w+\s*\+=\s*"):
            step = stretch.until(loop.end(), ",")
            yield _Change(stretch, step, f"({stretch.spelled(step)}) * 2", "kernel-stride", "loop")
        for index in stretch.find(r"\[\[buffer\((\d+)\)\]\]"):
            yield _Change(stretch, index.span(1), _UNUSED_BUFFER, "buffer-index", "kernel")
        for instance in stretch.find(r"(?m)(?:>\)|_t)\s+\w+<([^<>;]*)>;|^[A-Z_]+\(([^()]*)\)$"):
            for literal in stretch.find(_TILE, Span(*instance.span(instance.lastindex or 0))):
                yield from _instance_tiles(stretch, instance, literal)
        yield from _guards(stretch)
    for stretch, span in feeding(stretches, placing):
        if not stretch.names(span):
            yield from _tiles(stretch, span, "kernel-tile")


def _instance_tiles(stretch: Stretch, instance: re.Match[str], literal: re.Match[str]) -> Iterator[_Change]:
    """A kernel's type rarely depends on its tile, so the `decltype` before an instantiation can stay."""
    for change in _scaled(stretch, literal.span(), "kernel-tile"):
        yield change._replace(variant=f"{'instance' if instance[1] else 'macro'}-{change.variant}")


def _guards(stretch: Stretch) -> Iterator[_Change]:
    """Tests of an index against a bound that is no literal, and clamps to what is left of an extent."""
    for test in stretch.find(r"\bif\s*\(|\bfor\s*\([^;]*;(?=[^;]*&&)"):
        condition = stretch.until(test.end(), ";")
        for atom in stretch.find(r"[^&|]+", condition):
            lead = len(atom[0]) - len(atom[0].lstrip("( \n"))
            start = atom.start() + (lead if atom[0].count("(") > atom[0].count(")") else 0)
            span = stretch.trimmed(Span(start, min(atom.end(), stretch.until(start, ";").end)))
            old = stretch.code[span.start : span.end]
            parts = _COMPARISON.split(old)
            if len(parts) != 3 or re.search(r"(?<!-)>", parts[2]) or not re.search(r"[a-zA-Z]{2}|\b[a-zA-Z]", parts[2]):
                continue
            index, sign, bound = parts
            yield _Change(stretch, span, "true" if sign == "<" else "false", "dropped-guard")
            yield _Change(stretch, span, f"{index}{sign}{bound} + 1", "shifted-guard", "wider")
            yield _Change(stretch, span, f"{index}+ 1 {sign}{bound}", "shifted-guard", "narrower")
    for clamp in stretch.find(r"(?<![\w:])(?:metal::)?min\("):
        arguments = stretch.arguments(clamp.end() - 1)
        kept = [span for span in arguments if " - " not in stretch.spelled(span)]
        if len(arguments) == 2 and len(kept) == 1:
            whole = (clamp.start(), stretch.until(clamp.end(), "").end + 1)
            yield _Change(stretch, whole, f"({stretch.spelled(kept[0])})", "dropped-guard", "clamp")
