"""An ant on a broken trail of food: the usual first test of genetic programming."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import attrs
import numpy as np

import alifekit as ak

_EAST = 1
# Follows the trail round corners, and walks straight on over a gap.
FOLLOWER = """
(IF Ahead.food move
    (P2 right (IF Ahead.food move
        (P3 left left (IF Ahead.food move (P2 right move))))))
"""


@ak.register("trail-pellet")
@attrs.frozen
class Pellet(ak.ObjectType):
    """Food that an ant eats by stepping onto it. It does not come back."""

    default_name = "pellet"
    solid = False
    look = ak.Look("#8fd66a", "disc", "*")

    def on_move(self, event: ak.Event) -> None:
        event.actors.eaten += 1
        event.targets.remove()


@ak.register("trail-food-ahead")
@attrs.frozen
class FoodAhead(ak.Sense):
    """Whether there is a pellet on the cell ahead."""

    needs_cells = True
    name: str = "Ahead"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return ("food",)

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space = ak.CellSpace.of(self.world)
        seen: ak.Array = space.object_at(space.ahead(creatures)) == self.layout.kinds.index(
            "pellet"
        )
        return seen[None]


@ak.register("trail-ant")
@attrs.frozen(kw_only=True)
class Ant(ak.Creature):
    """It sees one cell ahead, and can move or turn. It starts facing east."""

    default_name = "ant"
    drives: tuple[ak.Drive, ...] = (ak.Count("eaten"),)
    senses: tuple[ak.Sense, ...] = (FoodAhead(),)
    actions: tuple[ak.Action, ...] = (ak.Forward("move"), ak.Turn("left", -1), ak.Turn("right", 1))

    def born(self, creatures: ak.Creatures) -> None:
        ak.CellSpace.of(self.world).face(creatures, _EAST)


@ak.register("trail")
@attrs.frozen(kw_only=True)
class Trail(ak.Scenario):
    """A program steers an ant along a trail on a wrapping map, from its `S` or its top left."""

    ticks: ClassVar[int] = 600
    meanings: ClassVar[Mapping[str, str]] = {
        "eaten": "pellets eaten",
        "left": "pellets that are left",
    }
    file_parameters = ("map",)
    evolution: ClassVar[Mapping[str, object]] = {
        "size": 500,
        "ticks": 600,
        "selection": ak.Tournament(7),
    }

    map: str | None = ak.parameter(None, "a map of the food", type=str)
    replicas: int = ak.parameter(1, "independent ants that step together", low=1)
    program: str | None = ak.parameter(
        None,
        "an s-expression, if not a random one",
        type=str,
        when={"brain": "program"},
        part="genome",
    )
    nodes: int = ak.parameter(
        200,
        "the most nodes in a program",
        low=1,
        high=1000,
        when={"brain": ("program", "scripted")},
        part="genome",
    )
    strains: int = ak.parameter(
        500,
        "how many random programs to draw",
        low=1,
        high=1_000_000,
        when={"brain": "program", "program": None},
        part="genome",
    )
    brain: str = ak.parameter(
        "program",
        "random and scripted are controls",
        choices=("program", "random", "scripted"),
        part="brain",
    )

    def make(self, seed: int | None) -> ak.GridWorld:
        food = ak.read_map(path := self.map or Path(__file__).with_name("trail.txt"))
        x, y = ak.read_start(path) or (0, 0)
        if food[y, x]:
            raise ak.FileError(
                f"{self.map}: the ant starts at the top left, so leave that bare, or mark another "
                "start with S."
            )
        world = ak.GridWorld(food.shape[::-1], seed=seed, replicas=self.replicas)
        world.scatter(Pellet(), at=np.argwhere(food.T))
        world.populate(Ant(), at=[(x, y)], **self._mind(world))
        return world

    def _mind(self, world: ak.World) -> dict[str, Any]:
        if self.brain == "random":
            return {"brain": ak.RandomBrain()}
        options: dict[str, Any] = {
            "words": ("Ahead.food", "move", "left", "right"),
            "room": self.nodes,
        }
        if program := FOLLOWER if self.brain == "scripted" else self.program:
            return {"genome": ak.ProgramGenome(program, **options)}
        layout, rng = world.layout_for(Ant()), world.stream("founders")
        return {
            "genome": [ak.ProgramGenome.random(layout, rng, **options) for _ in range(self.strains)]
        }

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        tried = world.populations["ant"].sterile
        return {"replicas": "the trials of evolve have one for each life"} if tried else {}

    def miniature(self) -> Self:
        return attrs.evolve(self, replicas=1, strains=min(self.strains, 2))

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random")

    def for_trials(self, replicas: int) -> Self:
        return attrs.evolve(self, replicas=replicas, strains=1)

    def measures(self, world: ak.World) -> Mapping[str, ak.Array]:
        left = np.bincount(world.objects["pellet"].members.replica, None, world.replicas)
        return {"eaten": world.populations["ant"].tally.count("move", "pellet", True), "left": left}
