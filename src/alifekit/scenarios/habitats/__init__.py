"""Two habitats with different fruit, and a barrier between them."""

from alifekit.scenarios.habitats.dweller import Choosy, Dweller, Fruit, Hedge
from alifekit.scenarios.habitats.setup import Habitats

__all__ = ["Choosy", "Dweller", "Fruit", "Habitats", "Hedge"]
