"""Faults between a launch and an earlier one: a race in a concurrent encoder, and partial results that are dropped."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from gridcheck.checks.safety.runs import Runs
from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.checkers.bounds import element
from gridcheck.interpreter.checkers.faults import Fault
from gridcheck.interpreter.checkers.touches import overlaps
from gridcheck.records.launch import Barrier, HostLoop
from gridcheck.replay.concrete import Image
from gridcheck.replay.rehearsal import Rehearsal, binds
from gridcheck.replay.shapes import admitted
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.model import Model
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.terms import Term

_MOST_NEIGHBOURS = 4


def _handles(run: Rehearsal) -> dict[Term, Buffer]:
    return {handle: buffer for handle, buffer in run.memory.items() if isinstance(handle, Term)}


def _resources(run: Rehearsal) -> dict[Term | Image, Term]:
    """Each buffer and texture of a run, with the handle that the host has for it."""
    resources: dict[Term | Image, Term] = {handle: handle for handle in _handles(run)}
    resources.update((image, image.identity) for image in run.memory if isinstance(image, Image))
    return resources


def unfenced(runs: Runs, run: Rehearsal) -> Iterator[Fault]:
    launch, host = runs.subject.launch, runs.subject.run
    if launch.concurrent.kinds & t.LOST or not run.model(launch.concurrent):
        return
    barriers = list(launch.barriers)
    for earlier in itertools.islice(reversed(host.siblings()[: host.preceding]), _MOST_NEIGHBOURS):
        bound = (each for each, handle in _resources(run).items() if binds(earlier, handle))
        shared = [each for each in bound if not _may_be_fenced(run, each, barriers)]
        if shared and earlier.encoder is launch.encoder and (before := runs.alongside(run, earlier)):
            for handle in shared:
                yield from _conflict(before, run, handle)
        barriers += earlier.barriers
    for loop in launch.loops[-1:]:
        yield from _between_rounds(runs, run, loop)


def _between_rounds(runs: Runs, run: Rehearsal, loop: HostLoop) -> Iterator[Fault]:
    named = ((each, (h, *each.part) if isinstance(each, Image) else (h,)) for each, h in _resources(run).items())
    common = [each for each, terms in named if loop.counter not in subterms(terms) and not terms[0].kinds & t.LOST]
    shared = [each for each in common if not _may_be_fenced(run, each, list(loop.barriers))]
    pins = {size: run.model(size) for size in run.shapes.sizes} | {loop.counter: 1}
    model = admitted(runs.subject.solver, run.shapes.pairing.context, pins, firm=True) if common else None
    if model is None:
        return
    yield from _after_last_round(runs, run, loop, common)
    if not shared:
        return
    before, after = (runs.rehearse(run.shapes, Model(model.values | {loop.counter: each})) for each in (0, 1))
    if isinstance(before, Rehearsal) and isinstance(after, Rehearsal):
        unfenced_here = (each for each in shared if not _may_be_fenced(before, each, list(loop.barriers)))
        yield from (fault for handle in unfenced_here for fault in _conflict(before, after, handle))


def _after_last_round(runs: Runs, run: Rehearsal, loop: HostLoop, common: list[Term | Image]) -> Iterator[Fault]:
    """A launch that comes later in the loop's text is the one before this, once the loop has come round."""
    launch, host = runs.subject.launch, runs.subject.run
    following = [each for each in host.siblings()[host.preceding :] if loop.counter in (o.counter for o in each.loops)]
    barriers, handles = list(loop.barriers), _resources(run)
    for later in following[:_MOST_NEIGHBOURS]:
        barriers = [each for each in barriers if each not in later.barriers]
        bound = (each for each in common if binds(later, handles[each]))
        shared = [each for each in bound if not _may_be_fenced(run, each, barriers)]
        if shared and later.encoder is launch.encoder and (before := runs.alongside(run, later)):
            yield from (fault for each in shared for fault in _conflict(before, run, each))


def _may_be_fenced(run: Rehearsal, resource: Term | Image, barriers: list[Barrier]) -> bool:
    """Two handles are two buffers, whatever numbers a model gives them. A texture may be named by any view of it."""

    def names(barrier: Barrier) -> bool:
        if isinstance(resource, Image):
            others = {*_resources(run).values()} - {resource.identity}
            return barrier.textures or not others.issuperset(barrier.resources)
        return barrier.buffers or any(resource in symbols(each) or each.kinds & t.LOST for each in barrier.resources)

    named = filter(names, barriers)
    return any(barrier.condition.kinds & t.LOST or run.model(barrier.condition) for barrier in named)


def _conflict(before: Rehearsal, after: Rehearsal, handle: Term | Image) -> Iterator[Fault]:
    if handle not in before.memory or handle not in after.memory:
        return
    for first_stores, second_stores in ((True, False), (False, True), (True, True)):
        for second in after.touches.of(after.memory[handle], second_stores):
            firsts = [
                a for a in before.touches.of(before.memory[handle], first_stores) if not (a.atomic and second.atomic)
            ]
            if (hit := overlaps(firsts, second.offsets, second.size)).any():
                offsets, window = second.offsets[hit][:1], second.window
                first = next(access for access in firsts if overlaps([access], offsets, second.size)[0])
                message = (
                    f"{after.kernel} {'writes' if second_stores else 'reads'} {element(window, int(offsets[0]))}, "
                    f"which {before.kernel} {'writes' if first_stores else 'reads'}, in a concurrent encoder "
                    "with no barrier between"
                )
                yield Fault(
                    "write-race", "error", message, second.line, window.name, window.space, window.slot, first.line
                )
                return


def dropped_partials(runs: Runs, run: Rehearsal) -> Iterator[Fault]:
    """The last pass of a reduction reads only the first of the partial results that a buffer was made for."""
    host, stores = runs.subject.run, [s for buffer in run.memory.values() for s in run.touches.of(buffer, True)]
    if not run.whole or np.unique(np.concatenate([[], *(store.lanes for store in stores)])).size != 1:
        return
    for handle, buffer in _handles(run).items():
        loads, made = run.touches.of(buffer, False), host.allocations.get(handle)
        if not loads or made is None or made.kept or not run.saw_all(buffer, False) or run.touches.of(buffer, True):
            continue
        window, end = loads[0].window, max(int(load.offsets.max()) + load.size for load in loads)
        whole = run.touches.reach(buffer, False, np.arange(0, end, window.unit), window.unit)
        users = [index for index, other in enumerate(host.siblings()) if binds(other, handle)]
        if (
            whole.size < 2
            or not whole.all()
            or end >= (buffer.length or 0)
            or not users
            or users[-1] >= (host.preceding or 0)
        ):
            continue
        for before in filter(None, (runs.alongside(run, host.siblings()[i]) for i in users[-_MOST_NEIGHBOURS:])):
            written = before.touches.of(before.memory[handle], True) if handle in before.memory else []
            if overlaps(written, np.array([end]), window.unit)[0]:
                message = f"{before.kernel} makes {element(window, end)}, which {run.kernel} leaves out of the result"
                where = (loads[0].line, window.name, window.space, window.slot, written[0].line)
                yield Fault("grid-undercover", "warning", message, *where)
                break
