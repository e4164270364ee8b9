"""The settings of an evolution, and whose defaults count for each population."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs

from alifekit.core.engine import MAX_CREATURES
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import expect, parameter
from alifekit.core.parameters import as_names, check_names, fields
from alifekit.core.registry import lookup
from alifekit.core.state import Array, Creatures
from alifekit.evolution.scores import Score
from alifekit.evolution.selection import Selection, Tournament
from alifekit.evolution.speciation import Speciation

Fitness = Callable[[Creatures], Array]
COMMON = ("ticks", "shared", "trials", "shard")  # These are the same for all populations.


def _selection(value: Selection | str) -> Selection:
    found = lookup(value, Selection)() if isinstance(value, str) else value
    return expect(found, Selection, "selection")


def _score(value: Score | str | None) -> Score | None:
    if value is None or (isinstance(value, str) and value.strip().lower() in ("none", "fitness")):
        return None
    return expect(lookup(value, Score)() if isinstance(value, str) else value, Score, "score")


def _measures(value: Any) -> tuple[Fitness | str, ...]:
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    given = () if value is None else value if is_many else [value]
    found = list[Fitness | str]()
    for one in given:
        if not (isinstance(one, str) or callable(one)):
            raise SetupError(f"A measure must be a name or a function, not {one!r}.")
        found += filter(None, map(str.strip, one.split(","))) if isinstance(one, str) else [one]
    return tuple(found)


def _speciation(value: Speciation | bool | None) -> Speciation | None:
    if value is None or isinstance(value, bool):
        return Speciation() if value else None
    return expect(value, Speciation, "speciation")


@attrs.frozen(kw_only=True)
class Settings:
    """The parameters of an `Evolution`.

    Where several populations evolve, each setting but `ticks`, `shared`, `trials` and `shard` may
    be a dict by population, as in `fitness={"hare": "age", "wolf": "eaten"}`.

    Args:
        size: The genomes in a generation.
        ticks: The length of a trial.
        shared: Whether all live in one world, or each alone in its own replica.
        selection: A `Selection`, or its name: `"tournament"`, `"truncation"` or `"proportional"`.
        elite: How many of the best go on unchanged. They are tried again like the rest.
        sexual: Whether a child has two parents, or is a mutated copy of one.
        fitness: A column's name, or a function of a batch. By default, the scenario's. The batch
            has every life of a generation, each as it was at its death or at the end.
        population: Which population evolves, where the scenario has several. Give a list, or join
            names with `+`, for them to evolve against each other.
        trials: How many lives each genome gets. Its fitness is their mean.
        births: Whether creatures can breed in a trial. They pay, and their column `offspring`
            counts the child, which is not born. By default, only if the fitness is `"offspring"`.
        speciation: A `Speciation`, or true or false. By default only NEAT has species.
        team: How many creatures of the population live in each replica.
        clones: Whether a team has one genome, as by default, or is drawn from the generation.
        credit: With `"team"`, each gets its team's mean fitness. With `"individual"` it gets its
            own, and a team of clones its best member's. By default, clones are credited as a team.
        score: What selection goes by in place of fitness: a `Score`, or its name, such as
            `"rank"`, `"pareto"` or `"novelty"`.
        measures: What to note of each genome beside its fitness, as a mean over its lives. Each is
            a column, `"position"`, one of the scenario's measures or a function of a batch. A
            minus before a name changes its sign.
        shard: The most lives in one world. Worlds run side by side, each with a seed of its own.
            By default a trial is halved until each has at most a million creature-steps, or would
            have fewer than 128 lives.
    """

    size: int = parameter(60, low=2, high=1_000_000)
    ticks: int = parameter(1000, low=1)
    shared: bool = parameter(False)
    selection: Selection = attrs.field(default=Tournament(), converter=_selection)
    elite: int = parameter(1, low=0)
    sexual: bool = parameter(True)
    fitness: Fitness | str | None = None
    population: str | None = parameter(None, type=str)
    trials: int = parameter(1, low=1, high=10_000)
    births: bool | None = parameter(None, type=bool)
    speciation: Speciation | None = attrs.field(default=None, converter=_speciation)
    team: int = parameter(1, low=1, high=1_000_000)
    clones: bool | None = parameter(None, type=bool)
    credit: str | None = parameter(None, type=str, choices=("team", "individual"))
    score: Score | None = attrs.field(default=None, converter=_score)
    measures: tuple[Fitness | str, ...] = attrs.field(default=(), converter=_measures)
    shard: int | None = parameter(None, low=1, type=int)

    def __attrs_post_init__(self) -> None:
        if self.elite >= self.size:
            raise SetupError(f"elite={self.elite} leaves no room for children in size={self.size}.")
        if not (self.fitness is None or isinstance(self.fitness, str) or callable(self.fitness)):
            raise SetupError(
                f"fitness must be a column's name or a function, not {self.fitness!r}."
            )
        if self.fitness == "offspring" and self.births is False:
            raise SetupError("Without births nobody has offspring. Choose another fitness.")
        if self.team > 1 and self.shared:
            raise SetupError("A team has a replica to itself, so it needs shared=False.")
        for name in ("clones", "credit") if self.team == 1 else ():
            if getattr(self, name) is not None:
                raise SetupError(f"{name} cannot matter with team=1. Leave it out, or set team.")
        if self.is_mixed and self.team > self.size:
            raise SetupError(f"A team of {self.team:,} cannot be drawn from size={self.size:,}.")
        if (lives := self.size * self.trials * self.copies) > MAX_CREATURES:
            raise SetupError(f"A trial can have at most {MAX_CREATURES:,} lives, not {lives:,}.")
        stagnation = self.speciation and self.speciation.stagnation != Speciation().stagnation
        if self.score and stagnation:
            raise SetupError("stagnation cannot matter with a score, which sets no records.")

    @property
    def is_mixed(self) -> bool:
        """Whether the members of a team have different genomes."""
        return self.clones is False

    @property
    def copies(self) -> int:
        """How many members of a team have each genome."""
        return 1 if self.is_mixed else self.team

    @property
    def measured(self) -> tuple[Fitness | str, ...]:
        """Its `measures`, or else those of its score."""
        return self.measures or (self.score.measures if self.score else ())

    @property
    def breeding(self) -> bool:
        """Whether births are counted."""
        return bool(self.births) or self.fitness == "offspring"


def populations(given: Mapping[str, Any]) -> list[str | None]:
    """The names of the populations that evolve, or one None for a scenario's only one."""
    check_names(Settings, given)
    if (value := given.get("population")) is None:
        return [None]
    names = as_names(re.split(r"\s*[+,]\s*", value.strip()) if isinstance(value, str) else value)
    if not names or len({*names}) < len(names):
        raise SetupError(f"population must name each that evolves once, not {value!r}.")
    return [*names]


