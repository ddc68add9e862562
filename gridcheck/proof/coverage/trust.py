"""What a proof of one output takes on trust, in words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from gridcheck.ir.nodes import Location
from gridcheck.proof.coverage.claims import Claims
from gridcheck.report.models import AssumptionKind
from gridcheck.symbolic import terms as t


class Trust(NamedTuple):
    kind: AssumptionKind
    message: str
    at: Location


def taken_on_trust(claims: Claims) -> Iterator[Trust]:
    box, output = claims.own, claims.output
    name, pieces = f"`{box.region.name}`", box.layout.pieces
    store = pieces[0].access.calls[-1].at
    if output.length is None and not output.is_declared:
        yield Trust("length", f"{name} is large enough: no code in view states its length", box.region.at)
    if output.length is not None and output.length.exact and output.is_slice:
        yield Trust("extent", f"the launch is for a part of {name}, and the rest is not its matter", store)
    for side, stated in zip(box.sides, (claims.sized or box).sides, strict=True):
        axes = " and ".join(side.evidence.axes)
        if side.evidence.counted:
            yield Trust("data", f"a count from data says how many {side.name} of {name} are written", store)
        elif stated.extent.source in ("count", "tile") and axes:
            yield Trust("extent", f"the grid along {axes} is the extent of {name}: nothing else measures it", store)
        if side.item > 1:
            yield Trust("extent", f"the kernel is meant to write only those parts of each item of {name}", store)
    if any(piece.offset.kinds & t.DATA for piece in pieces):
        yield Trust("data", f"the indices that data gives for {name} are the right ones", store)
    elif not box.layout.exact:
        yield Trust("extent", f"distinct threads reach distinct elements of {name}: its index is not linear", store)
    if box.interior is not t.TRUE:
        yield Trust("extent", f"the elements of {name} that the kernel leaves out by position are not needed", store)
    if claims.sized is None and all(piece.guard.kinds & t.DATA for piece in pieces):
        yield Trust("data", f"a store to {name} that depends on data counts as made", store)
