"""The benchmarks count what they say they count."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def benchmark(name, *arguments):
    command = [sys.executable, ROOT / "benchmarks" / name, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_a_proof_with_nothing_to_cover_is_not_decided(tmp_path):
    launches = [
        {"kernels": ["a"], "status": "proved", "checks": {"grid-undercover": "proved"}},
        {"kernels": ["a"], "status": "proved", "checks": {"grid-undercover": "n/a"}},
        {"kernels": ["a"], "status": "failed", "checks": {}},
        {"kernels": [], "status": "unknown", "checks": {"grid-undercover": "proved"}},
    ]
    findings = [{"severity": "error"}, {"severity": "warning"}, {"severity": "warning"}]
    (tmp_path / "engine.json").write_text(json.dumps({"launches": launches, "findings": findings}))
    assert "| engine | 4 | 3 (75.0%) | 2 (50.0%) | 1 | 2 |" in benchmark("trees.py", tmp_path / "engine.json").stdout


def test_edits_are_made_once_and_counted(tmp_path):
    arguments = ("--results", tmp_path / "results", "--only", "fixtures/binding-args-layout", "--per-fixture", "4")
    first, second = benchmark("mutations.py", *arguments), benchmark("mutations.py", *arguments)
    assert "reported fixtures binding-args-layout scale.mm:48 ceiling-to-floor" in first.stderr
    assert ["fixtures", "4", "4"] in [line.split()[:3] for line in first.stdout.splitlines()]
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_generated_pairs_get_the_verdicts_that_running_them_gives():
    right, _, wrong, total = benchmark("grammar.py", "--pairs", "24", "--seed", "2").stdout.splitlines()[-4:]
    assert total.endswith("0 false proofs, 0 false errors")
    assert int(right.split("|")[2]) >= 8
    assert int(wrong.split("|")[3]) >= 8
