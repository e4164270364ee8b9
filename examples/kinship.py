"""Scripted creatures groom those who smell like close kin. The control grooms anyone. The measure
comes from the true pedigree.

To watch it: alifekit view troop --plugin kinship.py
"""

import attrs

import alifekit as ak
from alifekit import lab


@ak.register("groomer")
@attrs.frozen
class Groomer(ak.Creature):
    drives = (ak.Need("satiation", fall=0),)
    senses = (ak.Kinship(),)
    actions = (ak.Forward(), ak.Turn("left", -1), ak.Interact("groom"))
    life = ak.Mating(max_age=300, maturity=100, cost=70, threshold=70)
    groomed, family_groomed = ak.Column(0, tallied=True), ak.Column(0, tallied=True)

    def on_groom(self, event):
        us, them = event.actors, event.targets
        siblings = ((us.parents[:, None] == them.parents) & (them.parents >= 0)).any(axis=(0, 1))
        descent = ((us.parents == them.id) | (them.parents == us.id)).any(axis=0)
        us.groomed += 1
        us.family_groomed += siblings | descent


@ak.register("troop")
@attrs.frozen
class Troop(ak.Scenario):
    ticks = 500
    choosy: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((16, 16), seed=seed, replicas=self.replicas)
        groom = ak.Reflex("groom", "Kinship.kin > 0.3" if self.choosy else "", chance=0.5)
        rules = [groom, ak.Reflex("forward", chance=0.7), ak.Reflex("left")]
        world.populate(Groomer(), count=30, brain=ak.ScriptedBrain(rules))
        return world

    def measures(self, world):
        total = world.populations["groomer"].total
        return {"family_share": ak.Ratio(total("family_groomed"), total("groomed"))}


if __name__ == "__main__":
    print(lab.contrast(Troop(replicas=20), "choosy", seed=101))
