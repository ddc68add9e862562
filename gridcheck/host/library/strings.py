"""Models of std::string, streams, NSString and the formatting functions."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce

from gridcheck.budget import spend
from gridcheck.host.machine import Machine
from gridcheck.host.models import CONSTRUCTOR, NotModelled, family_of, model
from gridcheck.ir.types import LONG, ArrayType, IntType, PointerType, RecordType, Type
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Invocation
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import (
    Decimal,
    Either,
    Part,
    Text,
    Wildcard,
    either_text,
    equals_literal,
    expansions,
    literal_text,
    text_of,
    unknown_text,
)
from gridcheck.symbolic.values import Choice, Closure, Pointer, Record, Value, map_choices, pointed_at

_MAX_OUTCOMES = 24
_C_STRING = PointerType(IntType(8, True))
_BOOL_STYLES = {"std::boolalpha": t.TRUE, "std::noboolalpha": t.FALSE}
_MANIPULATORS = {"std::endl": "\n", "std::flush": "", "std::dec": ""}
_MOST_SHORTENED = 256  # spellings
_PRINTF = re.compile(r"%([-+ #0]*(?:\d+|\*)?(?:\.(?:\d*|\*))?)(?:hh|h|ll|l|q|z|t|j)?([a-zA-Z@%])")
_BRACES = re.compile(r"\{\{|\}\}|\{(\d*)(:[^{}]*)?\}")


def as_text(host: Machine, value: Value) -> Text:
    """The string that a value is, or points to."""
    value = host.narrowed(value)
    if isinstance(value, Choice):
        value = map_choices(value, lambda leaf: as_text(host, leaf))
    if isinstance(value, Text):
        return value
    if isinstance(value, Pointer) and value.offset is t.ZERO:
        characters = isinstance(value.type, IntType) and value.path[-1:] == (t.ZERO,)
        return as_text(host, host.follow(value.root, value.path[:-1] if characters else value.path))
    if isinstance(value, Term) and value.op == "ite" and _has_many_outcomes(value):
        return unknown_text(host.lost_handle("a string that is set in many places"))
    if isinstance(value, Term):
        whole = value.parts[0] if value.role is Role.ADDRESS else pointed_at(value)
        return unknown_text(whole)
    if isinstance(value, Record) and value.rest is t.ZERO and all(v is t.ZERO for v in value.items.values()):
        return Text()
    return unknown_text(host.lost_handle("a string"))


def _has_many_outcomes(choice: Term) -> bool:
    seen: set[Term] = set()
    pending = [choice]
    while pending and len(seen) <= _MAX_OUTCOMES:
        if (term := pending.pop()).op == "ite" and term not in seen:
            seen.add(term)
            pending += term.args[1:]
    return len(seen) > _MAX_OUTCOMES


def _is_stringlike(type_: Type) -> bool:
    if isinstance(type_, PointerType | ArrayType):
        inner = type_.target if isinstance(type_, PointerType) else type_.element
        return inner.size == 1 or isinstance(inner, RecordType)
    return isinstance(type_, RecordType) and family_of(type_.name) == "string"


def _character(host: Machine, code: Term) -> Text:
    cases = t.value_cases(code)
    if not cases:
        return unknown_text(host.lost_handle("a character"))
    (last, _), *others = cases.items()
    result = literal_text(chr(last % 256))
    for value, held in others:
        result = either_text(held, literal_text(chr(value % 256)), result)
    return result


def printed(host: Machine, call: Invocation, index: int, words: bool = False) -> Text:
    """An argument as `<<` prints it. With `words`, a bool is `true` or `false`."""
    type_ = call.types[index]
    if _is_stringlike(type_):
        given = call.arguments[index]
        boxed = isinstance(given, Term) and given is not t.ZERO and not given.kinds & t.HANDLE  # an NSNumber
        return text_of([Decimal(given)]) if boxed and isinstance(given, Term) else as_text(host, given)
    value = host.operand(call, index)
    if isinstance(value, Closure) and value.function and value.function.name in _MANIPULATORS:
        return literal_text(_MANIPULATORS[value.function.name])
    if not isinstance(type_, IntType):
        return unknown_text(host.lost_handle("a formatted value"))
    number = host.integer(value, type_)
    if type_.bits == 8 and not type_.enum_name:
        return _character(host, number)
    if type_.bits == 1 and words:
        return either_text(t.truth(number), literal_text("true"), literal_text("false"))
    return text_of([Decimal(number)])


def _own(host: Machine, call: Invocation) -> Text:
    return as_text(host, call.receiver)


def _replace(host: Machine, call: Invocation, text: Text) -> Value:
    host.store(call.receiver, call.receiver_type, text)
    return call.receiver


def _only_argument(host: Machine, call: Invocation) -> Text:
    meaningful = [type_ for type_ in call.types if not (isinstance(type_, RecordType) and "allocator" in type_.name)]
    if len(meaningful) > 1 or (meaningful and not (_is_stringlike(meaningful[0]) or meaningful[0].size == 1)):
        raise NotModelled
    return printed(host, call, 0) if meaningful else Text()


@model("string", CONSTRUCTOR, "operator=", "assign", "clear", "setString:")
def _assign(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, _only_argument(host, call))


@model("string", "operator+=", "append", "push_back", "appendString:")
def _append(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, _own(host, call) + _only_argument(host, call))


@model("string", "c_str", "data", "UTF8String", "utf8String", "cStringUsingEncoding:", "copy", "<conversion>")
def _contents(host: Machine, call: Invocation) -> Value:
    return _own(host, call)


@model("string", "reserve", "shrink_to_fit")
def _keep(host: Machine, call: Invocation) -> Value:
    return None


@model("string", "stringWithUTF8String:", "stringWithCString:encoding:", "stringWithString:", "string", "init")
@model("string", "initWithUTF8String:", "initWithCString:encoding:", "initWithString:", "mutableCopy")
def _from_characters(host: Machine, call: Invocation) -> Value:
    source = call.arguments[0] if call.arguments else call.receiver if call.receiver is not None else t.ZERO
    return host.allocated(call.result, Record({0: as_text(host, source)}))


@model("free", "CFSTR", "strdup", "MTLSTR")
def _same_characters(host: Machine, call: Invocation) -> Value:
    return as_text(host, call.arguments[0])


@model("free", "operator+")
def _concatenate(host: Machine, call: Invocation) -> Value:
    if not _is_stringlike(call.result):
        raise NotModelled
    return printed(host, call, 0) + printed(host, call, 1)


@model("string", "stringByAppendingString:")
def _followed_by(host: Machine, call: Invocation) -> Value:
    return _own(host, call) + printed(host, call, 0)


@model("free", "to_string")
def _to_string(host: Machine, call: Invocation) -> Value:
    return printed(host, call, 0)


def texts_equal(host: Machine, left: Text, right: Text) -> Term:
    if left == right:
        return t.TRUE
    for first, second in ((left, right), (right, left)):
        if second.literal is not None:
            return equals_literal(first, second.literal)
    return host.unknown_condition("a comparison of strings")


@model("free", "operator==", "operator!=", "strcmp")
def _compare(host: Machine, call: Invocation) -> Value:
    if not all(map(_is_stringlike, call.types)):
        raise NotModelled
    same = texts_equal(host, printed(host, call, 0), printed(host, call, 1))
    return same if call.function.short_name == "operator==" else t.negate(same)


@model("string", "operator==", "isEqualToString:", "isEqual:")
def _equals(host: Machine, call: Invocation) -> Value:
    return texts_equal(host, _own(host, call), printed(host, call, 0))


@model("string", "empty")
def _empty(host: Machine, call: Invocation) -> Value:
    return equals_literal(_own(host, call), "")


@model("string", "size", "length")
def _length(host: Machine, call: Invocation) -> Value:
    text = _own(host, call)
    length = printed_length(text)
    return t.symbol(".size()", 0, 1 << 16, 0, (input_string(text),)) if length.kinds & t.LOST else length


def input_string(text: Text) -> Term:
    """The handle of a string that comes whole from outside, such as a device's name. Tests of it can go either way."""
    if len(text.parts) != 1 or not isinstance(text.parts[0], Wildcard):
        raise NotModelled
    return text.parts[0].handle


