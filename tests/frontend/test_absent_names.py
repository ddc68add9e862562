"""An absent header, or a statement that does not compile, costs only what depends on it."""

from dataclasses import replace

import pytest

import gridcheck
from gridcheck.frontend.host.layers import HostLayers
from gridcheck.frontend.host.unit import HostUnit
from gridcheck.ir.printer import format_function
from gridcheck.project.discovery import discover


@pytest.fixture
def read(tmp_path):
    def read(name, source, defines=()):
        (tmp_path / name).write_text(source)
        unit = HostUnit(replace(discover(tmp_path), defines=defines), str(tmp_path / name))
        return unit, {function.short_name: function for function in unit.unit.functions()}

    return read


def test_names_of_an_absent_header_are_unknown_values(read):
    unit, functions = read(
        "a.cpp",
        """#include <imaging/core.hpp>
        LIB_NAMESPACE_BEGIN
        struct Job { im::Picture picture; int rows; };
        class LIB_API Stage : public im::Node { int run() override { return 1; } };
        int width(const im::Picture& picture, im::Fixed<float, 3> weights) { return (picture.cols + 15) / 16; }
        unsigned long bytes() { const unsigned long all = sizeof(Job); return all; }
        int checked(int n) { ENSURE(n % 4 == 0) << "why"; NOTE("%d", n); if (n > 9) GIVE_UP("large"); return n; }
        int lent(int n) { im::measure(n); return n; }
        int pick(int kind) { switch (kind) { case IM_GREY: return 1; case IM_RGB: return 3; } return IM_RGB; }
        LIB_NAMESPACE_END
        REGISTER_STAGE(Stage, "stage");
        """,
    )
    assert [problem.message for problem in unit.problems()] == ["'imaging/core.hpp' file not found"]
    assert [name for name, function in functions.items() if function.body.damage] == []
    assert "return all;" in format_function(functions["bytes"])
    assert "all = sizeof()" in format_function(functions["bytes"])
    assert "return cast<i32>(IM_RGB());" in format_function(functions["pick"])
    checked = format_function(functions["checked"])
    assert "if ENSURE(((n % 4) == 0))" in checked
    assert "if GIVE_UP()" in checked
    assert "if NOTE" not in checked
    call = functions["lent"].body.block.statements[0].value
    assert type(call.function.parameter_types[0]).__name__ == "ReferenceType"


@pytest.mark.parametrize("name", ["a.m", "a.mm"])
def test_absent_frameworks_leave_methods_whole(read, name):
    _, functions = read(
        name,
        """@import MetalKit;
        #import <Camera/Camera.h>
        @interface Filter : CAMNode <CAMDelegate>
        @property CAMFrame *frame;
        @end
        @implementation Filter
        - (NSUInteger)measure:(CAMFrame *)frame mode:(CAMMode)mode view:(MTKView *)view {
          view.paused = YES;
          frame.session.running = mode == CAMModeLive;
          id text = [CAMText textWithFormat:@"%d %d", 1, 2];
          simd_float2 scale = {1, 2};
          return frame.extent.size.width + view.drawableSize.width;
        }
        @end""",
    )
    assert functions["measure:mode:view:"].body.damage == ()
    assert "did not compile" not in format_function(functions["measure:mode:view:"])


def test_a_statement_that_does_not_compile_is_lowered_to_its_effects(read):
    _, functions = read(
        "a.cpp",
        """#include <Metal/Metal.hpp>
        struct State { int rows, columns; };
        void helper(int);
        int apart(MTL::Device* device, int n) { device->novelty(); return n; }
        int assigns(MTL::Device* device, State* state, int n) { state->rows = device->novelty(n + 1); return n; }
        int declares(MTL::Device* device) { int n = device->novelty(); return n; }
        void binds(MTL::ComputeCommandEncoder* encoder) { encoder->novelty(1); }
        void calls(MTL::Device* device) { helper(device->novelty()); }
        int misspelt(int n) { n = n + ; return n; }
        """,
    )
    assert [name for name, function in functions.items() if function.body.damage] == ["binds", "calls", "misspelt"]
    assert "(*state).rows = code that did not compile();" in format_function(functions["assigns"])
    assert "n =" not in format_function(functions["assigns"]) + format_function(functions["apart"])
    assert "i32 n = ({" in format_function(functions["declares"])


