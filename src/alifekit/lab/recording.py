"""Recording a run into a results folder, and reading it back."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from alifekit.core.errors import ExistsError, FileError, SetupError, StateError
from alifekit.core.extras import need
from alifekit.core.files import Where, make_folder, read_text, write_text
from alifekit.core.observer import Observer
from alifekit.core.parameters import as_names, whole_number
from alifekit.core.plain import to_plain
from alifekit.core.population import Creatures
from alifekit.core.scenario import Ratio
from alifekit.core.snapshot import recipe
from alifekit.core.world import World
from alifekit.lab import lineage as phylogeny
from alifekit.lab.probes import Probes
from alifekit.lab.streams import PROGRESS, Streams
from alifekit.storage.versions import check_header, header, reading, software

RUN, START, SUMMARY, CHECKPOINT = "run.json", "start.alife", "summary.json", "checkpoint.alife"
_TABLES = ("measures", "populations", "lives", "samples", "lineage")
FITNESS, BEST = "fitness.csv", "best-genome.json"
FILES = (
    FITNESS,
    BEST,
    RUN,
    START,
    SUMMARY,
    CHECKPOINT,
    PROGRESS,
    *(f"{name}.csv" for name in _TABLES),
)
_LIVES = ["id", "population", "replica", "birth", "death", "age", "cause"]
_LIVES += ["parent_1", "parent_2", "generation", "offspring", "total_reward"]
_SAMPLES = ("tick", "population", "replica", "id", "name", "value")


class Results:
    """A results folder. Each method reads one of its CSV files as a pandas frame.

    Attributes:
        run: The scenario, seed and versions that reproduce it.
    """

    def __init__(self, folder: Where) -> None:
        self.folder = Path(folder)
        with reading(self.folder / RUN):
            self.run: dict[str, Any] = json.loads(read_text(self.folder / RUN))
        check_header(self.run, "results", self.folder / RUN)

    def measures(self) -> Any:
        """The scenario's measures, and any recorded parameters, by tick and replica."""
        return self._frame("measures")

    def populations(self) -> Any:
        """Counts and mean drives by tick, population and replica."""
        return self._frame("populations")

    def lives(self) -> Any:
        """One row for each life. The living are added on closing, with no `death`."""
        return self._frame("lives").astype(
            dict.fromkeys(["death", "parent_1", "parent_2"], "Int64")
        )

    def samples(self) -> Any:
        """The recorded paths of each creature, one value on each row."""
        return self._frame("samples")

    def _frame(self, name: str) -> Any:
        options = {"keep_default_na": False, "na_values": [""]}
        return need("pandas", "lab").read_csv(self.folder / f"{name}.csv", **options)


