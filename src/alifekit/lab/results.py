"""Reading a results folder back as data frames."""

from pathlib import Path
from typing import Any

from alifekit.extras import need
from alifekit.io.disk import Where
from alifekit.io.results import read_description


class Results:
    """A results folder. Each method reads one of its CSV files as a pandas frame.

    Attributes:
        run: The scenario, seed and versions that reproduce it.
    """

    def __init__(self, folder: Where) -> None:
        self.folder = Path(folder)
        self.run: dict[str, Any] = read_description(folder)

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
        if "changes" in self.run.get("absent", ()) and not (self.folder / "changes.csv").exists():
            return need("pandas", "lab").DataFrame(columns=["tick", "path", "value"])
        return self._frame("changes")

    def _frame(self, name: str) -> Any:
        options = {"keep_default_na": False, "na_values": [""]}
        return need("pandas", "lab").read_csv(self.folder / f"{name}.csv", **options)
