"""Every example, and every command in the manual, runs. Long runs are cut short."""

import ast
import re
import shlex
import shutil
import sys
import types

import joblib
import pytest
from helpers import ROOT

import alifekit as ak
from alifekit.cli import main, view

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CONSTANTS = {"SEEDS": (1, 2), "GENERATIONS": 2, "REPLICATES": 2, "SAMPLES": 5, "SIZE": 10}
CONSTANTS |= {"CAP": 9, "TICKS": 9}
SMALLER = {
    "--ticks": "6",
    "--until": "6",
    "--generations": "1",
    "--replicates": "2",
    "--workers": "1",
}


def commands(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text, re.S | re.M)
    lines = [line for language, block in blocks if not language for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("alifekit ")]


@pytest.fixture(autouse=True)
def cut_short(tmp_path, monkeypatch):
    def capped(owner, name, change):
        whole = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, **k: change(whole, *a, **k))

    def few_genomes(whole, self, scenario, **settings):
        if settings.get("genomes") is None:
            settings.update(size=min(settings.get("size", 8), 8), elite=1)
        whole(self, scenario, **settings)

    def one_generation(whole, self, generations):
        """Tries one generation, and repeats its figures for the others."""
        whole(self, min(generations, 1))
        for curve in (self.mean_fitness, self.best_fitness):
            curve += curve[-1:] * (generations - 1)
        return self

    monkeypatch.chdir(tmp_path)
    capped(ak.World, "run", lambda whole, self, ticks: whole(self, min(ticks, 3)))
    capped(ak.Evolution, "__init__", few_genomes)
    capped(ak.Evolution, "run", one_generation)
    capped(view, "view", lambda whole, world, **options: closed(whole, world, options))
    with joblib.parallel_config("sequential"):
        yield


def closed(whole, world, options):
    with whole(world, **options | {"browser": False, "block": False}) as viewer:
        return viewer


# Three ticks leave most statistics undefined.
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.stem)
def test_an_example_runs_to_its_end(path, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", [str(path)])
    monkeypatch.setitem(sys.modules, "__main__", module := types.ModuleType("__main__"))
    names = vars(module)
    for statement in ast.parse(path.read_text(encoding="utf-8")).body:
        exec(compile(ast.Module([statement], []), path, "exec"), names)
        names.update({name: CONSTANTS[name] for name in CONSTANTS.keys() & names.keys()})
    assert capsys.readouterr().out


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_a_pages_commands_succeed_in_order(page, tmp_path):
    shutil.copy(ROOT / "examples/nettles.toml", "my_world.toml")
    shutil.copy(ROOT / "examples/nettle.py", "my_plugins.py")
    shutil.copytree(ROOT / "examples", "examples")
    for words in commands(page):
        if words[0] != "resume":
            shutil.rmtree("results", ignore_errors=True)
        words = [
            SMALLER.get(before, word) for before, word in zip(["", *words], words, strict=False)
        ]
        assert main(words) == 0, words
