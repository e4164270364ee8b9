"""Any scenario as a PettingZoo or Gymnasium environment. It needs the `rl` extra."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from alifekit.core.engine import Order
from alifekit.core.errors import SetupError, StateError
from alifekit.core.interfaces import ACTION, Choice, Layout, Observer, expect
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.state import Array, Creatures
from alifekit.extras import need
from alifekit.setups.scenario import Scenario

_gymnasium, _pettingzoo = need("gymnasium", "rl"), need("pettingzoo", "rl")
_LARGEST = 1e30


class _Body:
    """One population's inputs and heads as spaces."""

    def __init__(self, layout: Layout) -> None:
        self._heads = layout.heads
        self.labels = [f"{name}.{one}" for name, labels in layout.inputs.items() for one in labels]

    def spaces(self) -> tuple[Any, Any]:
        spaces = _gymnasium.spaces
        heads = {
            name: spaces.Discrete(len(head.options))
            if isinstance(head, Choice)
            else spaces.Box(np.float32(head.low), np.float32(head.high), (), np.float32)
            for name, head in self._heads.items()
        }
        actions = spaces.Dict(heads) if heads.keys() - {ACTION} else heads.get(ACTION)
        seen = spaces.Box(-_LARGEST, _LARGEST, (len(self.labels),), np.float32)
        return seen, spaces.Discrete(1) if actions is None else actions

    def order(self, action: Any) -> Order:
        outputs = action if isinstance(action, Mapping) else dict.fromkeys(self._heads, action)
        if not isinstance(action, Mapping) and self._heads.keys() - {ACTION}:
            raise SetupError(f"An action here is a dict with the keys {', '.join(self._heads)}.")
        order = {}
        for name, output in outputs.items():
            if np.size(output) != 1:
                raise SetupError(f"{name} takes one number, not {output!r}.")
            head, order[name] = self._heads[name], np.asarray(output).item()
            if isinstance(head, Choice):
                order[name] = head.options[
                    whole_number(name, order[name], 0, len(head.options) - 1)
                ]
        return order


class _Episode(Observer):
    """One world, stepped from one moment of sensing to the next."""

    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.world = scenario.build(seed)
        self.bodies = {name: _Body(one.layout) for name, one in self.world.populations.items()}
        self.dead: dict[str, tuple[Array, float, str]] = {}
        self.world.observe(self)
        self._look()

    def step(self, actions: Mapping[str, Any]) -> None:
        if not isinstance(actions, Mapping):
            raise SetupError(f"actions must map agents to their actions, not {actions!r}.")
        orders = {}
        for agent, action in actions.items():
            if agent not in self.living:
                raise SetupError(f"There is no living agent {agent!r}.")
            name, _, identity = agent.rpartition("_")
            orders[int(identity)] = self.bodies[name].order(action)
        self.dead.clear()
        self.world.step(orders)
        self._look()

    def died(self, creatures: Creatures) -> None:
        population = self.world.populations[creatures.kind]
        last = self._states(creatures, population.sense())
        for (agent, state), cause in zip(last.items(), creatures.cause, strict=True):
            self.dead[agent] = *state, cause

    def _look(self) -> None:
        self.living: dict[str, tuple[Array, float]] = {}
        for name, inputs in self.world.perceive().items():
            population = self.world.populations[name]
            self.living |= self._states(population.batch(population.rows_by_id()), inputs)

    def _states(self, creatures: Creatures, inputs: Mapping[str, Array]) -> dict[str, Any]:
        rows = creatures.rows
        seen = np.concatenate(
            [np.zeros((0, len(rows)), np.float32), *(x[:, rows] for x in inputs.values())]
        )
        agents = [f"{creatures.kind}_{identity}" for identity in creatures.id.tolist()]
        states = zip(seen.T.copy(), creatures.reward.tolist(), strict=True)
        return dict(zip(agents, states, strict=True))


