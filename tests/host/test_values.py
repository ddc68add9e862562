"""Grids and names, compared with what the same code gives for concrete inputs."""

import pytest

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Solver

PRELUDE = """
    #include <Metal/Metal.hpp>
    #include <algorithm>
    #include <bit>
    #include <cmath>
    #include <map>
    #include <numeric>
    #include <optional>
    #include <sstream>
    #include <string>
    #include <vector>
    using Encoder = MTL::ComputeCommandEncoder*;
    static MTL::ComputePipelineState* load(MTL::Library* library, const std::string& name) {
      auto function = library->newFunction(NS::String::string(name.c_str(), NS::UTF8StringEncoding));
      NS::Error* error;
      return library->device()->newComputePipelineState(function, &error);
    }
    template <class T, class... Rest> void join(std::string& s, T first, Rest... rest) {
      if constexpr (std::is_integral_v<T>) { s += std::to_string(first); } else { s += first; }
      if constexpr (sizeof...(rest) > 0) { join(s, rest...); }
    }
    #define GO(name, x) \\
      enc->setComputePipelineState(load(library, name)); \\
      enc->dispatchThreadgroups(MTL::Size(x, 1, 1), MTL::Size(32, 1, 1))
    #define RUN(...) void run(MTL::Library* library, Encoder enc, __VA_ARGS__)
"""


def grid_at(site, n):
    """Every value that grid x can have when the input called `n` is this, or none if the launch is not made."""
    launch, solver, values = site.launch, Solver(), []
    given = [t.equal(symbol, n) for symbol in symbols(launch.condition, launch.grid[0]) if show(symbol) == "n"]
    while len(values) < 3 and (model := solver.solve(launch.condition, *given)):
        values.append(model(launch.grid[0]))
        given.append(t.negate(t.equal(launch.grid[0], values[-1])))
    return sorted(values)


GRIDS = {
    "int x = 32; while (x < n && x < 1024) x *= 2;": {1: 32, 33: 64, 600: 1024, 5000: 1024},
    "int x = 1; while (2 * x <= 1024 && x < n) x *= 2;": {1: 1, 3: 4, 5000: 1024},
    "int x = 1; while (x < limit(n)) x <<= 1;": {1: 1, 5: 8, 999: 64},
    "int x = std::ceil(n / 64.0);": {64: 1, 65: 2},
    "int x = std::pow(2, std::ceil(std::log2(n)));": {1: 1, 8: 8, 9: 16},
    "int x = 1 << (int)std::floor(std::log2((float)n));": {8: 8, 15: 8},
    "int x = std::bit_ceil(unsigned(n));": {4: 4, 5: 8},
    "int x = 32 - __builtin_clz(n);": {1: 1, 255: 8, 256: 9},
    "int x = std::clamp(n, 4, 8);": {1: 4, 6: 6, 9: 8},
    "int x = 4; while (x > 1 && n % x != 0) x--;": {8: 4, 9: 3, 10: 2, 7: 1},
    "static const int table[] = {8, 8, 16}; int x = table[n % 3];": {3: 8, 4: 8, 5: 16},
    "int x = 1; switch (n) { case 1: x = 5; case 2: x += 1; break; default: x = 9; }": {1: 6, 2: 2, 3: 9},
    "std::map<int, int> m{{1, 8}, {2, 16}}; int x = m.count(n) ? m.at(n) : 3;": {1: 8, 2: 16, 5: 3},
    "std::vector<int> v{2}; if (n > 4) v.push_back(n); int x = v.back() + v.size();": {4: 3, 5: 7},
    "std::vector<int> v{2, n, 5}; v.erase(v.begin()); int x = 1; for (int d : v) x *= d;": {3: 15},
    "std::optional<int> o; if (n % 2) o = n; int x = o.value_or(6);": {3: 3, 4: 6},
    "auto [a, b] = std::make_pair(n, 2); auto f = [&](int k) { return a * k; }; int x = f(b);": {3: 6},
    'int x = std::atoi("+7 columns") * n;': {2: 14},
}


