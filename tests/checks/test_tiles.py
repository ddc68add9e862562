import pytest
from checks.clearing import function, instances, template

BY_TILE = 'tile = n > 4096 ? 256 : n > 512 ? 128 : 64; pipeline = load(gpu, library, "clear_" + to_string(tile));'
THREE = instances(clear_64=64, clear_128=128, clear_256=256)


def test_an_instantiation_that_departs_from_the_others(engine):
    _, findings = engine(BY_TILE, k_metal=template() + instances(clear_64=64, clear_128=128, clear_256=512))
    (finding,) = findings["tile-name-mismatch"]
    assert (finding.path, finding.kernels) == ("k.metal", ["clear_256"])
    assert "says TILE = 256, but it is instantiated with TILE = 512" in finding.message


def test_labelled_numbers_that_are_swapped_throughout(engine):
    source = template("uint TILE, uint DEPTH") + instances(clear_tile128_depth64="64, 128")
    _, findings = engine('pipeline = load(gpu, library, "clear_tile128_depth64");', k_metal=source)
    assert "TILE = 128 and DEPTH = 64" in findings["tile-name-mismatch"][0].message


def test_a_number_that_stands_for_a_type_is_not_a_tile(engine):
    source = template("typename T, uint TILE") + instances(clear_f32="float, 32", clear_f16="half, 32")
    _, findings = engine('tile = 32; pipeline = load(gpu, library, flag ? "clear_f32" : "clear_f16");', k_metal=source)
    assert findings == {}


ROWS = "struct Row { const char* name; uint32_t span; };\nconstexpr Row ROWS[] = "
TABLES = {
    "array": (
        ROWS + '{{"clear_64", 64}, {"clear_128", 128}, {"clear_256", @}};',
        "tile = ROWS[int(kind)].span; pipeline = load(gpu, library, ROWS[int(kind)].name);",
    ),
    "assignments": (
        "",
        """const char* suffix;
        if (flag) { suffix = "_256"; tile = @; } else { suffix = "_64"; tile = 64; }
        pipeline = load(gpu, library, string("clear") + suffix);""",
    ),
}


@pytest.mark.parametrize("form", TABLES)
@pytest.mark.parametrize(("number", "rules"), [(256, []), (128, ["tile-name-mismatch"])])
def test_a_row_of_a_host_table(engine, form, number, rules):
    before, body = (text.replace("@", str(number)) for text in TABLES[form])
    _, findings = engine(body, before, k_metal=template() + THREE)
    assert list(findings) == rules


def test_a_column_that_is_not_a_tile(engine):
    before = ROWS + '{{"clear_64", 64}, {"clear_128", 70}};'
    _, findings = engine("pipeline = load(gpu, library, ROWS[flag].name);", before, k_metal=template() + THREE)
    assert findings == {}


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ('static_assert(TILE <= 128, "too wide");', "`clear_256` does not compile"),
        ("constexpr uint PARTS = TILE / 128;\n for (uint p = 0; p < PARTS; ++p) n;", "`PARTS` is 64 / 128 = 0"),
        ("float parts[TILE / 128];", "`parts` holds an array of no elements"),
    ],
)
def test_an_invalid_tile(engine, code, said):
    (finding,) = engine(BY_TILE, k_metal=template(before=code) + THREE)[1]["invalid-tile"]
    assert said in finding.message


@pytest.mark.parametrize(
    "code",
    [
        "constexpr uint PARTS = TILE / 128, REST = TILE % 128;\n for (uint p = 0; p < PARTS; ++p) n;",
        "constexpr uint PARTS = TILE / 128;\n if (PARTS > 0) n;",
        "if (TILE >= 128) {\n constexpr uint PARTS = TILE / 128;\n for (uint p = 0; p < PARTS; ++p) n;\n }",
    ],
)
def test_a_zero_that_the_kernel_allows_for(engine, code):
    launch, findings = engine(BY_TILE, k_metal=template(before=code) + THREE)
    assert (launch.checks["invalid-tile"], findings) == ("proved", {})


def test_a_column_is_named_by_the_struct_of_its_own_table(engine):
    before = """struct Shape { const char* name; uint32_t tile; };
    struct Format { const char* name; uint32_t block; };
    constexpr Shape SHAPES[] = {{"clear_64", 32}};"""
    _, findings = engine("pipeline = load(gpu, library, SHAPES[0].name);", before, k_metal=template() + THREE)
    assert "its row says tile = 32" in findings["tile-name-mismatch"][0].message


@pytest.mark.parametrize(("field", "rules"), [("cols", ["tile-name-mismatch"]), ("threads", [])])
def test_a_table_that_no_launch_uses(engine, field, rules):
    table = (
        f'struct Shape {{ const char* tag; int {field}; }};\nconst Shape SHAPES[] = {{{{"_64", 64}}, {{"_128", 64}}}};'
    )
    source = function("wipe").replace("TILE", "64") + template().replace("TILE", "TN") + THREE
    _, findings = engine('pipeline = load(gpu, library, "wipe");', table, k_metal="#include <metal_stdlib>\n" + source)
    assert list(findings) == rules
