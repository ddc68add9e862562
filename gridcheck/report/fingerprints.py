"""Names for findings that stay the same when lines move or the witness changes."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

from gridcheck.report.models import Finding


def fingerprints(findings: Sequence[Finding]) -> list[str]:
    """One for each finding, all different. Twins are numbered in source order."""
    seen: Counter[tuple[str, ...]] = Counter()
    found = {}
    for index, finding in sorted(enumerate(findings), key=lambda pair: pair[1].line):
        identity = (finding.rule, finding.path, finding.function, min(finding.kernels, default=""))
        found[index] = hashlib.sha256(json.dumps([*identity, seen[identity]]).encode()).hexdigest()[:32]
        seen[identity] += 1
    return [found[index] for index in range(len(findings))]
