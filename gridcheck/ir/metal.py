"""Facts about Metal that several layers need."""

SIMD_WIDTH = 32

# The calls that launch a kernel: a method, or the first piece of a selector.
DISPATCH_WORDS = (
    "dispatchThreadgroups",
    "dispatchThreads",
    "dispatchThreadgroupsWithIndirectBuffer",
    "dispatchThreadsWithIndirectBuffer",
    "concurrentDispatchThreadgroups",
    "concurrentDispatchThreads",
)