@model("string", "containsString:", "hasPrefix:", "hasSuffix:", "contains", "starts_with", "ends_with")
def _has_part(host: Machine, call: Invocation) -> Value:
    text, part, name = _own(host, call), printed(host, call, 0).literal, call.function.short_name.rstrip(":")
    if part is None:
        raise NotModelled
    if text.literal is None:
        return t.truth(t.symbol(f".{name}()", 0, 1, 0, (input_string(text), host.identity(literal_text(part)))))
    starts, ends = name in ("hasPrefix", "starts_with"), name in ("hasSuffix", "ends_with")
    found = text.literal.startswith(part) if starts else text.literal.endswith(part) if ends else part in text.literal
    return t.TRUE if found else t.FALSE


@model("string", "back", "front")
def _end_character(host: Machine, call: Invocation) -> Value:
    text, last = _own(host, call), call.function.short_name == "back"
    part = text.parts[-1 if last else 0] if text.parts else "\0"
    if isinstance(part, str):
        return host.returned(call, t.const(ord(part[-1 if last else 0]) % 128))
    if isinstance(part, Either | Decimal):
        raise NotModelled
    return host.returned(call, t.symbol(f".{call.function.short_name}()", 0, 127, 0, (part.handle,)))


@model("string", "operator[]", "at")
def _character_at(host: Machine, call: Invocation) -> Value:
    """A place within the string, so that a store to it is seen. `Machine.member` reads it."""
    receiver = host.pointer_to(call.receiver, call.receiver_type)
    if not isinstance(receiver, Pointer) or not call.arguments:
        raise NotModelled
    return Pointer(receiver.root, (*receiver.path, host.integer(call.arguments[0])), call.result)


