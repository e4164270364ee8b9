import os
from pathlib import Path

import pytest

import alifekit as ak
from alifekit.core import registry

# Under `auto` the engine would depend on timing. `make test-compiled` chooses the other one.
os.environ.setdefault("ALIFEKIT_ENGINE", "numpy")
os.environ.setdefault("ALIFEKIT_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "code"))


@pytest.fixture(autouse=True)
def clean_registry():
    """Lets each test register what it likes."""
    ak.plugins()
    before = dict(registry._classes)
    yield
    registry._classes.clear()
    registry._classes.update(before)


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that no core waits for it at the end."""
    items.sort(key=lambda item: "headline_commands" not in item.name)
