"""mypy on the manual's plugins, as their authors would run it."""

import re
import subprocess
import sys

import pytest
from helpers import ROOT

KNOWN = """
from typing import assert_type
import alifekit as ak

def hooks(world: ak.GridWorld, event: ak.Event[ak.Objects], learner: ak.LocalRule) -> None:
    assert_type(world.space, ak.CellSpace)
    assert_type(learner.world.space, ak.Space)
    assert_type(ak.PlaneSpace.of(learner.world), ak.PlaneSpace)
    assert_type(event.targets, ak.Objects)
    assert_type(learner.brain, ak.NetworkBrain)
    assert_type(learner.trained, list[ak.Connection])
    assert_type(learner.population.tally, ak.Tally)
"""


def blocks(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.slow
def test_the_examples_pass_and_a_misspelt_hook_does_not(tmp_path):
    for page in (ROOT / "docs/interfaces").glob("*.md"):
        (tmp_path / f"a_{page.stem.replace('-', '_')}.py").write_text(blocks(page), "utf-8")
    typed = "# mypy: disallow-untyped-defs, warn-return-any\n" + blocks(ROOT / "docs/plugins.md")
    (tmp_path / "typed.py").write_text(typed + KNOWN, "utf-8")
    (tmp_path / "slip.py").write_text(typed.replace("def update", "def updates"), "utf-8")
    command = [sys.executable, "-m", "mypy", "--check-untyped-defs", "--no-implicit-reexport", "."]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = [line for line in report.splitlines() if ": error: " in line]
    assert len(errors) == 1 and re.match(
        r'slip.py.*"updates" is marked as an override', errors[0]
    ), report
