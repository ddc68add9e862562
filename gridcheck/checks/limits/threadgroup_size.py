"""threadgroup-size: the threads differ from what the kernel assumes, are zero, or pass a limit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gridcheck.checks.limits.threadgroup_memory import overflows
from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.prove import Coverage
from gridcheck.proof.coverage.wording import outcomes_for
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import bounds, uniform_part
from gridcheck.proof.verdict.obligations import Obligation, discharge, kernel_places
from gridcheck.proof.verdict.outcome import Outcome, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import FLAT, IDS, LOCAL, POSITION, Access, KernelLine
from gridcheck.records.launch import MAX_THREADS, PIPELINE_LIMIT
from gridcheck.report.models import Place
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient, floor_mod
from gridcheck.symbolic.rewrite import mentions, substitute, subterms, symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model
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
        f"ensure {subject.bound(count, '<=', MAX_THREADS)}" if inputs else "launch smaller threadgroups",
        severity="error" if swapped else None,
        quiet=handed_on or _is_a_setting(subject, inputs),
    )
    # A count that grows with a size is held to a limit that the host only tests, too. A fixed count is no finding.
    tested = PIPELINE_LIMIT in symbols(launch.condition) and not launch.limit_of and not count.finite
    from_limit = PIPELINE_LIMIT in symbols(*launch.threads)
    if from_limit or tested:
        yield Obligation(
            t.less(PIPELINE_LIMIT, count),
            lambda model: f"{model(count)} threads are launched on a pipeline that allows {model(PIPELINE_LIMIT)}",
            [count, PIPELINE_LIMIT],
            "clamp the count to the pipeline's limit, which need not be a power of two",
            severity="error" if from_limit else None,
            quiet=not from_limit,
            prefer=t.equal(PIPELINE_LIMIT, 832),
        )
    if from_limit and launch.limit_of:
        limits = (each.footprint.max_threads for each in subject.pairings.sampled)
        declared = [limit for limit in limits if limit and limit < MAX_THREADS]
        most = min(declared, default=PIPELINE_LIMIT.lo)
        yield Obligation(
            t.less(t.const(most), count),
            lambda model: (
                f"{model(count)} threads are launched by the limit of {launch.limit_of}, and not this kernel's"
            ),
            [count, PIPELINE_LIMIT],
            f"read the limit of the pipeline that is launched, which may be {most}",
            severity="error" if declared else "warning",  # else it is no more than a fixed 1,024, which is no finding
            cause=f"the limit of {launch.limit_of}",
        )
    # A grid of `rows * threads` is empty for want of threads, and not of rows.
    widths = launch.threads if launch.counts_threads else (t.ONE,) * len(launch.threads)
    rows = (exact_quotient(size, width) or size for size, width in zip(launch.grid or (), widths, strict=False))
    busy = t.all_of(t.at_least(size, 1) for size in rows)
    yield Obligation(
        t.all_of([t.less(count, 1), filled, busy]),
        lambda model: "a threadgroup has no threads, though there is work to do",
        [count],
        f"ensure {subject.bound(count, '>=', 1)}",
        quiet=not subject.link.targets,
    )


def _is_a_setting(subject: Subject, inputs: set[Term]) -> bool:
    """Whether a caller picks the count to cut the work up by, rather than it growing with the work."""
    launch = subject.launch
    divisors = symbols(*(part.args[1] for part in subterms(launch.grid or ()) if part.op == "div"))
    apart = launch.counts_threads and inputs.isdisjoint(symbols(*launch.grid or ()))
    return all(size.op in ("sym", "const") for size in launch.threads) and (apart or inputs <= {*divisors})


def _assumptions(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint, count = pairing.footprint, t.product(pairing.group)
    yield from _promises(subject, pairing)
    for simdgroups, call in footprint.simdgroups.items():
        if simdgroups > 1:
            fewer = t.negate(t.equal(count, simdgroups * SIMD_WIDTH))
            yield _assumed(subject, pairing, fewer, count, simdgroups * SIMD_WIDTH, [call])
    yield from _shared_loops(subject, pairing)
    yield from overflows(subject, pairing, by_threads=True)
    yield from _unheard_groups(subject, pairing)
    yield from _half_staged(subject, pairing)


def _promises(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    """What the kernel's attributes and the pipeline's descriptor say of every launch."""
    footprint, promises = pairing.footprint, pairing.targets[0].pipeline.promises
    declared = subject.place(footprint.at, footprint.function, "its threads are declared here")
    required = (*(footprint.required_threads or (0, 0, 0)), 1, 1)[:3]
    yield from _kept(pairing, "kernel", declared, t.const(footprint.max_threads or 0), tuple(map(t.const, required)))
    if promises.at is not None:
        described = subject.place(promises.at.at, promises.at.function, "the pipeline is described here")
        yield from _kept(pairing, "pipeline", described, promises.max_threads, promises.required_threads)
        count = t.product(pairing.group)
        yield Obligation(
            t.both(promises.whole_simd_groups, t.truth(floor_mod(count, t.const(SIMD_WIDTH)))),
            lambda model: f"{model(count)} threads are launched on a pipeline that is promised whole SIMD groups",
            [count],
            f"round the count up to a multiple of {SIMD_WIDTH}, or drop the promise",
            pairing,
            [described],
        )


def _kept(pairing: Pairing, owner: str, at: Place, most: Term, required: Sequence[Term]) -> Iterator[Obligation]:
    """`most` and `required` are 0 where nothing is declared."""
    group, count = pairing.group, t.product(pairing.group)
    yield Obligation(
        t.both(t.truth(most), t.less(most, count)),
        lambda model: f"{model(count)} threads are launched, and the {owner} is declared for {model(most)} at most",
        [count],
        f"launch at most {show(most)} threads",
        pairing,
        [at],
    )

    def shape(model: Model, sizes: Sequence[Term]) -> str:
        return " × ".join(str(model(size)) for size in sizes)

    yield Obligation(
        t.both(t.truth(required[0]), t.negate(t.all_of(map(t.equal, group, required)))),
        lambda model: f"{shape(model, group)} threads are launched, and the {owner} requires {shape(model, required)}",
        group,
        "launch the threadgroup that is required",
        pairing,
        [at],
    )


def _unheard_groups(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    """SIMD groups exchange values only through memory, so what one reads is lost if none of its threads stores."""
    accesses, count = pairing.footprint.accesses, t.product(pairing.group)
    stores = [access.guard for access in accesses if access.store]
    exchanges = any(access.region.in_threadgroup for access in accesses)
    if count.hi <= SIMD_WIDTH or not stores or exchanges or pairing.footprint.gaps:
        return
    if any({FLAT, *LOCAL}.isdisjoint(symbols(guard)) for guard in stores):
        return
    beyond = t.at_least(FLAT, SIMD_WIDTH)
    domain, (stored,) = pairing.on_threads(t.both(beyond, t.any_of(stores)))
    if pairing.solver.possible(pairing.context, domain, stored):
        return
    next_group = {index: index + SIMD_WIDTH for index in (FLAT, LOCAL[0], POSITION[0])}
    reads = (each for each in accesses if not each.store and each.region.in_device)
    if read := next((each for each in reads if substitute(each.offset, next_group) is not each.offset), None):
        domain, (made,) = pairing.on_threads(t.both(beyond, read.guard))
        yield Obligation(
            t.all_of([domain, made, not_empty(pairing.grid)]),
            lambda model: (
                f"{model(count)} threads read `{read.region.name}`, and what all but the first {SIMD_WIDTH} "
                "read never reaches a store"
            ),
            [count, *(symbol for symbol in symbols(made) if not symbol.kinds & t.THREAD)],
            f"a SIMD function spans {SIMD_WIDTH} threads: combine the groups through threadgroup memory",
            pairing,
            kernel_places(subject, read.calls, f"reads `{read.region.name}`"),
            "warning",
        )


def _half_staged(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    """A table that a type or a mask lets data look up to its last entry, which no thread stages."""
    shared = [access for access in pairing.footprint.accesses if access.region.space == "shared"]
    lookups = (each for each in shared if not each.store and each.offset.kinds & t.DATA)
    whole = {each.region: each for each in lookups if each.offset.hi + each.size == each.region.type.size}
    for region, read in () if pairing.footprint.gaps else whole.items():
        stores = [each for each in shared if each.store and each.region == region]
        words = symbols(read.offset)
        if len(words) > 1 or words[0] in symbols(read.guard) or words[0].kinds & t.LOST:
            continue
        if not stores or any((each.offset.kinds | each.guard.kinds) & (t.DATA | t.LOST) for each in stores):
            continue
        end = t.const(read.offset.hi)
        last = t.any_of(t.both(each.guard, t.within(end - each.offset, each.size)) for each in stores)
        domain, (staged,) = pairing.on_threads(last)
        count = t.product(pairing.group)
        if count.value is not None and not pairing.solver.possible(pairing.context, domain, staged):
            yield Obligation(
                not_empty(pairing.grid),
                f"{count.value} threads leave the end of `{region.name}` unset, and data can look it up",
                [count],
                "stage the table in a loop, or launch a thread for each entry",
                pairing,
                kernel_places(subject, stores[0].calls, f"stages `{region.name}`"),
                "error",
            )


def _assumed(
    subject: Subject, pairing: Pairing, violated: Term, count: Term, assumed: int, calls: Sequence[KernelLine]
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
