"""Lengths that are products of many sizes, and grids that an earlier kernel counted."""

from proof.small_engine import CHECKS, FUNCTION, HOST, KERNEL, WORK, check_each, summary

import gridcheck

CUBE = "NEED(out->length() >= size_t(k) * m * n * 4); GROUPS(UP(n, 8), UP(m, 8), k, 8, 8, 1)"
STORE = "if (p.x < a.n && p.y < a.m) out[(p.z * a.m + p.y) * a.n + p.x%s] = 1;"
COUNTED = "NEED(out->length() >= %s); enc->dispatchThreadgroups(ids, 0, MTL::Size(64, 1, 1))"


def test_each_coordinate_is_held_to_its_own_size(tmp_path):
    cases = [
        (STORE % "", CUBE),
        (STORE % " + 1", CUBE),
        (STORE % " + a.n", CUBE),
        (STORE % " + a.n * a.m", CUBE),
        (STORE.replace("out[", "((device float2*)out)[") % "", CUBE),
    ]
    assert [summary(report) for report in check_each(tmp_path, cases)] == ["proved"] + ["grid-overrun"] * 4


def test_a_count_from_data_is_assumed_but_one_threadgroup_must_fit(tmp_path):
    more = "kernel void plan(device uint* ids [[buffer(3)]]) { ids[0] = ids[3]; ids[1] = 1; ids[2] = 1; }"
    plan = 'enc->setComputePipelineState(load(library, "plan")); GROUPS(1, 1, 1, 1, 1, 1);'
    plan += " enc->setComputePipelineState(pipeline); "
    cases = [("out[p.x] = 1;", plan + COUNTED % 4096), ("out[p.x + 1000] = 1;", plan + COUNTED % 4096)]
    fits, spills = check_each(tmp_path, cases, more)
    assert summary(fits) == "proved"
    assert "data" in {each.kind for each in fits.launches[-1].assumptions}
    assert summary(spills) == "grid-overrun"


def test_an_allocation_by_an_element_type_that_picks_no_kernel_states_no_length(tmp_path):
    kinds = "enum Kind { Byte, Char, Half, Float, Double }; struct Options { Kind kind; }; extern Options options;"
    host = "enc->setBuffer(library->device()->newBuffer(n * (%s ? 1 : 4), 0), 0, 1); THREADS(n, 1, 1, 32, 1, 1)"
    tests = {"by_kind": "options.kind == Char", "by_size": "m == 1"}
    functions = (FUNCTION.format(function=f, name="work", checks=CHECKS, host=host % test) for f, test in tests.items())
    (tmp_path / "engine.cpp").write_text(HOST.format() + kinds + "".join(functions))
    (tmp_path / "engine.metal").write_text(KERNEL.format() + WORK.format(name="work", kernel="out[p.x] = 1;"))
    report = gridcheck.check(tmp_path, jobs=1, cache=False)
    assert [(each.function, each.status) for each in report.launches] == [("by_kind", "proved"), ("by_size", "failed")]
