"""Calls, overloaded operators, constructions and braced initializers."""

from __future__ import annotations

from dataclasses import replace

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.lower.bit_fields import cut_to_width
from gridcheck.frontend.lower.context import Context, ExpressionRule, is_constant
from gridcheck.frontend.lower.expressions import dereference, member_base
from gridcheck.frontend.lower.types import is_absent_path, is_library_path, wrap
from gridcheck.frontend.lower.unknown import ABSENT, MEMBER, unknown_call, unknown_member
from gridcheck.ir.nodes import (
    Aggregate,
    Assign,
    Binary,
    Block,
    Call,
    Cast,
    Construct,
    Declare,
    Deref,
    Evaluate,
    Expr,
    FloatLiteral,
    Function,
    FunctionRef,
    GlobalRef,
    Increment,
    Index,
    IndirectCall,
    IntLiteral,
    Local,
    Location,
    Member,
    New,
    Null,
    StatementExpr,
    Stmt,
    Unary,
    Variable,
)
from gridcheck.ir.types import (
    VOID,
    ArrayType,
    FloatType,
    IntType,
    PointerType,
    RecordType,
    ReferenceType,
    Type,
    VectorType,
)

_ARITHMETIC = frozenset({"+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"})
_COMPARISONS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||"})
_LEFT_TO_DEFAULT = (Class.IMPLICIT_ZERO, Class.DEFAULT_INIT)
_MOST_CONSTRUCTED_ELEMENTS = 256


def zero(type_: Type, at: Location) -> Expr:
    match type_:
        case IntType():
            return IntLiteral(type_, 0)
        case FloatType():
            return FloatLiteral(type_, 0.0)
        case PointerType():
            return Null(type_)
        case VectorType():
            return Construct(type_, None, (zero(type_.element, at),), at)
    return Aggregate(type_, (), at)


def _zero(context: Context, node: int) -> Expr:
    return zero(context.type(node), context.at(node))


def _call(context: Context, node: int) -> Expr:
    callee, *nodes = ast.call(node)
    target, arguments = context.expression(callee), context.expressions(nodes)
    if isinstance(target, FunctionRef):
        if is_absent_path(target.function.at.path):
            return _absent(context, node, target.function.name, arguments)
        if ABSENT in target.function.attributes:
            return unknown_call(target.function.name, context.type(node), context.at(node), arguments)
        return Call(context.type(node), target.function, None, arguments, context.at(node))
    return IndirectCall(context.type(node), target, arguments, context.at(node))


def _member_call(context: Context, node: int) -> Expr:
    callee, *nodes = ast.call(node)
    while ast.class_of(callee) == Class.PAREN:
        callee = ast.operand(callee)
    if ast.class_of(callee) != Class.MEMBER:
        return context.unsupported(node)
    call = _overload(context, node, ast.referent(callee), (member_base(context, callee), *context.expressions(nodes)))
    return replace(call, direct=True) if isinstance(call, Call) and ast.is_qualified(callee) else call


def _operator_call(context: Context, node: int) -> Expr:
    callee, *nodes = ast.call(node)
    while ast.class_of(callee) in (Class.IMPLICIT_CAST, Class.PAREN):
        callee = ast.operand(callee)
    if ast.class_of(callee) != Class.NAME:
        return context.unsupported(node)
    return _overload(context, node, ast.referent(callee), context.expressions(nodes))


def _overload(context: Context, node: int, address: int, operands: tuple[Expr, ...]) -> Expr:
    """A call of a method or an operator. A method's receiver is the first of `operands`."""
    type_, at = context.type(node), context.at(node)
    op, library = _operator_of(context, address)
    if context.types.is_absent(address):
        return _absent_operator(context, node, op, operands)
    if op:
        if op == "=" and _is_implicit_assignment(context, address):
            return Assign(type_, "", operands[0], operands[1], at)
        if op.startswith(" ") and ast.is_implicit(address):
            return operands[0]  # a lambda converted to a function pointer or a block
        if library and (lowered := _vector_operator(op, operands, type_, at)):
            return lowered
    function = context.declarations.function(address)
    if function.owner is None:
        return Call(type_, function, None, operands, at)
    return Call(type_, function, operands[0], operands[1:], at)


def _absent(context: Context, node: int, name: str, arguments: tuple[Expr, ...]) -> Call:
    """A function may take any variable by reference. A macro, by its capitals, is taken to only read them."""
    places = [each for each in arguments if isinstance(each, Local | Member | Index | Deref | GlobalRef)]
    written = [each for each in places if not name.isupper() and not _is_constant_reference(each)]
    return unknown_call(name, context.type(node), context.at(node), arguments, written)


