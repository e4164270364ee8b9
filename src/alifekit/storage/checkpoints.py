"""Checkpoints: a world or an evolution, whole, so that it goes on exactly as it would have."""

from pathlib import Path
from typing import Any

from alifekit.core.errors import FileError
from alifekit.core.files import Format, Where, atomic
from alifekit.core.registry import register
from alifekit.core.snapshot import restore_world, snapshot_world
from alifekit.core.world import World
from alifekit.genetics.evolution import Evolution, Fitness
from alifekit.storage import archive
from alifekit.storage.versions import reading


@register("checkpoint")
class Checkpoint(Format):
    """A zip of JSON and arrays that names plugins by their registered names."""

    def save(self, thing: World | Evolution, path: Where, overwrite: bool) -> None:
        if isinstance(thing, World):
            contents = {"world": snapshot_world(thing)}
            about = {"holds": "world", "seed": thing.seed, "tick": thing.tick}
            for observer in thing.engine.observers:
                observer.saving(thing)
        else:
            contents = {"evolution": thing.snapshot()}
            about = {"holds": "evolution", "seed": thing.seed, "generation": thing.generation}
        ours = _identity(path) in _files(thing)
        with atomic(path, overwrite or ours) as partial:
            archive.write(partial, contents, about)
        _files(thing).add(_identity(path))


def load(path: Where, *, fitness: Fitness | None = None) -> Any:
    """Opens a checkpoint. It runs no code from the file: its plugins must be registered already.

    Args:
        path: A file from `world.save` or `evolution.save`.
        fitness: The fitness function of an evolution that had one, since files hold no code.

    Returns:
        The `World` or `Evolution`.

    Raises:
        FileError: The file is damaged, foreign or newer, or names a plugin that is not registered.
    """
    contents = archive.read(path)
    with reading(path):
        if "world" in contents:
            if fitness is not None:
                raise FileError(f"{path} holds a world, which has no fitness function.")
            thing: Any = restore_world(contents["world"])
        else:
            thing = Evolution.restore(contents["evolution"], fitness)
    _files(thing).add(_identity(path))
    return thing


def _files(thing: World | Evolution) -> set[object]:
    """The files that this very object has written or come from, and so may replace."""
    return (thing.engine if isinstance(thing, World) else thing).files


def _identity(where: Where) -> object:
    path = Path(where).resolve()
    status = path.stat() if path.is_file() else None
    return status and (path, status.st_ino, status.st_size, status.st_mtime_ns)
