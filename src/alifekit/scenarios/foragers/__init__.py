"""Foragers: a perceptron learns, offline, from the lucky moments of a random explorer."""

from alifekit.scenarios.foragers.forager import Food, Forager, Obstacle, Surroundings
from alifekit.scenarios.foragers.setup import Foragers, Training

__all__ = ["Food", "Forager", "Foragers", "Obstacle", "Surroundings", "Training"]
