"""Does short-term memory lengthen life and cut repeated actions? Cara Reedy's question of 2015.

Each group is 10,002 lives in gardens of three. The garden is the unit of the 95% intervals.
Writes study-memory.png in the current folder. Needs the `lab` extra, and 5 minutes on 2 cores.
"""

import attrs
import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy import stats

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.garden import ClassicGarden, classic_genome
from alifekit.scenarios.garden.classic import FOUNDERS

REPLICATES, SAMPLES, TUFTS = 3334, 70, (17, 4)
HEADS = "Mean lifespan", "Alive at 7,000, %", "Repeated actions, %"


def lives(seed, **parameters):
    """The share alive over time, and for each garden the three measures of `HEADS`."""
    world = ClassicGarden(replicas=REPLICATES, **parameters).build(seed)
    group, step = world.populations["creature"], ClassicGarden.ticks // SAMPLES
    curve = [len(group), *(len(world.run(step).creatures) for _ in range(SAMPLES))]
    steps = group.tally.count()
    measures = steps / 3, 100 * group.total() / 3, 100 * group.tally.repeats / steps
    return np.divide(curve, curve[0]), measures


def contrast(without, with_it):
    low, high = stats.ttest_ind(with_it, without, equal_var=False).confidence_interval()
    change = f"{with_it.mean() - without.mean():+,.1f} ± {(high - low) / 2:.1f}"
    return f"{without.mean():,.1f} to {with_it.mean():,.1f} ({change})"


class Locked(ak.Observer):
    """Counts those who die repeating one action, whose memory has come to excite it."""

    count = 0

    def died(self, creatures):
        for one in creatures.individuals():
            weight = one.brain.weights[f"STM.{one.action}->Action.{one.action}"]
            self.count += weight > 0 and one.brain.activations["STM"][one.action] > 100


def lock_in(name, *genes):
    genome, locked = classic_genome().with_genes(*genes), Locked()
    world = ClassicGarden(replicas=REPLICATES // 10 + 2).build(301, genomes=[genome])
    world.observe(locked)
    alive = lab.plus_minus(100 * world.run(ClassicGarden.ticks).measures()["survival"], "{:.1f}")
    return f"| {name} | {alive} | {locked.count} of {world.summary()['deaths']} |"


if __name__ == "__main__":
    cases = [(tufts, founders) for tufts in TUFTS for founders in FOUNDERS]
    groups = [
        {"grass": t / 64, "founders": f, "stm": stm} for t, f in cases for stm in (False, True)
    ]
    groups += [{"grass": tufts / 64, "brain": "random"} for tufts in TUFTS]
    runs = Parallel(n_jobs=-1)(delayed(lives)(201 + n, **one) for n, one in enumerate(groups))
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    panels = dict(zip(TUFTS, figure.subplots(1, 2, sharey=True), strict=True))
    ticks = np.linspace(0, ClassicGarden.ticks, SAMPLES + 1)
    print(f"| Grass | Founders | {' | '.join(HEADS)} |")
    for (tufts, founders), *pair in zip(cases, runs[::2], runs[1::2], strict=False):
        cells = map(contrast, *(measures for _, measures in pair))
        print(f"| {tufts} | {founders} | {' | '.join(cells)} |")
        for (curve, _), style, memory in zip(pair, ("--", "-"), ("without", "with"), strict=True):
            label, colour = f"{founders}, {memory} memory", f"C{FOUNDERS.index(founders)}"
            panels[tufts].plot(ticks, curve, style, color=colour, label=label)
    for tufts, (curve, measures) in zip(TUFTS, runs[-2:], strict=True):
        print(
            f"| {tufts} | walker | {' | '.join(lab.plus_minus(x, '{:,.1f}') for x in measures)} |"
        )
        panels[tufts].plot(ticks, curve, ":", color="0.3", label="random walker")
        panels[tufts].set(title=f"{tufts} tufts of grass", xlabel="age")
    panels[TUFTS[0]].set_ylabel("share alive")
    legend = panels[TUFTS[0]].get_legend_handles_labels()
    figure.legend(*legend, frameon=False, loc="outside right center")
    figure.savefig("study-memory.png", dpi=110)

    unbounded = ak.LobeGene("STM", ak.ShortTermMemory(), source="Action")
    fixed = attrs.evolve(classic_genome().alleles("STM->Action")[0], plastic=False)
    print("\n| Memory | Alive at 7,000, % | Locked in, of the dead |")
    print(lock_in("plastic, no ceiling", unbounded))
    print(lock_in("fixed, no ceiling", unbounded, fixed))
    print(lock_in("plastic, ceiling 3"))
