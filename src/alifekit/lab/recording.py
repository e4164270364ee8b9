"""Recording a world or an evolution into a results folder."""

import contextlib
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from alifekit.core.engine import next_multiple
from alifekit.core.errors import FileError, SetupError, StateError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import as_names, whole_number
from alifekit.core.simulation import Simulation
from alifekit.core.state import Creatures
from alifekit.core.world import World
from alifekit.io.codec import dumps
from alifekit.io.disk import Where, write_text
from alifekit.io.migrations import matches
from alifekit.io.results import FILES, RUN, START, SUMMARY, ResultsFolder, read_progress
from alifekit.io.versions import differences, reading, software
from alifekit.lab.lineagerows import lineage_rows
from alifekit.lab.logs import Rows, identity, log_for
from alifekit.lab.results import Results


class Recorder(Results, Observer):
    """Streams a run to CSV files: `with Recorder(world, "results") as recorder: world.run(1000)`.

    Args:
        world: The world to watch. Of an `Evolution` it records the fitness and the best genomes,
            and writes a report when it is closed.
        folder: Where to write. By default a temporary folder, which lasts as long as the recorder.
        every: Ticks between rows over time. There is also one at the start and one at the end.
        record: Paths to record: columns (`creature.satiation`), lobes (`creature.brain.Action`),
            connections (`creature.brain.Vision->Action`) and parameters (`rock.pain`).
        ids: The creatures to record them for. By default, all.
        lineage: Whether to write `lineage.csv` too, in the ALife Data Standards format.
        keep: What else that has for each creature, as `ak.Lineage` takes it.
        overwrite: Whether to replace results that are in the folder.
    """

    buffered = True

    def __init__(
        self,
        world: Simulation,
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
        }
        if not isinstance(world, World) and options != {"every": 100, "record": [], "ids": None}:
            raise SetupError("every, record and ids cannot matter to an evolution.")
        if keep and not lineage:
            raise SetupError("keep cannot matter without a lineage.")
        options |= {"lineage": bool(lineage), "keep": keep, "first_id": None, "timed": True}
        self._prepare(world, options)
        rows = self._lineage
        options |= {"keep": rows.keep if rows else (), "first_id": rows and rows.first}
        if folder is None:
            folder = tempfile.mkdtemp(prefix="alifekit-")
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        with self._holding(folder) as path:
            self._folder.clear([*FILES, *self._log.file_names, *_written_in(path)], overwrite)
            run = {**identity(world), "first_tick": world.elapsed, "recording": options}
            self._folder.describe({**run, "software": software(), "start": self._save_start(path)})
            super().__init__(path)
            self._folder.open_tables(self._headers, resume=False)
            self._recorded, self._is_replaying = -1, False
            self._append(self._log.sample())
            self._append(self._log.changed())
            self._commit()

    @classmethod
    def resume(cls, world: Simulation, folder: Where) -> Self:
        """Goes on recording a run that was loaded from a checkpoint of the one in `folder`.

        Runs are exact. So from an earlier checkpoint, it writes nothing until it is back where the
        folder ends, and checks there that it has taken the same course.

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
            self._prepare(world, options | ({} if options.get("record") else {"ids": None}))
        with self._holding(folder):
            self._folder.open_tables(self._headers, resume=True)
            with reading(self.folder):
                first, last = self.run["first_tick"], int(self._folder.progress["tick"])
            if self._headers and not first <= world.elapsed <= last:  # Rows would be missing.
                unit = world.time_unit
                raise FileError(
                    f"{folder} covers {unit}s {first:,} to {last:,}, so it cannot go on from "
                    f"{unit} {world.elapsed:,}. Choose another folder."
                )
            self._recorded, self._is_replaying = last, True
            self._catch_up()
        return self

    @property
    def recorded(self) -> int:
        """The tick up to which the folder was complete when it was resumed, or -1."""
        return self._recorded

    def died(self, creatures: Creatures) -> None:
        if not self._is_replaying:
            self._append(self._log.died(creatures))
            self._append({"lineage": self._lineage.died(creatures)} if self._lineage else {})

    def changed(self, world: World) -> None:
        if not self._is_replaying:
            self._append(self._log.changed())

    def ticked(self, world: Simulation) -> None:
        replaced = self._lineage.ticked() if self._lineage else ()
        if self._is_replaying:
            return self._catch_up()
        self._folder.mark_begun()
        self._append({"lineage": replaced} if replaced else {})
        if world.elapsed % self._every == 0:
            self._append(self._log.sample())
        self._folder.flush(if_due=True)

    def next_tick_needed(self, world: World) -> int:
        is_steady = self._folder.is_begun and not self._is_replaying
        return next_multiple(world.tick, self._every if is_steady else 1)

    def saving(self, world: Simulation) -> None:
        if not self._is_replaying:  # An observer may save before this one has had `ticked`.
            self._append({"lineage": self._lineage.ticked()} if self._lineage else {})
            self._commit()

    def close(self) -> None:
        """Writes the last tick's rows, the lives that go on and `summary.json`, and stops."""
        source = self._source
        if self not in source.observers:
            return
        source.unobserve(self)
        with self._folder:
            if not (self._is_replaying or source.failure):
                self._commit(is_last=True)
                self._folder.mark_begun()
                if source.elapsed % self._every and source.elapsed != self.run["first_tick"]:
                    self._append(self._log.sample())
                self._append(self._log.living())
                self._append({"lineage": self._lineage.living()} if self._lineage else {})
                write_text(self.folder / SUMMARY, dumps(source.summary()), True)
            self._folder.close()

    def abandon(self) -> None:
        """Stops without writing any more. The folder can be resumed from its last checkpoint."""
        self._source.unobserve(self)
        self._folder.unlock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *failure: object) -> None:
        with contextlib.suppress(*[FileError] * (kind is not None)):  # The first error says more.
            self.close()

    def _prepare(self, source: Simulation, options: Mapping[str, Any]) -> None:
        self._source, self._log = source, log_for(source, options)
        self._every, self._headers, self._lineage = options.get("every", 1), self._log.headers, None
        if options["lineage"]:
            first, timed = options["first_id"], options.get("timed", True)
            self._lineage = lineage_rows(source, options["keep"], first, timed)
            self._headers = {**self._headers, "lineage": self._lineage.header}

    @contextlib.contextmanager
    def _holding(self, folder: Where) -> Iterator[Path]:
        """Locks the folder, and starts to observe unless something is refused."""
        self._folder = ResultsFolder(folder)
        try:
            yield self._folder.path
        except BaseException:
            self.abandon()
            raise
        self._source.observe(self)

    def _append(self, rows: Rows) -> None:
        for table, some in rows.items():
            self._folder.append(table, some)

    def _commit(self, is_last: bool = False) -> None:
        now, old = self._source.elapsed, self._folder.progress
        # A checkpoint from before a change at this very tick still belongs to the same history.
        earlier = (old["fingerprints"] or [])[:1] if old.get("tick") == now else []
        fingerprints = [*dict.fromkeys([*earlier, self._source.fingerprint()])]
        files = self._log.files(self.run)
        final = self._log.final_files() if is_last else {}
        files |= {name: x for name, x in final.items() if not self._folder.is_foreign(name)}
        self._folder.commit(files, tick=now, fingerprints=fingerprints, changed=self._log.logged)

    def _catch_up(self) -> None:
        """Records from the tick at which the folder ends, unless this is another history."""
        if self._source.elapsed < self._recorded and not self._source.stopped:
            return
        if not self._log.continues(progress := self._folder.progress):
            self.abandon()
            cause = differences(progress["software"])
            raise FileError(
                f"This run has taken another course than the one in {self.folder}"
                f"{', because ' * bool(cause)}{cause}. The folder is left as it was. Go on from "
                "its latest checkpoint, or record into another folder."
            )
        self._is_replaying = False
        self._append(self._log.changed())

    def _frame(self, name: str) -> Any:
        if self in self._source.observers:
            self._folder.flush()
        return super()._frame(name)

    def _save_start(self, folder: Path) -> str | None:
        """A script can change a world in ways that no list of parameters shows. This holds all."""
        if isinstance(self._source, World):
            with contextlib.suppress(StateError):  # It has plugins that are not registered.
                self._source.save(folder / START)
                return START
        return None


def is_of(source: Simulation, folder: Where) -> bool:
    """Whether a folder holds some part of this very run. Processes may have been added since."""
    run = Results(folder).run if (Path(folder) / RUN).exists() else {}
    ours = identity(source).items()
    return all(matches(run.get(key), value) for key, value in ours if key != "processes")


def _written_in(folder: Path) -> list[str]:
    """The whole files that an earlier run has written in a folder."""
    with contextlib.suppress(FileError):
        return [Path(name).name for name in read_progress(folder)["files"]]
    return []
