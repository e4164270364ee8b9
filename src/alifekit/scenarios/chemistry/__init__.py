"""Grazers that digest, tire, fall ill, age and breed by their chemistry."""

from alifekit.scenarios.chemistry.grazer import CHEMISTRY, Digester
from alifekit.scenarios.chemistry.setup import Chemistry

__all__ = ["CHEMISTRY", "Chemistry", "Digester"]
