"""The brain of `garden-classic`, and its three kinds of founder."""

from functools import cache
from pathlib import Path

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.garden.grazer import KINDS, link, linked_genome

FOUNDERS = ("derived", "naive", "random")
RANGES = Path(__file__).with_name("founders.csv")  # tools/classic_founders.py writes it.


@ak.register("garden-contentment")
@attrs.frozen
class Contentment(ak.Lobe):
    """A falling sigmoid of each urge, wide enough to tell all its levels apart."""

    gain: float = ak.trait(6.0, "at 6, no urge gives 0.95 and the greatest 0.05", low=0)

    def activate(self, inputs: ak.Array, previous: ak.Array) -> ak.Array:
        return 0.5 + 0.5 * np.tanh((0.5 - inputs) * (self.gain / 2))

    def slope(self, inputs: ak.Array, outputs: ak.Array) -> ak.Array:
        slope: ak.Array = self.gain * outputs * (outputs - 1)
        return slope


@cache
def classic_genome(
    *, founders: str = "derived", stm: bool = True, ploidy: int = 2
) -> ak.StrandGenome:
    """The founders of `garden-classic`.

    Args:
        founders: `"random"` draws each weight from -1.5 to 1.5, and `"derived"` from the range in
            which the survivors among those ended. `"naive"` starts all actions equal.
        stm: Whether they have short-term memory. It is plastic, and starts by inhibiting repeats.
        ploidy: 1 or 2.
    """
    if founders not in FOUNDERS:
        raise ak.SetupError(f"founders must be one of {', '.join(FOUNDERS)}, not {founders!r}.")
    width = 1.5 if founders == "random" else 0.02
    links = [link(name, "Action", -width, width) for name in ("Vision", "Drive")]
    lobes = [ak.LobeGene("Drive", Contentment())]
    if stm:
        links.append(link("STM", "Action", -0.97, -0.32, pattern="one-to-one", delay=1))
        lobes.append(ak.LobeGene("STM", ak.ShortTermMemory(ceiling=3), source="Action"))
    genome = linked_genome(links, ploidy, KINDS).with_genes(*lobes).with_crossover("splice")
    return ak.read_ranges(RANGES, genome) if founders == "derived" else genome
