import gc
from pathlib import Path

import pytest
from clang.cindex import TranslationUnit

from gridcheck.ir.nodes import Call
from gridcheck.ir.printer import format_function
from gridcheck.ir.walk import walk
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import read_table
from gridcheck.project.discovery import discover

FIXTURES = Path(__file__).parents[2] / "fixtures" / "core"
HEAD = "#include <metal_stdlib>\nusing namespace metal;\n"


@pytest.fixture
def load(tmp_path):
    def load(source, **others):
        for name, text in {"k.metal": HEAD + source, **{f"{name}.h": text for name, text in others.items()}}.items():
            (tmp_path / name).write_text(text)
        tree = discover(tmp_path)
        return KernelLibrary(tree, read_table(tree))

    return load


def instances(library):
    kernels = [kernel for name in library.table.names for kernel in library.table.lookup(name)]
    return {instance.kernel.name: instance for instance in library.instantiate(kernels)}


@pytest.mark.parametrize("case", sorted(path.name for path in FIXTURES.iterdir() if (path / "fixed").is_dir()))
def test_every_fixture_kernel_has_a_whole_body(case):
    tree = discover(FIXTURES / case / "fixed")
    library = KernelLibrary(tree, read_table(tree))
    assert library.table.names
    assert library.table.problems == ()
    for instance in instances(library).values():
        assert (instance.problem, instance.failed_asserts, instance.function.body.damage) == (None, [], ())


def test_template_arguments_with_defaults(load):
    library = load(
        """float twice(float x) { return 2 * x; }
        template <typename T, short A, bool B, float (*F)(float), uint C = 0xffffffff,
                  typename U = half4, int D = A * 2>
        kernel void k(device T* o) {}
        template [[host_name("k")]] kernel void k<bfloat, -3, true, twice>(device bfloat*);"""
    )
    assert dict(instances(library)["k"].template_arguments) == {
        "T": "bfloat",
        "A": -3,
        "B": 1,
        "F": "twice",
        "C": 0xFFFFFFFF,
        "U": "half4",
        "D": -6,
    }
    parameters = library.template_parameters(library.table.lookup("k")[0])
    assert parameters[0] == ("T", True, None)
    assert parameters[-2:] == (("U", True, "half4"), ("D", False, "A * 2"))


def test_attribute_arguments_become_numbers(load):
    instance = instances(
        load(
            """enum class Slot { In = 2, Out };
            constexpr constant int BASE = 10;
            #define FIRST 4
            #define FIXED static constant constexpr const
            constant bool a [[function_constant(FIRST + 1)]];
            FIXED int b [[function_constant(BASE + 1)]];
            [[function_constant(0)]] constant uint c;
            constant bool both = a && b > 0;
            template <int W> [[kernel, max_total_threads_per_threadgroup(W * 32)]] void k(
                device float* x [[buffer(int(Slot::Out))]], device float* y [[buffer(W), function_constant(a)]],
                threadgroup float* z [[threadgroup(BASE - 9)]], uint i [[thread_position_in_grid]]) {
              if (both) x[b] = c;
            }
            template [[host_name("k")]] [[kernel]] decltype(k<7>) k<7>;"""
        )
    )["k"]
    assert instance.function.attributes["max_total_threads_per_threadgroup"] == "224"
    assert [parameter.attributes for parameter in instance.function.body.parameters] == [
        {"device": "", "buffer": "3"},
        {"device": "", "buffer": "7", "function_constant": "a"},
        {"threadgroup": "1"},
        {"thread_position_in_grid": ""},
    ]
    assert {name: c.attributes["function_constant"] for name, c in instance.constants.items()} == {
        "a": "5",
        "b": "11",
        "c": "0",
    }
    (branch,) = instance.function.body.block.statements
    assert branch.condition.variable.initializer.left.variable is instance.constants["a"]
    assert instance.constants["a"].initializer is None


