"""Terms as SMT-LIB text, which z3 reads several times faster than Python can build its objects."""

from gridcheck.symbolic import terms as t
from gridcheck.symbolic.division import BIT_OPERATIONS
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.terms import Term


def _number(value: int) -> str:
    return str(value) if value >= 0 else f"(- {-value})"


class Script:
    """SMT-LIB for a set of terms, with each shared subterm written once.

    Unless `exact`, the result of a bit operation is only bounded, which is far cheaper, and `blurred` says so.
    """

    def __init__(self, exact: bool = False) -> None:
        self._exact = exact
        self.blurred = False
        self._declarations: list[str] = []
        self._bindings: list[str] = []
        self._axioms: list[str] = []
        self.symbols: list[Term] = []
        self._names: dict[Term, str] = {}
        self._quotients: dict[tuple[Term, ...], str] = {}
        self._applications: dict[str, list[Term]] = {}

    def asserting(self, query: Term) -> str:
        """One nest of `let`, which z3 reads faster than a list of definitions."""
        goal = self.condition(query)
        body = f"{''.join(self._bindings)}(and {' '.join(self._axioms)} {goal}){')' * len(self._bindings)}"
        return f"{''.join(self._declarations)}(assert {body})"

    def condition(self, term: Term) -> str:
        if term.op in t.CONDITIONS:
            return self._name(term)
        return f"(not (= {self.integer(term)} 0))"

    def integer(self, term: Term) -> str:
        if term.op == "const":
            return _number(term.lo)
        return f"(ite {self._name(term)} 1 0)" if term.op in t.CONDITIONS else self._name(term)

    def _name(self, term: Term) -> str:
        name = self._names.get(term)
        if name is None:
            if term.op == "sym":
                name = self._symbol(term)
            elif term.op in BIT_OPERATIONS:
                name = self._bit_operation(term)
            else:
                text = self._expression(term)
                name = f"t{len(self._bindings)}"
                self._bindings.append(f"(let(({name} {text}))")
            self._names[term] = name
        return name

    def _declare(self, name: str, term: Term) -> str:
        self._declarations.append(f"(declare-const {name} Int)")
        self._axioms.append(f"(<= {_number(term.lo)} {name} {_number(term.hi)})")
        return name

    def _symbol(self, term: Term) -> str:
        name = self._names[term] = self._declare(f"s{len(self.symbols)}", term)
        self.symbols.append(term)
        if term.role is Role.ELEMENT:
            # Two reads of one array agree when their indices do.
            array, index = term.parts
            for other in self._applications.setdefault(str(array.rank), []):
                same = t.equal(index, other.parts[1])
                if same is not t.FALSE:
                    self._axioms.append(f"(=> {self.condition(same)} (= {name} {self._names[other]}))")
            self._applications[str(array.rank)].append(term)
        return name

    def _bit_operation(self, term: Term) -> str:
        a, b = map(self.integer, term.args)
        name = self._declare(f"b{len(self._declarations)}", term)
        if self._exact:
            width = max(abs(bound).bit_length() for side in term.args for bound in (side.lo, side.hi))
            weights = [*(1 << place for place in range(width)), -(1 << width)]
            self._declarations += [f"(declare-const {name}{side}{i} Bool)" for side in "ab" for i in range(width + 1)]
            operator = {"&": "and", "|": "or", "^": "xor"}[term.op]
            for whole, bit in ((a, "{0}a{1}"), (b, "{0}b{1}"), (name, f"({operator} {{0}}a{{1}} {{0}}b{{1}})")):
                digits = (f"(ite {bit.format(name, i)} {_number(weight)} 0)" for i, weight in enumerate(weights))
                self._axioms.append(f"(= {whole} (+ {' '.join(digits)}))")
            return name
        self.blurred = True
        # `a + b` is `(a & b) + (a | b)`, and `(a ^ b) + 2 * (a & b)`. The common bits are part of each side.
        common = {"&": name, "|": f"(- (+ {a} {b}) {name})", "^": f"(div (- (+ {a} {b}) {name}) 2)"}[term.op]
        self._axioms += [f"(=> (>= {side} 0) (<= 0 {common} {side}))" for side in (a, b)]
        return name

    def _quotient(self, term: Term) -> str:
        name = self._quotients.get(term.args)
        if name is None:
            dividend, divisor = map(self.integer, term.args)
            name = self._quotients[term.args] = f"q{len(self._declarations)}"
            bounds = f"(and (<= (* {divisor} {name}) {dividend}) (< {dividend} (+ (* {divisor} {name}) {divisor})))"
            if term.args[1].lo < 1:
                bounds = f"(ite (>= {divisor} 1) {bounds} (= {name} 0))"
            self._declarations.append(f"(declare-const {name} Int)")
            self._axioms.append(bounds)
            if term.op == "div" and term.args[1].value is None:
                self._axioms.append(f"(<= {_number(min(term.lo, 0))} {name} {_number(max(term.hi, 0))})")
        return name

    def _product(self, monomial: t.Monomial, coefficient: int) -> str:
        if not monomial:
            return _number(coefficient)
        if coefficient == 1 and len(monomial) == 1:
            return self.integer(monomial[0])
        return f"(* {_number(coefficient)} {' '.join(map(self.integer, monomial))})"

    def _expression(self, term: Term) -> str:
        op = term.op
        if op == "sum":
            return f"(+ {' '.join([self._product(*item) for item in term.args])})"
        if op in ("and", "or"):
            return f"({op} {' '.join(map(self.condition, term.args))})"
        if op == "ite":
            return f"(ite {self.condition(term.args[0])} {self.integer(term.args[1])} {self.integer(term.args[2])})"
        if op == "div":
            return self._quotient(term)
        a, b = self.integer(term.args[0]), self.integer(term.args[-1])
        if op == "mod":
            return f"(- {a} (* {b} {self._quotient(term)}))"
        if op in ("min", "max"):
            return f"(ite ({'<' if op == 'min' else '>'} {a} {b}) {a} {b})"
        if op == "pow2":
            exponents = range(term.lo.bit_length() - 1, term.hi.bit_length() - 1)
            return "".join(f"(ite (<= {a} {e}) {1 << e} " for e in exponents) + str(term.hi) + ")" * len(exponents)
        return {"ge": f"(>= {a} 0)", "eq": f"(= {a} 0)", "ne": f"(not (= {a} 0))"}[op]
