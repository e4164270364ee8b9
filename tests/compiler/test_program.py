"""The loop that passes a tick between machine code and Python, and what a maintainer can print."""

import pytest
from engines import agree, tasks

import alifekit as ak
from alifekit.compiler.explaining import listing
from alifekit.compiler.runtime.program import Exit, Program
from alifekit.scenarios import garden

pytestmark = pytest.mark.usefixtures("nothing_kept")


class Counter(garden.Grazer):
    count = ak.Column(0)

    def acted(self, creatures):
        creatures.count += 1
        if (creatures.age == 20).any():
            creatures.count += len(creatures)


def counters(body=Counter):
    world = ak.GridWorld((6, 6), seed=1)
    world.populate(body(), count=3, brain=ak.RandomBrain())
    return world


@pytest.fixture
def exits(monkeypatch):
    """Gets the tick, the task and the reason whenever machine code returns."""
    found, real = [], Program._run_compiled

    def noting(program, *arguments):
        index, exit = yield from real(program, *arguments)
        found.append((program.engine.tick, program.tasks[index].compiled.stage.name, exit))
        return index, exit

    monkeypatch.setattr(Program, "_run_compiled", noting)
    return found


@pytest.mark.usefixtures("unchecked")
def test_python_does_the_one_task_whose_guard_fails(exits):
    world = counters().run(30, engine="compiled")
    assert [one[1:] for one in exits if one[2] is not Exit.ENDED] == [("acted", Exit.PYTHON)]
    assert exits[-1][::2] == (30, Exit.ENDED) and len(exits) < 10
    assert world.populations["creature"].members.count.tolist() == [33] * 3


@pytest.mark.usefixtures("unchecked")
def test_a_task_in_python_runs_once_in_each_tick(exits):
    class Talker(garden.Grazer):
        def acted(self, creatures):
            said.append(self.world.tick)

    said = []
    counters(Talker).run(9, engine="compiled")
    assert said == [*range(9)]
    assert [tick for tick, name, _ in exits if name == "acted"] == [*range(1, 9)]


def test_a_write_to_one_slot_of_a_large_column_skips_the_others():
    assert "put_slots" in listing(ak.lookup("garden-classic")().build(1), "plan", "learn")


def test_a_check_does_the_task_once(exits):
    world = agree(counters, 15)
    assert (1, "acted", Exit.CHECK) in exits and tasks(world, "acted")[0].python == 1


def test_a_task_that_changes_the_plugins_leaves_the_rest_of_its_tick_to_numpy():
    class Planting(ak.Process):
        def run(self, world):
            if world.tick == 7:
                world.scatter(garden.Grass(), count=5)
                world.set({"grass.food": 1.0})

    def make():
        (world := counters()).scatter(garden.Grass(), count=0)
        world.add_process(Planting())
        return world

    assert len(agree(make, 90).objects["grass"]) == 5


@pytest.mark.parametrize(
    ("show", "line"),
    [("trace", "fall back if %"), ("plan", "final: a vector loop"), ("ir", "define i64 @loop")],
)
def test_listings(show, line):
    text = listing(world := counters(), show, "acted")
    assert text.startswith("# acted creature") and line in text and world.tick == 0
    with pytest.raises(ak.UnknownNameError):
        listing(world, show, "no such task")
