"""Models of std::function, std::variant and the algorithms that look into containers."""

from __future__ import annotations

from gridcheck.host.library.containers import OBJECT, between, own_value, product_of, set_own, size_of
from gridcheck.host.machine import Machine
from gridcheck.host.models import CONSTRUCTOR, NotModelled, model
from gridcheck.ir.types import (
    BOOL,
    LONG,
    IntType,
    RecordType,
)
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import (
    Closure,
    Pointer,
    Sequence,
    Value,
    map_choices,
)


@model("free", "__unset")
def _unset(host: Machine, call: Invocation) -> Value:
    return None


@model("free", "__held")
def _alternative(host: Machine, call: Invocation) -> Value:
    """Where a variant keeps one of its alternatives."""
    name, type_ = f"alternative {host.integer(call.arguments[1]).lo}", getattr(call.result, "target", OBJECT)
    return map_choices(
        host.pointer_to(call.arguments[0], OBJECT),
        lambda leaf: Pointer(leaf.root, (*leaf.path, name), type_) if isinstance(leaf, Pointer) else leaf,
    )


@model("free", "__hold")
def _hold(host: Machine, call: Invocation) -> Value:
    host.store(call.arguments[0], call.types[1], call.arguments[1])
    return None


@model("callable", CONSTRUCTOR, "operator=")
def _wrap_callable(host: Machine, call: Invocation) -> Value:
    return set_own(host, call, host.operand(call, 0) if call.arguments else t.ZERO)


@model("callable", "<conversion>")
def _is_set(host: Machine, call: Invocation) -> Value:
    return host.condition_of(own_value(host, call))


@model("callable", "operator()")
def _call_wrapped(host: Machine, call: Invocation) -> Value:
    places = [a if call.by_reference(i) else host.temporary(call.types[i], a) for i, a in enumerate(call.arguments)]
    return host.returned(call, host.call_value(own_value(host, call), places, call.types, call.result))


def _listed(host: Machine, call: Invocation) -> tuple[Pointer, Sequence]:
    first = host.operand(call, 0)
    items = between(host, first, host.operand(call, 1)) if len(call.arguments) > 2 else None
    if not isinstance(first, Pointer) or not isinstance(items, Sequence) or items.rest or items.repeats:
        raise NotModelled
    return first, items


@model("free", "find", "find_if", "any_of", "all_of", "none_of", "count")
def _search(host: Machine, call: Invocation) -> Value:
    first, items = _listed(host, call)
    name, wanted = call.function.short_name, host.operand(call, 2)

    def accepts(item: Value) -> Term:
        if isinstance(wanted, Closure):
            return host.condition_of(host.call_value(wanted, [host.temporary(first.type, item)], [first.type], BOOL))
        if isinstance(item, Term) and isinstance(wanted, Term):
            return t.equal(host.integer(host.typed(item, first.type)), wanted)
        return host.unknown_condition("a comparison of objects")

    rows = [(position, held, accepts(item)) for position, held, item in items.positions()]
    hits = [t.both(held, t.negate(accepted) if name == "all_of" else accepted) for _, held, accepted in rows]
    if name.startswith("find"):
        index = size_of(host, items)
        for (position, _, _), hit in reversed(list(zip(rows, hits, strict=True))):
            index = t.ite(hit, position, index)
        return host.moved(first, index, first.type)
    return t.total(hits) if name == "count" else t.any_of(hits) if name == "any_of" else t.negate(t.any_of(hits))


@model("free", "accumulate")
def _accumulate(host: Machine, call: Invocation) -> Value:
    multiplies = len(call.types) > 3 and isinstance(call.types[3], RecordType) and "multiplies" in call.types[3].name
    if not isinstance(call.result, IntType) or (len(call.types) > 3 and not multiplies):
        raise NotModelled
    if multiplies:
        whole = between(host, host.operand(call, 0), host.operand(call, 1))
        return host.integer(host.operand(call, 2)) * product_of(host, whole)
    _, items = _listed(host, call)
    result = host.integer(host.operand(call, 2))
    for held, item in items.items:
        number = host.integer(host.typed(item, LONG))
        result = t.ite(held, result + number, result)
    return result
