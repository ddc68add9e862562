"""Stores to bit-fields. Each cuts its value to the field's width, so that a load needs no care."""

from __future__ import annotations

from gridcheck.ir.nodes import (
    AddressOf,
    Assign,
    Binary,
    Block,
    Declare,
    Deref,
    Evaluate,
    Expr,
    Increment,
    IntLiteral,
    Local,
    Location,
    Member,
    StatementExpr,
    Variable,
)
from gridcheck.ir.types import IntType, PointerType


def cut_to_width(value: Expr, width: int | None, at: Location) -> Expr:
    """What a field of `width` bits holds once it is given `value`, which has the field's type."""
    type_ = value.type
    if width is None or not isinstance(type_, IntType) or width >= type_.bits:
        return value
    mask, sign = (1 << width) - 1, 1 << (width - 1) if type_.signed else 0
    if isinstance(value, IntLiteral):
        return IntLiteral(type_, ((value.value & mask) ^ sign) - sign)
    low = Binary(type_, "&", value, IntLiteral(type_, mask), at)
    if not sign:
        return low
    return Binary(type_, "-", Binary(type_, "^", low, IntLiteral(type_, sign), at), IntLiteral(type_, sign), at)


def store_to_bit_field(store: Assign | Increment, width: int) -> Expr:
    type_, target, at = store.type, store.target, store.at
    assert isinstance(target, Member)
    if isinstance(store, Assign) and not store.op:
        return Assign(type_, "", target, cut_to_width(store.value, width, at), at)
    # The record is named several times, and must be evaluated once.
    record = Variable("(record)", PointerType(target.base.type), at)
    field = Member(target.type, Deref(target.base.type, Local(record.type, record), at), target.name)
    result = Variable("(temporary)", type_, at)
    if isinstance(store, Assign):
        whole: Expr = Assign(type_, store.op, field, store.value, at)
    else:
        whole = Increment(type_, field, store.step, store.postfix, at)
    statements = (
        Declare(at, record, AddressOf(record.type, target.base)),
        Declare(at, result, whole),
        Evaluate(at, Assign(type_, "", field, cut_to_width(field, width, at), at)),
    )
    postfix = isinstance(store, Increment) and store.postfix
    return StatementExpr(type_, Block(at, statements), Local(type_, result) if postfix else field)
