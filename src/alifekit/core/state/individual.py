"""A handle on one creature."""

from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.errors import DeadError, SetupError
from alifekit.core.state.arrays import Named
from alifekit.core.state.each import One, read_one
from alifekit.core.state.traits import traits_of

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population


class Individual:
    """One creature, by an id that is never reused. Its columns are attributes, to read or set.

    After its death only `id` and `alive` still answer; all else raises `DeadError`.
    """

    __slots__ = ("_population", "_row", "id")
    _population: "Population"
    _row: int
    id: int

    def __init__(self, population: "Population", identity: int, row: int = 0) -> None:
        object.__setattr__(self, "_population", population)
        object.__setattr__(self, "id", identity)
        object.__setattr__(self, "_row", row)

    @property
    def alive(self) -> bool:
        """Whether it is still in the world."""
        ids = self._population.table["id"]
        if not (0 <= self._row < len(ids) and ids[self._row] == self.id):
            found = (ids == self.id).nonzero()[0]
            object.__setattr__(self, "_row", int(found[0]) if len(found) else -1)
        return self._row >= 0

    @property
    def row(self) -> int:
        """Where it is in its population's columns now."""
        if not self.alive:
            raise DeadError(f"Creature {self.id} is dead. Only its id and alive can be read.")
        return self._row

    @property
    def population(self) -> "Population":
        """The population that it belongs to."""
        return self.batch()._kind  # type: ignore[no-any-return]

    @property
    def brain(self) -> Any:
        """A live view of its brain. A network has `activations` and `weights`."""
        return self.population.brain.view(self)

    @property
    def position(self) -> tuple[Any, ...]:
        """Its coordinates."""
        return tuple(self.batch().position[:, 0].tolist())

    @property
    def parents(self) -> tuple[int, ...]:
        """Its parents' ids: none for a founder."""
        return tuple(parent for parent in self.batch().parents[:, 0].tolist() if parent >= 0)

    @property
    def traits(self) -> dict[str, Any]:
        """The values that its trait genes give, by path. A write to one changes this creature."""
        return _Traits(self)

    def describe_genome(self) -> dict[str, Any] | None:
        """What the viewer shows of its genome, if it has one."""
        if (encoding := self.population._binding.genome) is None:
            return None
        return dict(self.genome.describe(self.batch(encoding)))

    def own_copy(self, plugin: Any) -> Any:
        """One of its population's plugins, outside the world, with this individual's traits."""
        with traits_of(self.batch(), self.row):
            values = plugin.parameters()
        for name in plugin.heritable:
            if np.ndim(values[name]):
                raise SetupError(
                    f"Genes give {type(plugin).__name__}.{name} many values, so this brain cannot "
                    "be saved without them. Save its genome, or the world."
                )
            if type(values[name]) is float and plugin._mount.of_mind:  # No more digits than it has.
                values[name] = float(str(np.float32(values[name])))
        return type(plugin)(**values)

    def batch(self, plugin: Any = None) -> Any:
        """It alone as a batch. Given one of its population's plugins, with that one's columns."""
        rows = slice(row := self.row, row + 1)
        return (self._population if plugin is None else plugin._mount).batch(rows)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return read_one(self.batch(), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(One(self.batch()), name, value)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._population.columns]

    def __eq__(self, other: object) -> bool:
        same = isinstance(other, Individual) and other._population is self._population
        return same and getattr(other, "id", None) == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"<{self._population.name} {self.id}{'' if self.alive else ', dead'}>"


class _Traits(dict[str, Any]):
    """An individual's traits as they were when read. It passes writes on to the individual."""

    def __init__(self, individual: Individual) -> None:
        self._individual, paths = individual, individual.population.trait_rules
        super().__init__({path: getattr(individual, f"trait:{path}") for path in paths})

    def __setitem__(self, path: str, value: Any) -> None:
        rule = Named("trait", self._individual.population.trait_rules)[path]
        for one in np.ravel(value).tolist() if rule.per else [value]:
            rule.check(path, one)
        setattr(self._individual, f"trait:{path}", value)
        super().__setitem__(path, getattr(self._individual, f"trait:{path}"))

    def update(self, *others: Any, **named: Any) -> None:
        for path, value in dict(*others, **named).items():
            self[path] = value

    def __reduce__(self) -> Any:
        return dict, (dict(self),)
