"""Prints the IR as C-like text, for tests and debugging. Every operator is bracketed, and every cast is shown."""

from __future__ import annotations

import json
from collections.abc import Iterable

from gridcheck.ir import nodes as n
from gridcheck.ir import types as t


def format_type(type_: t.Type) -> str:
    match type_:
        case t.IntType():
            return type_.enum_name or ("bool" if type_.bits == 1 else f"{'i' if type_.signed else 'u'}{type_.bits}")
        case t.FloatType():
            return f"{'bf' if type_.bfloat else 'f'}{8 * type_.size}"
        case t.PointerType() | t.ReferenceType():
            sign = "*" if isinstance(type_, t.PointerType) else "&"
            return f"{'const ' if type_.const else ''}{format_type(type_.target)}{sign}"
        case t.ArrayType():
            return f"{format_type(type_.element)}[{'' if type_.length is None else type_.length}]"
        case t.VectorType():
            return f"{format_type(type_.element)}x{type_.lanes}"
        case t.RecordType():
            return type_.name
        case t.OtherType():
            return type_.spelling
    raise TypeError(type_)


def _list(values: Iterable[n.Expr]) -> str:
    return ", ".join(map(format_expression, values))


def _inline(statement: n.Stmt) -> str:
    return " ".join(line.strip() for line in _lines(statement))


def _variable(variable: n.Variable) -> str:
    attributes = "".join(f" [{name}{value and ':' + value}]" for name, value in variable.attributes.items())
    return f"{format_type(variable.type)} {variable.name}{attributes}"


def _closure(node: n.Lambda) -> str:
    captures = ", ".join([*(item.name for item in node.copies), *(_inline(item)[:-1] for item in node.bindings)])
    body = node.function.body if node.function else None
    if body is None:
        return f"[{captures}] generic"
    return f"[{captures}]({', '.join(map(_variable, body.parameters))}) {_inline(body.block)}"


def format_expression(node: n.Expr) -> str:
    show = format_expression
    match node:
        case n.IntLiteral() | n.FloatLiteral():
            return repr(node.value)
        case n.StringLiteral():
            return json.dumps(node.value, ensure_ascii=False)
        case n.Null():
            return "null"
        case n.Local():
            return node.variable.name
        case n.GlobalRef():
            return "::" + node.variable.name
        case n.FunctionRef():
            return "&" + node.function.name
        case n.This():
            return "this"
        case n.Member():
            return f"{show(node.base)}.{node.name}"
        case n.Swizzle():
            return f"{show(node.base)}.<{','.join(map(str, node.lanes))}>"
        case n.Index():
            return f"{show(node.base)}[{show(node.index)}]"
        case n.Deref():
            return f"(*{show(node.pointer)})"
        case n.AddressOf():
            return "&" + show(node.operand)
        case n.Unary():
            return node.op + show(node.operand)
        case n.Binary():
            return f"({show(node.left)} {node.op} {show(node.right)})"
        case n.Assign():
            return f"({show(node.target)} {node.op}= {show(node.value)})"
        case n.Increment():
            sign = "++" if node.step > 0 else "--"
            return show(node.target) + sign if node.postfix else sign + show(node.target)
        case n.Conditional():
            return f"({show(node.condition)} ? {show(node.then)} : {show(node.otherwise)})"
        case n.Cast():
            return f"cast<{format_type(node.type)}{'&' if node.reference else ''}>({show(node.operand)})"
        case n.Call():
            receiver = "" if node.receiver is None else show(node.receiver) + "."
            return f"{receiver}{node.function.name}({_list(node.arguments)})"
        case n.IndirectCall():
            return f"(*{show(node.target)})({_list(node.arguments)})"
        case n.Construct():
            return f"{node.constructor.name if node.constructor else format_type(node.type)}({_list(node.arguments)})"
        case n.Aggregate():
            return f"{format_type(node.type)}{{{', '.join(f'{key}: {show(value)}' for key, value in node.items)}}}"
        case n.Lambda():
            return _closure(node)
        case n.New():
            return "new" if node.value is None else f"new {show(node.value)}"
        case n.Throw():
            return "throw"
        case n.StatementExpr():
            return f"({_inline(node.block)}{'' if node.value is None else ' ' + show(node.value)})"
        case n.Unsupported():
            return f"unsupported({node.what})"
    raise TypeError(node)


def _indented(statements: Iterable[n.Stmt]) -> list[str]:
    return ["  " + line for statement in statements for line in _lines(statement)]


def _braced(head: str, body: n.Stmt) -> list[str]:
    return [f"{head} {{".lstrip(), *_indented(body.statements if isinstance(body, n.Block) else [body]), "}"]


def _optional(value: n.Expr | None, prefix: str = "") -> str:
    return "" if value is None else prefix + format_expression(value)


def _lines(node: n.Stmt) -> list[str]:
    match node:
        case n.Block():
            return _braced("", node)
        case n.Declare():
            return [f"{_variable(node.variable)}{_optional(node.value, ' = ')};"]
        case n.Unpack():
            return [f"[{', '.join(map(_variable, node.names))}] = {format_expression(node.value)};"]
        case n.Evaluate():
            text = format_expression(node.value)
            return [(text[1:-1] if isinstance(node.value, n.Assign) else text) + ";"]
        case n.If():
            otherwise = _braced("else", node.otherwise) if node.otherwise else []
            return _braced(f"if {format_expression(node.condition)}", node.then) + otherwise
        case n.Loop():
            head = "loop" if node.test_first else "do"
            return _braced(head + _optional(node.condition, " while ") + _optional(node.step, " step "), node.body)
        case n.ForEach():
            return _braced(f"for {_variable(node.variable)} in {format_expression(node.sequence)}", node.body)
        case n.Switch():
            lines = [f"switch {format_expression(node.value)} {{"]
            for case in node.cases:
                labels = ", ".join([*map(str, case.values), *["default"] * case.default])
                lines += [f"case {labels}:", *_indented(case.statements)]
            return [*lines, "}"]
        case n.Break():
            return ["break;"]
        case n.Continue():
            return ["continue;"]
        case n.Return():
            return [f"return{_optional(node.value, ' ')};"]
        case n.Goto():
            return [f"goto {node.label};"]
        case n.Label():
            return [node.name + ":"]
        case n.Try():
            return _braced("try", node.body) + [line for item in node.handlers for line in _braced("catch", item)]
    raise TypeError(node)


def format_statement(node: n.Stmt) -> str:
    return "\n".join(_lines(node))


def format_function(function: n.Function) -> str:
    body, head = function.body, f"{format_type(function.result)} {function.name}"
    if body is None:
        return f"{head}({', '.join(map(format_type, function.parameter_types))});"
    head += f"({', '.join(map(_variable, body.parameters))})"
    if body.initializers:
        head += " : " + ", ".join(f"{name or 'this'} = {format_expression(value)}" for name, value in body.initializers)
    damage = [f"// damaged at line {item.at.line}: {item.reason}" for item in body.damage]
    return "\n".join([*damage, *_braced(head, body.block)])
