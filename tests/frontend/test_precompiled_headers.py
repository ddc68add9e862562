"""A source must read the same on top of precompiled headers as it does alone."""

from pathlib import Path

import pytest

from gridcheck.frontend.host.layers import HostLayers
from gridcheck.frontend.host.options import invocation
from gridcheck.frontend.host.unit import HostUnit
from gridcheck.ir.printer import format_function
from gridcheck.ir.walk import walk
from gridcheck.project.discovery import discover
from gridcheck.project.shared_headers import SharedHeaders

FILLER = "".join(f"inline int filler_{index}(int x) {{ return x + {index}; }}\n" for index in range(120))
COMMON = (
    """#pragma once
#include <vector>
#ifndef TILE
#define TILE 32
#endif
#ifdef WIDE
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
#define HAS_COMMON 1
#define SCALED (SCALE + 1)
struct Base { char tag = 3; };
struct Args : Base { char flag = 1; int rows = TILE * 2; Args() {} explicit Args(int n) : rows(n) {} };
template <class T> T twice(T x);
inline int groups(int n) { const int most = twice(lanes); return (n + TILE - 1) / TILE * most; }
"""
    + FILLER
)
INCLUDE = '#include "common.h"\n'
USE = """template <class T> T twice(T x) { return x + x; }
int use(int n) { Args a, b(n); std::vector<int> v{n}; return groups(a.rows) + TILE + lanes + sizeof(Args); }
"""


@pytest.fixture
def tree_with(tmp_path):
    def make(opening, **others):
        files = {"common.h": COMMON, "own.cpp": opening + USE, **{f"other{i}.cpp": INCLUDE for i in range(4)}}
        for name, text in (files | {f"{name}.h": text for name, text in others.items()}).items():
            (tmp_path / name).write_text(text)
        return discover(tmp_path), str(tmp_path / "own.cpp")

    return make


def reading(unit):
    """All that the source's functions reach."""
    reached, lines = [item for item in unit.definitions_in(unit.path) if item.name == "use"], []
    for function in reached:
        fields = getattr(function.owner, "fields", ())
        lines += [function.key, function.at, function.body and format_function(function)]
        lines += [(field.name, field.offset, field.default and type(field.default())) for field in fields]
        for node in walk(function.body.block) if function.body else ():
            callee = getattr(node, "function", None) or getattr(node, "constructor", None)
            reached += [callee] if callee and callee not in reached else []
    return lines, unit.files, list(unit.problems())


def first_read(tree, path):
    return [Path(header).name for header in SharedHeaders(tree).first_read(path)]


@pytest.mark.parametrize(
    ("opening", "others"),
    [
        (INCLUDE, {}),
        ("// A comment.\n#include <map>\n#define UNRELATED 1\n#if 0\n#endif\n" + INCLUDE, {}),
        ('#include "near.h"\n', {"near": f"#ifndef NEAR_H\n#define NEAR_H\n{INCLUDE}int near = TILE;\n#endif\n"}),
        ('#include "early.h"\n' + INCLUDE, {"early": "#pragma once\nstruct Early {};\n"}),
    ],
)
def test_a_header_that_many_sources_open_with_is_shared(tree_with, opening, others):
    tree, path = tree_with(opening, **others)
    assert first_read(tree, path) == ["common.h"]
    layers = HostLayers(tree)
    assert layers.parse_on_headers(path, invocation(tree, path)).errors == []
    shared, alone = HostUnit(tree, path, layers), HostUnit(tree, path)
    assert reading(shared) == reading(alone)
    assert any("x + x" in str(line) for line in reading(shared)[0])
    header = str(tree.root / "common.h")
    assert [item.at for item in shared.definitions_in(header)] == [item.at for item in alone.definitions_in(header)]


@pytest.mark.parametrize(
    ("opening", "others"),
    [
        ("#define TILE 64\n" + INCLUDE, {}),
        ("#define WIDE\n" + INCLUDE, {}),
        ('#include "wide.h"\n' + INCLUDE, {"wide": "#pragma once\n#define WIDE\n"}),
        ('#include "asks.h"\n' + INCLUDE, {"asks": "#pragma once\n#ifdef HAS_COMMON\nint after;\n#endif\n"}),
        ("#define SCALE 2\n" + INCLUDE, {}),
        ("#pragma pack(1)\n" + INCLUDE, {}),
        ('#include "packs.h"\n' + INCLUDE, {"packs": "#pragma pack(push, 1)\n"}),
        (f"#ifdef SOME_BUILD\n{INCLUDE}#endif\n", {}),
        (f"namespace inner {{\n{INCLUDE}}}\n", {}),
        ("long twice(int);\n" + INCLUDE, {}),
        ('#define NAMED "wide.h"\n#include NAMED\n' + INCLUDE, {"wide": "#define WIDE\n"}),
        ('#include "half.h"\n', {"half": f"#ifndef HALF_H\n#define HALF_H\n#else\n{INCLUDE}#endif\n"}),
    ],
)
def test_a_header_stays_in_place_where_moving_it_could_change_its_meaning(tree_with, opening, others):
    assert first_read(*tree_with(opening, **others)) == []


def test_a_header_without_a_guard_is_not_shared(tree_with):
    assert first_read(*tree_with(INCLUDE, common=COMMON.removeprefix("#pragma once\n"))) == []


@pytest.mark.parametrize("common", [COMMON, COMMON + "inline int broken() { return absent; }\n"])
def test_errors_are_those_of_a_plain_parse(tree_with, common):
    tree, path = tree_with(INCLUDE + "int other() { return missing; }\n", common=common)
    shared = reading(HostUnit(tree, path, HostLayers(tree)))
    assert shared == reading(HostUnit(tree, path))
    assert "missing" in shared[2][-1].message


def test_nothing_is_lost_when_no_header_can_be_saved(tree_with, monkeypatch, tmp_path):
    tree, path = tree_with(INCLUDE)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    assert reading(HostUnit(tree, path, HostLayers(tree))) == reading(HostUnit(tree, path))
