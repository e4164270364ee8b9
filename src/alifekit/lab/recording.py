"""Recording a run into a results folder."""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from alifekit.checkpoints.snapshot import recipe
from alifekit.core.engine import changes, engine_of, next_multiple
from alifekit.core.errors import ExistsError, FileError, SetupError, StateError
from alifekit.core.interfaces import Observer, describes, to_plain
from alifekit.core.parameters import as_names, whole_number
from alifekit.core.state import Creatures, Ratio
from alifekit.core.world import World
from alifekit.files.disk import Where, write_text
from alifekit.files.jsontext import dumps
from alifekit.files.versions import differences, header, reading, software
from alifekit.lab import lineage as phylogeny
from alifekit.lab.probes import Probes
from alifekit.lab.results import FILES, RUN, START, SUMMARY, Results, files_in
from alifekit.lab.streams import Streams
from alifekit.storage.folders import Folder, holds

_LIVES = ["id", "population", "replica", "birth", "death", "age", "cause"]
_LIVES += ["parent_1", "parent_2", "generation", "offspring", "total_reward"]
_SAMPLES = ("tick", "population", "replica", "id", "name", "value")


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
        keep: What else that has for each creature, as `ak.Lineage` takes it.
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
        keep: Sequence[str] = (),
        overwrite: bool = False,
    ) -> None:
        options = {
            "every": whole_number("every", every, 1),
            "record": list(as_names(record)),
            "ids": None if ids is None else [whole_number("Each of ids", i) for i in ids],
            "lineage": bool(lineage),
            "first_id": engine_of(world).next_id,
        }
        if (keep := phylogeny.checked(keep, world.populations.values())) and not lineage:
            raise SetupError("keep cannot matter without a lineage.")
        options["keep"] = list(keep)
        headers = self._prepare(world, options)
        if folder is None:
            self._temporary = tempfile.mkdtemp(prefix="alifekit-")
            weakref.finalize(self, shutil.rmtree, self._temporary, ignore_errors=True)
        with self._holding(self._temporary if folder is None else folder) as path:
            if holds(path, FILES) and not overwrite:
                raise ExistsError(
                    f"{path} already holds results. Choose another folder, or ask to overwrite it."
                )
            self._folder.clear(files_in(path))
            run = {**header("results"), **_identity(world), "first_tick": world.tick}
            run.update(recording=options, software=software(), start=self._save_start(path))
            write_text(path / RUN, dumps(run, exact=True), False)
            super().__init__(path)
            self._streams = Streams(path, headers, resume=False)
            self._logged: dict[str, Any] | None = {}
            self._sample()
            self.changed(world)
            self._commit()

    @classmethod
    def resume(cls, world: World, folder: Where) -> Self:
        """Goes on recording a world that was loaded from a checkpoint of the run in `folder`.

        Raises:
            FileError: The folder holds another run or course, is in use, or has a file that was
                changed. It is left as it was.
        """
        self = cls.__new__(cls)
        Results.__init__(self, folder)
        if not is_of(world, folder):
            raise FileError(f"{folder} holds the results of another run. Choose another folder.")
        with reading(self.folder / RUN):
            options = self.run["recording"]
            headers = self._prepare(world, options | ({} if options["record"] else {"ids": None}))
        with self._holding(folder):
            self._streams, self._logged = Streams(self.folder, headers, resume=True), None
            first, last = self.run["first_tick"], self._streams.recorded
            if not first <= world.tick <= last:
                raise FileError(
                    f"{folder} covers ticks {first:,} to {last:,}, so it cannot go on from tick "
                    f"{world.tick:,}. Choose another folder."
                )
            self._catch_up()
        return self

    @property
    def recorded(self) -> int:
        """The tick up to which the folder was complete when it was taken up again, or -1."""
        return self._streams.recorded

    def died(self, creatures: Creatures) -> None:
        if self._logged is not None:
            self._write_lives(creatures, engine_of(self._world).clock)

    def changed(self, world: World) -> None:
        if self._logged is None:
            return
        now = changes(engine_of(world))
        values = {path: now.get(path, world.get(path)) for path in (*self._logged, *now)}
        new = {k: v for k, v in values.items() if k not in self._logged or self._logged[k] != v}
        if new:
            rows = ((world.tick, k, "none" if v is None else v) for k, v in new.items())
            self._streams.write("changes", rows)
        self._logged = now

    def ticked(self, world: World) -> None:
        if self._logged is None:
            return self._catch_up()
        self._begun()
        if world.tick % self._options["every"] == 0:
            self._sample()
        self._streams.flush(if_due=True)

    def next_tick_needed(self, world: World) -> int:
        recording = self._logged is not None and self._marked
        return next_multiple(world.tick, self._options["every"] if recording else 1)

    def saving(self, world: World) -> None:
        if self._logged is not None:
            self._commit()

    def close(self) -> None:
        """Writes the last tick's rows, the lives that go on and `summary.json`, and stops."""
        world = self._world
        if self not in world.observers:
            return
        world.unobserve(self)
        with self._folder:
            if self._logged is not None and not world.failure:
                self._commit()
                self._begun()
                if world.tick % self._options["every"] and world.tick != self.run["first_tick"]:
                    self._sample()
                for population in world.populations.values():
                    self._write_lives(population.batch(population.rows_by_id()), None)
                write_text(self.folder / SUMMARY, dumps(world.summary()), True)
            self._streams.close()

    def abandon(self) -> None:
        """Stops without writing any more. The folder can be resumed from its last checkpoint."""
        self._world.unobserve(self)
        self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *failure: object) -> None:
        with contextlib.suppress(*[FileError] * (kind is not None)):  # The first error says more.
            self.close()

    @contextlib.contextmanager
    def _holding(self, folder: Where) -> Iterator[Path]:
        """Locks the folder, and starts to observe unless something is refused."""
        self._folder, self._marked = Folder(folder), False
        try:
            yield self._folder.path
        except BaseException:
            self.abandon()
            raise
        self._world.observe(self)

    def _begun(self) -> None:
        if not self._marked:
            self._marked = True
            self._folder.begun()

    def _commit(self) -> None:
        world, old = self._world, self._streams.progress
        # A checkpoint from before a change at this very tick still belongs to the same history.
        earlier = old["fingerprints"][:1] if old.get("tick") == world.tick else []
        fingerprints = [*dict.fromkeys([*earlier, world.fingerprint()])]
        self._streams.commit(
            **header("results"),
            tick=world.tick,
            fingerprints=fingerprints,
            changed=self._logged,
            software=software(),
        )

    def _catch_up(self) -> None:
        """Records from the tick at which the folder ends, unless this is another history."""
        world, progress = self._world, self._streams.progress
        if world.tick < self._streams.recorded and not world.stopped:
            return
        at_once = engine_of(world).loaded_at == world.tick
        before, changed = (at_once and engine_of(world).as_loaded) or (
            None,
            changes(engine_of(world)),
        )
        same = not {before, world.fingerprint()}.isdisjoint(progress["fingerprints"])
        if progress.get("version", 2) < 3:  # Its fingerprints are of the state in an older form.
            same = at_once and progress.get("changed", changed) == changed
        if not same:
            self.abandon()
            cause = differences(progress.get("software", self.run["software"]))
            raise FileError(
                f"This world has taken another course than the one in {self.folder}"
                f"{', because ' * bool(cause)}{cause}. The folder is left as it was. Go on from "
                "its latest checkpoint, or record into another folder."
            )
        self._logged = progress.get("changed", changed)
        self.changed(world)

    def _frame(self, name: str) -> Any:
        if self in self._world.observers:
            self._streams.flush()
        return super()._frame(name)

    def _prepare(self, world: World, options: dict[str, Any]) -> dict[str, Sequence[str]]:
        engine_of(world).check_idle("be recorded", between_ticks=True)
        self._world, self._options = world, options
        self._probes = Probes(world, options["record"], options["ids"])
        self._measures = list(world.measures())
        groups = world.populations.values()
        self._drives = list({name: None for group in groups for name in group.drives})
        counts = ("tick", "population", "replica", "alive", "births", "deaths", "steps")
        headers: dict[str, Sequence[str]] = {
            "measures": ("tick", "replica", *self._measures, *self._probes.parameters),
            "populations": (*counts, *(f"mean_{name}" for name in ("age", *self._drives))),
            "lives": _LIVES,
            "samples": _SAMPLES,
            "changes": ("tick", "path", "value"),
        }
        # The lineage of format 1 had no further column.
        self._keep = (phylogeny.RECORDED, *options["keep"]) if "keep" in options else ()
        return headers | (
            {"lineage": (*phylogeny.HEADER, *self._keep)} if options["lineage"] else {}
        )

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
            rows = phylogeny.rows(c, death, self._options["first_id"], self._keep)
            self._streams.write("lineage", rows)


def is_of(world: World, folder: Where) -> bool:
    """Whether a folder holds some part of this very run."""
    run = Results(folder).run if (Path(folder) / RUN).exists() else {}
    identity = _identity(world)
    del identity["processes"]  # These may have been added since.
    return all(describes(run.get(key), value) for key, value in identity.items())


def _identity(world: World) -> dict[str, Any]:
    """What tells one run from another, as it reads back from JSON."""
    given = recipe(world)
    kinds = {
        name: {**entry, "founders": len(entry.get("founders", ()))}
        for name, entry in given["kinds"].items()
    }
    described = to_plain({**given, "kinds": kinds}, lenient=True)
    return {"seed": world.seed, **described}
