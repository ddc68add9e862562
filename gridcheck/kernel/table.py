"""The name table: every kernel name that some build of the Metal sources defines."""

from __future__ import annotations

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.frontend.metal.features import Influence, find_features
from gridcheck.frontend.metal.sources import MetalSources, Part, metal_sources
from gridcheck.ir.nodes import Location
from gridcheck.project.tree import SourceTree

if TYPE_CHECKING:
    from gridcheck.frontend.metal.scan import Listing

# Up to this many entangled features, every combination is read. Beyond it, each is read alone.
_MOST_COMBINED = 3


@dataclass(frozen=True)
class KernelUnit:
    """Source that compiles as one library: a file or, if `line` is not 0, a text inside a host file.

    `prefix` is what must come before it. `features` pairs each feature macro with its value when it is defined.
    `macros` are those that the host defines for one run-time build.
    """

    path: str
    line: int = 0
    prefix: tuple[Part, ...] = ()
    features: tuple[tuple[str, str], ...] = ()
    macros: tuple[tuple[str, str], ...] = ()

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.prefix, Part(self.path, self.line))

    @staticmethod
    def from_json(data: dict[str, Any]) -> KernelUnit:
        prefix = tuple(Part(*part) for part in data["prefix"])
        return KernelUnit(data["path"], data["line"], prefix, tuple((name, value) for name, value in data["features"]))


@dataclass(frozen=True)
class Kernel:
    """A name that the host can ask for. `path` and `line` are those of the instantiation, or else of the definition.

    `template` is the function's name, and `scope` the namespace (`a::b::`) in which `declaration` is written.
    `defines` says of each feature macro that bears on this kernel whether it is defined. `attributes` holds those of
    the instantiation itself.
    """

    name: str
    path: str
    line: int
    template: str
    arguments: tuple[str, ...]
    unit: KernelUnit
    declaration: str
    scope: str = ""
    defines: dict[str, bool] = field(default_factory=dict, hash=False)
    attributes: dict[str, str] = field(default_factory=dict, hash=False)

    def __hash__(self) -> int:
        return hash((self.name, self.declaration))  # strings remember their hashes, and a unit does not

    @property
    def at(self) -> Location:
        return Location(self.path, self.line)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_json(data: dict[str, Any]) -> Kernel:
        nested: dict[str, Any] = {"arguments": tuple(data["arguments"]), "unit": KernelUnit.from_json(data["unit"])}
        return Kernel(**data | nested)


@dataclass(frozen=True)
class KernelTemplate:
    """`parameters` gives each one's name, whether it is a type, and its default. A pack's name ends in `...`."""

    name: str
    at: Location
    parameters: tuple[tuple[str, bool, str | None], ...]
    unit: KernelUnit
    scope: str = ""
    defines: dict[str, bool] = field(default_factory=dict, hash=False)


class KernelProblem(NamedTuple):
    """An error in Metal source. It is `fatal` if it may have hidden a kernel, whose name starts with `stem`."""

    at: Location
    message: str
    fatal: bool
    stem: str = ""


@dataclass(frozen=True)
class UnitTable:
    """What one unit defines. It depends only on the unit, the tree's `kernel_defines` and the content of `files`."""

    unit: KernelUnit
    kernels: tuple[Kernel, ...] = ()
    templates: tuple[KernelTemplate, ...] = ()
    problems: tuple[KernelProblem, ...] = ()
    files: tuple[str, ...] = ()


