"""What CMake and Make define by default, and what only an option does."""

import pytest

from gridcheck.frontend.build_files import build_macros, host_macros
from gridcheck.frontend.metal.sources import metal_sources
from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import read_table
from gridcheck.project.discovery import discover

CMAKE = """
option(WIDE "Wide (and slow) tiles" OFF)
option(USE_GPU "Build the kernels" OFF)
set(TILE 16 CACHE STRING "Rows of a tile")
# add_definitions(-DGONE=1)
if(WIDE)
  list(APPEND FLAGS -DITEMS=32)
elseif(APPLE AND NOT WIN32)
  list(APPEND FLAGS -DLANES=4)
endif()
if(USE_GPU)
  add_custom_command(OUTPUT k.air COMMAND xcrun metal -DTILE=${TILE} -DDEPTH=${ELSEWHERE} -c k.metal)
  target_compile_definitions(app PRIVATE ROWS=${TILE} LIBRARY="${CMAKE_BINARY_DIR}/k.metallib")
endif()
if(FOUND_SOMEHOW)
  add_compile_definitions(EXTRA=2)
endif()
"""
MAKE = """
METAL_FLAGS = -DTILE=$(TILE) \\
  -DLANES=4
TILE ?= 16
CFLAGS += -DROWS=$(TILE)
ifeq ($(WIDE),1)
METAL_FLAGS += -DITEMS=32
endif
k.air: k.metal
\txcrun metal $(METAL_FLAGS) -DDEPTH=$(shell depth) -c k.metal
"""


@pytest.mark.parametrize(("name", "text"), [("CMakeLists.txt", CMAKE), ("Makefile", MAKE)])
def test_defaults_and_options(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    macros = build_macros([str(tmp_path / name)])
    kernels = {each.name: (each.number, each.is_optional) for each in macros if not each.for_host}
    assert kernels == {"ITEMS": ("32", True), "LANES": ("4", False), "TILE": ("16", False), "DEPTH": ("", False)}
    host = host_macros(macros)
    assert host.pop("ROWS") == "16"
    assert [value.endswith('/k.metallib"') for value in host.values()] == [True] * (name == "CMakeLists.txt")


def tree_of(tmp_path, **files):
    for name, text in files.items():
        (tmp_path / name.replace("_", ".")).write_text(text)
    return discover(tmp_path)


@pytest.mark.parametrize(("host", "builds"), [("", [{"ITEMS": False}, {"ITEMS": True}]), ("int n = ITEMS;", [{}])])
def test_an_option_is_a_second_build_unless_the_host_shares_it(tmp_path, host, builds):
    kernel = "#ifndef ITEMS\n#define ITEMS 8\n#endif\nkernel void k(device int* o) { o[0] = ITEMS; }"
    table = read_table(tree_of(tmp_path, k_metal=kernel, Makefile=MAKE, a_cpp=host))
    assert [each.defines for each in table.lookup("k")] == builds


@pytest.mark.parametrize(
    ("other", "version"),
    [("", "300"), ("MTLCompileOptions* o; v = MTLLanguageVersion3_1;", "310"), ("[d newDefaultLibrary];", None)],
)
def test_language_version_holds_only_if_every_compilation_states_one(tmp_path, other, version):
    tree = tree_of(tmp_path, k_metal="", Makefile="k:\n\txcrun metal -std=metal3.0 -c k.metal", a_m=other)
    assert metal_sources(tree).language_version == version


def test_kernels_named_like_the_library_and_by_macros_of_another_file(tmp_path):
    source = """#include <metal_stdlib>
        using namespace metal;
        kernel void normalize(device float4* v) { v[0].lo = v[1].odd; }
        kernel void decay(device vector_float2* v) { v[0] = 0; }
        template <int F> kernel void mix(device float* o) { o[0] = F; }
        #define TEXT(x) #x
        #define MAKE(F) template [[host_name("mix_" TEXT(F))]] kernel void mix<F>(device float*);
        MAKE(FORMAT_A)"""
    tree = tree_of(tmp_path, k_metal=source, formats_metal="#define FORMAT_A 8\n")
    table = read_table(tree)
    assert table.names == ("decay", "mix_8", "normalize")
    instances = KernelLibrary(tree, table).instantiate([table.lookup(name)[0] for name in table.names])
    assert [(each.problem, each.function.body.damage) for each in instances] == [(None, ())] * 3
