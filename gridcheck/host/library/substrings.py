"""Models of searching in and cutting a std::string. A symbolic one can be cut only at a character found in it."""

from __future__ import annotations

from collections.abc import Callable
from weakref import WeakKeyDictionary

from gridcheck.host.library.strings import as_text, input_string, printed_length
from gridcheck.host.machine import Machine
from gridcheck.host.models import NotModelled, model
from gridcheck.ir.types import SIZE, IntType
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.rewrite import Rewriter, assuming, symbols
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import (
    Either,
    Part,
    Text,
    Wildcard,
    all_parts,
    either_text,
    expansions,
    literal_text,
    text_of,
    unknown_text,
)
from gridcheck.symbolic.values import Value, handle

_NPOS = SIZE.highest
_MOST_SPELLINGS = 64
# For each position that a search gave: the text, and its parts before and after the character.
_found: WeakKeyDictionary[Machine, dict[Term, tuple[Text, Text, str, Text]]] = WeakKeyDictionary()


def _receiver(host: Machine, call: Invocation) -> Text:
    return as_text(host, host.load(call.receiver, call.receiver_type))


def _may_hold(part: Part, character: str) -> bool:
    pieces = all_parts(Text((part,)))
    return any(isinstance(piece, Wildcard) or (isinstance(piece, str) and character in piece) for piece in pieces)


def _cut(parts: tuple[Part, ...], character: str) -> tuple[Text, Text]:
    """What comes before and after the first such character, which every spelling must have."""
    for index, part in enumerate(parts):
        before, rest = parts[:index], parts[index + 1 :]
        if not _may_hold(part, character):
            continue
        if isinstance(part, str):
            left, _, right = part.partition(character)
            return text_of((*before, left)), text_of((right, *rest))
        if not isinstance(part, Either):
            break
        then, otherwise = (_cut((*branch.parts, *rest), character) for branch in (part.then, part.otherwise))
        head = either_text(part.condition, then[0], otherwise[0])
        return text_of((*before, *head.parts)), _joined(part.condition, then[1], otherwise[1])
    raise NotModelled


def _joined(condition: Term, then: Text, otherwise: Text) -> Text:
    """A choice with the parts that both end in kept outside it."""
    mine, theirs = list(then.parts), list(otherwise.parts)
    shared: list[Part] = []
    while mine and theirs and mine[-1] == theirs[-1]:
        shared.insert(0, mine.pop())
        theirs.pop()
    return either_text(condition, Text(tuple(mine)), Text(tuple(theirs))) + Text(tuple(shared))


@model("string", "find", "rfind")
def _find(host: Machine, call: Invocation) -> Value:
    if isinstance(call.types[0], IntType):
        code = host.integer(call.arguments[0]).value
        wanted = chr(code) if code and code > 0 else None
    else:
        wanted = as_text(host, host.operand(call, 0)).literal
    text, forwards = _receiver(host, call), call.function.short_name == "find"
    start = host.integer(call.arguments[1]).value if len(call.arguments) > 1 else 0 if forwards else _NPOS
    if wanted is None or start != (0 if forwards else _NPOS):
        raise NotModelled
    if text.literal is not None:
        characters = text.literal.encode()
        return t.const((characters.find if forwards else characters.rfind)(wanted.encode()) % (_NPOS + 1))
    if len(text.parts) == 1 and isinstance(text.parts[0], Wildcard):
        parts = (input_string(text), host.identity(literal_text(wanted)))
        return t.symbol(f".{call.function.short_name}()", 0, _NPOS, 0, parts)
    if not forwards or len(wanted) != 1 or wanted in "-0123456789":
        raise NotModelled
    before, after = _cut(text.parts, wanted)
    position = host.integer(host.unknown(IntType(16, False), "a position in a string"))
    _found.setdefault(host, {})[position] = (text, before, wanted, after)
    return position


