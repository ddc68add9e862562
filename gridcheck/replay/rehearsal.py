"""One run of a launch and one of its kernels, under a model, on invented data."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from gridcheck.interpreter.buffers import Buffer, Texels
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.checkers.reductions import Reductions
from gridcheck.interpreter.checkers.touches import Touches
from gridcheck.interpreter.dispatch import BoundBuffer, Dispatch, RunLimits, Size
from gridcheck.interpreter.examine import Examination, examine
from gridcheck.interpreter.lanes import group_width
from gridcheck.link.arguments import options
from gridcheck.records.footprint import Region
from gridcheck.records.launch import MAX_THREADS, BufferSlice, Launch
from gridcheck.records.resources import Texture
from gridcheck.replay.concrete import BufferPlace, ConcreteLaunch, Copy, Image, Unsettled, Values, concrete, host_writes
from gridcheck.replay.shapes import Shapes
from gridcheck.replay.staging import fill, staged
from gridcheck.report.models import ReplayedLaunch
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.terms import Term

FARTHEST = 1 << 40  # the offsets that a run can tell apart
_KEPT = 1 << 18
_ANY_TEXTURE = (64, 64, 1)
_FEWEST_GROUPS = 3


class _Apart(NamedTuple):
    """A part of a buffer whose offset is not known, and which is given memory of its own."""

    buffer: Term
    offset: Term


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """It is `exact` if the kernel was told every number that the host passes it."""

    shapes: Shapes
    model: Model
    kernel: str
    dispatch: Dispatch
    examination: Examination
    touches: Touches
    faults: list[Fault]
    exact: bool
    memory: dict[Hashable, Buffer]  # by what the host calls each, so that the runs of two launches can be compared
    scatters: bool  # so many threads store that the kernel is no reduction

    @property
    def summary(self) -> ReplayedLaunch:
        return ReplayedLaunch(self.kernel, list(self.dispatch.group_counts), list(self.dispatch.threads))

    @property
    def whole(self) -> bool:
        """Whether every thread ran to its end."""
        return self.dispatch.groups is None and self.examination.stopped is None

    def bound(self, region: Region) -> BoundBuffer | None:
        return self.dispatch.buffers.get(region.index) if region.space == "buffer" and not region.holder else None

    def places(self, handle: Hashable) -> bool:
        """Whether the run binds a buffer, and only at offsets that are known."""
        return handle in self.memory and not any(
            isinstance(key, _Apart) and key.buffer is handle for key in self.memory
        )

    def saw_all(self, buffer: Buffer, store: bool) -> bool:
        """Whether no data could make the launch touch other bytes of a buffer than it did."""
        return self.whole and (buffer, store) not in self.touches.doubted and not (store and buffer.guessed)


def rehearse(
    shapes: Shapes, model: Model, limits: RunLimits, threads: int, wary: bool = False, concerned: Sequence[Size] = ()
) -> Rehearsal:
    """Runs about `threads` threads at most, with the threadgroups `concerned` among them. May raise Unsettled.

    A `wary` run withholds untrusted inputs.
    """
    if fixed := shapes.pairing.fixed_limit:  # the pairing has no symbol left for it, but the host's values do
        model = Model(model.values | {symbol: value.lo for symbol, value in fixed.items()})
    pairing, values = shapes.pairing, Values(model, shapes.is_trusted if wary else None)
    target = next((each for each in pairing.targets if model(each.condition)), pairing.targets[0])
    (instance,) = shapes.subject.library.instantiate([target.kernel])
    if instance.function is None:
        raise Unsettled(f"the code of {target.kernel.name}")
    x, y, z = pairing.grid
    recorded = replace(pairing.launch, pipeline=target.pipeline, grid=(x, y, z), indirect=None)
    if not all(0 < values.number(size, "the threadgroup") <= MAX_THREADS for size in pairing.group):
        raise Unsettled("what Metal does with such a threadgroup")
    launch, memory = concrete(pairing.run, recorded, values), _Memory(shapes, values)
    dispatch = staged(launch, instance.function, memory.binder(launch), memory.texels)
    if not all(0 <= count < 1 << 32 for count in dispatch.grid):
        raise Unsettled("what Metal does with such a grid")
    # Where no length is set, a caller may have left one in the encoder.
    unset = {region.index: None for region in pairing.footprint.regions if wary and region.space == "scratch"}
    dispatch = replace(dispatch, scratch={**unset, **dispatch.scratch}, groups=_sample(dispatch, threads, concerned))
    touches, reductions = Touches(), Reductions()
    examination = examine(dispatch, limits, [touches, reductions], reductions.flow)
    copies = [each for each in (*launch.bindings.values(), *launch.constants.values()) if isinstance(each, Copy)]
    exact = memory.exact and not any(word.open for copy in copies for word in copy.words)
    faults = [*examination.faults, *(() if examination.stopped else reductions.faults)]
    name, scatters = target.kernel.name, reductions.scatters
    return Rehearsal(shapes, model, name, dispatch, examination, touches, faults, exact, memory.buffers, scatters)


def _sample(dispatch: Dispatch, threads: int, concerned: Sequence[Size]) -> Sequence[Size] | None:
    """Too many threadgroups are stood for by the first and its neighbours, and by the other corners of the grid."""
    if not dispatch.group_total or not group_width(dispatch):
        return None
    most = max(_FEWEST_GROUPS, threads // group_width(dispatch))
    if dispatch.group_total <= most:
        return None
    x, y, z = (count - 1 for count in dispatch.group_counts)
    neighbours = [(min(x, 1), 0, 0), (0, min(y, 1), 0), (0, 0, min(z, 1))]
    corners = itertools.product((0, x), (0, y), (0, z))
    return list(dict.fromkeys([*concerned, (0, 0, 0), (x, y, z), *neighbours, *corners]))[:most]


def binds(launch: Launch, buffer: Term) -> bool:
    bound = (option.value for slot in launch.bindings.items for option in options(launch.bindings, slot))
    images = (option.value for slot in launch.textures.items for option in options(launch.textures, slot))
    return any(isinstance(value, BufferSlice) and buffer in symbols(value.buffer) for value in bound) or any(
        isinstance(value, Texture) and value.identity is buffer for value in images
    )


class _Memory:
    """The buffers of one rehearsal. They hold only what the host is known to leave in them."""

    def __init__(self, shapes: Shapes, values: Values) -> None:
        self._shapes, self._values = shapes, values
        self.buffers: dict[Hashable, Buffer] = {}
        self.exact = True

    def binder(self, launch: ConcreteLaunch) -> Callable[[BufferPlace], BoundBuffer]:
        regions = [region for region in self._shapes.pairing.footprint.regions if region.space == "buffer"]
        return lambda place: self._bound(place, [r for r in regions if launch.bindings.get(r.index) == place])

    def _bound(self, place: BufferPlace, regions: list[Region]) -> BoundBuffer:
        """Two places are in one buffer only if sizes alone say how far apart they are."""
        loose = frozenset(symbols(place.offset)).difference(self._shapes.sizes, self._counters)
        if place.start is None or not 0 <= place.start < FARTHEST or loose:
            apart = Buffer.blank(show(place.buffer), kept=_KEPT)
            return BoundBuffer(self.buffers.setdefault(_Apart(place.buffer, place.offset), apart))
        if place.buffer not in self.buffers:
            self.buffers[place.buffer] = self._made(place.buffer, regions)
        return BoundBuffer(self.buffers[place.buffer], place.start)

    @property
    def _counters(self) -> list[Term]:
        return [loop.counter for loop in self._shapes.pairing.launch.loops]

    def _made(self, handle: Term, regions: list[Region]) -> Buffer:
        pairing, run = self._shapes.pairing, self._shapes.subject.run
        stated = (self._shapes.lengths[region].size for region in regions if region in self._shapes.lengths)
        buffer = Buffer.blank(show(handle), self._values.known(next(stated, None)), _KEPT)
        launch, made = pairing.launch, run.allocations.get(handle)
        counts = any(access.atomic and access.region in regions for access in pairing.footprint.accesses)
        zeroed = counts and made is not None and not made.kept and handle not in launch.filled
        words = list(host_writes(run, launch, handle, self._values))
        if (zeroed or words) and (all(region.constant for region in regions) or self._is_untouched(handle)):
            self.exact &= not any(word.open for word in words)
            buffer.zeroed = zeroed
            fill(buffer, words)
        return buffer

    def _is_untouched(self, handle: Term) -> bool:
        run = self._shapes.subject.run
        earlier = run.siblings()[: run.preceding]
        return not self._counters and not any(binds(launch, handle) for launch in earlier)

    def texels(self, image: Image) -> Texels:
        key = object() if image.identity is t.ZERO else image._replace(stated=False)
        buffer = self.buffers.setdefault(key, Buffer.blank(show(image.identity), kept=_KEPT))
        return Texels(buffer, image.size or _ANY_TEXTURE, image.stated)
