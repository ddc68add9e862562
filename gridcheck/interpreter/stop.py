"""How a run ends when it cannot go on."""

from __future__ import annotations

from gridcheck.ir.nodes import Location


class Stop(Exception):
    """The run met something that has no model, or a limit. It says nothing about what would have come after."""

    def __init__(self, reason: str, at: Location | None = None) -> None:
        super().__init__(reason)
        self.reason, self.at = reason, at


class TooLarge(Stop):
    """The run passed a limit on steps or memory."""
