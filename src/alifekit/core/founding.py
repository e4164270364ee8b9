"""Filling a world: the work behind `declare`, `scatter` and `populate`."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from alifekit.core.arrays import Array, object_array
from alifekit.core.body import Creature
from alifekit.core.engine import Engine
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.genome import NON_VIABLE, Genome
from alifekit.core.kind import Kind
from alifekit.core.layout import Layout
from alifekit.core.mind import Brain, Learner
from alifekit.core.objects import ObjectKind, ObjectType
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.plugin import Plugin, alike, expect
from alifekit.core.population import MAX_CREATURES, Brood, Population
from alifekit.core.processes import Process, ProcessKind
from alifekit.core.registry import check_name, lookup, name_of, registered_name
from alifekit.core.saved import SavedBrain
from alifekit.core.tally import Tally


class Request:
    """How many things to place and where, checked before anything changes."""

    def __init__(
        self, engine: Engine, count: Any, density: Any, at: Any, replica: int | None, mobile: bool
    ) -> None:
        engine.check_idle("be added to")
        if sum(option is not None for option in (count, density, at)) != 1:
            raise SetupError("Give exactly one of count=, density= and at=.")
        self.engine, space = engine, engine.space
        chosen = np.arange(engine.replicas)
        if replica is not None:
            chosen = chosen[[whole_number("replica", replica, 0, engine.replicas - 1)]]
        self.places = None if at is None else space.locate(at, chosen, mobile)
        if self.places is not None:
            count = self.places.shape[-1] // len(chosen)
        elif density is not None:
            Rule(float, 0, 1).check("density", density)
            count = round(density * space.area)
        self.each = whole_number("count", count)
        if at is None and self.each > (room := space.room(mobile)[chosen].min()):
            raise NoRoomError(
                f"There is no room for {self.each:,} more things: only {room:,} of the "
                f"{space.area:,} places are free."
            )
        self.replicas = np.repeat(chosen, self.each)

    def check_creatures(self) -> None:
        if len(self.replicas) + sum(map(len, self.engine.populations.values())) > MAX_CREATURES:
            raise SetupError(f"A world can start with at most {MAX_CREATURES:,} creatures.")

    def take_places(self, kind: Kind) -> Array:
        if self.places is None:
            return self.engine.space.reserve(kind, self.replicas)[1]
        return self.places


def object_kind(engine: Engine, plugin: ObjectType, name: str | None) -> ObjectKind:
    """Finds the kind with this name, or adds it."""
    name = _kind_name(engine, expect(plugin, ObjectType, "The kind of object"), name)
    if name not in engine.objects:
        engine.add_kinds(ObjectKind(engine, name, plugin))
    return engine.objects[name]


def scatter(request: Request, kind: ObjectKind) -> None:
    """Places objects."""
    if request.each:
        with request.engine.guard():
            kind.add(request.replicas, request.take_places(kind))
            request.engine.settle(regrow=False)


def populate(
    request: Request,
    creature: Creature,
    name: str | None,
    genome: Genome | Sequence[Genome] | None,
    brain: Brain | SavedBrain | None,
    learners: Sequence[Learner] | None,
) -> Population:
    """Places founders in the population with this name, which is added if it is new."""
    engine = request.engine
    name = _kind_name(engine, expect(creature, Creature, "The creature"), name)
    request.check_creatures()
    if not isinstance(brain, SavedBrain | None):
        expect(brain, Brain, "brain")
    if learners is not None:
        learners = tuple(expect(item, Learner, "Each of learners") for item in _listed(learners))
    genomes = _genomes(genome)
    if name in engine.populations:
        population = engine.populations[name]
        _check_newcomers(population, genomes, brain, learners)
        genomes = population.fitted(genomes)
        if genomes and engine.tick:
            population.anatomy.genome.vet(genomes)
        genomes = genomes or list(population.founders)
        population.table.check_room(len(population) + len(request.replicas))
    else:
        if not genomes and (brain is None or (isinstance(brain, Brain) and brain.needs_genome)):
            genomes = _genomes(creature.default_genome())
            if brain is not None and not (genomes and genomes[0].describes(brain)):
                count = len(request.replicas)
                genomes = _random_genomes(engine, creature, name, brain, learners, count)
        population = Population(engine, name, creature, genomes, brain, learners)
        population.expected = len(request.replicas)
        engine.add_kinds(population)
        genomes = list(population.founders)
    dealt = np.resize(object_array(genomes or [None]), len(request.replicas))
    with engine.guard():
        places = request.take_places(population)
        population.deliver(Brood(request.replicas, places, dealt, founders=True))
        engine.settle(regrow=False)
    return population


def layout_for(engine: Engine, creature: Creature, name: str | None) -> Layout:
    """Mounts a body on trial, to see what it publishes."""
    return rehearse(engine, creature, name, (), _Idle(), (), 0).layout


def rehearse(
    engine: Engine,
    creature: Creature,
    name: str | None,
    genomes: Sequence[Genome],
    brain: Brain | SavedBrain | None,
    learners: Sequence[Learner] | None,
    count: int,
) -> Population:
    """Wires a population outside the world, and raises if `count` of them could not be placed."""
    name = _kind_name(engine, expect(creature, Creature, "The creature"), name)
    trial = Population(engine, name, creature, genomes, brain, learners)
    trial.expected = count
    trial.wire(tuple(dict.fromkeys([*engine.world.kinds, name])))
    return trial


class _Idle(Brain):
    def think(self, creatures: Any, inputs: Any) -> dict[str, Array]:
        return {}


def _kind_name(engine: Engine, plugin: Creature | ObjectType, name: str | None) -> str:
    if name is None:
        cls = type(plugin)
        named = registered_name(cls) and "default_name" not in vars(cls)
        name = name_of(cls) if named else plugin.default_name or name_of(cls)
    return _name(engine, plugin, name)


def add_process(engine: Engine, process: Process, name: str | None) -> None:
    """Adds a process, and calls its `born` hook."""
    engine.check_idle("be added to", between_ticks=True)
    expect(process, Process, "process")
    name = _name(engine, process, name_of(type(process)) if name is None else name)
    whole_number(f"{name}.every", process.every, 1)
    kind = ProcessKind(engine, name, process)
    with engine.rewiring([]):
        kind.wire(engine.world.kinds)
        kind.call("born")
    engine.processes[name] = kind


def refound(population: Population, genomes: Sequence[Genome]) -> Array:
    """Gives a population that has not yet run other founders, dealt out replica by replica.

    Those who are there already keep their places and bodies, and any more are placed at random.

    Returns:
        The id that each genome went to. One that is not viable is dead already.
    """
    engine, table = population.engine, population.table
    each = len(genomes) // engine.replicas
    order = np.lexsort((table["id"], table["replica"]))
    replicas = table["replica"][order]
    ranks = np.arange(len(order)) - replicas.searchsorted(replicas)
    missing = np.maximum(each - np.bincount(replicas, minlength=engine.replicas), 0)
    if (missing > engine.space.room(True)).any():
        raise NoRoomError(f"There is no room for {each:,} creatures in one world.")
    dealt, kept = object_array(_genomes(genomes)).reshape(engine.replicas, each), ranks < each
    population.found_on(genomes)
    _forget_minds(population)
    with engine.guard():
        table["genome"][order[kept]] = dealt[replicas[kept], ranks[kept]]
        engine.space.lift(population, surplus := np.sort(order[~kept]))
        engine.space.renumber(population, table.remove(surplus))
        population.tally.born(table["replica"], founders=True)
        population.wire(engine.world.kinds, anew=True)
        dealt = object_array(population.founders).reshape(dealt.shape)
        late = np.arange(each) >= (each - missing)[:, None]
        places = engine.space.reserve(population, late.nonzero()[0])[1]
        population.deliver(Brood(late.nonzero()[0], places, dealt[late], founders=True))
        engine.repertoires = None
        ids: Array = population.table["id"]
        ids = ids[np.lexsort((ids, population.table["replica"]))]
        engine.settle(regrow=False)
    return ids


def transplant(
    population: Population, brain: Brain | SavedBrain, learners: Sequence[Learner] | None = None
) -> None:
    """Gives a population that has not yet run another kind of brain, by default with its learners.

    Founders whose old genomes were not viable are placed again.
    """
    engine, name, genomes = population.engine, population.name, []
    lost = np.arange(engine.replicas).repeat(population.tally.deaths_by_cause.get(NON_VIABLE, 0))
    count, body = len(population) + len(lost), cast(Creature, population.original)
    if isinstance(brain, Brain) and brain.needs_genome:
        genomes = _random_genomes(engine, body, name, brain, learners, count)
    else:
        rehearse(engine, body, name, (), brain, learners, count)
    population.given_brain, population.learners = brain, learners
    population.found_on(genomes)
    _forget_minds(population)
    with engine.guard():
        dealt = np.resize(object_array(genomes or [None]), count)
        population.table["genome"][population.rows_by_id()] = dealt[: len(population)]
        population.tally.born(population.table["replica"], founders=True)
        population.wire(engine.world.kinds, anew=True)
        late = np.resize(object_array(population.founders or [None]), count)[len(population) :]
        if len(lost):
            places = engine.space.reserve(population, lost)[1]
            population.deliver(Brood(lost, places, late, founders=True))
        engine.repertoires = None
        engine.settle(regrow=False)


def _forget_minds(population: Population) -> None:
    """Leaves no trace of a population's first minds, neither in its counts nor in its streams."""
    engine = population.engine
    for mount in population.anatomy.mind():
        engine.streams.pop(mount.path, None)
    population.causes, population.tally = [""], Tally(engine.replicas)
    population.tally.lay_out(tuple(population.anatomy.actions), engine.world.kinds)


