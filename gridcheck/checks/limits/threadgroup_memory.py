"""threadgroup-memory: less than the kernel uses, more than a GPU has, or a length that Metal refuses."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.link.arguments import options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.wording import kernel_places
from gridcheck.proof.verdict.obligations import Obligation, discharge
from gridcheck.proof.verdict.outcome import Outcome, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import IDS, Access, Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term

RULE = "threadgroup-memory"
CAPACITY = 32768
GRAIN = 16


def check(subject: Subject) -> Outcome:
    outcomes = [discharge(subject, RULE, _grains(subject))]
    per_kernel = (each for pairing in subject.pairings.sampled for each in _needs(subject, pairing))
    outcomes.append(discharge(subject, RULE, per_kernel))
    return worst([*outcomes, *([unknown(*subject.obstacle)] if subject.obstacle else [])])


def _length(subject: Subject, index: int) -> Term:
    length = t.ZERO
    for option in options(subject.launch.scratch, index):
        length = t.ite(option.condition, option.value if isinstance(option.value, Term) else t.ZERO, length)
    return length


def _grains(subject: Subject) -> Iterator[Obligation]:
    for index in subject.launch.scratch.items:
        for option in options(subject.launch.scratch, index):
            if isinstance(length := option.value, Term) and option.at is not None:
                yield Obligation(
                    t.both(option.condition, t.truth(floor_mod(length, t.const(GRAIN)))),
                    lambda model: f"{model(length)} bytes of threadgroup memory are no multiple of {GRAIN}",
                    [length],
                    f"round the length up to a multiple of {GRAIN}",
                    places=[subject.place(option.at.at, option.at.function, "the length is set here")],
                    severity="error"
                    if length.finite or not subject.run.tensors or _by_threads(subject, length)
                    else None,
                )


def _by_threads(subject: Subject, length: Term) -> bool:
    """Whether the length follows the thread count, which the host chooses freely."""
    return not subject.solver.support(length).isdisjoint(subject.solver.support(t.product(subject.launch.threads)))


def _sizes(subject: Subject, pairing: Pairing) -> dict[Region, Term]:
    regions = [region for region in pairing.footprint.regions if region.space != "buffer"]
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
    yield Obligation(
        t.less(t.const(CAPACITY), total),
        lambda model: f"a threadgroup needs {model(total)} bytes of memory, and a GPU has {CAPACITY}",
        [total],
        f"ensure {show(total)} <= {CAPACITY}" if total.value is None else "use a smaller tile",
        pairing,
        [subject.place(footprint.at, footprint.function, "uses threadgroup memory")],
    )
    yield from (obligation for obligation, by_threads in overflows(subject, pairing) if not by_threads)


def overflows(subject: Subject, pairing: Pairing) -> Iterator[tuple[Obligation, bool]]:
    """That each store stays within its array; and whether the array has a slot per thread, so that it limits them."""
    sizes = _sizes(subject, pairing)
    for access in pairing.footprint.accesses:
        if access.store and access.region in sizes and not access.offset.kinds & (t.DATA | t.LOST):
            by_threads = access.region.space == "shared" and IDS.issuperset(symbols(access.offset))
            yield _within(subject, pairing, access, sizes[access.region]), by_threads


def _within(subject: Subject, pairing: Pairing, access: Access, size: Term) -> Obligation:
    domain, (end, guard) = pairing.on_threads(access.offset + access.size, access.guard)
    name = access.region.name
    return Obligation(
        t.all_of([t.less(size, end), domain, guard, not_empty([*pairing.grid, *pairing.group])]),
        lambda model: f"the kernel writes up to byte {model(end)} of `{name}`, which has {model(size)}",
        [size, *(s for s in subject.solver.support(end) if not s.kinds & t.THREAD)],
        "size the memory for this kernel's tile and threads",
        pairing,
        kernel_places(subject, access.calls, f"writes `{name}`"),
        quiet=True,
    )
