"""Runs each pair on every small shape. The host is compiled against the stand-in for metal-cpp, the kernel as C++."""

import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from generating.pairs import Pair
from gridcheck.runner.native.toolchain import Toolchain

_HERE = Path(__file__).resolve().parent
_STAND_IN = _HERE.parents[1] / "tests" / "parity" / "recorder_native"


def truths(
    pairs: Sequence[Pair], witnesses: Sequence[Mapping[str, int | str]], tree: Path, toolchain: Toolchain
) -> dict[str, str]:
    """For each pair: `right`, `padding` if it also writes the end of a row, or `wrong` with the first such shape.

    A pair's witness is one more shape, since a fault may need a larger one than the others.
    """
    if toolchain.command[-2:] == ("ziglang", "cc"):  # which links no C++ library
        toolchain = replace(toolchain, command=(*toolchain.command[:-1], "c++"))
    with toolchain.workspace() as work:
        shapes = (", ".join(str(witness.get(size, 1)) for size in "kmn") for witness in witnesses)
        rows = (f"PAIR({pair.name}, {pair.rank}, {shape})\n" for pair, shape in zip(pairs, shapes, strict=True))
        (work / "pairs.inc").write_text("".join(rows))
        (work / "metal_stdlib").write_text("")
        flags = ["-std=c++17", "-w", *(f"-I{folder}" for folder in (work, tree, _STAND_IN))]
        toolchain.run([*flags, "-O1", "-c", str(_HERE / "threads.cpp"), "-o", str(work / "threads.o")])
        toolchain.run([*flags, str(_HERE / "shapes.cpp"), str(work / "threads.o"), "-o", str(work / "run")])
        lines = subprocess.run([work / "run"], capture_output=True, text=True, check=True).stdout.splitlines()
    return {name: truth for name, _, truth in (line.partition(" ") for line in lines)}
