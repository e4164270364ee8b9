import pytest
from engines import stop_checking

from alifekit.compiler.runtime import plans


@pytest.fixture
def unchecked(monkeypatch):
    stop_checking(monkeypatch)


@pytest.fixture
def nothing_kept():
    """Makes the next world trace, and keeps what it makes from later tests."""
    plans.KEPT.clear()
    yield
    plans.KEPT.clear()
