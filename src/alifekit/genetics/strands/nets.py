"""The genes of a plain network for any body."""

from alifekit.genetics.strands.genes import ConnectionGene, Gene, LobeGene, SynapseGene
from alifekit.neurons.lobes import Constant, Tanh

Groups = tuple[tuple[str, tuple[str, ...]], ...]

_HIDDEN, _MUTATIONS, _STEP = 4, 4, 0.3


def net_genes(inputs: Groups, outputs: Groups) -> list[Gene]:
    """Links from every input and a bias to every output, directly and through a small tanh lobe.

    Each synapse has a gene, and about four of them mutate at a birth.
    """
    bias, hidden = ("Bias", ("0",)), ("Hidden", tuple(map(str, range(_HIDDEN))))
    genes: list[Gene] = [LobeGene(name) for name, _ in (*inputs, *outputs)]
    genes += [LobeGene("Bias", Constant(), size=1), LobeGene("Hidden", Tanh(), size=_HIDDEN)]
    synapses = []
    for target, posts in (hidden, *outputs):
        sources = (*inputs, bias) if target == "Hidden" else (*inputs, bias, hidden)
        genes += [ConnectionGene(source, target, evolves=True, step=_STEP) for source, _ in sources]
        synapses += [
            (f"{source}.{pre}", f"{target}.{post}")
            for post in posts
            for source, pres in sources
            for pre in pres
        ]
    rate = min(_MUTATIONS / len(synapses), 0.2)
    return genes + [SynapseGene(*ends, mutation_rate=rate, step=_STEP) for ends in synapses]
