"""A hook that does or reads anything outside its arguments stays in Python, and works as ever."""

import textwrap

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import garden

MODULE = """
import math, os, random, time, types
from numpy import zeros
LOG, RATE, TABLE, COUNTS = [], 0.5, np.array([1.0, 2, 3, 4], "f4"), np.zeros(1)
config, box = types.ModuleType("config"), types.SimpleNamespace(rate=0.5)
config.rate = 0.5
def helper(x): return x * RATE
def reloaded(): return 1
def noisy(x, log=LOG): log.append(1); return x
def closed(rate):
    def change(new):
        nonlocal rate
        rate = new
    return (lambda x: x * rate), change
scaled, change = closed(0.5)

class Base(ak.Sense):
    inherited = 0.5
    def step(self): return 1

class Mood(Base):
    rate, seen = 0.5, LOG
    mood, pair = ak.Column(1.0), ak.Column(1.0, shape=2)
    def labels(self, kinds): return ["mood"]
    def sense(self, creatures): return creatures.mood[None]
    def update(self, c):
{}
"""
LATER = """
RATE = config.rate = box.rate = Mood.rate = Mood.inherited = TABLE[0] = 2.0
change(2.0)
Mood.step, reloaded.__code__ = lambda self: 2, (lambda: 2).__code__
"""
PURE = [
    "c.mood += math.sqrt(2) * np.pi",
    "c.mood = np.where(c.action == 'eat', c.satiation, -c.mood)",
    "c[c.age % 3 == 0].mood -= 1",
    "c.mood[c.pain > 0] = 0",
    "total = np.zeros(len(c))\nfor n in range(3): total += n * c.pain\nc.mood = total",
    "old = c[c.age > 9]\nold.mood = self.rng.normal(0, 2, len(old))",
    "if (c.age > 25).any(): c.mood += 1",
    "if len(c[c.age > 25]): c.mood += 1",
    "c[c.age > 50].kill()",
    "if ~(c.pain >= 0).all(): c[c.age > 20].mood += 1",
    "pair = c.pair\nfirst = pair[0]\npair += c.age > 20\nc.mood = first",
    "c[c.age > 20].pair[0] += 1",
    "if (c.age == 24).any(): self.population.give_birth(c[c.age == 24])",
    "c.mood = self.population.drives['satiation'].high",
]
CHANGING = [
    "c.mood += RATE",
    "c.mood += helper(c.pain + 1)",
    "c.mood += config.rate",
    "c.mood += self.rate",
    "c.mood += self.inherited",
    "c.mood += self.step()",
    "c.mood += reloaded()",
    "c.mood += scaled(c.pain + 1)",
    "c.mood += np.take(TABLE, c.heading)",
]
IMPURE = {
    "print(end='x')": "calls print",
    "LOG.append(1)": "uses LOG",
    "self.seen.append(1)": "uses seen",
    "c.mood += noisy(c.pain)": "a default of noisy",
    "global RATE\nRATE += 1\nc.mood = RATE": "sets a global",
    "COUNTS[0] += 1\nc.mood = COUNTS[0]": "read-only",
    "np.add.at(COUNTS, 0, 1)\nc.mood = COUNTS[0]": "changes COUNTS",
    "for one in self.scratch.values(): c.mood += one": "what is in the scratch",
    "c.mood += 'mud' in self.world.space.fields": "for which there are",
    "self.rate += 1\nc.mood = self.rate": "keeps rate",
    "self.pain = c.pain": "keeps pain",
    "c.mood += box.rate": "uses box",
    "c.mood += time.time() * 0": "uses time",
    "c.mood += random.random() * 0": "uses random",
    "c.mood += np.random.random(len(c)) * 0": "np.random",
    "c.mood = self.world.tick": "world.tick",
    "c.mood = self.population.tally.count()[0]": "reads population",
    "c.mood += self.rng.random()": "draws other than",
    "c.mood = len(c)": "number of creatures",
    "c.mood += 1 if len(c) > 5 else 2": "number of creatures",
    "c.mood += zeros(len(c))": "uses zeros",
    "c.mood = c.satiation.mean()": "across creatures",
    "c.mood = c.satiation[0]": "other than a mask",
    "c[:2].mood += 1": "other than a mask",
    "c.mood = c.satiation[::-1]": "other than a mask",
    "c.mood = isinstance(c.pain, np.ndarray)": "calls isinstance",
    "try: c.mood = c.pain.tolist()\nexcept BaseException: c.mood = 1": "a `try`",
    "import sys\nc.mood += 1": "imports",
}


def outcome(body, engine, capsys):
    # Python has a module of that name too.
    names = {"__name__": "turtle", "__file__": "moods.py", "ak": ak, "np": np, "attrs": attrs}
    exec(compile(MODULE.format(textwrap.indent(body, " " * 8)), "moods.py", "exec"), names)
    before = set(names)
    world = ak.GridWorld((6, 6), seed=1)
    world.scatter(garden.Rock(), count=9)
    population = world.populate(garden.Grazer().with_parts(names["Mood"]()), count=7)
    world.run(20, engine=engine)
    first = world.explain(1) if engine == "compiled" else world.run(7, engine=engine) and ""
    exec(LATER, names)
    population.members[:3].kill()
    world.run(30, engine=engine)
    assert set(names) == before and names["np"] is np and names["TABLE"].flags.writeable
    printed = capsys.readouterr().out
    (line,) = [line for line in first.splitlines() if line.startswith("update")] or [""]
    return (world.fingerprint(), printed, len(names["LOG"])), line, world


@pytest.mark.parametrize("body", [*PURE, *CHANGING, *IMPURE])
def test_a_hook_has_the_same_effects_on_both_engines(body, capsys):
    ours, line, world = outcome(body, "compiled", capsys)
    assert ours == outcome(body, "numpy", capsys)[0]
    if body in IMPURE:
        found_afterwards = IMPURE[body] in ("keeps pain", "changes COUNTS")
        assert IMPURE[body] in line and ("(moods.py, line " in line or found_afterwards)
    else:
        assert "in Python:" not in line
    if body in CHANGING:
        assert "which has changed" in world.explain(1)


def test_a_hook_that_is_replaced_on_its_class():
    def run(engine):
        class Ageing(garden.Grazer):
            def acted(self, creatures):
                creatures.pain += 1

        world = ak.GridWorld((6, 6), seed=1)
        world.populate(Ageing(), count=3)
        world.run(20, engine=engine)
        Ageing.acted = lambda self, creatures: None
        return world.run(20, engine=engine).fingerprint()

    assert run("compiled") == run("numpy")


def test_each_stays_in_python_and_its_neighbours_do_not():
    @attrs.frozen
    class Berry(ak.ObjectType):
        @ak.each
        def on_eat(self, event):
            if event.actors.satiation < 140:
                event.actors.satiation += 20
                event.targets.respawn()

    def make():
        world = garden.Garden().build(1)
        world.scatter(Berry(), count=40)
        return world

    world = make().run(200, engine="compiled")
    assert world.fingerprint() == make().run(200, engine="numpy").fingerprint()
    (line,) = [line for line in world.explain(5).splitlines() if "in Python:" in line]
    assert "eat on berry" in line and "@ak.each" in line
