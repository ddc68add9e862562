"""Statements. Each rule appends to the enclosing block, so that a declaration or a label stays in its scope."""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.frontend.clang import ast
from gridcheck.frontend.clang.ast import Class
from gridcheck.frontend.clang.damage import DROPPED
from gridcheck.frontend.clang.libclang import Cursor, Kind
from gridcheck.frontend.lower.context import Context, StatementRule
from gridcheck.frontend.lower.destructors import destructions
from gridcheck.frontend.lower.objc import discarded
from gridcheck.frontend.lower.unknown import with_hidden_exit
from gridcheck.ir.nodes import (
    Assign,
    Block,
    Break,
    Case,
    Construct,
    Continue,
    Damage,
    Declare,
    Evaluate,
    ForEach,
    Goto,
    If,
    Label,
    Local,
    Location,
    Loop,
    Return,
    Stmt,
    Switch,
    Throw,
    Try,
    Unpack,
    Variable,
)
from gridcheck.ir.types import BOOL, VOID, RecordType, ReferenceType
from gridcheck.ir.walk import walk

_WIDEST_CASE_RANGE = 4096


def _compound(context: Context, node: int, out: list[Stmt]) -> None:
    inner: list[Stmt] = []
    dropped = dict(context.shared.damage.dropped_statements(node)) if context.shared.damage else {}
    visible = len(context.around.visible)
    for child in (*ast.statements(node), 0):
        if child in dropped:
            context.dropped(dropped[child], inner)
        context.emit(child, inner)
    del context.around.visible[visible:]
    out.append(Block(context.at(node), tuple(each for part in inner for each in with_hidden_exit(part, False))))


def _branch(context: Context, node: int) -> Stmt:
    lowered = context.statement(node)
    *others, last = lowered.statements if isinstance(lowered, Block) and lowered.statements else (lowered,)
    ending = with_hidden_exit(last, True)
    return Block(lowered.at, (*others, *ending)) if len(ending) > 1 else lowered


def _checked_statements(context: Context, compound: int) -> list[int]:
    dropped = context.shared.damage.dropped_statements(compound) if context.shared.damage else ()
    context.damage.extend(Damage(unread.at, DROPPED) for _, unread in dropped)
    return ast.statements(compound)


def _empty(context: Context, node: int, out: list[Stmt]) -> None:
    if context.shared.damage:
        context.damage.extend(context.shared.damage.replaced_statement(node))


def _declaration(context: Context, node: int, out: list[Stmt]) -> None:
    cursors = list(map(context.api.declaration, ast.declarations(node)))
    damage = context.shared.damage
    if damage and all(map(context.api.call.isInvalidDeclaration, cursors)) and (unread := damage.text_of(node)):
        # Each later use of these variables fails too, and is dealt with where it stands.
        context.around.invalid.update(map(context.api.name, cursors))
        context.dropped(unread, out)
        return
    for cursor in cursors:
        address = cursor.decl
        context.check_declaration(cursor)
        if context.api.call.Cursor_hasVarDeclGlobalStorage(cursor) != 0:
            continue  # a static local, or no variable at all
        initializer = context.declarations.initializer(cursor)
        declared = context.types.lower(ast.declared_type(address))
        wanted = declared.target if isinstance(declared, ReferenceType) else declared
        value = context.expression_as(initializer, wanted) if initializer else None
        if cursor.kind == Kind.UNEXPOSED and value is not None:
            out.append(Unpack(context.at(node), _bindings(context, cursor), value))
            continue
        variable = context.declare(cursor)
        trivial = isinstance(value, Construct) and value.constructor is None and not value.arguments
        if trivial and not _holds_records(variable):
            value = None
        if _holds_records(variable) and (steps := destructions(context, ast.declared_type(address))):
            context.destroyed[variable] = steps
        out.append(Declare(variable.at, variable, value))


def _holds_records(variable: Variable) -> bool:
    type_ = variable.type
    while hasattr(type_, "element"):
        type_ = type_.element
    return isinstance(type_, RecordType)


def _bindings(context: Context, decomposition: Cursor) -> tuple[Variable, ...]:
    children = context.api.children(decomposition)
    return tuple(context.declarations.variable(child) for child in children if child.kind == Kind.UNEXPOSED)


def _scoped(at: Location, before: list[Stmt], statements: list[Stmt], out: list[Stmt]) -> None:
    out.extend([Block(at, (*before, *statements))] if before else statements)


