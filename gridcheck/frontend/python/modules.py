"""The Python files of a tree: their text, their top-level names, and what their imports mean."""

from __future__ import annotations

import ast
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from gridcheck.errors import GridcheckError
from gridcheck.frontend.python.syntax import Def, bound_names, changed_in_place, in_scope, is_main_guard, names_in
from gridcheck.ir.nodes import Location
from gridcheck.ir.program import SourceProblem
from gridcheck.project.reads import Reads, memoized, question
from gridcheck.project.text import read_source, text_or_nothing
from gridcheck.project.tree import TreeView

MLX_API, TORCH_API = "metal_kernel", "compile_shader"
MLX_KEYWORD = "output_shapes"
_MODELLED = frozenset(("mlx", "torch", "math", "numpy"))  # even where the tree has their sources
_MOST_FORWARDS = 8


class External(NamedTuple):
    """Something outside the tree, by its dotted name."""

    name: str


class Package(NamedTuple):
    """A module or a package of the tree. `stem` is its path without `.py`."""

    stem: str


class TopName(NamedTuple):
    module: Module
    name: str


Meaning = External | Package | TopName


class Import(NamedTuple):
    """`member` is empty where the module itself is imported. `level` counts the leading dots."""

    module: str
    level: int = 0
    member: str = ""


def imports_in(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, Import]]:
    """Each with the name that it binds, which may be `*`."""
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, Import(alias.name if alias.asname else top)
        elif isinstance(node, ast.ImportFrom):
            yield from ((a.asname or a.name, Import(node.module or "", node.level, a.name)) for a in node.names)


