"""Reads clang 18.1's syntax tree in place. This is the only module that knows its memory layout.

The C API hides what a sound lowering needs: the kind of a cast, which parts of a `for` are present, the resolved form
of a braced initializer, the messages behind a property, the bases of an instantiated class. Guessing those from tokens
fails inside macros. The layout is fixed by the version, which `libclang.py` checks, and by the 64-bit C++ ABI that
Linux and macOS share. The readers are exercised by `tests/frontend/test_lower*.py`.

Nodes, declarations and types are addresses, and 0 is none. A reader must be given a node of the class that it names.
"""

from __future__ import annotations

from ctypes import c_uint32, c_uint64, string_at
from typing import NamedTuple

_WORDS = (c_uint64 * (1 << 59)).from_address(0)
_HALVES = (c_uint32 * (1 << 60)).from_address(0)
_ONE_KEYWORD, _SEVERAL_KEYWORDS = 2, 3  # tags of a `clang::Selector`
_PLAIN_RECORD = 55  # `clang::Decl::Kind` of a C struct


class Class:
    """Values of `clang::Stmt::StmtClass`."""

    WHILE, LABEL, VA_ARG, UNARY, SIZEOF, TYPE_TRAIT, TEMPLATE_ARGUMENT, STRING = 1, 2, 3, 4, 5, 7, 9, 10
    STATEMENT_EXPR, SOURCE_LOCATION, SIZEOF_PACK, REQUIRES, PSEUDO_OBJECT, PREDEFINED = 11, 12, 13, 16, 18, 19
    PAREN, OPAQUE, OFFSETOF, OBJC_STRING, SELECTOR, PROTOCOL, MESSAGE, IVAR = 21, 25, 26, 28, 29, 30, 32, 33
    WRITEBACK, DICTIONARY, BOXED, OBJC_BOOL, AVAILABLE, OBJC_ARRAY, MEMBER = 35, 37, 38, 39, 40, 41, 46
    MATERIALIZE, LAMBDA, INTEGER, INIT_LIST, IMPLICIT_ZERO, GNU_NULL, CLEANUPS = 48, 51, 52, 53, 54, 57, 59
    CONSTANT, FLOAT, SWIZZLE, NAME, CONCEPT, COMPOUND_LITERAL, CHARACTER = 60, 61, 63, 69, 73, 74, 76
    IMPLICIT_CAST, LAST_CAST, CALL, USER_LITERAL, OPERATOR_CALL, MEMBER_CALL, TYPEID = 77, 86, 87, 88, 89, 90, 94
    THROW, THIS, INITIALIZER_LIST, SCALAR_ZERO, REWRITTEN, PAREN_INIT, NULLPTR, NOEXCEPT = (
        95,
        96,
        97,
        98,
        99,
        101,
        102,
        103,
    )
    NEW, INHERITED_CONSTRUCT, DELETE, DEFAULT_INIT, DEFAULT_ARGUMENT, CONSTRUCT = 104, 105, 108, 109, 110, 111
    TEMPORARY_OBJECT, BOOL, BIND_TEMPORARY, BLOCK, BINARY, COMPOUND_ASSIGN, ATOMIC = 112, 113, 114, 115, 116, 117, 118
    SUBSCRIPT, ARRAY_COPY, CONDITIONAL, SHORT_CONDITIONAL, ATTRIBUTED, SWITCH = 121, 122, 125, 126, 127, 128
    DEFAULT, CASE, RETURN, FOR_IN, AUTORELEASE, OBJC_TRY, OBJC_THROW = 129, 130, 135, 136, 137, 138, 139
    SYNCHRONIZED, FINALLY, OBJC_CATCH, EMPTY, IF, GOTO, FOR, DO = 140, 141, 142, 216, 219, 220, 221, 222
    DECLARATION, CONTINUE, COMPOUND, TRY, RANGE_FOR, CATCH, BREAK = 223, 226, 227, 229, 230, 231, 232

    EXPRESSIONS = range(VA_ARG, ATTRIBUTED)
    CASTS = range(IMPLICIT_CAST, LAST_CAST + 1)


