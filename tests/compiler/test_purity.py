"""A hook that does or reads anything outside its arguments stays in Python, and works as ever."""

import textwrap

import attrs
import numpy as np
import pytest
from engines import tasks

import alifekit as ak
from alifekit.compiler.tracing import opcodes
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

class Mood(ak.Sense):
    rate, seen = 0.5, LOG
    mood, pair = ak.Column(1.0), ak.Column(1.0, shape=2)
    def labels(self, kinds): return ["mood"]
    def sense(self, creatures): return creatures.mood[None]
    def update(self, c):
{}
"""
LATER = """
RATE = config.rate = box.rate = TABLE[0] = 2.0
change(2.0)
reloaded.__code__ = (lambda: 2).__code__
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
    "c.mood = sum(x * n for n, x in enumerate([c.pain, +c.satiation]) if x is not None)",
    "rates = {n: [n * m for m in (1, 2)] for n in range(3)}\nc.mood += (*rates[2], 1)[1]",
    "def halves():\n    yield from (0.5, 0.25)\nfirst, *rest = halves()\nc.mood *= first",
    "n = 0\nwhile n < 3 and all(m >= 0 for m in (n, 1)): n += 1\nassert n, f'{n:3}'\nc.mood += n",
    "match self.rate:\n    case 7: c.mood = 1\n    case _: c.mood += 2",
    "c.mood = self.population.drives['satiation'].high",
    "c.mood = self.world.tick",
    "c.mood = c.mood * 0.3 + (+self.world.tick ^ 5) / 7",
    "c.mood += np.sin(self.world.tick / 7) * (self.world.tick % 5 == 0)",
    "if self.rate > 1:\n    LOG.append(print(len(c)))\nc.mood += 1",
    "if (c.age == 24).any():\n    LOG.append(np.unique(c.age))",
]
CHANGING = [
    "c.mood += RATE",
    "c.mood += helper(c.pain + 1)",
    "c.mood += config.rate",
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
    "COUNTS[0] += 1\nc.mood = COUNTS[0]": "changes COUNTS",
    "np.add.at(COUNTS, 0, 1)\nc.mood = COUNTS[0]": "changes COUNTS",
    "for one in self.scratch.values(): c.mood += one": "what is in the scratch",
    "c.mood += 'mud' in self.world.space.fields": "which fields there are",
    "self.rate += 1\nc.mood = self.rate": "keeps rate",
    "self.pain = c.pain": "keeps pain",
    "c.mood += box.rate": "uses box",
    "c.mood += time.time() * 0": "uses time",
    "c.mood += random.random() * 0": "uses random",
    "c.mood += np.random.random(len(c)) * 0": "np.random",
    "c.mood = 'tick %d' % self.world.tick == 'tick 9'": "tick",
    "c.mood = self.population.tally.count()[0]": "reads population",
    "c.mood += self.rng.random()": "draws other than",
    "c.mood += ~(self.world.tick % 3) + (self.world.tick >> 2)": "function of the tick",
    "c.mood = len(c)": "number of creatures",
    "c.mood += 1 if len(c) > 5 else 2": "number of creatures",
    "c.mood += zeros(len(c))": "uses zeros",
    "c.mood = c.satiation.mean()": "across creatures",
    "c.mood = c.satiation[0]": "other than a mask",
    "c[:2].mood += 1": "other than a mask",
    "c.mood = c.satiation[::-1]": "other than a mask",
    "c.mood = isinstance(c.pain, np.ndarray)": "calls isinstance",
    "try: c.mood = c.pain.tolist()\nexcept BaseException: c.mood = 1": "a `try`",
    "match c.pain:\n    case float(): c.mood += 1": "matches a class",
    "class Box: size = 1\nc.mood += Box.size": "LOAD_BUILD_CLASS",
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
    world.run(27, engine=engine)
    first = tasks(world, "update") if engine == "compiled" else None
    exec(LATER, names)
    population.members[:3].kill()
    world.run(30, engine=engine)
    assert set(names) == before and names["np"] is np and names["TABLE"].flags.writeable
    printed = capsys.readouterr().out
    return (world.fingerprint(), printed, len(names["LOG"])), first, world


@pytest.mark.parametrize("body", [*PURE, *CHANGING, *IMPURE])
def test_a_hook_has_the_same_effects_on_both_engines(body, capsys):
    ours, (task,), world = outcome(body, "compiled", capsys)
    assert ours == outcome(body, "numpy", capsys)[0]
    if body in IMPURE:
        found_afterwards = IMPURE[body] in ("keeps pain", "changes COUNTS")
        assert IMPURE[body] in task.reason
        assert "(moods.py, line " in task.reason or found_afterwards
    else:
        assert task.reason is None and task.compiled > 15
    if body in CHANGING:
        assert "which has changed" in world.explain(1)


def test_an_instruction_that_is_not_known_keeps_its_hook_in_python(monkeypatch, capsys):
    monkeypatch.setattr(opcodes, "_HARMLESS", opcodes._HARMLESS - {"UNARY_NEGATIVE"})
    _, (task,), _ = outcome("c.mood = -c.pain", "compiled", capsys)
    assert "has the instruction UNARY_NEGATIVE" in task.reason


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
