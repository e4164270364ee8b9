"""The small steps of which births and deaths are made."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple


class Chore(NamedTuple):
    """One step of a population's births or deaths. The compiler makes a task of each.

    Attributes:
        name: What it is called in `world.explain()`.
        path: The plugin that it is for, if it is not for the population as a whole.
        needs: An object and the name of one of its counts. While that is 0, it is skipped.
        kind: The population, if it works on that one's rows.
    """

    name: str
    run: partial[None]
    needs: tuple[Any, str]
    kind: Any = None
    path: str = ""


def carry_out(chores: Iterable[Chore]) -> None:
    """Runs some steps on NumPy."""
    for chore in chores:
        if getattr(*chore.needs):
            chore.run()
