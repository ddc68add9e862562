"""A correct engine with two launches that share no file, and ways to run the command on it."""

import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from gridcheck.cli.main import main

CHECKOUT = Path(__file__).resolve().parent.parent

_HOST = """#import <Metal/Metal.h>
#include "NAME_tile.h"

void NAME(id<MTLLibrary> library, id<MTLComputeCommandEncoder> encoder, id<MTLBuffer> out, uint32_t n) {
  if (n == 0 || n > 65536 || out.length < n * sizeof(float)) return;
  id<MTLFunction> function = [library newFunctionWithName:@"NAME_f32"];
  [encoder setComputePipelineState:[library.device newComputePipelineStateWithFunction:function error:nil]];
  [encoder setBuffer:out offset:0 atIndex:0];
  [encoder setBytes:&n length:sizeof n atIndex:1];
  MTLSize grid = MTLSizeMake((n + TILE - 1) / TILE, 1, 1);
  [encoder dispatchThreadgroups:grid threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
}
"""
_KERNEL = """#include <metal_stdlib>
using namespace metal;

kernel void NAME_f32(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]],
                     uint group [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  const uint i = group * 64 + lane;
  if (i < n) out[i] = 1;
}
"""
_TILE = "#ifndef TILE\n#define TILE 64\n#endif\n"
DISPATCH_LINE = 11


def write_engine(root):
    for name in ("fill", "scale"):
        for path, text in {f"host/{name}.m": _HOST, f"host/{name}_tile.h": _TILE, f"gpu/{name}.metal": _KERNEL}.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_text(text.replace("NAME", name))
    return root


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def break_fill(root):
    """The host then launches half the threadgroups that `fill` needs."""
    edit(root / "host/fill_tile.h", "64", "128")


def environment(**more):
    """Free of what a surrounding hook or terminal sets."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "FORCE_COLOR"))}
    return kept | more


def command(*words):
    return [sys.executable, "-m", "gridcheck", *map(str, words)]


def gridcheck(*words, cwd=None, **variables):
    done = subprocess.run(command(*words), cwd=cwd, env=environment(**variables), capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    assert "internal error" not in done.stdout + done.stderr
    return done


def check_json(*words, cwd="."):
    """Runs in this process, since most of what a new one costs is imports."""
    out, err = StringIO(), StringIO()
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err), patch.dict(os.environ, environment(), clear=True):
        status = main(["check", "--format=json", *map(str, words)])
    assert "Traceback" not in err.getvalue()
    assert "internal error" not in out.getvalue() + err.getvalue()
    return status, json.loads(out.getvalue())


def statuses(document):
    return {Path(launch["path"]).stem: launch["status"] for launch in document["launches"]}


def git(root, *words, check=True, **variables):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    options = {"cwd": root, "env": environment(**variables), "capture_output": True, "text": True}
    return subprocess.run(["git", *identity, *words], check=check, **options)


def commit_all(root):
    git(root, "init", "--quiet")
    git(root, "add", ".")
    git(root, "commit", "--quiet", "--message", "Start")
    return git(root, "rev-parse", "HEAD").stdout.strip()