class CastKind:
    """Values of `clang::CastKind`."""

    BITS, PLACE_BITS, VALUE_BITS, LOAD, NOTHING, TO_DERIVED, TO_BASE, TO_BASE_UNCHECKED = range(1, 9)
    ARRAY_DECAY, FUNCTION_DECAY, NULL, USER, CONSTRUCTOR, SPLAT = 11, 12, 13, 19, 20, 26


_BINARY_OPERATORS = (
    *(".*", "->*", "*", "/", "%", "+", "-", "<<", ">>", "<=>", "<", ">", "<=", ">=", "==", "!=", "&", "^", "|"),
    *("&&", "||", "=", "*=", "/=", "%=", "+=", "-=", "<<=", ">>=", "&=", "^=", "|=", ","),
)
_UNARY_OPERATORS = ("x++", "x--", "++", "--", "&", "*", "+", "-", "~", "!", "real", "imag", "extension", "co_await")

# Byte offset of the one operand of each class that has one.
_OPERAND = {
    **dict.fromkeys(Class.CASTS, 16),
    **dict.fromkeys((Class.UNARY, Class.TEMPLATE_ARGUMENT, Class.STATEMENT_EXPR, Class.OPAQUE, Class.BOXED), 16),
    **dict.fromkeys((Class.OBJC_STRING, Class.WRITEBACK, Class.CLEANUPS, Class.CONSTANT, Class.SWIZZLE), 16),
    **dict.fromkeys((Class.INITIALIZER_LIST, Class.REWRITTEN, Class.ARRAY_COPY, Class.MEMBER, Class.LABEL), 16),
    **dict.fromkeys((Class.PAREN, Class.BIND_TEMPORARY, Class.IVAR, Class.DEFAULT, Class.DELETE), 24),
    **dict.fromkeys((Class.ATTRIBUTED, Class.RETURN), 8),
    Class.COMPOUND_LITERAL: 32,
}


def _word(address: int) -> int:
    value: int = _WORDS[address >> 3]
    return value


def _half(address: int) -> int:
    value: int = _HALVES[address >> 2]
    return value


def _words(address: int, count: int) -> list[int]:
    start = address >> 3
    values: list[int] = _WORDS[start : start + count]
    return values


def _flag(node: int, bit: int) -> bool:
    return bool(_WORDS[node >> 3] >> bit & 1)


def class_of(node: int) -> int:
    value: int = _HALVES[node >> 2] & 0xFF
    return value


def type_of(expression: int) -> int:
    value: int = _WORDS[(expression >> 3) + 1]
    return value


def is_const(canonical_type: int) -> bool:
    return bool(canonical_type & 1)


def is_place(expression: int) -> bool:
    return bool(_half(expression) >> 8 & 3)


def is_unresolved(expression: int) -> bool:
    """Whether the expression has a dependent type or contains an error."""
    return bool(_half(expression) >> 13 & 0b10100)


def operand(node: int) -> int:
    """The one operand, base or nested statement of a class in `_OPERAND`."""
    value: int = _WORDS[(node + _OPERAND[_HALVES[node >> 2] & 0xFF]) >> 3]
    return value


def operands(node: int) -> list[int]:
    """Both sides of a binary operator or a subscript."""
    return _words(node + 16, 2)


def materialized(node: int) -> int:
    value = _word(node + 16)
    return _word((value & ~7) + 40) if value & 7 else value  # tagged: a lifetime-extended temporary's declaration


def cast_kind(node: int) -> int:
    value: int = _HALVES[node >> 2] >> 18 & 0x7F
    return value


def binary_operator(node: int) -> str:
    return _BINARY_OPERATORS[_half(node) >> 18 & 0x3F]


def unary_operator(node: int) -> str:
    return _UNARY_OPERATORS[_half(node) >> 18 & 0x1F]


def conditional(node: int) -> list[int]:
    """Condition and both branches. For `a ?: b`, the shared operand comes before them."""
    return _words(node + 24, 3 if class_of(node) == Class.CONDITIONAL else 4)


def shared_operand(short_conditional: int) -> int:
    """The opaque value through which `a ?: b` uses `a` twice."""
    return _word(short_conditional + 56)


def measured_type(sizeof: int) -> int:
    argument = _word(sizeof + 16)
    return _word(argument) if _flag(sizeof, 21) else type_of(argument)


def small_integer(node: int) -> int | None:
    return _word(node + 16) if _half(node + 24) <= 64 else None


