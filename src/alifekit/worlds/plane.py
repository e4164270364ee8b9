"""The continuous plane."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from typing_extensions import override

from alifekit.core.engine import Engine, Kind
from alifekit.core.errors import BatchError, SetupError
from alifekit.core.interfaces import ObjectType, Space, parameter, register
from alifekit.core.parameters import Rule, native
from alifekit.core.state import Array, Batch, Column, Pairs, Search, kind_of, repeats
from alifekit.core.world import World
from alifekit.pictures.page import Page
from alifekit.worlds.bins import note_moves
from alifekit.worlds.circles import find_on_plane
from alifekit.worlds.nearest import Nearest
from alifekit.worlds.occupancy import Ground
from alifekit.worlds.search import NearestSearch

MAX_THINGS, MAX_REPLICAS = 10_000_000, 1_000_000
_KINDS = 256  # The place of an action's target is its row times this, plus its kind's number.


def _size(size: Any) -> tuple[float, ...]:
    if np.shape(size) != (2,):
        raise SetupError(f"size must be (width, height), not {size!r}.")
    rule = Rule(float, 1, 100_000)
    for side in size:
        rule.check("Each side of a plane", rule.convert(side))
    return tuple(map(float, size))


@register("plane")
@attrs.frozen(eq=False)
class PlaneWorld(World):
    """A continuous rectangle, in which things are points that never block each other.

    x runs east and y south. A heading is in radians, clockwise from east.

    Args:
        size: The width and the height.
        wrap: Whether the edges join. If not, a creature slides along them.
    """

    size: tuple[float, ...] = attrs.field(converter=_size)
    wrap: bool = parameter(True, "whether the edges join", kw_only=True)

    def __attrs_post_init__(self) -> None:
        Rule(int, 1, MAX_REPLICAS).check("replicas", self.replicas)

    if TYPE_CHECKING:

        @cached_property
        @override
        def space(self) -> "PlaneSpace": ...

    def make_space(self, engine: Engine) -> "PlaneSpace":
        return PlaneSpace(engine, self)

    def make_page(self) -> Page:
        return _PlanePage(self)


class _PlanePage(Page):
    def __init__(self, world: PlaneWorld) -> None:
        self.size = world.size[0], world.size[1]

    def points(self, batch: Batch) -> Array:
        return np.array(batch.point)

    def angles(self, creatures: Batch) -> Array:
        return np.array(creatures.heading)

    def coordinates_at(self, x: float, y: float) -> tuple[float, ...]:
        return x, y


class PlaneSpace(Space):
    """The primitives of a plane. Places are `(2, n)` coordinates."""

    shapes = ("circle",)

    def __init__(self, engine: Engine, world: PlaneWorld) -> None:
        super().__init__(engine)
        self.size, self.wrap = np.array(world.size)[:, None], world.wrap
        self.size.setflags(write=False)
        self.area = float(self.size.prod())
        self._search = NearestSearch(self.size, world.wrap, engine.replicas)

    # Primitives for senses and actions

    def nearest(
        self, creatures: Batch, kind: str, radius: float | Array, field: float | Array | None = None
    ) -> Nearest:
        """Finds each creature's nearest other of a kind. Of two equally near, a lot picks one.

        Args:
            creatures: Who looks.
            kind: What for.
            radius: How far, inclusive. It may be larger than the world.
            field: The whole angle, in radians, that is seen around the heading. By default, all.
        """
        target, radius = self.kind_named(kind), native(radius)
        cone = (
            None
            if field is None
            else (np.asarray(creatures.heading), np.cos(np.minimum(field / 2, np.pi)))
        )
        return self._nearest(creatures, target, radius, cone)

    def aim_at(self, kind: str, rows: Array) -> tuple[Array, Array]:
        """What an `Aim` returns for these rows of a kind, where -1 is no target."""
        kinds = (rows >= 0) * self.kind_named(kind).index
        return kinds, np.maximum(rows, 0) * _KINDS + kinds

    def face(self, creatures: Batch, headings: Array | float) -> None:
        """Sets the creatures' headings."""
        headings = _wrapped(_each(headings, creatures), 2 * np.pi)
        kind_of(creatures).table["heading"][creatures.selector] = headings

    def turn(self, creatures: Batch, angles: Array | float) -> None:
        """Turns the creatures clockwise."""
        self.face(creatures, np.asarray(creatures.heading) + _each(angles, creatures))

    def advance(self, creatures: Batch, distances: Array | float) -> None:
        """Moves the creatures along their headings."""
        heading = np.asarray(creatures.heading)
        steps = np.array([np.cos(heading), np.sin(heading)]) * _each(distances, creatures)
        self._set_down(creatures, creatures.point + steps)

    def move(self, creatures: Batch, points: Array) -> None:
        """Puts the creatures at `(2, n)` points. Beyond an edge, they wrap round or stop at it."""
        if (points := np.asarray(points, float)).shape != (2, len(creatures)):
            raise BatchError(
                f"move needs points of shape (2, {len(creatures)}), not {points.shape}."
            )
        if not kind_of(creatures).mobile or repeats(creatures) or not np.isfinite(points).all():
            raise BatchError("move takes each creature once, to a point that is finite.")
        self._set_down(creatures, points)

    def wander(self, creatures: Batch, distances: Array | float = 1.0) -> None:
        """Turns the creatures to random headings, and moves them that way."""
        self.face(creatures, creatures.rng.random(len(creatures)) * (2 * np.pi))
        self.advance(creatures, distances)

    # What the engine needs

    def terrain(self) -> Mapping[str, ObjectType]:
        return {"nothing": Ground()}

    def columns(self, mobile: bool) -> Mapping[str, Column]:
        columns = {"point": Column(0.0, shape=[("x", "y")], dtype=float, read_only=True)}
        return columns | ({"heading": Column(0.0, dtype=float, read_only=True)} if mobile else {})

    def room(self, mobile: bool = False) -> Array:
        replicas = self.engine.replicas
        return np.full(replicas, (MAX_THINGS - sum(map(len, self.engine.kinds))) // replicas)

    def locate(self, coordinates: Any, replicas: Array, mobile: bool = False) -> Array:
        try:
            points = np.array([(x, y) for x, y in coordinates], float).reshape(-1, 2).T
        except (TypeError, ValueError):
            raise SetupError("at must be a list of 2-number coordinates, like [(0, 1)].") from None
        if not ((points >= 0) & (points <= self.size)).all():
            raise SetupError(f"at must lie between (0, 0) and {(*self.size.ravel().tolist(),)}.")
        return np.tile(self._inside(points), len(replicas))

    def reserve(self, kind: Kind, replicas: Array) -> tuple[Array, Array]:
        points = self.placing(kind).random((2, len(replicas))) * self.size
        return np.ones(len(replicas), bool), points

    def reserve_near(self, kind: Kind, places: Array, on_it: bool = False) -> tuple[Array, Array]:
        points = places[0]
        if not on_it:
            points = points + self.placing(kind).uniform(-1, 1, points.shape)
        return np.ones(points.shape[1], bool), self._inside(points)

    def places(self, batch: Batch) -> Array:
        return np.array(batch.point)

    position = places

    def find_neighbours(self, search: Search) -> Pairs:
        return find_on_plane(self, search)

    def put(self, kind: Kind, rows: Array, places: Array) -> None:
        kind.table["point"][:, rows] = places
        if kind.mobile:
            kind.table["heading"][rows] = self.placing(kind).uniform(0, 2 * np.pi, len(rows))

    def rows_at(self, kind: Kind, places: Array) -> Array:
        return places // _KINDS

    def _nearest(self, creatures: Batch, target: Kind, radius: Any, cone: Any) -> Nearest:
        ours = np.asarray(creatures.point), np.asarray(creatures.replica)
        theirs = target.table["point"], target.table["replica"]
        own_rows = creatures.rows if target is kind_of(creatures) else None
        lots = partial(self.lots, creatures)
        return self._search.nearest(ours, theirs, radius, own_rows, cone, lots)

    def _set_down(self, creatures: Batch, points: Array) -> None:
        kind_of(creatures).table["point"][:, creatures.selector] = self._inside(points)
        note_moves(kind_of(creatures), creatures.rows, self.moves)

    def _inside(self, points: Array) -> Array:
        return _wrapped(points, self.size) if self.wrap else points.clip(0, self.size)


def _wrapped(values: Array, period: Array | float) -> Array:
    wrapped = values - period * np.floor(values / period)
    return np.where((wrapped > 0) & (wrapped < period), wrapped, 0)  # Rounding may pass either end.


def _each(values: Array | float, creatures: Batch) -> Array:
    array = np.asarray(values, float)
    if array.shape not in ((), (len(creatures),)):
        raise BatchError(f"Give one number, or shape ({len(creatures)},), not {array.shape}.")
    if not np.isfinite(array).all():
        raise BatchError("A creature cannot turn or move by NaN or infinity.")
    return array
