"""Working a launch's equalities into its terms."""

from gridcheck.records.launch import Launch
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import Record, handle


def test_what_is_known_of_an_object_holds_for_one_found_equal_to_it_later():
    first, second = handle("a", t.INPUT), handle("other", t.INPUT)
    first_size, second_size = (t.symbol(".size", 0, 99, 0, (each,)) for each in (first, second))
    # The objects are equal only once the size is known, so the size is substituted first.
    condition = t.both(t.equal(first_size, 7), t.either(t.less(first_size, 7), t.equal(first, second)))
    one = (t.ONE, t.ONE, t.ONE)
    launch = Launch((), condition, t.ZERO, (second_size, t.ONE, t.ONE), None, one, False, Record({}), Record({}))
    _, special = specialize(HostRun(None, [launch]), launch)
    assert special.grid[0].value == 7
