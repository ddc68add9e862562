"""Terms as a reader of the source would write them."""

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term

_INFIX = {"div": "/", "mod": "%", "&": "&", "|": "|", "^": "^", "and": "&&", "or": "||"}
_RELATIONS = {"ge": ">=", "eq": "==", "ne": "!="}
_MAX_DEPTH = 8
_LONGEST = 120


def show(term: Term, depth: int = 0) -> str:
    if term.op == "const":
        return str(term.lo)
    if depth > _MAX_DEPTH:
        return "…"
    if term.op == "sym":
        return _show_symbol(term, depth)
    if term.op == "sum":
        return _show_sum(term, depth)
    if term.op in _RELATIONS:
        poly = t.polynomial(term.args[0])
        left = t.from_polynomial({monomial: c for monomial, c in poly.items() if c > 0})
        return f"{_side(left, depth + 1)} {_RELATIONS[term.op]} {_side(left - term.args[0], depth + 1)}"
    if term.op in ("min", "max"):
        return f"{term.op}({', '.join(show(arg, depth + 1) for arg in term.args)})"
    parts = [_operand(arg, depth + 1) for arg in term.args]
    if term.op == "ite":
        return "{} ? {} : {}".format(*parts)
    return f"1 << {parts[0]}" if term.op == "pow2" else f" {_INFIX[term.op]} ".join(parts)


def brief(term: Term) -> str:
    """For a sentence: a long term loses its innermost parts."""
    texts = (show(term, depth) for depth in range(_MAX_DEPTH + 1))
    return next((text for text in texts if len(text) <= _LONGEST), "…")


def _side(term: Term, depth: int) -> str:
    return show(term, depth) if term.op in ("sum", "div", "mod") else _operand(term, depth)


def _operand(term: Term, depth: int) -> str:
    text = show(term, depth)
    return text if term.op in ("const", "sym", "min", "max") or text == "…" else f"({text})"


def _show_symbol(term: Term, depth: int) -> str:
    name, role = term.name, term.role
    if role is Role.MADE or not term.parts:
        return name.partition("#")[0]
    parts = [show(part, depth) for part in term.parts]
    if role in (Role.TARGET, Role.ADDRESS, Role.SPELLING):
        return parts[0]
    if role is Role.ELEMENT:
        return f"{parts[0]}[{parts[1]}]"
    if role in (Role.FIELD, Role.METHOD):
        member = f"{name[:-2]}({', '.join(parts[1:])})" if role is Role.METHOD else name
        return member[1:] if parts[0] == "this" else parts[0] + member
    return f"{name.removesuffix('()')}({', '.join(parts)})"


def _show_sum(term: Term, depth: int) -> str:
    pieces = []
    for monomial, coefficient in term.args:
        factors = sorted(_operand(atom, depth + 1) for atom in monomial)
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, str(abs(coefficient)))
        pieces.append((not monomial, coefficient < 0, " * ".join(factors)))
    pieces.sort(key=lambda piece: (piece[1], piece[0], piece[2]))
    text = "".join((" - " if negative else " + ") + body for _, negative, body in pieces)
    return text[3:] if text.startswith(" + ") else "-" + text[3:]


def abridged(term: Term, longest: int) -> str:
    """A name that is too long to read loses what stands in its long subscripts."""
    text = show(term)
    if len(text) <= longest:
        return text
    opened: list[str] = [""]
    for character in text:
        if character == "[":
            opened.append("")
        elif character == "]" and len(opened) > 1:
            inside = opened.pop()
            opened[-1] += f"[{inside if len(inside) <= longest // 4 else '…'}]"
        else:
            opened[-1] += character
    short = "[".join(opened)
    return short if len(short) <= _LONGEST or term.op == "sym" else brief(term)
