"""What a witness may rest on, and how it is made small."""

from __future__ import annotations

from collections.abc import Iterable

from gridcheck.link.pairing import Pairing
from gridcheck.proof.verdict.grade import Basis, grade
from gridcheck.proof.verdict.origins import origins_of
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.inputs import is_product
from gridcheck.records.launch import PIPELINE_LIMIT
from gridcheck.report.models import Severity
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.rewrite import subterms, symbols
from gridcheck.symbolic.roles import Role
from gridcheck.symbolic.show import show
from gridcheck.symbolic.solver import Model
from gridcheck.symbolic.terms import Term

_MOST_MINIMIZED = 8


def severity_of(subject: Subject, context: Term, *terms: Term) -> Severity:
    """For a stated claim that callers could keep by their choice of the terms' inputs."""
    return "error" if grade(Basis.STATED, origins_of(subject, context, terms)) == "error" else "warning"


def not_empty(sizes: Iterable[Term]) -> Term:
    """Empty shapes are left out: each input that is a factor of a size, or is rounded up to one, is at least 1."""
    return t.all_of(map(_is_filled, sizes))


def _is_filled(size: Term) -> Term:
    if size.op == "sym":
        return t.at_least(size, 1)
    if size.op == "ite":
        test, then, otherwise = size.args
        return t.both(t.either(t.negate(test), _is_filled(then)), t.either(test, _is_filled(otherwise)))
    if size.op == "div":
        numerator, divisor = size.args
        added = t.polynomial(numerator).get((), 0)
        return not_empty([numerator - added if added + 1 == divisor.value else numerator, divisor])
    if size.op in ("min", "max"):
        return not_empty(size.args)
    poly = t.polynomial(size) if size.op == "sum" else {}
    return not_empty(atom for monomial in poly if len(poly) == 1 for atom in monomial)


def products_fit(context: Term, *terms: Term) -> Term:
    """The product of a container's items is a symbol of its own, which a witness may not put below those it reads."""
    products = [each for each in symbols(*terms) if is_product(each)]
    inputs = symbols(context, *terms) if products else ()
    items = [each for each in inputs if each.role is Role.ELEMENT and each.parts[1].value is not None]
    return t.all_of(
        t.at_least(whole, t.product(factors))
        for whole in products
        if (factors := [item for item in items if item.parts[0] is whole.parts[0]])
    )


def surely(condition: Term) -> Term:
    """Where the condition holds whatever the values that the analysis lost."""
    if not condition.kinds & t.LOST:
        return condition
    if condition.op in ("and", "or"):
        return (t.all_of if condition.op == "and" else t.any_of)(map(surely, condition.args))
    return t.FALSE


def _is_kernel_in_doubt(subject: Subject, pairing: Pairing) -> bool:
    """A lost value may only pick among ways to load one kernel, such as from a file or from its source."""
    if surely(pairing.condition) is not t.FALSE:
        return False
    own = {target.kernel for target in pairing.targets}
    loaded = t.any_of(target.condition for target in subject.link.targets if target.kernel in own)
    possibly = t.negate(surely(t.negate(pairing.condition)))
    return not subject.solver.implies(t.both(subject.launch.condition, possibly), loaded)


def doubt_in(subject: Subject, pairing: Pairing | None, *terms: Term, admitted: bool = False) -> str | None:
    """What is not understood and might rule out a witness about these terms. The host lets an `admitted` one pass."""
    for symbol in symbols(*terms, kinds=t.LOST):
        if pairing is not None and (gap := pairing.footprint.origins.get(symbol.args[0])):
            return f"{gap.reason} at {subject.where(gap.at)}"
    if reason := subject.lost(*terms):
        return reason
    if pairing is not None and not admitted and _is_kernel_in_doubt(subject, pairing):
        return subject.lost(pairing.condition)
    if data := [symbol for symbol in symbols(*terms) if symbol.kinds & t.DATA]:
        return f"data ({show(data[0])})"
    inputs = set(symbols(*terms))
    for part in () if admitted else t.conjuncts(pairing.context if pairing else subject.launch.condition):
        # An unmodelled check of the same inputs may be what excludes them.
        if part.kinds & t.LOST and not inputs.isdisjoint(subterms([part])):
            return subject.lost(part)
    return None


def smallest(subject: Subject, context: Term, goal: Term, model: Model, *about: Term) -> tuple[Term, Model]:
    """A small witness, and the query that it is a model of."""
    solver = subject.solver
    query = t.both(solver.related(context, goal, *about), goal)
    model = solver.attempt(query) or model
    if PIPELINE_LIMIT in solver.support(query):
        usual = t.both(query, t.equal(PIPELINE_LIMIT, PIPELINE_LIMIT.hi))
        if better := solver.attempt(usual):
            query, model = usual, better
    sizes = [s for s in symbols(*about, goal) if s.hi > 1 and not s.kinds & (t.THREAD | t.HANDLE)]
    sizes = [s for s in sizes if s not in subject.run.enums and s is not PIPELINE_LIMIT and s.role is not Role.SPELLING]
    return query, solver.minimize(query, model, sizes[:_MOST_MINIMIZED])


def kernels_at(pairing: Pairing, model: Model) -> list[str]:
    """The kernel that a witness launches."""
    picked = [target.kernel.name for target in pairing.targets if model(target.condition)]
    return picked[:1] or pairing.kernels[:1]
