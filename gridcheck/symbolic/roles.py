"""What a symbol stands for. The notation of names is read here, once, when a symbol is made."""

from enum import Enum, auto
from functools import lru_cache

SPELLING = ".<text>"


class Role(Enum):
    """`parts` are the symbol's operands, and each comment starts with its name."""

    NAMED = auto()  # `n`: a parameter, a global or a constant of the device
    MADE = auto()  # `label#7`: made by the analysis, so no source spells it. What follows the mark keeps it apart.
    FIELD = auto()  # `.width`: of parts[0]
    METHOD = auto()  # `.size()`: what parts[0] answers when it is called with the other parts
    ELEMENT = auto()  # `[]`: parts[0] at the index parts[1]
    TARGET = auto()  # `*`: what parts[0] points to
    ADDRESS = auto()  # `&`: the memory that the pointer parts[0] reaches
    SPELLING = auto()  # the characters of the string parts[0], as one number


_OPERATORS = {"[]": Role.ELEMENT, "*": Role.TARGET, "&": Role.ADDRESS, SPELLING: Role.SPELLING}


@lru_cache(maxsize=1 << 12)
def read_name(name: str) -> tuple[Role, int]:
    """The role, and for a symbol that an evaluator made, the evaluator's count at that time."""
    _, mark, number = name.rpartition("#")
    if mark:
        return Role.MADE, int(number) if number.isdecimal() else 0
    if name.startswith(".") and name != SPELLING:
        return Role.METHOD if name.endswith("()") else Role.FIELD, 0
    return _OPERATORS.get(name, Role.NAMED), 0
