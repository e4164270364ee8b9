"""Recording what creatures sense and do, and keeping the part that is worth imitating."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Choice, Layout, Observer
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.state import Array, Experience, kind_of
from alifekit.core.world import World

MAX_SAMPLES = 20_000_000


@attrs.frozen(eq=False)
class Samples:
    """Steps of some lives, with the steps on the last axis. Index it to select some.

    Attributes:
        inputs: For each sense, `(labels, n)`.
        outputs: For each head, the index chosen or the number, `(n,)`.
        reward: `(n,)`.
        id: Whose step it was, `(n,)`.
        age: The creature's age after the step, `(n,)`.
        layout: The names of the inputs and the options.
    """

    inputs: Mapping[str, Array]
    outputs: Mapping[str, Array]
    reward: Array
    id: Array
    age: Array
    layout: Layout

    def __len__(self) -> int:
        return len(self.id)

    def __getitem__(self, key: Any) -> "Samples":
        inputs, outputs = (
            {k: v[..., key] for k, v in x.items()} for x in (self.inputs, self.outputs)
        )
        return Samples(inputs, outputs, self.reward[key], self.id[key], self.age[key], self.layout)

    def aligned(self, layout: Layout) -> "Samples":
        """The same steps in the order of another body, which must have the same names."""
        if odd := _names(self.layout) ^ _names(layout):
            raise SetupError(
                "The samples do not fit this body: only one of the two has "
                f"{', '.join(sorted(odd))}."
            )
        inputs = {
            name: self.inputs[name][[self.layout.inputs[name].index(label) for label in labels]]
            for name, labels in layout.inputs.items()
        }
        outputs = dict(self.outputs)
        for name, head in layout.heads.items():
            if isinstance(head, Choice):
                numbers = [head.options.index(option) for option in self.layout.heads[name].labels]
                outputs[name] = np.array(numbers)[outputs[name]]
        return attrs.evolve(self, inputs=inputs, outputs=outputs, layout=layout)

    def useful(self, before: int = 3, survivors: float = 0.0) -> "Samples":
        """Keeps each rewarded step, and the steps of that creature just before it.

        Args:
            before: How many steps before.
            survivors: Also keep every step of this share of the creatures, the longest lived.
        """
        Rule(float, 0, 1).check("survivors", survivors)
        keys = self.id * (self.age.max(initial=0) + whole_number("before", before) + 1) + self.age
        goals = np.append(np.sort(keys[self.reward > 0]), np.iinfo(np.int64).max)
        keep = goals[goals.searchsorted(keys)] - keys <= before
        lives, owner = np.unique(self.id, return_inverse=True)
        spans = np.zeros(len(lives), int)
        np.maximum.at(spans, owner, self.age)
        eldest = np.argsort(-spans, kind="stable")[: round(survivors * len(lives))]
        return self[keep | np.isin(owner, eldest)]


def _names(layout: Layout) -> set[str]:
    groups = [*layout.inputs.items(), *((k, head.labels) for k, head in layout.heads.items())]
    return {f"{name}.{label}" for name, labels in groups for label in labels}


class _Collector(Observer):
    def __init__(self, population: str) -> None:
        self._population = population
        self.ticks: list[Samples] = []

    def experienced(self, experience: Experience) -> None:
        creatures = experience.creatures
        if creatures.kind == self._population:
            heads = kind_of(creatures).layout.heads.values()
            outputs = {head.name: getattr(creatures, head.column) for head in heads}
            everyone = Samples(
                experience.inputs,
                outputs,
                creatures.reward,
                creatures.id,
                creatures.age,
                kind_of(creatures).layout,
            )
            self.ticks.append(everyone[np.arange(len(creatures))])  # Indexing makes copies.


def collect(world: World, ticks: int, population: str | None = None) -> Samples:
    """Runs a world, and returns every step of one population, whatever its brain.

    Args:
        world: The world to run.
        ticks: For how long.
        population: Whose steps. By default, the first population's.
    """
    group = world.populations[population or next(iter(world.populations), "")]
    if len(group) * whole_number("ticks", ticks, 1) > MAX_SAMPLES:
        raise SetupError(f"That could be more than the limit of {MAX_SAMPLES:,} samples.")
    world.observe(collector := _Collector(group.name))
    try:
        world.run(ticks)
    finally:
        world.unobserve(collector)
    if not (parts := collector.ticks):
        raise SetupError(f"No {group.name} is alive to learn from.")
    inputs, outputs = (
        {
            key: np.concatenate([getattr(p, side)[key] for p in parts], axis=-1)
            for key in getattr(parts[0], side)
        }
        for side in ("inputs", "outputs")
    )
    reward, ids, age = (
        np.concatenate([getattr(p, name) for p in parts]) for name in ("reward", "id", "age")
    )
    return Samples(inputs, outputs, reward, ids, age, group.layout)
