"""The floating-point types of kernel outputs, held in numpy as raw bits because numpy has no bfloat."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class OutputType:
    name: str
    size: int
    epsilon: float
    smallest_normal: float  # A GPU may flush anything smaller to zero.
    slack: int  # The c of the bound c·ε·Σ|x·w|; docs/kernels-and-parity.md derives it.

    @property
    def bits(self) -> np.dtype[Any]:
        return np.dtype(f"<u{self.size}")

    @property
    def poison(self) -> int:
        """All ones, a NaN that arithmetic on finite numbers never gives."""
        return (1 << 8 * self.size) - 1

    def encode(self, values: NDArray[Any]) -> NDArray[Any]:
        """Round finite values to nearest even, and return their bits."""
        if self.name != "bfloat":
            return values.astype(f"<f{self.size}").view(self.bits)
        wide = values.astype(np.float32).view(np.uint32)
        rounded: NDArray[Any] = (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16
        return rounded.astype(np.uint16)

    def decode(self, bits: NDArray[Any]) -> Floats:
        if self.name == "bfloat":
            return (bits.astype(np.uint32) << 16).view(np.float32)
        return bits.view(f"<f{self.size}").astype(np.float32)


FLOAT = OutputType("float", 4, 2.0**-23, 2.0**-126, slack=8)
HALF = OutputType("half", 2, 2.0**-10, 2.0**-14, slack=2)
BFLOAT = OutputType("bfloat", 2, 2.0**-7, 2.0**-126, slack=2)
