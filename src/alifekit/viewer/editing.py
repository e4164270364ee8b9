"""What the page can do to a world: place and remove things, change parameters, and restart."""

from typing import Any

import numpy as np

from alifekit.core.engine import engine_of, mounts_of, parameter_paths, replace_founders
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import unused_of
from alifekit.core.parameters import Rule, help_of
from alifekit.core.state import Array
from alifekit.core.world import World
from alifekit.io.codec import alike
from alifekit.pictures.scene import page_of, scene


def place(world: World, kind: str, x: Any, y: Any, replica: int) -> None:
    """Puts an object at a point of the page, if the world has a place there."""
    if (at := page_of(engine_of(world)).coordinates_at(*_point(world, x, y).tolist())) is not None:
        world.scatter(world.objects[kind].original, at=[at], name=kind, replica=replica)  # type: ignore[arg-type]


def remove(world: World, x: Any, y: Any, replica: int) -> None:
    """Removes the object that is drawn at a point."""
    point = _point(world, x, y)
    for group in reversed(scene(engine_of(world), replica).groups):
        gaps = np.abs(group.points - point[:, None]).max(axis=0)
        if group.ids is None and len(gaps) and gaps.min() <= 0.5:
            return world.objects[group.name].batch(group.rows[[gaps.argmin()]]).remove()  # type: ignore[no-any-return]


def parameters(world: World) -> list[dict[str, Any]]:
    """Lists the parameters that `world.set` can usefully change, with their values and help."""
    found = parameter_paths(mounts_of(*engine_of(world).everything))
    return [
        {
            "path": path,
            "value": getattr(mount.plugin, name),
            "help": help_of(type(mount.plugin), name),
        }
        | {"accepts": str(rule)}
        for path, (mount, name, rule) in found.items()
        if name not in (*mount.plugin.heritable, *mount.plugin.unsettable, *unused_of(mount.plugin))
        and mount.plugin.interface != "genome"
    ]


def restarted(world: World, seed: str) -> World:
    """The same scenario from its start. Founders that were given in place of its own are kept."""
    if (scenario := world.scenario) is None:
        raise SetupError("Only a world that a scenario has built can be restarted.")
    if seed and not seed.isdecimal():
        raise SetupError(f"A seed is a whole number of at least 0, not {seed!r}.")
    usual = scenario.build(world.seed, check=False)
    own = {*usual.kinds, *engine_of(usual).processes}
    if added := {*world.kinds, *engine_of(world).processes} - own:
        raise SetupError(f"A restart would lose {min(added)}, which the scenario does not build.")
    new: World = scenario.build(int(seed) if seed else None, check=False)
    for name, population in new.populations.items():
        founders = world.populations[name].founders
        if founders and not alike(founders, usual.populations[name].founders):
            replace_founders(
                population, [founders[n % len(founders)] for n in range(len(population))]
            )
    return new


def _point(world: World, x: Any, y: Any) -> Array:
    for name, value, side in zip("xy", (x, y), page_of(engine_of(world)).size, strict=True):
        Rule(float, 0, side).check(name, value)
    return np.array([x, y], float)
