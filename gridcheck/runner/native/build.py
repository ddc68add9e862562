"""Compiles translated kernels into shared libraries, only those asked for, and keeps them between runs."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gridcheck.errors import GridcheckError
from gridcheck.runner.backend import KernelFault
from gridcheck.runner.native.lint import lint
from gridcheck.runner.native.toolchain import NATIVE, CompileError, Toolchain, digest
from gridcheck.runner.native.translate import Translation, preprocess, translate

_COMMON_FLAGS = (
    *("-x", "c++", "-std=c++14", "-c", "-g0", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti"),
    *("-fno-strict-aliasing", "-fsigned-char", "-fwrapv", "-ffp-contract=off", "-fno-threadsafe-statics"),
    # The fortified longjmp refuses to leave a fiber's stack.
    *("-U_FORTIFY_SOURCE", "-fno-stack-protector", "-fno-sanitize=undefined", "-I", str(NATIVE)),
)
_KERNEL_FLAGS = ("-O1", "-fsanitize=thread", "-nostdinc", "-pedantic-errors", "-Werror=vla", "-Werror=return-type")
_RUNTIME_FLAGS = ("-O2",)
_KERNELS_PER_MODULE = 12


class CompiledLibrary:
    """The kernels of one Metal source."""

    def __init__(self, source: str, toolchain: Toolchain, jobs: int) -> None:
        self._toolchain = toolchain
        self._jobs = jobs
        self._failures: dict[str, str] = {}
        self._loaded: dict[str, tuple[ctypes.CDLL, int]] = {}
        self._rejection: str | None = None
        try:
            text = preprocess(source, toolchain)
            if complaints := lint(text):
                raise CompileError("\n".join(map(str, complaints)))
            self._translation = translate(text)
        except CompileError as error:
            self._rejection = f"the Metal source is rejected:\n{error}"
            self._translation = Translation("", {})
        self._body_digest = digest(self._translation.body, *_COMMON_FLAGS[:-1], *_KERNEL_FLAGS)

    @property
    def kernels(self) -> list[str]:
        if self._rejection:
            raise KernelFault(self._rejection)
        return list(self._translation.calls)

    def compile(self, kernels: Iterable[str], advance: Callable[[int], None] = lambda _: None) -> None:
        wanted = sorted(set(kernels))
        pending = [
            name
            for name in wanted
            if name in self._translation.calls and name not in self._failures and not self._module(name).exists()
        ]
        advance(len(wanted) - len(pending))
        if not pending:
            return
        runtime = _runtime_object(self._toolchain)
        size = min(_KERNELS_PER_MODULE, -(-len(pending) // self._jobs))
        batches = [pending[start : start + size] for start in range(0, len(pending), size)]
        pool = ThreadPoolExecutor(self._jobs)
        try:
            for batch, _ in zip(batches, pool.map(lambda names: self._build(names, runtime), batches), strict=True):
                advance(len(batch))
        finally:
            pool.shutdown(cancel_futures=True)

    def load(self, kernel: str) -> tuple[ctypes.CDLL, int]:
        """Return the module that holds the kernel, and the address of its entry."""
        if kernel not in self._loaded:
            if kernel not in self.kernels:
                raise KernelFault(f"the library has no kernel {kernel}")
            self.compile([kernel])
            if kernel in self._failures:
                raise KernelFault(f"{kernel} does not compile:\n{self._failures[kernel]}")
            try:
                module = ctypes.CDLL(str(self._module(kernel)))
            except OSError as error:
                raise GridcheckError(f"cannot load a compiled kernel ({error}); try another --cache-dir") from None
            self._loaded[kernel] = module, ctypes.cast(module[self._symbol(kernel)], ctypes.c_void_p).value or 0
        return self._loaded[kernel]

    def _symbol(self, kernel: str) -> str:
        return "entry_" + digest(self._body_digest, kernel, self._translation.calls[kernel])

    def _module(self, kernel: str) -> Path:
        return self._toolchain.folder / f"{self._symbol(kernel)}.so"

    def _build(self, kernels: list[str], runtime: Path) -> None:
        entries = [
            f'extern "C" __attribute__((visibility("default"))) void {self._symbol(name)}() '
            f"{{ {self._translation.calls[name]} }}"
            for name in kernels
        ]
        with self._toolchain.workspace() as work:
            source, code, module = work / "kernels.cpp", work / "kernels.o", work / "kernels.so"
            source.write_text("\n".join(['#include "msl.h"', self._translation.body, *entries, ""]), encoding="utf-8")
            try:
                self._toolchain.run([*_COMMON_FLAGS, *_KERNEL_FLAGS, str(source), "-o", str(code)])
                libraries = [] if sys.platform == "darwin" else ["-ldl", "-lm"]
                self._toolchain.run(["-shared", str(code), str(runtime), *libraries, "-o", str(module)])
            except CompileError as error:
                if len(kernels) == 1:
                    self._failures[kernels[0]] = str(error)
                    return
                # One bad instantiation must not fail its neighbours.
                for name in kernels:
                    self._build([name], runtime)
                return
            for name in kernels:
                _publish(module, self._module(name))


def _publish(module: Path, target: Path) -> None:
    """Give the module one more name in the cache. Hard links let a batch of kernels share a file."""
    staged = module.with_name(target.name)
    try:
        os.link(module, staged)
    except OSError:
        shutil.copy(module, staged)
    staged.replace(target)


def _runtime_object(toolchain: Toolchain) -> Path:
    target = toolchain.folder / f"runtime-{digest(*_COMMON_FLAGS[:-1], *_RUNTIME_FLAGS)}.o"
    if not target.exists():
        with toolchain.workspace() as work:
            try:
                toolchain.run([*_COMMON_FLAGS, *_RUNTIME_FLAGS, str(NATIVE / "runtime.cpp"), "-o", str(work / "out.o")])
            except CompileError as error:
                raise GridcheckError(f"{toolchain.version} cannot build the CPU back end:\n{error}") from None
            (work / "out.o").replace(target)
    return target
