"""The manual's code runs, and its links lead somewhere."""

import re

import pytest
from helpers import ROOT

import alifekit as ak

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")), ROOT / "CONTRIBUTING.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
