"""One creature in each replica of a world, as a Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of, place_founders, settle
from alifekit.core.errors import NoRoomError, SetupError, StateError, UnknownNameError, unknown
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.core.world import World
from alifekit.pictures import drawing
from alifekit.pictures.scene import scene
from alifekit.rl.episode import Environment, Episode, states
from alifekit.rl.spaces import Body, gymnasium
from alifekit.scenarios.base.scenario import Scenario

AutoresetMode = gymnasium.vector.AutoresetMode


class VectorEnv(Environment, gymnasium.vector.VectorEnv):  # type: ignore[misc, name-defined]
    """Many `CreatureEnv`s that step together, each in one replica of a world.

    Each episode is one life, and is truncated after `ticks` of its own. It begins with a newborn
    founder in the newest world. A new world is built once that one is `ticks` old, or when all
    episodes begin together.

    Args:
        scenario: It needs a parameter `replicas`. It may be given by its name.
        num_envs: How many environments.
        ticks: When an episode is truncated. By default, as the scenario says.
        render_mode: `"rgb_array"`, `"ansi"` or None.
        population: Whose founders the agents are. By default, the first population's.
        flat: Whether a body with several heads takes one vector as its action, and not a dict.
        max_episode_steps: Gymnasium's own limit on an episode. The lower of it and `ticks` holds.
        autoreset_mode: One of Gymnasium's `AutoresetMode`s, or its value.
        **parameters: The scenario's.

    Attributes:
        labels: The name of each number in an observation.
    """

    def __init__(
        self,
        scenario: Scenario | str,
        num_envs: int,
        ticks: int | None = None,
        render_mode: str | None = None,
        population: str | None = None,
        *,
        flat: bool = False,
        max_episode_steps: int | None = None,
        autoreset_mode: Any = AutoresetMode.NEXT_STEP,
        **parameters: Any,
    ) -> None:
        self._set_up(scenario, parameters, ticks, render_mode, flat)
        self.num_envs = whole_number("num_envs", num_envs, 1)
        if max_episode_steps not in (None, -1):
            self.ticks = min(self.ticks, whole_number("max_episode_steps", max_episode_steps, 1))
        modes = [mode.value for mode in AutoresetMode]
        if autoreset_mode not in (*AutoresetMode, *modes):
            raise UnknownNameError(unknown("autoreset_mode", str(autoreset_mode), modes))
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**Environment.metadata, "autoreset_mode": self.autoreset_mode}  # type: ignore[misc]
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
        self._worlds: list[_Replicas] = []  # The newest is last.
        self._elapsed, self._done = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)
        self._seen = np.zeros(self.observation_space.shape, np.float32)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, Any]:
        """Begins all episodes, or those of `options["reset_mask"]`.

        A seed gives them a new world. A list with one for each environment makes one seed together.
        """
        wanted = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, bool)))
        if wanted.shape != (self.num_envs,) or wanted.dtype != bool:
            raise SetupError(f"reset_mask must be an array of {self.num_envs} booleans.")
        if not self._worlds and not wanted.all():
            raise StateError("The episodes have not begun. Call reset() without a reset_mask.")
        if (single := self._one_seed(seed)) is not None:
            super().reset(seed=single)
        self._begin(wanted, single)
        return self._seen.copy(), {}

    def step(self, actions: Any) -> tuple[Any, ...]:
        if not self._worlds:
            raise StateError("The episodes have not begun. Call reset().")
        anew, count = self._done.copy(), self.num_envs
        if self.autoreset_mode == AutoresetMode.DISABLED and anew.any():
            raise StateError('An episode is over. Call reset(options={"reset_mask": ...}).')
        outputs = self._body.outputs(actions, count)
        rewards, causes = np.zeros(count), np.full(count, None)
        dead = np.zeros(count, bool)
        for replicas in self._worlds:
            if (acting := replicas.playing & ~anew).any():
                ends = replicas.step(acting, outputs)
                replicas.read(acting, self._seen, rewards)
                for row, end in ends.items():
                    dead[row], (self._seen[row], rewards[row], causes[row]) = True, end
        self._elapsed += 1
        truncated = (self._elapsed >= self.ticks) & ~dead & ~anew
        self._done = dead | truncated
        infos: dict[str, Any] = {"cause": causes, "_cause": dead.copy()} if dead.any() else {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._done.any():
            anew, last = self._done.copy(), np.full(count, None)
            for row in anew.nonzero()[0].tolist():
                last[row] = self._seen[row].copy()
            infos = {"final_obs": last, "final_info": infos}
            infos |= {f"_{key}": anew.copy() for key in infos}
        self._begin(anew)
        return self._seen.copy(), rewards, dead, truncated, infos

    def render(self) -> Any:
        """Each environment's replica as an RGB array or as text, as `render_mode` says."""
        if self.render_mode is None:
            return None
        draw: Any = drawing.render if self.render_mode == "rgb_array" else drawing.text
        worlds = {n: one.world for one in self._worlds for n in one.playing.nonzero()[0].tolist()}
        return tuple(
            draw(scene(engine_of(worlds.get(n, self.world)), n)) for n in range(self.num_envs)
        )

    def _one_seed(self, seed: Any) -> int | None:
        if not np.ndim(seed):
            return None if seed is None else whole_number("seed", seed)
        if len(seed) != self.num_envs:
            raise SetupError(f"Give one seed, or a list of {self.num_envs}, not {len(seed)}.")
        seeds = [self._drawn_seed() if one is None else whole_number("seed", one) for one in seed]
        return seeds[0] if len(seeds) == 1 else int(np.random.default_rng(seeds).integers(2**32))

    def _drawn_seed(self) -> int:
        return int(self.np_random.integers(2**32))

    def _begin(self, wanted: Array, seed: int | None = None) -> None:
        """Starts an episode in each of some environments."""
        if not wanted.any():
            return
        if seed is not None or wanted.all() or self.world.tick >= self.ticks:
            world = self.scenario.build(self._drawn_seed() if seed is None else seed)
            self._worlds.append(_Replicas(world, self._name))
            self._episode = self._worlds[-1].episode
        newest = self._worlds[-1]
        newest.admit(wanted)
        newest.read(wanted, self._seen, np.zeros(self.num_envs))
        for older in self._worlds[:-1]:
            older.playing &= ~wanted
        self._worlds = [one for one in self._worlds if one.playing.any()]
        self._elapsed[wanted], self._done[wanted] = 0, False


