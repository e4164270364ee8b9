"""Kinship and inbreeding from the pedigree, by Wright's rules for diploids."""

from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import SetupError
from alifekit.core.state import Array, Creatures, Ratio, kind_of
from alifekit.genetics.measures.sample import members_of, strands_of


def kinship(group: Population | Creatures, others: Creatures | None = None) -> Array:
    """The chance that a gene drawn from each of two creatures is the same by descent.

    It is 1/4 for a parent and its child or for full siblings, and is the inbreeding that their
    child would have. Founders are unrelated. The population must `keep_pedigree()`.

    Args:
        group: A population, or a batch.
        others: A batch of as many, to pair with them row by row.

    Returns:
        `(n,)` for the pairs or, without `others`, `(n, n)` for every two, ordered as `members`.
    """
    firsts = members_of(group, None)
    population: Any = kind_of(firsts)
    if population.pedigree is None:
        raise SetupError(
            f"{population.name} has no pedigree. Call its keep_pedigree() before the run."
        )
    if any(getattr(x, "crossover", None) == "splice" for x in strands_of(population.founders[:1])):
        raise SetupError(
            'Under the crossover "splice" a child does not get one allele from each parent, so a '
            "pedigree says nothing of its genes. Use meiosis, or measure ak.heterozygosity."
        )
    seconds = firsts if others is None else members_of(others, None)
    if kind_of(seconds) is not kind_of(firsts) or len(seconds) != len(firsts):
        raise SetupError("kinship pairs two batches of one population and one length, row by row.")
    ours, theirs, replicas = (np.asarray(x) for x in (firsts.id, seconds.id, firsts.replica))
    if others is None:
        ours, replicas = ours[:, None], replicas[:, None]
    found: Array = population.pedigree.kinship(ours, theirs, replicas)
    return found


def inbreeding(group: Population | Creatures, *, region: str | None = None) -> Ratio:
    """The mean of Wright's F in each replica, as a measure. A creature's F is its parents' kinship.

    It is undefined for haploids. For each one's own, take `2 * ak.kinship(batch, batch) - 1`.
    """
    members = members_of(group, region)
    each, replicas = 2 * kinship(members, members) - 1, engine_of(kind_of(members)).replicas
    founders = kind_of(members).founders  # type: ignore[attr-defined]
    diploid = all(getattr(genome, "ploidy", 2) == 2 for genome in strands_of(founders[:1]))
    return Ratio(*(diploid * np.bincount(members.replica, x, replicas) for x in (each, None)))
