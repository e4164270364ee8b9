"""Tables, the run summary and the progress bar, as plain text."""

import contextlib
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_FIXED_KEYS = {"seed", "ticks", "creature_steps", "seconds", "action_counts", "stopped"}


class Outcome(NamedTuple):
    """What a command has to say, for programs and for people."""

    data: Mapping[str, Any]
    text: str


def say(text: str, end: str = "\n") -> None:
    """Prints on standard error, if that is still there: a closed terminal must not end a run."""
    with contextlib.suppress(OSError):
        print(text, end=end, file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[str]], right: bool = False) -> str:
    """Aligns rows in columns: all to the left, or all but the first to the `right`."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            cell.rjust(width) if right and index else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def number(value: object) -> str:
    """A value as a person would like to read it."""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def summary_text(name: str, summary: Mapping[str, Any]) -> str:
    """The summary of a run, for people."""
    stopped = f", stopped: {summary['stopped']}" if summary["stopped"] else ""
    steps, seconds = summary["creature_steps"], summary["seconds"]
    figures = [
        (key.replace("_", " "), number(value))
        for key, value in summary.items()
        if key not in _FIXED_KEYS and key != "fingerprint"
    ]
    counts = {tuple(key.split(":")): count for key, count in summary["action_counts"].items()}
    actions, kinds = (dict.fromkeys(key[side] for key in counts) for side in (0, 1))
    grid = [[action, *(number(counts[action, kind]) for kind in kinds)] for action in actions]
    aimed = f"Actions, by what they were aimed at\n{table([['', *kinds], *grid], right=True)}\n\n"
    return (
        f"{name}, seed {summary['seed']}: {summary['ticks']:,} ticks{stopped}\n"
        f"{steps:,} creature-steps in {seconds:.2f} s\n\n{table(figures, right=True)}\n\n"
        f"{aimed if counts else ''}Fingerprint {summary['fingerprint']}"
    )


class Progress:
    """A one-line bar on standard error."""

    def __init__(self, total: int, unit: str, shown: bool | None) -> None:
        self._total, self._unit = total, unit
        self._shown = sys.stderr.isatty() if shown is None else shown
        self._due = 0.0

    @property
    def due(self) -> bool:
        """Whether it is time to redraw."""
        return self._shown and time.monotonic() >= self._due

    def update(self, done: int, note: str, last: bool = False) -> None:
        """Redraws the bar, at most ten times a second."""
        if self.due or (last and self._shown):
            self._due = time.monotonic() + 0.1
            bar = "#" * (30 * done // max(self._total, 1))
            line = f"[{bar:.<30}] {done:,}/{self._total:,} {self._unit}, {note}"
            say(f"\r{line:<78}", end="\n" if last else "")
