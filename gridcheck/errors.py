"""The one exception that ends a command with a message rather than a traceback."""

import sys
from collections.abc import Iterable


class GridcheckError(Exception):
    """The command cannot run. The message names the cause, and the exit status is 2."""


def require_platform() -> None:
    """Workers are forked, and Windows cannot fork."""
    if sys.platform == "win32":
        raise GridcheckError("gridcheck runs on Linux and macOS; on Windows, run it inside WSL")


def suggest(wrong: str, valid: Iterable[str]) -> str:
    """The end of a message that refuses `wrong`: the nearest valid word, or all of them if none is near."""
    import difflib

    choices = list(valid)
    nearest = difflib.get_close_matches(wrong, choices, n=1, cutoff=0.5)
    return f"did you mean `{nearest[0]}`?" if nearest else f"choose from {', '.join(choices)}"
