"""Plans for one set of values."""

import json

import pytest
from planner.engines import BY_TILE, FIXTURES, METAL, QMM, QMM_VALUES, SHIPPED_QMM, small_engine

from gridcheck import GridcheckError
from gridcheck.planner.settings import abbreviates, parse_settings

SET_QMM = ",".join(f"{name}={value}" for name, value in QMM_VALUES.items())


def test_json_has_the_one_launch(command):
    status, out, err = command("plan", QMM, "--function", "qmm", "--set", SET_QMM, "--format", "json")
    report = json.loads(out)
    [launch] = report["launches"]
    assert (status, err, report["version"]) == (0, "", 1)
    assert launch["kernel"] == "qmm_t_half_gs32_b4_bm128_bn64_bk32_alN_false"
    assert (launch["grid"], launch["threads"], launch["threadgroups"]) == ([2, 32, 1], [32, 2, 2], 64)
    assert (launch["tile"], launch["real_share"], launch["verdict"]) == ([128, 64], 0.75, "proved")
    assert launch["memory"] == (128 + 64) * 32 * 4


@pytest.mark.parametrize(
    ("bm", "bn", "threadgroups", "verdict"),
    [
        (32, 32, 528_192, "proved"),
        (64, 64, 132_160, "failed"),
        (128, 64, 66_080, "proved"),
        (128, 128, 33_040, "failed"),
    ],
)
def test_another_tile_can_be_tried(plan, bm, bn, threadgroups, verdict):
    [launch] = plan(METAL, "encode_qmm", SHIPPED_QMM | {"M": 37723, "N": 14336, "bm": bm, "tile.bn": bn}).launches
    assert (launch.threadgroups, launch.verdict) == (threadgroups, verdict)
    assert f"_bm{bm}_bn{bn}_" in launch.kernel
    assert [finding.rule for finding in launch.findings] == ["missing-kernel"] * (verdict == "failed")


def test_a_value_that_the_grid_needs_is_named(command):
    status, out, err = command("plan", QMM, "--set", "M=4096")
    assert status == 2
    assert "add --set N=..." in err
    assert "grid          ? × 32 × 1" in out
    assert "name needs    N, bits, dtype, group_size" in out


def test_an_open_name_still_has_its_grid_and_tile(plan):
    [launch] = plan(QMM, "qmm", {"M": 100, "N": 64}).launches
    assert (launch.grid, launch.tile, launch.missing, launch.verdict) == ([2, 4, 1], [32, 32], [], None)
    assert launch.name_missing == ["bits", "dtype", "group_size"]


def test_a_refusal_is_the_codes_own(command, plan):
    status, _, err = command("plan", QMM, "--set", "M=1,N=1,K=65,group_size=32")
    assert (status, err) == (2, "gridcheck: error: nothing is launched: qmm.cpp:19 throws: K must hold whole groups\n")
    assert "M out of range" in plan(QMM, "qmm", QMM_VALUES | {"M": -1}).refusal


def test_a_throw_within_a_loop_is_the_reason_and_an_open_check_is_not(plan, tmp_path):
    body = f'for (uint32_t i = 0; i < rounds; ++i) {{ require(n % 2 == 0, "odd"); uint32_t tile = 32; {BY_TILE} }}'
    engine = small_engine(tmp_path, f'require(rounds < 99, "many"); if (n == 4) return; {body}', ", uint32_t rounds")
    assert plan(engine, "fill", {"n": 3}).refusal == "host.cpp:17 throws: odd"
    assert plan(engine, "fill", {"n": 4}).refusal == "fill reaches no launch"


def test_what_a_caller_binds_is_no_error(plan):
    engine, values = FIXTURES / "clean-caller-guard" / "fixed", {"head_dim": 64, "n_heads": 7, "n_tokens": 3}
    [inner], [outer] = (plan(engine, function, values).launches for function in ("launch_any", "Rope::apply"))
    assert (inner.verdict, outer.verdict, inner.grid) == ("unknown", "proved", outer.grid)
    assert "the caller Rope::apply may set buffers" in inner.notes[0]


def test_a_hole_is_shown(command):
    status, out, _ = command("plan", FIXTURES / "moe-grid-once-per-chunk" / "broken", "--set", "quant=Q6_K")
    assert status == 0
    assert "prefill.cpp:55 in Prefill::chunk: failed" in out
    assert "640 need 40 tiles of 16, and grid x has 10" in out
    assert "grid y depends on data" in out


