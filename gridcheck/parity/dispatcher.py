"""Chooses how the dispatch code is evaluated."""

from pathlib import Path

from gridcheck.parity.launches import Dispatcher
from gridcheck.parity.recorder import CompiledDispatcher
from gridcheck.parity.toolchain import Toolchain


def open_dispatcher(folder: Path, cache: Path) -> Dispatcher:
    """Return the Dispatcher for a copy of `metal/`."""
    return CompiledDispatcher(folder, Toolchain.find(cache))
