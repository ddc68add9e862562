"""Answers the analysis's questions about Python files, and leaves the rest to the program of the other languages."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator

from gridcheck.frontend.host.program import HostProgram
from gridcheck.frontend.python.definitions import PythonDefinitions
from gridcheck.frontend.python.modules import MLX_API, MLX_KEYWORD, TORCH_API, Module, Modules, TopName, imports_in
from gridcheck.frontend.python.syntax import Def, in_scope, is_main_guard, last_name
from gridcheck.ir import nodes as ir
from gridcheck.ir.program import SourceProblem
from gridcheck.ir.python import LAUNCH
from gridcheck.ir.walk import walk
from gridcheck.project.listing.python import is_python, python_code
from gridcheck.project.text import line_of
from gridcheck.project.tree import SourceTree

_MOST_CALLING_FILES = 24
_CALLED_UNSEEN = re.compile(r"__\w+__|forward|backward|<module>")


class MixedProgram(HostProgram):
    """No call leads from one language to another. The launches in Python's `tests` are not looked for."""

    def __init__(self, tree: SourceTree, tests: Collection[str] = ()) -> None:
        super().__init__(tree)
        self._tests = tests
        self._modules = Modules.of(tree)
        self._python = PythonDefinitions(self._modules)

    def _module(self, path: str) -> Module:
        module = self._modules.module(path)
        self._note([path, *self._modules.imported_files(module)], [path])
        return module

    def _launching(self, path: str | None) -> list[str]:
        found = self._modules.launching() if path is None else [path] if is_python(path) else []
        return [each for each in found if each not in self._tests]

    def _lines(self, path: str) -> list[int]:
        """Those that launch. In a file that does not parse, the text has to tell."""
        module = self._module(path)
        if module.problem is None:
            return sorted({call.lineno for call in self._python.sites(module).calls})
        code = python_code(module.text)
        found = [*re.finditer(rf"\b{MLX_KEYWORD}\s*=", code)] or [*re.finditer(rf"\b({MLX_API}|{TORCH_API})\b", code)]
        return [line_of(code, match.start()) for match in found]

    def problems_of(self, paths: Iterable[str]) -> list[SourceProblem]:
        paths = list(paths)
        own = (self._modules.module(path).problem for path in paths if is_python(path))
        return [*super().problems_of(paths), *filter(None, own)]

    def mentions(self, identifier: str, path: str | None = None) -> list[ir.Location]:
        """Without a path nothing is parsed, so a Python file that may launch is given by its first line."""
        found = [] if path and is_python(path) else super().mentions(identifier, path)
        for each in self._launching(path) if identifier == LAUNCH else ():
            found += [ir.Location(each, line) for line in (self._lines(each) if path else [1])]
        return found

    def functions_calling(self, short_name: str, path: str | None = None) -> list[ir.Function]:
        found = [] if path and is_python(path) else super().functions_calling(short_name, path)
        for module in map(self._module, self._launching(path) if short_name == LAUNCH else ()):
            holders = () if module.problem else dict.fromkeys(map(module.holder, self._lines(module.path)))
            found = [*found, *(self._python.function(module, holder) for holder in holders)]
        return found

    def unread_uses(self, short_name: str, path: str | None = None) -> list[tuple[ir.Location, str]]:
        if path and is_python(path):
            return []
        return [use for use in super().unread_uses(short_name, path) if not is_python(use[0].path)]

    def function_at(self, location: ir.Location) -> list[ir.Function]:
        if not is_python(location.path):
            return super().function_at(location)
        module = self._module(location.path)
        holders = dict.fromkeys([module.holder(location.line), *[None] * (location.line == 1)])
        return [] if module.problem else [self._python.function(module, holder) for holder in holders]

    def named(self, qualified_suffix: str) -> list[ir.Function]:
        name = qualified_suffix.rpartition("::")[2]
        modules = map(self._module, self._modules.naming(f"def {name}"))
        found = (self._python.function(module, node) for module in modules for node in module.functions)
        return [
            *super().named(qualified_suffix),
            *(f for f in found if f"::{f.name}".endswith(f"::{qualified_suffix}")),
        ]

    def definitions(self, function: ir.Function) -> list[ir.Function]:
        return [function] if is_python(function.at.path) else super().definitions(function)

    def referring_globals(self, function: ir.Function) -> list[ir.Global]:
        """A module's own statements count as a caller, so no Python global needs to."""
        return [] if is_python(function.at.path) else super().referring_globals(function)

    def callers(self, function: ir.Function) -> list[ir.Function]:
        if not is_python(function.at.path):
            return super().callers(function)
        return self.remembered(("python callers", function.key), lambda: list(self._python_callers(function)))

    def _python_callers(self, function: ir.Function) -> Iterator[ir.Function]:
        """Any use of a method's name may mean it. A demonstration under `__main__` does not speak for all callers."""
        name, home = function.short_name, self._module(function.at.path)
        paths = [] if _CALLED_UNSEEN.fullmatch(name) else self._modules.naming(name)
        own = self._python.variable(TopName(home, name)) if name in home.definitions else None
        for module in map(self._module, paths if len(paths) <= _MOST_CALLING_FILES else ()):
            names = {name, *(alias for alias, source in imports_in(module.nodes) if source.member == name)}
            shown = in_scope(each for each in module.tree.body if not is_main_guard(each))
            scopes: dict[Def | None, Iterable[ast.AST]] = {each: ast.walk(each) for each in module.functions}
            for holder, nodes in (scopes | {None: shown}).items():
                if any(last_name(node) in names for node in nodes if isinstance(node, ast.Name | ast.Attribute)):
                    caller = self._python.function(module, holder)
                    if own is None or _uses(caller, function, own):
                        yield caller


def _uses(caller: ir.Function, function: ir.Function, variable: ir.Global) -> bool:
    return any(
        (isinstance(node, ir.Call) and node.function is function)
        or (isinstance(node, ir.GlobalRef) and node.variable is variable)
        for node in (walk(caller.body.block) if caller.body else ())
    )
