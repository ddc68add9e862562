"""A stand-in for PyObjC's Metal module. It enforces the API's rules, and runs the kernels on the CPU back end.

It has only the calls that the back end makes, and test_selectors.py checks those against the real bindings.
"""

import ctypes
import math
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

from gridcheck.runner.backend import BoundLaunch, KernelFault
from gridcheck.runner.launches import BufferOffset, RecordedLaunch
from gridcheck.runner.metal import DATA_TYPES

CONSTANTS = {
    "MTLCommandBufferStatusCompleted": 4,
    "MTLDataTypeBool": 53,
    "MTLDataTypeChar": 45,
    "MTLDataTypeUChar": 49,
    "MTLDataTypeShort": 37,
    "MTLDataTypeUShort": 41,
    "MTLDataTypeInt": 29,
    "MTLDataTypeUInt": 33,
    "MTLDataTypeLong": 81,
    "MTLDataTypeULong": 85,
    "MTLDataTypeHalf": 16,
    "MTLDataTypeFloat": 3,
    "MTLGPUFamilyApple7": 1007,
    "MTLLanguageVersion3_1": 196609,
    "MTLMathFloatingPointFunctionsPrecise": 1,
    "MTLMathModeSafe": 0,
    "MTLResourceStorageModeShared": 0,
}
OBJC = SimpleNamespace(autorelease_pool=nullcontext)


class Misuse(Exception):
    """Real Metal would abort the process."""


def rule(holds, text):
    if not holds:
        raise Misuse(text)


def error(text):
    return SimpleNamespace(localizedDescription=lambda: text)


class Machine:
    """One imaginary Mac. Its fields are what tests vary; `module` is what `import Metal` gives."""

    def __init__(self, cpu):
        self.cpu = cpu
        self.has_default_device = self.has_listed_device = self.is_apple7 = self.has_math_mode = True
        self.constants_take_bytes = self.ignores_constants = False
        self.simd_width, self.max_threads = 32, 1024
        self.submissions = []  # The launches of each command buffer.
        self.clock = 0.0
        self.module = SimpleNamespace(
            **CONSTANTS,
            MTLCreateSystemDefaultDevice=lambda: Device(self) if self.has_default_device else None,
            MTLCopyAllDevices=lambda: [Device(self)] if self.has_listed_device else [],
            MTLCompileOptions=SimpleNamespace(new=lambda: CompileOptions(self)),
            MTLFunctionConstantValues=SimpleNamespace(new=lambda: ConstantValues(self)),
            MTLSizeMake=lambda width, height, depth: Size((width, height, depth)),
        )


class Size(tuple):
    pass


class Object:
    def __init__(self, machine, **fields):
        self.machine = machine
        self.__dict__.update(fields)


class CompileOptions(Object):
    version, fast_math = None, True

    def respondsToSelector_(self, selector):
        return selector == "setMathMode:" and self.machine.has_math_mode

    def setLanguageVersion_(self, version):
        self.version = version

    def setFastMathEnabled_(self, enabled):
        self.fast_math = enabled

    def setMathMode_(self, mode):
        rule(self.machine.has_math_mode, "unrecognized selector")
        self.fast_math = mode != CONSTANTS["MTLMathModeSafe"]

    def setMathFloatingPointFunctions_(self, _):
        rule(self.machine.has_math_mode, "unrecognized selector")


class ConstantValues(Object):
    def __init__(self, machine):
        super().__init__(machine, values={})

    def setConstantValue_type_atIndex_(self, value, kind, index):
        if not isinstance(value, bytes if self.machine.constants_take_bytes else int):
            raise TypeError("cannot convert the pointer")
        [dtype] = [np.dtype(name) for name, constant in DATA_TYPES.items() if CONSTANTS[constant] == kind]
        data = value if isinstance(value, bytes) else ctypes.string_at(value, dtype.itemsize)
        self.values[index] = dtype.type(0) if self.machine.ignores_constants else np.frombuffer(data, dtype)[0]


class Device(Object):
    def name(self):
        return "Stand-in GPU"

    def supportsFamily_(self, family):
        return family == CONSTANTS["MTLGPUFamilyApple7"] and self.machine.is_apple7

    def maxBufferLength(self):
        return 1 << 30

    def maxThreadgroupMemoryLength(self):
        return 32768

    def newCommandQueue(self):
        return Queue(self.machine)

    def newBufferWithLength_options_(self, length, options):
        rule(0 < length <= self.maxBufferLength(), "bad buffer length")
        rule(options == CONSTANTS["MTLResourceStorageModeShared"], "only shared buffers have contents")
        return Buffer(self.machine, memory=self.machine.cpu.allocate(length))

    def newLibraryWithSource_options_error_(self, source, options, out):
        rule(out is None, "PyObjC takes None for an output argument")
        rule(options.version == CONSTANTS["MTLLanguageVersion3_1"], "bfloat needs MSL 3.1")
        rule(not options.fast_math, "fast math is on")
        if '#include "' in source:
            return None, error("file not found")
        try:
            return Library(self.machine, source=source, names=self.machine.cpu.library(source).kernels), None
        except KernelFault as fault:
            return None, error(str(fault))

    def newComputePipelineStateWithFunction_error_(self, function, out):
        rule(out is None and function is not None, "a pipeline needs a function")
        try:
            self.machine.cpu.require(function.source, [function.kernel])
        except KernelFault as fault:
            return None, error(str(fault))
        return Pipeline(self.machine, function=function), None


