"""A loop that reads from each thread's index onwards skips terms if it steps further than there are threads."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.guards import bounds, uniform_part
from gridcheck.records.footprint import FLAT, GROUP_SIZE, IDS, LOCAL, Access
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import mentions, substitute, symbols
from gridcheck.symbolic.terms import Term


class Skip(NamedTuple):
    """On inputs where `when` holds, `read` steps by `step` and only `threads` take part."""

    read: Access
    when: Term
    threads: Term
    step: Term


def skips(pairing: Pairing) -> Iterator[Skip]:
    reads = [each for each in pairing.footprint.accesses if not each.store and each.region.space == "buffer"]
    for read in (each for each in reads if not each.guard.kinds & (t.DATA | t.LOST)):
        for bound in (each for each in bounds(read.guard) if each.always):
            if (walk := _walk(bound.varying)) is None or not _is_alone(read, *walk, reads):
                continue
            index, _, step = walk
            threads = t.product(pairing.group) if index is FLAT else pairing.group[0]
            step, limit, active = pairing.on_threads(step, bound.limit, uniform_part(read.guard))[1]
            if not (step.kinds | limit.kinds) & t.THREAD and (step.finite or exact_quotient(step, threads)):
                yield Skip(read, t.all_of([t.less(threads, step), t.less(threads, limit), active]), threads, step)


def _walk(varying: Term) -> tuple[Term, Term, Term] | None:
    """The parts of `index + step * counter`, where the step is a number or a multiple of the threadgroup's size."""
    moving = symbols(varying, kinds=t.THREAD)
    index = next((each for each in (FLAT, LOCAL[0]) if each in moving), None)
    counter = next((each for each in moving if each not in IDS), None)
    if index is None or counter is None or len(moving) != 2:
        return None
    step = exact_quotient(varying - index, counter)
    return (index, counter, step) if step is not None and {*symbols(step)} <= {*GROUP_SIZE} else None


def _is_alone(read: Access, index: Term, counter: Term, step: Term, reads: list[Access]) -> bool:
    """Whether nothing can fill in between the steps: no other read, and no neighbouring threadgroup or row."""
    if substitute(read.offset, {index: index + step, counter: counter - 1}) is not read.offset:
        return False
    start = _start(read)
    unit = exact_quotient(start - substitute(start, {index: t.ZERO}), index)
    if unit is None or unit.value != read.size or read.offset.kinds & (t.DATA | t.LOST):
        return False
    others = {m: c for m, c in t.polynomial(read.offset).items() if m and index not in m and counter not in m}
    moved = [monomial for monomial in others if any(atom.kinds & t.THREAD for atom in monomial)]
    if any(all(atom.kinds & t.THREAD or atom in GROUP_SIZE for atom in monomial) for monomial in moved):
        return False
    beside = (each for each in reads if each.region == read.region and each.offset.kinds & t.THREAD)
    return all(each.offset is read.offset or _is_another_pass(each, start, counter) for each in beside)


def _is_another_pass(other: Access, start: Term, counter: Term) -> bool:
    return _start(other) is start and not mentions(other.offset, counter)


def _start(read: Access) -> Term:
    counters = (each for each in symbols(read.offset, kinds=t.THREAD) if each not in IDS)
    return substitute(read.offset, dict.fromkeys(counters, t.ZERO))
