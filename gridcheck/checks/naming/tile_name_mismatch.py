"""tile-name-mismatch: the numbers in a kernel's name are not those of its instantiation, or of its row on the host."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.link.names.name_numbers import NameNumbers, Reading
from gridcheck.link.names.target import Target
from gridcheck.link.names.tile_rows import Row, column_names, tables_in
from gridcheck.proof.verdict.name_witness import smallest_model
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms

RULE = "tile-name-mismatch"
_learned = lru_cache(maxsize=1)(NameNumbers)


class _Use(NamedTuple):
    """A row, a kernel whose name holds its text, and what the numbers in that text stand for."""

    row: Row
    target: Target
    readings: dict[str, Reading]


def check(subject: Subject) -> Outcome:
    link = subject.link
    numbers = _learned(subject.library)
    read = {target: readings for target in link.targets if (readings := list(numbers.readings(target.kernel)))}
    outcomes = [*_instantiations(subject, read), *_rows(subject, read)]
    return worst([*outcomes, unknown(link.reason, link.hint)] if link.reason else outcomes)


def _instantiations(subject: Subject, read: dict[Target, list[Reading]]) -> Iterator[Outcome]:
    causes: dict[tuple[str, ...], list[tuple[Target, list[Reading]]]] = defaultdict(list)
    for target, readings in read.items():
        wrong = [reading for reading in readings if reading.number.value != reading.argument]
        # A run-time build that departs from its precompiled twin is a jit-mismatch.
        if wrong and not (target.built and target.kernel.name in subject.library.table):
            causes[target.kernel.template, *(reading.parameter for reading in wrong)].append((target, wrong))
    for group in causes.values():
        target, wrong = group[0]
        kernel = target.kernel
        says = " and ".join(f"{reading.parameter} = {reading.number.value}" for reading in wrong)
        has = " and ".join(f"{reading.parameter} = {reading.argument}" for reading in wrong)
        yield found(
            subject.finding(
                RULE,
                "error",
                f"the name `{kernel.name}` says {says}, but it is instantiated with {has}",
                at=subject.place(kernel.at, kernel.template, f"{kernel.template}<{', '.join(kernel.arguments)}>"),
                kernels=[item.kernel.name for item, _ in group],
                model=smallest_model(subject, target.condition),
                about=[target.condition],
                help="spell the name from the template arguments, with one macro",
            )
        )
    if read:
        yield proved()


def _rows(subject: Subject, read: dict[Target, list[Reading]]) -> Iterator[Outcome]:
    sources = subject.library.sources
    steps = [*subject.launch.stack, *(step for target in read for step in target.pipeline.made)]
    starts = dict.fromkeys(step.at.path for step in steps) if read else {}
    paths = list(dict.fromkeys(path for start in starts for path in (start, *sources.includes.transitive(start))))
    for path in paths:
        for table in tables_in(sources.text(path)):
            uses = [use for row in table for use in _uses(row, read)]
            labels = (
                column_names(table[0], sources.text(path), [sources.text(other) for other in paths]) if uses else ()
            )
            for column in table[0].numbers if uses else ():
                parameter = _meaning(subject, uses, column, labels[column])
                wrong = [u for u in uses if parameter in u.readings and not _agrees(u, column, parameter)]
                if wrong:
                    yield _report_row(subject, path, wrong, column, labels[column], parameter)


def _uses(row: Row, read: dict[Target, list[Reading]]) -> Iterator[_Use]:
    whole_numbers = re.compile(rf"(?!(?<=\d)\d){re.escape(row.text)}(?!(?<=\d)\d)")
    for target, readings in read.items():
        if row.text in target.kernel.name and (match := whole_numbers.search(target.kernel.name)):
            inside = [r for r in readings if match.start() <= r.number.start and r.number.end <= match.end()]
            if inside:
                yield _Use(row, target, {reading.parameter: reading for reading in inside})


def _agrees(use: _Use, column: int, parameter: str) -> bool:
    return parameter in use.readings and use.readings[parameter].number.value == use.row.numbers[column]


def _meaning(subject: Subject, uses: list[_Use], column: int, label: str) -> str:
    """The template parameter that a column repeats, or "" if it does not seem to repeat any."""
    rows = list({(use.row.line, use.row.text): use for use in uses}.values())
    readings = {parameter: reading for use in rows for parameter, reading in use.readings.items()}
    plain = label.lower().replace("_", "")
    for parameter, reading in readings.items():
        if plain and plain in (parameter.lower().replace("_", ""), reading.number.slot[0]):
            return parameter
    agreeing = {parameter: sum(_agrees(use, column, parameter) for use in rows) for parameter in readings}
    best = max(agreeing, key=agreeing.__getitem__)
    values = {use.row.numbers[column] for use in rows}
    if agreeing[best] * 2 < len(rows) or not _divides_grid(subject, values):
        return ""
    # The column may as well be the product of two of the numbers, as when each SIMD group takes several rows.
    factors = [
        {a.argument * b.argument for a in u.readings.values() for b in u.readings.values() if a != b} for u in rows
    ]
    is_product = all(use.row.numbers[column] in products for use, products in zip(rows, factors, strict=True))
    return "" if is_product else best


def _divides_grid(subject: Subject, values: set[int]) -> bool:
    for term in subterms(subject.grid.sizes):
        divisor = (
            term.args[1]
            if term.op == "div"
            else t.const(term.args[2])
            if len(term.args) == 3 and term.op == "const"
            else None
        )
        if divisor is not None and values <= (t.value_cases(divisor) or {}).keys():
            return True
    return False


def _report_row(subject: Subject, path: str, wrong: list[_Use], column: int, label: str, parameter: str) -> Outcome:
    row, target, readings = wrong[0]
    kernel = target.kernel
    says, has = f"{parameter} = {readings[parameter].number.value}", f"{label} = " if label else ""
    return found(
        subject.finding(
            RULE,
            "error",
            f'"{row.text}" names a kernel with {says}, but its row says {has}{row.numbers[column]}',
            at=subject.place(Location(path, row.line), subject.site.function, "the name and the number disagree"),
            related=[subject.place(kernel.at, kernel.template, f"{kernel.name} is instantiated with {says}")],
            kernels=dict.fromkeys(use.target.kernel.name for use in wrong),
            model=smallest_model(subject, target.condition),
            about=[target.condition],
            help="keep only the numbers in the table, and spell the name from them",
        )
    )
