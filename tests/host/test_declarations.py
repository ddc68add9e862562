"""What a config declares: meanings, facts, tensors and entries."""

import re
from pathlib import Path

import pytest

from gridcheck.errors import GridcheckError
from gridcheck.project.config import open_project, shipped_profiles
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver

PRELUDE = """
    #include <Metal/Metal.hpp>
    #include <string>
    #include <vector>
    MTL::ComputePipelineState* cached(const std::string& name);
    #define GO(x, y) \\
      enc->setComputePipelineState(cached("k")); \\
      enc->dispatchThreadgroups(MTL::Size(x, y, 1), MTL::Size(32, 1, 1))
    using Encoder = MTL::ComputeCommandEncoder*;
"""
CACHE = """
    [[function]]
    name = "cached"
    pipeline = { kernel = "name" }
"""


@pytest.fixture
def site(sites):
    def evaluate(source, config=""):
        (only,) = sites({"engine.cpp": PRELUDE + source, "gridcheck.toml": CACHE + config})
        return only

    return evaluate


def test_a_pipeline_that_is_out_of_view_is_unknown_until_it_is_declared(sites, site):
    source = "void run(Encoder enc, int n) { GO(n, 1); }"
    assert sites({"engine.cpp": PRELUDE + source}) == []
    assert site(source).names == ["k"]


def test_a_meaning_replaces_the_body_and_ensures_its_result(site):
    config = """
    [[function]]
    name = "tuned"
    returns = "fresh('rows')"
    ensures = "result == 16 or result == 32"
    """
    found = site("int tuned() { return 7; } void run(Encoder enc) { GO(tuned(), 1); }", config)
    rows, solver = found.launch.grid[0], Solver()
    assert [n for n in (7, 16, 32) if solver.solve(found.launch.condition, t.equal(rows, n))] == [16, 32]


def test_parameters_pick_an_overload(site):
    config = """
    [[function]]
    name = "size"
    parameters = ["rows"]
    returns = "2 * rows"
    """
    source = "int size(int rows); int size() { return 5; } void run(Encoder enc, int n) { GO(size(n), size()); }"
    assert site(source, config).grid == ["2 * n", "5", "1"]


def test_a_meaning_assigns_and_calls_the_projects_own_code(site):
    config = """
    [define]
    "twice(x)" = "2 * code.next(x)"
    [[function]]
    name = "measure"
    assigns = { out = "twice(n)" }
    """
    source = """
        int next(int x) { return x + 1; }
        void measure(int n, int* out);
        void run(Encoder enc, int n) { int groups; measure(n, &groups); GO(groups, 1); }
    """
    assert site(source, config).grid[0] == "2 * n + 2"


def test_an_equality_replaces_one_size_with_the_other(site):
    config = """
    [[fact]]
    name = "dense"
    functions = "run"
    holds = ["stride == 4 * n or not defines('run')", "n == 1 or not defines('absent')", "absent == 1"]
    """
    found = site("void run(Encoder enc, int n, int stride) { GO(stride / 4, n); }", config)
    assert found.grid == ["n", "n", "1"]
    assert [fact.name for fact in found.launch.facts] == ["dense"]


def test_a_fact_holds_only_in_its_functions_and_under_its_condition(site):
    config = """
    [[fact]]
    name = "elsewhere"
    functions = "other"
    holds = "n == 1"
    [[fact]]
    name = "wide"
    functions = "run"
    when = "kind == 'WIDE'"
    holds = "n == 64"
    """
    source = "enum Kind { NARROW, WIDE }; void run(Encoder enc, Kind kind, int n) { if (kind == %s) { GO(n, 1); } }"
    assert site(source % "WIDE", config).grid[0] == "64"
    assert site(source % "NARROW", config).grid[0] == "n"


def test_a_bound_tensor_brings_its_shape_and_its_facts(site):
    config = """
    [[function]]
    name = "Tensor::memory"
    returns = "buffer(this)"
    [[tensor]]
    type = "Tensor"
    elements = "t.rows * t.cols"
    extents = ["t.cols", "t.rows"]
    [[fact]]
    name = "square"
    of = "Tensor"
    holds = "t.rows == t.cols"
    """
    source = """
        struct Tensor { int rows, cols; MTL::Buffer* memory() const; };
        void run(Encoder enc, const Tensor& y, const Tensor& z) {
          enc->setBuffer(y.memory(), 0, 0);
          GO(y.rows, z.rows);
        }
    """
    found = site(source, config)
    shape = found.run.tensors[found.launch.bindings.get(0).value.buffer]
    assert [show(extent) for extent in shape.extents] == ["y.cols", "y.cols"]
    assert found.grid == ["y.cols", "z.rows", "1"]


