"""The `metal` back end, end to end against the stand-in. None of this touches a GPU."""

import json
from xml.etree import ElementTree

import pytest
from parity.mutations import MUTATIONS

import gridcheck
from gridcheck.cli.main import main
from gridcheck.data import data_folder
from gridcheck.parity import bench
from gridcheck.parity.suites import suite
from gridcheck.runner.metal import MetalBackend


@pytest.fixture
def parity(compile_cache, capsys):
    def run(*words):
        status = main(["parity", *map(str, words), f"--cache-dir={compile_cache}"])
        return status, *capsys.readouterr()

    return run


def test_auto_runs_the_quick_suite_on_the_gpu(machine, runner, parity):
    runner.run(suite("quick"))  # Compiles in batches, which the stand-in would do one by one.
    status, out, _ = parity("--format=json")
    report = json.loads(out)
    assert (status, report["backend"], report["device"]) == (0, "metal", "Stand-in GPU")
    assert [case["status"] for case in report["cases"]] == ["pass"] * len(suite("quick"))
    assert not any(case["sampled"] for case in report["cases"])
    assert machine.submissions[0][0].kernel == "self_test"
    assert max(map(len, machine.submissions)) == 12  # Three layers share one command buffer.


@pytest.mark.parametrize(
    "changes", [{"has_default_device": False}, {"has_math_mode": False}, {"constants_take_bytes": True}]
)
def test_other_systems_work(machine, parity, changes):
    vars(machine).update(changes)
    assert parity("--backend=metal", "--family=matvec")[0] == 0


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"has_default_device": False, "has_listed_device": False}, "no Metal device"),
        ({"ignores_constants": True}, "the self-test gave wrong values"),
        ({"simd_width": 64}, "needs SIMD groups of 32"),
        ({"max_threads": 32}, "its pipeline allows 32"),
    ],
)
def test_an_unusable_gpu_exits_2_and_auto_says_why_it_took_the_cpu(machine, parity, changes, reason):
    vars(machine).update(changes)
    status, out, err = parity("--backend=metal", "--family=matvec")
    assert (status, out) == (2, "")
    assert reason in err
    status, out, _ = parity("--family=matvec")
    assert status == 0
    assert out.startswith("back end: cpu")
    assert reason in out


def test_skipped_cases_are_not_a_pass(machine, parity):
    machine.is_apple7 = False
    status, out, err = parity("--backend=metal", "--format=junit", "--family=moe", "--family=matvec")
    assert status == 2
    assert "3 cases could not run: Stand-in GPU has no simdgroup matrices" in err
    assert len(ElementTree.fromstring(out).findall(".//skipped")) == 3


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("constant-grid", "columns 160..639 never written"),
        ("partial-tile-stores", "a kernel writes bytes 280..331 of `buffers.y`, which has 280"),
    ],
)
def test_poison_and_fences_catch_bugs(machine, parity, tmp_path, name, problem):
    [mutation] = [mutation for mutation in MUTATIONS if mutation.name == name]
    status, out, _ = parity(mutation.apply(tmp_path), "--backend=metal", f"--family={mutation.family}")
    assert status == 1
    assert problem in out


@pytest.fixture
def short_bench(monkeypatch):
    monkeypatch.setattr(bench, "GPU_WIDTH", 64)
    monkeypatch.setattr(bench, "COLD_BYTES", 8000)
    monkeypatch.setattr(bench, "ROUNDS", 2)
    monkeypatch.setattr(bench, "TARGET_SECONDS", 0)


def test_bench_times_in_a_b_b_a_order(machine, parity, short_bench, monkeypatch):
    monkeypatch.setattr(bench, "GPU_WIDTH", 128)
    status, out, _ = parity("--backend=metal", "--family=matvec", "--bench", "--format=json")
    report = json.loads(out)
    assert (status, report["device"], report["gridcheck"]) == (0, "Stand-in GPU", gridcheck.__version__)
    timed = [launches[0] for launches in machine.submissions[-8:]]
    assert [launch.kernel[-2:] for launch in timed] == ["c1", "c4", "c4", "c1"] * 2
    # Three copies of 3.5 KB pass COLD_BYTES. Each side takes its copies in turn, and keeps its input.
    weights = [launch.bindings[0].name for launch in timed if launch.kernel.endswith("c4")]
    assert [weights.index(name) for name in weights] == [0, 1, 2, 0]
    assert len({launch.bindings[1] for launch in timed}) == 2
    last = report["bench"][-1]
    assert last["title"] == "12 columns against one at a time"
    assert last["low"] == pytest.approx(168 / 138) == last["baseline"] / last["tuned"]


def test_bench_compares_qmm_tiles_and_mlx(machine, runner_for, short_bench, monkeypatch):
    mlx = pytest.importorskip("mlx.core")
    monkeypatch.setattr(bench, "_mlx_on_gpu", lambda: mlx)
    monkeypatch.setattr(bench, "ROUNDS", 1)
    measured = {each.title: each for each in bench.bench(runner_for(data_folder("metal"), MetalBackend()), ["qmm"])}
    assert measured["128 × 64 against 32 × 32"].ratio > 2
    assert measured["16 × 32 against 32 × 32"].metric == "GPU time"
    assert measured[f"128 × 64 against MLX {mlx.__version__}"].ratio > 0
    assert measured[f"one row against MLX {mlx.__version__}"].metric == "wall time"


def test_interleaving_cancels_a_steady_drift():
    slowdown = iter(range(10, 100))
    rounds = bench.interleave(lambda: 3 * next(slowdown), lambda: 2 * next(slowdown))
    assert [baseline / tuned for baseline, tuned in rounds] == [1.5] * bench.ROUNDS