def test_failed_assertions_go_to_exactly_those_that_fail(load):
    library = load(
        """template <int N> struct Tile { static_assert(N % 8 == 0, "whole fragments"); int at() { return N; } };
        template <typename T, int N> kernel void k(device T* o) {
          static_assert(sizeof(T) == 4, "wide");
          o[Tile<N>().at()] = 0;
        }
        #define K(T, N) template [[host_name(#T #N)]] kernel decltype(k<T, N>) k<T, N>;
        K(float, 8) K(float, 4) K(int, 4) K(uint, 4) K(half, 4) K(half, 8) K(int, 16)
        kernel void plain() { static_assert(sizeof(half) == 4, "never"); }"""
    )
    found = instances(library)
    assert {name: sorted(at.line for at, _ in found[name].failed_asserts) for name in found} == {
        "float8": [],
        "int16": [],
        "half8": [5],
        "plain": [10],
        "float4": [3],
        "int4": [3],
        "uint4": [3],
        "half4": [3, 5],
    }
    assert "whole fragments" in found["int4"].failed_asserts[0][1]
    assert "Tile::at" in format_function(found["int4"].function)
    assert found["int4"].function.body.damage == ()


def test_run_time_specializations(load):
    library = load(
        "kernel void other() {}",
        gemm="template <typename T, int M, int N = 8> [[kernel]] void gemm(device T* o) { o[M] = Unit<T>::value; }",
        units="template <typename T> struct Unit { static constant constexpr T value = 1; };",
    )
    assert library.table.names == ("other",)
    assert library.templates()["gemm"].parameters == (("T", True, None), ("M", False, None), ("N", False, "8"))
    assert library.declare("x", "gemm_", ["float", "1"]) is None
    wanted = [["float", "32"], ["float"], ["float", "1", "2", "3"], ["32", "float"], ["flaot", "1"], ["int", "1)"]]
    good, few, many, swapped, misspelt, malformed, last = library.instantiate(
        [library.declare("x", "gemm", arguments) for arguments in [*wanted, ["half", "2"]]]
    )
    assert good.template_arguments == (("T", "float"), ("M", 32), ("N", 8))
    assert good.function.body.damage == last.function.body.damage == ()
    assert few.problem == "gemm takes 2 to 3 template arguments, but is given 1"
    assert many.problem == "gemm takes 2 to 3 template arguments, but is given 4"
    assert "template parameter 'T'" in swapped.problem
    assert "flaot" in misspelt.problem
    assert "malformed" in malformed.problem
    assert [instance.function for instance in (few, many, swapped, misspelt, malformed)] == [None] * 5


def test_a_body_that_does_not_parse_is_never_passed_off_as_whole(load):
    found = instances(
        load(
            """template <typename T> kernel void k(device T* o) { typename T::absent x; o[0] = x; }
            template [[host_name("k")]] kernel void k<float>(device float*);
            kernel void plain(device float* o) { o[0] = nowhere(); }
            kernel void fine(device float* o) { o[0] = 1; }"""
        )
    )
    assert all(found[name].problem or found[name].function.body.damage for name in ("k", "plain"))
    assert found["fine"].function.body.damage == ()


def test_an_instance_is_whole_and_holds_no_parse(load):
    def live_parses():
        return sum(isinstance(item, TranslationUnit) for item in gc.get_objects())

    library = load(
        """struct Step { int rows = 3 + 4; };
        constant int TABLE[2] = {5, 6};
        int width(Step step) { return step.rows * TABLE[1]; }
        template <int N> kernel void k(device int* o) { Step step; o[N] = width(step); }
        #define K(N) template [[host_name("k" #N)]] kernel decltype(k<N>) k<N>;
        K(1) K(2) K(3)"""
    )
    gc.collect()
    before = live_parses()
    found = [library.instantiate(library.table.lookup(name))[0] for name in library.table.names]
    assert live_parses() == before
    declared, assigned = found[0].function.body.block.statements
    assert declared.variable.type.fields[0].default().left.value == 3
    table = assigned.value.value.function.body.block.statements[0].value.right.base.variable
    assert [item.value for _, item in table.initializer.items] == [5, 6]


