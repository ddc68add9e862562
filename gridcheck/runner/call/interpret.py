"""Runs a script in the interpreter, under all its checkers."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.interpreter.buffers import MISSING, TEXEL_BYTES, Buffer, Texels
from gridcheck.interpreter.checkers.counts import Counts
from gridcheck.interpreter.dispatch import BoundBuffer, Dispatch, Size
from gridcheck.interpreter.events import Observer, Touch
from gridcheck.interpreter.examine import examine
from gridcheck.interpreter.lanes import Batch
from gridcheck.interpreter.scalars import Array, Scalar
from gridcheck.planner.point import open_names
from gridcheck.replay.concrete import BufferPlace, Copy, Image, Unsettled, Word, host_writes
from gridcheck.replay.staging import fill, staged
from gridcheck.report.wording import witness
from gridcheck.runner.call.arrays import listed
from gridcheck.runner.call.compare import NOBODY, Authors, Contents
from gridcheck.runner.call.result import RanLaunch, RunFault, RunResult
from gridcheck.runner.call.script import CallScript, Scheduled
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.terms import Term


class Storage:
    """The buffers of a script, with what the user and the host put in them."""

    def __init__(self, script: CallScript) -> None:
        self._script = script
        self.buffers: dict[Term, Buffer] = {}
        self._from_host: set[tuple[Term, Word]] = set()
        filled = {buffer for step in script.launches for buffer in step.read.placement.launch.filled}
        for handle, role in script.roles.items():
            buffer = self.buffers[handle] = Buffer.blank(role.name, script.lengths.get(handle))
            buffer.zeroed = handle in script.launches[0].read.run.allocations and handle not in filled
            buffer.put(0, script.contents.get(handle, b""))

    def prepare(self, step: Scheduled) -> None:
        """Adds what the host has written since the launch before. A given array takes the place of that."""
        for handle in self.buffers.keys() - self._script.contents.keys():
            words = host_writes(step.read.run, step.read.placement.launch, handle, step.values)
            new = [word for word in words if (handle, word) not in self._from_host]
            fill(self.buffers[handle], new)
            self._from_host.update((handle, word) for word in new)

    def binding(self, bound: BufferPlace, step: Scheduled) -> BoundBuffer:
        """An offset that comes from code out of view is where the given array starts."""
        if bound.buffer not in self.buffers:
            raise self._script.lacks("the choice of a buffer", list(symbols(bound.buffer)))
        offset = step.read.point(bound.offset)
        if bound.start is None and open_names(offset) and not step.read.subject.lost(offset):
            raise self._script.lacks(f"the offset of `{self.buffers[bound.buffer].name}`", list(symbols(offset)))
        return BoundBuffer(self.buffers[bound.buffer], bound.start or 0)


class _Ledger(Observer):
    """Who wrote each byte, in which type, and which reads found no value."""

    def __init__(self) -> None:
        self.launches: list[tuple[str, Size]] = []
        self.authors: dict[Buffer, Array] = {}
        self.stored: dict[Buffer, Scalar] = {}
        self.unvalued: dict[Buffer, set[int]] = {}

    def begin(self, batch: Batch) -> None:
        self._numbers = sum(math.prod(grid) for _, grid in self.launches[:-1]) + batch.first + batch.group

    def access(self, access: Touch) -> None:
        buffer = access.window.buffer
        if access.window.space == "threadgroup":
            return
        if access.invented and buffer not in self.authors:
            first = int(access.offsets[0])
            self.unvalued.setdefault(buffer, set()).update(range(first, first + access.size))
        if access.store and access.lanes.size:
            known = self.authors.get(buffer, np.zeros(0, np.int32))
            if known.size < buffer.data.size or buffer not in self.authors:
                known = self.authors[buffer] = np.pad(known, (0, buffer.data.size - known.size), constant_values=NOBODY)
            places = (access.offsets[:, None] + np.arange(access.size)).ravel()
            held = (places >= 0) & (places < known.size)
            known[places[held]] = self._numbers[access.lanes].repeat(access.size)[held]
            self.stored.setdefault(buffer, access.layout.parts[0][1])


def described(step: Scheduled) -> RanLaunch:
    """The launch, with what the rules say of it at these values."""
    planned = step.read.launch
    launch = RanLaunch(
        planned.path, planned.line, planned.function, planned.kernel, planned.grid, [*step.launch.threads]
    )
    for finding in planned.findings:
        message = finding.message + (f", at {witness(finding)}" if finding.witness else "")
        found = launch.faults if finding.severity == "error" else launch.warnings
        found.append(RunFault(finding.rule, message, finding.path, finding.line))
    return launch


def no_kernel(step: Scheduled) -> GridcheckError:
    planned = step.read.launch
    why = (step.instance and step.instance.problem) or "; ".join(planned.notes) or "it is defined more than once"
    return GridcheckError(f"cannot run {planned.kernel}: {why}")


def interpret(script: CallScript) -> RunResult:
    """A launch that cannot run ends the run. That is an error, unless a fault explains it."""
    storage, ledger = Storage(script), _Ledger()
    result = RunResult("interpreter", [], notes=list(script.notes))
    for step in script.launches:
        result.launches.append(described(step))
        if (obstacle := _run(script, step, storage, ledger, result.launches[-1])) is not None:
            if not result.faults:
                raise obstacle
            result.notes.append(str(obstacle))
            break
    for handle, buffer in storage.buffers.items():
        size = max(buffer.reached, len(script.contents.get(handle, b""))) if buffer.length is None else buffer.length
        buffer.reserve(size)
        role = script.roles[handle]
        role = replace(role, element=role.element or ledger.stored.get(buffer))
        authors = Authors(ledger.authors.get(buffer, np.zeros(0, np.int32)), ledger.launches)
        unset = buffer.state[:size] & MISSING != 0
        result.buffers.append(Contents(role, buffer.data[:size], buffer.written[:size], unset, authors))
    return result


def _run(
    script: CallScript, step: Scheduled, storage: Storage, ledger: _Ledger, ran: RanLaunch
) -> GridcheckError | None:
    if step.instance is None or step.instance.function is None:
        return no_kernel(step)
    storage.prepare(step)
    try:
        dispatch = staged(
            step.launch,
            step.instance.function,
            lambda bound: storage.binding(bound, step),
            _texture,
        )
    except Unsettled:
        assert isinstance(step.launch.grid, BufferPlace)
        name = script.roles[step.launch.grid.buffer].name
        return GridcheckError(
            f"{ran.kernel} takes its grid from `{name}`, which nothing fills; add --input {name}=FILE.npy"
        )
    for slot, copy in step.launch.constants.items():
        if copy.data is None:
            raise script.lacks(f"function constant {slot} of {ran.kernel}", [p.open for p in copy.words if not p.data])
    if all(dispatch.threads):
        ran.grid = [*dispatch.group_counts]
        ledger.launches.append((ran.kernel, dispatch.group_counts))
    examination = examine(dispatch, observers=[ledger])
    _require_inputs(script, step, dispatch, ledger)
    seen = {fault.rule for fault in examination.faults}
    ran.faults = [fault for fault in ran.faults if fault.rule not in seen]
    ran.warnings = [fault for fault in ran.warnings if fault.rule not in seen]
    subject = step.read.subject
    # The lines that go wrong in one way on one memory nearly always share a cause.
    first = {(fault.rule, fault.severity, fault.memory): fault for fault in reversed(examination.faults)}
    for fault in reversed(first.values()):
        found = ran.faults if fault.severity == "error" else ran.warnings
        found.append(RunFault(fault.rule, fault.message, subject.relative(fault.at.path), fault.at.line))
    ran.counts = _counted(examination.counts)
    if stop := examination.stopped:
        return GridcheckError(
            f"cannot run {ran.kernel}: {stop.reason}" + (f" at {subject.where(stop.at)}" if stop.at else "")
        )
    return None


def _texture(image: Image) -> Texels:
    if image.size is None:
        raise GridcheckError("the launch has a texture whose size is not known; set its width and height")
    return Texels(Buffer.blank("a texture", math.prod(image.size) * TEXEL_BYTES), image.size)


def _require_inputs(script: CallScript, step: Scheduled, dispatch: Dispatch, ledger: _Ledger) -> None:
    """A result must owe nothing to made-up data. What the kernel never reads need not be given."""
    kernel, open_, names = step.read.launch.kernel, list[Term | None](), dict[str, None]()
    if any(texture.buffer in ledger.unvalued for texture in dispatch.textures.values()):
        raise GridcheckError(f"{kernel} reads a texture, and only buffers can be given")
    for slot, binding in dispatch.buffers.items():
        read, bound = ledger.unvalued.get(binding.buffer), step.launch.bindings[slot]
        if read and isinstance(bound, Copy):
            open_ += [word.open for word in bound.words if word.data is None and word.offset in read] or [None]
        elif read:
            names[binding.buffer.name] = None
    if open_:
        raise script.lacks(kernel, open_)
    if names:
        advice = " ".join(f"--input {name}=FILE.npy" for name in names)
        raise GridcheckError(f"{kernel} reads {listed(names)}, for which no array is given; add {advice}")


def _counted(counts: Counts) -> dict[str, int]:
    names = ("threadgroups", "barriers", "threadgroup_bytes", "matrix_operations")
    return {name: int(getattr(counts, name)) for name in names} | {
        "bytes_loaded": int(counts.loads.total()),
        "bytes_stored": int(counts.stores.total()),
    }
