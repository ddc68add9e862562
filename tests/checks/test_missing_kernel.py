from checks.clearing import function, instances, template

TYPED = 'string(kind == Kind::Half ? "clear_half" : kind == Kind::Float ? "clear_float" : "clear_byte")'
BY_KIND = f'tile = flag ? 128 : 64; pipeline = load(gpu, library, {TYPED} + "_" + to_string(tile));'
DOMAIN = '[[domain]]\nname = "kinds"\nvalues = "kind"\n'


def kernels(*names):
    return template() + instances(**{name: name.rpartition("_")[2] for name in names})


def test_an_enumerator_without_a_kernel_is_an_error(engine):
    source = kernels("clear_half_64", "clear_half_128", "clear_float_64", "clear_float_128")
    _, findings = engine(BY_KIND, k_metal=source)
    (finding,) = findings["missing-kernel"]
    assert (finding.severity, finding.witness["kind"]) == ("error", "Byte")
    assert sorted(finding.kernels) == ["clear_byte_128", "clear_byte_64"]


def test_a_domain_excuses_a_value_that_has_no_kernel_at_all(engine):
    source = kernels("clear_half_64", "clear_half_128", "clear_float_64", "clear_float_128")
    launch, findings = engine(BY_KIND, k_metal=source, gridcheck_toml=DOMAIN)
    assert (launch.status, findings, len(launch.kernels)) == ("proved", {}, 4)


def test_a_domain_does_not_excuse_a_tile_that_one_value_lacks(engine):
    source = kernels("clear_half_64", "clear_half_128", "clear_float_64")
    _, findings = engine(BY_KIND, k_metal=source, gridcheck_toml=DOMAIN)
    assert [finding.kernels for finding in findings["missing-kernel"]] == [["clear_float_128"]]


def test_a_domain_does_not_excuse_a_name_that_never_exists(engine):
    _, findings = engine(BY_KIND, k_metal=kernels("clear_half_32"), gridcheck_toml=DOMAIN)
    (finding,) = findings["missing-kernel"]
    assert (finding.severity, finding.witness["kind"]) == ("error", "Half")


def test_peers_widen_a_domain(engine):
    source = kernels("clear_half_64", "clear_half_128", "wipe_byte_64")
    _, findings = engine(BY_KIND, k_metal=source, gridcheck_toml=DOMAIN + 'peers = { clear_ = "wipe_" }\n')
    assert sorted(findings["missing-kernel"][0].kernels) == ["clear_byte_128", "clear_byte_64"]


def test_a_placeholder_for_a_value_that_cannot_occur_is_an_assumption(engine):
    body = 'pipeline = load(gpu, library, string("clear_") + (free_number == 8 ? "64" : "%s"));'
    launch, findings = engine(body % "?", k_metal=kernels("clear_64"))
    assert (launch.status, findings) == ("proved", {})
    assert any("`free_number` is one of" in each.message for each in launch.assumptions)
    assert engine(body % "half", k_metal=kernels("clear_64"))[1]["missing-kernel"][0].severity == "warning"


def test_an_unbounded_number_is_a_warning_that_lists_the_values(engine):
    body = 'pipeline = load(gpu, library, "clear_k" + to_string(free_number));'
    launch, findings = engine(body, k_metal=template("uint K, uint TILE = 64") + instances(clear_k1=1, clear_k4=4))
    (finding,) = findings["missing-kernel"]
    assert (finding.severity, launch.status) == ("warning", "unknown")
    assert "`free_number` is one of 1, 4" in finding.help


def test_a_number_in_a_small_range_is_an_error(engine):
    body = """if (free_number < 1 || free_number > 3) return;
    pipeline = load(gpu, library, "clear_k" + to_string(free_number));"""
    _, findings = engine(body, k_metal=template("uint K, uint TILE = 64") + instances(clear_k1=1, clear_k3=3))
    assert [(f.severity, f.kernels) for f in findings["missing-kernel"]] == [("error", ["clear_k2"])]


def test_a_combination_that_no_input_gives_is_not_missing(engine):
    body = """tile = n * 2 > 8192 ? 128 : 64;
    pipeline = load(gpu, library, (n > 4096 ? "clear_long_" : "clear_short_") + to_string(tile));"""
    launch, findings = engine(body, k_metal=kernels("clear_long_128", "clear_short_64", "clear_long_64"))
    assert (launch.status, findings, launch.kernels) == ("proved", {}, ["clear_long_128", "clear_short_64"])


def test_an_unknown_string_links_nothing_unless_it_is_declared(engine):
    body, source = 'pipeline = load(gpu, library, "clear_" + free_text + "_64");', kernels("clear_a_64", "clear_b_64")
    launch, findings = engine(body, k_metal=source)
    assert (launch.status, launch.kernels, findings) == ("unknown", [], {})
    assert "`free_text`" in launch.reason
    launch, _ = engine(body, k_metal=source, gridcheck_toml='[[domain]]\nname = "ops"\nvalues = "free_text"\n')
    assert (launch.status, launch.kernels) == ("proved", ["clear_a_64", "clear_b_64"])


def test_a_name_that_hangs_on_an_unmodelled_call_is_unknown(engine):
    body = 'pipeline = load(gpu, library, probe() ? "clear_new_64" : "clear_64");'
    launch, findings = engine(body, "bool probe();", k_metal=kernels("clear_64"))
    assert (launch.checks["missing-kernel"], findings) == ("unknown", {})


def test_a_name_that_is_missing_whichever_way_the_call_goes_is_an_error(engine):
    body = 'pipeline = load(gpu, library, probe() ? "clear_new" : "clear_old");'
    launch, _ = engine(body, "bool probe();", k_metal=kernels("clear_64"))
    assert launch.checks["missing-kernel"] == "failed"


def test_a_file_that_does_not_parse_may_hold_the_kernel(engine):
    body = 'pipeline = load(gpu, library, "clear_other");'
    launch, findings = engine(body, k_metal=kernels("clear_64"), other_metal="INSTANTIATE(clear, other)\n")
    assert (launch.checks["missing-kernel"], findings) == ("unknown", {})


VARIANTS = f"#ifdef WIDE\n#define TILE 128\n#else\n#define TILE 64\n#endif\n{function()}"
SETS_MACRO = """struct Caps { bool wide; };
extern Caps caps;
void options(std::vector<string>& flags) { if (caps.wide) { flags.push_back("-DWIDE"); } }"""


def test_a_macro_variant_goes_with_the_flag_that_sets_the_macro(engine):
    body = 'tile = caps.wide ? 128 : 64; pipeline = load(gpu, library, "clear");'
    launch, findings = engine(body, SETS_MACRO, k_metal=VARIANTS)
    assert (launch.status, findings) == ("proved", {})


def test_a_grid_for_the_other_macro_variant_is_found(engine):
    body = 'tile = caps.wide ? 64 : 128; pipeline = load(gpu, library, "clear");'
    _, findings = engine(body, SETS_MACRO, k_metal=VARIANTS)
    assert findings["grid-undercover"][0].witness["caps.wide"] == 0


def test_the_witness_of_a_wrong_suffix_has_a_number_that_exists(engine):
    body = 'pipeline = load(gpu, library, "clear_k" + to_string(free_number) + "_32");'
    domain = '[[domain]]\nname = "depths"\nvalues = "free_number"\n'
    _, findings = engine(body, k_metal=kernels("clear_k4_64"), gridcheck_toml=domain)
    assert [(f.severity, f.kernels) for f in findings["missing-kernel"]] == [("error", ["clear_k4_32"])]
