"""Suppressions, the baseline, rule selection and narrowing."""

import codecs
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_report import finding, launch

from gridcheck.errors import GridcheckError
from gridcheck.report.models import Problem, Report
from gridcheck.report.pages import NAMES
from gridcheck.report.triage.baseline import Baseline, read_baseline
from gridcheck.report.triage.policy import Policy, triage, updated
from gridcheck.report.triage.ratchet import Reference
from gridcheck.report.triage.suppressions import read_suppressions

ALL = frozenset(NAMES)
FAILING = Report([finding()], [launch()])
IGNORE = "gridcheck: ignore[grid-undercover] a second pass writes the tail"


def rules_left(text, path="host.cpp", report=FAILING, rules=ALL):
    return sorted(found.rule for found in triage(report, {path: text}, Policy(rules)).report.findings)


@pytest.mark.parametrize(
    "text",
    [
        f"a;\nb;\ndispatch(); // {IGNORE}\n",
        f"a;\n  // {IGNORE}\ndispatch();",
        f"// {IGNORE}\n// and more words\ndispatch();\n",
        f"/* {IGNORE}\n*/\ndispatch();\n",
        f"a;\nb;\n/* {IGNORE} */ dispatch();\n",
        f'auto source = R"(\n// {IGNORE}\ndispatch();\n)";',
    ],
)
def test_a_suppression_covers_its_line_or_the_next(text):
    outcome = triage(FAILING, {"host.cpp": text}, Policy(ALL))
    assert (outcome.report.findings, outcome.report.hidden) == ([], {"suppressed": 1})


def test_a_suppression_works_at_a_related_place():
    assert rules_left(f"// {IGNORE}\nstore();", "gpu/tile.metal") == []


def test_a_trailing_suppression_does_not_reach_the_next_line():
    assert rules_left(f"a;\nb; // {IGNORE}\ndispatch();") == ["grid-undercover", "unused-suppression"]


@pytest.mark.parametrize("line", [f'puts("// {IGNORE}");', "dispatch(); // checked by gridcheck: see the manual"])
def test_strings_and_prose_are_not_suppressions(line):
    assert rules_left(f"a;\nb;\n{line}") == ["grid-undercover"]


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("gridcheck: ignore [grid-undercover] why", "not a suppression"),
        ("gridcheck ignore[grid-undercover] why", "not a suppression"),
        ("gridcheck: ignore", "not a suppression"),
        ("gridcheck: ignore[] why", "names no rule"),
        ("gridcheck: ignore[grid-undercover]", "gives no reason"),
        ("gridcheck: ignore[grid-undercovr] why", "did you mean `grid-undercover`"),
    ],
)
def test_a_malformed_suppression_hides_nothing(comment, message):
    kept, notice = triage(FAILING, {"host.cpp": f"a;\nb;\ndispatch(); // {comment}"}, Policy(ALL)).report.findings
    assert (kept.rule, notice.rule, notice.line) == ("grid-undercover", "malformed-suppression", 3)
    assert message in notice.message


def test_each_rule_of_a_list_must_be_used():
    assert rules_left("\n\nf(); // gridcheck: ignore[grid-overrun, grid-undercover] why") == ["unused-suppression"]


def test_a_suppression_is_not_called_unused_when_that_cannot_be_known():
    unreadable = Report([], [launch("unknown")], [Problem("host.cpp", 1, "unresolved merge conflict", True)])
    assert rules_left(f"f(); // {IGNORE}", report=unreadable) == []
    assert rules_left(f"f(); // {IGNORE}", rules=ALL - {"grid-undercover"}) == []


