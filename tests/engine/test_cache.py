import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sample_edits import Sequences
from sample_engine import break_fill, edit, write_engine
from sample_report import hostile_report, report

import gridcheck
from gridcheck.engine.cache.codec import codec
from gridcheck.engine.cache.folder import FOLDER_NAME, open_cache
from gridcheck.engine.cache.snapshot import Snapshot
from gridcheck.engine.cache.store import Store
from gridcheck.engine.pool import Pool
from gridcheck.project.discovery import discover
from gridcheck.project.search import HostText
from gridcheck.report.models import Problem, Report


@pytest.mark.parametrize("sample", [report(), hostile_report()])
def test_a_report_survives_json(sample):
    assert codec(Report).decode(json.loads(json.dumps(codec(Report).encode(sample)))) == sample


@settings(derandomize=True, deadline=None)
@given(st.recursive(st.none() | st.booleans() | st.integers() | st.text(max_size=2), st.lists, max_leaves=8))
def test_other_data_is_refused_or_well_typed(data):
    try:
        problem = codec(Problem).decode(data)
    except (TypeError, ValueError):
        return
    assert list(map(isinstance, vars(problem).values(), (str, int, str, bool, bool, bool))) == [True] * 6


def test_a_changed_byte_another_key_or_a_copied_folder_is_a_miss(tmp_path):
    cache = open_cache(tmp_path, None, "scope")
    cache.save("name", "key", ["failed"])
    assert (cache.load("name", "key"), cache.load("name", "other")) == (["failed"], None)
    shutil.copytree(tmp_path / FOLDER_NAME, tmp_path / "clone" / FOLDER_NAME)
    assert open_cache(tmp_path / "clone", None, "scope").load("name", "key") is None
    edit(next((tmp_path / FOLDER_NAME).rglob("*.json")), "failed", "proved")
    assert cache.load("name", "key") is None


def test_a_linked_default_folder_is_not_written_through(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / FOLDER_NAME).symlink_to("elsewhere")
    assert open_cache(tmp_path, None, "scope") is None


def test_a_folder_of_the_users_is_neither_hidden_from_git_nor_pruned(tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    for number in range(60):
        open_cache(tmp_path, tmp_path, f"{number:032x}").save("report", "", [])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.json", "v1"]
    assert len(list(tmp_path.glob("v1/*.json"))) == 48


@pytest.mark.parametrize(
    ("name", "text", "kept"),
    [
        ("other.cpp", "int unrelated_helper;", True),
        ("new.cpp", "int fresh;", True),
        ("a.cpp", "int changed;", False),
        ("other.cpp", "void pick_tile();", False),
        ("other.cpp", "// pick_tile", True),
        ("other.cpp", "void f() {\n  launch(1);\n}", True),
        ("other.cpp", "int sizes[] = {launch(1), other(2), {3}};", True),
        ("other.cpp", "auto launch(int) -> int {}", False),
        ("other.cpp", "void launch(int) {}", False),
        ("other.cpp", "PICKER(tile)", False),
        ("inc/late.h", "", False),
    ],
)
def test_an_answer_is_kept_until_something_it_looked_at_changes(tmp_path, name, text, kept):
    def work(host):
        host.graph.transitive(str(tmp_path / "a.cpp"))
        (
            host.mentions("pick_tile"),
            host.macros_pasting("pick_tile"),
            host.mentions("launch", None, "may_define_function"),
        )
        return host.text(str(tmp_path / "a.cpp"))

    def recall():
        snapshot = Snapshot(discover(tmp_path))
        with snapshot.in_use():
            store = Store(open_cache(tmp_path, None, "scope"), "answers", "", snapshot)
            found = store.get("question", str)
            work(HostText.of(snapshot.tree))  # Earlier work must hide nothing from the recording.
            store.put("question", snapshot.witness(lambda: work(HostText.of(snapshot.tree))))
            store.save()
        return found

    (tmp_path / "inc").mkdir()
    for file, old in {"a.cpp": '#include "late.h"', "other.cpp": "", "m.h": "#define PICKER(x) pick_##x"}.items():
        (tmp_path / file).write_text(old)
    assert recall() is None
    (tmp_path / name).write_text(text)
    assert recall() == ('#include "late.h"' if kept else None)


@pytest.fixture
def redone(monkeypatch):
    """The names of the files that workers were given jobs on."""
    names = set()
    real = Pool.map

    def spy(pool, title, jobs, files):
        names.update(file.rpartition("/")[2] for file in files)
        return real(pool, title, jobs, files)

    monkeypatch.setattr(Pool, "map", spy)
    return names


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (break_fill, {"fill.m"}),
        (lambda root: edit(root / "gpu/fill.metal", "* 64", "* 128"), {"fill.m", "fill.metal"}),
        (lambda root: (root / "gpu/fill.metal").unlink(), {"fill.m", "scale.m"}),
    ],
)
def test_an_edit_redoes_what_depends_on_it(tmp_path, redone, change, expected):
    write_engine(tmp_path)
    assert not gridcheck.check(tmp_path).findings
    redone.clear()
    change(tmp_path)
    cached = gridcheck.check(tmp_path)
    assert redone == expected
    assert [launch.status for launch in cached.launches] == ["failed", "proved"]
    assert cached == gridcheck.check(tmp_path, cache=False)


def test_a_named_cache_serves_another_checkout(tmp_path, redone):
    first, second = write_engine(tmp_path / "one"), write_engine(tmp_path / "deeper é" / "two")
    break_fill(first)
    gridcheck.check(first, cache_dir=tmp_path / "cache")
    shutil.rmtree(first)
    redone.clear()
    cached = gridcheck.check(second, cache_dir=tmp_path / "cache")
    assert redone == {"fill.m"}
    assert cached == gridcheck.check(second, cache=False)


def test_after_random_edits_a_cached_check_equals_a_fresh_one(tmp_path):
    sequences = Sequences(tmp_path)
    for seed in range(6):
        sequences.run(seed)


def test_a_header_outside_the_project_is_watched_even_before_it_exists(tmp_path):
    root, outside = write_engine(tmp_path / "engine"), tmp_path / "include"
    outside.mkdir()
    (root / "host/fill_tile.h").unlink()
    seen = []
    for text in (None, "#define TILE 64\n", "#define TILE 128\n"):
        if text:
            (outside / "fill_tile.h").write_text(text)
        seen.append(gridcheck.check(root, include_dirs=[outside]).launches[0].status)
    assert seen == ["unknown", "proved", "failed"]


def test_a_file_saved_and_restored_during_a_run_leaves_nothing_in_the_cache(tmp_path, monkeypatch):
    header = write_engine(tmp_path) / "host/fill_tile.h"
    real, text = Pool.map, header.read_text()

    def save_meanwhile(pool, *arguments):
        header.write_text("#define TILE 128\n")
        results = real(pool, *arguments)
        header.write_text(text)
        return results

    monkeypatch.setattr(Pool, "map", save_meanwhile)
    gridcheck.check(tmp_path)
    assert not list((tmp_path / FOLDER_NAME).rglob("*.json"))
