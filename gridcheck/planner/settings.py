"""The values that a user gives: how they are written, which names they match, and what numbers they stand for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gridcheck.errors import GridcheckError, suggest
from gridcheck.ir.types import IntType
from gridcheck.planner.gguf import TYPE_NAMES, TensorType

Setting = int | str | TensorType

MAX_SWEPT = 1 << 16
_NUMBER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,32}|[0-9]{1,40})")
_SWEEP = re.compile(r"(.+)=\s*(-?[0-9]{1,20})\s*\.\.\s*(-?[0-9]{1,20})\s*(?::\s*([0-9]{1,20})\s*)?")
_TRUTHS = {"true": 1, "false": 0}


class UnknownType(GridcheckError):
    """The code has no enumerator for a tensor's type."""


@dataclass(frozen=True)
class Span:
    """The values of a sweep."""

    name: str
    values: range

    def __post_init__(self) -> None:
        if not self.values or self.values.step < 1:
            raise GridcheckError(f"the sweep of {self.name} must run upwards and hold at least one value")
        if self.values[MAX_SWEPT:]:
            raise GridcheckError(
                f"a sweep may have {MAX_SWEPT:,} values; give a stride, as in {self.name}=1..1000000:16"
            )


def parse_span(text: str) -> Span:
    match = _SWEEP.fullmatch(text)
    if match is None or int(match[4] or 1) < 1:
        raise GridcheckError(f"cannot read the sweep {text!r}: write NAME=FIRST..LAST, or NAME=FIRST..LAST:STRIDE")
    return Span(match[1].strip(), range(int(match[2]), int(match[3]) + 1, int(match[4] or 1)))


def parse_settings(texts: Iterable[str]) -> dict[str, int | str]:
    """Each text is `NAME=VALUE,NAME=VALUE`."""
    values: dict[str, int | str] = {}
    for item in (item for text in texts for item in _items(text) if item.strip()):
        name, equals, value = (part.strip() for part in item.partition("="))
        if not (name and equals and value):
            raise GridcheckError(f"cannot read the value {item.strip()!r}: write NAME=VALUE")
        if name in values:
            raise GridcheckError(f"{name} is given twice")
        values[name] = int(value, 16 if "x" in value.lower() else 10) if _NUMBER.fullmatch(value) else value
    return values


def _items(text: str) -> Iterator[str]:
    """A comma within brackets is part of a name, as in `data_size(x.shape, x.strides)`."""
    depth = start = 0
    for index, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth <= 0:
            yield text[start:index]
            start = index + 1
    yield text[start:]


def abbreviates(name: str, path: str) -> bool:
    """Whether `name` is some of the path's dotted parts in a row: `M` for `shape.M`, `x.dtype` for `x.dtype.val_`."""
    if path.startswith("$"):
        return path[1:] == name
    if path.startswith("supportsFamily("):  # metal-cpp and Objective-C spell the family differently
        return path.replace("(MTL", "(") == name.replace("(MTL::", "(").replace("(MTL", "(")
    outside_calls = re.sub(r"\(.+?\)(?=\.|$)", "(…)", path.replace("()", ""))
    return f".{name}." in f".{outside_calls}."


def as_integer(name: str, value: Setting, type_: IntType) -> int:
    if isinstance(value, TensorType):
        return _type_number(name, value, type_)
    if isinstance(value, str):
        number = _enumerator(value, type_)
        number = _TRUTHS.get(value.lower()) if number is None else number
        if number is None:
            labels = [label for label, _ in type_.enumerators]
            advice = suggest(value, labels) if labels else "it takes a whole number"
            raise GridcheckError(f"{name} cannot be `{value}`; {advice}")
        return number
    if not type_.lowest <= value <= type_.highest:
        raise GridcheckError(f"{name} cannot be {value}: its type holds {type_.lowest}..{type_.highest}")
    return int(value)


def _enumerator(label: str, type_: IntType) -> int | None:
    """The exact label, or else the only one that is the same but for its case and a prefix such as `GGML_TYPE_`."""
    label = label.rpartition("::")[2]
    for pattern in (re.escape(label), f"(?i:{re.escape(label)})", f"(?:.*_|k)(?i:{re.escape(label)})"):
        numbers = {number for spelled, number in type_.enumerators if re.fullmatch(pattern, spelled)}
        if len(numbers) == 1:
            return numbers.pop()
    return None


def _type_number(name: str, type_id: TensorType, type_: IntType) -> int:
    """An enum may number the types in its own way, so its label counts first, and GGUF's id only if they agree."""
    if (number := _enumerator(str(type_id), type_)) is not None:
        return number
    agrees = all(_enumerator(label, type_) in (None, known) for known, label in TYPE_NAMES.items())
    numbers = [number for _, number in type_.enumerators] or range(type_.highest + 1)
    if not agrees or type_id.id not in numbers:
        raise UnknownType(f"{name} has no value for {type_id}")
    return type_id.id