def _is_constant_reference(place: Expr) -> bool:
    return isinstance(place, Local) and isinstance(place.variable.type, ReferenceType) and place.variable.type.const


def _absent_operator(context: Context, node: int, op: str, operands: tuple[Expr, ...]) -> Expr:
    first, type_, at = operands[0], context.type(node), context.at(node)
    named = first if isinstance(first, Call) and ABSENT in first.function.attributes else None
    member = named.function.attributes.get(MEMBER) if named else None
    if named and member is not None and all(isinstance(each.type, IntType) for each in operands[1:]):
        if op == "[]":
            return unknown_member("operator[]", type_, at, operands, bool(member))
        if op == "()" and member:
            return unknown_member(named.function.name, type_, at, (*named.arguments, *operands[1:]), True)
    if op == "()":
        name = named.function.name if named else "operator()"
        return _absent(context, node, name, (*(named.arguments if named else operands[:1]), *operands[1:]))
    if op.startswith(" ") and named:  # a conversion, which takes the name of what it converts
        return Call(type_, replace(named.function, result=type_), None, named.arguments, at)
    assigns = op in ("++", "--") or (op.endswith("=") and op not in _COMPARISONS)
    while assigns and isinstance(first, Call) and MEMBER in first.function.attributes:
        first = first.arguments[0]  # to change a member is to change its object
        operands = (first, *operands[1:])
    written = operands[1:] if op == ">>" else operands[:1] if assigns else ()
    name = first.type.name if op.startswith(" ") and isinstance(first.type, RecordType) else f"operator{op}"
    return unknown_call(name, type_, at, operands, written)


def _operator_of(context: Context, address: int) -> tuple[str, bool]:
    """The function's operator, if it is one, and whether that is ours. Most become built-in, and need no `Function`."""
    if address not in context.shared.operators:
        api = context.api
        _, is_operator, op = api.name(api.declaration(address)).rpartition("operator")
        library = bool(is_operator) and is_library_path(api.file_of(address))
        context.shared.operators[address] = (op if is_operator else "", library)
    return context.shared.operators[address]


def _is_implicit_assignment(context: Context, address: int) -> bool:
    return bool(context.api.call.CXXMethod_isDefaulted(context.api.declaration(address)))


def _vector_operator(op: str, operands: tuple[Expr, ...], type_: Type, at: Location) -> Expr | None:
    first = operands[0]
    if not any(isinstance(operand.type, VectorType) for operand in operands):
        return None
    if any(isinstance(operand.type, RecordType) for operand in operands):
        return None  # a matrix product, or output to a stream
    if op in ("++", "--"):
        return Increment(first.type, first, 1 if op == "++" else -1, len(operands) == 2, at)
    if len(operands) == 1:
        if op.startswith(" "):
            return first if first.type == type_ else Cast(type_, first, at)
        return first if op == "+" else Unary(type_, op, first) if op in ("-", "~", "!") else None
    if op == "[]":
        return Index(type_, first, operands[1], at)
    if op in _ARITHMETIC or op in _COMPARISONS:
        left = _unsplat(first)
        return Binary(type_, op, left, _unsplat(operands[1]) if left is first else operands[1], at)
    if op == "=" or (op.endswith("=") and op[:-1] in _ARITHMETIC):
        return Assign(first.type, op[:-1], first, operands[1] if op == "=" else _unsplat(operands[1]), at)
    return None


def _unsplat(value: Expr) -> Expr:
    """The scalar of which `value` is copies, or else `value`."""
    if isinstance(value, Construct) and len(value.arguments) == 1 and isinstance(value.type, VectorType):
        return value if isinstance(value.arguments[0].type, VectorType) else value.arguments[0]
    return value


def _default_argument(context: Context, node: int) -> Expr:
    value = context.declarations.initializer(context.api.declaration(ast.referent(node)))
    return context.expression(value) if value else context.unsupported(node, "default argument")


def _construct(context: Context, node: int) -> Expr:
    type_, at = context.type(node), context.at(node)
    nodes = ast.constructor_arguments(node)
    if isinstance(type_, VectorType):
        explicit = ast.class_of(node) == Class.TEMPORARY_OBJECT or ast.is_braced(node) or ast.zeroes_first(node)
        return zero(type_, at) if explicit and not nodes else _vector(type_, context.expressions(nodes), at)
    element = type_
    while isinstance(element, ArrayType):
        element = element.element
    if _repeats_a_field(context, node, type_):
        return context.unsupported(node, "class whose bases have members of the same name")
    address = ast.referent(node)
    if isinstance(element, RecordType) and context.types.is_absent(address):
        return unknown_call(element.name, type_, at, context.expressions(nodes))
    defaulted = context.api.call.CXXMethod_isDefaulted(context.api.declaration(address))
    if defaulted and nodes:
        return context.expression(nodes[0])
    function = context.declarations.function(address)
    if (defaulted and not _runs_project_code(function)) or isinstance(element, VectorType):
        return Aggregate(type_, (), at) if ast.zeroes_first(node) else Construct(type_, None, (), at)
    return _repeat(context, node, type_, Construct(element, function, context.expressions(nodes), at))


