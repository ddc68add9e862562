"""Lowers Python's expressions, and the targets that it assigns to."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from gridcheck.frontend.python.modules import MLX_API, TORCH_API, External, Import, Meaning, Package, TopName
from gridcheck.frontend.python.scope import Lowerer, Scope, after, apply, held, number, read, store, string
from gridcheck.frontend.python.syntax import Comprehension, in_scope, names_in
from gridcheck.ir import nodes as ir
from gridcheck.ir.python import LAUNCH, OBJECT, Trait
from gridcheck.ir.types import BOOL, LONG

OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.MatMult: "@",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


class ExpressionLowering:
    def __init__(self, definitions: Lowerer, scope: Scope) -> None:
        self.definitions, self.scope = definitions, scope

    def test(self, node: ast.expr) -> ir.Expr:
        at = self.scope.at(node)
        if isinstance(node, ast.BoolOp):
            return _joined("&&" if isinstance(node.op, ast.And) else "||", map(self.test, node.values), at)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return ir.Unary(BOOL, "!", self.test(node.operand))
        return apply("truth", at, self.value(node), result=BOOL)

    def value(self, node: ast.expr | None) -> ir.Expr:
        if node is None:
            return apply("constant", self.scope.at(self.scope.module.tree), string("None"))
        at = self.scope.at(node)
        match node:
            case ast.Constant(str(text)):
                return string(text)
            case ast.Constant(value) if type(value) is int:
                return number(value)
            case ast.Constant(value):
                return apply("constant", at, string(repr(value)))
            case ast.Name() | ast.Attribute():
                return self._named(node)
            case ast.JoinedStr(parts):
                return apply("concatenate", at, *map(self.value, parts))
            case ast.FormattedValue(value, _, specification):
                return apply("format", at, self.value(value), self.value(specification or ast.Constant("")))
            case ast.Tuple(items):
                return apply("tuple", at, *map(self.value, items))
            case ast.List(items) | ast.Set(items):
                return apply("list", at, *map(self.value, items))
            case ast.Starred(value):
                return apply("spread", at, self.value(value))
            case ast.Dict(keys, values):
                return self._dictionary([self.value(key) if key else None for key in keys], values, at)
            case ast.Subscript(base, index):
                return apply("item", at, self.value(base), self.value(index))
            case ast.Slice(lower, upper, step):
                return apply("slice", at, *map(self.value, (lower, upper, step)))
            case ast.BinOp(left, op, right):
                return apply("binary", at, string(OPERATORS[type(op)]), self.value(left), self.value(right))
            case ast.UnaryOp(ast.USub(), ast.Constant(value)) if type(value) is int:
                return number(-value)
            case ast.UnaryOp(ast.Not()):
                return apply("flag", at, self.test(node))
            case ast.UnaryOp(op, operand):
                first = number(-1 if isinstance(op, ast.Invert) else 0)
                return apply("binary", at, string("+" if isinstance(op, ast.UAdd) else "-"), first, self.value(operand))
            case ast.Compare(left, ops, rights):
                pairs = zip(ops, pairwise([left, *rights]), strict=True)
                each = [apply("compare", at, string(OPERATORS[type(op)]), *map(self.value, two)) for op, two in pairs]
                truths = (apply("truth", at, one, result=BOOL) for one in each)
                return apply("flag", at, _joined("&&", truths, at)) if each[1:] else each[0]
            case ast.BoolOp(op, [first_node, *rest]):
                declare, first = held(self.value(first_node), at)
                other = self.value(ast.copy_location(ast.BoolOp(op, rest), node) if rest[1:] else rest[0])
                sides = (other, first) if isinstance(op, ast.And) else (first, other)
                return after([declare], ir.Conditional(OBJECT, apply("truth", at, first, result=BOOL), *sides), at)
            case ast.IfExp(condition, then, otherwise):
                return ir.Conditional(OBJECT, self.test(condition), self.value(then), self.value(otherwise))
            case ast.NamedExpr(target, value):
                return after(self.assign(target, self.value(value)), self._named(target), at)
            case ast.Call():
                return self._call(node)
            case ast.Lambda():
                return self.definitions.function_value(node, self.scope)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Await(value):
                return self.value(value)
        return ir.Unsupported(OBJECT, f"Python's `{type(node).__name__.lower()}`", at)

    def meaning(self, node: ast.expr) -> Meaning | None:
        """What a name, or a dotted name of modules, stands for. None if it takes evaluating."""
        modules, module = self.definitions.modules, self.scope.module
        if isinstance(node, ast.Attribute):
            outer = self.meaning(node.value)
            return modules.within(outer, node.attr) if isinstance(outer, External | Package) else None
        if not isinstance(node, ast.Name) or isinstance(found := self.scope.find(node.id), ir.Variable):
            return None
        if isinstance(found, Import):
            return modules.imported(module, found)
        return modules.meaning(module, node.id) or (None if node.id in module.imports else External(node.id))

    def _named(self, node: ast.Name | ast.Attribute) -> ir.Expr:
        at = self.scope.at(node)
        match self.meaning(node):
            case External("__file__"):
                return string(at.path)
            case External("__name__"):
                return string("__main__")
            case External(name):
                return apply("external", at, string(name))
            case TopName() as member:
                return ir.GlobalRef(OBJECT, self.definitions.variable(member))
        if isinstance(node, ast.Attribute):
            return apply("attribute", at, self.value(node.value), string(node.attr))
        found = self.scope.find(node.id)
        return read(found) if isinstance(found, ir.Variable) else apply("unknown", at, string(f"`{node.id}`"))

    def _dictionary(self, keys: Sequence[ir.Expr | None], values: Iterable[ast.expr], at: ir.Location) -> ir.Expr:
        """A key of None stands for `**`."""
        pairs = zip(keys, map(self.value, values), strict=True)
        return apply("dict", at, *(part for key, value in pairs for part in (key or apply("missing", at), value)))

    def _call(self, node: ast.Call) -> ir.Expr:
        at, scope = self.scope.at(node), self.scope
        callee, arguments = self.definitions.callee(self.meaning(node.func)), node.args
        match node.func:
            case ast.Attribute(ast.Name(scope.receiver) as receiver, name) if scope.owner:
                callee = self.definitions.method(scope.module, scope.owner, name)
                arguments = arguments if callee and Trait.STATIC in callee.attributes else [receiver, *arguments]
            case ast.Name("super") if scope.owner and scope.receiver:
                return apply("super", at, *(self._named(ast.Name(name)) for name in (scope.owner.name, scope.receiver)))
        if callee and (given := _in_order(callee, arguments, node.keywords)) is not None:
            values = (apply("missing", at) if each is None else self.value(each) for each in given)
            return ir.Call(OBJECT, callee, None, tuple(values), at)
        names = [string(keyword.arg) if keyword.arg else None for keyword in node.keywords]
        if node in self.definitions.sites(scope.module).calls:
            kind, target = LAUNCH, [self.value(node.func)]
        elif isinstance(node.func, ast.Attribute) and self.meaning(node.func) is None:
            kind, target = "call method", [self.value(node.func.value), string(node.func.attr)]
        else:
            kind, target = "call", [self.value(node.func)]
        return apply(
            kind,
            at,
            *target,
            apply("tuple", at, *map(self.value, node.args)),
            *([self._dictionary(names, (keyword.value for keyword in node.keywords), at)] if names else []),
        )

    def _comprehension(self, node: Comprehension) -> ir.Expr:
        at = self.scope.at(node)
        inner = ExpressionLowering(self.definitions, self.scope.inner())
        names = names_in(part for generator in node.generators for part in ast.walk(generator.target))
        inner.scope.variables = {name: ir.Variable(name, OBJECT, at) for name in sorted(names)}
        declare, result = held(apply("dict" if isinstance(node, ast.DictComp) else "list", at), at)

        def nested(depth: int) -> ir.Stmt:
            if depth == len(node.generators):
                if isinstance(node, ast.DictComp):
                    return ir.Evaluate(at, apply("set item", at, result, *map(inner.value, (node.key, node.value))))
                return ir.Evaluate(at, apply("append", at, result, inner.value(node.elt)))
            generator = node.generators[depth]
            body = nested(depth + 1)
            for condition in reversed(generator.ifs):
                body = ir.If(at, inner.test(condition), body, None)
            return inner.loop(generator.target, (inner if depth else self).value(generator.iter), lambda: body, node)

        declared = [ir.Declare(at, variable, None) for variable in inner.scope.variables.values()]
        return after([declare, *declared, nested(0)], result, at)

    def loop(self, target: ast.expr, items: ir.Expr, body: Callable[[], ir.Stmt], whole: ast.AST) -> ir.Stmt:
        """A loop that writes a kernel's source is of no use unless its rounds are known one by one."""
        at, text = self.scope.at(target), self.scope.module.text
        writes_source = _writes_source(whole, MLX_API in text or TORCH_API in text)
        declare, sequence = held(apply("listed" if writes_source else "iterate", at, items), at)
        position = ir.Variable(target.id if isinstance(target, ast.Name) else "item", LONG, at)
        condition = ir.Binary(BOOL, "<", read(position), apply("count", at, sequence, result=LONG), at)
        round_ = ir.Block(at, (*self.assign(target, apply("element", at, sequence, read(position))), body()))
        repeat = ir.Loop(at, condition, ir.Increment(LONG, read(position), 1, False, at), round_)
        return ir.Block(at, (declare, ir.Declare(at, position, number(0)), repeat))

    def assign(self, target: ast.expr, value: ir.Expr) -> list[ir.Stmt]:
        at, scope = self.scope.at(target), self.scope
        match target:
            case ast.Name(name) if isinstance(found := scope.find(name), ir.Variable):
                return [store(read(found), value, at)]
            case ast.Name() | ast.Attribute() if isinstance(member := self.meaning(target), TopName):
                return [
                    store(
                        ir.GlobalRef(OBJECT, self.definitions.variable(member)), apply("keep", at, value, number(1)), at
                    )
                ]
            case ast.Attribute(base, name):
                kept = value if scope.constructing else apply("keep", at, value, number(0))
                return [ir.Evaluate(at, apply("set attribute", at, self.value(base), string(name), kept))]
            case ast.Subscript(base, index):
                return [ir.Evaluate(at, apply("set item", at, self.value(base), self.value(index), value))]
            case ast.Starred(inner):
                return self.assign(inner, value)
            case ast.Tuple(items) | ast.List(items):
                star = next((index for index, item in enumerate(items) if isinstance(item, ast.Starred)), -1)
                declare, whole = held(apply("unpack", at, value, number(len(items)), number(star)), at)
                parts = (self.assign(item, apply("element", at, whole, number(i))) for i, item in enumerate(items))
                return [declare, *(statement for part in parts for statement in part)]
        return [ir.Evaluate(at, value)]