def string(node: int) -> str:
    width = _half(node) >> 21 & 7
    data = string_at(node + 20 + 4 * _half(node + 4), _half(node + 16) * width)
    return data.decode({1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}[width], "replace")


def referent(node: int) -> int:
    """The declaration behind a name, member, ivar, construction, default argument, block, label or goto."""
    kind = class_of(node)
    return _word(node + (24 if kind == Class.MEMBER else 8 if kind in (Class.LABEL, Class.GOTO) else 16))


def is_arrow(member: int) -> bool:
    return _flag(member, 18)


def is_qualified(member: int) -> bool:
    """Whether a member is named with its class. The flag says only that the place for that exists."""
    return _flag(member, 19) and _word(member + 48) != 0


def swizzle_name(node: int) -> str:
    return _identifier(_word(node + 24))


def call(node: int) -> list[int]:
    """The callee, then the arguments."""
    return _words(node + (_half(node) >> 24), 1 + _half(node + 16))


def constructor_arguments(node: int) -> list[int]:
    return _words(node + (40 if class_of(node) == Class.CONSTRUCT else 48), _half(node + 32))


def zeroes_first(construction: int) -> bool:
    return _flag(construction, 22)


def is_braced(construction: int) -> bool:
    return _flag(construction, 20)


def is_array_new(node: int) -> bool:
    return _flag(node, 19)


def placement_count(node: int) -> int:
    return _half(node + 4)


def initializers(node: int) -> list[int]:
    """One resolved initializer for each base and field, or for each leading element, of a braced or bracketed list."""
    if class_of(node) == Class.PAREN_INIT:
        return _words(node + 48, _half(node + 16))
    start = _word(node + 16)
    return _words(start, (_word(node + 24) - start) >> 3)


def filler_or_union_field(node: int) -> int:
    """For an array, the initializer of the remaining elements. For a union, the field that is initialized."""
    return _word(node + (40 if class_of(node) == Class.PAREN_INIT else 56)) & ~7


def capture_initializers(lambda_: int, count: int) -> list[int]:
    return _words(lambda_ + 32, count)


def pseudo_object(node: int) -> tuple[list[int], int]:
    """The steps that a property or subscript stands for, and the one that gives its value (0 for none)."""
    counts = _half(node + 4)
    parts = _words(node + 16, counts & 0xFFFF)
    return parts[1:], parts[counts >> 16] if counts >> 16 else 0


def is_plain_assignment(pseudo_object_: int) -> bool:
    return class_of(_word(pseudo_object_ + 16)) == Class.BINARY


class Message(NamedTuple):
    """`method` is 0 for an undeclared selector. `receiver` is a type for a class, and 0 for `super`'s instance."""

    method: int
    selector: str
    to_class: bool
    receiver: int
    arguments: list[int]


def message(node: int) -> Message:
    bits, target, receiver = _half(node + 24), _word(node + 16), _word(node + 40)
    count, kind, declared = bits & 0xFFFF, bits >> 16 & 0xFF, bits >> 24 & 1
    receiver = (_word(receiver) if kind == 0 else 0) if kind in (0, 3) else receiver
    selector = "" if declared else _selector(target)
    return Message(target if declared else 0, selector, kind in (0, 2), receiver, _words(node + 48, count))


def collection_items(node: int) -> list[int]:
    """The items of `@[...]`, or the keys and values of `@{...}` in turn."""
    count = _half(node + 16) & 0x7FFFFFFF
    return _words(node + 40, count * (2 if class_of(node) == Class.DICTIONARY else 1))


def _selector(tagged: int) -> str:
    """A message's own count of arguments says nothing: it may be variadic."""
    target, form = tagged & ~7, tagged & 3
    if form != _SEVERAL_KEYWORDS:
        return _identifier(target) + ":" * (form == _ONE_KEYWORD)
    count = _half(target) - 3  # the stored number counts three other kinds of name first
    return "".join(_identifier(part) + ":" for part in _words(target + 16, count))


def _identifier(info: int) -> str:
    entry = _word(info + 16) if info else 0
    return string_at(entry + 16, _word(entry)).decode("utf-8", "replace") if entry else ""


def statements(compound: int) -> list[int]:
    return _words(compound + 16, _half(compound + 4))