@model("string", "begin", "end", "cbegin", "cend")
def _edge(host: Machine, call: Invocation) -> Value:
    """Algorithms then run on the characters, one by one."""
    receiver, word = host.pointer_to(call.receiver, call.receiver_type), _own(host, call).literal
    if (
        not isinstance(receiver, Pointer)
        or not isinstance(call.result, PointerType)
        or word is None
        or not word.isascii()
    ):
        raise NotModelled
    position = len(word) if call.function.short_name.endswith("end") else 0
    return Pointer(receiver.root, (*receiver.path, t.const(position)), call.result.target)


def character_of(host: Machine, text: Text, index: Term) -> Term:
    head = text.parts[0] if text.parts else "\0"
    if isinstance(head, str) and index.value is not None and 0 <= index.lo < len(head) and head.isascii():
        return t.const(ord(head[index.lo]))
    if isinstance(head, Either) and len(text.parts) == 1:
        return t.ite(head.condition, character_of(host, head.then, index), character_of(host, head.otherwise, index))
    return host.integer(host.unknown(IntType(8, True), "a character of a string"))


def with_character(host: Machine, text: Text, index: Term, code: Value) -> Text:
    head = text.parts[0] if text.parts else ""
    if isinstance(head, str) and index.value is not None and 0 <= index.lo < len(head) and isinstance(code, Term):
        if code is t.ZERO:
            return literal_text(head[: index.lo])
        tail = text_of([head[index.lo + 1 :], *text.parts[1:]])
        return literal_text(head[: index.lo]) + _character(host, code) + tail
    return unknown_text(host.lost_handle("a string whose characters are changed"))


@model("free", "toupper", "tolower")
def _change_case(host: Machine, call: Invocation) -> Value:
    code = host.integer(call.arguments[0])
    first, shift = (ord("a"), -32) if call.function.short_name == "toupper" else (ord("A"), 32)
    return t.ite(t.within(code - first, 26), code + shift, code)


@model("stream", CONSTRUCTOR)
def _new_stream(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, Text())


@model("stream", "operator<<")
def _write(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, _own(host, call) + _streamed(host, call, call.receiver, 0))


def _streamed(host: Machine, call: Invocation, stream: Value, index: int) -> Text:
    """A stream remembers whether it prints a bool as a word."""
    type_ = call.types[index]
    if not isinstance(stream, Pointer):
        return printed(host, call, index)
    cell, value = ("words", stream.root, stream.path), None if _is_stringlike(type_) else host.operand(call, index)
    if isinstance(value, Closure) and value.function and value.function.name in _BOOL_STYLES:
        host.state.heap[cell] = _BOOL_STYLES[value.function.name]
        return Text()
    words = host.state.heap.get(cell)
    if isinstance(type_, IntType) and type_.bits == 1 and words not in (None, t.TRUE, t.FALSE):
        return unknown_text(host.lost_handle("a formatted value"))
    return printed(host, call, index, words is t.TRUE)


@model("free", "operator<<")
def _write_to(host: Machine, call: Invocation) -> Value:
    stream = call.arguments[0]
    host.store(stream, call.types[0], as_text(host, stream) + _streamed(host, call, stream, 1))
    return stream


@model("stream", "str", "view")
def _written(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, printed(host, call, 0)) if call.arguments else _own(host, call)


@model("stream", "clear", "flush")
def _stream_state(host: Machine, call: Invocation) -> Value:
    return call.receiver


