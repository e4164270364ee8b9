"""The built-in scenarios. They use only what a third party could."""

from alifekit.scenarios import (
    arena,
    bacteria,
    chemistry,
    foragers,
    garden,
    habitats,
    recurrent,
    trail,
)

__all__ = ["arena", "bacteria", "chemistry", "foragers", "garden", "habitats", "recurrent", "trail"]