PIECES = ["//", "/*", "*/", "\n", '"', 'R"(', ')"', "\\", " ", "gridcheck:", "ignore", "[", "]", ",", "edge-guard", "x"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from([*PIECES, f"// {IGNORE}"]) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_gives_suppressions_on_real_lines(text):
    lines = text.split("\n")
    for found in read_suppressions(text):
        assert "gridcheck" in lines[found.line - 1].lower()
        assert found.line <= found.target <= len(lines)
        assert bool(found.rules) != bool(found.fault)


def against(before, after, **policy):
    return triage(
        after, {}, Policy(ALL, references=(Reference(Baseline.of(before), "then", "baselined", "base.json"),), **policy)
    )


def test_a_baseline_survives_moved_lines_and_new_kernels():
    moved = Report([finding(line=70, kernels=["a_new_one", "tile_16"], witness={})], [launch(line=70)])
    shown = against(FAILING, moved).report
    assert (shown.findings, shown.problems, shown.hidden) == ([], [], {"baselined": 1})


def test_an_entry_excuses_one_finding():
    assert len(against(FAILING, Report([finding(), finding(line=8)], [launch()])).report.findings) == 1


def test_a_warning_that_becomes_an_error_is_new():
    mild = Report([finding(severity="warning")], [launch("unknown")])
    assert against(mild, FAILING).report.findings == [finding()]
    assert against(FAILING, mild).report.findings == []


def test_a_stale_entry_is_noted():
    (note,) = against(FAILING, Report([], [launch("proved")])).report.problems
    assert (note.path, note.fatal) == ("base.json", False)
    assert "stale baseline entry: grid-undercover no longer occurs in run" in note.message


def test_a_lost_proof_is_an_error_on_the_right_launch():
    before = Report([], [launch("proved"), launch("unknown", line=9, kernels=["other"])])
    after = Report([], [launch("unknown", kernels=["other"]), launch("unknown", line=12, kernels=[], reason="why")])
    outcome = against(before, after)
    assert [(f.rule, f.severity, f.line, f.label) for f in outcome.report.findings] == [
        ("lost-proof", "error", 12, "why")
    ]
    assert len(outcome.doubts) == 1
    assert against(before, before).doubts == []


def launches(*statuses, codes="abc"):
    """Launches of one kernel in one function, with a finding on each that fails."""
    listed = [
        launch(status, line=line, code=code)
        for line, (status, code) in enumerate(zip(statuses, codes, strict=False), 1)
    ]
    return Report([finding(line=each.line) for each in listed if each.status == "failed"], listed)


@pytest.mark.parametrize(
    ("before", "after", "lines"),
    [
        (launches("failed", "proved"), launches("proved", "failed", codes="bc"), [2]),
        (launches("failed"), launches("proved", "failed", codes="bc"), [2]),
        (launches("failed"), launches("proved", "failed", codes="ba"), []),
        (launches("proved", "failed"), launches("failed", codes="b"), []),
        (launches("failed", "proved"), launches("failed", "proved", codes="xy"), []),
    ],
)
def test_a_fault_that_moves_to_another_launch_is_new(before, after, lines):
    assert [found.line for found in against(before, after).report.findings] == lines


def test_a_failed_launch_that_became_unknown_is_not_called_fixed():
    shown = against(FAILING, Report([], [launch("unknown")])).report
    assert ([found.rule for found in shown.findings], shown.problems) == (["lost-proof"], [])


def test_a_proof_is_followed_into_a_renamed_function():
    after = Report([], [launch("unknown", function="renamed", path="moved.cpp")])
    assert [found.rule for found in against(Report([], [launch("proved")]), after).report.findings] == ["lost-proof"]


def test_a_lost_proof_can_be_relaxed_or_suppressed():
    before, after = Report([], [launch("proved")]), Report([], [launch("unknown")])
    assert against(before, after, severities={"lost-proof": "warning"}).report.findings[0].severity == "warning"
    policy = Policy(ALL, references=(Reference(Baseline.of(before), "then", "baselined"),))
    shown = triage(after, {"host.cpp": "\n\nf(); // gridcheck: ignore[lost-proof] why"}, policy).report
    assert (shown.findings, shown.hidden) == ([], {"suppressed": 1})


def test_a_baseline_without_the_newer_keys_still_excuses(tmp_path):
    known = {"path": "host.cpp", "function": "run", "kernel": "tile_16"}
    findings, statuses = [known | {"rule": "grid-undercover", "severity": "error"}], ("failed", "proved")
    document = {"version": 1, "findings": findings, "launches": [known | {"status": each} for each in statuses]}
    (tmp_path / "b").write_text(json.dumps(document))
    policy = Policy(ALL, references=(Reference(read_baseline(tmp_path / "b"), "then", "baselined"),))
    assert triage(launches("proved", "failed"), {}, policy).report.findings == []


def test_writing_for_some_files_or_rules_leaves_the_rest_as_it_was():
    other = {"path": "other.cpp", "function": "walk", "kernels": ["k"]}
    old = Baseline.of(Report([finding()], [launch(), launch("proved", files=[], **other)]))
    now = Report([finding(rule="grid-overrun", related=[], **other)], [launch("proved"), launch(files=[], **other)])
    for new in (updated(old, now, ("other.cpp",), None), updated(old, now, (), {"grid-overrun"})):
        assert [entry.rule for entry in new.findings] == ["grid-undercover", "grid-overrun"]
        assert [entry.status for entry in new.launches] == ["failed", "failed"]
    new = updated(old, now, ("host.cpp",), None)
    assert (new.findings, [entry.status for entry in new.launches]) == ([], ["proved", "proved"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_baseline_is_read_as_editors_save_it(tmp_path, encoding):
    baseline = Baseline.of(Report([finding(path="é.cpp")], [launch()]))
    (tmp_path / "b").write_bytes(codecs.encode(baseline.dump().replace("\n", "\r\n"), encoding))
    assert read_baseline(tmp_path / "b") == baseline


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not valid JSON"),
        ("[]", "has no `version`"),
        ('{"version": "1"}', "version '1'; this gridcheck reads 1"),
        ('{"version": 2}', "version 2; this gridcheck reads 1"),
        ("{\n<<<<<<< HEAD\n", "b:2: unresolved merge conflict"),
        (json.dumps({"version": 1, "findings": [{"path": "a"}]}), "entry 1 needs `function`"),
    ],
)
def test_a_bad_baseline_is_refused(tmp_path, text, message):
    (tmp_path / "b").write_text(text)
    with pytest.raises(GridcheckError, match=message):
        read_baseline(tmp_path / "b")


@pytest.mark.parametrize(("focus", "shown"), [("gpu/tile.metal", 1), ("gpu", 1), ("gp", 0), ("other.cpp", 0)])
def test_files_narrow_the_report_to_what_depends_on_them(focus, shown):
    report = Report([finding(related=[])], [launch()], [Problem("host.cpp", 1, "odd", True)])
    narrowed = triage(report, {}, Policy(ALL, (focus,))).report
    assert len(narrowed.findings) == len(narrowed.launches) == len(narrowed.problems) == shown


def test_a_kernel_that_is_newly_missing_is_told_by_itself():
    def missing(**sizes):
        witnesses = {name: {"M": size} for name, size in sizes.items()}
        return Report([finding(rule="missing-kernel", kernels=list(sizes), witnesses=witnesses)], [launch()])

    revision = Reference(Baseline.of(missing(small=1), whole=True), "at HEAD", "preexisting")
    (new,) = triage(missing(small=1, large=4096), {}, Policy(ALL, references=(revision,))).report.findings
    assert (new.message, new.witness) == ("`large` is asked for but not instantiated", {"M": 4096})
