"""The evaluator against a C++ compiler, on seeded random integer programs."""

import random
import shutil
import subprocess

import pytest
from symbolic.random_programs import Program

from gridcheck.frontend.clang.unit import parse
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.evaluator.calls import Evaluator, Invocation
from gridcheck.symbolic.solver import Model, Solver

PROGRAMS = 150
COMPILER = shutil.which("c++")
pytestmark = pytest.mark.skipif(COMPILER is None, reason="needs a C++ compiler")


class Plain(Evaluator):
    def may_wrap(self, value, type_, converted):
        self.wraps.append((self.state.condition, value, type_))

    def result(self, function, arguments):
        types = list(function.parameter_types)
        return self.inline(Invocation(function, None, arguments, types, function.result, function.at), function)


def compiled(tmp_path, tame, inputs):
    """Each function, with what the compiled program returns for each input."""
    source = "".join(Program(seed, tame).function(f"f{seed}") for seed in range(PROGRAMS))
    rows = "".join(f'printf("%ld\\n", f({a}, {b}u, {c}L));' for a, b, c in inputs)
    names = ", ".join(f"f{seed}" for seed in range(PROGRAMS))
    main = f"#include <cstdio>\nint main() {{ long (*all[])(int, unsigned, long) = {{{names}}};"
    (tmp_path / "programs.cpp").write_text(source)
    (tmp_path / "main.cpp").write_text(f"{source}{main} for (auto f : all) {{ {rows} }} }}")
    subprocess.run([COMPILER, "-w", "-fwrapv", "-o", tmp_path / "main", tmp_path / "main.cpp"], check=True)
    printed = iter(subprocess.run([tmp_path / "main"], check=True, capture_output=True, text=True).stdout.split())
    unit = parse(str(tmp_path / "programs.cpp"), ["-xc++", "-std=c++17", "-target", "arm64-apple-macos14", "-w"])
    functions = {function.name: function for function in unit.functions()}
    return [(functions[f"f{seed}"], [int(next(printed)) for _ in inputs]) for seed in range(PROGRAMS)]


def test_numbers_give_what_the_compiler_gives(tmp_path):
    pick = random.Random(1)
    edges = [(0, 0, 0), (-1, 4294967295, -1), (2147483647, 2147483648, 1 << 40), (-2147483647, 1, -(1 << 33))]
    inputs = [*edges, *((pick.randint(-999, 999), pick.randint(0, 70000), pick.randint(-99, 99)) for _ in range(4))]
    for function, expected in compiled(tmp_path, False, inputs):
        got = [Plain().result(function, list(map(t.const, row))).value for row in inputs]
        assert got == expected, function.name


def test_symbolic_results_agree_wherever_no_wrap_is_reported(tmp_path):
    pick = random.Random(2)
    inputs = [(pick.randint(-40, 200), pick.randint(0, 300), pick.randint(-9, 99)) for _ in range(10)]
    symbols = [t.symbol("a", -1000, 1000, t.INPUT), t.symbol("b", 0, 1000, t.INPUT), t.symbol("c", -999, 999, t.INPUT)]
    compared = solved = 0
    for function, expected in compiled(tmp_path, True, inputs):
        evaluator = Plain()
        result = evaluator.result(function, list(symbols))
        resolve = evaluator.resolver()
        wraps = [(resolve(held), resolve(value), type_) for held, value, type_ in evaluator.wraps]
        if result.kinds & t.LOST or any(value.kinds & t.LOST for _, value, _ in wraps):
            continue
        for row, value in zip(inputs, expected, strict=True):
            model = Model(dict(zip(symbols, row, strict=True)))
            if not any(model(held) and not type_.lowest <= model(v) <= type_.highest for held, v, type_ in wraps):
                assert model(result) == value, (function.name, row)
                compared += 1
                if row is inputs[0]:
                    fixed = [t.equal(symbol, number) for symbol, number in model.values.items()]
                    assert Solver().possible(t.TRUE, *fixed, t.equal(result, value)), (function.name, row)
                    solved += 1
    assert compared > PROGRAMS * 3 and solved > PROGRAMS // 4
