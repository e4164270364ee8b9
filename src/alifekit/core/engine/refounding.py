"""Giving a population that has not yet run other founders, or another kind of mind."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from alifekit.core.engine.anatomy import Stock
from alifekit.core.engine.deaths import discard
from alifekit.core.engine.founding import dry_run, found, listed_genomes, random_genomes
from alifekit.core.engine.mount import parameter_paths
from alifekit.core.engine.population import Population
from alifekit.core.engine.turnover import settle
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.genome import NON_VIABLE, Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.state.arrays import Array, object_array
from alifekit.core.state.tally import Tally
from alifekit.io.codec import alike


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
    dealt, kept = object_array(listed_genomes(genomes)).reshape(engine.replicas, each), ranks < each
    brain, same_class = old.brain, [*map(type, old.founders[:1])] == [type(genomes[0])]
    if isinstance(brain, SavedBrain) and not same_class:
        brain = brain if type(genomes[0]).design(genomes, brain.brain) is brain.brain else None
    is_one = not population.sterile and all(one is genomes[0] for one in genomes)
    founders = genomes[:1] if is_one else genomes  # Each founder's genome takes a slot for good.
    stock = Stock.of(founders, brain, old.learners if learners is None else learners)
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
        dealt = np.resize(object_array(population.founders), dealt.shape)
        late = np.arange(each) >= (each - missing)[:, None]
        places = engine.space.reserve(population, late.nonzero()[0])[1]
        found(population, late.nonzero()[0], places, dealt[late])
        ids = population.table["id"]
        ids = ids[np.lexsort((ids, population.table["replica"]))]
        settle(engine)
    return ids


def replace_brain(
    population: Population, brain: Brain | SavedBrain, learners: Sequence[Learner] | None = None
) -> None:
    """Gives a population that has not yet run another kind of brain, by default with its learners.

    The genes for the body stay. Founders whose old genomes were not viable are placed again.
    """
    engine, name, genomes = population._engine, population.name, []
    lost = np.arange(engine.replicas).repeat(population.tally.deaths_by_cause.get(NON_VIABLE, 0))
    count, body = len(population) + len(lost), cast(Creature, population.original)
    if isinstance(brain, Brain) and brain.needs_genome:
        genomes = random_genomes(engine, body, name, brain, learners, count)
    else:
        dry_run(engine, body, name, (), brain, learners, count)
    if bodies := _bodies(population, count):
        pairs = zip(bodies, genomes, strict=False)
        genomes = [body.joined_with(mind) for body, mind in pairs] if genomes else bodies
    stock = Stock.of(genomes, brain, learners)
    with engine.running_hooks():
        dealt = np.resize(object_array(genomes or [None]), count)
        _restock(population, stock, dealt[population.rows_by_id().argsort()])
        late = np.resize(object_array(population.founders or [None]), count)[len(population) :]
        if len(lost):
            places = engine.space.reserve(population, lost)[1]
            found(population, lost, places, late)
        settle(engine)
    population._first_stock = None  # This mind now counts as the one first given.


def replaced_parts(population: Population) -> set[str]:
    """Which of `"genome"`, `"body"`, `"brain"` and `"learner"`, as first given, have been lost.

    Genomes of the founders' own class may descend from them, so those do not count.
    """
    old, new = population._first_stock, population._binding.stock
    if old is None:
        return set()
    lost = {
        "genome": [*map(type, old.founders[:1])] != [*map(type, new.founders[:1])],
        "body": bool(old.founders) and not any(one.strand_genome for one in new.founders[:1]),
        "brain": old.brain is not new.brain,
        "learner": old.learners is not new.learners,
    }
    if lost["genome"] and new.founders and isinstance(old.brain, Brain):
        with contextlib.suppress(SetupError):  # Genomes that need the brain given do not lose it.
            lost["brain"] |= alike(new.design, type(new.founders[0]).design(new.founders, None))
    return {part for part, is_lost in lost.items() if is_lost}


def _restock(population: Population, stock: Stock, dealt: Array) -> None:
    """Gives the members new minds, with no trace of the first in the counts or in the streams."""
    engine = population._engine
    population._first_stock = population._first_stock or population._binding.stock
    for mount in population._binding.private:
        engine.streams.pop(mount.path, None)
    population._natives, population.tally = {}, Tally(engine.replicas)
    population.tally.lay_out(population.choices, population._binding.rules, engine.world.kinds)
    population.tally.born(population.table["replica"], np.ones(len(population), bool))
    population._bind(stock, dealt)
    engine.schedule = None


def _bodies(population: Population, count: int) -> list[Any]:
    """The genes for the body of each member, in the order of their ids, and then of founders.

    It is empty if they have none.
    """
    if not (founders := population.founders) or founders[0].strand_genome is None:
        return []
    anatomy, name = population._binding, population.name
    known = parameter_paths(one for one in anatomy.mounts if one not in anatomy.private)
    paths = {*known, *(path.removeprefix(f"{name}.") for path in known)}
    own = population.members.genome[population.rows_by_id()] if len(founders) > 1 else ()
    genomes = [*itertools.islice(itertools.chain(own, itertools.cycle(founders)), max(count, 1))]
    distinct = {id(genome): genome.strand_genome for genome in genomes}
    bodies = {key: strands.for_body(paths) for key, strands in distinct.items()}
    has_genes = any(body.loci.names for body in bodies.values())
    return [bodies[id(genome)] for genome in genomes] if has_genes else []
