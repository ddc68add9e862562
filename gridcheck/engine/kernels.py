"""Reads the name table in workers, one unit at a time, and from the cache where it can."""

from functools import cached_property

from gridcheck.engine.cache.folder import Cache, digest
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.cache.store import Store
from gridcheck.engine.pool import Pool, Workers
from gridcheck.engine.worker import Lost
from gridcheck.frontend.metal.sources import MetalSources, build_files, metal_sources
from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import KernelTable, KernelUnit, Problem, UnitTable, kernel_units, read_unit
from gridcheck.link.names.guarded_macros import guards_of
from gridcheck.project.expansion import require_modest_macros


class TableReader:
    """`lost` has the units that cost a worker its life or its job."""

    def __init__(self, snapshot: Snapshot, cache: Cache | None) -> None:
        self._snapshot = snapshot
        self._tree = snapshot.tree
        self.store = Store(cache, "kernels", "", snapshot)
        self.units = kernel_units(self._tree)
        self.lost: dict[KernelUnit, Lost] = {}

    def read(self, workers: Workers) -> KernelTable:
        tables = {unit: table for unit in self.units if (table := self._recall(unit))}
        missing = [unit for unit in self.units if unit not in tables]
        with Pool(self._read_unit, workers) as pool:
            results = pool.map("reading kernels", missing, [unit.path for unit in missing])
        for unit, result in zip(missing, results, strict=True):
            if isinstance(result, Lost):
                self.lost[unit] = result
                problem = Problem(Location(unit.path, unit.line or 1), result.reason, fatal=True)
                tables[unit] = UnitTable(unit, problems=(problem,), files=(unit.path,))
            else:
                tables[unit] = result
                self.store.put(self._key(unit, self._is_repaired(result)), result, (unit.path, *result.files))
        return KernelTable(tables[unit] for unit in self.units)

    def _read_unit(self, unit: KernelUnit) -> UnitTable:
        sources = metal_sources(self._tree)
        require_modest_macros(map(sources.text, sources.files(unit.parts[-1])))
        return read_unit(self._tree, unit)

    def _recall(self, unit: KernelUnit) -> UnitTable | None:
        return self.store.get(self._key(unit, False), UnitTable) or self.store.get(self._key(unit, True), UnitTable)

    def _is_repaired(self, table: UnitTable) -> bool:
        """Whether the unit needed more than its own includes. Any file in the tree may then supply what it lacks."""
        own = {table.unit.path, *metal_sources(self._tree).files(table.unit.parts[-1])}
        return bool(table.problems or table.unit.prefix) or not own.issuperset(table.files)

    def _key(self, unit: KernelUnit, repaired: bool) -> str:
        return digest(unit.path, unit.line, unit.features, self._everything if repaired else None)

    @cached_property
    def _everything(self) -> str:
        builds = build_files(str(self._tree.root), [unit.path for unit in self.units])
        return digest(self._snapshot.whole, [(path, self._snapshot.content(path)) for path in builds])


def shape(table: KernelTable, sources: MetalSources) -> str:
    """What a task can learn without reading a kernel: which names exist, what they stand for, and who sets macros."""
    units = [each.unit for each in table.units]
    features = sorted({name for unit in units for name, _ in unit.features})
    defaults = {name: setting for unit in units for name, setting in sources.overridden(unit.parts).items()}
    kernels = (kernel for name in table.names for kernel in table.lookup(name))
    templates = (template for _, each in sorted(table.templates.items()) for template in each)
    return digest(
        [(kernel.name, kernel.path, kernel.unit.path, kernel.declaration, kernel.defines) for kernel in kernels],
        [(template.name, template.at.path, template.unit.path, template.parameters) for template in templates],
        [problem for problem in table.problems if problem.fatal],
        [(name, sorted(setting.values), setting.files) for name, setting in sorted(defaults.items())],
        [(name, guards_of(sources, name)) for name in features],
        sources.open_names,
    )
