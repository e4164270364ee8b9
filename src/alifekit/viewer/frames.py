"""What the page is sent: a scene as bytes, one creature in detail, and measures over time."""

import math
import struct
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from alifekit.brains.networks.view import NetworkView
from alifekit.core.engine import Population, engine_of
from alifekit.core.registry import name_of
from alifekit.core.state import Array, Individual, traits_of
from alifekit.core.world import World
from alifekit.io.codec import dumps, for_json
from alifekit.pictures.drawing import FIELD_COLOURS
from alifekit.pictures.scene import GROUND, LINE_COLOURS, scene
from alifekit.scenarios.base.meanings import column_meaning, measure_meaning

_INTERNAL = {"id", "replica", "fate", "cell"}
_SHOWN_APART = {"founder", "success", "birth", "heading"}


class Tint(Protocol):
    """A value for each creature, which sets its colour."""

    key: str

    @property
    def has_classes(self) -> bool: ...

    def values(self, name: str, rows: Array) -> Array: ...


def title(world: World) -> str:
    """Returns the name of the world's scenario, or else of its geometry."""
    return name_of(type(world.scenario.original() if world.scenario else world))


def encode(world: World, replica: int, tint: Tint | None = None, **more: Any) -> bytes:
    """A 4-byte length, that much JSON, and then the arrays that the JSON gives the offsets of."""
    view, blobs = scene(engine_of(world), replica), bytearray()

    def add(values: Array | None, dtype: str) -> int | None:
        if values is None:
            return None
        blobs.extend(bytes(-len(blobs) % 8))
        start = len(blobs)
        blobs.extend(np.ascontiguousarray(values, dtype).tobytes())
        return start

    groups = [
        {key: getattr(group, key) for key in ("name", "colour", "shape")}
        | {"count": len(group.rows), "points": add(group.points, "<f4")}
        | {"angles": add(group.angles, "<f4"), "ids": add(group.ids, "<f8")}
        | {"values": add(tint.values(group.name, group.rows), "<f4") if tinted else None}  # type: ignore[union-attr]
        for group in view.groups
        for tinted in [tint is not None and group.ids is not None]
    ]
    fields = []
    for number, (name, image) in enumerate(view.fields.items()):
        image = np.nan_to_num(image, posinf=0, neginf=0)
        low, high = min(float(image.min()), 0), max(float(image.max()), 0)
        steps = add(np.rint((image - low) * (65535 / (high - low or 1))), "<u2")
        colour = FIELD_COLOURS[number % len(FIELD_COLOURS)]
        fields.append({"name": name, "shape": image.shape, "low": low, "high": high})
        fields[-1] |= {"steps": steps, "colour": colour}
    head = {"tick": world.tick, "seed": str(world.seed), "size": view.size, "ground": GROUND}
    head |= {"replica": replica, "replicas": world.replicas, "cells": world.space.has_cells}
    head |= {"title": title(world), "stopped": world.stopped}
    head |= {"tint": tint and {"key": tint.key, "classes": tint.has_classes}}
    lines = [
        {"name": name, "colour": LINE_COLOURS[name], "count": x.shape[1], "ends": add(x.T, "<f4")}
        for name, x in view.lines.items()
    ]
    head |= {"panels": view.panels, "lines": lines, "labels": view.labels}
    text = dumps({**head, "groups": groups, "fields": fields, **more}, indent=None).encode()
    text += b" " * (-(len(text) + 4) % 8)
    return struct.pack("<I", len(text)) + text + blobs


def plain_columns(population: Population) -> list[str]:
    """Names the columns that hold one number or flag per creature, except internal ones."""
    columns = population.table.columns
    return [
        name
        for name in population.columns
        if not (name in _INTERNAL or columns[name].shape or columns[name].storage.hasobject)
    ]


