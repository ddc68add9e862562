"""The package stays easy to find one's way in. `lint-imports` holds the layers; these hold the rest."""

import ast
from collections import defaultdict
from pathlib import Path

import networkx as nx

PACKAGE = Path(__file__).parents[1] / "gridcheck"
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
TREES = {name: ast.parse(path.read_text(encoding="utf-8")) for name, path in MODULES.items()}


def imports_of(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            named = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in named)


def test_no_modules_import_each_other_in_a_circle():
    # The package's own module only names the public functions, and imports them when they are first used.
    edges = ((name, other) for name, tree in TREES.items() for other in imports_of(tree) if name != "gridcheck")
    circles = [group for group in nx.strongly_connected_components(nx.DiGraph(edges)) if len(group) > 1]
    assert [group for group in circles if group != {"gridcheck.ir.nodes", "gridcheck.ir.types"}] == []


def test_no_folder_has_more_than_twenty_modules():
    folders = {path.parent for path in MODULES.values()}
    assert [folder.name for folder in folders if len([*folder.glob("[!_]*.py")]) > 20] == []


def test_each_folder_says_what_it_holds():
    packages = [name for name, path in MODULES.items() if path.name == "__init__.py"]
    assert [name for name in packages if not ast.get_docstring(TREES[name])] == []


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for name, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                homes[node.name].append(name)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
