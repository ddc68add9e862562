"""The analyzer's host evaluator, with given values in place of some inputs and locals."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.host.driver import record_of, run_with
from gridcheck.host.evaluator import HostEvaluator
from gridcheck.host.focus import Focus
from gridcheck.host.frameworks.values import MISSING
from gridcheck.host.library.strings import as_text
from gridcheck.ir import nodes as ir
from gridcheck.ir.nodes import first_word
from gridcheck.ir.program import Program
from gridcheck.ir.python import Trait
from gridcheck.ir.types import UINT, IntType, RecordType, ReferenceType, Type
from gridcheck.planner.settings import Setting, as_integer
from gridcheck.project.knowledge import Knowledge, name_matches, path_matches
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import pattern
from gridcheck.symbolic.values import Value

THREAD_LIMIT = "maxTotalThreadsPerThreadgroup"
_RECURSION_LIMIT = 20_000
_DEEPEST_FIELD = 2


@dataclass(frozen=True)
class Given:
    """Names in `varied` stay symbols, to take one value after another. `aliases` maps a path to its given name.

    `implied` values serve where the code reads them and nothing else is given, and need not be read.
    """

    values: Mapping[str, Setting] = field(default_factory=dict)
    varied: frozenset[str] = frozenset()
    aliases: Mapping[str, str] = field(default_factory=dict)
    implied: Mapping[str, Setting] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [*self.values, *sorted(self.varied)]

    def name_for(self, path: str) -> str | None:
        if path in self.values or path in self.varied:
            return path
        patterns = (name for name in self.names if "*" in name and path_matches(path, [name]))
        return self.aliases.get(path) or next(patterns, None)

    def at(self, point: Mapping[str, Setting]) -> Given:
        return replace(self, values={**self.values, **point}, varied=self.varied.difference(point))


class Thrown(NamedTuple):
    """`message` is empty if it is not a string. It is `certain` if the given values decide the test before it."""

    message: str
    at: ir.Location
    condition: Term
    certain: bool


class _Environment(Mapping[str, str]):
    """The process's environment holds only what is given, as `$NAME`."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial

    def __getitem__(self, variable: str) -> str:
        name = self._trial.meet(f"${variable}", UINT)
        if name in self._trial.known.varied:
            self._trial.needs_values = True
        return str(self._trial.known.values[name or ""])

    def __iter__(self) -> Iterator[str]:
        return iter(())

    def __len__(self) -> int:
        return 0


