"""The shipped kernel families, and the files of metal/ that each needs."""

_SHARED = ("CMakeLists.txt", "buffers.h", "pipelines.h", "simd.h", "examples/example.h")
_OWN = {
    "qmm": ("qmm_loaders.h", "simd_tile.h"),
    "moe": ("moe_blocks.h", "simd_tile.h"),
    "matvec": (),
}
FAMILIES = tuple(_OWN)


def files_of(family: str) -> list[str]:
    named = (f"{family}{ending}" for ending in (".h", ".cpp", ".metal", "_args.h"))
    return [*_SHARED, *named, *_OWN[family], f"examples/{family}_example.cpp"]