class KernelTable:
    """`complete` is false if a kernel may be missing from `names` because its source could not be read."""

    def __init__(self, unit_tables: Iterable[UnitTable]) -> None:
        self.units = tuple(unit_tables)
        self._kernels: dict[str, list[Kernel]] = defaultdict(list)
        self._by_template: dict[str, list[Kernel]] = defaultdict(list)
        self._templates: dict[str, list[KernelTemplate]] = defaultdict(list)
        # A piece that others need first appears in their units too. Its own, shorter unit is the one to keep.
        for table in sorted(self.units, key=lambda table: len(table.unit.prefix)):
            for kernel in table.kernels:
                if not any(_same(kernel, other) for other in self._kernels[kernel.name]):
                    self._kernels[kernel.name].append(kernel)
                    self._by_template[kernel.template].append(kernel)
            for template in table.templates:
                self._templates[template.name].append(template)
        self.names: tuple[str, ...] = tuple(sorted(self._kernels))
        self.problems = tuple(dict.fromkeys(problem for table in self.units for problem in table.problems))
        self.complete = not any(problem.fatal for problem in self.problems)

    def __contains__(self, name: str) -> bool:
        return name in self._kernels

    def may_hide(self, name: str) -> KernelProblem | None:
        """Why a kernel or template of that name may exist although the table lacks it."""
        return next((problem for problem in self.problems if problem.fatal and name.startswith(problem.stem)), None)

    def lookup(self, name: str) -> list[Kernel]:
        """The kernels of that name: several if builds, or libraries, give it different bodies."""
        return list(self._kernels.get(name, ()))

    def instances_of(self, template: str) -> list[Kernel]:
        """The kernels that are specializations of the function with that unqualified name."""
        return list(self._by_template.get(template, ()))

    @property
    def templates(self) -> dict[str, list[KernelTemplate]]:
        """Each kernel template by its unqualified name, once for every unit that declares it."""
        return dict(self._templates)


def _same(first: Kernel, second: Kernel) -> bool:
    return (first.at, first.declaration, first.defines) == (second.at, second.declaration, second.defines)


def kernel_units(tree: SourceTree) -> list[KernelUnit]:
    """Every piece of source that may define kernels. This reads text only, and does not load clang."""
    sources = metal_sources(tree)
    features = tuple(find_features(sources).items())
    return [KernelUnit(part.path, part.line, (), features) for part in sources.roots]


def read_table(tree: SourceTree) -> KernelTable:
    return KernelTable(read_unit(tree, unit) for unit in kernel_units(tree))


def read_unit(tree: SourceTree, unit: KernelUnit) -> UnitTable:
    """The union of what `unit` defines over the builds that its feature macros allow."""
    sources = metal_sources(tree)
    if unit.line and not (snippet := sources.snippet(unit.parts[-1])).whole:
        message = f"the source of {snippet.kernel_names[0]} is completed at run time"
        stem = os.path.commonprefix(snippet.kernel_names)  # noqa: RUF071
        problem = KernelProblem(Location(unit.path, unit.line), message, True, stem)
        return UnitTable(unit, problems=(problem,), files=(unit.path,))
    try:
        return _Builds(sources, unit).table()
    except GridcheckError as error:  # The other units are still worth reading.
        problem = KernelProblem(Location(unit.path, unit.line or 1), str(error), True)
        return UnitTable(unit, problems=(problem,), files=(unit.path, *sources.files(unit.parts[-1])))


def read_assembled(sources: MetalSources, part: Part) -> UnitTable:
    """What a text that the host puts together defines."""
    unit = KernelUnit(*part)
    try:
        return _Builds(sources, unit).table()
    except GridcheckError as error:
        return UnitTable(
            unit, problems=(KernelProblem(Location(part.path, sources.snippet(part).line), str(error), True),)
        )


