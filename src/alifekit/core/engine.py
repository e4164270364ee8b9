"""A world's changing state, and the tick."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.acting import Repertoire, act, check_hooks
from alifekit.core.batch import USE_EACH
from alifekit.core.errors import BatchError, SetupError, StateError
from alifekit.core.individual import Individual
from alifekit.core.kind import Kind
from alifekit.core.layout import Layout
from alifekit.core.objects import ObjectKind
from alifekit.core.orders import Order, Orders, check_orders
from alifekit.core.population import Population
from alifekit.core.processes import ProcessKind

if TYPE_CHECKING:
    from alifekit.core.observer import Observer
    from alifekit.core.scenario import Scenario
    from alifekit.core.world import World

MAX_KINDS = 255


class Engine:
    """Everything about a world that changes. `World` is its public face.

    Attributes:
        clock: The time of a birth or death: `tick`, plus 1 once creatures have sensed in it.
        opened: Whether the present tick has run up to where creatures sense.
        overrides: What `world.set` has changed, by plugin path and parameter.
        loaded_at: The tick of the checkpoint that it came from, if any.
        as_loaded: Its fingerprint and changed parameters then, if `set` was called at that tick.
        layout: What the objects and processes know of the world.
        lease: A batch is valid only while this keeps the value that it had when the batch was made.
    """

    def __init__(self, world: "World") -> None:
        self.world = world
        self.replicas = world.replicas
        self.tick = 0
        self.clock = 0
        self.lease = 0
        self.last_write: Any = None
        self.next_id = 0
        self.busy = self.stepping = self.acting = self.opened = self.restoring = False
        self.overrides: dict[str, dict[str, Any]] = {}
        self.loaded_at: int | None = None
        self.as_loaded: tuple[str, dict[str, Any]] | None = None
        self.layout = Layout(())
        self.processes: dict[str, ProcessKind] = {}
        self.failure: str | None = None
        self.scenario: Scenario | None = None
        self.files: set[object] = set()
        self.observers: list[Observer] = []
        self.streams: dict[str, np.random.Generator] = {}
        self.kinds: list[Kind] = []
        self.objects: dict[str, ObjectKind] = {}
        self.populations: dict[str, Population] = {}
        self.repertoires: list[Repertoire] | None = None
        self.space = world.make_space(self)
        for name, plugin in self.space.terrain().items():
            self.add_kinds(ObjectKind(self, name, plugin))
        self.terrain = tuple(self.kinds)
        self.objects.clear()

    @property
    def extinct(self) -> bool:
        """Whether there have been populations, and none has anyone left or on the way."""
        for population in self.populations.values():
            if population.table.size or len(population.owed):
                return False
        reviving = any(process.plugin.revives() for process in self.processes.values())
        return bool(self.populations) and not reviving

    def stream(self, name: str) -> np.random.Generator:
        """The random stream of a named component. It does not depend on what others exist."""
        if name not in self.streams:
            key = np.frombuffer(hashlib.sha256(name.encode()).digest()[:16], "<u4").tolist()
            sequence = np.random.SeedSequence(self.world.seed, spawn_key=key)
            self.streams[name] = np.random.Generator(np.random.PCG64(sequence))
        return self.streams[name]

    def add_kinds(self, *kinds: Kind) -> None:
        """Adds kinds, which gives the others' senses more things to tell apart."""
        if self.tick or self.stepping or self.opened:
            raise StateError(
                f"{kinds[0].name!r} is a new kind, but the kinds are fixed at the first tick. "
                "Announce it before then with world.declare()."
            )
        names = (*self.layout.kinds, *(kind.name for kind in kinds))
        if len(names) > MAX_KINDS:
            raise SetupError(f"A world can have at most {MAX_KINDS} kinds.")
        everyone = [*kinds, *(kind for kind in self.kinds if kind.minds_kinds)]
        everyone += self.processes.values()
        with self.rewiring(everyone):
            self.layout = Layout(names)
            for kind in everyone:
                kind.wire(names)
        for kind in kinds:
            kind.index = len(self.kinds)
            self.kinds.append(kind)
            if isinstance(kind, Population):
                self.populations[kind.name] = kind
            elif isinstance(kind, ObjectKind):
                self.objects[kind.name] = kind
        for population in self.populations.values():
            population.tally.lay_out(tuple(population.anatomy.actions), names)
        self.space.refresh()

    @contextmanager
    def rewiring(self, kinds: Iterable[Kind]) -> Iterator[None]:
        """Lets kinds be wired again, and puts them back as they were if that raises."""
        before, layout = [(kind, dict(vars(kind))) for kind in kinds], self.layout
        paths = [mount.path for kind, _ in before for mount in getattr(kind, "mounts", ())]
        streams = {path: self.stream(path).bit_generator.state for path in paths}
        self.busy = True
        try:
            yield
        except BaseException:
            self.layout = layout
            for kind, attributes in before:
                vars(kind).update(attributes)
            for name, state in streams.items():
                self.streams[name].bit_generator.state = state
            raise
        finally:
            self.busy, self.repertoires = False, None
            self.lease += 1

    def check_idle(self, doing: str, between_ticks: bool = False) -> None:
        """Raises unless the world is whole, and no hook is running but perhaps a process's."""
        if self.failure:
            raise StateError(
                f"The world cannot {doing}: a hook raised {self.failure} and left it half "
                "changed. Build it again."
            )
        if self.busy or (between_ticks and self.stepping):
            raise StateError(f"The world cannot {doing} from inside a hook.")

    @contextmanager
    def guard(self, busy: bool = True) -> Iterator[None]:
        """Runs hooks. If one raises, the world is marked as broken."""
        self.busy = busy
        try:
            yield
        except BaseException as error:
            self.failure = f"{type(error).__name__} in tick {self.tick}"
            if type(error) is ValueError and "truth value of" in str(error):
                raise BatchError(f"A hook used `if` on a whole column. {USE_EACH}") from error
            genetic = any(one.anatomy.traits.rules for one in self.populations.values())
            if type(error) is ValueError and "broadcast" in str(error) and genetic:
                raise BatchError(
                    f"Two arrays in a hook do not line up ({str(error).strip()}). A trait that "
                    "genes set lines up with the hook's whole batch. For any other batch, read it "
                    'as self.trait("name", batch).'
                ) from error
            raise
        finally:
            self.busy = False
            self.lease += 1

    def changed(self) -> None:
        """Carries out a kill or a removal at once if it was asked for between ticks."""
        if not self.busy:
            self.check_idle("change")
            with self.guard():
                self.settle(regrow=False)

    def settle(self, regrow: bool, breed: bool = False) -> None:
        """Deaths, then births if `breed`, then regrowth, until no hook has asked for more."""
        populations, objects = self.populations.values(), self.objects.values()
        while True:
            for population in populations:
                if population.doomed:
                    population.bury()
            if len(populations) > 1 and any(population.doomed for population in populations):
                continue  # A `died` hook has killed in a population that was already passed.
            if breed:
                for population in populations:
                    population.breed()
            for population in populations:
                while population.broods:
                    population.deliver(population.broods.pop(0))
            for kind in objects:
                if kind.leaving or kind.seeds or (regrow and kind.waiting.size):
                    kind.settle(regrow)
            if not self._unsettled():
                return
            regrow = breed = False

    def _unsettled(self) -> bool:
        for population in self.populations.values():
            if population.doomed or population.broods:
                return True
        for kind in self.objects.values():  # noqa: SIM110
            if kind.leaving or kind.seeds:
                return True
        return False

    def step(self, actions: Mapping[int, Order]) -> None:
        """One tick, from the processes to regrowth, and then the observers."""
        self._get_ready()
        orders = check_orders(self, actions) if actions else {}
        self.stepping = True
        try:
            if not self.opened:
                self._open()
            self.opened = False
            self._live(orders)
        finally:
            self.stepping = False
        for observer in tuple(self.observers):
            observer.ticked(self.world)

    def open(self) -> None:
        """Runs the next tick up to where creatures sense. `step` goes on from there."""
        self._get_ready()
        if not self.opened:
            self.stepping = True
            try:
                self._open()
            finally:
                self.stepping, self.opened = False, True

    def _get_ready(self) -> None:
        self.check_idle("step", between_ticks=True)
        if self.repertoires is None:
            self._prepare()

    def _open(self) -> None:
        if self.processes:
            self._run_processes()
            if self.repertoires is None:
                self._prepare()
        if self._updating:
            self.lease += 1
            with self.guard():
                self._update()

    def _run_processes(self) -> None:
        for process in list(self.processes.values()):
            if self.tick % process.plugin.every == 0:
                with self.guard(busy=False):
                    process.call("update")
                    process.plugin.run(self.world)

    def _live(self, orders: Mapping[str, Orders]) -> None:
        repertoires = self.repertoires or self._prepare()
        self.lease += 1
        with self.guard():
            self.clock += 1
            living = [entry for entry in repertoires if entry.population.table.size]
            for entry in living:
                entry.population.anatomy.think(orders.get(entry.population.name))
            if living:
                self.lease += 1
                act(self, living)
                self.lease += 1
            for entry in living:
                entry.population.anatomy.feel()
            for entry in living:
                entry.population.anatomy.learn()
            self.lease += 1
            self.settle(regrow=True, breed=True)
            self.tick += 1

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
            "opened": self.opened,
            "next_id": self.next_id,
            "streams": {name: rng.bit_generator.state for name, rng in self._used_streams()},
            "overrides": self.overrides,
            "processes": {name: process.state() for name, process in self.processes.items()},
            "space": self.space.state(),
            "kinds": {kind.name: kind.state() for kind in self.kinds[len(self.terrain) :]},
        }

    def _used_streams(self) -> Iterator[tuple[str, np.random.Generator]]:
        """The streams that have been drawn from, so that merely looking at one changes nothing."""
        for name, rng in sorted(self.streams.items()):
            sequence: Any = rng.bit_generator.seed_seq
            if rng.bit_generator.state != np.random.PCG64(sequence).state:
                yield name, rng

    def _update(self) -> None:
        updating = self._updating and [kind for kind in self._updating if kind.table.size]
        for kind in updating:
            kind.call("update")
        if updating:
            self.lease += 1
            self.settle(regrow=False)

    def _prepare(self) -> list[Repertoire]:
        populations = self.populations.values()
        known = {name for population in populations for name in population.anatomy.actions}
        for kind in (*self.kinds, *self.processes.values()):
            if not self.tick:
                check_hooks(kind, known)
            for mount in kind.mounts:
                mount.plugin.check()
        for population in populations:
            if population.founders and not self.tick:
                population.anatomy.genome.vet([*population.founders, *population.table["genome"]])
        self._updating = [kind for kind in self.kinds if kind.hooks["update"]]
        self.repertoires = [Repertoire(population) for population in populations]
        return self.repertoires