def _repeats_a_field(context: Context, node: int, type_: Type) -> bool:
    """Members are known by name, so two of one name would be taken for one."""
    if not isinstance(type_, RecordType) or type_.library:
        return False
    several = len(context.types.bases(context.api.canonical_type(ast.type_of(node)))) > 1
    return several and len({field.name for field in type_.fields}) < len(type_.fields)


def _repeat(context: Context, node: int, type_: Type, value: Construct) -> Expr:
    """`value`, or for an array, each element built by it."""
    if not isinstance(type_, ArrayType):
        return value
    if value.constructor is not None and value.constructor.library and not value.arguments:
        return Aggregate(type_, (), value.at)
    if type_.length is None or type_.length > _MOST_CONSTRUCTED_ELEMENTS:
        if _only_fills_fields(value):
            return Construct(type_, None, (), value.at)
        return context.unsupported(node, "large array of objects with constructors")
    element = _repeat(context, node, type_.element, value)
    return Aggregate(type_, tuple((index, element) for index in range(type_.length)), value.at)


def _only_fills_fields(value: Construct) -> bool:
    """Whether leaving the object uninitialized, and so of any value, covers all that its constructor does."""
    body = value.constructor.body if value.constructor else None
    if body is None or body.block.statements or not isinstance(value.type, RecordType):
        return False
    plain = all(field.default is None and isinstance(field.type, IntType | FloatType) for field in value.type.fields)
    return plain and all(is_constant(initial) for _, initial in body.initializers)


def _runs_project_code(defaulted: Function) -> bool:
    """Whether a defaulted constructor calls a base's or a member's own constructor, and so must be run."""
    body = None if defaulted.library else defaulted.body
    return body is not None and any(_is_constructed(value) for _, value in body.initializers)


def _is_constructed(value: Expr) -> bool:
    if isinstance(value, Aggregate):
        return any(_is_constructed(item) for _, item in value.items)
    return isinstance(value, Construct) and value.constructor is not None and not value.constructor.library


def _vector(type_: VectorType, arguments: tuple[Expr, ...], at: Location) -> Expr:
    flat: list[Expr] = []
    for argument in arguments:
        flat.extend([item for _, item in argument.items] if isinstance(argument, Aggregate) else [argument])
    if len(flat) == 1 and isinstance(flat[0].type, VectorType) and flat[0].type.lanes == type_.lanes:
        return flat[0] if flat[0].type == type_ else Cast(type_, flat[0], at)
    return Construct(type_, None, tuple(_as_lanes(part, type_.element, at) for part in flat), at)


def _as_lanes(part: Expr, element: Type, at: Location) -> Expr:
    """`part` converted as the vector's constructor would, which takes parts of any type."""
    wanted = element
    if isinstance(part.type, VectorType):
        size = part.type.size * (element.size or 0) // (part.type.element.size or 1)
        wanted = VectorType(element, part.type.lanes, size, part.type.packed)
    if isinstance(part, IntLiteral) and isinstance(wanted, IntType):
        return IntLiteral(wanted, wrap(part.value, wanted))
    return part if part.type == wanted else Cast(wanted, part, at)


def _inherited_construct(context: Context, node: int) -> Expr:
    arguments = tuple(
        Local(item.type.target if isinstance(item.type, ReferenceType) else item.type, item)
        for item in context.parameters
    )
    return Construct(context.type(node), context.declarations.function(ast.referent(node)), arguments, context.at(node))


def _braces(context: Context, node: int) -> Expr:
    type_, at, nodes = context.type(node), context.at(node), ast.initializers(node)
    if len(nodes) == 1 and nodes[0] and (ast.is_place(node) or context.type(nodes[0]) == type_):
        return context.expression(nodes[0])
    if isinstance(type_, RecordType):
        return Aggregate(type_, tuple(_record_items(context, node, nodes)), at)
    if isinstance(type_, ArrayType):
        if len(nodes) == 1 and nodes[0] and ast.class_of(nodes[0]) == Class.STRING:
            return context.expression(nodes[0])
        return _array(context, node, type_, nodes)
    if not nodes:
        return zero(type_, at)
    if isinstance(type_, VectorType):
        lanes = context.expressions([item for item in nodes if item and ast.class_of(item) not in _LEFT_TO_DEFAULT])
        missing = type_.lanes - sum(lane.type.lanes if isinstance(lane.type, VectorType) else 1 for lane in lanes)
        return _vector(type_, lanes + (zero(type_.element, at),) * missing, at)
    return context.expression(nodes[0])


