"""The objects in the garden."""

import attrs

import alifekit as ak


@ak.register("grass")
@attrs.frozen
class Grass(ak.ObjectType):
    """Food. It reappears on random dirt when eaten."""

    food: float = ak.parameter(30.0, "satiation for eating it")
    regrowth: int = ak.parameter(0, "ticks until it reappears", low=0)
    look = ak.Look("#6cc46a", "tuft", '"')

    def on_eat(self, event: ak.Event) -> None:
        event.actors.satiation += self.food
        event.targets.respawn(after=self.regrowth)


@ak.register("ball")
@attrs.frozen
class Ball(ak.ObjectType):
    """A toy. It reappears on random dirt when played with."""

    fun: float = ak.parameter(30.0, "stimulation for playing with it")
    look = ak.Look("#f0645a", "ball", "o")

    def on_play(self, event: ak.Event) -> None:
        event.actors.stimulation += self.fun
        event.targets.respawn()


@ak.register("rock")
@attrs.frozen
class Rock(ak.ObjectType):
    """It hurts to bite and is dull to play with, for any number of creatures at once."""

    pain: float = ak.parameter(30.0, "pain for biting it")
    dullness: float = ak.parameter(10.0, "stimulation lost by playing with it")
    exclusive = False
    look = ak.Look("#8d96a0", "rock", "#")

    def on_eat(self, event: ak.Event) -> None:
        event.actors.pain += self.pain

    def on_play(self, event: ak.Event) -> None:
        event.actors.stimulation -= self.dullness
