"""Compiles Metal source for the interpreter's tests, and launches its kernels by hand."""

import numpy as np

from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.dispatch import BoundBuffer, Dispatch
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import read_table
from gridcheck.project.discovery import discover


def compiled(folder, source):
    (folder / "k.metal").write_text("#include <metal_stdlib>\nusing namespace metal;\n" + source)
    tree = discover(folder)
    library = KernelLibrary(tree, read_table(tree))
    kernels = [kernel for name in library.table.names for kernel in library.table.lookup(name)]
    return {instance.kernel.name: instance.function for instance in library.instantiate(kernels)}


def dispatch(function, grid, threads, *arguments, **options):
    """An argument is a Buffer, an array to fill one with, or a number for a `uint`."""

    def bound(index, given):
        if isinstance(given, Buffer):
            return BoundBuffer(given)
        return BoundBuffer(Buffer.holding(f"argument {index}", np.uint32(given) if isinstance(given, int) else given))

    def size(given):
        return (*np.atleast_1d(given).tolist(), 1, 1)[:3]

    buffers = {index: bound(index, given) for index, given in enumerate(arguments)}
    return Dispatch(function, size(grid), size(threads), buffers=buffers, **options)
