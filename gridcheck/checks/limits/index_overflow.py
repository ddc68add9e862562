"""index-overflow: an offset, a count, a thread's position or a grid's size wraps in a narrow type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from itertools import chain

from gridcheck.checks.limits.reach import unseen
from gridcheck.ir.types import UINT, IntType
from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import varying_part
from gridcheck.proof.verdict.obligations import Obligation, discharge, kernel_places
from gridcheck.proof.verdict.origins import is_bounded, sizes_behind
from gridcheck.proof.verdict.outcome import Outcome, found, proved, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, not_empty
from gridcheck.records.footprint import GROUP, POSITION, Access, Footprint, Narrowing
from gridcheck.records.launch import AXES, BufferSlice
from gridcheck.report.models import Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import branches, mentions, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import abridged
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import terms_in
from gridcheck.symbolic.wraps import Wrap, reaching

RULE = "index-overflow"
_MOST_TRIED = 3
_LONGEST_SIZE = 60


def check(subject: Subject) -> Outcome:
    obligations = chain(_host_wraps(subject), _wide_grids(subject), _obligations(subject))
    outcome = worst([discharge(subject, RULE, obligations, most=2), proved(), *unseen(subject)])
    if outcome.verdict != "unknown":
        return outcome
    outcome = worst([outcome, *_on_large_tensors(subject)])
    if subject.run.tensors.keys().isdisjoint(subterms(terms_in(subject.launch.bindings))):
        return outcome
    # The sizes are those of declared tensors, which no caller bounds. A cause marks the warning as final.
    return replace(outcome, findings=[replace(f, cause=f"overflow at {f.path}:{f.line}") for f in outcome.findings])


def _host_wraps(subject: Subject) -> Iterator[Obligation]:
    """The sizes that the host computes for this launch, from inputs that it bounds."""
    launch, run = subject.launch, subject.run
    given = terms_in((launch.grid, launch.threads, launch.bindings, launch.scratch))
    lengths = [run.allocations[part].length for part in subterms(given) if part in run.allocations]
    for wrap in reaching(run.wraps(), [*given, *lengths]):
        # A loop goes as far as what it is compared with.
        counters = {loop.counter for loop in launch.loops}.intersection(symbols(wrap.value))
        tests = [test for test in t.conjuncts(launch.condition) if not counters.isdisjoint(symbols(test))]
        inputs = sizes_behind(launch.condition, [wrap.value]) | sizes_in(*(a for test in tests for a in test.args[:1]))
        declared = any(not inputs.isdisjoint(symbols(*shape.extents)) for shape in run.tensors.values())
        if all(is_bounded(size, launch.condition) for size in inputs) and not (declared or subject.facts(*inputs)):
            yield _host_wrap(subject, wrap)


def _host_wrap(subject: Subject, wrap: Wrap) -> Obligation:
    kind, size = _described(wrap.type), abridged(wrap.value, _LONGEST_SIZE)
    return Obligation(
        wrap.overflows,
        lambda model: f"`{size}` reaches {model(wrap.value)}, which does not fit {kind} on the host",
        [wrap.value],
        "keep it in a wider type, or refuse such sizes",
        places=[
            subject.place(wrap.at, subject.site.function, f"{'kept in' if wrap.converted else 'computed as'} {kind}")
        ],
        severity="error",
        in_kernel=True,
    )


def _described(type_: IntType) -> str:
    return f"a {type_.bits}-bit {'' if type_.signed else 'unsigned '}integer"


def _wide_grids(subject: Subject) -> Iterator[Obligation]:
    unit = "threads" if subject.launch.counts_threads else "threadgroups"
    for axis, size in zip(AXES, subject.launch.grid or (), strict=False):
        bounded = all(is_bounded(each, subject.launch.condition) for each in sizes_in(size))
        yield _wide_axis(size, f"{unit} along {axis}", None if bounded else "warning")


def _wide_axis(size: Term, what: str, severity: Severity | None) -> Obligation:
    return Obligation(
        t.less(t.const(UINT.highest), size),
        lambda model: f"the grid has {model(size)} {what}, and Metal keeps 32 bits of that",
        [size],
        "spread the grid over two axes, or refuse such sizes",
        severity=severity,
        quiet=True,
        provable=False,
    )


def _on_large_tensors(subject: Subject) -> Iterator[Outcome]:
    """A declared tensor may have any size. Each function gets one warning for its stores to such, or else its reads."""
    tries, warned = Counter[tuple[str, bool]](), set[str]()
    for pairing in subject.pairings.sampled:
        for narrowing, user in _used_narrowings(pairing.footprint):
            function = narrowing.calls[-1].function
            if function in warned or tries[function, user.store] == _MOST_TRIED or _is_short(narrowing):
                continue
            bound = (option.value for option in pairing.held(user.region))
            buffers = (leaf for each in bound if isinstance(each, BufferSlice) for leaf in branches(each.buffer))
            if subject.run.tensors.keys().isdisjoint(buffers):
                continue
            tries[function, user.store] += 1
            obligation = _obligation(subject, pairing, narrowing, user, _inputs(pairing, narrowing), "warning")
            goal = obligation.violated
            model = subject.solver.attempt(subject.solver.related(pairing.context, goal), goal)
            if model is not None and not doubt_in(subject, pairing, goal):
                warned.add(function)
                kind = "stores" if user.store else "reads"
                finding = subject.finding(
                    RULE,
                    "warning",
                    f"offsets of {kind} are computed in 32 bits or fewer, and wrap on tensors of unbounded size",
                    at=obligation.places[0],
                    kernels=pairing.kernels,
                    model=model,
                    about=obligation.about,
                    help="ensure that these tensors have fewer than 2^31 elements, or compute their offsets in 64 bits",
                )
                yield found(finding)


def _is_short(narrowing: Narrowing) -> bool:
    """Whether 16 bits hold something that grows with the grid, which passes them at everyday sizes."""
    return narrowing.parameter is not None or _is_remaining_count(narrowing)


def _is_remaining_count(narrowing: Narrowing) -> bool:
    """`extent - start`, cut to 16 bits before anything has clamped it."""
    value = narrowing.value
    if value.op == "max":  # which bounds it only from below
        value = max(value.args, key=lambda side: side.hi)
    poly, start = t.polynomial(value), t.polynomial(varying_part(value))
    moving = any(
        c < 0 and any(atom in GROUP or atom in POSITION or atom.hi > 1 << 16 for atom in m) for m, c in start.items()
    )
    extent = any(c > 0 and m and m not in start and m[0].kinds & t.ARGUMENT for m, c in poly.items())
    return narrowing.converted and narrowing.type.bits <= 16 and moving and extent


@lru_cache(maxsize=1 << 12)
def _sums(term: Term) -> list[t.Polynomial]:
    return [t.polynomial(part) for part in subterms([term]) if part.op in ("sum", "max") or part is term]


def _has_multiple(whole: t.Polynomial, part: t.Polynomial) -> bool:
    """A byte that is mixed from the same ids as an index is no part of that index."""
    moving = part.keys() - {()}
    return moving <= whole.keys() and len({Fraction(whole[each], part[each]) for each in moving}) <= 1


@lru_cache(maxsize=64)
def _used_narrowings(footprint: Footprint) -> list[tuple[Narrowing, Access]]:
    """Each with an access whose address, or for a short count whose guard, is computed from it. Stores come first."""
    accesses = [access for access in footprint.accesses if access.region.in_device]
    accesses.sort(key=lambda access: (not access.store, len(t.conjuncts(access.guard))))
    found = []
    for narrowing in (each for each in footprint.narrowings if each.value.kinds & t.THREAD or each.parameter):
        wanted, short = t.polynomial(narrowing.value), narrowing.type.bits <= 16
        for access in accesses:
            terms = (access.offset, access.guard) if short else (access.offset,)
            if narrowing.parameter is not None:
                used = any(mentions(term, narrowing.value) for term in terms)
            else:
                used = any(_has_multiple(parts, wanted) for term in terms for parts in _sums(term))
            if used:
                found.append((narrowing, access))
                break
    return sorted(found, key=lambda pair: not pair[1].store)


def _obligations(subject: Subject) -> Iterator[Obligation]:
    """One offset on sizes that nothing bounds stands for all such, since each leaves the rule as undecided."""
    bounded = cache(is_bounded)
    undecided = False
    for pairing in subject.pairings.sampled:
        for narrowing, user in _used_narrowings(pairing.footprint):
            inputs = _inputs(pairing, narrowing)
            certain = all(bounded(size, pairing.context) for size in inputs) and not subject.facts(*inputs)
            if undecided and not certain and not _is_short(narrowing):
                continue
            obligation = _obligation(subject, pairing, narrowing, user, inputs, "error" if certain else "warning")
            undecided |= obligation.quiet and not certain and obligation.violated is not t.FALSE
            yield obligation


def _inputs(pairing: Pairing, narrowing: Narrowing) -> list[Term]:
    sizes = sizes_in(*pairing.on_threads(narrowing.value)[1], *_grid_sizes(pairing, narrowing))
    return sorted((size for size in sizes if not size.kinds & t.THREAD), key=lambda size: size.rank)


def _obligation(
    subject: Subject, pairing: Pairing, narrowing: Narrowing, user: Access, inputs: list[Term], severity: Severity
) -> Obligation:
    type_ = narrowing.type
    used = user.guard if type_.bits > 16 and _same_loops(user, narrowing) else t.TRUE
    domain, (value, guard, used) = pairing.on_threads(narrowing.value, narrowing.guard, used)
    kind = _described(type_)
    what, advice = f"an index into `{user.region.name}`", "compute it in 64 bits, or refuse such sizes"
    if narrowing.parameter is not None:
        what, advice = f"`{narrowing.parameter}`", "declare it with 32 bits"
    elif _is_remaining_count(narrowing):
        what, advice = "the remaining count", "clamp it before narrowing it"
    return Obligation(
        t.all_of([t.less(t.const(type_.highest), value), domain, guard, used, not_empty(pairing.grid)]),
        lambda model: f"{what} reaches {model(value)}, which does not fit {kind}",
        inputs,
        advice,
        pairing,
        kernel_places(subject, narrowing.calls, f"{'declared' if narrowing.parameter else 'computed'} as {kind}"),
        severity,
        in_kernel=True,
        prefer=t.equal(value, type_.highest + 1) if narrowing.parameter else t.TRUE,
        # Metal keeps a texture's sides within 16 bits.
        quiet=not _is_short(narrowing) or (narrowing.parameter is not None and bool(subject.launch.textures.items)),
        provable=False,
    )


def _same_loops(user: Access, narrowing: Narrowing) -> bool:
    return not user.guard.kinds & (t.DATA | t.LOST) and user.guard is not narrowing.guard


def _grid_sizes(pairing: Pairing, narrowing: Narrowing) -> list[Term]:
    used = symbols(narrowing.value)
    limits = [pairing.bind(s) for s in symbols(narrowing.guard) if pairing.footprint.argument(s)]
    looping = any(symbol.role is Role.MADE and symbol.hi > 1 << 16 for symbol in used)
    axes = [size for size, *ids in zip(pairing.grid, GROUP, POSITION, strict=True) if any(each in used for each in ids)]
    return [*axes, *(limits if looping else ())]
