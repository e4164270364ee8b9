"""Opening checkpoints and genome files."""

from collections.abc import Mapping
from typing import Any

from alifekit.core.engine import restore_world
from alifekit.core.errors import FileError
from alifekit.core.interfaces import Genome, expect
from alifekit.evolution.run import Evolution
from alifekit.evolution.settings import Fitness
from alifekit.io import archive
from alifekit.io.codec import from_plain
from alifekit.io.disk import Where, read_text
from alifekit.io.documents import parse_document
from alifekit.io.versions import reading


def load(
    path: Where, *, fitness: Fitness | Mapping[str, Any] | None = None, measures: Any = None
) -> Any:
    """Opens a checkpoint. It runs no code from the file: its plugins must be registered already.

    Args:
        path: A file from `world.save` or `evolution.save`.
        fitness: The fitness function of an evolution that had one, since files hold no code.
            For several populations, the same dict as it had.
        measures: Likewise its `measures`, if one of them was a function.

    Returns:
        The `World` or `Evolution`.

    Raises:
        FileError: The file is damaged, foreign or newer, or names a plugin that is not registered.
    """
    contents = archive.read(path)
    with reading(path):
        if "world" in contents:
            if fitness is not None or measures is not None:
                raise FileError(f"{path} holds a world, which has no fitness function or measures.")
            thing: Any = restore_world(contents["world"])
        else:
            thing = Evolution.restore(
                contents["evolution"], {"fitness": fitness, "measures": measures}
            )
    thing._checkpoints.add(archive.identity(path))
    return thing


def load_genome(path: Where) -> Any:
    """Reads a genome file."""
    return parse_genome(read_text(path), path)


def parse_genome(text: str, path: Where) -> Any:
    """The genome in the text of a file. Errors name the `path`."""
    data = parse_document(text, path, "genome", ("genome",))
    with reading(path):
        return expect(from_plain(data["genome"], Genome), Genome, "genome")
