"""The `check` command, run as a user runs it."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from sample_engine import (
    DISPATCH_LINE,
    break_fill,
    check_json,
    command,
    commit_all,
    edit,
    environment,
    git,
    gridcheck,
    statuses,
    write_engine,
)

from gridcheck.report.pages import NAMES


@pytest.fixture
def engine(tmp_path):
    return write_engine(tmp_path / "engine")


@pytest.fixture
def broken(engine):
    break_fill(engine)
    return engine


def make_unknown(engine):
    edit(engine / "host/fill.m", '@"fill_f32"', "chosen_elsewhere()")
    edit(engine / "host/fill.m", "\n\nvoid", "\nNSString *chosen_elsewhere(void);\nvoid")


def test_a_clean_project_gets_one_line_and_leaves_git_clean(engine):
    commit_all(engine)
    done = gridcheck("check", cwd=engine)
    assert (done.returncode, done.stdout, done.stderr) == (0, "2 launches: 2 proved, 0 failed, 0 unknown\n", "")
    assert git(engine, "status", "--porcelain").stdout == ""


def test_every_format_fails_on_an_error(broken):
    for name in ("text", "json", "sarif", "github", "gitlab", "html"):
        done = gridcheck("check", broken, "--format", name)
        assert done.returncode == 1
        assert "grid-undercover" in done.stdout
    assert gridcheck("check", broken, "--exit-zero").returncode == 0


def test_rules_are_chosen_by_flag_or_config(broken):
    assert gridcheck("check", broken, "--ignore", "grid-undercover").returncode == 0
    assert gridcheck("check", broken, "--select", "missing-kernel,edge-guard").returncode == 0
    (broken / "gridcheck.toml").write_text('[rules]\nignore = ["grid-undercover"]')
    assert gridcheck("check", broken).stdout.endswith("(1 finding ignored)\n")
    assert gridcheck("check", broken, "--select", "grid-undercover").returncode == 1


def test_a_define_reaches_the_code_and_the_cache_key(engine):
    assert gridcheck("check", engine).returncode == 0
    assert statuses(check_json(engine, "-D", "TILE=128")[1]) == {"fill": "failed", "scale": "failed"}


def test_a_suppression_passes_the_check(broken):
    edit(
        broken / "host/fill.m",
        "  [encoder dispatch",
        "  // gridcheck: ignore[grid-undercover] on purpose\n  [encoder dispatch",
    )
    assert gridcheck("check", broken, "--strict").returncode == 0
    assert gridcheck("check", broken, "--no-ignores").returncode == 1


def test_adopting_with_a_baseline(broken):
    assert gridcheck("check", "--write-baseline", "base.json", cwd=broken).returncode == 0
    edit(broken / "host/fill.m", "#import", "\n\n#import")
    assert gridcheck("check", "--baseline", "base.json", "--strict", cwd=broken).returncode == 0
    edit(broken / "host/scale_tile.h", "64", "128")
    edit(broken / "host/fill_tile.h", "128", "64")
    status, document = check_json("--baseline", "base.json", cwd=broken)
    assert (status, [found["function"] for found in document["findings"]]) == (1, ["scale"])
    assert "stale baseline entry" in document["problems"][0]["message"]


def test_an_unknown_launch_fails_only_a_strict_check_or_one_against_a_baseline(engine):
    gridcheck("check", "--write-baseline", "base.json", cwd=engine)
    make_unknown(engine)
    assert [gridcheck("check", engine, *flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    assert f"unknown: host/fill.m:{DISPATCH_LINE} in fill\n" in gridcheck("check", engine, "--strict").stdout
    assert "error[lost-proof]" in gridcheck("check", "--baseline", "base.json", cwd=engine).stdout


def test_named_files_and_subfolders_narrow_the_report(broken):
    commit_all(broken)
    assert statuses(check_json("gpu/fill.metal", cwd=broken)[1]) == {"fill": "failed"}
    assert statuses(check_json("scale_tile.h", cwd=broken / "host")[1]) == {"scale": "proved"}
    assert check_json(cwd=broken / "gpu") == check_json("..", cwd=broken / "host") == check_json(cwd=broken)


def test_annotations_name_files_from_the_repository_root(broken):
    commit_all(broken.parent)
    done = gridcheck("check", "engine", "--format=github", cwd=broken.parent)
    assert done.stdout.startswith(f"::error file=engine/host/fill.m,line={DISPATCH_LINE},title=grid-undercover::")


def test_output_goes_to_a_file_and_the_count_to_the_terminal(broken, tmp_path):
    done = gridcheck("check", broken, "--format=json", "--output", tmp_path / "out.json")
    assert (done.stdout, done.stderr) == ("", "2 launches: 1 proved, 1 failed, 0 unknown (1 error)\n")
    assert json.loads((tmp_path / "out.json").read_text())["summary"]["failed"] == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent"], "absent does not exist"),
        (["gpu", "--exit-zero"], "found no Metal launch"),
        (["--select", "grid-undercovr"], "did you mean `grid-undercover`?"),
        (["--jobs", "0"], "at least 1"),
        (["--baseline", "absent"], "create it with --write-baseline"),
        (["--config", "absent"], "cannot read absent"),
        (["-I", "absent"], "include directory absent does not exist"),
        (["--output", "absent/out"], "the folder absent does not exist"),
        (["--output", "same", "--write-baseline", "same"], "would overwrite"),
    ],
)
def test_what_cannot_run_says_why(engine, words, message):
    done = gridcheck("check", *words, cwd=engine)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_output_is_the_same_whatever_the_jobs_and_the_cache(broken, tmp_path):
    words = ["check", broken, "--format=json"]
    expected = gridcheck(*words, "--no-cache", "--jobs=1").stdout
    together = [
        subprocess.Popen(command(*words, f"--jobs={jobs}"), stdout=subprocess.PIPE, text=True, env=environment())
        for jobs in (2, 3)
    ]
    assert [process.communicate()[0] for process in together] == [expected, expected]
    assert gridcheck(*words).stdout == expected
    cached = list((broken / ".gridcheck_cache").rglob("*.json"))
    assert cached
    for path in cached:
        path.write_bytes(path.read_bytes()[:-20] + b"\xff")
    assert gridcheck(*words).stdout == expected
    (tmp_path / "file").touch()
    assert gridcheck(*words, "--cache-dir", tmp_path / "file" / "cache").stdout == expected


def test_an_unchanged_run_loads_nothing_heavy(broken):
    (broken / "gridcheck.toml").write_text("[ranges]\nwidth = [1, 8]")
    gridcheck("check", broken)
    imports = gridcheck("check", broken, PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "gridcheck" in loaded
    assert not loaded & {"clang", "z3", "pydantic", "numpy", "rich", "networkx"}


@pytest.mark.parametrize(("variables", "coloured"), [({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(broken, variables, coloured):
    ours, theirs = pty.openpty()
    subprocess.run(command("check", broken), stdout=theirs, env=environment(TERM="xterm", **variables))
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"error[grid-undercover]" in shown
    assert (b"\x1b[" in shown) == coloured


SLOW = """
import sys, time
from gridcheck.cli.main import main
from gridcheck.engine import kernels

