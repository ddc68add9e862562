"""The names of the rules. A launch is proved when the core ones hold."""

CORE_RULES = ("tile-not-divisor", "grid-undercover", "grid-overrun", "aligned-mismatch", "missing-kernel")
RUN_RULES = ("read-overrun", "write-race", "missing-barrier", "barrier-divergence", "unset-read")
# Those that an allocation can break. Asked by themselves, they are proved and not run.
LENGTH_RULES = frozenset(("tile-not-divisor", "grid-undercover", "grid-overrun", "read-overrun"))
RULES = (
    "tile-name-mismatch",
    *CORE_RULES,
    "jit-mismatch",
    "invalid-tile",
    "threadgroup-size",
    "threadgroup-memory",
    "edge-guard",
    "binding-mismatch",
    "index-overflow",
    *RUN_RULES,
    "untested-tile",
)
