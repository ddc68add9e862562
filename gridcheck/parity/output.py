"""Writes a parity run as text, JSON or JUnit XML."""

import json
import math
import platform
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from xml.etree import ElementTree

from gridcheck.parity.bench import Measurement
from gridcheck.parity.runner import Result
from gridcheck.version import __version__

_MAX_FAILURES_SHOWN = 20
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class ParityRun:
    backend: str
    device: str
    fallback: str | None  # Why `auto` did not take the GPU.
    suite: str
    results: Sequence[Result]
    measurements: Sequence[Measurement] = ()

    @property
    def tally(self) -> Counter[str]:
        return Counter(result.status for result in self.results)


def as_text(run: ParityRun, verbose: bool = False) -> str:
    lines = [f"back end: {run.backend} ({run.device})"]
    if run.fallback:
        lines.append(f"  not metal: {run.fallback}")
    failures = [result for result in run.results if result.status == "fail"]
    for result in run.results if verbose else failures[:_MAX_FAILURES_SHOWN]:
        lines += _case_lines(result)
    if not verbose and len(failures) > _MAX_FAILURES_SHOWN:
        lines += ["", f"{len(failures) - _MAX_FAILURES_SHOWN} more cases failed; --verbose lists them"]
    lines += ["", *_family_lines(run.results)]
    reasons = Counter(result.verdict.problems[0] for result in run.results if result.status == "skip")
    lines += [f"skipped {count}: {reason}" for reason, count in reasons.items()]
    lines += _measurement_lines(run)
    tally = run.tally
    lines += ["", f"{run.suite} suite: {tally['pass']} passed, {tally['fail']} failed, {tally['skip']} skipped"]
    return _printable("\n".join(lines) + "\n")


def _case_lines(result: Result) -> Iterator[str]:
    verdict = result.verdict
    yield ""
    yield f"{result.status.upper()} {result.case.family} {result.case.label}{' (sampled)' if verdict.sampled else ''}"
    if result.kernels:
        yield f"  launches {', '.join(result.kernels)}"
    for problem in verdict.problems:
        yield "  " + problem.replace("\n", "\n    ")
    if result.status == "pass" and result.case.refusal:
        yield f"  refused, as it should be: {result.case.refusal}"
    if verdict.relative_error is not None:
        yield f"  relative L2 error {verdict.relative_error:.1e}"
    if counters := result.counters:
        yield (
            f"  {counters.threadgroups} threadgroups: {sum(counters.loads.values())} bytes loaded, "
            f"{counters.matrix_operations} matrix and {counters.vector_operations} vector operations, "
            f"{counters.barriers} barriers, {counters.threadgroup_bytes} bytes of threadgroup memory"
        )


def _family_lines(results: Sequence[Result]) -> Iterator[str]:
    yield f"{'family':8}{'passed':>8}{'failed':>8}{'skipped':>9}{'sampled':>9}{'worst rel. L2':>15}{'of its bound':>14}"
    for family in dict.fromkeys(result.case.family for result in results):
        own = [result for result in results if result.case.family == family]
        tally = Counter(result.status for result in own)
        error = max((value for result in own if (value := result.verdict.relative_error) is not None), default=None)
        used = max((value for result in own if (value := result.verdict.bound_used) is not None), default=None)
        yield (
            f"{family:8}{tally['pass']:8}{tally['fail']:8}{tally['skip']:9}"
            f"{sum(result.verdict.sampled for result in own):9}"
            f"{'-' if error is None else f'{error:.1e}':>15}{'-' if used is None else f'{used:.2f}':>14}"
        )


def _measurement_lines(run: ParityRun) -> Iterator[str]:
    if run.measurements:
        yield ""
        yield "Ratios are baseline / tuned." + (
            " The CPU counts work; it times nothing." if run.backend == "cpu" else ""
        )
    for (title, shape), measurements in groupby(run.measurements, lambda each: (each.title, each.shape)):
        yield f"{title} ({shape})"
        for each in measurements:
            ratio = "-" if each.ratio is None else f"{each.ratio:.2f}"
            spread = "" if each.low is None else f" s; range {each.low:.2f} to {each.high:.2f}"
            yield f"  {each.metric:32}{ratio:>6}  ({each.baseline:.5g} against {each.tuned:.5g}{spread})"


def as_json(run: ParityRun) -> str:
    cases = [
        {
            "family": result.case.family,
            # Where a case has several launches, the first that depends on its shape.
            "kernel": max(result.kernels, key=lambda name: any(map(str.isdigit, name)), default=""),
            "kernels": result.kernels,
            "shape": result.case.shape(),
            "status": result.status,
            "error": result.verdict.relative_error,
            "bound_used": used if (used := result.verdict.bound_used) is not None and math.isfinite(used) else None,
            "sampled": result.verdict.sampled,
            "refusal": result.case.refusal or None,
            "problems": result.verdict.problems,
            "counters": asdict(result.counters) if result.counters else None,
        }
        for result in run.results
    ]
    document = {"version": 1, "backend": run.backend, "device": run.device, "fallback": run.fallback}
    document |= {"gridcheck": __version__, "system": platform.platform(terse=True)}
    rest = {"suite": run.suite, "cases": cases, "bench": [asdict(each) for each in run.measurements]}
    return json.dumps(document | rest, indent=1, allow_nan=False) + "\n"


def as_junit(run: ParityRun) -> str:
    tally = run.tally
    counts = {"tests": str(len(run.results)), "failures": str(tally["fail"]), "skipped": str(tally["skip"])}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=f"parity.{run.backend}.{run.suite}", errors="0")
    ElementTree.SubElement(ElementTree.SubElement(suite, "properties"), "property", name="device", value=run.device)
    for result in run.results:
        name = result.case.label + (" (sampled)" if result.verdict.sampled else "")
        case = ElementTree.SubElement(
            suite, "testcase", classname=f"parity.{result.case.family}", name=name, time=f"{result.seconds:.3f}"
        )
        if result.status != "pass":
            tag = "failure" if result.status == "fail" else "skipped"
            ElementTree.SubElement(case, tag, message=result.verdict.problems[0]).text = "\n".join(
                [*result.verdict.problems, *result.kernels]
            )
    ElementTree.indent(root)
    return _printable(ElementTree.tostring(root, encoding="unicode", xml_declaration=True)) + "\n"


def _printable(text: str) -> str:
    """Messages quote the user's source, whose control characters must reach neither a terminal nor XML."""
    return _CONTROL.sub("?", text)
