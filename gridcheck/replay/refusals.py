"""What Metal refuses of a concrete launch, by the rule that reports it."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator

from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.records.footprint import Footprint, Region
from gridcheck.records.launch import MAX_THREADS, PIPELINE_LIMIT
from gridcheck.replay.concrete import BufferPlace, ConcreteLaunch, Copy, Values

_SHARED_BYTES = 32 * 1024
_SHARED_GRAIN = 16
_INLINE_BYTES = 4096
_BUFFER_SLOTS = 31


def refusals(launch: ConcreteLaunch, footprint: Footprint | None, values: Values) -> Iterator[str]:
    if not _allows_threads(launch, footprint, values):
        yield "threadgroup-size"
    lengths = [length or 0 for length in launch.scratch.values()]
    fixed = [region.type.size or 0 for region in (footprint.regions if footprint else ()) if region.space == "shared"]
    if any(length % _SHARED_GRAIN for length in lengths) or sum(lengths) + sum(fixed) > _SHARED_BYTES:
        yield "threadgroup-memory"
    if not isinstance(launch.grid, BufferPlace) and max(launch.grid) >> 32:
        yield "index-overflow"
    inline = [bound.length or 0 for bound in launch.bindings.values() if isinstance(bound, Copy)]
    too_much = max(inline, default=0) > _INLINE_BYTES or max(launch.bindings, default=0) >= _BUFFER_SLOTS
    if too_much or (footprint and not _supplies(launch, footprint, values)):
        yield "binding-mismatch"


def _allows_threads(launch: ConcreteLaunch, footprint: Footprint | None, values: Values) -> bool:
    count, promises = math.prod(launch.threads), launch.pipeline.promises
    limits = (
        values.values.get(PIPELINE_LIMIT, MAX_THREADS),
        values.known(promises.max_threads),
        footprint and footprint.max_threads,
    )
    shapes = [[values.known(size) for size in promises.required_threads], footprint and footprint.required_threads]
    return (
        count > 0
        and all(count <= limit for limit in limits if isinstance(limit, int) and limit)
        and all(
            (*shape, 1, 1)[:3] == launch.threads for shape in shapes if isinstance(shape, list | tuple) and shape[0]
        )
        and not (values.known(promises.whole_simd_groups) and count % SIMD_WIDTH)
    )


def _supplies(launch: ConcreteLaunch, footprint: Footprint, values: Values) -> bool:
    if footprint.constants and values.known(launch.pipeline.specialized) == 0:
        return False
    for constant, optional in footprint.constants.items():
        given = launch.constants.get(constant.slot) or launch.constants.get(constant.name.rpartition("::")[2])
        if (given.type not in (None, constant.type)) if given else not optional:
            return False
    used = {access.region for access in footprint.accesses} | {use.needed for use in footprint.uses}
    return all(_fits(launch, region) for region in footprint.regions if region in used and not region.holder)


def _fits(launch: ConcreteLaunch, region: Region) -> bool:
    tables: dict[str, Collection[int]] = {
        "buffer": launch.bindings,
        "texture": launch.textures,
        "scratch": launch.scratch,
    }
    if region.space not in tables or region.index not in tables[region.space]:
        return region.space not in tables
    bound = launch.bindings[region.index] if region.space == "buffer" else None
    if isinstance(bound, Copy):
        return bound.length is None or (not region.writable and bound.length >= (region.type.size or 0))
    return bound is None or (bound.start or 0) % (region.type.alignment or 1) == 0
