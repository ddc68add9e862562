"""Loops that have no closed form in general, but whose shape says what they compute."""

from __future__ import annotations

from gridcheck.host.core import HostCore
from gridcheck.host.library.containers import as_sequence, product_of
from gridcheck.host.library.strings import as_text
from gridcheck.host.writers import Slot, slots_in, writers
from gridcheck.ir import nodes as ir
from gridcheck.ir.types import IntType, PointerType, RecordType
from gridcheck.ir.walk import walk
from gridcheck.records.launch import PRECOMPILED, Pipeline
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.state import RESULT
from gridcheck.symbolic.rewrite import map_branches, mentions
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Record, Sequence, Slice, child, length_of

_EXACT_STEPS = 3


def _only_statement(body: ir.Stmt) -> ir.Stmt:
    while isinstance(body, ir.Block) and len(body.statements) == 1:
        body = body.statements[0]
    return body


def _only_expression(body: ir.Stmt) -> ir.Expr | None:
    body = _only_statement(body)
    return body.value if isinstance(body, ir.Evaluate) else None


def _uncast(expression: ir.Expr) -> ir.Expr:
    while isinstance(expression, ir.Cast) and isinstance(expression.type, IntType):
        expression = expression.operand
    return expression


def _multiplication(body: ir.Stmt) -> ir.Assign | None:
    step = _only_expression(body)
    if not isinstance(step, ir.Assign) or step.op != "*" or not isinstance(step.target, ir.Local | ir.Member):
        return None
    return step if isinstance(step.target.type, IntType) and isinstance(step.value.type, IntType) else None


def _multiply(host: HostCore, target: ir.Expr, factor: Term) -> bool:
    place = host.place(target)
    host.store(place, target.type, host.integer(host.load(place, target.type)) * factor)
    return True


def _is(expression: ir.Expr, variable: ir.Variable) -> bool:
    plain = _uncast(expression)
    return isinstance(plain, ir.Local) and plain.variable is variable


def product_over_items(host: HostCore, loop: ir.ForEach) -> bool:
    """`for (auto x : xs) n *= x;`"""
    step = _multiplication(loop.body)
    if step is None or not _is(step.value, loop.variable) or not host.acts_as_vector(loop.sequence.type):
        return False
    return _multiply(host, step.target, product_of(host, host.value(loop.sequence)))


def _stepped(expression: ir.Expr | None) -> tuple[ir.Local, int] | None:
    """The variable and the step of `i++` or `i -= 1`."""
    if isinstance(expression, ir.Increment) and isinstance(expression.target, ir.Local):
        return expression.target, expression.step
    if isinstance(expression, ir.Assign) and expression.op in ("+", "-") and isinstance(expression.target, ir.Local):
        amount = _uncast(expression.value)
        if isinstance(amount, ir.IntLiteral) and amount.value == 1:
            return expression.target, 1 if expression.op == "+" else -1
    return None


def _names(expression: ir.Expr, local: ir.Expr) -> bool:
    wanted = local.variable if isinstance(local, ir.Local) else None
    return any(isinstance(node, ir.Local) and node.variable is wanted for node in walk(expression))


def product_over_indices(host: HostCore, loop: ir.Loop) -> bool:
    """`for (; i < end; ++i) n *= xs[i];` where the items of `xs` are unknown."""
    step, counted, test = _multiplication(loop.body), _stepped(loop.step), loop.condition
    if step is None or counted is None or counted[1] != 1 or not isinstance(test, ir.Binary) or test.op != "<":
        return False
    counter = counted[0]
    changing = any(_names(test.right, local) for local in (counter, step.target))
    if not loop.test_first or not _is(test.left, counter.variable) or changing or _names(step.value, step.target):
        return False
    before, place = host.checkpoint(), host.place(counter)
    start, end = host.number(counter), host.number(test.right)
    index = t.symbol(host.fresh_name("an index"), 0, (1 << 31) - 1, t.INPUT)
    host.store(place, counter.type, index)
    item = host.number(step.value)
    host.roll_back(before)
    count = end - start
    whole = count.value is None

    def product(leaf: Term) -> Term:
        nonlocal whole
        whole = whole and leaf.role is Role.ELEMENT and leaf.parts[1] is index
        return product_of(host, Slice(leaf.parts[0], start, count)) if whole else leaf

    factor = map_branches(item, product)
    if not whole or mentions(factor, index):
        return False
    host.store(place, counter.type, t.maximum(start, end))
    runs = t.TRUE if _is_one_for_none(factor, count) else host.state.decide(t.non_negative(count))
    return _multiply(host, step.target, t.ite(runs, factor, t.ONE))


def _is_one_for_none(product: Term, count: Term) -> bool:
    """Whether each factor is 1 unless the count is positive."""
    (monomial, coefficient), *others = t.polynomial(product).items() or [((), 0)]
    tests = (atom.args[0] if atom.op == "ite" and atom.args[2] is t.ONE else t.TRUE for atom in monomial)
    return coefficient == 1 and not others and all(x.op == "ge" and (count - x.args[0]).lo > 0 for x in tests)


