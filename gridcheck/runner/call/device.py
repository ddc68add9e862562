"""Runs a script on a Mac's GPU. The job is made in a worker and run outside it, since Metal does not survive a fork."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.interpreter.buffers import MISSING
from gridcheck.interpreter.scalars import Array
from gridcheck.ir.parameters import kernel_slots
from gridcheck.ir.types import PointerType, ReferenceType
from gridcheck.kernel.library import Instance
from gridcheck.replay.concrete import BufferPlace, ConcreteLaunch, Copy, Unsettled, Word
from gridcheck.runner.backend import Backend, BoundLaunch, FenceBroken, KernelFault
from gridcheck.runner.call.compare import Contents
from gridcheck.runner.call.interpret import Storage, described, interpret, no_kernel
from gridcheck.runner.call.result import RunFault, RunResult
from gridcheck.runner.call.script import CallScript, Scheduled
from gridcheck.runner.launches import BufferOffset, RecordedLaunch, recorded
from gridcheck.runner.sources import library_source

_POISON = 0xFF  # In every float type, a NaN that no arithmetic gives.


@dataclass(frozen=True)
class DeviceJob:
    """`result` has the buffers as they start. Each launch comes with the source of its library."""

    result: RunResult
    launches: list[tuple[str, RecordedLaunch]]


def device_job(script: CallScript) -> DeviceJob:
    """The interpreter goes first where only a run can tell a length, or whether something that is missing is read."""
    result = RunResult("metal", [described(step) for step in script.launches], notes=list(script.notes))
    if result.faults:
        result.notes.append("nothing ran on the GPU, where a launch with these faults could harm other work")
        return DeviceJob(result, [])
    storage = Storage(script)
    launches = [_recorded(script, step, storage) for step in script.launches]
    rehearsal = interpret(script) if _needs_rehearsal(script) else None
    for index, (handle, buffer) in enumerate(storage.buffers.items()):
        before = rehearsal.buffers[index] if rehearsal else None
        size = before.data.size if before else buffer.length or 0
        buffer.reserve(size)
        unset = buffer.state[:size] & MISSING != 0
        data = np.where(unset, np.uint8(_POISON), buffer.data[:size])
        role, authors = (before.role, before.authors) if before else (script.roles[handle], None)
        result.buffers.append(Contents(role, data, np.zeros(size, bool), unset, authors))
    for ran, rehearsed in zip(result.launches, rehearsal.launches if rehearsal else (), strict=False):
        ran.faults, ran.warnings = rehearsed.faults, rehearsed.warnings
    return DeviceJob(result, launches)


def _needs_rehearsal(script: CallScript) -> bool:
    if script.roles.keys() - script.lengths.keys():
        return True
    valued = set(script.contents)
    for step in script.launches:
        assert step.instance is not None and step.instance.function is not None
        for parameter, (table, slot, _, _) in kernel_slots(step.instance.function).items():
            bound = step.launch.bindings.get(slot) if table == "buffer" else None
            if isinstance(bound, Copy) and bound.data is None:
                return True
            if isinstance(bound, BufferPlace) and bound.buffer not in valued:
                if isinstance(parameter.type, PointerType | ReferenceType) and parameter.type.const:
                    return True
                valued.add(bound.buffer)
    return False


def _recorded(script: CallScript, step: Scheduled, storage: Storage) -> tuple[str, RecordedLaunch]:
    instance = step.instance
    if instance is None or instance.function is None:
        raise no_kernel(step)
    storage.prepare(step)

    def place(bound: BufferPlace) -> BufferOffset:
        binding = storage.binding(bound, step)
        return BufferOffset(binding.buffer.name, binding.offset)

    try:
        launch = recorded(_filled_in(step, instance), instance.kernel.name, place)
    except Unsettled as unsettled:
        raise GridcheckError(f"cannot run {instance.kernel.name} on the GPU: {unsettled}") from None
    return library_source(step.read.subject.library, instance.kernel), launch


def _filled_in(step: Scheduled, instance: Instance) -> ConcreteLaunch:
    """Constants go by their index. Bytes with no value are zeros, since a rehearsal shows that they are not read."""
    footprint = step.read.subject.footprints.of(instance.kernel)
    slots = {each.name.rpartition("::")[2]: each.slot for each in (footprint.constants if footprint else ())}
    given = step.launch.constants.items()
    constants = {slots.get(str(key), key): copy for key, copy in given if isinstance(key, int) or key in slots}
    bindings = dict(step.launch.bindings)
    for index, bound in bindings.items():
        if isinstance(bound, Copy) and bound.data is None:
            words = (word for word in bound.words if word.data is not None)
            bindings[index] = Copy(bound.length or 1, (Word(0, b""), *words))
    return replace(step.launch, constants=constants, bindings=bindings)


def run_on_device(job: DeviceJob, backend: Backend) -> RunResult:
    """Each launch is submitted by itself, so that a broken fence names the one at fault."""
    result = job.result
    # Metal binds no empty buffer.
    shared = {each.role.name: backend.allocate(each.data.size or 1) for each in result.buffers}
    for each in result.buffers:
        shared[each.role.name].data[: each.data.size] = each.data
    for (source, launch), ran in zip(job.launches, result.launches, strict=False):
        step = BoundLaunch(source, launch, shared)
        try:
            grid = step.grid()
            ran.grid = [-(-a // b) if launch.counts_threads else a for a, b in zip(grid, launch.threads, strict=True)]
            if all(grid):
                backend.run([step])
        except FenceBroken as fault:
            ran.faults.append(RunFault("grid-overrun", str(fault), ran.path, ran.line))
            break
        except KernelFault as fault:
            raise GridcheckError(f"cannot run {ran.kernel} on {backend.device}: {fault}") from None
    for each in result.buffers:
        after = shared[each.role.name].data[: each.data.size].copy()
        each.written = _changed(each, after)
        each.data, each.unset = after, each.unset & ~each.written
    return result


def _changed(before: Contents, after: Array) -> Array:
    """By whole elements. All ones is a usual integer, so only a float shows that it was never written."""
    element, changed = before.role.element, before.data != after
    if element is None or not element.floating:
        return np.asarray(changed | (before.unset & changed.any()))
    padded = np.pad(changed, (0, -changed.size % element.size))
    return np.asarray(padded.reshape(-1, element.size).any(axis=1).repeat(element.size)[: changed.size])
