"""What the interpreter is given: one dispatch, with every value concrete."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from gridcheck.interpreter.buffers import Buffer, Texels
from gridcheck.ir.nodes import Function

Size = tuple[int, int, int]


@dataclass(frozen=True)
class BoundBuffer:
    buffer: Buffer
    offset: int = 0


@dataclass(frozen=True)
class Dispatch:
    """`grid` counts threadgroups, or threads with `counts_threads`. With `groups`, only those threadgroups run.

    `scratch` has the lengths of threadgroup memory, and `constants` the function constants by index or name. In both,
    None is a value that is set but not known.
    """

    function: Function
    grid: Size
    threads: Size
    counts_threads: bool = False
    buffers: Mapping[int, BoundBuffer] = field(default_factory=dict)
    scratch: Mapping[int, int | None] = field(default_factory=dict)
    constants: Mapping[int | str, bytes | None] = field(default_factory=dict)
    textures: Mapping[int, Texels] = field(default_factory=dict)
    groups: Sequence[Size] | None = None

    @property
    def group_counts(self) -> Size:
        x, y, z = (-(-a // b) if self.counts_threads else a for a, b in zip(self.grid, self.threads, strict=True))
        return x, y, z

    @property
    def group_total(self) -> int:
        """How many threadgroups run."""
        return math.prod(self.group_counts) if self.groups is None else len(self.groups)

    @property
    def memory(self) -> list[Buffer]:
        bound = [binding.buffer for binding in self.buffers.values()]
        return list(dict.fromkeys([*bound, *(texture.buffer for texture in self.textures.values())]))

    def copy(self) -> Dispatch:
        """The same dispatch on copies of its buffers."""
        copies = {buffer: buffer.copy() for buffer in self.memory}
        return replace(
            self,
            buffers={index: replace(bound, buffer=copies[bound.buffer]) for index, bound in self.buffers.items()},
            textures={index: replace(each, buffer=copies[each.buffer]) for index, each in self.textures.items()},
        )


@dataclass(frozen=True)
class RunLimits:
    """A step is one statement for up to `LANES_PER_STEP` threads. `memory` is in bytes, for one buffer."""

    steps: int = 20_000_000
    memory: int = 1 << 28
    lanes: int = 1 << 13  # threadgroups run together until they have this many threads


LANES_PER_STEP = 1024
