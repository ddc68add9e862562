"""binding-mismatch: what the host binds is not what the kernel declares, or is something that Metal refuses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace

from gridcheck.checks.limits import function_constants
from gridcheck.checks.limits.layouts import misread
from gridcheck.checks.limits.reach import can_hold, compiled_in, host_place, reached, unseen
from gridcheck.ir.types import UINT
from gridcheck.link.arguments import Option, is_empty, launch_tables, options
from gridcheck.link.pairing import Pairing
from gridcheck.proof.layout.guards import bounds, without_data
from gridcheck.proof.verdict.obligations import Obligation, discharge, kernel_places
from gridcheck.proof.verdict.outcome import Outcome, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import Access, Footprint, Region, Space
from gridcheck.records.launch import AXES, BufferSlice, is_null_test
from gridcheck.records.resources import Texture
from gridcheck.report.models import Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import floor_mod
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Bytes, terms_in

RULE = "binding-mismatch"
MOST_INLINE_BYTES = 4096
SLOTS: dict[Space, int] = {"buffer": 31, "texture": 128, "sampler": 16, "scratch": 31}
_CONSTANT_ALIGNMENT = 4  # the least that any GPU asks of a buffer in the constant address space


def check(subject: Subject) -> Outcome:
    obligations = [*_refused_calls(subject)]
    for pairing in subject.pairings.sampled:
        obligations += _bindings(subject, pairing)
        obligations += function_constants.obligations(subject, pairing)
    obligations.sort(key=lambda obligation: obligation.severity != "error")
    return worst([discharge(subject, RULE, obligations), proved(), *unseen(subject), *_lost_slots(subject)])


def _lost_slots(subject: Subject) -> Iterator[Outcome]:
    for pairing in subject.pairings.sampled:
        for region in _guards_by_region(pairing.footprint):
            for option in pairing.held(region):
                if isinstance(option.value, Term) and (reason := subject.lost(option.value)):
                    yield unknown(f"what is bound for {_named(region)} depends on {reason}")


def _attribute(space: Space, index: int | str) -> str:
    return f"{'threadgroup' if space == 'scratch' else space}({index})"


def _named(region: Region) -> str:
    place = f"in buffer({region.index})" if region.holder else f"at {_attribute(region.space, region.index)}"
    return f"`{region.name}` {place}"


def _refused_calls(subject: Subject) -> Iterator[Obligation]:
    """What Metal refuses whatever the kernel is."""
    launch = subject.launch
    if launch.indirect is not None:
        yield from _indirect(subject, launch.indirect)
    for space, table in launch_tables(launch).items():
        for index in table.items:
            for option in options(table, index):
                places, own = host_place(subject, option, "bound here")
                call = Obligation(option.condition, "", [option.condition], "", None, places, in_kernel=own)
                if isinstance(index, int) and index >= SLOTS[space] and option.at is not None:
                    message = f"{_attribute(space, index)} is bound, and Metal's last is {SLOTS[space] - 1}"
                    yield replace(call, message=message, help="use a lower index on both sides", severity="error")
                elif isinstance(option.value, Bytes):
                    yield _too_long(call, index, option.value.length)


def _indirect(subject: Subject, grid: BufferSlice) -> Iterator[Obligation]:
    offset, end = grid.offset, grid.offset + len(AXES) * UINT.size
    yield Obligation(
        t.truth(floor_mod(_computed_part(offset), t.const(UINT.size))),
        lambda model: f"the indirect grid is at byte {model(offset)}, which is no multiple of {UINT.size}",
        [offset],
        "the offset counts bytes, not words",
        quiet=True,
    )
    if made := subject.run.allocations.get(grid.buffer):
        length = made.length
        yield Obligation(
            t.less(length, end),
            lambda model: f"the indirect grid ends at byte {model(end)} of a buffer of {model(length)}",
            [offset, length],
            "make room for its three 32-bit words",
            quiet=True,
        )


def _too_long(call: Obligation, index: int | str, length: Term) -> Obligation:
    return replace(
        call,
        violated=t.both(call.violated, t.less(t.const(MOST_INLINE_BYTES), length)),
        message=lambda model: (
            f"{model(length)} bytes are passed inline at buffer({index}), and Metal takes {MOST_INLINE_BYTES} at most"
        ),
        about=[*call.about, length],
        help="put them in a buffer",
        severity="error" if length.finite else None,
        trust=f"no more than {MOST_INLINE_BYTES} bytes are passed inline",
    )


def _guards_by_region(footprint: Footprint) -> dict[Region, list[Term]]:
    uses = [(access.region, access.guard) for access in footprint.accesses if access.region.in_device]
    uses += [(use.needed, use.guard) for use in footprint.uses if isinstance(use.needed, Region)]
    guards = defaultdict(list)
    for region, guard in uses:
        # The compiler drops a stray read of an optional parameter together with the code that would use it.
        if guard.kinds & t.CONSTANT or not region.optional:
            guards[region].append(guard)
    return guards


def _bindings(subject: Subject, pairing: Pairing) -> Iterator[Obligation]:
    footprint = pairing.footprint
    for region in footprint.regions:
        if region.space in SLOTS and region.index >= SLOTS[region.space]:
            message = f"the kernel declares {_named(region)}, and Metal's last is {SLOTS[region.space] - 1}"
            places = [subject.place(region.at, footprint.function, "declared here")]
            yield Obligation(t.TRUE, message, [], "use a lower index on both sides", pairing, places, "error", True)
    for region, guards in _guards_by_region(footprint).items():
        accesses = [access for access in footprint.accesses if access.region == region]
        for option in pairing.held(region):
            yield from _BoundValue(subject, pairing, region, guards, accesses, option).obligations()


@dataclass
class _BoundValue:
    """One thing that may be bound for a region. Metal checks it at the dispatch, whatever the threads go on to do."""

    subject: Subject
    pairing: Pairing
    region: Region
    guards: list[Term]
    accesses: list[Access]
    option: Option

    def obligations(self) -> Iterator[Obligation]:
        value = self.option.value
        if is_empty(value):
            yield from self._empty()
        elif isinstance(value, Bytes):
            yield from self._inline(value)
        elif isinstance(value, BufferSlice):
            yield from self._slice(value)
        elif isinstance(value, Texture):
            yield from self._levels(value)

    def _fault(
        self, when: Term, message: str | Callable[[Model], str], advice: str, severity: Severity | None = None
    ) -> Obligation:
        """Without a `severity`, it is left to the callers unless the code bounds what `when` depends on."""
        held, function = self.option.condition, self.pairing.footprint.function
        declared = self.subject.place(self.region.at, function, f"declares {_named(self.region)}")
        bound, own = host_place(self.subject, self.option, "bound here")
        when = self.pairing.narrow(when)
        goal = when if when is t.FALSE else t.all_of([held, when, compiled_in(self.pairing, self.guards)])
        severity = severity or ("error" if when.value is not None else None)
        places = [*bound, declared] if own else [declared, *bound]
        # An object keeps its own lengths and offsets right, in ways that are not in view.
        kept = [size for size in symbols(when) if size.role is not Role.NAMED and not size.finite and size.parts]
        return Obligation(
            goal, message, [held, when, *kept], advice, self.pairing, places, severity, own, quiet=not severity
        )

    def _empty(self) -> Iterator[Obligation]:
        region, arguments = self.region, self.pairing.footprint.arguments.values()
        tested = any(argument.presence and argument.region == region for argument in arguments)
        if tested and (self.option.at is not None or region.space == "texture"):
            return  # the host passes nil, and the kernel asks whether it did
        message = (
            f"the kernel uses {_named(region)}, and {'nothing' if self.option.at is None else 'nil'} is bound there"
        )
        advice = "bind something at that index, or remove its use with a function constant"
        fault = self._fault(t.TRUE, message, advice, "warning" if self._needs_unexpected_null() else "error")
        # Metal does not look into an argument buffer, so there a thread has to get to the use.
        yield (
            replace(fault, violated=reached(self.pairing, self.option.condition, self.guards))
            if region.holder
            else fault
        )

    def _needs_unexpected_null(self) -> bool:
        """Whether the slot is skipped only for a null buffer, which the host shows no sign of expecting.

        It expects one if it picks the pipeline by that test, tells the kernel of it, or checks less for it.
        """
        tested = {test.args[0] for test in t.conjuncts(self.option.condition) if is_null_test(test)}
        if not tested:
            return False
        launch = self.pairing.launch
        held = (each.value for slot in launch.bindings.items for each in options(launch.bindings, slot))
        told = tuple(value for value in held if isinstance(value, Bytes))
        return not tested.issubset(symbols(*terms_in((launch.pipeline, launch.condition, told))))

    def _inline(self, copied: Bytes) -> Iterator[Obligation]:
        region, where = self.region, _named(self.region)
        if region.writable:
            message = f"{where} is writable, and the host passes a copy of bytes, which is not"
            stores = any(access.store for access in self.accesses)
            yield self._fault(t.TRUE, message, "bind a buffer" if stores else "declare it `constant` or `const`")
        if problem := misread(region, self.accesses, copied):
            # What the kernel would read from this slot is not known, and may be anything.
            footprint = self.pairing.footprint
            own = {s for s in footprint.arguments_in(problem.reads) if footprint.arguments[s.name].region == region}
            tests = (t.conjuncts(without_data(read.guard)) for read in problem.reads)
            guards = [t.all_of(test for test in each if own.isdisjoint(symbols(test))) for each in tests]
            severity: Severity = "warning" if problem.low_half else "error"
            fault = self._fault(t.TRUE, f"{where}: {problem.message}", "declare the same type on both sides", severity)
            yield replace(
                fault, violated=without_data(reached(self.pairing, self.option.condition, guards)), any_count=True
            )
        yield self._short(copied.length, "pass the whole type, with its padding")
        for read in self.accesses:
            beyond_first = read.offset.hi + read.size > max(copied.length.lo, region.type.size or 0)
            if beyond_first and not (read.offset.kinds | read.guard.kinds) & (t.DATA | t.LOST):
                yield self._read_past(read, copied.length)

    def _read_past(self, read: Access, given: Term) -> Obligation:
        pairing, where = self.pairing, _named(self.region)
        domain, (end, guard, length) = pairing.on_threads(read.offset + read.size, read.guard, given)
        goal = t.all_of([self.option.condition, domain, guard, t.less(length, end), not_empty(pairing.grid)])
        bound, _ = host_place(self.subject, self.option, "bound here")
        return Obligation(
            goal,
            lambda model: f"the kernel reads {where} up to byte {model(end)}, and the host passes {model(length)}",
            [length, *(size for size in symbols(end, guard) if not size.kinds & t.THREAD)],
            "pass the length in bytes of all that the kernel reads",
            pairing,
            [*kernel_places(self.subject, read.calls, f"reads `{self.region.name}`"), *bound],
            quiet=True,
        )

    def _slice(self, bound: BufferSlice) -> Iterator[Obligation]:
        region, offset = self.region, self.pairing.narrow(bound.offset)
        alignment = max(region.type.alignment or 1, _CONSTANT_ALIGNMENT if region.constant else 1)
        limits = (each.limit for access in self.accesses if offset.kinds for each in bounds(access.guard))
        yield self._fault(
            t.truth(floor_mod(_computed_part(offset, {*map(self.pairing.bind, limits)}), t.const(alignment))),
            lambda model: f"{_named(region)} is bound at byte {model(offset)}, which is no multiple of {alignment}",
            f"align the offset to {alignment} bytes",
        )
        if region.single and (made := self.subject.run.allocations.get(bound.buffer)) and not offset.kinds:
            yield self._short(made.length - offset, "allocate the whole type, with its padding")

    def _short(self, length: Term, advice: str) -> Obligation:
        region, size = self.region, self.region.type.size or 0
        filled = t.TRUE if length.finite else t.at_least(length, 1)  # a list is not empty, like any size
        return self._fault(
            t.both(t.less(length, size), filled),
            lambda model: f"{_named(region)} takes {size} bytes, and gets {model(length)}",
            advice,
        )

    def _levels(self, texture: Texture) -> Iterator[Obligation]:
        levels = texture.levels
        stated = texture.made or levels.op != "sym" or levels.lo > 1 or levels in symbols(self.pairing.context)
        for access in self.accesses:
            if access.texel is not None and access.texel.level.value != 0:
                obligation = self._level(access, access.texel.level, levels)
                if stated:
                    yield obligation
                elif can_hold(self.pairing, obligation.violated):
                    message = f"`{self.region.name}` has the mip levels that the kernel uses"
                    self.subject.assume("length", message, access.calls[-1].at)

    def _level(self, access: Access, asked: Term, levels: Term) -> Obligation:
        domain, (level, guard) = self.pairing.on_threads(asked, access.guard)
        verb = "writes" if access.store else "reads"
        return Obligation(
            t.all_of([self.option.condition, domain, guard, t.at_least(level, levels)]),
            lambda model: (
                f"the kernel {verb} mip level {model(level)} of `{self.region.name}`, whose last is {model(levels) - 1}"
            ),
            [level, levels],
            "give the texture that many levels, or stop at its last",
            self.pairing,
            kernel_places(self.subject, access.calls, f"{verb} `{self.region.name}`"),
            quiet=True,
        )


def _computed_part(offset: Term, counts: Collection[Term] = ()) -> Term:
    """An offset without the numbers of bytes that come from outside and are added as they are.

    `counts` are numbers of elements, which nobody has aligned.
    """
    if offset.op == "ite":
        return t.ite(offset.args[0], *(_computed_part(side, counts) for side in offset.args[1:]))
    own = t.polynomial(offset).items()
    return t.from_polynomial({m: c for m, c in own if abs(c) > 1 or all(a.finite or a in counts for a in m)})
