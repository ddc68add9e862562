"""Which kernels stand for the others, where a template is too large to follow whole."""

from collections import namedtuple

from gridcheck.link.sampling import representatives

Kernel = namedtuple("Kernel", "arguments")


def test_a_tile_that_first_shows_along_with_a_type_is_not_taken_for_the_types_doing():
    rows = [("half", "64"), ("float", "64"), ("double2", "32"), ("double2", "64")]
    family = [Kernel(row) for row in rows]
    stand_ins = representatives(family, lambda kernels: [kernel.arguments for kernel in kernels])
    assert stand_ins == {kernel: kernel for kernel in family}
