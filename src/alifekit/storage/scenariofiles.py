"""Scenarios as TOML files: a registered one with parameters, or a world made of plugins."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import attrs

from alifekit.core.body import Creature
from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.files import Where, read_text
from alifekit.core.objects import ObjectType
from alifekit.core.parameters import fields, parameter, whole_number
from alifekit.core.processes import Process
from alifekit.core.registry import register
from alifekit.core.scenario import Scenario
from alifekit.core.world import World
from alifekit.genetics.strands import StrandGenome
from alifekit.storage.codec import from_plain, make, plugin_class
from alifekit.storage.versions import reading

_PLACING = ("count", "density", "at", "name")
_SECTIONS: dict[str, tuple[type[Any], tuple[str, ...]]] = {
    "objects": (ObjectType, _PLACING),
    "populations": (Creature, (*_PLACING, "genome", "genes", "brain", "learners")),
    "processes": (Process, ("name",)),
}
_KEYS = ("scenario", "seed", "ticks", "parameters", "world", *_SECTIONS)
Entry = tuple[Any, Mapping[str, Any]]


@register("composed")
@attrs.frozen(kw_only=True)
class Composed(Scenario):
    """A world put together from plugins, as a TOML file describes it.

    Args:
        base: A scenario to start from. Its parameters can be changed through this one.
        geometry: Or else, an empty world's registered name and parameters.
        objects: Pairs of an object type and the arguments of `scatter`.
        populations: Pairs of a creature and the arguments of `populate`, or `genes` to add.
        processes: Pairs of a process and the arguments of `add_process`.
    """

    base: Scenario | None = None
    geometry: tuple[str, Mapping[str, Any]] | None = None
    objects: tuple[Entry, ...] = ()
    populations: tuple[Entry, ...] = ()
    processes: tuple[Entry, ...] = ()
    replicas: int = parameter(1, "independent copies that step together", low=1)

    def __attrs_post_init__(self) -> None:
        if (self.base is None) == (self.geometry is None):
            raise SetupError("Give a scenario to start from or a [world] table, but not both.")

    def make(self, seed: int | None) -> World:
        if self.base is not None:
            world = self.base.make(seed)
        else:
            assert self.geometry is not None
            name, options = self.geometry
            fixed = {"seed": seed, "replicas": self.replicas}
            world = make(plugin_class(name, World), {**options, **fixed})
        for plugin, options in self.objects:
            world.scatter(plugin, **options)
        for creature, options in self.populations:
            options = dict(options)
            if genes := options.pop("genes", ()):
                genome = options.get("genome") or creature.default_genome() or StrandGenome()
                options["genome"] = genome.with_genes(*genes)
            world.populate(creature, **options)
        for process, options in self.processes:
            world.add_process(process, **options)
        return world

    @property
    def ticks(self) -> int:  # type: ignore[override]
        return (self.base or Scenario).ticks

    @property
    def evolution(self) -> Mapping[str, Any]:  # type: ignore[override]
        return (self.base or Scenario).evolution

    def settable(self) -> Mapping[str, "attrs.Attribute[Any]"]:
        return self.base.settable() if self.base else {"replicas": fields(Composed)["replicas"]}

    def with_parameters(self, **values: Any) -> Self:
        if self.base is None:
            return super().with_parameters(**values)
        return attrs.evolve(self, base=self.base.with_parameters(**values))

    def for_trials(self, replicas: int) -> Self:
        if self.base is None:
            return super().for_trials(replicas)
        return attrs.evolve(self, base=self.base.for_trials(replicas))

    def measures(self, world: World) -> Any:
        return self.base.measures(world) if self.base else {}

    def fitness(self, creatures: Any) -> Any:
        return self.base.fitness(creatures) if self.base else super().fitness(creatures)


@attrs.frozen
class ScenarioFile:
    """What a TOML file gives. `seed` and `ticks` are None where it does not say."""

    scenario: Scenario
    seed: int | None
    ticks: int | None


def load_scenario(path: Where) -> ScenarioFile:
    """Reads a scenario from a TOML file. Every key is used or refused."""
    try:
        data = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise FileError(f"{path} is not valid TOML: {error}.") from None
    with reading(path):
        cls = None
        if named := [key for key in data if key.lower() == "scenario"]:
            cls = plugin_class(data[named[0]], Scenario)
        known = fields(cls) if cls else {}
        data = _keys(data, [*_KEYS, *known], "key")
        loose = {key: data.pop(key) for key in list(data) if key not in _KEYS}
        given = _keys(_table(data.get("parameters", {}), "parameters"), list(known), "parameter")
        if both := loose.keys() & given.keys():
            raise SetupError(f"{min(both)} is given twice.")
        base = make(cls, _beside(path, cls, from_plain({**loose, **given}))) if cls else None
        sections: dict[str, Any] = {name: tuple(_entries(data, name)) for name in _SECTIONS}
        if "world" in data:
            world = dict(_table(data["world"], "world"))
            if "seed" in world:
                raise SetupError("Put seed at the top of the file, not in [world].")
            sections["replicas"] = world.pop("replicas", 1)
            sections["geometry"] = world.pop("plugin", "grid"), from_plain(world)
            make(plugin_class(sections["geometry"][0], World), sections["geometry"][1])
        scenario = base if base and not any(sections.values()) else Composed(base=base, **sections)
        seed, ticks = (whole_number(k, data[k]) if k in data else None for k in ("seed", "ticks"))
        return ScenarioFile(scenario, seed, ticks)


def _table(value: Any, name: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise SetupError(f"{name} must be a table, such as [{name}].")
    return value


def _keys(table: Mapping[str, Any], known: list[str], what: str) -> dict[str, Any]:
    """The table with its keys spelt as in `known`, whatever their case."""
    spellings, found = {name.lower(): name for name in known}, {}
    for key, value in table.items():
        name = key if key in known else spellings.get(key.lower().replace("-", "_"))
        if name is None:
            raise UnknownNameError(unknown(what, key, known))
        if name in found:
            raise SetupError(f"{name} is given twice.")
        found[name] = value
    return found


def _beside(path: Where, cls: type[Any], parameters: dict[str, Any]) -> dict[str, Any]:
    """Makes the parameters that name files relative to the scenario file's own folder."""
    for name in cls.file_parameters:
        if isinstance(parameters.get(name), str):
            parameters[name] = str(Path(path).parent / parameters[name])
    return parameters


@contextmanager
def _inside(place: str) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SetupError(f"In {place}: {error}") from error


def _entries(data: Mapping[str, Any], section: str) -> Iterator[Entry]:
    interface, arguments = _SECTIONS[section]
    entries = data.get(section, [])
    for number, entry in enumerate(entries if isinstance(entries, list) else [entries], 1):
        with _inside(f"[[{section}]] number {number}"):
            named = [
                value for key, value in _table(entry, section).items() if key.lower() == "plugin"
            ]
            if not named:
                raise SetupError('Say which plugin it is, as in plugin = "grass".')
            cls = plugin_class(named[0], interface)
            values = _keys(entry, ["plugin", *arguments, *fields(cls)], "key")
            del values["plugin"]
            options = {key: from_plain(values.pop(key)) for key in arguments if key in values}
            yield make(cls, from_plain(values)), options
