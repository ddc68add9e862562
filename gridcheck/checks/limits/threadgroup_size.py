"""threadgroup-size: the threads differ from what the kernel assumes, are zero, or pass a limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.checks.limits.skipped_reads import Skip, skips
from gridcheck.checks.limits.threadgroup_memory import overflows
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import kernel_places, outcomes_for
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, uniform_part
from gridcheck.proof.verdict.obligations import Obligation, discharge
from gridcheck.proof.verdict.outcome import Outcome, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import FLAT, IDS, LOCAL, Access, Call
from gridcheck.records.launch import MAX_THREADS, PIPELINE_LIMIT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import mentions, substitute, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term

RULE = "threadgroup-size"


def check(subject: Subject, coverage: Coverage) -> Outcome:
    outcomes = outcomes_for(subject, coverage.defects, RULE)
    outcomes.append(discharge(subject, RULE, _limits(subject)))
    if not any(outcome.findings for outcome in outcomes):
        obligations = (each for pairing in subject.pairings.sampled for each in _assumptions(subject, pairing))
        outcomes += [discharge(subject, RULE, obligations), *coverage.gaps]
    if subject.obstacle is not None:
        outcomes.append(unknown(*subject.obstacle))
    return worst(outcomes)


def _limits(subject: Subject) -> Iterator[Obligation]:
    launch = subject.launch
    count = t.product(launch.threads)
    inputs = sizes_in(count)
    filled = t.all_of(
        t.at_least(symbol, 1) for symbol in symbols(count) if symbol.hi > 1 and symbol not in subject.run.enums
    )
    # More threads for each larger input is what a grid does, so the two were probably swapped.
    swapped = launch.grid is not None and bool(inputs) and not sizes_in(*launch.grid) and count.op != "sym"
    # With no kernel in view, a count that is passed on untouched says nothing about this code.
    handed_on = not subject.link.targets and all(size.op in ("sym", "const") for size in launch.threads)
    yield Obligation(
        t.less(t.const(MAX_THREADS), count),
        lambda model: f"a threadgroup of {model(count)} threads is asked for, and Metal allows {MAX_THREADS} at most",
        [count],
        f"ensure {show(count)} <= {MAX_THREADS}" if inputs else "launch smaller threadgroups",
        severity="error" if swapped else None,
        quiet=handed_on,
    )
    if _reads_limit(subject):
        yield Obligation(
            t.less(PIPELINE_LIMIT, count),
            lambda model: f"{model(count)} threads are launched on a pipeline that allows {model(PIPELINE_LIMIT)}",
            [count, PIPELINE_LIMIT],
            "clamp the count to the pipeline's limit, which need not be a power of two",
            severity="error",
            prefer=t.equal(PIPELINE_LIMIT, 832),
        )
    # A grid of `rows * threads` is empty for want of threads, and not of rows.
    widths = launch.threads if launch.counts_threads else (t.ONE,) * len(launch.threads)
    rows = (exact_quotient(size, width) or size for size, width in zip(launch.grid or (), widths, strict=False))
    busy = t.all_of(t.at_least(size, 1) for size in rows)
    yield Obligation(
        t.all_of([t.less(count, 1), filled, busy]),
        lambda model: "a threadgroup has no threads, though there is work to do",
        [count],
        f"ensure {show(count)} >= 1",
        quiet=not subject.link.targets,
    )


def _reads_limit(subject: Subject) -> bool:
    return PIPELINE_LIMIT in symbols(*subject.launch.threads)


def _assumptions(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint, count = pairing.footprint, t.product(pairing.group)
    if footprint.max_threads is not None:
        most = footprint.max_threads
        yield Obligation(
            t.less(t.const(most), count),
            lambda model: f"{model(count)} threads are launched, and the kernel is declared for {most} at most",
            [count],
            f"launch at most {most} threads",
            pairing,
            [subject.place(footprint.at, footprint.function, f"declared for {most} threads")],
        )
    for simdgroups, call in footprint.simdgroups.items():
        if simdgroups > 1:
            fewer = t.negate(t.equal(count, simdgroups * SIMD_WIDTH))
            yield _assumed(subject, pairing, fewer, count, simdgroups * SIMD_WIDTH, [call])
    yield from _shared_loops(subject, pairing)
    yield from (_skipping(subject, pairing, skip) for skip in skips(pairing))
    yield from (obligation for obligation, by_threads in overflows(subject, pairing) if by_threads)


def _assumed(
    subject: Subject, pairing: Pairing, violated: Term, count: Term, assumed: int, calls: Sequence[Call]
) -> Obligation:
    return Obligation(
        violated,
        lambda model: f"the kernel shares its work among {assumed} threads, and {model(count)} are launched",
        [count],
        f"launch {assumed} threads",
        pairing,
        kernel_places(subject, calls, f"assumes {assumed} threads"),
        "error",
    )


def _skipping(subject: Subject, pairing: Pairing, skip: Skip) -> Obligation:
    name = skip.read.region.name
    return Obligation(
        skip.when,
        lambda model: f"`{name}` is read in steps of {model(skip.step)} by {model(skip.threads)} threads, with gaps",
        [skip.threads, skip.when],
        "launch as many threads as the loop steps by, or step by their number",
        pairing,
        kernel_places(subject, skip.read.calls, f"reads `{name}`"),
        "error",
    )


def _shared_loops(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    """A loop that stores from each thread's index onwards, in steps of a constant, assumes that many threads."""
    stores = [access for access in pairing.footprint.accesses if access.store]
    for access in stores:
        for bound in bounds(access.guard):
            steps = {m[0]: c for m, c in t.polynomial(bound.varying).items() if len(m) == 1}
            index = next((each for each in (FLAT, LOCAL[0]) if steps.get(each) == 1), None)
            counter = next((each for each in steps if each.op == "sym" and each not in IDS), None)
            if index is None or counter is None or len(t.polynomial(bound.varying)) != 2 or not bound.always:
                continue
            count = t.product(pairing.group) if index is FLAT else pairing.group[0]
            # Several stores in one round may fill in for the threads that are not there.
            alone = len({a.offset for a in stores if a.region == access.region and mentions(a.offset, counter)}) == 1
            if (
                alone
                and count.finite
                and steps[counter] >= SIMD_WIDTH
                and _only_through(access, index, counter, steps[counter])
            ):
                reached = t.less(count, pairing.bind(bound.limit))
                wrong = t.both(t.less(count, steps[counter]), reached)
                if _updates_in_place(access, pairing):  # then surplus threads do it twice
                    wrong = t.either(
                        wrong, t.less(t.const(steps[counter]), t.minimum(count, pairing.bind(bound.limit)))
                    )
                wrong = t.both(wrong, pairing.bind(uniform_part(access.guard)))
                yield _assumed(subject, pairing, wrong, count, steps[counter], access.calls)


def _updates_in_place(store: Access, pairing: Pairing) -> bool:
    reads = (access for access in pairing.footprint.accesses if not access.store and access.guard is store.guard)
    return store.atomic or any((read.region, read.offset) == (store.region, store.offset) for read in reads)


def _only_through(access: Access, index: Term, counter: Term, step: int) -> bool:
    """Whether the address depends on the thread and the counter only as `index + step * counter`."""
    shifted = substitute(access.offset, {index: index + step, counter: counter - 1})
    return shifted is access.offset and mentions(access.offset, index)