def test_a_covered_launch_is_seen_only_as_its_entry_reaches_it(site):
    source = """
        enum Op { ADD, MUL };
        void op_add(Encoder enc, Op op, int n) { GO(n, op == ADD ? 1 : 2); }
        void encode(Encoder enc, Op op, int n) { if (n != 8) return; switch (op) { case MUL: op_add(enc, op, n); } }
    """
    assert site(source).grid[0] == "n"
    assert site(source, '[[entry]]\nname = "encode"\ncovers = "op_*"').grid == ["8", "2", "1"]


def test_a_class_can_act_as_a_vector(site):
    source = """
        struct Dims { int* p; void push_back(int); int size() const; int& operator[](int); };
        void run(Encoder enc, int n) { Dims d{}; d.push_back(3); d.push_back(n); GO(d[1], d.size()); }
    """
    assert site(source, '[[type]]\nname = "Dims"\nacts_as = "std::vector"').grid == ["n", "2", "1"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ('[[fact]]\nname = "f"\nholds = "a && b"', "write `and`"),
        ('[[fact]]\nname = "f"\nholds = "(lambda: 1)()"', "Lambda"),
        ('[define]\n"f(a + 1)" = "1"', "name(a, b)"),
    ],
)
def test_a_bad_formula_is_refused(write, config, message):
    with pytest.raises(GridcheckError, match=re.escape(message)):
        open_project(write({"engine.cpp": PRELUDE, "gridcheck.toml": config}))


@pytest.mark.parametrize("name", shipped_profiles())
def test_each_fact_of_a_shipped_profile_cites_its_source(name):
    config = shipped_profiles()[name].config
    assert config.facts
    assert [each.name for each in (*config.facts, *config.domains) if not each.source] == []


def test_the_manuals_examples_are_valid(write):
    text = (Path(__file__).parents[2] / "docs" / "profiles.md").read_text()
    examples = re.findall(r"```toml\n(.*?)```", text, re.DOTALL)
    knowledge = open_project(write({"engine.cpp": PRELUDE, "gridcheck.toml": "\n".join(examples)})).knowledge
    assert knowledge.facts
    assert knowledge.tensors
    assert knowledge.entries


def test_the_result_of_an_opaque_function_supports_no_witness(site):
    source = "int plan(int n) { return n; }\nvoid run(Encoder enc, int n) { GO(plan(n), 1); }"
    assert site(source, '[[function]]\nname = "plan"\nopaque = true').launch.grid[0].kinds & t.LOST


def test_a_launch_under_the_ggml_profile_knows_its_tensors(sites):
    source = """
        #import <Metal/Metal.h>
        struct ggml_tensor { enum ggml_op { GGML_OP_NONE, GGML_OP_SQR, GGML_OP_SUM } op; int64_t ne[4]; size_t nb[4];
                             struct ggml_tensor *src[2]; };
        id<MTLBuffer> ggml_metal_get_buffer(struct ggml_tensor *t, size_t *offs);
        void ggml_metal_encode_node(id<MTLLibrary> lib, id<MTLComputeCommandEncoder> enc, struct ggml_tensor *dst) {
          if (dst->op != GGML_OP_SQR) return;
          size_t offset;
          id<MTLBuffer> out = ggml_metal_get_buffer(dst, &offset);
          [enc setComputePipelineState:[lib.device newComputePipelineStateWithFunction:[lib newFunctionWithName:@"a"]
                                                                                 error:nil]];
          [enc setBuffer:out offset:offset atIndex:0];
          [enc dispatchThreadgroups:MTLSizeMake(dst->src[0]->ne[1], 1, 1) threadsPerThreadgroup:MTLSizeMake(1, 1, 1)];
        }"""
    (found,) = sites({"ggml-metal.m": source})
    shape = found.run.tensors[found.launch.bindings.get(0).value.buffer]
    assert shape.extents[1] is found.launch.grid[0]  # the result has its operand's shape
    assert found.launch.grid[0].lo == 1


def test_a_launch_under_the_mlx_profile_knows_its_arrays(sites):
    device = """
        #include <Metal/Metal.hpp>
        namespace mlx::core { struct array { size_t size() const; }; }
        namespace mlx::core::metal {
        struct CommandEncoder { void set_output_array(array& a, int idx, long offset = 0); };
        struct Device { MTL::ComputePipelineState* get_kernel(const std::string& base_name, const char* hash_name,
                                                              const std::vector<int>& func_consts = {}); };
        }"""
    source = """
        #include "device.h"
        namespace mlx::core {
        void eval_gpu(metal::Device& d, metal::CommandEncoder& own, MTL::ComputeCommandEncoder* enc, array& out) {
          enc->setComputePipelineState(d.get_kernel("fill", ""));
          own.set_output_array(out, 0);
          enc->dispatchThreads(MTL::Size(out.size(), 1, 1), MTL::Size(1, 1, 1));
        }}"""
    (found,) = sites({"backend/metal/device.h": device, "backend/metal/fill.cpp": source})
    assert found.names == ["fill"]
    assert found.run.tensors[found.launch.bindings.get(0).value.buffer].elements is found.launch.grid[0]
