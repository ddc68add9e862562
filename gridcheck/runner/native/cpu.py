"""The back end that runs Metal source on the CPU, checking and counting every memory access."""

import ctypes
import math
import mmap
import platform
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar

import numpy as np

from gridcheck.runner.backend import (
    BUFFER_SLOTS,
    BoundLaunch,
    Completion,
    Counters,
    KernelFault,
    SharedBuffer,
    upload,
    validate,
)
from gridcheck.runner.launches import BufferOffset
from gridcheck.runner.native.build import CompiledLibrary
from gridcheck.runner.native.toolchain import Toolchain

# Untouched address space around each buffer, so that a stray access cannot land in a neighbour.
_GAP = 16 << 20
# An indirect grid that nothing wrote can ask for billions of threadgroups.
_MAX_THREADGROUPS = 1 << 22


class _Binding(ctypes.Structure):
    _fields_ = (
        ("start", ctypes.c_void_p),
        *((name, ctypes.c_uint64) for name in ("size", "offset", "loaded", "stored")),
    )


class _Job(ctypes.Structure):
    """Mirrors Job in runtime/runtime.cpp."""

    _fields_ = (
        ("stacks", ctypes.c_void_p),
        ("entry", ctypes.c_void_p),
        ("grid_threads", ctypes.c_uint64 * 3),
        ("threads", ctypes.c_uint64 * 3),
        ("groups", ctypes.c_void_p),
        ("group_count", ctypes.c_uint64),
        ("bindings", _Binding * BUFFER_SLOTS),
        ("threadgroup_lengths", ctypes.c_uint64 * BUFFER_SLOTS),
        ("constants", ctypes.c_void_p),
        ("constant_count", ctypes.c_uint64),
        ("matrix_operations", ctypes.c_uint64),
        ("vector_operations", ctypes.c_uint64),
        ("barriers", ctypes.c_uint64),
        ("threadgroup_bytes", ctypes.c_uint64),
        ("fault_binding", ctypes.c_int64),
        ("fault", ctypes.c_char * 512),
    )


class CpuBackend:
    name = "cpu"
    samples = True
    missing_matrices: str | None = None
    _stacks: ClassVar[int | None] = None  # One set for the process, whose number of mappings is limited.

    def __init__(self, toolchain: Toolchain, jobs: int = 1) -> None:
        self.device = f"{platform.machine()} CPU, {toolchain.version}"
        self._toolchain = toolchain
        self._jobs = jobs
        self._libraries: dict[str, CompiledLibrary] = {}

    def library(self, source: str) -> CompiledLibrary:
        if source not in self._libraries:
            self._libraries[source] = CompiledLibrary(source, self._toolchain, self._jobs)
        return self._libraries[source]

    def prepare(self, source: str, kernels: Iterable[str], advance: Callable[[int], None]) -> None:
        self.library(source).compile(kernels, advance)

    def require(self, source: str, kernels: Iterable[str]) -> None:
        for kernel in kernels:
            self.library(source).load(kernel)

    def allocate(self, size: int) -> SharedBuffer:
        # Pages cost nothing until touched, which makes a sampled case of 640 MB cheap.
        pages = mmap.mmap(-1, size + 2 * _GAP, flags=mmap.MAP_PRIVATE | mmap.MAP_ANON)
        return SharedBuffer(np.frombuffer(pages, np.uint8, count=size, offset=_GAP))

    def run(self, steps: Sequence[BoundLaunch]) -> Completion:
        counters = Counters()
        for step in steps:
            validate(step)
            self._dispatch(step, counters)
        return Completion(counters=counters)

    def _dispatch(self, step: BoundLaunch, counters: Counters) -> None:
        launch = step.launch
        module, entry = self.library(step.source).load(launch.kernel)
        axes = list(zip(step.grid(), launch.threads, strict=True))
        grid_threads = [count if launch.counts_threads else count * threads for count, threads in axes]
        grid = [-(-count // threads) for count, threads in zip(grid_threads, launch.threads, strict=True)]
        if step.sample is not None:
            groups = np.array(step.sample, np.uint32)
        elif math.prod(grid) > _MAX_THREADGROUPS:
            raise KernelFault(f"{launch.kernel}: the grid {tuple(grid)} is too large to run in full")
        else:
            groups = np.ascontiguousarray(np.indices(grid, np.uint32).reshape(3, -1).T)
        constants = np.array([(index, value.item()) for index, value in launch.constants.items()], np.int64)

        job = _Job(stacks=CpuBackend._stacks, entry=entry, groups=groups.ctypes.data, group_count=len(groups))
        job.grid_threads[:], job.threads[:] = grid_threads, launch.threads
        job.constants, job.constant_count = constants.ctypes.data, len(constants)
        for index, length in launch.threadgroup_memory.items():
            job.threadgroup_lengths[index] = length
        alive = []
        for index, value in launch.bindings.items():
            if isinstance(value, bytes):
                buffer, offset = upload(self, np.frombuffer(value, np.uint8)), 0
            else:
                buffer, offset = step.buffer(value.name), value.offset
            alive.append(buffer)
            job.bindings[index] = _Binding(buffer.data.ctypes.data, buffer.data.size, offset)

        names = {index: value.name for index, value in launch.bindings.items() if isinstance(value, BufferOffset)}
        failed = module.gc_run(ctypes.byref(job))
        CpuBackend._stacks = job.stacks
        if failed:
            index = job.fault_binding
            label = f"`{names[index]}`" if index in names else f"the argument at index {index}"
            raise KernelFault(f"{launch.kernel}: {job.fault.decode().replace('{buffer}', label)}")
        counters.threadgroups += len(groups)
        counters.matrix_operations += job.matrix_operations
        counters.vector_operations += job.vector_operations
        counters.barriers += job.barriers
        counters.threadgroup_bytes = max(counters.threadgroup_bytes, job.threadgroup_bytes)
        for index, name in names.items():
            binding = job.bindings[index]
            for totals, count in ((counters.loads, binding.loaded), (counters.stores, binding.stored)):
                if count:
                    totals[name] = totals.get(name, 0) + count
