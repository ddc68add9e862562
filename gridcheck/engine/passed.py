"""The constants that reach a parameter, through any number of functions that pass it on.

Evaluating a caller shows more, but not for a set-up's callers, nor for tests, whose sizes must not bound anything.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.engine.callers import CallGraph, is_damaged
from gridcheck.host.writers import is_ever_written, nodes_of
from gridcheck.ir import nodes as ir
from gridcheck.ir.constants import constant_of
from gridcheck.ir.types import IntType, ReferenceType
from gridcheck.records.launch import Launch, Pipeline
from gridcheck.records.run import HostRun
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import is_one_of
from gridcheck.symbolic.rewrite import mentions, subterms, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import alternatives, terms_in

_MOST_PARAMETERS = 24


class _Parameter(NamedTuple):
    function: ir.Function
    position: int


@dataclass
class _Passed:
    """None stands for a value that is no constant."""

    by_program: set[int | None] = field(default_factory=set)
    by_tests: set[int | None] = field(default_factory=set)


def admitted_values(graph: CallGraph, run: HostRun, launch: Launch) -> Term:
    """What the calls in view say of the parameters that the launch depends on."""
    parameters = {handle.name: _Parameter(*place) for handle, place in run.arguments.items()}
    sizes = (*(launch.grid or ()), *launch.threads)
    limits = []
    for symbol in symbols(*terms_in((sizes, launch.pipeline, launch.scratch, launch.bindings))):
        if symbol.name not in parameters or symbol.parts or symbol.kinds & t.HANDLE:
            continue
        passed = _passed_to(graph, parameters[symbol.name])
        values = passed.by_program or (passed.by_tests if _is_tuning(symbol, launch) else set())
        if values and None not in values:
            limits.append(is_one_of(symbol, tuple(sorted(value for value in values if value is not None))))
        elif values and not passed.by_program:
            run.memory.at = parameters[symbol.name].function.at
            largest = run.memory.unknown(IntType(64, False), "the values that only tests choose")
            limits += [t.at_least(largest, symbol)] if isinstance(largest, Term) else []
    return t.all_of(limits)


def _is_tuning(symbol: Term, launch: Launch) -> bool:
    """Whether it says how the work is cut up, and not how much there is."""
    quotients = (part for part in subterms(launch.grid or ()) if part.op == "div")
    # The host rounds up to a multiple of it: `(n + tile - 1) / tile` has the normal form `(n - 1) / tile + 1`.
    if any(mentions(each.args[1], symbol) and t.polynomial(each.args[0]).get(()) == -1 for each in quotients):
        return True
    names = tuple(leaf.name for _, leaf in alternatives(launch.pipeline) if isinstance(leaf, Pipeline))
    shapes = symbols(*terms_in((launch.threads, launch.scratch, names)))
    return symbol in shapes and symbol not in symbols(*terms_in(launch.bindings))


def _passed_to(graph: CallGraph, wanted: _Parameter) -> _Passed:
    passed, pending = _Passed(), [wanted]
    for parameter in pending:  # which grows
        for by_test, source in _givers(graph, parameter):
            if isinstance(source, _Parameter) and source not in pending and len(pending) < _MOST_PARAMETERS:
                pending.append(source)
            elif source not in pending:
                values = passed.by_tests if by_test else passed.by_program
                values.add(None if isinstance(source, _Parameter) else source)
        if None in passed.by_program:
            break
    return passed


def _givers(graph: CallGraph, parameter: _Parameter) -> Iterator[tuple[bool, _Parameter | int | None]]:
    """Each value that the parameter is given, and whether a test gives it."""
    function = parameter.function
    callers = graph.all_callers(function)
    if callers is not None and function.constructor:  # `make_shared` calls it without being a caller in the tree
        makers = (each for each in graph.program.functions_calling(function.word) if _arguments(each, parameter))
        callers = list(dict.fromkeys((*callers, *makers)))
    if not callers:
        yield graph.is_test(function) or (callers is not None and graph.is_named_by_tests(function)), None
    for caller in callers or ():
        arguments = _arguments(caller, parameter)
        if not arguments or is_damaged(caller):
            yield graph.is_test(caller), None
        for argument in arguments:
            yield from ((graph.is_test(caller), source) for source in _sources(graph, caller, argument))


def _arguments(caller: ir.Function, parameter: _Parameter) -> list[ir.Expr]:
    function, found = parameter.function, []
    for node in nodes_of(caller):
        if isinstance(node, ir.Call | ir.Construct) and parameter.position < len(node.arguments):
            callee = node.function if isinstance(node, ir.Call) else node.constructor
            if callee is not None and (callee.key == function.key or _forwards_to(callee, function)):
                found.append(node.arguments[parameter.position])
    return found


def _forwards_to(callee: ir.Function, constructor: ir.Function) -> bool:
    if not (callee.library and constructor.constructor):
        return False
    built = (node.constructor for node in nodes_of(callee) if isinstance(node, ir.Construct) and node.constructor)
    return len(callee.parameter_types) == len(constructor.parameter_types) and constructor.key in (f.key for f in built)


def _sources(graph: CallGraph, caller: ir.Function, value: ir.Expr | None) -> list[_Parameter | int | None]:
    """What an expression, or any item of the table that it is, can be."""
    if (constant := constant_of(value)) is not None:
        return [constant]
    inner: list[ir.Expr | None] = []
    match value:
        case ir.Cast():
            inner = [value.operand]
        case ir.Conditional():
            inner = [value.then, value.otherwise]
        case ir.Index():
            inner = [value.base]
        case ir.Aggregate():
            inner = [item for _, item in value.items]
        case ir.Construct(arguments=[ir.Aggregate() as listed, *_]):
            inner = [listed]
        case ir.GlobalRef(variable=known) if known.const or not is_ever_written(graph.program, known):
            inner = [known.initializer]
        case ir.Local(variable=local) if caller.body and not _is_changed(caller, local):
            if local in caller.body.parameters:
                return [_Parameter(caller, caller.body.parameters.index(local))]
            starts = (n for n in nodes_of(caller) if isinstance(n, ir.Declare | ir.ForEach) and n.variable is local)
            inner = [start.value if isinstance(start, ir.Declare) else start.sequence for start in starts]
    return [source for each in inner for source in _sources(graph, caller, each)] or [None]


def _is_changed(function: ir.Function, variable: ir.Variable) -> bool:
    def exposed(node: object) -> list[ir.Expr | None]:
        if isinstance(node, ir.Assign | ir.Increment):
            return [node.target]
        if isinstance(node, ir.Call):
            pairs = zip(node.arguments, node.function.parameter_types, strict=False)
            written = [each for each, type_ in pairs if isinstance(type_, ReferenceType) and not type_.const]
            return [] if node.function.library and node.receiver is None else [*written, node.receiver]
        if isinstance(node, ir.Declare) and isinstance(node.variable.type, ReferenceType):
            return [node.value]
        return [node.operand] if isinstance(node, ir.AddressOf) else []

    def root(place: ir.Expr | None) -> ir.Variable | None:
        return (
            root(place.base) if isinstance(place, ir.Index) else place.variable if isinstance(place, ir.Local) else None
        )

    return any(root(place) is variable for node in nodes_of(function) for place in exposed(node))
