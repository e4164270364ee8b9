"""Scenarios as TOML files: a registered one with parameters, or a world made of plugins."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import attrs

from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Creature, ObjectType, Process
from alifekit.core.parameters import fields, unmet_conditions, whole_number
from alifekit.core.registry import check_name
from alifekit.core.world import World
from alifekit.io.codec import from_plain, make, plugin_class
from alifekit.io.disk import Where, read_text
from alifekit.io.maps import read_map
from alifekit.io.rasters import read_field
from alifekit.io.versions import reading
from alifekit.scenarios.base.composed import Composed, Entry
from alifekit.scenarios.base.scenario import Scenario

_PLACING = ("count", "density", "at", "name", "region")
_SECTIONS: dict[str, tuple[type[Any], tuple[str, ...]]] = {
    "objects": (ObjectType, _PLACING),
    "populations": (Creature, (*_PLACING, "genome", "genes", "brain", "learners", "pedigree")),
    "processes": (Process, ("name",)),
}
_KEYS = ("scenario", "seed", "ticks", "parameters", "world", "regions", "fields", *_SECTIONS)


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
        sections["regions"] = tuple(_regions(path, _table(data.get("regions", {}), "regions")))
        sections["fields"] = tuple(_fields(path, _table(data.get("fields", {}), "fields")))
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


def _regions(path: Where, files: Mapping[str, Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    for name, file in files.items():
        if not isinstance(file, str):
            raise SetupError(f'Each region names a map file, as in {name} = "{name}.txt".')
        rows = read_map(Path(path).parent / file).tolist()
        yield check_name(name, "region"), tuple("".join(".#"[x] for x in row) for row in rows)


def _fields(path: Where, files: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, given in files.items():
        table = given if isinstance(given, dict) else {"path": given}
        options = _keys(table, ["path", "missing"], "key")
        if not isinstance(file := options.pop("path", None), str):
            raise SetupError(f'Each field names a file of numbers, as in {name} = "{name}.csv".')
        rows = read_field(Path(path).parent / file, **options).tolist()
        yield check_name(name, "field"), tuple(map(tuple, rows))


@contextmanager
def _inside(place: str) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise SetupError(f"In {place}: {error}") from error


def _places(genes: Any) -> list[dict[str, Any]]:
    """Takes each gene's chromosome and position out of its table."""
    tables = [gene if isinstance(gene, dict) else {} for gene in genes]
    return [{k: one.pop(k) for k in ("chromosome", "position") if k in one} for one in tables]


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
            # A plugin's own parameter may have one of these two names.
            taken = [k for k in arguments if k not in {"region", "pedigree"} & fields(cls).keys()]
            places = _places(values.get("genes", ()))
            options = {key: from_plain(values.pop(key)) for key in taken if key in values}
            options |= {"places": places} if any(places) else {}
            plugin = make(cls, from_plain(values))
            for name, (now, needed) in unmet_conditions(fields(cls), plugin.parameters()).items():
                if name in values:
                    raise SetupError(
                        f"{name} cannot matter with {now}. Leave it out, or set {needed}."
                    )
            yield plugin, options
