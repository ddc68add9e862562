"""Work is counted in steps, so these say how it grows without reading a clock."""

import pytest

from gridcheck import budget
from gridcheck.engine.analyzer import Analyzer
from gridcheck.engine.callers import CallGraph
from gridcheck.engine.contexts import Contexts
from gridcheck.kernel.table import read_table
from gridcheck.project.config import open_project

KERNEL = """
kernel void fill(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]], uint i [[thread_position_in_grid]]) {
  if (i < n) out[i] = 0;
}
"""
HOST = """
#include <Metal/Metal.hpp>
#include <cstdio>
#include <cstring>
void run(MTL::Library* library, MTL::ComputeCommandEncoder* enc, MTL::Buffer* out, uint32_t n, uint32_t k) {
  if (n < 1 || n > 4096) return;
  NS::Error* error = nullptr;
  auto* function = library->newFunction(NS::String::string("fill", NS::UTF8StringEncoding));
  enc->setComputePipelineState(library->device()->newComputePipelineState(function, &error));
  enc->setBuffer(out, 0, 0);
  uint32_t m = n;
"""
LAUNCH = "enc->setBytes(&m, 4, 1); enc->dispatchThreadgroups(MTL::Size((m + 63) / 64, 1, 1), MTL::Size(64, 1, 1));\n"


def analyzer_of(folder, host):
    folder.mkdir(exist_ok=True)
    (folder / "engine.cpp").write_text(HOST + host + "}")
    (folder / "engine.metal").write_text(KERNEL)
    project = open_project(folder)
    analyzer = Analyzer(project.tree, read_table(project.tree), project.knowledge, project.tests)
    (task,) = analyzer.tasks_calling("dispatchThreadgroups")
    return analyzer, task


@pytest.fixture
def accounts(monkeypatch):
    opened, make = [], budget.Account
    monkeypatch.setattr(budget, "Account", lambda *arguments: opened.append(make(*arguments)) or opened[-1])
    return opened


def test_past_the_budget_a_launch_is_unknown_and_names_the_stage(tmp_path, monkeypatch, accounts):
    analyzer, task = analyzer_of(tmp_path, LAUNCH)
    spent = []
    for _ in range(2):  # the second time, terms and the kernel's trace are cached
        accounts.clear()
        assert [launch.status for launch in analyzer.run(task).launches] == ["proved"]
        spent.append(
            [account.spent for account in accounts if account.stage in ("following the host code", "the proof")]
        )
    assert spent[0] == spent[1]

    host, proof = spent[0]
    for limit, stage in ((host - 1, "following the host code"), (proof - 1, "")):
        monkeypatch.setattr(budget, "LAUNCH_STEPS", limit)
        (launch,) = analyzer.run(task).launches
        assert launch.status == "unknown"
        assert f"{stage} passed the limit of {limit:,} steps" in launch.reason


def test_a_launch_costs_the_same_however_many_surround_it(tmp_path, accounts):
    def steps_of_last(count):
        each = "m = n + {};" + LAUNCH
        analyzer, task = analyzer_of(tmp_path / str(count), "".join(map(each.format, range(count))))
        contexts = Contexts(CallGraph(analyzer.program, analyzer.knowledge, ()), analyzer.knowledge, task)
        accounts.clear()
        starts = contexts.start(analyzer.function_of(task))
        host = accounts[0].spent / count
        accounts.clear()
        assert contexts.judge(analyzer.judge, starts, list(contexts.sites(starts[0]))[-1]).status == "proved"
        return host + accounts[0].spent

    assert steps_of_last(280) < 1.2 * steps_of_last(70)


def test_a_message_that_many_branches_build_is_measured_once(tmp_path, accounts):
    branch = 'if (k > {0}) {{ strcpy(old, text); snprintf(text, 99, "{0}: %s", old); }}\n'
    host = 'char text[99] = "", old[99]; strcpy(text, "x");' + "".join(map(branch.format, range(40))) + LAUNCH
    analyzer, task = analyzer_of(tmp_path, host)
    assert [launch.status for launch in analyzer.run(task).launches] == ["proved"]
    assert max(account.spent for account in accounts) < 50_000


def test_a_loop_that_squares_a_number_is_followed_to_its_end(tmp_path):
    host = "uint32_t power = k; for (int bit = 0; bit < 64; bit++) power *= power;" + LAUNCH
    analyzer, task = analyzer_of(tmp_path, host)
    assert [launch.status for launch in analyzer.run(task).launches] == ["proved"]
