"""The map of loci that related genomes share."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.parameters import Rule, native

# The rows of a strand's synapse array. All are NaN where the strand lacks the gene.
SYNAPSE_FIELDS = ("low", "high", "dominance", "mutation_rate", "step", "least_width")
LOW, HIGH, DOMINANCE, RATE, STEP, WIDTH = range(len(SYNAPSE_FIELDS))
MAIN = "1"  # The chromosome of the loci that have no place of their own.

Place = tuple[str, float]  # A chromosome, and a position on it in Morgans.
T = TypeVar("T")


def place(chromosome: Any, position: Any) -> Place:
    """Checks a place that a user gives."""
    chromosome, rule = native(chromosome), Rule(float, 0, 20)
    if type(chromosome) not in (int, str) or not re.fullmatch(r"\w[\w.-]*", str(chromosome)):
        raise SetupError(f"A chromosome is a whole number or one word, not {chromosome!r}.")
    rule.check("A position, which is in Morgans,", position := rule.convert(position))
    return str(chromosome), position


def site_names(panel: str, count: int) -> list[str]:
    """What the sites of a panel are called."""
    return [f"{panel}.{number}" for number in range(count)]


class Loci:
    """The names of a genome's loci, and where they lie.

    Synapse loci are stored as arrays and all others as gene objects, each in the order of `names`.
    A panel is one gene object with many sites. Crossover deals in units: sites, and other loci.

    Attributes:
        names: All loci.
        genes: The loci that hold gene objects.
        synapses: The loci that hold synapse genes.
        counts: The name of each panel, and how many sites it has.
        places: The units that have a place of their own, each with that.
    """

    def __init__(
        self,
        loci: Iterable[tuple[str, bool]],
        counts: Iterable[tuple[str, int]] = (),
        places: Iterable[tuple[str, Place]] = (),
    ) -> None:
        self.items = tuple(loci)
        self.counts, self.places = tuple(sorted(counts)), tuple(sorted(places))
        self.names = tuple(name for name, _ in self.items)
        self.genes = tuple(name for name, synapse in self.items if not synapse)
        self.synapses = tuple(name for name, synapse in self.items if synapse)
        self._key = self.items, self.counts, self.places
        self._hash = hash(self._key)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Loci) and self._key == other._key)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type["Loci"], tuple[object, ...]]:
        return Loci, self._key  # The hash of a string differs between processes.

    @cached_property
    def units(self) -> dict[str, int]:
        """Numbers the units of crossover: first the loci that are not panels, then all sites."""
        names = [*self.positions]
        names += [site for panel in self.counts for site in site_names(*panel)]
        if len(numbers := {name: n for n, name in enumerate(names)}) < len(names):
            raise SetupError("A gene has the name of a panel's site. Give the panel another name.")
        return numbers

    @cached_property
    def positions(self) -> dict[str, int]:
        """The place in `names` of each locus that is not a panel."""
        panels = dict(self.counts)
        return {name: number for number, name in enumerate(self.names) if name not in panels}

    @cached_property
    def digest(self) -> bytes:
        """A hash of the map's panels and places, or empty bytes if it has neither."""
        text = json.dumps([self.counts, self.places]).encode()
        return hashlib.sha256(text).digest() if self.counts or self.places else b""

    def units_of(self, names: Iterable[str]) -> list[str]:
        """Returns the names with each panel's name replaced by the names of its sites."""
        counts = dict(self.counts)
        return [x for k in names for x in (site_names(k, counts[k]) if k in counts else [k])]

    def linked(self, morgans: float) -> dict[str, Place]:
        """Where each unit lies, but for the sites that have no place and so are linked to nothing.

        The other loci without a place lie evenly along `morgans` of the main chromosome.
        """
        known = dict(self.places)
        loose = [name for name in self.positions if name not in known]
        evenly = np.linspace(0, morgans, len(loose)).tolist()
        known |= {name: (MAIN, at) for name, at in zip(loose, evenly, strict=True)}
        return {name: known[name] for name in self.units if name in known}

    def layout(self, morgans: float) -> dict[str, Place]:
        """Where each unit lies. A site that is linked to nothing has a chromosome of its own."""
        linked = self.linked(morgans)
        return {name: linked.get(name, (name, 0.0)) for name in self.units}

    def union(self, other: "Loci") -> "Loci":
        """Merges two maps. A locus that only `other` has stays after its predecessor there."""
        if self == other:
            return self
        ours = set(self.items)
        after: dict[object, list[tuple[str, bool]]] = {}
        anchor = None
        for item in other.items:
            if item in ours:
                anchor = item
            else:
                after.setdefault(anchor, []).append(item)
        merged = list(after.get(None, []))
        for item in self.items:
            merged += [item, *after.get(item, [])]
        counts = _agreed("number of sites", dict(self.counts), dict(other.counts))
        places = _agreed("place", dict(self.places), dict(other.places))
        return self if (both := Loci(merged, counts.items(), places.items())) == self else both


def _agreed(what: str, ours: Mapping[str, T], theirs: Mapping[str, T]) -> dict[str, T]:
    for name, value in ours.items():
        if theirs.get(name, value) != value:
            raise SetupError(
                f"Strands cannot pair unless {name} has one {what}, but it has {value} on one and "
                f"{theirs[name]} on another."
            )
    return {**ours, **theirs}
