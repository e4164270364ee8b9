import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_a_benchmark_finds_all_that_it_imports(path, monkeypatch):
    if path.stem in ("recurrent", "neuroevolution"):
        pytest.importorskip("neat")
    monkeypatch.syspath_prepend(FOLDER)
    assert runpy.run_path(str(path))["__doc__"]
