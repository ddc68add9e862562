"""Finding, decoding and connecting a project's sources."""

import json
import os
import subprocess

import pytest

from gridcheck.errors import GridcheckError
from gridcheck.project.discovery import discover
from gridcheck.project.includes import include_dirs_for, includers, transitive_includes
from gridcheck.project.text import decode, find_defect, mask, read_source


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        monkeypatch.delenv(name)
    (tmp_path / "my engine é").mkdir()
    return (tmp_path / "my engine é").resolve()


def write(root, files):
    for name in files:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(files[name] if isinstance(files, dict) else "")


def git(root, *words):
    subprocess.run(["git", *words], cwd=root, check=True, capture_output=True)


def relative(root, paths):
    return [os.path.relpath(path, root) for path in paths]


def found(root, **options):
    tree = discover(root, **options)
    return sorted(relative(root, (*tree.host_files, *tree.kernel_files, *tree.headers)))


def test_walk_skips_generated_folders_and_link_loops(root):
    write(root, ["a.mm", "k/é b.metal", "builder/a.h", "build-arm/x.c", ".hidden/x.c", "env/pyvenv.cfg", "env/x.h"])
    write(root.parent, ["outside/o.c"])
    (root / "k/loop").symlink_to(root)
    (root / "alias.mm").symlink_to(root / "a.mm")
    (root / "dangling.c").symlink_to(root / "gone")
    (root / "out").symlink_to(root.parent / "outside")
    (root.parent / "outside/again").symlink_to(root.parent / "outside")
    assert found(root) == ["a.mm", "builder/a.h", "k/é b.metal", "out/o.c"]


def test_git_gives_tracked_and_new_files_but_only_tracked_ones_in_a_hook(root, monkeypatch):
    write(root, {".gitignore": "ignored.c\n"})
    write(root, ["é.c", "deleted.c", "build/tracked.c"])
    git(root, "init")
    git(root, "add", ".")
    write(root, ["new.metal", "ignored.c", "build/output.c", "nested/n.c"])
    git(root / "nested", "init")
    (root / "deleted.c").unlink()
    assert found(root) == ["build/tracked.c", "nested/n.c", "new.metal", "é.c"]
    assert found(root, include=["ignored.c"]) == ["ignored.c"]
    monkeypatch.chdir(root)
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert found(root) == ["build/tracked.c", "é.c"]
    assert found(root / "build") == ["tracked.c"]


def test_globs_narrow_what_is_checked_but_not_what_can_be_included(root):
    write(root, {"src/a.c": '#include "lib.h"', "src/deep/b.c": "", "src/deep/b_test.c": "", "third/lib.h": ""})
    assert found(root, include=["src/*.c"]) == ["src/a.c"]
    assert found(root, include=["./src/**/*.c"], exclude=["*_test.c"]) == ["src/a.c", "src/deep/b.c"]
    assert found(root, exclude=["deep/", "third"]) == ["src/a.c"]
    assert include_dirs_for(discover(root, exclude=["third"]), str(root / "src/a.c")) == (str(root / "third"),)


def test_bad_input_names_its_cause(root):
    with pytest.raises(GridcheckError, match="does not exist"):
        discover(root / "gone")
    with pytest.raises(GridcheckError, match=r"cannot read .*gone\.c"):
        read_source(root / "gone.c")
    write(root, {"compile_commands.json": "{"})
    with pytest.raises(GridcheckError, match=r"compile_commands\.json is not a compilation database"):
        discover(root)


def test_compile_commands_give_preprocessor_flags(root):
    command = "cc -I../inc -isystem /opt/x -D TILE=8 '-DNAME=\"a b\"' -UOLD -O2 -c ../a.c"
    entries = [{"directory": str(root / "build"), "file": "../a.c", "command": command}]
    write(root, {"a.c": "", "build/compile_commands.json": json.dumps(entries)})
    expected = (f"-I{root}/inc", "-I/opt/x", "-DTILE=8", '-DNAME="a b"', "-UOLD")
    assert discover(root).file_flags == {str(root / "a.c"): expected}


def test_includes_resolve_to_the_nearest_match(root):
    for engine in ("one", "two"):
        source = '#include <lib/api.h>\n/*\n#include "old.h"\n*/\n#include <math.h>'
        headers = {"include/lib/api.h": '#include "types.h"', "include/lib/types.h": '#include "api.h"'}
        write(root / engine, {"src/a.c": source, "src/old.h": "", "kernels/math.h": "", **headers})
    tree, source = discover(root), str(root / "two/src/a.c")
    assert relative(root, include_dirs_for(tree, source)) == ["two/include"]
    assert relative(root / "two/include/lib", transitive_includes(tree, source)) == ["api.h", "types.h"]
    assert relative(root, includers(tree, str(root / "one/include/lib/types.h"))) == [
        "one/include/lib/api.h",
        "one/src/a.c",
    ]


def test_includes_are_found_in_a_framework_and_above_the_checked_folder(root):
    source = '#import <Petal/Kernel.h>\n#import <Metal/Metal.h>\n#include "lib/status.h"\n#include "beyond.h"'
    write(root, {"repo/.git/HEAD": "", "repo/include/lib/status.h": "", "beyond.h": ""})
    write(root / "repo/src/gpu", {"a.m": source, "Petal/Kernels/Kernel.h": "", "old/Kernel.h": "", "metal/metal.h": ""})
    included = transitive_includes(discover(root / "repo/src/gpu"), str(root / "repo/src/gpu/a.m"))
    assert relative(root / "repo", included) == ["src/gpu/Petal/Kernels/Kernel.h", "include/lib/status.h"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "latin-1", "utf-16"])
def test_decoding_keeps_lines(codec):
    assert decode("café\r\nb\rc\n".encode(codec)) == ("caf\ufffd" if codec == "latin-1" else "café") + "\nb\nc\n"


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("a // b \\\nc\nd", "a       \n \nd"),
        ('a /* " \n */ b', "a      \n    b"),
        ('"a\\"//" b', '"     " b'),
        ('R"x(a)"\n)x" b', 'R"     \n  " b'),
        ("1'000'000 + '\"' + b", "1'000'000 + ' ' + b"),
        ("#error don't\nb", "#error don't\nb"),
    ],
)
def test_masking_keeps_offsets(text, masked):
    assert mask(text) == masked


def test_defects_have_a_line():
    assert find_defect("a\n<<<<<<< HEAD\n") == (2, "unresolved merge conflict")
    assert find_defect("a\n\n\0") == (3, "binary content in a source file")
    assert find_defect("/*\n<<<<<<< HEAD\n*/\n=======\na <<<<<<< b") is None
