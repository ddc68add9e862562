import json
import pickle
from pathlib import Path

import pytest

from gridcheck.cli.main import main
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import Kernel, kernel_units, read_table, read_unit
from gridcheck.project.discovery import discover

FIXTURES = Path(__file__).parents[2] / "fixtures" / "core"
FILL = "template <typename T, int N = 4> kernel void fill(device T* out [[buffer(0)]]) { out[N] = T(0); }\n"


@pytest.fixture
def read(tmp_path):
    """Writes a project and reads its table. Unless it is `broken`, every kernel must also instantiate."""

    def read(files, broken=False, **options):
        for name, text in ({"k.metal": files} if isinstance(files, str) else files).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        tree = discover(tmp_path, **options)
        table = read_table(tree)
        if not broken:
            assert table.problems == ()
            kernels = [kernel for name in table.names for kernel in table.lookup(name)]
            for instance in KernelLibrary(tree, table).instantiate(kernels):
                assert instance.problem is None
                assert instance.function.body.damage == ()
        return table

    return read


def places(table):
    return {name: [(Path(kernel.path).name, kernel.line) for kernel in table.lookup(name)] for name in table.names}


def test_every_form_of_instantiation(read):
    table = read(
        FILL
        + """typedef decltype(fill<float>) fill_t;
        #define WIDTH 16
        #define NAMED(name) [[host_name(name)]]
        #define OPEN(T) template [[host_name("open_" #T)]] [[kernel]] decltype(fill<T, WIDTH>) fill<T, WIDTH>
        template [[host_name("by_typedef")]] kernel fill_t fill<float, 2>;
        template [[host_name("by_" "signature"), kernel]] void
        fill<half, 3>(device half* out [[buffer(0)]]);
        template [[kernel]] [[host_name("deduced")]] void fill(device int*);
        template NAMED("wrapped") kernel decltype(fill<uint2>) fill<uint2>;
        OPEN(short);
        template <> [[host_name("special")]] kernel void fill<char, 1>(device char* out) {}
        [[host_name("renamed")]] kernel void twice(device float* out) {}
        [[host_name("renamed_too")]] kernel void twice(device half* out) {}
        namespace ops { kernel void plain(); kernel void plain() {} }
        template void fill<long, 1>(device long*);
        vertex float4 corner(uint id [[vertex_id]]) { return float4(id); }
        """
    )
    found = {name: (k.template, k.arguments, k.line) for name in table.names for k in table.lookup(name)}
    assert found == {
        "by_typedef": ("fill", ("float", "2"), 6),
        "by_signature": ("fill", ("half", "3"), 7),
        "deduced": ("fill", (), 9),
        "wrapped": ("fill", ("uint2",), 10),
        "open_short": ("fill", ("short", "16"), 11),
        "special": ("fill", ("char", "1"), 12),
        "renamed": ("twice", (), 13),
        "renamed_too": ("twice", (), 14),
        "ops::plain": ("plain", (), 15),
    }


def test_kernels_survive_pickle_and_json():
    tree = discover(FIXTURES / "moe-queued-records" / "fixed")
    tables = [read_unit(tree, pickle.loads(pickle.dumps(unit))) for unit in kernel_units(tree)]
    assert pickle.loads(pickle.dumps(tables)) == tables
    kernels = [kernel for table in tables for kernel in table.kernels]
    assert len(set(kernels)) == 8
    assert [Kernel.from_json(json.loads(json.dumps(kernel.to_json()))) for kernel in kernels] == kernels
    assert [Path(path).name for path in tables[-1].files] == ["common.metal", "experts.metal"]


def test_files_that_compile_only_after_others(read):
    table = read(
        {
            "a.metal": "MAKE(first)\nkernel void second(constant Shape& s, device float* o) { o[0] = halved(s.n); }",
            "m.metal": "inline float halved(Count n) { return sqrt(float(n)); }\nstruct Shape { Count n; };\n"
            "kernel void shared() {}",
            "z.metal": "using namespace metal;\ntypedef uint Count;\n#define MAKE(name) kernel void name() {}",
        }
    )
    assert places(table) == {"first": [("a.metal", 1)], "second": [("a.metal", 2)], "shared": [("m.metal", 3)]}


def test_a_helper_that_only_instantiation_misses(read):
    table = read(
        {
            "a.metal": "template <typename T> kernel void k(device T* o) { o[0] = helper(o[1]); }\n"
            'template [[host_name("k_f")]] kernel void k<float>(device float*);',
            "b.metal": "template <typename T> T helper(T x) { return x; }",
        }
    )
    assert table.names == ("k_f",)


