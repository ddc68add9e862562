import pytest

from gridcheck.frontend.lower import bodies


@pytest.fixture(autouse=True)
def validated(monkeypatch):
    monkeypatch.setattr(bodies, "VALIDATE", True)
