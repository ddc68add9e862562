"""The fourth layer of the evaluator: statements other than loops."""

from __future__ import annotations

from dataclasses import dataclass, field

from gridcheck.budget import spend
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import ReferenceType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.expressions import Expressions
from gridcheck.symbolic.evaluator.memory import Gap, as_key, components
from gridcheck.symbolic.evaluator.state import RESULT, State, is_one_of

_STATEMENT_STEPS = 10  # of the launch's budget


class OutOfSteps(Exception):
    """The evaluation passed `step_limit`."""


@dataclass
class Exits:
    """The states that left the innermost loop or switch. A switch shares `continues` with its loop."""

    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class Statements(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.steps = 0
        self.step_limit = 400_000
        self.exits = Exits()
        self._catchers: list[list[State]] = []
        self._statements = self._handlers("_run_")

    def execute(self, statement: ir.Stmt) -> None:
        spend(_STATEMENT_STEPS)
        self.steps += 1
        if self.steps > self.step_limit:
            raise OutOfSteps
        self.at = statement.at
        self._statements[type(statement)](statement)

    def throw(self) -> None:
        thrown = self.state.leave()
        if self._catchers:
            self._catchers[-1].append(thrown)

    def _run_block(self, block: ir.Block) -> None:
        cells = self.frame.cells
        outer = len(cells)
        self._run_all(block.statements)
        # Every branch copies the heap, so it is kept small.
        for cell in cells[outer:]:
            self.state.heap.pop(cell, None)

    def _run_all(self, statements: tuple[ir.Stmt, ...]) -> None:
        for statement in statements:
            if self.state.alive or isinstance(statement, ir.Label):
                self.execute(statement)
            elif not self.frame.jumps:
                return

    def _run_declare(self, declare: ir.Declare) -> None:
        variable, value = declare.variable, declare.value
        if value is not None and (isinstance(variable.type, ReferenceType) or isinstance(value, ir.Construct)):
            self.frame.scope[variable] = self.place(value)
        else:
            self.frame.scope[variable] = self.temporary(variable.type, None if value is None else self.value(value))

    def _run_unpack(self, unpack: ir.Unpack) -> None:
        whole, outer = self.place(unpack.value), unpack.value.type
        parts = components(outer)
        if len(parts) == 1 and len(unpack.names) > 1:  # a wrapped array
            key, inner, offset = parts[0]
            whole, outer = self.inside(whole, outer, as_key(key), inner, t.const(offset)), inner
            parts = components(outer)
        for variable, (key, inner, offset) in zip(unpack.names, parts, strict=False):
            pointer = self.inside(whole, outer, as_key(key), inner, t.const(offset))
            self.frame.scope[variable] = self.load(pointer, inner) if isinstance(inner, ReferenceType) else pointer

    def _run_evaluate(self, statement: ir.Evaluate) -> None:
        self.discard(statement.value)

    def _run_if(self, statement: ir.If) -> None:
        otherwise = statement.otherwise
        self.branch(
            self.test(statement.condition),
            lambda: self.execute(statement.then),
            lambda: None if otherwise is None else self.execute(otherwise),
        )

    def _run_switch(self, switch: ir.Switch) -> None:
        value = self.number(switch.value)
        unmatched = self.state
        entries = [unmatched.fork(unmatched.decide(is_one_of(value, case.values))) for case in switch.cases]
        outer, self.exits = self.exits, Exits([], self.exits.continues)
        self.state = State(dict(unmatched.heap), alive=False)
        for case, entry in zip(switch.cases, entries, strict=True):
            self.state = self.merged([self.state, entry, *([unmatched.leave()] if case.default else [])])
            self._run_all(case.statements)
        self.state = self.merged([*self.exits.breaks, unmatched, self.state])
        self.exits = outer

    def _run_break(self, statement: ir.Break) -> None:
        self.exits.breaks.append(self.state.leave())

    def _run_continue(self, statement: ir.Continue) -> None:
        self.exits.continues.append(self.state.leave())

    def _run_return(self, statement: ir.Return) -> None:
        function, value = self.frame.function, statement.value
        result = None if value is None else self.initializer(value, function.result if function else value.type)
        self.state.heap[RESULT] = result
        self.frame.returns.append(self.state.leave())

    def _run_goto(self, statement: ir.Goto) -> None:
        if statement.label in self.frame.labels:
            self.gaps.append(Gap(statement.at, "a backward goto is not supported", self.state.path))
        self.frame.jumps.setdefault(statement.label, []).append(self.state.leave())

    def _run_label(self, statement: ir.Label) -> None:
        self.frame.labels.add(statement.name)
        self.state = self.merged([*self.frame.jumps.pop(statement.name, []), self.state])

    def _run_try(self, statement: ir.Try) -> None:
        self._catchers.append([])
        try:
            self.execute(statement.body)
        finally:
            thrown = self._catchers.pop()
        if thrown and statement.handlers:
            finished, self.state = self.state, self.merged(thrown)
            self._handle(statement.handlers)
            self.state = self.merged([finished, self.state])

    def _handle(self, handlers: tuple[ir.Stmt, ...]) -> None:
        chosen = self.unknown_condition("which handler catches") if len(handlers) > 1 else t.TRUE
        self.branch(chosen, lambda: self.execute(handlers[0]), lambda: self._handle(handlers[1:]))
