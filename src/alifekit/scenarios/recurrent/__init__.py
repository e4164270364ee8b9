"""Organisms whose recurrent brains evolve their structure, and learn by Hebb's rule."""

from alifekit.scenarios.recurrent.organism import COMPASS, Food, Organism, Poison, script
from alifekit.scenarios.recurrent.setup import Recurrent

__all__ = ["COMPASS", "Food", "Organism", "Poison", "Recurrent", "script"]
