"""Calls that creatures make, and ears that tell where they come from."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import alifekit as ak


@ak.register("call")
@attrs.frozen
class Call(ak.Action):
    """Makes a sound, which others hear in the next tick. It is the column `<name>_sound`."""

    name: str = "call"
    loudness: float = ak.trait(1.0, "how loud it is on the next cell", low=0)
    aim = ak.Underfoot()
    blind = True

    def columns(self, layout: ak.Layout) -> Mapping[str, ak.Column]:
        return {f"{self.name}_sound": ak.Column(0.0), f"{self.name}_made": ak.Column(0.0)}

    def perform(self, event: ak.Event) -> None:
        setattr(event.actors, f"{self.name}_made", self.loudness)

    def update(self, creatures: ak.Creatures) -> None:
        setattr(creatures, f"{self.name}_sound", getattr(creatures, f"{self.name}_made"))
        setattr(creatures, f"{self.name}_made", 0)


@ak.register("hearing")
@attrs.frozen
class Hearing(ak.Sense):
    """The sound from each direction, clockwise from ahead. It falls as 1 over the steps away.

    The steps are those of a walk round solid objects, so a closed wall keeps a sound in. It seems
    to come from where its source is. A creature does not hear its own cell.

    Args:
        column: The loudness of every creature and object that has a column of this name.
        reach: How many steps it carries.
        name: The sense's name.
    """

    needs_cells = True
    column: str = "call_sound"
    reach: int = ak.parameter(6, "how many steps a sound carries", low=1, high=50)
    name: str = "Hearing"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        space = ak.CellSpace.of(self.world)
        level = [f"{360 * turn // space.headings} degrees" for turn in range(space.headings)]
        named = ("ahead", "right", "behind", "left") if space.headings == 4 else level
        others = [f"direction {way}" for way in range(space.headings, space.directions)]
        return (*named, *(("up", "down") if len(others) == 2 else others))

    def check(self) -> None:
        ak.CellSpace.of(self.world).kinds_with(self.column)

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space = ak.CellSpace.of(self.world)
        around = space.surroundings(self.reach)
        heard = np.zeros((space.directions, len(creatures)))
        for kind in space.kinds_with(self.column):
            is_own = kind == creatures.kind  # Then the silent need not even be sought.
            sources = creatures[getattr(creatures, self.column) != 0] if is_own else kind
            near = space.neighbours(creatures, self.reach, sources)
            near = near[near.distance > 0]
            shares = around.shares_toward(np.array(near.me.cell), near.cell)
            heard += near.sum(getattr(near.other, self.column) / near.distance * shares)
        turned = (np.arange(space.headings)[:, None] + creatures.heading) % space.headings
        heard[: space.headings] = heard[turned, np.arange(len(creatures))]
        return heard
