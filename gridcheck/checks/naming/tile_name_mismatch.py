"""tile-name-mismatch: the numbers in a kernel's name are not those of its instantiation, or of its row on the host."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from gridcheck.checks.naming.tile_tables import ADVICE, RULE, Contradiction, contradictions
from gridcheck.ir.nodes import Location
from gridcheck.link.names.name_numbers import NameNumbers, Reading
from gridcheck.link.names.target import Target
from gridcheck.proof.verdict.name_witness import smallest_model
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms

_learned = lru_cache(maxsize=1)(NameNumbers)


def check(subject: Subject) -> Outcome:
    link = subject.link
    numbers = _learned(subject.library)
    # A number that has wrapped below zero puts a `-` in a name, which then has other fields.
    plain = (target for target in link.targets if "-" not in target.kernel.name)
    read = {target: readings for target in plain if (readings := list(numbers.readings(target.kernel)))}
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
    paths = dict.fromkeys(path for start in starts for path in (start, *sources.includes.transitive(start)))
    texts = {path: sources.text(path) for path in paths}
    by_kernel = {target.kernel: readings for target, readings in read.items()}
    for path, text in texts.items():
        for wrong in contradictions(
            text, list(texts.values()), by_kernel, lambda column, _: _divides_grid(subject, column.values)
        ):
            yield _report_row(subject, path, wrong, next(each for each in read if each.kernel == wrong.uses[0].kernel))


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


def _report_row(subject: Subject, path: str, wrong: Contradiction, target: Target) -> Outcome:
    row, kernel, _ = wrong.uses[0]
    return found(
        subject.finding(
            RULE,
            "error",
            wrong.message,
            at=subject.place(Location(path, row.line), subject.site.function, "the name and the number disagree"),
            related=[subject.place(kernel.at, kernel.template, f"{kernel.name} is instantiated with {wrong.says}")],
            kernels=dict.fromkeys(use.kernel.name for use in wrong.uses),
            model=smallest_model(subject, target.condition),
            about=[target.condition],
            help=ADVICE,
        )
    )
