"""A results folder's files, and reading them back."""

from pathlib import Path
from typing import Any

from alifekit.core.errors import FileError
from alifekit.extras import need
from alifekit.files.disk import Where
from alifekit.files.jsontext import read_json
from alifekit.files.versions import check_header
from alifekit.lab.streams import PROGRESS, journal

RUN, START, SUMMARY, CHECKPOINT = "run.json", "start.alife", "summary.json", "checkpoint.alife"
FITNESS, BEST = "fitness.csv", "best-genome.json"
_TABLES = ("measures", "populations", "lives", "samples", "changes", "lineage")
FILES = (
    *(CHECKPOINT, FITNESS, BEST, RUN, START, SUMMARY, PROGRESS),
    *(f"{name}.csv" for name in _TABLES),
    *map(journal, _TABLES),
)


def best_of(population: str) -> str:
    """The file of a population's best genome, where several evolve."""
    return f"best-genome-{population}.json"


def files_in(folder: Where) -> list[str]:
    """The names that a run may have written in a folder."""
    try:
        written = [*Results(folder).run.get("checksums", ())]
    except FileError:
        written = []
    return [
        *FILES,
        *(path.name for path in Path(folder).glob(best_of("*")) if path.name in written),
    ]


class Results:
    """A results folder. Each method reads one of its CSV files as a pandas frame.

    Attributes:
        run: The scenario, seed and versions that reproduce it.
    """

    def __init__(self, folder: Where) -> None:
        self.folder = Path(folder)
        self.run: dict[str, Any] = read_json(self.folder / RUN)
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

    def changes(self) -> Any:
        """Each change of a parameter: its path, its new value, and the first tick that had it."""
        if self.run["version"] == 1 and not (self.folder / "changes.csv").exists():
            return need("pandas", "lab").DataFrame(columns=["tick", "path", "value"])
        return self._frame("changes")

    def _frame(self, name: str) -> Any:
        options = {"keep_default_na": False, "na_values": [""]}
        return need("pandas", "lab").read_csv(self.folder / f"{name}.csv", **options)
