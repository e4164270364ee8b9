"""Run something, look inside, and keep it. Writes two files in the current folder."""

import alifekit as ak
from alifekit.scenarios import garden

world = garden.Garden(size=32, creatures=40).build(seed=1)
world.run(500)
eldest = max(world.creatures, key=lambda creature: creature.age)
print(eldest.id, eldest.satiation, eldest.brain.activations["Action"])
eldest.brain.save("eldest.json")
world.save("garden.alife")
assert ak.load("garden.alife").fingerprint() == world.fingerprint()
