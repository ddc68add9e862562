"""The names of the rules. A launch is proved when the core ones hold."""

CORE_RULES = ("tile-not-divisor", "grid-undercover", "grid-overrun", "aligned-mismatch", "missing-kernel")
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
    "untested-tile",
)
