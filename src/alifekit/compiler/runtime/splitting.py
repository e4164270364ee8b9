"""Sharing the rows of a large world's long loops among threads. Each row's result is the same."""

import ctypes
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from alifekit.compiler.codegen import kernels, loops
from alifekit.compiler.codegen.llvm import FIRST_ROW, SPLIT
from alifekit.compiler.runtime.calling import FUNCTION
from alifekit.compiler.runtime.plans import Layout, address_of
from alifekit.core.engine.cores import started
from alifekit.core.state.arrays import Array

_FEWEST = 10_000  # The rows that are worth a thread.
_CUT = 64  # Blocks begin at multiples of this, so that no two share a vector or a cache line.


class Splitter:
    """Runs a linked table as `kernels.drive` does, but takes its long loops over.

    Args:
        layout: The plan's.
        table: The linked table.
        arguments: Its arguments.
        call: The arguments of `kernels.drive` for that table.
    """

    def __init__(self, layout: Layout, table: Array, arguments: Array, call: Array) -> None:
        rows = [row for row in layout.splitting if table[row, kernels.FUNCTION]]
        self._loops = {
            row: (FUNCTION(int(table[row, kernels.FUNCTION])), arguments[layout.splitting[row]])
            for row in rows
        }
        self._table, self._call = table.copy(), call.copy()
        self._table[rows, kernels.FUNCTION] = loops.address_of(kernels.hand_over, ())
        self._call[0] = address_of(self._table)

    def drive(self, driver: Any, span: tuple[int, int, int], status: Array, workers: int) -> int:
        """Runs from a row up to another, for some ticks. Returns what the `driver` would."""
        (row, stop, ticks), tick = span, ctypes.c_int64.from_address(int(self._call[6]))
        end = tick.value + ticks
        with ThreadPoolExecutor(workers - 1) as pool:
            while True:
                self._call[3:6] = row, stop, end - tick.value
                if (row := int(driver(address_of(self._call)))) < 0 or status[0] != SPLIT:
                    return row
                if code := self._share(row, pool, workers):
                    status[0] = code
                    return row
                row += 1

    def _share(self, row: int, pool: ThreadPoolExecutor, workers: int) -> int:
        function, arguments = self._loops[row]
        size = ctypes.c_int64.from_address(int(arguments[0])).value
        count = max(min(workers, size // _FEWEST), 1)
        cuts = [*(size * n // count // _CUT * _CUT for n in range(count)), size]
        blocks, calls = np.empty((count, len(arguments) + 1), np.int64), []
        for block, (first, stop) in zip(blocks, pairwise(cuts), strict=True):
            block[:-1], address = arguments, address_of(block)
            block[0], block[FIRST_ROW], block[-1] = address + 8 * len(arguments), first, stop
            calls.append(partial(function, address))
        others = [started(pool, call) for call in calls[1:]]
        try:
            return max([calls[0](), *(future.result() for future in others)])
        finally:
            wait(others)  # Even after Ctrl-C, their arguments must outlive them.
