"""What a recorder writes: the tables of a world, and the files of an evolution."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from alifekit.core.engine import changes, engine_of, recipe
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer, genome_text
from alifekit.core.simulation import Simulation
from alifekit.core.state import Array, Creatures, Ratio
from alifekit.core.world import World
from alifekit.evolution.pool import SPREAD
from alifekit.evolution.run import Evolution
from alifekit.io.codec import described, dumps
from alifekit.io.results import BEST, FITNESS, QUARTILES, REPORT, RUN, SCORES, SPECIES, SUMMARY
from alifekit.io.tables import csv_text
from alifekit.io.versions import header, software
from alifekit.lab.lineagerows import Row
from alifekit.lab.probes import Probes

Rows = Mapping[str, Iterable[Row]]  # By table.
_LIVES = ["id", "population", "replica", "birth", "death", "age", "cause"]
_LIVES += ["parent_1", "parent_2", "generation", "offspring", "total_reward"]
_SAMPLES = ("tick", "population", "replica", "id", "name", "value")


class Log:
    """The part of a recording that depends on what is recorded.

    Attributes:
        headers: The names of the columns of each of its tables.
        file_names: The files that it replaces whole.
        logged: The changed parameters whose values are in its tables.
    """

    def __init__(self) -> None:
        self.headers: dict[str, Sequence[str]] = {}
        self.file_names: list[str] = []
        self.logged: dict[str, Any] = {}

    def sample(self) -> Rows:
        """The rows that describe this moment."""
        return {}

    def died(self, creatures: Creatures) -> Rows:
        """The rows of some creatures that are dying."""
        return {}

    def changed(self) -> Rows:
        """The rows of the parameters that have changed since the last call."""
        return {}

    def living(self) -> Rows:
        """The rows of those who are still alive at the end."""
        return {}

    def files(self, run: Mapping[str, Any]) -> dict[str, str]:
        """The texts of its whole files as things stand, given the folder's description."""
        return {}

    def final_files(self) -> dict[str, str]:
        """Likewise for those that are only written at the end."""
        return {}

    def continues(self, progress: Mapping[str, Any]) -> bool:
        """Whether the run has taken the course that ends where a folder's `progress` does."""
        raise NotImplementedError


def log_for(source: Simulation, options: Mapping[str, Any]) -> Log:
    """The log of a world or an evolution, with a recorder's options."""
    if isinstance(source, Evolution):
        return _EvolutionLog(source)
    assert isinstance(source, World)
    return _WorldLog(source, options)


def identity(source: Simulation) -> dict[str, Any]:
    """What tells one run from another, as it reads back from JSON."""
    if isinstance(source, Evolution):
        given: dict[str, Any] = {"scenario": source.scenario, "evolution": source.arguments()}
    else:
        assert isinstance(source, World)
        given = recipe(source)
        for entry in given["kinds"].values():
            entry["founders"] = len(entry.get("founders", ()))
    return {"seed": source.seed, **described(given)}


class _EvolutionLog(Log):
    def __init__(self, evolution: Evolution) -> None:
        super().__init__()
        self._evolution, self._first, pools = evolution, evolution.generation, evolution.pools
        several = len(pools) > 1
        self._best = {f"best-genome-{k}.json" if several else BEST: x for k, x in pools.items()}
        self.file_names = [*self._best, REPORT, QUARTILES, SPECIES, SCORES]

    def files(self, run: Mapping[str, Any]) -> dict[str, str]:
        evolution, several = self._evolution, len(self._best) > 1
        names = ["generation", *["population"] * several, "mean_fitness", "best_fitness"]
        rows = (
            [n, *[name] * several, pool.mean_fitness[n], pool.best_fitness[n]]
            for n in range(evolution.generation)
            for name, pool in evolution.pools.items()
        )
        run = {key: run[key] for key in ("first_tick", "recording")}
        run = {**identity(evolution), **run, "generations": evolution.generation}
        texts = {RUN: dumps({**header("results"), **run, "software": software()}, exact=True)}
        texts |= {FITNESS: csv_text([names, *rows]), SUMMARY: dumps(evolution.summary())}
        best = self._best.items() if evolution.generation else ()
        return texts | {name: genome_text(pool.best) for name, pool in best}

    def final_files(self) -> dict[str, str]:
        from alifekit.lab.progressreport import report

        if not (evolution := self._evolution).generation:
            return {}
        pools = evolution.pools.items()
        spread = ([n, name, *row] for name, pool in pools for n, row in enumerate(pool.spread))
        known = (row for row in spread if row[-1] == row[-1])  # An old checkpoint has NaN.
        texts = {QUARTILES: csv_text([["generation", "population", *SPREAD], *known])}
        if sizes := [
            [n, name, *row[place : place + 2]]
            for name, pool in pools
            for n, row in enumerate(pool.census)
            for place in range(0, len(row), 2)
        ]:
            texts[SPECIES] = csv_text([["generation", "population", "species", "members"], *sizes])
        if any(pool.settings.score or pool.measures.size for _, pool in pools):
            names = [*dict.fromkeys(name for _, pool in pools for name in pool.named_measures)]
            rows: list[list[Any]] = [["population", "genome", "fitness", "score", *names]]
            for name, pool in pools:
                own, absent = pool.named_measures, np.full(len(pool.fitness), np.nan)
                columns = pool.fitness, pool.scores, *(own.get(one, absent) for one in names)
                rows += ([name, n, *row] for n, row in enumerate(np.transpose(columns).tolist()))
            texts[SCORES] = csv_text(rows)
        return texts | {REPORT: report(evolution, {x.name: k for k, x in self._best.items()})}

    def continues(self, progress: Mapping[str, Any]) -> bool:
        if progress["fingerprints"] is None:
            return bool(self._first >= progress["last saved"])
        is_ahead = self._evolution.generation > progress["tick"]
        return is_ahead or self._evolution.fingerprint() in progress["fingerprints"]


