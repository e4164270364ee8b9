"""What the engine asks of a world's geometry, whether it has cells or not."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from alifekit.core.errors import BatchError, SetupError, UnknownNameError, unknown
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.parameters import Rule
from alifekit.core.primitives import numpy_only
from alifekit.core.state.arrays import Array, every, index_of
from alifekit.core.state.batch import Batch, repeats
from alifekit.core.state.columns import Column
from alifekit.core.state.neighbours import Neighbours, Pairs, Search

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine
    from alifekit.core.engine.kind import Kind


class Space(ABC):
    """Where everything is, in all replicas of one world.

    A place is the space's own way to say where: for cells, a cell number. Arrays of places have
    the individuals on their last axis. The places that an `Aim` finds, which `rows_at` gets,
    are always whole numbers `(n,)`, so a space without cells numbers its targets for that.

    Attributes:
        area: The size of one replica, which a density is multiplied by.
        crowds: Whether creatures can share a cell.
        regions: The names of its regions, in the order of their numbers.
        shapes: What a reach can mean in it. The first is the default.
        moves: For each kind a ring of the rows that have moved in their turns, and then their
            number. It lets a search keep its index from one turn to the next.
        caches: The names of its dicts that only remember answers. They are emptied whenever
            compiled code has run.
    """

    area: float
    has_cells = False
    crowds = False
    regions: tuple[str, ...] = ()
    shapes: tuple[str, ...]
    moves: Array
    caches: ClassVar[tuple[str, ...]] = ()

    def __init__(self, engine: "Engine") -> None:
        self.engine = engine

    @classmethod
    def of(cls, owner: Any) -> Self:
        """A world's space, or that space itself, typed as this class. Any other is refused."""
        space = getattr(owner, "space", owner)
        if cls not in type(space).__mro__:
            raise SetupError(f"This needs a {cls.__name__}, not a {type(space).__name__}.")
        return space  # type: ignore[no-any-return]

    def placing(self, kind: "Kind") -> np.random.Generator:
        return self.engine.stream(f"world.placing.{kind.name}")

    def lots(self, batch: Batch) -> Array:
        """A number from 0 up to 1 for each individual, `(n,)`, with which to break a tie fairly.

        It is a hash of the seed, the tick and the individual. So a sense may ask for it, since it
        draws nothing, and an aim then breaks the same tie in the same way.
        """
        names = np.asarray(batch.id if batch._kind.mobile else batch.rows).astype(np.uint64)
        lots = names * np.uint64(0x9E3779B97F4A7C15)
        lots += self._salt(0xD1B54A32D192ED03, lots)
        for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            lots ^= lots >> np.uint64(30)
            lots *= np.uint64(factor)
        shares: Array = (lots >> np.uint64(11)) * 2.0**-53
        return shares

    def _salt(self, factor: int, like: Any) -> Any:
        """What the seed and the tick add to an array."""
        return np.uint64((self.engine.world.seed + self.engine.tick * factor) % 2**64)

    def pick(self, batch: Batch, odds: Array) -> Array:
        """One option for each individual by its lot, given `(options, n)` odds or a mask."""
        totals = np.cumsum(odds, axis=0)
        picks: Array = (totals > self.lots(batch) * totals[-1]).argmax(axis=0)
        return picks

    def neighbours(
        self,
        batch: Batch,
        reach: float | Array,
        kind: str | Batch | None = None,
        *,
        shape: str | None = None,
        itself: bool = False,
        sample: bool = False,
    ) -> Neighbours:
        """Pairs each individual of a batch with each of its neighbours in its replica.

        Those who have been killed or taken away earlier in the tick are nobody's neighbours.

        Args:
            batch: Whose neighbours.
            reach: How far away they may be, inclusive: one number, or `(n,)`.
            kind: The name of their kind, or a batch of those who count. By default, its own kind.
            shape: On cells, how that is measured. A `"walk"`, the default, goes round solid
                objects. The `"lines"` go straight in each direction, up to the first solid object.
                A `"square"` on a grid is seen as from above.
            itself: Whether each is its own neighbour too.
            sample: Whether each looks at only 32, at random, of a throng on one cell, or in a
                square of a plane about as wide as the reach. The cost then cannot grow with the
                square of their number.
        """
        _expect_batch(batch)
        among = None if kind is None or isinstance(kind, str) else kind
        target = self.kind_named(kind) if isinstance(kind, str) else batch._kind
        if among is not None:
            target = _expect_batch(among)._kind
            if self.engine.in_turn:
                raise BatchError(
                    "In a turn, a batch has only those who act, so kind must be a name. Choose "
                    "among them afterwards, as in near[near.other.sick]."
                )
            if repeats(among):
                raise BatchError("The batch of those who are sought must have each only once.")
        search = self._search_for(batch, reach, shape, target)._replace(
            among=None if among is None else np.array(among.rows),
            skips_self=target is batch._kind and not itself,
            lots=self.engine.chance("world.neighbours").random(len(batch)) if sample else None,
        )
        return Neighbours(batch, target, self.find_neighbours(search))

    def pairs(self, batch: Batch, reach: int) -> Array:
        """Every two of a batch within `reach` of each other, once, as indices `(2, pairs)`."""
        numpy_only("it lists pairs by their indices, where space.neighbours would compile")
        rule = Rule(int if self.has_cells else float, 0)
        rule.check("The reach of pairs, which is the same for all,", reach)
        if repeats(batch):
            raise BatchError("pairs takes each individual once.")
        search = self._search_for(batch, reach, None, batch._kind)
        found = self.find_neighbours(
            search._replace(among=batch.rows, skips_self=True, skips_gone=False)
        )
        (places := np.empty(len(batch._kind), np.intp))[batch.rows] = np.arange(len(batch))
        ends, count = np.sort([found.owners, places[found.others]], axis=0), max(len(batch), 1)
        return np.array(np.divmod(np.unique(ends[0] * count + ends[1]), count))

    def kind_named(self, name: str) -> "Kind":
        """The population or the kind of object that has a name."""
        engine = self.engine
        if name not in engine.objects and name not in engine.populations:
            raise UnknownNameError(unknown("kind", name, [*engine.objects, *engine.populations]))
        return engine.objects[name] if name in engine.objects else engine.populations[name]

    def _search_for(self, batch: Batch, reach: Any, shape: str | None, target: Any) -> Search:
        _expect_batch(batch)
        if shape is not None and shape not in self.shapes:
            raise BatchError(f"In this world shape is {' or '.join(self.shapes)}, not {shape!r}.")
        shape = shape or self.shapes[0]
        if np.ndim(reach) > 1 or (np.ndim(reach) and len(reach) != len(batch)):
            raise BatchError(
                f"reach must be one number or have shape ({len(batch)},), not {np.shape(reach)}."
            )
        reaches = np.full(len(batch), reach, float)
        if not (every(reaches >= 0) if np.ndim(reach) else reach >= 0):
            raise BatchError("A reach must be 0 or more.")
        seekers = self.places(batch), np.array(batch.rows), np.array(batch.replica)
        return Search(*seekers, reaches, not np.ndim(reach), shape, target)

    @abstractmethod
    def terrain(self) -> Mapping[str, ObjectType]:
        """The kinds that are part of the space. The first is the empty ground."""

    @abstractmethod
    def columns(self, mobile: bool) -> Mapping[str, Column]:
        """The columns that locate an object or, if `mobile`, a creature."""

    def refresh(self) -> None:
        """Called when the kinds or their parameters have changed."""
        self.moves = np.zeros((len(self.engine.kinds), 1025 + 2 * self.engine.replicas), np.int64)

    @abstractmethod
    def room(self, mobile: bool = False) -> Array:
        """How many more objects or, if `mobile`, creatures each replica can take, `(replicas,)`."""

    @abstractmethod
    def locate(self, coordinates: Any, replicas: Array, mobile: bool = False) -> Array:
        """Turns `(k, dimensions)` coordinates into free places: all `k` in each of `replicas`.

        Raises:
            SetupError: One is outside the world, given twice, or taken.
        """

    @abstractmethod
    def reserve(self, kind: "Kind", replicas: Array) -> tuple[Array, Array]:
        """Takes a random free place in each of `replicas`, or `homes`, where there is one.

        Returns:
            An `(n,)` mask of the requests that were met, and their places.
        """

    @abstractmethod
    def reserve_near(self, kind: "Kind", places: Array, on_it: bool = False) -> tuple[Array, Array]:
        """Like `reserve`, but takes a place beside `places[0]`, or else `places[1]`, and so on.

        If `on_it`, the place itself is tried before those beside it.
        """

    @abstractmethod
    def places(self, batch: Batch) -> Array:
        """A new array of the places where the individuals are."""

    @abstractmethod
    def find_neighbours(self, search: Search) -> Pairs:
        """Carries out a search for `neighbours`. The order must depend on nothing but the world."""

    def keep(self, kind: "Kind", places: Array) -> None:
        """Reserves the very places that `lift` has just freed."""

    def give_up(self, kind: "Kind", places: Array) -> None:
        """Frees places that were reserved for creatures who will not come."""

    @abstractmethod
    def put(self, kind: "Kind", rows: Array, places: Array) -> None:
        """Sets new rows down at free or reserved places."""

    def lift(self, kind: "Kind", rows: Array) -> None:
        """Frees the places of rows that are leaving."""

    def renumber(self, kind: "Kind", rows: Array) -> None:
        """Notes that other individuals have moved into these rows of the table."""

    @abstractmethod
    def rows_at(self, kind: "Kind", places: Array) -> Array:
        """The rows of the individuals of `kind` at places that an `Aim` found."""

    @abstractmethod
    def position(self, batch: Batch) -> Array:
        """A new array of coordinates, `(dimensions, n)`."""

    def acted(self) -> None:
        """Called when all actions have been performed, to settle what they asked of the space."""

    def state(self) -> dict[str, Any]:
        """Whatever cannot be worked out from the kinds' columns."""
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Rebuilds itself from its `state` and the kinds' columns, which have just been loaded."""

    # Regions, which a space need not have

    def region_number(self, name: str) -> int:
        """A region's place in `regions`."""
        if not self.regions:
            advice = "Make it with world.add_region" if self.has_cells else "They need cells"
            raise SetupError(f"There is no region {name!r}, nor any other. {advice}.")
        return index_of("region", name, self.regions)

    def region_at(self, places: Array) -> Array:
        """The number of the region at each place, or -1 outside them all."""
        raise NotImplementedError

    def region_area(self, region: int) -> float:
        """Like `area`, for one region."""
        raise NotImplementedError

    def room_in(self, region: int, mobile: bool) -> Array:
        """Like `room`, for one region."""
        raise NotImplementedError

    def home(self, replicas: Array, regions: Array | int) -> Array:
        """One number for a replica and a region of it. A replica's own stands for all of it."""
        homes: Array = replicas + (np.asarray(regions, np.int64) + 2) * self.engine.replicas
        return homes

    def homes(self, kind: "Kind", rows: Array) -> Array:
        """Where whatever replaces these individuals belongs, for `reserve`."""
        replicas: Array = kind.table["replica"].take(rows)
        if not kind.regional:
            return replicas
        return self.home(replicas, self.region_at(self.places(kind.batch(rows, None))))


def _expect_batch(given: Any) -> Any:
    if not hasattr(given, "_kind") or not hasattr(given, "_names"):
        raise BatchError(f"Neighbours need a batch, such as population.members, not {given!r}.")
    return given
