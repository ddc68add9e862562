"""Instantiates chosen kernels, by taking their addresses at the end of their source."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from clang import cindex

from gridcheck.frontend.lower.attributes import attribute_value
from gridcheck.frontend.metal.declaration import Declaration
from gridcheck.frontend.metal.scan import MACRO_USE, template_argument, template_parameters
from gridcheck.frontend.metal.session import Error, MetalSession, Parsed
from gridcheck.ir.nodes import Function, Global, Location

_Kind = cindex.CursorKind
_PROBE = "__gc_probe"
_MOST_SET_APART = 8  # each costs a whole parse
_INDEXED = ("buffer", "texture", "sampler", "threadgroup")
_COUNTED = ("max_total_threads_per_threadgroup", "required_threads_per_threadgroup")
_UNSIGNED = ("UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG")

Arguments = tuple[tuple[str, int | str], ...]
Failure = tuple[Location, str]


class Instantiation(NamedTuple):
    scope: str
    declaration: Declaration


@dataclass
class Probed:
    function: Function | None = None
    problem: str | None = None
    failed_asserts: list[Failure] = field(default_factory=list)
    arguments: Arguments = ()
    constants: dict[str, Global] = field(default_factory=dict)


def instantiate(
    session: MetalSession, wanted: Sequence[Instantiation], attributes: Sequence[dict[str, str]]
) -> list[Probed]:
    """`attributes` holds, for each probe, those that its explicit instantiation adds to the function's."""
    added = dict(zip(wanted, attributes, strict=True))
    probes = list(added)
    parsed = session.parse(_tail(probes))
    failures: dict[Instantiation, list[Failure]] = {}
    asserts = not any(error.failed_assert for error in parsed.errors)
    if not asserts:
        failures = _blame(session, probes, parsed)
        # A failed assertion can erase the bodies that depend on it.
        parsed = session.parse(_tail(probes), asserts=False)
    results: dict[Instantiation, Probed] = {}
    for group, own in _apart(session, probes, parsed, asserts):
        results |= _read(session, group, own, added)
    return [replace(results[each], failed_asserts=failures.get(each, results[each].failed_asserts)) for each in wanted]


def _apart(
    session: MetalSession, probes: list[Instantiation], parsed: Parsed, asserts: bool
) -> Iterator[tuple[list[Instantiation], Parsed]]:
    """Groups with their parses. An error marks every instantiation of the code around it, so failures are set apart.

    A failure that several probes share is reported for the first, and so each round may show others.
    """
    failing: list[Instantiation] = []
    causes: set[tuple[Location, str]] = set()
    for _ in range(_MOST_SET_APART):
        asking = {Location(session.main, parsed.tail_line + index): probe for index, probe in enumerate(probes)}
        blamed = [(error, asking[note.at]) for error in parsed.errors for note in error.notes if note.at in asking]
        causes.update((error.at, error.message) for error, _ in blamed)
        named = dict.fromkeys(probe for _, probe in blamed)
        if not named or (len(named) == len(probes) and (len(causes) == 1 or len(probes) == 1)):
            break
        failing += named
        probes = [probe for probe in probes if probe not in named]
        if not probes:
            break
        parsed = session.parse(_tail(probes), asserts=asserts)
    if probes:
        yield probes, parsed
    together = len(causes) == 1 or len(failing) > _MOST_SET_APART
    for group in [failing] if failing and together else [[probe] for probe in failing]:
        yield group, session.parse(_tail(group), asserts=asserts)


def _read(
    session: MetalSession,
    probes: Sequence[Instantiation],
    parsed: Parsed,
    added: Mapping[Instantiation, dict[str, str]],
) -> dict[Instantiation, Probed]:
    constants: dict[str, Global] = {}
    results = {}
    for index, probe in enumerate(probes):
        result = results[probe] = Probed(constants=constants)
        line = Location(session.main, parsed.tail_line + index)
        cursor = _referenced(_variable(parsed, index, _line(probe, index)))
        own = (error for error in parsed.errors if any(note.at == line for note in error.notes))
        result.failed_asserts = [(session.place(error), error.message) for error in own if error.miscounts_arguments]
        refused = [error for error in parsed.errors if error.at == line]
        if refused or cursor is None:
            result.problem = _refusal(session, probe, refused) if refused else _why_no_body(session, parsed, line)
            continue
        result.arguments = _arguments(cursor, probe.declaration)
        definition = cursor.get_definition()
        if definition is None or not any(child.kind == _Kind.COMPOUND_STMT for child in definition.get_children()):
            result.problem = _why_no_body(session, parsed, line)
            continue
        result.function = parsed.unit.function(definition)
        result.function.attributes.update(added[probe])
    # Clang's tree is many times the size of what it lowers to, and nearly all that a kernel reaches is read anyway.
    constants.update((found.name, found) for found in parsed.unit.finish() if "function_constant" in found.attributes)
    _number_attributes(session, results, constants)
    return results


