"""The built-in scenarios. They use only what a third party could."""

from alifekit.scenarios import bacteria, foragers, garden, recurrent

__all__ = ["bacteria", "foragers", "garden", "recurrent"]
