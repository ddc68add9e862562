"""threadgroup-size: the threads differ from what the kernel assumes, are zero, or pass a limit."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.checks.coverage import Coverage
from gridcheck.checks.descriptions import kernel_places, outcomes_for
from gridcheck.checks.obligations import Obligation, discharge
from gridcheck.checks.outcome import Outcome, unknown, worst
from gridcheck.checks.subject import Subject
from gridcheck.host.launch import MAX_THREADS, PIPELINE_LIMIT, SIMD_WIDTH
from gridcheck.kernel.footprint import FLAT, LOCAL
from gridcheck.link.extents import sizes_in
from gridcheck.link.pairing import Pairing
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show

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
    yield Obligation(
        t.less(t.const(MAX_THREADS), count),
        lambda model: f"a threadgroup of {model(count)} threads is asked for, and Metal allows {MAX_THREADS} at most",
        [count],
        f"ensure {show(count)} <= {MAX_THREADS}" if inputs else "launch smaller threadgroups",
        severity="error" if swapped or (_reads_limit(subject) and not inputs) else None,
    )
    if _reads_limit(subject):
        yield Obligation(
            t.less(PIPELINE_LIMIT, count),
            lambda model: f"{model(count)} threads are launched on a pipeline that allows {model(PIPELINE_LIMIT)}",
            [count, PIPELINE_LIMIT],
            "clamp the count to the pipeline's limit, which need not be a power of two",
            prefer=t.equal(PIPELINE_LIMIT, 832),
        )
    busy = t.all_of(t.at_least(size, 1) for size in launch.grid or ())
    yield Obligation(
        t.all_of([t.less(count, 1), filled, busy]),
        lambda model: "a threadgroup has no threads, though there is work to do",
        [count],
        f"ensure {show(count)} >= 1",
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
            yield Obligation(
                t.negate(t.equal(count, simdgroups * SIMD_WIDTH)),
                lambda model: (
                    f"{model(count)} threads are launched for an operation that takes {simdgroups} SIMD groups"
                ),
                [count],
                f"launch {simdgroups * SIMD_WIDTH} threads",
                pairing,
                kernel_places(subject, [call], "shares its work among a fixed number of SIMD groups"),
            )
    yield from _shared_loops(subject, pairing)


def _shared_loops(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    """A loop that stages data from each thread's index onwards, in steps of a constant, assumes that many threads."""
    staged = [a for a in pairing.footprint.accesses if a.store and a.region.space != "buffer"]
    for access in staged:
        poly = t.polynomial(access.offset)
        index = next((each for each in (FLAT, LOCAL[0]) if poly.get((each,)) == access.size), None)
        steps = [
            c // access.size for m, c in poly.items() if len(m) == 1 and "#" in str(m[0].args[0]) and m[0].op == "sym"
        ]
        alone = sum(other.calls == access.calls for other in staged) == len(
            {a.guard for a in staged if a.calls == access.calls}
        )
        if index is not None and len(steps) == 1 and len(poly) - (() in poly) == 2 and steps[0] >= SIMD_WIDTH and alone:
            if any(
                t.polynomial(part.args[0]).keys() >= poly.keys() - {()}
                for part in t.conjuncts(access.guard)
                if part.op == "ge"
            ):
                count = t.product(pairing.group) if index is FLAT else pairing.group[0]
                yield Obligation(
                    t.less(count, steps[0]) if count.finite else t.FALSE,
                    lambda model: (
                        f"`{access.region.name}` is filled by {steps[0]} threads, and only {model(count)} run"
                    ),
                    [count],
                    f"launch {steps[0]} threads",
                    pairing,
                    kernel_places(subject, access.calls, f"steps by {steps[0]} threads"),
                )
