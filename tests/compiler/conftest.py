import pytest

from alifekit.compiler.startup import objection


@pytest.fixture(autouse=True)
def needs_the_compiler():
    if reason := objection():
        pytest.skip(reason)
