"""The genome of NEAT."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from numbers import Integral, Real
from typing import Any, ClassVar, NoReturn, Self

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.brains.recurrent.graph import BIAS
from alifekit.brains.recurrent.neat import NeatBrain, NeatRules
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Brain, DigestGenome, Layout, expect, register
from alifekit.core.parameters import as_names
from alifekit.core.state import Array, Creatures
from alifekit.evolution.selection import Truncation
from alifekit.evolution.speciation import Speciation
from alifekit.genetics.neat import links as genes
from alifekit.genetics.neat.links import NAMED, Links

Link = tuple[str | int, str | int, float, bool]


@register("neat-genome")
class NeatGenome(DigestGenome):
    """A list of weighted links, which mutation lengthens: Stanley and Miikkulainen's NEAT (2002).

    Every link has an innovation number, by which crossover lines two genomes up and `distance`
    compares them. A child has the links of its first parent, which `Speciation` makes the fitter.

    Args:
        links: Each `(source, target, weight)` or `(source, target, weight, enabled)`. An input or
            an output is a name, such as `"Vision.grass"`, `"Bias.0"` or `"Action.eat"`, and a
            hidden neuron is a number.
        inputs: Further inputs that a mutation may link. In a world, they are the body's.
        outputs: Likewise.
        rules: How it mutates.

    Attributes:
        genes: The arrays `innovations`, `weights` and `enabled`.
    """

    evolution: ClassVar[Mapping[str, Any]] = {
        "speciation": Speciation(threshold=3.0),
        "selection": Truncation(0.2),
    }
    genes: Links
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    rules: NeatRules

    def __init__(
        self,
        links: Iterable[Sequence[Any]] = (),
        inputs: Iterable[str] = (),
        outputs: Iterable[str] = (),
        rules: NeatRules = NeatRules(),  # noqa: B008
    ) -> None:
        rows = [*map(_checked, links)]
        sources = _distinct([*as_names(inputs), *(row[0] for row in rows)])
        targets = _distinct([*as_names(outputs), *(row[1] for row in rows)])
        if twice := {*sources} & {*targets}:
            raise SetupError(f"Links lead from inputs and to outputs, but {min(twice)} is both.")
        every = sources + targets
        known: dict[Any, int] = dict(zip(every, genes.numbers(every).tolist(), strict=True))
        numbers = [genes.innovation(known.get(a, a), known.get(b, b)) for a, b, _, _ in rows]
        if len({*numbers}) < len(numbers):
            source, target, *_ = next(x for n, x in enumerate(rows) if numbers[n] in numbers[:n])
            raise SetupError(f"The link from {source} to {target} is there twice.")
        found = Links.of(numbers, [row[2] for row in rows], [row[3] for row in rows])
        self._fill(found, sources, targets, expect(rules, NeatRules, "rules"))
        self._check_rules()

    def _fill(
        self, links: Links, inputs: tuple[str, ...], outputs: tuple[str, ...], rules: NeatRules
    ) -> Self:
        for values in links:
            values.setflags(write=False)
        vars(self).update(genes=links, inputs=inputs, outputs=outputs, rules=rules)
        return self

    def _with(self, links: Links) -> Self:
        return object.__new__(type(self))._fill(links, self.inputs, self.outputs, self.rules)

    def _check_rules(self) -> None:
        if (count := len(self.genes.hidden)) > self.rules.room:
            raise SetupError(f"{count} hidden neurons do not fit in room={self.rules.room}.")
        if not genes.allowed(self.genes.innovations, self.rules):
            raise SetupError(
                f"With recurrent=False, hidden neurons can form no cycle, and no chain longer than "
                f"depth={self.rules.passes}."
            )

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise attrs.exceptions.FrozenInstanceError

    def __repr__(self) -> str:
        return f"<NEAT genome: {len(self.hidden)} hidden, {self.genes.enabled.sum()} links>"

    def __str__(self) -> str:
        lines = (f"{a} -> {b}: {w:.3g}{'' if on else ' (disabled)'}" for a, b, w, on in self.links)
        return "\n".join(lines)

    @property
    def links(self) -> list[Link]:
        """Each link's source, target, weight and whether it is enabled."""
        every = self.inputs + self.outputs
        names = dict(zip(genes.numbers(every).tolist(), every, strict=True))
        ends = (
            [names.get(end, end) for end in side.tolist()]
            for side in genes.ends(self.genes.innovations)
        )
        weights = map(float, self.genes.weights.astype(str))  # No more digits than they hold.
        return [*zip(*ends, weights, self.genes.enabled.tolist(), strict=True)]

    @property
    def hidden(self) -> list[int]:
        """The numbers of its hidden neurons. In its brain they are `Hidden.0` and so on."""
        numbers: list[int] = self.genes.hidden.tolist()
        return numbers

    @cached_property
    def digest(self) -> bytes:
        about = repr((self.inputs, self.outputs, attrs.astuple(self.rules))).encode()
        return hashlib.sha256(about + b"".join(map(np.ndarray.tobytes, self.genes))).digest()

    def parameters(self) -> dict[str, Any]:
        return {"links": self.links, **{k: vars(self)[k] for k in ("inputs", "outputs", "rules")}}

    def compact(self) -> dict[str, Any]:
        return {
            **self.genes._asdict(),
            **{k: vars(self)[k] for k in ("inputs", "outputs", "rules")},
        }

    @classmethod
    def expand(cls, state: Mapping[str, Any]) -> Self:
        links = Links.of(*(state[name] for name in Links._fields))
        return object.__new__(cls)._fill(links, state["inputs"], state["outputs"], state["rules"])

    @classmethod
    def random(
        cls,
        layout: Layout,
        rng: np.random.Generator,
        rules: NeatRules = NeatRules(),  # noqa: B008
    ) -> Self:
        """A founder for a body: its inputs linked to its outputs, with random weights."""
        inputs, outputs = _names(layout)
        every = genes.innovation(genes.numbers(inputs)[:, None], genes.numbers(outputs)).ravel()
        chosen = every[rng.random(len(every)) < rules.connected]
        links = Links.of(chosen, genes.new_weights(len(chosen), rules, rng), chosen >= 0)
        return object.__new__(cls)._fill(links, inputs, outputs, rules)

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        return cls.random(layout, rng, brain.rules or NeatRules())

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        if brain is not None and not brain.encoding:
            return brain
        if not isinstance(brain, NeatBrain):
            brain = NeatBrain(**brain.parameters() if type(brain) is NetworkBrain else {})
        if brain.rules is None and len({genome.rules for genome in founders}) > 1:
            raise SetupError("These genomes have different rules. Choose: ak.NeatBrain(rules=...).")
        rules = brain.rules or founders[0].rules
        for genome in founders:
            if genome.rules != rules:
                genome._fitted(genome.inputs, genome.outputs, rules)._check_rules()
        return attrs.evolve(brain, rules=rules, lobes=(), connections=(), varied=())

    def fitted(self, genomes: Sequence[Self]) -> Sequence[Self]:
        rules = isinstance(self.brain, NeatBrain) and self.brain.rules
        ours = *_names(self.layout), rules or self.rules
        return [x if (x.inputs, x.outputs, x.rules) == ours else x._fitted(*ours) for x in genomes]

    def _fitted(self, inputs: tuple[str, ...], outputs: tuple[str, ...], rules: NeatRules) -> Self:
        """Returns a copy with these inputs and outputs, plus any old ones that still have links."""
        linked, sides = np.concatenate(genes.ends(self.genes.innovations)), []
        for new, old in ((inputs, self.inputs), (outputs, self.outputs)):
            kept = np.array(old, object)[np.isin(genes.numbers(old), linked)]
            sides.append(_distinct([*new, *kept]))
        return object.__new__(type(self))._fill(self.genes, sides[0], sides[1], rules)

    def vet(self, genomes: Sequence[Self]) -> None:
        for sides in {(genome.inputs, genome.outputs) for genome in genomes}:
            for what, theirs, ours in zip(
                ("input", "output"), sides, _names(self.layout), strict=True
            ):
                if foreign := [name for name in theirs if name not in ours]:
                    hint = unknown(what, foreign[0], ours)
                    raise UnknownNameError(f"A NEAT genome does not fit this body. {hint}")

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        if not isinstance(brain := self.brain, NeatBrain) or not genomes:
            return
        owners, links = genes.joined([genome.genes for genome in genomes])
        neurons = np.array(genes.ends(links.innovations))
        named = genes.numbers(sum(_names(self.layout), ()))
        order = named.argsort()
        slots = order[np.minimum(named[order].searchsorted(neurons), len(named) - 1)]
        hidden = neurons < NAMED
        # A kind that is yet to be added has no input. `vet` refuses one that never comes.
        there = links.enabled & (hidden | (named[slots] == neurons)).all(axis=0)
        keys, ranks = np.unique(genes.innovation(owners, neurons)[hidden], return_inverse=True)
        slots[hidden] = len(named) + ranks - keys.searchsorted(keys >> 31 << 31)[ranks]
        matrices = np.zeros((len(genomes), *[brain.spans[brain.hidden].stop] * 2), np.float32)
        matrices[owners[there], *slots[:, there]] = links.weights[there]
        brain.install(newborn, matrices)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return [
            first._with(genes.crossed(first.genes, second.genes, first.rules, rng))
            for first, second in zip(firsts, seconds, strict=True)
        ]

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [x._with(genes.mutated(x.genes, x.inputs, x.outputs, x.rules, rng)) for x in genomes]

    @classmethod
    def distances(cls, genomes: Sequence[Self], others: Sequence[Self]) -> Array:
        ours, theirs = ([one.genes for one in side] for side in (genomes, others))
        return genes.distances(ours, theirs, genomes[0].rules)

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        names = {number: f"Hidden.{slot}" for slot, number in enumerate(self.hidden)}
        rows = [
            [*(names.get(end, end) for end in ends), weight, "" if enabled else "disabled"]  # type: ignore[arg-type]
            for *ends, weight, enabled in self.links
        ]
        rows.sort(key=lambda row: not any(str(end).startswith("Hidden.") for end in row[:2]))
        note = f"{len(rows):,} links, and {len(names)} of at most {self.rules.room} hidden neurons."
        return {"columns": ["from", "to", "weight", ""], "rows": rows, "note": note}


