"""Each case in test_lower_cases.txt pairs source with the printed IR of `f` and of what `f` calls."""

import re
from pathlib import Path

import pytest

import gridcheck.frontend
from gridcheck.frontend.clang.unit import parse
from gridcheck.ir.nodes import Call, Construct
from gridcheck.ir.printer import format_function
from gridcheck.ir.walk import walk

CASES = re.findall(
    r"^== (\w+)(\.\w+)\n(.*?)^--\n(.*?)\n*(?=^== |\Z)",
    Path(__file__).with_suffix(".txt").read_text("utf-8"),
    re.S | re.M,
)
FLAGS = ["-target", "x86_64-apple-macos14", "-nostdinc", "-fblocks", "-fobjc-runtime=macosx-14.0", "-w"]
LIBRARY = Path(gridcheck.frontend.__file__).parent / "stubs"
VECTORS = """
namespace metal {
template <class T, int N> struct vec {
  T x, y;
  static T r, g;
  static vec yx;
  vec() = default;
  template <class A> vec(A all);
  template <class A, class B> vec(A first, B second);
  T& operator[](long);
  friend vec operator+(vec, vec);
  friend vec operator*(vec, vec);
  friend vec operator-(vec);
  friend vec& operator+=(vec&, vec);
  friend vec& operator++(vec&);
};
}
"""


def lowered(suffix, source):
    path = "/case/input" + suffix
    flags = [*FLAGS, f"-I{LIBRARY}", *(["-std=c++20"] if suffix == ".cpp" else [])]
    unit = parse(path, flags, {path: source, str(LIBRARY / "vectors.h"): VECTORS})
    assert unit.errors == []
    functions = [function for function in unit.functions() if function.short_name == "f"]
    for function in functions:
        for node in walk(function.body.block):
            callee = node.function if isinstance(node, Call) else isinstance(node, Construct) and node.constructor
            if callee and callee.body and callee not in functions:
                functions.append(callee)
    return "\n".join(map(format_function, functions))


@pytest.mark.parametrize(
    ("suffix", "source", "expected"), [case[1:] for case in CASES], ids=[case[0] for case in CASES]
)
def test_source_lowers_to(suffix, source, expected):
    assert lowered(suffix, source) == expected
