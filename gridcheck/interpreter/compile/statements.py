"""Statements. One that lanes leave by a jump takes them out of the mask, and its target puts them back."""

from __future__ import annotations

from gridcheck.interpreter.compile.context import Code, Compiler, Rule, innermost, is_shared, stopping
from gridcheck.interpreter.compile.operators import converted, operator
from gridcheck.interpreter.flow import Value, guessed
from gridcheck.interpreter.gpu import Gpu, moved
from gridcheck.interpreter.lanes import GONE, Mask, union
from gridcheck.interpreter.layout import layout_of, offset_of
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import BOOL, LONG, VOID, ArrayType, RecordType, ReferenceType, Type


def sequence(compiler: Compiler, statements: tuple[ir.Stmt, ...]) -> Code:
    """Each statement is compiled when it is first reached, with the machine at its line."""
    codes: list[Code | None] = [None] * len(statements)
    numbered, located = list(enumerate(statements)), not compiler.library

    def run(m: Gpu) -> None:
        for index, statement in numbered:
            if located:
                m.at = statement.at
            code = codes[index]
            if code is None:
                code = codes[index] = compiler.statement(statement)
            m.steps += m.step_cost
            code(m)
            if m.mask is GONE:
                break

    return run


def _scoped(compiler: Compiler, statement: ir.Stmt) -> Code:
    body = sequence(compiler, statement.statements if isinstance(statement, ir.Block) else (statement,))

    def run(m: Gpu) -> None:
        top = m.top
        body(m)
        m.top = top

    return run


def bind(m: Gpu, variable: ir.Variable, value: Value) -> None:
    """Declares a variable with a value, or a reference with an address."""
    type_ = variable.type
    if isinstance(type_, ReferenceType):
        m.frame.scope[variable] = value
    else:
        memory = m.frame.scope[variable] = m.allocate(variable.name, type_.size or 0, innermost(type_).size or 1)
        m.put(memory, 0, layout_of(type_), value)


def _declare(compiler: Compiler, node: ir.Declare) -> Code:
    variable, type_ = node.variable, node.variable.type
    size, unit = type_.size or 0, innermost(type_).size or 1
    if is_shared(variable):

        def share(m: Gpu) -> None:
            if variable not in m.statics:
                m.statics[variable] = m.open_shared(variable.name, size, unit)
            m.frame.scope[variable] = m.statics[variable]

        return share
    if node.value is not None and (isinstance(type_, ReferenceType) or type(node.value) not in compiler.builders):
        value = compiler.argument(node.value, type_)
        return lambda m: bind(m, variable, value(m))
    build = node.value and compiler.builder(node.value, type_)

    def run(m: Gpu) -> None:
        memory = m.frame.scope[variable] = m.allocate(variable.name, size, unit)
        if build:
            build(m, memory.address)

    return run


def _items(type_: Type) -> list[tuple[int, Type]]:
    """The offset and type of each element of an array, or of each field of a record."""
    if isinstance(type_, RecordType) and type_.name == "metal::array":
        type_ = type_.fields[0].type
    if isinstance(type_, ArrayType):
        return [(index * (type_.element.size or 0), type_.element) for index in range(type_.length or 0)]
    return [(offset_of(member), member.type) for member in type_.fields] if isinstance(type_, RecordType) else []


def _bind_item(m: Gpu, variable: ir.Variable, address: Value) -> None:
    by_reference = isinstance(variable.type, ReferenceType)
    bind(m, variable, address if by_reference else m.load(address, layout_of(variable.type)))


def _unpack(compiler: Compiler, node: ir.Unpack) -> Code:
    items = _items(node.value.type)
    if compiler.own_place(node.value) or len(items) != len(node.names):  # the names may be aliases, or copies
        return stopping("a structured binding of a variable")
    place = compiler.place(node.value)

    def run(m: Gpu) -> None:
        address = place(m)
        for name, (offset, _) in zip(node.names, items, strict=True):
            _bind_item(m, name, moved(m, address, offset, 1))

    return run


def _if(compiler: Compiler, node: ir.If) -> Code:
    condition, then = converted(compiler, node.condition, BOOL), _scoped(compiler, node.then)
    otherwise = node.otherwise and _scoped(compiler, node.otherwise)

    def run(m: Gpu) -> None:
        whole = m.mask
        taken, rest = m.split(condition(m))
        if taken is not GONE:
            m.mask = taken
            then(m)
            if rest is GONE:
                return
        after = m.mask if taken is not GONE else GONE
        m.mask = rest
        if otherwise:
            otherwise(m)
        m.mask = whole if after is taken and m.mask is rest else union([after, m.mask])

    return run


