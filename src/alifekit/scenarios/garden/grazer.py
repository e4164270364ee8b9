"""The garden's creature: its body, its founders' genomes, and a script to compare them with."""

from collections.abc import Mapping, Sequence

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
_KINDS = ("dirt", "grass", "ball", "rock", "creature")
MUTATION_STEP = 0.4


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

    eaten = ak.Column(0.0)  # All the satiation that it has gained by acting, before clipping.

    def reward(self, creatures: ak.Creatures, changes: Mapping[str, ak.Array]) -> ak.Array:
        if "satiation" in changes:
            eaten = self.stored("eaten")
            eaten += changes["satiation"]
        return super().reward(creatures, changes)

    def failed(self, creatures: ak.Creatures) -> None:
        creatures.stimulation -= self.frustration

    def default_genome(self) -> ak.StrandGenome:
        """`garden.genome()`, with each further sense and head as a lobe, and connections for it."""
        senses = [name for name, part in self.parts().items() if isinstance(part, ak.Sense)]
        heads = [*{head.name: None for action in self.actions for head in action.heads()}]
        usual = ("Vision", "Drive")
        extra = [name for name in senses if name not in usual]
        links = [ak.ConnectionGene(name, "Action") for name in extra]
        links += [ak.ConnectionGene(name, head, -0.5, 0.5) for head in heads for name in senses]
        return (
            genome()
            .without(*(name for name in usual if name not in senses))
            .with_genes(*map(ak.LobeGene, extra + heads), *links)
        )


def genome(*, stm: bool = True, ploidy: int = 2, kinds: Sequence[str] = _KINDS) -> ak.StrandGenome:
    """The founders of `garden`, who know nothing: all actions start with the same high hopes.

    Args:
        stm: Whether they have short-term memory. It is fixed, and sways only the choice, because
            training it ruins the learned values.
        ploidy: 1 or 2.
        kinds: The kinds whose synapses have genes, and so can evolve.
    """
    memory = ak.ConnectionGene(
        "STM", "Action", -0.0032, -0.0028, pattern="one-to-one", delay=1, bias_only=True
    )
    return _genome(
        ak.ConnectionGene("Vision", "Action", 0.98, 1.02),
        # The drives say little about what to do next, so they learn slowly.
        ak.ConnectionGene("Drive", "Action", plasticity=0.03),
        memory if stm else None,
        ploidy,
        kinds,
    )


def classic_genome(*, stm: bool = True, ploidy: int = 2) -> ak.StrandGenome:
    """The founders of `garden-classic`: wide random weights, and a strong, plastic memory."""
    memory = ak.ConnectionGene("STM", "Action", -0.97, -0.32, pattern="one-to-one", delay=1)
    return _genome(
        ak.ConnectionGene("Vision", "Action", -1.5, 1.5),
        ak.ConnectionGene("Drive", "Action", -1.5, 1.5),
        memory if stm else None,
        ploidy,
    )


def _genome(
    vision: ak.ConnectionGene,
    drive: ak.ConnectionGene,
    memory: ak.ConnectionGene | None,
    ploidy: int,
    kinds: Sequence[str] = _KINDS,
) -> ak.StrandGenome:
    def synapse(link: ak.ConnectionGene, source: str, action: str) -> ak.SynapseGene:
        width = link.high - link.low
        ends = f"{link.source}.{source}", f"Action.{action}"
        step = width if link.bias_only else MUTATION_STEP
        return ak.SynapseGene(*ends, link.low, link.high, step=step, least_width=min(width, 0.01))

    actions = [action.name for action in ACTIONS]
    genes: list[ak.Gene] = [ak.LobeGene("Vision"), ak.LobeGene("Drive"), ak.LobeGene("Action")]
    genes += [vision, *(synapse(vision, kind, action) for kind in kinds for action in actions)]
    genes += [drive, *(synapse(drive, need.name, action) for need in DRIVES for action in actions)]
    if memory is not None:
        genes += [ak.LobeGene("STM", ak.ShortTermMemory(), source="Action"), memory]
        genes += [synapse(memory, action, action) for action in actions]
    return ak.StrandGenome(genes, ploidy)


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
