"""Threadgroups that lie wholly past an extent, since the host divides by a smaller tile than the kernel steps by.

Their stores are guarded, but their reads often are not.
"""

from __future__ import annotations

from collections.abc import Iterator

from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.room import stated_length
from gridcheck.proof.layout.evidence import sizes_in
from gridcheck.proof.layout.guards import without_data
from gridcheck.proof.layout.tiles import Tile, tiles_in
from gridcheck.proof.verdict.obligations import Obligation, kernel_places
from gridcheck.proof.verdict.subject import Subject
from gridcheck.proof.verdict.witness import not_empty
from gridcheck.records.footprint import GROUP, Access
from gridcheck.records.launch import AXES
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import linear_in

_MOST_READS = 4  # lines, for each tile


def surplus_reads(subject: Subject) -> Iterator[Obligation]:
    for pairing in subject.pairings.sampled:
        tiles = dict.fromkeys(tile for store in pairing.footprint.outputs for tile in tiles_in(store.guard))
        for tile in (tile for tile in tiles if tile.counter in GROUP and _is_outrun(pairing, tile)):
            reads = {each.calls: each for each in pairing.footprint.accesses if _moves_freely(pairing, each, tile)}
            yield from (_past(subject, pairing, tile, read) for read in list(reads.values())[:_MOST_READS])


def _is_outrun(pairing: Pairing, tile: Tile) -> bool:
    """Whether the grid is the extent over a smaller number. Any other grid may have a capacity behind it."""
    count, extent = pairing.grid[GROUP.index(tile.counter)], pairing.bind(tile.extent)
    if pairing.launch.counts_threads or count.op != "div" or not sizes_in(extent):
        return False
    numerator, divisor = count.args
    return (numerator - extent).value is not None and divisor.hi < tile.size


def _moves_freely(pairing: Pairing, access: Access, tile: Tile) -> bool:
    """A read of a buffer with a stated length is held to that instead."""
    if access.store or access.region.space != "buffer" or access.offset.kinds & (t.DATA | t.LOST):
        return False
    form = linear_in(access.offset, tile.counter)
    return form is not None and form[0] is not t.ZERO and stated_length(access.region, pairing) is None


def _past(subject: Subject, pairing: Pairing, tile: Tile, read: Access) -> Obligation:
    beyond = t.at_least(tile.counter * tile.size, tile.extent)
    domain, (guard, extent) = pairing.on_threads(t.both(without_data(read.guard), beyond), tile.extent)
    axis, name = AXES[GROUP.index(tile.counter)], read.region.name
    return Obligation(
        t.all_of([domain, guard, not_empty([extent])]),
        lambda model: f"threadgroups along {axis} start past the extent of {model(extent)}, and read `{name}` there",
        [extent],
        f"derive the grid from the kernel's tile of {tile.size}",
        pairing,
        kernel_places(subject, read.calls, f"reads `{name}`"),
        severity="warning",
    )