@pytest.mark.parametrize("code", GRIDS)
def test_a_grid_has_the_value_that_the_code_computes(sites, code):
    helper = "static int limit(int n) { return n < 64 ? n : 64; }"
    (site,) = sites({"e.cpp": f'{PRELUDE} {helper} RUN(int n) {{ if (n < 1) return; {code} GO("k", x); }}'})
    assert {n: grid_at(site, n) for n in GRIDS[code]} == {n: [x] for n, x in GRIDS[code].items()}


def test_a_guard_that_throws_excludes_its_inputs(sites):
    (site,) = sites({"e.cpp": PRELUDE + 'RUN(int n) { if (n % 4) throw 1; GO("k", n / 4); }'})
    assert (grid_at(site, 8), grid_at(site, 9)) == ([2], [])


def test_an_input_that_the_code_tests_for_sign_can_be_negative(sites):
    (site,) = sites({"e.cpp": PRELUDE + 'RUN(int n) { GO("k", n < 0 ? 7 : n); }'})
    assert grid_at(site, -1) == [7]


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ('std::string s = "k_" + std::to_string(n > 4 ? 64 : 32);', ["k_32", "k_64"]),
        ('char s[32]; snprintf(s, sizeof s, "k_%s_%d", n ? "a" : "b", 8);', ["k_a_8", "k_b_8"]),
        ("std::ostringstream o; o << true << std::boolalpha << (n > 1); auto s = o.str();", ["1false", "1true"]),
        ("std::ostringstream o; o << \"k\" << 2; if (n) o << 'x'; auto s = o.str();", ["k2", "k2x"]),
        (
            'std::string s; join(s, "k", 1, "_", 2, "_", 3, "_", 4, "_", 5, "_", 6, "_", 7, "_", 8);',
            ["k1_2_3_4_5_6_7_8"],
        ),
        ('std::string s = "sum"; s[0] = std::toupper(s[0]);', ["Sum"]),
        ('std::string w = "v2_copy"; auto s = w.substr(w.find("_") + 1);', ["copy"]),
        ('std::string s = "k_" + std::to_string(n);', ["k_{n}"]),
    ],
)
def test_a_name_is_spelled_as_the_code_spells_it(sites, code, names):
    (site,) = sites({"e.cpp": f"{PRELUDE} RUN(int n) {{ {code} GO(s, 1); }}"})
    assert site.names == names


def test_the_product_of_a_shape_divides_by_its_dimensions(sites):
    source = """RUN(const std::vector<int>& shape) {
      size_t size = 1;
      for (size_t i = 0; i < shape.size(); ++i) size *= shape[i];
      GO("k", size / shape[0] * shape[0] - size + 3);
    }"""
    (site,) = sites({"e.cpp": PRELUDE + source})
    assert site.grid[0] == "3"


def test_a_binding_at_a_computed_index_spoils_only_the_slots_that_it_can_reach(sites):
    source = """RUN(MTL::Buffer* first, const std::vector<MTL::Buffer*>& rest) {
      enc->setBuffer(first, 0, 0);
      enc->setBuffer(first, 0, 25);
      for (size_t i = 0; i < rest.size(); ++i) enc->setBuffer(rest[i], 0, 20 + i);
      GO("k", 1);
    }"""
    (site,) = sites({"e.cpp": PRELUDE + source})
    assert show(site.launch.bindings.get(0).value.buffer) == "first"
    assert site.launch.bindings.get(25).kinds & t.LOST


ENGINE = """
    class Engine {
     public:
      explicit Engine(int width) : width_(width) { if (width %% 64) throw 1; }
      RUN(int n) { GO("k", width_ %% 64 + tile_); }
      %s
     private:
      int width_, tile_ = 32;
    };
"""


def test_a_number_that_only_the_constructor_sets_keeps_its_value_and_its_guard(sites):
    (site,) = sites({"e.cpp": PRELUDE + ENGINE % ""})
    assert grid_at(site, 1) == [32]


def test_a_number_that_something_else_changes_is_an_input(sites):
    (site,) = sites({"e.cpp": PRELUDE + ENGINE % "void grow() { tile_ *= 2; }"})
    assert len(grid_at(site, 1)) > 1
