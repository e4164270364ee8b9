"""Everything about a world that changes, and the rules for when it may."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine import journal, turnover
from alifekit.core.engine.kind import Kind, ProcessKind
from alifekit.core.engine.mount import mounts_of
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.orders import Orders
from alifekit.core.engine.population import Population
from alifekit.core.errors import BatchError, SetupError, StateError
from alifekit.core.interfaces.observer import Observer, can_wait
from alifekit.core.interfaces.process import Process
from alifekit.core.layout import Layout
from alifekit.core.plugin import overrides
from alifekit.core.primitives import numpy_only
from alifekit.core.state.arrays import Array
from alifekit.core.state.batch import USE_EACH
from alifekit.core.state.individual import Individual

if TYPE_CHECKING:
    from alifekit.core.engine.stages import Schedule
    from alifekit.core.world import World

MAX_KINDS = 255


class Phase(IntEnum):
    """What is running. The higher it is, the less of the world may be changed on the spot."""

    IDLE = 0  # Only the user's script, between two ticks.
    PERCEIVED = 1  # Likewise, but `world.perceive` has begun the next tick.
    PROCESS = 2  # A process, which may do what a script could but step or save.
    HOOKS = 3  # A hook. Kills, births and removals wait until rows may move.
    ACTING = 4  # An action's hook, which may also take from fields and give to them.
    TURN = 5  # Likewise, for one creature of each replica at a time.


class Engine:
    """A world's kinds, space and random streams. `World` is its public face.

    Attributes:
        clock: The time of a birth or death: `tick`, plus 1 once creatures have sensed in it.
        epoch: A batch is valid only in the epoch in which it was made. See `enter`.
        overrides: What `world.set` has changed, by plugin path and parameter.
        loaded_at: The tick of the checkpoint that it came from, if any.
        as_loaded: Its fingerprint and changed parameters then, if `set` was called at that tick.
        layout: What the objects and processes know of the world.
        schedule: The tick's stages as they apply to its plugins, or None once those have changed.
        scratch: By plugin path, the arrays that hooks leave for each other within a tick.
        pace: What `running` keeps about it, such as its compiled tick.
        entries: How many births and deaths are buffered for observers.
        compiled_ticks: How many of its ticks the compiled engine has run in this process.
    """

    def __init__(self, world: "World") -> None:
        self.world, self.replicas = world, world.replicas
        self.tick = self.clock = self.epoch = self.next_id = self.compiled_ticks = 0
        self.entries = 0
        self.phase = Phase.IDLE
        self.failure: str | None = None
        self.last_write: Any = None
        self.overrides: dict[str, dict[str, Any]] = {}
        self.loaded_at: int | None = None
        self.as_loaded: tuple[str, dict[str, Any]] | None = None
        self.layout = Layout(())
        self.scenario: Any = None
        self.schedule: Schedule | None = None
        self.orders: Orders = {}
        self.scratch: dict[str, dict[Any, Array]] = defaultdict(dict)
        self.pace: Any = None
        self.observers: list[Observer] = []
        self.streams: dict[str, np.random.Generator] = {}
        self._aside: tuple[int, np.random.Generator] | None = None
        self.kinds: list[Kind] = []
        self.objects: dict[str, ObjectKind] = {}
        self.populations: dict[str, Population] = {}
        self.processes: dict[str, ProcessKind] = {}
        self.space = world.make_space(self)
        for name, plugin in self.space.terrain().items():
            self.add_kinds(ObjectKind(self, name, plugin))
        self.terrain = tuple(self.kinds)
        self.objects.clear()

    @property
    def everything(self) -> list[Kind]:
        """All that has plugins and a table: the kinds, and then the processes."""
        return [*self.kinds, *self.processes.values()]

    @property
    def extinct(self) -> bool:
        """Whether there have been populations, and none has anyone left or on the way."""
        for population in self.populations.values():
            if population.table.size or population._waiting.size:
                return False
        reviving = any(process.plugin.revives() for process in self.processes.values())
        return bool(self.populations) and not reviving

    @property
    def dying(self) -> bool:
        """Whether anyone has been killed, and has yet to be buried."""
        return any(population.anyone_dying for population in self.populations.values())

    def listeners(self, hook: str, buffered: bool) -> list[Observer]:
        """The observers that have a `born` or a `died`, and want it later or at once."""
        defining = (one for one in self.observers if overrides(one, hook, Observer))
        return [one for one in defining if can_wait(one, hook) == buffered]

    def stream(self, name: str) -> np.random.Generator:
        """The random stream of a named component. It does not depend on what others exist."""
        if name not in self.streams:
            key = np.frombuffer(hashlib.sha256(name.encode()).digest()[:16], "<u4").tolist()
            sequence = np.random.SeedSequence(self.world.seed, spawn_key=key)
            self.streams[name] = np.random.Generator(np.random.PCG64(sequence))
        return self.streams[name]

    def chance(self, name: str) -> np.random.Generator:
        """Like `stream`, but a script or a measure that draws from it does not change the run."""
        if self.phase > Phase.PERCEIVED:
            return self.stream(name)
        if self._aside is None or self._aside[0] != self.tick:
            self._aside = self.tick, np.random.default_rng([self.world.seed, self.tick])
        return self._aside[1]

    @property
    def in_turn(self) -> bool:
        """Whether creatures are acting one by one."""
        return self.phase is Phase.TURN

    @property
    def is_acting(self) -> bool:
        """Whether an action's hook is running, at once or in turn."""
        return self.phase >= Phase.ACTING

    def add_kinds(self, *kinds: Kind) -> None:
        """Adds kinds, which gives the others' senses more things to tell apart."""
        if self.tick or self.phase is not Phase.IDLE:
            raise StateError(
                f"{kinds[0].name!r} is a new kind, but the kinds are fixed at the first tick. "
                "Announce it before then with world.declare()."
            )
        names = (*self.layout.kinds, *(kind.name for kind in kinds))
        if len(names) > MAX_KINDS:
            raise SetupError(f"A world can have at most {MAX_KINDS} kinds.")
        concerned = [*kinds, *(kind for kind in self.everything if kind._binding.depends_on_kinds)]
        with self.rebinding(concerned):
            self.layout = Layout(names)
            for kind in concerned:
                kind._bind()
        for kind in kinds:
            kind.index = len(self.kinds)
            self.kinds.append(kind)
            if isinstance(kind, Population):
                self.populations[kind.name] = kind
            elif isinstance(kind, ObjectKind):
                self.objects[kind.name] = kind
        for population in self.populations.values():
            population.tally.lay_out(population.choices, population._binding.rules, names)
        self.space.refresh()

    def enter(self, phase: Phase) -> None:
        """Begins a new epoch, so that all batches expire: at each stage, and when rows move."""
        self.phase = phase
        self.epoch += 1

    @contextmanager
    def running_hooks(self) -> Iterator[None]:
        """Goes round anything that calls hooks. If one raises, the world is marked as broken."""
        before = self.phase
        self.enter(Phase.HOOKS)
        try:
            try:
                yield
            finally:
                if before < Phase.PROCESS:
                    journal.flush(self)
        except BaseException as error:
            self.failure = f"{type(error).__name__} in tick {self.tick}"
            if type(error) is ValueError and "truth value of" in str(error):
                raise BatchError(f"A hook used `if` on a whole column. {USE_EACH}") from error
            genetic = any(one.trait_rules for one in self.populations.values())
            if type(error) is ValueError and "broadcast" in str(error) and genetic:
                raise BatchError(
                    f"Two arrays in a hook do not line up ({str(error).strip()}). A trait that "
                    "genes set lines up with the hook's whole batch. For any other batch, read it "
                    'as self.trait("name", batch).'
                ) from error
            raise
        finally:
            self.enter(before)

    @contextmanager
    def rebinding(self, kinds: Collection[Kind]) -> Iterator[None]:
        """Lets kinds be bound again. If that raises, the world is put back as it was."""
        self.catch_up()
        journal.flush(self)
        phase, layout, changed = self.phase, self.layout, self.overrides
        before = [(kind, kind._binding, kind.table) for kind in kinds]
        streams = [(mount.rng, mount.rng.bit_generator.state) for mount in mounts_of(*kinds)]
        self.enter(Phase.HOOKS)
        try:
            yield
        except BaseException as error:
            if turnover.unsettled(self):  # A `born` hook has killed or bred: there is no way back.
                self.failure = f"{type(error).__name__} in tick {self.tick}"
            self.layout, self.overrides = layout, changed
            for kind, binding, table in before:
                kind._binding, kind.table = binding, table
            for rng, state in streams:
                rng.bit_generator.state = state
            raise
        finally:
            self.schedule = None
            self.enter(phase)

    def check_idle(self, doing: str, between_ticks: bool = False) -> None:
        """Raises unless the world is whole, and no hook is running but perhaps a process's."""
        if self.failure:
            raise StateError(
                f"The world cannot {doing}: a hook raised {self.failure} and left it half "
                "changed. Build it again."
            )
        if self.phase >= (Phase.PROCESS if between_ticks else Phase.HOOKS):
            raise StateError(f"The world cannot {doing} from inside a hook.")

    def catch_up(self) -> None:
        """Carries out what a process that `waits` has asked for, before a later one acts."""
        if self.phase is Phase.PROCESS:
            self.changed()

    def changed(self) -> None:
        """Carries out a kill, a birth or a removal at once, unless a hook has asked for it."""
        if self.phase < Phase.HOOKS:
            numpy_only("a process changes who is there")
            self.check_idle("change")
            if turnover.unsettled(self):
                with self.running_hooks():
                    turnover.settle(self)

    def find(self, identity: int) -> Individual | None:
        """The living creature with this id, if there is one."""
        for population in self.populations.values():
            if (individual := Individual(population, int(identity))).alive:
                return individual
        return None

    def state(self) -> dict[str, Any]:
        """Everything that the future depends on, apart from the plugins as they were given."""
        return {
            "tick": self.tick,
            "opened": self.phase is Phase.PERCEIVED,
            "next_id": self.next_id,
            "streams": {name: rng.bit_generator.state for name, rng in self._used_streams()},
            "overrides": self.overrides,
            "processes": {name: process._state() for name, process in self.processes.items()},
            "space": self.space.state(),
            "kinds": {kind.name: kind._state() for kind in self.kinds[len(self.terrain) :]},
        }

    def restore(
        self,
        state: Mapping[str, Any],
        kinds: Sequence[Kind],
        processes: Mapping[str, Process],
        capacities: Mapping[str, int],
    ) -> None:
        """Gives a new engine its kinds and a `state`. No hook runs, and nothing is drawn."""
        self.overrides = state["overrides"]
        self.add_kinds(*kinds)
        for kind in kinds:
            kind._restore(state["kinds"][kind.name], capacities[kind.name])
        for name, plugin in processes.items():
            process = self.processes[name] = ProcessKind(self, name, plugin)
            process._bind()
            process._restore(state["processes"][name], process.table.capacity)
        self.space.restore(state["space"])
        self.tick = self.clock = self.loaded_at = state["tick"]
        self.next_id = state["next_id"]
        self.enter(Phase.PERCEIVED if state["opened"] else Phase.IDLE)
        for name, stream in state["streams"].items():
            self.stream(name).bit_generator.state = stream

    def _used_streams(self) -> Iterator[tuple[str, np.random.Generator]]:
        """The streams that have been drawn from, so that merely looking at one changes nothing."""
        for name, rng in sorted(self.streams.items()):
            sequence: Any = rng.bit_generator.seed_seq
            if rng.bit_generator.state != np.random.PCG64(sequence).state:
                yield name, rng


def engine_of(owner: "World | Kind") -> Engine:
    """The engine behind a world or one of its kinds, for the library's own tools."""
    return owner._engine
