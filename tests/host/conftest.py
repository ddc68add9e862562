"""Evaluates small engines without judging them."""

import textwrap
from dataclasses import dataclass

import pytest

from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.sites import find_launches
from gridcheck.kernel.table import KernelTable
from gridcheck.project.config import open_project
from gridcheck.proof.verdict.outcome import Judgement, proved
from gridcheck.records.launch import Launch, Pipeline
from gridcheck.records.run import HostRun
from gridcheck.report.rules import RULES
from gridcheck.symbolic.show import show
from gridcheck.symbolic.text import expansions, pattern
from gridcheck.symbolic.values import alternatives


@dataclass
class Site:
    function: str
    line: int
    run: HostRun
    launch: Launch

    @property
    def names(self):
        pipelines = [leaf for _, leaf in alternatives(self.launch.pipeline)]
        known = [p for p in pipelines if isinstance(p, Pipeline)]
        spelled = {pattern(text) for p in known for _, text in expansions(p.name, 100)}
        return sorted(spelled) + ["?"] * (len(pipelines) - len(known))

    @property
    def grid(self):
        return [show(size) for size in self.launch.grid]

    @property
    def threads(self):
        return [show(size) for size in self.launch.threads]


class Recorder:
    """Stands in for the rules. It accepts every launch that has a name, so that only the others go to callers."""

    def __init__(self):
        self.sites = []

    def judge(self, run, launch, site, only=RULES):
        seen = Site(site.function, site.at.line, run, launch)
        named = not any(name == "?" or name.startswith("{") for name in seen.names)
        if named:
            self.sites.append(seen)
        return Judgement(seen.names if named else [], {rule: proved() for rule in RULES})


@pytest.fixture
def write(tmp_path):
    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path

    return write_files


@pytest.fixture
def sites(write):
    def evaluate(files, broken=False):
        project = open_project(write(files))
        analyzer = Analyzer(project.tree, KernelTable([]), project.knowledge, project.tests)
        analyzer.judge = recorder = Recorder()
        evaluate.report = find_launches(analyzer, lambda tasks: [analyzer.run(task) for task in tasks])
        assert bool(evaluate.report.problems) == broken
        return recorder.sites

    return evaluate
