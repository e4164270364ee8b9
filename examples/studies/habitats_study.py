"""Three questions of population genetics in the scenario `habitats`, each over 200 generations.

Name one of `adaptation`, `inbreeding` and `ploidy`, or none for all. Each writes its report to a
folder of its name, and its figure beside that. Needs the `lab` extra, and 10 to 20 minutes each.
"""

import os
import sys

from alifekit import lab
from alifekit.scenarios.habitats import Habitats

REPLICATES, TICKS = 20, 90_000
SEASONAL = Habitats(size=20, gap=0, selection=0.25)
# The conditions, the values to try in each, and the measures to show.
STUDIES = {
    "adaptation": (
        Habitats(size=24, mates="similar"),
        {"gap": [0, 0.1, 0.3, 1], "selection": [0.5, 0]},
        ["fst", "adaptation", "choosiness"],
    ),
    "inbreeding": (
        Habitats(gap=1, selection=0, mates="unrelated", sexes=True),
        {"size": [14, 20, 32], "disorders": [100, 0]},
        ["stillborn_share", "inbreeding_depression", "inbred_share", "choosiness"],
    ),
    "ploidy": (
        {
            "haploid": SEASONAL.with_parameters(ploidy=1),
            "diploid": SEASONAL,
            "diploid, evolving dominance": SEASONAL.with_parameters(dominance=0.3),
        },
        {"season": [0, 9000]},
        ["adaptation", "births", "alive"],
    ),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        conditions, vary, measures = STUDIES[name]
        options = {"replicates": REPLICATES, "batch": REPLICATES, "workers": os.cpu_count()}
        result = lab.compare(conditions, vary, ticks=TICKS, seed=101, out=name, **options)
        lab.plots.sweep(result, measures, x=next(iter(vary))).savefig(
            f"habitats-{name}.png", dpi=110
        )
        shown = result.summary[result.summary.measure.isin([*measures, "mean_generation"])]
        print(
            shown[["measure", "condition", "n", "estimate", "low", "high"]].to_string(index=False)
        )