def _with_format(host: Machine, format_: Text, fill: re.Pattern[str], field: _Field) -> Text:
    """Fill in a format that may itself be a choice."""
    if len(format_.parts) == 1 and isinstance(choice := format_.parts[0], Either):
        position = field.position
        then = _with_format(host, choice.then, fill, field)
        field.position = position
        return either_text(choice.condition, then, _with_format(host, choice.otherwise, fill, field))
    if format_.literal is None:
        head, choice = format_.parts[0], format_.parts[-1]
        if len(format_.parts) == 2 and isinstance(head, str) and isinstance(choice, Either):
            whole = Either(choice.condition, literal_text(head) + choice.then, literal_text(head) + choice.otherwise)
            return _with_format(host, Text((whole,)), fill, field)
        return unknown_text(host.lost_handle("a format that is not a literal"))
    result, end = Text(), 0
    for match in fill.finditer(format_.literal):
        result += literal_text(format_.literal[end : match.start()]) + field(match)
        end = match.end()
    return result + literal_text(format_.literal[end:])


class _Field:
    """Formats the arguments of one call in turn, for printf's fields and for fmt's."""

    def __init__(self, host: Machine, call: Invocation, first: int) -> None:
        self._host, self._call, self._first = host, call, first
        self.position = first

    def __call__(self, match: re.Match[str]) -> Text:
        host, call, whole = self._host, self._call, match[0]
        if whole in ("%%", "{{", "}}"):
            return literal_text(whole[0])
        braces = whole[0] == "{"
        flags = "" if braces else re.sub(r"\*", lambda _: self._width(), match[1])
        index = self._first + int(match[1]) if braces and match[1] else self.position
        self.position += 1
        plain = match[2] in (None, ":", ":d", ":s") if braces else not match[1] and match[2] in "diusc@"
        if index >= len(call.arguments):
            return unknown_text(host.lost_handle("a missing format argument"))
        if not braces and match[2] in "diuxXc" and isinstance(call.types[index], IntType):
            number = host.integer(host.operand(call, index))
            if plain:
                return _character(host, number) if match[2] == "c" else text_of([Decimal(number)])
            if match[2] != "c" and "*" not in flags and (text := _as_field(host, number, f"%{flags}{match[2]}")):
                return text
        if not (braces or plain or "*" in flags) and match[2] == "s" and (word := printed(host, call, index).literal):
            return literal_text(f"%{flags}s" % word)
        if not plain:
            return unknown_text(host.lost_handle(f"the format {whole}"))
        return printed(host, call, index, words=braces and match[2] != ":d")

    def _width(self) -> str:
        """The argument that a `*` in a field stands for, or the `*` again if it is not known."""
        index, self.position = self.position, self.position + 1
        width = self._host.integer(self._call.arguments[index]).value if index < len(self._call.arguments) else None
        return "*" if width is None or width < 0 else str(width)


def _as_field(host: Machine, number: Term, field: str) -> Text | None:
    """A number that is padded or in another base: each of its few values, or its digits after some padding."""
    cases = t.value_cases(number)
    if cases and (min(cases) >= 0 or field[-1] in "di"):
        options = [(held, literal_text(field % value)) for value, held in cases.items()]
        return reduce(lambda rest, option: either_text(option[0], option[1], rest), options[1:], options[0][1])
    padded = re.fullmatch(r"%(0?)(\d)[diu]", field)
    if padded is None:
        return None
    text = text_of([Decimal(number)])
    for digits in range(1, int(padded[2])):
        short = t.within(number, 10**digits)
        text = either_text(short, literal_text(padded[1] or " "), Text()) + text
    return either_text(t.less(number, 0), unknown_text(host.lost_handle(f"the format {field}")), text)


def _with_listed_arguments(host: Machine, call: Invocation) -> Invocation:
    """The call with its `va_list` spelled out."""
    rest = host.narrowed(call.arguments[-1])
    listed = host.cell(rest.root) if isinstance(rest, Pointer) and rest.path == (t.ZERO,) else None
    if not isinstance(listed, Record):
        raise NotModelled
    values = list(listed.items.values())
    types = [LONG if isinstance(each, Term) and not each.kinds & t.HANDLE else _C_STRING for each in values]
    return replace(call, arguments=[*call.arguments[:-1], *values], types=[*call.types[:-1], *types])


def _printf(host: Machine, call: Invocation, index: int) -> Text:
    if call.function.short_name in ("vsnprintf", "initWithFormat:arguments:"):
        call = _with_listed_arguments(host, call)
    return _with_format(host, as_text(host, call.arguments[index]), _PRINTF, _Field(host, call, index + 1))


