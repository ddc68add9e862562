"""Reads the name table in workers, one unit at a time, and from the cache where it can."""

from dataclasses import dataclass, replace

from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import Cache, digest
from gridcheck.engine.cache.snapshot import Snapshot, Witnessed
from gridcheck.engine.cache.store import Store
from gridcheck.engine.pool import Pool, Workers
from gridcheck.engine.worker import Lost
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.ir.nodes import Location
from gridcheck.kernel.table import KernelProblem, KernelTable, KernelUnit, UnitTable, kernel_units, read_unit
from gridcheck.project.expansion import require_modest_macros


@dataclass(frozen=True)
class _Listed:
    table: UnitTable
    shape: str


class TableReader:
    """`lost` has the units that cost a worker its life or its job.

    `shape` is a digest of all that a task can learn from the table, except the lines, which move with most edits.
    """

    def __init__(self, snapshot: Snapshot, cache: Cache | None, workers: Workers) -> None:
        self._snapshot = snapshot
        self._tree = snapshot.tree
        self.store = Store(cache, "kernels", "", snapshot)
        self.lost: dict[KernelUnit, Lost] = {}
        listed = self._read(kernel_units(self._tree), workers)
        self.table = KernelTable(each.table for each in listed)
        self.shape = digest([each.shape for each in listed])

    def _read(self, units: list[KernelUnit], workers: Workers) -> list[_Listed]:
        listed = {unit: found for unit in units if (found := self.store.get(digest(repr(unit)), _Listed))}
        missing = [unit for unit in units if unit not in listed]
        with Pool(self._work, workers) as pool:
            results = pool.map("reading kernels", missing, [unit.path for unit in missing])
        for unit, result in zip(missing, results, strict=True):
            if isinstance(result, Lost):
                self.lost[unit] = result
                problem = KernelProblem(Location(unit.path, unit.line or 1), result.reason, fatal=True)
                listed[unit] = _with_shape(UnitTable(unit, problems=(problem,), files=(unit.path,)))
            else:
                listed[unit] = result.value
                self.store.put(digest(repr(unit)), result)
        return [listed[unit] for unit in units]

    def _work(self, unit: KernelUnit) -> Witnessed[_Listed]:
        def read() -> _Listed:
            sources = metal_sources(self._tree)
            require_modest_macros(map(sources.text, sources.files(unit.parts[-1])))
            return _with_shape(read_unit(self._tree, unit))

        return self._snapshot.witness(read)


def _with_shape(table: UnitTable) -> _Listed:
    unplaced = replace(
        table,
        kernels=tuple(replace(kernel, line=0) for kernel in table.kernels),
        templates=tuple(replace(template, at=Location(template.at.path, 0)) for template in table.templates),
        problems=tuple(problem for problem in table.problems if problem.fatal),
    )
    return _Listed(table, digest(codec(UnitTable).encode(unplaced)))