class _WorldLog(Log):
    def __init__(self, world: World, options: Mapping[str, Any]) -> None:
        super().__init__()
        engine_of(world).check_idle("be recorded", between_ticks=True)
        self._world, self._measures = world, list(world.measures())
        self._probes = Probes(world, options["record"], options["ids"])
        groups = world.populations.values()
        self._drives = list({name: None for group in groups for name in group.drives})
        counts = ("tick", "population", "replica", "alive", "births", "deaths", "steps")
        self.headers = {
            "measures": ("tick", "replica", *self._measures, *self._probes.parameters),
            "populations": (*counts, *(f"mean_{name}" for name in ("age", *self._drives))),
            "lives": _LIVES,
            "samples": _SAMPLES,
            "changes": ("tick", "path", "value"),
        }

    def sample(self) -> Rows:
        world = self._world
        measures = world.measures()
        if list(measures) != self._measures:
            raise SetupError("A scenario must give the same measures in every tick.")
        fixed = [world.get(path) for path in self._probes.parameters]
        columns = [values.tolist() for values in measures.values()]
        rows = zip(range(world.replicas), *columns, strict=True)
        return {
            "measures": ((world.tick, *row, *fixed) for row in rows),
            "populations": self._population_rows(),
            "samples": self._probes.samples(world.tick),
        }

    def died(self, creatures: Creatures) -> Rows:
        return {"lives": _lives(creatures, Observer.time_of(creatures))}

    def changed(self) -> Rows:
        world, old = self._world, self.logged
        self.logged = changes(engine_of(world))
        values = {path: self.logged.get(path, world.get(path)) for path in (*old, *self.logged)}
        new = {path: x for path, x in values.items() if path not in old or old[path] != x}
        rows = [(world.tick, path, "none" if x is None else x) for path, x in new.items()]
        return {"changes": rows} if rows else {}

    def living(self) -> Rows:
        batches = (one.batch(one.rows_by_id()) for one in self._world.populations.values())
        return {"lives": (row for batch in batches for row in _lives(batch, None))}

    def continues(self, progress: Mapping[str, Any]) -> bool:
        engine = engine_of(self._world)
        is_loaded = engine.loaded_at == engine.tick
        before, changed = (is_loaded and engine.as_loaded) or (None, changes(engine))
        self.logged = changed if progress["changed"] is None else progress["changed"]
        if progress["fingerprints"] is None:
            return is_loaded and self.logged == changed
        return not {before, self._world.fingerprint()}.isdisjoint(progress["fingerprints"])

    def _population_rows(self) -> Iterator[Row]:
        world = self._world
        for name, population in world.populations.items():
            table, tally = population.table, population.tally
            alive = population.total()
            means = [
                Ratio(population.total(column), alive).by_replica
                if column in table.columns
                else np.full(world.replicas, np.nan)
                for column in ("age", *self._drives)
            ]
            columns = alive, tally.births, tally.deaths, tally.count(), *means
            for replica, row in enumerate(zip(*(c.tolist() for c in columns), strict=True)):
                yield world.tick, name, replica, *row


def _lives(creatures: Creatures, death: Array | None) -> Iterator[Row]:
    count, c = len(creatures), creatures
    parents = np.where(c.parents < 0, None, c.parents)
    columns = [c.id, np.full(count, c.kind), c.replica, c.birth, np.full(count, death), c.age]
    columns += [c.cause, *parents, c.generation, c.offspring, c.total_reward]
    return zip(*(column.tolist() for column in columns), strict=True)
