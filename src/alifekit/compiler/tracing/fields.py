"""The tracer for a space's fields, which puts requests into queues."""

from collections.abc import Mapping
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from alifekit.compiler.references import ref
from alifekit.compiler.tape import Untraceable
from alifekit.compiler.tracing.scalars import Flag
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import Fields, Queue
from alifekit.core.engine.mount import mounts_of
from alifekit.core.plugin import Plugin


class QueuePlan(NamedTuple):
    """What makes a `Queue` in any world with the same plugins.

    Attributes:
        names: The path of the plugin whose columns the creatures' batch has.
        then: A function or None, and the path of the plugin if it is a method.
    """

    field: str
    names: str
    then: tuple[Any, str | None]

    def made_in(self, engine: Engine) -> Queue:
        mounts = {mount.path: mount for mount in mounts_of(*engine.kinds)}
        mount, (then, owner) = mounts[self.names], self.then
        then = MethodType(then, mounts[owner].plugin) if owner else then
        return Queue(self.field, mount.kind, mount.names, then)


class TracedFields(Fields):
    """It cannot be asked which fields there are, since more may be added."""

    def __init__(self, tracer: Any, real: Fields) -> None:
        self._tracer, self._real, self._engine = tracer, real, real._engine
        self._items: Mapping[str, Any] = self
        self.queues, self.pending = real.queues, Flag(tracer.tape, ref("number", "requests"))  # type: ignore[assignment]

    def __getitem__(self, name: str) -> Any:
        if name not in self._real:
            raise Untraceable("it asks for a field that is not there")
        return self._tracer.array(("space", "fields", "_items", (name,)), has_wall=True)

    def __iter__(self, *_: Any) -> Any:
        raise Untraceable("it asks which fields there are")

    __contains__ = __len__ = items = __iter__

    def _note(self, name: str, creatures: Any, amounts: Any, then: Any) -> None:
        is_plain = type(then) is FunctionType and not (then.__closure__ or then.__defaults__)
        is_method = type(then) is MethodType and isinstance(then.__self__, Plugin)
        if not (then is None or is_plain or is_method):
            raise Untraceable("its `then` is not a plugin's method, or keeps values of the hook")
        if creatures._table.rows is not None:
            raise Untraceable("it takes or gives for its targets, or while a field is shared out")
        mounts = mounts_of(creatures._kind)
        names = next(mount.path for mount in mounts if mount.names is creatures._names)
        then = (then.__func__, then.__self__._mount.path) if is_method else (then, None)
        table = self._tracer.add_queue(QueuePlan(name, names, then))
        table.add(creatures.__len__(), row=creatures.rows, cell=creatures.cell, amount=amounts)
