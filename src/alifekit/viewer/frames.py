"""What the page is sent: a scene as bytes, one creature in detail, and measures over time."""

import json
import math
import struct
import time
from typing import Any

import numpy as np

from alifekit.core.engine import engine_of
from alifekit.core.state import Array, Individual, traits_of
from alifekit.core.world import World
from alifekit.files.jsontext import finite
from alifekit.pictures.drawing import FIELD_COLOURS
from alifekit.pictures.scene import GROUND, LINE_COLOURS, field_shades, scene

_SHOWN_APART = {"id", "replica", "genome", "parents", "fate", "founder", "success", "birth", "cell"}
_SHOWN_APART |= {"heading"}


def encode(world: World, replica: int, **more: Any) -> bytes:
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
        for group in view.groups
    ]
    fields = [
        {"name": name, "shape": image.shape, "shades": add(field_shades(image), "u1")}
        | {"colour": FIELD_COLOURS[number % len(FIELD_COLOURS)]}
        for number, (name, image) in enumerate(view.fields.items())
    ]
    head = {"tick": world.tick, "seed": str(world.seed), "size": view.size, "ground": GROUND}
    head |= {"replica": replica, "replicas": world.replicas, "cells": world.space.has_cells}
    lines = [
        {"name": name, "colour": LINE_COLOURS[name], "count": x.shape[1], "ends": add(x.T, "<f4")}
        for name, x in view.lines.items()
    ]
    head |= {"panels": view.panels, "lines": lines, "labels": view.labels}
    text = json.dumps(finite({**head, "groups": groups, "fields": fields, **more})).encode()
    text += b" " * (-(len(text) + 4) % 8)
    return struct.pack("<I", len(text)) + text + blobs


def details(creature: Individual, with_genome: bool) -> dict[str, Any]:
    """All that the inspector shows of one living creature."""
    population = creature.population
    columns, drives = population.table.columns, []
    with traits_of(creature.batch()):
        for name, drive in population.drives.items():
            level, span = getattr(creature, name), drive.high - drive.low
            bounded, good = span < math.inf, np.all(drive.valence >= 0)
            share = (level - drive.low) / span if bounded else drive.urge(np.array([level]))[0]
            drives.append({"name": name, "level": level, "share": share, "good": good})
    body = getattr(population.plugin, "describe", lambda creature: None)(creature.batch())
    shown = {*_SHOWN_APART, *population.drives, *(body or {}).get("levels", ())}
    facts = {
        name.removeprefix("trait:").replace("_", " "): getattr(creature, name)
        for name in ("age", "action", "reward", *population.columns)
        if name not in shown and not (columns[name].shape or columns[name].storage.hasobject)
    }
    if facts["action"] is not None and not creature.success:
        facts["action"] += " (failed)"
    found = {"id": creature.id, "kind": population.name, "replica": creature.replica, "alive": True}
    found |= {"drives": drives, "facts": facts, "parents": creature.parents, "body": body}
    if with_genome:
        found["genome"] = creature.describe_genome()
    return found | {"brain": creature.brain.describe()}


class History:
    """The measures of a run so far, thinned so that it never grows past a few hundred rows."""

    def __init__(self, limit: int = 300) -> None:
        self._limit, self._rows = limit, list[tuple[int, dict[str, Array]]]()
        self._due = 0.0

    def sample(self, world: World) -> None:
        """Adds a row for the present tick."""
        start = time.monotonic()
        row = {
            f"alive: {name}" if len(world.populations) > 1 else "alive": group.total()
            for name, group in world.populations.items()
        }
        row |= world.measures()
        if self._rows and self._rows[-1][0] == world.tick:
            self._rows.pop()
        self._rows.append((world.tick, {k: v.astype(np.float32) for k, v in row.items()}))
        if len(self._rows) > self._limit:  # Drop the row whose neighbours are closest in time.
            ticks = np.array([tick for tick, _ in self._rows])
            del self._rows[int((ticks[2:] - ticks[:-2]).argmin()) + 1]
        now = time.monotonic()
        self._due = now + max(0.1, 30 * (now - start))

    def offer(self, world: World) -> None:
        """Samples if that is due, so that measuring takes at most a thirtieth of the time."""
        if time.monotonic() >= self._due:
            self.sample(world)

    def series(self, replica: int) -> dict[str, Any]:
        """The ticks, and each measure's values in one replica."""
        names = self._rows[-1][1] if self._rows else {}
        values = {
            name: [float(row[name][replica]) if name in row else None for _, row in self._rows]
            for name in names
        }
        return {"ticks": [tick for tick, _ in self._rows], "measures": finite(values)}
