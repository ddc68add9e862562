"""The lines of config that would settle an undecided launch. They are taken on trust, so a user must vouch for them."""

from __future__ import annotations

import json
from collections.abc import Iterator

from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType, PointerType, RecordType, ReferenceType, Type
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import THIS
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import alternatives, terms_in

_SPELLINGS = {
    "div": "({} / {})",
    "mod": "({} % {})",
    "min": "min({}, {})",
    "max": "max({}, {})",
    "ite": "({1} if {0} else {2})",
    "pow2": "pow2({})",
}
_RELATIONS = {"ge": ">=", "eq": "==", "ne": "!="}
_MOST_MEANINGS = 4


class _Unspellable(Exception):
    """No formula can name the term."""


def fact_for(subject: Subject, precondition: Term | None) -> str | None:
    """A `[[fact]]` that states the precondition, if the launching function's parameters can."""
    entry = subject.run.entry
    try:
        formulas = [_formula(part, entry) for part in t.conjuncts(precondition or t.TRUE)]
    except _Unspellable:
        return None
    name = f"what callers of {entry.word} ensure"
    return _table("fact", name=name, functions=entry.name, holds=formulas) if formulas else None


def meanings_for(subject: Subject) -> str | None:
    """A `[[function]]` for each call that was not followed, and that the pipeline or a size comes from."""
    launch = subject.launch
    pipelines = [leaf for _, leaf in alternatives(launch.pipeline) if isinstance(leaf, Term)]
    tables = [*_pipelines(subject, pipelines)]
    if subject.link.targets or tables:
        tables += _numbers(subject, terms_in((launch.grid, launch.threads, launch.bindings)))
    return "\n".join(list(dict.fromkeys(tables))[:_MOST_MEANINGS]) or None


def _callees(subject: Subject, terms: list[Term]) -> Iterator[ir.Function]:
    gaps = (subject.run.memory.origin(symbol) for symbol in symbols(*terms, kinds=t.LOST))
    return (gap.callee for gap in gaps if gap and gap.callee and gap.callee.word != "operator")


def _pipelines(subject: Subject, handles: list[Term]) -> Iterator[str]:
    for callee in _callees(subject, handles):
        if strings := [name for name, type_ in _parameters(callee) if _is_string(type_)]:
            yield _table("function", name=callee.name) + f"pipeline = {{ kernel = {json.dumps(strings[0])} }}\n"


def _numbers(subject: Subject, terms: list[Term]) -> Iterator[str]:
    for callee in (each for each in _callees(subject, terms) if isinstance(each.result, IntType)):
        given = [*(["this"] if callee.owner else []), *(name for name, _ in _parameters(callee))]
        yield _table("function", name=callee.name, returns=f"result_of_{callee.word}({', '.join(given)})")


def _parameters(function: ir.Function) -> list[tuple[str, Type]]:
    return [each for each in zip(function.parameter_names, function.parameter_types, strict=False) if each[0]]


def _is_string(type_: Type) -> bool:
    target = type_.target if isinstance(type_, PointerType | ReferenceType) else type_
    if isinstance(target, RecordType):
        return target.library and "string" in target.name.lower()
    return isinstance(type_, PointerType) and isinstance(target, IntType) and target.bits == 8


def _table(section: str, **values: str | list[str]) -> str:
    """JSON's strings and lists of them are TOML's too."""
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items())
    return f"[[{section}]]\n{''.join(lines)}"


def _formula(term: Term, entry: ir.Function) -> str:
    if term.op == "const":
        return str(term.lo)
    if term.op == "sym":
        return _path(term, entry)
    if term.op == "sum":
        factors = ([*[str(c)] * (c != 1 or not m), *(_formula(atom, entry) for atom in m)] for m, c in term.args)
        return f"({' + '.join(map(' * '.join, factors))})"
    if term.op in _RELATIONS:
        left = t.from_polynomial({m: c for m, c in t.polynomial(term.args[0]).items() if c > 0})
        return f"{_formula(left, entry)} {_RELATIONS[term.op]} {_formula(left - term.args[0], entry)}"
    if term.op in ("and", "or"):
        return f"({f' {term.op} '.join(_formula(part, entry) for part in term.args)})"
    if term.op not in _SPELLINGS:
        raise _Unspellable
    return _SPELLINGS[term.op].format(*(_formula(part, entry) for part in term.args))


def _path(symbol: Term, entry: ir.Function) -> str:
    if symbol is THIS or (symbol.role is Role.NAMED and not symbol.parts and symbol.name in entry.parameter_names):
        return symbol.name
    parts = [_formula(part, entry) for part in symbol.parts]
    if symbol.role is Role.FIELD:
        return parts[0] + symbol.name
    if symbol.role is Role.ELEMENT:
        return f"{parts[0]}[{parts[1]}]"
    if symbol.role in (Role.TARGET, Role.ADDRESS):
        return parts[0]
    raise _Unspellable
