"""The sheep of `wolf-sheep` get eyes, a brain that learns, and a genome that evolves.

To watch it: alifekit view learning-sheep --plugin learning_sheep.py
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.classics import wolf_sheep

TURNS = "left", "ahead", "right"


@ak.register("ripeness")
@attrs.frozen
class Ripeness(ak.Sense):
    grown: float

    def labels(self, kinds):
        return TURNS

    def sense(self, sheep):
        space = self.world.space
        cells = [space.neighbour(sheep.cell, space.turned(sheep.heading, x)) for x in (-1, 0, 1)]
        return space.fields["grass"][np.stack(cells)] >= self.grown


@ak.register("veer")
@attrs.frozen
class Veer(ak.Action):
    name: str
    turn: int

    def perform(self, event):
        sheep, space = event.actors, self.world.space
        headings = space.turned(sheep.heading, self.turn)
        space.move(sheep, space.neighbour(sheep.cell, headings))
        space.face(sheep, headings)
        sheep.energy -= 1


@ak.register("relish")
@attrs.frozen
class Relish(wolf_sheep.Graze):
    def perform(self, event):
        before = event.actors.energy.copy()
        super().perform(event)
        event.actors.meals += event.actors.energy > before  # This drive is its reward.


@ak.register("learning-sheep")
@attrs.frozen(kw_only=True)
class LearningSheep(wolf_sheep.WolfSheep):
    ticks = 300
    learns: bool = True
    evolves: bool = True

    def add_sheep(self, world, sheep, count):
        grown = sheep.actions[1].grown
        parts = {"senses": [Ripeness(grown)], "drives": [ak.Count("meals")]}
        body = attrs.evolve(sheep, actions=[*map(Veer, TURNS, (-1, 0, 1)), Relish(grown)], **parts)
        link = ak.ConnectionGene("ripeness", "Action", evolves=self.evolves, step=0.3)
        genome = ak.StrandGenome([ak.LobeGene("ripeness"), ak.LobeGene("Action"), link])
        learners = [ak.QLearning(discount=0)] * self.learns
        world.populate(body, count=count, name="sheep", genome=genome, learners=learners)

    def measures(self, world):
        choices, right = np.zeros((2, world.replicas))
        for one in world.populations["sheep"]:
            if sum((ripe := one.brain.activations["ripeness"]).values()) == 1:
                choices[one.replica] += 1
                right[one.replica] += ripe[one.action]
        return {**super().measures(world), "share_toward_grass": ak.Ratio(right, choices)}


if __name__ == "__main__":
    for evolves in (False, True):
        scenario = LearningSheep(replicas=40, evolves=evolves)
        print(f"evolves={evolves}", lab.contrast(scenario, "learns", seed=202), sep="\n")
