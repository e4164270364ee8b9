"""One creature in each replica of one world, as a Gymnasium vector environment."""

from typing import Any, ClassVar

import numpy as np

from alifekit.core.engine import Population, engine_of, place_founders
from alifekit.core.errors import NoRoomError, SetupError, StateError
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.pictures import drawing
from alifekit.pictures.scene import scene
from alifekit.rl.episode import Environment, Episode, States, states
from alifekit.rl.spaces import Body, gymnasium
from alifekit.setups.scenario import Scenario


class VectorEnv(Environment, gymnasium.vector.VectorEnv):  # type: ignore[misc, name-defined]
    """Many `CreatureEnv`s that step as one world, each in a replica of it.

    An environment resets itself in the step after its episode ends, as Gymnasium's do. After a
    death, its agent is a newborn founder in the same replica. After `ticks`, all are truncated
    together, and get a new world.

    Args:
        scenario: It needs a parameter `replicas`. It may be given by its name.
        num_envs: How many environments.
        ticks: How long a world lasts. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
        population: Whose founders the agents are. By default, the first population's.
        flat: Whether a body with several heads takes one vector as its action, and not a dict.
        **parameters: The scenario's.

    Attributes:
        labels: The name of each number in an observation.
    """

    metadata: ClassVar[dict[str, Any]] = {
        **Environment.metadata,
        "autoreset_mode": gymnasium.vector.AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        scenario: Scenario | str,
        num_envs: int,
        ticks: int | None = None,
        render_mode: str | None = None,
        population: str | None = None,
        *,
        flat: bool = False,
        **parameters: Any,
    ) -> None:
        self._set_up(scenario, parameters, ticks, render_mode, flat)
        self.num_envs = whole_number("num_envs", num_envs, 1)
        if "replicas" not in (settings := self.scenario.settings()):
            raise SetupError("A vector environment needs a scenario with a parameter replicas.")
        if settings["replicas"] not in (1, num_envs):
            raise SetupError("num_envs is the number of replicas. Leave out replicas.")
        self.scenario = self.scenario.with_parameters(replicas=num_envs)
        self._episode = Episode(self.scenario.build(0))
        self._name = self._chosen(population).name
        body = self._body = Body(self._chosen(population), flat)
        self.labels, batch = body.labels, gymnasium.vector.utils.batch_space
        self.single_observation_space = body.observation_space
        self.single_action_space = body.action_space
        self.observation_space = batch(body.observation_space, num_envs)
        self.action_space = batch(body.action_space, num_envs)
        self._agents: Array = np.zeros(0, np.int64)
        self._resetting, self._over = np.zeros(num_envs, bool), False

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        if options and "reset_mask" in options:
            raise SetupError("These environments are one world, so they are only reset together.")
        if seed is not None:
            super().reset(seed=whole_number("seed", seed))
        seed = int(self.np_random.integers(2**32)) if seed is None else seed
        self._episode = Episode(self.scenario.build(seed), ())
        table, rows = self._population.table, self._population.rows_by_id()
        replicas, firsts = np.unique(table["replica"][rows], return_index=True)
        if len(replicas) < self.num_envs:
            raise SetupError(f"A replica starts with no {self._name}.")
        self._homes = self.world.space.homes(self._population, rows[firsts])
        self._follow(table["id"][rows[firsts]])
        self._resetting, self._over = np.zeros(self.num_envs, bool), False
        return self._states().seen, {}

    def step(self, actions: Any) -> tuple[Any, ...]:
        if not len(self._agents):
            raise StateError("The episodes have not begun. Call reset().")
        outputs, nobody = self._body.outputs(actions, self.num_envs), np.zeros(self.num_envs, bool)
        if self._over:
            return self.reset()[0], np.zeros(self.num_envs), nobody, nobody.copy(), {}
        episode, anew, agents = self._episode, self._resetting, self._agents
        episode.act({self._name: {k: (agents[~anew], x[~anew]) for k, x in outputs.items()}})
        episode.look()
        ended = np.isin(agents, [*episode.dead]) & ~anew if episode.dead else nobody
        if anew.any():
            self._replace(anew & ~np.isin(agents, self._population.table["id"]))
        _, seen, rewards = self._states()
        rewards, infos = np.where(anew, 0, rewards.astype(float)), {}
        if ended.any():
            infos = {"cause": np.full(self.num_envs, None), "_cause": ended.copy()}
            for row in ended.nonzero()[0].tolist():
                seen[row], rewards[row], infos["cause"][row] = episode.dead[agents.item(row)]
        self._resetting, self._over = ended.copy(), self.world.tick >= self.ticks
        truncated = ~ended & ~anew & self._over
        if self._over and anew.any():  # These begin in the next world, a tick before the rest.
            seen[anew] = self.reset()[0][anew]
            self._resetting = ~anew
        return seen, rewards, ended, truncated, infos

    def render(self) -> Any:
        """Each replica as an RGB array or as text, as `render_mode` says."""
        if self.render_mode is None:
            return None
        draw: Any = drawing.render if self.render_mode == "rgb_array" else drawing.text
        return tuple(draw(scene(engine_of(self.world), n)) for n in range(self.num_envs))

    @property
    def _population(self) -> Population:
        return self.world.populations[self._name]

    def _follow(self, agents: Array) -> None:
        self._agents, self._episode.watched = agents, {*agents.tolist()}

    def _states(self) -> States:
        """The agents'. Those of the dead mean nothing."""
        table = self._population.table
        if not table.size:
            blank = np.zeros(self.observation_space.shape, np.float32)
            return States(self._agents, blank, np.zeros(self.num_envs))
        rows = np.zeros(self.num_envs, np.intp)
        ours = (self._agents[table["replica"]] == table["id"]).nonzero()[0]
        rows[table["replica"][ours]] = ours
        return states(self._population, rows)

    def _replace(self, wanted: Array) -> None:
        """Gives some replicas a new agent. In a full one, it is the youngest that is there."""
        population, agents = self._population, self._agents.copy()
        living = population.members
        # The scenario may itself have replaced the dead.
        fresh = living[(living.parents[0] < 0) & (living.age <= 1) & ~living.founder]
        lacking = wanted & ~np.isin(np.arange(self.num_envs), fresh.replica)
        agents[fresh.replica] = np.where(wanted[fresh.replica], fresh.id, agents[fresh.replica])
        place_founders(population, self._homes[lacking])
        youngest = np.full(self.num_envs, -1)
        np.maximum.at(youngest, population.table["replica"], population.table["id"])
        if (youngest[lacking] < 0).any():
            raise NoRoomError(f"A replica has no {self._name} left, and no new one can live there.")
        self._follow(np.where(lacking, youngest, agents))
