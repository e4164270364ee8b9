"""Filling a world: the work behind `declare`, `scatter` and `populate`."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from alifekit.core.engine.anatomy import Stock
from alifekit.core.engine.births import MAX_CREATURES
from alifekit.core.engine.choice import compiled_loops
from alifekit.core.engine.conception import drawn_founders
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind, ProcessKind
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.population import Population
from alifekit.core.engine.turnover import deliver, settle
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.interfaces.process import Process
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.plugin import Plugin, expect
from alifekit.core.registry import check_name, lookup, name_of, registered_name
from alifekit.core.state.arrays import Array, object_array
from alifekit.core.state.batch import ALL
from alifekit.io.codec import alike


class Placement:
    """How many things to place and where, checked before anything changes."""

    def __init__(
        self,
        engine: Engine,
        count: Any,
        density: Any,
        at: Any,
        replica: int | None,
        mobile: bool,
        region: str | None = None,
    ) -> None:
        engine.check_idle("be added to")
        engine.catch_up()
        if sum(option is not None for option in (count, density, at)) != 1:
            raise SetupError("Give exactly one of count=, density= and at=.")
        self.engine, space = engine, engine.space
        chosen = np.arange(engine.replicas)
        if replica is not None:
            chosen = chosen[[whole_number("replica", replica, 0, engine.replicas - 1)]]
        if at is not None and region is not None:
            raise SetupError("Give at= or region=, not both.")
        self.region, self._region = region, None if region is None else space.region_number(region)
        area = space.area if self._region is None else space.region_area(self._region)
        self.places = None if at is None else space.locate(at, chosen, mobile)
        if self.places is not None:
            count = self.places.shape[-1] // len(chosen)
        elif density is not None:
            Rule(float, 0, 1).check("density", density)
            count = round(density * area)
        self.each = whole_number("count", count)
        if at is None and self.each > (room := self._room(mobile)[chosen].min()):
            raise NoRoomError(
                f"There is no room for {self.each:,} more things: only {room:,} of the "
                f"{area:,} places{f' of {region}' * bool(region)} are free."
            )
        self.replicas = np.repeat(chosen, self.each)

    def check_creatures(self) -> None:
        if len(self.replicas) + sum(map(len, self.engine.populations.values())) > MAX_CREATURES:
            raise SetupError(f"A world can start with at most {MAX_CREATURES:,} creatures.")

    def take_places(self, kind: Kind) -> Array:
        if self.places is not None:
            return self.places
        space, homes = self.engine.space, self.replicas
        if self._region is not None:
            homes = space.home(homes, self._region)
            if not kind.regional:  # Compiled regrowth must hear of it.
                kind.regional, self.engine.schedule = True, None
        with compiled_loops(len(homes), least=2000):
            return space.reserve(kind, homes)[1]

    def _room(self, mobile: bool) -> Array:
        space = self.engine.space
        return space.room(mobile) if self._region is None else space.room_in(self._region, mobile)


def object_kind(engine: Engine, plugin: ObjectType, name: str | None) -> ObjectKind:
    """Finds the kind with this name, or adds it."""
    name = _kind_name(engine, expect(plugin, ObjectType, "The kind of object"), name)
    if name not in engine.objects:
        engine.add_kinds(ObjectKind(engine, name, plugin))
    return engine.objects[name]


def scatter(placement: Placement, kind: ObjectKind) -> None:
    """Places objects."""
    if placement.each:
        with placement.engine.running_hooks():
            kind._add(placement.replicas, placement.take_places(kind))
            settle(placement.engine)


def populate(
    placement: Placement,
    creature: Creature,
    name: str | None,
    genome: Genome | Sequence[Genome] | None,
    brain: Brain | SavedBrain | None,
    learners: Sequence[Learner] | None,
) -> Population:
    """Places founders in the population with this name, which is added if it is new."""
    engine = placement.engine
    name = _kind_name(engine, expect(creature, Creature, "The creature"), name)
    placement.check_creatures()
    if not isinstance(brain, SavedBrain | None):
        expect(brain, Brain, "brain")
    if learners is not None:
        learners = tuple(expect(item, Learner, "Each of learners") for item in _listed(learners))
    genomes = listed_genomes(genome)
    if name in engine.populations:
        population = engine.populations[name]
        _check_newcomers(population, genomes, brain, learners)
        if placement.region is None:  # A region's founders get columns for their genes.
            _check_new_genes(population, genomes)
        genomes = population._fitted(genomes)
        if genomes and engine.tick:
            population._binding.genome.vet(genomes)
        genomes = genomes or list(population.founders)
        population.table.check_room(len(population) + len(placement.replicas))
    else:
        if not genomes and (brain is None or (isinstance(brain, Brain) and brain.needs_genome)):
            genomes = listed_genomes(creature.default_genome())
            if brain is not None and not (genomes and genomes[0].describes(brain)):
                count = len(placement.replicas)
                genomes = random_genomes(engine, creature, name, brain, learners, count)
        elif genomes and isinstance(brain, Brain) and brain.needs_genome:
            count = max(len(placement.replicas), len(genomes))
            genomes = _with_minds(engine, creature, name, genomes, brain, learners, count)
        population = Population(engine, name, creature, Stock.of(genomes, brain, learners))
        population._expected = len(placement.replicas)
        engine.add_kinds(population)
        genomes = list(population.founders)
    if placement.region is not None and genomes:
        _note_natives(population, placement.region, genomes)
    dealt = dealt_out(genomes or [None], len(placement.replicas), engine.stream("world.dealing"))
    with engine.running_hooks():
        places = placement.take_places(population)
        found(population, placement.replicas, places, dealt)
        settle(engine)
    return population


def dealt_out(genomes: Sequence[Any], count: int, rng: np.random.Generator) -> Array:
    """The genomes of `count` founders: the given ones in turn or, of too many, a random sample."""
    if 0 < count < len(genomes):
        return object_array(genomes)[np.sort(rng.choice(len(genomes), count, replace=False))]
    return np.resize(object_array(genomes), count)


def _note_natives(population: Population, region: str, genomes: Sequence[Genome]) -> None:
    """Counts some genomes among the founders, and as those of a region."""
    known = {founder.digest for founder in population.founders}
    if new := {genome.digest: genome for genome in genomes if genome.digest not in known}:
        with population._engine.rebinding([population]):
            anatomy = population._binding = copy.copy(population._binding)
            anatomy.stock = anatomy.stock._replace(founders=(*population.founders, *new.values()))
            population._bind()
    numbers = {founder.digest: number for number, founder in enumerate(population.founders)}
    natives = {*population._natives.get(region, ()), *(numbers[one.digest] for one in genomes)}
    population._natives[region] = sorted(natives)


def layout_for(engine: Engine, creature: Creature, name: str | None) -> Layout:
    """Mounts a body on trial, to see what it publishes."""
    name = _kind_name(engine, expect(creature, Creature, "The creature"), name)
    trial = Population(engine, name, creature, Stock.of((), None, ()))
    trial._binding.mount_body(trial, tuple(dict.fromkeys([*engine.layout.kinds, name])))
    return trial.layout


def dry_run(
    engine: Engine,
    creature: Creature,
    name: str | None,
    genomes: Sequence[Genome],
    brain: Brain | SavedBrain | None,
    learners: Sequence[Learner] | None,
    count: int,
) -> Population:
    """Binds a population outside the world, and raises if `count` of them could not be placed."""
    name = _kind_name(engine, expect(creature, Creature, "The creature"), name)
    trial = Population(engine, name, creature, Stock.of(genomes, brain, learners))
    trial._expected = count
    trial._bind()
    return trial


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
    kind = ProcessKind(engine, name, process)
    with engine.rebinding([]):
        kind._bind()
        kind._call("born", ALL)
    engine.processes[name] = kind
    engine.changed()


def place_founders(population: Population, homes: Array) -> None:
    """Adds one founder at once in each of `homes` that has room. See `Population.add_founders`."""
    (engine := population._engine).catch_up()
    with engine.running_hooks():
        placed, places = engine.space.reserve(population, homes)
        numbers = drawn_founders(population, homes := homes[placed])
        genomes = object_array(population.founders or [None])[numbers]
        found(population, homes % engine.replicas, places, genomes)
        settle(engine)


def vary_traits(population: Population, paths: Iterable[str]) -> None:
    """Gives each member its own value of some traits, as if genes set them."""
    population._varied = tuple(paths)
    with population._engine.rebinding([population]):
        population._bind()


def found(population: Population, replicas: Array, places: Array, genomes: Array) -> None:
    """Has founders born at places that are reserved for them."""
    slots = population._admit(genomes)
    (conceived := population._binding.conceived).add(
        len(slots), replica=replicas, place=places, slot=slots, founder=True
    )
    population.dealt = genomes
    try:
        deliver(population)
    finally:
        population.dealt = ()
    conceived.shrink()


def random_genomes(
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
    dry_run(engine, creature, name, [sample], brain, learners, count)
    engine.streams.pop(stream := f"world.founders.{name}", None)
    rng = engine.stream(stream)
    return [encoding.for_brain(brain, layout, rng) for _ in range(max(count, 1))]


def _with_minds(
    engine: Engine,
    creature: Creature,
    name: str,
    genomes: list[Genome],
    brain: Brain,
    learners: Sequence[Learner] | None,
    count: int,
) -> list[Genome]:
    """Gives each founder a random genome for its brain, where those given are only for the body."""
    if genomes[0].describes(brain):
        return genomes
    minds = random_genomes(engine, creature, name, brain, learners, count)
    joined = [
        body.joined_with(mind) for body, mind in zip(itertools.cycle(genomes), minds, strict=False)
    ]
    return genomes if None in joined else cast(list[Genome], joined)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, Plugin | type | str) else list(value)


def listed_genomes(genome: Genome | Sequence[Genome] | None) -> list[Genome]:
    if genome is None:
        return []
    genomes = _listed(genome)
    samples = {type(item): item for item in genomes}
    if len([expect(item, Genome, "genome") for item in samples.values()]) != 1:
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


def _check_new_genes(population: Population, genomes: Sequence[Genome]) -> None:
    if genomes:
        paths, columns = genomes[0].trait_paths(genomes), genomes[0].body_columns(genomes)
        lacking = {path.partition("[")[0] for path in paths} - {*population.trait_rules}
        if lacking := lacking | (columns.keys() - set(population.columns)):
            raise SetupError(
                f"No founder of {population.name!r} has a gene for {min(lacking)}. Give all its "
                "strains in one call, as genome=[a, b], or start another with name=."
            )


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
        design = population._binding.stock.design
        brain = brain or design
        fits = alike(founders[0].design(founders, brain) if founders else brain, design)
    current = [learner._mount.original for learner in population.learners]
    if not fits or not (learners is None or alike(list(learners), current)):
        raise SetupError(
            f"The population {population.name!r} already has another brain or other learners. "
            "Give all its strains in one call, as genome=[a, b], or start another with name=."
        )
