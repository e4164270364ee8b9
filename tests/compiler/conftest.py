import pytest
from engines import stop_checking


@pytest.fixture
def unchecked(monkeypatch):
    stop_checking(monkeypatch)
