"""Compiled code is compared with NumPy when it is new, and ever more seldom from then on."""

import pytest
from engines import agree, in_python, tasks

import alifekit as ak
from alifekit.compiler.codegen import llvm
from alifekit.compiler.runtime import checking
from alifekit.scenarios import garden


@pytest.fixture(autouse=True)
def nothing_trusted(monkeypatch, nothing_kept):
    monkeypatch.setattr(checking, "_AUDITS", {})


@pytest.fixture
def wrong_subtraction(monkeypatch):
    monkeypatch.setitem(llvm._INSTRUCTIONS, "subtract", {"f": "fadd", "i": "sub", "u": "sub"})


@pytest.fixture
def wrong_xor(monkeypatch):
    monkeypatch.setitem(llvm._INSTRUCTIONS, "bitwise_xor", {"i": "or", "b": "xor"})


class Flipper(garden.Grazer):
    bit = ak.Column(0)

    def acted(self, creatures):
        adults = creatures[creatures.age > 50]
        adults.bit = adults.bit ^ 1


def flippers(size=12, age=0):
    world = ak.GridWorld((size, size), seed=1)
    world.populate(Flipper(life=ak.Replace()), count=6).members.age = age
    return world


@pytest.mark.usefixtures("wrong_subtraction")
def test_code_that_is_wrong_from_the_start_changes_nothing():
    for _ in range(2):  # The second world knows without trying.
        world = agree(lambda: garden.Garden().build(1), 30)
        assert any("drift" in line and "other bits than NumPy" in line for line in in_python(world))


@pytest.mark.usefixtures("wrong_xor")
def test_code_that_goes_wrong_later_is_found_and_reported(capsys):
    world = flippers().run(300, engine="compiled")
    (line,) = in_python(world)
    assert line.startswith("acted") and "other bits than NumPy" in line
    assert "acted of creature differed from NumPy in tick 192" in capsys.readouterr().err


@pytest.mark.usefixtures("wrong_xor")
def test_trust_does_not_pass_to_another_kind_of_world():
    assert in_python(flippers().run(40, engine="compiled")) == []
    assert len(in_python(agree(lambda: flippers(size=13, age=99), 10))) == 1


def test_checks_go_on_through_a_run_and_its_seasons_but_grow_rare(monkeypatch):
    ticks, agreed = [], checking.Audit.agreed
    monkeypatch.setattr(checking.Audit, "agreed", lambda x: (ticks.append(world.tick), agreed(x)))
    world = flippers()
    world.scatter(garden.Grass(), count=20)
    world.add_process(ak.Seasons([{"grass.food": 31.0}, {"grass.food": 32.0}], length=500))
    world.run(4000, engine="compiled")
    assert sum(tick > 3000 for tick in ticks) > 10
    assert len(ticks) <= 8 * len(tasks(world))
