"""Nowak and May's (1992) spatial prisoner's dilemma."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak


@ak.register("dilemma-imitate")
@attrs.frozen
class Imitate(ak.Action):
    """Copies the strategy of the best scorer among itself and its eight neighbours."""

    name = "imitate"
    in_turn: bool = ak.parameter(False, "whether they copy one by one")
    temptation: float = ak.parameter(1.85, "what a defector gets from a cooperator", low=0)
    cooperates = ak.Column(True)
    helpers = ak.Column(0, doc="the cooperators among itself and its neighbours")

    def perform(self, event: ak.Event) -> None:
        players = event.actors
        near = self.world.space.neighbours(players, 1, shape="square", itself=True)
        best = near.best(near.other.helpers * np.where(near.other.cooperates, 1, self.temptation))
        change = best.sum(best.other.cooperates) - players.cooperates
        players.cooperates = players.cooperates + change > 0
        near.other.helpers += near.spread(change)


@ak.register("dilemma-player")
@attrs.frozen(kw_only=True)
class Player(ak.Creature):
    """It is drawn in the colour of its strategy."""

    look = ak.Look(by="cooperates")


@ak.register("dilemma")
@attrs.frozen(kw_only=True)
class Dilemma(ak.Scenario):
    """Cooperators survive in clusters if all imitate at once, and die out if they take turns."""

    ticks: ClassVar[int] = 300
    meanings: ClassVar[Mapping[str, str]] = {"cooperators": "the share who cooperate"}
    order: str = ak.parameter("once", "all at once, or one by one", choices=("once", "turns"))
    size: int = ak.parameter(200, "the side of the lattice", low=3, high=2000)
    replicas: int = ak.parameter(1, "independent lattices that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld((self.size,) * 2, wrap=False, seed=seed, replicas=self.replicas)
        player = Player(actions=[Imitate(in_turn=self.order == "turns")])
        players = world.populate(player, density=1, name="player").members
        players.cooperates = world.stream("strategies").random(len(players)) < 0.9
        near = world.space.neighbours(players, 1, shape="square", itself=True)
        players.helpers = near.sum(near.other.cooperates)
        return world

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        players = world.populations["player"]
        return {"cooperators": ak.Ratio(players.total("cooperates"), players.total())}