class Module:
    """One file. If it has a `problem`, its body is empty. `reads` gathers what lowering any part of it looked at."""

    def __init__(self, path: str, reads: Reads) -> None:
        self.path, self.reads = path, reads
        self.text = ""
        self.tree = ast.Module([], [])
        self.problem: SourceProblem | None = None
        try:
            self.text = read_source(path)
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.text)
        except (SyntaxError, ValueError, RecursionError, GridcheckError) as error:
            message = f"this is not Python that gridcheck can parse: {getattr(error, 'msg', error)}"
            self.problem = SourceProblem(Location(path, getattr(error, "lineno", None) or 1), message, fatal=False)
        self.top = list(in_scope(self.tree.body))
        imported = list(imports_in(self.top))
        self.imports = dict(reversed(imported))
        self.starred = [source for name, source in imported if name == "*"]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.tree))

    @cached_property
    def makers(self) -> dict[str, list[ast.stmt]]:
        """The top-level statements that bind or change each name when the module is imported."""
        found: dict[str, list[ast.stmt]] = defaultdict(list)
        for statement in self.tree.body:
            if not is_main_guard(statement):
                changed = names_in(changed_in_place(in_scope([statement]))) - self.definitions.keys()
                for name in {*bound_names([statement]), *changed} - self.imports.keys():
                    found[name].append(statement)
        return dict(found)

    @cached_property
    def definitions(self) -> dict[str, Def | ast.ClassDef]:
        """The functions and classes whose names are bound once."""
        bound = list(bound_names(self.tree.body))
        return {n.name: n for n in self.top if isinstance(n, Def | ast.ClassDef) and bound.count(n.name) == 1}

    @cached_property
    def functions(self) -> dict[Def, ast.ClassDef | None]:
        """Those that are inside no other function, each with its class."""
        classes = [node for node in self.top if isinstance(node, ast.ClassDef)]
        for outer in classes:
            classes += [node for node in in_scope(outer.body) if isinstance(node, ast.ClassDef)]
        found: dict[Def, ast.ClassDef | None] = {node: None for node in self.top if isinstance(node, Def)}
        found.update((node, owner) for owner in classes for node in in_scope(owner.body) if isinstance(node, Def))
        return dict(sorted(found.items(), key=lambda item: item[0].lineno))

    @cached_property
    def rebound(self) -> set[str]:
        """The globals that functions give new values."""
        return {name for node in self.nodes if isinstance(node, ast.Global) for name in node.names}

    @cached_property
    def mutated(self) -> set[str]:
        """The globals that functions change in place."""
        found: set[str] = set()
        for function in self.functions:
            if changed := names_in(changed_in_place(ast.walk(function))) & self.makers.keys():
                own = {*bound_names(function.body), *(a.arg for a in ast.walk(function.args) if isinstance(a, ast.arg))}
                found |= changed - own
        return found

    @cached_property
    def stores(self) -> dict[Def, tuple[list[ast.Attribute], list[ast.Attribute]]]:
        """The attributes that each function assigns, and those that it changes in place."""
        found = {}
        for function in self.functions:
            nodes = list(ast.walk(function))
            stored = [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
            found[function] = stored, [node for node in changed_in_place(nodes) if isinstance(node, ast.Attribute)]
        return found

    def holder(self, line: int) -> Def | None:
        return next((each for each in self.functions if each.lineno <= line <= (each.end_lineno or 0)), None)


class Modules(TreeView):
    @memoized
    def module(self, path: str) -> Module:
        with Reads() as reads:
            return Module(path, reads)

    @question
    def naming(self, word: str) -> list[str]:
        whole = re.compile(rf"\b{re.escape(word)}\b")
        return [
            path for path in self.tree.python_files if word in (text := text_or_nothing(path)) and whole.search(text)
        ]

    @question
    def launching(self) -> list[str]:
        """The files that may launch. A launch through MLX has its keywords, but PyTorch's is like any call."""
        compiling = self.naming(TORCH_API)
        stems = {path.parent.name if path.stem == "__init__" else path.stem for path in map(PurePath, compiling)}
        importing = re.compile(rf"^[ \t]*(?:from|import)\b.*\b(?:{'|'.join(map(re.escape, stems))})\b", re.M)
        users = (path for stem in stems for path in self.naming(stem) if importing.search(text_or_nothing(path)))
        calling = {*self.naming(MLX_KEYWORD)}.intersection(self.naming("threadgroup")) - {*self.naming("cuda_kernel")}
        return sorted({*self.naming(MLX_API), *calling, *compiling, *users})

    @question
    def file_of(self, stem: str) -> str | None:
        return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self._files), None)

    @question
    def _is_package(self, stem: str) -> bool:
        return f"{stem}.py" in self._files or stem in self._folders

    @cached_property
    def _files(self) -> frozenset[str]:
        return frozenset(self.tree.python_files)

    @cached_property
    def _folders(self) -> frozenset[str]:
        above = (folder for parent in {*map(os.path.dirname, self._files)} for folder in PurePath(parent, "_").parents)
        return frozenset(str(folder) for folder in above if folder.is_relative_to(self.tree.root))

    def source_of(self, module: Module, source: Import) -> External | Package:
        """The module that an import names. Any folder above the file may be on Python's path."""
        parts, folders = source.module.split("."), list(PurePath(module.path).parents)
        if source.level:
            folders = folders[source.level - 1 : source.level]
        elif parts[0] in _MODELLED:
            folders = []
        else:
            folders = [folder for folder in folders if not self.file_of(os.path.join(folder, "__init__"))]
            folders += [self.tree.root / "src", PurePath(module.path).parent]
        stems = (str(folder.joinpath(*parts)) for folder in folders)
        return next((Package(stem) for stem in stems if self._is_package(stem)), External(source.module))

    def imported(self, module: Module, source: Import, forwards: int = 0) -> Meaning | None:
        whole = self.source_of(module, source)
        return self.within(whole, source.member, forwards) if source.member else whole

    def within(self, outer: External | Package, name: str, forwards: int = 0) -> Meaning | None:
        if isinstance(outer, External):
            return External(f"{outer.name}.{name}")
        path, inner = self.file_of(outer.stem), os.path.join(outer.stem, name)
        named = path and forwards < _MOST_FORWARDS and (name in text_or_nothing(path) or "*" in text_or_nothing(path))
        found = self.meaning(self.module(path), name, forwards + 1) if path and named else None
        return found or (Package(inner) if self._is_package(inner) else None)

    def meaning(self, module: Module, name: str, forwards: int = 0) -> Meaning | None:
        """What a global name stands for, if the module binds it."""
        if name in module.imports:
            return self.imported(module, module.imports[name], forwards)
        if name in module.makers or name in module.rebound:
            return TopName(module, name)
        for source in module.starred:
            whole = self.source_of(module, source)
            if isinstance(whole, Package) and (found := self.within(whole, name, forwards)):
                return found
        return None

    def imported_files(self, module: Module) -> list[str]:
        """Those that the module names in an import. None of them is parsed."""
        stems = []
        for _, source in imports_in(module.nodes):
            if isinstance(whole := self.source_of(module, source), Package):
                stems += [whole.stem, os.path.join(whole.stem, source.member)]
        return sorted({path for stem in stems if (path := self.file_of(stem))} - {module.path})
