"""Three guards against what Apple's compiler rejects: the lint, the strict C++ header, and clang's address spaces."""

import re
from pathlib import Path

import pytest
from clang import cindex

from gridcheck.parity.families import FAMILIES
from gridcheck.runner.backend import KernelFault
from gridcheck.runner.native.lint import lint
from gridcheck.runner.native.translate import preprocess


def in_kernel(body):
    return f"using namespace metal;\nkernel void k(device float* out [[buffer(0)]]) {{\n{body}\n}}"


@pytest.mark.parametrize("family", FAMILIES)
def test_the_shipped_kernels_pass_the_lint(family, runner, toolchain):
    assert lint(preprocess(runner.source(family), toolchain)) == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (in_kernel("double d = 0;"), "no `double`"),
        (in_kernel("long long n = 0;"), "long long"),
        (in_kernel("ulong n = 1ULL;"), "long long"),
        (in_kernel("auto f = [&](int i) { return i; };"), "lambdas"),
        (in_kernel("goto end; end:;"), "no `goto`"),
        (in_kernel("throw 1;"), "no `throw`"),
        (in_kernel("out[0] = std::exp(1.0f);"), "no `std`"),
        (in_kernel("int half = 1;"), "reserved"),
        (in_kernel("uint fragment;"), "reserved"),
        (in_kernel("static int calls = 0;"), "static local"),
        (in_kernel("float* p = out;"), "needs an address space"),
        (in_kernel("const vec<float, 4>& v = w;"), "needs an address space"),
        (in_kernel("threadgroup float* p = out + 1;"), "`out` is in the device address space"),
        (in_kernel("out[0] = *reinterpret_cast<thread float*>(out);"), "not thread"),
        (in_kernel("out[0] = ((device float4*)out)[0].x;"), "reinterpret_cast"),
        ("template <typename T> void f(const T& value) {}", "needs an address space"),
        ("void f() { threadgroup float shared[4]; }", "declared in a kernel"),
        ("int counter = 0;", "constant address space"),
        ("constexpr int WIDTH = 32;", "constant address space"),
        ("struct A { static constexpr int N = 1; };", "constant address space"),
        ("struct A { int n; int get() const { return n; } };", "a member function needs an address space"),
        ("namespace n { struct A {}; }\nvoid f(n::A* a) {}", "needs an address space"),
        ("struct A {}; struct B : A {};", "inheritance"),
        ("kernel void main() {}", "no `main`"),
        ("kernel void k(device int* a [[buffer(1)]], device int* b [[buffer(1)]]) {}", "is taken"),
        ("kernel void k(device int* a [[buffer(31)]]) {}", "above 30"),
        ("kernel void k(uint3 a [[threads_per_grid]], uint b [[thread_position_in_grid]]) {}", "one width"),
    ],
)
def test_the_lint_rejects(source, message):
    [complaint] = lint(source)
    assert message in complaint.message


def test_the_lint_stops_the_cpu_back_end_and_gives_the_line(cpu):
    with pytest.raises(KernelFault, match=r"a\.metal:3: error: Metal has no `double`"):
        cpu.require('#line 1 "a.metal"\n' + in_kernel("double d = 0;"), ["k"])


@pytest.mark.parametrize(
    "body",
    [
        "bfloat b = out[0];",
        "out[0] = half(1.0f) * bfloat(1.0f);",
        "out[0] = min(half(1.0f), out[1]);",
        "half4 h = float4(1.0f);",
        "float varying[int(out[0])];",
        "if constexpr (true) out[0] = 1.0f;",
    ],
)
def test_the_cpu_compiler_is_as_strict_as_metal(cpu, body):
    with pytest.raises(KernelFault, match="k does not compile"):
        cpu.require(in_kernel(body), ["k"])


def typed_errors(text):
    """Parse preprocessed source, with every instantiation, using clang's vectors and address spaces."""
    text = re.sub(r"\[\[.*?\]\]", "", text)
    text = re.sub(r"\b((?:u?char|u?int|ulong|half|float)[234]|vec<\w+, \d>|V)\(", r"construct<\1>(", text)
    text = re.sub(r"\b(threadgroup [^;()*&=]+\[[^;]*;)", r"static \1", text)
    text = re.sub(r"\b(constant bool \w+) *;", r"extern \1;", text)
    source = (Path(__file__).parent / "typed_metal.h").read_text() + text
    flags = ["-std=c++14", "--target=x86_64-linux-gnu", "-flax-vector-conversions=none", "-Wall", "-Wextra"]
    unit = cindex.Index.create().parse("source.cpp", flags, [("source.cpp", source)])
    return [str(diagnostic) for diagnostic in unit.diagnostics]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_shipped_kernels_are_well_typed(family, runner, toolchain):
    assert typed_errors(preprocess(runner.source(family), toolchain)) == []


@pytest.mark.parametrize(
    "source",
    [
        "void f(threadgroup float*); void g(device float* p) { f(p); }",
        "void g(constant float* p) { p[0] = 1.0f; }",
        "using namespace metal; float4 g(uint4 v) { return v * 2u; }",
    ],
)
def test_the_typed_parse_can_fail(source):
    assert typed_errors(source)
