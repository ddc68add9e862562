"""What is known of an output apart from the pattern of its stores: its length, and who else writes it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from gridcheck.ir.types import RecordType
from gridcheck.link.pairing import Pairing
from gridcheck.proof.coverage.room import Length, stated_length
from gridcheck.proof.layout.dimensions import Layout
from gridcheck.proof.layout.guards import varying_part
from gridcheck.proof.layout.tensors import buffer_of
from gridcheck.records.footprint import IDS, Region
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import exact_quotient
from gridcheck.symbolic.rewrite import branches, linear_in, substitute, symbols
from gridcheck.symbolic.terms import Term


@dataclass(eq=False)
class Output:
    pairing: Pairing
    region: Region
    layout: Layout

    @cached_property
    def length(self) -> Length | None:
        return stated_length(self.region, self.pairing)

    @cached_property
    def in_place(self) -> bool:
        """Whether the kernel reads it too, by this name or another."""
        pairing, own = self.pairing, buffer_of(self.region, self.pairing)
        read = {access.region for access in pairing.footprint.accesses if access.atomic or not access.store}
        aliases = (buffer_of(region, pairing) for region in read if own and region.space == "buffer")
        return self.region in read or any(own and other and other.buffer is own.buffer for other in aliases)

    @cached_property
    def filled(self) -> bool:
        own = buffer_of(self.region, self.pairing)
        return own is not None and not branches(own.buffer).keys().isdisjoint(self.pairing.launch.filled)

    @cached_property
    def start(self) -> Term:
        """Where the stores begin in the buffer, in the first round of each host loop. A field counts as its struct."""
        bound, base = buffer_of(self.region, self.pairing), self.pairing.bind(self.layout.base)
        if self.has_fields and base.value is not None and base.lo < (self.region.type.size or 0):
            base = t.ZERO
        return self.in_first_round(base + (self.pairing.narrow(bound.offset) if bound else 0))

    @property
    def is_declared(self) -> bool:
        """Whether it is a declared tensor, whose strides come with it."""
        own = buffer_of(self.region, self.pairing)
        return own is not None and not branches(own.buffer).keys().isdisjoint(self.pairing.run.tensors)

    @property
    def has_fields(self) -> bool:
        return isinstance(self.region.type, RecordType)

    @property
    def is_slice(self) -> bool:
        """An input picks where the stores start, or the kernel steps over a border."""
        given = self.length.start if self.length else t.ZERO
        return self.start.value is None or self.start is not self.in_first_round(given)

    @cached_property
    def is_stencil(self) -> bool:
        """Whether the kernel reads beside the place that it writes, so that the last elements may have no result."""
        reads = [a for a in self.pairing.footprint.accesses if not a.store and a.region.in_device]
        stores = [store for store in self.pairing.footprint.outputs if store.region == self.region]
        beside = (r for r in reads if all(r.offset * s.scalar is not s.offset * r.scalar for s in stores))
        moving = [read.offset for read in beside if read.offset.kinds & t.THREAD]
        shifted = any(t.polynomial(offset).get((), 0) or offset is not varying_part(offset) for offset in moving)
        return shifted or any(symbol not in IDS for symbol in symbols(*moving, kinds=t.THREAD))

    @property
    def is_sized(self) -> bool:
        """The host states exactly how large it is, and leaves all of it to kernels."""
        return self._is_left_to_kernels and not self.is_slice

    @property
    def skips_its_start(self) -> bool:
        """A host loop writes it slice by slice, and begins after the first."""
        bound, base = buffer_of(self.region, self.pairing), self.pairing.bind(self.layout.base)
        start = base + self.pairing.narrow(bound.offset) if bound else base
        forms = (linear_in(start, loop.counter) for loop in self.pairing.launch.loops)
        skipped = (exact_quotient(self.start, form[0]) for form in forms if form and form[0] is not t.ZERO)
        return any(count is not None and (count.value or 0) > 0 for count in skipped) and self._is_left_to_kernels

    @property
    def _is_left_to_kernels(self) -> bool:
        exact = self.length is not None and self.length.exact and not self.length.kept
        return exact and not (self.in_place or self.filled)

    def in_first_round(self, term: Term) -> Term:
        return substitute(term, {loop.counter: t.ZERO for loop in self.pairing.launch.loops})
