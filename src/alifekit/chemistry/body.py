"""The creature that runs on a chemistry."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from alifekit.chemistry import kinetics, paths
from alifekit.chemistry.genes import ALWAYS, DEATH, STAGE, ChemicalGene, ChemistryGene, InstinctGene
from alifekit.chemistry.instincts import Nursery
from alifekit.chemistry.plan import FIRST_STAGE, Plan
from alifekit.chemistry.text import chemical_genes
from alifekit.core.engine import mount_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Creature, Drive, Layout, Sense, expect, register, trait
from alifekit.core.primitives import numpy_only
from alifekit.core.state import Array, Column, Creatures, rows_where
from alifekit.genetics.strands.genes import ConnectionGene, LobeGene
from alifekit.genetics.strands.genome import StrandGenome

PLEASURE, PUNISHMENT = "pleasure", "punishment"


def _genes(given: str | Iterable[Any]) -> tuple[ChemistryGene, ...]:
    if isinstance(given, str):
        return chemical_genes(given)
    if (items := tuple(given)) and all(isinstance(item, str) for item in items):
        return chemical_genes("\n".join(items))
    return tuple(expect(item, ChemistryGene, "Each part of a chemistry") for item in items)


@register("chemical-drive")
@attrs.frozen
class ChemicalDrive(Drive):
    """Makes a chemical a drive, so that `Urges` senses it and `Mating` can be paid in it."""

    high = 1.0
    name: str
    valence: float = trait(0.0, "reward for each unit gained")

    def urge(self, level: Array) -> Array:
        return level + 0


@register("chemical-creature")
@attrs.frozen(kw_only=True)
class ChemicalCreature(Creature):
    """A body in which chemicals react, decay, and act on the rest of it, as its genes say.

    Each chemical is a column, so an object gives one by `event.actors.starch += 0.2`. After the
    actions of a tick, emitters emit, reactions run, and receptors act. The reward is then the level
    of the chemical `pleasure` less that of `punishment`, besides what the drives give. Chemicals
    decay at the start of the next tick.

    Args:
        chemistry: Its genes, or their text. They work in any creature whose genome lacks their
            loci. The default genome has all that are not `fixed`.
    """

    chemistry: tuple[ChemistryGene, ...] = attrs.field(default=(), converter=_genes, kw_only=True)

    @property
    def genes(self) -> tuple[ChemistryGene, ...]:
        """The genes of this body's chemistry that are not `fixed`, for `genome.with_genes`."""
        return tuple(gene for gene in self.chemistry if not gene.fixed)

    def default_genome(self) -> StrandGenome:
        """A diploid with these `genes`, and with every sense linked to every output."""
        senses = [name for name, part in self.parts().items() if isinstance(part, Sense)]
        heads = ["Action"] * (sum(not action.always for action in self.actions) > 1)
        heads += {head.name: None for action in self.actions for head in action.heads()}
        links = (ConnectionGene(sense, head, evolves=True) for sense in senses for head in heads)
        return StrandGenome([*map(LobeGene, senses + heads), *links, *self.genes])

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        plan, population = self._plan, self._population
        for name in {*plan.chemicals} & population.drives.keys():
            if (population.drives[name].low, population.drives[name].high) != (0, 1):
                raise SetupError(f"{name} is a chemical, so as a drive it must go from 0 to 1.")
        columns = {name: Column(0.0) for name in plan.chemicals if name not in population.drives}
        columns["stage"] = Column(0, options=plan.stages, doc="its stage of life")
        columns["instinct:due"] = Column(0, shape=1)  # The first stage yet to be rehearsed.
        columns[self._built] = Column(False, shape=1)
        for lobe, neurons in paths.lobes_of(plan.targets, population.brain).items():
            columns[f"held:{lobe}"] = Column(False, shape=[neurons])
            columns[f"holding:{lobe}"] = Column(0.0, shape=[neurons], dtype=np.float32)
        return {**super().columns(layout), **columns, **plan.columns()}

    def check(self) -> None:
        super().check()
        _ = self._sources, self._targets
        for gene in self._plan.instincts:
            with _inside(gene.locus):
                self._nursery.check(gene)
        # Its founders' genomes may have been replaced by some that have no chemistry.
        if (rows := rows_where(~self.stored(self._built)[0])) is not None:
            self._build(self._population.batch(rows))

    def born(self, creatures: Creatures) -> None:
        numpy_only("its chemistry is built from genes that are Python objects")
        self._build(creatures)
        super().born(creatures)

    def update(self, creatures: Creatures) -> None:
        if self._plan.instincts and self._population.learners:
            due = self.stored("instinct:due")[0] <= self.stored("stage")
            if due.any():
                self._rehearse(creatures[due])
        for name, level in zip(
            self._plan.chemicals, self._levels() * self.stored("chemical:kept"), strict=True
        ):
            self.stored(name)[...] = level
        super().update(creatures)

    def acted(self, creatures: Creatures) -> None:
        super().acted(creatures)
        plan, stage = self._plan, self.stored("stage").astype(float)
        terms = stage, self.stored, np.arange(len(creatures))
        levels = self._levels()
        if plan.room["emitter"]:
            sources = np.stack([self._read(place, stage) for place in self._sources])
            levels = kinetics.bounded(levels + kinetics.emitted(sources, *terms))
        if plan.room["reaction"]:
            levels = kinetics.bounded(levels + kinetics.reacted(levels, *terms))
        for name, level in zip(plan.chemicals, levels, strict=True):
            self.stored(name)[...] = level
        if plan.room["receptor"]:
            for target in zip(self._targets, *kinetics.received(levels, *terms), strict=True):
                self._set(creatures, *target)

    def reward(self, creatures: Creatures, changes: Mapping[str, Array]) -> Array:
        reward = super().reward(creatures, changes)
        for name, sign in ((PLEASURE, 1), (PUNISHMENT, -1)):
            if name in self._plan.chemicals:
                reward = reward + sign * self.stored(name)
        return reward

    def expressed(self, creatures: Creatures) -> list[list[ChemistryGene]]:
        """The genes that work in each of some creatures, after dominance."""
        found = StrandGenome.expressed(creatures) if self._plan.heritable else [()] * len(creatures)
        return [*map(self._plan.genes, creatures.genome, found)]

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        """What the viewer shows of one creature's body: `"levels"` to chart, and a table."""
        stages, stage = self._plan.stages, self.stored("stage")[creature.rows].item()
        rows = []
        for gene in self.expressed(creature)[0]:
            if not isinstance(gene, ChemicalGene):
                off = gene.until and stage >= stages.index(gene.until)
                state = "later" if stage < stages.index(gene.stage or FIRST_STAGE) else "on"
                rows.append([str(gene), "over" if off else state])
        levels = {name: self.stored(name)[creature.rows].item() for name in self._plan.chemicals}
        return {
            "title": "Chemistry",
            "levels": levels,
            "columns": ["its genes, as expressed", "now"],
            "rows": rows,
        }

    @property
    def _population(self) -> Any:
        return mount_of(self).kind

    @cached_property
    def _plan(self) -> Plan:
        return Plan(self.chemistry, self._population.founders)

    @cached_property
    def _nursery(self) -> Nursery:
        return Nursery(self._population)

    @property
    def _built(self) -> str:
        return "built:from genes" if self._plan.heritable else "built:from the body"

    @cached_property
    def _sources(self) -> tuple[paths.Place | None, ...]:
        return tuple(
            None if path == ALWAYS else self._find(path, False) for path in self._plan.sources
        )

    @cached_property
    def _targets(self) -> tuple[paths.Place | str, ...]:
        switches = STAGE, DEATH
        return tuple(
            x if x.startswith(switches) else self._find(x, True) for x in self._plan.targets
        )

    def _find(self, path: str, setting: bool) -> paths.Place:
        with _inside(f"{'receptor that sets' if setting else 'emitter that reads'} {path}"):
            if setting and path in self._plan.chemicals:
                raise SetupError("It is a chemical. Make it by a reaction or an emitter.")
            return paths.find(path, self._population, setting)

    def _levels(self) -> Array:
        return kinetics.bounded(np.stack([self.stored(name) for name in self._plan.chemicals]))

    def _read(self, place: paths.Place | None, like: Array) -> Array:
        if place is None:
            return np.ones_like(like)
        values = self._population.table[place.column]
        values = values if place.row is None else values[place.row]
        found: Array = values if place.option is None else values == place.option
        return found.astype(float)

    def _set(
        self, creatures: Creatures, place: paths.Place | str, values: Array, on: Array
    ) -> None:
        if isinstance(place, str):
            name, met = place.partition(".")[2], on & (values > 0)
            if place.startswith(DEATH):
                creatures[met].kill(name)
            else:
                stage = self.stored("stage")
                stage[...] = np.maximum(stage, met * self._plan.stages.index(name))
            return
        column = self.stored(place.column)
        column = column if place.row is None else column[place.row]
        values = values > 0 if column.dtype == bool else values.clip(*place.limits)
        column[...] = np.where(on, values, column)
        if place.held:
            self.stored(place.held)[place.row] = on

    def _build(self, creatures: Creatures) -> None:
        plan, known = self._plan, dict[tuple[int, ...], Mapping[str, Any]]()
        everyone = self.expressed(creatures)  # Held, so that no id passes to another gene.
        found = [
            known.get(key := tuple(map(id, genes))) or known.setdefault(key, plan.values(genes))
            for genes in everyone
        ]
        rows = creatures.selector
        distinct = found if len(known) > 1 else found[:1]
        for name in self._wiring if found else ():
            column = self.stored(name)
            if len(distinct) == 1:
                column[..., rows] = distinct[0][name][..., None] if name in distinct[0] else 0
            else:
                blank = np.zeros(column.shape[:-1])
                column[..., rows] = np.stack([values.get(name, blank) for values in distinct], -1)
        starts = np.reshape(
            [values["chemical:start"] for values in found], (-1, len(plan.chemicals))
        )
        for name, start in zip(plan.chemicals, starts.T, strict=True):
            self.stored(name)[rows] = start
        self.stored(self._built)[:, rows] = True
        if plan.heritable:
            self.stored("chemistry_genes")[rows] = [*map(len, everyone)]

    @cached_property
    def _wiring(self) -> tuple[str, ...]:
        return tuple(self._plan.columns())

    def _rehearse(self, creatures: Creatures) -> None:
        rows, stages, lessons = creatures.rows, self._plan.stages, []
        due, reached = self.stored("instinct:due")[0], self.stored("stage")
        for row, genes in zip(rows.tolist(), self.expressed(creatures), strict=True):
            now = stages[due[row] : reached[row] + 1]
            instincts = (gene for gene in genes if isinstance(gene, InstinctGene))
            lessons.append([gene for gene in instincts if (gene.stage or FIRST_STAGE) in now])
        due[rows] = self._plan.next_lessons[reached[rows]]
        self._nursery.rehearse(rows, lessons)


@contextmanager
def _inside(place: str) -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise type(error)(f"In the chemistry, at {place!r}: {error}") from None