def details(
    creature: Individual, with_genome: bool, before: Mapping[str, Array] | None
) -> dict[str, Any]:
    """All that the inspector shows of one living creature, given its brain `before` this tick."""
    population, drives = creature.population, []
    with traits_of(creature.batch()):
        for name, drive in population.drives.items():
            level, span = getattr(creature, name), drive.high - drive.low
            bounded, good = span < math.inf, np.all(drive.valence >= 0)
            share = (level - drive.low) / span if bounded else drive.urge(np.array([level]))[0]
            drives.append({"name": name, "level": level, "share": share, "good": good})
    describe = getattr(population.plugin, "describe", None)
    body = describe and _described(describe, creature.batch())
    shown = {*_SHOWN_APART, *population.drives, *(body or {}).get("levels", ())}
    names = dict.fromkeys(["age", "action", "reward", *plain_columns(population)])
    facts = {name: getattr(creature, name) for name in names if name not in shown}
    if not population.choices:
        del facts["action"]
    elif facts["action"] is not None and not creature.success:
        facts["action"] += " (failed)"
    found = {"id": creature.id, "kind": population.name, "replica": creature.replica, "alive": True}
    found |= {"drives": drives, "facts": facts, "body": body}
    if with_genome:
        found["genome"] = _described(creature.describe_genome)
        found["meanings"] = {name: column_meaning(population, name) for name in facts}
    brain = creature.brain
    if isinstance(brain, NetworkView):
        brain = brain.since(before)
    return found | {"brain": _described(brain.describe)}


def _described(describe: Callable[..., Any], *arguments: Any) -> Any:
    """Calls `describe`, turning an error into a note, so that the other parts are still shown."""
    try:
        return describe(*arguments)
    except Exception as error:
        return {"note": f"This cannot be shown. {type(error).__name__}: {error}"}


def measured(world: World) -> dict[str, Array]:
    """The numbers alive and the scenario's measures, each `(replicas,)`."""
    several = len(world.populations) > 1
    row = {f"{name} " * several + "alive": x.total() for name, x in world.populations.items()}
    return {name: values.astype(np.float32) for name, values in (row | world.measures()).items()}


def series(world: World, ticks: list[int], rows: list[Any], replica: int) -> dict[str, Any]:
    """For the page: the ticks, each measure's values in one replica, and what it means."""
    names = rows[-1] if rows else {}
    values = {k: [float(row[k][replica]) if k in row else None for row in rows] for k in names}
    meanings = {name: measure_meaning(world.scenario, name) for name in names}
    return {"ticks": ticks, "measures": for_json(values), "meanings": meanings}


class Timeline:
    """Rows by tick, thinned so that there are never more than a limit."""

    def __init__(self, limit: int) -> None:
        self._limit, self.ticks, self.rows = limit, list[int](), list[Any]()

    def add(self, tick: int, row: Any) -> None:
        """Adds a row, or replaces the last if that is for the same tick."""
        again = len(self.ticks) - (self.ticks[-1:] == [tick])
        self.ticks[again:], self.rows[again:] = [tick], [row]
        if len(self.rows) > self._limit:  # Drop the row whose neighbours are closest in time.
            ticks = np.array(self.ticks)
            dropped = int((ticks[2:] - ticks[:-2]).argmin()) + 1
            del self.ticks[dropped], self.rows[dropped]


class History:
    """The measures of a run so far."""

    def __init__(self, limit: int = 300) -> None:
        self._timeline, self._due = Timeline(limit), 0.0

    def sample(self, world: World) -> None:
        """Adds a row for the present tick."""
        start, self._world = time.monotonic(), world
        self._timeline.add(world.tick, measured(world))
        now = time.monotonic()
        self._due = now + max(0.1, 30 * (now - start))

    def offer(self, world: World) -> None:
        """Samples if that is due, so that measuring takes at most a thirtieth of the time."""
        if time.monotonic() >= self._due:
            self.sample(world)

    def series(self, replica: int) -> dict[str, Any]:
        """Returns the sampled ticks, one replica's measures at each, and their meanings."""
        return series(self._world, self._timeline.ticks, self._timeline.rows, replica)
