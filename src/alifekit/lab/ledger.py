"""An experiment's folder: which experiment it holds, and the jobs that are finished."""

import warnings
from pathlib import Path
from typing import Any

from alifekit.core.world import fixed_seed
from alifekit.io.codec import dumps
from alifekit.io.disk import make_folder, write_text
from alifekit.io.documents import read_json
from alifekit.io.migrations import matches
from alifekit.io.results import EXPERIMENT, ResultsFolder, holds, read_description
from alifekit.io.versions import differences, reading
from alifekit.lab import report

_ASKED = ("conditions", "replicates", "ticks", "loci", "seed", "generations", "evolution")
_VERSIONS = ("alifekit", "numpy")


class Ledger:
    """Resumes the experiment in a folder if it is this one, and else makes the folder ready.

    Jobs of two versions are never mixed. What another version finished is read as it is. What it
    left unfinished stays there, and is run afresh beside it.

    Attributes:
        description: The experiment, with its seed settled.
    """

    def __init__(
        self, folder: ResultsFolder, description: dict[str, Any], batch: int | None, overwrite: bool
    ) -> None:
        self.description, self._folder, self._path = description, folder, folder.path
        jobs = [str(job.relative_to(self._path)) for job in self._path.glob("jobs*/job-*.json")]
        other: str | None = "files that this experiment would replace"
        if holds(self._path, [EXPERIMENT]) and not overwrite and not (other := self._resume(batch)):
            return
        folder.clear([*jobs, EXPERIMENT, *report.FILES], overwrite, other)
        description["seed"] = fixed_seed(description["seed"])
        folder.describe(description)
        folder.mark_begun()

    def finished(self, count: int) -> dict[int, dict[str, Any]]:
        """The results that are there, of this many jobs."""
        make_folder(self._job(0).parent)
        return {
            index: read_json(path) for index in range(count) if (path := self._job(index)).exists()
        }

    def keep(self, index: int, result: dict[str, Any]) -> None:
        """Stores one job's result."""
        write_text(self._job(index), dumps(result, exact=True, indent=None), True)

    def _job(self, index: int) -> Path:
        return self._path / Path(self.description.get("jobs", "jobs")).name / f"job-{index}.json"

    def _resume(self, batch: int | None) -> str | None:
        """Says what the folder holds, unless it is this experiment."""
        old, new = read_description(self._path, "experiment"), self.description
        with reading(self._path / EXPERIMENT):
            new["seed"] = old["seed"] if new["seed"] is None else new["seed"]
            theirs, ours = old["software"], new["software"]
            same_version = all(theirs.get(key) == ours[key] for key in _VERSIONS)
            keys = [*_ASKED, *["files"] * (old["files"] is not None)]
            keys += ["batch"] * (same_version or batch is not None)
            keys += ["starting worlds"] * (not differences(theirs))
            odd = [f"its {key}" for key in keys if not matches(old[key], new[key])]
            if changed := _changed_parameters(old["conditions"], new["conditions"]):
                odd[odd.index("its conditions")] += f" (it has {', '.join(changed[:5])})"
            # Compiled code differs between versions of Python, so only like can be compared.
            same_python = _minor(theirs["python"]) == _minor(ours["python"])
            keys = ["source", *["loaded code"] * same_python] if old["source"] is not None else []
            if edited := sorted({name for key in keys for name in _edited(old[key], new[key])}):
                odd.append(f"the code of {', '.join(edited[:5])}")
            if odd:
                return f"an experiment that differs in {' and '.join(odd)}"
            self.description = old
            count = sum(-(-old["replicates"] // size) for size in old["batch"].values())
        done = sum(self._job(index).exists() for index in range(count))
        if done == count and new["source"] and old["source"] is None:
            warnings.warn(
                f"The results in {self._path} are from alifekit {theirs['alifekit']}, and are of "
                "your plugins as they were then. To run today's code, choose another folder.",
                stacklevel=4,
            )
        if done < count and not same_version:
            number = len([*self._path.glob("jobs*")]) + 1
            for name in report.FILES:  # They are of the old jobs, and are kept with them.
                if (self._path / name).exists():
                    make_folder(kept := self._job(0).parent)
                    (self._path / name).replace(kept / name)
            self.description = {**new, "jobs": f"jobs-{number}"}
            self._folder.describe(self.description)
            if done:
                warnings.warn(
                    f"Since {self._path} was begun, {differences(theirs)}. "
                    f"Its {done} finished job(s) are kept, but all are run again, so that the "
                    "conditions are compared under the same rules.",
                    stacklevel=4,
                )
        return None


def _changed_parameters(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """The old values that differ in conditions of one name, as after a change of a default."""
    found = {
        f"{key}={value}": None
        for name, condition in old.items()
        for key, value in condition.items()
        if isinstance(value, int | float | str) and new.get(name, {}).get(key, value) != value
    }
    return [*found]


def _minor(version: str) -> list[str]:
    return version.split(".")[:2]


def _edited(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
