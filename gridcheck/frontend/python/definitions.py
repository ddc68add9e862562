"""Lowers Python's functions, classes and globals, each when it is first needed."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from functools import partial

from gridcheck.frontend.python.modules import MLX_API, TORCH_API, Meaning, Module, Modules, TopName, imports_in
from gridcheck.frontend.python.scope import Scope, after, apply, read, store, string
from gridcheck.frontend.python.sites import Sites
from gridcheck.frontend.python.statements import StatementLowering
from gridcheck.frontend.python.syntax import (
    Def,
    bound_names,
    in_scope,
    last_name,
    names_in,
    parameters_of,
)
from gridcheck.ir import nodes as ir
from gridcheck.ir.python import OBJECT, Note, Trait
from gridcheck.ir.types import BOOL, ReferenceType
from gridcheck.project.text import text_or_nothing

_CONSTRUCTORS = ("__init__", "__post_init__", "__new__")
_MOST_CONSTRUCTIONS = 8
_DECLARED = re.compile(r"(?:\w+\.)*(?:Optional\[)?(?:\w+\.)*(int|bool|float|str|array|Tensor)(\]| \| None)?")


class PythonDefinitions:
    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self._sites: dict[Module, Sites | None] = {}
        self._functions: dict[ast.AST, ir.Function] = {}
        self._globals: dict[TopName, ir.Global] = {}

    def sites(self, module: Module) -> Sites:
        if (found := self._sites.get(module)) is None:
            self._sites[module] = None  # modules may import each other
            with module.reads:
                paths = (
                    path
                    for path in self.modules.imported_files(module)
                    if any(api in text_or_nothing(path) for api in (MLX_API, TORCH_API))
                )
                others = [other for other in map(self.modules.module, paths) if self._sites.get(other, True)]
                found = self._sites[module] = Sites(module, [self.sites(other) for other in others])
        return found

    def function(self, module: Module, node: Def | None) -> ir.Function:
        """One that is inside no other, or with None, the module's own statements."""
        key = node or module.tree
        if key not in self._functions:
            scope = Scope(module, owner=module.functions[node] if node else None)
            self._functions[key] = self._declare(node, scope) if node else self._script(module)
        return self._functions[key]

    def callee(self, meaning: Meaning | None) -> ir.Function | None:
        if isinstance(meaning, TopName) and isinstance(node := meaning.module.definitions.get(meaning.name), Def):
            return None if self._wrappers(node, Scope(meaning.module)) else self.function(meaning.module, node)
        return None

    def method(self, module: Module, owner: ast.ClassDef, name: str) -> ir.Function | None:
        """What `self.name(...)` calls, if the class itself defines it and none in the module overrides it."""
        family = {owner, *_subclasses(module, owner)}
        found = [node for node, home in module.functions.items() if home in family and node.name == name]
        if len(found) != 1 or module.functions[found[0]] is not owner or self._wrappers(found[0], Scope(module)):
            return None
        function = self.function(module, found[0])
        return function if function.attributes.keys().isdisjoint((Trait.PROPERTY, Trait.OF_CLASS)) else None

    def variable(self, member: TopName) -> ir.Global:
        """One that functions rebind is unknown, unless it keeps a kernel. It is then read as on first use."""
        if member not in self._globals:
            module, name = member
            at = ir.Location(module.path, module.makers[name][0].lineno if name in module.makers else 1)
            steady = name in module.makers and (name not in module.rebound or self.sites(module).is_kept(name))
            self._globals[member] = variable = ir.Global(name, f"{module.path}:{name}", OBJECT, at, steady, True)
            if steady:
                variable.load_initializer = partial(self._initializer, member, at)
        return self._globals[member]

    def _initializer(self, member: TopName, at: ir.Location) -> ir.Expr:
        """The top-level statements that the value depends on. A name that one statement makes is read as a global."""
        module, name = member
        with module.reads:
            names, chosen = [name], dict[ast.stmt, None]()
            for each in names:
                for statement in module.makers.get(each, ()):
                    chosen[statement] = None
                    used = names_in(in_scope([statement]))
                    changing = {other for other in used if len(module.makers.get(other, ())) > 1}
                    names += sorted({*changing, *bound_names([statement])} - {*names, *module.imports})
            scope = Scope(module, variables={each: ir.Variable(each, OBJECT, at) for each in names})
            body = StatementLowering(self, scope).block(sorted(chosen, key=lambda each: each.lineno), at)
            value = read(scope.variables[name])
            value = apply("mutated", at, value, string(name)) if name in module.mutated else value
            return after([*(ir.Declare(at, each, None) for each in scope.variables.values()), body], value, at)

    def _script(self, module: Module) -> ir.Function:
        at, lines = ir.Location(module.path, 1), module.text.count("\n") + 1

        def body() -> ir.Body:
            names = [
                name for name in bound_names(module.tree.body) if name not in (*module.definitions, *module.imports)
            ]
            scope = Scope(module, function=script, variables={name: ir.Variable(name, OBJECT, at) for name in names})
            with module.reads:
                block = StatementLowering(self, scope).block(module.tree.body, at)
            return ir.Body(
                (), ir.Block(at, (*(ir.Declare(at, each, None) for each in scope.variables.values()), block))
            )

        script: ir.Function = ir.Function(
            "<module>", f"{self._label(module)}:", at, lines, OBJECT, (), (), load_body=body
        )
        return script

    def _label(self, module: Module) -> str:
        return self.modules.tree.relative(module.path)

    def _wrappers(self, node: Def, scope: Scope) -> list[ast.expr]:
        """The project's own decorators. Those of libraries cache, compile or register, and leave the calls alone."""
        lowering = StatementLowering(self, scope)
        named = ((each, each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list)
        return [each for each, name in named if isinstance(lowering.meaning(name), TopName)]

    def function_value(self, node: Def | ast.Lambda, scope: Scope) -> ir.Expr:
        at = scope.at(node)
        if isinstance(node, Def) and node in scope.module.functions:
            value: ir.Expr = ir.FunctionRef(OBJECT, self.function(scope.module, node))
        else:
            value = ir.Lambda(OBJECT, self._declare(node, scope, nested=True))
        for wrapper in reversed(self._wrappers(node, scope)) if isinstance(node, Def) else ():
            value = apply("call", at, StatementLowering(self, scope).value(wrapper), apply("tuple", at, value))
        return value

    def _declare(self, node: Def | ast.Lambda, outer: Scope, nested: bool = False) -> ir.Function:
        """A nested function goes by the name of the one around it, as a C++ lambda does."""
        arguments, own = node.args, getattr(node, "name", "<lambda>")
        name = f"{outer.owner.name}::{own}" if outer.owner else own
        key = f"{self._label(outer.module)}:{name}"
        if nested or sum(each.name == own and home is outer.owner for each, home in outer.module.functions.items()) > 1:
            key += f":{node.lineno}:{node.col_offset}"
        decorators = [last_name(each).removeprefix("cached_") for each in getattr(node, "decorator_list", ())]
        traits = {str(each): "" for each in (Trait.STATIC, Trait.OF_CLASS, Trait.PROPERTY) if each in decorators}
        traits[Trait.POSITIONAL] = str(len(arguments.posonlyargs) + len(arguments.args))
        traits[Trait.OPTIONAL] = " ".join(each.arg for each, default in parameters_of(arguments) if default)
        starred = ((Trait.REST, arguments.vararg), (Trait.KEYWORDS, arguments.kwarg))
        traits.update((trait, each.arg) for trait, each in starred if each)
        names = tuple(each.arg for each, _ in parameters_of(arguments))
        function = ir.Function(
            outer.function.name if nested and outer.function else name,
            key,
            outer.at(node),
            node.end_lineno or node.lineno,
            OBJECT,
            (OBJECT,) * len(names),
            names,
            attributes=traits,
        )
        scope = outer.inner()
        scope.function = outer.function or function
        if not nested and outer.owner and names and traits.keys().isdisjoint((Trait.STATIC, Trait.OF_CLASS)):
            scope.receiver, scope.constructing = names[0] if own != "__new__" else "", own in _CONSTRUCTORS
        function.load_body = partial(self._body, node, scope, outer, not nested)
        return function

    def _body(self, node: Def | ast.Lambda, scope: Scope, outer: Scope, outermost: bool) -> ir.Body:
        with scope.module.reads:
            at = scope.at(node)
            body: list[ast.stmt] = node.body if isinstance(node, Def) else [ast.Return(node.body, lineno=node.lineno)]
            nodes = list(in_scope(body))
            shared = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
            captured = names_in(part for each in nodes if isinstance(each, Def | ast.Lambda) for part in ast.walk(each))
            parameters = {each.arg: ir.Variable(each.arg, OBJECT, at) for each, _ in parameters_of(node.args)}
            scope.imports = dict(imports_in(nodes))
            start: list[ir.Stmt] = []
            for name in dict.fromkeys((*parameters, *bound_names(body))):
                given = parameters.get(name)
                if name in captured and name not in shared:  # it lives on for as long as a closure does
                    scope.variables[name] = ir.Variable(name, ReferenceType(OBJECT), at)
                    cell = apply("cell", at, *([read(given)] if given else []))
                    start.append(ir.Declare(at, scope.variables[name], ir.Deref(OBJECT, cell, at)))
                elif given or name not in (*shared, *scope.imports):
                    scope.variables[name] = given or ir.Variable(name, OBJECT, at)
                    start += [] if given else [ir.Declare(at, scope.variables[name], None)]
            start += self._arrival(node.args, scope, outer, at)
            if outermost and scope.owner and scope.receiver and not scope.constructing:
                receiver = read(scope.variables[scope.receiver])
                owner = StatementLowering(self, outer).value(ast.Name(scope.owner.name, lineno=at.line))
                start.append(
                    store(
                        receiver,
                        apply("receiver", at, receiver, owner, *self._constructions(scope.module, scope.owner)),
                        at,
                    )
                )
            lowering = StatementLowering(self, scope)
            statements = (*start, lowering.block(body, at), ir.Return(at, lowering.value(None)))
            return ir.Body(tuple(parameters.values()), ir.Block(at, statements))

    def _constructions(self, module: Module, owner: ast.ClassDef) -> list[ir.Expr]:
        """The arguments of each call that builds a wrapper of a kernel, if those calls are its only uses in the tree.

        An argument that depends on its caller's locals is left open.
        """
        starts = (node for node, home in module.functions.items() if home is owner and node.name in _CONSTRUCTORS)
        if not any(self.sites(module).is_kept(field.attr) for node in starts for field in module.stores[node][0]):
            return []
        found: list[ir.Expr] = []
        for user in map(self.modules.module, self.modules.naming(owner.name)[: _MOST_CONSTRUCTIONS + 1]):
            lowering = StatementLowering(self, Scope(user))
            classes = (node for node in user.nodes if isinstance(node, ast.ClassDef))
            if any(owner.name in map(last_name, node.bases) for node in classes):
                return []
            for call in (node for node in user.nodes if isinstance(node, ast.Call) and last_name(node) == owner.name):
                if lowering.meaning(call.func) != TopName(module, owner.name):
                    continue
                if any(isinstance(each, ast.Starred) for each in call.args) or not all(k.arg for k in call.keywords):
                    return []
                found.append(_fixed_arguments(lowering, call))
        is_whole = len(self.modules.naming(owner.name)) <= _MOST_CONSTRUCTIONS >= len(found)
        return found if is_whole else []

    def _arrival(self, arguments: ast.arguments, scope: Scope, outer: Scope, at: ir.Location) -> Iterator[ir.Stmt]:
        """Fills in defaults, and gives an unknown argument the type that its annotation or its default shows."""
        for parameter, default in parameters_of(arguments):
            place = read(scope.variables[parameter.arg])
            if default is not None:
                filled = store(place, StatementLowering(self, outer).value(default), at)
                yield ir.If(at, apply("is missing", at, place, result=BOOL), filled, None)
            plain = type(default.value).__name__ if isinstance(default, ast.Constant) else ""
            written = ast.unparse(parameter.annotation).strip("'") if parameter.annotation else plain
            if parameter not in (arguments.vararg, arguments.kwarg) and (found := _DECLARED.fullmatch(written)):
                kind = "declared or none" if found[2] or plain == "NoneType" else "declared"
                yield store(place, apply(kind, at, place, string(found[1])), at)

    def class_value(self, node: ast.ClassDef, outer: Scope) -> ir.Expr:
        at, scope = outer.at(node), outer.inner()
        scope.variables = {name: ir.Variable(name, OBJECT, at) for name in bound_names(node.body)}
        lowering = StatementLowering(self, scope)
        setters = [each for each in node.body if "setter" in map(last_name, getattr(each, "decorator_list", ()))]
        body = lowering.block((each for each in node.body if each not in setters), at)
        names = {note: sorted(found) for note, found in self._changed_fields(outer.module, node).items()}
        names[Note.FIELDS] = [last_name(each.target) for each in node.body if isinstance(each, ast.AnnAssign)]
        members = {name: read(variable) for name, variable in scope.variables.items()}
        members.update((note, apply("tuple", at, *map(string, found))) for note, found in names.items())
        bases = apply("tuple", at, *map(StatementLowering(self, outer).value, node.bases))
        pairs = (part for name, value in members.items() for part in (string(name), value))
        declared = [ir.Declare(at, variable, None) for variable in scope.variables.values()]
        return after([*declared, body], apply("class", at, string(node.name), bases, *pairs), at)

    def _changed_fields(self, module: Module, owner: ast.ClassDef) -> dict[Note, set[str]]:
        """What the module may change in an object once it is built. A field that keeps a kernel is as on first use."""
        below = _subclasses(module, owner)
        rebound = {name for each in below for name in bound_names(each.body)} - {*_CONSTRUCTORS}
        mutated: set[str] = set()
        for function, home in module.functions.items():
            own = function.args.args[0].arg if home and function.args.args else ""
            unrelated = home not in below and (home is not owner or function.name in _CONSTRUCTORS)
            stored, changed = module.stores[function]
            rebound.update(_fields(stored, own if unrelated else ""))
            mutated.update(_fields(changed, own if unrelated else ""))
        return {Note.REBOUND: {name for name in rebound if not self.sites(module).is_kept(name)}, Note.MUTATED: mutated}


def _fixed_arguments(lowering: StatementLowering, call: ast.Call) -> ir.Expr:
    module, at = lowering.scope.module, lowering.scope.at(call)
    holder = module.holder(call.lineno)
    varying = {name for name, makers in module.makers.items() if makers[1:]}
    for node in ast.walk(holder) if holder else in_scope(module.tree.body):
        if isinstance(node, ast.For | ast.comprehension):
            varying |= names_in(ast.walk(node.target))
        elif holder:
            varying.update(
                [node.arg] if isinstance(node, ast.arg) else bound_names([node] * isinstance(node, ast.Name))
            )

    def fixed(node: ast.expr) -> ir.Expr:
        is_fixed = varying.isdisjoint(names_in(ast.walk(node)))
        return lowering.value(node) if is_fixed else apply("constant", at, string("Ellipsis"))

    named = (part for each in call.keywords for part in (string(each.arg or ""), fixed(each.value)))
    return apply("tuple", at, apply("tuple", at, *map(fixed, call.args)), apply("dict", at, *named))


def _fields(places: Iterable[ast.Attribute], but_of: str) -> Iterator[str]:
    return (each.attr for each in places if not (isinstance(each.value, ast.Name) and each.value.id == but_of))


def _subclasses(module: Module, owner: ast.ClassDef) -> list[ast.ClassDef]:
    found = [owner]
    for base in found:
        classes = (each for each in module.top if isinstance(each, ast.ClassDef) and each not in found)
        found += [each for each in classes if base.name in map(last_name, each.bases)]
    return found[1:]
