"""Machine code on disk: it saves time, and whatever befalls it changes no result."""

import os
import subprocess
import sys

import pytest

from alifekit.compiler.codegen import cache

MODEL = """
import attrs, numpy as np, alifekit as ak
from alifekit.compiler.codegen import native
from alifekit.scenarios import garden

LIMIT = {}

def bonus(number):
    return number + {}

@ak.loop(results=dict(scores=int))
def score(ages, scores):
    for one in range(len(ages)):
        scores[one] = min(bonus(ages[one]), LIMIT)

@attrs.frozen
class Scorer(ak.Creature):
    actions, points = (ak.Forward(),), ak.Column(0)
    def acted(self, creatures):
        creatures.points = scored(creatures.age)

scored = ak.primitive(score)(lambda ages: np.minimum(bonus(ages.astype(int)), LIMIT))
made, emit = [], native._emit
native._emit = lambda *given: (made.append(1), emit(*given))[1]
world = ak.GridWorld((4, 4), seed=1)
creatures = world.populate(Scorer(), count=2, brain=ak.RandomBrain())
world.run(20, engine="compiled")
print(creatures.members.points[0], len(made), "in Python:" in world.explain(1))
"""
KEY = "a" * 64


def start(folder, limit=99, bonus=1):
    command = [sys.executable, "-c", MODEL.format(limit, bonus)]
    environment = {**os.environ, cache.VARIABLE: str(folder)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def outcome(process):
    """The creature's points, and how many loops were compiled."""
    points, made, in_python = process.communicate(timeout=200)[0].split()
    assert in_python == "False"
    return int(points), int(made)


@pytest.mark.slow
def test_processes_share_the_cache_and_an_edited_loop_is_compiled_again(tmp_path):
    (points,) = {outcome(one)[0] for one in [start(tmp_path) for _ in range(3)]}
    assert outcome(start(tmp_path)) == (points, 0)
    assert outcome(start(tmp_path, bonus=7)) == (points + 6, 1)
    assert outcome(start(tmp_path, limit=5)) == (5, 1)
    assert {one.suffix for one in tmp_path.iterdir()} == {".o"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("damage", ["emptied", "cut", "a hole", "another's"])
def test_a_damaged_entry_is_not_used_and_is_replaced(damage, folder):
    cache.write("b" * 64, b"other code")
    cache.write(KEY, code := bytes(range(200)))
    whole, other = (file := folder / f"{KEY}.o").read_bytes(), folder / f"{'b' * 64}.o"
    kinds = {"emptied": b"", "cut": whole[:99], "a hole": whole[:50] + bytes(9) + whole[59:]}
    file.write_bytes(kinds.get(damage, other.read_bytes()))
    assert cache.read(KEY) is None
    cache.write(KEY, code)
    assert cache.read(KEY) == code


def test_a_folder_that_cannot_be_made_is_done_without(folder):
    folder.write_text("a file")
    cache.write(KEY, b"code")
    assert cache.read(KEY) is None and folder.read_text() == "a file"


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such modes.")
def test_a_folder_that_others_can_write_to_is_not_used(folder):
    cache.write(KEY, b"code")
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert cache.read(KEY) is None


def test_a_full_cache_loses_its_older_half_and_nothing_else(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MOST", 5)
    folder.mkdir(0o700)
    for age, name in enumerate([*(f"{n:064}.o" for n in range(6)), "notes.o"]):
        (folder / name).touch()
        os.utime(folder / name, (99 - age, 99 - age))
    cache.write(KEY, b"code")
    assert sorted(one.stem.lstrip("0") for one in folder.iterdir()) == ["", "1", "2", KEY, "notes"]
