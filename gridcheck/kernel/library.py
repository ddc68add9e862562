"""Turns kernels of the name table, and those that a host builds at run time, into instantiated functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gridcheck.errors import GridcheckError
from gridcheck.frontend.metal_declaration import Declaration, parse_declaration
from gridcheck.frontend.metal_sources import metal_sources
from gridcheck.ir.nodes import Function, Global, Location
from gridcheck.kernel.table import Kernel, KernelTable, KernelTemplate, KernelUnit
from gridcheck.project.tree import SourceTree

if TYPE_CHECKING:
    from gridcheck.frontend.metal_session import Session

# A unit, its defined features, and whether the kernels are precompiled. Run-time arguments may draw further headers
# into a session, which must not change how the precompiled kernels parse.
_Build = tuple[KernelUnit, frozenset[str], bool]


@dataclass(frozen=True, eq=False)
class Instance:
    """One specialization. Either `function` is set or `problem` says why not. A failed assertion is no problem.

    `template_arguments` has every parameter, with an integer, or else a type's name or the argument as written.
    `constants` holds the unit's function constants. `files` are those on whose content the result depends.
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
        self._sources = metal_sources(tree)
        self._templates = table.templates
        self._sessions: dict[_Build, Session] = {}

    def instantiate(self, kernels: Sequence[Kernel]) -> list[Instance]:
        """One instance for each kernel, in order. Kernels of one unit and build share a parse, and so their callees."""
        from gridcheck.frontend.metal_probe import Probe, Probed, instantiate

        instances: dict[int, Instance] = {}
        batches: dict[_Build, dict[int, Probe]] = defaultdict(dict)
        for index, kernel in enumerate(kernels):
            declaration = parse_declaration(kernel.declaration)
            problem = self._misfit(kernel)
            if problem or not declaration:
                problem = problem or f"cannot read the declaration {kernel.declaration!r}"
                templates = self._templates.get(kernel.template, ())
                instances[index] = Instance(kernel, problem=problem, files=tuple({t.at.path: 0 for t in templates}))
            else:
                defined = frozenset(name for name, on in kernel.defines.items() if on)
                precompiled = kernel in self.table.lookup(kernel.name)
                batches[kernel.unit, defined, precompiled][index] = Probe(kernel.scope, declaration)
        for build, probes in batches.items():
            session = self._session(build)
            try:
                results = instantiate(session, list(probes.values()), [kernels[index].attributes for index in probes])
            except GridcheckError as error:
                results = [Probed(problem=str(error))] * len(probes)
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

    def template_parameters(self, kernel: Kernel) -> tuple[tuple[str, bool, str | None], ...]:
        """Each parameter's name, whether it is a type, and its default. Nothing is instantiated."""
        candidates = self._candidates(kernel) if "<" in kernel.declaration or "(" in kernel.declaration else []
        fitting = [template for template in candidates if _fits(template, kernel.arguments)]
        return (fitting or candidates)[0].parameters if candidates else ()

    def declare(self, name: str, template: str, arguments: Sequence[str]) -> Kernel | None:
        """The kernel that a host builds at run time as `template<arguments>`, or None if no such template exists."""
        scope, _, function = template.strip().rpartition("::")
        candidates = [t for t in self._templates.get(function, ()) if t.scope.endswith(f"{scope}::" if scope else "")]
        if not candidates:
            return None
        written = tuple(" ".join(argument.split()) for argument in arguments)
        # The unit that precompiles this template has its argument types in scope too.
        precompiled = {kernel.unit for kernel in self.table.instances_of(function)}
        best = min(candidates, key=lambda found: (not _fits(found, written), found.unit not in precompiled))
        declaration = str(Declaration("", function, written, None))
        return Kernel(name, *best.at, function, written, best.unit, declaration, best.scope, best.defines)

    def _candidates(self, kernel: Kernel) -> list[KernelTemplate]:
        unit = kernel.unit
        return [
            t for t in self._templates.get(kernel.template, ()) if (t.unit.path, t.unit.line) == (unit.path, unit.line)
        ]

    def _misfit(self, kernel: Kernel) -> str | None:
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

    def _session(self, build: _Build) -> Session:
        from gridcheck.frontend.metal_session import Session

        if build not in self._sessions:
            unit, defined, _ = build
            macros = {name: value for name, value in unit.features if name in defined}
            self._sessions[build] = Session(self._sources, unit.parts, macros)
        return self._sessions[build]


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
