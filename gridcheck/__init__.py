"""Proves that Metal launches cover their output, or finds an input that breaks them."""

from gridcheck.version import __version__ as __version__

TYPE_CHECKING = False  # `typing` takes long enough to import for a Ctrl-C to land in it

if TYPE_CHECKING:
    from gridcheck.api import boundaries, check, plan, run
    from gridcheck.errors import GridcheckError
    from gridcheck.planner.models import Plan, PlannedLaunch
    from gridcheck.report.models import Finding, LaunchResult, Report
    from gridcheck.runner.call.result import RunResult

__all__ = [
    "Finding",
    "GridcheckError",
    "LaunchResult",
    "Plan",
    "PlannedLaunch",
    "Report",
    "RunResult",
    "boundaries",
    "check",
    "plan",
    "run",
]

# Every command imports this package, so its names load only when they are asked for.
_HOMES = {
    **dict.fromkeys(("boundaries", "check", "plan", "run"), "api"),
    "RunResult": "runner.call.result",
    **dict.fromkeys(("Plan", "PlannedLaunch"), "planner.models"),
    "GridcheckError": "errors",
    **dict.fromkeys(("Finding", "LaunchResult", "Report"), "report.models"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gridcheck' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"gridcheck.{_HOMES[name]}"), name)
