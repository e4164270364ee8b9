"""Names for the arrays and numbers of a world, so that compiled code can serve others like it."""

from typing import Any, NamedTuple

import attrs
import numpy as np


@attrs.frozen
class Listing:
    """The entries that one of a task's loops lists, such as pairs. They are numbered from 1."""

    number: int


# What a task loops over: the rows of the table with this name, or a fixed number of entries.
# The length of an array that grows is given by its path.
Domain = str | int | tuple[Any, ...] | Listing
# The way from the engine to an object. A step is an attribute, `(key,)` or `(method, arguments)`.
Path = tuple[Any, ...]


class Ref(NamedTuple):
    """An array or a number, as the call of `RuntimeState` that finds it for linking."""

    method: str
    arguments: tuple[Any, ...]

    def __repr__(self) -> str:
        return f"{self.method}({', '.join(map(str, self.arguments))})"


def ref(method: str, *arguments: Any) -> Ref:
    """Makes a `Ref`."""
    return Ref(method, arguments)


@attrs.frozen(eq=False, repr=False)
class Note:
    """An entry of the engine's scratch: an array `(*sizes, n)`, with one kind's individuals."""

    group: str
    key: Any
    kind: str
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]

    def __repr__(self) -> str:
        return f"{self.group}[{self.key!r}]"


def follow(value: Any, path: Path) -> Any:
    """What a path leads to."""
    for step in path:
        if type(step) is str:
            value = getattr(value, step)
        else:
            value = value[step[0]] if len(step) == 1 else getattr(value, step[0])(*step[1])
    return value
