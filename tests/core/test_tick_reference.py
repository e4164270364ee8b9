"""The engine against the garden's rules written out for one creature at a time."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass

import pytest
from helpers import check_grid

import alifekit as ak
from alifekit.scenarios import garden

STEPS = [(0, -1), (1, 0), (0, 1), (-1, 0)]
ACTIONS = ["forward", "left", "right", "eat", "play"]
CLAIMS = {("forward", "dirt"), ("eat", "grass"), ("play", "ball")}


@dataclass
class Animal:
    place: tuple
    heading: int
    satiation: float = 150
    stimulation: float = 150
    pain: float = 0
    reward: float = 0
    sight: dict = None


class Reference:
    """It takes from the engine only what is random: who wins a cell, and where things regrow."""

    def __init__(self, size, objects, animals):
        self.size, self.objects, self.animals = size, objects, animals
        self.counts = Counter()
        self.contests = 0

    def beside(self, place, heading):
        return tuple((p + d) % self.size for p, d in zip(place, STEPS[heading % 4], strict=True))

    def step(self, actions, won):
        start = {**self.objects, **{a.place: "creature" for a in self.animals.values()}}
        claims, taken = defaultdict(list), Counter()
        for identity, animal in self.animals.items():
            ahead = self.beside(animal.place, animal.heading)
            if (actions[identity], start.get(ahead, "dirt")) in CLAIMS:
                claims[ahead].append(identity)
        for rivals in claims.values():
            assert sum(won[identity] for identity in rivals) == 1
            self.contests += len(rivals) > 1
        for identity, animal in self.animals.items():
            self.live(animal, actions[identity], won[identity], start, taken)
        self.animals = {key: a for key, a in self.animals.items() if a.satiation > 0}
        return taken

    def live(self, animal, action, won, start, taken):
        ahead = self.beside(animal.place, animal.heading)
        kind = start.get(ahead, "dirt")
        animal.sight = Counter({kind: 1})
        for turn in (-1, 1):
            animal.sight[start.get(self.beside(ahead, animal.heading + turn), "dirt")] += 0.5
        self.counts[f"{action}:{kind}"] += 1
        fed = amused = hurt = 0
        if action in ("left", "right"):
            animal.heading = (animal.heading + (1 if action == "right" else -1)) % 4
        elif (action, kind) == ("forward", "dirt") and won:
            animal.place = ahead
        elif (action, kind) in CLAIMS and won:
            fed, amused = (30, 0) if kind == "grass" else (0, 30)
            taken[self.objects.pop(ahead)] += 1
        elif (action, kind) == ("eat", "rock"):
            hurt = 30
        else:
            amused = -10 if (action, kind) == ("play", "rock") else -1
        animal.reward = fed + amused - hurt
        animal.satiation = max(min(animal.satiation + fed, 150) - 0.5, 0)
        animal.stimulation = max(min(animal.stimulation + amused, 150) - 0.5, 0)
        animal.pain = (animal.pain + hurt) * 0.6
        animal.pain *= animal.pain >= 1


def objects_of(world):
    return {
        tuple(place): name
        for name, kind in world.objects.items()
        for place in kind.members.position.T.tolist()
    }


@pytest.mark.parametrize(("size", "creatures", "seed"), [(3, 4, 0), (5, 10, 1), (8, 24, 2)])
def test_engine_matches_the_reference(size, creatures, seed):
    scenario = garden.Garden(
        size=size, creatures=creatures, grass=0.1, balls=0.1, rocks=0.1, births="none"
    )
    world, chooser = scenario.build(seed), random.Random(seed)
    animals = {c.id: Animal(c.position, c.heading) for c in world.creatures}
    for creature in world.creatures:
        creature.satiation = animals[creature.id].satiation = chooser.randrange(5, 150)
    reference, won = Reference(size, objects_of(world), animals), {}

    class Deathbed(ak.Observer):
        def died(self, dead):
            won.update(zip(dead.id.tolist(), dead.success.tolist(), strict=True))

    world.observe(Deathbed())
    while world.tick < 400 and reference.animals:
        actions = {key: chooser.choices(ACTIONS, [4, 1, 2, 2, 1])[0] for key in reference.animals}
        world.step(actions)
        won.update((creature.id, creature.success) for creature in world.creatures)
        taken = reference.step(actions, won)

        assert [creature.id for creature in world.creatures] == list(reference.animals)
        for creature in world.creatures:
            animal = reference.animals[creature.id]
            assert (creature.position, creature.heading) == (animal.place, animal.heading)
            for name in ("satiation", "stimulation", "pain", "reward"):
                assert getattr(creature, name) == pytest.approx(getattr(animal, name), abs=1e-4)
            assert Counter(dict(creature.brain.activations["Vision"])) == animal.sight
        now = objects_of(world)
        assert reference.objects.items() <= now.items()
        assert Counter(now[place] for place in now.keys() - reference.objects.keys()) == taken
        reference.objects = now
        check_grid(world)
    assert Counter(dict(world.action_counts)) == reference.counts
    assert reference.contests > 3 and (len(reference.animals) < creatures or size == 3)
