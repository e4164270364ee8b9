"""Two workers against one, on a minute or two of work. Needs the `lab` extra and two idle cores."""

import time

from alifekit import lab
from alifekit.scenarios.garden.setups import Garden


def seconds(workers: int) -> float:
    start = time.perf_counter()
    lab.compare(
        Garden(), {"stm": [True, False]}, replicates=100, ticks=7000, seed=1, workers=workers
    )
    return time.perf_counter() - start


if __name__ == "__main__":
    one, two = seconds(1), seconds(2)
    print(f"1 worker: {one:.1f} s. 2 workers: {two:.1f} s. Ratio {one / two:.2f}, target 1.7.")
