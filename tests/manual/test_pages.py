"""The manual's code runs, and its links lead somewhere."""

import inspect
import re
import subprocess
import sys
import textwrap

import pytest
from helpers import ROOT

import alifekit as ak

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CONTRIBUTING.md"]
SCENARIOS = {
    name: name for name in "arena bacteria foragers garden habitats recurrent trail".split()
}
SCENARIOS["chemistry"] = "digesters"
INTERFACES = "ObjectType Creature Drive Sense Action LifeCycle Brain Lobe Learner LocalRule".split()
INTERFACES += "Gene Genome Selection Process CellWorld Scenario".split()


def marked(page):
    marks = [pytest.mark.slow(engine="auto")] * (page.stem == "tutorial-evolution")
    return pytest.param(page, id=page.name, marks=marks)


@pytest.mark.parametrize("page", [*map(marked, PAGES)])
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "manual"}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(block, page.name, "exec"), names)
    for block in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        (path := tmp_path / "block.toml").write_text(block, encoding="utf-8")
        assert ak.load_scenario(path).scenario.build(1).run(1).creatures
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("name", INTERFACES)
def test_an_interfaces_docstring_has_an_example_that_runs(name):
    (block,) = re.findall(r"```python\n(.*?) *```", inspect.getdoc(getattr(ak, name)), re.DOTALL)
    assert "assert " in block
    start = "import attrs, numpy as np, alifekit as ak\nfrom alifekit.scenarios import garden\n"
    exec(start + textwrap.dedent(block), {"__name__": "manual"})


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_scenario_has_the_usual_headings_and_a_place_in_the_gallery(name):
    text = (ROOT / f"docs/{SCENARIOS[name]}.md").read_text(encoding="utf-8")
    assert re.findall("^## (.*)", text, re.M) == [
        "The world",
        "The creatures",
        "Measures",
        "Results",
    ]
    assert [key for key in ak.lookup(name).meanings if f"`{key}`" not in text] == []
    assert f"({SCENARIOS[name]}.md)" in (ROOT / "docs/gallery.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("page", sorted(ROOT.glob("docs/classics/*.md")), ids=lambda x: x.stem)
def test_a_classic_models_page_has_its_source_and_measures(page):
    text, scenario = page.read_text(encoding="utf-8"), ak.lookup(page.stem)
    (block,) = re.findall(r"```py\n(.*?)```", text, re.DOTALL)
    source = inspect.getsource(inspect.getmodule(scenario))
    assert [part for part in re.split(r"\n(?=class )", block) if part not in source] == []
    assert [key for key in scenario.meanings if f"`{key}`" not in text] == []


def test_the_page_on_pypi_has_no_links_into_the_repository():
    command = [sys.executable, "-X", "utf8", "-m", "hatch_fancy_pypi_readme"]
    page = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8").stdout
    assert 'pip install "alifekit[all]"' in page and "class Thistle" in page
    assert "](" not in page and "make test" not in page