def test_a_constant_local_and_those_made_from_it_are_replaced(plan, tmp_path):
    engine = small_engine(tmp_path, f"constexpr uint32_t half = 16; const uint32_t tile = 2 * half; {BY_TILE}")
    [launch] = plan(engine, "fill", {"n": 100, "half": 32}).launches
    assert (launch.kernel, launch.grid, launch.memory, launch.verdict) == ("fill_64", [2, 1, 1], 256, "proved")
    assert (launch.path, launch.line, launch.function) == ("host.cpp", 17, "fill")


def test_a_constant_that_picked_a_branch_is_refused(plan, tmp_path):
    engine = small_engine(
        tmp_path, f"const uint32_t tile = 32; const bool wide = tile > 32; if (wide) return; {BY_TILE}"
    )
    with pytest.raises(GridcheckError, match=r"`wide` at host\.cpp:17 picks a branch"):
        plan(engine, "fill", {"n": 100, "tile": 64})


def test_a_local_that_copies_an_input_sets_it(plan, tmp_path):
    body = f"const uint32_t count = n; const uint32_t tile = count > 50 ? 64 : 32; {BY_TILE}"
    [launch] = plan(small_engine(tmp_path, body), "fill", {"count": 200}).launches
    assert (launch.kernel, launch.grid) == ("fill_64", [4, 1, 1])


def test_a_probe_picks_between_launches(plan, tmp_path):
    body = f"""uint32_t tile = 64;
      if (gpu.device->supportsFamily(MTL::GPUFamilyApple9)) {BY_TILE}
      else clear(gpu, enc, out, n);"""
    engine = small_engine(tmp_path, body)
    first, second = plan(engine, "fill", {"n": 100}).launches
    assert (first.kernel, first.line, second.kernel, second.function) == ("fill_64", 18, "fill_32", "clear")
    probe = "supportsFamily(MTLGPUFamilyApple9)"
    assert first.depends_on == second.depends_on == [probe.replace("MTL", "")]
    assert [launch.kernel for launch in plan(engine, "fill", {"n": 100, probe: "false"}).launches] == ["fill_32"]


def test_strings_pointers_and_the_environment(plan, tmp_path):
    body = f'uint32_t tile = mode == "wide" && hint && !std::getenv("NARROW") ? 64 : 32; {BY_TILE}'
    engine = small_engine(tmp_path, body, ", const std::string& mode, const int* hint")
    values = {"n": 100, "mode": "wide", "hint": 1}
    changes = ({}, {"mode": "slim"}, {"hint": 0}, {"NARROW": 1})
    launches = [plan(engine, "fill", values | change).launches[0] for change in changes]
    assert [(launch.kernel, launch.verdict) for launch in launches] == [("fill_64", "proved")] + [
        ("fill_32", "proved")
    ] * 3


def test_a_given_string_is_part_of_the_name_that_is_judged(plan, tmp_path):
    body = 'uint32_t tile = 32; run(gpu, enc, mode + "_" + std::to_string(tile), MTL::Size(n / 32 + 1, 1, 1), tile);'
    engine = small_engine(tmp_path, body, ", const std::string& mode")
    [launch] = plan(engine, "fill", {"n": 5, "mode": "fill", "tile": 16}).launches
    assert [finding.message.split()[0] for finding in launch.findings] == ["`fill_16`"]


def test_a_pointer_is_set_if_a_value_behind_it_is_given(plan, tmp_path):
    engine = small_engine(
        tmp_path, f"uint32_t tile = hint ? hint->first : 32; {BY_TILE}", ", std::pair<int, int>* hint"
    )
    assert plan(engine, "fill", {"n": 100, "hint.first": 64}).launches[0].kernel == "fill_64"


def test_a_saved_plan_runs_by_name_and_yields_to_the_flags(command, tmp_path):
    engine = small_engine(tmp_path, f"uint32_t tile = 32; {BY_TILE}")
    (engine / "gridcheck.toml").write_text(
        '[plans.wide]\nfunction = "fill"\nvalues = { tile = 64 }\nsweep = "n=1..70"\n'
    )
    assert "steps at n = 65" in command("plan", engine, "--saved=wide")[1]
    assert "grid          4 × 1 × 1" in command("plan", engine, "--saved=wide", "--set=n=200")[1]
    assert "no plan `wid`; did you mean `wide`?" in command("plan", engine, "--saved=wid")[2]


