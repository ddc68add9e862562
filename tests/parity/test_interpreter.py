"""The interpreter against the compiled CPU back end. They share no code, and neither reads what the other parsed."""

from dataclasses import replace

import numpy as np
import pytest

from gridcheck.data import data_folder
from gridcheck.interpreter.buffers import Buffer
from gridcheck.interpreter.checkers.counts import Counts
from gridcheck.interpreter.dispatch import BoundBuffer, Dispatch
from gridcheck.interpreter.execute import execute
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import read_table
from gridcheck.parity.suites import suite
from gridcheck.project.discovery import discover
from gridcheck.runner.backend import Completion


class Twice:
    """A back end that runs each launch both ways from the same bytes, and goes on with the interpreter's."""

    name, device, samples, missing_matrices = "both", "", True, None

    def __init__(self, cpu):
        tree = discover(data_folder("metal"))
        self.cpu, self.library = cpu, KernelLibrary(tree, read_table(tree))
        self.allocate = cpu.allocate
        self.compared = set()

    def prepare(self, source, kernels, advance):
        self.cpu.prepare(source, kernels, advance)
        self.library.instantiate([self.library.table.lookup(name)[0] for name in kernels])

    def run(self, steps):
        for step in steps:
            self._compare(step)
        return Completion()

    def _compare(self, step):
        launch = step.launch
        [instance] = self.library.instantiate(self.library.table.lookup(launch.kernel))
        own = {name: Buffer.holding(name, buffer.data) for name, buffer in step.buffers.items()}
        bound = {
            index: BoundBuffer(Buffer.holding("", each))
            if isinstance(each, bytes)
            else BoundBuffer(own[each.name], each.offset)
            for index, each in launch.bindings.items()
        }
        constants = {index: value.tobytes() for index, value in launch.constants.items()}
        dispatch = Dispatch(instance.function, step.grid(), launch.threads, buffers=bound, constants=constants)
        execute(replace(dispatch, groups=step.sample), observers=[counts := Counts()])
        compiled = self.cpu.run([step]).counters
        for count in ("threadgroups", "barriers", "matrix_operations", "threadgroup_bytes"):
            assert getattr(counts, count) == getattr(compiled, count), (launch.kernel, count)
        assert counts.stores == compiled.stores
        self.compared.add(launch.kernel)
        for name in counts.stores:
            written, theirs = own[name].written, step.buffers[name].data
            assert np.array_equal(own[name].data[~written], theirs[~written])
            theirs[:] = own[name].data


@pytest.mark.slow
def test_the_interpreter_passes_the_quick_suite_with_the_compiled_kernels_stores_and_counts(cpu, runner_for):
    """Sums round in another order, so values are held to parity's bound, which the compiled kernels meet too."""
    twice = Twice(cpu)
    results = runner_for(data_folder("metal"), twice).run(suite("quick"))
    assert [(result.case.label, result.verdict.problems) for result in results if result.status != "pass"] == []
    assert {name.split("_")[1] for name in twice.compared} == {"qmm", "qmv", "moe", "matvec"}
