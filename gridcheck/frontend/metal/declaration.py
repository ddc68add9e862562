"""An explicit instantiation as text, after clang has expanded its macros."""

import re
from typing import NamedTuple

from gridcheck.frontend.metal.rewrite import split_arguments

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_ANNOTATION = re.compile(rf"annotate\s*+\(((?:\s*+{_STRING})++)\s*+\)")
_ATTRIBUTE = re.compile(rf"__attribute__\s*+\(\((?:[\s,]*+annotate\s*+\((?:\s*+{_STRING})++\s*+\))++\s*+\)\)")
_KEYWORD = re.compile(
    r'(?:const )?__attribute__\(\(annotate\("(constant)"\)\)\)|__attribute__\(\(annotate\("(device|threadgroup)"\)\)\)'
)
_OTHER_ATTRIBUTE = re.compile(r"__attribute__\s*+\(\((?:[^()]++|\([^()]*+\))*+\)\)|\b(?:static|inline)\b")
_ESCAPE = re.compile(r"\\(.)")
_BRACKET = re.compile(r"[<>()]")
_NAME = re.compile(r"(?<![\w:])[\w:]++\s*+\Z")


class Declaration(NamedTuple):
    """`result name<arguments>(parameters)`. Without a parameter list, `result` is the whole function type."""

    result: str
    name: str
    arguments: tuple[str, ...] | None
    parameters: str | None

    def __str__(self) -> str:
        return f"{self.result} {self.specialization}{'' if self.parameters is None else f'({self.parameters})'}".strip()

    @property
    def specialization(self) -> str:
        return self.name if self.arguments is None else f"{self.name}<{', '.join(self.arguments)}>"

    def pointer(self, variable: str) -> str:
        """A definition that takes the function's address, which instantiates it."""
        if self.parameters is not None:
            return f"{self.result} (*{variable})({self.parameters}) = &{self.specialization};"
        return f"{self.result or 'auto'}* {variable} = &{self.specialization};"


def unquote(literals: str) -> str:
    """The text of adjacent string literals."""
    text = "".join(literal[1:-1] for literal in re.findall(_STRING, literals))
    return "".join(_ESCAPE.split(text)) if "\\" in text else text


def restore_keywords(text: str) -> str:
    """Puts back the address spaces that the prelude's macros replaced."""
    return _KEYWORD.sub(lambda match: match[1] or match[2], text) if "annotate" in text else text


def take_attributes(text: str) -> tuple[dict[str, str], str]:
    """The attributes that come before the function's name, and the declaration without any attribute."""
    text = restore_keywords(text)
    attributes = {}
    start = 0
    for group in _ATTRIBUTE.finditer(text):
        between = text[start : group.start()]
        if between.count("(") > between.count(")"):
            break
        start = group.end()
        for literals in _ANNOTATION.findall(group[0]):
            name, _, value = unquote(literals).partition(":")
            attributes[name] = restore_keywords(value)
    return attributes, " ".join(_OTHER_ATTRIBUTE.sub(" ", _ATTRIBUTE.sub(" ", text)).split())


def parse_declaration(text: str) -> Declaration | None:
    """None if `text` does not end in a function's name, template arguments or parameters."""
    parameters = arguments = None
    text = text.strip()
    if text.endswith(")"):
        if (start := _opening(text)) is None:
            return None
        text, parameters = text[:start].rstrip(), text[start + 1 : -1].strip()
    if text.endswith(">"):
        if (start := _opening(text)) is None:
            return None
        text, arguments = text[:start], template_arguments(text[start + 1 : -1])
    name = _NAME.search(text)
    if name is None:
        return None
    declaration = Declaration(text[: name.start()].strip(), name[0].strip(), arguments, parameters)
    if declaration.result.replace(" ", "") == f"decltype({declaration.specialization})".replace(" ", ""):
        return declaration._replace(result="")
    return declaration


def template_arguments(text: str) -> tuple[str, ...]:
    if not text.strip():
        return ()
    if "<" not in text and "(" not in text:
        return tuple(argument.strip() for argument in text.split(","))
    return tuple(text[start:end].strip() for start, end in split_arguments(_without_operators(text), "()<>{}"))


def _without_operators(text: str) -> str:
    """Blanks the angle brackets that compare or shift. In template arguments, a `>` that does is inside parentheses."""
    characters = list(re.sub(r"<<|<=", "  ", text))
    depth = 0
    for match in _BRACKET.finditer(text):
        if match[0] in "()":
            depth += 1 if match[0] == "(" else -1
        elif depth:
            characters[match.start()] = " "
    return "".join(characters)


def _opening(text: str) -> int | None:
    """Where the bracket that ends `text` opens."""
    depth = 0
    for match in reversed(list(_BRACKET.finditer(_without_operators(text)))):
        depth += 1 if match[0] in ">)" else -1
        if depth == 0:
            return match.start()
    return None
