"""The classic agent-based models, each in one short file."""

from alifekit.scenarios.classics.dilemma import Dilemma
from alifekit.scenarios.classics.ethnocentrism import Ethnocentrism
from alifekit.scenarios.classics.flocking import Flocking
from alifekit.scenarios.classics.schelling import Schelling
from alifekit.scenarios.classics.sugarscape import Sugarscape
from alifekit.scenarios.classics.wolf_sheep import WolfSheep

__all__ = ["Dilemma", "Ethnocentrism", "Flocking", "Schelling", "Sugarscape", "WolfSheep"]
