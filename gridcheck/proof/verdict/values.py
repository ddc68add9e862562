"""The values of a witness, in the words of the code."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gridcheck.ir.types import IntType
from gridcheck.records.launch import HostVariable
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import substitute, subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import abridged, brief, show
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import characters_of

Values = dict[str, int | str]

_MOST_VALUES = 12
_LONGEST_NAME = 80
_PLAIN = (Role.NAMED, Role.FIELD, Role.TARGET, Role.ADDRESS, Role.SPELLING)


def witness_values(
    model: Model, terms: Sequence[Term], variables: Sequence[HostVariable], enums: Mapping[Term, IntType]
) -> tuple[Values, Values]:
    """The inputs that the terms mention, with variables for those that are hard to read; and then those inputs."""
    inputs = [symbol for symbol in symbols(*terms) if not symbol.kinds & (t.THREAD | t.LOST | t.HANDLE | t.DATA)]
    obscure = [symbol for symbol in inputs if not _is_plain(symbol)]
    valued = {*inputs, *model.values}
    usable = [each for each in _sizes(variables) if valued.issuperset(symbols(each.value))]
    named: dict[str, Term] = {}
    replaced = []
    for symbol in obscure:
        holders = [each for each in usable if symbol in symbols(each.value)]
        if holder := min(holders, key=lambda each: each.value is not symbol, default=None):
            named[holder.name] = holder.value
            replaced.append(symbol)
    shown = _spelled(model, [symbol for symbol in inputs if symbol not in replaced], enums)
    shown |= {name: _labelled(model(value), enums.get(value)) for name, value in named.items()}
    kept = sorted(shown.items(), key=lambda item: (len(item[0]) > _LONGEST_NAME // 4, item[0]))[:_MOST_VALUES]
    return dict(kept), dict(sorted(_spelled(model, replaced, enums).items()))


def in_own_words(term: Term, variables: Sequence[HostVariable]) -> str:
    obscure = (each for each in _sizes(variables)[::-1] if not _is_plain(each.value) and each.value.op != "sum")
    return brief(substitute(term, {v.value: t.symbol(v.name, v.value.lo, v.value.hi, t.INPUT) for v in obscure}))


def _sizes(variables: Sequence[HostVariable]) -> list[HostVariable]:
    return [each for each in variables if not each.value.finite and not each.is_member]


def _is_plain(symbol: Term) -> bool:
    return all(part.role in _PLAIN for part in subterms([symbol]))


def _spelled(model: Model, inputs: list[Term], enums: Mapping[Term, IntType]) -> Values:
    values: Values = {}
    for symbol in [each for each in inputs if len(show(each)) <= _LONGEST_NAME] or inputs:
        if symbol.role is Role.SPELLING:
            values[show(symbol.parts[0])] = characters_of(model.value_of(symbol))
        else:
            values[abridged(symbol, _LONGEST_NAME)] = _labelled(model.value_of(symbol), enums.get(symbol))
    return values


def _labelled(value: int, type_: IntType | None) -> int | str:
    return next((label for label, number in (type_.enumerators if type_ else ()) if number == value), value)
