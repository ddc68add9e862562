"""Which kernels of a template are followed."""

from checks.clearing import instances, template

from gridcheck.kernel.library import KernelLibrary
from gridcheck.kernel.table import read_table
from gridcheck.link.footprints import Footprints
from gridcheck.project.config import open_project

NAME = 'pipeline = load(gpu, library, "clear_" + to_string(n % {rows}) + "_" + to_string(n / 16 % 8));'


def family(rows, before=""):
    kernels = {f"clear_{row}_{column}": f"64, {row}, {column}" for row in range(rows) for column in range(8)}
    return template("uint TILE, uint ROW, uint COLUMN", before=before) + instances(**kernels)


def test_one_combination_among_64_is_seen(engine):
    source = family(8, "threadgroup float s[ROW == 5 && COLUMN == 7 ? 16 : 32]; s[n % 32] = 0;")
    launch, findings = engine(NAME.format(rows=8), k_metal=source)
    assert [finding.kernels for finding in findings["threadgroup-memory"]] == [["clear_5_7"]]
    assert [each for each in launch.assumptions if each.kind == "sampled"] == []


def test_a_larger_template_is_listed_as_sampled(engine, tmp_path):
    launch, _ = engine(NAME.format(rows=9), k_metal=family(9))
    (sampled,) = (each for each in launch.assumptions if each.kind == "sampled")
    assert launch.status == "proved" and sampled.message.startswith("of the 72 kernels of `clear`")
    tree = open_project(tmp_path).tree
    library = KernelLibrary(tree, read_table(tree))
    assert Footprints(library, exhaustive=True).follows_whole(library.table.instances_of("clear"))


def test_a_number_in_the_templates_own_name_stands_for_no_parameter(engine):
    kernels = instances(clear_r64_a="64, 64, 0", clear_r64_b="64, 64, 1", clear_r64_k96="32, 96, 96")
    source = (template("uint TILE, uint DEPTH, uint KNOWN") + kernels).replace("clear<", "clear_r64<")
    _, findings = engine(
        'tile = 32; pipeline = load(gpu, library, "clear_r64_k96");', k_metal=source.replace("clear(", "clear_r64(")
    )
    assert findings == {}
