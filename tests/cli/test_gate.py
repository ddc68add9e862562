"""Exit status 0 means that the code was checked, and no flag costs a file. These run in process."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from sample_engine import DISPATCH_LINE, break_fill, command, commit_all, edit, environment, git, write_engine

from gridcheck.checks.judge import Judge
from gridcheck.cli.main import main


@pytest.fixture
def engine(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(write_engine(tmp_path / "engine"))
    return Path.cwd()


@pytest.fixture
def check(engine, capsys):
    def check(*words):
        status = main(["check", "-j1", *words])
        return status, "".join(capsys.readouterr())

    return check


def test_no_output_replaces_an_input(engine, check):
    (engine / "host/tile.txt").write_text("// included\n")
    edit(engine / "host/fill_tile.h", "#endif", '#endif\n#include "tile.txt"')
    (engine / "gridcheck.toml").write_text("version = 1")
    (engine / "link.json").symlink_to("gpu/fill.metal")
    assert check("--write-baseline", "base.json")[0] == check("--format=json", "-o", "report.json")[0] == 0
    assert check("-o", "report.json")[0] == 0
    kept = ("gpu/fill.metal", "link.json", "host/tile.txt", "gridcheck.toml")
    for flag, name in (
        *(("-o", name) for name in (*kept, "base.json")),
        *(("--write-baseline", name) for name in kept),
    ):
        before = (engine / name).read_bytes()
        status, output = check(flag, name)
        assert (status, "would overwrite" in output, (engine / name).read_bytes()) == (2, True, before)


def test_a_named_file_is_checked_or_refused(engine, check):
    break_fill(engine)
    (engine / "host/fill.m").rename(engine / "host/fill_test.m")
    (engine / "build").mkdir()
    for name in ("notes.md", "build/made.m", "old.m"):
        (engine / name).write_text("\n")
    (engine / "gridcheck.toml").write_text('[sources]\nexclude = "old.m"')
    assert (check()[0], check("host/fill_test.m")[0]) == (0, 1)
    for name, why in {"notes.md": "it is not C", "build/made.m": "git ignores it", "old.m": "the config's"}.items():
        status, output = check(name)
        assert (status, f"{name} was not checked: {why}" in output) == (2, True)


def test_endings_and_includes_match_in_any_case_and_other_languages_are_counted(engine, check):
    break_fill(engine)
    (engine / "gpu/fill.metal").rename(engine / "gpu/fill.METAL")
    (engine / "gpu/step.h").write_text("#define STEP 64\n")
    edit(engine / "gpu/fill.METAL", "using", '#include "../GPU/Step.h"\nusing')
    edit(engine / "gpu/fill.METAL", "* 64", "* STEP")
    edit(engine / "host/fill.m", "fill_tile.h", "Fill_Tile.H")
    (engine / "App.swift").write_text("// e.dispatchThreads(a)\ne.dispatchThreadgroups(a, threadsPerThreadgroup: b)\n")
    status, output = check()
    assert (status, "error[grid-undercover]" in output, "note:" in output) == (1, True, False)
    assert output.endswith("(1 error); 1 launch in Swift not read\n")
    assert json.loads(check("--format=json")[1])["unread"] == [{"path": "App.swift", "line": 2, "language": "Swift"}]


def test_a_rule_can_be_relaxed_and_findings_say_where_and_how_to_run(engine, check):
    break_fill(engine)
    (found,) = json.loads(check("--format=json", "-DX=a b")[1])["findings"]
    assert (found["column"], found["run"]) == (3, f"gridcheck run '-DX=a b' --finding {found['id']}")
    (engine / "gridcheck.toml").write_text('[rules]\nseverity = {grid-undercover = "warning"}')
    status, output = check("--format=concise")
    assert (status, output.startswith(f"host/fill.m:{DISPATCH_LINE}:3: warning: "), output.count("\n")) == (0, True, 2)
    for wrong, advice in {'grid-undercover = "warn"': "`warning`", 'grid-undercovr = "error"': "`grid-under"}.items():
        (engine / "gridcheck.toml").write_text(f"[rules.severity]\n{wrong}")
        assert f"did you mean {advice}" in check()[1]


def test_since_reports_what_is_worse_and_leaves_the_tree_alone(engine, check):
    break_fill(engine)
    commit_all(engine)
    edit(engine / "host/fill.m", "#import", "\n\n#import")
    assert check("--since", "HEAD") == (0, "2 launches: 1 proved, 1 failed, 0 unknown (1 finding preexisting)\n")
    assert "preexisting</span> grid-undercover" in check("--since", "HEAD", "--format=html")[1]
    (engine / "host/scale_tile.h").unlink()
    (engine / "host/new.h").write_text("#define TILE 128\n")
    edit(engine / "host/scale.m", "scale_tile.h", "new.h")
    before = git(engine, "status", "--porcelain").stdout
    status, output = check("--since", "HEAD", "--format=json")
    assert (status, [found["function"] for found in json.loads(output)["findings"]]) == (1, ["scale"])
    assert git(engine, "status", "--porcelain").stdout == before
    edited = json.loads(output)["findings"][0]["related"][0]
    assert (edited["path"], edited["label"]) == ("host/scale.m", "changed since HEAD")
    assert "new.h" in (engine / edited["path"]).read_text().splitlines()[edited["line"] - 1]
    (engine / "host/new.h").write_text("unsigned elsewhere(void);\n#define TILE elsewhere()\n")
    assert "error[lost-proof]: this launch was proved at HEAD" in check("--since", "HEAD")[1]
    assert "git knows no commit `absent`" in check("--since", "absent")[1]


@pytest.mark.parametrize(("user", "header"), [("gpu/fill.metal", "gpu/new.h"), ("host/fill.m", "include/new.h")])
def test_a_hook_judges_what_is_staged(engine, check, monkeypatch, user, header):
    commit_all(engine)
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    break_fill(engine)
    assert check()[0] == 0
    git(engine, "add", "--update")
    edit(engine / "host/fill_tile.h", "128", "64")
    assert check()[0] == 1
    (engine / header).parent.mkdir(exist_ok=True)
    (engine / header).write_text("// nothing yet\n")
    edit(engine / user, "\n", '\n#include "new.h"\n')
    git(engine, "add", "--update")
    status, output = check()
    assert (status, f"{header}, which is on disk but not in the commit" in output) == (2, True)
    git(engine, "add", ".")
    assert check()[0] == 0


def test_an_internal_error_fails_even_a_check_of_another_file_and_is_not_kept(check, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Judge, "subject", lambda *_: 1 / 0)
        status, output = check("gpu/fill.metal")
    assert (status, "ZeroDivisionError" in output) == (2, True)
    assert check() == (0, "2 launches: 2 proved, 0 failed, 0 unknown\n")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        (os.fsdecode(b"odd\xff.cpp"), "", "is not UTF-8"),
        ("gridcheck.toml", '[sources]\ninclude_dirs = "a\\u0000b"', "has a NUL character"),
        ("gridcheck.toml", f"[ranges]\nn = [1, {'9' * 5000}]", "thousands of digits"),
        ("gridcheck.toml", f"[ranges]\nn = [1, 0x{'f' * 5000}]", "thousands of digits"),
    ],
    ids=["name", "nul", "decimal", "hexadecimal"],
)
def test_odd_input_names_its_cause(engine, check, name, text, message):
    try:
        (engine / name).write_text(text)
    except OSError:
        pytest.skip("this disk refuses such a name")
    status, output = check()
    assert (status, message in output) == (2, True)


def test_windows_is_refused_in_one_line(check, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    status, output = check()
    assert (status, "WSL" in output, output.count("\n")) == (2, True, 1)


def test_a_huge_header_that_nothing_includes_and_a_closed_output_fail_nothing(engine):
    (engine / "weights.h").touch()
    os.truncate(engine / "weights.h", 65 << 20)
    done = subprocess.run(command("check", "-j1"), preexec_fn=lambda: os.close(1), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


BUSY = """
import os
from gridcheck.engine.pool import Pool, Workers

def work(_):
    os.write(kept, b"started")
    while True:
        pass

kept = os.dup(1)
Pool(work, Workers(1)).map("", [0], [""])
"""


def test_a_busy_worker_dies_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE, env=environment()) as parent:
        assert parent.stdout.read(7) == b"started"
        parent.send_signal(signal.SIGKILL)
        start = time.monotonic()
        assert parent.stdout.read() == b""  # The worker holds the pipe's other end for as long as it lives.
    assert time.monotonic() - start < 20