def test_sources_that_open_with_one_header_keep_their_own_kernels(tmp_path):
    (tmp_path / "common.h").write_text(f"#pragma once\n{HEAD}\nint scaled(int x) {{ return x * 9; }}\n")
    for index in range(6):
        body = "absent" if index == 4 else f"scaled({index})"
        source = f'// A comment.\n#include "common.h"\nkernel void k{index}(device int* o) {{ o[0] = {body}; }}\n'
        (tmp_path / f"k{index}.metal").write_text(source)
    tree = discover(tmp_path)
    library = KernelLibrary(tree, read_table(tree))
    assert [(Path(problem.at.path).name, problem.at.line) for problem in library.table.problems] == [("k4.metal", 3)]
    found = instances(library)
    assert found.pop("k4").function.body.damage
    assert list(found) == ["k0", "k1", "k2", "k3", "k5"]
    for name, instance in found.items():
        call = instance.function.body.block.statements[0].value.value
        assert (call.arguments[0].value, call.at) == (int(name[1]), (str(tmp_path / f"{name}.metal"), 3))
        assert call.function.at == (str(tmp_path / "common.h"), 5)
        assert str(tmp_path / "common.h") in instance.files


@pytest.mark.parametrize("elsewhere", ["", "void unrelated() { absent(); }"])
def test_an_instance_does_not_depend_on_its_batch(load, elsewhere):
    source = f"""{elsewhere}
        struct Odd {{}};
        struct Other {{}};
        template <typename T> T twice(T x) {{
          if (sizeof(T) > 64) x = x * 2;
          return x;
        }}
        template <typename T, int N> kernel void k(device T* o) {{ o[N] = twice(o[0]); }}
        template <typename T, int N> kernel void direct(device T* o) {{ o[N] = o[0] * 2; }}
        #define K(k, T, N) template [[host_name(#k #T #N)]] kernel decltype(k<T, N>) k<T, N>;
        K(k, Odd, 1) K(k, Odd, 2) K(k, Other, 1) K(k, float, 1) K(k, int, 1)
        K(direct, Odd, 1) K(direct, Other, 1) K(direct, float, 1)"""

    def reading(instance):
        reached = [instance.function] if instance.function else []
        for function in reached:
            nodes = walk(function.body.block) if function.body else ()
            reached += [node.function for node in nodes if isinstance(node, Call)]
        return instance.problem, [f.body and (format_function(f), f.body.damage) for f in reached]

    together = {name: reading(instance) for name, instance in instances(load(source)).items()}
    library = load(source)
    alone = {name: reading(library.instantiate(library.table.lookup(name))[0]) for name in reversed(together)}
    assert together == alone
    whole = [
        name for name, (problem, bodies) in together.items() if not problem and all(b and not b[1] for b in bodies)
    ]
    assert whole == ["directfloat1", "kfloat1", "kint1"]


def test_a_call_with_too_many_arguments_is_the_kernels_own_failure(load):
    library = load(
        """template <int N> void step(device float* o) { o[0] = N; }
        template <int N> kernel void wrong(device float* o) { step<N>(o, 1); }
        template <int N> void put_one(device float* o) { o[0] = N; }
        template <int N> kernel void miscounted(device float* o) { put_one<N>(o, 1); }
        template [[host_name("like_the_library")]] kernel void wrong<1>(device float*);
        template [[host_name("miscounted")]] kernel void miscounted<1>(device float*);"""
    )
    found = {name: [message for _, message in each.failed_asserts] for name, each in instances(library).items()}
    assert found == {"like_the_library": [], "miscounted": ["no matching function for call to 'put_one'"]}
