"""Does the default garden last 50,000 ticks by its own mating, in flat memory?"""

import gc

from workloads import peak_megabytes

from alifekit.scenarios.garden.setups import Garden

if __name__ == "__main__":
    for seed in range(3001, 3011):
        gc.collect()
        world, sizes, peaks = Garden().build(seed), [], []
        for _ in range(100):
            sizes.append(len(world.run(500, engine="compiled").populations["creature"]))
            peaks.append(peak_megabytes())
        print(
            f"seed {seed}: {world.tick:,} ticks, {min(sizes)} to {max(sizes)} alive, "
            f"{peaks[9]:.1f} MB at tick 5,000 and {peaks[-1]:.1f} MB at the end",
            flush=True,
        )
