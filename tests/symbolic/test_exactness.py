"""Bit operations, divisors and loops over chunks, against Python's own arithmetic."""

import itertools
import operator

from symbolic.test_differential import Plain

from gridcheck.frontend.clang.unit import parse
from gridcheck.ir.types import INT
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import bitwise
from gridcheck.symbolic.evaluator.calls import Evaluator
from gridcheck.symbolic.rewrite import symbols
from gridcheck.symbolic.solver import Model, Solver
from gridcheck.symbolic.values import Sequence, merge
from gridcheck.symbolic.wraps import reaching

A, B = t.symbol("a", 0, 1 << 20, t.INPUT), t.symbol("b", 0, 1 << 20, t.INPUT)
SOURCE = """
long upwards(unsigned n) {
  long launches = 0; unsigned done = 0;
  while (done < n) { unsigned count = n - done < 64 ? n - done : 64; done += count; ++launches; }
  return launches * 10000 + done;
}
long downwards(unsigned long left) {
  long launches = 0, at = 0;
  while (left) { unsigned long count = left > 64 ? 64 : left; at += count; left -= count; ++launches; }
  return launches * 10000 + at + left;
}
long doubles(unsigned n) { for (unsigned span = 3; span < n; span *= 2) { long seen = span / 7; } return 0; }
long halves(int n) { for (int span = n; span > 1; span /= 2) { long seen = span / 7; } return 0; }
long divides(unsigned a, unsigned b) { return a > 5 ? 100 / b : 0; }
long narrows(unsigned a, unsigned b) { unsigned hash = a * 40503u; unsigned area = a * b; return (area + 7l) / 8; }
"""


class Watching(Plain):
    """Summarizes every loop, and keeps what is divided by 7."""

    def worth_unrolling(self, before, rounds):
        return False

    def divided(self, quotient, numerator, divisor):
        if divisor.value == 7:
            self.seen = self.state.condition, numerator
        return quotient


def test_a_witness_satisfies_its_bit_operations():
    for op, function in {"&": operator.and_, "|": operator.or_, "^": operator.xor}.items():
        model = Solver().solve(t.equal(bitwise(op, A, B), 22), t.at_least(A, 3), t.less(A, B), t.less(B, 200))
        assert function(model(A), model(B)) == 22
    assert Solver().solve(t.equal(bitwise("|", A, B), 8), t.equal(A, 3)) is None


def test_rewritten_bit_tests_keep_their_meaning():
    a, b = t.symbol("a", -40, 40, t.INPUT), t.symbol("b", -40, 40, t.INPUT)
    aligned = t.equal(bitwise("&", bitwise("|", a, b), t.const(3)), 0)
    low, single = bitwise("&", bitwise("^", a, b), t.const(7)), t.equal(bitwise("&", a, a - 1), 0)
    for x, y in itertools.product(range(-17, 34), repeat=2):
        model = Model({a: x, b: y})
        assert (model(aligned), model(low), model(single)) == ((x | y) & 3 == 0, (x ^ y) & 7, x & (x - 1) == 0)


def test_an_operation_on_data_has_the_range_of_its_results():
    byte = t.symbol("byte", 0, 255, t.DATA)
    operations = {"&": operator.and_, "%": operator.mod, ">>": operator.rshift, "/": operator.floordiv}
    for op, function in {**operations, "<<": operator.lshift, "|": operator.or_, "^": operator.xor}.items():
        result = Plain().integer_binary(op, byte, t.const(7), INT, INT)
        assert (result.lo, result.hi) == (0, max(function(value, 7) for value in range(256))), op
    assert Solver().implies(t.at_least(B, 1), t.less(Plain().integer_binary("%", byte, B, INT, INT), B))


def test_chunks_divisors_and_wraps(tmp_path):
    (tmp_path / "f.cpp").write_text(SOURCE)
    functions = {each.name: each for each in parse(str(tmp_path / "f.cpp"), ["-xc++", "-w"]).functions()}
    for name in ("upwards", "downwards"):
        result = Plain().result(functions[name], [A])
        assert not result.kinds & t.LOST, name
        for n in (0, 1, 63, 64, 65, 128, 1000):
            assert Model({A: n})(result) == -(-n // 64) * 10000 + n, (name, n)

    for name, spans in {"doubles": [3, 6, 12, 24, 48, 96], "halves": [100, 50, 25, 12, 6, 3]}.items():
        watching = Watching()
        watching.result(functions[name], [A])
        held, span = map(watching.resolver(), watching.seen)
        (counter,) = set(symbols(span)) - {A}
        rounds = (Model({A: 100, counter: k}) for k in range(counter.hi + 1))
        assert [model(span) for model in rounds if model(held)] == spans

    device = Watching()
    device.counter_kind = t.THREAD
    device.result(functions["halves"], [A])
    assert Solver().implies(t.TRUE, t.within(device.resolver()(device.seen[1]), A + 1))

    dividing = Plain()
    dividing.result(functions["divides"], [A, B])
    admitted = [Model({A: a, B: b})(dividing.state.condition) for a, b in ((6, 0), (5, 0), (6, 1))]
    assert admitted == [0, 1, 1]

    narrowing = Plain()
    narrowing.may_wrap = Evaluator.may_wrap.__get__(narrowing)
    result = narrowing.result(functions["narrows"], [A, B])
    assert [wrap.value for wrap in narrowing.wraps] == [A * 40503, A * B]
    assert [wrap.value for wrap in reaching(narrowing.wraps, [result])] == [A * B]


def test_merging_containers_that_share_their_items_does_not_double_them():
    items = Sequence(((t.TRUE, A), (t.TRUE, B)))
    for index in range(12):
        flag, kept = (t.truth(t.symbol(f"{name} {index}", 0, 1, t.INPUT)) for name in ("flag", "kept"))
        fewer = Sequence(tuple((t.both(held, kept), item) for held, item in items.items))
        items = merge(flag, items, fewer)
    assert [item for _, item in items.items] == [A, B]
    flag, kept = symbols(flag)[0], symbols(kept)[0]
    present = [Model({flag: f, kept: k})(items.items[0][0]) for f, k in ((1, 0), (0, 1), (0, 0))]
    assert present == [1, 1, 0]
