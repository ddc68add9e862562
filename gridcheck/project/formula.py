"""The syntax of the formulas in a config. It is apart from the schema, since pydantic is slow to load."""

import ast

_FORMULA_NODES = (
    *(ast.Expression, ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.keyword, ast.Load),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Mod, ast.UnaryOp, ast.USub, ast.Not),
    *(ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Dict, ast.List, ast.Tuple),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_MAX_FORMULA = 4000


def parse_formula(text: str) -> ast.expr:
    """Formulas are spelled like Python expressions. They are interpreted, never executed."""
    if len(text) > _MAX_FORMULA:
        raise ValueError(f"a formula may have {_MAX_FORMULA} characters at most")
    try:
        tree = ast.parse(" ".join(text.split()), mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        hint = "; write `and`, `or`, `not` and `a.b`" if any(s in text for s in ("&&", "||", "->", "!")) else ""
        raise ValueError(f"cannot read the formula {text!r}{hint}") from error
    for node in ast.walk(tree):
        constant = isinstance(node, ast.Constant) and not isinstance(node.value, int | str)
        if constant or not isinstance(node, _FORMULA_NODES):
            raise ValueError(f"the formula {text!r} uses {type(node).__name__}, which formulas do not have")
    return tree.body


def parse_signature(text: str) -> tuple[str, list[str]]:
    call = parse_formula(text)
    names = [call.func, *call.args] if isinstance(call, ast.Call) and not call.keywords else [call, None]
    if not all(isinstance(name, ast.Name) for name in names):
        raise ValueError(f"{text!r} is not of the form name(a, b)")
    name, *parameters = (name.id for name in names if isinstance(name, ast.Name))
    return name, parameters
