"""What a kernel's own text shows of the arguments whose types the Python code leaves open."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from gridcheck.project.text import mask

_WHOLE = r"u?int\d*(?:_t)?|u?short|u?char|u?long|size_t|bool"
_VECTOR = re.compile(r"(?:packed_)?([a-z]+?)([234])")
_QUALIFIERS = frozenset(("const", "device", "constant", "volatile", "restrict", "metal", "atomic", "threadgroup"))


def split_at_commas(text: str) -> list[str]:
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            pieces.append("")
        else:
            pieces[-1] += character
    return pieces


def scalar_and_lanes(word: str) -> tuple[str, int]:
    vector = _VECTOR.fullmatch(word)
    return (vector[1], int(vector[2])) if vector else (word, 1)


def _aliases(code: str, name: str) -> str:
    """A pattern for the name, and for the `auto` pointers that are made from it."""
    names = [name]
    for each in names:
        made = re.findall(rf"\bauto\s*\*?\s*(\w+)\s*=(?:[^;]*[?:])?[\s(]*(?:&\s*{each}\s*\[|{each}\s*[+;:)])", code)
        names += [other for other in made if other not in names]
    return rf"(?<![\w.])(?:{'|'.join(names)})\b"


@lru_cache(maxsize=256)
def is_pointer(code: str, name: str) -> bool:
    alias = _aliases(code, name)
    used = rf"{alias}\s*\[|\b{name}_(?:shape|strides|ndim)\b|\*\s*[)>]\s*\(?\s*{alias}|\w\s*\*\s*\w+\s*=\s*{alias}"
    return bool(re.search(used, code) or _passed_as(code, alias, r"\*"))


def _passed_as(code: str, alias: str, mark: str) -> str | None:
    """The type of a function's parameter that gets the name, if that parameter is declared with `mark`."""
    for call in re.finditer(r"\b(\w+)\s*(?:<[^<>;()]*>)?\s*\(((?:[^();]|\([^();]*\))*)\)\s*[;,)*+]", code):
        for position, argument in enumerate(split_at_commas(call[2])):
            if re.match(rf"\s*(?:&\s*{alias}|{alias}\s*(?:\+|$))", argument):
                declared = re.search(rf"\w\s+{call[1]}\s*\(([^()]*)\)\s*\{{", code)
                parameters = split_at_commas(declared[1]) if declared else []
                if found := re.search(rf"(\w+)\s*(?:const\s*)?{mark}", "".join(parameters[position : position + 1])):
                    return found[1]
    return None


@lru_cache(maxsize=256)
def element_word(code: str, name: str) -> str | None:
    """The type that the kernel expects an input to hold, as the kernel spells it."""
    alias = _aliases(code, name)
    if found := re.search(rf"(\w+)\s*(?:const\s*)?\*\s*(?:const\s+)?\w+\s*=\s*&?\s*{alias}", code):
        return found[1] if found[1] != "auto" else None
    if word := _passed_as(code, alias, r"\*"):
        return word
    item = rf"{alias}\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
    if found := re.search(rf"\b({_WHOLE})\s+\w+\s*=\s*\(?\s*{item}", code):
        return found[1]
    if re.search(rf"{item}\s*(?:>>|<<|[&|^%](?![&|]))|\[[^\[\]]*{item}", code):
        return "uint"
    cast = re.search(rf"\b(u?int(?:8|16|32)_t|uchar|uint)\s*\*\s*[)>]\s*\(?\s*&?{alias}", code)
    return "uint" if cast else None


def is_whole_number(code: str, name: str) -> bool:
    """For a scalar."""
    return bool(re.search(rf"[<>%]=?\s*{name}\b|\b(?:{_WHOLE})\s+\w+\s*=[^;]*\b{name}\b|\[[^\]]*\b{name}\b", code))


def is_type(code: str, name: str) -> bool:
    return bool(
        re.search(rf"\b{name}\s+\w+\s*[=;\[]|_cast<\s*{name}\b|\b{name}\(|\({name}\)\s*[\w(]|device\s+{name}\b", code)
    )


def axes_read(code: str, name: str) -> int:
    """How many axes of an input's shape or strides the kernel reads, at least."""
    return max(
        (int(index) + 1 for index in re.findall(rf"\b{name}_(?:shape|strides)\s*\[\s*(\d)\s*\]", code)), default=0
    )


def reads_axis(code: str, name: str, index: int) -> bool:
    return bool(re.search(rf"\b{name}_shape\b(?!\s*\[\s*(?!{index})\d\s*\])", code))


def is_indexed_flat(code: str, name: str) -> bool:
    """Whether every element that the kernel names is the one at the thread's own position."""
    position = r"thread_position_in_grid\.x"
    own = [position, *re.findall(rf"\b(\w+)\s*=\s*{position}\s*;", code)]
    return not re.search(rf"\b{name}\b(?!\s*\[\s*(?:{'|'.join(own)})\s*\])", code)


def only_updates(code: str, name: str) -> bool:
    """Whether the output is used, and each use changes what an element holds already."""
    item = rf"\b{name}\s*\[(?:[^\[\]]|\[[^\[\]]*\])*\]"
    updates = re.findall(rf"atomic_fetch_\w+\s*\(\s*&?\s*{name}\b|{item}\s*[-+*|&^]=", code)
    return 0 < len(updates) == len(re.findall(rf"(?<![\w.]){name}\b", code))


def number_kind(before: str, after: str) -> type[int] | type[float] | None:
    """What the text around a gap shows that the host writes there."""
    if re.match(r"[fF]\b", after) or re.search(r"\b(?:float|half)\s+\w+\s*=\s*$", before):
        return float
    declares = rf"\b(?:const\w*\s+(?:{_WHOLE})\s+\w+\s*=|threadgroup\s[^;]*\[)\s*$"
    scales = re.search(r"[\w)]\s*[*/%]\s*$", before) and re.match(r"\s*[-+;)\]]", after)
    return int if scales or re.search(declares, before) or re.match(r"[uU]\b", after) else None


class BufferParameter(NamedTuple):
    word: str
    is_pointer: bool


def slots_of(source: str, kernel: str) -> dict[int, BufferParameter]:
    """The buffers of a kernel. One that a macro names is taken to come from the function whose name it contains."""
    instance = re.search(rf'host_name\s*\(\s*"{re.escape(kernel)}"[^;<]*?(\w+)\s*<', source)
    code = mask(source)
    functions = {match[1]: match[2] for match in re.finditer(r"\bvoid\s+(\w+)\s*\(((?:[^()]|\([^()]*\))*)\)", code)}
    name = instance[1] if instance else max((each for each in functions if each in kernel), key=len, default="")
    slots: dict[int, BufferParameter] = {}
    for parameter in split_at_commas(functions.get(name, "")):
        declared = re.match(r"([^*&\[]*\b(?:device|constant)\b[^*&\[]*)([*&])", parameter)
        words = [word for word in re.findall(r"\w+", declared[1]) if word not in _QUALIFIERS] if declared else []
        if declared and words:
            index = re.search(r"\bbuffer\s*\(\s*(\d+)", parameter)
            slots[int(index[1]) if index else max(slots, default=-1) + 1] = BufferParameter(
                words[-1], declared[2] == "*"
            )
    return slots
