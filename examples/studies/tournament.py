"""The arena's tournament: each mind alone, all from scratch, and all after evolving apart.

Writes tournament.png in the current folder. Needs the `lab` extra, and 40 minutes on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from alifekit import lab
from alifekit.scenarios.arena import setup
from alifekit.scenarios.arena.setup import Arena

REPLICATES, HELPED, FREE, EACH, SEED = 20, 80_000, 4000, 20, 101
SAMPLES, MINDS = 50, (*setup.MINDS, "neat")
EVERYONE = "+".join(MINDS)


def census(world, ticks, samples=SAMPLES):
    """Each mind's numbers over time, `(samples, replicates)`."""
    counts = {name: [] for name in world.populations}
    for _ in range(samples):
        world.run(ticks // samples)
        for name, group in world.populations.items():
            counts[name].append(group.total())
    return {name: np.array(rows) for name, rows in counts.items()}


def evolve(brain, replicates=REPLICATES, helped=HELPED, free=FREE):
    """Returns the census after restocking ends, and genomes drawn from each replica just before."""
    world = Arena(brain=brain, replicas=replicates, restock_until=helped).build(SEED).run(helped)
    rng, drawn = world.stream("draw"), []
    members = next(iter(world.populations.values())).members
    for replica in range(replicates):
        drawn.extend(rng.choice(members.genome[members.replica == replica], EACH))
    return census(world, free), drawn


def meet(genomes, replicates=REPLICATES, free=FREE):
    """The census when as many of each mind start together, with no restocking."""
    arena = Arena(brain=EVERYONE, replicas=replicates, creatures=EACH, least=0)
    return census(arena.build(SEED + 1, genomes=genomes), free)


def late(counts):
    """Each replicate's mean over the last fifth of the run."""
    return counts[-len(counts) // 5 :].mean(axis=0)


if __name__ == "__main__":
    brains = (EVERYONE, *MINDS, "random")
    runs = dict(zip(brains, Parallel(n_jobs=-1)(map(delayed(evolve), brains)), strict=True))
    rounds = {
        "alone": {name: runs[name][0][name] for name in brains[1:]},
        "together from scratch": runs[EVERYONE][0],
        "together after evolving apart": meet({name: runs[name][1] for name in MINDS[1:]}),
    }
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    for axes, (title, counts) in zip(
        figure.subplots(1, 3, sharey=True), rounds.items(), strict=True
    ):
        print(f"\n{title}\n| Mind | Creatures | Less the script's | Ahead of it in | Extinct in |")
        for name, series in counts.items():
            lead = late(series) - late(counts["scripted"])
            cells = [lab.plus_minus(values, "{:.0f}") for values in (late(series), lead)]
            print(f"| {name} | {' | '.join(cells)} | {sum(lead > 0)} | {sum(series[-1] == 0)} |")
            ticks = np.linspace(0, FREE, len(series) + 1)[1:]
            mean, low, high = np.array([lab.mean_interval(row) for row in series]).T
            axes.plot(ticks, mean, label=name if title == "alone" else None)
            axes.fill_between(ticks, low, high, alpha=0.2, lw=0)
        axes.set(title=title, xlabel="ticks without restocking")
    figure.axes[0].set_ylabel("creatures")
    figure.legend(frameon=False, loc="outside upper center", ncols=7)
    figure.savefig("tournament.png", dpi=110)
