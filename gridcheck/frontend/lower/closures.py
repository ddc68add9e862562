"""Lambdas and blocks."""

from __future__ import annotations

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.clang.libclang import Kind
from gridcheck.frontend.lower.context import Context, ExpressionRule
from gridcheck.ir.nodes import Declare, Expr, ForEach, Function, Lambda, Local, Unpack, Variable
from gridcheck.ir.types import RecordType, ReferenceType
from gridcheck.ir.walk import walk


def _lambda(context: Context, node: int) -> Expr:
    api, declarations = context.api, context.declarations
    closure_type = api.canonical_type(ast.type_of(node))
    closure = api.call.getTypeDeclaration(closure_type)
    operator = next((child for child in api.children(closure) if child.kind == Kind.METHOD), None)
    bindings, bound = [], set()
    for child in api.children(api.expression(node)):
        if child.kind == Kind.VARIABLE_REF:
            cursor = api.declaration(child.decl)
            if api.parent(api.parent(cursor)).decl == closure.decl and (value := declarations.initializer(cursor)):
                bindings.append(Declare(api.location(cursor), declarations.variable(cursor), context.expression(value)))
                bound.add(value)
    copies: list[Variable] = []
    fields = api.fields(closure_type)
    for field, value in zip(fields, ast.capture_initializers(node, len(fields)), strict=True):
        type_ = context.types.lower(ast.declared_type(field.decl))
        if not value or value in bound or isinstance(type_, ReferenceType):
            continue
        captured = [item.variable for item in walk(context.expression(value)) if isinstance(item, Local)]
        if not captured and isinstance(type_, RecordType):
            return context.unsupported(node, "lambda that copies *this")
        copies.extend(captured[:1])
    function = None if operator is None else declarations.function(operator.decl)
    if context.shared.damage and function and function.body and not function.body.damage:
        context.contained += filter(None, [context.shared.damage.text_of(node)])  # it has dealt with its own errors
    return Lambda(context.type(node), function, tuple(copies), tuple(bindings))


def _block(context: Context, node: int) -> Expr:
    api = context.api
    cursor = api.declaration(ast.referent(node))
    body = context.shared.lower_body(cursor, context)
    if body is None:
        return context.unsupported(node)
    start, end = api.extent(api.expression(node))
    signature = api.call.getPointeeType(api.canonical_type(ast.type_of(node)))
    name = context.types.scope(api.parent(cursor)) + "(block)"
    function = Function(
        name,
        context.declarations.unique_key(f"{start.path}:{name}@{start.offset}"),
        context.at(node),
        end.line,
        context.types.lower(api.call.getResultType(signature).address),
        tuple(parameter.type for parameter in body.parameters),
        tuple(parameter.name for parameter in body.parameters),
        internal=True,
        load_body=lambda: body,
    )
    used: dict[Variable, None] = {}
    own = set(body.parameters)
    for item in walk(body.block):
        if isinstance(item, Local):
            used[item.variable] = None
        elif isinstance(item, Declare | ForEach):
            own.add(item.variable)
        elif isinstance(item, Unpack):
            own.update(item.names)
        elif isinstance(item, Lambda) and item.function is not None and item.function.body is not None:
            own.update(item.function.body.parameters)
    copies = tuple(item for item in used if item not in own and _is_copied(context, item))
    return Lambda(context.type(node), function, copies)


def _is_copied(context: Context, variable: Variable) -> bool:
    return not isinstance(variable.type, ReferenceType) and not context.declarations.is_block_variable(variable)


RULES: dict[int, ExpressionRule] = {Class.LAMBDA: _lambda, Class.BLOCK: _block}
