import gc
import os
from pathlib import Path

import pytest

import alifekit as ak
from alifekit.core import registry

# Under `auto` the engine would depend on timing. `make test-compiled` chooses the other one.
os.environ.setdefault("ALIFEKIT_ENGINE", "numpy")
os.environ.setdefault("ALIFEKIT_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "code"))
gc.set_threshold(20_000)  # As the command line does. It saves a tenth of the time.


@pytest.fixture(autouse=True)
def clean_registry():
    """Lets each test register what it likes."""
    ak.plugins()
    before = dict(registry._classes)
    yield
    registry._classes.clear()
    registry._classes.update(before)


@pytest.fixture(autouse=True)
def engine_of_a_slow_test(request, monkeypatch):
    """Lets a long run compile, if it is marked `slow(engine="auto")`."""
    if (mark := request.node.get_closest_marker("slow")) and mark.kwargs:
        monkeypatch.setenv("ALIFEKIT_ENGINE", mark.kwargs["engine"])
