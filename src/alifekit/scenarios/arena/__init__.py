"""The arena: five kinds of mind with one body, in one world of food and dirt."""

from alifekit.scenarios.arena.body import Contestant, script
from alifekit.scenarios.arena.setup import MINDS, Arena

__all__ = ["MINDS", "Arena", "Contestant", "script"]
