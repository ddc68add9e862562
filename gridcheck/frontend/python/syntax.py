"""What a piece of Python binds, changes and names."""

import ast
from collections.abc import Iterable, Iterator

Def = ast.FunctionDef | ast.AsyncFunctionDef
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
_MUTATORS = frozenset(("append", "extend", "insert", "update", "setdefault", "add", "pop", "remove", "clear", "sort"))


def in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """The nodes and what is in them, in source order, but not the bodies of functions and classes."""
    pending = list(nodes)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [*node.ifs, node.iter]
        elif not isinstance(node, Def | ast.Lambda | ast.ClassDef):
            pending += list(ast.iter_child_nodes(node))[::-1]


def bound_names(nodes: Iterable[ast.AST]) -> Iterator[str]:
    """Once for each binding. Imports are left out."""
    for node in in_scope(nodes):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, Def | ast.ClassDef | ast.ExceptHandler | ast.MatchAs) and node.name:
            yield node.name


def changed_in_place(nodes: Iterable[ast.AST]) -> Iterator[ast.expr]:
    """The containers and objects that these very nodes store into."""
    for node in nodes:
        inner: ast.expr | None = None
        if isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            inner = node.value
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _MUTATORS:
            inner = node.func.value
        while isinstance(inner, ast.Subscript):
            inner = inner.value
        if inner is not None:
            yield inner


def names_in(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name)}


def last_name(node: ast.AST) -> str:
    """`c` of `a.b.c` and of `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def parameters_of(arguments: ast.arguments) -> list[tuple[ast.arg, ast.expr | None]]:
    """Each with its default: those that a position can fill, the keyword-only ones, and then `*` and `**`."""
    positional = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(positional) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    starred = [(each, None) for each in (arguments.vararg, arguments.kwarg) if each]
    return [*zip([*positional, *arguments.kwonlyargs], defaults, strict=True), *starred]


def is_main_guard(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "__name__" in names_in(ast.walk(node.test))
