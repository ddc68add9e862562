import os
import sys

import pytest
from parity.fake_metal import OBJC, Machine

from gridcheck.data import data_folder
from gridcheck.parity.runner import Runner
from gridcheck.runner.dispatcher import EvaluatedDispatcher
from gridcheck.runner.native.cpu import CpuBackend
from gridcheck.runner.native.toolchain import Toolchain


@pytest.fixture(scope="session")
def compile_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("compiled")


@pytest.fixture(scope="session")
def toolchain(compile_cache):
    return Toolchain.find(compile_cache)


@pytest.fixture(scope="session")
def cpu(toolchain):
    return CpuBackend(toolchain, jobs=os.cpu_count() or 1)


@pytest.fixture(scope="session")
def runner_for(cpu):
    """Builds a runner for a copy of metal/."""
    return lambda folder, backend=cpu: Runner(folder, EvaluatedDispatcher(folder), backend)


@pytest.fixture(scope="session")
def runner(runner_for):
    return runner_for(data_folder("metal"))


@pytest.fixture
def machine(cpu, monkeypatch):
    machine = Machine(cpu)
    monkeypatch.setitem(sys.modules, "Metal", machine.module)
    monkeypatch.setitem(sys.modules, "objc", OBJC)
    return machine
