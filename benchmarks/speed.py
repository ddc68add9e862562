"""Times `gridcheck check` against clang-tidy's analyzer, in one run on one machine.

    python benchmarks/speed.py --ggml PATH --mlx PATH [--clang-tidy PATH] [--repeat N] [--only WORD]

The trees are copied before they are edited. Each row also shows how many launches were linked and decided, because a
faster run that checks less is no gain.
"""

import argparse
import itertools
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

FIXTURE = Path(__file__).resolve().parent.parent / "fixtures" / "moe-grid-once-per-chunk" / "broken"
PEER_SOURCES = ("src/ggml-metal/ggml-metal-ops.cpp", "src/ggml-metal/ggml-metal-device.cpp")
MLX_EDITS = ("mlx/backend/metal/quantized.cpp", "mlx/backend/metal/kernels/quantized.h")
MEMORY_TARGET_MB = 1000
SCALE_TARGET = 12

KERNEL = """template <int TILE, int SALT>
kernel void fill_{index}(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]],
                         uint group [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {{
  const uint i = group * TILE + lane;
  if (i < n) out[i] = SALT;
}}
"""
INSTANCE = """template [[host_name("fill_{index}_{salt}")]]
kernel decltype(fill_{index}<64, {salt}>) fill_{index}<64, {salt}>;
"""
LAUNCH = """
void launch_{index}(id<MTLLibrary> library, id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> out, uint32_t n) {{
  if (n == 0 || n > {most} || out.length < n * sizeof(float)) return;
  id<MTLFunction> function = [library newFunctionWithName:@"fill_{index}_0"];
  [encoder setComputePipelineState:[library.device newComputePipelineStateWithFunction:function error:nil]];
  [encoder setBuffer:out offset:0 atIndex:0];
  [encoder setBytes:&n length:sizeof n atIndex:1];
  [encoder dispatchThreadgroups:MTLSizeMake((n + 63) / 64, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
}}
"""


@dataclass(frozen=True)
class Measurement:
    """`megabytes` is the peak of the largest process."""

    seconds: float
    processor_seconds: float
    megabytes: float
    status: int
    output: bytes


def measure(command: list[str], folder: Path) -> Measurement:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Measurement(seconds, usage.ru_utime + usage.ru_stime, megabytes, process.returncode, output.read())


def median(repeat: int, attempt: Callable[[], Measurement]) -> Measurement:
    attempts = [attempt() for _ in range(repeat)]
    middle = statistics.median_low(one.seconds for one in attempts)
    return next(one for one in attempts if one.seconds == middle)


def peer(clang_tidy: str, ggml: Path) -> Measurement:
    flags = ["-std=c++17", "-Iinclude", "-Isrc", "-Isrc/ggml-metal"]
    result = measure([clang_tidy, "--checks=-*,clang-analyzer-*", *PEER_SOURCES, "--", *flags], ggml)
    if result.status:
        sys.exit(f"clang-tidy failed:\n{result.output.decode()[-2000:]}")
    return result


class Subject:
    """A copy of a tree, with a cache of its own."""

    def __init__(self, folder: Path, repeat: int) -> None:
        self.folder = folder
        self._cache = folder.with_name(f"{folder.name}-cache")
        self._repeat = repeat
        self._edits = itertools.count()

    def check(self) -> Measurement:
        options = ["--format=json", "--jobs=2", f"--cache-dir={self._cache}"]
        result = measure([sys.executable, "-m", "gridcheck", "check", str(self.folder), *options], self.folder.parent)
        if result.status not in (0, 1):
            sys.exit(f"gridcheck could not check {self.folder.name} (exit status {result.status})")
        return result

    def cold(self) -> Measurement:
        def attempt() -> Measurement:
            shutil.rmtree(self._cache, ignore_errors=True)
            return self.check()

        return median(self._repeat, attempt)

    def unchanged(self) -> Measurement:
        self.check()
        return median(max(self._repeat, 5), self.check)

    def edited(self, name: str) -> Measurement:
        """The edit moves every line of the file, as a real one moves most."""

        def attempt() -> Measurement:
            path = self.folder / name
            path.write_text(f'static_assert({next(self._edits)} >= 0, "");\n{path.read_text()}')
            return self.check()

        self.check()
        return median(self._repeat, attempt)


