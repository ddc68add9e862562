"""The examples on each rule's page: the broken one fires that rule, and the fixed one is proved."""

import re

import pytest

import gridcheck
from gridcheck.report.pages import page
from gridcheck.report.rules import RULES

FILE = re.compile(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def examples(rule):
    broken, fixed = page(rule).partition("\n## Broken\n")[2].split("\n## Fixed\n")
    return dict(FILE.findall(broken)), dict(FILE.findall(fixed))


def patched(text, diff):
    lines = diff.splitlines(keepends=True)
    before, after = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert text.count(before) == 1
    return text.replace(before, after)


def check(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return gridcheck.check(folder, jobs=1, cache=False)


@pytest.mark.parametrize("rule", RULES)
def test_the_broken_example_fires_its_rule(rule, tmp_path):
    report = check(tmp_path, examples(rule)[0])
    severity = "warning" if rule == "untested-tile" else "error"
    assert (rule, severity) in [(finding.rule, finding.severity) for finding in report.findings]


@pytest.mark.parametrize("rule", RULES)
def test_the_fixed_example_is_proved(rule, tmp_path):
    files, diffs = examples(rule)
    report = check(tmp_path, files | {name: patched(files[name], diff) for name, diff in diffs.items()})
    assert report.findings == []
    assert [(launch.status, launch.reason) for launch in report.launches] == [("proved", None)]
