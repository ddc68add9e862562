"""Turns kernels of the name table, and those that a host builds at run time, into instantiated functions."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from gridcheck.errors import GridcheckError
from gridcheck.frontend.metal.declaration import Declaration, parse_declaration
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.ir.nodes import Function, Global, Location
from gridcheck.kernel.table import Kernel, KernelTable, KernelTemplate, KernelUnit, UnitTable, read_assembled
from gridcheck.project.reads import Reads
from gridcheck.project.tree import SourceTree

if TYPE_CHECKING:
    from gridcheck.frontend.metal.session import MetalSession

# A unit, its defined features, and whether the kernels are precompiled. Run-time arguments may draw further headers
# into a session, which must not change how the precompiled kernels parse.
_Build = tuple[KernelUnit, frozenset[str], bool]
Parameters = tuple[tuple[str, bool, str | None], ...]
_WORD = re.compile(r"(?<![\w:.])\w+")
_LITERALS = {"true": "1", "false": "0"}


@dataclass(frozen=True, eq=False)
class Instance:
    """One specialization. Either `function` is set or `problem` says why not. A failed assertion is no problem.

    `template_arguments` has every parameter, with an integer, or else a type's name or the argument as written.
    `constants` holds the function constants that its batch uses. `files` are those on whose content the result depends.
    """

    kernel: Kernel
    function: Function | None = None
    problem: str | None = None
    failed_asserts: list[tuple[Location, str]] = field(default_factory=list)
    template_arguments: tuple[tuple[str, int | str], ...] = ()
    constants: dict[str, Global] = field(default_factory=dict)
    files: tuple[str, ...] = ()


class KernelLibrary:
    def __init__(self, tree: SourceTree, table: KernelTable) -> None:
        self.table = table
        self.sources = metal_sources(tree)
        self._templates = table.templates
        self._sessions: dict[_Build, MetalSession] = {}
        self._reads: dict[_Build, Reads] = defaultdict(Reads)  # all that each session has read
        self._lowered_from: dict[Kernel, Reads] = {}
        self._precompiled_in: dict[str, set[tuple[str, int]]] = {}
        self._assembled: dict[tuple[str, str], tuple[UnitTable, Reads]] = {}
        self._assembled_templates: dict[str, list[KernelTemplate]] = defaultdict(list)
        self._additive: dict[KernelUnit, dict[str, bool]] = {}
        self._instances: dict[Kernel, Instance] = {}
        self._parameters: dict[tuple[str, str, int, int], Parameters] = {}

    def instantiate(self, kernels: Sequence[Kernel]) -> list[Instance]:
        """One instance for each kernel, in order. Kernels of one unit and build share a parse, and so their callees."""
        new = [kernel for kernel in dict.fromkeys(kernels) if kernel not in self._instances]
        with Reads(lowering=True):
            if new:
                self._instances.update(zip(new, self._instantiate(new), strict=True))
            for reads in filter(None, map(self._lowered_from.get, kernels)):
                reads.replay()
        return [self._instances[kernel] for kernel in kernels]

    def _instantiate(self, kernels: Sequence[Kernel]) -> list[Instance]:
        from gridcheck.frontend.metal.probe import Instantiation, Probed, instantiate

        instances: dict[int, Instance] = {}
        batches: dict[_Build, dict[int, Instantiation]] = defaultdict(dict)
        for index, kernel in enumerate(kernels):
            declaration = parse_declaration(kernel.declaration)
            problem = self.misfit(kernel)
            if problem or not declaration:
                problem = problem or f"cannot read the declaration {kernel.declaration!r}"
                templates = self._templates.get(kernel.template, ())
                instances[index] = Instance(kernel, problem=problem, files=tuple({t.at.path: 0 for t in templates}))
            else:
                precompiled = kernel in self.table.lookup(kernel.name)
                batches[self._build(kernel, precompiled)][index] = Instantiation(kernel.scope, declaration)
        for build, probes in batches.items():
            with self._session(build) as session:
                try:
                    results = instantiate(session, list(probes.values()), [kernels[i].attributes for i in probes])
                except GridcheckError as error:
                    results = [Probed(problem=str(error))] * len(probes)
            self._lowered_from.update((kernels[index], self._reads[build]) for index in probes)
            files = session.files
            for index, result in zip(probes, results, strict=True):
                instances[index] = Instance(
                    kernels[index],
                    result.function,
                    result.problem,
                    result.failed_asserts,
                    result.arguments,
                    result.constants,
                    files,
                )
        return [instances[index] for index in range(len(kernels))]

    def templates(self) -> dict[str, KernelTemplate]:
        """Every kernel template by name. Of several with one name, `table.templates` has all."""
        return {name: declared[0] for name, declared in self._templates.items()}

    def template_parameters(self, kernel: Kernel) -> Parameters:
        """Each parameter's name, whether it is a type, and its default. Nothing is instantiated."""
        if "<" not in kernel.declaration and "(" not in kernel.declaration:
            return ()
        key = (kernel.template, kernel.unit.path, kernel.unit.line, len(kernel.arguments))
        if key not in self._parameters:
            candidates = self._candidates(kernel)
            fitting = [template for template in candidates if _fits(template, kernel.arguments)]
            self._parameters[key] = (fitting or candidates)[0].parameters if candidates else ()
        return self._parameters[key]

    def all_arguments(self, kernel: Kernel) -> tuple[str, ...]:
        """The template arguments as written, followed by the defaults of those that are left out."""
        parameters, arguments = self.template_parameters(kernel), list(kernel.arguments)
        for _, _, default in parameters[len(arguments) :]:
            if default is None:
                break
            given = {name: argument for (name, _, _), argument in zip(parameters, arguments, strict=False)}
            arguments.append(_with_words(default, given))
        return tuple(_LITERALS.get(argument, argument) for argument in arguments)

    def differences(self, pairs: Sequence[tuple[Kernel, Kernel]]) -> list[tuple[list[int] | None, bool]]:
        """For two specializations of one template, the positions of the arguments that differ, or None if in doubt.

        With each comes whether a type could not be compared, and so counts as equal. Spellings that differ are put to
        clang in the unit of the first, so an alias is the type that it names.
        """
        from gridcheck.frontend.metal.probe import evaluate

        tests: list[dict[int, tuple[str, str]]] = []
        batches: dict[_Build, list[tuple[str, str]]] = defaultdict(list)
        for first, second in pairs:
            types = [is_type for _, is_type, _ in self.template_parameters(first)]
            written = enumerate(itertools.zip_longest(self.all_arguments(first), self.all_arguments(second)))
            tests.append({i: (first.scope, _same(a, b, types[: i + 1])) for i, (a, b) in written if a != b})
            if tests[-1]:
                batches[self._build(first, True)] += tests[-1].values()
        answers = {}
        for build, items in batches.items():
            with self._session(build) as session:
                answers[build] = evaluate(session, items)
        results: list[tuple[list[int] | None, bool]] = []
        for (first, _), test in zip(pairs, tests, strict=True):
            same = {index: answers[self._build(first, True)][item] for index, item in test.items()}
            differing = [index for index, answer in same.items() if answer == 0]
            doubted = [test[index][1] for index, answer in same.items() if answer is None]
            settled = differing or all(text.startswith("__is_same") for text in doubted)
            results.append((differing if settled else None, bool(doubted)))
        return results

    def declare(self, name: str, template: str, arguments: Sequence[str], like: Kernel | None = None) -> Kernel | None:
        """The kernel that a host builds at run time as `template<arguments>`, or None if no such template exists.

        Of several templates with that name, the one in the unit of `like` is taken.
        """
        scope, _, function = template.strip().rpartition("::")
        candidates = [t for t in self._templates.get(function, ()) if t.scope.endswith(f"{scope}::" if scope else "")]
        if not candidates:
            return None
        written = tuple(" ".join(argument.split()) for argument in arguments)
        # The unit that precompiles this template has its argument types in scope too.
        if function not in self._precompiled_in:
            self._precompiled_in[function] = {(k.unit.path, k.unit.line) for k in self.table.instances_of(function)}
        units = (
            {(like.unit.path, like.unit.line)} if like and like.template == function else self._precompiled_in[function]
        )
        best = min(candidates, key=lambda c: (not _fits(c, written), (c.unit.path, c.unit.line) not in units))
        declaration = str(Declaration("", function, written, None))
        return Kernel(name, *best.at, function, written, best.unit, declaration, best.scope, best.defines)

    def assemble(self, text: str, at: Location) -> UnitTable:
        """What is defined by a source that the code at `at` puts together and compiles."""
        if (text, at.path) not in self._assembled:
            with Reads() as reads:
                table = read_assembled(self.sources, self.sources.assembled(text, *at))
            self._assembled[text, at.path] = table, reads
            for template in table.templates:
                self._assembled_templates[template.name].append(template)
        table, reads = self._assembled[text, at.path]
        reads.replay()
        return table

    def _candidates(self, kernel: Kernel) -> list[KernelTemplate]:
        unit = kernel.unit
        declared = (self._assembled_templates if unit.line < 0 else self._templates).get(kernel.template, ())
        return [t for t in declared if (t.unit.path, t.unit.line) == (unit.path, unit.line)]

    def misfit(self, kernel: Kernel) -> str | None:
        """Why the arguments cannot fit, when their number or their text shows it. Clang judges the rest."""
        if not all(map(_well_formed, kernel.arguments)):
            return f"{kernel.template}<{', '.join(kernel.arguments)}> has a malformed template argument"
        candidates = self._candidates(kernel)
        # With a signature, missing arguments may be deduced.
        bare = kernel.declaration.startswith(kernel.template + "<") and kernel.declaration.endswith(">")
        if not bare or not candidates or any(_fits(template, kernel.arguments) for template in candidates):
            return None
        least, most = _arity(candidates[0])
        takes = f"at least {least}" if most is None else str(most) if least == most else f"{least} to {most}"
        return f"{kernel.template} takes {takes} template arguments, but is given {len(kernel.arguments)}"

    def _build(self, kernel: Kernel, precompiled: bool) -> _Build:
        """A feature that has no bearing on the kernel is on if it only adds kernels, so that fewer builds are read."""
        unit = kernel.unit
        if unit not in self._additive:
            tables = (table for table in self.table.units if table.unit.parts[-1] == unit.parts[-1])
            states = {item for table in tables for k in table.kernels if k.unit == unit for item in k.defines.items()}
            self._additive[unit] = {name: True for name, on in states if on and (name, False) not in states}
        defines = self._additive[unit] | kernel.defines
        return unit, frozenset(name for name, on in defines.items() if on), precompiled

    @contextmanager
    def _session(self, build: _Build) -> Iterator[MetalSession]:
        from gridcheck.frontend.metal.session import MetalSession

        with self._reads[build]:
            if build not in self._sessions:
                unit, defined, _ = build
                macros = {name: value for name, value in unit.features if name in defined} | dict(unit.macros)
                self._sessions[build] = MetalSession(self.sources, unit.parts, macros)
            yield self._sessions[build]


