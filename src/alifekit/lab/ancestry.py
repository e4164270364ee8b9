"""A lineage that has been recorded: who descends from whom, and the tree of first parents."""

import base64
import csv
import heapq
import io
import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import attrs
import numpy as np

from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.io.disk import Where, as_text, write_text
from alifekit.io.loading import parse_genome
from alifekit.lab.lineagerows import GENOME, STANDARD

MAX_GENOME = 2**28  # Bytes of JSON.


@attrs.frozen(eq=False, slots=False, repr=False)
class Ancestry:
    """What `ak.read_lineage` gives. Each array has an entry for each individual, in order of birth.

    `ancestry["q.rate"]` is any other column of the file, and `ancestry.rows(ids)` indexes them all.

    Attributes:
        ids: Their ids.
        parents: The rows of the first and of the second parent, or -1, `(2, n)`.
        births: The times of birth.
        deaths: The times of death, and infinity for the living.
        columns: The other columns, by name.
        end: The time at which the recording ended.
    """

    ids: Array
    parents: Array
    births: Array
    deaths: Array
    columns: Mapping[str, Array]
    end: float

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"<ancestry of {len(self):,}, with {len(self.living):,} alive>"

    def __getitem__(self, name: str) -> Array:
        if name not in self.columns:
            raise UnknownNameError(f"{unknown('column', name, self.columns)} Record it with keep=.")
        return self.columns[name]

    @property
    def living(self) -> Array:
        """The ids of those who were alive at the end."""
        living: Array = self.ids[np.isinf(self.deaths)]
        return living

    def rows(self, ids: Any) -> Array:
        """Where one id is in the arrays, or each of several."""
        ids = np.asarray(ids if np.ndim(ids) or not isinstance(ids, Iterable) else [*ids])
        if ids.size and ids.dtype.kind not in "iu":
            raise SetupError(f"An id is a whole number, not {ids.flat[0]!r}.")
        rows: Array = self._by_id.take(self.ids.searchsorted(ids, sorter=self._by_id), mode="clip")
        if (missing := ids[self.ids[rows] != ids]).size:
            raise UnknownNameError(f"There is nobody with the id {missing[0]} in this lineage.")
        return rows

    def ancestors(self, ids: Any) -> Array:
        """The ids of all ancestors of one individual, or of any of several, oldest first."""
        return self.ids[self._reached(self.rows(ids), lambda rows: self.parents[:, rows])]

    def descendants(self, ids: Any) -> Array:
        """The ids of all descendants of one individual, or of any of several, oldest first."""
        order = self.parents.ravel().argsort(kind="stable")
        firsts = self.parents.ravel().searchsorted(np.arange(len(self) + 1), sorter=order)

        def children(rows: Array) -> Array:
            sizes = firsts[rows + 1] - firsts[rows]
            places = (firsts[rows + 1] - sizes.cumsum()).repeat(sizes) + np.arange(sizes.sum())
            found: Array = order[places] % len(self)
            return found

        return self.ids[self._reached(self.rows(ids), children)]

    def common_ancestor(self, ids: Any = None) -> int | None:
        """The last born from whom all of these descend, which may be one of them, or None.

        By default they are the living. It follows both parents. For one, ask the `tree()`.
        """
        rows = np.unique(self.rows(self.living if ids is None else ids)).tolist()
        below = {row: 1 << n for n, row in enumerate(rows)}  # Bit masks of each row's descendants.
        waiting, everyone = sorted(-row for row in rows), 2 ** len(rows) - 1
        while waiting:
            if (found := below.pop(row := -heapq.heappop(waiting))) == everyone:
                return int(self.ids[row])
            for parent in set(self.parents[:, row].tolist()) - {-1}:
                if parent not in below:
                    heapq.heappush(waiting, -parent)
                below[parent] = below.get(parent, 0) | found
        return None

    def genome(self, identity: int) -> Any:
        """An individual's genome, if the lineage kept them, to put in a world again."""
        source, text = (
            f"The genome of {identity}",
            self[GENOME][self.rows(whole_number("An id", identity))],
        )
        if not isinstance(text, str) or not text:
            raise SetupError(f"The lineage has no genome for {identity}.")
        try:
            text = zlib.decompressobj().decompress(base64.b64decode(text), MAX_GENOME).decode()
        except (ValueError, zlib.error):
            raise FileError(f"{source} is damaged.") from None
        return parse_genome(text, source)

    def tree(self, *, extinct: bool = False) -> Self:
        """Returns the ancestry through first parents only: the mothers, where there are sexes.

        Args:
            extinct: Whether to keep the branches that lead to nobody alive.
        """
        tree = attrs.evolve(self, parents=np.where([[True], [False]], self.parents, -1))
        if extinct:
            return tree
        if not (alive := np.isinf(self.deaths)).any():
            raise SetupError("Nobody was alive at the end. For the dead, give extinct=True.")
        return tree.only(alive | tree._reached(alive.nonzero()[0], tree.parents[0].take))

    def only(self, mask: Array) -> Self:
        """Returns the ancestry of those in a mask. One whose parents are left out is a root."""
        rows = np.append(np.where(mask, np.cumsum(mask) - 1, -1), -1)
        parents = rows[self.parents[:, mask]]
        parents = np.where(parents[0] < 0, parents[::-1], parents)
        columns = {name: values[mask] for name, values in self.columns.items()}
        arrays = self.ids[mask], parents, self.births[mask], self.deaths[mask]
        return type(self)(*arrays, columns, self.end)

    def shares(self, since: float | None = None, samples: int = 200) -> tuple[Array, Array, Array]:
        """How the lines of first parents that start from those alive at one time have fared.

        Args:
            since: That time. By default, the lines are those of the roots.
            samples: At how many times to count, at the most.

        Returns:
            The times, the id at which each line starts, and their shares of the living,
            `(lines, times)`.
        """
        start = self.births.min() if since is None else since
        if not self.births.min() <= start <= self.end:
            raise SetupError(f"since must be from {self.births.min():g} to {self.end:g}.")
        heads = (self.parents[0] < 0) | (self.births <= start)
        lines = np.where(heads, np.arange(len(self)), self.parents[0])
        while not heads[lines].all():
            lines = lines[lines]
        counted = self.deaths > start
        founders, lines = np.unique(lines[counted], return_inverse=True)
        times = np.unique(np.linspace(start, self.end, whole_number("samples", samples, 2)).round())
        changes = np.zeros((len(founders), len(times) + 1))
        for events, step in ((self.births, 1), (self.deaths, -1)):
            np.add.at(changes, (lines, times.searchsorted(events[counted])), step)
        alive = changes.cumsum(axis=1)[:, :-1]
        return times, self.ids[founders], alive / np.maximum(alive.sum(axis=0), 1)

    def write_tree(self, path: Where, *, extinct: bool = False, overwrite: bool = False) -> None:
        """Writes the `tree()` for programs that need one parent each and one root.

        Several roots are joined under an added one, whose id is the highest.

        Args:
            path: A `.csv` file is in the standard format, with `inf` for the death of the living,
                as phylotrackpy reads it. A `.nwk` file is Newick, in which the living are tips.
            extinct: Whether to keep the branches that lead to nobody alive.
            overwrite: Whether to replace an existing file.
        """
        if (suffix := Path(path).suffix.lower()) not in (".csv", ".nwk"):
            raise SetupError(f"{path} must be named *.csv, or for Newick *.nwk.")
        tree = self.tree(extinct=extinct)._rooted()
        write_text(path, tree._table() if suffix == ".csv" else "".join(tree._newick()), overwrite)

    @cached_property
    def children(self) -> list[list[int]]:
        """For each row, the rows whose first parent it is. The roots follow, as the last list."""
        children: list[list[int]] = [[] for _ in range(len(self) + 1)]
        for row, parent in enumerate(self.parents[0].tolist()):
            children[parent].append(row)
        return children

    @cached_property
    def _by_id(self) -> Array:
        return self.ids.argsort()

    def _reached(self, rows: Array, step: Any) -> Array:
        """A mask of the rows that one step or more lead to."""
        found, rows = np.zeros(len(self), bool), rows.ravel()
        while len(rows):
            rows = np.unique(step(rows))
            found[rows := rows[(rows >= 0) & ~found[rows]]] = True
        return found

    def _rooted(self) -> Self:
        if np.count_nonzero(self.parents[0] < 0) == 1:
            return self
        parents = np.pad(np.add(self.parents, [[1], [0]]), ((0, 0), (1, 0)), constant_values=-1)
        births, deaths = (np.append(self.births.min(), x) for x in (self.births, self.deaths))
        columns = {name: np.array([None, *values], object) for name, values in self.columns.items()}
        return type(self)(
            np.append(self.ids.max() + 1, self.ids), parents, births, deaths, columns, self.end
        )

    def _table(self) -> str:
        ids, columns = self.ids.tolist(), {k: x for k, x in self.columns.items() if k != GENOME}
        parents = [f"[{ids[row] if row >= 0 else 'none'}]" for row in self.parents[0].tolist()]
        times = ([f"{time:.15g}" for time in x.tolist()] for x in (self.births, self.deaths))
        others = (
            [as_text(x) if x == x else None for x in one.tolist()] for one in columns.values()
        )
        rows = zip(ids, parents, *times, *others, strict=True)
        # phylotrackpy would take a carriage return for part of the last column.
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
            [(*STANDARD, *columns), *rows]
        )
        return text.getvalue()

    def _newick(self) -> Iterator[str]:
        """An individual is a node at its birth if the tree forks there.

        It is a tip if it lives or has no child. Other ancestors are only part of a branch.
        """
        waiting: list[int | str] = [";\n", self.children[-1][0]]
        while waiting:
            if isinstance(row := waiting.pop(), str):
                yield row
                continue
            start = self.births[row if (parent := self.parents[0, row]) < 0 else parent]
            while len(self.children[row]) == 1 and np.isfinite(self.deaths[row]):
                (row,) = self.children[row]
            birth, end, name = self.births[row], self.deaths[row], self.ids[row]
            if not (children := self.children[row]):
                yield f"{name}:{min(end, self.end) - start:.15g}"
                continue
            own = f",{name}:{self.end - birth:.15g}" * bool(np.isinf(end))
            waiting.append(f"{own})n{name}:{birth - start:.15g}")
            waiting += [item for child in children for item in (child, ",")][:-1]
            yield "("