def _names(layout: Layout) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A body's inputs and outputs, in the order of its brain's matrix."""
    heads = ((name, head.labels) for name, head in layout.heads.items())
    return _spelt((*layout.inputs.items(), (BIAS, ("0",)))), _spelt(tuple(heads))


@lru_cache(64)  # So that a population's genomes share one tuple.
def _spelt(lobes: tuple[tuple[str, tuple[str, ...]], ...]) -> tuple[str, ...]:
    return tuple(f"{lobe}.{neuron}" for lobe, neurons in lobes for neuron in neurons)


def _distinct(neurons: Iterable[str | int]) -> tuple[str, ...]:
    """The names among some neurons, each once."""
    return tuple({one: None for one in neurons if isinstance(one, str)})


def _checked(link: Sequence[Any]) -> Link:
    if not isinstance(link, str) and isinstance(link, Sequence) and len(link) in (3, 4):
        source, target, weight, enabled = (*link, True)[:4]
        ends = all(
            isinstance(end, str) or (isinstance(end, Integral) and 0 <= int(end) < NAMED)
            for end in (source, target)
        )
        number = isinstance(weight, Real) and abs(float(weight)) < 1e38
        if ends and number and isinstance(enabled, bool | np.bool_):
            source, target = (x if isinstance(x, str) else int(x) for x in (source, target))
            return source, target, weight, bool(enabled)
    raise SetupError(
        f"A link is a source, a target, a finite weight and perhaps true or false, not {link!r}. "
        f"A neuron is a name or, if hidden, a whole number from 0 to {NAMED - 1:,}."
    )
