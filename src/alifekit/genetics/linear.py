"""A genome that lists the neurons and weights of a three-layer net."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, DigestGenome, Layout, parameter, register
from alifekit.core.parameters import copy_with, whole_number
from alifekit.core.state import Array, Creatures, Individual
from alifekit.neurons.lobes import Mixed
from alifekit.neurons.plans import ConnectionPlan, LobePlan

HIDDEN = "Hidden"
_FIELDS = ("function", "a", "b", "c")
_SIGMOID, _B = 1, 2
Sizes = tuple[tuple[str, int], ...]


def _sizes(sizes: Any) -> Sizes:
    return tuple((str(name), int(size)) for name, size in dict(sizes).items())


def _frozen(values: Any) -> Array:
    array = np.array(values, np.float32)
    array.setflags(write=False)
    return array


@register("linear-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class LinearGenome(DigestGenome):
    """The neurons and then the weights of a feed-forward net with one hidden layer.

    A birth brings one mutation, drawn evenly: nudge some weights, shuffle a run of weights, nudge
    some neurons' parameters, or swap one neuron's function. With `topology`, a link or a hidden
    neuron may come or go instead. Crossover takes from the second parent either neurons or weights,
    and either a random half or an interval of them.

    Args:
        inputs: Each sense's name and size.
        outputs: Each head's name and size.
        neurons: `(hidden + outputs, 4)`: the function, a, b and c of each. See `Mixed`.
        weights: Into each hidden neuron from all inputs, then into each output from all hidden.
        links: 1 for each weight that exists. A hidden neuron without links is absent.
        topology: Whether links and hidden neurons mutate.
        step: The standard deviation of a nudge.
    """

    inputs: Sizes = attrs.field(converter=_sizes)
    outputs: Sizes = attrs.field(converter=_sizes)
    neurons: Array = attrs.field(converter=_frozen)
    weights: Array = attrs.field(converter=_frozen)
    links: Array = attrs.field(converter=_frozen)
    topology: bool = parameter(False)
    step: float = parameter(0.4, low=0, high=1e6)

    def __attrs_post_init__(self) -> None:
        count = self.hidden * (_total(self.inputs) + _total(self.outputs))
        shapes = self.neurons.shape[1:], self.weights.shape, self.links.shape
        if self.hidden < 1 or shapes != ((4,), (count,), (count,)):
            raise SetupError(
                f"This genome needs rows of 4 for its neurons, and {count} weights and links."
            )
        numbers = np.isfinite(self.neurons).all() and np.isfinite(self.weights).all()
        if (
            not numbers
            or {*self.neurons[:, 0].tolist()} - {0, 1, 2}
            or {*self.links.tolist()} - {0, 1}
        ):
            raise SetupError("Numbers must be finite, functions 0, 1 or 2, and links 0 or 1.")

    def __repr__(self) -> str:
        return f"<linear genome of {len(self.neurons)} neurons and {int(self.links.sum())} links>"

    @property
    def hidden(self) -> int:
        """How many hidden neurons it has room for."""
        return len(self.neurons) - _total(self.outputs)

    @classmethod
    def random(
        cls, layout: Layout, rng: np.random.Generator, hidden: int = 6, room: int | None = None
    ) -> Self:
        """A random net for a body, whose layout `world.layout_for(creature)` gives.

        Args:
            layout: The body's inputs and heads.
            rng: The stream to draw from.
            hidden: The number of hidden neurons.
            room: If given, the topology mutates, up to this many hidden neurons.
        """
        size = (
            whole_number("hidden", hidden, 1, 1000)
            if room is None
            else whole_number("room", room, hidden, 1000)
        )
        inputs = _sizes({name: len(labels) for name, labels in layout.inputs.items()})
        outputs = _sizes({name: len(head.labels) for name, head in layout.heads.items()})
        neurons = rng.uniform(-1, 1, (size + _total(outputs), 4))
        neurons[:, 0] = rng.integers(3, size=len(neurons))
        links = _owners(_total(inputs), size, _total(outputs)) < hidden
        weights = rng.uniform(-1, 1, len(links))
        return cls(inputs, outputs, _bounded(neurons), weights, links, room is not None)

    @classmethod
    def of(cls, creature: Individual) -> Self:
        """Returns a genome that encodes a creature's present net, with what it has learned."""
        genome, brain, row = creature.genome, creature.brain.plugin, creature.row
        if not isinstance(genome, cls):
            raise SetupError(f"{creature!r} does not have a linear genome.")
        neurons, weights = np.array(genome.neurons), np.array(genome.weights)
        for lobe, span in genome._lobes():
            neurons[span] = np.array([brain.part(lobe).stored(f)[:, row] for f in _FIELDS]).T
        for name, indices in genome._blocks():
            now = brain.stored(name)[..., row]
            weights[indices] = np.where(genome.links[indices], now, weights[indices])
        return attrs.evolve(genome, neurons=neurons, weights=weights)

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        first, brain = founders[0], brain or NetworkBrain()
        if len({(one.inputs, one.outputs, len(one.neurons)) for one in founders}) > 1:
            raise SetupError(
                "Linear genomes of one population must have room for the same neurons."
            )
        if not isinstance(brain, NetworkBrain):
            return brain
        lobes = [LobePlan(name, size=size) for name, size in first.inputs]
        lobes += [LobePlan(name, Mixed(), size=s.stop - s.start) for name, s in first._lobes()]
        names = [name for name, _ in first._blocks()]
        sparse = any(x.topology for x in founders) or not np.all([x.links for x in founders])
        connections = [
            ConnectionPlan(source, target)
            for source, _, target in (n.partition("->") for n in names)
        ]
        return attrs.evolve(brain, lobes=lobes, connections=connections, varied=names * sparse)

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        brain, rows = self.brain, newborn.selector
        if not isinstance(brain, NetworkBrain):
            return
        neurons, weights, links = (
            np.stack([getattr(genome, name) for genome in genomes], axis=-1)
            for name in ("neurons", "weights", "links")
        )
        for lobe, span in self._lobes():
            for index, name in enumerate(_FIELDS):
                brain.part(lobe).stored(name)[:, rows] = neurons[span, index]
        for name, indices in self._blocks():
            brain.stored(name)[..., rows] = weights[indices] * links[indices]
            if name in brain.varied:
                brain.stored(f"mask:{name}")[..., rows] = links[indices]
        brain.stored("developed")[rows] = True

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        children = []
        for first, second in zip(firsts, seconds, strict=True):
            names = ("neurons",) if rng.random() < 0.5 else ("weights", "links")
            count = len(getattr(first, names[0]))
            taken = rng.random(count) < 0.5 if rng.random() < 0.5 else _interval(count, rng)
            changes: dict[str, Any] = {name: np.array(getattr(first, name)) for name in names}
            for name, values in changes.items():
                values[taken] = getattr(second, name)[taken]
            children.append(copy_with(first, **changes))
        return children

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [genome._mutant(rng) for genome in genomes]

    def distance(self, other: Self) -> float:
        """The mean difference of two genomes' weights, plus that of their neurons' parameters."""
        weights = abs(self.weights * self.links - other.weights * other.links)
        neurons = abs(self.neurons - other.neurons)
        neurons[:, 0] = neurons[:, 0] > 0
        return float(weights.mean() + neurons.mean())

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        names = [
            f"{lobe} {i}" for lobe, span in self._lobes() for i in range(span.stop - span.start)
        ]
        rows = [
            [name, Mixed.FUNCTIONS[int(function)], *numbers]
            for name, (function, *numbers) in zip(names, self.neurons.tolist(), strict=True)
        ]
        note = f"These neurons, and then {int(self.links.sum())} weights."
        return {"columns": ["neuron", *_FIELDS], "rows": rows, "note": note}

    def _mutant(self, rng: np.random.Generator) -> Self:
        neurons, weights, links = map(np.array, (self.neurons, self.weights, self.links))
        match int(rng.random() * (6 if self.topology else 4)):
            case 0:
                chosen = _some(len(weights), rng)
                weights[chosen] += rng.normal(0, self.step, len(chosen))
            case 1:
                rng.shuffle(weights[_interval(len(weights), rng, least=2)])
            case 2:
                chosen = _some(len(neurons), rng)
                neurons[chosen, 1:] += rng.normal(0, self.step, (len(chosen), 3))
            case 3:
                row = rng.integers(len(neurons))
                neurons[row, 0] = (neurons[row, 0] + rng.integers(1, 3)) % 3
            case 4:
                link = rng.integers(len(links))
                links[link] = 1 - links[link]
            case _:
                owners = _owners(_total(self.inputs), self.hidden, _total(self.outputs))
                its = owners == rng.integers(self.hidden)
                links[its] = not links[its].any()
        return copy_with(self, neurons=_bounded(neurons), weights=weights, links=links)

    def _lobes(self) -> list[tuple[str, slice]]:
        """Each lobe's rows of `neurons`."""
        return _spans(((HIDDEN, self.hidden), *self.outputs))

    def _blocks(self) -> list[tuple[str, Array]]:
        """Each connection's `(to, from)` indices into `weights`."""
        first, second = np.split(np.arange(len(self.weights)), [self.hidden * _total(self.inputs)])
        first, second = first.reshape(self.hidden, -1), second.reshape(-1, self.hidden)
        return [
            *((f"{name}->{HIDDEN}", first[:, span]) for name, span in _spans(self.inputs)),
            *((f"{HIDDEN}->{name}", second[span]) for name, span in _spans(self.outputs)),
        ]


def _total(sizes: Sizes) -> int:
    return sum(size for _, size in sizes)


def _spans(sizes: Sizes) -> list[tuple[str, slice]]:
    ends = np.cumsum([size for _, size in sizes]).tolist()
    return [(name, slice(end - size, end)) for (name, size), end in zip(sizes, ends, strict=True)]


def _owners(inputs: int, hidden: int, outputs: int) -> Array:
    """The hidden neuron that each weight leads to or from."""
    return np.concatenate([np.arange(hidden).repeat(inputs), np.tile(np.arange(hidden), outputs)])


def _bounded(neurons: Array) -> Array:
    """Keeps a sigmoid's b at 0 or above, where its denominator cannot vanish."""
    np.abs(neurons[:, _B], out=neurons[:, _B], where=neurons[:, 0] == _SIGMOID)
    return neurons


def _some(count: int, rng: np.random.Generator) -> Array:
    """About a quarter of the indices, and at least one."""
    return rng.permutation(count)[: max(rng.binomial(count, 0.25), 1)]


def _interval(count: int, rng: np.random.Generator, least: int = 1) -> slice:
    start, stop = sorted(int(one * (count - least + 1)) for one in rng.random(2).tolist())
    return slice(start, stop + least)
