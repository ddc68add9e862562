"""`check` proves metal/, and fails each bug that parity fails."""

import json

import pytest
from parity.mutations import MUTATIONS

from gridcheck.cli.main import main
from gridcheck.data import data_folder


@pytest.fixture
def check(capsys):
    def run(folder, *words):
        status = main(["check", str(folder), "--format=json", "--no-cache", *words])
        return status, json.loads(capsys.readouterr().out)

    return run


def test_every_shipped_launch_is_proved(check, runner, cpu):
    status, report = check(data_folder("metal"), "--strict")
    assert (report["findings"], report["problems"]) == ([], [])
    assert [(launch["status"], launch["reason"]) for launch in report["launches"]] == [("proved", None)] * 6
    assert status == 0
    shipped = {name for family in ("qmm", "moe", "matvec") for name in cpu.library(runner.source(family)).kernels}
    assert {name for launch in report["launches"] for name in launch["kernels"]} == shipped


@pytest.mark.parametrize(
    "mutation",
    [pytest.param(each, id=each.name, marks=[pytest.mark.slow] * (each.family != "matvec")) for each in MUTATIONS],
)
def test_check_fails_each_corrected_bug(mutation, tmp_path, check):
    folder = mutation.apply(tmp_path)
    for other in {"qmm", "moe", "matvec"} - {mutation.family}:
        (folder / f"{other}.cpp").unlink()
        (folder / f"{other}.metal").unlink()
    status, report = check(folder)
    assert {finding["rule"] for finding in report["findings"] if finding["severity"] == "error"} & {*mutation.rules}
    assert status == 1
