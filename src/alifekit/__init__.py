"""Agent-based artificial life: creatures with drives, genomes and brains that learn.

A model is made of six interfaces:

- `World`: the place, with its geometry and its seed.
- `ObjectType`: a kind of thing in it, such as food.
- `Creature`: a body, with drives, senses, actions and a life cycle.
- `Genome`: what is inherited.
- `Brain`: what decides.
- `Learner`: how a brain changes within a life.

Start with a scenario, such as `alifekit.scenarios.garden.Garden().build(seed=1).run(100)`, or fill
a `GridWorld` yourself. `view` shows a world, `evolve` breeds genomes, and `lab.compare` runs an
experiment. To add something, derive from one of the six, or from a part such as `Sense` or `Gene`.

The public names are listed once, in `__init__.pyi`. Each is imported on first use, so that a script
pays only for the parts that it needs.
"""

import ast
import importlib
from importlib import resources
from typing import Any

__version__ = "0.3.0.dev0"

_MODULES = {
    alias.name: statement.module
    for statement in ast.parse(resources.files(__name__).joinpath("__init__.pyi").read_bytes()).body
    if isinstance(statement, ast.ImportFrom) and statement.module != __name__
    for alias in statement.names
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in ("lab", "rl", "scenarios", "testing"):
        return importlib.import_module(f"alifekit.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
