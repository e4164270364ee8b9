"""Every example, and every command in the manual, runs. Long runs are cut short."""

import ast
import builtins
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
EXAMPLES = sorted([*ROOT.glob("examples/*.py"), *ROOT.glob("examples/studies/*.py")])
CONSTANTS = {"SEEDS": (1, 2), "GENERATIONS": 2, "REPLICATES": 2, "SAMPLES": 5, "SIZE": 10}
CONSTANTS |= {"CAP": 9, "TICKS": 9, "TWINS": 3, "RUNS": [("sugarscape", {"order": "once"}, 2)]}
LATE = {  # Hooks that need a longer run, the viewer or a summary.
    "chemistry_study": {"offspring"},
    "coevolution": {"on_catch"},
    "colours": {"accepts", "mutate"},
    "evolution_study": {"died"},
    "foragers_study": {"died"},
    "hexagons": {"drawing"},
    "predators": {"accepts"},
    "seasons": {"measures"},
    "thesis_study": {"died"},
}
MEAN = r"-?\d+\.\d+ ± \d+\.\d+"
CONTRASTS = {
    "acquaintance": ("memory", "share_of_games_that_hurt"),
    "far_sight": ("rays", "meals_per_100_steps"),
    "forgetting": ("forgets", "bell"),
    "hearing": ("ears", "ticks_face_to_face_in_100"),
    "hexagons": ("learns", "meals_per_100_steps"),
    "layers": ("learns", "meals_per_100_steps"),
    "migration": ("migrates", "share_found"),
    "network": ("learns", "meals_per_100_steps"),
    "plain_brain": ("thinks", "meals_per_100_steps"),
    "recognition": ("learns", "ripe_share"),
    "replay": ("learns", "meals_per_100_steps"),
    "smell": ("nose", "meals_per_100_steps"),
}
# What each example must report. A short run fixes only the form, and what does not depend on time.
REPORTS = {
    name: rf"{switch}=False, {measure}: {MEAN}\n(.*\n)*{switch}=True, {measure}: {MEAN}"
    for name, (switch, measure) in CONTRASTS.items()
} | {
    "arena_study": rf"(\| [a-z-]+ \| {MEAN} \| {MEAN} .*\n){{4}}",
    "bacteria_study": rf"\| scripted \| {MEAN} .*\n(\| evolved: .* \| {MEAN} .*\n){{4}}",
    "baldwin": r"(True .* 0\.2\d+ ± .* 0\.2\d+ ± .* 0\.[45]\d+ ± .*\n){3}(False .*\n){3}",
    "chemistry_study": r"(?s)2 of 2 lasted.*instinct.*=0.06.*neither.*evolved rewards",
    "classics_study": rf"mean_vision: {MEAN}\n  gini: {MEAN}\n  alive: {MEAN}",
    "learning_sheep": r"(?s)evolves=False.*evolves=True.*learns=True, share_toward_grass: 0\.\d",
    "cma_es": r"^\d+\.\d pieces in a life",
    "coevolution": rf"\| first \| {MEAN} \| {MEAN} \|\n\| last \| {MEAN} ",
    "map_elites": r"^\d+ of 100 niches, and \d+\.\d pieces",
    "xor": r"NEAT: 0 of 2 runs solved it\nNo new neurons: 0 of 2 ",
    "colours": r"no preference: .* at 0\.50 .*\npale preferred: .* at 0\.50 ",
    "encodings_study": rf"(\| (direct|grammar|cellular) \| .* \| {MEAN} .*\n){{6}}random {MEAN}",
    "evolution_study": r"\| founders .*\| 1 \|\n\| drift .*\n\| free mating .*\n\| evolve ",
    "foragers_study": r"\| default .*\n\| unfiltered \| .* \| 100\.0% \|",
    "habitats_study": r"(?s)gap=0 selection=0.5.*size=14 disorders=100.*haploid season=0.*",
    "imitation": r"(\| (whole-field|shared) \| (oja|polyworld|plain) \| \d+% ± .*\n){6}",
    "keep": r"\{'forward': .*'play': ",
    "kinship": r"choosy=False, family_share: .*\nchoosy=True, family_share: ",
    "learning_study": r"(?s)(\| random \| 100.*?\| scripted \| 100.*?Q-learning \| 100.*){2}",
    "memory": r"recurrent \d+\.\d% ± .*\nfeed-forward \d+\.\d% ± ",
    "nettle": r"^\d+\n\d+\.\d+",
    "predators": rf"lasted on 2 of 2 .*\n.*\n(\| (hare|wolf)( \| {MEAN}){{4}} \|\n){{2}}",
    "recurrent_mating": r"network: 2 of 2 lasted \(34% to 100%\): \[[1-9]\d+, .*\nrandom: ",
    "seasons": r"learning( +\S+ ± \S+){4}\nfrozen after season 1( +\S+ ± \S+){4}",
    "thesis_study": r"(\| \d+ \| \w+ \| [\d.]+ to .*\n){6}(.*walker.*\n){2}(.*\n){4}.*ceiling 3",
    "tournament": r"(?s)(\| scripted \| \d+ ± \d+ \| 0 ± 0 \|.*){3}",
    "trail_study": rf"Random walkers eat {MEAN}\nThe best of a run eats {MEAN}\n\d+ of ",
}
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
        for pool in self.pools.values():
            for curve in (pool.mean_fitness, pool.best_fitness):
                curve += curve[-1:] * (generations - 1)
        return self

    monkeypatch.chdir(tmp_path)
    capped(ak.World, "run", lambda whole, self, ticks: whole(self, min(ticks, 6)))
    capped(ak.Evolution, "__init__", few_genomes)
    capped(ak.Evolution, "run", one_generation)
    capped(view, "view", lambda whole, world, **options: closed(whole, world, options))
    with joblib.parallel_config("sequential"):
        yield


