"""What the models of Metal keep between calls."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from gridcheck.records.launch import OUTER_ENCODER, Barrier, Launch
from gridcheck.records.resources import Allocation, Texture
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.terms import Term
from gridcheck.symbolic.values import Key, Record

TABLES = ("bindings", "textures", "samplers", "scratch")
EncoderCell = tuple[str, Term]
OUTER_CELL: EncoderCell = ("encoder", OUTER_ENCODER)


def is_encoder_cell(cell: Hashable) -> bool:
    return isinstance(cell, tuple) and cell[0] == OUTER_CELL[0]


def fresh_encoder() -> Record:
    return Record({"pipeline": t.ZERO, **{name: Record({}, t.ZERO) for name in TABLES}})


@dataclass
class Encoders:
    """Which heap cell holds the state of each encoder.

    One that is made in view, or is a second parameter or field, has a cell to itself. The others that are read from
    the caller's objects share one, and a handle that was lost stands for the encoder last used.
    """

    cells: dict[Term, EncoderCell] = field(default_factory=dict)
    concurrent: dict[EncoderCell, Term] = field(default_factory=dict)
    barriers: list[tuple[int, Barrier]] = field(default_factory=list)  # each with the number of launches before it
    filling: dict[Term, Term] = field(default_factory=dict)  # the buffer of each argument encoder
    unlaunched: bool = False  # whether anything has been bound since the last dispatch
    latest: EncoderCell = OUTER_CELL

    def start_over(self) -> None:
        """After a set-up. Its only encoder is the one that the caller's objects hold, but two must stay two."""
        if len({*self.cells.values()} - {OUTER_CELL}) < 2:
            self.cells = dict.fromkeys(self.cells, OUTER_CELL)
        self.latest, self.unlaunched = OUTER_CELL, False
        self.barriers.clear()


class ComputedSlot(NamedTuple):
    """A store at an index whose range is known only once the loops around it are summarized."""

    table: Key
    position: Term
    before: Record
    lost: Term


@dataclass
class MetalState:
    """`given` has values that stand in for what Metal reports."""

    launches: list[Launch] = field(default_factory=list)
    allocations: dict[Term, Allocation] = field(default_factory=dict)
    textures: dict[Term, Texture] = field(default_factory=dict)  # those made here, and views
    filled: dict[Term, None] = field(default_factory=dict)  # the resources that the host may have written to
    device_limits: dict[Term, None] = field(default_factory=dict)
    limits_read: dict[str | None, None] = field(default_factory=dict)  # of which kernels; None if that is not known
    encoders: Encoders = field(default_factory=Encoders)
    computed_slots: list[ComputedSlot] = field(default_factory=list)
    computed_before: dict[Launch, list[ComputedSlot]] = field(default_factory=dict)
    given: dict[str, Term] = field(default_factory=dict)

    def take_resources(self, other: MetalState) -> None:
        self.allocations, self.textures = dict(other.allocations), dict(other.textures)
        self.filled, self.device_limits = dict(other.filled), dict(other.device_limits)
        self.limits_read = dict(other.limits_read)
        self.encoders.cells = {encoder: cell for encoder, cell in other.encoders.cells.items() if cell != OUTER_CELL}
