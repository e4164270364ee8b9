"""The cost of a tick on the plane, for 1,000 and 10,000 bacteria at the default density."""

import statistics
import time

import alifekit as ak
from alifekit.scenarios.bacteria import Bacteria


def milliseconds(world) -> float:
    start = time.perf_counter()
    world.run(50)
    return (time.perf_counter() - start) * 20


if __name__ == "__main__":
    ak.use_engine("compiled")
    small, large = (
        Bacteria(size=100 * (count / 40) ** 0.5, bacteria=count, food=count * 3 // 4)
        .build(0)
        .run(20)
        for count in (1000, 10_000)
    )
    rounds = [(milliseconds(small), milliseconds(large)) for _ in range(5)]
    few, many = map(statistics.median, zip(*rounds, strict=True))
    print(f"1,000: {few:.2f} ms. 10,000: {many:.2f} ms. Ratio {many / few:.1f}, target at most 12.")
