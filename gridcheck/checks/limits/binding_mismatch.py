"""binding-mismatch: a buffer index, an argument's size or layout, or a function constant differs between the sides."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.ir.types import BOOL, ArrayType, FloatType, IntType, RecordType, Type, VectorType
from gridcheck.link.arguments import Option, constant_options, options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.wording import kernel_places
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.verdict.obligations import Obligation, discharge
from gridcheck.proof.verdict.outcome import Outcome, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import Access, Region
from gridcheck.records.launch import is_null_test
from gridcheck.report.models import Place, Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.memory import components
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, Record, alternatives

RULE = "binding-mismatch"
_MOST_SCALARS = 256

Scalar = tuple[str, Type]


def check(subject: Subject) -> Outcome:
    obligations = (each for pairing in subject.pairings.sampled for each in _obligations(subject, pairing))
    last = unknown(*subject.obstacle) if subject.obstacle else proved()
    return worst([discharge(subject, RULE, obligations), last, *_lost_slots(subject)])


def _lost_slots(subject: Subject) -> Iterator[Outcome]:
    used = {access.region for pairing in subject.pairings.sampled for access in pairing.footprint.accesses}
    for region in sorted((each for each in used if each.space == "buffer"), key=lambda each: each.index):
        for option in options(subject.launch.bindings, region.index):
            if isinstance(option.value, Term) and (reason := subject.lost(option.value)):
                yield unknown(f"what is bound at buffer({region.index}) depends on {reason}")


def _obligations(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    by_region: dict[Region, list[Access]] = {}
    for access in pairing.footprint.accesses:
        # The compiler drops a stray read of an optional parameter together with the code that would use it.
        if access.region.space == "buffer" and (access.guard.kinds & t.CONSTANT or not access.region.optional):
            by_region.setdefault(access.region, []).append(access)
    for region, accesses in by_region.items():
        for option in options(subject.launch.bindings, region.index):
            if pairing.narrow(option.condition) is not t.FALSE:
                yield from _slot(subject, pairing, region, accesses, option)
    yield from _constants(subject, pairing)


def _reached(pairing: Pairing, held: Term, guards: list[Term], any_data: bool = False) -> Term:
    """Some thread gets to one of the accesses. The simplest are enough to show it."""
    simplest = sorted(guards, key=lambda guard: len(t.conjuncts(guard)) + 8 * bool(guard.kinds & (t.DATA | t.LOST)))[:3]
    domain, bound = pairing.on_threads(*simplest)
    return t.all_of([held, domain, t.any_of(map(without_data, bound) if any_data else bound), not_empty(pairing.grid)])


def _slot(
    subject: Subject, pairing: Pairing, region: Region, accesses: list[Access], option: Option
) -> Iterator[Obligation]:
    where = f"`{region.name}` at buffer({region.index})"
    places = [subject.place(region.at, pairing.footprint.function, f"declares {where}")]
    if option.at is not None:
        places.append(subject.place(option.at.at, option.at.function, "bound here"))

    def fault(message: str, advice: str, using: list[Access], severity: Severity = "error") -> Obligation:
        # What the kernel would read from this slot is not known, and may be anything.
        read = {
            s for s in pairing.footprint.arguments_in(using) if pairing.footprint.arguments[s.args[0]].region == region
        }
        guards = [t.all_of(p for p in t.conjuncts(access.guard) if read.isdisjoint(symbols(p))) for access in using]
        any_data = isinstance(option.value, Bytes) or any(access.store for access in using)
        reached = _reached(pairing, option.condition, guards, any_data)
        return Obligation(reached, message, [option.condition], advice, pairing, places, severity, any_count=True)

    if option.value is t.ZERO:
        # A slot that is skipped for a null buffer is empty only if a caller passes one.
        skipped = any(map(is_null_test, t.conjuncts(option.condition)))
        message = f"the kernel uses {where}, and nothing is bound there"
        yield fault(message, "bind it at that index", accesses, "warning" if skipped else "error")
    elif isinstance(copied := option.value, Bytes):
        if stores := [access for access in accesses if access.store]:
            yield fault(f"the kernel writes {where}, where the host passes a copy of bytes", "bind a buffer", stores)
        elif problem := _layout_problem(region, accesses, copied):
            message, using, severity = problem
            yield fault(f"{where}: {message}", "declare the same type on both sides", using, severity)


def scalars(type_: Type, start: int = 0, name: str = "") -> dict[int, Scalar]:
    """Each number in a type by its byte offset. A union has no single layout, and gives none."""
    if isinstance(type_, IntType | FloatType):
        return {start: (name, type_)}
    found: dict[int, Scalar] = {}
    if isinstance(type_, ArrayType) and type_.length is None and type_.element.size:
        type_ = ArrayType(type_.element, min(8, _MOST_SCALARS), None)
    if not (isinstance(type_, RecordType) and type_.union):
        for key, inner, offset in components(type_)[:_MOST_SCALARS]:
            found.update(scalars(inner, start + offset, key if isinstance(key, str) else name))
    return found


def _describe(type_: Type) -> str:
    return (
        f"{'a float' if isinstance(type_, FloatType) else 'an integer'} of {type_.size} byte{'s' * (type_.size != 1)}"
    )


def _layout_problem(region: Region, accesses: list[Access], copied: Bytes) -> tuple[str, list[Access], Severity] | None:
    if copied.offset.value is None or (
        isinstance(region.type, IntType) and region.type.size == 1 and not region.single
    ):
        return None
    given = scalars(copied.type, -copied.offset.lo)
    for offset, (name, wanted) in scalars(region.type).items():
        using = [a for a in accesses if a.offset.value is not None and a.offset.lo <= offset < a.offset.lo + a.size]
        using += [a for a in accesses if a.offset.value is None and not region.single]
        what = f"`{name}`" if name else "it"
        if not using:
            continue
        if copied.length.value and offset + (wanted.size or 0) > copied.length.lo:
            return (
                f"the kernel reads {what} up to byte {offset + (wanted.size or 0)}, and gets {copied.length.lo}",
                using,
                "error",
            )
        if _is_raw(copied.type) or not given:
            continue
        if offset not in given:
            inside = any(at < offset < at + (other.size or 0) for at, (_, other) in given.items())
            if inside and (isinstance(wanted, FloatType) or isinstance(region.type, RecordType | VectorType)):
                return f"{what} is at byte {offset} for the kernel, where no field of the host's starts", using, "error"
            continue
        other = given[offset][1]
        if type(other) is not type(wanted) or other.size != wanted.size:
            message = f"the kernel reads {what} as {_describe(wanted)}, and the host passes {_describe(other)}"
            # The low half of a wider integer is right for as long as the value fits.
            low_half = isinstance(other, IntType) and isinstance(wanted, IntType) and other.size > wanted.size
            if not (low_half and wanted == BOOL) and not _is_half_bits(other, wanted):
                return message, using, "warning" if low_half and region.single else "error"
    return None


def _is_raw(type_: Type) -> bool:
    """Bytes that the host assembled itself."""
    return isinstance(type_, ArrayType) and (type_.element.size or 1) == 1


def _is_half_bits(host: Type, kernel: Type) -> bool:
    """Hosts with no 16-bit float keep its bits in an integer."""
    return isinstance(kernel, FloatType) and kernel.size == host.size == 2


def _constants(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint, pipeline = pairing.footprint, pairing.targets[0].pipeline
    tested = {argument.slot for argument in footprint.arguments.values() if argument.presence}
    for argument in dict.fromkeys(argument for argument, _, _ in footprint.constant_reads):
        reads = [
            (guard, call) for other, guard, call in footprint.constant_reads if other is argument or other == argument
        ]
        places: list[Place] = kernel_places(subject, [reads[0][1]], f"reads `{argument.label}`")
        for option in constant_options(pipeline, argument):
            message = None
            if option.value is t.ZERO and argument.slot not in tested:
                message = f"the function constant `{argument.label}` (index {argument.slot}) is used and never set"
            elif isinstance(option.value, Bytes) and option.value.length.value not in (None, argument.type.size):
                sizes = f"{argument.type.size} bytes in the kernel and {option.value.length.lo} on the host"
                message = f"the function constant `{argument.label}` has {sizes}"
            if message is not None:
                reached = _reached(pairing, option.condition, [guard for guard, _ in reads])
                # Metal leaves an unset constant undefined, which in practice reads as zero.
                severity: Severity = "warning" if option.value is t.ZERO and _sets_others(pairing) else "error"
                advice = "set it with the kernel's index and type"
                yield Obligation(reached, message, [option.condition], advice, pairing, places, severity)


def _sets_others(pairing: Pairing) -> bool:
    """Whether every index that the host sets is one that the kernel declares. If not, an index has slipped."""
    declared = {argument.slot for argument in pairing.footprint.arguments.values() if argument.region is None}
    tables = [leaf for _, leaf in alternatives(pairing.targets[0].pipeline.constants) if isinstance(leaf, Record)]
    given = {slot for table in tables for slot in table.items if isinstance(slot, int)}
    return bool(given) and given <= declared
