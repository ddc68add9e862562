import pytest
from checks.clearing import function, instances, template

INSTANTIATE = r"""static string instantiate(const string& name, const string& id) {
  return "template [[host_name(\"" + name + "\")]] [[kernel]] decltype(" + id + ") " + id + ";\n";
}"""
HEADER = "using real = float;\n" + template("typename T, uint TILE = 64")
PRECOMPILED = '#include "k.h"\n' + instances(clear_float="float, 64")


def built(engine, specialization, name="clear_float"):
    body = f"""if (flag) library = compile(gpu, read_file("k.h") + instantiate("{name}", "{specialization}"));
    pipeline = load(gpu, library, "clear_float");"""
    return engine(body, INSTANTIATE, k_h=HEADER, k_metal=PRECOMPILED)


@pytest.mark.parametrize("specialization", ["clear<float, 64>", "clear<real>", "clear<float, 2 * 32>"])
def test_other_spellings_of_the_precompiled_kernel_are_the_same(engine, specialization):
    launch, findings = built(engine, specialization)
    assert (launch.status, launch.checks["jit-mismatch"], findings) == ("proved", "proved", {})


@pytest.mark.parametrize(
    ("specialization", "said"),
    [
        ("clear<half>", "T is half at run time but float"),
        ("clear<float, 64, 1>", "takes 1 to 2 template arguments, but is given 3"),
        ("clear_<float>", "no kernel template is called `clear_`"),
        ("clear<64, float>", "does not compile"),
    ],
)
def test_an_instantiation_that_does_not_fit(engine, specialization, said):
    (finding,) = built(engine, specialization)[1]["jit-mismatch"]
    assert said in finding.message
    assert (finding.severity, finding.witness) == ("error", {"flag": 1})


def test_a_name_that_only_the_precompiled_library_has(engine):
    (finding,) = built(engine, "clear<float>", name="clear_f32")[1]["missing-kernel"]
    assert (finding.kernels, finding.witness) == (["clear_float"], {"flag": 1})


@pytest.mark.parametrize(("given", "status"), [("tile", "proved"), ("tile / 2", "failed")])
def test_a_kernel_that_is_never_precompiled(engine, given, status):
    body = f"""tile = flag ? 128 : 64;
    const string name = flag ? "clear_wide" : "clear_narrow";
    const string source = read_file("k.h") + instantiate(name, "clear<float, " + to_string({given}) + ">");
    pipeline = load(gpu, compile(gpu, source), name);"""
    launch, _ = engine(body, INSTANTIATE, k_h=HEADER)
    assert (launch.kernels, launch.status) == (["clear_narrow", "clear_wide"], status)


@pytest.mark.parametrize(("given", "status"), [("tile", "proved"), ("tile / 2", "failed")])
@pytest.mark.parametrize("where", ["file", "literal"])
def test_macros_before_the_source_override_its_defaults(engine, where, given, status):
    source = "#ifndef TILE\n#define TILE 256\n#endif\n" + function()
    text, files = ('read_file("k.metal")', {"k_metal": source}) if where == "file" else ("SOURCE", {})
    body = f"""tile = flag ? 128 : 64;
    pipeline = load(gpu, compile(gpu, "#define TILE " + to_string({given}) + "\\n" + {text}), "clear");"""
    launch, _ = engine(body, "" if files else f'static const char* SOURCE = R"({source})";', **files)
    assert (launch.kernels, launch.status) == (["clear"], status)


@pytest.mark.parametrize(("given", "status"), [("tile", "proved"), ("tile / 2", "failed")])
def test_a_kernel_that_is_formatted_into_being(engine, tmp_path, given, status):
    source = function("clear_%u", "const uint TILE = %u;")
    body = f"""tile = flag ? 128 : 64;
    char text[2000];
    snprintf(text, sizeof text, R"(\n{source})", tile, {given});
    pipeline = load(gpu, compile(gpu, text), "clear_" + to_string(tile));"""
    launch, findings = engine(body)
    assert (launch.kernels, launch.status) == (["clear_128", "clear_64"], status)
    lines = (tmp_path / "host.cpp").read_text().split("\n")
    for finding in findings.get("grid-undercover", ()):
        assert any("y[i] = 0" in lines[place.line - 1] for place in finding.related)


def test_a_literal_source_without_the_kernel(engine):
    before = f'static const char* SOURCE = R"({function(before="const uint TILE = 64;")})";'
    _, findings = engine('pipeline = load(gpu, compile(gpu, SOURCE), flag ? "clear" : "wipe");', before)
    assert [finding.kernels for finding in findings["missing-kernel"]] == [["wipe"]]


CACHE = """static std::map<string, MTL::ComputePipelineState*> cache;
static MTL::ComputePipelineState* cached(MTL::Device* gpu, MTL::Library* library, const string& key, bool twice) {
  if (auto found = cache.find(key); found != cache.end()) return found->second;
  NS::Error* error = nullptr;
  auto* values = MTL::FunctionConstantValues::alloc()->init();
  values->setConstantValue(&twice, MTL::DataTypeBool, NS::UInteger(7));
  return cache[key] = gpu->newComputePipelineState(library->newFunction(ns("clear"), values, &error), &error);
}"""
SWITCHED = "constant bool twice [[function_constant(7)]];\n" + function(before="const uint TILE = 64; (void)twice;")


def test_a_function_constant_that_the_key_leaves_out(engine):
    _, findings = engine('pipeline = cached(gpu, library, "clear", flag);', CACHE, k_metal=SWITCHED)
    (finding,) = findings["jit-mismatch"]
    assert "function constant 7" in finding.message
    assert finding.witness["flag"] in ("0, then 1", "1, then 0")


@pytest.mark.parametrize(
    "arguments",
    ['flag ? "clear_twice" : "clear", flag', '"clear" + to_string(n % 4), n % 2', '"clear", gpu->hasUnifiedMemory()'],
)
def test_a_function_constant_that_the_key_or_the_device_determines(engine, arguments):
    launch, findings = engine(f"pipeline = cached(gpu, library, {arguments});", CACHE, k_metal=SWITCHED)
    assert (launch.checks["jit-mismatch"], findings) == ("proved", {})


DEFAULTED = "#ifndef TILE\n#define TILE 32\n#endif\n" + function()


@pytest.mark.parametrize(("value", "verdict"), [("64", "proved"), ("${TILE_SIZE}", "unknown")])
def test_a_default_that_the_build_overrides(engine, value, verdict):
    build = f"add_custom_command(COMMAND xcrun metal -DTILE={value} k.metal)\n"
    launch, _ = engine('pipeline = load(gpu, library, "clear");', k_metal=DEFAULTED, CMakeLists_txt=build)
    assert launch.checks["missing-kernel"] == verdict
    assert (launch.status == "proved") == (verdict == "proved")


def test_an_override_that_is_switched_off(engine):
    before = '#ifdef SMALL_TILES\nconst char* OPTION = "-DTILE=16";\n#endif'
    launch, findings = engine('tile = 32; pipeline = load(gpu, library, "clear");', before, k_metal=DEFAULTED)
    assert (launch.status, findings) == ("proved", {})
