"""Python's functions of numbers."""

from __future__ import annotations

import math
from functools import reduce

from gridcheck.host.frameworks import shapes
from gridcheck.host.frameworks.operators import binary, is_real, quotient, ratio
from gridcheck.host.frameworks.reading import (
    Builtin,
    Python,
    Raised,
    Unfollowed,
    each_of,
    function,
    integer,
    items_of,
    known,
    literal,
    method,
    one,
    real,
    truth,
)
from gridcheck.host.frameworks.values import REAL, Array, Boolean, CallArguments, Items
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import Text
from gridcheck.symbolic.values import Logarithm, Ratio, Value


def _rounding(up: bool) -> Builtin:
    def model(host: Python, given: CallArguments) -> Value:
        value = one(host, given.get(0, default=t.ZERO))
        if isinstance(value, Logarithm):
            return value.rounded(up)
        if isinstance(value, Ratio):
            return quotient(host, value.numerator + (value.denominator - 1 if up else 0), value.denominator)
        if isinstance(value, Text) and (digits := literal(host, value).strip()).isdecimal():
            return t.const(int(digits[:64]))
        if value is REAL:
            return integer(host, host.lost_handle("a float as an integer"))
        return integer(host, value)

    return model


function("int", "math.floor", "numpy.floor", "operator.index", "numpy.int32", "numpy.int64")(_rounding(up=False))
function("math.ceil", "numpy.ceil")(_rounding(up=True))


@function("float", "numpy.float32")
def _float(host: Python, given: CallArguments) -> Value:
    value = one(host, given.get(0))
    if isinstance(value, Term) and value.kinds & t.HANDLE and (value.name, value.parts) not in host.inputs.known:
        return real(host, value)
    return REAL if isinstance(value, Text | Array) else ratio(host, value) or value


@function("bool")
def _bool(host: Python, given: CallArguments) -> Value:
    return Boolean(truth(host, given.get(0)))


@function("math.sqrt")
def _root(host: Python, given: CallArguments) -> Value:
    return binary(host, "**", _float(host, given), Ratio(t.ONE, t.const(2)))


@function("math.exp", "math.log", "math.sin", "math.cos", "math.tanh")
def _real(host: Python, given: CallArguments) -> Value:
    return REAL


@function("math.log2", "numpy.log2")
def _logarithm(host: Python, given: CallArguments) -> Value:
    value = one(host, given.get(0))
    return REAL if is_real(value) else Logarithm(integer(host, value))


@method(Term, "bit_length")
def _bit_length(host: Python, given: CallArguments) -> Value:
    return Logarithm(t.maximum(integer(host, given.get(0)), t.ZERO) + 1).rounded(up=True)


def _extreme(least: bool) -> Builtin:
    def model(host: Python, given: CallArguments) -> Value:
        values = [
            one(host, each) for each in (given.positional[1:] and given.positional) or each_of(host, given.get(0))
        ]
        if "key" in given.keywords:
            raise Unfollowed("a choice by a key")
        if not values:
            if "default" not in given.keywords:
                raise Raised
            return given.keywords["default"]
        if any(map(is_real, values)):
            return REAL
        return reduce(t.minimum if least else t.maximum, [integer(host, each) for each in values])

    return model


function("min")(_extreme(least=True))
function("max")(_extreme(least=False))


@function("abs")
def _abs(host: Python, given: CallArguments) -> Value:
    value = one(host, given.get(0))
    return t.maximum(integer(host, value), -integer(host, value)) if isinstance(value, Term) else REAL


@function("divmod")
def _divmod(host: Python, given: CallArguments) -> Value:
    return Items(tuple(binary(host, op, given.get(0), given.get(1)) for op in ("//", "%")))


@function("pow")
def _power(host: Python, given: CallArguments) -> Value:
    return binary(host, "**", given.get(0), given.get(1))


@function("math.gcd")
def _common_divisor(host: Python, given: CallArguments) -> Value:
    return t.const(math.gcd(*(known(host, each, "a number") for each in given.positional)))


@function("sum")
def _sum(host: Python, given: CallArguments) -> Value:
    return reduce(lambda a, b: binary(host, "+", a, b), each_of(host, given.get(0)), given.get(1, "start", t.ZERO))


@function("math.prod", "numpy.prod")
@method(Items, "numel")
def _product(host: Python, given: CallArguments) -> Value:
    return shapes.product(host, shapes.shape_of(host, given.get(0)))


@function("all")
def _all(host: Python, given: CallArguments) -> Value:
    return Boolean(t.all_of([truth(host, each) for each in items_of(host, given.get(0))]))


@function("any")
def _any(host: Python, given: CallArguments) -> Value:
    return Boolean(t.any_of([truth(host, each) for each in items_of(host, given.get(0))]))
