"""A plugin's own primitive compiles, and one that breaks a rule does no harm."""

from types import ModuleType

import numpy as np
import pytest
from engines import agree, agree_in_three_ways, in_python

import alifekit as ak
from alifekit.compiler.codegen import sources
from alifekit.core import primitives
from alifekit.scenarios import garden

pytestmark = pytest.mark.usefixtures("unchecked")


def careless(loop):
    """Gives what builds a world in which a hook takes square roots with some loop."""
    root = ak.primitive(loop)(lambda values: np.sqrt(values))

    class Careless(garden.Grazer):
        def acted(self, creatures):
            creatures.pain = root(creatures.satiation)

    def make():
        world = ak.GridWorld((7, 7), seed=1)
        world.populate(Careless(), count=5)
        return world

    return make


def test_a_third_party_adds_a_primitive_and_a_space():
    @ak.loop(results={"ranks": int})
    def rank_loop(values, ranks):
        for one in range(len(values)):
            ranks[one] = 0
            for other in range(len(values)):
                ranks[one] += values[other] < values[one]

    @ak.primitive(rank_loop)
    def ranks(values):
        return np.sort(values).searchsorted(values)

    class Tilted(ak.GridWorld):
        def height(self, creatures):
            return creatures.cell % 3

    class Proud(garden.Grazer):
        rank = ak.Column(0)

        def acted(self, creatures):
            fed = creatures[creatures.id % 3 > 0]
            fed.rank += ranks(fed.satiation + self.rng.random(len(fed)))

    def make():
        world = Tilted((7, 7), seed=1)
        world.populate(Proud(life=ak.Replace()), count=12, brain=ak.RandomBrain())
        return world

    world = agree_in_three_ways(make, 60)
    assert in_python(world) == [] and world.populations["creature"].members.rank.any()


def test_a_loop_whose_index_is_out_of_range_does_no_harm():
    @ak.loop(results={"found": float})
    def beyond(values, found):
        for one in range(len(values)):
            found[one] = values[one + 10**9]

    make = careless(beyond)

    with pytest.raises(IndexError), primitives.uncompiled_loops():
        make().run(1, engine="numpy")
    assert "its loop beyond used an index out of range" in in_python(agree(make, 20))[0]


GAIN = 2.0


def gained(value):
    return value * GAIN


@pytest.mark.parametrize("redefined", [False, True])
def test_a_loop_has_todays_constants_and_results_that_begin_at_zero(redefined, monkeypatch):
    def define():
        @ak.loop(results={"found": float})
        def scale(values, found):
            for one in range(len(values)):
                found[one] += gained(values[one])

        scaled = ak.primitive(scale)(lambda values: gained(values.astype(float)))

        class Tender(garden.Grazer):
            def acted(self, creatures):
                creatures.pain = scaled(creatures.satiation) / 100

        return Tender

    def make():
        world = ak.GridWorld((7, 7), seed=1)
        world.populate(body(), count=5)
        return world

    body = define()
    assert in_python(agree_in_three_ways(make, 20)) == []
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    body = define() if redefined else body
    assert in_python(agree_in_three_ways(make, 20)) == []


@pytest.mark.parametrize("wrap", [lambda x: (np.array([x]),), np.float32, lambda x: lambda: x])
def test_a_loops_hash_tells_constants_apart(wrap):
    def reading(constant):
        (module := ModuleType("settings")).VALUE = constant
        return lambda: module.VALUE

    assert len({sources.digest(reading(wrap(x))) for x in (1.0, 1.0, 1 + 2**-20)}) == 2


def scribbles(values, found):
    values[0] = 0


def returns(values, found):
    return found


def allocates(values, found):
    found[:] = np.zeros(len(values))


def sorts(values, found):
    found[:] = np.argsort(values)


def asks_for_more(values, factor, found):
    pass


@pytest.mark.parametrize("function", [scribbles, returns, allocates, sorts, asks_for_more])
def test_a_loop_that_breaks_a_rule_is_named_and_not_run(function):
    make = careless(ak.loop(results={"found": float})(function))
    (line,) = in_python(agree(make, 20))
    assert f"its loop {function.__name__}" in line


def test_a_loop_must_take_what_it_declares():
    with pytest.raises(ak.SetupError, match="then its results"):
        ak.loop(results={"out": int})(lambda values, found: None)
    with pytest.raises(ak.SetupError, match="a dtype and a number"):
        ak.loop(work={"found": float})(lambda values, found: None)