class Trial(HostEvaluator):
    """`met` has the type of each input that was read. `locals` has the functions in which each local was met.

    `copies` maps an input to the given local that merely copies it. With `needs_values`, a varied name was read where
    no symbol can stand for it. `unfollowed` functions were too long or too damaged to run.
    """

    def __init__(self, program: Program, knowledge: Knowledge, focus: Focus, *, known: Given) -> None:
        super().__init__(program, knowledge, focus)
        self.known = known
        self.inputs.supply = self._supplied
        self.met: dict[str, IntType] = {}
        self.locals: dict[str, dict[str, None]] = {}
        self.copies: dict[str, str] = {}
        self.used: set[str] = set()
        self.replaced: dict[str, dict[str, None]] = {}
        self.thrown: list[Thrown] = []
        self.unfollowed: dict[str, None] = {}
        self.needs_values = False
        self.environment = _Environment(self)
        self._parameter_names: set[str] = set()
        self._decided = True
        if THREAD_LIMIT in known.values:
            self.metal.given[THREAD_LIMIT] = self._number(THREAD_LIMIT, UINT)
            self.used.add(THREAD_LIMIT)

    def enter(self, function: ir.Function, names: Sequence[str] = ()) -> None:
        self._parameter_names = set(function.parameter_names)
        super().enter(function, names)

    def _with_unknown_arguments(self, function: ir.Function, names: Sequence[str] = ()) -> Invocation:
        """A Python parameter of which nothing is given takes its default."""
        call = super()._with_unknown_arguments(function, names)
        named = {first_word(name) for name in (*self.known.names, *self.known.implied, *self.known.aliases)}
        for index, name in enumerate(function.parameter_names):
            if name in function.attributes.get(Trait.OPTIONAL, "").split() and name not in named:
                call.arguments[index] = MISSING
        return call

    def meet(self, path: str, type_: IntType) -> str | None:
        """Notes that an input is read, and returns the name that it is given under."""
        self.met[path] = type_
        if (name := self.known.name_for(path)) is not None:
            self.used.add(name)
        return name

    def _number(self, name: str, type_: IntType) -> Term:
        return t.const(as_integer(name, self.known.values[name], type_))

    def _supplied(self, path: str, type_: IntType) -> Term | None:
        given = self.meet(path, type_)
        if given is None and path in self.known.implied:
            return t.const(as_integer(path, self.known.implied[path], type_))
        return self._number(given, type_) if given is not None and given in self.known.values else None

    def _run_declare(self, declare: ir.Declare) -> None:
        super()._run_declare(declare)
        variable, function = declare.variable, self.frame.function
        if function is None or function.library or isinstance(variable.type, ReferenceType) or not self.state.alive:
            return
        place = self.frame.scope[variable]
        self._replace(variable.name, place, variable.type, function.name, 0)
        if self.replaced and variable.decided_as is not None:
            now = self.integer(self.load(place, variable.type))
            if now.value != variable.decided_as:
                where = f"{os.path.basename(variable.at.path)}:{variable.at.line}"
                raise GridcheckError(
                    f"the constant `{variable.name}` at {where} picks a branch; change it in the source"
                )

    def _replace(self, path: str, place: Value, type_: Type, function: str, depth: int) -> None:
        if isinstance(type_, RecordType) and not type_.library and depth < _DEEPEST_FIELD:
            for member in type_.fields:
                inner = f"{path}.{member.name}"
                if isinstance(member.type, IntType):
                    self.locals.setdefault(inner, {})[function] = None
                if any(inner in name for name in (*self.known.names, *self.known.aliases)):
                    pointer = self.field(place, type_, member.name, member.type)
                    self._replace(inner, pointer, member.type, function, depth + 1)
        if not isinstance(type_, IntType):
            return
        self.locals.setdefault(path, {})[function] = None
        if (name := self._name_of_local(path, function)) is None:
            return
        old = self.load(place, type_)
        if isinstance(old, Term) and old.op == "sym" and not old.kinds & ~t.INPUT and show(old) in self.met:
            self.copies[show(old)] = name
        self.used.add(name)
        self.replaced.setdefault(name, {})[function] = None
        varied = name in self.known.varied
        self.store(place, type_, self.integer_input(name, type_, t.INPUT, ()) if varied else self._number(name, type_))

    def _name_of_local(self, path: str, function: str) -> str | None:
        """A name that means a parameter does not also mean the locals of other functions."""
        for name in self.known.names:
            scope, _, own = name.rpartition("::")
            if own == path and (name_matches(function, [scope]) if scope else not self._is_parameter(name)):
                return name
        return self.known.aliases.get(path) if path not in self.met else None

    def _is_parameter(self, name: str) -> bool:
        return name.partition(".")[0] in self._parameter_names

    def _value_intliteral(self, expression: ir.IntLiteral) -> Value:
        """The front end folds constant locals, and those computed from them, which a given value must undo."""
        if self.replaced and expression.folded is not None and expression.folded in self.frame.scope:
            return self.load(self.frame.scope[expression.folded], expression.folded.type)
        return super()._value_intliteral(expression)

    def branch(self, condition: Term, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        outer, self._decided = self._decided, condition.value is not None
        try:
            return super().branch(condition, then, otherwise)
        finally:
            self._decided = outer

    def _run_switch(self, switch: ir.Switch) -> None:
        before = self.state.path
        super()._run_switch(switch)
        # What follows a switch on an open value may be reached by only some of its values.
        self._decided &= self.state.path == before

    def call_defined(self, call: Invocation, function: ir.Function) -> Value:
        outer = self._decided
        result = super().call_defined(call, function)
        self._decided = outer
        if function.key in self.focus.too_long or (function.body and function.body.damage):
            self.unfollowed[function.name] = None
        return result

    def _value_throw(self, expression: ir.Throw) -> Value:
        self.at = expression.at
        # The line that matters is the check, and not the helper in a header that throws for it.
        stack = self.stack()
        at = next(step.at for step in reversed(stack) if step.at.path == stack[0].at.path)
        self.thrown.append(Thrown(self._message(expression.thrown), at, self.state.condition, self._decided))
        return super()._value_throw(expression)

    def _message(self, thrown: ir.Expr | None) -> str:
        while isinstance(thrown, ir.Construct) and isinstance(thrown.type, RecordType) and thrown.arguments:
            if "string" in thrown.type.name:
                break
            thrown = thrown.arguments[0]
        if thrown is None or isinstance(thrown.type, IntType):
            return ""
        text = as_text(self, self.value(thrown))
        return pattern(text) if any(isinstance(part, str) for part in text.parts) else ""


def run_trial(program: Program, knowledge: Knowledge, function: ir.Function, given: Given) -> tuple[HostRun, Trial]:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    trial = run_with(program, knowledge, function, Focus(), partial(Trial, known=given))
    return record_of(trial, function), trial
