"""Files as people really save them, and files that cannot be read at all."""

import ctypes
import os

import pytest
from sample_engine import DISPATCH_LINE, break_fill, check_json, edit, gridcheck, statuses, write_engine

from gridcheck import api
from gridcheck.engine.analyzer import Analyzer
from gridcheck.project.disk import MAX_FILE_BYTES

SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "latin-1": lambda text: text.replace(";\n", "; // café\n").encode("latin-1"),
    "cjk": lambda text: text.replace("  ", "/*行列*/ ").encode(),
    "tabs, no final newline": lambda text: text.replace("  ", "\t").rstrip().encode(),
}
CONFLICT = "<<<<<<< HEAD\nint a;\n=======\nint b;\n>>>>>>> other\n"

DOUBLING = "#define M0 1\n" + "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(40))


@pytest.fixture
def engine(tmp_path):
    return write_engine(tmp_path / "my engine é")


def verdicts(root):
    status, document = check_json(root)
    return status, statuses(document), [(found["rule"], found["line"]) for found in document["findings"]]


BROKEN = (1, {"fill": "failed", "scale": "proved"}, [("grid-undercover", DISPATCH_LINE)])


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_changes_no_verdict(engine, spelling):
    break_fill(engine)
    for path in engine.glob("*/*"):
        path.write_bytes(SPELLINGS[spelling](path.read_text()))
    assert verdicts(engine) == BROKEN
    assert gridcheck("check", engine, PYTHONIOENCODING="ascii").returncode == 1


def test_links_and_include_cycles_change_no_verdict(engine, tmp_path):
    break_fill(engine)
    (engine / "host/loop").symlink_to("..")
    (engine / "self.h").symlink_to("self.h")
    (engine / "alias.m").symlink_to("host/fill.m")
    (tmp_path / "link").symlink_to(engine)
    edit(engine / "host/fill_tile.h", "#endif", '#include "fill_tile.h"\n#endif')
    assert verdicts(tmp_path / "link") == BROKEN


def append(text):
    return lambda path: path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("name", "damage", "line", "message", "exit_status"),
    [
        ("host/fill.m", append(CONFLICT), 13, "merge conflict", 2),
        ("host/fill_tile.h", append(CONFLICT), 4, "merge conflict", 2),
        ("gpu/fill.metal", append(CONFLICT), 9, "merge conflict", 2),
        ("gpu/fill.metal", lambda path: path.write_bytes(bytes(range(256))), 1, "binary content", 2),
        ("host/fill_tile.h", lambda path: path.write_bytes(bytes(range(256))), 1, "binary content", 2),
        ("host/fill.m", lambda path: edit(path, "/ TILE,", "/ ,"), 10, "expected expression", 0),
        ("host/fill.m", lambda path: edit(path, "uint32_t n) {", "uint32_t n {"), 4, "expected", 0),
        ("host/fill.m", lambda path: edit(path, "fill_tile.h", "absent.h"), 2, "absent.h", 0),
        ("gpu/fill.metal", lambda path: edit(path, "* 64", "* * 64 )"), 6, "", 0),
        ("host/fill_tile.h", lambda path: path.write_text('#include "fill_tile.h"\n'), 1, "nested too deeply", 0),
        ("gpu/fill.metal", lambda path: os.truncate(path, MAX_FILE_BYTES + 1), 1, "limit of 64 MiB", 2),
        ("host/fill.m", append(DOUBLING + "int huge = M40;"), 1, "`M40` passes the macro expansion limit", 2),
        ("gpu/fill.metal", append(DOUBLING + "constant int huge = M40;"), 1, "macro expansion limit", 2),
        ("host/fill.m", lambda path: edit(path, "(n + TILE - 1)", "(" * 5000 + "n" + ")" * 5000), 10, "nesting", 0),
    ],
)
def test_damage_costs_only_the_launches_that_need_the_file(engine, name, damage, line, message, exit_status):
    damage(engine / name)
    status, document = check_json(engine)
    assert statuses(document) == {"fill": "unknown", "scale": "proved"}
    assert any((p["path"], p["line"]) == (name, line) and message in p["message"] for p in document["problems"])
    assert status == exit_status


def test_damage_that_no_launch_needs_is_only_noted(engine):
    (engine / "other.cpp").write_text(CONFLICT)
    done = gridcheck("check", engine)
    assert done.returncode == 0
    assert "other.cpp:1: note: unresolved merge conflict" in done.stdout


def test_errors_in_a_file_that_is_only_searched_are_listed_on_request(engine):
    edit(engine / "host/fill.m", "\n\nvoid", "\nuint32_t tile(void);\nvoid")
    edit(engine / "host/fill.m", "/ TILE", "/ tile()")
    (engine / "tile.c").write_text("unsigned tile(void) { return 64; }\n" + "int a = UNSET;\n" * 30)
    assert gridcheck("check", engine).stdout == "2 launches: 2 proved, 0 failed, 0 unknown\n"
    listed = gridcheck("check", engine, "--verbose").stdout
    assert listed.count("tile.c:") == 21
    assert "more problems from here on" in listed


def test_no_baseline_is_written_from_an_incomplete_check(engine):
    append(CONFLICT)(engine / "host/fill.m")
    assert gridcheck("check", "--write-baseline=base.json", cwd=engine).returncode == 2
    assert not (engine / "base.json").exists()


@pytest.mark.parametrize("step", ["tasks_calling", "run"])
def test_a_crash_costs_one_file_and_is_not_cached(engine, monkeypatch, step):
    real = getattr(Analyzer, step)

    def crashing(analyzer, *arguments):
        return ctypes.string_at(0) if "fill.m" in repr(arguments) else real(analyzer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Analyzer, step, crashing)
        report = api.check(engine)
    assert [launch.status for launch in report.launches] == ["unknown", "proved"]
    assert [(p.path, p.fatal, "crashed" in p.message) for p in report.problems] == [("host/fill.m", True, True)]
    assert [launch.status for launch in api.check(engine).launches] == ["proved", "proved"]
