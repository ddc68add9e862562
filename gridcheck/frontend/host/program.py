"""The host code of a tree, as one program. A file is parsed only when its text says that it may hold an answer."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from gridcheck.errors import GridcheckError
from gridcheck.frontend.host.accessors import accessor_of
from gridcheck.frontend.host.classes import aliases_in, class_heads, heads_in_macros
from gridcheck.frontend.host.instantiations import ONLY_INSTANTIATES
from gridcheck.frontend.host.layers import HostLayers
from gridcheck.frontend.host.readings import HeaderReadings
from gridcheck.frontend.host.unit import HostUnit, Template, initializer_references
from gridcheck.ir.nodes import Function, Global, Location, first_word
from gridcheck.ir.program import Dependencies, SourceProblem
from gridcheck.project.reads import Oracle, Reads, memoized
from gridcheck.project.search import HostText, Mention, Role
from gridcheck.project.text import find_defect
from gridcheck.project.tree import SourceTree

_Found = tuple[Function | Template, HostUnit]
_Answer = TypeVar("_Answer")
_Defined = TypeVar("_Defined", Function, Global)

# One source that really includes a header is enough to search it. Other fragments are read in each.
_HEADER_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".h++")
_SOURCES_TRIED_PER_HEADER = 4
_MOST_READINGS = 16
_MODELLED = "modelled"  # marks a stub whose body serves clang's constant expressions and says nothing to the evaluator


class HostProgram(Oracle):
    """The `Program` of C, C++ and Objective-C sources."""

    def __init__(self, tree: SourceTree) -> None:
        super().__init__()
        self.tree = tree
        self._text = HostText.of(tree)
        self._layers = HostLayers(tree)
        self._homes: dict[Function | Global, HostUnit] = {}
        self._problems: dict[str, list[SourceProblem]] = {}
        self._defects: dict[str, list[SourceProblem]] = {}
        self._recorders = [Dependencies()]
        self._answers: dict[Hashable, tuple[Any, Dependencies, Reads]] = {}

    @property
    def problems(self) -> list[SourceProblem]:
        unreadable = (SourceProblem(Location(path, 1), why, fatal=True) for path, why in self._text.unreadable.items())
        return list(dict.fromkeys((*unreadable, *self.problems_of(self._problems))))

    def problems_of(self, paths: Iterable[str]) -> list[SourceProblem]:
        return list(dict.fromkeys(problem for path in paths for problem in self._problems.get(path, ())))

    @property
    def touched(self) -> set[str]:
        """Every project file that an answer so far depended on."""
        return self._recorders[0].files

    @contextmanager
    def recording(self) -> Iterator[Dependencies]:
        self._recorders.append(Dependencies())
        try:
            yield self._recorders[-1]
        finally:
            self._recorders.pop()

    def depend_on(self, item: Function | Global) -> None:
        """Records the files behind something that was an answer before this recording began."""
        self._note(files=self._homes[item].files if item in self._homes else [item.at.path])

    def mentions(self, identifier: str, path: str | None = None) -> list[Location]:
        uses = self._uses(first_word(identifier), None)
        return sorted({Location(use.path, use.line) for use in uses if path in (None, use.path)})

    def functions_calling(self, short_name: str, path: str | None = None) -> list[Function]:
        word, roots = first_word(short_name), self._text.roots
        return self.remembered(("calling", short_name, path), lambda: self._users(word, roots, path))

    def unread_uses(self, short_name: str, path: str | None = None) -> list[tuple[Location, str]]:
        found = []
        for at in self.mentions(short_name, path):
            for unit in self._units_for(at.path, self._text.roots)[:1]:
                holders = unit.holding(at)
                if not self._concrete((item, unit) for item in holders) and (holders or any(unit.problems())):
                    found.append((at, holders[0].name if holders else ""))
        return found

    def functions_naming(
        self, word: str, declared_in: Collection[str], outside: frozenset[str] = frozenset()
    ) -> list[Function]:
        roots = self._text.roots_seeing(declared_in)

        def search() -> list[Function]:
            found = self._concrete(self._holding(self._touching(word, roots, outside), word, roots))
            return [each for each in found if each.owner is None or _word_of(_scope(each.name)) not in outside]

        return self.remembered(("naming", word, roots, outside), search)

    def files_to_search(self, word: str, declared_in: Collection[str], outside: frozenset[str]) -> list[str]:
        roots = self._text.roots_seeing(declared_in)
        question = ("to search", word, roots, outside)
        return self.remembered(question, lambda: sorted({use.path for use in self._touching(word, roots, outside)}))

    def _touching(self, word: str, roots: Collection[str], outside: frozenset[str]) -> list[Mention]:
        return [use for use in self._uses(word, roots) if not outside or use.method_of not in outside]

    def files_naming(self, *words: str) -> list[str]:
        return sorted(set.intersection(*({mention.path for mention in self._search(word)} for word in words)))

    def callers(self, function: Function) -> list[Function]:
        callers = self.remembered(("callers", function.key, function.at), lambda: self._callers(function))
        groups = self._readings(function.at.path) if function in self._homes else []
        apart = {path for group in groups if self._homes[function].path not in group for path in group}
        return [caller for caller in callers if len(groups) < 2 or caller.at.path not in apart]

    def referring_globals(self, function: Function) -> list[Global]:
        roots = self._roots_seeing(function)
        paths = sorted({use.path for use in self._uses(function.word, roots)})
        return self._adopt(
            (variable, unit)
            for path in paths
            for unit in self._units_for(path, roots)
            for variable in unit.globals_in(path)
            if any(used.key == function.key for used in initializer_references(variable))
        )

    def definitions(self, function: Function) -> list[Function]:
        if function.library and (_MODELLED in function.attributes or function.body is None):
            return []
        if function.body is not None:
            return [function]
        return self.remembered(
            ("definitions", function.key, function.at),
            lambda: (
                self._linked(
                    function,
                    self._defined(function.name, function.owner is not None, _is_instance(function), function.at.path),
                )
                or self._accessors(function)
            ),
        )

    def global_definition(self, variable: Global) -> Global | None:
        if variable.defined:
            return variable

        def search() -> list[Global]:
            paths = self._defining_files(_last_name(variable.name), "may_define_variable")
            units = ((path, unit) for path in paths for unit in self._units_for(path, self._text.roots))
            found = ((item, unit) for path, unit in units for item in unit.globals_in(path) if item.key == variable.key)
            return self._linked(variable, self._adopt(found))

        found = self.remembered(("global", variable.key, variable.at), search)
        return found[0] if len(found) == 1 else None

    def function_at(self, location: Location) -> list[Function]:
        units = self._units_for(location.path, self._text.roots)
        found = self._concrete((item, unit) for unit in units for item in unit.holding(location))
        for unit in self._other_readings(location.path, units) if found else ():
            found += self._adopt((item, unit) for item in unit.holding(location) if isinstance(item, Function))
        return found

    def named(self, qualified_suffix: str) -> list[Function]:
        return self.remembered(("named", qualified_suffix), lambda: self._defined(qualified_suffix, False))

    def methods(self, owner: str, short_name: str) -> list[Function]:
        return self.remembered(("methods", owner, short_name), lambda: self._defined(f"{owner}::{short_name}", True))

    def subclasses(self, name: str) -> list[str]:
        # Read from the text, since they may be in files that nothing else needs parsed.
        def search() -> list[str]:
            codes = {mention.path: mention.code for mention in self._search(name)}
            heads = [head for code in codes.values() for head in class_heads(code)]
            heads += self.remembered("classes in macros", lambda: list(heads_in_macros(self._text)))
            return sorted({child for child, bases in heads if name in bases})

        return self.remembered(("subclasses", name), search)

    def _note(self, files: Collection[str] = (), parsed: Collection[str] = ()) -> None:
        for recorder in self._recorders:
            recorder.files.update(files)
            recorder.parsed.update(parsed)

    def remembered(self, question: Hashable, compute: Callable[[], list[_Answer]]) -> list[_Answer]:
        if question not in self._answers:
            with self.recording() as dependencies, Reads() as reads:
                self._answers[question] = (compute(), dependencies, reads)
        answer, dependencies, reads = self._answers[question]
        reads.replay()
        self._note(dependencies.files, dependencies.parsed)
        return list(answer)

    def _unit(self, path: str) -> HostUnit | None:
        unit = self._parse(path)
        self._note(files=unit.files if unit else [path], parsed=[path])
        return unit

    @memoized
    def _parse(self, path: str) -> HostUnit | None:
        try:
            unit = HostUnit(self.tree, path, self._layers)
        except GridcheckError as error:
            self._problems[path] = [SourceProblem(Location(path, 1), str(error), fatal=True)]
            return None
        for file in unit.files - self._defects.keys():
            defect = find_defect(self._text.text(file))
            self._defects[file] = (
                [SourceProblem(Location(file, defect.line), defect.message, fatal=True)] if defect else []
            )
        self._problems[path] = [*(p for file in sorted(unit.files) for p in self._defects[file]), *unit.problems()]
        return unit

    def _units_for(self, path: str, roots: Collection[str]) -> list[HostUnit]:
        """The units in which to read `path`."""
        candidates = self._text.roots_for(path, roots)
        is_header = path.lower().endswith(_HEADER_SUFFIXES)
        units = []
        for root in candidates[:_SOURCES_TRIED_PER_HEADER] if is_header else candidates:
            if (unit := self._unit(root)) and path in unit.files:
                units.append(unit)
                if is_header:
                    break
        # Each include of it was under a condition that is false without the build's own macros.
        if candidates and not units and (unit := self._unit(path)):
            units.append(unit)
        return units

    def _readings(self, path: str) -> list[list[str]]:
        """The sources that include a header, grouped by what it means in them."""
        sources = tuple(self._text.roots_for(path, self._text.roots)) if path.lower().endswith(_HEADER_SUFFIXES) else ()
        return HeaderReadings.of(self.tree).groups(path, sources)[:_MOST_READINGS] if len(sources) > 1 else []

    def _other_readings(self, path: str, known: list[HostUnit]) -> Iterator[HostUnit]:
        for group in self._readings(path):
            if not any(unit.path in group for unit in known) and (unit := self._unit(group[0])) and path in unit.files:
                yield unit

    def _search(self, word: str, within: Collection[str] | None = None) -> list[Mention]:
        mentions = self._text.mentions(word, within)
        self._note({mention.path for mention in mentions})
        return mentions

    def _expand(
        self, word: str, roots: Collection[str] | None, role: Role, near: Collection[str] = ()
    ) -> list[Mention]:
        """The mentions of `word` in a role or a `near` file, with one inside a macro replaced by its uses."""
        text = self._text
        within = None if roots is None else text.files_of(roots)
        found = text.mentions(word, within, role) + (text.mentions(word, near) if near else [])
        self._note({mention.path for mention in found})
        macros = [each for each in text.macros_pasting(word) if within is None or each[0] in within]
        macros += dict.fromkeys((mention.path, mention.macro, "") for mention in found if mention.macro)
        for path, macro, argument in macros:
            visible = text.files_of(text.roots_seeing([path]))
            spelling = {mention.path for mention in self._search(argument)} if argument else visible
            for mention in text.mentions(macro, visible if within is None else visible & within):
                if mention.macro and (mention.path, mention.macro, argument) not in macros:
                    macros.append((mention.path, mention.macro, argument))
                if mention.macro or mention.path in spelling:
                    self._note([mention.path])
                    found.append(mention)
        return [mention for mention in found if not mention.macro]

    def _uses(self, word: str, roots: Collection[str] | None) -> list[Mention]:
        return self._expand(word, roots, "may_use")

    def _defining_files(self, word: str, role: Role) -> list[str]:
        return sorted({mention.path for mention in self._expand(word, None, role)})

    def _users(self, word: str, roots: Collection[str], only: str | None = None) -> list[Function]:
        return self._concrete(self._using(word, roots, only))

    def _using(self, word: str, roots: Collection[str], only: str | None = None) -> Iterator[_Found]:
        return self._holding([use for use in self._uses(word, roots) if only in (None, use.path)], word, roots)

    def _holding(self, mentions: list[Mention], word: str, roots: Collection[str]) -> Iterator[_Found]:
        by_file: dict[str, list[Mention]] = {}
        for use in mentions:
            by_file.setdefault(use.path, []).append(use)
        return (
            (item, unit)
            for path, uses in by_file.items()
            for unit in self._units_for(path, roots)
            for item in _holders(unit, uses, word)
        )

    def _concrete(self, items: Iterable[_Found], within: frozenset[str] | None = None) -> list[Function]:
        """Replaces each template with its instantiations, or with those that the roots `within` make."""
        found: list[tuple[Function, HostUnit]] = []
        for item, unit in items:
            if isinstance(item, Function):
                found.append((item, unit))
            else:
                found += ((function, self._homes[function]) for function in self._instantiations(item, within))
        return self._adopt(found)

    def _adopt(self, items: Iterable[tuple[_Defined, HostUnit]]) -> list[_Defined]:
        """One of each, in source order. Its unit is remembered."""
        distinct: dict[tuple[Location, str], _Defined] = {}
        for item, unit in items:
            self._homes[item] = unit
            distinct.setdefault((item.at, item.key), item)
        return [distinct[identity] for identity in sorted(distinct)]

    def _instantiations(self, template: Template, within: frozenset[str] | None) -> list[Function]:
        return self.remembered(
            ("instantiations", template, within), lambda: self._find_instantiations(template, within)
        )

    def _find_instantiations(self, template: Template, within: frozenset[str] | None) -> list[Function]:
        """Goes up through the templates that may call it to plain functions, and down again. Each is visited once."""
        plain: list[tuple[Function, HostUnit]] = []
        between = {(template.at, _word_of(template.name))}
        for each in (above := [template]):
            for item, unit in self._may_instantiate(each, within):
                if isinstance(item, Function):
                    plain.append((item, unit))
                elif (item.at, _word_of(item.name)) not in between:
                    between.add((item.at, _word_of(item.name)))
                    above.append(item)
        found: dict[Function, HostUnit] = {}
        for caller in (pending := self._adopt(plain)):
            unit = self._homes[caller]
            for target in unit.references(caller):
                wanted = (target.at, target.word) in between
                if wanted and target not in found and target.body is not None:
                    found[target] = self._homes[target] = unit
                    pending.append(target)
        own = (template.at, _word_of(template.name))
        return self._adopt((f, unit) for f, unit in found.items() if (f.at, f.word) == own)

    def _may_instantiate(self, template: Template, within: frozenset[str] | None) -> list[_Found]:
        def search() -> list[_Found]:
            home = template.at.path
            roots = self._text.roots_seeing([home])
            return list(self._possible_callers(template.name, home, roots if within is None else roots & within))

        return self.remembered(("may instantiate", template, within), search)

    def _possible_callers(self, name: str, home: str, roots: Collection[str]) -> Iterator[_Found]:
        scope, _, short_name = name.rpartition("::")
        word, owner = first_word(short_name), _word_of(scope)
        if word not in ("operator", owner):
            return self._using(word, roots)
        # An operator or a constructor is called without its name, so any function near its class may call it.
        paths = {home, *(use.path for use in self._uses(owner, roots) if owner)}
        stems = {_stem(path) for path in paths}
        paths.update(root for root in roots if _stem(root) in stems or not owner)
        return (
            (item, unit)
            for path in sorted(paths)
            for unit in self._units_for(path, roots)
            for item in unit.definitions_in(path)
            if isinstance(item, Function) or _word_of(item.name) not in ("operator", _word_of(_scope(item.name)))
        )

    def _roots_seeing(self, function: Function) -> frozenset[str]:
        """The roots in which `function` may be declared."""
        text, home = self._text, function.at.path
        if function.library or function.message:
            return text.roots
        if function.key.startswith(f"{home}:"):
            return text.roots_seeing([home])
        word = function.word
        declaring = {mention.path for mention in self._expand(word, None, "may_declare")}
        if function.owner is not None:
            # A method is declared once, in its class, which its definition sees.
            declaring &= text.files_of(text.roots_seeing([home]))
            declaring &= {mention.path for mention in self._search(_word_of(_scope(function.name)), declaring)}
        return text.roots_seeing([home, *declaring])

    def _callers(self, function: Function) -> list[Function]:
        roots = self._roots_seeing(function)
        candidates = self._possible_callers(function.name, function.at.path, roots)
        return [
            caller
            for caller in self._concrete(candidates, roots if len(roots) == 1 else None)
            if ONLY_INSTANTIATES not in caller.attributes
            if any(self._is_same(target, function) for target in self._homes[caller].references(caller))
        ]

    def _is_same(self, target: Function, function: Function) -> bool:
        """Two programs in one tree can each define a function of the same name and type."""
        if target.key != function.key:
            return False
        if target.at == function.at or function.body is None:
            return True
        places = [definition.at for definition in self.definitions(target)]
        return not places or function.at in places

    def _defined(self, suffix: str, is_method: bool, templates: bool = True, home: str = "") -> list[Function]:
        heads = self._expand(_word_of(suffix), None, "may_define_function")
        if is_method:
            heads = [each for each in heads if each.word != _word_of(suffix) or self._may_be_in(each, _scope(suffix))]
        paths = sorted({mention.path for mention in heads})
        if _word_of(suffix) == "operator" and home:
            # Nearly every file has the word, so only those named like the declaring header, or beside it, are read.
            paths = [path for path in paths if _stem(path) == _stem(home)] or [
                path for path in paths if os.path.dirname(path) == os.path.dirname(home)
            ][:_SOURCES_TRIED_PER_HEADER]
        if (is_method or home) and (owner := _word_of(_scope(suffix))):
            naming_owner = {mention.path for mention in self._expand(owner, None, "macro", frozenset(paths))}
            # A fragment may be included in the middle of a namespace.
            paths = [path for path in paths if path in naming_owner or not (is_method or path in self._text.roots)]
        found = [
            (item, unit)
            for path in paths
            for unit in self._units_for(path, self._text.roots)
            for item in unit.definitions_in(path)
            if f"::{item.name}".endswith(f"::{suffix.removeprefix('::')}")
            if templates or isinstance(item, Function)
        ]
        # A call that sees no body of a template links to an instantiation in a file that defines it.
        return self._concrete(found, frozenset(unit.path for _, unit in found) if home else None)

    def _may_be_in(self, head: Mention, owner: str) -> bool:
        """A definition that names another class is of that one, unless its file makes the name an alias."""
        written = head.qualifier
        if written is None or written == _word_of(owner):
            return True
        return written in aliases_in(head.code)

    def _accessors(self, method: Function) -> list[Function]:
        if not method.message or method.owner is None:
            return []
        name = method.name.partition("::")[0]
        implements = (
            each for each in self._search(name) if each.code[: each.start].rstrip().endswith("@implementation")
        )
        units = (unit for each in implements for unit in self._units_for(each.path, self._text.roots))
        ivars = {unit.unit.accessors(name).get(method.short_name) for unit in units}
        return [accessor_of(method, method.owner, ivar) for ivar in sorted(filter(None, ivars))]

    def _linked(self, declaration: _Defined, candidates: list[_Defined]) -> list[_Defined]:
        """The candidates that define `declaration`. Those that include it win over another program's namesakes."""
        matching = [item for item in candidates if item.key == declaration.key]
        return [item for item in matching if declaration.at.path in self._homes[item].files] or matching


def _holders(unit: HostUnit, uses: list[Mention], word: str) -> Iterator[Function | Template]:
    """The definitions in which `uses` stand, not counting a definition's own name."""
    named: set[Function | Template] = set()
    for use in uses:
        line = use.line
        holders = unit.holding(Location(use.path, line))
        if not holders and (call_line := use.macro_call_line):
            holders = unit.holding(Location(use.path, call_line))
        for item in holders:
            is_head = item.at == (use.path, line) and _word_of(item.name) == word and use.may_define_function
            if is_head and item not in named:
                named.add(item)
            else:
                yield item


def _is_instance(function: Function) -> bool:
    """Finding a template's instantiations can mean parsing the whole tree, so it is done only for one of them."""
    return re.search(r">#.*@F@|@F@[^#]*<", function.key) is not None


def _last_name(qualified: str) -> str:
    return qualified.rpartition("::")[2]


def _scope(qualified: str) -> str:
    return qualified.rpartition("::")[0]


def _word_of(qualified: str) -> str:
    return first_word(_last_name(qualified))


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