def _repeat(m: Gpu, condition: Code | None, body: Code, step: Code | None, test_first: bool) -> None:
    frame, entry, top = m.frame, m.mask, m.top
    outer, returns = (frame.breaks, frame.continues), frame.returns
    left: list[Mask] = []
    frame.breaks, frame.continues = left, []
    while True:
        m.steps += m.step_cost
        m.check_steps()
        if condition and test_first:
            m.mask, done = m.split(condition(m))
            if done is not GONE:
                left.append(done)
            if m.mask is GONE:
                break
        test_first, start, jumps = True, m.mask, len(left) + frame.returns
        body(m)
        if frame.continues:
            m.mask = start if jumps == len(left) + frame.returns else union([m.mask, *frame.continues])
            frame.continues.clear()
        if m.mask is GONE:
            break
        if step:
            step(m)
        m.top = top
        if not start.count and m.mask is not entry:  # one round with no lanes has shown what the loop may assign
            left.append(m.mask)
            break
    frame.breaks, frame.continues = outer
    m.mask = entry if frame.returns == returns else union(left)


def _loop(compiler: Compiler, node: ir.Loop) -> Code:
    condition = converted(compiler, node.condition, BOOL) if node.condition else None
    body, step = _scoped(compiler, node.body), compiler.effect(node.step) if node.step else None
    return lambda m: _repeat(m, condition, body, step, node.test_first)


def _for_each(compiler: Compiler, node: ir.ForEach) -> Code:
    type_ = node.sequence.type
    if not isinstance(type_, ArrayType) and getattr(type_, "name", "") != "metal::array":
        return stopping("a loop over a range")
    place, body, items = compiler.place(node.sequence), _scoped(compiler, node.body), _items(type_)

    def run(m: Gpu) -> None:
        address, offsets = place(m), [offset for offset, _ in reversed(items)]

        def visit(m: Gpu) -> None:
            _bind_item(m, node.variable, moved(m, address, offsets.pop(), 1))
            body(m)

        _repeat(m, lambda m: len(offsets), visit, None, True)

    return run


def _switch(compiler: Compiler, node: ir.Switch) -> Code:
    value, equal = converted(compiler, node.value, LONG), operator("==", LONG)
    bodies = [sequence(compiler, case.statements) for case in node.cases]

    def run(m: Gpu) -> None:
        frame, entry, chosen = m.frame, m.mask, value(m)
        entering: list[list[Mask]] = [[] for _ in node.cases]
        for case, masks in zip(node.cases, entering, strict=True):
            for label in case.values:
                if m.mask is not GONE:
                    taken, m.mask = m.split(equal(m, chosen, label))
                    masks.append(taken)
        left: list[Mask] = []
        next((masks for case, masks in zip(node.cases, entering, strict=True) if case.default), left).append(m.mask)
        outer, jumps = frame.breaks, frame.returns + len(frame.continues)
        frame.breaks, m.mask = left, GONE
        for body, masks in zip(bodies, entering, strict=True):
            m.mask = union([m.mask, *masks])
            if m.mask is not GONE:
                body(m)
        frame.breaks = outer
        m.mask = entry if jumps == frame.returns + len(frame.continues) else union([m.mask, *left])

    return run


def _jump(compiler: Compiler, node: ir.Break | ir.Continue) -> Code:
    def run(m: Gpu) -> None:
        (m.frame.breaks if isinstance(node, ir.Break) else m.frame.continues).append(m.mask)
        m.mask = GONE

    return run


def _return(compiler: Compiler, node: ir.Return) -> Code:
    result = compiler.result
    if node.value is None or result == VOID:
        value, layout = node.value and compiler.effect(node.value), None
    elif isinstance(result, ReferenceType):
        value, layout = compiler.own_place(node.value) or stopping("a reference to a temporary"), layout_of(result)
    else:
        value, layout = compiler.value(node.value), layout_of(result)

    def run(m: Gpu) -> None:
        given, frame, mask = value and value(m), m.frame, m.mask
        if layout:
            given = m.merge(mask.on, given, frame.result, layout) if frame.returns else given
            frame.result = guessed(given) if mask.guessed and mask is not frame.mask else given
        if frame is m.outermost:
            m.running = Mask(m.running.on & ~mask.on)
        frame.returns += 1
        m.mask = GONE

    return run


STATEMENTS: dict[type, Rule] = {
    ir.Block: _scoped,
    ir.Declare: _declare,
    ir.Unpack: _unpack,
    ir.Evaluate: lambda compiler, node: compiler.effect(node.value),
    ir.If: _if,
    ir.Loop: _loop,
    ir.ForEach: _for_each,
    ir.Switch: _switch,
    ir.Break: _jump,
    ir.Continue: _jump,
    ir.Return: _return,
    ir.Label: lambda compiler, node: lambda m: None,
}