def _if(context: Context, node: int, out: list[Stmt]) -> None:
    init, declared, test, then, otherwise = ast.if_parts(node)
    at, before = context.at(node), list[Stmt]()
    context.emit(init, before)
    context.emit(declared, before)
    if not test:
        out.append(Evaluate(at, context.unsupported(node)))
        return
    constant = context.api.evaluate(test) if ast.is_constexpr_if(node) else None
    condition = context.expression_as(test, BOOL) if constant is None else None
    known = bool(constant) if condition is None else context.truth(test, condition)
    if condition is not None and known is None:
        lowered = If(at, condition, _branch(context, then), _branch(context, otherwise) if otherwise else None)
        _scoped(at, before, [lowered], out)
    else:
        live = then if known else otherwise
        _scoped(at, before, [context.block(live)] if live else [], out)


def _loop(context: Context, node: int, out: list[Stmt]) -> None:
    init, declared, test, step, body_node = ast.loop_parts(node)
    at, before, jumps = context.at(node), list[Stmt](), context.jumps
    context.emit(init, before)
    condition = context.expression_as(test, BOOL) if test else None
    body = context.statement(body_node)
    test_first = ast.class_of(node) != Class.DO
    if condition is not None and not test_first and jumps == context.jumps and context.truth(test, condition) is False:
        out.append(body)
        return
    context.jumps = jumps
    if declared and condition is not None:
        body = Block(at, (context.statement(declared), If(at, condition, body, Break(at))))
        condition = None
    _scoped(at, before, [Loop(at, condition, discarded(context, step) if step else None, body, test_first)], out)


def _range_for(context: Context, node: int, out: list[Stmt]) -> None:
    init, range_, declared, body_node = ast.range_for_parts(node)
    at, before = context.at(node), list[Stmt]()
    context.emit(init, before)
    hidden, cursor = (context.api.declaration(ast.declarations(part)[0]) for part in (range_, declared))
    context.check_declaration(hidden)
    context.check_declaration(cursor)
    sequence = context.expression(context.declarations.initializer(hidden))
    variable, body = context.declare(cursor), context.statement(body_node)
    if cursor.kind == Kind.UNEXPOSED:
        type_ = variable.type.target if isinstance(variable.type, ReferenceType) else variable.type
        body = Block(at, (Unpack(at, _bindings(context, cursor), Local(type_, variable)), body))
    _scoped(at, before, [ForEach(at, variable, sequence, body)], out)


def _for_in(context: Context, node: int, out: list[Stmt]) -> None:
    element, collection, body_node = ast.for_in_parts(node)
    at, body = context.at(node), context.statement(body_node)
    if ast.class_of(element) == Class.DECLARATION:
        variable = context.declarations.variable(context.api.declaration(ast.declarations(element)[0]))
    else:
        target = context.expression(element)
        variable = Variable("(element)", target.type, at)
        body = Block(at, (Evaluate(at, Assign(target.type, "", target, Local(target.type, variable), at)), body))
    out.append(ForEach(at, variable, context.expression(collection), body))


def _switch(context: Context, node: int, out: list[Stmt]) -> None:
    init, declared, value, body = ast.switch_parts(node)
    at, before = context.at(node), list[Stmt]()
    context.emit(init, before)
    context.emit(declared, before)
    items = list(_switch_items(context, body)) if body else []
    labels = {item: _case_values(context, item) for item in items if ast.class_of(item) in (Class.CASE, Class.DEFAULT)}
    if len(labels) != ast.switch_label_count(node) or None in labels.values():
        what = "switch with a case inside another statement, or with a very wide range"
        out.append(Evaluate(at, context.unsupported(node, what)))
        return
    cases: list[Case] = []
    unreached: list[Stmt] = []
    for item in items:
        if item not in labels:
            lowered = list(cases[-1].statements) if cases else unreached
            context.emit(item, lowered)
            if cases:
                cases[-1].statements = tuple(lowered)
            continue
        if not cases or cases[-1].statements:
            cases.append(Case((), False, ()))
        cases[-1].values += labels[item] or ()
        cases[-1].default |= ast.class_of(item) == Class.DEFAULT
    if any(isinstance(inner, Label) for item in unreached for inner in walk(item)):
        cases.insert(0, Case((), False, tuple(unreached)))
    before.extend(Declare(item.at, item.variable, None) for item in unreached if isinstance(item, Declare))
    _scoped(at, before, [Switch(at, context.expression(value), tuple(cases))], out)


