"""The `metal` back end: compiles the kernels from source and runs them on the GPU, through PyObjC."""

import ctypes
import importlib
import struct
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any

import numpy as np

from gridcheck.errors import GridcheckError
from gridcheck.runner.backend import (
    THREADGROUP_MEMORY,
    BoundLaunch,
    Completion,
    FenceBroken,
    KernelFault,
    SharedBuffer,
    validate,
)
from gridcheck.runner.launches import BufferOffset, RecordedLaunch
from gridcheck.runner.native.toolchain import NATIVE
from gridcheck.runner.sources import inline_includes

_SIMD_WIDTH = 32
_FENCE = 64 << 10  # Bytes of canary on each side of a buffer.
_CANARY = 0xFD
DATA_TYPES = {
    "bool": "MTLDataTypeBool",
    "int8": "MTLDataTypeChar",
    "uint8": "MTLDataTypeUChar",
    "int16": "MTLDataTypeShort",
    "uint16": "MTLDataTypeUShort",
    "int32": "MTLDataTypeInt",
    "uint32": "MTLDataTypeUInt",
    "int64": "MTLDataTypeLong",
    "uint64": "MTLDataTypeULong",
    "float16": "MTLDataTypeHalf",
    "float32": "MTLDataTypeFloat",
}


class MetalUnavailable(GridcheckError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the metal back end cannot run: {reason}")
        self.reason = reason


class MetalBackend:
    name = "metal"
    samples = False

    def __init__(self) -> None:
        try:
            self._metal: Any = importlib.import_module("Metal")
            self._objc: Any = importlib.import_module("objc")
        except ImportError as error:
            if sys.platform != "darwin":
                raise MetalUnavailable(f"Metal needs macOS, and this is {sys.platform}") from None
            raise MetalUnavailable(f"pyobjc-framework-Metal cannot be imported ({error})") from None
        # Without a window server there is no default device, though the list may still have one.
        device = self._metal.MTLCreateSystemDefaultDevice() or next(iter(self._metal.MTLCopyAllDevices() or ()), None)
        if device is None:
            raise MetalUnavailable("this Mac reports no Metal device")
        self._device: Any = device
        self.device = str(self._device.name())
        self.missing_matrices: str | None = None
        if not self._device.supportsFamily_(self._metal.MTLGPUFamilyApple7):
            self.missing_matrices = f"{self.device} has no simdgroup matrices, which need an M1 or later (Apple7)"
        self._queue = self._device.newCommandQueue()
        self._libraries: dict[str, tuple[Any, str]] = {}
        self._pipelines: dict[tuple[object, ...], Any] = {}
        self._self_test()

    def prepare(self, source: str, kernels: Iterable[str], advance: Callable[[int], None]) -> None:
        # Pipelines wait for their first launch, which brings their function constants.
        with suppress(KernelFault):
            self._library(source)
        advance(len(list(kernels)))

    def require(self, source: str, kernels: Iterable[str]) -> None:
        if missing := set(kernels) - set(self._library(source).functionNames()):
            raise KernelFault(f"the library has no kernel {min(missing)}")

    def allocate(self, size: int) -> SharedBuffer:
        length = size + 2 * _FENCE
        handle = None
        if length <= self._device.maxBufferLength():
            handle = self._device.newBufferWithLength_options_(length, self._metal.MTLResourceStorageModeShared)
        if handle is None:
            raise GridcheckError(f"{self.device} cannot allocate {length} bytes")
        whole = np.frombuffer(handle.contents().as_buffer(length), np.uint8)
        whole[:_FENCE] = whole[-_FENCE:] = _CANARY
        # The view does not keep the MTLBuffer alive; the SharedBuffer does.
        return SharedBuffer(whole[_FENCE:-_FENCE], (handle, whole))

    def run(self, steps: Sequence[BoundLaunch]) -> Completion:
        # Everything that can fail comes first: an encoder that is dropped before endEncoding aborts the process.
        pipelines = [self._checked_pipeline(step) for step in steps]
        with self._objc.autorelease_pool():
            start = perf_counter()
            commands = self._queue.commandBuffer()
            encoder = commands.computeCommandEncoder()
            try:
                for step, pipeline in zip(steps, pipelines, strict=True):
                    self._encode(encoder, step, pipeline)
            finally:
                encoder.endEncoding()
            commands.commit()
            commands.waitUntilCompleted()
            wall_seconds = perf_counter() - start
            if commands.status() != self._metal.MTLCommandBufferStatusCompleted:
                raise KernelFault(f"the GPU reported an error: {_describe(commands.error())}")
            gpu_seconds = commands.GPUEndTime() - commands.GPUStartTime()
        _check_fences(steps)
        return Completion(gpu_seconds=gpu_seconds, wall_seconds=wall_seconds)

    def _encode(self, encoder: Any, step: BoundLaunch, pipeline: Any) -> None:
        launch = step.launch
        encoder.setComputePipelineState_(pipeline)
        for index, value in launch.bindings.items():
            if isinstance(value, bytes):
                encoder.setBytes_length_atIndex_(value, len(value), index)
            else:
                encoder.setBuffer_offset_atIndex_(step.buffer(value.name).handle[0], _FENCE + value.offset, index)
        for index, length in launch.threadgroup_memory.items():
            encoder.setThreadgroupMemoryLength_atIndex_(length, index)
        threads = self._metal.MTLSizeMake(*launch.threads)
        if isinstance(launch.grid, BufferOffset):
            encoder.dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(
                step.buffer(launch.grid.name).handle[0], _FENCE + launch.grid.offset, threads
            )
        elif launch.counts_threads:
            encoder.dispatchThreads_threadsPerThreadgroup_(self._metal.MTLSizeMake(*launch.grid), threads)
        else:
            encoder.dispatchThreadgroups_threadsPerThreadgroup_(self._metal.MTLSizeMake(*launch.grid), threads)

    def _library(self, source: str) -> Any:
        if source not in self._libraries:
            options = self._metal.MTLCompileOptions.new()
            options.setLanguageVersion_(self._metal.MTLLanguageVersion3_1)
            # Fast math, the default, would make the error bounds meaningless. Its switch changed in macOS 15.
            if options.respondsToSelector_("setMathMode:"):
                options.setMathMode_(self._metal.MTLMathModeSafe)
                options.setMathFloatingPointFunctions_(self._metal.MTLMathFloatingPointFunctionsPrecise)
            else:
                options.setFastMathEnabled_(False)
            library, error = self._device.newLibraryWithSource_options_error_(source, options, None)
            self._libraries[source] = library, _describe(error)
        library, message = self._libraries[source]
        if library is None:
            raise KernelFault(f"the Metal source is rejected:\n{message}")
        return library

    def _checked_pipeline(self, step: BoundLaunch) -> Any:
        validate(step)
        launch = step.launch
        key = (step.source, launch.kernel, *sorted(launch.constants.items()))
        if key not in self._pipelines:
            self.require(step.source, [launch.kernel])
            function, error = self._library(step.source).newFunctionWithName_constantValues_error_(
                launch.kernel, self._constant_values(launch.constants), None
            )
            pipeline = None
            if function is not None:
                pipeline, error = self._device.newComputePipelineStateWithFunction_error_(function, None)
            if pipeline is None:
                raise KernelFault(f"{launch.kernel} does not compile:\n{_describe(error)}")
            self._pipelines[key] = pipeline
        pipeline = self._pipelines[key]
        threads, limit = int(np.prod(launch.threads)), pipeline.maxTotalThreadsPerThreadgroup()
        if threads > limit:
            raise KernelFault(f"{launch.kernel} is launched with {threads} threads, but its pipeline allows {limit}")
        if (width := pipeline.threadExecutionWidth()) != _SIMD_WIDTH:
            raise KernelFault(f"{launch.kernel} needs SIMD groups of {_SIMD_WIDTH}, and this GPU's have {width}")
        memory = pipeline.staticThreadgroupMemoryLength() + sum(launch.threadgroup_memory.values())
        if memory > min(THREADGROUP_MEMORY, self._device.maxThreadgroupMemoryLength()):
            raise KernelFault(f"{launch.kernel} needs {memory} bytes of threadgroup memory, which is too much")
        return pipeline

    def _constant_values(self, constants: Mapping[int, np.generic]) -> Any:
        values = self._metal.MTLFunctionConstantValues.new()
        for index, value in constants.items():
            cell = ctypes.create_string_buffer(value.tobytes(), value.nbytes)
            kind = getattr(self._metal, DATA_TYPES[value.dtype.name])
            # PyObjC has no metadata for this `void*`, so it takes an address. Given metadata, it would take bytes.
            try:
                values.setConstantValue_type_atIndex_(ctypes.addressof(cell), kind, index)
            except (TypeError, ValueError):
                values.setConstantValue_type_atIndex_(bytes(cell), kind, index)
        return values

    def _self_test(self) -> None:
        source = inline_includes(NATIVE / "self_test.metal")
        threads = 2 * _SIMD_WIDTH
        products = 3 * np.arange(threads)
        for negate in (False, True):
            out = self.allocate(4 * (threads + 4))
            bindings: dict[int, bytes | BufferOffset] = {0: struct.pack("<i", 3), 1: BufferOffset("out", 16)}
            launch = RecordedLaunch(
                "self_test", (1, 1, 1), (threads, 1, 1), constants={0: np.bool_(negate)}, bindings=bindings
            )
            try:
                self.run([BoundLaunch(source, launch, {"out": out})])
            except KernelFault as fault:
                raise MetalUnavailable(f"the self-test failed on {self.device} (macOS 14 is needed): {fault}") from None
            if out.data.view(np.int32).tolist() != [0] * 4 + (-products if negate else products).tolist():
                raise MetalUnavailable(f"the self-test gave wrong values on {self.device}")


def _describe(error: Any) -> str:
    return "no reason given" if error is None else str(error.localizedDescription()).strip()


def _check_fences(steps: Sequence[BoundLaunch]) -> None:
    for buffer, name in {buffer: name for step in steps for name, buffer in step.buffers.items()}.items():
        whole = buffer.handle[1]
        for fence, start in ((whole[:_FENCE], -_FENCE), (whole[-_FENCE:], buffer.data.size)):
            if (touched := np.flatnonzero(fence != _CANARY)).size:
                raise FenceBroken(
                    f"a kernel writes bytes {start + touched[0]}..{start + touched[-1]} of `{name}`, "
                    f"which has {buffer.data.size}"
                )
