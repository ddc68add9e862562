"""Bounds the work on one launch by counting steps, so that every machine stops at the same place.

A step is about ten microseconds of work. The count must not depend on what the process did earlier, so nothing is
counted inside a cache that outlives a launch: work whose result is kept runs under an `allowance` of its own.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

LAUNCH_STEPS = 4_000_000


class OutOfBudget(Exception):
    """The work passed its allowance. As text, it is the reason that the launch is unknown."""

    def __init__(self, account: Account) -> None:
        super().__init__(f"{account.stage} passed the limit of {account.limit:,} steps for one launch")
        self.stage = account.stage


@dataclass(slots=True)
class Account:
    limit: float
    stage: str
    spent: int = 0

    @property
    def left(self) -> float:
        return self.limit - self.spent


_account = Account(float("inf"), "")


def spend(steps: int = 1) -> None:
    account = _account
    account.spent += steps
    if account.spent > account.limit:
        raise OutOfBudget(account)


def current() -> Account:
    return _account


@contextmanager
def allowance(name: str, steps: int | None = None) -> Iterator[Account]:
    """Counts the work within by itself, starting in the stage `name`. The surrounding account is not charged."""
    global _account
    outer, _account = _account, Account(LAUNCH_STEPS if steps is None else steps, name)
    try:
        yield _account
    finally:
        _account = outer


@contextmanager
def stage(name: str) -> Iterator[None]:
    """Names the work within, as in "linking the kernel's name", in case the budget runs out there."""
    account = _account
    outer, account.stage = account.stage, name
    try:
        yield
    finally:
        account.stage = outer


@contextmanager
def at_most(steps: int) -> Iterator[None]:
    """Lets the work within use only part of what is left. The caller catches `OutOfBudget`, and can go on."""
    account = _account
    outer, account.limit = account.limit, min(account.limit, account.spent + steps)
    try:
        yield
    finally:
        account.limit = outer
