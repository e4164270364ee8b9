"""Senses that look along straight lines of cells."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import alifekit as ak

_THREE = {"left": -1, "ahead": 0, "right": 1}


def _rays(rays: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(rays, Mapping) or np.array([*rays.values()]).dtype.kind not in "iu":
        raise ak.SetupError('rays must name at least one direction, as {"ahead": 0}.')
    return {str(name): int(direction) for name, direction in rays.items()}


@ak.register("rays")
@attrs.frozen
class Rays(ak.Sense):
    """The nearest thing along each of several straight lines. It hides whatever lies behind it.

    There is one value for each ray and kind, named like `"north food"`.

    Args:
        rays: A name for each direction to look in, as `{"left": -1, "ahead": 0, "right": 1}`.
        kinds: The kinds to report. By default, all but the ground. Any other only blocks the view.
        reach: How many cells a ray covers.
        relative: Whether the directions count from the heading, or are the world's own.
        fade: A thing is 1 on the next cell, and this many times as much for each cell further.
        longest: The most reach that genes can give. A tick takes as long as if all had it.
    """

    needs_cells = True
    rays: Mapping[str, int] = attrs.field(factory=_THREE.copy, converter=_rays, hash=False)
    kinds: tuple[str, ...] = attrs.field(default=(), converter=ak.as_names)
    reach: int = ak.trait(
        5, "how many cells a ray covers", low=1, high=1000, type=int, up_to="longest"
    )
    relative: bool = ak.parameter(True, "whether the directions count from the heading")
    fade: float = ak.trait(0.8, "what is left of a thing for each cell further", low=0, high=1)
    name: str = "Rays"
    longest: int = ak.parameter(
        12, "the most reach that genes can give", low=1, high=1000, kw_only=True
    )

    def unused(self) -> Mapping[str, str]:
        return {} if "reach" in self.heritable else {"longest": "no gene sets the reach"}

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return [f"{ray} {kind}" for ray in self.rays for kind in self.kinds or kinds[1:]]

    def check(self) -> None:
        for kind in set(self.kinds) - set(self.layout.kinds):
            raise ak.SetupError(
                f"{self.name} looks for {kind!r}, but there are {self.layout.kinds}."
            )

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space, here, known = ak.CellSpace.of(self.world), creatures.cell, self.layout.kinds
        ways = _ways(self, creatures)
        cells, shape = here, (len(ways), len(here))
        nearest, strength = np.zeros(shape, np.uint8), np.ones(shape, np.float32)
        varies = "reach" in self.heritable
        for step in range(self.longest if varies else self.reach):
            clear = (nearest == 0) & (self.reach > step) if varies else nearest == 0
            if step:
                strength *= 1 - clear * np.float32(1 - self.fade)
            cells = space.neighbour(cells, ways)
            nearest += space.kind_at(cells) * (clear & (cells != here))  # A ray may wrap round.
        wanted = np.array([known.index(kind) for kind in self.kinds or known[1:]], np.uint8)
        seen: ak.Array = (nearest[:, None] == wanted[:, None]) * strength[:, None]
        return seen.reshape(len(ways) * len(wanted), len(here))


@ak.register("probe")
@attrs.frozen
class Probe(ak.Sense):
    """The mean level of a field along each of several straight lines, from -1 to 1.

    A line ends at the first solid object. Beyond it, as beyond the world's edge, the level is 0.

    Args:
        name: The sense's name.
        field: The field's name.
        rays: A name for each direction, as in `Rays`.
        reach: How many cells a line covers.
        full: The level that counts as 1.
        relative: Whether the directions count from the heading, or are the world's own.
        contrast: Whether to subtract the level on the creature's own cell.
    """

    needs_cells = True
    name: str
    field: str
    rays: Mapping[str, int] = attrs.field(factory=_THREE.copy, converter=_rays, hash=False)
    reach: int = ak.parameter(1, "how many cells a line covers", low=1, high=1000)
    full: float = ak.trait(1.0, "the level that counts as 1", low=1e-9)
    relative: bool = ak.parameter(True, "whether the directions count from the heading")
    contrast: bool = ak.parameter(False, "whether to subtract the level on its own cell")

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return tuple(self.rays)

    def bounds(self) -> tuple[float, float]:
        return -1, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space, ways, cells = ak.CellSpace.of(self.world), _ways(self, creatures), creatures.cell
        field = space.fields[self.field]
        base, total = field.take(cells) if self.contrast else np.float32(0), np.float32(0)
        for step in range(self.reach):
            cells = space.neighbour(space.onward(cells) if step else cells, ways)
            total = total + ((field.take(cells) - base) / self.full).clip(-1, 1)
        return np.asarray(total / self.reach)


def _ways(sense: Rays | Probe, creatures: ak.Creatures) -> ak.Array:
    """The direction of each ray, `(rays, n)` or `(rays, 1)`."""
    space, ways = ak.CellSpace.of(sense.world), np.array([*sense.rays.values()])[:, None]
    space.check_directions(type(sense).__name__)
    if sense.relative:
        upright = (ways >= space.headings) & (ways < space.directions)  # Up and down do not turn.
        return np.where(upright, ways, (ways + creatures.heading) % space.headings)
    if not 0 <= ways.min() <= ways.max() < space.directions:
        raise ak.SetupError(f"This world has directions 0 to {space.directions - 1} only.")
    return ways
