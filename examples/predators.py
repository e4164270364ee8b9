"""Wolves kill hares, hares leave corpses, and corpses are eaten or rot.

The two populations boom and bust, and in a world this small a bust often ends the wolves.
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios import garden

TICKS = 8000


@ak.register("corpse")
@attrs.frozen
class Corpse(ak.ObjectType):
    rot: float = 0.5
    meat = ak.Column(0.0)

    def update(self, corpses):
        corpses.meat -= self.rot
        corpses[corpses.meat <= 0].remove()

    def on_bite(self, event):
        mouthful = np.minimum(event.targets.meat, 40)
        event.targets.meat -= mouthful
        event.actors.satiation += mouthful


@ak.register("hare")
@attrs.frozen
class Hare(garden.Grazer):
    health = ak.Column(3)

    def on_bite(self, event):  # Several wolves may bite one hare, and every bite counts.
        event.targets.health -= 1
        event.actors.satiation += 2
        event.targets[event.targets.health <= 0].kill("wolves")

    def died(self, hares):
        hares.spawn("corpse", meat=20 + hares.satiation / 2)


@ak.register("wolf")
@attrs.frozen
class Wolf(garden.Grazer):
    actions = (ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1), ak.Interact("bite"))


def build(seed, size=64):
    world = ak.GridWorld((size, size), seed=seed)
    world.scatter(garden.Grass(regrowth=30), density=0.12)
    world.declare(Corpse())
    world.populate(Hare(life=ak.Mating(maturity=150, cost=75)), density=0.05)
    world.populate(Wolf(life=ak.Mating(maturity=800, cost=75, reach=4)), density=0.006)
    return world


if __name__ == "__main__":
    world = build(seed=1)
    hares, wolves = world.populations.values()
    print(" tick  hares  wolves  corpses")
    while world.tick < TICKS and len(hares) and len(wolves):
        world.run(500)
        print(f"{world.tick:5}  {len(hares):5}  {len(wolves):6}  {len(world.objects['corpse']):7}")
    causes = {cause: int(count.sum()) for cause, count in hares.tally.deaths_by_cause.items()}
    print("Hares died of:", causes)
