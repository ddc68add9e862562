"""Literals, names, members, casts and built-in operators."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import CastKind, Class
from gridcheck.frontend.clang.libclang import Kind
from gridcheck.frontend.lower.bit_fields import store_to_bit_field
from gridcheck.frontend.lower.context import Context, ExpressionRule
from gridcheck.frontend.lower.destructors import destructions
from gridcheck.frontend.lower.types import wrap
from gridcheck.frontend.lower.unknown import ABSENT_LABELS, unknown_call, unknown_member
from gridcheck.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Cast,
    Conditional,
    Construct,
    Declare,
    Deref,
    Evaluate,
    Expr,
    FloatLiteral,
    FunctionRef,
    GlobalRef,
    Increment,
    Index,
    IntLiteral,
    Local,
    Location,
    Member,
    Null,
    StatementExpr,
    StringLiteral,
    Swizzle,
    This,
    Throw,
    Unary,
    Variable,
)
from gridcheck.ir.types import INT, VOID, IntType, PointerType, ReferenceType, Type, VectorType

_TRANSPARENT_CASTS = frozenset(
    {CastKind.LOAD, CastKind.NOTHING, CastKind.TO_BASE, CastKind.TO_BASE_UNCHECKED}
    | {CastKind.FUNCTION_DECAY, CastKind.USER, CastKind.CONSTRUCTOR}
)
_STEPS = {"x++": (1, True), "x--": (-1, True), "++": (1, False), "--": (-1, False)}
_LANES = {letter: lane for letters in ("xyzw", "rgba") for lane, letter in enumerate(letters)}


def _operand(context: Context, node: int) -> Expr:
    return context.expression(ast.operand(node))


def _materialized(context: Context, node: int) -> Expr:
    return context.expression(ast.materialized(node))


def _opaque(context: Context, node: int) -> Expr:
    if node in context.bound:
        return Local(context.type(node), context.bound[node])
    return _operand(context, node) if ast.operand(node) else context.unsupported(node)


def _evaluated(context: Context, node: int) -> Expr:
    """An expression that the language defines as a constant."""
    value, type_ = context.api.evaluate(node), context.type(node)
    if value is None:
        return context.unsupported(node)
    return FloatLiteral(type_, value) if isinstance(value, float) else IntLiteral(type_, value)


def _evaluated_or_operand(context: Context, node: int) -> Expr:
    type_ = context.type(node)
    value = context.api.evaluate(node) if isinstance(type_, IntType) else None
    if context.types.dialect.has_absent_names and (_is_made_up(context, node) or (value or 0) in ABSENT_LABELS):
        return unknown_call("a constant of an absent header", type_, context.at(node))
    return IntLiteral(type_, value) if isinstance(value, int) else _operand(context, node)


def _integer(context: Context, node: int) -> Expr:
    value, type_ = ast.small_integer(node), context.type(node)
    if value is None or not isinstance(type_, IntType):
        return _evaluated(context, node)
    return IntLiteral(type_, value if value < 128 else wrap(value, type_))


def _string(context: Context, node: int) -> Expr:
    return StringLiteral(context.type(node), ast.string(node))


def _function_name(context: Context, node: int) -> Expr:
    children = context.api.children(context.api.expression(node))
    return context.expression(children[0].node) if children else context.unsupported(node)


def _throw(context: Context, node: int) -> Expr:
    children = context.api.children(context.api.expression(node))
    return Throw(VOID, context.at(node), context.expression(children[0].node) if children else None)


def _source_location(context: Context, node: int) -> Expr:
    type_ = context.type(node)
    return StringLiteral(type_, context.at(node).path) if isinstance(type_, PointerType) else _evaluated(context, node)


def _name(context: Context, node: int) -> Expr:
    address = ast.referent(node)
    refer = context.shared.names.get(address)
    if refer is None:
        refer = context.shared.names[address] = _resolve(context, node, address)
    return refer(context.type(node))


def _resolve(context: Context, node: int, address: int) -> Callable[[Type], Expr]:
    api, declarations = context.api, context.declarations
    cursor = api.declaration(address)
    if cursor.kind in Kind.FUNCTIONS:
        return partial(FunctionRef, function=declarations.function(address))
    if cursor.kind == Kind.UNEXPOSED and ast.is_implicit(address) and api.name(cursor) == "self":
        return This
    if cursor.kind not in (Kind.VARIABLE, Kind.PARAMETER, Kind.ENUMERATOR, Kind.UNEXPOSED):
        return lambda _: context.unsupported(node)
    if context.types.is_absent(address):
        return partial(
            unknown_call, context.types.qualified_name(cursor).replace("(unnamed)::", ""), at=context.at(node)
        )
    static = api.call.Cursor_hasVarDeclGlobalStorage(cursor) == 1
    declared = ast.declared_type(address)
    if cursor.kind == Kind.ENUMERATOR or (
        cursor.kind == Kind.VARIABLE
        and isinstance(context.types.lower(declared), IntType)
        and context.types.is_const(declared)
        and not (static and "function_constant" in declarations.annotations(cursor))
        and not _is_made_up(context, declarations.initializer(cursor))
    ):
        value = api.evaluate(node)
        if isinstance(value, int):
            number = value
            folded = declarations.variable(cursor) if cursor.kind == Kind.VARIABLE and not static else None
            return lambda type_: IntLiteral(type_, number, folded)
    if static:
        return partial(GlobalRef, variable=declarations.global_(cursor))
    variable = declarations.variable(cursor)
    return lambda type_: Local(type_, variable)


def _is_made_up(context: Context, node: int) -> bool:
    """Whether clang's value for a constant expression rests on a name from an absent header, or on its size."""
    if not node or not context.types.dialect.has_absent_names:
        return False
    if ast.class_of(node) == Class.SIZEOF:
        return context.types.lacks_layout(ast.measured_type(node))
    if ast.class_of(node) == Class.NAME:
        if context.types.is_absent(ast.referent(node)):
            return True
        cursor = context.api.declaration(ast.referent(node))
        constant = cursor.kind == Kind.VARIABLE and context.types.is_const(ast.declared_type(cursor.decl))
        return constant and _is_made_up(context, context.declarations.initializer(cursor))
    return any(_is_made_up(context, part) for part in context.api.subexpressions(node))


