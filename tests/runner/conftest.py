import shutil
from functools import partial
from pathlib import Path

import pytest

import gridcheck


@pytest.fixture
def rms(tmp_path):
    """Makes a copy of the manual's engine, with edits given as (file, old, new)."""

    def copy(*edits):
        folder = shutil.copytree(Path(__file__).with_name("rms"), tmp_path / "rms", dirs_exist_ok=True)
        for file, old, new in edits:
            text = (folder / file).read_text()
            assert old in text
            (folder / file).write_text(text.replace(old, new))
        return folder

    return copy


@pytest.fixture
def run():
    return partial(gridcheck.run, cache=False)
