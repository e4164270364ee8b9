"""Each scenario for 100,000 ticks, and at ten times its usual size.

python soak.py [SCENARIO ...]

Memory is the bytes that the world's arrays hold, and the number of Python's blocks, which a leak of
genomes would raise. Both are compared between the second and the last tenth of the run.
"""

import gc
import statistics
import sys
import time

import numpy as np
from joblib import Parallel, delayed

import alifekit as ak

TICKS, ROOT_TEN = 100_000, 10**0.5
# For each scenario, what keeps it alive for the long run, and what makes it ten times as large.
CASES = {
    "arena": ({}, {"replicas": 10}),
    "recurrent": ({}, {"size": 152, "organisms": 2000, "least": 800}),
    "garden": ({}, {"size": 101, "creatures": 400}),
    "foragers": ({}, {"size": 152, "foragers": 200}),
    "garden-classic": ({"births": "replace"}, {"size": 25, "creatures": 30}),
    "habitats": ({}, {"replicas": 10}),
    "chemistry": ({}, {"size": 101, "creatures": 400}),
    "bacteria": ({}, {"size": 100 * ROOT_TEN, "bacteria": 400, "food": 300}),
    "trail": ({}, {"replicas": 10}),
}


def arrays(world):
    kinds = [*world.objects.values(), *world.populations.values()]
    yield from (kind.table[name] for kind in kinds for name in kind.table.columns)
    yield from getattr(world.space, "fields", {}).values()


def soak(name):
    world = ak.lookup(name)(**CASES[name][0]).build(1)
    if name == "foragers":  # They seldom breed.
        world.add_process(ak.Restock("forager", 20))
    memory = []
    for _ in range(100):
        world.run(TICKS // 100)
        floats = [values for values in arrays(world) if values.dtype.kind == "f"]
        assert all(np.isfinite(values).all() for values in floats), f"{name} is not finite"
        gc.collect()
        memory.append((sum(values.nbytes for values in arrays(world)), sys.getallocatedblocks()))
    assert world.tick == TICKS, f"{name} died out in tick {world.tick}"
    return np.mean(memory[-10:], axis=0) / np.mean(memory[10:20], axis=0)


def tenfold(name):
    usual, large = (ak.lookup(name)(**CASES[name][0] | more) for more in ({}, CASES[name][1]))

    def seconds(scenario):
        world = scenario.build(1).run(20, engine="compiled")
        start = time.perf_counter()
        world.run(100, engine="compiled")
        return time.perf_counter() - start

    return statistics.median(seconds(large) / seconds(usual) for _ in range(3))


if __name__ == "__main__":
    names = sys.argv[1:] or [*CASES]
    growths = Parallel(n_jobs=-1)(map(delayed(soak), names))
    print("| Scenario | Arrays, late to early | Python's blocks | Cost at ten times the size |")
    print("|---|--:|--:|--:|")
    for name, (bytes_, blocks) in zip(names, growths, strict=True):
        print(f"| `{name}` | {bytes_:.2f} | {blocks:.2f} | {tenfold(name):.1f} |")