def _size(context: Context, node: int) -> Expr:
    if _is_made_up(context, node):
        return unknown_call("sizeof", context.type(node), context.at(node))
    return _evaluated(context, node)


def dereference(pointer: Expr, at: Location) -> Expr:
    return Deref(pointer.type.target if isinstance(pointer.type, PointerType) else VOID, pointer, at)


def member_base(context: Context, member: int) -> Expr:
    base = _operand(context, member)
    return dereference(base, context.at(member)) if ast.is_arrow(member) else base


def _member(context: Context, node: int) -> Expr:
    address = ast.referent(node)
    known = context.shared.fields.get(address)
    if known is None:
        cursor = context.api.declaration(address)
        # A vector's other spellings of its lanes are static members, so that they take no room.
        is_lane = cursor.kind == Kind.VARIABLE and isinstance(
            context.types.of_declaration(context.api.parent(cursor)), VectorType
        )
        if context.types.is_absent(address):
            constant = not ast.is_arrow(node) and context.types.is_const(ast.type_of(ast.operand(node)))
            owner = member_base(context, node)
            return unknown_member(context.api.name(cursor), context.type(node), context.at(node), (owner,), constant)
        if cursor.kind != Kind.FIELD and not is_lane:
            return _name(context, node)  # a static member or an enumerator, named through an object
        reference = isinstance(context.types.lower(ast.declared_type(address)), ReferenceType)
        known = context.shared.fields[address] = (context.types.field_name(cursor), reference)
        if width := context.types.bit_width(cursor):
            context.shared.widths[address] = width
    name, reference = known
    base = member_base(context, node)
    if not name:
        return base
    if isinstance(base.type, VectorType):
        return _swizzle(context, node, base, name)
    member = Member(context.type(node), base, name, reference)
    if address in context.shared.widths:
        context.widths[member] = context.shared.widths[address]
    return member


def _stored(context: Context, store: Assign | Increment) -> Expr:
    width = context.widths.get(store.target)
    return store if width is None else store_to_bit_field(store, width)


def _temporary(context: Context, node: int) -> Expr:
    if context.types.dialect.metal and destructions(context, ast.type_of(node)):
        return context.unsupported(node, "temporary with a destructor")
    return _operand(context, node)


