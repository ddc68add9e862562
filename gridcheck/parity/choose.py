"""Chooses a back end."""

from pathlib import Path

from gridcheck.parity.backend import Backend
from gridcheck.parity.cpu import CpuBackend
from gridcheck.parity.gpu import MetalBackend, MetalUnavailable
from gridcheck.parity.toolchain import Toolchain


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