read_unit = kernels.read_unit
kernels.read_unit = lambda *arguments: time.sleep(1.1) or read_unit(*arguments)
sys.exit(main(["check", "--no-cache"]))
"""


def test_a_long_run_shows_progress_on_the_terminal_and_not_in_the_report(engine):
    ours, theirs = pty.openpty()
    options = {"cwd": engine, "env": environment(TERM="xterm"), "stdout": subprocess.PIPE, "stderr": theirs}
    process = subprocess.Popen([sys.executable, "-c", SLOW], **options)
    os.close(theirs)
    shown = b""
    with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    assert b"reading kernels" in shown
    assert process.communicate()[0] == b"2 launches: 2 proved, 0 failed, 0 unknown\n"


STUCK = """
import os, pathlib, sys, time
from gridcheck.cli.main import main
from gridcheck.engine import kernels

def stuck(*_):
    pathlib.Path(f"{os.getpid()}.pid").touch()
    time.sleep(60)

kernels.read_unit = stuck
sys.exit(main(["check", "engine", "--jobs=2", "--output=report"]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_workers_and_keeps_the_old_report(engine, tmp_path, number):
    (tmp_path / "report").write_text("old")
    process = subprocess.Popen(
        [sys.executable, "-c", STUCK],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job starts with it ignored.
    )
    while len(workers := list(tmp_path.glob("*.pid"))) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(number)
    assert (process.communicate(timeout=20)[1], process.returncode) == (b"", 128 + number)
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(int(worker.stem), 0)
    assert (tmp_path / "report").read_text() == "old"
    assert not list(tmp_path.rglob("*.tmp"))


def test_explain():
    listed = [line.split()[0] for line in gridcheck("explain").stdout.split("\n\n")[0].splitlines()]
    assert listed == list(NAMES)
    assert gridcheck("explain", "grid-overrun").stdout.startswith("# grid-overrun\n")
    wrong = gridcheck("explain", "grid-overun")
    assert (wrong.returncode, "did you mean `grid-overrun`?" in wrong.stderr) == (2, True)
