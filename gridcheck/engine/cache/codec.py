"""Turns dataclasses of plain data into JSON values and back, guided by their type hints.

Decoding builds only the hinted types and checks every value, so a cache file cannot smuggle anything else in.
"""

import dataclasses
import types
import typing
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, Literal, NamedTuple

_SCALARS = (str, int, bool, float, type(None))
_Convert = Callable[[Any], Any]


class Codec(NamedTuple):
    """`decode` raises ValueError or TypeError for data of another shape."""

    encode: _Convert
    decode: _Convert


def _same(value: Any) -> Any:
    return value


def _listed(data: Any) -> list[Any]:
    if type(data) is not list:
        raise TypeError("expected a list")
    return data


def _checked(accepts: Callable[[Any], bool]) -> Codec:
    def decode(data: Any) -> Any:
        if not accepts(data):
            raise TypeError(f"unexpected {type(data).__name__}")
        return data

    return Codec(_same, decode)


def _scalar(kinds: tuple[type, ...]) -> Codec:
    return _checked(lambda data: isinstance(data, kinds) or (float in kinds and type(data) is int))


def _sequence(build: _Convert, item: Codec) -> Codec:
    order = sorted if build in (set, frozenset) and item.encode is _same else list
    encode: _Convert = order if item.encode is _same else lambda value: list(map(item.encode, value))
    return Codec(encode, lambda data: build(map(item.decode, _listed(data))))


def _record(build: _Convert, take: _Convert, hints: Callable[[], list[Any]]) -> Codec:
    """A fixed row of values. Its hints are resolved on first use, which lets a type contain itself."""

    @cache
    def parts() -> list[Codec]:
        return [codec(hint) for hint in hints()]

    return Codec(
        lambda value: [part.encode(item) for part, item in zip(parts(), take(value), strict=True)],
        lambda data: build([part.decode(item) for part, item in zip(parts(), _listed(data), strict=True)]),
    )


def _class(kind: Any) -> Codec:
    names = kind._fields if issubclass(kind, tuple) else [f.name for f in dataclasses.fields(kind) if f.init]
    getters = [attrgetter(name) for name in names]
    return _record(
        lambda values: kind(**dict(zip(names, values, strict=True))),
        lambda value: [get(value) for get in getters],
        lambda: list(map(typing.get_type_hints(kind).get, names)),
    )


def _union(options: tuple[Any, ...]) -> Codec:
    if all(option in _SCALARS for option in options):
        return _scalar(options)
    codecs = [codec(option) for option in options]

    def fits(value: Any, option: Any) -> bool:
        origin = typing.get_origin(option)
        return value in typing.get_args(option) if origin is Literal else isinstance(value, origin or option)

    def encode(value: Any) -> Any:
        index = [fits(value, option) for option in options].index(True)
        return [index, codecs[index].encode(value)]

    def decode(data: Any) -> Any:
        index, inner = _listed(data)
        if index not in range(len(codecs)):
            raise ValueError("no such member of the union")
        return codecs[index].decode(inner)

    return Codec(encode, decode)


@cache
def codec(hint: Any) -> Codec:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if hint in _SCALARS:
        return _scalar((hint,))
    if origin is Literal:
        return _checked(arguments.__contains__)
    if origin in (types.UnionType, typing.Union):
        return _union(arguments)
    if origin is dict:
        pairs = _sequence(dict, _record(tuple, _same, lambda: list(arguments)))
        return Codec(lambda value: pairs.encode(value.items()), pairs.decode)
    if origin is tuple and arguments[-1] is not Ellipsis:
        return _record(tuple, _same, lambda: list(arguments))
    if origin in (list, tuple, set, frozenset):
        return _sequence(origin, codec(arguments[0]))
    if dataclasses.is_dataclass(hint) or hasattr(hint, "_fields"):
        return _class(hint)
    raise NotImplementedError(f"{hint} is not plain data")