def test_included_files_are_read_once_and_in_context(read):
    table = read(
        {
            "all.metal": '#define NAME left\n#include "part.metal"\n#define HEADER "late.h"\n#include HEADER',
            "part.metal": "kernel void NAME() {}",
            "late.h": "#ifdef HEADER\n[[kernel]] void right(uint i [[thread_position_in_grid]]) {}\n#endif",
            "jit_only.h": "\nkernel void extra() {}\n" + FILL,
        }
    )
    assert places(table) == {"left": [("part.metal", 1)], "right": [("late.h", 2)], "extra": [("jit_only.h", 2)]}


def test_of_two_headers_with_one_name_the_one_that_parses(read):
    files = {"a/types.h": "not C++ at all", "b/types.h": "typedef half real;"}
    assert read(files | {"k.metal": '#include "types.h"\nkernel void k(device real* out) {}'}).names == ("k",)


def test_each_source_chooses_its_own_header(read):
    files = {"a/types.h": "not C++ at all", "b/types.h": "typedef half real;", "c/types.h": "typedef int whole;"}
    for name, type_ in {"k": "real", "l": "whole"}.items():
        files[f"{name}.metal"] = f'#include "types.h"\nkernel void {name}(device {type_}* o) {{}}'
    headers = [[Path(path).parent.name for path in unit.files if path.endswith(".h")] for unit in read(files).units]
    assert headers == [["b"], ["c"]]


@pytest.mark.parametrize(
    "host",
    [
        'auto s = R"msl(#include <metal_stdlib>\n#define N 2 // "two"\n'
        'kernel void k(device int* o) {\no[N] = 1; })msl";',
        'auto s = "#include <metal_stdlib>\\n#define N 2\\n"\n/* x */\n'
        '"kernel void k(device int* o) {"\n"o[N] = 1; }";',
        'id s = @"#define N 2\\n"\n\n@"kernel void k(device int* o) { // first\\n"\n@"o[N] = 1; }";',
        'auto s = "\\\n#define N 2 \\n\\\nkernel void k(device int* o) { \\n\\\no[N] = 1; }";',
        "#define N 2\nauto s = TEXT(\nkernel void k(device int* o) {\no[N] = 1; });",
        '#define N 2\nvoid f(std::string s) {\ns += "kernel void k(device int* o) {";\ns += "o[" STR(N) "] = 1; }"; }',
        'auto p = "#define N 2\\n";\nint x;\nauto s = R"(kernel void k(device int* o) {\no[N] = 1; })";',
        '\n\nauto s = R"(kernel void k(device int* o) {\no[N] = 1; })";\nauto p = "#define N 2\\n";',
    ],
)
def test_source_in_host_strings_keeps_the_hosts_lines(read, tmp_path, host):
    table = read({"host.mm": host})
    assert places(table) == {"k": [("host.mm", 3)]}
    (instance,) = KernelLibrary(discover(tmp_path), table).instantiate(table.lookup("k"))
    (store,) = instance.function.body.block.statements
    assert store.at == (str(tmp_path / "host.mm"), 4)
    assert store.value.target.index.value == 2


def test_two_libraries_in_one_host_file_stay_apart(read):
    source = 'auto {0} = R"(struct Args {{ int {0}; }}; kernel void {0}(constant Args& a) {{ }})";\n'
    assert places(read({"h.cpp": source.format("one") + source.format("two")})) == {
        "one": [("h.cpp", 1)],
        "two": [("h.cpp", 2)],
    }


def test_format_strings_add_no_names(read):
    host = 'auto a = R"([[kernel]] void copy_{0}(device {1}* o) {{ }})";\nauto b = "kernel void %s() {}";\n'
    table = read({"h.cpp": host + 'auto c = "[[kernel]] void " + name;', "k.metal": "kernel void k() {}"})
    assert table.names == ("k",)
    assert table.complete


def test_a_named_kernel_that_the_host_completes_makes_the_table_incomplete(read):
    table = read({"h.cpp": 'auto s = "kernel void k(device int* o) {" + body() + "}";'}, broken=True)
    assert not table.complete
    assert table.problems[0].message == "the source of k is completed at run time"


FEATURES = """#ifdef PASTED
__paste_here__
#endif
#ifdef FAST
#define TILE 64
#else
#define TILE 32
#endif
inline int tile() { return TILE; }
template <typename T> kernel void tiled(device T* o) { o[tile()] = 0; }
template [[host_name("tiled_f")]] kernel void tiled<float>(device float*);
kernel void always() {}
#if defined(BRAIN)
template [[host_name("tiled_b")]] kernel void tiled<bfloat>(device bfloat*);
#endif
#ifdef NOBODY_SETS
kernel void never() {}
#endif
"""