def test_a_grid_of_threads_needs_the_pipelines_limit(plan, tmp_path):
    body = """auto* state = gpu.pipeline("each"); enc->setComputePipelineState(state);
      enc->dispatchThreads(MTL::Size(n, 1, 1), MTL::Size(state->maxTotalThreadsPerThreadgroup(), 1, 1));"""
    engine = small_engine(tmp_path, body)
    assert plan(engine, "fill", {"n": 1000}).missing == ["maxTotalThreadsPerThreadgroup"]
    [launch] = plan(engine, "fill", {"n": 1000, "maxTotalThreadsPerThreadgroup": 832}).launches
    assert (launch.grid, launch.grid_threads, launch.tile) == ([2, 1, 1], [1000, 1, 1], [832])


def test_a_name_that_these_values_leave_unread_is_noted(plan, tmp_path):
    body = f"uint32_t tile = 32; if (n > 99) {{ uint32_t wide = 64; tile = wide; }} {BY_TILE}"
    made = plan(small_engine(tmp_path, body), "fill", {"n": 5, "wide": 32})
    assert made.notes == ["the host code does not read `wide` on these paths"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--set", "grupe_size=32"], "did you mean `group_size`?"),
        (["--set", "dtype=F61"], "dtype cannot be `F61`; did you mean `F16`?"),
        (["--set", "M=many"], "M cannot be `many`; it takes a whole number"),
        (["--set", "M=4294967296"], "its type holds -2147483648..2147483647"),
        (["--set", "M"], "write NAME=VALUE"),
        (["--set", "M=1", "--set", "M=2"], "M is given twice"),
        (["--set", "\x1b[31m=1"], "`\\x1b[31m`"),
        (["--function", "absent"], "found no function `absent`"),
        (["--function", "qmm.cpp:999"], "found no function"),
        (["--function", "require"], "require reaches no launch"),
        (["--sweep", "M=5..1"], "must run upwards"),
        (["--sweep", "M=1-5"], "write NAME=FIRST..LAST"),
        (["--sweep", "M=1..99999999999999999999"], "give a stride"),
        (["--sweep", "M=1..2", "--set", "M=1"], "both set and swept"),
        (["--sweep", "M=1..2", "--model", "x.gguf"], "cannot be combined"),
        (["--output", "."], "it is a folder"),
    ],
)
def test_bad_input_exits_2_with_its_cause(command, words, cause):
    status, _, err = command("plan", QMM, *words)
    assert status == 2
    assert cause in err


def test_the_function_must_be_one(plan, tmp_path):
    with pytest.raises(GridcheckError, match=r"name a function with --function; choose from gck::encode_matvec"):
        plan(METAL)
    engine = small_engine(tmp_path, f"uint32_t tile = 64; {BY_TILE}")
    (engine / "other.cpp").write_text((engine / "host.cpp").read_text().replace("void clear", "static void clear"))
    with pytest.raises(GridcheckError, match=r"`clear` may mean .*host\.cpp:7.*other\.cpp:7"):
        plan(engine, "clear")
    assert plan(engine, "other.cpp:9", {"n": 33}).launches[0].path == "other.cpp"


def test_a_short_name_must_mean_one_input(plan, tmp_path):
    body = f"uint32_t tile = a.first + b.first; {BY_TILE}"
    engine = small_engine(tmp_path, body, ", std::pair<int, int> a, std::pair<int, int> b")
    with pytest.raises(GridcheckError, match=r"`first` may mean a\.first or b\.first"):
        plan(engine, "fill", {"n": 1, "first": 16})
    assert plan(engine, "fill", {"n": 1, "*.first": 16}).launches[0].kernel == "fill_32"


def test_an_abbreviation_is_never_the_argument_of_a_call():
    assert abbreviates("src[0].type", "node(index).src[0].type")
    assert abbreviates("has_tensor", "device().has_tensor")
    assert abbreviates("available", "available()")
    assert not abbreviates("shape", "size(a.shape.first)")
    assert not abbreviates("M", "shape.MN")


def test_settings_are_split_outside_brackets():
    parsed = parse_settings(["size(x.shape, x.strides)=0x10, a[1]=-3,", "b=007,mode=affine"])
    assert parsed == {"size(x.shape, x.strides)": 16, "a[1]": -3, "b": 7, "mode": "affine"}