def declarations(statement: int) -> list[int]:
    group = _word(statement + 8)
    return _words((group & ~1) + 8, _half(group & ~1)) if group & 1 else [group]


def _optional(address: int, *present: bool) -> list[int]:
    stored = iter(_words(address, sum(present)))
    return [next(stored) if here else 0 for here in present]


def if_parts(node: int) -> list[int]:
    """Init, declared variable, condition, then, else."""
    return _optional(node + 16, _flag(node, 13), _flag(node, 12), True, True, _flag(node, 11))


def is_constexpr_if(node: int) -> bool:
    return _half(node) >> 8 & 7 == 1


def switch_parts(node: int) -> list[int]:
    """Init, declared variable, value, body."""
    return _optional(node + 24, _flag(node, 8), _flag(node, 9), True, True)


def switch_label_count(node: int) -> int:
    count, label = 0, _word(node + 8)
    while label:
        count, label = count + 1, _word(label + 16)
    return count


def case_parts(node: int) -> list[int]:
    """Value, end of a range, statement."""
    return _optional(node + 24, True, _flag(node, 8), True)


def loop_parts(node: int) -> list[int]:
    """Init, declared variable, condition, step and body of a `for`, `while` or `do`."""
    kind = class_of(node)
    if kind == Class.FOR:
        return _words(node + 8, 5)
    if kind == Class.WHILE:
        return _optional(node + 16, False, _flag(node, 8), True, False, True)
    return [0, 0, _word(node + 16), 0, _word(node + 8)]


def range_for_parts(node: int) -> list[int]:
    """Init, the hidden declaration of the range, the loop variable's declaration, body."""
    parts = _words(node + 16, 8)
    return [*parts[:2], *parts[6:]]


def for_in_parts(node: int) -> list[int]:
    """Element (a declaration or an expression), collection, body."""
    return _words(node + 8, 3)


def declared_type(value_declaration: int) -> int:
    """The type of a variable, field or function. An array parameter's is the pointer that it decays to."""
    return _word(value_declaration + 48)


def location_code(declaration: int) -> int:
    return _half(declaration + 24)


def parsed_declarations(unit: int) -> list[int]:
    """What is written at the top level. A precompiled header's part is left out, unless clang has had to load it."""
    return _written_from(_word(unit + 56))


def member_declarations(record_definition: int) -> list[int]:
    """Of a class that comes from a precompiled header, only those that clang has had to load."""
    return _written_from(_word(record_definition + 80))


def _written_from(declaration: int) -> list[int]:
    found = []
    while declaration:
        if not is_implicit(declaration):
            found.append(declaration)
        declaration = _word(declaration + 8) & ~7
    return found


def is_implicit(declaration: int) -> bool:
    return bool(_half(declaration + 28) >> 9 & 1)


def initializer(variable: int) -> int:
    """Of a variable that has one, which must be loaded. Clang wraps it in order to evaluate it, or to load it."""
    value = _word(variable + 88)
    return _word((value & ~7) + 8) if value & 7 else value


def field_initializer(field: int) -> int:
    """Odd if it is in a precompiled header, from which `Api.field_initializer` loads it."""
    bits = _half(field + 68)
    if bits >> 2 & 3 not in (1, 2):
        return 0
    value = _word(field + 72)
    return _word(value) if bits & 1 and value else value  # a bit-field stores it beside its width


def base_types(record_definition: int) -> list[int]:
    """The direct bases of a C++ class. A C struct has no room for them, and must not be passed."""
    data = _word(record_definition + 128)
    first = _word(data + 24) if data else 0
    if first & 1:
        raise ValueError("the bases are still in a precompiled header")
    return [_word(_word(first + 24 * index + 16)) for index in range(_half(data + 16))] if first else []


def is_cxx_record(declaration: int) -> bool:
    return _half(declaration + 28) & 0x7F != _PLAIN_RECORD


def constructor_initializers(constructor: int) -> list[tuple[int, int]]:
    """Field (0 for a base or a delegate) and value, implicit ones included, in the order in which they run."""
    first = _word(constructor + 168)
    found = []
    for item in _words(first, _word(constructor + 80) >> 44 & 0x1FFFF if first else 0):
        target = _word(item)
        found.append((target & ~7 if target & 7 else 0, _word(item + 8)))
    return found
