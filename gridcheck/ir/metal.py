"""The names of Metal's calls that launch a kernel: a method, or the first piece of a selector."""

DISPATCH_WORDS = (
    "dispatchThreadgroups",
    "dispatchThreads",
    "dispatchThreadgroupsWithIndirectBuffer",
    "concurrentDispatchThreadgroups",
    "concurrentDispatchThreads",
)
