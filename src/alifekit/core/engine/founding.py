"""Filling a world: the work behind `declare`, `scatter` and `populate`."""

import contextlib
import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np

from alifekit.core.engine.anatomy import Stock
from alifekit.core.engine.births import MAX_CREATURES
from alifekit.core.engine.conception import drawn_founders
from alifekit.core.engine.deaths import discard
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind, ProcessKind
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.population import Population
from alifekit.core.engine.turnover import deliver, settle
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.genome import NON_VIABLE, Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.interfaces.process import Process
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.plugin import Plugin, expect
from alifekit.core.registry import check_name, lookup, name_of, registered_name
from alifekit.core.state.arrays import Array, object_array
from alifekit.core.state.batch import ALL
from alifekit.core.state.tally import Tally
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
    genomes = _genomes(genome)
    if name in engine.populations:
        population = engine.populations[name]
        _check_newcomers(population, genomes, brain, learners)
        genomes = population._fitted(genomes)
        if genomes and engine.tick:
            population._binding.genome.vet(genomes)
        genomes = genomes or list(population.founders)
        population.table.check_room(len(population) + len(placement.replicas))
    else:
        if not genomes and (brain is None or (isinstance(brain, Brain) and brain.needs_genome)):
            genomes = _genomes(creature.default_genome())
            if brain is not None and not (genomes and genomes[0].describes(brain)):
                count = len(placement.replicas)
                genomes = _random_genomes(engine, creature, name, brain, learners, count)
        elif genomes and isinstance(brain, Brain) and brain.needs_genome:
            count = max(len(placement.replicas), len(genomes))
            genomes = _with_minds(engine, creature, name, genomes, brain, learners, count)
        population = Population(engine, name, creature, Stock.of(name, genomes, brain, learners))
        population._expected = len(placement.replicas)
        engine.add_kinds(population)
        genomes = list(population.founders)
    if placement.region is not None and genomes:
        _note_natives(population, placement.region, genomes)
    dealt = dealt_out(genomes or [None], len(placement.replicas), engine.stream("world.dealing"))
    with engine.running_hooks():
        places = placement.take_places(population)
        _found(population, placement.replicas, places, dealt)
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
    return dry_run(engine, creature, name, (), _Idle(), (), 0).layout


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
    trial = Population(engine, name, creature, Stock.of(name, genomes, brain, learners))
    trial._expected = count
    trial._bind()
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
    kind = ProcessKind(engine, name, process)
    with engine.rebinding([]):
        kind._bind()
        kind._call("born", ALL)
    engine.processes[name] = kind
    engine.changed()


def replace_founders(
    population: Population, genomes: Sequence[Genome], learners: Sequence[Learner] | None = None
) -> Array:
    """Gives a population that has not yet run other founders, dealt out replica by replica.

    Those who are there already keep their places and bodies, and any more are placed at random.
    Any `learners` replace theirs. A saved brain gives way to genomes that build their own.

    Returns:
        The id that each genome went to. One that is not viable is dead already.
    """
    engine, table, old = population._engine, population.table, population._binding.stock
    each = len(genomes) // engine.replicas
    order = np.lexsort((table["id"], table["replica"]))
    replicas = table["replica"][order]
    ranks = np.arange(len(order)) - replicas.searchsorted(replicas)
    missing = np.maximum(each - np.bincount(replicas, minlength=engine.replicas), 0)
    if (missing > engine.space.room(True)).any():
        raise NoRoomError(f"There is no room for {each:,} creatures in one world.")
    dealt, kept = object_array(_genomes(genomes)).reshape(engine.replicas, each), ranks < each
    brain, same_class = old.brain, [*map(type, old.founders[:1])] == [type(genomes[0])]
    if isinstance(brain, SavedBrain) and not same_class:
        brain = brain if type(genomes[0]).design(genomes, brain.brain) is brain.brain else None
    stock = Stock.of(
        population.name, genomes, brain, old.learners if learners is None else learners
    )
    if learners:  # These must not give way as the old ones do.
        body = cast(Creature, population.original)
        dry_run(engine, body, population.name, genomes[:1], brain, learners, 0)
    if population.regional and not kept.all():  # The first would all be of one region.
        order = np.lexsort((engine.stream("world.dealing").random(len(order)), table["replica"]))
        order = order[np.lexsort((table["id"][order], ~kept, replicas))]
    ids: Array = np.array(table["id"])
    with engine.running_hooks():
        discard(population, np.sort(order[~kept]))
        by_id = dict(
            zip(ids[order[kept]].tolist(), dealt[replicas[kept], ranks[kept]], strict=True)
        )
        _restock(population, stock, object_array([by_id[one] for one in table["id"].tolist()]))
        dealt = object_array(population.founders).reshape(dealt.shape)
        late = np.arange(each) >= (each - missing)[:, None]
        places = engine.space.reserve(population, late.nonzero()[0])[1]
        _found(population, late.nonzero()[0], places, dealt[late])
        ids = population.table["id"]
        ids = ids[np.lexsort((ids, population.table["replica"]))]
        settle(engine)
    return ids


