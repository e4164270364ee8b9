"""Telling observers of births and deaths: at once, or later from a buffer."""

from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.engine.anatomy import ENTRY
from alifekit.core.interfaces.observer import TIME
from alifekit.core.state.arrays import Array

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine
    from alifekit.core.engine.population import Population


def tell(population: "Population", hook: str, rows: slice | Array) -> None:
    """Calls `born` or `died` on the observers who cannot wait."""
    for observer in population._engine.listeners(hook, False):
        getattr(observer, hook)(population.batch(rows))


def note(population: "Population", hook: str, rows: slice | Array) -> None:
    """Copies some rows to the buffer, if any observer will want them."""
    engine, table = population._engine, population.table
    if engine.listeners(hook, True):
        journal, count = population._binding.journal(hook), len(population.batch(rows))
        columns = {
            name: table[name][..., rows] for name in journal.columns if name in table.columns
        }
        journal.extend(count, columns | {TIME: engine.clock, ENTRY: engine.entries})
        engine.entries += count


def flush(engine: "Engine") -> None:
    """Gives the buffered observers all the births, and then all the deaths, each in their order."""
    if not engine.entries:
        return
    engine.entries, populations = 0, [*engine.populations.values()]
    try:
        for hook in ("born", "died"):
            if filled := [one for one in populations if one._binding.journals.get(hook)]:
                _replay(engine, hook, filled)
    finally:
        for population in populations:
            for journal in population._binding.journals.values():
                journal.remove_all()


def _replay(engine: "Engine", hook: str, populations: list["Population"]) -> None:
    journals = [population._binding.journals[hook] for population in populations]
    owners = np.arange(len(journals)).repeat([journal.size for journal in journals])
    owners = owners[np.concatenate([one[ENTRY] for one in journals]).argsort(kind="stable")]
    starts, done = np.flatnonzero(np.diff(owners, prepend=-1)), [0] * len(journals)
    counts, listeners = np.diff(starts, append=len(owners)), engine.listeners(hook, True)
    for owner, count in zip(owners[starts].tolist(), counts.tolist(), strict=True):
        rows = slice(done[owner], done[owner] + count)
        done[owner] += count
        with (population := populations[owner]).holding(journals[owner]):
            for observer in listeners:
                getattr(observer, hook)(population.batch(rows))
