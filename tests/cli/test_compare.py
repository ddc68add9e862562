"""benchmarks/compare.py, on saved reports."""

import subprocess
import sys

from sample_engine import CHECKOUT
from sample_report import finding, launch

from gridcheck.report.json_report import as_json
from gridcheck.report.models import Report


def test_lost_verdicts_and_changed_findings_are_listed(tmp_path):
    old = Report([finding()], [launch(), launch("unknown", line=9)])
    new = Report([], [launch("unknown", reason="why"), launch("proved", line=9)])
    for name, report in {"old": old, "new": new}.items():
        (tmp_path / name).write_text(as_json(report))
    command = [sys.executable, CHECKOUT / "benchmarks/compare.py", "old", "new"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()[-3:]) == (1, ["verdicts", "lost:", "1"])
    assert "launches failed -> unknown (1)\n  host.cpp:3 run: why\n" in done.stdout
    assert "findings grid-undercover error -> none (1)" in done.stdout
