"""Any scenario as a PettingZoo or Gymnasium environment. It needs the `rl` extra.

`ParallelEnv` makes every creature an agent, `CreatureEnv` one of them, and `VectorEnv` one in each
replica. Importing this gives each scenario a Gymnasium id, such as `alifekit/Garden-v0`.
"""

from alifekit.core.registry import lookup, plugins
from alifekit.rl.parallel import ParallelEnv
from alifekit.rl.single import CreatureEnv
from alifekit.rl.spaces import gymnasium
from alifekit.rl.vector import VectorEnv
from alifekit.scenarios.base.scenario import Scenario

__all__ = ["CreatureEnv", "ParallelEnv", "VectorEnv", "register"]


def register(scenario: str) -> str:
    """Gives a registered scenario a Gymnasium id, and returns it. Its actions are `flat`."""
    name = f"alifekit/{lookup(scenario, Scenario).__name__}-v0"
    gymnasium.registry.pop(name, None)  # So that a notebook cell can run twice.
    gymnasium.register(
        name,
        entry_point="alifekit.rl:CreatureEnv",
        vector_entry_point="alifekit.rl:VectorEnv",
        kwargs={"scenario": scenario, "flat": True},
    )
    return name


for _name in sorted(plugins(Scenario).keys() - {"composed"}):
    register(_name)