class _Builds:
    """The listings of one unit, by the set of features that are defined."""

    def __init__(self, sources: MetalSources, unit: KernelUnit) -> None:
        self._sources = sources
        self._values = dict(unit.features)
        self._parts = unit.parts
        self._texts: dict[str, str] = {}
        self._files: set[str] = set()
        self._listings: dict[frozenset[str], Listing] = {}
        self._prefixes: dict[frozenset[str], tuple[Part, ...]] = {}
        self._read(frozenset())
        self._parts = (*self._prefixes[frozenset()], unit.parts[-1])
        self._influence = Influence(self._texts if self._values else {}, self._values)
        self._usable = frozenset(self._influence.tested)
        if self._usable:
            self._explore()

    def _read(self, defined: frozenset[str]) -> Listing:
        from gridcheck.frontend.metal.scan import list_kernels
        from gridcheck.frontend.metal.session import MetalSession

        if defined not in self._listings:
            session = MetalSession(self._sources, self._parts, {name: self._values[name] for name in sorted(defined)})
            self._listings[defined] = list_kernels(session)
            self._prefixes[defined] = tuple(session.parts[:-1])
            self._texts.update(session.originals)
            self._files.update(session.files)
        return self._listings[defined]

    def _errors(self, defined: frozenset[str]) -> int:
        return sum(fatal for _, _, fatal in self._read(defined).problems)

    def _is_no_build(self, defined: frozenset[str], other: frozenset[str]) -> bool:
        """Whether, next to `other`, these switches only add errors. They then stand for a build step or a mistake."""
        listing = self._read(defined)
        lacks_file = any("file not found" in message for _, message, _ in listing.problems)
        if lacks_file or self._errors(defined) <= self._errors(other):
            return False
        return {found.name for found in listing.kernels} <= {found.name for found in self._read(other).kernels}

    def _explore(self) -> None:
        none: frozenset[str] = frozenset()
        if self._errors(self._usable) > self._errors(none):
            self._usable = frozenset(name for name in self._usable if not self._is_no_build(frozenset([name]), none))
            self._listings = {key: listing for key, listing in self._listings.items() if key <= self._usable}
        self._read(self._usable)
        self._spread()
        if self._influence.entangled or any(len(self._bearing(*found)) > 1 for found in self._every_kernel()):
            count = len(self._usable)
            for size in range(1, count) if count <= _MOST_COMBINED else (1,):
                for defined in itertools.combinations(sorted(self._usable), size):
                    self._read(frozenset(defined))
        builds = list(self._listings)
        for rejected in [build for build in builds if any(self._is_no_build(build, other) for other in builds)]:
            del self._listings[rejected]
        self._spread()

    def _spread(self) -> None:
        self._influence.spread(found for listing in self._listings.values() for found in listing.definitions)

    def _every_kernel(self) -> Iterator[tuple[Location, str]]:
        return ((found.at, str(found.declaration)) for listing in self._listings.values() for found in listing.kernels)

    def _bearing(self, at: Location, text: str) -> frozenset[str]:
        return self._influence.on(*at, text) & self._usable if self._usable else frozenset()

    def table(self) -> UnitTable:
        own = self._parts[-1]
        features = tuple((name, self._values[name]) for name in sorted(self._usable))
        kernels: dict[object, Kernel] = {}
        templates: dict[object, KernelTemplate] = {}
        problems: dict[KernelProblem, None] = {}
        for defined in sorted(self._listings, key=lambda names: (len(names), sorted(names))):
            listing = self._listings[defined]
            unit = KernelUnit(*own, self._prefixes[defined], features)
            for name, at, scope, declaration, attributes in listing.kernels:
                text = str(declaration)
                defines = {feature: feature in defined for feature in sorted(self._bearing(at, text))}
                function, arguments = declaration.name.rpartition("::")[2], declaration.arguments or ()
                kernel = Kernel(name, *at, function, arguments, unit, text, scope, defines, attributes)
                kernels.setdefault((name, at, text, *defines.items()), kernel)
            for name, at, scope, parameters in listing.templates:
                defines = {feature: feature in defined for feature in sorted(self._bearing(at, name))}
                plain = tuple((parameter.name, parameter.is_type, parameter.default) for parameter in parameters)
                templates.setdefault(
                    (at, name, *defines.items()), KernelTemplate(name, at, plain, unit, scope, defines)
                )
            problems.update(dict.fromkeys(KernelProblem(*problem) for problem in listing.problems))
        unit = KernelUnit(*own, self._parts[:-1], features)
        files = tuple(sorted(self._files))
        return UnitTable(unit, tuple(kernels.values()), tuple(templates.values()), tuple(problems), files)
