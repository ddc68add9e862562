"""The flag under which host code defines a macro for the Metal compiler, read from its text."""

import re
from typing import NamedTuple

from gridcheck.frontend.metal.sources import MetalSources
from gridcheck.project.text import mask

# The `if` whose first statements hold the text that follows it.
_GUARD = re.compile(r"\bif\s*+\((?P<test>[^;{}]*)\)\s*+(?:\{[^{}]*+|[^;{}()]*+(?:\([^;{}]*+)?)\Z")
_FLAG = re.compile(r"\s*+(?P<not>!)?\s*+(?:[^!&|=<>?]|->)*?(?P<name>\w++)(?:\(\))?\s*+")
_GUARD_REACH = 400


class Flag(NamedTuple):
    name: str
    negated: bool


def guards_of(sources: MetalSources, macro: str) -> list[Flag | None]:
    """One entry for each place that defines the macro. It is None where no plain flag decides."""
    setting = sources.setting(macro)
    found = []
    for path in setting.files if setting else ():
        code = mask(sources.text(path), strings=False)
        for use in re.finditer(rf'"(?:-D ?|#define +)?{macro}\b', code):
            guard = _GUARD.search(code[max(0, use.start() - _GUARD_REACH) : use.start()])
            flag = guard and _FLAG.fullmatch(guard["test"])
            found.append(Flag(flag["name"], bool(flag["not"])) if flag else None)
    return found
