"""Reports built by hand, for testing what is done with one."""

from dataclasses import replace

from gridcheck.report.models import (
    Assumption,
    AxisMap,
    CoverageMap,
    Finding,
    LaunchResult,
    Place,
    Problem,
    ReliedFact,
    Report,
)

HOSTILE = "\x1b]0;title\x07\n::error::x ##[error]x <script>document.title='ran'</script> \u202e 100% [a](b) {0}"
FACT = ReliedFact("rows are never empty", "loader.cpp")
GUESS = Assumption("extent", "the grid is the extent of y", "host.cpp", 2)
FILES = {
    "host.cpp": "void run() {\n\tint groups = width / 64;\n\tdispatch(groups);\n}\n",
    "gpu/tile.metal": "kernel void tile() {\n  out[group * 16 + lane] = 0;\n}\n",
}


def finding(**changes):
    whole = Finding(
        *("grid-undercover", "error", "columns 160..639 of `hidden` are never written"),
        *("host.cpp", 3, "run", "launches tile_16 with grid.x = 10"),
        related=[Place("gpu/tile.metal", 2, "tile", "each threadgroup writes 16 columns")],
        kernels=["tile_16"],
        witness={"width": 640, "quant": "Q6_K"},
        help="40 threadgroups are needed",
        facts=[FACT],
        coverage=CoverageMap(
            "hidden", [AxisMap("columns", 640, 16, [(0, 160)]), AxisMap("rows", 64, 16, [(0, 64)])], 0
        ),
    )
    return replace(whole, **changes)


def launch(status="failed", **changes):
    checks = {"grid-undercover": status}
    whole = LaunchResult("host.cpp", 3, "run", ["tile_16"], status, checks, files=["host.cpp", "gpu/tile.metal"])
    return replace(whole, **changes)


def report():
    unknown = launch(
        "unknown", line=9, function="other", reason="a call to `pick`", hint="declare `pick`", facts=[FACT]
    )
    return Report([finding()], [launch(), unknown, launch("proved", line=20, function="third", assumptions=[GUESS])])


def hostile_report():
    """The project's text in every field that can carry it."""
    fact, axis = ReliedFact(HOSTILE, HOSTILE), AxisMap(HOSTILE, 4, 2, [(0, 2)])
    texts = {"function": HOSTILE, "kernels": [HOSTILE, HOSTILE * 2], "facts": [fact], "path": "::a,b.cpp"}
    found = finding(
        message=HOSTILE,
        label=HOSTILE,
        related=[Place("hostile.cpp", 1, HOSTILE, HOSTILE), Place(HOSTILE, 1, "", "")],
        witness={HOSTILE: HOSTILE},
        help=HOSTILE,
        coverage=CoverageMap(HOSTILE, [axis], 0),
        **texts,
    )
    problems = [Problem("::warning::a.cpp", 1, HOSTILE, fatal) for fatal in (True, False)]
    return Report([found], [launch("unknown", reason=HOSTILE, hint=HOSTILE, **texts)], problems)


def write_sources(root):
    for name, text in (FILES | {"hostile.cpp": HOSTILE.replace("\n", " ")}).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root
