import pytest

from gridcheck.errors import GridcheckError
from gridcheck.project.config import open_project, shipped_profiles
from gridcheck.project.target import find_target


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def hosts(project):
    return [project.tree.relative(path) for path in project.tree.host_files]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[sorces]", "unknown key `sorces`; did you mean `sources`?"),
        ("[sources]\nexlude = []", "unknown key `sources.exlude`; did you mean `exclude`?"),
        ("[sources]\nexclude = 3", "`sources.exclude` must be a list, not 3"),
        ("sources = 3", "`sources` must be a table, not 3"),
        ('[[fact]]\nname = "a"\nfunctions = "f"\nhold = "n > 0"', "unknown key `fact[1].hold`; did you mean `holds`?"),
        ('[[fact]]\nname = "a"\nfunctions = "f"\nholds = "a && b"', "write `and`"),
        ('[fact]\nname = "a"', "write [[fact]] with two brackets"),
        ('[[type]]\nname = "V"\nacts_as = "std::vectr"', "cannot be 'std::vectr'; did you mean `std::vector`?"),
        ("[ranges]\nn = [9, 1]", "`ranges.n`: a range is [lowest, highest]"),
        ('version = "1"', "`version` cannot be the string '1'; write a number without quotes"),
        ("version = 2", "`version` cannot be 2; choose from 1"),
        ('profiles = ["gml"]', "there is no profile `gml`; did you mean `ggml`?"),
        ('[sources]\ndefines = ["-DX"]', "cannot define '-DX'"),
        ("a = \nb", "is not valid TOML: Invalid value (at line 1"),
    ],
)
def test_a_wrong_config_is_refused_by_name(tmp_path, text, message):
    with pytest.raises(GridcheckError) as refusal:
        open_project(write(tmp_path, {"gridcheck.toml": text}))
    assert message in str(refusal.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_config_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "gridcheck.toml").write_bytes("# café\r\n[ranges]\r\nn = [1, 8]".encode(encoding))
    assert open_project(tmp_path).knowledge.range_of("n") == (1, 8)


def test_the_nearest_config_wins_and_the_search_stops_at_the_repository(tmp_path):
    outer = {"gridcheck.toml": "[ranges]\nn = [1, 1]", "repo/.git/HEAD": "", "repo/a/pyproject.toml": "[project]"}
    write(tmp_path, outer)
    assert open_project(tmp_path / "repo/a").config is None
    write(tmp_path, {"repo/pyproject.toml": "[tool.gridcheck.ranges]\nn = [2, 2]"})
    assert open_project(tmp_path / "repo/a").knowledge.range_of("n") == (2, 2)
    write(tmp_path, {"repo/gridcheck.toml": "[ranges]\nm = [3, 3]"})
    assert open_project(tmp_path / "repo/a").knowledge.range_of("n") is None


def test_paths_start_from_the_config(tmp_path):
    config = '[sources]\nexclude = ["src/old", "*/gen/*.cpp", "b.cpp", "other/a.cpp"]\ninclude_dirs = "inc"'
    sources = dict.fromkeys(["src/a.cpp", "src/b.cpp", "src/old/c.cpp", "src/gen/d.cpp"], "")
    write(tmp_path, sources | {"gridcheck.toml": config, "ci/own.toml": '[sources]\ninclude = "../src/old"'})
    assert hosts(open_project(tmp_path)) == ["src/a.cpp"]
    inner = open_project(tmp_path / "src")
    assert (hosts(inner), inner.tree.include_dirs) == (["a.cpp"], (str(tmp_path / "inc"),))
    assert hosts(open_project(tmp_path, tmp_path / "ci/own.toml")) == ["src/old/c.cpp"]


def test_a_flag_overrides_the_config(tmp_path):
    write(tmp_path, {"gridcheck.toml": '[sources]\ndefines = ["A=1", "B"]'})
    tree = open_project(tmp_path, defines=["A=2"]).tree
    assert (tree.defines, tree.kernel_defines) == (("A=2", "B"), ("A=2",))


def test_tests_are_found_by_name_unless_the_config_lists_them(tmp_path):
    tests = ["a/unit_tests/b.cpp", "EngineTests/c.mm", "gemm_test.cc", "test-ops.cpp", "tests/a.cpp"]
    write(tmp_path, dict.fromkeys([*tests, "latest.cpp", "contest/a.cpp", "attest.cpp"], ""))
    assert open_project(tmp_path).tests == {str(tmp_path / name) for name in tests}
    write(tmp_path, {"gridcheck.toml": '[sources]\ntests = "contest"'})
    assert open_project(tmp_path).tests == {str(tmp_path / "contest/a.cpp")}


def test_a_profile_is_detected_at_any_depth_and_can_be_switched_off(tmp_path):
    assert open_project(write(tmp_path, {"vendor/ggml-metal.m": "int unrelated;"})).profiles == ()
    assert open_project(write(tmp_path, {"vendor/ggml-metal.m": "void ggml_metal_init();"})).profiles == ("ggml",)
    assert open_project(write(tmp_path, {"gridcheck.toml": "profiles = []"})).profiles == ()


@pytest.mark.parametrize("name", shipped_profiles())
def test_each_shipped_profile_is_valid(name):
    assert shipped_profiles()[name].config.detect


def test_a_subfolder_stands_for_its_project(tmp_path, monkeypatch):
    whole = {".git/HEAD": "", "host/a.cpp": "", "gpu/a.metal": "", "common/tile.h": ""}
    parts = {"alone/a.cpp": "", "alone/a.metal": "", "part/a.cpp": '#include "tile.h"', "part/a.metal": ""}
    write(tmp_path, whole | parts)
    for folder, target in {"host": ("", ("host",)), "part": ("", ("part",)), "alone": ("alone", ())}.items():
        monkeypatch.chdir(tmp_path / folder)
        assert find_target([]) == (tmp_path / target[0], target[1])
    assert find_target([tmp_path / "host"]) == (tmp_path / "host", ())
    assert find_target([tmp_path / "gpu/a.metal"]) == (tmp_path, ("gpu/a.metal",))


def test_a_folder_that_holds_every_host_and_kernel_is_no_folder_of_tests(tmp_path):
    write(tmp_path, dict.fromkeys(["gpu_testing/a.cpp", "gpu_testing/a.metal", "gpu_testing/a_test.cpp"], ""))
    assert open_project(tmp_path).tests == {str(tmp_path / "gpu_testing/a_test.cpp")}
