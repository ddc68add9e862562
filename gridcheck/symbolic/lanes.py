"""Concrete evaluation of a term for many values of its symbols at once."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from typing import Any

from gridcheck.symbolic.terms import Term


def evaluate_lanes(term: Term, values: Mapping[Term, Any]) -> Any:
    """`values` gives every symbol a number or a numpy array. The arithmetic is 64 bits wide."""
    import numpy as np

    done = dict(values)

    def visit(current: Term) -> Any:
        if current not in done:
            done[current] = compute(current)
        return done[current]

    def compute(current: Term) -> Any:
        op = current.op
        if op == "const":
            return np.int64(max(min(current.lo, 1 << 62), -(1 << 62)))
        if op == "sum":
            limited = ((monomial, max(min(c, 1 << 62), -(1 << 62))) for monomial, c in current.args)
            return sum(reduce(np.multiply, map(visit, monomial), np.int64(c)) for monomial, c in limited)
        args = [visit(arg) for arg in current.args]
        if op == "ite":
            return np.where(args[0] != 0, args[1], args[2])
        if op in ("div", "mod"):
            divide = np.floor_divide if op == "div" else np.mod
            return np.where(args[1] > 0, divide(args[0], np.maximum(args[1], 1)), 0)
        if op == "pow2":
            return np.left_shift(1, np.clip(args[0], 0, 62))
        if op in ("ge", "eq", "ne"):
            return {"ge": np.greater_equal, "eq": np.equal, "ne": np.not_equal}[op](args[0], 0).astype(np.int64)
        combine = {"min": np.minimum, "and": np.minimum, "max": np.maximum, "or": np.maximum}
        bits = {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
        return reduce(combine.get(op) or bits[op], args)

    with np.errstate(over="ignore"):
        return visit(term)


def true_ranges(condition: Term, variable: Term, end: int) -> list[tuple[int, int]]:
    """The half-open ranges of `variable`, the condition's only symbol, below `end` in which it holds."""
    import numpy as np

    held = np.broadcast_to(evaluate_lanes(condition, {variable: np.arange(end, dtype=np.int64)}) != 0, (end,))
    edges = np.flatnonzero(np.diff(np.concatenate(([0], held.astype(np.int8), [0]))))
    return [(int(start), int(stop)) for start, stop in zip(edges[::2], edges[1::2], strict=True)]
