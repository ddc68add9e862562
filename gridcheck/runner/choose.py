"""Chooses a back end."""

from pathlib import Path

from gridcheck.runner.backend import Backend
from gridcheck.runner.metal import MetalBackend, MetalUnavailable
from gridcheck.runner.native.cpu import CpuBackend
from gridcheck.runner.native.toolchain import Toolchain


def open_backend(choice: str, cache: Path, jobs: int) -> tuple[Backend, str | None]:
    """Return the back end and, if `auto` fell back to the CPU, why. `auto` takes only a GPU that can run every case."""
    if choice == "metal":
        return MetalBackend(), None
    reason = None
    if choice == "auto":
        try:
            metal = MetalBackend()
        except MetalUnavailable as unavailable:
            reason = unavailable.reason
        else:
            if metal.missing_matrices is None:
                return metal, None
            reason = metal.missing_matrices
    return CpuBackend(Toolchain.find(cache), jobs), reason
