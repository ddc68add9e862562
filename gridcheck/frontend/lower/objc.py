"""Objective-C messages, properties, subscripts, ivars and literals."""

from __future__ import annotations

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.clang.libclang import Kind
from gridcheck.frontend.lower.context import Context, ExpressionRule
from gridcheck.frontend.lower.expressions import dereference, hold
from gridcheck.ir.nodes import (
    Assign,
    Block,
    Call,
    Evaluate,
    Expr,
    Function,
    Member,
    StatementExpr,
    StringLiteral,
    This,
)
from gridcheck.ir.types import PointerType, RecordType, Type


def _message(context: Context, node: int) -> Expr:
    message, type_, at = ast.message(node), context.type(node), context.at(node)
    declared = context.declarations.function(message.method) if message.method else None
    receiver = None
    if not message.to_class:
        own_class = declared.owner if declared and declared.owner else context.types.objc_class("id")
        pointer = context.expression(message.receiver) if message.receiver else This(PointerType(own_class))
        receiver = dereference(pointer, at)
    arguments = context.expressions(message.arguments)
    class_ = receiver.type if receiver else context.types.lower(message.receiver)
    if message.receiver and isinstance(class_, RecordType) and not class_.library:
        # Clang names the declaration, but an override such as `init` is written only in the implementation.
        kind = Kind.CLASS_METHOD if message.to_class else Kind.INSTANCE_METHOD
        own = context.declarations.objc_definition(
            class_.name, declared.short_name if declared else message.selector, kind
        )
        declared = context.declarations.function(own.decl) if own else declared
    if declared is None:
        return Call(type_, _undeclared(context, class_, message.selector, type_, receiver), receiver, arguments, at)
    if declared.owner is None:
        receiver = None  # a class method, reached through a value of type Class
    elif receiver is not None and not declared.library and (field := _property(context, declared)):
        member = Member(declared.parameter_types[0] if arguments else type_, receiver, field)
        return Assign(member.type, "", member, arguments[0], at) if arguments else member
    return Call(type_, declared, receiver, arguments, at, direct=not message.receiver)


def _undeclared(context: Context, class_: Type, selector: str, result: Type, receiver: Expr | None) -> Function:
    record = class_ if isinstance(class_, RecordType) else context.types.objc_class("id")
    name = record.name.removeprefix("id<").removesuffix(">").partition(",")[0]
    return context.declarations.undeclared(f"{name}::{selector}", result, record if receiver else None, record.library)


def _property(context: Context, method: Function) -> str | None:
    return context.declarations.accessors(method.name.partition("::")[0]).get(method.short_name)


def _pseudo_object(context: Context, node: int) -> Expr:
    steps, result = ast.pseudo_object(node)
    if result in (0, steps[-1]) and sum(ast.class_of(step) != Class.OPAQUE for step in steps) == 1:
        return context.expression(steps[-1])
    # An assignment: its value, and with `+=` its receiver, are used twice.
    at = context.at(node)
    statements = tuple(
        hold(context, step, context.expression(ast.operand(step)), at)
        if ast.class_of(step) == Class.OPAQUE
        else Evaluate(at, context.expression(step))
        for step in steps
        if step != result or ast.class_of(step) == Class.OPAQUE
    )
    return StatementExpr(context.type(node), Block(at, statements), context.expression(result) if result else None)


def discarded(context: Context, node: int) -> Expr:
    """Lowers an expression whose value is unused, so that `p.x = v;` is just the setter's call."""
    while ast.class_of(node) == Class.CLEANUPS:
        node = ast.operand(node)
    if ast.class_of(node) == Class.PSEUDO_OBJECT and not ast.is_unresolved(node):
        steps, _ = ast.pseudo_object(node)
        if ast.is_plain_assignment(node) and ast.class_of(steps[-1]) != Class.OPAQUE:
            return context.expression(steps[-1])
    return context.expression(node)


def _ivar(context: Context, node: int) -> Expr:
    base = dereference(context.expression(ast.operand(node)), context.at(node))
    return Member(context.type(node), base, context.api.name(context.api.declaration(ast.referent(node))))


def _string(context: Context, node: int) -> Expr:
    return StringLiteral(context.type(node), ast.string(ast.operand(node)))


def _collection(context: Context, node: int) -> Expr:
    is_array = ast.class_of(node) == Class.OBJC_ARRAY
    name = "NSArray::arrayWithObjects:" if is_array else "NSDictionary::dictionaryWithKeysAndObjects:"
    type_, items = context.type(node), context.expressions(ast.collection_items(node))
    return Call(type_, context.declarations.undeclared(name, type_), None, items, context.at(node))


RULES: dict[int, ExpressionRule] = {
    Class.MESSAGE: _message,
    Class.PSEUDO_OBJECT: _pseudo_object,
    Class.IVAR: _ivar,
    Class.OBJC_STRING: _string,
    Class.OBJC_ARRAY: _collection,
    Class.DICTIONARY: _collection,
}