def _in_scope(scope: str, text: str) -> str:
    return f"namespace {scope.removesuffix('::')} {{ {text} }}" if scope else text


def _line(probe: Instantiation, index: int) -> str:
    """At file scope the name is qualified, which keeps out the functions and types of the library that share it."""
    declaration = probe.declaration
    if not probe.scope:
        declaration = declaration._replace(name="::" + declaration.name.removeprefix("::"))
    return _in_scope(probe.scope, declaration.pointer(f"{_PROBE}{index}"))


def _tail(probes: Sequence[Instantiation]) -> str:
    return "".join(_line(probe, index) + "\n" for index, probe in enumerate(probes))


def _variable(parsed: Parsed, index: int, line: str) -> Any:
    cursor = parsed.declaration(index, line.encode().index(_PROBE.encode()) + 1)
    return cursor if cursor is not None and cursor.kind == _Kind.VAR_DECL else None


def _referenced(variable: Any) -> Any:
    """The function whose address initializes `variable`."""
    children = list(variable.get_children()) if variable is not None else []
    for cursor in children[-1].walk_preorder() if children else ():
        if cursor.kind == _Kind.DECL_REF_EXPR:
            return cursor.referenced if cursor.referenced.kind == _Kind.FUNCTION_DECL else None
    return None


def _refusal(session: MetalSession, probe: Instantiation, errors: Sequence[Error]) -> str:
    if any("overloaded function type" in error.message for error in errors):
        # Clang says why a template does not fit only when it is given a function type to match.
        typed = Instantiation(probe.scope, probe.declaration._replace(result="void", parameters=""))
        errors = [error for error in session.parse(_tail([typed])).errors if error.at.path == session.main] or errors
    reasons = [note.message for error in errors for note in error.notes if "candidate template" in note.message]
    reasons += [error.message for error in errors]
    reason = reasons[0].removeprefix("candidate template ignored: ")
    return f"{probe.declaration.specialization} cannot be instantiated: {reason}"


def _why_no_body(session: MetalSession, parsed: Parsed, line: Location) -> str:
    own = [error for error in parsed.errors if any(note.at == line for note in error.notes)]
    nearest = sorted(parsed.errors, key=lambda error: error.at.path != session.parts[-1].path)
    for error in (*own, *nearest):
        at = session.place(error)
        return f"the kernel does not parse: {error.message} ({session.sources.relative(at.path)}:{at.line})"
    return "the kernel is declared but not defined"


def _arguments(function: Any, declaration: Declaration) -> Arguments:
    template = cindex.conf.lib.clang_getSpecializedCursorTemplate(function)
    if template is None:
        return ()
    written = declaration.arguments or ()
    types = {c.spelling: c.type for c in template.get_children() if c.kind == _Kind.TEMPLATE_NON_TYPE_PARAMETER}
    arguments = []
    for index, parameter in enumerate(template_parameters(template)):
        unsigned = parameter.name in types and types[parameter.name].get_canonical().kind.name in _UNSIGNED
        value = template_argument(function, index, unsigned)
        if parameter.name.endswith("..."):
            value = ", ".join(written[index:])
        elif value is None:
            value = written[index] if index < len(written) else parameter.default or ""
        arguments.append((parameter.name, value))
    return tuple(arguments)


