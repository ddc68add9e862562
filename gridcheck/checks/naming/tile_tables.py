"""Compares the rows of a host's tile table with the kernels whose names they hold.

A launch shows which column its grid is divided by. For kernels with no launch in view, the table itself has to show it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel, KernelTable
from gridcheck.link.names.name_numbers import NameNumbers, Reading
from gridcheck.link.names.tile_rows import Row, column_names, tables_in
from gridcheck.project.tree import SourceTree
from gridcheck.report.models import Finding, LaunchResult, Place

RULE = "tile-name-mismatch"
ADVICE = "keep only the numbers in the table, and spell the name from them"
_NUMBERED_STRING = re.compile(r'"(\w*\d\w*)"')
_AXIS_WORDS = (
    {"m", "r", "row", "rows", "h", "height"},
    {"n", "c", "col", "cols", "column", "columns", "w", "width"},
    {"k", "d", "depth"},
)
_TILE_WORD = re.compile(r"tile|block|^[tb](?=[mnk]$)|_")


class RowUse(NamedTuple):
    """A row, a kernel whose name holds its text, and what the numbers in that text stand for."""

    row: Row
    kernel: Kernel
    readings: dict[str, Reading]


class Column(NamedTuple):
    """`uses` has one for each row that names a kernel."""

    position: int
    label: str
    uses: list[RowUse]

    def agreeing(self, parameter: str) -> list[RowUse]:
        return [use for use in self.uses if _agrees(use, self.position, parameter)]

    @property
    def values(self) -> set[int]:
        return {use.row.numbers[self.position] for use in self.uses}


class Contradiction(NamedTuple):
    """Rows whose number in a column is not the `parameter` that their name says."""

    uses: list[RowUse]
    column: Column
    parameter: str

    @property
    def says(self) -> str:
        return f"{self.parameter} = {self.uses[0].readings[self.parameter].number.value}"

    @property
    def message(self) -> str:
        row, label = self.uses[0].row, self.column.label
        has = f"{f'{label} = ' if label else ''}{row.numbers[self.column.position]}"
        return f'"{row.text}" names a kernel with {self.says}, but its row says {has}'


IsTile = Callable[[Column, str], bool]


def contradictions(
    text: str, others: list[str], read: Mapping[Kernel, Sequence[Reading]], is_tile: IsTile
) -> Iterator[Contradiction]:
    """`others` are the texts that may declare a row's struct. `is_tile` confirms a guess at a column's parameter."""
    for table in tables_in(text):
        uses = [use for row in table for use in _uses(row, read)]
        labels = column_names(table[0], text, others) if uses else ()
        for index in table[0].numbers if uses else ():
            column = Column(index, labels[index], list({use.row[:2]: use for use in uses}.values()))
            parameter = _meaning(column, is_tile)
            if wrong := [use for use in uses if parameter in use.readings and not _agrees(use, index, parameter)]:
                yield Contradiction(wrong, column, parameter)


def _uses(row: Row, read: Mapping[Kernel, Sequence[Reading]]) -> Iterator[RowUse]:
    for kernel, readings in read.items():
        if row.text in kernel.name and (inside := _readings_in(row.text, kernel, readings)):
            yield RowUse(row, kernel, {reading.parameter: reading for reading in inside})


def _readings_in(piece: str, kernel: Kernel, readings: Sequence[Reading]) -> list[Reading]:
    """Those of the numbers that lie whole within a piece of the kernel's name."""
    match = readings and re.search(rf"(?!(?<=\d)\d){re.escape(piece)}(?!(?<=\d)\d)", kernel.name)
    return [r for r in readings if match and match.start() <= r.number.start and r.number.end <= match.end()]


def _agrees(use: RowUse, column: int, parameter: str) -> bool:
    return parameter in use.readings and use.readings[parameter].number.value == use.row.numbers[column]


def _meaning(column: Column, is_tile: IsTile) -> str:
    """The template parameter that a column repeats, or "" if it does not seem to repeat any."""
    rows = column.uses
    readings = {parameter: reading for use in rows for parameter, reading in use.readings.items()}
    plain = column.label.lower().replace("_", "")
    for parameter, reading in readings.items():
        if plain and plain in (parameter.lower().replace("_", ""), reading.number.slot[0]):
            return parameter
    best = max(readings, key=lambda each: (len(column.agreeing(each)), _same_axis(column.label, each)))
    if len(column.agreeing(best)) * 2 < len(rows) or not is_tile(column, best):
        return ""
    # The column may as well be the product of two of the numbers, as when each SIMD group takes several rows.
    factors = [
        {a.argument * b.argument for a in u.readings.values() for b in u.readings.values() if a != b} for u in rows
    ]
    is_product = all(use.row.numbers[column.position] in products for use, products in zip(rows, factors, strict=True))
    return "" if is_product else best


def _same_axis(label: str, parameter: str) -> bool:
    """As `cols` and `TN` are, or `tile_m` and `BM`."""
    return any({_TILE_WORD.sub("", name.lower()) for name in (label, parameter)} <= words for words in _AXIS_WORDS)


def _shows_itself(column: Column, parameter: str) -> bool:
    """Its name is that of the parameter's axis, or it follows the parameter through several values."""
    followed = {use.row.numbers[column.position] for use in column.agreeing(parameter)}
    return _same_axis(column.label, parameter) or (len(followed) > 1 and followed >= column.values)


def without_launch(tree: SourceTree, table: KernelTable, launches: Iterable[LaunchResult]) -> list[Finding]:
    """The findings about kernels that none of the launches runs. This needs neither clang nor the solver."""
    launched = {name for launch in launches for name in launch.kernels}
    idle = [k for name in table.names if name not in launched for k in table.lookup(name) if _has_numbers(k.arguments)]
    if not idle:
        return []
    library = KernelLibrary(tree, table)
    findings: list[Finding] = []
    sources, names = library.sources, "\n".join(kernel.name for kernel in idle)
    numbers = NameNumbers(library)
    readings = cache(lambda kernel: list(numbers.readings(kernel)))

    @cache
    def tiles_named(piece: str) -> list[Kernel]:
        """Looking for tables is dear, and most strings spell no template argument."""
        holding = (kernel for kernel in idle if piece in kernel.name) if piece in names else ()
        return [kernel for kernel in holding if _readings_in(piece, kernel, readings(kernel))]

    for path in (*tree.host_files, *tree.headers):
        text = sources.text(path)
        pieces = (piece for piece in dict.fromkeys(_NUMBERED_STRING.findall(text)) if not piece.isdecimal())
        if read := {kernel: readings(kernel) for piece in pieces for kernel in tiles_named(piece)}:
            others = [sources.text(each) for each in (path, *sources.includes.transitive(path))]
            findings += (_finding(tree, path, wrong) for wrong in contradictions(text, others, read, _shows_itself))
    return findings


def _has_numbers(arguments: Collection[str]) -> bool:
    return any(argument[:1].isdecimal() for argument in arguments)


def _finding(tree: SourceTree, path: str, wrong: Contradiction) -> Finding:
    row, kernel, _ = wrong.uses[0]
    label = f"{kernel.name} is instantiated with {wrong.says}"
    return Finding(
        RULE,
        "error",
        wrong.message,
        tree.relative(path),
        row.line,
        "",
        "the name and the number disagree",
        [Place(tree.relative(kernel.path), kernel.line, kernel.template, label)],
        list(dict.fromkeys(use.kernel.name for use in wrong.uses)),
        help=ADVICE,
    )
