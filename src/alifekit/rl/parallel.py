"""All creatures as a PettingZoo environment."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.engine import gathered
from alifekit.core.errors import SetupError, StateError
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.extras import need
from alifekit.rl.episode import Environment, Episode, states
from alifekit.rl.spaces import Body
from alifekit.scenarios.base.births import may_gain_creatures
from alifekit.scenarios.base.scenario import Scenario

_pettingzoo = need("pettingzoo", "rl")


class ParallelEnv(Environment, _pettingzoo.ParallelEnv):  # type: ignore[misc, name-defined]
    """Every creature is an agent, named like `hare_12`, from its birth to its death.

    An agent that is given no action follows its own brain, and one for a dead agent is ignored.
    There is `possible_agents` where nobody can be born, or with `slots`.

    Args:
        scenario: Builds each episode's world. It may be given by its name.
        ticks: When an episode is truncated. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
        slots: A fixed number of agents for each population, or a dict of them by population. The
            founders and then the newborn each take the next slot, for one life. Until then a slot
            sees zeros. Creatures that find none follow their own brains.
        flat: Whether a body with several heads takes one vector as its action, and not a dict.
        **parameters: The scenario's.
    """

    def __init__(
        self,
        scenario: Scenario | str,
        ticks: int | None = None,
        render_mode: str | None = None,
        *,
        slots: int | Mapping[str, int] | None = None,
        flat: bool = False,
        **parameters: Any,
    ) -> None:
        self._set_up(scenario, parameters, ticks, render_mode, flat)
        self._episode, self._slots = Episode(self.scenario.build(0)), None
        populations = self.world.populations
        self._bodies = {name: Body(population, flat) for name, population in populations.items()}
        if slots is not None:
            counts = slots if isinstance(slots, Mapping) else dict.fromkeys(populations, slots)
            self._slots = {
                populations[name].name: whole_number("slots", count, 1, 1_000_000)
                for name, count in counts.items()
            }
        self._closed = slots is not None or not may_gain_creatures(self.world)
        self._begin()
        self.agents: list[str] = []
        self.np_random, self._begun = np.random.default_rng(), False

    def labels(self, agent: str) -> list[str]:
        """The name of each number in an agent's observation."""
        return self._bodies[_kind(agent)].labels

    def observation_space(self, agent: str) -> Any:
        return self._bodies[_kind(agent)].observation_space

    def action_space(self, agent: str) -> Any:
        return self._bodies[_kind(agent)].action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if seed is None:
            seed = int(self.np_random.integers(2**32))
        else:
            self.np_random = np.random.default_rng(seed)
        self._episode, self._begun = Episode(self.scenario.build(seed)), True
        present = self._begin()
        self.agents = [*present]
        return {agent: present[agent][0] for agent in present}, {x: self._info(x) for x in present}

    def step(self, actions: Mapping[str, Any]) -> tuple[Any, ...]:
        if not isinstance(actions, Mapping):
            raise SetupError(f"actions must map agents to their actions, not {actions!r}.")
        if not self.agents:
            if actions.keys() - self._gone or not self._begun:
                raise StateError("The episode has not begun, or is over. Call reset().")
            return {}, {}, {}, {}, {}  # SuperSuit's black_death finds the end in this way.
        self._episode.act(self._orders(actions))
        self._episode.look()
        present, ends = self._present(), self._episode.dead
        dead = {agent: ends[self._ids[agent]] for agent in self.agents if self._ids[agent] in ends}
        if self.world.stopped:
            dead |= {agent: (*state, "never born") for agent, state in present.items()}
        states: dict[str, Any] = {**present, **dead}
        if over := self.world.tick >= self.ticks:  # Those born in the last tick would never act.
            states = {agent: states[agent] for agent in self.agents}
        self.agents = [] if over else [agent for agent in present if agent not in dead]
        infos = {agent: self._info(agent) for agent in states}
        for agent, (_, _, cause) in dead.items():
            infos[agent]["cause"] = cause
            del self._ids[agent]
        self._gone |= dead.keys()
        return (
            {agent: state[0] for agent, state in states.items()},
            {agent: state[1] for agent, state in states.items()},
            {agent: agent in dead for agent in states},
            {agent: over and agent not in dead for agent in states},
            infos,
        )

    def _begin(self) -> dict[str, tuple[Array, float]]:
        slots = [f"{name}_{n}" for name, count in (self._slots or {}).items() for n in range(count)]
        self._ids = dict.fromkeys(slots, -1)  # Each agent's creature, if it has one yet.
        self._gone: set[str] = set()
        if self._closed:
            self.possible_agents = slots
        return self._present()

    def _present(self) -> dict[str, tuple[Array, float]]:
        """Makes agents of the newborn. Returns the observation and reward of each that is left."""
        agents, found = {identity: agent for agent, identity in self._ids.items()}, {}
        for name in self._bodies if self._slots is None else self._slots:
            population = self.world.populations[name]
            empty = (x for x, identity in [*self._ids.items()] if identity < 0 and _kind(x) == name)
            ids, seen, rewards = states(population, population.rows_by_id())
            for identity, *state in zip(ids.tolist(), seen, rewards.tolist(), strict=True):
                if (agent := agents.get(identity)) is None and self._slots is None:
                    agent = f"{name}_{identity}"
                    getattr(self, "possible_agents", []).append(agent)
                if agent := agent or next(empty, None):
                    self._ids[agent], found[agent] = identity, (state[0], state[1])
            space = self._bodies[name].observation_space
            found |= {x: (np.clip(np.float32(0), space.low, space.high), 0.0) for x in empty}
        return found

    def _orders(self, actions: Mapping[str, Any]) -> Any:
        given: dict[str, dict[int, Any]] = defaultdict(dict)
        for agent, action in actions.items():
            if agent in self._gone:
                continue
            if agent not in self._ids:
                raise SetupError(f"There is no agent {agent!r}.")
            outputs = self._bodies[_kind(agent)].outputs(action, 1)
            given[_kind(agent)][self._ids[agent]] = {k: x.item() for k, x in outputs.items()}
        return gathered(given)

    def _info(self, agent: str) -> dict[str, Any]:
        return {} if self._slots is None else {"id": self._ids[agent]}


def _kind(agent: str) -> str:
    return agent.rpartition("_")[0]
