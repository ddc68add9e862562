"""Random edits of a tiny engine, after each of which a cached check must equal a fresh one.

python tests/sample_edits.py FIRST_SEED LAST_SEED
"""

import random
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gridcheck
from gridcheck.engine.pool import Pool
from gridcheck.report.models import Report

_LAUNCH = """#import <Metal/Metal.h>
#include "tile.h"
#if __has_include("wide.h")
#undef TILE
#define TILE 32
#endif
unsigned spare(void);
static inline void launch(id<MTLLibrary> library, id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> out, uint32_t n) {
  if (n == 0 || n > 4096) return;
  id<MTLFunction> function = [library newFunctionWithName:@"fill"];
  [encoder setComputePipelineState:[library.device newComputePipelineStateWithFunction:function error:nil]];
  [encoder setBuffer:out offset:0 atIndex:0];
  [encoder setBytes:&n length:sizeof n atIndex:1];
  [encoder dispatchThreadgroups:MTLSizeMake(GROUPS, 1, 1) threadsPerThreadgroup:MTLSizeMake(16, 1, 1)];
}
"""
_CALLER = """TOP
#include "launch.h"
void NAME(id<MTLLibrary> l, id<MTLComputeCommandEncoder> e, id<MTLBuffer> o, uint32_t n) { launch(l, e, o, COUNT); }
"""
_KERNEL = """TOP
kernel void NAME(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]],
                 uint group [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  if (group * STEP + lane < n) out[group * STEP + lane] = 1;
}
"""
_TILES = [f"#ifndef TILE\n#define TILE {size}\n#endif\n" for size in (16, 32)]
_STEPS = ["#define STEP 16\n", "#define STEP 32\n"]
_GRIDS = ("(n + TILE - 1) / TILE", "n / TILE", "(n + TILE - 1) / TILE - spare()")
_KERNEL_TOPS = ('#include "step.h"', "", "#ifndef STEP\n#define STEP 16\n#endif", '#define H "step.h"\n#include H')


def _callers(name: str) -> list[str]:
    tops = ("", "#define TILE 32", '#define H "gen/tile.def.txt"\n#include H', '#include "gen/tile.def.txt"')
    text = _CALLER.replace("NAME", name)
    return [text.replace("TOP", top).replace("COUNT", count) for top in tops for count in ("n", "16")]


def _kernels(*names: str) -> list[str]:
    return [_KERNEL.replace("TOP", top).replace("NAME", name) for top in _KERNEL_TOPS for name in names]


# What each file may hold. Namesakes in other folders shadow each other, and `build` and `.txt` are never listed.
CONTENTS = {
    "host/launch.h": [_LAUNCH.replace("GROUPS", grid) for grid in _GRIDS],
    "host/b.m": _callers("b"),
    "gpu/fill.metal": _kernels("fill", "other"),
    "include/tile.h": _TILES,
    "include/step.h": _STEPS,
    "host/a.m": _callers("a"),
    "host/tile.h": _TILES,
    "host/Tile.H": _TILES,
    "build/tile.h": _TILES,
    "host/gen/tile.def.txt": _TILES,
    **{f"{folder}/wide.h": [""] for folder in ("host", "include", "build")},
    "host/spare.c": [f"unsigned spare(void) {{ return {number}; }}\n" for number in (0, 1)],
    "gpu/step.h": _STEPS,
    "gpu/steps.metal": _STEPS,
    "gpu/second.metal": _kernels("other", "fill"),
    "Makefile": [f"all:\n\txcrun metal {flag} -c gpu/fill.metal\n" for flag in ("", "-DSTEP=32", "-DSTEP=$(S)")],
    "compile_commands.json": [f'[{{"file": "host/b.m", "command": "cc {flag}"}}]' for flag in ("-DTILE=32", "-Ibuild")],
    "gridcheck.toml": [
        '[sources]\ninclude_dirs = "build"',
        '[sources]\nexclude = "a.m"',
        '[rules]\nignore = "grid-undercover"',
        "[ranges]\nn = [1, 16]",
    ],
}
START = {name: texts[0] for name, texts in list(CONTENTS.items())[:5]}


def edited(history: list[dict[str, str]], chance: random.Random) -> dict[str, str]:
    files = dict(history[-1])
    present = chance.choice(sorted(files))
    match chance.choices(("write", "rewrite", "delete", "rename", "shift", "revert"), (5, 3, 1, 1, 2, 1))[0]:
        case "write":
            name = chance.choice(sorted(CONTENTS))
            files[name] = chance.choice(CONTENTS[name])
        case "rewrite":
            files[present] = chance.choice(CONTENTS.get(present, [""]))
        case "delete":
            del files[present]
        case "rename":
            files[f"{chance.choice(('host', 'gpu', 'include', 'build'))}/{Path(present).name}"] = files.pop(present)
        case "shift":
            files[present] = "\n" + files[present]
        case "revert":
            files = chance.choice(history)
    return files


def _change(root: Path, old: dict[str, str], new: dict[str, str]) -> None:
    for name in old.keys() - new.keys():
        (root / name).unlink()
    for name, text in new.items() - old.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def _checked(root: Path, **options) -> Report | str:
    try:
        report = gridcheck.check(root, jobs=1, **options)
    except gridcheck.GridcheckError as error:
        return str(error)
    assert not any(problem.interrupted for problem in report.problems), report.problems
    return report


class Sequences:
    """Each starts from a copy of the same warm cache. A tree that comes up again is checked afresh only once."""

    def __init__(self, folder: Path) -> None:
        self._root, self._warm, self._cache = folder / "engine", folder / "warm", folder / "cache"
        self._fresh: dict[frozenset[tuple[str, str]], Report | str] = {}
        self._files = START
        _change(self._root, {}, START)
        assert [launch.status for launch in _checked(self._root, cache_dir=self._warm).launches] == ["proved"]

    def run(self, seed: int, length: int = 3) -> None:
        shutil.rmtree(self._cache, ignore_errors=True)
        shutil.copytree(self._warm, self._cache)
        chance, history = random.Random(seed), [START]
        for _ in range(length):
            history.append(files := edited(history, chance))
            _change(self._root, self._files, files)
            self._files = files
            if (state := frozenset(files.items())) not in self._fresh:
                self._fresh[state] = _checked(self._root, cache=False)
            assert _checked(self._root, cache_dir=self._cache) == self._fresh[state], (seed, history)


def _run_without_workers(seeds: range) -> None:
    """A sequence takes half the time so, but the process keeps every parse."""
    Pool.map = lambda pool, title, jobs, files: list(map(pool._work, jobs))
    with tempfile.TemporaryDirectory() as scratch:
        sequences = Sequences(Path(scratch))
        for seed in seeds:
            sequences.run(seed)
            print(seed, flush=True)


if __name__ == "__main__":
    asked = range(int(sys.argv[1]), int(sys.argv[2]) + 1)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        list(fresh.map(_run_without_workers, (asked[start : start + 250] for start in range(0, len(asked), 250))))
