"""Kernel source for the engine in conftest.py."""

PARAMETERS = (
    "device float* y [[buffer(0)]], constant uint& n [[buffer(1)]], "
    "uint group [[threadgroup_position_in_grid]], uint lane [[thread_position_in_threadgroup]]"
)
LOOP = "for (uint i = group * TILE + lane; i < (group + 1) * TILE; i += 32) if (i < n) y[i] = 0;"


def function(name="clear", before=""):
    return f"kernel void {name}({PARAMETERS}) {{\n  {before}\n  {LOOP}\n}}\n"


def template(parameters="uint TILE", before=""):
    return f"template <{parameters}>\n{function(before=before)}"


def instances(**arguments):
    return "".join(
        f'template [[host_name("{name}")]] kernel decltype(clear<{given}>) clear<{given}>;\n'
        for name, given in arguments.items()
    )
