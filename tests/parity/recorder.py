"""A Dispatcher that compiles the dispatch code against a recording stand-in for metal-cpp, and runs it."""

import json
import re
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gridcheck.errors import GridcheckError
from gridcheck.project.text import read_source
from gridcheck.runner.launches import BufferOffset, RecordedLaunch, Refused
from gridcheck.runner.native.toolchain import CompileError, Toolchain, digest
from gridcheck.runner.sources import inline_includes

_NATIVE = Path(__file__).with_name("recorder_native")
_THROWN = 3
_TIME_LIMIT_SECONDS = 20


class CompiledDispatcher:
    """Calls functions of the form `void f(encoder, pipelines, const Struct& a, const Struct& b...)`."""

    def __init__(self, folder: Path, toolchain: Toolchain) -> None:
        self._folder = folder
        # `zig cc` links no C++ library.
        zig = toolchain.command[-2:] == ("ziglang", "cc")
        self._toolchain = replace(toolchain, command=(*toolchain.command[:-1], "c++")) if zig else toolchain
        self._programs: dict[str, tuple[Path, set[str]]] = {}

    def launches(
        self, function: str, values: Mapping[str, int], environment: Mapping[str, str]
    ) -> list[RecordedLaunch]:
        if function not in self._programs:
            self._programs[function] = self._build(function)
        program, paths = self._programs[function]
        if mismatched := paths ^ set(values):
            raise GridcheckError(f"{function} and its caller disagree about {', '.join(sorted(mismatched))}")
        command = [str(program), *(f"{path}={int(value)}" for path, value in values.items())]
        try:
            done = subprocess.run(
                command, env=dict(environment), capture_output=True, text=True, timeout=_TIME_LIMIT_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise GridcheckError(f"{function} does not return for {dict(values)}") from None
        if done.returncode == _THROWN:
            raise Refused(done.stderr)
        if done.returncode:
            raise GridcheckError(f"{function} crashed with status {done.returncode} for {dict(values)}")
        return [_parse_launch(json.loads(line)) for line in done.stdout.splitlines()]

    def _build(self, function: str) -> tuple[Path, set[str]]:
        entry, paths = _entry_source(self._folder, function)
        program = self._toolchain.folder / f"recorder-{digest(entry)}"
        if not program.exists():
            with self._toolchain.workspace() as work:
                (work / "entry.h").write_text(entry, encoding="utf-8")
                includes = ["-I", str(work), "-I", str(_NATIVE)]
                source = str(_NATIVE / "main.cpp")
                try:
                    self._toolchain.run(["-std=c++17", *includes, source, "-o", str(work / "out")])
                except CompileError as error:
                    raise GridcheckError(f"the code of {function} does not compile:\n{error}") from None
                (work / "out").replace(program)
        return program, paths


def _entry_source(folder: Path, function: str) -> tuple[str, set[str]]:
    """Return C++ that fills the function's struct parameters and calls it, and the paths of their integer fields."""
    definition = re.compile(rf"\b{re.escape(function)}\s*\(([^()]*)\)\s*\{{")
    for path in sorted(folder.glob("*.cpp")):
        if found := definition.search(read_source(path)):
            break
    else:
        raise GridcheckError(f"no .cpp file in {folder} defines {function}")
    source = inline_includes(path)
    parameters = re.findall(r"const\s+(\w+)\s*&\s*(\w+)", found[1])
    lines = ["using namespace gck;", "void record(MTL::ComputeCommandEncoder* encoder, PipelineCache& pipelines) {"]
    integers = set()
    for struct, parameter in parameters:
        body = re.search(rf"struct\s+{struct}\s*\{{(.*?)\}};", re.sub(r"//.*", "", source), re.DOTALL)
        if body is None:
            raise GridcheckError(f"{function} takes a {struct}, which is not a plain struct")
        lines.append(f"  {struct} {parameter}{{}};")
        for kind, name in re.findall(r"(\w+)\s+(\w+)\s*;", body[1]):
            path, is_array = f"{parameter}.{name}", kind == "BufferRef"
            lines.append(f'  {"assign_array" if is_array else "assign"}({path}, "{path}");')
            integers |= {f"{path}.offset", f"{path}.buffer.length"} if is_array else {path}
    lines.append(f"  {function}(encoder, pipelines, {', '.join(name for _, name in parameters)});\n}}\n")
    return source + "\n" + "\n".join(lines), integers


def _parse_launch(record: dict[str, Any]) -> RecordedLaunch:
    direct = record.get("threadgroups") or record.get("grid_threads")
    return RecordedLaunch(
        kernel=record["kernel"],
        grid=tuple(direct) if direct else BufferOffset(*record["indirect"]),
        threads=tuple(record["threads"]),
        counts_threads="grid_threads" in record,
        constants={int(index): value for index, value in record["constants"].items()},
        threadgroup_memory={int(index): length for index, length in record["lengths"].items()},
        bindings={
            int(index): bytes.fromhex(value) if isinstance(value, str) else BufferOffset(*value)
            for index, value in record["bindings"].items()
        },
    )
