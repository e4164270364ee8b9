"""Half of the creatures are spiteful, which does not show. With a memory of individuals the
others learn whom to play with. The control has none.

To watch it: alifekit view playground --plugin acquaintance.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("playmate")
@attrs.frozen
class Playmate(garden.Grazer):
    drives = (ak.Need("stimulation"), ak.Feeling("pain"))
    spiteful = ak.Column(False)
    games, hurts = ak.Column(0), ak.Column(0)

    def born(self, creatures):
        creatures.spiteful = creatures.id % 2 == 1

    def on_play(self, event):
        spite = event.targets.spiteful
        event.actors[~spite].stimulation += 30
        event.actors[spite].pain += 30
        event.actors.games += 1
        event.actors.hurts += spite

    def acted(self, creatures):  # A gust scatters them, or a pair would play for ever.
        blown = creatures[self.rng.random(len(creatures)) < 0.3]
        self.world.space.face(blown, self.rng.integers(4, size=len(blown)))
        self.world.space.move(blown, self.world.space.ahead(blown))


@ak.register("playground")
@attrs.frozen
class Playground(ak.Scenario):
    ticks = 3000
    memory: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((6, 6), seed=seed, replicas=self.replicas)
        body = Playmate().with_parts(ak.Acquaintance()) if self.memory else Playmate()
        world.populate(body, count=8)
        return world

    def measures(self, world):
        total = world.populations["playmate"].total
        return {"share_of_games_that_hurt": ak.Ratio(total("hurts"), total("games"))}


if __name__ == "__main__":
    print(lab.contrast(Playground(replicas=20), "memory", seed=101))
