"""What a recorded path, such as `creature.satiation` or `hare.brain.Action`, reads."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of, mounts_of, parameter_paths
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Readout
from alifekit.core.world import World


def _readouts(population: Population) -> dict[str, list[Readout]]:
    found: dict[str, list[Readout]] = {}
    for key, column in population.table.columns.items():
        if not column.storage.hasobject and (column.saved or not column.read_only):
            axes = [range(axis) if isinstance(axis, int) else axis for axis in column.shape]
            names = [".".join([key, *map(str, labels)]) for labels in product(*axes)]
            found[key] = [Readout(key, names)]
    for path in population.trait_rules:
        name = path.removeprefix(f"{population.name}.")
        labels = population.table.columns[f"trait:{path}"].shape
        names = [f"{name}[{label}]" for label in labels[0]] if labels else [name]  # type: ignore[union-attr]
        found[name] = [Readout(f"trait:{path}", names)]
    for name, readouts in population.brain.readouts().items():
        found[f"brain.{name}"] = readouts
    return {f"{population.name}.{name}": readouts for name, readouts in found.items()}


class Probes:
    """Sorts paths into parameters, which have one value, and what each creature has for itself."""

    def __init__(self, world: World, paths: Sequence[str], ids: Sequence[int] | None) -> None:
        engine, self._ids = engine_of(world), ids
        settings = parameter_paths(mounts_of(*engine.everything))
        known = {
            path: (population, readouts)
            for population in engine.populations.values()
            for path, readouts in _readouts(population).items()
        }
        known_too = [f"{name}.position" for name in engine.populations]
        self.parameters: list[str] = []
        self._chosen: list[tuple[Population, Readout | None]] = []
        for path in dict.fromkeys(paths):
            if path in known:
                self._chosen += [(known[path][0], readout) for readout in known[path][1]]
            elif path in known_too:
                self._chosen.append((engine.populations[path.partition(".")[0]], None))
            elif path in settings:
                if settings[path][2].type is str:
                    raise SetupError(f"{path} is text. Only numbers and flags can be recorded.")
                self.parameters.append(path)
            else:
                raise UnknownNameError(
                    unknown("path to record", path, [*known, *known_too, *settings])
                )
        if ids is not None and not self._chosen:
            raise SetupError("ids cannot matter: nothing is recorded for each creature.")

    def samples(self, tick: int) -> Iterator[tuple[Any, ...]]:
        """Rows of tick, population, replica, id, name and value."""
        for population, readout in self._chosen:
            table = population.table
            rows = population.rows_by_id()
            if self._ids is not None:
                rows = rows[np.isin(table["id"][rows], self._ids)]
            if readout is None:
                values = population.batch(rows).position
                names, exists = [f"position.{axis}" for axis in "xyz"[: len(values)]], None
            else:
                names, shape = list(readout.names), (len(readout.names), len(rows))
                values = table[readout.column][..., rows].reshape(shape)
                exists = table[readout.mask][..., rows].reshape(shape) if readout.mask else None
                if options := table.columns[readout.column].options:
                    values = np.array([*options, ""])[values]
            owners = zip(table["replica"][rows].tolist(), table["id"][rows].tolist(), strict=True)
            values = values.astype(int) if values.dtype == bool else values
            for index, owner in enumerate(owners):
                for number, (name, value) in enumerate(zip(names, values[:, index], strict=True)):
                    if exists is None or exists[number, index]:
                        yield tick, population.name, *owner, name, str(value)
