"""Scripted creatures call, and go toward the calls of others. The control calls, but is deaf.

To watch it: alifekit view calling --plugin hearing.py
"""

import attrs

import alifekit as ak
from alifekit import lab


@ak.register("calling")
@attrs.frozen
class Calling(ak.Scenario):
    ticks = 500
    ears: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((32, 32), seed=seed, replicas=self.replicas)
        moves = ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1)
        body = ak.Creature(senses=ak.Hearing(reach=10), actions=(*moves, ak.Call()))
        toward = {"ahead": "forward", "left": "left", "right": "right", "behind": "left"}
        follow = [ak.Reflex(do, f"Hearing.{way} > 0") for way, do in toward.items()]
        rules = [
            ak.Reflex("call", chance=0.4),
            *follow * self.ears,
            ak.Reflex("forward", chance=0.5),
        ]
        world.populate(body, count=4, brain=ak.ScriptedBrain(rules))
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "ticks_face_to_face_in_100": ak.Ratio(
                100 * tally.count(target="creature"), tally.count()
            )
        }


if __name__ == "__main__":
    print(lab.contrast(Calling(replicas=20), "ears", seed=101))