def generate(folder: Path, launches: int, instances: int) -> Path:
    """An engine with `launches` kernel templates, each launched once and instantiated `instances` times."""
    folder.mkdir()
    kernels = ["#include <metal_stdlib>\nusing namespace metal;\n"]
    for index in range(launches):
        kernels += [KERNEL.format(index=index), *(INSTANCE.format(index=index, salt=s) for s in range(instances))]
    (folder / "fill.metal").write_text("".join(kernels))
    hosts = (LAUNCH.format(index=index, most=10_000 + index) for index in range(launches))
    (folder / "fill.m").write_text("#import <Metal/Metal.h>\n" + "".join(hosts))
    return folder


def row(name: str, result: Measurement, ratio: str, within: bool) -> str:
    launches = json.loads(result.output)["launches"]
    linked = sum(bool(launch["kernels"]) for launch in launches)
    decided = sum(launch["status"] != "unknown" for launch in launches)
    met = "yes" if within and result.megabytes <= MEMORY_TARGET_MB else "no"
    times = f"{result.seconds:.2f} | {result.processor_seconds:.2f}"
    return f"| {name} | {times} | {ratio} | {result.megabytes:.0f} | {linked} / {decided} / {len(launches)} | {met} |"


def timed_rows(arguments: argparse.Namespace, scratch: Path, peer_seconds: float) -> Iterator[str]:
    trees = {"ggml": arguments.ggml, "MLX": arguments.mlx, "fixture": FIXTURE}
    ggml, mlx, fixture = (
        Subject(shutil.copytree(tree, scratch / name, symlinks=True), arguments.repeat) for name, tree in trees.items()
    )
    cases: list[tuple[str, float, Callable[[], Measurement]]] = [
        ("a fixture, empty cache", 0.15, fixture.cold),
        ("ggml, empty cache", 1.0, ggml.cold),
        ("ggml, nothing changed", 0.04, ggml.unchanged),
        ("MLX, empty cache", 4.0, mlx.cold),
        ("MLX, nothing changed", 0.04, mlx.unchanged),
        *((f"MLX, after editing {Path(name).name}", 0.5, partial(mlx.edited, name)) for name in MLX_EDITS),
    ]
    for name, target, run in cases:
        if arguments.only in name:
            result = run()
            ratio = result.seconds / peer_seconds
            yield row(name, result, f"{ratio:.3f} × the peer (target {target})", ratio <= target)


def scaling_rows(arguments: argparse.Namespace, scratch: Path) -> Iterator[str]:
    sizes = {"launches": ((20, 1), (200, 1)), "instantiations": ((2, 500), (2, 5000))}
    for what, pair in sizes.items():
        if arguments.only in (name := f"ten times the {what}"):
            folders = (generate(scratch / f"{what}-{index}", *size) for index, size in enumerate(pair))
            small, large = (Subject(folder, arguments.repeat).cold() for folder in folders)
            slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
            ratio = f"{slower:.1f} × the time, {larger:.1f} × the memory (target {SCALE_TARGET})"
            yield row(name, large, ratio, max(slower, larger) <= SCALE_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time gridcheck against clang-tidy's analyzer.")
    parser.add_argument("--ggml", type=Path, required=True, help="a checkout of ggml")
    parser.add_argument("--mlx", type=Path, required=True, help="a checkout of MLX")
    parser.add_argument("--clang-tidy", default="clang-tidy", help="the peer (pip install clang-tidy)")
    parser.add_argument("--repeat", type=int, default=3, help="the median of this many runs counts")
    parser.add_argument("--only", default="", metavar="WORD", help="run only the cases whose name has this in it")
    arguments = parser.parse_args()
    if not shutil.which(arguments.clang_tidy):
        parser.error(f"cannot find {arguments.clang_tidy}; `pip install clang-tidy` provides it")
    reference = median(arguments.repeat, lambda: peer(arguments.clang_tidy, arguments.ggml))
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"The peer takes {reference.seconds:.2f} s ({reference.processor_seconds:.2f} s of processor time).\n")
    print("| Case | Seconds | Processor seconds | Ratio | Peak MB | Linked / decided / launches | Met |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for line in itertools.chain(
            timed_rows(arguments, scratch, reference.seconds), scaling_rows(arguments, scratch)
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()