def test_the_table_is_the_union_over_builds(read):
    setters = {"h.m": 'id a = @"BRAIN";', "CMakeLists.txt": "add_definitions(-DFAST -DPASTED)"}
    table = read(setters | {"k.metal": FEATURES})
    assert {name: [kernel.defines for kernel in table.lookup(name)] for name in table.names} == {
        "always": [{}],
        "tiled_f": [{"FAST": False}, {"FAST": True}],
        "tiled_b": [{"BRAIN": True, "FAST": False}, {"BRAIN": True, "FAST": True}],
    }


def test_given_defines_always_apply(read):
    table = read({"k.metal": FEATURES, "h.m": 'id a = @"BRAIN";'}, kernel_defines=["BRAIN", "NOBODY_SETS=1", "N=3"])
    assert table.names == ("always", "never", "tiled_b", "tiled_f")
    assert table.lookup("tiled_b")[0].defines == {}


def test_a_macro_that_the_host_sets_is_taken_from_the_host(read, tmp_path):
    files = {"k.metal": "kernel void k(device int* o) { o[TILE] = 0; }", "other.metal": "#define TILE 4"}
    table = read(files | {"h.m": 'id macros = @{@"TILE": @16};'})
    (instance,) = KernelLibrary(discover(tmp_path), table).instantiate(table.lookup("k"))
    assert instance.function.body.block.statements[0].value.target.index.value == 16


@pytest.mark.parametrize("other", [{"h.m": 'id macros = @{@"TILE": @(n)};'}, {"third.metal": "#define TILE 8"}])
def test_a_macro_whose_value_is_in_doubt_is_not_guessed(read, other):
    files = {"k.metal": "kernel void k(device int* o) { o[TILE] = 0; }", "other.metal": "#define TILE 4"}
    (problem,) = read(files | other, broken=True).problems
    assert problem.message == "use of undeclared identifier 'TILE'"


def test_exclusive_features_are_each_read(read):
    source = "#if A\nkernel void a() {}\n#elif B\nkernel void b() {}\n#else\nkernel void c() {}\n#endif"
    assert read({"k.metal": source, "Makefile": "FLAGS = -DA -DB"}).names == ("a", "b", "c")


def test_a_build_with_errors_of_its_own_is_not_dropped_in_silence(read):
    source = 'kernel void a() {}\n#ifdef EXTRA\n#include "generated.h"\nkernel void b() {}\n#endif'
    table = read({"k.metal": source, "Makefile": "FLAGS = -DEXTRA"}, broken=True)
    assert table.names == ("a", "b")
    assert not table.complete


@pytest.mark.parametrize(
    ("source", "complete"),
    [
        ("kernel void k() { unknown(); }", True),
        ('kernel void k() {}\n#include "absent.h"', False),
        ("kernel void k() {}\nINSTANTIATE(float)", False),
        ("kernel void k() {\nkernel void hidden() {}", False),
        ("kernel void k() {}\n<<<<<<< ours\n=======\n>>>>>>> theirs\n", False),
    ],
)
def test_only_errors_that_can_hide_a_name_make_it_incomplete(read, source, complete):
    table = read(source, broken=True)
    assert "k" in table.names
    assert table.problems
    assert table.complete == complete


def test_the_command(capsys):
    assert main(["kernels", str(FIXTURES / "jit-args-order" / "fixed"), "--format", "json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["version"], len(document["kernels"])) == (1, 4)
    assert document["kernels"][0] == {
        "name": "gemm_float_bm32_bn32_bk16",
        "path": "gemm.metal",
        "line": 7,
        "template": "gemm",
        "arguments": ["float", "32", "32", "16"],
        "defines": {},
    }


def test_the_command_fails_without_readable_source(tmp_path, capsys):
    (tmp_path / "h.cpp").write_text("int main() {}")
    assert main(["kernels", str(tmp_path)]) == 2
    assert "no Metal source" in capsys.readouterr().err
    (tmp_path / "k.metal").write_text('#include "absent.h"\nkernel void k() {}')
    assert main(["kernels", str(tmp_path)]) == 2
    output = capsys.readouterr()
    assert output.out == "k  k.metal:2\n1 kernel\n"
    assert "k.metal:1: error: 'absent.h' file not found" in output.err
