"""Per-individual state: `Column` declares it and `Table` stores it."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import as_names, copy_with, native
from alifekit.core.state.arrays import Array, aligned_zeros

MAX_BYTES = 16 * 2**30  # For all the individuals of one kind.
FLAG_BITS = 62

Axis = int | tuple[str, ...]


def _axes(shape: int | Sequence[int | Sequence[str]]) -> tuple[Axis, ...]:
    if type(shape) is tuple and not shape:
        return ()
    axes = map(native, (shape,) if isinstance(native(shape), int) else shape)  # type: ignore[arg-type]
    return tuple(axis if isinstance(axis, int) else _labels(axis) for axis in axes)


def _labels(axis: Sequence[str]) -> tuple[str, ...]:
    labels = tuple(axis)
    return labels if {*map(type, labels)} == {str} else tuple(map(native, labels))


@attrs.frozen(eq=False, slots=False)
class Column:
    """One piece of state that every individual of a kind has.

    Args:
        default: The value at birth or respawn. Its type sets the dtype: int64 for an int, bool for
            a bool, and object for anything but a number. A float gives float64, or float32 in a
            brain, a learner or a genome. Individuals share an object default, so it must be
            immutable.
        shape: The shape for one individual; a batch adds the individuals as the last axis. An axis
            may be given as a tuple of names in place of its length.
        dtype: Overrides the dtype.
        options: Names for the values 0, 1, 2 and so on, which single individuals show instead.
        read_only: Whether batches refuse to write it.
        tallied: Whether `population.total` counts the dead too, with their last values.
        doc: A few words on what it means, for the viewer.
        saved: False for a column that is only for show, which no hook reads. Checkpoints and
            fingerprints leave it out.
    """

    default: Any = attrs.field(default=0.0, converter=native)
    shape: tuple[Axis, ...] = attrs.field(default=(), converter=_axes, kw_only=True)
    dtype: Any = attrs.field(default=None, kw_only=True)
    options: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    read_only: bool = attrs.field(default=False, kw_only=True)
    tallied: bool = attrs.field(default=False, kw_only=True)
    doc: str = attrs.field(default="", kw_only=True)
    saved: bool = attrs.field(default=True, kw_only=True)

    if TYPE_CHECKING:
        sizes: ClassVar[tuple[int, ...]]  # The shape for one individual, as lengths.
        storage: ClassVar[np.dtype[Any]]  # The dtype that the values are stored in.

    def __attrs_post_init__(self) -> None:
        sizes = [axis if isinstance(axis, int) else len(axis) for axis in self.shape]
        vars(self).update(sizes=tuple(sizes), storage=(storage := _dtype_of(self)))
        if storage.hasobject and type(self.default).__hash__ is None:
            raise SetupError(
                f"Every individual would share the default {self.default!r}. Give a number with "
                "shape=, or an immutable value."
            )


def _dtype_of(column: Column) -> np.dtype[Any]:
    if column.dtype is not None:
        return np.dtype(column.dtype)  # type: ignore[no-any-return]
    for kind, dtype in ((bool, bool), (int, np.int64), (float, np.float64)):
        if isinstance(column.default, kind):
            return np.dtype(dtype)
    return np.dtype(object)


def for_minds(column: Column) -> Column:
    """The column as a brain, a learner or a genome has it: float32, unless it names a dtype."""
    if column.dtype is None and type(column.default) is float:
        return copy_with(column, dtype=np.float32, storage=np.dtype(np.float32))
    return column


class Table(dict[str, Array]):
    """The columns of one kind, with the individuals packed at the front of the last axis.

    `table[name]` is a view of a column's live rows, which turns read-only once rows are added or
    removed. The dict is only the cache of those views; `columns` lists the names.

    Columns of one dtype share a block, so that adding, resetting or moving rows costs one NumPy
    call for each dtype however many columns there are.
    """

    def __init__(self, columns: Mapping[str, Column], capacity: int = 0) -> None:
        self.columns = dict(columns)
        self.tallied = [name for name, column in columns.items() if column.tallied]
        self.size, self.capacity, self._bytes = 0, capacity, 0
        self._spans: dict[str, tuple[np.dtype[Any], slice]] = {}
        rows: dict[np.dtype[Any], int] = {}
        for name, column in self.columns.items():
            start = rows.get(dtype := column.storage, 0)
            rows[dtype] = stop = start + math.prod(column.sizes)
            self._spans[name] = dtype, slice(start, stop)
        self._bytes = sum(dtype.itemsize * count for dtype, count in rows.items())
        self.check_room(max(capacity, 64))
        self._defaults = {dtype: np.zeros((count, 1), dtype) for dtype, count in rows.items()}
        for (dtype, span), column in zip(self._spans.values(), columns.values(), strict=True):
            self._defaults[dtype][span].fill(column.default)
        self._blocks: dict[np.dtype[Any], Array] = {}
        self._whole: dict[str, Array] = {}
        self._allocate(capacity)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Table":
        (twin := Table(self.columns, self.capacity))._resize(self.size)
        for dtype, block in self._blocks.items():
            twin._blocks[dtype][:, : self.size] = copy.deepcopy(block[:, : self.size], memo)
        return twin

    def __bool__(self) -> bool:
        return self.size > 0

    def __missing__(self, name: str) -> Array:
        view = self[name] = self._whole[name][..., : self.size]
        return view

    def check_room(self, count: int) -> None:
        """Refuses more individuals than the limit on memory allows."""
        if count * self._bytes > MAX_BYTES:
            raise SetupError(
                f"{count:,} individuals of {self._bytes:,} bytes each would pass the limit of "
                f"{MAX_BYTES // 2**30} GiB for one kind."
            )

    def stacked(self, names: Sequence[str]) -> Array:
        """One view, `(names, n)`, of plain float columns that were declared one after another."""
        if not names:
            return np.zeros((0, self.size))
        dtype, first = self._spans[names[0]]
        return self._blocks[dtype][first.start : first.start + len(names), : self.size]

    def append(self, count: int) -> slice:
        """Adds rows that hold the defaults, and returns where they are."""
        self.reset(rows := self._lengthen(count))
        return rows

    def outgrows(self, count: int, most: int) -> bool:
        """Whether so many more rows would make more than `most`."""
        return self.size + count > most

    def last(self, count: int) -> tuple[slice, Array]:
        """The last few rows, and a number for each from 0. A task that asks is for them alone."""
        return slice(self.size - count, self.size), np.arange(count)

    def _lengthen(self, count: int) -> slice:
        rows = slice(self.size, self.size + count)
        if rows.stop > self.capacity:
            self.check_room(rows.stop)
            # A full table's columns are contiguous, which NumPy is faster on, so the first
            # allocation is exact. But below 16, one column's vector would overlap the next's and
            # wait for it, and a multiple of 256 would put all rows on the same cache sets.
            grown = min(self.capacity * 3 // 2, MAX_BYTES // self._bytes - 16)
            capacity = (max(rows.stop, grown) + 15) // 16 * 16
            self._allocate(capacity if capacity % 256 else capacity + 16)
        self._resize(rows.stop)
        return rows

    def add(self, count: int, **columns: Any) -> Array:
        """Adds rows with some columns given and the defaults in the others, and returns them."""
        return self._filled(self.append(count), columns)

    def extend(self, count: int, columns: Mapping[str, Any]) -> Array:
        """Like `add`, but the other columns may hold anything."""
        return self._filled(self._lengthen(count), columns)

    def _filled(self, rows: slice, columns: Mapping[str, Any]) -> Array:
        for name, values in columns.items():
            self[name][..., rows] = values
        return np.arange(rows.start, rows.stop)

    def remove_all(self) -> None:
        """Removes every row."""
        self._resize(0)

    def shrink(self) -> None:
        """Gives back the memory of a table that has been large, and is empty."""
        if not self.size and self.capacity > 64:
            self._resize(0)
            self._allocate(0)

    def reset(self, rows: slice | Array) -> None:
        """Gives rows their defaults again."""
        for dtype, block in self._blocks.items():
            block[:, rows] = self._defaults[dtype]

    def remove(self, rows: Array) -> Array:
        """Removes rows, given sorted and without repeats, and fills the holes from the end.

        Returns:
            The rows that now hold another individual.
        """
        size = self.size - len(rows)
        holes = rows[: rows.searchsorted(size)]
        stays = np.ones(len(rows), bool)
        stays[rows[len(holes) :] - size] = False
        movers = stays.nonzero()[0] + size
        to, source = (holes.item(), movers.item()) if len(holes) == 1 else (holes, movers)
        for dtype, block in self._blocks.items():
            block[:, to] = block[:, source]
            if dtype.hasobject:
                block[:, size : self.size] = None  # Let the dead's genomes be freed.
        self._resize(size)
        return holes

    def check_number(self, name: str) -> None:
        """Refuses a name that is not that of a column with one number for each individual."""
        if name not in self.columns:
            raise UnknownNameError(unknown("column", name, self.columns))
        column = self.columns[name]
        if column.shape or column.storage.hasobject or (column.options and ":" in name):
            raise SetupError(f"{name} is not one number for each creature.")

    def become(self, other: "Table", rows: Array) -> None:
        """Replaces its rows by some of another table with the same columns."""
        self._resize(0)
        self._lengthen(len(rows))
        for dtype, block in self._blocks.items():
            block[:, : len(rows)] = other._blocks[dtype].take(rows, axis=1)

    def copy_some(self, rows: Array, source: "Table", names: Sequence[str], flags: Array) -> None:
        """Copies each row of another table to one of `rows`, which count back from the end.

        Bit k of `flags`, `(words, n)` with `FLAG_BITS` to a word, says whether to copy `names[k]`.
        """
        anyone = np.bitwise_or.reduce(flags, axis=1).tolist()
        for number, name in enumerate(names):
            word, bit = divmod(number, FLAG_BITS)
            if anyone[word] >> bit & 1:
                chosen = (flags[word] >> bit & 1).nonzero()[0]
                self[name][..., rows[chosen]] = source[name][..., chosen]

    def copy_from(self, old: "Table", skip: Collection[str] = ()) -> None:
        """Takes over what another table of the same rows holds, matching named axes by name."""
        for name in self.columns.keys() & old.columns.keys() - set(skip):
            new_axes, old_axes = self.columns[name].shape, old.columns[name].shape
            if new_axes == old_axes:
                self[name][...] = old[name]
            elif shared := _shared_indices(new_axes, old_axes):
                self[name][shared[0]] = old[name][shared[1]]
        old._resize(old.size)  # Writes through its views would now be lost.

    def _resize(self, size: int) -> None:
        self.size = size
        for view in self.values():
            view.setflags(write=False)  # A write through a kept view would hit the wrong rows.
        self.clear()

    def _allocate(self, capacity: int) -> None:
        self.capacity = capacity = (capacity + 15) // 16 * 16  # Compiled code needs whole vectors.
        for dtype, defaults in self._defaults.items():
            block = (aligned_zeros if capacity else np.empty)((len(defaults), capacity), dtype)
            if self.size:
                block[:, : self.size] = self._blocks[dtype][:, : self.size]
            self._blocks[dtype] = block
        for name, (dtype, span) in self._spans.items():
            shape = (*self.columns[name].sizes, capacity)
            self._whole[name] = self._blocks[dtype][span].reshape(shape)


def _shared_indices(new: tuple[Axis, ...], old: tuple[Axis, ...]) -> tuple[Any, Any] | None:
    here, there = [], []
    for ours, theirs in zip(new, old, strict=False):
        if isinstance(ours, tuple) and isinstance(theirs, tuple):
            places = {label: index for index, label in reversed([*enumerate(theirs)])}
            here.append([index for index, label in enumerate(ours) if label in places])
            there.append([places[label] for label in ours if label in places])
        elif isinstance(ours, int) and ours == theirs:
            here.append(list(range(ours)))
            there.append(list(range(ours)))
        else:
            return None
    return (np.ix_(*here), np.ix_(*there)) if len(new) == len(old) else None
