"""index-overflow: an offset or a remaining count wraps in a narrow type."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.wording import kernel_places
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import varying_part
from gridcheck.proof.verdict.obligations import Obligation, discharge
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import doubt_in, is_bounded, not_empty
from gridcheck.records.footprint import GROUP, POSITION, Access, Footprint, Narrowing
from gridcheck.report.models import Finding, Place, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term

RULE = "index-overflow"
_MOST_TRIED = 3


def check(subject: Subject) -> Outcome:
    last = unknown(*subject.obstacle) if subject.obstacle else proved()
    outcome = worst([discharge(subject, RULE, _obligations(subject), most=2), last])
    if outcome.verdict == "unknown" and not outcome.findings and subject.run.tensors:
        return _on_large_tensors(subject, stores=True) or _on_large_tensors(subject, stores=False) or outcome
    return outcome


def _on_large_tensors(subject: Subject, stores: bool) -> Outcome | None:
    """Where tensors are declared, with sizes that nothing bounds, one warning stands for all 32-bit offsets of stores.

    It lists a line of each function that has one. Another warning stands for the launches in which only reads wrap.
    """
    kind, tried = "stores" if stores else "reads", set[Place]()
    findings: dict[str, Finding] = {}
    for obligation in _obligations(subject, stores):
        pairing, goal, place = obligation.pairing, obligation.violated, obligation.places[0]
        if pairing is None or not obligation.quiet or place in tried or place.function in findings:
            continue
        tried.add(place)
        model = subject.solver.attempt(subject.solver.related(pairing.context, goal), goal)
        if model is not None and not doubt_in(subject, pairing, goal):
            findings[place.function] = subject.finding(
                RULE,
                "warning",
                f"offsets of {kind} are computed in 32 bits or fewer, and wrap on tensors whose size nothing bounds",
                at=place,
                kernels=pairing.kernels,
                model=model,
                about=obligation.about,
                help="ensure that these tensors have fewer than 2^31 elements, or compute their offsets in 64 bits",
            )
        if len(tried) == _MOST_TRIED or (findings and not stores):
            break
    if not findings:
        return None
    places = [Place(each.path, each.line, each.function, each.label) for each in findings.values()]
    return found(replace(next(iter(findings.values())), related=places, cause=f"unbounded offsets of {kind}"))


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
def _sums(term: Term) -> list[frozenset[t.Monomial]]:
    return [frozenset(t.polynomial(part)) for part in subterms([term]) if part.op in ("sum", "max") or part is term]


@lru_cache(maxsize=64)
def _used_narrowings(footprint: Footprint) -> list[tuple[Narrowing, Access]]:
    """Each with an access whose address, or for a short count whose guard, is computed from it. Stores come first."""
    accesses = [access for access in footprint.accesses if access.region.space == "buffer"]
    accesses.sort(key=lambda access: (not access.store, len(t.conjuncts(access.guard))))
    found = []
    for narrowing in (each for each in footprint.narrowings if each.value.kinds & t.THREAD):
        wanted, short = t.polynomial(narrowing.value).keys() - {()}, narrowing.type.bits <= 16
        for access in accesses:
            if any(map(wanted.issubset, _sums(access.offset) + _sums(access.guard) if short else _sums(access.offset))):
                found.append((narrowing, access))
                break
    return found


def _obligations(subject: Subject, stores: bool | None = None) -> Iterator[Obligation]:
    """`stores` keeps those that a store depends on, or those that none does.

    Without it, one offset on sizes that nothing bounds stands for all such, since each leaves the rule as undecided.
    """
    bounded: dict[tuple[Term, Term], bool] = {}
    undecided = False
    for pairing in subject.pairings.sampled:
        for narrowing, user in _used_narrowings(pairing.footprint):
            if stores not in (None, user.store):
                continue
            sizes = sizes_in(*pairing.on_threads(narrowing.value)[1], *_grid_sizes(pairing, narrowing))
            inputs = sorted((size for size in sizes if not size.kinds & t.THREAD), key=lambda size: size.rank)
            keys = [(size, pairing.context) for size in inputs]
            bounded.update({key: is_bounded(*key) for key in keys if key not in bounded})
            certain = all(map(bounded.get, keys)) and not subject.facts(*inputs)
            if undecided and stores is None and not certain and not _is_remaining_count(narrowing):
                continue
            obligation = _obligation(subject, pairing, narrowing, user, inputs, "error" if certain else "warning")
            undecided |= obligation.quiet and not certain and obligation.violated is not t.FALSE
            yield obligation


def _obligation(
    subject: Subject, pairing: Pairing, narrowing: Narrowing, user: Access, inputs: list[Term], severity: Severity
) -> Obligation:
    type_ = narrowing.type
    used = user.guard if type_.bits > 16 and _same_loops(user, narrowing) else t.TRUE
    domain, (value, guard, used) = pairing.on_threads(narrowing.value, narrowing.guard, used)
    kind = f"a {type_.bits}-bit {'' if type_.signed else 'unsigned '}integer"
    counts = _is_remaining_count(narrowing)
    what = "the remaining count" if counts else f"an index into `{user.region.name}`"
    return Obligation(
        t.all_of([t.less(t.const(type_.highest), value), domain, guard, used, not_empty(pairing.grid)]),
        lambda model: f"{what} reaches {model(value)}, which does not fit {kind}",
        inputs,
        "clamp it before narrowing it" if counts else "compute it in 64 bits, or refuse such sizes",
        pairing,
        kernel_places(subject, narrowing.calls, f"computed as {kind}"),
        severity,
        in_kernel=True,
        quiet=not counts,
        provable=False,
    )


def _same_loops(user: Access, narrowing: Narrowing) -> bool:
    return not user.guard.kinds & (t.DATA | t.LOST) and user.guard is not narrowing.guard


def _grid_sizes(pairing: Pairing, narrowing: Narrowing) -> list[Term]:
    used = symbols(narrowing.value)
    limits = [pairing.bind(s) for s in symbols(narrowing.guard) if s.args[0] in pairing.footprint.arguments]
    looping = any("#" in symbol.args[0] and symbol.hi > 1 << 16 for symbol in used)
    axes = [size for size, *ids in zip(pairing.grid, GROUP, POSITION, strict=True) if any(each in used for each in ids)]
    return [*axes, *(limits if looping else ())]
