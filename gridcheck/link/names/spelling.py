"""Spells out a symbolic text case by case, freely or against a list of names."""

from __future__ import annotations

import itertools
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.budget import spend
from gridcheck.link.names.cases import Cases, NameCase, union
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import Rewriter, branches, symbols
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.text import (
    Decimal,
    Either,
    Part,
    Text,
    Wildcard,
    all_parts,
    characters_of,
    spelled,
    spelling,
    text_of,
)

UNKNOWN = "\ufffd"  # stands for characters that are not known
DECLARED = "\ufffc"  # and for those that depend only on inputs in a declared domain
_NUMBER = re.compile(r"-?\d+")
_WORD = re.compile(r"[\w:]+")
_ANYTHING = ".*"
_MOST_OPTIONS = 200
_SAMPLED = (2, 4, 1, 32)
_MOST_VALUES = 24

Parts = tuple[Part, ...]
Option = tuple[Term, Parts]


class TooMany(Exception):
    """A text has more spellings than are worth listing."""


class Stray(NamedTuple):
    """Where `condition` holds in `case`, the text is none of the names. `open` is the unbounded part at fault.

    `unspelled` counts the parts that come after the point at which the text leaves the names.
    """

    case: NameCase
    condition: Term
    unspelled: int
    open: Decimal | Wildcard | None = None


@dataclass
class Matches:
    found: dict[str, list[NameCase]] = field(default_factory=dict)
    strays: list[Stray] = field(default_factory=list)


