"""A sum that is split among threadgroups, as in split-K: the parts together must reach the end of the axis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.other_launches import sharing
from gridcheck.proof.layout.guards import bounds
from gridcheck.proof.verdict.excuses import Excuse
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import GROUP, IDS, POSITION, Access, Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div
from gridcheck.symbolic.rewrite import linear_in, subterms, symbols
from gridcheck.symbolic.show import brief
from gridcheck.symbolic.terms import Term


class _Split(NamedTuple):
    """Each of the `parts` takes `span` of `whole` terms."""

    parts: Term
    span: Term
    whole: Term


def unread_ends(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint = pairing.footprint
    reads: dict[Region, list[Access]] = defaultdict(list)
    for access in dict.fromkeys(footprint.accesses) if not (pairing.launch.loops or footprint.gaps) else ():
        if access.region.space == "buffer" and not access.store:
            reads[access.region].append(access)
    outward = {*symbols(*(store.offset for store in footprint.outputs), kinds=t.THREAD)}
    for region, own in reads.items():
        split = _split_of(pairing, own[0], outward)
        alike = split is not None and all(_split_of(pairing, each, outward) == split for each in own[1:])
        if split is None or not alike or any(sharing(subject, region, pairing, pairing.context)):
            continue
        if not _are_windows(subject, pairing, split):
            yield _obligation(subject, pairing, own[0], split)


def _are_windows(subject: Subject, pairing: Pairing, split: _Split) -> bool:
    """Parts of a given length whose results nothing combines, as in pooling, may drop a rest on purpose."""
    given = all(part.op != "div" for part in subterms([split.span]))
    return given and not any(
        store.atomic or any(sharing(subject, store.region, pairing, pairing.context))
        for store in pairing.footprint.outputs
    )


def _split_of(pairing: Pairing, read: Access, outward: set[Term]) -> _Split | None:
    """The axis ends where a guard says, or else at the size that the host divides among the parts."""
    if read.offset.kinds & (t.DATA | t.LOST) or read.guard.kinds & t.LOST:
        return None
    moving = {*symbols(read.offset, kinds=t.THREAD)}
    limits = [each for each in bounds(read.guard) if each.always and not each.slack and each.limit.value is None]
    for inner in limits:
        used = {*symbols(inner.varying)}
        if not (counters := used - IDS) or not counters <= moving - outward or not used.isdisjoint((*GROUP, *POSITION)):
            continue
        for part in (each for each in (*GROUP, *POSITION) if each in moving):
            count, span = _count_of(pairing, part), pairing.bind(inner.limit)
            ends = (each.limit for each in limits if each.varying is part * inner.limit + inner.varying)
            if (end := next(ends, None)) is not None:
                return _Split(count, span, pairing.bind(end))
            step, pace = linear_in(read.offset, part), linear_in(read.offset, next(iter(counters)))
            own = linear_in(inner.varying, next(iter(counters)))
            if step and pace and own and step[0] * own[0] is pace[0] * inner.limit:
                divided = (each.args[0] for each in subterms([span]) if each.op == "div" and each.args[1] is count)
                if (whole := next(divided, None)) is not None and span.op == "div" and len(t.polynomial(whole)) == 1:
                    return _Split(count, span, whole)
    return None


def _count_of(pairing: Pairing, part: Term) -> Term:
    axis = GROUP.index(part) if part in GROUP else POSITION.index(part)
    asked, width = pairing.grid[axis], pairing.group[axis]
    if pairing.launch.counts_threads:
        return ceil_div(asked, width) if part in GROUP else asked
    return asked if part in GROUP else asked * width


def _obligation(subject: Subject, pairing: Pairing, read: Access, split: _Split) -> Obligation:
    count, span, whole = split
    name = read.region.name
    return Obligation(
        t.all_of([t.less(count * span, whole), not_empty([count, span, whole]), t.at_least(count, 1)]),
        lambda model: f"the parts of the sum end after {model(count * span)} of the {model(whole)} terms of `{name}`",
        [whole, span, count],
        "round the length of a part or their number up, or let the last part take the rest",
        pairing,
        kernel_places(subject, read.calls, f"reads one part of `{name}`"),
        excuse=lambda: Excuse(Basis.STATED, [whole, span, count], f"that the parts cover {brief(whole)}"),
    )
