"""Code of which nothing is known: calls into an absent header. It may compute anything, and may not return."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from gridcheck.ir.nodes import Call, Cast, Evaluate, Expr, Function, If, Location, Stmt, StringLiteral, Throw
from gridcheck.ir.types import BOOL, VOID, IntType, PointerType, RecordType, ReferenceType, Type

ABSENT = "absent"  # the attribute of a function that no header in view declares
MEMBER = "member"  # that of one which only reads a part of its first argument. Its value says if that is constant.
ABSENT_LABELS = range(0x7AB50000, 0x7AB60000)  # a `case` needs a number, and one that no other case has


def is_encoder(type_: Type) -> bool:
    target = type_.target if isinstance(type_, PointerType) else type_
    return isinstance(target, RecordType) and "ComputeCommand" in target.spelling


def unknown_call(
    name: str, result: Type, at: Location, arguments: Sequence[Expr] = (), written: Collection[Expr] = ()
) -> Call:
    """A call that may change those of its arguments that are `written`, and whatever a pointer among them leads to."""
    types = tuple(ReferenceType(each.type) if each in written else each.type for each in arguments)
    function = Function(name, f"?{name}", Location("", 0), 0, result, types, ("",) * len(types))
    function.library = not any(is_encoder(each.type) for each in arguments)  # or else it may bind, as any code may
    function.attributes[ABSENT] = ""
    return Call(result, function, None, tuple(arguments), at)


def unknown_member(name: str, result: Type, at: Location, arguments: Sequence[Expr], constant: bool) -> Call:
    call = unknown_call(name, result, at, arguments)
    call.function.attributes[MEMBER] = "const" * constant
    return call


def may_fail(name: str, at: Location, tested: Sequence[Expr]) -> Stmt:
    return If(at, unknown_call(name, BOOL, at, tested), Evaluate(at, Throw(VOID, at)), None)


def with_hidden_exit(statement: Stmt, ends_branch: bool) -> list[Stmt]:
    """An absent macro may be a check of its numbers. An absent call that ends a branch may be how it gives up."""
    call = _absent_call(statement.value) if isinstance(statement, Evaluate) else None
    if call is None:
        return [statement]
    is_macro, first = call.function.name.isupper(), next(iter(call.arguments), None)
    has_message = isinstance(first, StringLiteral)
    numbers = [each for each in call.arguments if isinstance(each.type, IntType)]
    if is_macro and numbers and not has_message:
        rest = tuple(each for each in call.arguments if each not in numbers)
        others = Evaluate(statement.at, unknown_call(call.function.name, VOID, call.at, rest))
        return [may_fail(call.function.name, statement.at, numbers), others]
    if ends_branch and (is_macro or has_message):
        return [statement, may_fail(call.function.name, statement.at, ())]
    return [statement]


def _absent_call(value: Expr) -> Call | None:
    """The call that a statement starts with, as in `CHECK(n > 0) << "why"`."""
    if isinstance(value, Cast):
        return _absent_call(value.operand)
    if not isinstance(value, Call) or ABSENT not in value.function.attributes:
        return None
    return _absent_call(value.arguments[0]) if value.function.name == "operator<<" else value