def replace_brain(
    population: Population, brain: Brain | SavedBrain, learners: Sequence[Learner] | None = None
) -> None:
    """Gives a population that has not yet run another kind of brain, by default with its learners.

    Founders whose old genomes were not viable are placed again.
    """
    engine, name, genomes = population._engine, population.name, []
    lost = np.arange(engine.replicas).repeat(population.tally.deaths_by_cause.get(NON_VIABLE, 0))
    count, body = len(population) + len(lost), cast(Creature, population.original)
    if isinstance(brain, Brain) and brain.needs_genome:
        genomes = _random_genomes(engine, body, name, brain, learners, count)
    else:
        dry_run(engine, body, name, (), brain, learners, count)
    stock = Stock.of(name, genomes, brain, learners)
    with engine.running_hooks():
        dealt = np.resize(object_array(genomes or [None]), count)
        _restock(population, stock, dealt[population.rows_by_id().argsort()])
        late = np.resize(object_array(population.founders or [None]), count)[len(population) :]
        if len(lost):
            places = engine.space.reserve(population, lost)[1]
            _found(population, lost, places, late)
        settle(engine)
    population._first_stock = None  # This mind now counts as the one first given.


def replaced_parts(population: Population) -> set[str]:
    """Which of `"genome"`, `"brain"` and `"learner"`, as first given, have since been lost.

    Genomes of the founders' own class may descend from them, so those do not count.
    """
    old, new = population._first_stock, population._binding.stock
    if old is None:
        return set()
    lost = {
        "genome": [*map(type, old.founders[:1])] != [*map(type, new.founders[:1])],
        "brain": old.brain is not new.brain,
        "learner": old.learners is not new.learners,
    }
    if lost["genome"] and new.founders and isinstance(old.brain, Brain):
        with contextlib.suppress(SetupError):  # Genomes that need the brain given do not lose it.
            lost["brain"] |= alike(new.design, type(new.founders[0]).design(new.founders, None))
    return {part for part, is_lost in lost.items() if is_lost}


def place_founders(population: Population, homes: Array) -> None:
    """Adds one founder at once in each of `homes` that has room. See `Population.add_founders`."""
    engine = population._engine
    with engine.running_hooks():
        placed, places = engine.space.reserve(population, homes)
        numbers = drawn_founders(population, homes := homes[placed])
        genomes = object_array(population.founders or [None])[numbers]
        _found(population, homes % engine.replicas, places, genomes)
        settle(engine)


def vary_traits(population: Population, paths: Iterable[str]) -> None:
    """Gives each member its own value of some traits, as if genes set them."""
    population._varied = tuple(paths)
    with population._engine.rebinding([population]):
        population._bind()


def _found(population: Population, replicas: Array, places: Array, genomes: Array) -> None:
    """Has founders born at places that are reserved for them."""
    slots = population._admit(genomes)
    (conceived := population._binding.conceived).add(
        len(slots), replica=replicas, place=places, slot=slots, founder=True
    )
    deliver(population)
    conceived.shrink()


def _restock(population: Population, stock: Stock, dealt: Array) -> None:
    """Gives the members new minds, with no trace of the first in the counts or in the streams."""
    engine = population._engine
    population._first_stock = population._first_stock or population._binding.stock
    for mount in population._binding.private:
        engine.streams.pop(mount.path, None)
    population._natives, population.tally = {}, Tally(engine.replicas)
    population.tally.lay_out(tuple(population.actions), engine.world.kinds)
    population.tally.born(population.table["replica"], np.ones(len(population), bool))
    population._bind(stock, dealt)
    engine.schedule = None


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
    minds = _random_genomes(engine, creature, name, brain, learners, count)
    joined = [
        body.joined_with(mind) for body, mind in zip(itertools.cycle(genomes), minds, strict=False)
    ]
    return genomes if None in joined else cast(list[Genome], joined)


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
        design = population._binding.stock.design
        brain = brain or design
        fits = alike(founders[0].design(founders, brain) if founders else brain, design)
    current = [learner._mount.original for learner in population.learners]
    if not fits or not (learners is None or alike(list(learners), current)):
        raise SetupError(
            f"The population {population.name!r} already has another brain or other learners. "
            "Give all its strains in one call, as genome=[a, b], or start another with name=."
        )
