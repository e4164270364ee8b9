"""`@each`: write a hook for one individual at a time."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import index_of
from alifekit.core.state.batch import Batch
from alifekit.core.state.traits import traits_of


class Aligned:
    """The base of hook arguments whose batches and arrays have one entry for each individual."""

    __slots__ = ()

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, key: Any) -> Any:
        raise NotImplementedError


class One:
    """One row of a batch or an event, with plain numbers in place of arrays."""

    __slots__ = ("_of",)

    def __init__(self, single: Batch | Aligned) -> None:
        object.__setattr__(self, "_of", single)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._of, name)
        if options := self._options(name):
            return options[value.item()] if value.item() >= 0 else None
        return One(value) if isinstance(value, Batch) else _row(value, 0)

    def _options(self, name: str) -> tuple[str, ...]:
        if not isinstance(self._of, Batch) or name not in self._of._names:
            return ()
        column = self._of._kind.table.columns[self._of._names[name]]
        return () if column.shape else column.options

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, str) and (options := self._options(name)):
            value = index_of(name, value, options)
        elif isinstance(value, np.ndarray):
            value = value[..., None]
        elif isinstance(value, list | tuple):
            column = getattr(self._of, name)
            if column.dtype == object:
                value, held = np.empty(1, object), value
                value[0] = held
            else:
                value = np.asarray(value)[..., None]
        setattr(self._of, name, value)


def read_one(single: Batch, name: str) -> Any:
    """A column of a batch of one, to keep: a view would follow the row, and not the creature."""
    value = getattr(One(single), name)
    if isinstance(value, np.ndarray):
        value = np.array(value)
        value.setflags(write=False)
    return value


def each(hook: Callable[..., Any]) -> Callable[..., Any]:
    """Calls a hook once for each individual, so that it can use a plain `if`.

    Batches and events become single individuals, arrays lose their last axis, and what the calls
    return is stacked again. This is a Python loop: a few microseconds for each value touched.
    """

    @functools.wraps(hook)
    def loop(self: Any, *arguments: Any) -> Any:
        def one(row: int) -> Any:
            return hook(self, *(_row(argument, row) for argument in arguments))

        if not self.heritable:
            return _stack([*map(one, range(_count(arguments[0])))])
        results, given = [], arguments[0]
        own = isinstance(given, Batch) and given._kind is self._mount.kind
        batch = given if own else self._mount.batch()
        for index, row in enumerate(batch.rows[: _count(arguments[0])].tolist()):
            with traits_of(batch, row):
                results.append(one(index))
        return _stack(results)

    return loop


def _count(argument: Any) -> int:
    if isinstance(argument, np.ndarray):
        return int(argument.shape[-1])
    if isinstance(argument, Batch | Aligned):
        return len(argument)
    raise BatchError(f"@ak.each cannot take a {type(argument).__name__} one individual at a time.")


def _row(value: Any, row: int) -> Any:
    if isinstance(value, Batch | Aligned):
        return One(value[row : row + 1])
    if isinstance(value, np.ndarray) and value.ndim:
        return value.item(row) if value.ndim == 1 else value[..., row]
    if isinstance(value, Mapping):
        return {key: _row(item, row) for key, item in value.items()}
    return value


def _stack(results: list[Any]) -> Any:
    if all(result is None for result in results):
        return None
    if isinstance(results[0], Mapping):
        return {key: _stack([result[key] for result in results]) for key in results[0]}
    return np.stack([np.asarray(result) for result in results], axis=-1)
