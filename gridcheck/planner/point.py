"""Reads the terms of an evaluation at one choice of the values that it left as symbols."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from gridcheck.ir.types import BOOL, LONG
from gridcheck.planner.settings import Setting, as_integer
from gridcheck.planner.trial import THREAD_LIMIT, Trial
from gridcheck.records.launch import PIPELINE_LIMIT, Launch, Library, Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, substitute, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import (
    Decimal,
    Either,
    Part,
    Text,
    Wildcard,
    all_parts,
    spelled,
    spelling,
    text_of,
)
from gridcheck.symbolic.values import Value, alternatives, is_handle, map_choices, map_terms

_OPAQUE = t.LOST | t.DATA | t.THREAD


def path_of(symbol: Term) -> str:
    """The name by which a user gives the symbol a value."""
    return THREAD_LIMIT if symbol is PIPELINE_LIMIT else show(symbol)


def open_names(*terms: Term) -> list[str]:
    return sorted({path_of(symbol) for symbol in symbols(*terms) if not symbol.kinds & _OPAQUE})


def name_terms(name: Text) -> Iterator[Term]:
    for part in all_parts(name):
        if not isinstance(part, str):
            is_text = isinstance(part, Wildcard)
            yield spelling(part.handle) if is_text else part.value if isinstance(part, Decimal) else part.condition  # type: ignore[union-attr]


def launch_terms(launch: Launch) -> list[Term]:
    """Every number and condition in a launch, and a stand-in for each unknown string in its kernel's name."""
    found = [launch.condition]

    def note(term: Term) -> Term:
        if not is_handle(term):
            found.append(term)
        return term

    map_terms((launch.grid, launch.indirect, launch.threads, launch.bindings, launch.scratch, launch.memory), note)
    for held, pipeline in alternatives(launch.pipeline):
        if isinstance(pipeline, Pipeline):
            found += [held, *name_terms(pipeline.name)]
            map_terms(pipeline.constants, note)
    return found


class Point:
    """Calling it puts the values into a term. `pins` has, for each name that was met, what its value says.

    `last` holds the values of a loop's last iteration. `beyond` is set when a value lies outside what the evaluation
    assumed of it, so that the terms do not hold for it.
    """

    def __init__(self, trial: Trial, values: Mapping[str, Setting], last: Mapping[str, Setting] | None = None) -> None:
        self._trial, self._values, self._last = trial, values, last or {}
        self._rewrite = Rewriter(after=self._pinned)
        self.pins: dict[str, list[Term]] = {}
        self.beyond = False

    def __call__(self, term: Term) -> Term:
        return self._rewrite(term)

    def conditions_on(self, launch: Launch) -> Term:
        for term in launch_terms(launch):
            self(term)
        return t.all_of(pin for pins in self.pins.values() for pin in pins)

    def spell(self, name: Text) -> Text:
        def parts(part: Part) -> tuple[Part, ...]:
            if isinstance(part, Decimal):
                return (Decimal(self(part.value)),)
            if isinstance(part, Either):
                condition = self(part.condition)
                if condition.value is not None:
                    return self.spell(part.then if condition.lo else part.otherwise).parts
                return (Either(condition, self.spell(part.then), self.spell(part.otherwise)),)
            found = self._lookup(part.handle) if isinstance(part, Wildcard) else None
            return (part,) if found is None else (str(found[1]),)

        return text_of(piece for part in name.parts for piece in parts(part))

    def spelled_out(self, pipeline: Value) -> Value:
        """With the given strings in the kernel's name, and in the source that is built for it."""

        def spelled_in(value: Value) -> Value:
            if isinstance(value, Library):
                return replace(value, source=self.spell(value.source))
            if isinstance(value, Pipeline):
                key, library = value.key and self.spell(value.key), self.spelled_out(value.library)
                return replace(value, name=self.spell(value.name), key=key, library=library)
            return value

        return map_choices(pipeline, spelled_in)

    def _in_any_round(self, symbol: Term) -> Term:
        """With the loop's own counter in place of that of the round whose write stays in a buffer."""
        return substitute(symbol, self._trial.last_rounds) if self._last else symbol

    def _lookup(self, symbol: Term) -> tuple[str, Setting] | None:
        in_any_round = self._in_any_round(symbol)
        path, values = path_of(in_any_round), self._values if in_any_round is symbol else self._last
        name = self._trial.known.name_for(path)
        return None if name is None or name not in values or symbol.kinds & _OPAQUE else (name, values[name])

    def _leads_to_a_value(self, pointer: Term) -> bool:
        """A pointer is set if something behind it was given."""
        known = self._trial.known
        return any(path.startswith(path_of(pointer) + ".") for path in (*known.names, *known.aliases))

    def _pinned(self, term: Term) -> Term:
        null_test = term.op in ("eq", "ne") and is_handle(term.args[0])
        found = self._lookup(term.args[0] if null_test else term) if null_test or _is_number(term) else None
        if found is None:
            return t.const(int(term.op == "ne")) if null_test and self._leads_to_a_value(term.args[0]) else term
        name, value = found
        if null_test:
            is_set = (isinstance(value, str) and value not in ("true", "false")) or as_integer(name, value, BOOL)
            number = int(bool(is_set) == (term.op == "ne"))
        elif term.role is Role.SPELLING:
            code = t.polynomial(spelled(term.parts[0], str(value)).args[0])[()]
            number = abs(code)
        else:
            number = as_integer(name, value, self._trial.met.get(path_of(self._in_any_round(term)), LONG))
        self.beyond |= not term.lo <= number <= term.hi
        self.pins.setdefault(name, []).append(t.equal(term, number))
        return t.const(number)


def _is_number(term: Term) -> bool:
    return term.op == "sym" and not is_handle(term)
