"""Imitation by clamping: a child is made to do what its teacher would."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.engine import checked_output, mount_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import (
    Brain,
    Learner,
    Plugin,
    SavedBrain,
    expect,
    parameter,
    register,
    trait,
)
from alifekit.core.state import Array, Column, Creatures, Experience, rows_to_act


@register("imitation")
@attrs.frozen
class Imitation(Learner[Any]):
    """In childhood, forces the outputs to what a teacher would do with the child's own inputs.

    The child takes the teacher's action, and its output neurons are clamped to it. It changes no
    weight itself: put a `Hebbian` learner beside it.

    Args:
        teacher: Any brain, or a saved one. By default it is the first parent's brain as it was at
            conception, of which the child carries a copy. Founders then have no teacher.
        childhood: The age at which clamping ends.
        inhibition: The option taken is held at 1, and the others this far below 0. At 0, Hebb's
            rule would never weaken an action that the teacher does not take. Only learners see
            this: along the net's own links, those neurons send 0.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"clamping"})
    teacher: Brain | SavedBrain | None = None
    childhood: float = trait(100, "the age at which clamping ends", low=0)
    inhibition: float = parameter(1.0, "how far below 0 the options not taken are held", low=0)
    taught = Column(False)
    briefed = Column(False)

    def __attrs_post_init__(self) -> None:
        unsaved = not isinstance(self.teacher, SavedBrain | None)
        if unsaved and expect(self.teacher, Brain, "teacher").needs_genome:
            raise SetupError("A teacher has no genome. Give a complete brain, or a saved one.")

    def parts(self) -> Mapping[str, Plugin]:
        if self.teacher is None:
            return {"teacher": mount_of(self.brain).original}
        brain = self.teacher.brain if isinstance(self.teacher, SavedBrain) else self.teacher
        return {"teacher": brain.fitted(self.layout)}

    def unused(self) -> Mapping[str, str]:
        orphans = self.teacher is None and self.population.sterile
        return dict.fromkeys(("childhood", "inhibition") * orphans, "nobody has a parent")

    def born(self, creatures: Creatures) -> None:
        creatures.taught = self.teacher is not None

    def restart(self, creatures: Creatures) -> None:
        """A child keeps its teacher."""

    def bequeath(self, parents: Creatures, mates: Creatures) -> Mapping[str, Array]:
        if self.teacher is not None:
            return {}
        table = self.population.table
        copies = {ours: table[theirs][..., parents.rows] for ours, theirs in self._twin_columns()}
        return {**copies, "taught": np.ones(len(parents), bool)}

    def guide(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        if (rows := rows_to_act(creatures.taught & (creatures.age < self.childhood))) is None:
            return {}
        teacher, outputs = self.part("teacher"), {}
        # Not in `born`, because the teacher's own `born` hook runs later and would undo it.
        new = rows[~creatures.briefed[rows]]
        if isinstance(self.teacher, SavedBrain) and len(new):
            teacher.imprint(mount_of(teacher).batch(new), self.teacher)
            creatures[new].briefed = True
        fates = self.stored("fate").copy()  # A teacher's own failure must not kill its pupil.
        lesson = teacher.think(mount_of(teacher).batch(), inputs)
        self.stored("fate")[...] = fates
        for name, head in self.layout.heads.items():
            outputs[name] = np.array(getattr(creatures, head.column))
            outputs[name][rows] = checked_output(self.population, head, lesson.get(name))[rows]
            self.brain.clamp(name, rows, outputs[name][rows], -self.inhibition)
        return outputs

    def learn(self, experience: Experience) -> None:
        if self._just_clamped() is not None:
            teacher = self.part("teacher")
            teacher.reflect(mount_of(teacher).batch())

    def update(self, creatures: Creatures) -> None:
        if (rows := self._just_clamped()) is not None:
            for name, head in self.layout.heads.items():
                self.brain.clamp(name, rows, getattr(creatures, head.column)[rows])

    def _just_clamped(self) -> Array | None:
        age = self.stored("age")
        return rows_to_act(self.stored("taught") & (age > 0) & (age - 1 < self.childhood))

    def _twin_columns(self) -> Iterator[tuple[str, str]]:
        """Where each of the teacher's columns is stored, and where the brain's own is."""
        teacher, brain = mount_of(self.part("teacher")), mount_of(self.brain)
        for ours, theirs in zip(teacher.walk(), brain.walk(), strict=True):
            for name in ours.columns():
                yield ours.names[name], theirs.names[name]
