"""threadgroup-memory: less than the kernel uses, more than a GPU has, or a length that Metal refuses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gridcheck.checks.limits.reach import can_hold, host_place, unseen
from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.verdict.excuses import Excuse
from gridcheck.proof.verdict.grade import Basis
from gridcheck.proof.verdict.obligations import Obligation, discharge, kernel_places
from gridcheck.proof.verdict.outcome import Outcome, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import IDS, Access, Region
from gridcheck.records.resources import MAX_THREADGROUP_MEMORY, static_memory
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

RULE = "threadgroup-memory"
GRAIN = 16
_WIDEST_TABLE = 1 << 14


def check(subject: Subject) -> Outcome:
    outcomes = [discharge(subject, RULE, _grains(subject))]
    per_kernel = (each for pairing in subject.pairings.sampled for each in _needs(subject, pairing))
    outcomes.append(discharge(subject, RULE, per_kernel))
    return worst([*outcomes, *unseen(subject)])


def _length(subject: Subject, index: int) -> Term:
    length = t.ZERO
    for option in options(subject.launch.scratch, index):
        length = t.ite(option.condition, option.value if isinstance(option.value, Term) else t.ZERO, length)
    return length


def _grains(subject: Subject) -> Iterator[Obligation]:
    for index in subject.launch.scratch.items:
        for option in options(subject.launch.scratch, index):
            if isinstance(length := option.value, Term) and option.at is not None:
                places, own = host_place(subject, option, "the length is set here")
                yield Obligation(
                    t.both(option.condition, t.truth(floor_mod(length, t.const(GRAIN)))),
                    lambda model: f"a threadgroup memory length of {model(length)} is no multiple of {GRAIN} bytes",
                    [length],
                    f"round the length up to a multiple of {GRAIN}",
                    places=places,
                    severity="error" if length.finite or _by_threads(subject, length) else None,
                    in_kernel=own,
                )


def _by_threads(subject: Subject, length: Term) -> bool:
    """Whether the length follows the thread count, which the host chooses freely."""
    return not subject.solver.support(length).isdisjoint(subject.solver.support(t.product(subject.launch.threads)))


def _sizes(subject: Subject, pairing: Pairing) -> dict[Region, Term]:
    regions = [region for region in pairing.footprint.regions if region.in_threadgroup]
    return {
        r: pairing.narrow(_length(subject, r.index)) if r.space == "scratch" else t.const(r.type.size or 0)
        for r in regions
    }


def _needs(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint, sizes = pairing.footprint, _sizes(subject, pairing)
    if not sizes:
        return
    used = {access.region for access in footprint.accesses}
    total = t.total(size for region, size in sizes.items() if region.space == "scratch" or region in used)
    declared = t.total(size for region, size in sizes.items() if region.space == "shared" and region in used)
    told = t.at_least(static_memory(pairing.kernels[0]), min(declared.lo, MAX_THREADGROUP_MEMORY))
    yield Obligation(
        t.both(t.less(t.const(MAX_THREADGROUP_MEMORY), total), told),
        lambda model: f"a threadgroup needs {model(total)} bytes of memory, and a GPU has {MAX_THREADGROUP_MEMORY}",
        [total],
        f"ensure {subject.bound(total, '<=', MAX_THREADGROUP_MEMORY)}" if total.value is None else "use a smaller tile",
        pairing,
        [subject.place(footprint.at, footprint.function, "uses threadgroup memory")],
    )
    yield from overflows(subject, pairing, by_threads=False)


def overflows(subject: Subject, pairing: Pairing, by_threads: bool) -> Iterator[Obligation]:
    """That each access stays within its array. `by_threads` picks the stores to arrays with a slot for each thread."""
    sizes = _sizes(subject, pairing)
    for access in sorted(pairing.footprint.accesses, key=lambda access: not access.store):
        size, offset = sizes.get(access.region), access.offset
        if size is None or (offset.lo >= 0 and offset.hi + access.size <= size.lo):
            continue
        if by_threads != (access.store and access.region.space == "shared" and IDS.issuperset(symbols(offset))):
            continue
        if _fits_unguarded(pairing, access, size):
            continue
        if offset.kinds & t.DATA:
            yield from _by_data(subject, pairing, access, size)
        else:
            yield (_within if access.store else _read_within)(subject, pairing, access, size)


def _fits_unguarded(pairing: Pairing, access: Access, size: Term) -> bool:
    """By the ranges of its terms alone, which spares binding the guard."""
    (start,) = pairing.on_threads(access.offset)[1]
    return min(start.lo, (size - start).lo - access.size) >= 0


def _by_data(subject: Subject, pairing: Pairing, access: Access, size: Term) -> Iterator[Obligation]:
    """An index from data is taken on trust, unless a byte or a mask bounds it and that bound is too wide."""
    as_read = all(map(pairing.footprint.source_of, symbols(access.offset, kinds=t.DATA)))
    trust = subject.assumption("data", f"an index from data stays within `{access.region.name}`", access.calls[-1].at)
    if as_read and access.offset.lo >= 0 and access.offset.hi // access.size < _WIDEST_TABLE and size.value is not None:
        obligation = _within(subject, pairing, access, size)
        yield replace(obligation, on_data=True, quiet=False, excuse=lambda: Excuse(Basis.INTENT))
    elif trust not in subject.assumptions and can_hold(pairing, _within(subject, pairing, access, size).violated):
        subject.assumptions.add(trust)


def _within(subject: Subject, pairing: Pairing, access: Access, size: Term, also: Term = t.TRUE) -> Obligation:
    domain, (start, guard) = pairing.on_threads(access.offset, t.both(access.guard, also))
    name, verb, end = access.region.name, "writes" if access.store else "reads", start + access.size
    outside = t.either(t.less(size, end), t.less(start, 0) if access.offset.lo < 0 else t.FALSE)

    def message(model: Model) -> str:
        if model(start) < 0:
            return f"the kernel {verb} {-model(start)} bytes before the start of `{name}`"
        return f"the kernel {verb} up to byte {model(end)} of `{name}`, which has {model(size)}"

    threads = pairing.group if access.offset.kinds & t.THREAD else ()
    places = kernel_places(subject, access.calls, f"{verb} `{name}`")
    if access.region.space == "shared":
        places.append(subject.place(access.region.at, access.calls[0].function, f"`{name}` is sized here"))
    for option in pairing.held(access.region):
        places += host_place(subject, option, "the length is set here")[0]
    return Obligation(
        t.all_of([outside, domain, guard, not_empty([*pairing.grid, *pairing.group])]),
        message,
        [size, *(s for s in subject.solver.support(end) if not s.kinds & t.THREAD), *threads],
        "size the memory for this kernel's tile and threads",
        pairing,
        places,
        quiet=True,
    )


def _read_within(subject: Subject, pairing: Pairing, read: Access, size: Term) -> Obligation:
    """A stray read is only a warning if no thread that makes it goes on to store."""
    anywhere = _within(subject, pairing, read, size)
    if anywhere.violated.kinds & t.LOST or not can_hold(pairing, anywhere.violated):
        return anywhere
    accesses = pairing.footprint.accesses
    stores = t.any_of(without_data(each.guard) for each in accesses[accesses.index(read) :] if each.store)
    harmful = _within(subject, pairing, read, size, stores)
    return harmful if can_hold(pairing, harmful.violated) else replace(anywhere, severity="warning", quiet=False)
