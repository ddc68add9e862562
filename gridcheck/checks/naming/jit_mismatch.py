"""jit-mismatch: what is compiled at run time does not fit its template, its precompiled twin or its cache key."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Iterator

from gridcheck.checks.naming import cache_key
from gridcheck.kernel.table import Kernel
from gridcheck.link.names.target import Built
from gridcheck.proof.verdict.name_witness import doubt, making_places, smallest_model
from gridcheck.proof.verdict.outcome import Outcome, found, proved, unknown, worst
from gridcheck.proof.verdict.subject import Subject
from gridcheck.report.models import Place

RULE = "jit-mismatch"


def check(subject: Subject) -> Outcome:
    link = subject.link
    outcomes = [*_instantiations(subject), *cache_key.check(subject, RULE)]
    if link.reason and (outcomes or not link.targets):
        outcomes.append(unknown(link.reason, link.hint))
    return worst(outcomes)


def _instantiations(subject: Subject) -> Iterator[Outcome]:
    refused = _refused(subject)
    causes: dict[object, list[tuple[Built, str]]] = defaultdict(list)
    for built in subject.link.built:
        if built.kernel is None:
            causes["template", built.template].append((built, f"no kernel template is called `{built.template}`"))
        elif problem := subject.library.misfit(built.kernel) or refused.get(built.kernel.declaration):
            causes["fit", built.template].append((built, problem))
        elif built.precompiled is not None and built.precompiled.template != built.kernel.template:
            causes["twin", built.template].append((built, f"the precompiled one is a `{built.precompiled.template}`"))
        elif built.differing:
            causes[tuple(built.differing), built.template].append((built, _difference(subject, built)))
        elif built.guessed:
            yield unknown(f"a type with which {built.name} is built at run time is not known")
        elif built.precompiled is not None and built.differing is None and not built.kernel.unit.macros:
            yield unknown(f"cannot compare {built.kernel.declaration} with the precompiled {built.name}")
    yield from (_report(subject, group) for group in causes.values())
    if subject.link.built:
        yield proved()


def _refused(subject: Subject) -> dict[str, str]:
    """Clang's verdict on one kernel for each template and form of arguments that no precompiled kernel vouches for."""
    forms: dict[object, Kernel] = {}
    for target in subject.link.targets:
        if target.built:
            form = tuple(argument.isdecimal() for argument in target.kernel.arguments)
            forms.setdefault((target.kernel.template, form), target.kernel)
    instances = subject.library.instantiate(list(forms.values())) if forms else []
    return {i.kernel.declaration: i.problem for i in instances if i.problem and "invalid explicitly" in i.problem}


def _difference(subject: Subject, built: Built) -> str:
    assert built.kernel is not None and built.precompiled is not None
    library = subject.library
    names = [name for name, _, _ in library.template_parameters(built.precompiled)]
    mine, theirs = library.all_arguments(built.kernel), library.all_arguments(built.precompiled)
    return ", ".join(
        f"{names[min(i, len(names) - 1)] if names else i} is {mine[i]} at run time but {theirs[i]} when precompiled"
        for i in built.differing or ()
    )


def _report(subject: Subject, group: list[tuple[Built, str]]) -> Outcome:
    certain = next(((built, why) for built, why in group if doubt(subject, built.condition) is None), None)
    built, why = certain or group[0]
    if built.kernel is None and (hidden := subject.library.table.may_hide(built.template)):
        return unknown(f"{why}, but {hidden.message} ({subject.where(hidden.at)})")
    # A fault in every instantiation does not depend on which of them is asked for.
    if certain is None and len(group) < len(subject.link.built):
        return unknown(f"whether {built.name} is built depends on {doubt(subject, built.condition)}")
    model = smallest_model(subject, built.condition)
    if model is None:
        return unknown(f"the solver cannot tell whether {built.name} is built")
    spelled = built.kernel.declaration if built.kernel else built.template
    compiles = built.kernel is not None and (built.differing or (built.precompiled and "precompiled one" in why))
    return found(
        subject.finding(
            RULE,
            "error",
            f"`{built.name}` {'is another kernel' if compiles else 'does not compile'} when built at run time: {why}",
            label=f"builds {spelled}",
            related=_places(subject, built),
            kernels=dict.fromkeys(entry.name for entry, _ in group),
            model=model,
            about=[built.condition],
            help="give the run-time source the template and the arguments that the precompiled kernels use",
        )
    )


def _places(subject: Subject, built: Built) -> Iterator[Place]:
    yield from making_places(subject, built.pipeline, "the pipeline is made here")
    if built.kernel is not None:
        yield subject.place(built.kernel.at, built.kernel.template, "the template is declared here")
    else:
        templates = subject.library.templates()
        for name in difflib.get_close_matches(built.template, templates, 1):
            yield subject.place(templates[name].at, name, f"the nearest template is {name}")
    if (twin := built.precompiled) is not None:
        yield subject.place(twin.at, twin.template, f"precompiled as {twin.declaration}")
