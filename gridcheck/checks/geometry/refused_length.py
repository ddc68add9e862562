"""A caller that allocates less than its callee's own check of the length accepts. Its launch then never happens.

The caller is followed with the length of each new buffer left open. The defect is an input that launches with a longer
buffer, and that throws or aborts with the one that was allocated. A buffer of a fixed capacity is meant to be refused
for large inputs, so it counts only if it is refused for all.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from gridcheck.host.driver import record_of, run_with
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.focus import Focus
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import Program
from gridcheck.link.arguments import options
from gridcheck.project.knowledge import Knowledge
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import BufferSlice, Launch, Step
from gridcheck.records.run import HostRun
from gridcheck.report.models import Finding
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import mentions, substitute, symbols
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Pointer, Value

_LONGEST = 1 << 62


class Rejection(NamedTuple):
    """A throw or an abort, on the paths where `condition` holds. `test` is the last of them."""

    condition: Term
    test: Term
    stack: tuple[Step, ...]


class OpenLengths(NamedTuple):
    """`lengths` has the symbol that stands for the length of each new buffer that the code asks about."""

    run: HostRun
    lengths: dict[Term, Term]
    rejections: list[Rejection]


class _LengthsLeftOpen(HostEvaluator):
    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus) -> None:
        super().__init__(program, knowledge, focus)
        self.open_lengths: dict[Term, Term] = {}
        self.rejections: list[Rejection] = []

    def dispatch(self, call: Invocation) -> Value:
        buffer = call.receiver.root if isinstance(call.receiver, Pointer) else call.receiver
        if call.function.short_name == "length" and isinstance(buffer, Term) and buffer in self.metal.allocations:
            if buffer not in self.open_lengths:
                self.open_lengths[buffer] = t.symbol(self.fresh_name("length"), 0, _LONGEST, t.INPUT)
            return self.open_lengths[buffer]
        if call.function.noreturn:
            self._reject()
        return super().dispatch(call)

    def throw(self) -> None:
        self._reject()
        super().throw()

    def _reject(self) -> None:
        if self.state.alive and self.state.path:
            self.rejections.append(Rejection(self.state.condition, self.state.path[-1], self.stack()))


def checks_a_length(run: HostRun, launch: Launch) -> bool:
    """Whether the launch depends on the length of a buffer that comes from outside."""
    outside = (buffer for _, buffer in _buffers(launch) if buffer not in run.allocations)
    return any(mentions(launch.condition, run.length_of(buffer)) for buffer in outside)


def with_open_lengths(program: Program, knowledge: Knowledge, caller: ir.Function, focus: Focus) -> OpenLengths:
    host = run_with(program, knowledge, caller, focus, _LengthsLeftOpen)
    resolve = host.resolver()
    rejections = [Rejection(resolve(each.condition), resolve(each.test), each.stack) for each in host.rejections]
    return OpenLengths(record_of(host, caller), host.open_lengths, rejections)


def refusals(
    followed: OpenLengths, launch: Launch, site: Step, subject: Callable[[HostRun, Launch, Step], Subject]
) -> Iterator[Finding]:
    run, solver = followed.run, Solver()
    allocated = {length: run.allocations[buffer].length for buffer, length in followed.lengths.items()}
    for slot, buffer in _buffers(launch):
        length = followed.lengths.get(buffer)
        if length is None or run.allocations[buffer].kept:
            continue
        own = {length: allocated[length]}
        for rejection in (each for each in followed.rejections if mentions(each.test, length)):
            test = substitute(rejection.test, own)
            query = t.all_of([launch.condition, substitute(rejection.condition, own), t.less(own[length], length)])
            if (test.kinds | own[length].kinds) & (t.LOST | t.DATA):
                continue
            inputs = [symbol for symbol in symbols(query) if symbol not in allocated and not symbol.kinds & t.HANDLE]
            sized = {*symbols(test)} <= {*symbols(own[length])}
            if (model := solver.solve_small(query, inputs)) is None:
                continue
            if sized or not solver.possible(t.TRUE, substitute(launch.condition, own)):
                model = solver.minimize(query, model, symbols(test, own[length]))
                yield _finding(subject(run, launch, site), slot, buffer, length, rejection, model)
                break


def _buffers(launch: Launch) -> Iterator[tuple[int, Term]]:
    for slot in (slot for slot in launch.bindings.items if isinstance(slot, int)):
        yield from ((slot, o.value.buffer) for o in options(launch.bindings, slot) if isinstance(o.value, BufferSlice))


def _finding(subject: Subject, slot: int, buffer: Term, length: Term, rejection: Rejection, model: Model) -> Finding:
    made = subject.run.allocations[buffer]
    lengths = range(model(made.length), model(length))
    passed = bisect_left(lengths, True, key=lambda size: not Model(model.values | {length: size})(rejection.test))
    footprints = (pairing.footprint for pairing in subject.pairings.sampled)
    regions = [each for print_ in footprints for each in print_.regions if (each.space, each.index) == ("buffer", slot)]
    name = next((region.name for region in regions), f"buffer {slot}")
    # The line that matters is the check, and not the helper that makes it for every buffer.
    check = next(
        (step for step in reversed(rejection.stack) if step.at.path == subject.site.at.path), rejection.stack[-1]
    )
    finding = subject.finding(
        "grid-overrun" if any(region.writable for region in regions) else "read-overrun",
        "error",
        f"`{name}` is allocated with {lengths.start} bytes, and {subject.site.function} needs {lengths.start + passed}",
        at=subject.place(made.at.at, made.at.function, "allocated here"),
        related=[subject.place(check.at, check.function, "refused here")],
        model=model,
        about=[made.length, substitute(rejection.test, {length: made.length})],
        help="allocate what the check asks for",
    )
    return replace(finding, not_replayed="the host refuses the call before anything is launched")
