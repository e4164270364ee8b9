"""Running a world on trial, and then putting it back exactly as it was."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.mount import mounts_of
from alifekit.core.parameters import fields
from alifekit.core.registry import is_builtin
from alifekit.core.state.columns import Table

Memo = dict[int, Any]


@contextmanager
def rehearsal(engine: Engine) -> Iterator[None]:
    """Within this, the world has no observers, and all that happens to it happens to a copy.

    The world, its kinds, its space and its plugins stay the same objects, and only get copies of
    their attributes. So a hook that holds a population from a script reaches the copy too.
    """
    engine.check_idle("be tried out", between_ticks=True)
    kinds, mounts = engine.everything, mounts_of(*engine.everything)
    plugins = [one for mount in mounts for one in (mount.plugin, mount.original)]
    owners = {id(one): one for one in (engine, engine.space, *kinds, *mounts, *plugins)}
    founders = [one for group in engine.populations.values() for one in group.founders]
    memo = owners | {id(one): one for one in (engine.world, engine.scenario, *founders)}
    memo |= {id(engine.observers): [], id(engine.schedule): None, id(engine.pace): None}
    fixed = (one for one in vars(engine.space).values() if isinstance(one, np.ndarray))
    memo |= {id(one): one for one in fixed if not one.flags.writeable}  # A copy would be writable.
    for table in (one for kind in kinds for one in vars(kind).values() if type(one) is Table):
        memo[id(table)] = _copied_table(table, memo)
    with ExitStack() as undo:
        for owner in owners.values():
            is_constant = is_builtin(type(owner)) and any(owner is one for one in plugins)
            before = _attributes(owner)
            undo.callback(_give, owner, before)
            if not is_constant:
                _give(owner, {name: _copied(value, memo) for name, value in before.items()})
        for kind in kinds:
            kind._binding.traits.line_up(kind.table)
        yield


def _attributes(owner: Any) -> dict[str, Any]:
    own = {field.name: getattr(owner, field.name) for field in fields(type(owner)).values()}
    return {**vars(owner), **own}


def _give(owner: Any, attributes: dict[str, Any]) -> None:
    vars(owner).clear()
    for name, value in attributes.items():
        object.__setattr__(owner, name, value)


def _copied_table(table: Table, memo: Memo) -> Table:
    (twin := Table(table.columns, table.capacity)).append(table.size)
    for name, column in table.columns.items():
        twin[name][...] = table[name]
        for index in np.ndindex(twin[name].shape) if column.storage.hasobject else ():
            twin[name][index] = _copied(twin[name][index], memo)
    return twin


def _copied(value: Any, memo: Memo) -> Any:
    """A deep copy or, of what has none, such as an open file, the thing itself."""
    known = len(memo)
    try:
        return copy.deepcopy(value, memo)
    except Exception:
        while len(memo) > known:  # The parts that were half copied.
            memo.popitem()
        return value