def test_short_macros_do_not_reach_the_stubs(read):
    source = "#define N 2\n#include <simd/simd.h>\n#include <Metal/Metal.hpp>\nint f() { return K + T + N + count; }"
    unit, functions = read("a.cpp", source, ("K=16", "T=8", "count=1"))
    assert list(unit.problems()) == []
    assert "(((16 + 8) + 2) + 1)" in format_function(functions["f"])


def test_a_torch_extension_parses_and_reads_the_same_on_precompiled_stubs(tmp_path):
    (tmp_path / "a.mm").write_text(
        """#include <torch/extension.h>
        @interface Runner : NSObject @end
        @implementation Runner
        - (NSUInteger)length:(id<MTLBuffer>)buffer { NSUInteger n = buffer.length; return n; }
        @end
        torch::Tensor twice(const at::Tensor& x, c10::optional<at::Tensor> bias) {
          TORCH_CHECK(x.is_mps() && x.dtype() == torch::kFloat32 && x.sizes()[0] > 0, "bad ", x.sizes());
          auto y = torch::zeros({x.size(0), 4}, x.options().dtype(torch::kInt32));
          auto encoder = at::mps::getCurrentMPSStream()->commandEncoder();
          at::native::mps::mtl_setArgs(encoder, x, bias, y, uint32_t(x.numel()));
          return y.view({-1}) * 2;
        }
        PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("twice", &twice, py::arg("x"), py::arg("bias") = py::none()); }
        TORCH_LIBRARY_IMPL(ops, MPS, m) { m.impl("twice", &twice); }"""
    )
    tree = discover(tmp_path)
    layers = HostLayers(tree)
    first, *_, last = (HostUnit(tree, tree.host_files[0], layers) for _ in range(3))
    assert list(first.problems()) == list(last.problems()) == []
    plain, layered = ([format_function(function) for function in each.unit.functions()] for each in (first, last))
    assert plain == layered
    assert len(plain) == 4


def test_a_launch_is_judged_beside_absent_code_that_may_bind(tmp_path):
    (tmp_path / "k.metal").write_text(
        "kernel void k(device float* y, constant uint& n, uint i [[thread_position_in_grid]]) { if (i < n) y[i] = 0; }"
    )
    function = """void {name}(MTL::Device* d, MTL::ComputeCommandEncoder* e, MTL::Buffer* y, img::Frame f,
                              unsigned n) {{
          if (n < 64 || n > 4096) return;
          auto* k = d->newDefaultLibrary()->newFunction(NS::String::string("k", NS::UTF8StringEncoding));
          e->setComputePipelineState(d->newComputePipelineState(k, nullptr));
          f.touch(); d->novelty();
          {bind};
          e->setBytes(&n, 4, 1);
          e->dispatchThreadgroups(MTL::Size({groups}, 1, 1), MTL::Size(64, 1, 1));
        }}
        """
    cases = [
        ("whole", "e->setBuffer(y, 0, 0)", "(n + 63) / 64"),
        ("short_grid", "e->setBuffer(y, 0, 0)", "n / 64"),
        ("bound_elsewhere", "img::bind(e, f, 0)", "(n + 63) / 64"),
    ]
    source = "".join(function.format(name=name, bind=bind, groups=groups) for name, bind, groups in cases)
    (tmp_path / "a.cpp").write_text("#include <Metal/Metal.hpp>\n#include <img.hpp>\n" + source)
    status = {launch.function: launch.status for launch in gridcheck.check(tmp_path, cache=False, jobs=1).launches}
    assert (status["whole"], status["short_grid"]) == ("proved", "failed")
    assert status["bound_elsewhere"] != "failed"