def _record_items(context: Context, node: int, nodes: list[int]) -> list[tuple[str | int, Expr]]:
    members = context.types.members(ast.type_of(node))
    type_ = context.type(node)
    if isinstance(type_, RecordType) and type_.union:
        members = [member for member in members if member[0] == ast.filler_or_union_field(node)]
    items: list[tuple[str | int, Expr]] = []
    for (address, name), item in zip(members, nodes, strict=False):
        if not item or ast.class_of(item) in _LEFT_TO_DEFAULT:
            continue
        value = context.expression(item)
        if name is not None:
            width = context.types.bit_width(context.api.declaration(address))
            items.append((name, cut_to_width(value, width, context.at(node))))
        elif isinstance(value, Aggregate):
            items.extend(value.items)
        elif isinstance(value.type, RecordType):
            unknown = context.unsupported(item, "base class built by a constructor inside braces")
            items.extend((field.name, unknown) for field in value.type.fields)
    return items


def _array(context: Context, node: int, type_: ArrayType, nodes: list[int]) -> Expr:
    items: list[tuple[str | int, Expr]] = [
        (index, context.expression(item))
        for index, item in enumerate(nodes)
        if item and ast.class_of(item) != Class.IMPLICIT_ZERO
    ]
    filler, rest = ast.filler_or_union_field(node), range(len(nodes), type_.length or 0)
    if filler and ast.class_of(filler) != Class.IMPLICIT_ZERO and _is_constructed(value := context.expression(filler)):
        if len(rest) > _MOST_CONSTRUCTED_ELEMENTS:
            return context.unsupported(node, "large array of objects with constructors")
        items.extend((index, value) for index in rest)
    return Aggregate(type_, tuple(items), context.at(node))


def _initializer_list(context: Context, node: int) -> Expr:
    array = context.expression(ast.operand(node))
    return Aggregate(context.type(node), array.items, array.at) if isinstance(array, Aggregate) else array


def _new(context: Context, node: int) -> Expr:
    type_, placed = context.type(node), ast.placement_count(node)
    parts = context.api.subexpressions(node)
    if not placed:
        return New(type_, context.expression(parts[-1]) if parts and not ast.is_array_new(node) else None)
    if placed > 1 or ast.is_array_new(node) or not isinstance(context.type(parts[0]), PointerType):
        return context.unsupported(node)
    at = context.at(node)
    address = Variable("(temporary)", type_, at)
    statements: list[Stmt] = [Declare(at, address, Cast(type_, context.expression(parts[0]), at))]
    if len(parts) > 1:
        target = dereference(Local(type_, address), at)
        statements.append(Evaluate(at, Assign(target.type, "", target, context.expression(parts[-1]), at)))
    return StatementExpr(type_, Block(at, tuple(statements)), Local(type_, address))


def _delete(context: Context, node: int) -> Expr:
    return Cast(VOID, context.expression(ast.operand(node)), context.at(node))


def builtin(name: str) -> ExpressionRule:
    """Lowers syntax that acts as a library function of its operands."""

    def lower(context: Context, node: int) -> Expr:
        nodes = context.api.subexpressions(node)
        type_ = context.type(node)
        return Call(
            type_, context.declarations.undeclared(name, type_), None, context.expressions(nodes), context.at(node)
        )

    return lower


RULES: dict[int, ExpressionRule] = {
    Class.CALL: _call,
    Class.USER_LITERAL: _call,
    Class.MEMBER_CALL: _member_call,
    Class.OPERATOR_CALL: _operator_call,
    Class.DEFAULT_ARGUMENT: _default_argument,
    Class.CONSTRUCT: _construct,
    Class.TEMPORARY_OBJECT: _construct,
    Class.INHERITED_CONSTRUCT: _inherited_construct,
    Class.INIT_LIST: _braces,
    Class.PAREN_INIT: _braces,
    Class.INITIALIZER_LIST: _initializer_list,
    Class.IMPLICIT_ZERO: _zero,
    Class.SCALAR_ZERO: _zero,
    Class.NEW: _new,
    Class.DELETE: _delete,
    Class.VA_ARG: builtin("__builtin_va_arg"),
    Class.ATOMIC: builtin("__builtin_atomic"),
    Class.TYPEID: builtin("__builtin_typeid"),
    Class.AVAILABLE: builtin("__builtin_available"),
    Class.SELECTOR: builtin("__builtin_selector"),
    Class.PROTOCOL: builtin("__builtin_protocol"),
}