def stepping_search(host: HostCore, loop: ir.Loop) -> bool:
    """`while (!fits(n)) --n;` ends on a value that fits, just past one that does not."""
    empty = isinstance(loop.body, ir.Block) and not loop.body.statements
    counted = _stepped(loop.step if empty else _only_expression(loop.body) if loop.step is None else None)
    test = loop.condition
    if counted is None or test is None or not loop.test_first or not isinstance(counted[0].type, IntType):
        return False
    nodes = list(walk(test))
    if any(isinstance(node, ir.Assign | ir.Increment | ir.Call | ir.IndirectCall) for node in nodes):
        return False
    counter, direction = counted
    start, place = host.number(counter), host.place(counter)
    if not any(isinstance(node, ir.Binary) and node.op == "%" for node in nodes):
        return False

    def goes_on(value: Term) -> Term:
        """The loop may never try this value, so what its test would assume is taken back."""
        before = host.checkpoint()
        host.store(place, counter.type, value)
        answer = host.test(test)
        host.roll_back(before)
        return answer

    if goes_on(start).value is not None:
        return False
    low, high = (min(start.lo, 0), start.hi) if direction < 0 else (start.lo, counted[0].type.highest)
    last = t.symbol(host.fresh_name(counter.variable.name), low, high, t.INPUT | start.kinds & t.LOST)
    steps = (last - start) * direction
    passed = [t.either(t.less(steps, k + 1), goes_on(start + k * direction)) for k in range(_EXACT_STEPS)]
    passed.append(t.either(t.equal(steps, 0), goes_on(last - direction)))
    passed.append(t.negate(goes_on(last)))
    host.state.assume(t.all_of([t.non_negative(steps), *passed]))
    host.store(place, counter.type, last)
    host.test(test)
    return True


def _is_pipeline(expression: ir.Expr | None) -> bool:
    target = expression.type.target if expression and isinstance(expression.type, PointerType) else None
    return isinstance(target, RecordType) and "ComputePipelineState" in target.name


def _holds_every_function(host: HostCore, table: ir.Expr) -> bool:
    """Whether the table is filled from a library's own list of names."""
    root = next((node.variable for node in walk(table) if isinstance(node, ir.GlobalRef)), None)
    slots = [Slot(record, name, root.at.path if root and not record else "") for record, name in slots_in(table)]
    bodies = (function.body for slot in slots[-1:] for function in writers(host.program, slot))
    calls = (node for body in bodies if body for node in walk(body.block) if isinstance(node, ir.Call))
    return any(call.function.short_name == "functionNames" for call in calls)


def search_by_name(host: HostCore, loop: ir.Loop) -> bool:
    """`for (...) if (strcmp(names[i], name) == 0) return states[i];` over all of a library's functions."""
    counted, test = _stepped(loop.step), _only_statement(loop.body)
    if counted is None or not isinstance(test, ir.If) or test.otherwise is not None:
        return False
    calls = (
        node for node in walk(test.condition) if isinstance(node, ir.Call) and node.function.short_name == "strcmp"
    )
    wanted = [argument for call in calls for argument in call.arguments if not _names(argument, counted[0])]
    takes = [node for node in walk(test.then) if isinstance(node, ir.Assign | ir.Return) and _is_pipeline(node.value)]
    if len(wanted) != 1 or len(takes) != 1 or not takes[0].value or not _holds_every_function(host, takes[0].value):
        return False
    pipeline = Pipeline(as_text(host, host.value(wanted[0])), Record({}, t.ZERO), PRECOMPILED, host.stack())
    if isinstance(takes[0], ir.Assign):
        host.store(host.place(takes[0].target), takes[0].type, pipeline)
    else:
        host.state.heap[RESULT] = pipeline
        host.frame.returns.append(host.state.leave())
    return True


def draining(host: HostCore, loop: ir.Loop) -> bool:
    """`while (!queue.empty()) { ...; queue.pop(); }` visits each item."""
    test = loop.condition.operand if isinstance(loop.condition, ir.Unary) and loop.condition.op == "!" else None
    if not isinstance(test, ir.Call) or test.function.short_name != "empty" or test.receiver is None or loop.step:
        return False
    queue, nodes = test.receiver, list(walk(loop.body))
    calls = (node for node in nodes if isinstance(node, ir.Call) and node.receiver is not None)
    methods = [call.function.short_name for call in calls if call.receiver and call.receiver.type is queue.type]
    if sorted(set(methods)) not in (["front", "pop"], ["front", "pop_front"]) or not host.acts_as_vector(queue.type):
        return False
    if sum(name != "front" for name in methods) > 1 or any(isinstance(n, ir.Break | ir.Continue) for n in nodes):
        return False
    place = host.place(queue)
    items = as_sequence(host, host.load(place, queue.type))
    earlier = [] if items.rest is None else [(t.truth(length_of(items.rest)), child(items.rest, t.ZERO))]
    for held, item in (*earlier, *items.items):
        host.store(place, queue.type, Sequence(((t.TRUE, item),)))
        host.branch(held, lambda: host.execute(loop.body), lambda: None)
    host.store(place, queue.type, Sequence())
    return True


LOOPS = (product_over_indices, stepping_search, search_by_name, draining)
