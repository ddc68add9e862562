"""The values of a kernel's built-in parameters."""

from gridcheck.ir.metal import SIMD_WIDTH
from gridcheck.records import footprint as f
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, floor_div, floor_mod
from gridcheck.symbolic.terms import Term

_LANES = t.const(SIMD_WIDTH)
_QUAD_WIDTH = t.const(4)
LANE = floor_mod(f.FLAT, _LANES)
SIMD_GROUP = floor_div(f.FLAT, _LANES)
QUAD_LANE = floor_mod(f.FLAT, _QUAD_WIDTH)

_VALUES: dict[str, tuple[Term, ...]] = {
    "threadgroup_position_in_grid": f.GROUP,
    "thread_position_in_threadgroup": f.LOCAL,
    "thread_position_in_grid": f.POSITION,
    "threads_per_threadgroup": f.GROUP_SIZE,
    "dispatch_threads_per_threadgroup": f.ASKED_GROUP_SIZE,
    "threadgroups_per_grid": f.GROUP_COUNT,
    "threads_per_grid": f.GRID_SIZE,
    "thread_index_in_threadgroup": (f.FLAT,),
    "thread_index_in_simdgroup": (LANE,),
    "simdgroup_index_in_threadgroup": (SIMD_GROUP,),
    "thread_index_in_quadgroup": (QUAD_LANE,),
    "quadgroup_index_in_threadgroup": (floor_div(f.FLAT, _QUAD_WIDTH),),
    "threads_per_simdgroup": (_LANES,),
    "thread_execution_width": (_LANES,),
    "simdgroups_per_threadgroup": (ceil_div(t.product(f.GROUP_SIZE), _LANES),),
    "dispatch_simdgroups_per_threadgroup": (ceil_div(t.product(f.ASKED_GROUP_SIZE), _LANES),),
    "quadgroups_per_threadgroup": (ceil_div(t.product(f.GROUP_SIZE), _QUAD_WIDTH),),
}


def builtin_value(attribute: str) -> tuple[Term, ...] | None:
    return _VALUES.get(attribute)