def _blame(
    session: MetalSession, probes: Sequence[Instantiation], parsed: Parsed
) -> dict[Instantiation, list[Failure]]:
    """Clang reports a failure in a shared class or helper once, so only a probe on its own shows all of its own."""
    failed = [error for error in parsed.errors if error.failed_assert]
    lines = {note.at.line for error in failed for note in error.notes if note.at.path == session.main}
    named = [probe for index, probe in enumerate(probes) if parsed.tail_line + index in lines]
    if len(probes) == 1:
        own = [error for error in failed if _concerns(session, parsed, error, probes[0], 0)]
        return {probes[0]: list(dict.fromkeys((session.place(error), error.message) for error in own))}
    if not named:
        return {
            probe: [(session.place(e), e.message) for e in failed if _concerns(session, parsed, e, probe, index)]
            for index, probe in enumerate(probes)
        }
    rest = [probe for probe in probes if probe not in named]
    groups = [[probe] for probe in named] + [half for half in (rest[: len(rest) // 2], rest[len(rest) // 2 :]) if half]
    failures = {}
    for group in groups:
        again = session.parse(_tail(group))
        if any(error.failed_assert for error in again.errors):
            failures.update(_blame(session, group, again))
    return failures


def _concerns(session: MetalSession, parsed: Parsed, error: Error, probe: Instantiation, index: int) -> bool:
    """Whether the probe led to `error`: through instantiation, or because the kernel is no template and holds it."""
    places = [error.at, *(note.at for note in error.notes)]
    if Location(session.main, parsed.tail_line + index) in places:
        return True
    function = _referenced(_variable(parsed, index, _line(probe, index)))
    if function is None or function.location.file is None:
        return False
    extent = (function.get_definition() or function).extent
    path = function.location.file.name
    return any(at.path == path and extent.start.line <= at.line <= extent.end.line for at in places)


def _number_attributes(
    session: MetalSession, results: Mapping[Instantiation, Probed], constants: Mapping[str, Global]
) -> None:
    """Turns the text of each attribute's argument into a number, asking clang when it holds a name."""
    tables: list[tuple[dict[str, str], Sequence[str], str, Arguments]] = [
        (found.attributes, ["function_constant"], name.rpartition("::")[0], ()) for name, found in constants.items()
    ]
    for probe, result in results.items():
        if result.function:
            parameters = result.function.body.parameters if result.function.body else ()
            tables.append((result.function.attributes, _COUNTED, probe.scope, result.arguments))
            tables += [(parameter.attributes, _INDEXED, probe.scope, result.arguments) for parameter in parameters]
    wanted = []
    for attributes, names, scope, arguments in tables:
        for name in names:
            if attributes.get(name) and not attributes[name].isdecimal():
                text = _with_arguments(attributes[name], dict(arguments))
                texts = text.split(",") if name == "required_threads_per_threadgroup" else [text]
                wanted.append((attributes, name, [(scope, item.strip()) for item in texts]))
    asked = [item for _, _, items in wanted for item in items]
    known = evaluate(session, asked)
    # Clang does not read these attributes, so it has not missed a macro that only the build or the host defines.
    unread = [item for item in dict.fromkeys(asked) if known[item] is None]
    if unread and session.provide(sorted({name for _, text in unread for name in MACRO_USE.findall(text)})):
        for item in unread:
            del session.numbers[item]
        known = evaluate(session, asked)
    for attributes, name, items in wanted:
        if all(known[item] is not None for item in items):
            attributes[name] = ",".join(str(known[item]) for item in items)


def _with_arguments(text: str, values: Mapping[str, int | str]) -> str:
    """Plain arithmetic is worked out here, which spares a parse."""
    return attribute_value(re.sub(r"(?<![\w:.])\w+", lambda word: str(values.get(word[0], word[0])), text))


def evaluate(session: MetalSession, items: Iterable[tuple[str, str]]) -> Mapping[tuple[str, str], int | None]:
    """The value of each non-negative constant expression, given with its namespace."""
    known = session.numbers
    missing = [item for item in dict.fromkeys(items) if item not in known]
    if missing:
        lines = [_in_scope(scope, f"char {_PROBE}{i}[1 + long({text})];") for i, (scope, text) in enumerate(missing)]
        parsed = session.parse_unrepaired("\n".join(lines) + "\n")
        for index, item in enumerate(missing):
            variable = _variable(parsed, index, lines[index])
            length = -1 if variable is None else variable.type.get_array_size()
            known[item] = length - 1 if length > 0 else None
    return known