def closed(whole, world, options):
    with whole(world, **options | {"browser": False, "block": False}) as viewer:
        return viewer


def marked(path):
    return pytest.param(
        path, id=path.stem, marks=[pytest.mark.slow] * ("studies" in path.parts[-2:])
    )


# Six ticks leave most statistics undefined.
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", [*map(marked, EXAMPLES)])
def test_an_example_uses_all_its_code_and_reports_its_measures(path, capsys, monkeypatch):
    if path.stem == "ppo":
        pytest.skip("It trains for minutes, and needs PyTorch.")
    monkeypatch.setattr("sys.argv", [str(path)])
    monkeypatch.setitem(sys.modules, "__main__", module := types.ModuleType("__main__"))
    names, tree = vars(module), ast.parse(path.read_text(encoding="utf-8"))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    monkeypatch.setattr(builtins, "uncalled", {one.name for one in functions}, raising=False)
    for function in functions:
        function.body[:0] = ast.parse(f"uncalled.discard({function.name!r})").body
    for statement in tree.body:
        exec(compile(ast.Module([statement], []), path, "exec"), names)
        names.update({name: CONSTANTS[name] for name in CONSTANTS.keys() & names.keys()})
    assert re.search(REPORTS[path.stem], out := capsys.readouterr().out), out
    assert builtins.uncalled <= LATE.get(path.stem, set())


@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
@pytest.mark.slow(engine="auto")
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
        if words[0] in ("run", "compare") and "--ticks" not in words:
            words += ["--ticks", "6"]
        if words[0] == "evolve" and "--generations" not in words:
            words += ["--generations", "1"]
        assert main(words) == 0, words


def test_the_index_lists_every_example():
    index = (ROOT / "examples/README.md").read_text(encoding="utf-8")
    assert {ROOT / "examples" / x for x in re.findall(r"\((\S+\.py)\)", index)} == {*EXAMPLES}
