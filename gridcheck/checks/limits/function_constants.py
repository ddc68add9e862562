"""Whether the host gives a kernel's function constants as Metal demands."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.checks.limits.reach import host_place, reached
from gridcheck.ir.types import FloatType, IntType, Type, VectorType
from gridcheck.link.arguments import Option, constant_options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.name_witness import making_places
from gridcheck.proof.verdict.obligations import Obligation
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.footprint import FunctionConstant
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import Record, alternatives

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}


def obligations(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint, pipeline = pairing.footprint, pairing.targets[0].pipeline
    if footprint.constants or any(region.optional for region in footprint.regions):
        fetches = making_places(subject, pipeline, "fetched here")[::-1]
        yield Obligation(
            t.negate(pipeline.specialized),
            "the kernel has function constants, and is fetched with no constant values",
            [],
            "fetch it with `constantValues:`, even if there is nothing to set",
            pairing,
            [*fetches, subject.place(footprint.at, footprint.function, "depends on function constants")],
            "error",
        )
    for constant, optional in footprint.constants.items():
        uses = [use for use in footprint.uses if use.needed == constant]
        for option in constant_options(pipeline, constant.slot, constant.name):
            if option.value is t.ZERO and uses and not optional:
                yield Obligation(
                    reached(pairing, option.condition, [use.guard for use in uses]),
                    f"the function constant `{constant.name}` (index {constant.slot}) is used and never set",
                    [option.condition],
                    "set it with the kernel's index and type",
                    pairing,
                    [subject.place(uses[0].line.at, uses[0].line.function, f"reads `{constant.name}`")],
                    # Metal leaves an unset constant undefined, which in practice reads as zero.
                    "warning" if _sets_others(pairing) else "error",
                )
            elif (given := _spelling(option.data_type)) and _spelling(constant.type) not in (None, given):
                yield _mistyped(subject, pairing, constant, option)


def _mistyped(subject: Subject, pairing: Pairing, constant: FunctionConstant, option: Option) -> Obligation:
    wanted, given = _spelling(constant.type), _spelling(option.data_type)
    places, _ = host_place(subject, option, f"set as `{given}`")
    kernel = subject.place(pairing.footprint.at, pairing.footprint.function, f"declares it as `{wanted}`")
    return Obligation(
        option.condition,
        f"the function constant `{constant.name}` is `{wanted}` in the kernel, and is set as `{given}`",
        [option.condition],
        "Metal converts nothing here: set it with the kernel's type",
        pairing,
        [*places, kernel],
        "error",
        in_kernel=True,
    )


def _spelling(type_: Type | None) -> str | None:
    if isinstance(type_, VectorType):
        return (element := _spelling(type_.element)) and f"{element}{type_.lanes}"
    if isinstance(type_, IntType):
        return "bool" if type_.bits == 1 else "u" * (not type_.signed) + _INTEGERS[type_.bits]
    return ("float" if type_.size == 4 else "half") if isinstance(type_, FloatType) else None


def _sets_others(pairing: Pairing) -> bool:
    """Whether every index that the host sets is one that the kernel declares. If not, an index has slipped."""
    declared = {constant.slot for constant in pairing.footprint.constants}
    tables = [leaf for _, leaf in alternatives(pairing.targets[0].pipeline.constants) if isinstance(leaf, Record)]
    given = {slot for table in tables for slot in table.items if isinstance(slot, int)}
    return bool(given) and given <= declared
