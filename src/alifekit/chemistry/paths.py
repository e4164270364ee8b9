"""The columns, traits and neurons that emitters read and receptors set, by their paths."""

import math
from typing import Any, NamedTuple

from alifekit.brains.networks.network import NetworkBrain
from alifekit.chemistry.genes import NEURON, TRAIT
from alifekit.core.engine import Population, mount_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.state import index_of


class Place(NamedTuple):
    """Where a per-creature value that emitters read or receptors set is stored.

    Attributes:
        column: Its key in the population's table.
        row: Its place along the column's first axis, if that has one.
        option: Or, the value for which it is 1, and else 0.
        held: For a neuron that is set, the column that says whose is.
    """

    column: str
    row: int | None = None
    option: int | None = None
    limits: tuple[float, float] = (-math.inf, math.inf)
    held: str | None = None


def lobes_of(paths: tuple[str, ...], brain: Any) -> dict[str, tuple[str, ...]]:
    """The neurons of each lobe that some path leads into."""
    names = {path.split(".")[1] for path in paths if path.startswith(NEURON)}
    layers = brain.wiring.layers if isinstance(brain, NetworkBrain) else {}
    return {name: layer.neurons for name, layer in layers.items() if name in names}


def find(path: str, population: Population, setting: bool) -> Place:
    """Resolves a path to the `Place` of its value, for reading or, with `setting`, for writing."""
    if path.startswith(NEURON):
        return _neuron(path, population, setting)
    if path.startswith(TRAIT):
        if (rule := population.trait_rules.get(path.removeprefix(TRAIT))) is None:
            raise SetupError(
                f"{path} can differ between creatures only by a gene in their genomes."
            )
        if population.table.columns[path].shape or rule.type is not float:
            raise SetupError(f"{path} must be one number that can have a fraction.")
        return Place(path, limits=rule.limits)
    name, _, part = (path, "", "") if path in population.columns else path.partition(".")
    if name not in population.columns:
        hint = " For a trait, write trait:<path>, and for a neuron brain.<lobe>.<neuron>."
        raise UnknownNameError(unknown("column", name, population.columns) + hint * bool(part))
    column = population.table.columns[name]
    if setting and (column.read_only or column.options or column.storage.kind not in "fb"):
        raise SetupError(f"A receptor cannot set {name}: only a writable number or flag.")
    if len(column.shape) == 1 and part:
        axis = column.shape[0]
        labels = [*map(str, range(axis))] if isinstance(axis, int) else axis
        return Place(name, row=index_of(f"row of {name}", part, labels))
    if column.shape or column.storage.hasobject:
        raise SetupError(f"{name} is not one number for each creature.")
    if part:
        return Place(name, option=index_of(name, part, column.options))
    if drive := population.drives.get(name):
        return Place(name, limits=(drive.low, drive.high))
    return Place(name)


def _neuron(path: str, population: Population, setting: bool) -> Place:
    if not isinstance(brain := population.brain, NetworkBrain):
        raise SetupError(f"A {type(brain).__name__} has no neurons.")
    lobe, _, neuron = path.removeprefix(NEURON).partition(".")
    layer = brain.wiring.layers[lobe]
    row = index_of(f"{lobe} neuron", neuron, layer.neurons)
    if setting:
        return Place(f"holding:{lobe}", row, held=f"held:{lobe}")
    return Place(mount_of(brain).names[layer.column], row)
