from importlib import import_module

import pytest


@pytest.fixture(scope="session", autouse=True)
def _preloaded():
    """Workers are forks, so what this process has loaded they need not load for each check."""
    import_module("networkx")
    for name in (
        "checks.judge",
        "engine.analyzer",
        "engine.cache.memos",
        "frontend.metal.probe",
        "frontend.metal.scan",
    ):
        import_module(f"gridcheck.{name}")
