"""Words a coverage defect as a finding, and says which rule it belongs to."""

from __future__ import annotations

from collections.abc import Iterable

from gridcheck.proof.coverage.defect import Defect
from gridcheck.proof.verdict.obligations import kernel_places
from gridcheck.proof.verdict.outcome import Outcome, found
from gridcheck.proof.verdict.subject import Subject
from gridcheck.records.launch import AXES
from gridcheck.symbolic import terms as t


def rule_of(defect: Defect) -> str:
    if defect.box.reads and defect.cause == "guard" and defect.tail:
        return "tile-not-divisor"  # an unrolled sum with nothing for the rest
    alone = defect.box.elsewhere is t.FALSE
    if defect.side.misguarded or (defect.cause == "guard" and defect.tail and defect.guarded and alone):
        return "edge-guard"
    if defect.cause == "threads":
        return "threadgroup-size"
    if defect.selected:
        return "aligned-mismatch"
    if defect.cause == "overrun":
        return "grid-overrun"
    return "tile-not-divisor" if defect.tail and not defect.guarded else "grid-undercover"


def outcomes_for(subject: Subject, defects: Iterable[Defect], rule: str) -> list[Outcome]:
    """One finding: the defects of one launch under one rule nearly always have one cause."""
    own = sorted((defect for defect in defects if rule_of(defect) == rule), key=lambda defect: defect.severity)
    return [_outcome(subject, defect, rule) for defect in own[:1]]


def _outcome(subject: Subject, defect: Defect, rule: str) -> Outcome:
    box, side, model = defect.box, defect.side, defect.model
    pairing, top, (start, end) = box.pairing, side.evidence.top, defect.span
    extent, tile = model(side.extent.size), model(side.evidence.advance)
    several = end - start > 1
    noun = side.name if several else {"indices": "index"}.get(side.name, side.name[:-1])
    subject_words = f"{noun} {start}..{end - 1}" if several else f"{noun} {start}"
    if side.name.startswith("slices"):
        subject_words = f"{side.name} {start}..{end - 1}"
    verb = "are" if several else "is"
    if defect.reach is not None:
        message = f"{subject_words} of `{box.region.name}` {verb} written, but the next row starts after {extent}"
    elif defect.cause == "overrun":
        message = f"{subject_words} of `{box.region.name}` {verb} written, but its extent is {extent}"
    else:
        message = f"{subject_words} of `{box.region.name}` {verb} never {'read' if box.reads else 'written'}"
    axis = top.axes if top is not None and top.role == "grid" else None
    kernel, unit = defect.kernels[0], "thread" if top is not None and top.single else "threadgroup"
    threads = " × ".join(str(model(size)) for size in pairing.group)
    label = f"launches {kernel} with {threads} threads per threadgroup"
    does = "reads" if box.reads else "writes"
    store_label = f"{does} `{box.region.name}`"
    if axis is not None:
        store_label = f"each {unit} along {axis} {does} {tile} {side.name if tile > 1 else 'of the ' + side.name}"
        if defect.cause != "threads":
            label = f"launches {kernel} with grid.{axis} = {model(pairing.grid[AXES.index(axis)])}"
    related = kernel_places(subject, defect.access.calls, store_label)
    related[:0] = subject.alignment_test(side.extent.size) if defect.selected else []
    if writer := pairing.launched_grid.writers.get(axis or ""):
        related.insert(0, subject.place(writer.at, writer.function, f"grid.{axis} is written here"))
    elif axis is not None and defect.cause != "threads":
        size = subject.grid.sizes[AXES.index(axis)]
        related[:0] = subject.declaration_of(lambda value: value is size, f"gives grid.{axis}")
    advice = _advice(defect, rule, unit, extent, model(defect.tile) if defect.tail else tile)
    if defect.severity == "warning" and defect.precondition:
        advice += f"; this holds only if callers ensure {defect.precondition}"
    # Each of the launches that share an output finds the gap that they leave together.
    shared = box.elsewhere is not t.FALSE and side.extent.source == "length" and defect.cause != "overrun"
    return found(
        subject.finding(
            rule,
            defect.severity,
            message,
            label=label,
            related=related,
            kernels=defect.kernels,
            model=model,
            about=defect.about,
            help=advice,
            coverage=defect.picture,
            cause=f"{rule} of {box.region.name} in {subject.site.key}" if shared else None,
        ),
        defect.config,
    )


def _advice(defect: Defect, rule: str, unit: str, extent: int, tile: int) -> str:
    top = defect.side.evidence.top
    if defect.reach is not None:
        return "step by at least the length of a row; the stride may be the size of another axis"
    if defect.cause == "empty":
        return "the grid is empty along an axis, so no thread runs"
    if defect.cause == "holes":
        return "each thread steps over more elements than it writes"
    if rule == "aligned-mismatch":
        return f"this variant has no edge check, and {extent} is no multiple of its tile of {tile}; test for that tile"
    if rule == "edge-guard":
        return f"bound the {defect.side.name} by their own extent, which is {extent} here"
    if rule == "threadgroup-size":
        return "the kernel divides its work among more threads than are launched"
    if rule == "tile-not-divisor":
        return f"the tile of {tile} does not divide {extent}; refuse such a size, or round up and guard the last tile"
    if rule == "grid-overrun":
        return "guard the store, or launch no more than the output holds"
    if defect.cause == "grid" and top is not None and top.role == "grid" and tile > 0:
        needed, running = -(-extent // tile), defect.model(top.asked)
        if needed > running:
            wanted = f"{needed} {unit}s are" if needed > 1 else f"1 {unit} is"
            counts = f"{wanted} needed where {running} {'runs' if running == 1 else 'run'}"
            source = f"the kernel's tile of {tile}" if tile > 1 else "the output's extent"
            return f"{counts}; derive the grid from {source}"
    return "no thread reaches these; launch more, or loop over the rest"