class _Replicas:
    """A world with a place for one agent in each replica.

    Attributes:
        agents: Each replica's agent, by id. At first it is the replica's first founder.
        playing: Which replicas' environments have their episode in this world.
    """

    def __init__(self, world: World, name: str) -> None:
        self.episode, self._name = Episode(world, ()), name
        table, rows = self._population.table, self._population.rows_by_id()
        replicas, firsts, self._sizes = np.unique(table["replica"][rows], True, False, True)
        if len(replicas) < world.replicas:
            raise SetupError(f"A replica starts with no {name}.")
        self._homes = world.space.homes(self._population, rows[firsts])
        self.playing = np.zeros(world.replicas, bool)
        self._follow(table["id"][rows[firsts]])

    @property
    def world(self) -> World:
        return self.episode.world

    @property
    def _population(self) -> Population:
        return self.world.populations[self._name]

    def _follow(self, agents: Array) -> None:
        self.agents, self.episode.watched = agents, {*agents.tolist()}

    def step(self, acting: Array, outputs: dict[str, Array]) -> dict[int, tuple[Array, float, str]]:
        """Runs a tick, and gives the last observation, reward and cause of agents that died."""
        ids, dead = self.agents[acting], self.episode.dead
        self.episode.act({self._name: {name: (ids, x[acting]) for name, x in outputs.items()}})
        self.episode.look()
        rows = (acting & np.isin(self.agents, [*dead])).nonzero()[0].tolist() if dead else ()
        return {row: dead[self.agents.item(row)] for row in rows}

    def read(self, wanted: Array, seen: Array, rewards: Array) -> None:
        """Writes the observation and the reward of each wanted agent that is alive."""
        table = self._population.table
        rows = (np.where(wanted, self.agents, -1)[table["replica"]] == table["id"]).nonzero()[0]
        if len(rows):
            replicas = table["replica"][rows]
            _, seen[replicas], rewards[replicas] = states(self._population, rows)

    def admit(self, wanted: Array) -> None:
        """Gives some replicas a new agent. In a full replica, the youngest creature becomes it."""
        if self.world.tick or (self.playing & wanted).any():
            self._renew(wanted)
        self.playing |= wanted

    def _renew(self, wanted: Array) -> None:
        population, agents = self._population, self.agents.copy()
        vacant = self.playing & ~np.isin(agents, population.table["id"])
        self._make_way(wanted & ~vacant & (population.total() >= self._sizes))
        living = population.members
        # The scenario may itself have replaced the dead.
        fresh = living[(living.parents[0] < 0) & (living.age <= 1) & ~living.founder]
        fresh = fresh[fresh.id > agents[fresh.replica]]
        lacking = wanted & ~np.isin(np.arange(len(wanted)), fresh.replica)
        agents[fresh.replica] = np.where(wanted[fresh.replica], fresh.id, agents[fresh.replica])
        waiting = population.waiting_founders  # Or it may have replacements queued.
        replicas, firsts = np.unique(waiting % len(wanted), True)
        population.waiting_founders = np.delete(waiting, firsts[lacking[replicas]])
        place_founders(population, self._homes[lacking])
        youngest = np.full(len(wanted), -1)
        np.maximum.at(youngest, population.table["replica"], population.table["id"])
        if (youngest[lacking] < 0).any():
            raise NoRoomError(f"A replica has no {self._name} left, and no new one can live there.")
        self._follow(np.where(lacking, youngest, agents))

    def _make_way(self, crowded: Array) -> None:
        """Removes the oldest where some agents will be born, so that they are not one too many."""
        if crowded.any():
            engine, rows = engine_of(self.world), self._population.rows_by_id()
            homes, firsts = np.unique(self.world.space.homes(self._population, rows), True)
            going = rows[firsts[np.isin(homes, self._homes[crowded])]]
            with engine.running_hooks():
                self._population.batch(going).kill("reset")
                settle(engine)