def _random_genomes(
    engine: Engine,
    creature: Creature,
    name: str,
    brain: Brain,
    learners: Sequence[Learner] | None,
    count: int,
) -> list[Genome]:
    """A founder each. One sample shows first that they would work, and fit in memory."""
    encoding, layout = lookup(str(brain.encoding), Genome), layout_for(engine, creature, name)
    sample = encoding.for_brain(brain, layout, np.random.default_rng(0))
    rehearse(engine, creature, name, [sample], brain, learners, count)
    engine.streams.pop(stream := f"world.founders.{name}", None)
    rng = engine.stream(stream)
    return [encoding.for_brain(brain, layout, rng) for _ in range(max(count, 1))]


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, Plugin | type | str) else list(value)


def _genomes(genome: Genome | Sequence[Genome] | None) -> list[Genome]:
    if genome is None:
        return []
    genomes = [expect(item, Genome, "genome") for item in _listed(genome)]
    if len({type(item) for item in genomes}) != 1:
        raise SetupError("genome must be one genome, or a list of genomes of one class.")
    return genomes


def _name(engine: Engine, plugin: Plugin, name: str) -> str:
    check_name(name, "kind")
    if name == "world" or name in engine.processes:
        raise SetupError(f"The name {name!r} is taken. Choose another with name=.")
    for kind in engine.kinds:
        if kind.name == name and (kind in engine.terrain or not alike(kind.original, plugin)):
            raise SetupError(
                f"The kind {name!r} is already {kind.original!r}, so it cannot also be {plugin!r}. "
                "Give the new one its own name=."
            )
    return name


def _check_newcomers(
    population: Population,
    genomes: Sequence[Genome],
    brain: Brain | SavedBrain | None,
    learners: Sequence[Learner] | None,
) -> None:
    founders = [*population.founders, *genomes]
    fits = not genomes or len({type(item) for item in founders}) == bool(population.founders)
    given = population.given_brain
    if isinstance(given, SavedBrain) or isinstance(brain, SavedBrain):
        fits = fits and (brain is None or alike(brain, given))
    elif fits and (genomes or brain is not None):
        brain = brain or population.brain
        fits = alike(founders[0].design(founders, brain) if founders else brain, population.brain)
    current = [learner.mount.original for learner in population.anatomy.learners]
    if not fits or not (learners is None or alike(list(learners), current)):
        raise SetupError(
            f"The population {population.name!r} already has another brain or other learners. "
            "Give all its strains in one call, as genome=[a, b], or start another with name=."
        )
