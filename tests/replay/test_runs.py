"""One engine with a function and a kernel for each case, checked once."""

from dataclasses import replace

import pytest

import gridcheck
from gridcheck.proof.coverage import prove
from gridcheck.symbolic.model import Model

HOST = """
void {name}(MTL::Device* gpu, MTL::Library* library, MTL::CommandBuffer* commands, MTL::Buffer* x, MTL::Buffer* y,
            uint32_t n, uint32_t stride) {{
  auto* encoder = commands->computeCommandEncoder({kind});
  NS::Error* error = nullptr;
  {before}
  encoder->setComputePipelineState(gpu->newComputePipelineState(library->newFunction(MTLSTR("{name}")), &error));
  encoder->setBuffer(x, 0, 0);
  encoder->setBuffer(y, 0, 1);
  encoder->setBytes(&n, sizeof n, 2);
  encoder->setBytes(&stride, sizeof stride, 3);
  encoder->dispatchThreadgroups(MTL::Size({grid}, 1, 1), MTL::Size({threads}, 1, 1));
}}
"""
KERNEL = """
kernel void {name}(device const float* x, device float* y, constant uint& n, constant uint& stride,
                   uint i [[thread_position_in_grid]], uint t [[thread_index_in_threadgroup]],
                   uint g [[threadgroup_position_in_grid]], uint size [[threads_per_threadgroup]]) {{
  threadgroup float s[256];
  {body}
}}
"""
CHECKED = "if (n < 1 || n > 256) return;"
BARRIER = "threadgroup_barrier(mem_flags::mem_threadgroup);"
FILL = """
  encoder->setComputePipelineState(gpu->newComputePipelineState(library->newFunction(MTLSTR("copy")), &error));
  encoder->setBuffer(y, 0, 0);
  encoder->setBuffer(x, 0, 1);
  encoder->setBytes(&n, sizeof n, 2);
  encoder->dispatchThreadgroups(MTL::Size((n + 63) / 64, 1, 1), MTL::Size(64, 1, 1));
"""
COPY = "if (i < n) y[i] = x[i];"
TILE = f"if (i < n) s[t] = x[i];\n {BARRIER}\n if (i < n) y[i] = s[63 - t];"
TREE = f"""s[t] = t < n ? x[t] : 0; {BARRIER}
  for (uint step = size / 2; step > 0; step /= 2) {{ if (t < step) s[t] += s[t + step]; {BARRIER} }}
  if (t == 0) y[0] = s[0];"""
NORM = f"""if (t < 32) s[t] = 0; {BARRIER}
  float sum = simd_sum(t < n ? x[t] : 0);
  if (t % 32 == 0) s[t / 32] = sum; {BARRIER}
  sum = simd_sum(s[t % 32]);
  if (t < n) y[t] = x[t] / sum;"""
FIRST_GROUP_CLEARS = f"""if (t < 32) s[t] = numeric_limits<float>::max();
  float least = simd_min(x[t]);
  if (t % 32 == 0) s[t / 32] = least; {BARRIER}
  least = simd_min(s[t % 32]);
  if (t == 0) y[0] = least;"""
ROUNDS = f"""float sum = 0;
  for (uint k = 0; k < n; k += 1024) {{ s[t] = x[k]; {BARRIER}
    sum += s[63 - t]; }}
  y[t] = sum;"""
SUM = "float sum = 0; for (uint k = t; k < stride; k += 64) sum += x[k]; sum = simd_sum(sum); if (t == 0) y[0] = sum;"
PARTIALS = CHECKED + "x = gpu->newBuffer(n * 4, 0);" + FILL
CONCURRENT = "MTL::DispatchTypeConcurrent"


def case(body, expected=None, before=CHECKED, grid="(n + 63) / 64", threads="64", kind=""):
    return {"body": body, "expected": expected, "before": before, "grid": grid, "threads": threads, "kind": kind}


