"""A witness that is made small is still a witness."""

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.solver import Solver
from gridcheck.symbolic.values import handle


def test_a_number_that_indexes_an_array_keeps_its_value_while_the_next_is_made_small():
    shape = handle("shape", t.INPUT)
    i, j, n = (t.symbol(name, 0, 5000, t.INPUT) for name in "ijn")
    first, second = (t.symbol("[]", 0, 5000, t.INPUT, (shape, index)) for index in (i, j))
    query = t.all_of(
        [t.at_least(i, 7), t.at_least(n, first * 3 + second + 70), t.less(first, second), t.at_least(first, 50)]
    )
    solver = Solver()
    least = solver.minimize(query, solver.solve(query, t.at_least(n, 4000), t.at_least(i, 2000)), [i, n])
    assert (least(query), least(i), least(n)) == (1, 7, 271)