def _swizzle(context: Context, node: int, base: Expr, name: str) -> Expr:
    if not isinstance(base.type, VectorType):
        return context.unsupported(node)
    every, half = range(base.type.lanes), (base.type.lanes + 1) // 2
    parts = {"lo": every[:half], "hi": every[half:], "even": every[::2], "odd": every[1::2]}
    if name in parts:
        lanes = tuple(parts[name])
    elif all(letter in _LANES for letter in name):
        lanes = tuple(_LANES[letter] for letter in name)
    elif name[0] in "sS" and name[1:].isdecimal():
        lanes = tuple(map(int, name[1:]))
    else:
        return context.unsupported(node)
    return Swizzle(context.type(node), base, lanes)


def _built_in_swizzle(context: Context, node: int) -> Expr:
    base = _operand(context, node)
    if isinstance(base.type, PointerType):
        base = dereference(base, context.at(node))
    return _swizzle(context, node, base, ast.swizzle_name(node))


def _cast(context: Context, node: int) -> Expr:
    kind = ast.cast_kind(node)
    value = context.expression(ast.operand(node))
    if kind in _TRANSPARENT_CASTS:
        return value
    type_ = context.type(node)
    if kind == CastKind.ARRAY_DECAY:
        return _decay(value, type_, context.at(node))
    if kind == CastKind.NULL and isinstance(value, IntLiteral | Null):
        return Null(type_)
    if kind == CastKind.SPLAT:
        return Construct(type_, None, (value,), context.at(node))
    if isinstance(value, IntLiteral) and isinstance(type_, IntType) and kind > CastKind.VALUE_BITS:
        return IntLiteral(type_, wrap(value.value, type_))
    if isinstance(value, Null) and isinstance(type_, PointerType):
        return Null(type_)
    if isinstance(value, FunctionRef) and ast.class_of(node) == Class.IMPLICIT_CAST and type_ is not VOID:
        return value if isinstance(type_, PointerType) else Cast(type_, value, context.at(node))
    if type_ == value.type:
        return value
    from_pointer = isinstance(context.type(ast.operand(node)), PointerType)
    if from_pointer and isinstance(type_, PointerType) and not isinstance(value.type, PointerType):
        return value  # `@(x)` is just x, and a converted lambda just the closure
    same_bits = kind == CastKind.VALUE_BITS or (kind == CastKind.BITS and isinstance(type_, VectorType))
    return Cast(type_, value, context.at(node), same_bits or ast.is_place(node))


def _decay(array: Expr, pointer: Type, at: Location) -> Expr:
    if isinstance(array, StringLiteral):
        return StringLiteral(pointer, array.value)
    if isinstance(array, Conditional):
        return Conditional(
            pointer, array.condition, _decay(array.then, pointer, at), _decay(array.otherwise, pointer, at)
        )
    element = pointer.target if isinstance(pointer, PointerType) else VOID
    return AddressOf(pointer, Index(element, array, IntLiteral(INT, 0), at))


def _undecayed(context: Context, node: int) -> Expr:
    decays = ast.class_of(node) == Class.IMPLICIT_CAST and ast.cast_kind(node) == CastKind.ARRAY_DECAY
    return context.expression(ast.operand(node) if decays else node)


def _subscript(context: Context, node: int) -> Expr:
    left, right = ast.operands(node)
    base, index = _undecayed(context, left), _undecayed(context, right)
    if isinstance(base.type, IntType):
        base, index = index, base
    return Index(context.type(node), base, index, context.at(node))


def _unary(context: Context, node: int) -> Expr:
    op, value, type_ = ast.unary_operator(node), _operand(context, node), context.type(node)
    if op in _STEPS:
        return _stored(context, Increment(type_, value, *_STEPS[op], context.at(node)))
    if op in ("+", "extension") or (op in ("&", "*") and isinstance(value, FunctionRef)):
        return value
    if op == "*":
        is_function = isinstance(value.type, PointerType) and context.types.is_function(ast.type_of(node))
        return value if is_function else Deref(type_, value, context.at(node))
    if op == "&":
        return AddressOf(type_, value)
    if op == "-" and isinstance(value, IntLiteral) and isinstance(type_, IntType):
        return IntLiteral(type_, wrap(-value.value, type_))
    return Unary(type_, op, value) if op in ("-", "~", "!") else context.unsupported(node)