def _switch_items(context: Context, node: int) -> Iterator[int]:
    """Labels and statements in order. Blocks that hold a label are opened."""
    while node and ast.class_of(node) in (Class.CASE, Class.DEFAULT, Class.ATTRIBUTED):
        if ast.class_of(node) != Class.ATTRIBUTED:
            yield node
        node = ast.case_parts(node)[2] if ast.class_of(node) == Class.CASE else ast.operand(node)
    if node and ast.class_of(node) == Class.COMPOUND and _holds_label(node):
        for child in _checked_statements(context, node):
            yield from _switch_items(context, child)
    elif node:
        yield node


def _holds_label(node: int) -> bool:
    kind = ast.class_of(node)
    if kind == Class.COMPOUND:
        return any(map(_holds_label, ast.statements(node)))
    return _holds_label(ast.operand(node)) if kind == Class.ATTRIBUTED else kind in (Class.CASE, Class.DEFAULT)


def _case_values(context: Context, label: int) -> tuple[int, ...] | None:
    if ast.class_of(label) == Class.DEFAULT:
        return ()
    first, last, _ = ast.case_parts(label)
    low = context.api.evaluate(first)
    high = context.api.evaluate(last) if last else low
    if not isinstance(low, int) or not isinstance(high, int) or high - low > _WIDEST_CASE_RANGE:
        return None
    return tuple(range(low, high + 1))


def _jump(context: Context, node: int, out: list[Stmt]) -> None:
    context.jumps += 1
    out.append((Break if ast.class_of(node) == Class.BREAK else Continue)(context.at(node)))


def _return(context: Context, node: int, out: list[Stmt]) -> None:
    value = ast.operand(node)
    out.append(Return(context.at(node), context.expression_as(value, context.around.result) if value else None))


def _goto(context: Context, node: int, out: list[Stmt]) -> None:
    name, at = context.api.name(context.api.declaration(ast.referent(node))), context.at(node)
    context.gotos[name] = at
    out.append(Goto(at, name))


def _label(context: Context, node: int, out: list[Stmt]) -> None:
    name = context.api.name(context.api.declaration(ast.referent(node)))
    context.labels.add(name)
    out.append(Label(context.at(node), name))
    context.emit(ast.operand(node), out)


def _parts(context: Context, node: int) -> list[int]:
    children = context.api.children(context.api.statement(node))
    return [child.node for child in children if Kind.EXPRESSION <= child.kind < Kind.UNIT]


def _try(context: Context, node: int, out: list[Stmt]) -> None:
    body, *clauses = _parts(context, node)
    handlers = tuple(_handler(context, clause) for clause in clauses if ast.class_of(clause) != Class.FINALLY)
    out.append(Try(context.at(node), context.statement(body), handlers))
    if clauses and ast.class_of(clauses[-1]) == Class.FINALLY:
        out.append(context.statement(_parts(context, clauses[-1])[-1]))


def _handler(context: Context, clause: int) -> Stmt:
    children = context.api.children(context.api.statement(clause))
    caught = [context.declarations.variable(child) for child in children if child.kind == Kind.VARIABLE]
    body = context.statement(children[-1].node)
    return Block(body.at, (*(Declare(item.at, item, None) for item in caught), body)) if caught else body


def _guarded_block(context: Context, node: int, out: list[Stmt]) -> None:
    out.append(context.statement(_parts(context, node)[-1]))


def _discarded(context: Context, node: int, out: list[Stmt]) -> None:
    out.append(Evaluate(context.at(node), discarded(context, node)))


RULES: dict[int, StatementRule] = {
    **dict.fromkeys((Class.FOR, Class.WHILE, Class.DO), _loop),
    **dict.fromkeys((Class.BREAK, Class.CONTINUE), _jump),
    **dict.fromkeys((Class.TRY, Class.OBJC_TRY), _try),
    **dict.fromkeys((Class.AUTORELEASE, Class.SYNCHRONIZED), _guarded_block),
    **dict.fromkeys((Class.CLEANUPS, Class.PSEUDO_OBJECT), _discarded),
    Class.ATTRIBUTED: lambda context, node, out: context.emit(ast.operand(node), out),
    Class.OBJC_THROW: lambda context, node, out: out.append(Evaluate(context.at(node), Throw(VOID, context.at(node)))),
    Class.COMPOUND: _compound,
    Class.EMPTY: _empty,
    Class.DECLARATION: _declaration,
    Class.IF: _if,
    Class.RANGE_FOR: _range_for,
    Class.FOR_IN: _for_in,
    Class.SWITCH: _switch,
    Class.RETURN: _return,
    Class.GOTO: _goto,
    Class.LABEL: _label,
}
