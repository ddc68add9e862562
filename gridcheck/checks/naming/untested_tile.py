"""untested-tile: tests launch a kernel template, but not with a tile that the engine picks.

This rule reads the results of all launches, and needs neither clang nor the solver.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from gridcheck.kernel.table import Kernel, KernelTable
from gridcheck.report.models import Finding, LaunchResult, Place, Verdict

RULE = "untested-tile"
_MOST_SHOWN = 3

Tile = tuple[str, ...]


def check(
    launches: Sequence[LaunchResult], tested: Collection[str], table: KernelTable, relative: Callable[[str], str]
) -> tuple[list[Finding], list[LaunchResult]]:
    """The findings, and the launches with this rule's verdict added. `tested` names the kernels that tests launch."""
    covered: dict[str, set[Tile]] = defaultdict(set)
    for name in tested:
        for kernel in table.lookup(name):
            covered[kernel.template].add(_tile(kernel))
    findings: list[Finding] = []
    judged: list[LaunchResult] = []
    for launch in launches:
        kernels = [k for name in launch.kernels for k in table.lookup(name) if k.template in covered] if covered else []
        untested = [kernel for kernel in kernels if _tile(kernel) not in covered[kernel.template]]
        if untested:
            findings.append(_finding(launch, untested, relative))
        verdict: Verdict = "unknown" if untested else "proved" if kernels else "n/a"
        judged.append(replace(launch, checks={**launch.checks, RULE: verdict}))
    return findings, judged


def _tile(kernel: Kernel) -> Tile:
    return tuple(argument for argument in kernel.arguments if argument[:1].isdecimal())


def _finding(launch: LaunchResult, untested: list[Kernel], relative: Callable[[str], str]) -> Finding:
    tiles = list({(kernel.template, _tile(kernel)): kernel for kernel in reversed(untested)}.values())[::-1]
    shown = ", ".join(f"`{kernel.name}`" for kernel in tiles[:_MOST_SHOWN])
    more = f" and {len(tiles) - _MOST_SHOWN} more tiles" if len(tiles) > _MOST_SHOWN else ""
    return Finding(
        RULE,
        "warning",
        f"the engine picks {shown}{more}, which no test launches",
        launch.path,
        launch.line,
        launch.function,
        f"launches {tiles[0].name}",
        [Place(relative(k.path), k.line, k.template, f"{k.name} is instantiated here") for k in tiles[:_MOST_SHOWN]],
        list(dict.fromkeys(kernel.name for kernel in untested)),
        help="have the tests choose tiles with the engine's own code",
    )
