"""Times `gridcheck check` against clang-tidy's analyzer, in one run on one machine.

    python benchmarks/speed.py [--ggml PATH] [--mlx PATH] [--clang-tidy PATH] [--repeat N] [--only WORD]

A tree's rows are left out unless it is given, and the peer needs ggml. The trees are copied before they are edited.
Each row also shows how many launches were linked and decided, because a faster run that checks less is no gain.
"""

import argparse
import compileall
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

from trees import is_decided

import gridcheck

FIXTURE = Path(__file__).resolve().parent.parent / "fixtures" / "core" / "moe-grid-once-per-chunk" / "broken"
PEER_SOURCES = ("src/ggml-metal/ggml-metal-ops.cpp", "src/ggml-metal/ggml-metal-device.cpp")
# Each changes a launch. `{}` takes a number that is new at each attempt.
EDITS = {
    "ggml": (
        ("a grid", 0.3, "src/ggml-metal/ggml-metal-ops.cpp", "(enc, ne1, ne2, ne3,", "(enc, ne1 + {}, ne2, ne3,"),
        (
            "a kernel",
            0.6,
            "src/ggml-metal/ggml-metal.metal",
            "i0 = tpitg.x; i0 < args.ne0;",
            "i0 = tpitg.x + {}; i0 < args.ne0;",
        ),
    ),
    "MLX": (
        ("a tile's choice", 0.5, "mlx/backend/metal/quantized.cpp", "M <= 32", "M <= 25 - {}"),
        (
            "a kernel",
            0.6,
            "mlx/backend/metal/kernels/quantized.h",
            "out_col >= out_vec_size",
            "out_col >= out_vec_size + {}",
        ),
    ),
}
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

    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder = folder
        self._cache = folder.with_name(f"{folder.name}-cache")
        self._repeat, self._jobs = arguments.repeat, arguments.jobs
        self._edits = itertools.count(1)

    def check(self) -> Measurement:
        options = ["--format=json", f"--jobs={self._jobs}", f"--cache-dir={self._cache}"]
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

    def edited(self, name: str, old: str, new: str) -> Measurement:
        path = self.folder / name
        text = path.read_text()
        if old not in text:
            sys.exit(f"{name} no longer has `{old}`; choose another edit")

        def attempt() -> Measurement:
            path.write_text(text.replace(old, new.format(next(self._edits)), 1))
            return self.check()

        self.check()
        result = median(self._repeat, attempt)
        path.write_text(text)
        return result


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
    decided = sum(map(is_decided, launches))
    met = "yes" if within and result.megabytes <= MEMORY_TARGET_MB else "no"
    times = f"{result.seconds:.2f} | {result.processor_seconds:.2f}"
    return f"| {name} | {times} | {ratio} | {result.megabytes:.0f} | {linked} / {decided} / {len(launches)} | {met} |"


def timed_rows(arguments: argparse.Namespace, scratch: Path, peer_seconds: float) -> Iterator[str]:
    cold, unchanged = "empty cache", "nothing changed"
    edits = {
        tree: [
            (f"after changing {what}", target, partial(Subject.edited, name=name, old=old, new=new))
            for what, target, name, old, new in rows
        ]
        for tree, rows in EDITS.items()
    }
    trees: list[tuple[str, Path | None, list[tuple[str, float, Callable[[Subject], Measurement]]]]] = [
        ("a fixture", FIXTURE, [(cold, 0.15, Subject.cold)]),
        ("ggml", arguments.ggml, [(cold, 1.5, Subject.cold), (unchanged, 0.03, Subject.unchanged), *edits["ggml"]]),
        ("MLX", arguments.mlx, [(cold, 6.0, Subject.cold), (unchanged, 0.03, Subject.unchanged), *edits["MLX"]]),
    ]
    for tree_name, tree, cases in trees:
        subject = None
        for case, target, run in cases:
            if tree and arguments.only in (name := f"{tree_name}, {case}"):
                subject = subject or Subject(shutil.copytree(tree, scratch / tree_name, symlinks=True), arguments)
                result = run(subject)
                ratio = result.seconds / peer_seconds
                yield row(name, result, f"{ratio:.3f} × the peer (target {target})", ratio <= target)


def scaling_rows(arguments: argparse.Namespace, scratch: Path) -> Iterator[str]:
    sizes = {"launches": ((20, 1), (200, 1)), "instantiations": ((2, 500), (2, 5000))}
    for what, pair in sizes.items():
        if arguments.only in (name := f"ten times the {what}"):
            folders = (generate(scratch / f"{what}-{index}", *size) for index, size in enumerate(pair))
            small, large = (Subject(folder, arguments).cold() for folder in folders)
            slower, larger = large.seconds / small.seconds, large.megabytes / small.megabytes
            ratio = f"{slower:.1f} × the time, {larger:.1f} × the memory (target {SCALE_TARGET})"
            yield row(name, large, ratio, max(slower, larger) <= SCALE_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time gridcheck against clang-tidy's analyzer.")
    parser.add_argument("--ggml", type=Path, help="a checkout of ggml; without it, only generated projects are timed")
    parser.add_argument("--mlx", type=Path, help="a checkout of MLX")
    parser.add_argument("--clang-tidy", default="clang-tidy", help="the peer (pip install clang-tidy)")
    parser.add_argument("--repeat", type=int, default=3, help="the median of this many runs counts")
    parser.add_argument("--jobs", type=int, default=2, help="the targets are for two")
    parser.add_argument("--only", default="", metavar="WORD", help="run only the cases whose name has this in it")
    arguments = parser.parse_args()
    if arguments.mlx and not arguments.ggml:
        parser.error("--mlx needs --ggml, on which the peer is timed")
    if arguments.ggml and not shutil.which(arguments.clang_tidy):
        parser.error(f"cannot find {arguments.clang_tidy}; `pip install clang-tidy` provides it")
    # As installing a wheel does. An editable install that may not write bytecode compiles it all at each start.
    compileall.compile_dir(Path(gridcheck.__file__).parent, quiet=1)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    reference = arguments.ggml and median(arguments.repeat, lambda: peer(arguments.clang_tidy, arguments.ggml))
    if reference:
        print(f"The peer takes {reference.seconds:.2f} s ({reference.processor_seconds:.2f} s of processor time).")
    print("\n| Case | Seconds | Processor seconds | Ratio | Peak MB | Linked / decided / launches | Met |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        timed = timed_rows(arguments, scratch, reference.seconds) if reference else ()
        for line in itertools.chain(timed, scaling_rows(arguments, scratch)):
            print(line, flush=True)


if __name__ == "__main__":
    main()
