from functools import partial

import pytest

import gridcheck
from gridcheck.cli.main import main


@pytest.fixture
def plan():
    return partial(gridcheck.plan, cache=False)


@pytest.fixture
def command(capsys):
    def run(*words):
        status = main([*map(str, words), "--no-cache"])
        return status, *capsys.readouterr()

    return run
