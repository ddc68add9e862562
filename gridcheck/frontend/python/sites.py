"""Finds the calls that launch, by following which names can hold a library of shaders or a kernel.

It goes by names alone, and ignores order. The evaluator then works out what each call really does.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Flag, auto

from gridcheck.frontend.python.modules import MLX_API, MLX_KEYWORD, TORCH_API, Module, imports_in
from gridcheck.frontend.python.syntax import Def, bound_names, last_name, parameters_of

_LOOKUPS = frozenset(("get", "setdefault", "pop", "values", "items"))
_STORES = frozenset(("setdefault", "append", "update"))
_PASSING = frozenset(("partial", "dict", "list", "tuple", "cast", "SimpleNamespace"))


class Holds(Flag):
    """A container holds what its items do."""

    NOTHING = 0
    LIBRARY = auto()
    KERNEL = auto()


# A local is keyed by its outermost function. Globals, attributes and results are keyed by their bare names.
_Key = tuple[Def | str, str]
_GLOBAL, _ATTRIBUTE, _RESULT = "global", "attribute", "result"


class Sites:
    """`others` are those of the modules that this one imports."""

    def __init__(self, module: Module, others: list[Sites]) -> None:
        self.calls: set[ast.Call] = set()
        self._holds: dict[_Key, Holds] = defaultdict(lambda: Holds.NOTHING)
        for other in others:
            for key, held in other._holds.items():
                self._holds[key] |= held
        if not (others or any(word in module.text for word in (MLX_API, MLX_KEYWORD, TORCH_API))):
            return
        self._aliases = {name: source.member for name, source in imports_in(module.nodes) if source.member}
        self._named: dict[str, list[tuple[Def, bool]]] = defaultdict(list)
        self._locals: dict[Def | None, set[str]] = {None: set()}
        scopes: dict[Def | None, list[ast.AST]] = {None: [*module.top]}
        for function, owner in module.functions.items():
            scopes[function] = nodes = list(ast.walk(function))
            self._named[owner.name if owner and function.name == "__init__" else function.name].append(
                (function, owner is not None and "staticmethod" not in map(last_name, function.decorator_list))
            )
            own = {*bound_names(function.body), *(node.arg for node in nodes if isinstance(node, ast.arg))}
            self._locals[function] = own - {name for n in nodes if isinstance(n, ast.Global) for name in n.names}
        for owner in filter(None, dict.fromkeys(module.functions.values())):
            scopes[None] += [node for node in owner.body if isinstance(node, ast.Assign | ast.AnnAssign)]
        flows = [flow for scope, nodes in scopes.items() for node in nodes for flow in self._flows(node, scope)]
        self._spread(flows)
        calls = ((node, scope) for scope, nodes in scopes.items() for node in nodes if isinstance(node, ast.Call))
        self.calls = {call for call, scope in calls if self._launches(call, scope)}

    def is_kept(self, name: str) -> bool:
        """Whether a global or an attribute of this name can hold a library or a kernel."""
        return bool(self._holds[_GLOBAL, name] | self._holds[_ATTRIBUTE, name])

    def _launches(self, call: ast.Call, scope: Def | None) -> bool:
        keywords = {keyword.arg for keyword in call.keywords}
        if keywords >= {MLX_KEYWORD, "grid", "threadgroup"} and last_name(call) not in (*self._named, *_PASSING):
            return True
        return Holds.KERNEL in self._of(call.func, scope) and last_name(call) not in _LOOKUPS | _STORES

    def _spread(self, flows: list[tuple[_Key, ast.expr, Def | None]]) -> None:
        grew = True
        while grew:
            grew = False
            for key, value, scope in flows:
                if (held := self._of(value, scope)) and held not in self._holds[key]:
                    self._holds[key] |= held
                    grew = True

    def _flows(self, node: ast.AST, scope: Def | None) -> Iterator[tuple[_Key, ast.expr, Def | None]]:
        pairs: list[tuple[ast.expr, ast.expr]] = []
        match node:
            case ast.Assign(targets, value):
                pairs = [(target, value) for target in targets]
            case ast.AnnAssign(target, _, ast.expr() as value) | ast.NamedExpr(target, value):
                pairs = [(target, value)]
            case ast.For(target, value) | ast.comprehension(target, value):
                pairs = [(target, value)]
            case ast.FunctionDef() if scope is not None:
                is_property = any(last_name(each).endswith("property") for each in node.decorator_list)
                results = (inner.value for inner in ast.walk(node) if isinstance(inner, ast.Return) and inner.value)
                yield from (((_ATTRIBUTE if is_property else _RESULT, node.name), each, scope) for each in results)
            case ast.Call(ast.Attribute(container, method), [*_, value]) if method in _STORES:
                pairs = [(container, value)]
            case ast.Call():
                for callee, is_method in self._named.get(last_name(node), ()):
                    names = [each.arg for each, _ in parameters_of(callee.args)][is_method:]
                    given = [*zip(names, node.args, strict=False), *((k.arg or "", k.value) for k in node.keywords)]
                    yield from (((callee, name), value, scope) for name, value in given)
        for target, value in pairs:
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
                pairs += zip(target.elts, value.elts, strict=True)
            else:
                yield from ((key, value, scope) for key in self._keys(target, scope))

    def _keys(self, place: ast.expr, scope: Def | None) -> list[_Key]:
        match place:
            case ast.Name(name) if scope is not None and name in self._locals[scope]:
                return [(scope, name)]
            case ast.Name(name):
                return [(_GLOBAL, self._aliases.get(name, name))]
            case ast.Attribute(_, name):
                return [(_ATTRIBUTE, name), (_GLOBAL, name)]
            case ast.Subscript(inner):
                return self._keys(inner, scope)
            case ast.Tuple(items):
                return [key for item in items for key in self._keys(item, scope)]
        return []

    def _of(self, node: ast.expr, scope: Def | None) -> Holds:
        inner: Iterable[ast.expr] = ()
        held = Holds.NOTHING
        match node:
            case ast.Name() | ast.Attribute():
                if isinstance(node, ast.Attribute) and Holds.LIBRARY in self._of(node.value, scope):
                    return Holds.KERNEL
                for key in self._keys(node, scope):
                    held |= self._holds.get(key, held)
            case ast.Call():
                name = self._aliases.get(last_name(node), last_name(node))
                if name in (MLX_API, TORCH_API) and name not in self._named:
                    return Holds.KERNEL if name == MLX_API else Holds.LIBRARY
                if name == "getattr" and node.args and Holds.LIBRARY in self._of(node.args[0], scope):
                    return Holds.KERNEL
                held = self._holds.get((_RESULT, name), held)
                if name in _LOOKUPS and isinstance(node.func, ast.Attribute):
                    inner = [node.func.value, *node.args[1:]]
                elif name in _PASSING:
                    inner = [*node.args, *(keyword.value for keyword in node.keywords)]
            case ast.Subscript(value) | ast.NamedExpr(_, value) | ast.DictComp(_, value) | ast.ListComp(value):
                inner = [value]
            case ast.IfExp(_, then, otherwise):
                inner = [then, otherwise]
            case ast.BoolOp(_, items) | ast.Tuple(items) | ast.List(items) | ast.Dict(_, items):
                inner = items
        for each in inner:
            held |= self._of(each, scope)
        return held
