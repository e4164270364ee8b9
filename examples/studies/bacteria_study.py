"""What the bacteria evolve to, beside the controls. Writes bacteria.png in the current folder.

Needs the `lab` extra, and about 5 minutes on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy import stats

import alifekit as ak
from alifekit.scenarios.bacteria import Bacteria

SEEDS = range(101, 121)
EVOLVED = {
    "cosine": Bacteria(),
    "signed angle": Bacteria(signed=True),
    "cosine, topology": Bacteria(topology=True),
    "cosine, NEAT": Bacteria().with_brain(ak.NeatBrain()),
}


def curve(scenario, seed):
    return ak.evolve(scenario, 100, seed=seed).mean_fitness


def row(name, values):
    margin = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    ends = f"{min(values):.1f} to {max(values):.1f}"
    print(f"| {name} | {np.mean(values):.1f} ± {margin:.1f} | {ends} |")


if __name__ == "__main__":
    jobs = [delayed(curve)(scenario, seed) for scenario in EVOLVED.values() for seed in SEEDS]
    curves = np.reshape(Parallel(n_jobs=-1)(jobs), (len(EVOLVED), len(SEEDS), -1))
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots(
        subplot_kw={"xlabel": "generation", "ylabel": "pieces for each bacterium"}
    )
    print("| Bacteria | Pieces each (95%) | Worst and best seed |\n|---|--:|--:|")
    row("first generation", curves[0, :, 0])
    for brain in ("random", "straight", "scripted"):
        worlds = [Bacteria(brain=brain).build(seed).run(300) for seed in SEEDS]
        row(brain, pieces := [world.summary()["pieces_each"] for world in worlds])
        axes.axhline(np.mean(pieces), color="0.6", lw=1, ls=":")
        axes.text(101, np.mean(pieces), brain, color="0.4", va="center", backgroundcolor="w")
    for name, runs in zip(EVOLVED, curves, strict=True):
        row(f"evolved: {name}", runs[:, -10:].mean(axis=1))
        axes.plot(runs.mean(axis=0), label=name)
    row("NEAT at generation 60", curves[-1, :, 59])
    axes.set_xlim(0, 114)
    figure.legend(frameon=False, loc="outside upper center", ncols=4)
    figure.savefig("bacteria.png", dpi=110)
