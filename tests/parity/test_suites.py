import json
from pathlib import Path

import pytest

from gridcheck.cli.main import main
from gridcheck.parity.bench import bench
from gridcheck.parity.dtypes import BFLOAT, HALF
from gridcheck.parity.formats import Q4_K, Q8_0
from gridcheck.parity.matvec import MatvecCase
from gridcheck.parity.moe import MoeCase
from gridcheck.parity.qmm import QmmCase
from gridcheck.parity.suites import qmm_sweep, suite


def thinned_sweep():
    """Seven divides no side of the sweep, so every seventh case still has each shape and each large kernel."""
    return list(qmm_sweep())[::7]


def test_the_thinned_sweep_keeps_each_shape():
    assert {(case.M, case.N) for case in thinned_sweep()} == {(case.M, case.N) for case in qmm_sweep()}


@pytest.mark.slow
def test_the_full_suite_passes_and_launches_every_kernel(runner, cpu, compile_cache, capsys, monkeypatch):
    monkeypatch.setattr("gridcheck.parity.suites.qmm_sweep", thinned_sweep)
    status = main(["parity", "--suite=full", "--backend=cpu", "--format=json", f"--cache-dir={compile_cache}"])
    cases = json.loads(capsys.readouterr().out)["cases"]
    assert [case for case in cases if case["status"] != "pass"] == []
    assert status == 0
    shipped = {name for family in ("qmm", "moe", "matvec") for name in cpu.library(runner.source(family)).kernels}
    assert {name for case in cases for name in case["kernels"]} == shipped
    by_size = {(case["shape"].get("M"), case["shape"].get("N")): case["sampled"] for case in cases}
    assert by_size[40000, 8000]
    assert not by_size[33, 100]
    if (mappings := Path("/proc/self/maps")).exists():
        assert (
            len(mappings.read_text().splitlines()) < 20_000
        )  # Of the 65,530 allowed, however many modules are loaded.


@pytest.mark.slow
def test_the_full_suite_has_the_sweep_and_the_quick_suite():
    full = set(suite("full"))
    assert set(suite("quick")) < full
    for dtype in (HALF, BFLOAT):
        assert len({case for case in qmm_sweep() if case.dtype is dtype} & full) == 550


def test_counters_are_exact(runner):
    [result] = runner.run([QmmCase(HALF, 64, 4, 64, 64, 128)])
    counters = result.counters
    assert counters.threadgroups == 4
    assert counters.matrix_operations == 64 * 64 * 128 // 512
    assert (counters.barriers, counters.threadgroup_bytes) == (4 * 2 * 128 // 32, 2 * 32 * 40 * 2)
    # A weight is masked, converted, scaled and rounded. Eight share a scale, and each input vector is first zeroed.
    assert counters.vector_operations == 4 * 32 * 128 * 5.5
    assert counters.loads["buffers.x"] == 2 * 64 * 128 * 2
    assert counters.loads["buffers.w"] == 2 * 64 * 128 // 2
    assert counters.stores == {"buffers.y": 64 * 64 * 2}


def test_counters_show_what_each_qmm_tile_is_for(runner):
    ratios = {(each.title, each.metric): each.ratio for each in bench(runner, ["qmm"])}
    assert ratios["128 × 64 against 32 × 32", "bytes loaded per output"] > 2
    assert ratios["128 × 64 against 32 × 32", "weight bytes loaded per output"] == 4
    assert ratios["16 × 32 against 32 × 32", "matrix operations per output"] == 2


def test_moe_stages_at_most_12_kb_and_its_outputs_not_at_all(runner):
    results = runner.run([MoeCase(((Q4_K, Q8_0),), 64), MoeCase(((Q8_0, Q8_0),), 64)])
    assert [result.counters.threadgroup_bytes for result in results] == [12 * 1024, 9 * 1024]


def test_weights_are_read_once_per_column_tile(runner):
    results = runner.run([MatvecCase(16, columns, 1024) for columns in (*range(1, 10), 16)])
    loads = [result.counters.loads["buffers.w"] for result in results]
    assert [count / loads[0] for count in loads] == [1, 1, 1, 1, 2, 2, 2, 2, 3, 4]


def test_offsets_pass_32_bits(runner):
    """The last tile of this output starts at element 2^32. Only the sampled pages are ever touched."""
    [result] = runner.run([QmmCase(HALF, 32, 4, 65537, 65536, 32)])
    assert (result.status, result.verdict.sampled) == ("pass", True)
