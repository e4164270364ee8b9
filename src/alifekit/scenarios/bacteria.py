"""Bacteria on a plane, whose small nets evolve to find food."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar, Self

import attrs

import alifekit as ak

_NETWORK = {"brain": "network"}


@ak.register("bacteria-crumb")
@attrs.frozen
class Crumb(ak.ObjectType):
    """A piece of food for bacteria. It reappears at random when eaten."""

    default_name = "crumb"
    look = ak.Look("#8fd66a", symbol="*")

    def on_eat(self, event: ak.Event) -> None:
        event.actors.eaten += 1
        event.targets.respawn()


def steering() -> ak.ScriptedBrain:
    """Swims flat out and turns towards food. It needs the signed angle."""
    turns = [(">", 0.25, 0.5), ("<", -0.25, -0.5), (">", 0.04, 0.15), ("<", -0.04, -0.15)]
    rules = [
        ak.Reflex({"Speed": 1, "Turn": turn}, f"Sight.food angle {sign} {angle}")
        for sign, angle, turn in turns
    ]
    return ak.ScriptedBrain([*rules, ak.Reflex({"Speed": 1, "Turn": 0})])


@ak.register("bacteria")
@attrs.frozen(kw_only=True)
class Bacteria(ak.Scenario):
    """Immortal bacteria compete for food on a plane. Evolve them: the founders' nets are random."""

    ticks: ClassVar[int] = 300
    meanings: ClassVar[Mapping[str, str]] = {
        "pieces_each": "food eaten by each bacterium",
        "meals_per_100_steps": "food eaten in 100 ticks",
    }

    size: float = ak.parameter(100.0, "the side of the plane", low=1, high=100_000)
    wrap: bool = ak.parameter(True, "whether the edges join")
    bacteria: int = ak.parameter(40, "in each replica", low=1, high=1_000_000)
    food: int = ak.parameter(30, "pieces in each replica", low=0, high=1_000_000)
    replicas: int = ak.parameter(1, "independent planes that step together", low=1)
    sight: float = ak.parameter(25.0, "how far they see, in the half plane ahead", low=1e-6)
    reach: float = ak.parameter(1.5, "how near food must be to be eaten", low=0)
    speed: float = ak.parameter(1.0, "the greatest distance in a tick", low=0)
    turn: float = ak.parameter(0.5, "the greatest turn in a tick, in radians", low=0)
    signed: bool = ak.parameter(
        False,
        "whether they see an angle, and not its cosine",
        when={"brain": ("network", "random", "straight")},
    )
    hidden: int = ak.parameter(6, "hidden neurons", low=1, high=500, when=_NETWORK, part="genome")
    topology: bool = ak.parameter(
        False, "whether links and neurons mutate, up to twice as many", when=_NETWORK, part="genome"
    )
    brain: str = ak.parameter(
        "network",
        "the others are controls",
        choices=("network", "random", "straight", "scripted"),
        part="brain",
    )

    @property
    def evolution(self) -> Mapping[str, object]:  # type: ignore[override]
        size, best = max(self.bacteria, 2), ak.Truncation(0.25)
        return {"size": size, "ticks": 300, "shared": True, "elite": size // 4, "selection": best}

    def make(self, seed: int | None) -> ak.PlaneWorld:
        world = ak.PlaneWorld((self.size,) * 2, wrap=self.wrap, seed=seed, replicas=self.replicas)
        world.scatter(Crumb(), count=self.food, name="food")
        signed = self.signed or self.brain == "scripted"
        body = ak.Creature(
            drives=(ak.Count("eaten"),),
            senses=(ak.Sight(("food", "bacterium"), self.sight, signed=signed),),
            actions=(ak.Swim(ak.Within("food", self.reach), speed=self.speed, turn=self.turn),),
        )
        if self.brain == "network":
            layout, rng = world.layout_for(body, name="bacterium"), world.stream("founders")
            room = 2 * self.hidden if self.topology else None
            draw = partial(ak.LinearGenome.random, layout, rng, self.hidden, room)
            genomes = [draw()]
            if self.bacteria > 1:
                world.check_room(self.bacteria, body, genome=genomes[0], name="bacterium")
            genomes += [draw() for _ in range(self.bacteria * self.replicas - 1)]
            world.populate(body, count=self.bacteria, genome=genomes, name="bacterium")
        else:
            straight = ak.ScriptedBrain([ak.Reflex({"Speed": self.speed, "Turn": 0})])
            brains = {"random": ak.RandomBrain(), "straight": straight, "scripted": steering()}
            world.populate(body, count=self.bacteria, brain=brains[self.brain], name="bacterium")
        return world

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random", signed=self.signed or self.brain == "scripted")

    def for_trials(self, replicas: int) -> Self:
        return attrs.evolve(self, replicas=replicas, bacteria=1)

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        tally = world.populations["bacterium"].tally
        meals = tally.count("eat", "food", True)
        return {
            "pieces_each": ak.Ratio(meals, tally.founders),
            "meals_per_100_steps": ak.Ratio(100 * meals, tally.count()),
        }
