"""Tracers for a world as hooks see it: the world itself, its kinds, and its space."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Path, follow, ref
from alifekit.compiler.tape import INT, TRUE, Untraceable
from alifekit.compiler.tracing.arrays import Length
from alifekit.compiler.tracing.calls import call
from alifekit.compiler.tracing.describing import SCALARS, describe, is_helper
from alifekit.compiler.tracing.fields import TracedFields
from alifekit.compiler.tracing.operations import full
from alifekit.compiler.tracing.tables import Forbidden
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import Fields
from alifekit.core.engine.kind import Kind
from alifekit.core.interfaces.space import Space
from alifekit.core.state.arrays import Named

_SAFE = "name", "index", "mobile", "drives", "actions", "plugin", "blocks", "sterile", "table"
_SAFE += "give_birth", "add_founders", "pedigree", "regional", "batch", "waiting_founders", "unborn"  # type: ignore[assignment]


class TracedWorld:
    """It has only what is safe to trace, so that a hook finds anything else missing."""

    def __init__(self, tracer: Any, engine: Engine) -> None:
        self._tracer, self._real = tracer, engine.world
        self.space, self.tick = tracer.space, tracer.tick
        self.kinds, self.replicas = engine.layout.kinds, engine.replicas
        self.populations = _Kinds("population", engine.populations, tracer)
        self.objects = _Kinds("kind of object", engine.objects, tracer)

    @property
    def seed(self) -> int:
        self._tracer.tape.facts["world", "seed"] = describe(self._real.seed)
        return self._real.seed

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable(f"it uses world.{name}")


class _Kinds(Named[Any]):
    def __init__(self, what: str, kinds: Mapping[str, Kind], tracer: Any) -> None:
        super().__init__(what, {name: TracedKind(tracer, kind) for name, kind in kinds.items()})


class TracedKind:
    """A population or a kind of object, as a hook reaches it through the world."""

    def __init__(self, tracer: Any, real: Kind) -> None:
        self._tracer, self._real = tracer, real

    @property
    def members(self) -> Any:
        self._tracer.tape.enter(self._real.name)
        return self._real.batch()

    def __len__(self) -> Any:
        return Length(self._tracer.tape, Length(self._tracer.tape, TRUE, self._real.name).mask)

    def total(self) -> Any:
        """How many there are in each replica, for a process."""
        tape, replicas = self._tracer.tape, self._real._engine.replicas
        like = full(Length(tape, TRUE, replicas), 0, INT)
        return call(tape, kernels.count_keys, like, self._real.table["replica"])[0]

    def __getattr__(self, name: str) -> Any:
        if name in _SAFE:
            return getattr(self._real, name)
        raise Untraceable(f"it uses the {name} of {self._real.name}")


class _SharedDict:
    def __init__(self, tracer: Any, path: Path) -> None:
        self._tracer, self._path = tracer, path

    def __getitem__(self, key: Any) -> Any:
        return self._tracer.array((*self._path, (key,)))

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable("it uses a dict of the space")


def traced_copy(tracer: Any, value: Any, path: Path, is_constant: bool = False) -> Any:
    """A copy of a space, or of a part of one, whose own methods can be traced.

    Its arrays become `Shared`, unless they are read-only or all of it `is_constant`.
    """
    if type(value) in SCALARS or isinstance(value, float | np.generic | Engine):
        return value
    if isinstance(value, np.ndarray):
        return value if is_constant or not value.flags.writeable else tracer.array(path, value)
    if isinstance(value, Fields):
        return TracedFields(tracer, value)
    if isinstance(value, tuple | list):
        items = [traced_copy(tracer, x, (*path, (n,)), is_constant) for n, x in enumerate(value)]
        return getattr(value, "_make", type(value))(items)
    if type(value) is dict:
        return _SharedDict(tracer, path)
    if isinstance(value, Space) and path != ("space",):
        return tracer.space
    if not (is_helper(value) or isinstance(value, Space)):
        return Forbidden(f"it uses the space's {path[-1]}")
    copy = object.__new__(type(value))
    for name, item in vars(value).items():
        if name in getattr(value, "growing", ()):
            vars(copy)[name] = tracer.growing((*path, name), item)
        else:
            vars(copy)[name] = traced_copy(tracer, item, (*path, name), is_constant)
    if isinstance(value, Space):
        vars(copy).update({name: {} for name in value.caches}, _salt=_salt_of(tracer))
    return copy


def constant_of(tracer: Any, path: Path) -> Any:
    """What a method of the space that is marked as `constant` gives."""
    tracer.tape.facts[path] = describe(value := follow(tracer.roots, path))
    return traced_copy(tracer, value, path, is_constant=True)


def _salt_of(tracer: Any) -> Any:
    """The traced form of `Space._salt`."""

    def salt(factor: int, like: Any) -> Any:
        sources = (tracer.tape.scalar(ref("number", name)) for name in ("seed", "tick"))
        seed, tick = (like.like([node], INT).astype(np.uint64) for node in sources)
        return seed + tick * np.uint64(factor)

    return salt
