"""The values of a kernel's built-in parameters."""

from gridcheck.ir import metal
from gridcheck.records import footprint as f
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import ceil_div, floor_div, floor_mod
from gridcheck.symbolic.terms import Term

SIMD_WIDTH = t.const(metal.SIMD_WIDTH)
_QUAD_WIDTH = t.const(4)
LANE = floor_mod(f.FLAT, SIMD_WIDTH)
SIMD_GROUP = floor_div(f.FLAT, SIMD_WIDTH)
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
    "threads_per_simdgroup": (SIMD_WIDTH,),
    "thread_execution_width": (SIMD_WIDTH,),
    "simdgroups_per_threadgroup": (ceil_div(t.product(f.GROUP_SIZE), SIMD_WIDTH),),
    "dispatch_simdgroups_per_threadgroup": (ceil_div(t.product(f.ASKED_GROUP_SIZE), SIMD_WIDTH),),
    "quadgroups_per_threadgroup": (ceil_div(t.product(f.GROUP_SIZE), _QUAD_WIDTH),),
}


def builtin_value(attribute: str) -> tuple[Term, ...] | None:
    return _VALUES.get(attribute)