def _binary(context: Context, node: int) -> Expr:
    op, type_ = ast.binary_operator(node), context.type(node)
    if op in (".*", "->*", "<=>"):
        return context.unsupported(node)
    first, second = ast.operands(node)
    left = context.expression(first)
    if op in ("&&", "||") and context.truth(first, left) == (op == "||"):
        return IntLiteral(type_, int(op == "||"))
    right = context.expression(second)
    if op == "=":
        # `self = [super init]` keeps the object that the method was called on.
        return right if isinstance(left, This) else _stored(context, Assign(type_, "", left, right, context.at(node)))
    return Binary(type_, op, left, right, context.at(node))


def _compound_assign(context: Context, node: int) -> Expr:
    target, value = context.expressions(ast.operands(node))
    return _stored(context, Assign(context.type(node), ast.binary_operator(node)[:-1], target, value, context.at(node)))


def _conditional(context: Context, node: int) -> Expr:
    test, then, otherwise = ast.conditional(node)
    condition = context.expression(test)
    known = context.truth(test, condition)
    if known is not None:
        return context.expression(then if known else otherwise)
    return Conditional(context.type(node), condition, context.expression(then), context.expression(otherwise))


def _short_conditional(context: Context, node: int) -> Expr:
    common, *parts = ast.conditional(node)
    at, type_ = context.at(node), context.type(node)
    declaration = hold(context, ast.shared_operand(node), context.expression(common), at)
    return StatementExpr(type_, Block(at, (declaration,)), Conditional(type_, *context.expressions(parts)))


def hold(context: Context, opaque: int, value: Expr, at: Location) -> Declare:
    """Declares a temporary for a value that is computed once and used through `opaque`."""
    variable = context.bound[opaque] = Variable("(temporary)", value.type, at)
    return Declare(at, variable, value)


def _statement_expression(context: Context, node: int) -> Expr:
    block, type_ = context.block(ast.operand(node)), context.type(node)
    if type_ is VOID or not block.statements or not isinstance(last := block.statements[-1], Evaluate):
        return StatementExpr(type_, block, None)
    return StatementExpr(type_, Block(block.at, block.statements[:-1]), last.value)


RULES: dict[int, ExpressionRule] = {
    **dict.fromkeys(Class.CASTS, _cast),
    **dict.fromkeys((Class.PAREN, Class.CLEANUPS, Class.COMPOUND_LITERAL), _operand),
    **dict.fromkeys((Class.REWRITTEN, Class.ARRAY_COPY, Class.WRITEBACK, Class.BOXED), _operand),
    **dict.fromkeys((Class.FLOAT, Class.CHARACTER, Class.BOOL, Class.OBJC_BOOL), _evaluated),
    **dict.fromkeys((Class.SIZEOF_PACK, Class.OFFSETOF, Class.TYPE_TRAIT, Class.NOEXCEPT), _evaluated),
    **dict.fromkeys((Class.CONCEPT, Class.REQUIRES), _evaluated),
    **dict.fromkeys((Class.CONSTANT, Class.TEMPLATE_ARGUMENT), _evaluated_or_operand),
    Class.NULLPTR: lambda context, node: Null(context.type(node)),
    Class.GNU_NULL: lambda context, node: Null(context.type(node)),
    Class.THIS: lambda context, node: This(context.type(node)),
    Class.BIND_TEMPORARY: _temporary,
    Class.SIZEOF: _size,
    Class.THROW: _throw,
    Class.MATERIALIZE: _materialized,
    Class.OPAQUE: _opaque,
    Class.INTEGER: _integer,
    Class.STRING: _string,
    Class.PREDEFINED: _function_name,
    Class.SOURCE_LOCATION: _source_location,
    Class.NAME: _name,
    Class.MEMBER: _member,
    Class.SWIZZLE: _built_in_swizzle,
    Class.SUBSCRIPT: _subscript,
    Class.UNARY: _unary,
    Class.BINARY: _binary,
    Class.COMPOUND_ASSIGN: _compound_assign,
    Class.CONDITIONAL: _conditional,
    Class.SHORT_CONDITIONAL: _short_conditional,
    Class.STATEMENT_EXPR: _statement_expression,
}
