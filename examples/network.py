"""Grazers in a scale-free graph, where a few hubs have most of the edges. Needs NetworkX.

To watch it: alifekit view hubs --plugin network.py
"""

import attrs
import networkx as nx

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("hubs")
@attrs.frozen
class Hubs(ak.Scenario):
    ticks = 2000
    learns: bool = True
    replicas: int = 1

    def make(self, seed):
        graph = nx.barabasi_albert_graph(300, 2, seed=1)
        world = ak.GraphWorld(graph, seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.08)
        world.scatter(garden.Rock(), density=0.03)
        body = garden.Grazer(life=ak.Replace())
        world.populate(body, count=12, learners=None if self.learns else [])
        return world

    def measures(self, world):
        count = world.populations["creature"].tally.count
        return {"meals_per_100_steps": ak.Ratio(100 * count("eat", "grass", True), count())}


if __name__ == "__main__":
    print(lab.contrast(Hubs(replicas=20), "learns", seed=101))
