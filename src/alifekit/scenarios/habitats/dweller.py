"""The habitats' creature, how it chooses a mate, and what it meets."""

from collections.abc import Mapping

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios import garden

MATES = ("any", "similar", "unrelated")
CLOSE_KIN = 0.2  # A relatedness that half siblings pass, and cousins do not.


@ak.register("habitat-hedge")
@attrs.frozen
class Hedge(ak.ObjectType):
    """It stands in the way."""

    exclusive = False
    look = ak.Look("#3f5a46", "square", "#")


@ak.register("habitat-fruit")
@attrs.frozen
class Fruit(ak.ObjectType):
    """Food that is worth most to a creature whose `gut` matches its `tang`."""

    tang: float = ak.parameter(0.0, "the gut that digests it best", low=-1, high=1)
    selection: float = ak.parameter(0.5, "how fast its worth falls with the mismatch", low=0)
    food: float = ak.parameter(50.0, "satiation for a perfect match")
    regrowth: int = ak.parameter(50, "ticks until it reappears", low=0)

    @property
    def look(self) -> ak.Look:
        return ak.Look("#d77fb3" if self.tang < 0 else "#5bc8c0")

    def on_eat(self, event: ak.Event) -> None:
        mismatch = event.actors.gut - self.tang
        event.actors.satiation += self.food * np.exp(-self.selection * mismatch * mismatch)
        event.targets.respawn(after=self.regrowth)


@ak.register("habitat-dweller")
@attrs.frozen(kw_only=True)
class Dweller(garden.Grazer):
    """A grazer with a gut for one fruit or the other. It neither plays nor feels pain."""

    default_name = "creature"

    drives: tuple[ak.Drive, ...] = (
        ak.Need("satiation", fatal="starvation"),
        ak.Need("stimulation"),
    )
    actions: tuple[ak.Action, ...] = (
        ak.Forward(),
        ak.Turn("left", -1),
        ak.Turn("right", 1),
        ak.Eat(),
    )
    taste: float = ak.trait(
        0.0, "its gut: -1 for the west's fruit, 1 for the east's", low=-1, high=1
    )

    gut = ak.Column(0.0, doc="the tang that it digests best")  # Others read its `taste` here.
    hybrid = ak.Column(0, tallied=True, doc="1 if its parents stood in different regions")
    inbred = ak.Column(0, tallied=True, doc="1 if its parents were close kin")
    inbred_stillborn = ak.Column(0, tallied=True, doc="1 if it is inbred and not viable")

    def born(self, creatures: ak.Creatures) -> None:
        creatures.gut = self.taste

    def bequeath(self, firsts: ak.Creatures, seconds: ak.Creatures) -> Mapping[str, ak.Array]:
        found, space = {}, self.world.space
        if space.regions:
            found["hybrid"] = space.region_at(firsts.cell) != space.region_at(seconds.cell)
        if self.world.populations[firsts.kind].pedigree:
            found["inbred"] = relatedness(firsts, seconds) > CLOSE_KIN
        return found

    def died(self, creatures: ak.Creatures) -> None:
        creatures.inbred_stillborn = creatures.inbred * (creatures.cause == ak.NON_VIABLE)


def relatedness(choosers: ak.Creatures, others: ak.Creatures) -> ak.Array:
    """About 1/2 for a sibling and 0 for an ordinary mate, however inbred all have become.

    An ordinary mate is one as close as the chooser's own parents were.
    """
    own = 2 * ak.kinship(choosers, choosers) - 1
    related: ak.Array = 2 * (ak.kinship(choosers, others) - own) / np.maximum(1 - own, 1e-15)
    return related


@ak.register("choosy-mating")
@attrs.frozen
class Choosy(ak.Mating):
    """Refuses a suitor, for life, with the chance `choosiness` times how much it objects.

    Args:
        mates: With `"similar"`, it objects by the difference of their guts, up to 1. With
            `"unrelated"`, by twice their `relatedness`, up to 1, which is reached for a sibling.
    """

    mates: str = ak.parameter("similar", "whom it prefers", choices=MATES[1:], kw_only=True)
    choosiness: float = ak.trait(0.5, "the chance of refusing the worst suitor", low=0, high=1)

    def accepts(self, choosers: ak.Creatures, suitors: ak.Creatures) -> ak.Array:
        if self.mates == "similar":
            objection = np.abs(choosers.gut - suitors.gut)
        else:
            objection = 2 * relatedness(choosers, suitors)
        accepted: ak.Array = _lots(choosers.id, suitors.id) >= self.choosiness * objection.clip(
            0, 1
        )
        return accepted


def _lots(choosers: ak.Array, suitors: ak.Array) -> ak.Array:
    """A fixed number from 0 up to 1 for each pair. Fresh draws would let a suitor wear it down."""
    lots = np.array(choosers, np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.array(
        suitors, np.uint64
    )
    for _ in range(3):
        lots = (lots ^ lots >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    shares: ak.Array = (lots >> np.uint64(11)) * 2.0**-53
    return shares