def own(value: Any, name: str | None, names: Sequence[str | None], what: str) -> list[Any]:
    """Returns `[value]` for one population, or `[]` if a dict by population leaves it out."""
    if not isinstance(value, Mapping):
        return [value]
    if what in COMMON:
        raise SetupError(f"The populations meet in one trial, so {what} is the same for all.")
    for key in value.keys() - {*names}:
        if names == [None]:
            raise SetupError(
                f"{what} is given by population, with {key!r} for one, so name those that evolve."
            )
        raise UnknownNameError(f"In {what}: {unknown('evolving population', key, map(str, names))}")
    return [value[name]] if name in value else []


def settings_for(
    name: str | None, names: Sequence[str | None], *layers: Mapping[str, Any]
) -> Settings:
    """One population's settings. Each layer overrules those before it."""
    values: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            for mine in own(value, name, names, key):
                if not (key == "speciation" and mine is True and values.get(key)):
                    values[key] = mine
    check_names(Settings, values)
    return Settings(**{**values, "population": name})


def described(all_settings: Sequence[Settings]) -> dict[str, Any]:
    """The arguments that give these settings, with a dict by population where they differ."""
    found: dict[str, Any] = {}
    for key in fields(Settings):
        values = {one.population: getattr(one, key) for one in all_settings}
        first, *others = values.values()
        if any(other != first for other in others):
            found[key] = [*values] if key == "population" else values
        else:
            found[key] = first
    return found
