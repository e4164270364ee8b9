"""One creature as a Gymnasium environment."""

from typing import Any

import numpy as np

from alifekit.core.errors import SetupError, StateError
from alifekit.core.state import Array
from alifekit.rl.episode import Environment, Episode, states
from alifekit.rl.spaces import Body, gymnasium
from alifekit.scenarios.base.scenario import Scenario


class CreatureEnv(Environment, gymnasium.Env):  # type: ignore[misc, name-defined]
    """One founder is the agent, until it dies. All the others follow their own brains.

    Args:
        scenario: Builds each episode's world. It may be given by its name.
        ticks: When an episode is truncated. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
        population: Whose first founder it is. By default, the first population's.
        flat: Whether a body with several heads takes one vector as its action, and not a dict.
        **parameters: The scenario's.

    Attributes:
        labels: The name of each number in an observation.
    """

    def __init__(
        self,
        scenario: Scenario | str,
        ticks: int | None = None,
        render_mode: str | None = None,
        population: str | None = None,
        *,
        flat: bool = False,
        **parameters: Any,
    ) -> None:
        self._set_up(scenario, parameters, ticks, render_mode, flat)
        self._episode = Episode(self.scenario.build(0))
        self._name = self._chosen(population).name
        body = self._body = Body(self._chosen(population), flat)
        self.observation_space, self.action_space = body.observation_space, body.action_space
        self.labels = body.labels
        self._agent: Array | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**32)) if seed is None else seed
        self._episode, self._agent = Episode(self.scenario.build(seed)), None
        if not len(population := self.world.populations[self._name]):
            raise SetupError(f"The scenario starts with no {self._name}.")
        self._agent, (seen,), _ = states(population, population.rows_by_id()[:1])
        self._episode.watched = self._agent.tolist()
        return seen, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if (agent := self._agent) is None:
            raise StateError("The episode has not begun, or its creature is dead. Call reset().")
        outputs = self._body.outputs(action, 1)
        self._episode.act({self._name: {column: (agent, x) for column, x in outputs.items()}})
        self._episode.look()
        if end := self._episode.dead.get(agent.item()):
            self._agent = None
            return end[0], end[1], True, False, {"cause": end[2]}
        population = self.world.populations[self._name]
        _, (seen,), reward = states(population, np.flatnonzero(population.table["id"] == agent))
        return seen, reward.item(), False, self.world.tick >= self.ticks, {}
