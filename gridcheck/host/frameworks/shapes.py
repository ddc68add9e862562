"""Shapes, whose rank Python code seldom states. What it reads of one are symbols, which a launch ties together."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gridcheck.host.frameworks.reading import Python, Raised, Unfollowed, constant, contents, integer, items_of, outside
from gridcheck.host.frameworks.values import NONE, Axes, Cut, Dimensions
from gridcheck.ir.types import INT, LONG, IntType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Value, child

_RANK = IntType(6, True)
_PRODUCT = ".prod()"


def _size_input(host: Python, name: str, type_: IntType, parts: tuple[Term, ...]) -> Term:
    """No array is taken to be empty."""
    size = host.integer_input(name, type_, 0, parts)
    if size.op == "sym" and size.lo == 0:
        size = host.inputs.known[name, parts] = t.symbol(name, 1, size.hi, 0, parts)
    return size


def rank_input(host: Python, array: Term) -> Term:
    return host.integer_input(".ndim", _RANK, 0, (array,))


def rank_of(host: Python, array: Term) -> int | None:
    rank = rank_input(host, array)
    listed = host.state.domains.get(rank, ())
    return next(iter(listed)) if len(listed) == 1 else rank.value


def axis_input(host: Python, array: Term, index: int) -> Term:
    return _size_input(host, "[]", INT, (child(array, "shape"), t.const(index)))


def _product_input(host: Python, axes: Axes) -> Term:
    if not (axes.start or axes.stop):
        return _size_input(host, ".size", LONG, (axes.array,))
    return _size_input(host, _PRODUCT, LONG, (child(axes.array, "shape"), t.const(axes.start), t.const(axes.stop)))


def resolved(host: Python, items: Iterable[Value]) -> tuple[Value, ...]:
    """With the axes spelled out where the paths so far say what the rank is."""
    found: list[Value] = []
    for item in items:
        if isinstance(item, Axes) and (rank := rank_of(host, item.array)) is not None:
            found += [axis_input(host, item.array, index) for index in range(item.start, rank + item.stop)]
        else:
            found.append(item)
    return tuple(found)


def opened(host: Python, items: Iterable[Value], front: int, back: int) -> tuple[Value, ...]:
    """The same, with at least so many single items before and after any axes of unknown number."""
    items = resolved(host, items)
    spans = [(index, item) for index, item in enumerate(items) if isinstance(item, Axes)]
    if not spans:
        return items
    if spans[1:]:
        raise Unfollowed("a shape that is made of several of unknown rank")
    ((index, axes),) = spans
    start, stop = axes.start + max(front - index, 0), axes.stop - max(back - (len(items) - index - 1), 0)
    before = (axis_input(host, axes.array, each) for each in range(axes.start, start))
    after = (axis_input(host, axes.array, each) for each in range(stop, axes.stop))
    return (*items[:index], *before, replace(axes, start=start, stop=stop), *after, *items[index + 1 :])


def around(host: Python, items: Iterable[Value], index: int) -> tuple[Value, ...]:
    """Opened so far that `index` is that of a single item."""
    found = opened(host, items, max(index + 1, 0), max(-index, 0))
    if not -len(found) <= index < len(found):
        raise Raised
    return found


def count_of(host: Python, items: Iterable[Value]) -> Term:
    counts = (
        t.maximum(rank_input(host, item.array) - item.start + item.stop, t.ZERO) if isinstance(item, Axes) else t.ONE
        for item in resolved(host, items)
    )
    return t.total(counts)


def with_count(host: Python, items: Sequence[Value], count: int) -> tuple[Value, ...]:
    """For code that raises unless there are exactly so many."""
    spans = [item for item in resolved(host, items) if isinstance(item, Axes)]
    if len(spans) == 1:
        rank = count - (len(resolved(host, items)) - 1) + spans[0].start - spans[0].stop
        if (fits := host.state.decide(t.equal(rank_input(host, spans[0].array), rank))) is t.FALSE:
            raise Raised
        host.state.assume(fits)
    found = opened(host, items, 0, 0)
    if len(found) != count:
        raise Raised
    return found


def cut(host: Python, items: Sequence[Value], by: Cut) -> tuple[Value, ...]:
    bounds = [None if each is NONE else constant(host, integer(host, each)) for each in (by.start, by.stop, by.step)]
    if bounds.count(None) != (by.start, by.stop, by.step).count(NONE):
        raise Unfollowed("a slice whose bounds are not constants")
    ends = [each or 0 for each in bounds[:2]]
    return opened(host, items, max(0, *ends), -min(0, *ends))[slice(*bounds)]


def product(host: Python, items: Iterable[Value]) -> Term:
    found = list(resolved(host, items))
    for index, item in enumerate(found):  # axes that were opened count as the ones that they came from
        if isinstance(item, Axes):
            before, after = found[:index], found[index + 1 :]
            shape = child(item.array, "shape")
            while before and before[-1] is host.inputs.known.get(("[]", (shape, t.const(item.start - 1)))):
                item, before = replace(item, start=item.start - 1), before[:-1]
            while after and item.stop and after[0] is host.inputs.known.get(("[]", (shape, t.const(item.stop)))):
                item, after = replace(item, stop=item.stop + 1), after[1:]
            return product(host, before) * _product_input(host, item) * product(host, after)
    return t.product(integer(host, item) for item in found)


def dimensions(host: Python, items: Iterable[Value]) -> Dimensions:
    return tuple(item if isinstance(item, Axes) else integer(host, item) for item in resolved(host, items))


def shape_of(host: Python, value: Value) -> Dimensions:
    """A shape as code gives it: a sequence, one number, or something from outside."""
    found = contents(host, value)
    if (unknown := outside(found)) and (unknown.name, unknown.parts) not in host.inputs.known:
        is_indexed = any(name == "[]" and parts[0] is unknown for name, parts in host.inputs.known)
        return dimensions(host, items_of(host, unknown, "a shape")) if is_indexed else (Axes(unknown),)
    return dimensions(host, [found] if isinstance(found, Term) else items_of(host, found, "a shape"))


@dataclass(frozen=True)
class StandIn:
    """A shape for an array of unknown rank. `ties` make what the code read of it agree with that.

    It `is_guess` if it has only the axes that the code names, and `is_unread` if the code names none, nor its size.
    """

    axes: tuple[Term, ...]
    ties: Term
    is_guess: bool = False
    is_unread: bool = False


def _readings(host: Python, used: Collection[Term]) -> Iterator[tuple[Term, int | Axes, Term]]:
    """Each array, with an axis of it or a product of several that is among `used`, and that size."""
    for (name, parts), size in list(host.inputs.known.items()):
        if size not in used:
            continue
        if name == ".size":
            yield parts[0], Axes(parts[0]), size
        elif name in ("[]", _PRODUCT) and parts[0].parts and parts[0] is child(array := parts[0].parts[0], "shape"):
            yield array, parts[1].lo if name == "[]" else Axes(array, parts[1].lo, parts[2].lo), size


def arrays_read(host: Python, used: Collection[Term]) -> list[Term]:
    """Those of which the code read something that may be the same as something else that it read."""
    return [array for array, part, _ in _readings(host, used) if isinstance(part, Axes) or part < 0]


def _is_ranked_loosely(host: Python, array: Term) -> bool:
    """Whether the code asks for at least some rank, and so admits more."""
    orders = (test for test in t.conjuncts(host.state.condition) if test.op == "ge")
    return rank_input(host, array) in symbols(*orders)


def stand_in(
    host: Python, array: Term, used: Collection[Term], taken: Collection[Axes], rank: int | None, least: int
) -> StandIn:
    """Without a `rank`, the axes that are `used` are taken to be distinct. One more stands for all between them, if
    the code shows that it expects any. The launch's shapes have `taken` some, and the kernel reads `least`.
    """
    read = {part: size for owner, part, size in _readings(host, used) if owner is array}
    single = {part: size for part, size in read.items() if isinstance(part, int)}
    counted = [part for part in read if isinstance(part, Axes)]
    spans = list(dict.fromkeys((*counted, *taken)))
    front = max([0, *(index + 1 for index in single), *(each.start for each in spans)])
    back = -min([0, *single, *(each.stop for each in spans)])
    is_unread = not (read or least)
    expects_more = bool(counted) or _is_ranked_loosely(host, array) or is_unread or not (front or least)
    if rank is not None:
        axes = [axis_input(host, array, index) for index in range(rank)]
        if max(front, back) > rank:
            return StandIn(tuple(axes), t.FALSE)
    else:
        has_rest = expects_more and least <= front + back + 1
        rest = [_product_input(host, Axes(array, front, -back))] if has_rest else []
        axes = [axis_input(host, array, index) for index in range(max(front, least - back - len(rest)))]
        axes += [*rest, *(axis_input(host, array, index) for index in range(-back, 0))]
    ties = [t.equal(size, axes[index]) for index, size in single.items()]
    ties += [t.equal(_product_input(host, each), t.product(axes[each.start : len(axes) + each.stop])) for each in spans]
    if rank is not None:
        return StandIn(tuple(axes), t.all_of([*ties, t.equal(rank_input(host, array), rank)]))
    return StandIn(tuple(axes), t.all_of(ties), not expects_more, is_unread)