class Library(Object):
    def functionNames(self):
        return self.names

    def newFunctionWithName_constantValues_error_(self, name, constants, out):
        rule(out is None and isinstance(constants, ConstantValues), "constant values must not be nil")
        if name not in self.names:
            return None, error(f"Function {name} was not found in the library")
        return SimpleNamespace(source=self.source, kernel=name, constants=dict(constants.values)), None


class Pipeline(Object):
    def maxTotalThreadsPerThreadgroup(self):
        return self.machine.max_threads

    def threadExecutionWidth(self):
        return self.machine.simd_width

    def staticThreadgroupMemoryLength(self):
        return 0  # Learned only by running; the CPU back end enforces the limit then.


class Buffer(Object):
    def contents(self):
        return SimpleNamespace(as_buffer=self._view)

    def _view(self, length):
        rule(length <= self.memory.data.size, "the view is longer than the buffer")
        return memoryview(self.memory.data[:length])


class Queue(Object):
    def commandBuffer(self):
        return CommandBuffer(self.machine, steps=[], encoder=None, state=0, failure=None, times=(0.0, 0.0))


class CommandBuffer(Object):
    def computeCommandEncoder(self):
        rule(self.state == 0 and self.encoder is None, "another encoder is open, or the buffer is committed")
        self.encoder = Encoder(self.machine, commands=self, pipeline=None, bindings={}, buffers={}, lengths={})
        return self.encoder

    def commit(self):
        rule(self.state == 0 and self.encoder is None, "committed twice, or before endEncoding")
        self.state = 2

    def waitUntilCompleted(self):
        """Work happens only now, so a back end that reads results early sees poison."""
        rule(self.state == 2, "waiting for a buffer that was never committed")
        machine = self.machine
        machine.submissions.append([step.launch for step in self.steps])
        start = machine.clock
        try:
            counters = machine.cpu.run(self.steps).counters
        except KernelFault as fault:
            self.state, self.failure = 5, error(str(fault))
            return
        # Time is a nanosecond for each byte loaded, which makes ratios exact.
        machine.clock += sum(counters.loads.values()) * 1e-9
        self.state, self.times = 4, (start, machine.clock)

    def status(self):
        return self.state

    def error(self):
        return self.failure

    def GPUStartTime(self):
        return self.times[0]

    def GPUEndTime(self):
        return self.times[1]


class Encoder(Object):
    def setComputePipelineState_(self, pipeline):
        self._open()
        self.pipeline = pipeline

    def setBuffer_offset_atIndex_(self, buffer, offset, index):
        self._open(index)
        self.bindings[index] = self._slice(buffer, offset, 1)

    def setBytes_length_atIndex_(self, data, length, index):
        self._open(index)
        rule(isinstance(data, bytes) and length <= min(len(data), 4096), "setBytes takes up to 4 KB of bytes")
        self.bindings[index] = data[:length]

    def setThreadgroupMemoryLength_atIndex_(self, length, index):
        self._open(index)
        rule(length % 16 == 0 and length <= 32768, "bad threadgroup memory length")
        self.lengths[index] = length

    def dispatchThreadgroups_threadsPerThreadgroup_(self, grid, threads):
        self._dispatch(grid, threads)

    def dispatchThreads_threadsPerThreadgroup_(self, grid, threads):
        self._dispatch(grid, threads, counts_threads=True)

    def dispatchThreadgroupsWithIndirectBuffer_indirectBufferOffset_threadsPerThreadgroup_(self, buffer, at, threads):
        self._dispatch(self._slice(buffer, at, 12), threads)

    def endEncoding(self):
        self._open()
        self.commands.encoder = None

    def _open(self, index=0):
        rule(self.commands.encoder is self, "the encoder has ended")
        rule(type(index) is int and 0 <= index < 31, "bad index")

    def _slice(self, buffer, offset, needed):
        rule(isinstance(buffer, Buffer), "not an MTLBuffer")
        rule(offset + needed <= buffer.memory.data.size, "bad buffer offset")
        self.buffers[str(id(buffer))] = buffer.memory
        return BufferOffset(str(id(buffer)), offset)

    def _dispatch(self, grid, threads, counts_threads=False):
        self._open()
        rule(self.pipeline is not None, "no pipeline is set")
        rule(isinstance(grid, BufferOffset) or (isinstance(grid, Size) and np.all(grid)), "the grid is empty")
        rule(isinstance(threads, Size) and 0 < math.prod(threads) <= self.machine.max_threads, "bad threadgroup size")
        function = self.pipeline.function
        state = (function.constants, dict(self.lengths), dict(self.bindings))
        launch = RecordedLaunch(function.kernel, grid, threads, counts_threads, *state)
        self.commands.steps.append(BoundLaunch(function.source, launch, self.buffers))
