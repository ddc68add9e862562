"""Findings about the suppressions and the baseline rather than about a launch's code."""

LOST_PROOF = "lost-proof"
MALFORMED_SUPPRESSION = "malformed-suppression"
UNUSED_SUPPRESSION = "unused-suppression"

NOTICES = {
    LOST_PROOF: (
        "A launch that was proved, or that failed, in the baseline or at the `--since` revision is now unknown.\n\n"
        "The error gives the construct that stopped the proof. Declare what it means in `gridcheck.toml`, or accept "
        "the loss with `gridcheck check --write-baseline FILE` or a `// gridcheck: ignore[lost-proof] reason` comment."
    ),
    MALFORMED_SUPPRESSION: (
        "A `gridcheck:` comment cannot be read, so it suppresses nothing.\n\n"
        "The form is `// gridcheck: ignore[rule] reason`. Both the rule and the reason are required, and commas "
        "separate several rules."
    ),
    UNUSED_SUPPRESSION: (
        "A `gridcheck: ignore[rule]` comment matches no finding.\n\n"
        "Remove it, or move it to a line that the finding names, or to the line just above. Left in place, it would "
        "hide the next real fault there."
    ),
}
