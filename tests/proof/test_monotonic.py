"""Verdicts follow from the inputs that a program admits, and not from how it spells its checks."""

from random import Random

from proof import test_capacity, test_grade, test_shapes
from proof.small_engine import CHECKS, check_each

SAMPLE = 16
ROWS = [*test_capacity.CASES, *test_grade.CASES, *test_shapes.CASES]
ALL = [(*row[:2], row[2] if len(row) > 3 else CHECKS, row[-1]) for row in ROWS]


def narrowing(random):
    size, other = random.sample(["m", "n", "k"], 2)
    least, most = sorted(random.choices([1, 2, 31, 32, 64, 100, 512], k=2))
    return random.choice(
        [f"{size} <= {most}", f"{size} >= {least} && {size} <= {most}", f"{size} % 4 == 0", f"{size} <= {other}"]
    )


def test_narrowing_the_inputs_never_breaks_a_proof(tmp_path):
    random = Random(12)
    proofs = random.sample([case for case in ALL if case[-1] == "proved"], SAMPLE)
    cases = [(kernel, host, f"{checks} NEED({narrowing(random)});") for kernel, host, checks, _ in proofs]
    for case, report in zip(cases, check_each(tmp_path, cases), strict=True):
        reached = [launch for launch in report.launches if launch.kernels]
        assert (report.findings, {launch.status for launch in reached} - {"proved"}) == ([], set()), case


def test_a_check_that_excludes_nothing_changes_no_severity(tmp_path):
    random = Random(12)
    faults = random.sample([case for case in ALL if case[-1] not in ("proved", "unknown")], SAMPLE // 2)
    idle = ["NEED(n >= 1 && m >= 1);", "NEED(n != 0);", "if (n == 0 || k == 0) return;", "NEED(n <= 0xffffffffu);"]
    cases = [(kernel, host, checks) for kernel, host, *_ in faults for checks in ("", random.choice(idle))]
    reports = check_each(tmp_path, cases)
    severities = [sorted((finding.rule, finding.severity) for finding in report.findings) for report in reports]
    assert {"error", "warning"} <= {severity for each in severities for _, severity in each}
    for case, plain, checked in zip(cases[1::2], severities[::2], severities[1::2], strict=True):
        assert plain == checked, case