def _joined(op: str, conditions: Iterable[ir.Expr], at: ir.Location) -> ir.Expr:
    result, *others = conditions
    for other in others:
        result = ir.Binary(BOOL, op, result, other, at)
    return result


def _in_order(callee: ir.Function, given: list[ast.expr], keywords: list[ast.keyword]) -> list[ast.expr | None] | None:
    """The argument for each parameter, or None if only evaluating can tell."""
    names, traits = callee.parameter_names, callee.attributes
    count = int(traits[Trait.POSITIONAL])
    others = [each for each in keywords if each.arg not in names]
    if any(isinstance(each, ast.Starred) for each in given[:count]) or any(each.arg is None for each in keywords):
        return None
    if (given[count:] and Trait.REST not in traits) or (others and Trait.KEYWORDS not in traits):
        return None
    by_name = dict(zip(names[:count], given, strict=False)) | {each.arg: each.value for each in keywords}
    if Trait.REST in traits:
        by_name[traits[Trait.REST]] = ast.Tuple(given[count:])
    if Trait.KEYWORDS in traits:
        by_name[traits[Trait.KEYWORDS]] = ast.Dict([ast.Constant(k.arg) for k in others], [k.value for k in others])
    return [by_name.get(name) for name in names]


def _writes_source(loop: ast.AST, beside_kernels: bool) -> bool:
    """Whether it has pieces of Metal or, where kernels are made, formats strings. An error's message is neither."""
    nodes = list(in_scope([loop]))
    messages = {part for node in nodes if isinstance(node, ast.Raise | ast.Assert) for part in ast.walk(node)}
    return any(
        beside_kernels if isinstance(node, ast.JoinedStr) else isinstance(node, ast.Constant) and ";" in str(node.value)
        for node in nodes
        if node not in messages
    )
