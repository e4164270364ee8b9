"""Rehearsing instincts: a creature's own brain and learners live through a made-up moment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from alifekit.chemistry.genes import InstinctGene
from alifekit.core.engine import Population, mount_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import ACTION
from alifekit.core.state import Array, Experience, Table, index_of, traits_of


class Nursery:
    """Where some of a population's creatures rehearse, apart from the rest and from the world."""

    def __init__(self, population: Population) -> None:
        self._population, self._table = population, Table(population.table.columns)
        layout, own = population.layout, mount_of(population.brain)
        self._inputs = {
            f"{sense}.{label}": (sense, row)
            for sense, labels in layout.inputs.items()
            for row, label in enumerate(labels)
        }
        self._kept = [mount.names[name] for mount in own.walk() for name in mount.columns()]

    def check(self, gene: InstinctGene) -> None:
        """Refuses an instinct that does not fit the body."""
        if ACTION not in (heads := self._population.layout.heads):
            raise SetupError("This body has only one action, so there is nothing to teach.")
        index_of("action", gene.action, heads[ACTION].labels)
        for name, _ in gene.situation:
            if name not in self._inputs:
                raise UnknownNameError(unknown("input", name, self._inputs))

    def rehearse(self, rows: Array, lessons: Sequence[Sequence[InstinctGene]]) -> None:
        """Takes each of some rows through its instincts, in order. Only their brains change."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for place, genes in enumerate(lessons):
            groups.setdefault(tuple(gene.times for gene in genes), []).append(place)
        for times, places in groups.items():
            if times:
                with self._apart(rows[places]):
                    fresh = not self._table["age"].any()
                    for genes in zip(*(lessons[place] for place in places), strict=True):
                        self._go_through(genes, fresh)
                        fresh = False

    @contextmanager
    def _apart(self, rows: Array) -> Iterator[None]:
        """Temporarily narrows the population to these rows, since hooks act on all its members."""
        population, whole, few = self._population, self._population.table, self._table
        few.become(whole, rows)
        with traits_of(population.batch()):  # On leaving, it lines them up with everyone again.
            population.table = few
            try:
                with traits_of(population.batch()):
                    yield
            finally:
                population.table = whole
        for name in (*self._kept, "fate"):
            whole[name][..., rows] = few[name]

    def _go_through(self, genes: Sequence[InstinctGene], fresh: bool) -> None:
        population, table = self._population, self._table
        layout, brain, inputs = population.layout, population.brain, self._sensed(genes)
        learners = [(learner, mount_of(learner).batch()) for learner in population.learners]
        for learner, batch in () if fresh else learners:
            learner.restart(batch)  # Or a pending update would be credited to the rehearsal.
        for _ in range(genes[0].times):
            outputs = brain.think(mount_of(brain).batch(), inputs)
            for name, head in layout.heads.items():
                table[head.column][...] = outputs[name]
            table["action"][...] = [layout.heads[ACTION].labels.index(x.action) for x in genes]
            table["reward"][...] = [gene.reward * layout.reward_scale for gene in genes]
            table["success"].fill(True)
            brain.reflect(mount_of(brain).batch())
            for learner, batch in learners:
                learner.learn(Experience(batch, inputs, [inputs]))
            for plugin in (brain, *population.learners):
                plugin.scratch.clear()

    def _sensed(self, genes: Sequence[InstinctGene]) -> Mapping[str, Array]:
        senses = self._population.layout.inputs.items()
        inputs = {name: np.zeros((len(labels), len(genes)), np.float32) for name, labels in senses}
        for place, gene in enumerate(genes):
            for name, value in gene.situation:
                sense, row = self._inputs[name]
                inputs[sense][row, place] = value
        return inputs