def _with_words(text: str, replacements: dict[str, str]) -> str:
    return _WORD.sub(lambda word: replacements.get(word[0], word[0]), text)


def _same(first: str | None, second: str | None, types: list[bool]) -> str:
    """A constant expression that tells whether two template arguments are equal. One that is deduced may be.

    `types` says which parameters, up to this one, are types. The first type is the data's. The later ones are those of
    sums and indices, which wrap alike whatever their sign.
    """
    if first is None or second is None or not (_well_formed(first) and _well_formed(second)):
        return "__gc_unknown"
    if not any(types[-1:]):
        return f"({first}) == ({second})"
    alike = f" || (__is_integral({first}) && __is_integral({second}) && sizeof({first}) == sizeof({second}))"
    return f"__is_same({first}, {second}){alike if any(types[:-1]) else ''}"


@lru_cache(maxsize=4096)
def _well_formed(argument: str) -> bool:
    """False for text that could spill out of its probe and spoil the rest of the batch."""
    balanced = all(argument.count(opening) == argument.count(closing) for opening, closing in ("()", "[]", "{}"))
    return bool(argument) and balanced and not any(mark in argument for mark in (";", '"', "#", "\\", "//", "/*"))


def _arity(template: KernelTemplate) -> tuple[int, int | None]:
    parameters = template.parameters
    required = [index + 1 for index, (_, _, default) in enumerate(parameters) if default is None]
    return max(required, default=0), None if any(name.endswith("...") for name, _, _ in parameters) else len(parameters)


def _fits(template: KernelTemplate, arguments: Sequence[str]) -> bool:
    least, most = _arity(template)
    return least <= len(arguments) and (most is None or len(arguments) <= most)
