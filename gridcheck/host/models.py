"""The registry of library functions that are modelled rather than inlined."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from gridcheck.host.machine import MetalMachine
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.values import Value

Model = Callable[[MetalMachine, Invocation], Value]
CONSTRUCTOR = "<constructor>"


class NotModelled(Exception):
    """A model does not cover this overload. It must be raised before the model changes anything."""


_FAMILIES = [
    ("string", r"std::(basic_)?string(_view)?|NS::String|NS(Mutable)?String"),
    ("stream", r"std::basic_[io]*(string)?stream"),
    ("sequence", r"std::(vector|deque|queue|list|span|initializer_list)|NS(Mutable)?Array"),
    ("set", r"std::(unordered_)?set|NS(Mutable)?Set"),
    ("map", r"std::(unordered_)?map|NS(Mutable)?Dictionary|NSCache|NSMapTable"),
    ("callable", r"std::(move_only_)?function"),
    ("number", r"NSNumber|NS::Number"),
    ("data", r"NSData"),
    ("tensor", r"at::Tensor"),
    ("torch", r"at|c10"),
    ("python", r"python"),
    ("object", r"(MTL4?|NS)(::)?\w+|id|id<.*>"),
    ("free", r"|std|fmt|std::ranges|NS|MTL"),
]


_models: dict[tuple[str, str], Model] = {}


@cache
def family_of(owner: str) -> str:
    """Which group of models serves a class or namespace."""
    return next((family for family, pattern in _FAMILIES if re.fullmatch(pattern, owner)), "")


def model(family: str, *names: str) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        _models.update({(family, name): function for name in names})
        return function

    return register


def find_model(family: str, name: str) -> Model | None:
    return _models.get((family, name))
