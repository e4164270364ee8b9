"""The built-in scenarios. They use only what a third party could.

Each is imported on first use. `base` has the `Scenario` interface.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alifekit.scenarios import (
        arena,
        bacteria,
        chemistry,
        classics,
        foragers,
        garden,
        habitats,
        recurrent,
        trail,
    )

__all__ = [
    "arena",
    "bacteria",
    "chemistry",
    "classics",
    "foragers",
    "garden",
    "habitats",
    "recurrent",
    "trail",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