class Recorder(Results, Observer):
    """Streams a run to CSV files: `with Recorder(world, "results") as recorder: world.run(1000)`.

    Args:
        world: The world to watch.
        folder: Where to write. By default a temporary folder, which lasts as long as the recorder.
        every: Ticks between rows over time. There is also one at the start and one at the end.
        record: Paths to record: columns (`creature.satiation`), lobes (`creature.brain.Action`),
            connections (`creature.brain.Vision->Action`) and parameters (`rock.pain`).
        ids: The creatures to record them for. By default, all.
        lineage: Whether to write `lineage.csv` too, in the ALife Data Standards format.
        overwrite: Whether to replace results that are in the folder.
    """

    def __init__(
        self,
        world: World,
        folder: Where | None = None,
        *,
        every: int = 100,
        record: Sequence[str] = (),
        ids: Sequence[int] | None = None,
        lineage: bool = False,
        overwrite: bool = False,
    ) -> None:
        options = {
            "every": whole_number("every", every, 1),
            "record": list(as_names(record)),
            "ids": None if ids is None else [whole_number("Each of ids", i) for i in ids],
            "lineage": bool(lineage),
            "first_id": world.engine.next_id,
        }
        headers = self._prepare(world, options)
        if folder is None:
            self._temporary = tempfile.mkdtemp(prefix="alifekit-")
            weakref.finalize(self, shutil.rmtree, self._temporary, ignore_errors=True)
        path = make_folder(self._temporary if folder is None else folder)
        old = [path / name for name in FILES if (path / name).exists()]
        if old and not overwrite:
            raise ExistsError(
                f"{path} already holds results. Choose another folder, or ask to overwrite it."
            )
        for file in old:
            file.unlink()
        run = {**header("results"), **_identity(world), "first_tick": world.tick}
        run.update(recording=options, software=software(), start=self._save_start(path))
        write_text(path / RUN, json.dumps(run, indent=2), False)
        super().__init__(path)
        self._streams = Streams(path, headers, resume=False)
        self._sample()
        self._streams.commit(world.tick, world.fingerprint())
        world.observe(self)

    @classmethod
    def resume(cls, world: World, folder: Where) -> Self:
        """Goes on recording a world that was loaded from a checkpoint of the run in `folder`."""
        self = cls.__new__(cls)
        Results.__init__(self, folder)
        identity = _identity(world)
        del identity["processes"]  # These may have been added since.
        if any(self.run.get(key) != value for key, value in identity.items()):
            raise FileError(f"{folder} holds the results of another run. Choose another folder.")
        with reading(self.folder / RUN):
            options = self.run["recording"]
            headers = self._prepare(world, options | ({} if options["record"] else {"ids": None}))
        self._streams = Streams(self.folder, headers, resume=True)
        if not self.run["first_tick"] <= world.tick <= self._streams.recorded:
            raise FileError(
                f"{folder} covers ticks {self.run['first_tick']:,} to {self._streams.recorded:,}, "
                f"so it cannot go on from tick {world.tick:,}. Choose another folder."
            )
        self._check_course()
        world.observe(self)
        return self

    @property
    def recorded(self) -> int:
        """The tick up to which the folder was complete when it was taken up again, or -1."""
        return self._streams.recorded

    def died(self, creatures: Creatures) -> None:
        if self._world.tick >= self._streams.recorded:
            self._write_lives(creatures, self._world.engine.clock)

    def ticked(self, world: World) -> None:
        self._check_course()
        if world.tick > self._streams.recorded and world.tick % self._options["every"] == 0:
            self._sample()

    def saving(self, world: World) -> None:
        if world.tick >= self._streams.recorded:
            self._streams.commit(world.tick, world.fingerprint())

    def close(self) -> None:
        """Writes the last tick's rows, the lives that go on and `summary.json`, and stops."""
        world = self._world
        if self not in world.engine.observers:
            return
        world.engine.observers.remove(self)
        try:
            if world.tick >= self._streams.recorded and not world.engine.failure:
                self._streams.commit(world.tick, world.fingerprint())
                if world.tick % self._options["every"] and world.tick != self.run["first_tick"]:
                    self._sample()
                for population in world.populations.values():
                    self._write_lives(population.batch(population.rows_by_id()), None)
                write_text(self.folder / SUMMARY, json.dumps(world.summary(), indent=2), True)
        finally:
            self._streams.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _check_course(self) -> None:
        """Refuses to join the rows of two histories."""
        world, streams = self._world, self._streams
        if world.tick > streams.recorded or not (world.tick == streams.recorded or world.stopped):
            return
        if world.fingerprint() != streams.fingerprint:
            if self in world.engine.observers:
                world.engine.observers.remove(self)
            raise FileError(
                f"This world has taken another course than the one in {self.folder}, which is "
                "left as it was. Record it into another folder."
            )

    def _frame(self, name: str) -> Any:
        self._streams.flush()
        return super()._frame(name)

    def _prepare(self, world: World, options: dict[str, Any]) -> dict[str, Sequence[str]]:
        world.engine.check_idle("be recorded", between_ticks=True)
        self._world, self._options = world, options
        self._probes = Probes(world, options["record"], options["ids"])
        self._measures = list(world.measures())
        groups = world.populations.values()
        self._drives = list({name: None for group in groups for name in group.anatomy.drives})
        counts = ("tick", "population", "replica", "alive", "births", "deaths", "steps")
        headers: dict[str, Sequence[str]] = {
            "measures": ("tick", "replica", *self._measures, *self._probes.parameters),
            "populations": (*counts, *(f"mean_{name}" for name in ("age", *self._drives))),
            "lives": _LIVES,
            "samples": _SAMPLES,
        }
        return headers | ({"lineage": phylogeny.HEADER} if options["lineage"] else {})

    def _save_start(self, folder: Path) -> str | None:
        """A script can change a world in ways that no list of parameters shows. This holds all."""
        try:
            self._world.save(folder / START)
        except StateError:  # It has plugins that are not registered.
            return None
        return START

    def _sample(self) -> None:
        world = self._world
        measures = world.measures()
        if list(measures) != self._measures:
            raise SetupError("A scenario must give the same measures in every tick.")
        fixed = [world.get(path) for path in self._probes.parameters]
        columns = [values.tolist() for values in measures.values()]
        rows = zip(range(world.replicas), *columns, strict=True)
        self._streams.write("measures", ((world.tick, *row, *fixed) for row in rows))
        self._streams.write("populations", self._population_rows())
        self._streams.write("samples", self._probes.samples(world.tick))

    def _population_rows(self) -> Iterator[tuple[Any, ...]]:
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

    def _write_lives(self, creatures: Creatures, death: int | None) -> None:
        count, c = len(creatures), creatures
        parents = np.where(c.parents < 0, None, c.parents)
        columns = [c.id, np.full(count, c.kind), c.replica, c.birth, np.full(count, death), c.age]
        columns += [c.cause, *parents, c.generation, c.offspring, c.total_reward]
        self._streams.write("lives", zip(*(column.tolist() for column in columns), strict=True))
        if self._options["lineage"]:
            self._streams.write("lineage", phylogeny.rows(c, death, self._options["first_id"]))


def _identity(world: World) -> dict[str, Any]:
    """What tells one run from another, as it reads back from JSON."""
    given = recipe(world)
    kinds = {
        name: {**entry, "founders": len(entry.get("founders", ()))}
        for name, entry in given["kinds"].items()
    }
    described = to_plain({**given, "kinds": kinds}, lenient=True)
    identity: dict[str, Any] = json.loads(json.dumps({"seed": world.seed, **described}))
    return identity
