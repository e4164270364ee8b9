"""Epstein and Axtell's (1996) Sugarscape, with its rule of movement."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak


@ak.register("sugarscape-forage")
@attrs.frozen
class Forage(ak.Action):
    """Moves to the richest free cell in sight, the nearest of equals, and takes its sugar."""

    name = "forage"
    in_turn: bool = ak.parameter(True, "whether they move one by one")
    vision = ak.Column(0, doc="how many cells it sees along each axis")
    metabolism = ak.Column(0, doc="the sugar that it burns in a tick")
    wealth = ak.Column(0.0, doc="the sugar that it has")

    def born(self, agents: ak.Creatures) -> None:
        agents.vision = self.rng.integers(1, 7, len(agents))
        agents.metabolism = self.rng.integers(1, 5, len(agents))
        agents.wealth = self.rng.integers(5, 26, len(agents))

    def perform(self, event: ak.Event) -> None:
        agents, space = event.actors, ak.CellSpace.of(self.world)
        sugar, seen = space.fields["sugar"], space.cells_near(agents, agents.vision, shape="lines")
        free = seen[space.is_free(seen.cell) | (seen.distance == 0)]
        best = free.best(sugar[free.cell], -free.distance)
        space.move(agents, best.sum(best.cell))
        agents.wealth += sugar[agents.cell] - agents.metabolism
        sugar[agents.cell] = 0
        agents[agents.wealth <= 0].kill("starvation")


@ak.register("sugarscape")
@attrs.frozen(kw_only=True)
class Sugarscape(ak.Scenario):
    """Agents with different sight and needs gather on two hills of sugar, and grow unequal."""

    ticks: ClassVar[int] = 200
    meanings: ClassVar[Mapping[str, str]] = {
        "mean_vision": "how many cells the living see",
        "gini": "the inequality of their wealth, from 0 for none to 1",
    }
    order: str = ak.parameter("turns", "one by one, or all at once", choices=("turns", "once"))
    replicas: int = ak.parameter(1, "independent landscapes that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld((50, 50), seed=seed, replicas=self.replicas)
        y, x = np.mgrid[:50, :50]
        distance = np.minimum(np.hypot(x - 15, y - 35), np.hypot(x - 35, y - 15))
        for name in ("sugar", "capacity"):
            world.add_field(name, np.clip(4 - distance // 5.5, 0, 4))
        world.add_process(ak.Regrowth("sugar", times="capacity"))
        agent = ak.Creature(actions=[Forage(in_turn=self.order == "turns")])
        world.populate(agent, count=400, name="agent")
        return world

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio | ak.Array]:
        agents = world.populations["agent"]
        wealth, replica = agents.members.wealth, agents.members.replica
        return {
            "mean_vision": ak.Ratio(agents.total("vision"), agents.total()),
            "gini": np.array([_gini(wealth[replica == one]) for one in range(world.replicas)]),
        }


def _gini(wealth: ak.Array) -> float:
    """Half the mean difference between two, over the mean."""
    if not len(wealth):
        return np.nan
    return float(np.abs(wealth[:, None] - wealth).mean() / (2 * wealth.mean()))
