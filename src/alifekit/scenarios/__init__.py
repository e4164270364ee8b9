"""The built-in scenarios. They use only what a third party could."""

from alifekit.scenarios import garden

__all__ = ["garden"]
