"""The table of a model's layers, for `plan` and for `check`."""

import json
import shutil

import pytest
from gguf import GGMLQuantizationType as Type
from planner.engines import BY_TILE, CHUNK_MODEL, METAL, chunk_engine, small_engine
from planner.model_files import write_model

from gridcheck import GridcheckError


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("model") / "mixed.gguf")


def rows(table):
    return [(r.first, r.last, r.type, r.tn, r.width, r.needed, r.launched, r.verdict) for r in table.rows]


def expected(launched, verdict):
    narrow = ("Q6_K", 16, 640, 40, launched, verdict)
    return [(0, 19, *narrow), (20, 20, "Q8_0", 64, 640, 10, 10, "proved"), (21, 47, *narrow)]


def test_47_layers_need_40_and_launch_10(plan, model, tmp_path):
    planned = plan(chunk_engine(tmp_path, "broken"), model=model).model
    [table] = planned.tables
    assert rows(table) == expected(10, "failed")
    assert len(planned.layers_with("failed")) == 47


def test_the_fixed_case_and_the_shipped_kernels_have_all_48_right(plan, model, tmp_path):
    [table] = plan(chunk_engine(tmp_path, "fixed"), model=model).model.tables
    gate_up, down = plan(METAL, model=model).model.tables
    assert rows(table) == rows(gate_up) == expected(40, "proved")
    assert rows(down) == [(0, 47, "Q8_0", 64, 256, 4, 4, "proved")]


def test_a_grid_that_the_last_layer_leaves_in_the_buffer(plan, model, tmp_path):
    """The host rewrites the word for each layer, but the GPU reads it only once all are encoded."""
    engine = chunk_engine(tmp_path, "broken")
    write = "static_cast<uint32_t*>(launch_->contents())[1] = NFF / "
    source = (engine / "prefill.cpp").read_text().replace(write + "64;", "")
    (engine / "prefill.cpp").write_text(
        source.replace("    const PlanArgs plan", write + "tile.tn; const PlanArgs plan")
    )
    [table] = plan(engine, model=write_model(tmp_path / "m.gguf", [Type.Q6_K, Type.Q8_0])).model.tables
    assert rows(table) == [(0, 0, "Q6_K", 16, 640, 40, 10, "failed"), (1, 1, "Q8_0", 64, 640, 10, 10, "proved")]


def test_layers_that_the_code_cannot_run(plan, tmp_path):
    path = write_model(tmp_path / "odd.gguf", [None, 199, Type.F16, Type.Q4_K, Type.Q8_0], ffn=672)
    table = plan(METAL, model=path).model.tables[0]
    assert [row.verdict for row in table.rows] == ["absent", "refused", "refused", "proved", "refused"]
    assert "no value for type 199" in table.rows[1].reason
    assert "the ffn width 672 is not a multiple of 64" in table.rows[4].reason


def test_widths_from_metadata_and_an_enum_with_its_own_numbers(plan, tmp_path):
    body = f"uint32_t tile = kind == Kind::kQ8_0 ? 64 : 32; {BY_TILE}"
    engine = small_engine(tmp_path, body, ", Kind kind")
    with open(engine / "gpu.h", "a") as header:
        header.write("enum class Kind { kQ6_K, kQ8_0 };\n")
    values = '{ kind = "ffn_up_exps.weight.type", n = "metadata.feed_forward_length" }'
    (engine / "gridcheck.toml").write_text(f'[model]\nfunction = "fill"\nvalues = {values}\n')
    [table] = plan(engine, model=write_model(tmp_path / "m.gguf", [Type.Q6_K, Type.Q8_0, Type.F16])).model.tables
    assert rows(table)[:2] == [(0, 0, "Q6_K", 32, 640, 20, 20, "proved"), (1, 1, "Q8_0", 64, 641, 11, 11, "proved")]
    assert table.rows[2].verdict == "refused"  # F16 has the id 1, which here means Q8_0


def test_check_adds_the_table_and_fails_on_a_refused_layer(command, model, tmp_path):
    status, out, _ = command("check", chunk_engine(tmp_path, "broken"), "--model", model)
    assert status == 1
    assert "  21..47  Q6_K  16 × 16  16  640    40      10        failed: columns 160..639" in out
    assert out.endswith("mixed.gguf (moe), 48 layers: 1 proved, 47 failed\n")
    fixed = chunk_engine(tmp_path, "fixed")
    status, out, _ = command("check", fixed, "--model", model, "--format=json")
    assert (status, [row["verdict"] for row in json.loads(out)["model"]["tables"][0]["rows"]]) == (0, ["proved"] * 3)
    status, _, err = command("check", fixed, "--model", write_model(tmp_path / "m.gguf", [Type.Q5_K]), "--format=sarif")
    assert status == 1
    assert "refused: layer.quant has no value for Q5_K" in err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (CHUNK_MODEL, "", r"needs a \[model\] section"),
        ("ffn_gate_exps.type", "ffn_gat_exps.type", "did you mean `ffn_gate_exps`"),
        ("ffn_gate_exps.type", "ffn_gate_exps", "write TENSOR.type"),
        ("ffn_gate_exps.type", "metadata.block_cont", "did you mean `block_count`"),
        ("ffn_gate_exps.type", "metadata.general.architecture", "not a whole number"),
        ("layer.quant", "layer.quont", "did you mean `layer.quant`"),
    ],
)
def test_a_bad_binding_is_named(plan, model, tmp_path, old, new, cause):
    engine = chunk_engine(tmp_path, "fixed")
    (engine / "gridcheck.toml").write_text(CHUNK_MODEL.replace(old, new))
    with pytest.raises(GridcheckError, match=cause):
        plan(engine, model=model)


@pytest.mark.parametrize("name", ["plan", "check"])
def test_the_report_never_replaces_the_model(command, model, tmp_path, name):
    copy = shutil.copy(model, tmp_path)
    status, _, err = command(name, METAL, "--model", copy, "--output", copy)
    assert (status, "would overwrite a" in err) == (2, True)
    assert (tmp_path / model.name).read_bytes() == model.read_bytes()