class _Shared:
    """What the two kinds of environment have in common."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "alifekit",
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 10,
    }

    def _set_up(self, scenario: Scenario, ticks: int | None, render_mode: str | None) -> None:
        Rule(str, choices=("rgb_array", "ansi"), optional=True).check("render_mode", render_mode)
        self.scenario, self.render_mode = expect(scenario, Scenario, "scenario"), render_mode
        self.ticks = whole_number("ticks", scenario.ticks if ticks is None else ticks, 1)
        self._episode = _Episode(scenario, 0)

    @property
    def world(self) -> Any:
        """The present episode's world."""
        return self._episode.world

    def render(self) -> Any:
        """The world as an RGB array or as text, as `render_mode` says."""
        if self.render_mode is None:
            return None
        return self.world.render() if self.render_mode == "rgb_array" else str(self.world)


class ParallelEnv(_Shared, _pettingzoo.ParallelEnv):  # type: ignore[misc, name-defined]
    """Every creature is an agent, named like `hare_12`, from its birth to its death.

    An agent that is given no action follows its own brain. There is no `possible_agents`, because
    births are unbounded.

    Args:
        scenario: Builds each episode's world.
        ticks: When an episode is truncated. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
    """

    def __init__(
        self, scenario: Scenario, ticks: int | None = None, render_mode: str | None = None
    ) -> None:
        self._set_up(scenario, ticks, render_mode)
        self.agents: list[str] = []
        self._spaces = {name: body.spaces() for name, body in self._episode.bodies.items()}
        self._seeds = np.random.default_rng()

    def labels(self, agent: str) -> list[str]:
        """The name of each number in an agent's observation."""
        return self._episode.bodies[agent.rpartition("_")[0]].labels

    def observation_space(self, agent: str) -> Any:
        return self._spaces[agent.rpartition("_")[0]][0]

    def action_space(self, agent: str) -> Any:
        return self._spaces[agent.rpartition("_")[0]][1]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is None:
            seed = int(self._seeds.integers(2**32))
        else:
            self._seeds = np.random.default_rng(seed)
        self._episode = _Episode(self.scenario, seed)
        living = self._episode.living
        self.agents = [*living]
        return {agent: seen for agent, (seen, _) in living.items()}, {agent: {} for agent in living}

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        if not self.agents:
            raise StateError("The episode has not begun, or is over. Call reset().")
        (episode := self._episode).step(actions)
        dead = {agent: episode.dead[agent] for agent in self.agents if agent in episode.dead}
        states: dict[str, Any] = {**episode.living, **dead}
        over = self.world.tick >= self.ticks
        if over:  # Those born in the last tick would never act.
            states = {agent: states[agent] for agent in self.agents}
        self.agents = [] if over else [*episode.living]
        return (
            {agent: state[0] for agent, state in states.items()},
            {agent: state[1] for agent, state in states.items()},
            {agent: agent in dead for agent in states},
            {agent: over and agent not in dead for agent in states},
            {agent: {"cause": dead[agent][2]} if agent in dead else {} for agent in states},
        )


class CreatureEnv(_Shared, _gymnasium.Env):  # type: ignore[misc, name-defined]
    """One founder is the agent, until it dies. All the others follow their own brains.

    Args:
        scenario: Builds each episode's world.
        ticks: When an episode is truncated. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
        population: Whose first founder it is. By default, the first population's.

    Attributes:
        labels: The name of each number in an observation.
    """

    def __init__(
        self,
        scenario: Scenario,
        ticks: int | None = None,
        render_mode: str | None = None,
        population: str | None = None,
    ) -> None:
        self._set_up(scenario, ticks, render_mode)
        self._name = self.world.populations[
            population or next(iter(self.world.populations), "")
        ].name
        body = self._episode.bodies[self._name]
        self.labels, (self.observation_space, self.action_space) = body.labels, body.spaces()
        self._agent: str | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        seed = int(self.np_random.integers(2**32)) if seed is None else seed
        self._episode = _Episode(self.scenario, seed)
        ours = [agent for agent in self._episode.living if agent.rpartition("_")[0] == self._name]
        if not ours:
            raise SetupError(f"The scenario starts with no {self._name}.")
        self._agent = ours[0]
        return self._episode.living[ours[0]][0], {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if (agent := self._agent) is None:
            raise StateError("The episode has not begun, or its creature is dead. Call reset().")
        self._episode.step({agent: action})
        if agent in self._episode.living:
            return *self._episode.living[agent], False, self.world.tick >= self.ticks, {}
        self._agent, (seen, reward, cause) = None, self._episode.dead[agent]
        return seen, reward, True, False, {"cause": cause}
