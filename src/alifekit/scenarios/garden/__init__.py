"""The garden: grazers learn to eat grass, play with balls and leave rocks alone."""

from alifekit.scenarios.garden.classic import classic_genome
from alifekit.scenarios.garden.grazer import Grazer, genome, script
from alifekit.scenarios.garden.setups import ClassicGarden, Garden
from alifekit.scenarios.garden.things import Ball, Grass, Rock

__all__ = [
    "Ball",
    "ClassicGarden",
    "Garden",
    "Grass",
    "Grazer",
    "Rock",
    "classic_genome",
    "genome",
    "script",
]
