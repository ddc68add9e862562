"""The hook under the real pre-commit, and the action's own script."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from sample_engine import CHECKOUT, break_fill, commit_all, edit, environment, git, write_engine

WORKFLOW = """on: push
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: ./action
        with: {path: src, args: --strict, sarif-file: out.sarif}
"""


@pytest.mark.slow
def test_the_hook_guards_real_commits(tmp_path):
    """pre-commit installs this checkout into an environment of its own, so this also tests the built package."""
    hooks, engine = tmp_path / "hooks", write_engine(tmp_path / "engine")
    for folder in ("gridcheck", "rules", "metal"):
        shutil.copytree(CHECKOUT / folder, hooks / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(CHECKOUT / name, hooks)
    config = {"repos": [{"repo": str(hooks), "rev": commit_all(hooks), "hooks": [{"id": "gridcheck"}]}]}
    (engine / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    commit_all(engine)
    home = {"PRE_COMMIT_HOME": str(tmp_path / "home")}
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], cwd=engine, env=environment(**home), check=True)

    def commit():
        done = git(engine, "commit", "--allow-empty", "--message", "Change", check=False, **home)
        git(engine, "reset", "--hard")
        return done.returncode, done.stderr

    def staged(change):
        change()
        git(engine, "add", "--update")
        return commit()

    status, output = commit()
    assert (status, "2 launches: 2 proved, 0 failed, 0 unknown" in output) == (0, True), output
    changes = [
        ("grid-undercover", lambda: break_fill(engine)),
        ("threadgroup-size", lambda: edit(engine / "gpu/fill.metal", "* 64", "* 128")),
        ("missing-kernel", (engine / "gpu/fill.metal").unlink),
        # The file is still on disk, and the commit would lack it.
        ("missing-kernel", lambda: git(engine, "rm", "--cached", "gpu/fill.metal")),
    ]
    for rule, change in changes:
        status, output = staged(change)
        assert (status, f"error[{rule}]" in output) == (1, True), output
    assert commit()[0] == 0


def run_action(folder, **inputs):
    step = yaml.safe_load((CHECKOUT / "action.yml").read_text())["runs"]["steps"][-2]
    inputs = {"PYTHON": sys.executable, "SINCE": "", "ARGS": "", "SARIF_FILE": ""} | inputs
    assert "${{" not in step["run"]
    assert set(inputs) == set(step["env"])
    tools = folder / "runner" / "gridcheck" / "bin"
    tools.mkdir(parents=True, exist_ok=True)
    for name, line in {"python": f'"{sys.executable}"', "gridcheck": f'"{sys.executable}" -m gridcheck'}.items():
        (tools / name).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        os.chmod(tools / name, 0o755)
    variables = environment(RUNNER_TEMP=str(folder / "runner"), **inputs)
    shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
    return subprocess.run(shell, cwd=folder, env=variables, capture_output=True, text=True)


def test_the_action_annotates_writes_sarif_and_fails(tmp_path):
    break_fill(write_engine(tmp_path / "my engine"))
    commit_all(tmp_path)
    done = run_action(tmp_path, PROJECT="my engine", ARGS="", SARIF_FILE="out.sarif")
    assert done.returncode == 1
    assert done.stdout.startswith("::error file=my engine/host/fill.m,")
    assert len(json.loads(Path(tmp_path, "out.sarif").read_text())["runs"][0]["results"]) == 1
    done = run_action(tmp_path, PROJECT="my engine", ARGS="-D 'TILE=(32 * 2)' -D 'X=$(touch ran)'", SARIF_FILE="")
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, False)


def test_the_action_fetches_the_base_of_a_pull_request_and_reports_what_is_worse(tmp_path):
    upstream, clone = write_engine(tmp_path / "upstream"), tmp_path / "clone"
    break_fill(upstream)
    base = commit_all(upstream)
    edit(upstream / "host/scale_tile.h", "64", "128")
    commit_all(upstream)
    git(tmp_path, "clone", "--depth=1", upstream.as_uri(), clone)
    done = run_action(clone, PROJECT=".", SINCE=base)
    assert (done.returncode, done.stdout.count("::error"), "file=host/scale.m" in done.stdout) == (1, 1, True)
    assert run_action(clone, PROJECT=".", SINCE="1" * 40).stdout.count("::error") == 2


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_actionlint_accepts_the_action_and_the_manuals_workflows(tmp_path):
    workflows = tmp_path / ".github" / "workflows"
    workflows.mkdir(parents=True)
    (tmp_path / "action").mkdir()
    shutil.copy(CHECKOUT / "action.yml", tmp_path / "action")
    (workflows / "local.yml").write_text(WORKFLOW)
    blocks = (CHECKOUT / "docs" / "hook-and-ci.md").read_text().split("```yaml\n")[1:]
    (example,) = (block.partition("```")[0] for block in blocks if block.startswith("# .github/"))
    (workflows / "manual.yml").write_text(example.replace("OWNER/gridcheck@REV", "./action"))
    git(tmp_path, "init")
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
