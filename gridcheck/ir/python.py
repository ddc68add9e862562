"""How Python is written in the IR: every value has one type, and every operation is a call that the host models."""

from enum import StrEnum
from functools import cache

from gridcheck.ir.metal import DISPATCH_WORDS
from gridcheck.ir.nodes import Function, Location
from gridcheck.ir.types import OtherType, Type

OBJECT = OtherType("object", 8)
FAMILY = "python"
LAUNCH = DISPATCH_WORDS[1]  # the operation for a call that is seen to launch, since both frameworks count threads


class Trait(StrEnum):
    """The keys of a Python function's `attributes`. The first two name a parameter, and the third has a count."""

    REST = "*"
    KEYWORDS = "**"
    POSITIONAL = "positional"
    OPTIONAL = "optional"  # the parameters that have defaults, with spaces between
    STATIC = "staticmethod"
    OF_CLASS = "classmethod"
    PROPERTY = "property"


class Note(StrEnum):
    """Members that the front end adds to a class, each a tuple of names."""

    FIELDS = "<fields>"  # of a dataclass or a named tuple, in order
    REBOUND = "<rebound>"  # given a new value outside `__init__`, or by a subclass
    MUTATED = "<mutated>"  # changed in place outside `__init__`


@cache
def operation(name: str, result: Type = OBJECT) -> Function:
    return Function(f"{FAMILY}::{name}", f"{FAMILY}::{name}", Location("", 0), 0, result, (), (), library=True)
