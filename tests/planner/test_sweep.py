import json

from planner.engines import BY_TILE, METAL, QMM, QMM_VALUES, SHIPPED_QMM, small_engine


def without(name, values):
    return {key: value for key, value in values.items() if key != name}


def bands(track, mark):
    return [(step.first, step.last) for step in track.steps if getattr(step, mark)]


def test_a_32_row_tile_steps_every_32_and_pads_up_to_16(plan):
    [track] = plan(QMM, "qmm", without("M", QMM_VALUES) | {"N": 512}, sweep=("M", range(1, 129))).sweep.tracks
    assert track.changes == [33, 65, 97]
    assert bands(track, "half_padding") == [(1, 16)]
    assert bands(track, "underfilled") == [(1, 16), (17, 32)]
    assert [step.launch.threadgroups for step in track.steps] == [16, 16, 32, 48, 64]


def test_the_16_row_tile_takes_that_band(plan):
    [track] = plan(METAL, "encode_qmm", SHIPPED_QMM | {"N": 14336}, sweep=("M", range(1, 129))).sweep.tracks
    assert track.changes == [2, 17, 33, 65, 97]
    assert [(step.first, step.last) for step in track.steps if step.launch.tile == [16, 32]] == [(2, 8), (9, 16)]
    assert bands(track, "half_padding") == [(2, 8)]


def test_each_step_is_what_a_single_plan_gives(plan):
    values = {"rows": 20, "depth": 128, "batch": 2, "broadcast": 2, "PTQ1_MAX_COLUMNS": 7}
    [track] = plan(METAL, "encode_matvec", values, sweep=("columns", range(4, 9))).sweep.tracks
    assert [step.launch.kernel[-2:] for step in track.steps] == ["c4", "c3", "c3", "c4", "c1"]
    assert [step.launch.constants["GCK_FULL_TILES"] for step in track.steps] == [True, False, True, False, True]
    for step in track.steps:
        [alone] = plan(METAL, "encode_matvec", values | {"columns": step.first}).launches
        for name in ("kernel", "grid", "threads", "axes", "real_share", "memory", "constants"):
            assert getattr(step.launch, name) == getattr(alone, name)


def test_refused_values_and_a_stride(command):
    words = ["plan", QMM, "--set=M=1,N=32,group_size=64,bits=4,dtype=F16", "--sweep=K=-32..128:32", "--cores=1"]
    status, out, _ = command(*words)
    assert status == 0
    assert "no launch at K = -32..0: qmm.cpp:16 throws: K out of range" in out
    assert "no launch at K = 32, 96: qmm.cpp:19 throws: K must hold whole groups" in out
    assert "small grid" not in out
    [track] = json.loads(command(*words, "--format=json")[1])["sweep"]["tracks"]
    assert [(step["first"], step["last"]) for step in track["steps"]] == [(64, 64), (128, 128)]


def test_a_local_can_be_swept(plan, tmp_path):
    engine = small_engine(tmp_path, f"const uint32_t tile = 32; {BY_TILE}")
    made = plan(engine, "fill", {"n": 192}, sweep=("tile", range(32, 97, 32)))
    assert [(launch.kernel, launch.grid[0], launch.tile) for launch in made.launches] == [
        ("fill_32", 6, [32]),
        ("fill_64", 3, [64]),
        ("fill_96", 2, []),
    ]
    assert made.launches[2].notes == ["the library has no such kernel"]


def test_a_loop_that_symbols_cannot_follow_is_run_for_each_value(plan, tmp_path):
    loop = "uint32_t steps = 0; for (uint32_t x = n; x != 1; x = x % 2 ? 3 * x + 1 : x / 2) ++steps;"
    engine = small_engine(tmp_path, f'{loop} run(gpu, enc, "fill_32", MTL::Size(steps, 1, 1), 32);')
    assert [launch.grid[0] for launch in plan(engine, "fill", sweep=("n", range(5, 8))).launches] == [5, 8, 16]
