"""Libclang does not show an explicit instantiation of a function, so each is rewritten as a use of its address."""

import re

from gridcheck.project.text import mask

ONLY_INSTANTIATES = "instantiates"  # the attribute of the functions made here, which are no callers

_HEAD = f'__attribute__((annotate("{ONLY_INSTANTIATES}"))) static void GRIDCHECK_UNIQUE(instantiation_)()'
_EXPLICIT = re.compile(
    r"(?<![\w.>:])(?<!extern )template[ \t\\\n]++(?!<|class\b|struct\b)"
    r"(?P<result>(?:[\w:]++(?:<[^;(){}]*?>)?[\s\\*&]++)+?)"
    r"(?P<name>\w++\s*+(?:<[^;(){}]*>)?)[\s\\]*+\((?P<parameters>(?:[^;(){}]++|\([^;(){}]*+\))*+)\)(?=[ \t]*+(?:;|$))",
    re.MULTILINE,
)


def with_instantiations_used(source: str) -> str | None:
    """None if it has none. Every line stays where it was, and the function's name on the first."""
    found = list(_EXPLICIT.finditer(mask(source))) if "template " in source else []
    for match in reversed(found):
        result, name, parameters = (" ".join(match[part].replace("\\", " ").split()) for part in _EXPLICIT.groupindex)
        breaks = "".join(re.findall(r"\\?\n", match[0]))
        use = f"{_HEAD} {{ {result} (*used)({parameters}) = &{name}; }}"
        source = source[: match.start()] + use + breaks + source[match.end() :]
    return source if found else None