@model("free", "back_inserter")
def _appender(host: Machine, call: Invocation) -> Value:
    """For a string it is the string's address, which is all that `format_to` needs."""
    if not isinstance(call.types[0], RecordType) or family_of(call.types[0].name) != "string":
        raise NotModelled
    return call.arguments[0]


@model("free", "format_to")
def _format_to(host: Machine, call: Invocation) -> Value:
    target = host.operand(call, 0)
    if not isinstance(target, Pointer) or not isinstance(call.types[0], RecordType):
        raise NotModelled
    host.store(target, target.type, as_text(host, target) + _formatted(host, call, 1))
    return target


@model("free", "format")
def _format(host: Machine, call: Invocation) -> Value:
    return _formatted(host, call, 0)


def _formatted(host: Machine, call: Invocation, index: int) -> Text:
    format_ = host.operand(call, index) if isinstance(call.types[index], RecordType) else call.arguments[index]
    if isinstance(format_, Record) and len(format_.items) == 1:  # a checked format string wraps the text
        format_ = next(iter(format_.items.values()))
    return _with_format(host, as_text(host, format_), _BRACES, _Field(host, call, index + 1))


@model("string", "stringWithFormat:", "initWithFormat:", "initWithFormat:arguments:")
def _string_with_format(host: Machine, call: Invocation) -> Value:
    return host.allocated(call.result, Record({0: _printf(host, call, 0)}))


@model("string", "stringByAppendingFormat:")
def _followed_by_format(host: Machine, call: Invocation) -> Value:
    return _own(host, call) + _printf(host, call, 0)


@model("string", "appendFormat:")
def _append_format(host: Machine, call: Invocation) -> Value:
    return _replace(host, call, _own(host, call) + _printf(host, call, 0))


def printed_length(text: Text) -> Term:
    """The lengths of two texts add up to that of the two together, so that writing at the end can be recognized."""
    known: dict[Either, Term] = {}

    def whole(inner: Text) -> Term:
        return t.total(map(length, inner.parts))

    def length(part: Part) -> Term:
        if isinstance(part, str):
            return t.const(len(part.encode()))
        if isinstance(part, Either):
            if part not in known:
                spend(4)
                known[part] = t.ite(part.condition, whole(part.then), whole(part.otherwise))
            return known[part]
        return t.symbol(
            "printed length()", 0, 1 << 16, t.LOST, (part.value if isinstance(part, Decimal) else part.handle,)
        )

    return whole(text)


def _fill_buffer(host: Machine, buffer: Value, text: Text) -> None:
    if not isinstance(buffer, Pointer) or not buffer.path:
        return
    whole, start = ArrayType(buffer.type, None, None), buffer.path[-1]
    if start is not t.ZERO:
        earlier = as_text(host, host.follow(buffer.root, buffer.path[:-1]))
        appended = start is printed_length(earlier)
        text = earlier + text if appended else unknown_text(host.lost_handle("a string written in pieces"))
    host.store(Pointer(buffer.root, buffer.path[:-1], whole), whole, text)


@model("free", "snprintf", "vsnprintf", "sprintf")
def _snprintf(host: Machine, call: Invocation) -> Value:
    bounded = call.function.short_name != "sprintf"
    text = _printf(host, call, 1 + bounded)
    length = printed_length(text)
    room = host.integer(call.arguments[1]).value if bounded else None
    if room is not None and 0 < room <= length.hi and not length.kinds & t.LOST:
        text = _shortened(text, room - 1)
    _fill_buffer(host, call.arguments[0], text)
    return length


def _shortened(text: Text, most: int) -> Text:
    spellings = [(held, each.literal) for held, each in expansions(text, _MOST_SHORTENED) or ()]
    for held, literal in spellings:
        if literal is not None and len(literal) > most:
            text = either_text(held, literal_text(literal[:most]), text)
    return text


@model("free", "strlen")
def _string_length(host: Machine, call: Invocation) -> Value:
    return printed_length(as_text(host, call.arguments[0]))


@model("free", "strcpy", "strncpy", "strlcpy", "strcat", "strncat", "strlcat")
def _copy_string(host: Machine, call: Invocation) -> Value:
    name, added = call.function.short_name, as_text(host, call.arguments[1])
    most = host.integer(call.arguments[2]).value if name in ("strncpy", "strncat") else None
    if most is not None and added.literal is not None:
        added = literal_text(added.literal[:most])
    _fill_buffer(host, call.arguments[0], (as_text(host, call.arguments[0]) if "cat" in name else Text()) + added)
    return call.arguments[0]