CASES = {
    "copy": case(COPY),
    "second_simd_group": case(
        FIRST_GROUP_CLEARS,
        "error missing-barrier",
        "if (n < 1 || n > 4096) return;",
        "1",
        "((n + 3) / 4 + 31) / 32 * 32",
    ),
    "second_round": case(
        ROUNDS,
        "error missing-barrier",
        "if (n < 1 || n > 65536) return;",
        "1",
    ),
    "unset": case(TILE, "error unset-read"),
    "unset_unless_callers_round": case(TILE, "warning unset-read", before=""),
    "unordered_whoever_calls": case("s[t] = x[i];\n if (i < n) y[i] = s[63 - t];", "error missing-barrier", before=""),
    "free_stride": case("if (t == 0) y[g * stride] = x[i];", grid="n"),
    "own_array": case(f"float own[4]; for (uint k = 0; k < n; ++k) own[k] = 0;\n {COPY}", "warning edge-guard"),
    "unfenced": case(COPY, "error write-race", CHECKED + FILL, kind=CONCURRENT),
    "fenced": case(COPY, None, CHECKED + FILL + "encoder->memoryBarrier(MTL::BarrierScopeBuffers);", kind=CONCURRENT),
    "serial": case(COPY, None, CHECKED + FILL),
    "odd_tree": case(TREE, "warning threadgroup-size", grid="1", threads="n"),
    "even_tree": case(TREE, grid="1", threads="256"),
    "short_simd_group": case(NORM, "error threadgroup-size", grid="1", threads="n"),
    "whole_simd_groups": case(NORM, grid="1", threads="(n + 31) / 32 * 32"),
    "last_partial_dropped": case(
        SUM.replace("64", "32"), "error grid-undercover", PARTIALS + "stride = n - 1;", "1", "32"
    ),
    "all_partials": case(SUM.replace("64", "32"), None, PARTIALS + "stride = n;", "1", "32"),
    "short_grid": case(COPY, "error grid-undercover", "if (n < 64 || n > 256) return;", "n / 64"),
    "short_grid_of_tangled_index": case(
        "if (i < n) y[i / 3 * stride + i % 5 * 300 + i / 7 * 2000] = 0;",
        "error grid-undercover",
        "if (n < 64 || n > 256 || stride != 1) return;",
        "n / 64",
    ),
    "overrun_amid_a_vast_grid": case(
        "y[i] = 0; if (g == 70000) y[n * 64 + t] = 0;",
        "error grid-overrun",
        "if (n < 100000 || n > 200000) return; y = gpu->newBuffer(n * 256, 0);",
        "n",
    ),
    "refused": case(COPY, "error threadgroup-size", threads="2048"),
    "discarded_read": case(
        "if (i < n) { float next = x[i + 1]; y[i] = i + 1 < n ? next : 0; }",
        "warning read-overrun",
        CHECKED + "if (x->length() != n * 4) return;",
    ),
}


def check(folder, cases):
    hosts = "".join(HOST.format(name=name, **each) for name, each in cases.items())
    kernels = "".join(KERNEL.format(name=name, **each) for name, each in cases.items())
    (folder / "host.cpp").write_text("#include <Metal/Metal.hpp>\n" + hosts)
    (folder / "k.metal").write_text("#include <metal_stdlib>\nusing namespace metal;\n" + kernels)
    return gridcheck.check(folder, jobs=1, cache=False)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return check(tmp_path_factory.mktemp("runs"), CASES)


@pytest.mark.parametrize("name", CASES)
def test_findings(report, name):
    findings = [finding for finding in report.findings if name in finding.kernels]
    assert [f"{each.severity} {each.rule}" for each in findings] == list(filter(None, [CASES[name]["expected"]]))
    assert all(finding.replayed and finding.replay.kernel == name for finding in findings)


def test_a_rule_that_only_runs_is_tested_and_never_proved(report):
    (launch,) = (launch for launch in report.launches if launch.function == "copy")
    assert (launch.status, launch.checks["write-race"], launch.checks["unset-read"]) == ("proved", "tested", "tested")


def test_a_run_catches_a_false_proof(tmp_path, monkeypatch):
    monkeypatch.setattr(prove, "_gap", lambda *arguments, **options: None)
    (finding,) = check(tmp_path, {"short_grid": CASES["short_grid"]}).findings
    assert (finding.rule, finding.message, finding.witness) == (
        "grid-undercover",
        "`y[64]` is never written",
        {"n": 65},
    )


def test_a_run_drops_a_false_counterexample(tmp_path, monkeypatch):
    real = prove._gap

    def misplaced(*arguments, **options):
        defect = real(*arguments, **options)
        return defect and replace(defect, model=Model(defect.model.values | {defect.side.target: 0}))

    monkeypatch.setattr(prove, "_gap", misplaced)
    report = check(tmp_path, {"short_grid": CASES["short_grid"]})
    assert report.findings == []
    assert "a run of its witness does not show" in report.launches[0].reason