class Speller:
    def __init__(self, cases: Cases) -> None:
        self._cases = cases
        self._flat: dict[Either, list[Option]] = {}
        self._whole_supports: dict[int, tuple[Parts, frozenset[Term]]] = {}  # holding the parts keeps their id theirs
        self._sources: dict[object, Parts] = {}
        self._words: dict[Either, bool] = {}
        self._supports: dict[Either, frozenset[Term]] = {}
        self._settled: dict[tuple[Part, frozenset[tuple[Term, int]]], Parts] = {}

    def match(self, text: Text, case: NameCase, names: Sequence[str]) -> Matches:
        """`names` are sorted. The cases found are not plainly empty, but the solver has not been asked.

        The strays that come nearest to a name are first.
        """
        result = Matches()
        stack: list[tuple[str, Parts, NameCase]] = [("", text.parts, case)]
        while stack:
            prefix, parts, case = stack.pop()
            while parts and isinstance(parts[0], str):
                prefix, parts = prefix + parts[0], parts[1:]
            first = next(starting_with(prefix, names), None)
            if first is None or (not parts and first != prefix):
                result.strays.append(Stray(case, t.TRUE, len(parts)))
            elif not parts:
                result.found.setdefault(prefix, []).append(case)
            else:
                options = self._options(parts[0], case)
                if options is None:
                    assert isinstance(parts[0], Decimal | Wildcard)
                    options = _offered(parts, prefix, names)
                    other = t.negate(t.any_of(held for held, _ in options))
                    result.strays.append(Stray(case, other, len(parts), parts[0] if options else None))
                spend(len(options))
                for held, chosen in reversed(options):
                    start = prefix + chosen[0] if chosen and isinstance(chosen[0], str) else prefix
                    if next(starting_with(start, names), None) is None:
                        result.strays.append(Stray(case, held, len(parts) - 1))
                    elif narrower := self._cases.narrow(case, held):
                        stack.append((prefix, chosen + parts[1:], narrower))
        result.strays.sort(key=lambda stray: stray.unspelled)
        return result

    def spell(self, text: Text, case: NameCase, limit: int, blank: frozenset[Term]) -> list[tuple[str, NameCase]]:
        """Each spelling of a source. A word that is still open, and only in the `blank` inputs, is DECLARED."""
        found = list(itertools.islice(self.spellings(text, case, False, blank), limit + 1))
        if len(found) > limit:
            raise TooMany
        return found

    def spellings(
        self, text: Text, case: NameCase, numbers: bool, blank: frozenset[Term] = frozenset()
    ) -> Iterator[tuple[str, NameCase]]:
        """With `numbers`, the solver lists the values of a number that the case leaves open."""
        stack: list[tuple[str, Parts, NameCase]] = [("", text.parts, case)]
        while stack:
            before, parts, case = stack.pop()
            spend(2 + len(parts) // 4)
            if not self._cases.possible(case):
                continue
            parts = self._put_in(parts, case, blank)
            if parts and isinstance(parts[0], str):
                before, parts = before + parts[0], parts[1:]
            if not parts:
                yield before, case
                continue
            for held, chosen in reversed(self._options(parts[0], case) or self._listed(parts[0], case, numbers)):
                if narrower := self._cases.narrow(case, held):
                    stack.append((before, chosen + parts[1:], narrower))

    def _put_in(self, parts: Parts, case: NameCase, blank: frozenset[Term]) -> Parts:
        """Many names share one source, which depends on only a few of the values that their cases pin."""
        if id(parts) not in self._whole_supports:
            open_parts = (part for part in parts if not isinstance(part, str))
            self._whole_supports[id(parts)] = parts, frozenset().union(*map(self._support, open_parts))
        support = self._whole_supports[id(parts)][1]
        pins = {s: min(values) for s, values in case.allowed.items() if len(values) == 1 and s in support}
        key = (id(parts), blank, frozenset(pins.items()))
        if key not in self._sources:
            result, settled = self._pinned(parts, pins, {}), blank.union(pins)
            if blank and len(result) > 1:
                result = text_of(
                    DECLARED if self._is_word(p) and self._support(p) <= settled else p for p in result
                ).parts
            self._sources[key] = result
        return self._sources[key]

    def sample(self, name: Text, source: Text, case: NameCase, turn: int) -> tuple[str, NameCase] | None:
        """One spelling of a name that has too many, in a case that settles the source's numbers too.

        Each `turn` takes other choices and other small numbers.
        """
        numbers = [part.value for text in (name, source) for part in all_parts(text) if isinstance(part, Decimal)]
        current: NameCase | None = case
        for part in name.parts:
            options = self._options(part, case) if isinstance(part, Either) else None
            for held, _ in (options[turn % len(options) :] + options) if options else ():
                if narrower := self._cases.within(current, held):
                    current = narrower
                    break
        for symbol in symbols(*(number for number in numbers if not number.finite)):
            for value in (*_SAMPLED[turn % len(_SAMPLED) :], *_SAMPLED):
                if narrower := self._cases.within(current, t.equal(symbol, value)):
                    current = narrower
                    break
        found = next(self.spellings(name, current, numbers=True), None) if current else None
        return None if found is None or UNKNOWN in found[0] else found

    def _is_word(self, part: Part) -> bool:
        """Whether the part chooses among names, such as those of types."""
        if not isinstance(part, Either):
            return False
        if part not in self._words:
            self._words[part] = all(
                isinstance(p, Either) or (isinstance(p, str) and _WORD.fullmatch(p)) for p in all_parts(Text((part,)))
            )
        return self._words[part]

    def _pinned(self, parts: Parts, pins: dict[Term, int], known: dict[int, Parts]) -> Parts:
        """The parts with all spelled out that the pinned values settle."""
        result: list[Part] = []
        literal: list[str] = []
        for part in parts:
            if isinstance(part, str):
                literal.append(part)
                continue
            if id(part) not in known:
                known[id(part)] = self._pinned_part(part, pins, known)
            for piece in known[id(part)]:
                if isinstance(piece, str):
                    literal.append(piece)
                else:
                    result += ["".join(literal), piece] if literal else [piece]
                    literal.clear()
        return (*result, "".join(literal)) if literal else tuple(result)

    def _pinned_part(self, part: Decimal | Wildcard | Either, pins: dict[Term, int], known: dict[int, Parts]) -> Parts:
        relevant = frozenset([(symbol, pins[symbol]) for symbol in pins.keys() & self._support(part)])
        if (part, relevant) not in self._settled:
            value = self._cases.pinned(part.condition if isinstance(part, Either) else part_term(part), relevant).value
            result: Parts = (part,)
            if value is not None and isinstance(part, Either):
                result = self._pinned((part.then if value else part.otherwise).parts, pins, known)
            elif value is not None:
                result = (str(value) if isinstance(part, Decimal) else characters_of(value),)
            self._settled[part, relevant] = result
        return self._settled[part, relevant]

    def _support(self, part: Part) -> frozenset[Term]:
        if isinstance(part, str):
            return frozenset()
        if not isinstance(part, Either):
            return self._cases.support(part_term(part))
        if part not in self._supports:
            inner = map(self._support, (*part.then.parts, *part.otherwise.parts))
            self._supports[part] = self._cases.support(part.condition).union(*inner)
        return self._supports[part]

    def _listed(self, part: Part, case: NameCase, numbers: bool) -> list[Option]:
        assert isinstance(part, Decimal | Wildcard)
        term = self._cases.reduce(case, part_term(part))
        wanted = term in case.allowed or (isinstance(part, Decimal) and (numbers or term.op != "sym"))
        values = self._cases.values(case, term, _MOST_VALUES) if wanted else None
        if values is None:
            return [(t.TRUE, (UNKNOWN,))]
        return [(t.equal(term, v), (str(v) if isinstance(part, Decimal) else characters_of(v),)) for v in values]

    def _options(self, part: Part, case: NameCase) -> list[Option] | None:
        """What may stand in the part's place, or None if the part does not tell."""
        if isinstance(part, Either):
            if part not in self._flat:
                fork = [(part.condition, part.then.parts), (t.negate(part.condition), part.otherwise.parts)]
                self._flat[part] = self._flatten(part) or fork
            return self._flat[part]
        assert not isinstance(part, str)
        term = self._cases.reduce(case, part_term(part))
        if isinstance(part, Wildcard):
            return None if term.value is None else [(t.TRUE, (characters_of(term.lo),))]
        values = t.value_cases(term)
        return [(held, (str(value),)) for value, held in sorted(values.items())] if values else None

    def _flatten(self, part: Either) -> list[Option] | None:
        """A small tree of choices as one list. If it spells `c ? a : b`, then a and b are spelled apart."""
        tested = (
            atom for test in t.conjuncts(part.condition) if test.op in ("eq", "ne") for atom in _atoms(test.args[0])
        )
        selector = next((atom for atom in tested if atom.op == "ite" and not atom.finite), None)
        ways = branches(selector) if selector else {}
        if selector is None or len(ways) > _MOST_VALUES:
            return self._leaves(part, t.TRUE, Rewriter({}, kinds=t.HANDLE))
        options: list[Option] = []
        for value, held in ways.items():
            if (leaves := self._leaves(part, held, Rewriter({selector: value}))) is None:
                return None
            options += leaves
        return options

    def _leaves(self, part: Either, given: Term, change: Rewriter) -> list[Option] | None:
        """One entry for each outcome, however it is reached."""
        start = self._cases.root and self._cases.narrow(self._cases.root, given)
        leaves: dict[Parts, list[Term]] = {}
        stack: list[tuple[Parts, Parts, NameCase]] = [((), (part,), start)] if start else []
        for _ in range(_MOST_OPTIONS * 8):
            if not stack:
                return [(union(conditions), parts) for parts, conditions in leaves.items()]
            done, parts, case = stack.pop()
            if not parts:
                leaves.setdefault(done, []).append(self._cases.condition(case))
            elif isinstance(head := parts[0], Either):
                test = change(head.condition)
                for held, text in ((t.negate(test), head.otherwise), (test, head.then)):
                    if narrower := self._cases.narrow(case, held):
                        stack.append((done, text.parts + parts[1:], narrower))
            elif isinstance(head, str) and done and isinstance(done[-1], str):
                stack.append(((*done[:-1], done[-1] + head), parts[1:], case))
            else:
                stack.append(((*done, head), parts[1:], case))
        return None


def _atoms(term: Term) -> list[Term]:
    return [atom for monomial in t.polynomial(term) for atom in monomial]


def part_term(part: Decimal | Wildcard) -> Term:
    return part.value if isinstance(part, Decimal) else spelling(part.handle)


def starting_with(prefix: str, names: Sequence[str]) -> Iterator[str]:
    for index in range(bisect_left(names, prefix), len(names)):
        if not names[index].startswith(prefix):
            return
        yield names[index]


def _offered(parts: Parts, prefix: str, names: Sequence[str]) -> list[Option]:
    """What the names have in the place of an open number or an unknown string, which is the first of `parts`."""
    part, following, start = parts[0], parts[1] if len(parts) > 1 else None, len(prefix)
    pieces: set[str] = set()
    if isinstance(part, Wildcard):
        shape = re.compile("".join(map(_shape, parts[1:])) + r"\Z")
        for name in starting_with(prefix, names):
            found = shape.search(name, start)
            while found:
                pieces.add(name[start : found.start()])
                # Where the rest is known, `and` + `bfloat16` is the reading, and `andb` + `float16` is not.
                longer = _ANYTHING in shape.pattern and found.start() < len(name)
                found = shape.search(name, found.start() + 1) if longer else None
        return [(spelled(part.handle, piece), (piece,)) for piece in sorted(pieces)]
    assert isinstance(part, Decimal)
    whole: set[str] = set()  # if what follows is always wrong, the fault is there and not in this number
    for name in starting_with(prefix, names):
        if number := _NUMBER.match(name, start):
            whole.add(number[0])
            ends = range(start + 1, number.end() + 1)
            if following is None:
                ends = range(len(name), number.end() + 1)
            pieces.update(
                name[start:e] for e in ends if not isinstance(following, str) or name.startswith(following, e)
            )
    numbers = sorted(int(piece) for piece in pieces or whole if piece != "-" and str(int(piece)) == piece)
    return [(t.equal(part.value, number), (str(number),)) for number in numbers]


def _shape(part: Part) -> str:
    """A regular expression that matches all that the part can spell."""
    shapes = _few_shapes(part, {})
    return _ANYTHING if shapes is None else f"(?:{'|'.join(sorted(shapes))})"


def _few_shapes(part: Part, known: dict[Either, set[str] | None]) -> set[str] | None:
    def of_text(text: Text) -> set[str] | None:
        result = {""}
        for inner in text.parts:
            endings = _few_shapes(inner, known)
            if endings is None or len(result) * len(endings) > _MOST_OPTIONS:
                return None
            result = {start + ending for start in result for ending in endings}
        return result

    if not isinstance(part, Either):
        return {
            re.escape(part) if isinstance(part, str) else _NUMBER.pattern if isinstance(part, Decimal) else _ANYTHING
        }
    if part not in known:
        then, otherwise = of_text(part.then), of_text(part.otherwise)
        known[part] = then and otherwise and then | otherwise
    return known[part]


def text_terms(text: Text) -> list[Term]:
    """All that decides how a text is spelled."""
    parts = (part for part in all_parts(text) if not isinstance(part, str))
    return list(dict.fromkeys(part.condition if isinstance(part, Either) else part_term(part) for part in parts))


def spelled_by(text: Text, model: Model) -> str:
    def piece(part: Part) -> str:
        if isinstance(part, Either):
            return spelled_by(part.then if model(part.condition) else part.otherwise, model)
        if isinstance(part, Wildcard):
            return characters_of(model(part_term(part)))
        return part if isinstance(part, str) else str(model(part.value))

    return "".join(map(piece, text.parts))


def cut_down_to(wanted: Wildcard, text: Text) -> Text:
    """One unknown string, within the choices of the text that lead to it."""
    known: dict[Either, Parts] = {}

    def kept(part: Part) -> Parts:
        if not isinstance(part, Either):
            return (part,) if part == wanted else ()
        if part not in known:
            then, otherwise = cut(part.then), cut(part.otherwise)
            known[part] = (Either(part.condition, then, otherwise),) if then.parts or otherwise.parts else ()
        return known[part]

    def cut(inner: Text) -> Text:
        return Text(tuple(piece for part in inner.parts for piece in kept(part)))

    return cut(text)