def _cut_each(text: Text, start: Term, length: Term, inside: bool) -> Text | None:
    """What lies inside a range, or else around it, in each of the few words that a text can be."""
    result = None
    for held, spelling in reversed(expansions(text, _MOST_SPELLINGS) or ()):
        word, (first, count) = spelling.literal, (Rewriter(assuming([held]))(n).value for n in (start, length))
        if word is None or not word.isascii() or first is None or count is None or min(first, count) < 0:
            return None
        cut = literal_text(word[first : first + count] if inside else word[:first] + word[first + count :])
        result = cut if result is None else either_text(held, cut, result)
    return result


@model("string", "pop_back")
def _drop_last(host: Machine, call: Invocation) -> Value:
    text = _receiver(host, call)
    return _erase_range(host, call, printed_length(text) - 1, t.ONE)


@model("string", "erase")
def _erase(host: Machine, call: Invocation) -> Value:
    if not call.arguments or not all(isinstance(type_, IntType) for type_ in call.types):
        raise NotModelled
    start, length = [*map(host.integer, call.arguments), t.const(_NPOS)][:2]
    return _erase_range(host, call, start, length)


def _erase_range(host: Machine, call: Invocation, start: Term, length: Term) -> Value:
    text = _receiver(host, call)
    rest = _cut_each(text, start, length, inside=False) or _spliced(text, start, length, Text())
    host.store(call.receiver, call.receiver_type, rest)
    return call.receiver


def _spliced(text: Text, start: Term, length: Term, inserted: Text) -> Text:
    """Only within the literal start of a string."""
    head = text.parts[0] if text.parts else ""
    if not isinstance(head, str) or not head.isascii() or start.value is None or length.value is None:
        raise NotModelled
    if start.lo + length.lo > len(head) and text.literal is None:
        raise NotModelled
    return literal_text(head[: start.lo]) + inserted + text_of([head[start.lo + length.lo :], *text.parts[1:]])


@model("string", "replace", "insert")
def _splice(host: Machine, call: Invocation) -> Value:
    *numbers, _ = call.types
    if len(numbers) != (1 if call.function.short_name == "insert" else 2) or not all(
        isinstance(n, IntType) for n in numbers
    ):
        raise NotModelled
    start, length = [*map(host.integer, call.arguments[:-1]), t.ZERO][:2]
    spliced = _spliced(_receiver(host, call), start, length, as_text(host, call.arguments[-1]))
    host.store(call.receiver, call.receiver_type, spliced)
    return call.receiver


@model("string", "stringByReplacingOccurrencesOfString:withString:")
def _with_replacement(host: Machine, call: Invocation) -> Value:
    text, old, new = (as_text(host, each) for each in (call.receiver, *call.arguments))
    if text.literal is None or not old.literal:
        raise NotModelled
    first, *others = text.literal.split(old.literal)
    return text_of([first, *(part for other in others for part in (*new.parts, other))])


def _in_case(text: Text, change: Callable[[str], str]) -> Text:
    def changed(part: Part) -> Part:
        if isinstance(part, Wildcard):
            raise NotModelled
        if isinstance(part, Either):
            return Either(part.condition, _in_case(part.then, change), _in_case(part.otherwise, change))
        return change(part) if isinstance(part, str) else part

    return text_of(map(changed, text.parts))


@model("string", "lowercaseString", "uppercaseString")
def _change_case(host: Machine, call: Invocation) -> Value:
    return _in_case(as_text(host, call.receiver), str.lower if "lower" in call.function.short_name else str.upper)


@model("string", "substr")
def _substring(host: Machine, call: Invocation) -> Value:
    text = _receiver(host, call)
    start, length = [*map(host.integer, call.arguments), *(t.ZERO, t.const(_NPOS))[len(call.arguments) :]]
    if (inside := _cut_each(text, start, length, inside=True)) is not None:
        return inside
    for position in symbols(start, length):
        whole, before, character, after = _found.get(host, {}).get(position, (None, text, "", text))
        if whole == text and start.value == 0 and (extra := (length - position).value) in (0, 1):
            return before + literal_text(character) if extra else before
        if whole == text and length.value == _NPOS and (skipped := (start - position).value) in (0, 1):
            return after if skipped else literal_text(character) + after
    return unknown_text(handle(".substr()", 0, (input_string(text), start, length)))
