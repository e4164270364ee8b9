"""The garden's creature: its body, its founders' genomes, and a script to compare them with."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import alifekit as ak

DRIVES = (ak.Need("satiation", fatal="starvation"), ak.Need("stimulation"), ak.Feeling("pain"))
ACTIONS = (ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1), ak.Eat(), ak.Play())
# What a grazer needs in a grid with layers.
CLIMBING = (
    ak.Move("up", ak.Toward(4)),
    ak.Move("down", ak.Toward(5)),
    ak.Rays({"up": 4, "down": 5}, reach=1, name="Plumb"),
)
KINDS = ("dirt", "grass", "ball", "rock", "creature")
MUTATION_STEP = 0.25


@ak.register("grazer")
@attrs.frozen(kw_only=True)
class Grazer(ak.Creature):
    """A creature that needs food and stimulation, feels pain, and sees the three cells ahead."""

    default_name = "creature"

    drives: tuple[ak.Drive, ...] = DRIVES
    senses: tuple[ak.Sense, ...] = (ak.Vision(), ak.Urges())
    actions: tuple[ak.Action, ...] = ACTIONS
    reward_scale: float = ak.parameter(30.0, "the size of a good reward", low=1e-9, kw_only=True)
    frustration: float = ak.trait(1.0, "stimulation lost by an action that does nothing")

    eaten = ak.Column(0.0, doc="all the satiation that it has gained, even when full")

    def reward(self, creatures: ak.Creatures, changes: Mapping[str, ak.Array]) -> ak.Array:
        if "satiation" in changes:
            eaten = self.stored("eaten")
            eaten += changes["satiation"]
        return super().reward(creatures, changes)

    def failed(self, creatures: ak.Creatures) -> None:
        creatures.stimulation -= self.frustration

    def default_genome(self) -> ak.StrandGenome:
        """`garden.genome()` for this body: a lobe for each sense and head, and no silent gene."""
        senses = [name for name, part in self.parts().items() if isinstance(part, ak.Sense)]
        heads = [*{head.name: None for action in self.actions for head in action.heads()}]
        usual = ("Vision", "Drive")
        extra = [name for name in senses if name not in usual]
        chooses = sum(not action.always for action in self.actions) > 1
        links = [link(name, "Action") for name in extra if chooses]
        links += [link(name, head, -0.5, 0.5) for head in heads for name in senses]
        return (
            _garden_genome(stm=True, ploidy=2, kinds=None)
            .without(*(name for name in usual if name not in senses))
            .without(*(() if chooses else ("Action", "STM")))
            .with_genes(*map(ak.LobeGene, extra + heads), *links)
        )


def link(source: str, target: str, *ends: float, **options: Any) -> ak.ConnectionGene:
    """A connection in which every synapse has a gene."""
    make: Any = ak.ConnectionGene
    gene: ak.ConnectionGene = make(source, target, *ends, **{"step": MUTATION_STEP, **options})
    return attrs.evolve(gene, evolves=True)


def genome(*, stm: bool = True, ploidy: int = 2, kinds: Sequence[str] = KINDS) -> ak.StrandGenome:
    """The founders of `garden`, who know nothing: all actions start with the same high hopes.

    Args:
        stm: Whether they have short-term memory. It is fixed, and sways only the choice, because
            training it ruins the learned values.
        ploidy: 1 or 2.
        kinds: The kinds whose synapses have genes from the start. In a world, it gets those for
            any other kind, drive or action too.
    """
    return _garden_genome(stm, ploidy, None if kinds is None else ak.as_names(kinds))


@functools.lru_cache(16, typed=True)
def _garden_genome(stm: bool, ploidy: int, kinds: tuple[str, ...] | None) -> ak.StrandGenome:
    fixed = {"pattern": "one-to-one", "delay": 1, "bias_only": True, "step": 0.0004}
    links = [
        link("Vision", "Action", 1.18, 1.22),
        # The drives say little about what to do next, so they learn slowly.
        link("Drive", "Action", plasticity=0.02),
        link("STM", "Action", -0.0072, -0.0068, **fixed),
    ]
    return linked_genome(links if stm else links[:2], ploidy, kinds)


def linked_genome(
    links: Sequence[ak.ConnectionGene], ploidy: int, kinds: Sequence[str] | None
) -> ak.StrandGenome:
    """A grazer's lobes with these links. Without `kinds`, it gets its synapse genes in a world."""
    actions = [action.name for action in ACTIONS]
    usual = {"Vision": KINDS, "Drive": [drive.name for drive in DRIVES], "STM": actions}
    genes: list[ak.Gene] = [ak.LobeGene("Vision"), ak.LobeGene("Drive"), ak.LobeGene("Action")]
    for one in links:
        memory = one.source == "STM"
        genes += [ak.LobeGene("STM", ak.ShortTermMemory(), source="Action")] * memory + [one]
        if kinds is not None:
            for name in ak.as_names(kinds) if one.source == "Vision" else usual[one.source]:
                genes += [one.synapse(name, action) for action in ([name] if memory else actions)]
    known = [
        f"{lobe}.{name}" for lobe, names in {**usual, "Action": actions}.items() for name in names
    ]
    return ak.StrandGenome(genes, ploidy, known=known)


def script() -> ak.ScriptedBrain:
    """A good grazer written out as rules, which sees no more than the network does."""
    # Exactly 1 is either the cell ahead or both flanks, so it bites only where no rock can be
    # ahead, and then not every time, lest it bite at dirt between two tufts for ever.
    return ak.ScriptedBrain(
        [
            ak.Reflex("eat", "Vision.grass > 1"),
            ak.Reflex("eat", "Vision.grass == 1 and Vision.rock < 1", chance=0.7),
            ak.Reflex("play", "Vision.ball >= 1 and Vision.rock < 1", chance=0.8),
            ak.Reflex("forward", "Vision.dirt > 1", chance=0.88),
            ak.Reflex("forward", "Vision.dirt == 1", chance=0.6),
            ak.Reflex("left", chance=0.5),
            ak.Reflex("right"),
        ]
    )
