"""Scents that spread and fade, and a nose to follow them."""

from collections.abc import Sequence

import attrs
import numpy as np

import alifekit as ak

_FAINTEST = 1e-9  # A smaller rise counts as none.


@ak.register("scent")
@attrs.frozen(slots=False)
class Scent(ak.Process):
    """Adds a field that one kind gives off. It diffuses round solid objects, and fades.

    It passes neither the world's edge nor any solid object that is not its source.

    Args:
        field: The field's name.
        source: The kind of object or creature that gives it off.
    """

    field: str
    source: str
    strength: float = ak.parameter(1.0, "what each source adds in a tick", low=0)
    spread: float = ak.parameter(0.5, "the share that moves to the neighbours", low=0, high=1)
    fade: float = ak.parameter(0.2, "the share that is lost in a tick", low=0, high=1)

    def born(self, replicas: ak.Batch) -> None:
        if not self.world.space.has_cells:
            raise ak.SetupError("A scent needs a world of cells.")
        if self.field not in ak.CellSpace.of(self.world).fields:
            ak.CellSpace.of(self.world).add_field(self.field, 0)

    def run(self, world: ak.World) -> None:
        space = ak.CellSpace.of(world)
        level = space.fields[self.field]
        kinds = world.populations if self.source in world.populations else world.objects
        sources = np.asarray(kinds[self.source].members.cell)
        np.add.at(level, sources, self.strength)
        space.diffuse(self.field, self.spread, self.fade, sources)


@ak.register("smell")
@attrs.frozen
class Smell(ak.Sense):
    """Which way a field grows stronger: 1 for the strongest of left, ahead and right, down to 0."""

    needs_cells = True
    field: str
    name: str = "Smell"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return "left", "ahead", "right"

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space, here = ak.CellSpace.of(self.world), creatures.cell
        level, (left, right) = space.fields[self.field], space.flanks(here, creatures.heading)
        rise = np.maximum(level[np.array([left, space.ahead(creatures), right])] - level[here], 0)
        shares: ak.Array = rise / np.maximum(rise.max(axis=0), _FAINTEST)
        return shares
